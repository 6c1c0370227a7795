// What the built-in ops share.
#pragma once

#include "layerprof/cost/dtype.hpp"
#include "layerprof/cost/op_traits.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Of a shape that has a value.
constexpr Tally elements(const Shape& shape) noexcept {
  Tally product = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) product = product * shape[axis];
  return product;
}

// A built-in op is whole 64-bit words of plain numbers, so equal bytes mean an equal cost. Its
// cost() and output() may assume that problem() found nothing; cost_of and output_of see to that.
template <class Op>
class BuiltinOp {
 public:
  // An op that takes no input shapes can give reports this many through operand(position).
  static constexpr std::size_t operand_count = 0;

  // A copy with other element types: Linear{512, 512}.with_types(dtype::f16, dtype::i4).
  constexpr Op with_types(DType activations, DType weights) const noexcept {
    Op op = static_cast<const Op&>(*this);
    op.activations_ = activations;
    op.weights_ = weights;
    return op;
  }
  constexpr Op with_types(DType all) const noexcept { return with_types(all, all); }

 protected:
  using Tally = detail::Tally;

  LAYERPROF_INLINE constexpr Tally traffic_bytes(Tally activation_elements,
                                                 Tally weight_elements) const noexcept {
    return bytes_of(activation_elements, activations_) + bytes_of(weight_elements, weights_);
  }

  static constexpr const char* shape_problem(const Shape& shape) noexcept {
    return shape.has_value() ? nullptr : "a shape has a negative size or too many dimensions";
  }

 private:
  DType activations_;
  DType weights_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
