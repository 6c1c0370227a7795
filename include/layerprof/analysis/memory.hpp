// What a set of calls did in each memory pool, and how that adds up.
#pragma once

#include "layerprof/analysis/row.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct PoolUse : PoolRecord {
  const std::string* name = nullptr;  // in the profile
};

LAYERPROF_LAZY
void add_pool_use(List<PoolUse>& sum, const PoolUse& more) {
  for (PoolUse& use : sum) {
    if (use.pool != more.pool) continue;
    use.allocated_bytes += more.allocated_bytes;
    use.freed_bytes += more.freed_bytes;
    use.allocations += more.allocations;
    use.allocating_steps += more.allocating_steps;
    use.peak_bytes = larger(use.peak_bytes, more.peak_bytes);
    return;
  }
  sum.push_back(more);
}

LAYERPROF_LAZY
void add_memory(List<PoolUse>& sum, const List<PoolUse>& more) {
  for (const PoolUse& use : more) add_pool_use(sum, use);
}

LAYERPROF_LAZY
void fill_memory(Row& row, const List<PoolUse>& own, const List<PoolUse>& inclusive) {
  for (const PoolUse& use : inclusive) {
    Row::Memory memory{*use.name, use.allocated_bytes, use.freed_bytes, 0,
                       0,         use.allocations,     use.peak_bytes};
    for (const PoolUse& self : own) {
      if (self.pool != use.pool) continue;
      memory.self_allocated_bytes = self.allocated_bytes;
      memory.self_freed_bytes = self.freed_bytes;
    }
    row.memory.push_back(std::move(memory));
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
