// The slowest of a step's calls that missed its deadline, with their events, in fixed memory.
#pragma once

#include "layerprof/base/event_ring.hpp"

LAYERPROF_INTERNAL_BEGIN

struct MissedCall {
  std::uint64_t number;  // among the path's calls, from 0
  std::uint64_t begin_ticks;
  std::uint64_t ticks;
  std::uint64_t deadline_ticks;
  std::uint64_t event_count;
  std::uint64_t is_whole;  // or else it lacks its earliest events
};

// One thread writes and never waits. Any thread can read, and passes over a call that is being
// replaced.
class MissedSteps {
 public:
  static constexpr std::size_t kept_calls = 4;
  static constexpr std::size_t max_events = 2048;

  // For a call whose own event is the ring's last.
  LAYERPROF_NOINLINE void add(MissedCall call, const EventRing& ring) noexcept {
    misses_.store_release(misses_.load_own() + 1);
    Slot* quickest = slots_;
    for (Slot& slot : slots_) {
      if (slot.call.load_acquire().ticks < quickest->call.load_acquire().ticks) quickest = &slot;
    }
    if (call.ticks <= quickest->call.load_acquire().ticks) return;

    const std::uint64_t first = first_position(call, ring);
    quickest->version.store_release(quickest->version.load_own() + 1);  // odd, until it is whole
    ring.read(first, ring.head(), [&](const RawEvent& event) {
      quickest->events[call.event_count++].store_release(event);
    });
    quickest->call.store_release(call);
    quickest->version.store_release(quickest->version.load_own() + 1);  // pairs with read()
  }

  // Release stores, for the reason given at Node::epoch.
  void clear() noexcept {
    misses_.store_release(0);
    for (Slot& slot : slots_) slot.call.store_release({});
  }

  std::uint64_t misses() const noexcept { return misses_.load_acquire(); }

  // Calls visit(event) for the call in that slot. Its ticks are 0 if there is none, or if what was
  // visited is not to be trusted.
  template <class Visit>
  MissedCall read(std::size_t position, Visit visit) const {
    const Slot& slot = slots_[position];
    const std::uint64_t version = slot.version.load_acquire();
    const MissedCall call = slot.call.load_acquire();
    for (std::size_t i = 0; i < call.event_count; ++i) visit(slot.events[i].load_acquire());
    return version % 2 == 0 && slot.version.load_acquire() == version ? call : MissedCall{};
  }

  std::uint64_t deadline_ns = 0;  // as last given
  double ticks_per_ns = 0;

 private:
  struct Slot {
    Atomic<std::uint64_t> version{0};
    AtomicWords<MissedCall> call = {};
    AtomicWords<RawEvent> events[max_events] = {};
  };

  // The ring is in the order that calls ended. Among the step's events can be some that began
  // before it, as an async span's, so the search goes back to the step's own last call.
  static std::uint64_t first_position(MissedCall& call, const EventRing& ring) noexcept {
    const std::uint64_t head = ring.head();
    std::uint64_t first = head;
    EventTag own{};
    bool is_at_last_call = false;
    for (std::uint64_t at = head;
         !is_at_last_call && at > ring.oldest_position() && head - at < max_events; --at) {
      ring.read(at - 1, at, [&](const RawEvent& event) {
        if (at == head) own = event.tag;
        is_at_last_call =
            at != head && (event.tag.source_id == own.source_id || event.tag.epoch != own.epoch);
        const bool is_inside = !is_at_last_call && event.ticks >= call.begin_ticks;
        if (is_inside) first = at - 1;
        call.is_whole =
            !is_inside || (at - 1 == ring.oldest_position() && head - at + 1 < ring.capacity()) ? 1
                                                                                                : 0;
      });
    }
    return first;
  }

  Atomic<std::uint64_t> misses_{0};
  Slot slots_[kept_calls];
};

LAYERPROF_INTERNAL_END
