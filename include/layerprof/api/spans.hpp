// Spans, for engines that call one hook before a layer and another after it, and contexts, with
// which one thread records under another's scope.
#pragma once

#include "layerprof/api/label.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Where a thread stood. It can be copied and kept for any time. A default one changes nothing, and
// on bare metal neither does any other.
class Context {
 public:
  LAYERPROF_CONSTEXPR Context() noexcept = default;
  LAYERPROF_INLINE constexpr explicit Context(const detail::ContextData& data) noexcept
      : data_(data) {}

 private:
  LAYERPROF_INLINE friend const detail::ContextData& context_data(const Context& context) noexcept {
    return context.data_;
  }

  detail::ContextData data_{};
};

inline namespace LAYERPROF_MODE {

// Each takes what a scope does, and returns a handle for end_span(), or 0 if it is not recorded.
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

// These two are on this thread's stack, like a scope and a step.
LAYERPROF_DEFINE_BEGIN(begin_span, scope)
LAYERPROF_DEFINE_BEGIN(begin_step, step)

// These two are on no stack: they may overlap others, end on any thread, and be adopted.
LAYERPROF_DEFINE_BEGIN(begin_async, async)
LAYERPROF_DEFINE_BEGIN(begin_async_step, async_step)
#undef LAYERPROF_DEFINE_BEGIN

// Ends a span of any kind. A handle that is not open is counted as misuse, and changes nothing.
LAYERPROF_INLINE void end_span([[maybe_unused]] std::uint32_t handle) noexcept {
  if constexpr (LAYERPROF_ENABLED) detail::end_any_span(handle);
}

// Adds to what is known of this thread's innermost scope or span. Items are added to the call's
// count, and each other field that is given overwrites the earlier value.
LAYERPROF_INLINE void describe([[maybe_unused]] const Details& details) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (detail::may_record()) detail::describe_innermost(call_details(details));
  }
}

// Likewise, for the span with this handle.
LAYERPROF_INLINE void describe([[maybe_unused]] std::uint32_t handle,
                               [[maybe_unused]] const Details& details) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (handle != 0) detail::describe_span(handle, call_details(details));
  }
}

// This thread's innermost scope, for other threads to adopt.
LAYERPROF_INLINE Context current_context() noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    return Context(detail::context_of_thread());
  } else {
    return {};
  }
}

}  // namespace LAYERPROF_MODE

LAYERPROF_NAMESPACE_END
LAYERPROF_INTERNAL_BEGIN

// While it lives, the thread records under the context's scope, or under an async span. If that was
// not being recorded, neither is the thread.
class Adoption {
 public:
  LAYERPROF_INLINE explicit Adoption(const Context& context) noexcept
      : open_(begin_adoption(context_data(context))) {}
  LAYERPROF_INLINE explicit Adoption(std::uint32_t span) noexcept
      : open_(begin_adoption(context_of_span(span))) {}
  LAYERPROF_INLINE ~Adoption() { end_adoption(open_); }

  Adoption(const Adoption&) = delete;
  Adoption& operator=(const Adoption&) = delete;

 private:
  const OpenRegion open_;
};

LAYERPROF_INTERNAL_END
