// Follows the firmware's memory on bare metal, for each pool and each scope.
#pragma once

#include "layerprof/bare/recorder.hpp"

LAYERPROF_DETAIL_BEGIN

// Records one allocation or free in a pool. It converts to false if the pool cannot be had.
class PoolAccess {
 public:
  explicit PoolAccess(Text name) noexcept : recorder_(attach_this_thread()) {
    if (recorder_ == nullptr) return;
    for (pool_ = shared_state.first_pool; pool_ != nullptr; pool_ = pool_->next) {
      if (text_of(pool_->name) == name) return;
    }
    recorder_->work_on_cursor([&](Cursor& cursor) { add_pool(cursor.store(), name); });
  }

  explicit operator bool() const noexcept { return pool_ != nullptr; }

  void allocate(std::size_t size_bytes) const noexcept {
    if (size_bytes == 0) return;
    std::size_t used_bytes = 0;
    {
      const InterruptsMasked masked;
      used_bytes = pool_->used_bytes += size_bytes;
      if (used_bytes > pool_->peak_bytes) pool_->peak_bytes = used_bytes;
    }
    attribute([&](PoolUse& use) {
      use.allocated_bytes += size_bytes;
      ++use.allocations;
      if (used_bytes > use.peak_bytes) use.peak_bytes = used_bytes;
    });
  }

  void free(std::size_t size_bytes) const noexcept {
    if (size_bytes == 0) return;
    {
      const InterruptsMasked masked;
      if (size_bytes > pool_->used_bytes) return shared_state.count(Incident::stray_free);
      pool_->used_bytes -= size_bytes;
    }
    attribute([&](PoolUse& use) { use.freed_bytes += size_bytes; });
  }

  void allocate(const void* address, std::size_t size_bytes) const noexcept {
    if (address == nullptr) return;
    if (free_at(address)) shared_state.count(Incident::missed_free);
    const auto id = reinterpret_cast<std::uintptr_t>(address);
    Slot* slot = nullptr;
    recorder_->work_on_cursor([&](Cursor& cursor) {
      slot = take_slot(cursor.store(), pool_, id, static_cast<std::uint32_t>(id));
    });
    if (slot != nullptr) allocate(slot->size_bytes = size_bytes);
  }

  // False if the address is not that of a recorded allocation.
  bool free_at(const void* address) const noexcept {
    if (address == nullptr) return true;
    Slot* slot = find_slot(pool_, reinterpret_cast<std::uintptr_t>(address));
    if (slot == nullptr) return false;
    free(slot->size_bytes);
    slot->id = 0;
    return true;
  }

 private:
  void add_pool(Store& store, Text name) noexcept {
    const char* kept = store.keep(name);
    void* memory =
        kept == nullptr
            ? nullptr
            : store.allocate(sizeof(MemoryPool),
                             static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(kept)));
    if (memory == nullptr) return;
    const InterruptsMasked masked;
    MemoryPool** last = &shared_state.first_pool;
    while (*last != nullptr) last = &(*last)->next;
    *last = pool_ = new (memory) MemoryPool{nullptr, kept};
  }

  template <class Change>
  void attribute(Change change) const noexcept {
    if (!recorder_->is_listening()) return;
    recorder_->work_on_cursor([&](Cursor& cursor) {
      if (cursor.current().parent == nullptr) return;
      const Key key{pool_->name, no_narrow_index, traits_of(EntryKind::pool_use)};
      auto* use = cursor.store().find_or_add<PoolUse>(cursor.current(), key);
      const InterruptsMasked masked;
      if (use != nullptr) change(*use);
    });
  }

  Recorder* recorder_;
  MemoryPool* pool_ = nullptr;
};

template <class Form>
LAYERPROF_INLINE Text pool_name(const Form& name) noexcept {
  return text_in(name);
}

inline void add_allocation(Text pool, const void* address, std::size_t size_bytes) noexcept {
  if (const PoolAccess access{pool}) access.allocate(address, size_bytes);
}

inline void add_free(Text pool, const void* address) noexcept {
  const PoolAccess access(pool);
  if (access && !access.free_at(address)) shared_state.count(Incident::stray_free);
}

inline void add_allocated_bytes(Text pool, std::size_t size_bytes) noexcept {
  if (const PoolAccess access{pool}) access.allocate(size_bytes);
}

inline void add_freed_bytes(Text pool, std::size_t size_bytes) noexcept {
  if (const PoolAccess access{pool}) access.free(size_bytes);
}

LAYERPROF_DETAIL_END
