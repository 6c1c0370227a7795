#include "kernels.hpp"
#include "spin.cuh"

namespace gpu {
namespace {

__device__ std::uint64_t least_step_ns;

__global__ void spin_kernel(std::uint64_t duration_ns) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  spin_for(duration_ns);
}

__global__ void poll(const volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void find_timer_step() {
  least_step_ns = UINT64_MAX;
  for (int i = 0; i < 100; ++i) {
    const std::uint64_t before_ns = timer_ns();
    std::uint64_t after_ns = before_ns;
    while (after_ns == before_ns) after_ns = timer_ns();
    if (after_ns - before_ns < least_step_ns) least_step_ns = after_ns - before_ns;
  }
}

__device__ unsigned migrations;

__device__ unsigned multiprocessor() {
  unsigned id = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

__global__ void watch_multiprocessor() {
  const unsigned before = multiprocessor();
  spin_for(20'000'000);
  if (multiprocessor() != before) atomicAdd(&migrations, 1);
}

__global__ void write_through(int* pointer) { *pointer = 1; }

}  // namespace

unsigned count_migrations() {
  watch_multiprocessor<<<1000, 1>>>();
  unsigned count = 0;
  cudaMemcpyFromSymbol(&count, migrations, sizeof count);
  return count;
}

void crash() { write_through<<<1, 1>>>(nullptr); }

void spin(cudaStream_t stream, std::uint64_t duration_ns) {
  spin_kernel<<<1, 32, 0, stream>>>(duration_ns);
}

bool spin_dependently(cudaStream_t stream, std::uint64_t duration_ns) {
  cudaFuncAttributes built{};
  cudaFuncGetAttributes(&built, spin_kernel);
  if (built.ptxVersion < 90) return false;
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch{1, 32, 0, stream, &early, 1};
  return cudaLaunchKernelEx(&launch, spin_kernel, duration_ns) == cudaSuccess;
}

void stay_resident(cudaStream_t stream, const volatile int* flag) {
  poll<<<1, 1, 0, stream>>>(flag);
}

std::uint64_t timer_step_ns() {
  find_timer_step<<<1, 1>>>();
  std::uint64_t step_ns = 0;
  cudaMemcpyFromSymbol(&step_ns, least_step_ns, sizeof step_ns);
  return step_ns;
}

}  // namespace gpu
