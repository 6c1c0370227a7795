// Pooling and upsampling, on an input of [batch,] channels, spatial dimensions.
#pragma once

#include "layerprof/cost/ops/window.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace op {
enum class Interpolation { nearest, linear, cubic };
}  // namespace op

namespace detail {

template <int Axes, class Op>
class Pool : public BuiltinOp<Op> {
 public:
  LAYERPROF_CONSTEXPR Problem check() const noexcept { return window_.check(); }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    Work work = window_.slide(x, ceil_mode_ != 0);
    work.other_ops = elements(work.output) * window_.kernel.product();
    return work;
  }

 protected:
  LAYERPROF_CONSTEXPR Pool(const Window<Axes>& window, Flag ceil_mode) noexcept
      : window_(window), ceil_mode_(ceil_mode) {}

 private:
  Window<Axes> window_;
  std::int64_t ceil_mode_;
};

template <int Axes>
struct MaxPool : Pool<Axes, MaxPool<Axes>> {
  using Sizes = PerAxis<Axes>;
  static constexpr const char* name = Axes == 1   ? "MaxPool1d"
                                      : Axes == 2 ? "MaxPool2d"
                                                  : "MaxPool3d";

  LAYERPROF_CONSTEXPR explicit MaxPool(Sizes kernel_size) noexcept
      : MaxPool(kernel_size, kernel_size) {}
  LAYERPROF_CONSTEXPR MaxPool(Sizes kernel_size, Sizes stride, Sizes padding = 0,
                              Sizes dilation = 1, Flag /*return_indices*/ = false,
                              Flag ceil_mode = false) noexcept
      : Pool<Axes, MaxPool>({kernel_size, stride, dilation, padding, padding}, ceil_mode) {}
};

template <int Axes>
struct AvgPool : Pool<Axes, AvgPool<Axes>> {
  using Sizes = PerAxis<Axes>;
  static constexpr const char* name = Axes == 1   ? "AvgPool1d"
                                      : Axes == 2 ? "AvgPool2d"
                                                  : "AvgPool3d";

  LAYERPROF_CONSTEXPR explicit AvgPool(Sizes kernel_size) noexcept
      : AvgPool(kernel_size, kernel_size) {}
  LAYERPROF_CONSTEXPR AvgPool(Sizes kernel_size, Sizes stride, Sizes padding = 0,
                              Flag ceil_mode = false) noexcept
      : Pool<Axes, AvgPool>({kernel_size, stride, 1, padding, padding}, ceil_mode) {}
};

template <int Axes, bool IsMax>
class AdaptivePool : public BuiltinOp<AdaptivePool<Axes, IsMax>> {
 public:
  static constexpr const char* name = IsMax ? "AdaptiveMaxPool" : "AdaptiveAvgPool";

  LAYERPROF_CONSTEXPR explicit AdaptivePool(PerAxis<Axes> output_size) noexcept
      : size_(output_size) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    return size_.is_at_least(0) ? Problem() : Problem("an output size is negative or huge");
  }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (const Problem problem = spatial_problem<Axes>(x)) return problem;
    Shape result = x;
    for (int axis = 0; axis < Axes; ++axis) result = result.with(axis - Axes, size_[axis]);
    Work work(result, x);
    work.other_ops = elements(x);
    return work;
  }

 private:
  PerAxis<Axes> size_;
};

template <class Deferred = void>
class Upsample : public BuiltinOp<Upsample<Deferred>> {
 public:
  static constexpr const char* name = "Upsample";

  LAYERPROF_CONSTEXPR explicit Upsample(const Shape& size, op::Interpolation mode = {}) noexcept
      : sizes_(size), mode_(static_cast<std::int64_t>(mode)) {}

  // By factors / denominator, rounded down. One factor serves for every axis.
  static LAYERPROF_CONSTEXPR Upsample scaled(const Shape& factors, op::Interpolation mode = {},
                                             Integer denominator = 1) noexcept {
    Upsample op(factors, mode);
    op.denominator_ = denominator > 0 ? denominator : Integer(-1);
    return op;
  }

  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    return sizes_.has_value() && denominator_ >= 0
               ? Problem()
               : Problem("a size or scale is negative, or divides by zero");
  }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    const int axes = x.rank() - 2;
    if (axes < 1 || (sizes_.rank() != axes && sizes_.rank() != 1)) {
      return Problem("the input is not batch, channels and one dimension for each size");
    }
    Shape result = x;
    Tally taps = mode_ == 0 ? 0 : 1;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t given = sizes_[sizes_.rank() == 1 ? 0 : axis];
      const std::uint64_t scaled_up = (Tally(x[axis + 2]) * given).value;
      if (denominator_ != 0 && scaled_up > INT64_MAX) return Problem("the output is too large");
      result = result.with(axis + 2, denominator_ == 0 ? given : Integer(scaled_up) / denominator_);
      taps = taps * (2 * mode_);
    }
    Work work(result, x);
    work.other_ops = elements(result) * taps * 2;
    return work;
  }

 private:
  Shape sizes_;
  std::int64_t mode_;
  std::int64_t denominator_ = 0;  // 0 if sizes_ are sizes, not factors
};

}  // namespace detail

namespace op {
using MaxPool1d = detail::MaxPool<1>;
using MaxPool2d = detail::MaxPool<2>;
using MaxPool3d = detail::MaxPool<3>;
using AvgPool1d = detail::AvgPool<1>;
using AvgPool2d = detail::AvgPool<2>;
using AvgPool3d = detail::AvgPool<3>;
using AdaptiveMaxPool1d = detail::AdaptivePool<1, true>;
using AdaptiveMaxPool2d = detail::AdaptivePool<2, true>;
using AdaptiveMaxPool3d = detail::AdaptivePool<3, true>;
using AdaptiveAvgPool1d = detail::AdaptivePool<1, false>;
using AdaptiveAvgPool2d = detail::AdaptivePool<2, false>;
using AdaptiveAvgPool3d = detail::AdaptivePool<3, false>;
using Upsample = detail::Upsample<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
