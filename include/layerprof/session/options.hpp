// What a session records and reports.
#pragma once

#include "layerprof/analysis/options.hpp"
#include "layerprof/hosted/registry.hpp"
#include "layerprof/profile/peaks.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Each has a LAYERPROF_* environment variable that overrides it: see docs/sessions.md.
struct SessionOptions {
  std::string out{};          // where to save the profile at the end
  std::string stream{};       // where flush_trace() writes the trace of the whole run
  bool report = true;         // false stays silent unless the environment asks for a table
  std::string report_file{};  // in place of stderr
  TableOptions table{};
  Peaks peaks{};  // what is 0 is measured at the end, if the table has a use for it
  bool only_missed_steps = false;  // in the trace that is saved to `out`

  bool recording = true;  // false waits for set_recording(true)
  std::uint32_t warmup_steps = 0;
  std::uint32_t sample_every = 1;

  // For each thread. One that has already recorded keeps its ring, unless it is the session's own.
  std::uint32_t trace_events = detail::Limits{}.trace_events;
  std::uint32_t max_paths = detail::Limits{}.max_paths;
  std::uint32_t max_depth = detail::Limits{}.max_depth;

  // For each GPU that has not been used yet.
  std::uint32_t cuda_pairs = detail::DeviceSlot::default_max_launches;
  std::uint32_t warp_records = detail::DeviceSlot::default_max_warp_records;
};

LAYERPROF_NAMESPACE_END
