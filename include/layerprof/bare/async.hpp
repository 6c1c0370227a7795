// Async spans on bare metal, as for a DMA transfer or an NPU's job that an interrupt ends.
#pragma once

#include "layerprof/site/scopes.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Null, and counted, if the handle is not that of an open one.
inline Slot* find_async(std::uint32_t handle) noexcept {
  Slot* slot = find_slot(nullptr, handle);
  if (slot == nullptr) shared_state.count(Incident::stray_handle);
  return slot;
}

// A fair guess at how many are open at once, of those that found no room.
inline std::uint32_t spans_since_an_end = 0;

inline void end_async_now(std::uint32_t handle) noexcept {
  const std::uint64_t end_ticks = shared_state.clock().now();
  Slot* slot = find_async(handle);
  const InterruptsMasked masked;
  if (slot == nullptr || slot->id != handle) return;
  slot->id = spans_since_an_end = 0;
  if (slot->node == nullptr) return;
  const std::uint64_t ticks = end_ticks > slot->begin_ticks ? end_ticks - slot->begin_ticks : 0;
  slot->recorder->cursor().record_off_stack(*slot->node, slot->sums, slot->declared,
                                            slot->begin_ticks, ticks);
}

LAYERPROF_NOINLINE inline std::uint32_t begin_async_call(Recorder& recorder, const Key& key,
                                                         const DeclaredDetails* declared) noexcept {
  static Atomic<std::uint32_t> spans_begun{0};
  shared_state.end_async = end_async_now;
  std::uint32_t handle = 0;
  recorder.work_on_cursor([&](Cursor& cursor) {
    Node* node = cursor.find_child(key);
    const std::uint32_t id = spans_begun.fetch_add(1) | async_handle_bit;
    Slot* slot = node == nullptr
                     ? nullptr
                     : take_slot(cursor.store(), nullptr, id, spans_since_an_end++ % 32);
    if (slot == nullptr) return;
    slot->recorder = &recorder;
    slot->node = node;
    slot->sums = declared == nullptr || is_steady(*node, *declared)
                     ? nullptr
                     : sums_of(cursor.store(), *node);
    slot->declared = declared == nullptr ? DeclaredDetails{} : *declared;
    slot->begin_ticks = shared_state.clock().now();
    handle = id;
  });
  return handle;
}

template <PathKind Kind, class Ranges, class Form, class Declared>
LAYERPROF_INLINE std::uint32_t begin_async_at(Form name, SourceLine /*source*/,
                                              const Declared& given) noexcept {
  Recorder* recorder = attached(nullptr);
  if (recorder == nullptr || (Kind == PathKind::async_step && !recorder->admits_step(name)))
    return 0;
  const DeclaredDetails* declared = details_of(name, given);
  return begin_async_call(*recorder, site_key(name, traits_of(Kind, declared != nullptr)),
                          declared);
}

template <class Ranges>
LAYERPROF_INLINE void end_async(std::uint32_t handle) noexcept {
  if (shared_state.end_async == nullptr) return shared_state.count(Incident::stray_handle);
  shared_state.end_async(handle);
}

inline void describe_async(Recorder& /*caller*/, std::uint32_t handle,
                           const CallDetails& more) noexcept {
  Slot* slot = find_async(handle);
  Node* node = slot == nullptr ? nullptr : slot->node;
  if (node == nullptr) return;
  slot->recorder->work_on_cursor([&](Cursor& cursor) {
    slot->sums = sums_of(cursor.store(), *node);
    if (slot->sums != nullptr) add_details(*slot->sums, slot->declared, more);
  });
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
