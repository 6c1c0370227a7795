// How a scope begins on a hosted system. hosted/hot_path.hpp has its end.
//
// An engine repeats itself, so a scope is nearly always the one that came at this point the last
// time, with the same arguments. Each node of the call tree remembers which that was, and carries a
// stamp of its name, its arguments and the epoch. One comparison then checks them all.
#pragma once

#include "layerprof/os/counter.hpp"
#include "layerprof/site/runtime.hpp"

LAYERPROF_DETAIL_BEGIN

// The part of a path's node that call sites use. Recursion makes a new path, so a node has at most
// one open call, and holds that call's state.
struct NodeHead {
  // Set in child_ticks if there is more to the call's end than its times. A call with no children
  // and no such work then needs only one test.
  static constexpr std::uint64_t ends_slowly = std::uint64_t{1} << 63;

  LAYERPROF_INLINE void add_numbered_child() noexcept {
    ++numbered_children;
    child_ticks |= ends_slowly;  // which sets the count back
  }

  std::uint64_t stamp = 0;  // 0 if the next call has to go through the runtime
  Atomic<std::uint64_t> begin_ticks{not_open};
  std::uint64_t child_ticks = 0;
  // What came first inside this scope, and next after it, the last time. Never null.
  NodeHead* predicted_child = this;
  NodeHead* predicted_sibling = this;
  const Name* name = nullptr;
  std::uint32_t numbered_children = 0;
  std::uint32_t span = 0;  // the open call's handle, if it is a span
};

// The part of a thread's recorder that call sites use.
struct RecorderHead {
  // The word behind `gate` holds the epoch, above a bit that says whether to record.
  static constexpr std::uint64_t recording_bit = 1;

  // Pairs with the reset that starts an epoch.
  LAYERPROF_INLINE std::uint64_t read_gate() const noexcept {
    return gate.load_relaxed()->load_acquire();
  }

  // A signal handler must not find the tree half-changed, so its scopes are skipped between these.
  LAYERPROF_INLINE void enter() noexcept {
    is_busy.store_relaxed(true);
    compiler_fence();
  }
  LAYERPROF_INLINE void leave() noexcept {
    is_busy.store_release(false);  // pairs with the next thread to take this recorder
  }

  LAYERPROF_INLINE void open(NodeHead& node, std::uint64_t now_ticks) noexcept {
    current = &node;
    node.begin_ticks.store_release(now_ticks);  // pairs with the snapshot's load
    predicted = node.predicted_child;
  }

  // Never 0, and never an async span's. Threads start far apart, so that none knows another's.
  LAYERPROF_INLINE std::uint32_t next_span_handle() noexcept {
    return last_span_handle = (last_span_handle + 2) & ~async_handle_bit;
  }

  // A pointer, so that one test covers both the process's switch and a step that this thread skips.
  Atomic<const Atomic<std::uint64_t>*> gate;
  Atomic<bool> is_busy;
  std::uint32_t last_span_handle;
  NodeHead* current;
  NodeHead* predicted;
};

// A thread starts with a recorder that is always busy, which sends its first scope to the runtime.
// All three are constant-initialised and have no destructor, so they work before and after main.
LAYERPROF_PER_MODULE inline const Atomic<std::uint64_t> open_gate{RecorderHead::recording_bit};
LAYERPROF_PER_MODULE inline RecorderHead no_recorder{
    Atomic<const Atomic<std::uint64_t>*>(&open_gate), Atomic<bool>(true), 0, nullptr, nullptr};
LAYERPROF_PER_MODULE inline thread_local RecorderHead* this_thread_recorder = &no_recorder;

// The clock, where it needs no state. A counter that wraps, and the system's clock, are read only
// by the runtime, which then stamps no node.
#ifdef LAYERPROF_CLOCK
constexpr bool has_quick_clock = counter_bits<::layerprof_user_clock> == 64;
LAYERPROF_INLINE std::uint64_t read_quick_clock() noexcept {
  return read_upward<::layerprof_user_clock>();
}
#else
constexpr bool has_quick_clock = true;
LAYERPROF_INLINE std::uint64_t read_quick_clock() noexcept { return CpuCounter::now(); }
#endif

LAYERPROF_INLINE std::uint64_t stamp_of(std::uint64_t site_digest, std::int64_t index,
                                        std::uint64_t gate) noexcept {
  return site_digest + static_cast<std::uint64_t>(index) * digest_factor<400> + gate;
}

// Begins the predicted scope if it is this one. Otherwise it changes nothing, and returns null.
template <class Form>
LAYERPROF_INLINE NodeHead* try_begin(RecorderHead& recorder, std::uint64_t gate, const Form& name,
                                     std::uint64_t site_digest) noexcept {
  if (LAYERPROF_UNLIKELY(recorder.is_busy.load_own())) return nullptr;
  recorder.enter();
  NodeHead& node = *recorder.predicted;
  std::int64_t index = index_of(name);
  if constexpr (is_numbered<Form>) index = recorder.current->numbered_children;
  if (LAYERPROF_UNLIKELY(node.stamp != stamp_of(site_digest, index, gate) ||
                         !name.matches(node.name))) {
    recorder.leave();
    return nullptr;
  }
  if constexpr (is_numbered<Form>) recorder.current->add_numbered_child();
  recorder.open(node, read_quick_clock());
  recorder.leave();
  return &node;
}

LAYERPROF_DETAIL_END
