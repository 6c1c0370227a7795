// How device time adds up over the call tree. It is never subtracted from a host time.
#pragma once

#include "layerprof/analysis/forest.hpp"

LAYERPROF_COLD_BEGIN

// What a group's paths say of its work on devices, before its children are known.
struct DeviceInputs {
  Cost timed_cost;             // declared by the calls that were timed
  Cost host_declared_cost;     // declared by its calls on the host, timed or not
  std::uint64_t launches = 0;  // the host calls that are CUDA scopes
};

// The part of a cost that belongs to `part` of `whole` calls, taking them to be alike.
inline Cost share_of(const Cost& cost, std::uint64_t part, std::uint64_t whole) noexcept {
  if (part >= whole) return cost;
  const double share = static_cast<double>(part) / static_cast<double>(whole);
  const auto scaled = [share](Count count) {
    return count.has_value() ? Count(rounded(static_cast<double>(count.value()) * share)) : count;
  };
  return {scaled(cost.macs), scaled(cost.other_ops), scaled(cost.bytes), {}};
}

// Works out a group's inclusive device time. own.device.times, own.warps and the inclusive cost
// must be set.
inline void finish_device_time(Figures& figures, const DeviceInputs& inputs,
                               const DeviceTimeFigures& children, const ClockData& clock) {
  const Times& times = figures.own.device.times;
  const bool has_pairs = times.calls != 0;
  DeviceTimeFigures& sums = figures.inclusive.device;
  sums = children;
  figures.own.device.self_ns = clock.to_ns(times.self_ticks);
  sums.summed_ns += figures.own.device.self_ns;
  sums.total_ns = has_pairs ? clock.to_ns(times.total_ticks) : sums.summed_ns;
  if (has_pairs || inputs.launches != 0) {
    sums.launches = larger(inputs.launches, has_pairs ? times.calls : children.timed_launches);
    if (has_pairs) sums.timed_launches = times.calls;
  }
  if (figures.own.warps.calls != 0) sums.warp_ns = clock.to_ns(figures.own.warps.total_ticks);
  if (!sums.is_measured()) return;

  // A rate needs the cost of just those calls whose time is known. Host work beside a launch is
  // left out, unless a pair of events lies around both.
  const Cost on_host = has_pairs ? figures.inclusive.cost : inputs.host_declared_cost;
  const Cost own =
      declared_or(inputs.timed_cost, share_of(on_host, sums.timed_launches, sums.launches));
  sums.cost = declared_or(own, children.cost);
  const bool declares_arithmetic =
      (inputs.timed_cost + inputs.host_declared_cost).flops().has_value();
  if (declares_arithmetic || (own.flops().has_value() && !children.cost.flops().has_value())) {
    sums.counted_ns = sums.summed_ns;
  }
}

// The time from a device's first launch to the end of its last.
inline std::uint64_t span_ticks(const DeviceActivity& device) noexcept {
  const std::uint64_t first = smaller(device.first_launch_ticks, device.last_end_ticks);
  return larger(device.last_end_ticks - first, device.busy_ticks);
}

inline std::uint64_t summed_ticks(const ProfileData& profile, std::uint32_t device) noexcept {
  std::uint64_t ticks = 0;
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::stream || track.device != device) continue;
    for (const PathData& path : track.paths) {
      for (const VariantData& variant : path.variants) ticks += variant.times.self_ticks;
    }
  }
  return ticks;
}

inline DeviceRow row_of(const DeviceData& device, const ProfileData& profile) {
  const ClockData& clock = profile.clock;
  return {device.index, device.name, clock.to_ns(summed_ticks(profile, device.index)),
          clock.to_ns(device.busy_ticks), clock.to_ns(span_ticks(device))};
}

LAYERPROF_COLD_END
