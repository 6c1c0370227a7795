#include "kernels.hpp"
#include "spin.cuh"

namespace gpu {
namespace {

__device__ std::uint64_t least_step_ns;

__global__ void spin_kernel(std::uint64_t duration_ns) { spin_for(duration_ns); }

__global__ void find_timer_step() {
  least_step_ns = UINT64_MAX;
  for (int i = 0; i < 100; ++i) {
    const std::uint64_t before_ns = timer_ns();
    std::uint64_t after_ns = before_ns;
    while (after_ns == before_ns) after_ns = timer_ns();
    if (after_ns - before_ns < least_step_ns) least_step_ns = after_ns - before_ns;
  }
}

}  // namespace

void spin(cudaStream_t stream, std::uint64_t duration_ns) {
  spin_kernel<<<1, 32, 0, stream>>>(duration_ns);
}

std::uint64_t timer_step_ns() {
  find_timer_step<<<1, 1>>>();
  std::uint64_t step_ns = 0;
  cudaMemcpyFromSymbol(&step_ns, least_step_ns, sizeof step_ns);
  return step_ns;
}

}  // namespace gpu
