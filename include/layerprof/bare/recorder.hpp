// The recorder of one thread on a server, or of one task on a microcontroller.
//
// An engine repeats itself, so a scope is nearly always the one that came at this point the last
// time, with the same arguments. The try_ functions handle that case, in the cycles for which a
// clock reading keeps the CPU waiting anyway. When they decline, begin(), end() and next() do it.
#pragma once

#include "layerprof/bare/call_stack.hpp"
#include "layerprof/base/incident.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Only its thread calls it. Readers go to its store.
template <class Cursor>
class BasicRecorder {
 public:
  using Node = typename Cursor::Node;

  template <PathKind Kind, class Form, class Declared>
  LAYERPROF_INLINE Node* try_begin(Form name, const Declared& declared) noexcept {
    if (LAYERPROF_UNLIKELY(!try_enter_quickly())) return nullptr;
    Node& node = cursor_.predicted();
    if (LAYERPROF_UNLIKELY(!cursor_.template fits<Kind, Declared>(node, name, cursor_.current()) ||
                           !node.has_steady(declared))) {
      return leave_quickly(nullptr);
    }
    cursor_.template open<Form>(node, shared().clock().now_without_fallback());
    return leave_quickly(&node);
  }

  // On bare metal, a handler that finds the recorder busy has begun no scope to end.
  LAYERPROF_INLINE bool try_end(Node& node) noexcept {
    if (LAYERPROF_UNLIKELY(&cursor_.current() != &node || node.call().ends_slowly ||
                           (!LAYERPROF_BARE_METAL && !try_enter_quickly())))
      return false;
    const std::uint64_t now_ticks = shared().clock().now_without_fallback();
    if (LAYERPROF_UNLIKELY(node.is_overdue(now_ticks))) {
      leave_quickly(nullptr);
      return false;
    }
    cursor_.close(node, now_ticks);
    cursor_.step_out_of(node);
    leave_quickly(nullptr);
    return true;
  }

  template <class Form, class Declared>
  LAYERPROF_INLINE Node* try_next(Node* last, Form name, const Declared& declared) noexcept {
    if (LAYERPROF_UNLIKELY(&cursor_.current() != last || last->call().ends_slowly ||
                           !try_enter_quickly()))
      return nullptr;
    Node& node = *last->predicted_sibling;
    if (LAYERPROF_UNLIKELY(
            !cursor_.template fits<PathKind::scope, Declared>(node, name, *last->parent) ||
            !node.has_steady(declared))) {
      return leave_quickly(nullptr);
    }
    const std::uint64_t now_ticks = shared().clock().now_without_fallback();
    cursor_.close(*last, now_ticks);
    cursor_.template open<Form>(node, now_ticks);
    return leave_quickly(&node);
  }

  // For arguments that keep changing, as when a context grows. The cost is worked out after the
  // clock is read, where the CPU has cycles to spare.
  LAYERPROF_INLINE bool expects_merged() const noexcept {
    return cursor_.predicted().steady_arguments == nullptr;
  }

  template <PathKind Kind, class Form, class Declared>
  LAYERPROF_INLINE Node* try_begin_merged(Form name, const Declared& declared) noexcept {
    if (LAYERPROF_UNLIKELY(!try_enter_quickly())) return nullptr;
    Node& node = cursor_.predicted();
    if (LAYERPROF_UNLIKELY(!cursor_.template fits<Kind, Declared>(node, name, cursor_.current())))
      return leave_quickly(nullptr);
    const std::uint64_t now_ticks = shared().clock().now_without_fallback();
    if (LAYERPROF_UNLIKELY(!node.try_select_variant(declared))) return leave_quickly(nullptr);
    cursor_.template open<Form>(node, now_ticks);
    return leave_quickly(&node);
  }

  // Begins a scope under the current one. Null if it is not recorded.
  template <PathKind Kind, class Form, class Declared>
  Node* begin(Form name, SourceLine source, const Declared& declared) noexcept {
    if (!try_enter()) return nullptr;
    Node* node = cursor_.template find<Kind>(name, source, declared);
    if (node != nullptr) cursor_.template open<Form>(*node, shared().clock().now());
    leave();
    return node;
  }

