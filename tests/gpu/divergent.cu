// The plugin's other file, which has its own pointer to the buffer.
#include <layerprof/scope.hpp>

#include "spin.cuh"

static __global__ void divergent_kernel(std::uint64_t unit_ns) {
  if (threadIdx.x % 2 == 0) spin_for(unit_ns);
  PROFILE_SCOPE("after a branch");
  spin_for(unit_ns);
}

extern "C" void launch_divergent(cudaStream_t stream, unsigned blocks, std::uint64_t unit_ns) {
  divergent_kernel<<<blocks, 64, 0, stream>>>(unit_ns);
}
