// What the built-in ops share. docs/costs.md states their formulas.
//
// Every op is a template, even those of one kind, so that a file compiles only the ones it uses.
// The parameter `Deferred` has no other purpose.
#pragma once

#include "layerprof/cost/dtype.hpp"
#include "layerprof/cost/op_traits.hpp"

LAYERPROF_DETAIL_BEGIN

// Of a shape that has a value.
LAYERPROF_CONSTEXPR Tally elements(const Shape& shape) noexcept {
  Tally product = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) product = product * shape[axis];
  return product;
}

// Takes the place of an argument of PyTorch's that changes no count, such as eps or dropout.
struct Ignored {
  LAYERPROF_CONSTEXPR Ignored() noexcept = default;
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> && !std::is_same_v<T, bool>, int> = 0>
  LAYERPROF_CONSTEXPR Ignored(T /*value*/) noexcept {}
};

// Elements that an op holds, whatever its input.
struct Stored {
  Tally weights = 0;
  Tally vectors = 0;     // biases and gains, which are never block-quantised
  Tally statistics = 0;  // not trainable
};

// What a call does. An op returns a Problem in place of one, if it finds any.
struct Work {
  LAYERPROF_INLINE constexpr Work(Problem found) noexcept : problem(found.text) {}
  // It reads each input and writes the output, once.
  template <class... Shapes>
  LAYERPROF_CONSTEXPR explicit Work(const Shape& result, const Shapes&... inputs) noexcept
      : output(result), activations((elements(result) + ... + elements(inputs))) {}

  const char* problem = nullptr;
  Shape output = Shape::unknown();
  Tally macs = 0;
  Tally other_ops = 0;
  Tally activations = 0;   // elements read and written
  Tally weights_read = 0;  // beyond those stored, or in their place if it reads only some
  Tally index_bytes = 0;
  bool reads_stored = true;
  bool knows_params = true;
  Tally input_gradient_macs = 0;  // the part of the backward pass that only the inputs need
  Tally no_gradient_macs = 0;     // products whose left side takes no gradient
};

LAYERPROF_CONSTEXPR Work each_element(const Shape& x, Tally ops) noexcept {
  Work work(x, x);
  work.other_ops = elements(x) * ops;
  return work;
}

template <class Op>
class WithWeights;

// Op has analyze(shapes...), which can assume that the shapes have values and that check() found
// nothing. It may hide check() and stored().
template <class Op>
class BuiltinOp {
 public:
  using Builtin = Op;

  LAYERPROF_CONSTEXPR BuiltinOp() noexcept = default;

  // A copy with other element types: Linear{512, 512}.with_types(dtype::f16, dtype::q4_0).
  LAYERPROF_CONSTEXPR Op with_types(DType activations, DType weights) const noexcept {
    Op op = self();
    op.activations_ = activations;
    op.weights_ = weights;
    return op;
  }
  LAYERPROF_CONSTEXPR Op with_types(DType all) const noexcept { return with_types(all, all); }

  // The same op, whose parameters count once among all the ops with this identity.
  LAYERPROF_CONSTEXPR WithWeights<Op> with_weights(const void* identity) const noexcept {
    return {self(), identity};
  }

  template <class Self = Op, class... Shapes>
  LAYERPROF_INLINE constexpr auto work(const Shapes&... inputs) const noexcept
      -> decltype(std::declval<const Self&>().analyze(inputs...)) {
    if (!(Shape(inputs).has_value() && ...)) {
      return Problem("a shape has a negative size or too many dimensions");
    }
    if (const Problem problem = self().check()) return problem;
    return self().analyze(inputs...);
  }

  template <class Self = Op, class... Shapes>
  LAYERPROF_INLINE constexpr auto cost(const Shapes&... inputs) const noexcept
      -> decltype(std::declval<const Self&>().analyze(inputs...), Cost{}) {
    const Work done = work(inputs...);
    if (done.problem != nullptr) return {};
    const Stored held = self().stored();
    const Tally stored_bytes = done.reads_stored ? bytes_held(held) : Tally(0);
    const Tally bytes = bytes_of(done.activations, activations_) +
                        bytes_of(done.weights_read, weights_) + stored_bytes + done.index_bytes;
    return {done.macs, done.other_ops, bytes,
            done.knows_params ? held.weights + held.vectors : Count{}};
  }

  template <class... Shapes>
  LAYERPROF_CONSTEXPR Shape output(const Shapes&... inputs) const noexcept {
    return work(inputs...).output;
  }
  template <class... Shapes>
  LAYERPROF_CONSTEXPR const char* problem(const Shapes&... inputs) const noexcept {
    return work(inputs...).problem;
  }

  LAYERPROF_CONSTEXPR Parameters parameters() const noexcept {
    if (self().check()) return {};
    const Stored held = self().stored();
    const int step_counters = held.statistics.value != 0 ? 1 : 0;  // PyTorch keeps an int64
    return {held.weights + held.vectors, bytes_held({held.weights, held.vectors}),
            held.statistics + step_counters,
            bytes_held({0, 0, held.statistics}) + 8 * step_counters};
  }
  LAYERPROF_CONSTEXPR DType output_type() const noexcept { return activations_; }

  static LAYERPROF_CONSTEXPR Problem check() noexcept { return {}; }
  static LAYERPROF_CONSTEXPR Stored stored() noexcept { return {}; }

  // An op that takes no input shapes can give reports this many through operand(position).
  static constexpr std::size_t operand_count = 0;

 private:
  LAYERPROF_INLINE constexpr const Op& self() const noexcept {
    return static_cast<const Op&>(*this);
  }

  LAYERPROF_INLINE constexpr Tally bytes_held(const Stored& held) const noexcept {
    const DType vector_type = weights_.block_elements > 1 ? activations_ : weights_;
    return bytes_of(held.weights, weights_) + bytes_of(held.vectors + held.statistics, vector_type);
  }

  DType activations_;
  DType weights_;
};

template <class Op>
class WithWeights : public Op {
 public:
  using Builtin = WithWeights;

  LAYERPROF_CONSTEXPR WithWeights(const Op& op, const void* identity) noexcept
      : Op(op), identity_{identity} {}

  template <class... Types>
  LAYERPROF_CONSTEXPR WithWeights with_types(Types... types) const noexcept {
    return {Op::with_types(types...), weights_identity()};
  }
  LAYERPROF_CONSTEXPR const void* weights_identity() const noexcept { return identity_[0]; }

 private:
  const void* identity_[pointers_in_a_word] = {};
};

template <class... Sizes>
LAYERPROF_CONSTEXPR Problem negative_size(Sizes... sizes) noexcept {
  return (sizes | ...) < 0 ? Problem("a size is negative") : Problem();
}

// Counts from the end if it is negative. -1 if the shape has no such axis.
LAYERPROF_CONSTEXPR int axis_of(const Shape& shape, std::int64_t dim) noexcept {
  if (dim < -shape.rank() || dim >= shape.rank()) return -1;
  return static_cast<int>(dim < 0 ? dim + shape.rank() : dim);
}

// The shape that two broadcast to, leaving out the last `skipped` dimensions of each.
LAYERPROF_CONSTEXPR Shape broadcast(const Shape& a, const Shape& b, int skipped = 0) noexcept {
  Shape result;
  for (int axis = -(a.rank() > b.rank() ? a.rank() : b.rank()); axis < -skipped; ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return Shape::unknown();
    result = result.appended(a[axis] == 1 ? b[axis] : a[axis]);
  }
  return result;
}

LAYERPROF_DETAIL_END
