// The objects that the macros declare.
#pragma once

#include "layerprof/api/back_end.hpp"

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
