// Count: a number of operations, bytes or parameters, which may be unknown.
#pragma once

#include <type_traits>

#include "layerprof/base/arithmetic.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class T>
constexpr bool is_integer = std::is_integral_v<T> ||
                            (std::is_enum_v<T> && std::is_convertible_v<T, int>);

template <class... Ts>
using IfIntegers = std::enable_if_t<sizeof...(Ts) != 0 && (is_integer<Ts> && ...), int>;

// A parameter that takes any integer as a signed 64-bit one. An unsigned value that does not fit is
// nearly always a negative number that wrapped, and becomes negative again.
struct Integer {
  template <class T, IfIntegers<T> = 0>
  LAYERPROF_CONSTEXPR Integer(T number) noexcept : value(static_cast<std::int64_t>(number)) {}
  LAYERPROF_CONSTEXPR operator std::int64_t() const noexcept { return value; }

  std::int64_t value;
};

// A parameter that takes a bool or any integer, and is 0 or 1 in formulas.
struct Flag : Integer {
  template <class T, IfIntegers<T> = 0>
  LAYERPROF_CONSTEXPR Flag(T flag) noexcept : Integer(flag ? 1 : 0) {}
};

// A saturating count that is always known. Formulas use it, because its arithmetic needs only the
// CPU's overflow flag.
struct Tally {
  template <class T, IfIntegers<T> = 0>
  LAYERPROF_INLINE constexpr Tally(T size) noexcept : value(static_cast<std::uint64_t>(size)) {}

  LAYERPROF_INLINE friend constexpr Tally operator+(Tally a, Tally b) noexcept {
    return saturating_add(a.value, b.value);
  }
  LAYERPROF_INLINE friend constexpr Tally operator*(Tally a, Tally b) noexcept {
    return saturating_multiply(a.value, b.value);
  }

  std::uint64_t value;
};

}  // namespace detail

// A 64-bit count that saturates instead of wrapping. It is unknown by default, and when given a
// negative number.
class Count {
 public:
  LAYERPROF_INLINE constexpr Count() noexcept = default;

  template <class T, detail::IfIntegers<T> = 0>
  LAYERPROF_CONSTEXPR Count(T number) noexcept : bits_(static_cast<std::uint64_t>(number)) {
    if constexpr (std::is_signed_v<decltype(+number)>) {
      if (+number < 0) bits_ = unknown;
    } else {
      if (LAYERPROF_UNLIKELY(bits_ == unknown)) bits_ = UINT64_MAX;
    }
  }

  LAYERPROF_CONSTEXPR Count(detail::Tally tally) noexcept : Count(tally.value) {}

  LAYERPROF_CONSTEXPR bool has_value() const noexcept { return bits_ != unknown; }
  // 0 when unknown.
  LAYERPROF_CONSTEXPR std::uint64_t value() const noexcept { return has_value() ? bits_ : 0; }

  // An unknown operand is left out of a sum.
  friend LAYERPROF_CONSTEXPR Count operator+(Count a, Count b) noexcept {
    if (!a.has_value()) return b;
    if (!b.has_value()) return a;
    return detail::saturating_add(a.bits_, b.bits_);
  }
  // A product is unknown if either operand is.
  friend LAYERPROF_CONSTEXPR Count operator*(Count a, Count b) noexcept {
    if (!a.has_value() || !b.has_value()) return {};
    return detail::saturating_multiply(a.bits_, b.bits_);
  }
  LAYERPROF_CONSTEXPR Count& operator+=(Count other) noexcept { return *this = *this + other; }
  LAYERPROF_CONSTEXPR Count& operator*=(Count other) noexcept { return *this = *this * other; }

  friend LAYERPROF_CONSTEXPR bool operator==(Count a, Count b) noexcept {
    return a.bits_ == b.bits_;
  }
  friend LAYERPROF_CONSTEXPR bool operator!=(Count a, Count b) noexcept {
    return a.bits_ != b.bits_;
  }

  // Ordering is false if either side is unknown, so that a missing count meets no budget.
  friend LAYERPROF_CONSTEXPR bool operator<=(Count a, Count b) noexcept {
    return a.has_value() && b.has_value() && a.bits_ <= b.bits_;
  }
  friend LAYERPROF_CONSTEXPR bool operator<(Count a, Count b) noexcept { return a <= b && a != b; }
  friend LAYERPROF_CONSTEXPR bool operator>=(Count a, Count b) noexcept { return b <= a; }
  friend LAYERPROF_CONSTEXPR bool operator>(Count a, Count b) noexcept { return b < a; }

 private:
  // The largest value is taken by saturated counts, so the one below it means unknown.
  static constexpr std::uint64_t unknown = UINT64_MAX - 1;

  std::uint64_t bits_ = unknown;
};

LAYERPROF_NAMESPACE_END