  void end(Node& node) noexcept {
    if (!try_enter()) return;
    cursor_.close_through(node, shared().clock().now());
    if (left_out_step.scope != nullptr && !cursor_.is_open(*left_out_step.scope)) {
      shared().count(Incident::ended_early);
      end_left_out_step();
    }
    leave();
  }

  // Ends `last`, if not null, and begins the next scope on the same clock reading.
  template <class Form, class Declared>
  Node* next(Node* last, Form name, SourceLine source, const Declared& declared) noexcept {
    if (!try_enter()) return last;
    const std::uint64_t now_ticks = shared().clock().now();
    if (last != nullptr) cursor_.close_through(*last, now_ticks);
    Node* node = cursor_.template find<PathKind::scope>(name, source, declared);
    if (node != nullptr) cursor_.template open<Form>(*node, now_ticks);
    leave();
    return node;
  }

  // False while recording is off, and inside a step that is left out.
  LAYERPROF_INLINE bool is_listening() const noexcept {
    return gate_.load_relaxed()->load_relaxed();
  }
  void mute() noexcept { gate_.store_relaxed(&shared().never_recording()); }
  void unmute() noexcept { gate_.store_relaxed(&shared().recording()); }

  const Atomic<bool>* gate() const noexcept { return gate_.load_relaxed(); }
  void restore_gate(const Atomic<bool>* gate) noexcept { gate_.store_relaxed(gate); }

  // Never 0, and never an async span's. Threads start far apart, so that none knows another's.
  LAYERPROF_INLINE std::uint32_t next_span_handle() noexcept {
    return last_span_handle_ = (last_span_handle_ + 2) & INT32_MAX;
  }

  void end_left_out_step() noexcept {
    left_out_step = {};
    unmute();
  }

  // Skips the work if it has interrupted the recorder.
  template <class Work>
  LAYERPROF_INLINE void work_on_cursor(Work work) noexcept {
    if (!try_enter()) return;
    work(cursor_);
    leave();
  }

  template <class Details>
  void describe(Node& node, const Details& details) noexcept {
    work_on_cursor([&](Cursor& cursor) { cursor.describe(node, details); });
  }

  template <class Form>
  void sample(Form name, SourceLine source, Real value) noexcept {
    if (!is_finite(value)) return shared().count(Incident::counter_not_finite);
    work_on_cursor([&](Cursor& cursor) { cursor.sample(name, source, value); });
  }

  LAYERPROF_INLINE Node& current() const noexcept { return cursor_.current(); }
  auto& store() noexcept { return cursor_.store(); }
  LAYERPROF_INLINE auto& shared() const noexcept { return cursor_.shared(); }

  // The span that has muted this thread, if one has.
  struct LeftOutStep {
    std::uint32_t handle = 0;
    std::uint64_t name_hash = 0;
    const Node* scope = nullptr;  // around it
  } left_out_step;

 protected:
  template <class... Arguments>
  explicit BasicRecorder(Arguments&... arguments) noexcept : cursor_(arguments...) {}

  // A signal or interrupt handler must not find the tree half-changed, so its scopes are skipped
  // while the recorder is busy. The fallback clock is a call, which the try_ functions must not
  // make: they would need a stack frame. On bare metal they run with interrupts masked instead.
  enum class State : std::uint8_t { quick, on_fallback_clock, busy };

  LAYERPROF_INLINE bool try_enter_quickly() noexcept {
    if (state_.load_own() != State::quick) return false;
    if constexpr (!LAYERPROF_BARE_METAL) state_.store_relaxed(State::busy);
    compiler_fence();
    return true;
  }
  LAYERPROF_INLINE Node* leave_quickly(Node* result) noexcept {
    if constexpr (!LAYERPROF_BARE_METAL) state_.store_release(State::quick);
    return result;
  }

  bool try_enter() noexcept {
    if (state_.load_own() == State::busy) {
      shared().count(Incident::interrupted);
      return false;
    }
    state_.store_relaxed(State::busy);
    compiler_fence();
    return true;
  }
  void leave() noexcept {
    state_.store_release(shared().clock().is_fallback() ? State::on_fallback_clock : State::quick);
  }

  // A pointer, so that one test at the call site covers both the switch and the schedule.
  Atomic<const Atomic<bool>*> gate_{nullptr};
  Atomic<State> state_{State::quick};
  std::uint32_t last_span_handle_ = 1;
  Cursor cursor_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
