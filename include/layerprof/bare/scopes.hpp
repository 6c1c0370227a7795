// Scopes, steps and spans on bare metal. Each kind of site adds only what it needs to the image:
// plain scopes need the first four functions.
#pragma once

#include "layerprof/bare/recorder.hpp"

LAYERPROF_DETAIL_BEGIN

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline Node* begin_slowly(const char* name, std::int32_t index,
                                                               std::uint32_t traits,
                                                               Recorder& recorder) noexcept {
  return recorder.begin({name, index, traits});
}

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline Node* begin_call(const char* name, std::int32_t index,
                                                             std::uint32_t traits) noexcept {
  Recorder* recorder = attach_this_thread();
  if (LAYERPROF_UNLIKELY(recorder == nullptr || !recorder->is_listening())) return nullptr;
  {
    const InterruptsMasked masked;
    if (Node* node = recorder->try_begin({name, index, traits})) return node;
  }
  return begin_slowly(name, index, traits, *recorder);
}

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline void end_slowly(Recorder& recorder,
                                                            Node& node) noexcept {
  recorder.end(node);
}

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline void end_scope(Node& node) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return;
  {
    const InterruptsMasked masked;
    if (recorder->try_end(node)) return;
  }
  end_slowly(*recorder, node);
}

// For a call that has just begun, if any has.
LAYERPROF_NOINLINE inline Node* with_cost(Node* node, const DeclaredDetails& declared) noexcept {
  if (node == nullptr || is_steady(*node, declared)) return node;
  attach_this_thread()->work_on_cursor(
      [&](Cursor& cursor) { end_with(node->call(), sums_of(cursor.store(), *node), declared); });
  return node;
}

// Nothing is copied or counted for a scope that will not be recorded.
template <class Form>
LAYERPROF_NOINLINE Key run_time_key(Form name, std::uint32_t traits) noexcept {
  Key key{nullptr, 0, traits};
  Recorder* recorder = listening_recorder();
  if (recorder != nullptr && !recorder->is_busy())
    recorder->work_on_cursor([&](Cursor& cursor) {
      key = cursor.key_of(name, traits);
      if (key.name == nullptr) cursor.store().refuse_unnamed(cursor.current(), key);
    });
  return key;
}

template <class Form>
LAYERPROF_INLINE Key site_key(Form name, std::uint32_t traits) noexcept {
  if constexpr (std::is_same_v<Form, LiteralName>) {
    return {name.c_string, no_narrow_index, traits};
  } else {
    return run_time_key(name, traits);
  }
}

template <PathKind Kind, class AnyRequest>
LAYERPROF_INLINE Node* begin_scope(const AnyRequest& request) noexcept {
  const auto given = request.declared();
  const DeclaredDetails* declared = declared_in(request.name(), given);
  const Key key = site_key(request.name(), traits_of(Kind, declared != nullptr));
  Node* node = begin_call(key.name, key.index, key.traits);
  return declared == nullptr ? node : with_cost(node, *declared);
}

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline Node* next_call(Node* last, const Key& key) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder != nullptr && recorder->is_listening()) {
    const InterruptsMasked masked;
    if (Node* node = recorder->try_next(last, key)) return node;
  }
  // Two readings of the clock, which costs less flash than a third way to end.
  if (last != nullptr) end_scope(*last);
  return begin_call(key.name, key.index, key.traits);
}

template <class AnyRequest>
LAYERPROF_INLINE Node* next_scope(Node* last, const AnyRequest& request) noexcept {
  if constexpr (is_numbered<decltype(request.name())>) {
    // Its position is known only once the last has ended.
    if (last != nullptr) end_scope(*last);
    return begin_scope<PathKind::scope>(request);
  } else {
    const auto given = request.declared();
    const DeclaredDetails* declared = declared_in(request.name(), given);
    const std::uint32_t traits = traits_of(PathKind::scope, declared != nullptr);
    Node* node = next_call(last, site_key(request.name(), traits));
    return declared == nullptr ? node : with_cost(node, *declared);
  }
}

struct OpenStep {
  Node* node;
  Recorder* muted;
};

template <class Form>
LAYERPROF_NOINLINE Recorder* mute_if_skipped(Form step) noexcept {
  Recorder* recorder = listening_recorder();
  if (recorder == nullptr || recorder->admits_step(step)) return nullptr;
  recorder->mute();
  return recorder;
}

template <class AnyRequest>
LAYERPROF_INLINE OpenStep begin_scheduled_step(const AnyRequest& request) noexcept {
  Recorder* muted = mute_if_skipped(request.name());
  return {begin_scope<PathKind::step>(request), muted};
}

LAYERPROF_NOINLINE inline void end_skipped_step(Recorder& muted) noexcept {
  if (&muted != attach_this_thread()) shared_state.count(Incident::stray_end);
  muted.unmute();
}

LAYERPROF_INLINE void end_scheduled_step(const OpenStep& step) noexcept {
  if (step.node != nullptr) end_scope(*step.node);
  if (step.muted != nullptr) end_skipped_step(*step.muted);
}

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
