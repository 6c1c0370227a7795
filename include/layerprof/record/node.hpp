// One path in one thread's call tree.
#pragma once

#include "layerprof/record/histogram.hpp"
#include "layerprof/record/variants.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A launch is a scope whose work runs on a device.
enum class PathKind : std::uint8_t { root, scope, step, launch, other, counter };

constexpr std::int64_t no_index = INT64_MIN;
constexpr std::uint64_t not_open = UINT64_MAX;

// Which fields of a cost are known.
constexpr std::uint8_t known_fields(const Cost& cost) noexcept {
  return static_cast<std::uint8_t>(
      (cost.macs.has_value() ? 1 : 0) | (cost.other_ops.has_value() ? 2 : 0) |
      (cost.bytes.has_value() ? 4 : 0) | (cost.params.has_value() ? 8 : 0));
}

LAYERPROF_LAZY
constexpr Cost only_known(const Cost& cost, std::uint8_t fields) noexcept {
  return {(fields & 1) != 0 ? cost.macs : Count{}, (fields & 2) != 0 ? cost.other_ops : Count{},
          (fields & 4) != 0 ? cost.bytes : Count{}, (fields & 8) != 0 ? cost.params : Count{}};
}

// What tells the children of a node apart. A row is only a name and an index, and reports merge by
// those. The rest keeps calls that declare a cost apart from calls that leave it to their children.
struct NodeKey {
  std::uint64_t name_hash = 0;
  std::int64_t index = no_index;
  std::uint64_t signature = 0;  // the kind of scope, its op's type, and whether it has an index
  std::uint8_t known_fields = 0;

  friend bool operator==(const NodeKey& a, const NodeKey& b) noexcept {
    return a.name_hash == b.name_hash && a.index == b.index && a.signature == b.signature &&
           a.known_fields == b.known_fields;
  }
};

// Recursion makes a new path, so a node has at most one open call and can hold that call's state.
// Other threads read only what is atomic, or fixed before the node joins its track's list.
struct Node {
  // The signature plus the epoch, so that one comparison checks both.
  std::uint64_t stamp = 0;
  // What came first inside this scope, and next after it, the last time. Never null.
  Node* predicted_child = this;
  Node* predicted_sibling = this;
  Node* parent = nullptr;
  Histogram* histogram = nullptr;

  // The open call, or the last one.
  Variant* variant = nullptr;
  const std::uint64_t* steady_arguments = nullptr;  // the variant's; null for the merged one
  Atomic<std::uint64_t> begin_ticks{not_open};
  std::uint64_t child_ticks = 0;
  std::int64_t numbered_children = 0;

  NodeKey key;
  const Name* name = nullptr;
  const Name* file = nullptr;
  std::uint32_t line = 0;
  std::uint32_t id = 0;  // of the first variant; the others follow
  std::uint32_t depth = 0;
  PathKind kind = PathKind::root;
  bool in_step = false;  // is a step, or lies inside one

  // The epoch that the figures belong to. The owner sees a new epoch before it clears them, and
  // clears with release stores, so a reader who meets a cleared figure finds the epoch changed.
  Atomic<std::uint32_t> epoch{0};
  Variant* variants = nullptr;
  Declarations* declarations = nullptr;
  CounterStatistics* counter = nullptr;
  Atomic<std::uint64_t> nested_calls{0};  // of (other): those that began inside one of its own

  // These belong to cuda/.
  Atomic<void*> open_launch{nullptr};
  std::uintptr_t nvtx_name = UINTPTR_MAX;  // until it is registered, which can give null

  Node* other_child = nullptr;
  Node* next_in_bucket = nullptr;
  Atomic<Node*> next_in_track{nullptr};

  std::uint32_t variant_count() const noexcept {
    return declarations == nullptr ? 1 : Declarations::merged + 1;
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
    if constexpr (declares<Declared>) {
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
    if constexpr (declares<Declared>) {
      while (!try_select_variant(declared)) declarations->keep(declared, shared);
    }
  }

  // Clears the figures of an earlier epoch.
  LAYERPROF_LAZY
  LAYERPROF_COLD void renew(std::uint32_t new_epoch) noexcept {
    for (std::uint32_t i = 0; i < variant_count(); ++i) {
      variants[i].statistics.clear();
      variants[i].tag = {id + i, new_epoch};
    }
    if (histogram != nullptr) histogram->clear();
    if (declarations != nullptr) declarations->clear();
    if (counter != nullptr) counter->clear();
    nested_calls.store_release(0);
    steady_arguments = nullptr;
    stamp = key.signature + new_epoch;
    epoch.store_release(new_epoch);  // pairs with the walk's load
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
