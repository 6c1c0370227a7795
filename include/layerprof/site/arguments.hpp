// Helpers for what follows a scope's name: an op, and the shapes of its inputs.
#pragma once

#include "layerprof/cost/shape_traits.hpp"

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

// An op's cost sees all its input shapes. Reports show this many.
constexpr std::size_t max_shown_inputs = 4;

struct NoDeclaration {};

template <class Declared>
constexpr bool declares = !std::is_same_v<Declared, NoDeclaration>;

template <std::size_t Position>
struct InputShape {
  Shape shape;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
