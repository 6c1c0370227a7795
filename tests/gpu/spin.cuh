#pragma once

#include <cstdint>

__device__ inline std::uint64_t timer_ns() {
  unsigned long long ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__device__ inline void spin_for(std::uint64_t duration_ns) {
  const std::uint64_t start_ns = timer_ns();
  while (timer_ns() - start_ns < duration_ns) {
  }
}
