// Arithmetic that neither wraps nor depends on the compiler's flags.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_INTERNAL_BEGIN

// The builtins cost one branch on the CPU's overflow flag. nvcc has none in constant expressions.
#if defined(__GNUC__) && !defined(__CUDACC__)
LAYERPROF_INLINE constexpr std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) noexcept {
  std::uint64_t sum = 0;
  return LAYERPROF_UNLIKELY(__builtin_add_overflow(a, b, &sum)) ? UINT64_MAX : sum;
}
LAYERPROF_INLINE constexpr std::uint64_t saturating_multiply(std::uint64_t a,
                                                             std::uint64_t b) noexcept {
  std::uint64_t product = 0;
  return LAYERPROF_UNLIKELY(__builtin_mul_overflow(a, b, &product)) ? UINT64_MAX : product;
}
#else
constexpr std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) noexcept {
  return a + b < a ? UINT64_MAX : a + b;
}
constexpr std::uint64_t saturating_multiply(std::uint64_t a, std::uint64_t b) noexcept {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}
#endif

// The type of a counter's value. Bare metal has no floating point.
#if LAYERPROF_BARE_METAL
using Real = std::int64_t;
constexpr bool is_finite(Real /*value*/) noexcept { return true; }
#else
using Real = double;
#endif

inline std::uint64_t rounded(double value) noexcept {
  constexpr double most = 1.8e19;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and <cmath> is slow to compile
  return value > 0 ? static_cast<std::uint64_t>((value < most ? value : most) + 0.5) : 0;
}

// Reads the exponent, because -ffast-math folds std::isfinite to true.
inline bool is_finite(double value) noexcept {
  constexpr std::uint64_t exponent_bits = std::uint64_t{0x7FF} << 52;
  return (bit_cast<std::uint64_t>(value) & exponent_bits) != exponent_bits;
}

constexpr std::uint64_t ns_per_second = 1'000'000'000;

// Rounds down, and is exact wherever the result fits: ticks * 1e9 alone would overflow in seconds.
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
constexpr std::uint64_t ns_to_ticks(std::uint64_t ns, std::uint64_t ticks_per_second) noexcept {
  const std::uint64_t rest_ns = ns % ns_per_second;
  const std::uint64_t rest_ticks = saturating_add(
      saturating_multiply(rest_ns, ticks_per_second / ns_per_second),
      (rest_ns * (ticks_per_second % ns_per_second) + ns_per_second - 1) / ns_per_second);
  return saturating_add(saturating_multiply(ns / ns_per_second, ticks_per_second), rest_ticks);
}

LAYERPROF_INTERNAL_END
