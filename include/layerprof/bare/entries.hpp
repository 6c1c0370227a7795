// The data on bare metal: the entries that a buffer holds, and the state that all buffers share.
// Each entry is found by its parent and its key, and begins as zeros.
#pragma once

#include "layerprof/bare/declaration.hpp"
#include "layerprof/base/incident.hpp"
#include "layerprof/base/statistics.hpp"
#include "layerprof/os/clock.hpp"

LAYERPROF_DETAIL_BEGIN

struct Node;

struct Entry {
  Node* parent = nullptr;
  Key key{};  // with the name as it is kept
};

// The summed costs of a node's calls that declared another cost than its first call did.
struct Sums : Entry {
  std::uint64_t totals[summed_fields] = {};
  std::uint64_t items = 0;
  std::uint32_t calls = 0;
  bool has_items = false;
  DeclaredDetails latest;   // the last known value of each field
  DeclaredDetails pending;  // of the open call
};

// The state of an open call. Only one node at each depth is open at a time, so all nodes of a depth
// share one frame.
struct Frame {
  Atomic<std::uint64_t> begin_ticks{0};
  std::uint64_t child_ticks = 0;
  std::uint32_t numbered_children = 0;
  std::uint32_t span = 0;     // the call's handle, if it is a span
  bool ends_slowly = false;   // there is more to the call's end than its times
  bool is_forgotten = false;  // a reset came while the call was open
  Frame* deeper = nullptr;
  Sums* sums = nullptr;  // where the call's cost goes; null if it is the node's usual one
};

struct Node : Entry {
  // The first scope inside this one, and the next after it, the last time that it ran. Never null.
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

// What the parent node allocated and freed in one pool.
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

LAYERPROF_DETAIL_END

LAYERPROF_NAMESPACE_BEGIN

// What add_buffer() gives, for the hook to give back.
struct Buffer;

namespace detail {

class Recorder;
struct MemoryPool;
struct Slot;
struct Sums;

struct SharedClock : Clock {
  LAYERPROF_NOINLINE std::uint64_t now() noexcept {
    const InterruptsMasked masked;
    return Clock::now();
  }
  // For the quick paths, which have masked interrupts already.
  LAYERPROF_INLINE std::uint64_t now_while_masked() noexcept { return Clock::now(); }
};

// This flag starts as true. It is kept apart so that SharedState is all zeros, and takes no flash.
inline Atomic<bool> is_recording{true};

// Any task or handler may call anything here at any time.
class SharedState {
 public:
  static constexpr auto counted_incidents = static_cast<std::size_t>(Incident::missed_free) + 1;

  LAYERPROF_INLINE SharedClock& clock() noexcept { return clock_; }

  LAYERPROF_NOINLINE void count(Incident incident) noexcept {
    incidents[static_cast<std::size_t>(incident)].fetch_add(1);
  }

  void reset() noexcept;

  // The lists only grow, and each is changed with interrupts masked.
  Recorder* first_recorder = nullptr;
  MemoryPool* first_pool = nullptr;
  Slot* first_slot = nullptr;

  Recorder* only_recorder = nullptr;  // the first, unless there is a hook
  Buffer* (*buffer_hook)() = nullptr;
  // Each of these is set at its feature's first use, so that only an image that uses the feature
  // links its code.
  void (*end_async)(std::uint32_t handle) = nullptr;
  void (*add_pending_cost)(Sums& sums) = nullptr;

  std::size_t refused_buffer_bytes = 0;  // what the last buffer that could not be used needed
  Atomic<std::uint32_t> incidents[counted_incidents] = {};
  Atomic<bool> never_recording{false};  // what a muted recorder's gate points at

 private:
  SharedClock clock_;
};

// It is constant-initialised, and the linker drops it where profiling is off.
inline SharedState shared_state;
}  // namespace detail
LAYERPROF_NAMESPACE_END
