// reset() on bare metal, which clears each entry in place.
#pragma once

#include "layerprof/bare/recorder.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

inline void clear(Entry& entry) noexcept {
  const InterruptsMasked masked;
  const Entry place = entry;
  if (is_node(entry.key)) {
    auto& node = static_cast<Node&>(entry);
    node.total_ticks = node.self_ticks = node.calls = 0;
    node.min_ticks = Narrow::most;
    node.max_ticks = {};
  } else if (entry.key.kind() == EntryKind::sums) {
    static_cast<Sums&>(entry) = {place, {}, 0, 0, false, {}, static_cast<Sums&>(entry).pending};
  } else if (entry.key.kind() == EntryKind::counter) {
    static_cast<Counter&>(entry) = {place, {}};
  } else if (entry.key.kind() == EntryKind::pool_use) {
    static_cast<PoolUse&>(entry) = {place};
  }
}

inline void forget_open_calls(Recorder& recorder) noexcept {
  const InterruptsMasked masked;
  for (Node* node = &recorder.current(); node->parent != nullptr; node = node->parent)
    node->call().is_forgotten = node->call().ends_slowly = true;
}

inline void SharedState::reset() noexcept {
  for (Slot* slot = first_slot; slot != nullptr; slot = slot->next) slot->node = nullptr;
  for (Recorder* recorder = first_recorder; recorder != nullptr;
       recorder = recorder->next_recorder) {
    const Store& store = recorder->store();
    forget_open_calls(*recorder);
    for (Entry* entry = &store.root(); entry != nullptr; entry = store.after(*entry)) clear(*entry);
    if (store.ring() != nullptr) recorder->trace_start = store.ring()->head();
  }
  for (MemoryPool* pool = first_pool; pool != nullptr; pool = pool->next)
    pool->peak_bytes = pool->used_bytes;
  for (Atomic<std::uint32_t>& count : incidents) count.store_relaxed(0);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
