// The raw sources of time: the CPU's counter and the system's clocks.
#pragma once

#include "layerprof/base/arithmetic.hpp"
#include "layerprof/os/windows.hpp"

#if !LAYERPROF_BARE_METAL
#if defined(__unix__) || defined(__APPLE__)
#include <ctime>
#elif !LAYERPROF_WINDOWS
#include <chrono>
#endif
#endif

#if defined(_MSC_VER) && defined(_M_X64) && !defined(__GNUC__)
#include <intrin.h>
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::uint64_t ns_per_second = 1'000'000'000;

// Rounds down, and is exact wherever the result fits: ticks * 1e9 alone would overflow in seconds.
LAYERPROF_LAZY
constexpr std::uint64_t ticks_to_ns(std::uint64_t ticks, std::uint64_t ticks_per_second) noexcept {
  if (ticks_per_second == ns_per_second) return ticks;
  if (ticks <= UINT64_MAX / ns_per_second) return ticks * ns_per_second / ticks_per_second;
  const std::uint64_t whole_ns = saturating_multiply(ticks / ticks_per_second, ns_per_second);
  std::uint64_t rest = ticks % ticks_per_second;
  if (ticks_per_second <= UINT64_MAX / ns_per_second) {
    return saturating_add(whole_ns, rest * ns_per_second / ticks_per_second);
  }
  std::uint64_t fraction_ns = 0;
  for (int digit = 0; digit < 9; ++digit) {
    fraction_ns = fraction_ns * 10 + rest * 10 / ticks_per_second;
    rest = rest * 10 % ticks_per_second;
  }
  return whole_ns + fraction_ns;
}

// Rounds up, so that converting back gives the same nanoseconds.
LAYERPROF_LAZY
constexpr std::uint64_t ns_to_ticks(std::uint64_t ns, std::uint64_t ticks_per_second) noexcept {
  const std::uint64_t rest_ns = ns % ns_per_second;
  const std::uint64_t rest_ticks = saturating_add(
      saturating_multiply(rest_ns, ticks_per_second / ns_per_second),
      (rest_ns * (ticks_per_second % ns_per_second) + ns_per_second - 1) / ns_per_second);
  return saturating_add(saturating_multiply(ns / ns_per_second, ticks_per_second), rest_ticks);
}

struct CpuCounter {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
  static constexpr const char* name() noexcept { return "tsc"; }
  LAYERPROF_INLINE static std::uint64_t now() noexcept { return __builtin_ia32_rdtsc(); }
  static std::uint64_t stated_ticks_per_second() noexcept { return 0; }  // it has to be measured

  // Whether it ticks at one rate through frequency changes and sleep states.
  static bool is_steady() noexcept {
    constexpr std::uint32_t power_leaf = 0x80000007;
    constexpr std::uint32_t invariant_tsc = 1U << 8;
    return cpuid(0x80000000).eax >= power_leaf && (cpuid(power_leaf).edx & invariant_tsc) != 0;
  }

  struct Registers {
    std::uint32_t eax, ebx, ecx, edx;
  };
  static Registers cpuid(std::uint32_t leaf) noexcept {
    Registers out{};
    __asm__("cpuid"
            : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
            : "a"(leaf), "c"(0));
    return out;
  }
#elif defined(_MSC_VER) && defined(_M_X64)
  static constexpr const char* name() noexcept { return "tsc"; }
  LAYERPROF_INLINE static std::uint64_t now() noexcept { return __rdtsc(); }
  static std::uint64_t stated_ticks_per_second() noexcept { return 0; }
  static bool is_steady() noexcept {
    int registers[4] = {};
    __cpuid(registers, static_cast<int>(0x80000007));  // which every x86-64 has
    return (registers[3] & 1 << 8) != 0;
  }

#elif defined(__GNUC__) && defined(__aarch64__)
  static constexpr const char* name() noexcept { return "cntvct_el0"; }
  LAYERPROF_INLINE static std::uint64_t now() noexcept {
    std::uint64_t ticks = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
  }
  static std::uint64_t stated_ticks_per_second() noexcept {
    std::uint64_t rate = 0;
    __asm__("mrs %0, cntfrq_el0" : "=r"(rate));
    return rate;
  }
  static bool is_steady() noexcept { return true; }
#else
  static constexpr const char* name() noexcept { return "none"; }
  static std::uint64_t now() noexcept { return 0; }
  static std::uint64_t stated_ticks_per_second() noexcept { return 0; }
  static bool is_steady() noexcept { return false; }
#endif
};

#if !LAYERPROF_BARE_METAL
#if defined(__unix__) || defined(__APPLE__)

LAYERPROF_NOINLINE inline std::uint64_t system_clock_ns(clockid_t clock) noexcept {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * ns_per_second +
         static_cast<std::uint64_t>(time.tv_nsec);
}
inline std::uint64_t monotonic_ns() noexcept { return system_clock_ns(CLOCK_MONOTONIC); }
inline std::uint64_t unix_time_ns() noexcept { return system_clock_ns(CLOCK_REALTIME); }

#elif LAYERPROF_WINDOWS

LAYERPROF_NOINLINE inline std::uint64_t monotonic_ns() noexcept {
  std::int64_t ticks = 0;
  std::int64_t rate = 1;
  layerprof_QueryPerformanceCounter(&ticks);
  layerprof_QueryPerformanceFrequency(&rate);
  return ticks_to_ns(static_cast<std::uint64_t>(ticks), static_cast<std::uint64_t>(rate));
}
inline std::uint64_t unix_time_ns() noexcept {
  constexpr std::uint64_t from_1601_to_1970 = 116'444'736'000'000'000;  // in units of 100 ns
  std::uint64_t time = 0;
  layerprof_GetSystemTimePreciseAsFileTime(&time);
  return (time - from_1601_to_1970) * 100;
}

#else

template <class ChronoClock>
std::uint64_t system_clock_ns() noexcept {
  const auto elapsed = ChronoClock::now().time_since_epoch();
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(elapsed).count());
}
inline std::uint64_t monotonic_ns() noexcept {
  return system_clock_ns<std::chrono::steady_clock>();
}
inline std::uint64_t unix_time_ns() noexcept {
  return system_clock_ns<std::chrono::system_clock>();
}

#endif
#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
