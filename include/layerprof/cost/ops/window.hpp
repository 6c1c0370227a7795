// A kernel that slides over the last dimensions of an input, as convolutions and pooling have.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_DETAIL_BEGIN

// A kernel size, stride, padding or dilation: one number for every axis, or {one, each}.
template <int Axes>
class PerAxis {
 public:
  template <class... Sizes, IfIntegers<Sizes...> = 0>
  LAYERPROF_CONSTEXPR PerAxis(Sizes... sizes) noexcept : sizes_{Integer(sizes)...} {
    static_assert(sizeof...(Sizes) == 1 || sizeof...(Sizes) == Axes,
                  "Give one number, or one for each spatial dimension.");
    for (int axis = sizeof...(Sizes); axis < Axes; ++axis) sizes_[axis] = sizes_[0];
  }

  LAYERPROF_CONSTEXPR std::int64_t operator[](int axis) const noexcept { return sizes_[axis]; }
  LAYERPROF_CONSTEXPR std::int64_t& operator[](int axis) noexcept { return sizes_[axis]; }

  // The upper bound keeps the arithmetic on sizes from overflowing.
  LAYERPROF_CONSTEXPR bool is_at_least(std::int64_t least) const noexcept {
    bool fits = true;
    for (const std::int64_t size : sizes_) fits = fits && size >= least && size < (1 << 30);
    return fits;
  }

  LAYERPROF_CONSTEXPR Tally product() const noexcept {
    Tally result = 1;
    for (const std::int64_t size : sizes_) result = result * size;
    return result;
  }

 private:
  std::int64_t sizes_[static_cast<std::size_t>(Axes)];
};

template <int Axes>
LAYERPROF_CONSTEXPR Problem spatial_problem(const Shape& x) noexcept {
  if (x.rank() != Axes + 1 && x.rank() != Axes + 2) {
    return Problem("the input is not [batch,] channels and the op's spatial dimensions");
  }
  for (int axis = -Axes; axis < 0; ++axis) {
    if (x[axis] > UINT32_MAX) return Problem("a spatial dimension is 2^32 or more");
  }
  return {};
}

template <int Axes>
struct Window {
  PerAxis<Axes> kernel, stride, dilation;
  PerAxis<Axes> padding, end_padding;

  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    if (!kernel.is_at_least(1)) return Problem("a kernel size is zero, negative or huge");
    if (!stride.is_at_least(1)) return Problem("a stride is zero, negative or huge");
    if (!dilation.is_at_least(1)) return Problem("a dilation is zero, negative or huge");
    if (!padding.is_at_least(0) || !end_padding.is_at_least(0))
      return Problem("a padding is negative or huge");
    return {};
  }

  // From the kernel's first tap to its last.
  LAYERPROF_CONSTEXPR std::int64_t span(int axis) const noexcept {
    return dilation[axis] * (kernel[axis] - 1);
  }

  // The output has the input's channels.
  LAYERPROF_CONSTEXPR Work slide(const Shape& x, bool ceil_mode) const noexcept {
    if (const Problem problem = spatial_problem<Axes>(x)) return problem;
    Shape result = x;
    for (int axis = 0; axis < Axes; ++axis) {
      const std::int64_t size = x[axis - Axes] + padding[axis];
      const std::int64_t room =
          size + end_padding[axis] - span(axis) - 1 + (ceil_mode ? stride[axis] - 1 : 0);
      if (room < 0) return Problem("the kernel is larger than the padded input");
      std::int64_t moves = room / stride[axis];
      if (ceil_mode && moves * stride[axis] >= size) --moves;  // it would start in the end padding
      result = result.with(axis - Axes, moves + 1);
    }
    return Work(result, x);
  }
};

LAYERPROF_DETAIL_END
