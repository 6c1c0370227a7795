// ALL_FUNCTIONS: records each function of the files that are built with -finstrument-functions.
#pragma once

#include "layerprof/site/hosted.hpp"

LAYERPROF_INTERNAL_BEGIN

// The runtime calls functions that may have hooks of their own, which `is_in_hook` turns away.
template <bool IsEntry>
LAYERPROF_INLINE void on_function(bool& is_in_hook, void* function, void* return_address,
                                  void* frame) noexcept {
  if (is_in_hook) return;
  is_in_hook = true;
  compiler_fence();
  const FunctionCall call{bit_cast<std::uintptr_t>(function),
                          bit_cast<std::uintptr_t>(return_address), bit_cast<std::uintptr_t>(frame),
                          LAYERPROF_WITH_BUILD(0), instruments_inlined_functions};
  IsEntry ? enter_function(call) : exit_function(call);
  compiler_fence();
  is_in_hook = false;
}

LAYERPROF_INTERNAL_END

// clang-format off

#define LAYERPROF_DEFINE_HOOK(name, ...)                                                   \
  extern "C" __attribute__((no_instrument_function, noinline, used, visibility("default"))) \
  void name([[maybe_unused]] void* function, [[maybe_unused]] void* return_address) { __VA_ARGS__; }

// In one source file of the program, at global scope.
#if LAYERPROF_ENABLED
#define LAYERPROF_ALL_FUNCTIONS()                                                         \
  static thread_local bool layerprof_is_in_hook;                                          \
  LAYERPROF_DEFINE_HOOK(__cyg_profile_func_enter, ::layerprof::detail::on_function<true>( \
      layerprof_is_in_hook, function, return_address, __builtin_frame_address(0)))        \
  LAYERPROF_DEFINE_HOOK(__cyg_profile_func_exit, ::layerprof::detail::on_function<false>( \
      layerprof_is_in_hook, function, return_address, __builtin_frame_address(0)))        \
  static_assert(true, "This takes the semicolon.")
#else
#define LAYERPROF_ALL_FUNCTIONS() static_assert(true, "This takes the semicolon.")
#endif

// clang-format on
