// Follows the host's memory on a hosted system, for each pool and each scope.
#pragma once

#include "layerprof/hosted/process.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
LAYERPROF_NOINLINE MemoryPool* add_pool(Registry& registry, const HashedText& wanted) noexcept {
  // Or the names of pools that find no place would use up those of paths.
  const bool is_full = registry.pools()[max_pools - 1].name.load_acquire() != nullptr;
  const Name* name = is_full ? registry.intern_detail(wanted) : registry.intern(wanted);
  if (name == nullptr) return nullptr;
  for (std::size_t i = 0; i < max_pools; ++i) {
    MemoryPool& pool = registry.pools()[i];
    const Name* present = nullptr;
    if (!pool.name.compare_exchange(present, name) && present != name) continue;

    constexpr Text unit = text_of(" bytes");
    char counter[64 + unit.size];
    const Text start = utf8_prefix(name->text(), sizeof counter - unit.size);
    std::memcpy(counter, start.data, start.size);
    std::memcpy(counter + start.size, unit.data, unit.size);
    pool.counter_name.store_release(registry.intern(hashed({counter, start.size + unit.size})));
    return &pool;
  }
  registry.count(Incident::pool_limit);
  return nullptr;
}

// One call's way into a pool. False if there is none.
template <class Lazy = void>
class PoolAccess {
 public:
  LAYERPROF_INLINE explicit PoolAccess(const HashedText& name) noexcept
      : recorder_(this_thread_recorder) {
    if (LAYERPROF_UNLIKELY(recorder_ == nullptr)) recorder_ = attach_this_thread();
    if (LAYERPROF_UNLIKELY(recorder_ == nullptr)) return;
    for (std::size_t i = 0; i < max_pools && pool_ == nullptr; ++i) {
      const Name* present = registry().pools()[i].name.load_acquire();  // pairs with add_pool
      if (present != nullptr && present->hash == name.hash) pool_ = &registry().pools()[i];
    }
    if (LAYERPROF_UNLIKELY(pool_ == nullptr)) pool_ = add_pool(registry(), name);
  }

  explicit operator bool() const noexcept { return pool_ != nullptr; }

  bool wants_global_new() const noexcept { return recorder_->own_work_depth == 0; }

  LAYERPROF_INLINE void allocate(std::uint64_t size_bytes) const noexcept {
    if (!is_possible(size_bytes)) return;
    const auto change = static_cast<std::int64_t>(size_bytes);
    const std::int64_t used = pool_->used_bytes.fetch_add(change) + change;
    std::int64_t peak = pool_->peak_bytes.load_relaxed();
    while (LAYERPROF_UNLIKELY(used > peak) && !pool_->peak_bytes.compare_exchange(peak, used)) {
    }
    attribute(change, used);
  }

  LAYERPROF_INLINE void free(std::uint64_t size_bytes) const noexcept {
    if (!is_possible(size_bytes)) return;
    const auto change = -static_cast<std::int64_t>(size_bytes);
    const std::int64_t used = pool_->used_bytes.fetch_add(change) + change;
    if (LAYERPROF_UNLIKELY(used < 0)) {
      pool_->used_bytes.fetch_add(-change);
      return count_stray_free();
    }
    attribute(change, used);
  }

  LAYERPROF_INLINE void allocate(const void* address, std::uint64_t size_bytes) const noexcept {
    if (address == nullptr || !is_possible(size_bytes)) return;
    const auto [has_room, has_memory, replaced_bytes] =
        registry().addresses().insert(key_of(address), size_bytes, registry().memory());
    if (!has_memory) return registry().count(Incident::out_of_memory);
    if (!has_room) return registry().count(Incident::allocation_limit);
    if (LAYERPROF_UNLIKELY(replaced_bytes != AddressTable::absent)) {
      registry().count(Incident::missed_free);
      free(replaced_bytes);
    }
    allocate(size_bytes);
  }

  // False if the address is not that of a recorded allocation.
  LAYERPROF_INLINE bool free_at(const void* address) const noexcept {
    if (address == nullptr) return true;
    const std::uint64_t size_bytes = registry().addresses().remove(key_of(address));
    if (size_bytes != AddressTable::absent) free(size_bytes);
    return size_bytes != AddressTable::absent;
  }

  void count_stray_free() const noexcept { registry().count(Incident::stray_free); }

 private:
  Registry& registry() const noexcept { return registry_of(*recorder_); }
  std::size_t index() const noexcept {
    return static_cast<std::size_t>(pool_ - registry().pools());
  }

  // An arena's first block has the address of the arena, which another pool allocated.
  std::uint64_t key_of(const void* address) const noexcept {
    return std::uint64_t{reinterpret_cast<std::uintptr_t>(address)} ^ std::uint64_t{index()} << 52;
  }

  // A larger one is a negative number that wrapped, and would spoil every sum.
  bool is_possible(std::uint64_t size_bytes) const noexcept {
    if (LAYERPROF_LIKELY(size_bytes < std::uint64_t{1} << 52)) return true;
    registry().count(Incident::bad_size);
    return false;
  }

  LAYERPROF_INLINE void attribute(std::int64_t change, std::int64_t used) const noexcept {
    if (change == 0 || !recorder_->is_listening()) return;
    recorder_->work_on_cursor([&](Cursor& cursor) {
      if (PoolFigures* figures = cursor.pool_figures())
        add_to(figures[index()], change, used, cursor.current().step);
      if (cursor.store().own_ring().capacity() != 0) sample(cursor, used);
    });
  }

  LAYERPROF_INLINE static void add_to(PoolFigures& figures, std::int64_t change, std::int64_t used,
                                      const Node* step) noexcept {
    const auto add = [](Atomic<std::uint64_t>& sum, std::int64_t more) {
      sum.store_relaxed(sum.load_own() + static_cast<std::uint64_t>(more));
    };
    if (change < 0) return add(figures.freed_bytes, -change);
    add(figures.allocated_bytes, change);
    add(figures.allocations, 1);
    // Outside an open step this wraps to 0.
    const std::uint64_t step_ticks = step == nullptr ? 0 : step->begin_ticks.load_relaxed() + 1;
    if (step_ticks > figures.last_step_ticks) {
      figures.last_step_ticks = step_ticks;
      add(figures.allocating_steps, 1);
    }
    if (used > static_cast<std::int64_t>(figures.peak_bytes.load_own())) {
      figures.peak_bytes.store_relaxed(static_cast<std::uint64_t>(used));
    }
  }

  LAYERPROF_NOINLINE void sample(Cursor& cursor, std::int64_t used) const noexcept {
    const Name* name = pool_->counter_name.load_acquire();
    if (name != nullptr) cursor.sample(InternedName{name}, {}, static_cast<Real>(used));
  }

  Recorder* recorder_;
  MemoryPool* pool_ = nullptr;
};

template <class Name>
LAYERPROF_INLINE PoolAccess<> pool_named(const Name& name) noexcept {
  return PoolAccess<>(detail::plain_name_form(name).spell());
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
