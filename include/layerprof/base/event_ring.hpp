// The trace of one thread: its latest events, in a fixed ring.
#pragma once

#include <new>

#include "layerprof/base/atomic.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// What an event belongs to: a shape variant or a counter, by its id in the thread's call tree.
struct EventTag {
  std::uint32_t source_id;
  std::uint32_t epoch;
};

struct RawEvent {
  std::uint64_t ticks;    // a scope's begin, or a sample's time
  std::uint64_t payload;  // a scope's duration, or a sample's value
  EventTag tag;
};

// One thread writes and never waits; a full ring overwrites its oldest events. Any thread can read.
// An event's position is the number of events before it, and is never reused.
class EventRing {
 public:
  // Null if memory has run out. `start` is the position of its first event.
  template <class Memory>
  static EventRing* create(Memory& memory, std::uint32_t capacity, std::uint64_t start) noexcept {
    // One slot more than the capacity: the one being written is never readable.
    const std::uint64_t slot_count = std::uint64_t{capacity} + 1;
    if (slot_count > SIZE_MAX / 2 / sizeof(Slot)) return nullptr;
    void* ring =
        memory.allocate(sizeof(EventRing) + static_cast<std::size_t>(slot_count) * sizeof(Slot));
    if (ring == nullptr) return nullptr;
    auto* slots = static_cast<Slot*>(static_cast<void*>(static_cast<EventRing*>(ring) + 1));
    for (std::size_t i = 0; i < slot_count; ++i) new (slots + i) Slot;  // touches no page
    return new (ring) EventRing(slots, capacity, start);
  }

  LAYERPROF_INLINE void push(std::uint64_t begin_ticks, std::uint64_t payload,
                             EventTag tag) noexcept {
    Slot* slot = next_;
    next_ = LAYERPROF_UNLIKELY(slot == last_) ? first_ : slot + 1;
    // Release, so that a reader who sees part of this event also sees the head that makes the
    // slot's old event unreadable.
    slot->ticks.store_release(begin_ticks);
    slot->payload.store_release(payload);
    slot->tag.store_release(bit_cast<std::uint64_t>(tag));
    head_.store_release(head_.load_own() + 1);  // pairs with head()
  }

  // For the writer: takes the page faults of the first lap now.
  LAYERPROF_LAZY
  void touch() noexcept {
    if (head_.load_own() - start_ > capacity_) return;
    for (Slot* slot = next_; slot <= last_; ++slot) slot->tag.store_relaxed(0);
  }

  // The position of the oldest event that it holds.
  std::uint64_t oldest_position() const noexcept {
    const std::uint64_t next = head();
    return next - start_ > capacity_ ? next - capacity_ : start_;
  }

  std::uint32_t capacity() const noexcept { return capacity_; }

  // The position of the next event.
  std::uint64_t head() const noexcept { return head_.load_acquire(); }

  // Calls visit(event) for those events in [from, to) that the ring still holds.
  template <class Visit>
  void read(std::uint64_t from, std::uint64_t to, Visit visit) const {
    // In batches: checking the head after each event would fight the writer for its cache line.
    constexpr std::size_t batch_size = LAYERPROF_BARE_METAL ? 1 : 128;
    RawEvent batch[batch_size];
    std::uint64_t oldest = oldest_position();
    for (;;) {
      if (from < oldest) from = oldest;
      if (from >= to) return;
      const std::size_t count =
          to - from < batch_size ? static_cast<std::size_t>(to - from) : batch_size;
      copy(from, count, batch);
      oldest = oldest_position();
      for (std::size_t i = 0; i < count; ++i, ++from) {
        if (from >= oldest) visit(batch[i]);
      }
    }
  }

 private:
  struct Slot {
    Atomic<std::uint64_t> ticks, payload, tag;
  };
  static_assert(sizeof(Slot) == 24, "A scope takes 24 bytes of trace.");

  EventRing(Slot* slots, std::uint32_t capacity, std::uint64_t start) noexcept
      : head_(start),
        next_(slots),
        first_(slots),
        last_(slots + capacity),
        start_(start),
        capacity_(capacity) {}

  LAYERPROF_LAZY
  void copy(std::uint64_t position, std::size_t count, RawEvent* events) const noexcept {
    const Slot* slot = first_ + (position - start_) % (std::uint64_t{capacity_} + 1);
    for (std::size_t i = 0; i < count; ++i) {
      events[i] = {slot->ticks.load_acquire(), slot->payload.load_acquire(),
                   bit_cast<EventTag>(slot->tag.load_acquire())};
      slot = slot == last_ ? first_ : slot + 1;
    }
  }

  Atomic<std::uint64_t> head_;
  Slot* next_;
  Slot* const first_;
  Slot* const last_;
  const std::uint64_t start_;
  const std::uint32_t capacity_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
