// The objects that the macros declare; spans, for engines that call one hook before a layer and
// another after it; and contexts, with which one thread records under another's scope.
#pragma once

#include "layerprof/api/back_end.hpp"
#include "layerprof/api/label.hpp"

LAYERPROF_INTERNAL_BEGIN

// Ends its scope, if it has one, when it is destroyed.
class Scope {
 public:
  Scope() = default;

  template <class AnyRequest>
  LAYERPROF_INLINE explicit Scope(const AnyRequest& request) noexcept
      : open_(begin_scope<PathKind::scope>(request)) {
    // Or the compiler makes a second copy of the scope's body for when recording is off.
    forget_value(open_);
  }

  LAYERPROF_INLINE ~Scope() {
    if (open_ != nullptr) end_scope(*open_);
  }

  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  template <class AnyRequest>
  LAYERPROF_INLINE void next(const AnyRequest& request) noexcept {
    if (open_ != nullptr || may_record()) open_ = next_scope(open_, request);
  }

 private:
  OpenScope* open_ = nullptr;
};

// Stands in for a scope or a sequence that is compiled out.
struct NoScope {
  NoScope() = default;
  template <class AnyRequest>
  constexpr explicit NoScope(const AnyRequest& /*request*/) noexcept {}
  template <class AnyRequest>
  constexpr void next(const AnyRequest& /*request*/) const noexcept {}
};

template <bool Kept>
using ScopeIf = std::conditional_t<Kept, Scope, NoScope>;

template <class Sequence>
constexpr bool is_kept = !std::is_same_v<std::decay_t<Sequence>, NoScope>;

// A scope that the schedule may skip, along with everything inside it.
class Step {
 public:
  template <class AnyRequest>
  LAYERPROF_INLINE explicit Step(const AnyRequest& request) noexcept
      : open_(begin_scheduled_step(request)) {}
  LAYERPROF_INLINE ~Step() { end_scheduled_step(open_); }

  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

 private:
  const OpenStep open_;
};

template <bool Kept, class AnySite, class Name, class Value>
LAYERPROF_INLINE void sample_counter([[maybe_unused]] AnySite site,
                                     [[maybe_unused]] const Name& name,
                                     [[maybe_unused]] const Value& value) noexcept {
  static_assert(!is_numbered<Name>, "A counter has no position. Use indexed(name, i).");
  if constexpr (Kept) record_sample(request(site, name), value);
}

LAYERPROF_INTERNAL_END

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
