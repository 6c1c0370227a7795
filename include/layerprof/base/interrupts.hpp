// Keeps interrupt handlers out for a few instructions, on bare metal.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_DETAIL_BEGIN

#if defined(LAYERPROF_INTERRUPT_GUARD)

struct InterruptsMasked {
  LAYERPROF_INTERRUPT_GUARD guard;
};

#else

// Masks interrupts while it lives, then restores the earlier mask, so these guards can nest.
class InterruptsMasked {
 public:
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
  LAYERPROF_INLINE InterruptsMasked() noexcept {
    std::uintptr_t mask = 0;  // g++ 12 would put the member on the stack
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(mask) : : "memory");
    saved_ = mask;
  }
  LAYERPROF_INLINE ~InterruptsMasked() {
    __asm__ volatile("msr primask, %0" : : "r"(saved_) : "memory");
  }
#elif !LAYERPROF_ENABLED || defined(__unix__) || defined(__APPLE__) || defined(_WIN32)
  // Firmware that is built for a PC, as for its unit tests, has no interrupts.
  InterruptsMasked() noexcept { static_cast<void>(saved_); }
  ~InterruptsMasked() = default;
#elif defined(__riscv)
  LAYERPROF_INLINE InterruptsMasked() noexcept {
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(saved_) : : "memory");
  }
  LAYERPROF_INLINE ~InterruptsMasked() {
    __asm__ volatile("csrs mstatus, %0" : : "r"(saved_ & 8) : "memory");
  }
#else
#error \
    "layerprof can mask interrupts on Cortex-M and RISC-V. Elsewhere, set LAYERPROF_INTERRUPT_GUARD."
#endif
  InterruptsMasked(const InterruptsMasked&) = delete;
  InterruptsMasked& operator=(const InterruptsMasked&) = delete;

 private:
  std::uintptr_t saved_ = 0;
};

#endif

LAYERPROF_DETAIL_END
