// Activations.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace op {

class ReLU : public detail::BuiltinOp<ReLU> {
 public:
  static constexpr const char* name = "ReLU";

  static constexpr const char* problem(const Shape& input) noexcept { return shape_problem(input); }
  static constexpr Shape output(const Shape& input) noexcept { return input; }
  constexpr Cost cost(const Shape& input) const noexcept {
    return {0, detail::elements(input), traffic_bytes(detail::elements(input) * 2, 0), 0};
  }
};

}  // namespace op
LAYERPROF_NAMESPACE_END
