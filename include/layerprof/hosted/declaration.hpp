// What a scope declares besides its name, as plain words that the recorder can compare.
#pragma once

#include "layerprof/hosted/shared_state.hpp"
#include "layerprof/site/arguments.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// An op's fields as text. reflect.hpp supplies them.
template <class Op, class = void>
struct Attributes {
  static constexpr bool exist = false;
};

// A user's op may hold pointers or padding, so its bytes say nothing. It is evaluated at the call
// site, and the results are compared instead.
template <class Op, bool HasAttributes = Attributes<Op>::exist>
class EvaluatedOp {
 public:
  LAYERPROF_PER_MODULE static constexpr Text name = op_name<Op>(Preferred{});

  template <class... Shapes>
  constexpr explicit EvaluatedOp(const Op& op, const Shapes&... inputs)
      : cost_(layerprof::cost_of(op, inputs...)),
        output_(layerprof::output_of(op, inputs...)),
        problem_{detail::problem_of(Preferred{}, op, inputs...)},
        weights_identity_{detail::weights_identity_of(Preferred{}, op)} {
    if constexpr (HasAttributes) attributes_digest_ = Attributes<Op>::digest(op);
  }

  template <class... Shapes>
  constexpr Cost cost(const Shapes&... /*inputs*/) const noexcept {
    return cost_;
  }
  template <class... Shapes>
  constexpr Shape output(const Shapes&... /*inputs*/) const noexcept {
    return output_;
  }
  template <class... Shapes>
  constexpr const char* problem(const Shapes&... /*inputs*/) const noexcept {
    return problem_[0];
  }
  constexpr const void* weights_identity() const noexcept { return weights_identity_[0]; }

 private:
  Cost cost_;
  Shape output_;
  const char* problem_[pointers_in_a_word];
  const void* weights_identity_[pointers_in_a_word];
  std::uint64_t attributes_digest_ = 0;
};

template <class Op>
constexpr std::size_t operand_count() noexcept {
  if constexpr (is_builtin<Op>) {
    return Op::operand_count;
  } else {
    return 0;
  }
}

// An op and the shapes of its inputs.
template <class Op, std::size_t... Positions>
struct Declaration : InputShape<Positions>... {
  static constexpr std::size_t input_count =
      operand_count<Op>() +
      (sizeof...(Positions) < max_shown_inputs ? sizeof...(Positions) : max_shown_inputs);

  static constexpr std::size_t uncompared_words = 0;
  static constexpr Text op_name() noexcept { return detail::op_name<Op>(Preferred{}); }
  static const Name* attributes(SharedState& /*shared*/) noexcept { return nullptr; }
  constexpr const void* weights_identity() const noexcept {
    return detail::weights_identity_of(Preferred{}, op);
  }
  LAYERPROF_INLINE constexpr Cost cost() const noexcept {
    return layerprof::cost_of(op, input<Positions>()...);
  }
  constexpr Shape output() const noexcept {
    return layerprof::output_of(op, input<Positions>()...);
  }
  constexpr const char* problem() const noexcept {
    return detail::problem_of(Preferred{}, op, input<Positions>()...);
  }
  Shape shown_input(std::size_t position) const noexcept {
    if constexpr (operand_count<Op>() != 0) {
      return op.operand(position);
    } else {
      const Shape* const inputs[] = {&input<Positions>()..., nullptr};
      return *inputs[position];
    }
  }

  template <std::size_t Position>
  constexpr const Shape& input() const noexcept {
    return InputShape<Position>::shape;
  }

  Op op;
};

// Also refers to the user's op, which lasts as long as the macro's statement, to spell its fields.
template <class Op, class Base>
struct WithAttributes : Base {
  static constexpr std::size_t uncompared_words = 1;
  const Name* attributes(SharedState& shared) const noexcept {
    return Attributes<Op>::intern(*original[0], shared);
  }

  const Op* original[pointers_in_a_word];
};

template <class Layer, std::size_t... Positions, class... Shapes>
LAYERPROF_INLINE constexpr auto declare(Indices<Positions...> /*positions*/, const Layer& layer,
                                        const Shapes&... inputs) {
  using Op = OpOf<Layer>;
  const Op& op = detail::op_of(Preferred{}, layer);
  if constexpr (std::is_same_v<Op, Cost> || is_builtin<Op>) {
    static_assert(sizeof(Op) % sizeof(std::uint64_t) == 0);
    return Declaration<Op, Positions...>{{inputs}..., op};
  } else {
    using Evaluated = Declaration<EvaluatedOp<Op>, Positions...>;
    const Evaluated evaluated{{inputs}..., EvaluatedOp<Op>(op, inputs...)};
    // An op that as_op() made would be gone by then.
    if constexpr (Attributes<Op>::exist && std::is_same_v<Op, Layer>) {
      return WithAttributes<Op, Evaluated>{evaluated, {&layer}};
    } else {
      return evaluated;
    }
  }
}

template <class Declared>
constexpr std::size_t word_count =
    sizeof(Declared) / sizeof(std::uint64_t) - Declared::uncompared_words;

template <class Declared, std::size_t... Words>
LAYERPROF_INLINE bool equals_words(const Declared& declared, const std::uint64_t* words,
                                   Indices<Words...> /*words*/) noexcept {
  return (LAYERPROF_LIKELY(word_of(declared, Words) == words[Words]) && ...);
}

template <class Declared, std::size_t... Words>
LAYERPROF_INLINE std::uint64_t sum_words(const Declared& declared,
                                         Indices<Words...> /*words*/) noexcept {
  return (word_of(declared, Words) + ...);
}

// Differs for most declarations that differ, and is quicker to compare.
template <class Declared>
LAYERPROF_INLINE std::uint64_t digest_of(const Declared& declared) noexcept {
  return sum_words(declared, IndicesBelow<word_count<Declared>>{});
}

// Unrolled by hand: g++ 12 at -O2 leaves a loop, or calls memcmp.
template <class Declared>
LAYERPROF_INLINE bool equals_words(const Declared& declared, const std::uint64_t* words) noexcept {
  return equals_words(declared, words, IndicesBelow<word_count<Declared>>{});
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
