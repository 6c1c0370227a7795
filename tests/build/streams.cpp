// Each CUDA macro beside the plain code that it stands for.
#include <cuda_runtime_api.h>
#include <layerprof/scope.hpp>

struct Layer {
  int operator()(int x) const;
};

cudaError_t step(cudaStream_t stream, const Layer& layer, cudaGraphExec_t graph,
                 [[maybe_unused]] layerprof::GraphLayers& layers, void* to, const void* from) {
#if PLAIN
  layer(layer(1));
  cudaMemcpyAsync(to, from, 4, cudaMemcpyDefault, stream);
  cudaGraphLaunch(graph, stream);
  return cudaGraphLaunch(graph, stream);
#else
  PROFILE_CUDA_SCOPE(stream, "step", layerprof::op::Gemm{1, 2, 3});
  PROFILE_CUDA_CAPTURE(stream, layers);
  PROFILE_CUDA_WRAP(stream, "wrapped", layer)(PROFILE_CUDA_CALL(stream, layer, 1));
  PROFILE_CUDA_COPY(stream, "copy", to, from, 4);
  PROFILE_CUDA_FLUSH();
  PROFILE_CUDA_GRAPH_LAUNCH(stream, "graph", graph);
  return PROFILE_CUDA_GRAPH_LAUNCH(stream, "graph", graph, layers);
#endif
}
