// What a report says of each kind of misuse and overflow.
#pragma once

#include "layerprof/base/cold.hpp"
#include "layerprof/base/incident.hpp"

LAYERPROF_COLD_BEGIN

// The words that follow a count of calls, as in "3 calls had a null name".
constexpr const char* meaning_of(Incident incident) noexcept {
  switch (incident) {
    case Incident::path_limit:
      return "went past the limit on paths, into (other); see LAYERPROF_MAX_PATHS";
    case Incident::depth_limit:
      return "went past the limit on depth, into (other); see LAYERPROF_MAX_DEPTH";
    case Incident::name_limit: return "lost a name to the limit on names; see LAYERPROF_MAX_PATHS";
    case Incident::name_cut: return "had a name of over 1,024 bytes, which is cut";
    case Incident::out_of_memory:
      return "found the profiler out of memory, and went into (other) or nowhere";
    case Incident::ended_early:
      return "had to end early, with an enclosing scope that ended first (misuse)";
    case Incident::stray_end:
      return "tried to end a scope that was not open on that thread (misuse); across co_await, "
             "use BEGIN_ASYNC";
    case Incident::interrupted:
      return "interrupted the profiler, as a signal handler can, and went unrecorded";
    case Incident::clock_stepped_back:
      return "saw the clock step back, and got no time of their own";
    case Incident::clock_overlap:
      return "overlapped others after the clock stepped back, and went from the trace";
    case Incident::numbered_at_root: return "used numbered() outside any scope, and got no index";
    case Incident::counter_not_finite: return "gave a counter NaN or infinity, which is left out";
    case Incident::null_name: return "had a null name, and went into (unnamed)";
    case Incident::stray_handle:
      return "used the handle of a span that was not open, or was another thread's (misuse)";
    case Incident::async_limit:
      return "found 65,536 async spans open, and went unrecorded; look for a missing end";
    case Incident::described_nothing:
      return "gave details or items outside any scope, or none that are valid (misuse)";
    case Incident::bad_duration:
      return "gave a duration that is negative, not a number or years long, which is left out";
    case Incident::stray_free:
      return "freed memory that was never recorded as allocated, which is left out";
    case Incident::missed_free:
      return "allocated an address that was never recorded as freed, which now counts as freed";
    case Incident::details_limit:
      return "lost an op, a kernel or a Label's details to the limit on those; see "
             "LAYERPROF_MAX_PATHS";
    case Incident::bad_size: return "gave a size that no memory has, which is left out";
    case Incident::pool_limit: return "named a pool past the limit of 8, which is left out";
    case Incident::allocation_limit:
      return "allocated past the limit on live allocations, which is left out";
    case Incident::deadline_outside_step:
      return "gave a deadline outside any step of their thread (misuse)";
    case Incident::async_evicted:
      return "began an async span that was dropped unended, to make room among the 65,536 that can "
             "be open; look for a missing end";
    case Incident::torn_reading:
      return "or more ended while their row was being read, whose sums can so be a few calls apart";
    case Incident::resets_crossed:
      return "to reset() or more came while the profile was being read, so it is empty; read again";
    case Incident::device_absent: return "got no device time, as there is no CUDA driver or device";
    case Incident::device_failed: return "got no device time, as a CUDA call failed";
    case Incident::device_reset:
      return "got no device time, as the device was reset; PROFILE_CUDA_FLUSH() first keeps it";
    case Incident::device_forked: return "got no device time, as CUDA does not outlast a fork";
    case Incident::device_foreign_context:
      return "got no device time, as the stream is not in its device's primary context";
    case Incident::device_pool_full:
      return "got no device time, as all event pairs were in use; see LAYERPROF_CUDA_PAIRS";
    case Incident::device_stream_limit:
      return "got no device time, as too many streams were busy at once";
    case Incident::device_captured:
      return "got no device time, as a graph was being captured; see PROFILE_CUDA_CAPTURE";
    case Incident::device_changed:
      return "got no device time, as the device behind stream 0 changed inside the scope";
    case Incident::device_unfinished:
      return "got no device time, as the work outlasted the program, or a plugin";
    case Incident::warp_buffer_full:
      return "in kernels found the buffer full; see PROFILE_CUDA_FLUSH and "
             "LAYERPROF_WARP_RECORDS";
    case Incident::warp_outside_scope:
      return "in kernels went unrecorded, as no timed PROFILE_CUDA_SCOPE lay around the kernel";
    case Incident::kernel_untimed:
      return "launched GPU work for which CUPTI gave no time, or an impossible one, which is left "
             "out";
    case Incident::kernel_dropped: return "launched GPU work whose record CUPTI dropped";
    case Incident::kernel_unplaced:
      return "launched GPU work past the limit on paths or names, which is left out; see "
             "LAYERPROF_MAX_PATHS";
    case Incident::kernel_after_stop:
      return "launched a kernel or a graph after CUPTI was given up";
    case Incident::kernel_late:
      return "for a report gave up waiting for the GPU after 3 s, so the latest kernels can be "
             "missing";
    case Incident::kernel_unrecorded:
      return "launched GPU work that has no record, as it had not finished, was only captured, or "
             "went to another profiler; a row that lacks some has too little GPU time, and no "
             "rates";
  }
  return "";
}

LAYERPROF_COLD_END
