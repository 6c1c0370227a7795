// Cost: the work that one call does.
#pragma once

#include "layerprof/cost/count.hpp"

LAYERPROF_NAMESPACE_BEGIN

struct Cost {
  Count macs{};       // multiply-accumulates in dense contractions
  Count other_ops{};  // bias, activation, norm, pooling and other arithmetic
  Count bytes{};      // least traffic: inputs and weights read, outputs written, once
  Count params{};

  // Of those that are known.
  constexpr Count flops() const noexcept { return macs * 2 + other_ops; }

  friend constexpr Cost operator+(const Cost& a, const Cost& b) noexcept {
    return {a.macs + b.macs, a.other_ops + b.other_ops, a.bytes + b.bytes, a.params + b.params};
  }
  // As many such layers, each with parameters of its own.
  friend constexpr Cost operator*(const Cost& cost, Count times) noexcept {
    return {cost.macs * times, cost.other_ops * times, cost.bytes * times, cost.params * times};
  }
  friend constexpr Cost operator*(Count times, const Cost& cost) noexcept { return cost * times; }
  constexpr Cost& operator+=(const Cost& other) noexcept { return *this = *this + other; }
  constexpr Cost& operator*=(Count times) noexcept { return *this = *this * times; }

  friend constexpr bool operator==(const Cost& a, const Cost& b) noexcept {
    return a.macs == b.macs && a.other_ops == b.other_ops && a.bytes == b.bytes &&
           a.params == b.params;
  }
  friend constexpr bool operator!=(const Cost& a, const Cost& b) noexcept { return !(a == b); }
};

LAYERPROF_NAMESPACE_END
