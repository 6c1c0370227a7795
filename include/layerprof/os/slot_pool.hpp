// A fixed number of objects that any thread can take and give back. Lock-free.
#pragma once

#include "layerprof/os/memory.hpp"

LAYERPROF_INTERNAL_BEGIN

struct PoolSlot {
  std::uint32_t index = 0;
  Atomic<std::uint32_t> next_free{0};
};

// Slot derives from PoolSlot. A slot is constructed when it is first taken, and keeps its state
// when it is given back.
template <class Slot>
class SlotPool {
 public:
  SlotPool(MemorySource& memory, std::uint32_t capacity) noexcept
      : slots_(static_cast<Slot*>(memory.allocate(sizeof(Slot) * capacity))),
        capacity_(slots_ == nullptr ? 0 : capacity) {}

  std::uint32_t capacity() const noexcept { return capacity_; }
  std::uint32_t in_use() const noexcept {
    return static_cast<std::uint32_t>(in_use_.load_acquire());
  }

  // Whether each slot has been taken once, and so can be looked at by any thread.
  bool is_all_built() const noexcept { return built_.load_acquire() == capacity_; }

  // The slot with this index, or null if it has never been taken.
  Slot* at(std::uint32_t index) const noexcept {
    return index < created_.load_acquire() ? slots_ + index : nullptr;
  }

  // Takes the slot that was given back last, so that few are ever touched. Null if all are in use.
  Slot* take() noexcept {
    Slot* slot = take_free();
    if (slot == nullptr) slot = create();
    if (slot != nullptr) in_use_.fetch_add(1);
    return slot;
  }

  void give_back(Slot& slot) noexcept {
    in_use_.fetch_add(-1);
    std::uint64_t top = free_.load_acquire();
    do {
      slot.next_free.store_relaxed(index_in(top));
    } while (!free_.compare_exchange(top, after(top, slot.index)));
  }

 private:
  static constexpr std::uint32_t no_slot = UINT32_MAX;

  // The head of the free list packs an index with a count of changes. An exchange so fails if the
  // same slot was taken and given back in the meantime (the ABA problem).
  static std::uint32_t index_in(std::uint64_t top) noexcept {
    return static_cast<std::uint32_t>(top);
  }
  static std::uint64_t after(std::uint64_t top, std::uint32_t index) noexcept {
    return ((top >> 32) + 1) << 32 | index;
  }

  Slot* take_free() noexcept {
    std::uint64_t top = free_.load_acquire();  // pairs with give_back
    while (index_in(top) != no_slot) {
      Slot& slot = slots_[index_in(top)];
      if (free_.compare_exchange(top, after(top, slot.next_free.load_relaxed()))) return &slot;
    }
    return nullptr;
  }

  Slot* create() noexcept {
    std::uint32_t index = created_.load_relaxed();
    do {
      if (index == capacity_) return nullptr;
    } while (!created_.compare_exchange(index, index + 1));
    auto* slot = new (slots_ + index) Slot;
    slot->index = index;
    built_.fetch_add(1);  // pairs with is_all_built()
    return slot;
  }

  Slot* const slots_;
  const std::uint32_t capacity_;
  Atomic<std::uint32_t> created_{0};
  Atomic<std::uint32_t> built_{0};
  Atomic<std::int32_t> in_use_{0};
  Atomic<std::uint64_t> free_{no_slot};
};

LAYERPROF_INTERNAL_END
