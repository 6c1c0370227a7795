// Finds the rows whose cost is not that of the GPU work that was timed. They have no rates.
#pragma once

#include "layerprof/analysis/tree/forest.hpp"

LAYERPROF_COLD_BEGIN

// A rate may be off by one launch in a hundred, as a busy server always has some in flight.
constexpr bool is_too_many_missing(std::uint64_t missing, std::uint64_t timed) noexcept {
  return missing > timed / 100;
}

// Whether kernels are missing, and it is not known from which rows.
inline bool lacks_unknown_kernels(const ProfileData& profile) noexcept {
  std::uint64_t missing = 0;
  for (const Incident loss :
       {Incident::kernel_untimed, Incident::kernel_dropped, Incident::kernel_unplaced})
    missing += profile.incidents[static_cast<std::size_t>(loss)];
  std::uint64_t timed = 0;
  for (const DeviceData& device : profile.devices) timed += device.kernels;
  return profile.lacks_kernels || is_too_many_missing(missing, timed);
}

// For figures that are worked out from the trace, which does not tell whose launch is missing.
inline bool lacks_any_kernel(const ProfileData& profile) noexcept {
  return lacks_unknown_kernels(profile) ||
         profile.incidents[static_cast<std::size_t>(Incident::kernel_unrecorded)] != 0;
}

// A kernel's rate is its own, and so is that of a row that pairs of events have timed.
inline void withhold_rate(DeviceTimeFigures& device, Row::Kind kind) noexcept {
  const bool has_pairs = device.kernel_ns == 0 && device.timed_launches != 0;
  device.lacks_rate |= !has_pairs && kind != Row::Kind::kernel;
}

inline void withhold_rates(Forest& tree, const ProfileData& profile) {
  const bool lacks_all = lacks_unknown_kernels(profile);
  for (std::uint32_t id = tree.size(); id-- > 1;) {
    Group& group = tree[id];
    const std::uint64_t launches = group.own.sums[Figure::launches];
    const std::uint64_t timed = group.own.sums[Figure::timed_launches];
    // An interval can have more kernels than launches, if they were in flight as it began.
    bool lacks = is_too_many_missing(larger(launches, timed) - smaller(launches, timed), timed) &&
                 launches != 0;
    for (const std::uint32_t child : group.children)
      lacks |= tree[child].inclusive.device.lacks_rate;
    if (lacks || lacks_all) withhold_rate(group.inclusive.device, group.kind);
  }

  // The scopes of a capture do no work.
  List<bool> is_captured(tree.size());
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    Group& group = tree[id];
    is_captured[id] = is_captured[group.parent] || group.name == capture_row_name;
    DeviceTimeFigures& device = group.inclusive.device;
    for (Figures& part : group.parts) part.inclusive.device.lacks_rate = device.lacks_rate;
    if (!is_captured[id]) continue;
    device.drop_cost();
    for (Figures& part : group.parts) part.inclusive.device.drop_cost();
  }
}

LAYERPROF_COLD_END
