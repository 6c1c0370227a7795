// The trace of one thread: its latest events, in a fixed ring.
#pragma once

#include <new>

#include "layerprof/base/atomic.hpp"

LAYERPROF_INTERNAL_BEGIN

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
    // One slot more than the capacity: the one being written is never readable. A ring that keeps
    // nothing has more, as going back to its start after each event would be slow.
    const std::uint64_t slot_count = capacity == 0 ? 128 : std::uint64_t{capacity} + 1;
    if (slot_count > SIZE_MAX / 2 / sizeof(Slot)) return nullptr;
    const auto count = static_cast<std::size_t>(slot_count);
    // Bare metal wants one block. Elsewhere the ring lies beside its recorder, on a page that is in
    // use anyway, and only the slots get pages of their own.
    constexpr bool is_one_block = LAYERPROF_BARE_METAL;
    void* block = memory.allocate((is_one_block ? sizeof(EventRing) : 0) + count * sizeof(Slot));
    void* ring = is_one_block || block == nullptr ? block : memory.allocate(sizeof(EventRing));
    if (ring == nullptr) return nullptr;

    if (is_one_block) block = static_cast<EventRing*>(block) + 1;
    auto* slots = static_cast<Slot*>(block);
    for (std::size_t i = 0; i < count; ++i) new (slots + i) Slot;  // touches no page
    return new (ring) EventRing(slots, slots + count, capacity, start);
  }

  // Writes an event. True if the writer has reached its stop, and has to call pass_stop() next.
  // The end of the ring is a stop, so one test serves both the wrap and the writer's own purpose.
  LAYERPROF_INLINE bool write(std::uint64_t begin_ticks, std::uint64_t payload,
                              EventTag tag) noexcept {
    const std::uint64_t position = head_.load_own();
    Slot* slot = slot_at(position);
    // Release, so that a reader who sees part of this event also sees the head that makes the
    // slot's old event unreadable.
    slot->ticks.store_release(begin_ticks);
    slot->payload.store_release(payload);
    slot->tag.store_release(bit_cast<std::uint64_t>(tag));
    head_.store_release(position + 1);  // pairs with head()
    return static_cast<std::size_t>(position + 1) == stop_;
  }

  bool is_at_stop() const noexcept { return static_cast<std::size_t>(head_.load_own()) == stop_; }

  // Sets the next stop, after at most so many events.
  void pass_stop(std::size_t events = SIZE_MAX) noexcept {
    const std::uint64_t position = head_.load_own();
    if (slot_at(position) == end_) start_lap(position);
    const auto events_left = static_cast<std::size_t>(end_ - slot_at(position));
    stop_ = static_cast<std::size_t>(position) + (events < events_left ? events : events_left);
  }

  void push(const RawEvent& event) noexcept {
    if (write(event.ticks, event.payload, event.tag)) pass_stop();
  }

  // For the writer: takes the page faults of the first lap now.
  void touch() noexcept {
    if (head_.load_own() - start_ > capacity_) return;
    for (Slot* slot = slot_at(head_.load_own()); slot != end_; ++slot) slot->tag.store_relaxed(0);
  }

  // For the writer: an event that the ring holds.
  RawEvent own_event(std::uint64_t position) const noexcept {
    RawEvent event;
    copy(position, 1, &event);
    return event;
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

  EventRing(Slot* first, Slot* end, std::uint32_t capacity, std::uint64_t start) noexcept
      : head_(start), first_(first), end_(end), start_(start), capacity_(capacity) {
    start_lap(start);
    pass_stop();
  }

  // The writer finds a slot from the head alone, which saves each event a store.
  void start_lap(std::uint64_t position) noexcept {
    lap_origin_ =
        bit_cast<std::uintptr_t>(first_) - static_cast<std::uintptr_t>(position) * sizeof(Slot);
  }
  LAYERPROF_INLINE Slot* slot_at(std::uint64_t position) const noexcept {
    return bit_cast<Slot*>(lap_origin_ + static_cast<std::uintptr_t>(position) * sizeof(Slot));
  }

  void copy(std::uint64_t position, std::size_t count, RawEvent* events) const noexcept {
    const Slot* slot = first_ + (position - start_) % (std::uint64_t{capacity_} + 1);
    for (std::size_t i = 0; i < count; ++i) {
      events[i] = {slot->ticks.load_acquire(), slot->payload.load_acquire(),
                   bit_cast<EventTag>(slot->tag.load_acquire())};
      if (++slot == end_) slot = first_;
    }
  }

  Atomic<std::uint64_t> head_;
  std::uintptr_t lap_origin_ = 0;  // the address that position 0 would have in this lap
  std::size_t stop_ = 0;           // the low bits of a position
  Slot* const first_;
  Slot* const end_;
  const std::uint64_t start_;
  const std::uint32_t capacity_;
};

LAYERPROF_INTERNAL_END
