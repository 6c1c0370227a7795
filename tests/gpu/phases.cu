// One of the two files of a plugin whose kernels have scopes.
#include <layerprof/scope.hpp>

#include "spin.cuh"

static __global__ void phases_kernel(std::uint64_t unit_ns) {
  PROFILE_SCOPE("tile");
  PROFILE_SEQUENCE(phases);
  PROFILE_NEXT(phases, "load");
  spin_for(unit_ns);
  PROFILE_NEXT(phases, "mma");
  spin_for(3 * unit_ns);
}

// Two warps to a block.
extern "C" void launch_phases(cudaStream_t stream, unsigned blocks, std::uint64_t unit_ns) {
  phases_kernel<<<blocks, 64, 0, stream>>>(unit_ns);
}
