// The functions that call sites share on a hosted system, where speed comes before size.
#pragma once

#include "layerprof/hosted/attachment.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each pair below is the quick case and, in a tail call, all the others.

template <PathKind Kind, class Form, class Declared>
LAYERPROF_NOINLINE Node* begin_slowly(Recorder* recorder, Form name, SourceLine source,
                                      const Declared& declared) noexcept {
  recorder = attached(recorder);
  return recorder == nullptr ? nullptr : recorder->begin<Kind>(name, source, declared);
}

template <PathKind Kind, class Form, class Declared>
LAYERPROF_NOINLINE Node* begin_merged(Recorder* recorder, Form name, SourceLine source,
                                      const Declared& declared) noexcept {
  Node* node = recorder->try_begin_merged<Kind>(name, declared);
  return LAYERPROF_LIKELY(node != nullptr) ? node
                                           : begin_slowly<Kind>(recorder, name, source, declared);
}

template <PathKind Kind, class Form, class Declared>
LAYERPROF_NOINLINE Node* begin_scope(Recorder* recorder, Form name, SourceLine source,
                                     const Declared& declared) noexcept {
  if (LAYERPROF_LIKELY(recorder != nullptr)) {
    if constexpr (declares<Declared>) {
      if (LAYERPROF_UNLIKELY(recorder->expects_merged()))
        return begin_merged<Kind>(recorder, name, source, declared);
    }
    Node* node = recorder->try_begin<Kind>(name, declared);
    if (LAYERPROF_LIKELY(node != nullptr)) return node;
  }
  return begin_slowly<Kind>(recorder, name, source, declared);
}

LAYERPROF_LAZY
LAYERPROF_NOINLINE void end_slowly(Node& node) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (recorder == nullptr) recorder = attach_this_thread();
  if (recorder != nullptr) recorder->end(node);
}

// Asks the thread, not the node, for the recorder: a coroutine may have moved since the begin.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void end_scope(Node& node) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (LAYERPROF_UNLIKELY(recorder == nullptr || !recorder->try_end(node))) end_slowly(node);
}

template <class Form, class Declared>
LAYERPROF_NOINLINE Node* next_slowly(Node* last, Form name, SourceLine source,
                                     const Declared& declared) noexcept {
  Recorder* recorder = listening_recorder();
  if (recorder != nullptr) return recorder->next(last, name, source, declared);
  if (last != nullptr) end_scope(*last);
  return nullptr;
}

template <class Form, class Declared>
LAYERPROF_NOINLINE Node* next_scope(Node* last, Form name, SourceLine source,
                                    const Declared& declared) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (LAYERPROF_LIKELY(recorder != nullptr && recorder->is_listening())) {
    Node* node = recorder->try_next(last, name, declared);
    if (LAYERPROF_LIKELY(node != nullptr)) return node;
  }
  return next_slowly(last, name, source, declared);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
