// On the simulated driver.
#include "api/program.hpp"

#include "cuda/fixture.hpp"

namespace api {
namespace {

static_assert(LAYERPROF_CUDA && !LAYERPROF_CUDA_KERNEL_SCOPES && LAYERPROF_NVTX <= 1);

CUDA_TEST("streams, copies, graphs and device memory") {
  cudaStream_t stream = sim::create_stream();
  const auto layer = [stream] { sim::run_kernel(stream, 1000); };
  {
    PROFILE_CUDA_SCOPE(stream, "layer", op::Gemm{2, 3, 4});
    layer();
  }
  PROFILE_CUDA_CALL(stream, layer);
  PROFILE_CUDA_WRAP(stream, "layer", layer)();
  PROFILE_CUDA_FLUSH();
  CHECK(row("layer").device_total_ns == 3000);

  const lp::DeviceRow device = lp::device_rows(lp::snapshot()).at(0);
  CHECK((device.index == 0 && !device.name.empty()));
  CHECK((device.busy_ns == 3000 && device.summed_ns == 3000 && device.span_ns >= 3000));
  CHECK(device.utilization() > 0);

  lp::GraphLayers layers;
  sim::begin_capture(stream);
  {
    PROFILE_CUDA_CAPTURE(stream, layers);
    PROFILE_CUDA_WRAP(stream, "captured", layer)();
  }
  cudaGraphExec_t graph = sim::end_capture();
  CHECK(PROFILE_CUDA_GRAPH_LAUNCH(stream, "replay", graph) == cudaSuccess);
  CHECK(PROFILE_CUDA_GRAPH_LAUNCH(stream, "replay", graph, layers) == cudaSuccess);
  lp::cuda_flush();
  CHECK(row("replay").device_total_ns == 2000);
  CHECK(row("captured").device_total_ns == 1000);

  float* on_device = nullptr;
  float on_host = 0;
  PROFILE_KEEP(on_host);
  CHECK(PROFILE_CUDA_MALLOC(&on_device, sizeof on_host) == cudaSuccess);
  CHECK(PROFILE_CUDA_COPY(stream, "upload", on_device, &on_host, sizeof on_host) == cudaSuccess);
  CHECK(PROFILE_CUDA_FREE(on_device) == cudaSuccess);
  CHECK(row("upload").op == "HtoD pageable");
}

}  // namespace
}  // namespace api
