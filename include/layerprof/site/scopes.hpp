// The objects that the macros declare. Each tests inline whether to record, and does the rest in a
// function that all call sites of its kind share.
#pragma once

#include "layerprof/site/request.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/bare/entry_points.hpp"
#else
#include "layerprof/hosted/entry_points.hpp"
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Shows each scope to another tool too, as a range.
struct NoRanges {
  LAYERPROF_INLINE static void push(Node* /*node*/) noexcept {}
  LAYERPROF_INLINE static void pop(Node* /*node*/) noexcept {}
  static std::uint64_t start(Node& /*node*/) noexcept { return 0; }
  static void end(std::uint64_t /*range*/) noexcept {}
};
struct NvtxRanges;
using DefaultRanges = std::conditional_t<LAYERPROF_NVTX, NvtxRanges, NoRanges>;

// Ends its scope, if it has one, when it is destroyed.
template <class Ranges = DefaultRanges>
class BasicScope {
 public:
  BasicScope() = default;

  template <class AnyRequest>
  LAYERPROF_INLINE explicit BasicScope(const AnyRequest& request) noexcept {
    Recorder* recorder = this_thread_recorder;
    if (may_record(recorder)) {
      node_ = begin_scope<PathKind::scope>(recorder, request.name(), request.source(),
                                           request.declared());
      Ranges::push(node_);
    }
    // Or the compiler makes a second copy of the scope's body for when recording is off.
    forget_value(node_);
  }

  LAYERPROF_INLINE ~BasicScope() {
    Ranges::pop(node_);
    if (node_ != nullptr) end_scope(*node_);
  }

  BasicScope(const BasicScope&) = delete;
  BasicScope& operator=(const BasicScope&) = delete;

  template <class AnyRequest>
  LAYERPROF_INLINE void next(const AnyRequest& request) noexcept {
    if (node_ == nullptr && !may_record(this_thread_recorder)) return;
    Ranges::pop(node_);
    node_ = next_scope(node_, request.name(), request.source(), request.declared());
    Ranges::push(node_);
  }

 private:
  Node* node_ = nullptr;
};

using Scope = BasicScope<>;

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

// A scope that the schedule may leave out, along with everything inside it.
template <class Ranges = DefaultRanges>
class BasicStep {
 public:
  template <class AnyRequest>
  LAYERPROF_INLINE explicit BasicStep(const AnyRequest& request) noexcept {
    Recorder* recorder = this_thread_recorder;
    if (may_record(recorder)) begin(recorder, request.name(), request.source(), request.declared());
  }

  LAYERPROF_INLINE ~BasicStep() {
    Ranges::pop(node_);
    if (node_ != nullptr) end_scope(*node_);
    if (muted_ != nullptr) end_left_out(*muted_);
  }

  BasicStep(const BasicStep&) = delete;
  BasicStep& operator=(const BasicStep&) = delete;

 private:
  template <class Form, class Declared>
  LAYERPROF_NOINLINE void begin(Recorder* recorder, Form name, SourceLine source,
                                const Declared& declared) noexcept {
    recorder = attached(recorder);
    if (recorder == nullptr) return;
    if (recorder->admits_step(name)) {
      node_ = begin_scope<PathKind::step>(recorder, name, source, declared);
      Ranges::push(node_);
    } else {
      recorder->mute();
      muted_ = recorder;
    }
  }

  LAYERPROF_NOINLINE static void end_left_out(Recorder& muted) noexcept {
    if (&muted != attach_this_thread()) muted.shared().count(Incident::stray_end);
    muted.unmute();
  }

  Node* node_ = nullptr;
  Recorder* muted_ = nullptr;
};

using Step = BasicStep<>;

template <class Form>
LAYERPROF_NOINLINE void add_sample(Recorder* recorder, Form name, SourceLine source,
                                   Real value) noexcept {
  recorder = attached(recorder);
  if (recorder != nullptr) recorder->sample(name, source, value);
}

template <bool Kept, class AnySite, class Name, class Value>
LAYERPROF_INLINE void sample_counter([[maybe_unused]] AnySite site,
                                     [[maybe_unused]] const Name& name,
                                     [[maybe_unused]] const Value& value) noexcept {
  static_assert(!is_numbered<Name>, "A counter has no position. Use indexed(name, i).");
  if constexpr (Kept) {
    if constexpr (std::is_floating_point_v<Value> && std::is_integral_v<Real>) {
      constexpr auto most = static_cast<Value>(INT64_MAX / 2);
      if (!(value > -most && value < most))
        return process_registry<std::enable_if_t<Kept>>()->count(Incident::counter_not_finite);
    }
    Recorder* recorder = this_thread_recorder;
    if (may_record(recorder))
      add_sample(recorder, site.form_of(name), site.source, static_cast<Real>(value));
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
