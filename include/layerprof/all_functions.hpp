// ALL_FUNCTIONS: records each function of the files that are built with -finstrument-functions.
#pragma once

#include "layerprof/hosted/function_names.hpp"
#include "layerprof/site/scopes.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// One thread's open functions. An exit hook can go missing, to longjmp or with clang to an
// exception, so each notes where it is on the machine's stack. That grows down.
//
// g++ calls the hooks for a function that it has inlined too, from the frame and with the return
// address of the one around it. Clang, which instruments after inlining, does not.
template <bool HasInlined>
class FunctionStack {
 public:
  struct Call {
    std::uintptr_t function;
    std::uintptr_t return_address;
    std::uintptr_t stack_position;
  };

  LAYERPROF_INLINE void enter(const Call& call) noexcept {
    const Function* function = FunctionNames<>::find(call.function);
    if (function == nullptr || function->name == nullptr) return;
    while (depth_ != 0 && LAYERPROF_UNLIKELY(has_returned(frames_[depth_ - 1].call, call)) &&
           try_pop()) {
    }
    pop_to_caller_of(call);

    if (LAYERPROF_UNLIKELY(depth_ == max_depth)) {
      ++calls_past_limit_;
      if (this_thread_recorder != nullptr)
        this_thread_recorder->shared().count(Incident::depth_limit);
      return;
    }
    Node* node = nullptr;
    // A report that recorded its own functions would never finish reading them.
    const bool is_in_report =
        this_thread_recorder != nullptr && this_thread_recorder->own_work_depth != 0;
    if (may_record(this_thread_recorder) && !is_in_report) {
      const SourceLine source{nullptr, LAYERPROF_WITH_BUILD(0)};
      node = begin_scope<PathKind::function>(this_thread_recorder, InternedName{function->name},
                                             source, NoDeclaration{});
    }
    frames_[depth_++] = {call, function->size_bytes, node};
  }

  LAYERPROF_INLINE void exit(const Call& call) noexcept {
    if (LAYERPROF_LIKELY(depth_ != 0 && calls_past_limit_ == 0 &&
                         is_exit_of(frames_[depth_ - 1].call, call)))
      return pop();
    exit_slowly(call);
  }

  bool is_busy;  // the hooks call functions that may have hooks of their own

 private:
  static constexpr std::size_t max_depth = Limits{}.max_depth + 1;  // with an (other)

  struct Frame {
    Call call;
    std::size_t function_bytes;
    Node* node;  // null if it is not recorded
  };

  LAYERPROF_INLINE static bool has_returned(const Call& open, const Call& next) noexcept {
    return open.stack_position <= next.stack_position && !is_inlined_in(open, next);
  }

  LAYERPROF_INLINE static bool is_inlined_in(const Call& outer, const Call& inner) noexcept {
    return HasInlined && outer.return_address == inner.return_address;
  }

  // g++ may jump to the exit hook once the frame is gone, so there the position says nothing.
  LAYERPROF_INLINE static bool is_exit_of(const Call& open, const Call& exit) noexcept {
    return open.function == exit.function &&
           (HasInlined || open.stack_position >= exit.stack_position);
  }

  // A function that has returned can lie above one with a larger frame, but is not its caller.
  LAYERPROF_INLINE void pop_to_caller_of(const Call& call) noexcept {
    if (depth_ != 0 && is_inlined_in(frames_[depth_ - 1].call, call)) return;
    for (std::size_t depth = depth_; depth != 0; --depth) {
      const Frame& frame = frames_[depth - 1];
      if (call.return_address - frame.call.function > frame.function_bytes) continue;
      while (depth_ != depth && !is_inlined_in(frame.call, frames_[depth_ - 1].call) && try_pop()) {
      }
      return;
    }
  }

  LAYERPROF_NOINLINE void exit_slowly(const Call& call) noexcept {
    const Function* function = FunctionNames<>::find(call.function);
    if (function == nullptr || function->name == nullptr) return;
    if (calls_past_limit_ != 0 && call.stack_position <= frames_[depth_ - 1].call.stack_position) {
      --calls_past_limit_;
      return;
    }
    std::size_t depth = depth_;
    while (depth != 0 && !is_exit_of(frames_[depth - 1].call, call)) --depth;
    while (depth != 0 && depth_ >= depth) pop();
  }

  // For one that is gone. A scope may have begun under it since, and then it stays until that ends.
  LAYERPROF_NOINLINE bool try_pop() noexcept {
    const Node* node = frames_[depth_ - 1].node;
    const bool is_open = node != nullptr && node->begin_ticks.load_own() != not_open;
    if (is_open && &this_thread_recorder->current() != node) return false;
    pop();
    return true;
  }

  LAYERPROF_INLINE void pop() noexcept {
    calls_past_limit_ = 0;
    Node* node = frames_[--depth_].node;
    if (node == nullptr) return;
    // A scope around it may have ended it already, as an exception passed.
    if (LAYERPROF_LIKELY(node->begin_ticks.load_own() != not_open)) end_scope(*node);
  }

  std::size_t depth_;
  std::size_t calls_past_limit_;
  Frame frames_[max_depth];
};

using ThisCompilersStack = FunctionStack<instruments_inlined_functions>;

template <bool IsEntry>
LAYERPROF_INLINE void on_function(ThisCompilersStack& stack, void* function, void* return_address,
                                  void* frame) noexcept {
  if (stack.is_busy) return;
  stack.is_busy = true;
  compiler_fence();
  const ThisCompilersStack::Call call{bit_cast<std::uintptr_t>(function),
                                      bit_cast<std::uintptr_t>(return_address),
                                      bit_cast<std::uintptr_t>(frame)};
  IsEntry ? stack.enter(call) : stack.exit(call);
  compiler_fence();
  stack.is_busy = false;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

// clang-format off

#define LAYERPROF_DEFINE_HOOK(name, ...)                                                   \
  extern "C" __attribute__((no_instrument_function, noinline, used, visibility("default"))) \
  void name([[maybe_unused]] void* function, [[maybe_unused]] void* return_address) { __VA_ARGS__; }

// In one source file of the program, at global scope.
#if LAYERPROF_ENABLED
#define LAYERPROF_ALL_FUNCTIONS()                                                                 \
  static thread_local ::layerprof::detail::ThisCompilersStack layerprof_functions;                \
  LAYERPROF_DEFINE_HOOK(__cyg_profile_func_enter, ::layerprof::detail::on_function<true>(         \
      layerprof_functions, function, return_address, __builtin_frame_address(0)))                 \
  LAYERPROF_DEFINE_HOOK(__cyg_profile_func_exit, ::layerprof::detail::on_function<false>(         \
      layerprof_functions, function, return_address, __builtin_frame_address(0)))                 \
  static_assert(true, "This takes the semicolon.")
#else
#define LAYERPROF_ALL_FUNCTIONS() static_assert(true, "This takes the semicolon.")
#endif

// clang-format on
