// Whether the caller records, and with which recorder.
#pragma once

#include "layerprof/config.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/bare/reset.hpp"
#else
#include "layerprof/hosted/process.hpp"
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The test at each call site. A thread's first scope passes it, to be attached out of line.
LAYERPROF_INLINE bool may_record(const Recorder* recorder) noexcept {
  return LAYERPROF_UNLIKELY(recorder == nullptr) || recorder->is_listening();
}

// Takes what passed may_record. Null if there is nothing to record after all.
LAYERPROF_LAZY
LAYERPROF_INLINE Recorder* attached(Recorder* recorder) noexcept {
  if (LAYERPROF_LIKELY(recorder != nullptr)) return recorder;
  recorder = attach_this_thread();
  return recorder != nullptr && recorder->is_listening() ? recorder : nullptr;
}

// Both of those. Null if this thread is not recording.
LAYERPROF_LAZY
LAYERPROF_INLINE Recorder* listening_recorder() noexcept {
  Recorder* recorder = this_thread_recorder;
  return may_record(recorder) ? attached<Lazy>(recorder) : nullptr;
}

// For a caller that has just recorded.
LAYERPROF_LAZY
LAYERPROF_INLINE Recorder& known_recorder() noexcept {
  return LAYERPROF_BARE_METAL ? *attach_this_thread() : *this_thread_recorder;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
