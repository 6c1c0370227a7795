// Costs of which only some fields are known.
#pragma once

#include "layerprof/cost/cost.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Which fields of a cost are known.
constexpr std::uint8_t known_fields(const Cost& cost) noexcept {
  return static_cast<std::uint8_t>(
      (cost.macs.has_value() ? 1 : 0) | (cost.other_ops.has_value() ? 2 : 0) |
      (cost.bytes.has_value() ? 4 : 0) | (cost.params.has_value() ? 8 : 0));
}

LAYERPROF_LAZY
constexpr Cost only_known(const Cost& cost, std::uint8_t fields) noexcept {
  return {(fields & 1) != 0 ? cost.macs : Count{}, (fields & 2) != 0 ? cost.other_ops : Count{},
          (fields & 4) != 0 ? cost.bytes : Count{}, (fields & 8) != 0 ? cost.params : Count{}};
}

// Promise: a declared cost covers everything inside its scope, field by field.
LAYERPROF_LAZY
constexpr Cost declared_or(const Cost& declared, const Cost& children) noexcept {
  const auto pick = [](Count own, Count sum) { return own.has_value() ? own : sum; };
  return {pick(declared.macs, children.macs), pick(declared.other_ops, children.other_ops),
          pick(declared.bytes, children.bytes), pick(declared.params, children.params)};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
