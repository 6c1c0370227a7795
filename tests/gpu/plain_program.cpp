// A CUDA program that knows nothing of layerprof. It runs 200 kernels of 100 us, half in a graph.
#include "kernels.hpp"

int main() {
  if (!gpu::has_device()) return gpu::skip();
  cudaStream_t stream = gpu::new_stream();
  const auto launch = [stream](int count) {
    for (int i = 0; i < count; ++i) gpu::spin(stream, 100'000);
  };
  launch(100);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch(10);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  for (int i = 0; i < 10; ++i) cudaGraphLaunch(executable, stream);
  return cudaStreamSynchronize(stream) == cudaSuccess ? 0 : 1;
}
