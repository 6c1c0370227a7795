// Misuse and overflow. Recording never fails loudly: it counts these, and the report names them.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

enum class Incident : std::uint8_t {
  out_of_memory,
  ended_early,
  stray_end,
  interrupted,
  clock_stepped_back,
  numbered_at_root,
  counter_not_finite,
  stray_handle,
  described_nothing,
  bad_duration,
  stray_free,
  missed_free,
  // The rest happen only on a hosted system.
  path_limit,
  depth_limit,
  name_limit,
  name_cut,
  clock_overlap,
  details_limit,
  null_name,
  async_limit,
  bad_size,
  pool_limit,
  allocation_limit,
  deadline_outside_step,
  device_absent,
  device_failed,
  device_reset,
  device_forked,
  device_foreign_context,
  device_pool_full,
  device_stream_limit,
  device_captured,
  device_changed,
  device_unfinished,
  warp_buffer_full,
  warp_outside_scope,
};

constexpr std::size_t incident_kinds = static_cast<std::size_t>(Incident::warp_outside_scope) + 1;

struct IncidentText {
  const char* key;      // in saved profiles, so it never changes
  const char* meaning;  // follows a count in the report
};

constexpr IncidentText text_for(Incident incident) noexcept {
  switch (incident) {
    case Incident::path_limit:
      return {"path_limit", "went past the limit on paths, into (other); see LAYERPROF_MAX_PATHS"};
    case Incident::depth_limit:
      return {"depth_limit", "went past the limit on depth, into (other); see LAYERPROF_MAX_DEPTH"};
    case Incident::name_limit:
      return {"name_limit", "lost a name to the limit on names; see LAYERPROF_MAX_PATHS"};
    case Incident::name_cut: return {"name_cut", "had a name of over 1,024 bytes, which is cut"};
    case Incident::out_of_memory:
      return {"out_of_memory",
              "found the profiler out of memory, and went into (other) or nowhere"};
    case Incident::ended_early:
      return {"ended_early", "had to end early, with an enclosing scope that ended first (misuse)"};
    case Incident::stray_end:
      return {"stray_end",
              "tried to end a scope that was not open on that thread (misuse); across co_await, "
              "use BEGIN_ASYNC"};
    case Incident::interrupted:
      return {"interrupted",
              "interrupted the profiler, as a signal handler can, and went unrecorded"};
    case Incident::clock_stepped_back:
      return {"clock_stepped_back", "saw the clock step back, and got no time of their own"};
    case Incident::clock_overlap:
      return {"clock_overlap",
              "overlapped others after the clock stepped back, and went from the trace"};
    case Incident::numbered_at_root:
      return {"numbered_at_root", "used numbered() outside any scope, and got no index"};
    case Incident::counter_not_finite:
      return {"counter_not_finite", "gave a counter NaN or infinity, which is left out"};
    case Incident::null_name: return {"null_name", "had a null name, and went into (unnamed)"};
    case Incident::stray_handle:
      return {"stray_handle",
              "used the handle of a span that was not open, or was another thread's (misuse)"};
    case Incident::async_limit:
      return {"async_limit",
              "found 16,384 async spans open, and went unrecorded; is an end missing?"};
    case Incident::described_nothing:
      return {"described_nothing",
              "gave details or items outside any scope, or none that are valid (misuse)"};
    case Incident::bad_duration:
      return {"bad_duration",
              "gave a duration that is negative, not a number or years long, which is left out"};
    case Incident::stray_free:
      return {"stray_free", "freed memory that was never recorded as allocated, which is left out"};
    case Incident::missed_free:
      return {"missed_free",
              "allocated an address that was never recorded as freed, which now counts as freed"};
    case Incident::details_limit:
      return {"details_limit",
              "lost an op, a kernel or a Label's details to the limit on those; see "
              "LAYERPROF_MAX_PATHS"};
    case Incident::bad_size:
      return {"bad_size", "gave a size that no memory has, which is left out"};
    case Incident::pool_limit:
      return {"pool_limit", "named a pool past the limit of 8, which is left out"};
    case Incident::allocation_limit:
      return {"allocation_limit",
              "allocated past the limit on live allocations, which is left out"};
    case Incident::deadline_outside_step:
      return {"deadline_outside_step", "gave a deadline outside any step of their thread (misuse)"};
    case Incident::device_absent:
      return {"device_absent", "got no device time, as there is no CUDA driver or device"};
    case Incident::device_failed:
      return {"device_failed", "got no device time, as a CUDA call failed"};
    case Incident::device_reset:
      return {"device_reset",
              "got no device time, as the device was reset; PROFILE_CUDA_FLUSH() first keeps it"};
    case Incident::device_forked:
      return {"device_forked", "got no device time, as CUDA does not outlast a fork"};
    case Incident::device_foreign_context:
      return {"device_foreign_context",
              "got no device time, as the stream is not in its device's primary context"};
    case Incident::device_pool_full:
      return {"device_pool_full",
              "got no device time, as all event pairs were in use; see LAYERPROF_CUDA_PAIRS"};
    case Incident::device_stream_limit:
      return {"device_stream_limit", "got no device time, as too many streams were busy at once"};
    case Incident::device_captured:
      return {"device_captured",
              "got no device time, as a graph was being captured; see PROFILE_CUDA_CAPTURE"};
    case Incident::device_changed:
      return {"device_changed",
              "got no device time, as the device behind stream 0 changed inside the scope"};
    case Incident::device_unfinished:
      return {"device_unfinished",
              "got no device time, as the work outlasted the program, or a plugin"};
    case Incident::warp_buffer_full:
      return {"warp_buffer_full",
              "in kernels found the buffer full; see PROFILE_CUDA_FLUSH and "
              "LAYERPROF_WARP_RECORDS"};
    case Incident::warp_outside_scope:
      return {"warp_outside_scope",
              "in kernels went unrecorded, as no timed PROFILE_CUDA_SCOPE lay around the kernel"};
  }
  return {"", ""};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
