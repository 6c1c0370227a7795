// One path in one thread's call tree.
#pragma once

#include "layerprof/bare/call_stack.hpp"
#include "layerprof/hosted/histogram.hpp"
#include "layerprof/hosted/late_details.hpp"
#include "layerprof/hosted/missed_steps.hpp"
#include "layerprof/hosted/pools.hpp"
#include "layerprof/hosted/team.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::uint64_t no_deadline = UINT64_MAX;

// What tells the children of a node apart. A row is only a name and an index, and reports merge by
// those. The rest keeps calls that declare a cost apart from calls that leave it to their children.
struct NodeKey {
  std::uint64_t name_hash = 0;
  std::int64_t index = no_index;
  std::uint64_t signature = 0;  // the kind of scope, its op's type, and the like
  std::uint8_t known_fields = 0;

  friend bool operator==(const NodeKey& a, const NodeKey& b) noexcept {
    return a.name_hash == b.name_hash && a.index == b.index && a.signature == b.signature &&
           a.known_fields == b.known_fields;
  }
};

// Recursion makes a new path, so a node has at most one open call and can hold that call's state.
// Other threads read only what is atomic, or fixed before the node joins its track's list.
struct Node : OpenCall {
  Node() noexcept { begin_ticks.store_relaxed(not_open); }

  // The signature plus the epoch, so that one comparison checks both.
  std::uint64_t stamp = 0;
  // What came first inside this scope, and next after it, the last time. Never null.
  Node* predicted_child = this;
  Node* predicted_sibling = this;
  Node* parent = nullptr;
  Histogram histogram;

  // The open call, or the last one.
  Variant* variant = nullptr;
  const std::uint64_t* steady_arguments = nullptr;  // the variant's; null for the merged one
  const Name* steady_details = nullptr;             // the same, as its Label carried them
  Atomic<std::uint64_t> deadline_ticks{no_deadline};

  NodeKey key;
  const Name* name = nullptr;
  const Name* file = nullptr;
  std::uint32_t line = 0;
  std::uint32_t id = 0;  // of the first variant; the others follow
  std::uint32_t depth = 0;
  PathKind kind = PathKind::root;
  const Node* step = nullptr;  // itself, or the innermost around it; perhaps another thread's

  // The epoch that the figures belong to. The owner sees a new epoch before it clears them, and
  // clears with release stores, so a reader who meets a cleared figure finds the epoch changed.
  Atomic<std::uint32_t> epoch{0};
  Variant* variants = nullptr;
  Declarations* declarations = nullptr;
  CounterStatistics* counter = nullptr;
  Atomic<std::uint64_t> nested_calls{0};  // of (other): those that began inside one of its own

  // An adoption, or the end of an async span, stands for a path that may be on another track.
  const Node* stands_for = nullptr;
  const Name* track_name = nullptr;  // of an interval

  Atomic<std::int32_t> open_async_spans{0};

  // Each is created at its first use. Pair with the walk's loads.
  Atomic<LateVariants*> late{nullptr};
  Atomic<Team*> team{nullptr};
  Atomic<MissedSteps*> missed{nullptr};
  Atomic<PoolFigures*> pools{nullptr};

  // These belong to cuda/.
  Atomic<void*> open_launch{nullptr};
  std::uintptr_t nvtx_name = UINTPTR_MAX;  // until it is registered, which can give null

  Node* other_child = nullptr;
  Node* next_in_bucket = nullptr;
  Atomic<Node*> next_in_track{nullptr};

  LAYERPROF_INLINE OpenCall& call() noexcept { return *this; }

  LAYERPROF_INLINE bool is_overdue(std::uint64_t now_ticks) const noexcept {
    return now_ticks - begin_ticks.load_own() > deadline_ticks.load_own();
  }

  // Clang calls no exit hook while an exception passes.
  bool may_miss_its_end() const noexcept { return kind == PathKind::function; }

  std::uint32_t variant_count() const noexcept {
    return declarations == nullptr ? 1 : Declarations::variant_count;
  }

  // For the writer.
  std::uint64_t calls() const noexcept {
    std::uint64_t sum = 0;
    for (std::uint32_t i = 0; i < variant_count(); ++i) sum += variants[i].statistics.calls();
    for (std::uint32_t i = 0; late.load_own() != nullptr && i < Declarations::variant_count; ++i)
      sum += late.load_own()->variants[i].statistics.calls();
    return sum;
  }

