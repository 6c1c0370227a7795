// Spans, for engines that call one hook before a layer and another after it.
#pragma once

#include "layerprof/api/control.hpp"
#include "layerprof/site/scopes.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/bare/async.hpp"
#include "layerprof/bare/details.hpp"
#else
#include "layerprof/api/details.hpp"
#include "layerprof/hosted/async.hpp"
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <PathKind Kind, class Ranges, class Form, class Declared>
LAYERPROF_INLINE std::uint32_t begin_span_at(Form name, SourceLine source,
                                             const Declared& declared) noexcept {
  Node* node = begin_scope<Kind>(this_thread_recorder, name, source, declared);
  if (node == nullptr) return 0;
  Ranges::push(node);
  return node->call().span = known_recorder().next_span_handle();
}

// One that is left out has a handle too, whose end lets the thread record again.
template <class Ranges, class Form, class Declared>
LAYERPROF_NOINLINE std::uint32_t begin_step_at(Form name, SourceLine source,
                                               const Declared& declared) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return 0;
  Recorder::LeftOutStep& left_out = recorder->left_out_step;
  if (left_out.handle != 0 && left_out.name_hash == name.spell().hash) {
    recorder->shared().count(Incident::ended_early);  // or a missing end would mute it for good
    recorder->end_left_out_step();
  }
  if (!recorder->is_listening()) return 0;
  if (recorder->admits_step(name))
    return begin_span_at<PathKind::step, Ranges>(name, source, declared);
  recorder->mute();
  left_out = {recorder->next_span_handle(), name.spell().hash, &recorder->current()};
  recorder->current().call().ends_slowly = true;  // which ends this one too, if need be
  return left_out.handle;
}

template <PathKind Kind, class Ranges = DefaultRanges, class AnyRequest>
LAYERPROF_INLINE std::uint32_t begin_any_span(const AnyRequest& request) noexcept {
  if constexpr (Kind == PathKind::step) {
    return begin_step_at<Ranges>(request.name(), request.source(), request.declared());
  } else if constexpr (Kind == PathKind::scope) {
    if (!may_record(this_thread_recorder)) return 0;
    return begin_span_at<Kind, Ranges>(request.name(), request.source(), request.declared());
  } else {
    if (!may_record(this_thread_recorder)) return 0;
    return begin_async_at<Kind, Ranges>(request.name(), request.source(), request.declared());
  }
}

// Null, and counted, if it is not open on this thread.
inline Node* find_span(Recorder& recorder, std::uint32_t handle) noexcept {
  for (Node* node = &recorder.current(); node != nullptr; node = node->parent) {
    if (node->call().span == handle) return node;
  }
  if (handle != recorder.left_out_step.handle) recorder.shared().count(Incident::stray_handle);
  return nullptr;
}

template <class Ranges>
LAYERPROF_NOINLINE void end_span_slowly(std::uint32_t handle) noexcept {
  if ((handle & async_handle_bit) != 0) return end_async<Ranges>(handle);
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return;
  if (handle == recorder->left_out_step.handle) return recorder->end_left_out_step();
  Node* node = find_span(*recorder, handle);
  if (node == nullptr) return;
  for (Node* open = &recorder->current(); open != node->parent; open = open->parent) {
    if (open->call().span != 0) Ranges::pop(open);
  }
  recorder->end(*node);
}

template <class Ranges = DefaultRanges>
LAYERPROF_INLINE void end_any_span(std::uint32_t handle) noexcept {
  if (handle == 0) return;
  Recorder* recorder = this_thread_recorder;
  if (LAYERPROF_UNLIKELY(recorder == nullptr || recorder->current().call().span != handle))
    return end_span_slowly<Ranges>(handle);
  Node& node = recorder->current();
  node.call().span = 0;
  Ranges::pop(&node);
  end_scope(node);
}

// Ends one span and begins the next on one reading of the clock, as NEXT does.
template <class Ranges = DefaultRanges, class AnyRequest>
std::uint32_t next_span(std::uint32_t handle, const AnyRequest& request) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (handle == 0 || recorder == nullptr || recorder->current().call().span != handle) {
    end_any_span<Ranges>(handle);
    return begin_any_span<PathKind::scope, Ranges>(request);
  }
  Node* node = &recorder->current();
  node->call().span = 0;
  Ranges::pop(node);
  node = next_scope(node, request.name(), request.source(), request.declared());
  Ranges::push(node);
  return node == nullptr ? 0 : node->call().span = recorder->next_span_handle();
}

// For the functions, which have no call site.
template <class Name, class... Declared>
LAYERPROF_INLINE auto request_anywhere(const Name& name, const Declared&... declared) {
  return request(Site<0>{{nullptr, LAYERPROF_WITH_BUILD(0)}}, name, declared...);
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Each takes what a scope does, and gives a handle for end_span(), which is 0 if it is not
// recorded.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define LAYERPROF_DEFINE_BEGIN(function, kind)                                            \
  template <class Name, class... Declared>                                                \
  LAYERPROF_INLINE std::uint32_t function([[maybe_unused]] const Name& name,              \
                                          [[maybe_unused]] const Declared&... declared) { \
    if constexpr (LAYERPROF_ENABLED) {                                                    \
      return detail::begin_any_span<detail::PathKind::kind>(                              \
          detail::request_anywhere(name, declared...));                                   \
    } else {                                                                              \
      return 0;                                                                           \
    }                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

// On this thread's stack, like a scope or a step.
LAYERPROF_DEFINE_BEGIN(begin_span, scope)
LAYERPROF_DEFINE_BEGIN(begin_step, step)
// On no stack: it may overlap others, end on any thread, and be adopted.
LAYERPROF_DEFINE_BEGIN(begin_async, async)
LAYERPROF_DEFINE_BEGIN(begin_async_step, async_step)
#undef LAYERPROF_DEFINE_BEGIN

// Ends any kind. A handle that is not open is counted as misuse, and changes nothing.
LAYERPROF_LAZY
LAYERPROF_INLINE void end_span([[maybe_unused]] std::uint32_t handle) noexcept {
  if constexpr (LAYERPROF_ENABLED) detail::end_any_span(handle);
}

// Adds to what is known of this thread's innermost scope or span. Items add up; the rest replaces.
LAYERPROF_LAZY
void describe([[maybe_unused]] const Details& details) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    detail::Recorder* recorder = detail::listening_recorder();
    if (recorder != nullptr) recorder->describe(recorder->current(), call_details(details));
  }
}

// The same for a span by its handle.
LAYERPROF_LAZY
void describe([[maybe_unused]] std::uint32_t handle,
              [[maybe_unused]] const Details& details) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    detail::Recorder* recorder = handle == 0 ? nullptr : detail::attach_this_thread();
    if (recorder == nullptr) return;
    if ((handle & detail::async_handle_bit) != 0) {
      describe_async(*recorder, handle, call_details(details));
    } else if (detail::Node* node = find_span(*recorder, handle)) {
      recorder->describe(*node, call_details(details));
    }
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
