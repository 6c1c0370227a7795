// What a scope declares besides its name, as plain words that the recorder can compare.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"
#include "layerprof/platform/text.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// std::index_sequence, without the compile time of <utility>.
template <std::size_t... Values>
struct Indices {};
template <std::size_t Count, std::size_t... Values>
struct CountUp : CountUp<Count - 1, Count - 1, Values...> {};
template <std::size_t... Values>
struct CountUp<0, Values...> {
  using Type = Indices<Values...>;
};
template <std::size_t Count>
using IndicesBelow = typename CountUp<Count>::Type;

// Differs between types, and is the same in all the modules that one compiler builds.
template <class... Types>
constexpr std::uint64_t type_hash() noexcept {
  return hash_of({LAYERPROF_FUNCTION_SIGNATURE, sizeof LAYERPROF_FUNCTION_SIGNATURE});
}

// A user's op may hold pointers or padding, so its bytes say nothing. It is evaluated at the call
// site, and the results are compared instead.
template <class Op>
class EvaluatedOp {
 public:
  static constexpr const char* name = op_traits<Op>::name;

  template <class... Shapes>
  constexpr explicit EvaluatedOp(const Op& op, const Shapes&... inputs)
      : cost_(cost_of(op, inputs...)),
        output_(output_of(op, inputs...)),
        problem_{problem_of(Preferred{}, op, inputs...)} {}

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

 private:
  Cost cost_;
  Shape output_;
  const char* problem_[sizeof(std::uint64_t) / sizeof(void*)];  // a whole word on any target
};

template <class Op>
constexpr bool is_builtin = std::is_base_of_v<BuiltinOp<Op>, Op>;

template <class Op>
constexpr std::size_t operand_count() noexcept {
  if constexpr (is_builtin<Op>) {
    return Op::operand_count;
  } else {
    return 0;
  }
}

// An op's cost sees all its input shapes. Reports show this many.
constexpr std::size_t max_shown_inputs = 4;

struct NoDeclaration {};

template <class Declared>
constexpr bool declares = !std::is_same_v<Declared, NoDeclaration>;

template <std::size_t Position>
struct InputShape {
  Shape shape;
};

// An op and the shapes of its inputs.
template <class Op, std::size_t... Positions>
struct Declaration : InputShape<Positions>... {
  static constexpr std::size_t input_count =
      operand_count<Op>() +
      (sizeof...(Positions) < max_shown_inputs ? sizeof...(Positions) : max_shown_inputs);

  static constexpr const char* op_name() noexcept { return op_traits<Op>::name; }
  LAYERPROF_INLINE constexpr Cost cost() const noexcept {
    return cost_of(op, input<Positions>()...);
  }
  constexpr Shape output() const noexcept { return output_of(op, input<Positions>()...); }
  constexpr const char* problem() const noexcept {
    return problem_of(Preferred{}, op, input<Positions>()...);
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

template <class Op, std::size_t... Positions, class... Shapes>
LAYERPROF_INLINE constexpr auto declare(Indices<Positions...> /*positions*/, const Op& op,
                                        const Shapes&... inputs) {
  if constexpr (std::is_same_v<Op, Cost> || is_builtin<Op>) {
    static_assert(sizeof(Op) % sizeof(std::uint64_t) == 0);
    return Declaration<Op, Positions...>{{inputs}..., op};
  } else {
    return Declaration<EvaluatedOp<Op>, Positions...>{{inputs}..., EvaluatedOp<Op>(op, inputs...)};
  }
}

template <class Declared>
constexpr std::size_t word_count = sizeof(Declared) / sizeof(std::uint64_t);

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