  HashedText hashed_name() const noexcept {
    return name == nullptr ? hashed(text_of("(other)")) : HashedText{name->text(), name->hash};
  }

  // The node whose row this one's calls are in.
  const Node& row() const noexcept {
    const Node* node = this;
    while (node->stands_for != nullptr) node = node->stands_for;
    return *node;
  }

  template <class Declared>
  LAYERPROF_INLINE bool has_steady([[maybe_unused]] const Declared& declared) const noexcept {
    if constexpr (declares<Declared>) {
      return LAYERPROF_LIKELY(steady_arguments != nullptr) &&
             equals_words(declared, steady_arguments);
    } else {
      return true;
    }
  }

  // Picks the variant for the call that begins now. False if the arguments have to be kept first,
  // or if their cost belongs to another node.
  template <class Declared>
  LAYERPROF_INLINE bool try_select_variant([[maybe_unused]] const Declared& declared) noexcept {
    if constexpr (std::is_same_v<Declared, DeclaredDetails>) {
      return false;
    } else if constexpr (declares<Declared>) {
      const std::uint32_t number = declarations->find(declared);
      if (number == Declarations::merged) {
        const Cost cost = declared.cost();
        if (LAYERPROF_UNLIKELY(known_fields(cost) != key.known_fields)) return false;
        variant = variants + number;
        steady_arguments = nullptr;
        declarations->add_merged(cost, variant->statistics.calls());
      } else {
        if (LAYERPROF_UNLIKELY(!declarations->is_kept(number))) return false;
        variant = variants + number;
        steady_arguments = declarations->arguments<Declared>(number);
      }
    }
    return true;
  }

  template <class Declared>
  void select_variant([[maybe_unused]] const Declared& declared,
                      [[maybe_unused]] SharedState& shared) noexcept {
    if constexpr (std::is_same_v<Declared, DeclaredDetails>) {
      const std::uint32_t number = declarations->select(declared, variants, shared);
      variant = variants + number;
      steady_arguments =
          number == Declarations::merged ? nullptr : declarations->arguments<Declared>(number);
    } else if constexpr (declares<Declared>) {
      while (!try_select_variant(declared)) declarations->keep(declared, shared);
    }
  }

  // What the open call declared as it began.
  LAYERPROF_LAZY
  CallDetails declared_details() const noexcept {
    if (declarations == nullptr) return {};
    const auto number = static_cast<std::uint32_t>(variant - variants);
    if (number != Declarations::merged) return declarations->details(number);
    return declarations->open_merged_details(variant->statistics.calls(), key.known_fields);
  }

  // Clears the figures of an earlier epoch.
  LAYERPROF_LAZY
  LAYERPROF_NOINLINE void renew(std::uint32_t new_epoch) noexcept {
    renew_variants(variants, variant_count(), {id, new_epoch});
    if (LateVariants* described = late.load_own()) described->renew(new_epoch);
    if (team.load_own() != nullptr) team.load_own()->clear();
    if (missed.load_own() != nullptr) missed.load_own()->clear();
    for (std::size_t i = 0; i < max_pools && pools.load_own() != nullptr; ++i)
      pools.load_own()[i].clear();
    if (histogram.is_allocated()) histogram.clear();
    if (declarations != nullptr) declarations->clear();
    if (counter != nullptr) counter->clear();
    nested_calls.store_release(0);
    steady_arguments = nullptr;
    stamp = key.signature + new_epoch;
    epoch.store_release(new_epoch);  // pairs with the walk's load
  }
};

// Calls visit(node) for each row from below `top`, or from the root, down to that of `path`.
template <class Visit>
void for_each_row_of(const Node& path, const Node* top, Visit visit) {
  // Neither recursive nor with a list: depth has no fixed limit, and there may be no heap.
  for (const Node* visited = top == nullptr ? nullptr : &top->row(); visited != &path.row();) {
    const Node* node = &path.row();
    while (node->parent->kind != PathKind::root && &node->parent->row() != visited)
      node = &node->parent->row();
    visit(*node);
    visited = node;
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
