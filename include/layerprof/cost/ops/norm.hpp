// Normalisation layers.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace op {

// torch.nn.BatchNorm1d, 2d or 3d in evaluation mode, on an input of [batch, channels, ...].
class BatchNorm : public detail::BuiltinOp<BatchNorm> {
 public:
  static constexpr const char* name = "BatchNorm";

  constexpr explicit BatchNorm(detail::Integer num_features, bool affine = true) noexcept
      : channels_(num_features.value), affine_(affine ? 1 : 0) {}

  constexpr const char* problem(const Shape& input) const noexcept {
    if (!input.has_value()) return shape_problem(input);
    const bool fits = input.rank() >= 2 && input[1] == channels_;
    return fits ? nullptr : "the input's channels are not num_features";
  }
  static constexpr Shape output(const Shape& input) noexcept { return input; }
  constexpr Cost cost(const Shape& input) const noexcept {
    // The running statistics and the affine pair fold into one multiply and one add an element.
    const Tally statistics = Tally(channels_) * 2;
    const Tally params = statistics * affine_;
    return {0, detail::elements(input) * 2,
            traffic_bytes(detail::elements(input) * 2, params + statistics), params};
  }

 private:
  std::int64_t channels_, affine_;
};

}  // namespace op
LAYERPROF_NAMESPACE_END
