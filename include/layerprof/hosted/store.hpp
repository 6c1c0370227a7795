// All that one writer has recorded: its call trees, and the ring of their latest events.
#pragma once

#include "layerprof/hosted/call_tree.hpp"

LAYERPROF_INTERNAL_BEGIN

class Store {
 public:
  explicit Store(SharedState& shared) noexcept : tree_(shared) {}

  // For the writer.
  LAYERPROF_INLINE CallTree& tree() noexcept { return tree_; }
  LAYERPROF_INLINE SharedState& shared() const noexcept { return tree_.shared(); }
  LAYERPROF_INLINE EventRing& own_ring() const noexcept { return *ring_.load_own(); }

  // Brings the ring to the size now set. False if there is no ring at all.
  bool resize_ring() noexcept {
    const std::uint32_t capacity = shared().limits().trace_events;
    const EventRing* present = ring_.load_own();
    if (present != nullptr && present->capacity() == capacity) return true;
    const std::uint64_t start = present == nullptr ? 0 : present->oldest_position();
    EventRing* ring = EventRing::create(shared().memory(), capacity, start);
    if (ring == nullptr) shared().count(Incident::out_of_memory);
    if (ring == nullptr && present == nullptr)
      ring = EventRing::create(shared().memory(), 0, start);
    if (ring != nullptr && present != nullptr) {
      for (std::uint64_t at = start; at != present->head(); ++at)
        ring->push(present->own_event(at));
    }
    if (ring != nullptr) ring_.store_release(ring);  // pairs with ring()
    return ring != nullptr || present != nullptr;
  }

  // For readers. Null until the writer has started.
  const Track* first_track() const noexcept { return tree_.tracks.first(); }
  OverheadSamples overhead_samples() const noexcept { return tree_.overhead.samples(); }
  const EventRing* ring() const noexcept { return ring_.load_acquire(); }

  // For any thread: the position in the ring at the last reset.
  std::uint64_t trace_start() const noexcept { return trace_start_.load_relaxed(); }
  void restart_trace() noexcept {
    if (const EventRing* events = ring()) trace_start_.store_relaxed(events->head());
  }

  Store* next = nullptr;  // in the registry's list

 private:
  Atomic<EventRing*> ring_{nullptr};
  CallTree tree_;
  Atomic<std::uint64_t> trace_start_{0};
};

LAYERPROF_INTERNAL_END
