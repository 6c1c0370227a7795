// The costs of a path on bare metal. Its node keeps what the first call declared, and the calls
// that declare anything else are added up beside it.
#pragma once

#include "layerprof/bare/store.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

inline constexpr Key sums_key{"", no_narrow_index, traits_of(EntryKind::sums)};

// Whether the node accounts for this call's cost by counting the call. An (other) keeps no cost.
LAYERPROF_INLINE bool is_steady(Node& node, const DeclaredDetails& declared) noexcept {
  if (!node.key.has_cost()) return true;
  auto& costed = static_cast<CostedNode&>(node);
  if (!costed.has_declared) costed.first_declared = declared;
  costed.has_declared = true;
  return costed.first_declared == declared;
}

// Null if there is no room.
LAYERPROF_INLINE Sums* sums_of(Store& store, Node& node) noexcept {
  return store.find_or_add<Sums>(node, sums_key);
}

// With interrupts masked.
LAYERPROF_INLINE void add_cost(Sums& sums, const DeclaredDetails& call) noexcept {
  ++sums.calls;
  for (std::size_t field = 0; field < cost_fields; ++field) {
    if (call.counts[field] == NarrowCount::unknown) continue;
    sums.latest.counts[field] = call.counts[field];
    if (field < summed_fields) sums.totals[field] += widened(call.counts[field]);
  }
  if (call.op != nullptr) sums.latest.op = call.op;
}

// The open call's cost waits for its end, so that a report never has one without the other.
LAYERPROF_INLINE void end_with(Frame& frame, Sums* sums, const DeclaredDetails& declared) noexcept {
  if (sums == nullptr) return;
  shared_state.add_pending_cost = [](Sums& ending) noexcept { add_cost(ending, ending.pending); };
  sums->pending = declared;
  frame.sums = sums;
  frame.ends_slowly = true;
}

// What `more` knows replaces what `call` did, apart from items, which add up.
inline void add_details(Sums& sums, DeclaredDetails& call, const CallDetails& more) noexcept {
  for (std::size_t field = 0; field < cost_fields; ++field) {
    if (more.declared.counts[field] != NarrowCount::unknown)
      call.counts[field] = more.declared.counts[field];
  }
  if (more.declared.op != nullptr) call.op = more.declared.op;
  const InterruptsMasked masked;
  sums.items += more.items.value();
  sums.has_items |= more.items.has_value();
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
