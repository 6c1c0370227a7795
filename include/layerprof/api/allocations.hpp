// record_allocation() and record_free(): the host's memory, for each pool and each scope.
#pragma once

#include "layerprof/api/control.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/bare/pool_access.hpp"
#else
#include "layerprof/hosted/pool_access.hpp"
#endif

LAYERPROF_NAMESPACE_BEGIN

inline namespace LAYERPROF_MODE {

// A pool is any name, such as "host" or "arena"; a Label is the quickest. Call record_free() before
// the memory is given back, as another thread may get the same address at once.

template <class Name>
void record_allocation([[maybe_unused]] const Name& pool, [[maybe_unused]] const void* address,
                       [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (const auto access = detail::pool_named(pool)) access.allocate(address, size_bytes);
  }
}

template <class Name>
void record_free([[maybe_unused]] const Name& pool, [[maybe_unused]] const void* address) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    const auto access = detail::pool_named(pool);
    if (access && !access.free_at(address)) access.count_stray_free();
  }
}

// The same pair for an allocator that knows what it frees, such as an arena that is emptied at
// once.

template <class Name>
void record_allocated_bytes([[maybe_unused]] const Name& pool,
                            [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (const auto access = detail::pool_named(pool)) access.allocate(size_bytes);
  }
}

template <class Name>
void record_freed_bytes([[maybe_unused]] const Name& pool,
                        [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (const auto access = detail::pool_named(pool)) access.free(size_bytes);
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
