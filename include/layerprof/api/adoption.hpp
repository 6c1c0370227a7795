// CONTEXT and ADOPT: one thread records under another's scope.
#pragma once

#include "layerprof/api/spans.hpp"

LAYERPROF_NAMESPACE_BEGIN

namespace detail {
struct ContextAccess;
}  // namespace detail

// Where a thread stood. It can be copied and kept for any time. By default it changes nothing.
class Context {
 public:
  constexpr Context() noexcept = default;

 private:
  friend struct detail::ContextAccess;

  const detail::Node* path_ = nullptr;
  detail::Team* team_ = nullptr;
  std::uint64_t round_ = 0;
  std::uint64_t ticks_ = 0;
  std::uint32_t track_ = 0;
  std::uint32_t epoch_ = 0;
  bool is_left_out_ = false;
};

namespace detail {

struct ContextAccess {
  static Context left_out() noexcept {
    Context context;
    context.is_left_out_ = true;
    return context;
  }

  LAYERPROF_LAZY
  LAYERPROF_NOINLINE static Context of_this_thread() noexcept {
    Recorder* recorder = listening_recorder();
    return recorder == nullptr ? left_out() : of_scope(*recorder, recorder->current());
  }

  LAYERPROF_LAZY
  LAYERPROF_NOINLINE static Context of_span(std::uint32_t handle) noexcept {
    Recorder* recorder = handle == 0 ? nullptr : attach_this_thread();
    if (recorder == nullptr || handle == recorder->left_out_step.handle) return left_out();
    Context context;
    if ((handle & async_handle_bit) == 0) {
      if (Node* node = find_span(*recorder, handle)) context = of_scope(*recorder, *node);
    } else if (const AsyncSpan* span = find_async(registry_of(*recorder), handle)) {
      context.path_ = span->path.load_relaxed();
    }
    return context;
  }

  static bool changes_nothing(const Context& context) noexcept {
    return context.path_ == nullptr && !context.is_left_out_;
  }

  // Null if it is not recorded.
  LAYERPROF_LAZY
  static Node* adopt(Recorder& recorder, const Context& context) noexcept {
    context.is_left_out_ ? recorder.mute() : recorder.unmute();
    if (!recorder.is_listening()) return nullptr;
    Node* node = nullptr;
    recorder.work_on_cursor([&](Cursor& cursor) {
      node = cursor.find_stand_in(cursor.current(), *context.path_, PathKind::adopted);
      if (node == nullptr) return;
      if (Team* team = node->kind == PathKind::adopted ? cursor.team_of(*node) : nullptr) {
        const bool has_arrow = context.track_ != cursor.store().tree().track().number &&
                               context.epoch_ == cursor.shared().epoch();
        team->join(context.team_, context.round_, cursor.threads_started(),
                   {context.ticks_, context.track_, 0, 0, has_arrow});
      }
      cursor.open<LiteralName>(*node, cursor.shared().clock().now());
    });
    return node;
  }

 private:
  LAYERPROF_LAZY
  static Context of_scope(Recorder& recorder, Node& scope) noexcept {
    Context context;
    if (scope.kind == PathKind::root) return context;
    context.path_ = &scope;
    context.epoch_ = scope.epoch.load_own();
    recorder.work_on_cursor([&](Cursor& cursor) {
      context.track_ = cursor.store().tree().track().number;
      context.ticks_ = cursor.shared().clock().now();
      context.team_ = cursor.team_of(scope);
      if (context.team_ != nullptr) context.round_ = context.team_->share();
    });
    return context;
  }
};

struct OpenAdoption {
  Recorder* recorder = nullptr;
  const Atomic<bool>* gate = nullptr;
  Node* node = nullptr;
};

// Until its end, the thread records under the context's scope, or not at all if that was left out.
template <class Ranges = DefaultRanges>
LAYERPROF_NOINLINE OpenAdoption begin_adoption(const Context& context) noexcept {
  if (ContextAccess::changes_nothing(context)) return {};
  Recorder* recorder =
      this_thread_recorder != nullptr ? this_thread_recorder : attach_this_thread();
  if (recorder == nullptr) return {};
  OpenAdoption adoption{recorder, recorder->gate()};
  adoption.node = ContextAccess::adopt(*recorder, context);
  Ranges::push(adoption.node);
  return adoption;
}

template <class Ranges = DefaultRanges>
LAYERPROF_NOINLINE void end_adoption(const OpenAdoption& adoption) noexcept {
  Ranges::pop(adoption.node);
  if (adoption.node != nullptr) end_scope(*adoption.node);
  if (adoption.recorder != nullptr) adoption.recorder->restore_gate(adoption.gate);
}

template <class Ranges = DefaultRanges>
class BasicAdoption {
 public:
  explicit BasicAdoption(const Context& context) noexcept
      : open_(begin_adoption<Ranges>(context)) {}
  explicit BasicAdoption(std::uint32_t span) noexcept
      : BasicAdoption(ContextAccess::of_span(span)) {}
  ~BasicAdoption() { end_adoption<Ranges>(open_); }
  BasicAdoption(const BasicAdoption&) = delete;
  BasicAdoption& operator=(const BasicAdoption&) = delete;

 private:
  const OpenAdoption open_;
};

using Adoption = BasicAdoption<>;

}  // namespace detail

inline namespace LAYERPROF_MODE {

// This thread's innermost scope, for others to adopt.
LAYERPROF_LAZY
Context current_context() noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    return detail::ContextAccess::of_this_thread();
  } else {
    return {};
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
