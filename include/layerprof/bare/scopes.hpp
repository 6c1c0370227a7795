// The functions that scopes and steps share on bare metal. Each kind of site adds only what it
// needs to the image: plain scopes need the first four.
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

LAYERPROF_DETAIL_END
