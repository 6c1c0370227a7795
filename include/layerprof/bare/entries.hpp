// What a buffer holds on bare metal. Each entry is found by its parent and its key, and begins as
// zeros.
#pragma once

#include "layerprof/bare/call_stack.hpp"
#include "layerprof/bare/key.hpp"
#include "layerprof/base/statistics.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Node;

struct Entry {
  Node* parent = nullptr;
  Key key{};  // with the name as it is kept
};

// The calls of its parent that did not declare what the first one did.
struct Sums : Entry {
  std::uint64_t totals[summed_fields] = {};
  std::uint64_t items = 0;
  std::uint32_t calls = 0;
  bool has_items = false;
  DeclaredDetails latest;   // of each field that has been known
  DeclaredDetails pending;  // of the open call
};

// One node at each depth is open at a time, so those of a depth share the state of that call.
struct Frame : OpenCall {
  bool is_forgotten = false;  // by a reset
  Frame* deeper = nullptr;
  Sums* sums = nullptr;  // if the call's cost goes there
};

struct Node : Entry {
  // What came first inside this scope, and next after it, the last time. Never null.
  Node* predicted_child = nullptr;
  Node* predicted_sibling = nullptr;
  Frame* frame = nullptr;

  std::uint32_t calls = 0;
  std::uint64_t total_ticks = 0;
  std::uint64_t self_ticks = 0;
  Narrow min_ticks{};
  Narrow max_ticks{};

  LAYERPROF_INLINE void widen_range_to(Narrow ticks) noexcept {
    if (ticks < min_ticks) min_ticks = ticks;
    if (ticks > max_ticks) max_ticks = ticks;
  }

  LAYERPROF_INLINE static bool is_overdue(std::uint64_t /*now_ticks*/) noexcept { return false; }
  LAYERPROF_INLINE static bool may_miss_its_end() noexcept { return false; }
  // A cost is compared once its call has begun, by the only code that knows of costs.
  LAYERPROF_INLINE static bool has_steady(NoDeclaration /*declared*/) noexcept { return true; }
  LAYERPROF_INLINE Frame& call() const noexcept { return *frame; }
  const DeclaredDetails* declared() const noexcept;
};

struct CostedNode : Node {
  DeclaredDetails first_declared;  // its first call fills this in
  bool has_declared = false;
};

LAYERPROF_INLINE const DeclaredDetails* Node::declared() const noexcept {
  return key.has_cost() ? &static_cast<const CostedNode*>(this)->first_declared : nullptr;
}

struct Counter : Entry {
  CounterValues values;
};

// What its parent did in one pool.
struct PoolUse : Entry {
  std::uint64_t allocated_bytes = 0;
  std::uint64_t freed_bytes = 0;
  std::uint32_t allocations = 0;
  std::size_t peak_bytes = 0;
};

struct StepCount : Entry {
  std::uint32_t steps_begun = 0;
};

constexpr std::size_t entry_alignment = alignof(std::uint64_t);
constexpr std::size_t aligned(std::size_t size_bytes) noexcept {
  return (size_bytes + entry_alignment - 1) / entry_alignment * entry_alignment;
}

LAYERPROF_INLINE bool is_node(const Key& key) noexcept {
  return key.kind() < EntryKind::sums && key.kind() != EntryKind::counter;
}

struct EntrySizes {
  std::uint8_t by_traits[2 * has_cost_trait] = {};

  constexpr EntrySizes() noexcept {
    for (std::uint32_t kind = 0; kind < has_cost_trait; ++kind) {
      by_traits[kind] = aligned(sizeof(Node));
      by_traits[kind + has_cost_trait] = aligned(sizeof(CostedNode));
    }
    by_traits[traits_of(EntryKind::counter)] = aligned(sizeof(Counter));
    by_traits[traits_of(EntryKind::sums)] = aligned(sizeof(Sums));
    by_traits[traits_of(EntryKind::pool_use)] = aligned(sizeof(PoolUse));
    by_traits[traits_of(EntryKind::step_count)] = aligned(sizeof(StepCount));
  }
};
inline constexpr EntrySizes entry_sizes;

LAYERPROF_INLINE std::size_t entry_bytes(const Key& key) noexcept {
  return entry_sizes.by_traits[key.traits];
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
