// Convolutions and transposed convolutions, on an input of [batch,] channels, spatial dimensions.
#pragma once

#include "layerprof/cost/ops/window.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct SamePadding {};

template <int Axes, class Op>
class Filters : public BuiltinOp<Op> {
 public:
  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    if (const Problem problem = negative_size(in_, out_)) return problem;
    if (groups_ <= 0) return Problem("groups is zero or negative");
    if (in_ % groups_ != 0 || out_ % groups_ != 0)
      return Problem("the channels do not divide into the groups");
    return window_.check();
  }
  LAYERPROF_CONSTEXPR Stored stored() const noexcept { return {taps(in_) * out_, bias_ * out_}; }

 protected:
  static constexpr int channel_axis = -Axes - 1;

  LAYERPROF_CONSTEXPR Filters(Integer in, Integer out, Integer groups, Flag bias,
                              const Window<Axes>& window) noexcept
      : in_(in), out_(out), groups_(groups), bias_(bias), window_(window) {}

  LAYERPROF_CONSTEXPR Tally taps(std::int64_t channels) const noexcept {
    return window_.kernel.product() * (channels / groups_);
  }

  // `spatial` is the output with the input's channels.
  LAYERPROF_CONSTEXPR Work filter(const Shape& x, const Shape& spatial,
                                  bool is_transposed) const noexcept {
    if (x[channel_axis] != in_) return Problem("the input's channels are not in_channels");
    Work work(spatial.with(channel_axis, out_), x);
    work.macs = is_transposed ? elements(x) * taps(out_) : elements(work.output) * taps(in_);
    work.input_gradient_macs = work.macs;
    work.other_ops = elements(work.output) * bias_;
    return work;
  }

  std::int64_t in_, out_, groups_, bias_;
  Window<Axes> window_;
};

template <int Axes>
class Conv : public Filters<Axes, Conv<Axes>> {
  using Sizes = PerAxis<Axes>;

 public:
  static constexpr const char* name = Axes == 1 ? "Conv1d" : Axes == 2 ? "Conv2d" : "Conv3d";

  LAYERPROF_CONSTEXPR Conv(Integer in_channels, Integer out_channels, Sizes kernel_size,
                           Sizes stride = 1, Sizes padding = 0, Sizes dilation = 1,
                           Integer groups = 1, Flag bias = true) noexcept
      : Filters<Axes, Conv>(in_channels, out_channels, groups, bias,
                            {kernel_size, stride, dilation, padding, padding}) {}

  // The output is the input's size over the stride, rounded up.
  LAYERPROF_CONSTEXPR Conv(Integer in_channels, Integer out_channels, Sizes kernel_size,
                           Sizes stride, SamePadding /*padding*/, Sizes dilation = 1,
                           Integer groups = 1, Flag bias = true) noexcept
      : Conv(in_channels, out_channels, kernel_size, stride, 0, dilation, groups, bias) {
    Window<Axes>& window = this->window_;
    if (!kernel_size.is_at_least(1) || !dilation.is_at_least(1)) return;  // check() says so
    for (int axis = 0; axis < Axes; ++axis) {
      window.padding[axis] = window.span(axis) / 2;
      window.end_padding[axis] = window.span(axis) - window.padding[axis];
    }
  }

  // A copy with other padding after the input than before it.
  LAYERPROF_CONSTEXPR Conv with_end_padding(Sizes padding) const noexcept {
    Conv conv = *this;
    conv.window_.end_padding = padding;
    return conv;
  }

  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    const Work slid = this->window_.slide(x, false);
    return slid.problem != nullptr ? slid : this->filter(x, slid.output, false);
  }
};

template <int Axes>
class ConvTranspose : public Filters<Axes, ConvTranspose<Axes>> {
  using Sizes = PerAxis<Axes>;

 public:
  static constexpr const char* name = Axes == 1   ? "ConvTranspose1d"
                                      : Axes == 2 ? "ConvTranspose2d"
                                                  : "ConvTranspose3d";

  // The window's end padding holds the output padding.
  LAYERPROF_CONSTEXPR ConvTranspose(Integer in_channels, Integer out_channels, Sizes kernel_size,
                                    Sizes stride = 1, Sizes padding = 0, Sizes output_padding = 0,
                                    Integer groups = 1, Flag bias = true,
                                    Sizes dilation = 1) noexcept
      : Filters<Axes, ConvTranspose>(in_channels, out_channels, groups, bias,
                                     {kernel_size, stride, dilation, padding, output_padding}) {}

  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (const Problem problem = spatial_problem<Axes>(x)) return problem;
    const Window<Axes>& window = this->window_;
    Shape spatial = x;
    for (int axis = 0; axis < Axes; ++axis) {
      const std::int64_t size = (x[axis - Axes] - 1) * window.stride[axis] + window.span(axis) + 1 -
                                2 * window.padding[axis] + window.end_padding[axis];
      if (size < 1) return Problem("the padding leaves no output");
      spatial = spatial.with(axis - Axes, size);
    }
    return this->filter(x, spatial, true);
  }
};

}  // namespace detail

namespace op {
constexpr detail::SamePadding same{};
using Conv1d = detail::Conv<1>;
using Conv2d = detail::Conv<2>;
using Conv3d = detail::Conv<3>;
using ConvTranspose1d = detail::ConvTranspose<1>;
using ConvTranspose2d = detail::ConvTranspose<2>;
using ConvTranspose3d = detail::ConvTranspose<3>;
}  // namespace op
LAYERPROF_NAMESPACE_END
