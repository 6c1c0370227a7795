// Counts in 32 bits.
#pragma once

#include "layerprof/base/count.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A count in 32 bits, exact below 2^31. Larger counts, up to 2^47, lose their low 16 bits, which is
// under 0.004 %. Narrow values compare as the counts do.
enum class Narrow : std::uint32_t { most = UINT32_MAX - 1 };

constexpr std::uint32_t least_rounded = std::uint32_t{1} << 31;

LAYERPROF_INLINE constexpr Narrow narrowed(std::uint64_t number) noexcept {
  if (LAYERPROF_LIKELY(number < least_rounded)) return static_cast<Narrow>(number);
  const std::uint64_t high = number >> 16;
  return high < least_rounded - 1 ? static_cast<Narrow>(least_rounded + high) : Narrow::most;
}

constexpr std::uint64_t widened(Narrow narrow) noexcept {
  const auto bits = static_cast<std::uint32_t>(narrow);
  return bits < least_rounded ? bits : std::uint64_t{bits - least_rounded} << 16;
}

// A Narrow plus one, so that zeroed memory reads as unknown.
enum class NarrowCount : std::uint32_t { unknown = 0 };

LAYERPROF_INLINE constexpr NarrowCount narrowed(Count count) noexcept {
  if (!count.has_value()) return NarrowCount::unknown;
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): it is a strong integer
  return static_cast<NarrowCount>(static_cast<std::uint32_t>(narrowed(count.value())) + 1);
}

// 0 when unknown.
constexpr std::uint64_t widened(NarrowCount count) noexcept {
  return count == NarrowCount::unknown
             ? 0
             : widened(static_cast<Narrow>(static_cast<std::uint32_t>(count) - 1));
}
constexpr Count count_in(NarrowCount count) noexcept {
  return count == NarrowCount::unknown ? Count{} : Count{widened(count)};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
