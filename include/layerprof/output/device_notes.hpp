// The sentences about devices around a table.
#pragma once

#include "layerprof/analysis/device_time.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// "GPU 0, NVIDIA L4: busy 100 ms of 104 ms, 96.2 %; 200 ms summed over its streams"
LAYERPROF_LAZY
void add_device_headlines(List<std::string>& headlines, const ProfileData& profile) {
  for (const DeviceData& device : profile.devices) {
    if (device.scopes == 0) continue;
    const DeviceRow row = row_of(device, profile);
    std::string text = "GPU " + integer_text(row.index) + ", " + printable(row.name) + ": busy " +
                       duration_text(row.busy_ns);
    // The steps that sampling leaves out would pass for idle time.
    if (profile.schedule.sample_every <= 1) {
      text +=
          " of " + duration_text(row.span_ns) + ", " + decimal_text(100 * row.utilization()) + " %";
    }
    if (row.summed_ns > row.busy_ns + row.busy_ns / 100)
      text += "; " + duration_text(row.summed_ns) + " summed over its streams";
    headlines.push_back(text);
  }
}

LAYERPROF_LAZY
void note_device_overhead(List<std::string>& notes, const ProfileData& profile) {
  for (const DeviceData& device : profile.devices) {
    if (device.scopes == 0) continue;
    std::string text = "A CUDA scope on GPU " + integer_text(device.index) + " costs the host " +
                       duration_text(profile.clock.to_ns(device.host_ticks) / device.scopes) + '.';
    if (device.empty_pair_ticks != 0) {
      text += " With no work in it, its events read " +
              duration_text(profile.clock.to_ns(device.empty_pair_ticks)) +
              ", which is not subtracted.";
    }
    notes.push_back(text);
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
