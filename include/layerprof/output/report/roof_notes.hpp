// What a report says of the hardware's peaks, and of how near the steps come to them.
#pragma once

#include "layerprof/analysis/rows/roofline.hpp"
#include "layerprof/analysis/tree/tree.hpp"
#include "layerprof/output/report/note.hpp"

LAYERPROF_COLD_BEGIN

// "112 GFLOP/s (i8 448, bf16 224) and 38.5 GB/s"
inline String rates_text(const Peaks& peaks) {
  const bool is_large = peaks.flop_per_s >= 1e13;
  const double unit = is_large ? 1e12 : 1e9;
  String text = sentence(is_large ? "{rate} TFLOP/s" : "{rate} GFLOP/s", {peaks.flop_per_s / unit});
  const char* before = " (";
  for (const auto& [type, rate] : peaks.flop_per_s_by_type)
    fill_in(text, "{}{} {rate}",
            {std::exchange(before, ", "), spelling_of(type.detail_element), rate / unit});
  fill_in(text, "{} and {rate} GB/s",
          {peaks.flop_per_s_by_type.empty() ? "" : ")", peaks.bytes_per_s / 1e9});
  return text;
}

inline String peaks_text(const ProfileData& profile) {
  const Peaks& peaks = profile.peaks;
  if (!peaks && !peaks.origin.empty()) return sentence("none, as {}", {peaks.origin});
  if (!peaks)
    return sentence("none, as none were given; see {}",
                    {profile.is_in_command ? "--measure-peaks, or --peak-gflops and --peak-gbps"
                                           : "measure_peaks()"});
  String text = sentence("{} a thread", {rates_text(peaks)});
  if (peaks.threads > 1)
    fill_in(text, "; {rate} GFLOP/s and {rate} GB/s on {# thread}",
            {peaks.all_flop_per_s / 1e9, peaks.all_bytes_per_s / 1e9, peaks.threads});
  if (peaks.cache_bytes_per_s > 0)
    fill_in(text, "; {rate} GB/s from {bytes} of cache",
            {peaks.cache_bytes_per_s / 1e9, peaks.cache_bytes});
  if (!peaks.origin.empty()) fill_in(text, " ({})", {peaks.origin});
  return text;
}

inline void note_cpu_peaks(Notes& notes, const ProfileData& profile) {
  add_note(notes, profile.peaks ? "cpu_peaks" : "no_cpu_peaks", "CPU peaks: {}.",
           {peaks_text(profile)});
}

inline void note_roofline(Notes& notes, const List<TableRow>& rows, const ProfileData& profile) {
  const bool has_flags = profile.is_in_command;
  const Peaks gpu = gpu_peaks_of(profile);
  if (gpu) add_note(notes, "gpu_peaks", "GPU peaks: {} ({}).", {rates_text(gpu), gpu.origin});
  if (!gpu && gpu.flop_per_s > 0)
    add_note(notes, "no_gpu_peaks", "GPU peaks: none, as its memory's rate is not known; see {}.",
             {option_text(has_flags, "GPU_PEAK_GBPS", "N")});
  if (!(gpu.flop_per_s > 0) && !profile.devices.empty())
    add_note(notes, "no_gpu_peaks", "GPU peaks: none; see {} and {}.",
             {option_text(has_flags, "GPU_PEAK_GFLOPS", "N"),
              option_text(has_flags, "GPU_PEAK_GBPS", "N")});
  if (profile.peaks || profile.devices.empty()) note_cpu_peaks(notes, profile);

  const TableRow* quicker = nullptr;
  for (const TableRow& row : rows) quicker = row.beats_roof ? &row : quicker;
  if (quicker == nullptr) return;
  const bool is_compute = has_compute_roof(*quicker);
  fill_in(
      add_note(notes, is_compute ? "beats_compute_roof" : "beats_memory_roof",
               "! This row beats its roof, so the roof is wrong for it. "),
      is_compute
          ? "Give its op its types with with_types(), and state their peak, as in {}."
          : "Its data may be in a nearer cache, or be narrower than its op says with with_types().",
      {option_text(has_flags, quicker->device.launches != 0 ? "GPU_PEAK_GFLOPS" : "PEAK_GFLOPS",
                   "100,i8=400")});
}

// "decode: 1.2 % of the GPU's peak compute in bf16 (MFU) and 62.0 % of peak bandwidth (MBU)"
inline void add_utilization_headline(Notes& headlines, const TableRow& step, double ns,
                                     const Roof& roof, bool lacks_counts) {
  const Cost cost = TimedWork(step).cost;
  const double compute = roof.compute_ns(cost) / ns;
  const double bandwidth = roof.bytes_ns(cost) / ns;
  const bool beats_peak = larger(compute, bandwidth) > 1;
  String& text =
      add_note(headlines, beats_peak ? "beats_peak" : "utilization", "{name}: {}{percent} of ",
               {step.name, lacks_counts ? "at least " : "", compute});
  fill_in(text, roof.threads < 1 ? "the GPU's" : "{# thread}{}",
          {roof.threads, roof.threads < 1.5 ? "'s" : "'"});
  fill_in(text, " peak compute in {} (MFU)", {spelling_of(roof.type)});
  if (cost.bytes.has_value())
    fill_in(text, " and {percent} of peak {}bandwidth (MBU)",
            {bandwidth, roof.of_bytes == Row::Bound::cache ? "cache " : ""});
  if (beats_peak) text += ", so that peak is wrong";
}

// These go by the step's whole time, waits and all.
inline void add_utilization_headlines(Notes& headlines, const Forest& tree,
                                      const ProfileData& profile) {
  const Roofs roofs(profile);
  const std::size_t first = headlines.size();
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Group& group = tree[id];
    if (group.kind != Row::Kind::step || group.is_async) continue;
    TableRow step = row_of(group, group, profile.clock);
    step.total_ns -= step.unfinished_ns;  // whose cost is not in the profile
    step.whole.cost = step.cost;
    const Roof roof = roofs.roof_of(step);
    if (!roof.is_known()) continue;
    const auto ns = static_cast<double>(larger(step.total_ns, step.device_total_ns));
    add_utilization_headline(headlines, step, ns, roof, group.inclusive.lacks_arithmetic);
  }
  keep_few(headlines, first, "more step");
}

LAYERPROF_COLD_END
