// The kernels of the GPU suite, for files that a plain C++ compiler builds.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>

namespace gpu {

void spin(cudaStream_t stream, std::uint64_t duration_ns);

// It may start while the kernel before it runs, and then waits for that. False before Hopper.
bool spin_dependently(cudaStream_t stream, std::uint64_t duration_ns);

// Runs until the flag, in pinned memory, is set.
void stay_resident(cudaStream_t stream, const volatile int* flag);

// The least that %globaltimer moves by.
std::uint64_t timer_step_ns();

// Of many warps that each run for some milliseconds.
unsigned count_migrations();

// Leaves a sticky error.
void crash();

inline bool has_device() {
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess && devices != 0;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

// As a user would place it by hand.
class HandPair {
 public:
  HandPair() {
    cudaEventCreate(&begin_);
    cudaEventCreate(&end_);
  }

  template <class Work>
  void around(cudaStream_t stream, Work work) {
    cudaEventRecord(begin_, stream);
    work();
    cudaEventRecord(end_, stream);
  }

  // Once both events have been reached.
  double elapsed_ns() const {
    while (cudaEventQuery(end_) == cudaErrorNotReady ||
           cudaEventQuery(begin_) == cudaErrorNotReady) {
    }
    float ms = 0;
    cudaEventElapsedTime(&ms, begin_, end_);
    return static_cast<double>(ms) * 1e6;
  }

 private:
  cudaEvent_t begin_ = nullptr;
  cudaEvent_t end_ = nullptr;
};

constexpr int skipped = 77;

inline int skip() {
  std::puts("skipped: there is no CUDA device");
  return skipped;
}

}  // namespace gpu
