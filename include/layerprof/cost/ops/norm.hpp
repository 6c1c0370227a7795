// Normalisation layers, in evaluation mode.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// To sum, subtract the mean, square, sum again and scale.
constexpr int standardise_ops = 5;

// On an input of [batch, channels, ...].
template <class Op>
class ChannelNorm : public BuiltinOp<Op> {
 public:
  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    if (groups_ <= 0) return Problem("groups is zero or negative");
    if (channels_ % groups_ != 0) return Problem("the channels do not divide into the groups");
    return negative_size(channels_);
  }
  LAYERPROF_CONSTEXPR Stored stored() const noexcept {
    return {0, Tally(2 * affine_) * channels_, Tally(2 * running_stats_) * channels_};
  }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (x.rank() < 2 || x[1] != channels_)
      return Problem("the input's channels are not the norm's");
    // Running statistics and the affine pair fold into one multiply and one add.
    return each_element(x, running_stats_ != 0 ? 2 : standardise_ops + 2 * affine_);
  }

 protected:
  LAYERPROF_CONSTEXPR ChannelNorm(Integer channels, Integer groups, Flag affine,
                                  Flag running_stats) noexcept
      : channels_(channels), groups_(groups), affine_(affine), running_stats_(running_stats) {}

 private:
  std::int64_t channels_, groups_, affine_, running_stats_;
};

template <bool IsBatch>
struct FeatureNorm : ChannelNorm<FeatureNorm<IsBatch>> {
  static constexpr const char* name = IsBatch ? "BatchNorm" : "InstanceNorm";

  LAYERPROF_CONSTEXPR explicit FeatureNorm(Integer num_features, Ignored /*eps*/ = {},
                                           Ignored /*momentum*/ = {}, Flag affine = IsBatch,
                                           Flag track_running_stats = IsBatch) noexcept
      : ChannelNorm<FeatureNorm>(num_features, 1, affine, track_running_stats) {}
};

template <class Deferred = void>
struct GroupNorm : ChannelNorm<GroupNorm<Deferred>> {
  static constexpr const char* name = "GroupNorm";

  LAYERPROF_CONSTEXPR GroupNorm(Integer num_groups, Integer num_channels, Ignored /*eps*/ = {},
                                Flag affine = true) noexcept
      : ChannelNorm<GroupNorm>(num_channels, num_groups, affine, false) {}
};

// Over the input's last dimensions.
template <bool IsRms>
class TrailingNorm : public BuiltinOp<TrailingNorm<IsRms>> {
 public:
  static constexpr const char* name = IsRms ? "RMSNorm" : "LayerNorm";

  LAYERPROF_CONSTEXPR explicit TrailingNorm(const Shape& normalized_shape, Ignored /*eps*/ = {},
                                            Flag elementwise_affine = true,
                                            Flag bias = !IsRms) noexcept
      : shape_(normalized_shape), vectors_(elementwise_affine * (1 + bias)) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    return negative_size(shape_.has_value() ? 0 : -1);
  }
  LAYERPROF_CONSTEXPR Stored stored() const noexcept { return {0, elements(shape_) * vectors_}; }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    bool fits = x.rank() >= shape_.rank();
    for (int axis = -shape_.rank(); axis < 0; ++axis) fits = fits && x[axis] == shape_[axis];
    if (!fits) return Problem("the input does not end in normalized_shape");
    return each_element(x, (IsRms ? 3 : standardise_ops) + vectors_);
  }

 private:
  Shape shape_;
  std::int64_t vectors_;
};

}  // namespace detail

namespace op {
using BatchNorm = detail::FeatureNorm<true>;
using InstanceNorm = detail::FeatureNorm<false>;
using GroupNorm = detail::GroupNorm<>;
using LayerNorm = detail::TrailingNorm<false>;
using RMSNorm = detail::TrailingNorm<true>;
}  // namespace op
LAYERPROF_NAMESPACE_END
