// Ops that only view data, which costs nothing, or only move it.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_CONSTEXPR Work view_as(const Shape& result) noexcept {
  Work work(result);
  work.activations = 0;
  return work;
}

template <bool Copies>
struct Identity : BuiltinOp<Identity<Copies>> {
  static constexpr const char* name = Copies ? "Copy" : "Identity";

  static LAYERPROF_CONSTEXPR Work analyze(const Shape& x) noexcept {
    return Copies ? Work(x, x) : view_as(x);
  }
};

// The argument is a list of sizes or dimensions, in which -1 has its meaning in PyTorch.
enum class Rearranging { reshape, expand, permute };

template <Rearranging Kind>
class Rearrange : public BuiltinOp<Rearrange<Kind>> {
 public:
  static constexpr const char* name = Kind == Rearranging::reshape  ? "Reshape"
                                      : Kind == Rearranging::expand ? "Expand"
                                                                    : "Permute";

  LAYERPROF_CONSTEXPR explicit Rearrange(const Shape& list) noexcept : list_(list) {}
  template <class... Sizes, IfIntegers<Sizes...> = 0>
  LAYERPROF_CONSTEXPR explicit Rearrange(Sizes... sizes) noexcept : list_(sizes...) {}

  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (list_ == Shape::unknown()) return Problem("the output has too many dimensions");
    if constexpr (Kind == Rearranging::reshape) return reshape(x);
    if constexpr (Kind == Rearranging::expand) return expand(x);
    if constexpr (Kind == Rearranging::permute) return permute(x);
  }

 private:
  LAYERPROF_CONSTEXPR Work reshape(const Shape& x) const noexcept {
    Shape result = list_;
    for (int axis = 0; axis < list_.rank(); ++axis) {
      const Count others = list_.with(axis, 1).elements();
      if (list_[axis] == -1 && others.value() != 0)
        result = list_.with(axis, elements(x).value / others.value());
    }
    if (result.elements() != x.elements())
      return Problem("the new shape has another number of elements");
    return view_as(result);
  }

  LAYERPROF_CONSTEXPR Work expand(const Shape& x) const noexcept {
    Shape result = list_;
    for (int axis = -x.rank(); axis < 0; ++axis) {
      if (list_[axis] == -1) result = result.with(axis, x[axis]);
    }
    if (!result.has_value() || broadcast(x, result) != result)
      return Problem("the input does not expand to that shape");
    return view_as(result);
  }

  LAYERPROF_CONSTEXPR Work permute(const Shape& x) const noexcept {
    Shape result;
    unsigned seen = 0;
    for (int position = 0; position < list_.rank(); ++position) {
      const int axis = axis_of(x, list_[position]);
      if (axis >= 0) seen |= 1U << axis;
      result = result.appended(x[axis]);
    }
    if (list_.rank() != x.rank() || seen + 1 != 1U << x.rank())
      return Problem("dims is not an order of the input's dimensions");
    return view_as(result);
  }

  Shape list_;
};

// torch.narrow, or with keepdim off and a length of 1, torch.select.
template <class Deferred = void>
class Slice : public BuiltinOp<Slice<Deferred>> {
 public:
  static constexpr const char* name = "Slice";

  LAYERPROF_CONSTEXPR Slice(Integer dim, Integer start, Integer length,
                            Flag keepdim = true) noexcept
      : dim_(dim), start_(start), length_(length), keepdim_(keepdim) {}

  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    const int axis = axis_of(x, dim_);
    if (axis < 0) return Problem("the input has no such dimension");
    const std::int64_t start = start_ < 0 ? start_ + x[axis] : start_;
    if (start < 0 || length_ < 0 || length_ > x[axis] - start || (keepdim_ == 0 && length_ != 1)) {
      return Problem("the slice does not fit the input");
    }
    return view_as(keepdim_ != 0 ? x.with(axis, length_) : x.without(axis));
  }

 private:
  std::int64_t dim_, start_, length_, keepdim_;
};

template <class Deferred = void>
class Concat : public BuiltinOp<Concat<Deferred>> {
 public:
  static constexpr const char* name = "Concat";

  LAYERPROF_CONSTEXPR Concat(Integer dim = 0) noexcept : dim_(dim) {}

  template <class... Shapes>
  LAYERPROF_CONSTEXPR Work analyze(const Shape& first, const Shapes&... rest) const noexcept {
    const int axis = axis_of(first, dim_);
    if (axis < 0) return Problem("the input has no such dimension");
    if (((rest.with(axis, 0) != first.with(axis, 0)) || ...))
      return Problem("the inputs differ outside dim");
    const Tally size = (Tally(first[axis]) + ... + rest[axis]);
    if (size.value > INT64_MAX) return Problem("the output is too large");
    return Work(first.with(axis, size.value), first, rest...);
  }

 private:
  std::int64_t dim_;
};

// A trainable tensor that is used as it is, such as a class token. It takes no input.
template <class Deferred = void>
class Parameter : public BuiltinOp<Parameter<Deferred>> {
 public:
  static constexpr const char* name = "Parameter";

  LAYERPROF_CONSTEXPR explicit Parameter(const Shape& shape) noexcept : shape_(shape) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    return negative_size(shape_.has_value() ? 0 : -1);
  }
  LAYERPROF_CONSTEXPR Stored stored() const noexcept { return {elements(shape_)}; }
  LAYERPROF_CONSTEXPR Work analyze() const noexcept {
    Work work = view_as(shape_);
    work.reads_stored = false;  // the op that uses it counts the read
    return work;
  }

 private:
  Shape shape_;
};

}  // namespace detail

namespace op {
using Identity = detail::Identity<false>;
using Copy = detail::Identity<true>;
using Reshape = detail::Rearrange<detail::Rearranging::reshape>;
using Expand = detail::Rearrange<detail::Rearranging::expand>;
using Permute = detail::Rearrange<detail::Rearranging::permute>;
using Slice = detail::Slice<>;
using Concat = detail::Concat<>;
using Parameter = detail::Parameter<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
