// The named pools of the host's memory, and what a path did in each.
#pragma once

#include "layerprof/hosted/name_table.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::size_t max_pools = 8;

// Shared by all threads. It follows every allocation, recorded or not, so that frees match.
struct MemoryPool {
  Atomic<const Name*> name{nullptr};  // null until the pool is first used
  Atomic<const Name*> counter_name{nullptr};
  Atomic<std::int64_t> used_bytes{0};
  Atomic<std::int64_t> peak_bytes{0};
};

// One thread writes.
struct PoolFigures {
  Atomic<std::uint64_t> allocated_bytes{0};
  Atomic<std::uint64_t> freed_bytes{0};
  Atomic<std::uint64_t> allocations{0};
  Atomic<std::uint64_t> peak_bytes{0};  // of the whole pool, after one of these allocations
  Atomic<std::uint64_t> allocating_steps{0};
  std::uint64_t last_step_ticks = 0;  // when the latest of those began, plus 1

  // Release stores, for the reason given at Node::epoch.
  void clear() noexcept {
    allocated_bytes.store_release(0);
    freed_bytes.store_release(0);
    allocations.store_release(0);
    peak_bytes.store_release(0);
    allocating_steps.store_release(0);
    last_step_ticks = 0;
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
