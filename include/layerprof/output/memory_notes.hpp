// The sentences about memory pools under a table.
#pragma once

#include "layerprof/profile/profile.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A pool's counter is in the trace, and its own note says more.
LAYERPROF_LAZY
bool is_pool_counter(const PathData& path, const ProfileData& profile) noexcept {
  bool is_pools = false;
  for (const PoolData& pool : profile.pools) is_pools |= path.name == pool.counter_name;
  return is_pools;
}

LAYERPROF_LAZY
void note_pools(List<std::string>& notes, const ProfileData& profile) {
  for (const PoolData& pool : profile.pools) {
    if (pool.peak_bytes == 0) continue;
    notes.push_back("Memory in " + elided(printable(pool.name), 32, "...") + ": peak " +
                    bytes_text(pool.peak_bytes) + ", now " + bytes_text(pool.used_bytes) + '.');
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
