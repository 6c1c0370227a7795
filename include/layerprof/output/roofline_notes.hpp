// The sentences about peaks under a table.
#pragma once

#include "layerprof/analysis/roofline.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// "112 GFLOP/s and 38.5 GB/s"
LAYERPROF_LAZY
std::string rates_text(double flop_per_s, double bytes_per_s) {
  return rate_text(flop_per_s / 1e9) + " GFLOP/s and " + rate_text(bytes_per_s / 1e9) + " GB/s";
}

LAYERPROF_LAZY
std::string peaks_text(const Peaks& peaks) {
  if (!peaks)
    return "none, as " + (peaks.origin.empty() ? "none were given; see measure_peaks()"
                                               : printable(peaks.origin));
  std::string text = rates_text(peaks.flop_per_s, peaks.bytes_per_s) + " a thread";
  if (peaks.threads > 1)
    text += "; " + rates_text(peaks.all_flop_per_s, peaks.all_bytes_per_s) + " on " +
            counted(peaks.threads, "thread");
  if (peaks.cache_bytes_per_s > 0)
    text += "; " + rate_text(peaks.cache_bytes_per_s / 1e9) + " GB/s from " +
            bytes_text(peaks.cache_bytes) + " of cache";
  return peaks.origin.empty() ? text : text + " (" + printable(peaks.origin) + ')';
}

LAYERPROF_LAZY
void note_roofline(List<std::string>& notes, const List<Line>& lines, const ProfileData& profile) {
  const Roof device = device_roof(profile);
  if (device.is_known())
    notes.push_back("GPU peaks: " + rates_text(device.flop_per_s, device.bytes_per_s) + '.');
  if (profile.peaks || !device.is_known())
    notes.push_back("CPU peaks: " + peaks_text(profile.peaks) + '.');
  bool has_quicker_row = false;
  for (const Line& line : lines) has_quicker_row |= line.beats_roof;
  if (has_quicker_row)
    notes.push_back(
        "Some rows at 100 % beat the roof, as data in a nearer cache or a type narrower than "
        "float32 can.");
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
