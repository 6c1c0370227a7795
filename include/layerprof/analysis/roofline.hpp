// How a row's rate compares with the most that the hardware allows for its mix of arithmetic and
// bytes.
#pragma once

#include "layerprof/analysis/table_row.hpp"

LAYERPROF_COLD_BEGIN

constexpr const char* name_of(Row::Bound bound) noexcept {
  switch (bound) {
    case Row::Bound::compute: return "compute";
    case Row::Bound::memory: return "memory";
    case Row::Bound::cache: return "cache";
    default: return "";
  }
}

inline bool has_roof(const TableRow& row) noexcept { return row.bound != Row::Bound::unknown; }

struct Roof {
  double flop_per_s = 0;
  double bytes_per_s = 0;
  Row::Bound of_bytes = Row::Bound::memory;

  bool is_known() const noexcept { return flop_per_s > 0 && bytes_per_s > 0; }
  double compute_ns(const Cost& cost) const noexcept {
    return 1e9 * static_cast<double>(cost.flops().value()) / flop_per_s;
  }
  double bytes_ns(const Cost& cost) const noexcept {
    return 1e9 * static_cast<double>(cost.bytes.value()) / bytes_per_s;
  }
};

// The roof of the first device that was timed.
inline Roof device_roof(const ProfileData& profile) noexcept {
  for (const DeviceData& device : profile.devices) {
    if (device.scopes != 0)
      return {static_cast<double>(device.peak_fp32_flop_per_s),
              static_cast<double>(device.peak_bytes_per_s)};
  }
  return {};
}

inline Roof host_roof(const Peaks& peaks, double threads, bool fits_cache) noexcept {
  const auto scaled = [threads](double of_one, double of_all) {
    return of_all > 0 ? smaller(of_one * threads, larger(of_one, of_all)) : of_one * threads;
  };
  const double flop_per_s = scaled(peaks.flop_per_s, peaks.all_flop_per_s);
  if (fits_cache && peaks.cache_bytes_per_s > 0)
    return {flop_per_s, peaks.cache_bytes_per_s * threads, Row::Bound::cache};
  return {flop_per_s, scaled(peaks.bytes_per_s, peaks.all_bytes_per_s)};
}

// A layer's own bytes say little: each of a large model's fits, and none is there when it is
// needed.
inline bool fits_cache(const TableRow& row, const Peaks& peaks) noexcept {
  const std::uint64_t bytes = row.steps != 0
                                  ? row.whole.cost.bytes.value() / row.steps
                                  : row.cost.bytes.value() / larger<std::uint64_t>(row.calls, 1);
  return bytes <= peaks.cache_bytes;
}

// Needs the row's whole. A row that beats its roof has faster memory or narrower types than the
// roof's, and is shown as reaching it.
inline void fill_roofline(TableRow& row, const ProfileData& profile) {
  const bool is_on_device = row.device.launches != 0;
  const Cost& cost = is_on_device ? row.device.cost : row.cost;
  const std::uint64_t ns =
      is_on_device ? smaller(row.device.counted_ns, row.device.total_ns) : row.counted_ns;
  if (ns == 0 || !cost.flops().has_value() || (cost.flops() + cost.bytes).value() == 0) return;
  const auto taken_ns = static_cast<double>(ns);

  const Peaks& peaks = profile.peaks;
  Roof roof = is_on_device ? device_roof(profile)
                           : host_roof(peaks, larger(row.threads, 1.0), fits_cache(row, peaks));
  if (!roof.is_known()) return;
  // A row that beats its threads' peak probably had more threads, which did not adopt its scope.
  if (!is_on_device && peaks.threads > 1 && roof.compute_ns(cost) > 1.1 * taken_ns)
    roof = host_roof(peaks, peaks.threads, fits_cache(row, peaks));

  const double least_ns = larger(roof.compute_ns(cost), roof.bytes_ns(cost));
  row.bound = roof.compute_ns(cost) >= roof.bytes_ns(cost) ? Row::Bound::compute
              : least_ns > 1.1 * taken_ns                  ? Row::Bound::cache
                                                           : roof.of_bytes;
  row.roof_share = smaller(least_ns / taken_ns, 1.0);
  row.headroom_ns = ns - smaller(ns, rounded(least_ns));
  row.beats_roof = least_ns > 1.1 * taken_ns;
}

LAYERPROF_COLD_END
