// The functions that call sites share on bare metal. Each kind of site adds only what it needs to
// the image: plain scopes need the first four.
#pragma once

#include "layerprof/hosted/attachment.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline Node* begin_slowly(const char* name, std::int32_t index,
                                                               std::uint32_t traits,
                                                               Recorder& recorder) noexcept {
  return recorder.begin<PathKind::scope>(Key{name, index, traits}, {}, NoDeclaration{});
}

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline Node* begin_call(const char* name, std::int32_t index,
                                                             std::uint32_t traits) noexcept {
  Recorder* recorder = attach_this_thread();
  if (LAYERPROF_UNLIKELY(recorder == nullptr || !recorder->is_listening())) return nullptr;
  {
    const InterruptsMasked masked;
    if (Node* node =
            recorder->try_begin<PathKind::scope>(Key{name, index, traits}, NoDeclaration{}))
      return node;
  }
  return begin_slowly(name, index, traits, *recorder);
}

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline void end_slowly(Recorder& recorder,
                                                            Node& node) noexcept {
  recorder.end(node);
}

template <class AnyNode>
void end_scope(AnyNode& node) noexcept {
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
  known_recorder().work_on_cursor(
      [&](Cursor& cursor) { end_with(node->call(), sums_of(cursor.store(), *node), declared); });
  return node;
}

// Nothing is copied or counted for a scope that will not be recorded.
template <class Form>
LAYERPROF_NOINLINE Key run_time_key(Form name, std::uint32_t traits) noexcept {
  Key key{nullptr, 0, traits};
  Recorder* recorder = attached(nullptr);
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

template <PathKind Kind, class Form, class Declared>
LAYERPROF_INLINE Node* begin_scope(Recorder* /*recorder*/, Form name, SourceLine /*source*/,
                                   const Declared& given) noexcept {
  const DeclaredDetails* declared = details_of(name, given);
  const Key key = site_key(name, traits_of(Kind, declared != nullptr));
  Node* node = begin_call(key.name, key.index, key.traits);
  return declared == nullptr ? node : with_cost(node, *declared);
}

LAYERPROF_NOINLINE LAYERPROF_FLATTEN inline Node* next_call(Node* last, const Key& key) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder != nullptr && recorder->is_listening()) {
    const InterruptsMasked masked;
    if (Node* node = recorder->try_next(last, key, NoDeclaration{})) return node;
  }
  // Two readings of the clock, which costs less flash than a third way to end.
  if (last != nullptr) end_scope(*last);
  return begin_call(key.name, key.index, key.traits);
}

template <class Form, class Declared>
LAYERPROF_INLINE Node* next_scope(Node* last, Form name, SourceLine source,
                                  const Declared& given) noexcept {
  if constexpr (is_numbered<Form>) {
    // Its position is known only once the last has ended.
    if (last != nullptr) end_scope(*last);
    return begin_scope<PathKind::scope>(nullptr, name, source, given);
  } else {
    const DeclaredDetails* declared = details_of(name, given);
    Node* node = next_call(last, site_key(name, traits_of(PathKind::scope, declared != nullptr)));
    return declared == nullptr ? node : with_cost(node, *declared);
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
