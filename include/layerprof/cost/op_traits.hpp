// op_traits: how a type says what an operation costs.
#pragma once

#include "layerprof/cost/cost.hpp"
#include "layerprof/cost/shape.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Give an op these members:
//
//   static constexpr const char* name;
//   Cost cost(const Shape&... inputs) const;
//   Shape output(const Shape&... inputs) const;        // optional
//   const char* problem(const Shape&... inputs) const; // optional: what is wrong, or null
//
// or, for a type that you cannot change, specialise op_traits with static functions that take the
// op first. They run while recording, so they must not throw.
template <class Op>
struct op_traits {
  static constexpr const char* name = Op::name;

  template <class Self, class... Shapes>
  LAYERPROF_INLINE static constexpr auto cost(const Self& op, const Shapes&... inputs)
      -> decltype(op.cost(inputs...)) {
    return op.cost(inputs...);
  }
  template <class Self, class... Shapes>
  static constexpr auto output(const Self& op, const Shapes&... inputs)
      -> decltype(op.output(inputs...)) {
    return op.output(inputs...);
  }
  template <class Self, class... Shapes>
  static constexpr auto problem(const Self& op, const Shapes&... inputs)
      -> decltype(op.problem(inputs...)) {
    return op.problem(inputs...);
  }
};

// A bare Cost is an op with no name, whatever its inputs.
template <>
struct op_traits<Cost> {
  static constexpr const char* name = "";

  template <class... Shapes>
  static constexpr Cost cost(const Cost& declared, const Shapes&... /*inputs*/) noexcept {
    return declared;
  }
};

namespace detail {

// Overload ranks: a call passes Preferred, and falls back when that overload does not compile.
struct Fallback {};
struct Preferred : Fallback {};

template <class Op, class... Shapes>
constexpr auto problem_of(Preferred /*rank*/, const Op& op, const Shapes&... inputs)
    -> decltype(op_traits<Op>::problem(op, inputs...)) {
  return op_traits<Op>::problem(op, inputs...);
}
template <class... Arguments>
constexpr const char* problem_of(Fallback /*rank*/, const Arguments&... /*arguments*/) noexcept {
  return nullptr;
}

template <class Op, class... Shapes>
constexpr auto unchecked_output(Preferred /*rank*/, const Op& op, const Shapes&... inputs)
    -> decltype(Shape(op_traits<Op>::output(op, inputs...))) {
  return op_traits<Op>::output(op, inputs...);
}
template <class... Arguments>
constexpr Shape unchecked_output(Fallback /*rank*/, const Arguments&... /*arguments*/) noexcept {
  return Shape::unknown();
}

template <class Op, class... Shapes>
LAYERPROF_INLINE constexpr auto unchecked_cost(Preferred /*rank*/, const Op& op,
                                               const Shapes&... inputs)
    -> decltype(Cost(op_traits<Op>::cost(op, inputs...))) {
  return op_traits<Op>::cost(op, inputs...);
}
template <class Op, class... Shapes>
constexpr Cost unchecked_cost(Fallback /*rank*/, const Op& /*op*/, const Shapes&... /*inputs*/) {
  static_assert(sizeof(Op) == 0,
                "This op has no cost() for this number of input shapes. Pass one Shape for each "
                "input after the op: PROFILE_SCOPE(name, op, Shape{1, 3, 48, 48}).");
  return {};
}

}  // namespace detail

// The cost of one call. Unknown if the op finds a problem with its arguments.
template <class Op, class... Shapes>
LAYERPROF_INLINE constexpr Cost cost_of(const Op& op, const Shapes&... inputs) {
  if (detail::problem_of(detail::Preferred{}, op, inputs...) != nullptr) return {};
  return detail::unchecked_cost(detail::Preferred{}, op, inputs...);
}

// The shape of the result. Unknown if the op finds a problem, or does not say.
template <class Op, class... Shapes>
constexpr Shape output_of(const Op& op, const Shapes&... inputs) {
  if (detail::problem_of(detail::Preferred{}, op, inputs...) != nullptr) return Shape::unknown();
  return detail::unchecked_output(detail::Preferred{}, op, inputs...);
}

LAYERPROF_NAMESPACE_END
