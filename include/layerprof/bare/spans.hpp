// Spans on bare metal: on a task's stack, or async, as for a DMA transfer that an interrupt ends.
#pragma once

#include "layerprof/bare/scopes.hpp"

LAYERPROF_DETAIL_BEGIN

// Null, and counted, if no open async span has this handle.
inline Slot* find_async(std::uint32_t handle) noexcept {
  Slot* slot = find_slot(nullptr, handle);
  if (slot == nullptr) shared_state.count(Incident::stray_handle);
  return slot;
}

// Estimates how many async spans are open at once, among those that found no room.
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

inline void describe_async(std::uint32_t handle, const CallDetails& more) noexcept {
  Slot* slot = find_async(handle);
  Node* node = slot == nullptr ? nullptr : slot->node;
  if (node == nullptr) return;
  slot->recorder->work_on_cursor([&](Cursor& cursor) {
    slot->sums = sums_of(cursor.store(), *node);
    if (slot->sums != nullptr) add_details(*slot->sums, slot->declared, more);
  });
}

template <PathKind Kind, class AnyRequest>
LAYERPROF_INLINE std::uint32_t begin_any_span(const AnyRequest& request) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return 0;
  [[maybe_unused]] std::uint64_t name_hash = 0;
  if constexpr (Kind == PathKind::step) {
    const HashedText name = request.name().spell();
    name_hash = name.hash != 0 ? name.hash : hash_of(name.text);
    if (recorder->skipped_span.name_hash == name_hash) {
      shared_state.count(Incident::ended_early);  // a missing end must not mute the task for good
      recorder->end_skipped_span();
    }
  }
  if (!recorder->is_listening()) return 0;

  if (is_step(Kind) && !recorder->admits_step(request.name())) {
    if constexpr (is_off_stack(Kind)) return 0;
    // A skipped step has a handle too, whose end lets the task record again.
    recorder->mute();
    recorder->skipped_span = {recorder->next_span_handle(), name_hash, &recorder->current()};
    recorder->current().call().ends_slowly = true;  // which ends the step too, if it is still open
    return recorder->skipped_span.handle;
  }
  if constexpr (is_off_stack(Kind)) {
    const DeclaredDetails* declared = declared_in(request.name(), request.declaration);
    const Key key = site_key(request.name(), traits_of(Kind, declared != nullptr));
    return begin_async_call(*recorder, key, declared);
  } else {
    Node* node = begin_scope<Kind>(request);
    return node == nullptr ? 0 : node->call().span = recorder->next_span_handle();
  }
}

// Null, and counted, if no span with this handle is open in this task.
inline Node* find_span(Recorder& recorder, std::uint32_t handle) noexcept {
  Node* node = &recorder.current();
  while (node != nullptr && node->call().span != handle) node = node->parent;
  if (node == nullptr && handle != recorder.skipped_span.handle)
    shared_state.count(Incident::stray_handle);
  return node;
}

LAYERPROF_NOINLINE inline void end_any_span(std::uint32_t handle) noexcept {
  if ((handle & async_handle_bit) != 0) {
    if (shared_state.end_async == nullptr) return shared_state.count(Incident::stray_handle);
    return shared_state.end_async(handle);
  }
  Recorder* recorder = handle == 0 ? nullptr : attach_this_thread();
  if (recorder == nullptr) return;
  if (handle == recorder->skipped_span.handle) return recorder->end_skipped_span();
  if (Node* node = find_span(*recorder, handle)) end_slowly(*recorder, *node);
}

template <class AnyRequest>
LAYERPROF_INLINE std::uint32_t next_span(std::uint32_t handle, const AnyRequest& request) noexcept {
  end_any_span(handle);
  return begin_any_span<PathKind::scope>(request);
}

inline void describe_innermost(const CallDetails& details) noexcept {
  if (Recorder* recorder = listening_recorder())
    recorder->work_on_cursor([&](Cursor& cursor) { cursor.describe(cursor.current(), details); });
}

inline void describe_span(std::uint32_t handle, const CallDetails& details) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return;
  if ((handle & async_handle_bit) != 0) return describe_async(handle, details);
  if (Node* node = find_span(*recorder, handle))
    recorder->work_on_cursor([&](Cursor& cursor) { cursor.describe(*node, details); });
}

LAYERPROF_DETAIL_END
