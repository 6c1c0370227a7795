// What a scope declares on bare metal: its op's name and its cost. The cost is worked out at the
// call site, so that constant arguments leave five constants in the image and none of the op's
// formulas.
#pragma once

#include "layerprof/bare/narrow.hpp"
#include "layerprof/site/request.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The fields of a Cost, in its order. The first three add up over calls.
constexpr std::size_t cost_fields = 4;
constexpr std::size_t summed_fields = 3;

struct DeclaredDetails {
  NarrowCount counts[cost_fields] = {};
  const char* op = nullptr;

  constexpr Cost cost() const noexcept {
    return {count_in(counts[0]), count_in(counts[1]), count_in(counts[2]), count_in(counts[3])};
  }

  LAYERPROF_INLINE friend bool operator==(const DeclaredDetails& a,
                                          const DeclaredDetails& b) noexcept {
    return a.counts[0] == b.counts[0] && a.counts[1] == b.counts[1] && a.counts[2] == b.counts[2] &&
           a.counts[3] == b.counts[3] && a.op == b.op;
  }
};

LAYERPROF_INLINE constexpr DeclaredDetails declared_as(const Cost& cost, const char* op) noexcept {
  return {
      {narrowed(cost.macs), narrowed(cost.other_ops), narrowed(cost.bytes), narrowed(cost.params)},
      op};
}

// What Details holds.
struct CallDetails {
  DeclaredDetails declared;
  Count items;
};

constexpr DeclaredDetails declare_details(const CallDetails& details) noexcept {
  return details.declared;
}

// Terminated, and apart from the function signature that a type's name is cut from.
template <class Op, class = IndicesBelow<op_name<Op>(Preferred{}).size>>
struct OpName;
template <class Op, std::size_t... Positions>
struct OpName<Op, Indices<Positions...>> {
  static constexpr char text[] = {op_name<Op>(Preferred{}).data[Positions]..., '\0'};
};

template <class Positions, class Layer, class... Shapes>
LAYERPROF_INLINE constexpr DeclaredDetails declare_op(Positions /*positions*/, const Layer& layer,
                                                      const Shapes&... inputs) {
  return declared_as(layerprof::cost_of(layer, inputs...), OpName<OpOf<Layer>>::text);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
