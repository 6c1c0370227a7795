// The rules about accelerators, and about work that is shared out.
#pragma once

#include "layerprof/analysis/advice/finding.hpp"

LAYERPROF_COLD_BEGIN

// The mean busy time of the devices that were timed, or 0 if none was.
inline std::uint64_t mean_busy_ns(const ProfileData& profile) noexcept {
  std::uint64_t busy_ticks = 0;
  std::uint64_t devices = 0;
  for (const DeviceData& device : profile.devices) {
    busy_ticks += device.busy_ticks;
    if (device.scopes != 0) ++devices;
  }
  return devices == 0 ? 0 : profile.clock.to_ns(busy_ticks / devices);
}

inline bool is_outermost_device_step(const TableRow& row, const Group& group,
                                     const Forest& tree) noexcept {
  return is_timed_step(row, group) && row.has_device_time &&
         (group.parent == top_group || tree[group.parent].steps == 0);
}

// A step that only launches work ends before that work does, so this rule never picks it.
inline void find_idle_device(Diagnosis& run) {
  run.try_rule(
      {"low_utilization", "The GPU is idle for most of the step",
       "use a larger batch, drop waits between launches, and prepare the next input while "
       "it works"},
      [&run](const TableRow& row, const Group& group, Suspects& suspects) {
        if (!is_outermost_device_step(row, group, run.tree)) return;
        const DeviceTimeFigures& sums = row.device;
        if (sums.timed_launches < sums.launches) return;  // the rest would pass for idle time
        const std::uint64_t busy_ns = smaller(row.device_total_ns, mean_busy_ns(run.profile));
        if (2 * busy_ns >= row.total_ns) return;
        suspects.push_back(
            {row.path, row.total_ns - busy_ns,
             concat({"busy for ", duration_text(busy_ns), " of ", duration_text(row.total_ns)})});
      });
}

inline void find_launch_bound(Diagnosis& run) {
  // Of the outermost CUDA scopes in or under each group. A copy can wait for the device.
  List<std::uint64_t> launch_ns(run.tree.size());
  for (std::uint32_t id = run.tree.size(); id-- > 1;) {
    const Row& row = run.rows[id];
    if (row.device_calls != 0 && row.calls != 0)
      launch_ns[id] = mentions(row.op, "?toD*|?toH*") ? 0 : row.total_ns;
    launch_ns[run.tree[id].parent] += launch_ns[id];
  }
  run.try_rule(
      {"launch_bound", "The GPU finishes each kernel before the host has launched the next",
       "capture the step in a CUDA graph, or fuse its small kernels"},
      [&](const TableRow& row, const Group& group, Suspects& suspects) {
        if (!is_outermost_device_step(row, group, run.tree)) return;
        const std::uint64_t host_ns = launch_ns[static_cast<std::size_t>(&row - run.rows.begin())];
        const std::uint64_t launches = row.device.timed_launches / row.calls;
        // A pair of events also times the GPU's wait for the launch between them.
        if (launches < 10 || 10 * host_ns < 9 * row.device_total_ns || 4 * host_ns < row.total_ns)
          return;
        suspects.push_back({row.path, host_ns,
                            concat({integer_text(launches), " launches a step take ",
                                    duration_text(host_ns / row.calls), ", and the GPU ",
                                    duration_text(row.device_total_ns / row.calls)})});
      });
}

inline void find_pageable_copies(Diagnosis& run) {
  run.try_rule(
      {"pageable_copies",
       "These copies use pageable memory, so the driver stages them and the host waits",
       "allocate the host's side with cudaMallocHost, or register it with cudaHostRegister", 0.02},
      [](const TableRow& row, const Group& /*group*/, Suspects& suspects) {
        if (row.op != "HtoD pageable" && row.op != "DtoH pageable") return;
        const std::uint64_t ns = larger(row.total_ns, row.device_total_ns);
        suspects.push_back(
            {row.path, ns,
             concat({bytes_text(row.cost.bytes.value()), " in ", duration_text(ns)})});
      });
}

constexpr double least_imbalance = 0.2;

inline void find_uneven_workers(Diagnosis& run) {
  run.try_rule(
      {"uneven_workers", "The slowest thread keeps the others waiting",
       "split the work more evenly, or in smaller pieces that threads take as they finish"},
      [](const TableRow& row, const Group& /*group*/, Suspects& suspects) {
        if (row.threads <= 1 || row.imbalance < least_imbalance) return;
        const double mean_ns = static_cast<double>(row.thread_sum_ns) / row.threads;
        suspects.push_back({row.path, rounded(mean_ns * row.imbalance),
                            concat({"the slowest of ", integer_text(rounded(row.threads)),
                                    " takes ", percent_text(row.imbalance), " over their mean"})});
      });
}

inline void find_uneven_devices(Diagnosis& run) {
  const auto mean_ns = static_cast<double>(mean_busy_ns(run.profile));
  const DeviceData* busiest = nullptr;
  for (const DeviceData& device : run.profile.devices) {
    if (busiest == nullptr || device.busy_ticks > busiest->busy_ticks) busiest = &device;
  }
  const std::uint64_t busy_ns =
      busiest == nullptr ? 0 : run.profile.clock.to_ns(busiest->busy_ticks);
  if (busy_ns == 0 || static_cast<double>(busy_ns) < (1 + least_imbalance) * mean_ns) return;
  run.report({"uneven_devices", "One GPU has more of the work than the others",
              "move layers or samples off it"},
             {{concat({"GPU ", integer_text(busiest->index)}), busy_ns - rounded(mean_ns),
               concat({"busy for ", duration_text(busy_ns), ", against a mean of ",
                       duration_text(rounded(mean_ns))})}});
}

LAYERPROF_COLD_END
