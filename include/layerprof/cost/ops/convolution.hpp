// Convolutions.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A kernel size, stride, padding or dilation: one number for every axis, or {one, each}.
template <int Axes>
class PerAxis {
 public:
  template <class... Sizes, IfInteger<std::common_type_t<Sizes...>> = 0>
  constexpr PerAxis(Sizes... sizes) noexcept : sizes_{Integer(sizes).value...} {
    static_assert(sizeof...(Sizes) == 1 || sizeof...(Sizes) == Axes,
                  "Give one number, or one for each spatial dimension.");
    for (int axis = sizeof...(Sizes); axis < Axes; ++axis) sizes_[axis] = sizes_[0];
  }

  constexpr std::int64_t operator[](int axis) const noexcept { return sizes_[axis]; }

  constexpr bool all_within(std::int64_t least, std::int64_t most) const noexcept {
    bool within = true;
    for (const std::int64_t size : sizes_) within = within && size >= least && size <= most;
    return within;
  }

  constexpr Tally product() const noexcept {
    Tally result = 1;
    for (const std::int64_t size : sizes_) result = result * size;
    return result;
  }

 private:
  std::int64_t sizes_[static_cast<std::size_t>(Axes)];
};

// A kernel that slides over the last dimensions of an input.
template <int Axes>
struct Window {
  PerAxis<Axes> kernel, stride, padding, dilation;

  constexpr const char* problem(const Shape& input) const noexcept {
    // These bounds keep the arithmetic below from overflowing.
    constexpr std::int64_t most = INT32_MAX;
    if (!kernel.all_within(1, most)) return "a kernel size is zero, negative or huge";
    if (!stride.all_within(1, most)) return "a stride is zero, negative or huge";
    if (!dilation.all_within(1, most)) return "a dilation is zero, negative or huge";
    if (!padding.all_within(0, most)) return "a padding is negative or huge";
    if (input.rank() != Axes + 1 && input.rank() != Axes + 2) {
      return "the input is not [batch,] channels and the op's spatial dimensions";
    }
    for (int axis = 0; axis < Axes; ++axis) {
      if (input[axis - Axes] > INT64_MAX / 2) return "an input size is huge";
      if (slack(input, axis) < 0) return "the kernel is larger than the padded input";
    }
    return nullptr;
  }

  constexpr Shape output(const Shape& input) const noexcept {
    Shape result = input;
    for (int axis = 0; axis < Axes; ++axis) {
      result = result.with(axis - Axes, slack(input, axis) / stride[axis] + 1);
    }
    return result;
  }

  // How far the kernel can move along one axis of the padded input.
  constexpr std::int64_t slack(const Shape& input, int axis) const noexcept {
    const std::int64_t reach = dilation[axis] * (kernel[axis] - 1) + 1;
    return input[axis - Axes] + 2 * padding[axis] - reach;
  }
};

template <int Axes>
class Convolution : public BuiltinOp<Convolution<Axes>> {
 public:
  static constexpr const char* name = Axes == 1 ? "Conv1d" : Axes == 2 ? "Conv2d" : "Conv3d";

  constexpr Convolution(Integer in_channels, Integer out_channels, PerAxis<Axes> kernel_size,
                        PerAxis<Axes> stride = 1, PerAxis<Axes> padding = 0,
                        PerAxis<Axes> dilation = 1, Integer groups = 1, bool bias = true) noexcept
      : in_channels_(in_channels.value),
        out_channels_(out_channels.value),
        groups_(groups.value),
        bias_(bias ? 1 : 0),
        window_{kernel_size, stride, padding, dilation} {}

  constexpr const char* problem(const Shape& input) const noexcept {
    if (in_channels_ < 0 || out_channels_ < 0) return "a size is negative";
    if (groups_ <= 0) return "groups is zero or negative";
    if (in_channels_ % groups_ != 0 || out_channels_ % groups_ != 0) {
      return "the channels do not divide into the groups";
    }
    if (!input.has_value()) return this->shape_problem(input);
    if (const char* problem = window_.problem(input)) return problem;
    return input[channel_axis] == in_channels_ ? nullptr
                                               : "the input's channels are not in_channels";
  }
  constexpr Shape output(const Shape& input) const noexcept {
    return window_.output(input).with(channel_axis, out_channels_);
  }
  constexpr Cost cost(const Shape& input) const noexcept {
    const Tally outputs = elements(output(input));
    const Tally taps = window_.kernel.product() * (in_channels_ / groups_);
    const Tally params = (taps + bias_) * out_channels_;
    return {outputs * taps, outputs * bias_, this->traffic_bytes(elements(input) + outputs, params),
            params};
  }

 private:
  static constexpr int channel_axis = -Axes - 1;

  std::int64_t in_channels_, out_channels_, groups_, bias_;
  Window<Axes> window_;
};

}  // namespace detail

namespace op {

// torch.nn.Conv2d, on an input of [batch,] channels, height, width.
using Conv2d = detail::Convolution<2>;

}  // namespace op
LAYERPROF_NAMESPACE_END
