// Capture: the figures and trace of one interval, as the difference of two readings.
#pragma once

#include "layerprof/profile/snapshot.hpp"

LAYERPROF_INTERNAL_BEGIN

constexpr std::uint64_t minus(std::uint64_t later, std::uint64_t earlier) noexcept {
  return later > earlier ? later - earlier : 0;
}

constexpr Count minus(Count later, Count earlier) noexcept {
  const bool is_exact = later.has_value() && later.value() != UINT64_MAX;
  return is_exact ? minus(later.value(), earlier.value()) : later;
}

inline void subtract(List<BucketRecord>& histogram, const List<BucketRecord>& earlier) {
  const BucketRecord* before = earlier.begin();
  std::size_t kept = 0;
  for (BucketRecord bucket : histogram) {
    while (before != earlier.end() && before->bucket < bucket.bucket) ++before;
    if (before != earlier.end() && before->bucket == bucket.bucket) {
      bucket.calls = minus(bucket.calls, before->calls);
    }
    if (bucket.calls != 0) histogram[kept++] = bucket;
  }
  histogram.truncate(kept);
}

// Sums subtract exactly. An extreme does only if it moved; otherwise the histogram estimates it.
inline Times minus(const Times& later, const Times& earlier,
                   const List<BucketRecord>& histogram) noexcept {
  if (earlier.calls == 0) return later;
  Times times = later;
  times.calls = minus(later.calls, earlier.calls);
  if (times.calls == 0) return {};
  times.total_ticks -= earlier.total_ticks;
  times.self_ticks -= earlier.self_ticks;
  times.squared_ticks -= earlier.squared_ticks;
  times.first_ticks = unknown_ticks;

  const std::uint64_t mean_down = times.total_ticks / times.calls;
  const std::uint64_t mean_up = mean_down + (times.total_ticks % times.calls != 0 ? 1 : 0);
  if (times.calls == 1) times.min_ticks = times.max_ticks = times.first_ticks = mean_down;
  if (times.calls == 1 || histogram.empty()) return times;
  if (later.min_ticks == earlier.min_ticks) {
    const std::uint64_t estimate = Buckets::middle_ticks(histogram[0].bucket);
    times.min_ticks = smaller(larger(estimate, later.min_ticks), mean_down);
  }
  if (later.max_ticks == earlier.max_ticks) {
    const std::uint64_t estimate = Buckets::middle_ticks(histogram.back().bucket);
    times.max_ticks = larger(smaller(estimate, later.max_ticks), mean_up);
  }
  return times;
}

inline void subtract(VariantData& variant, const VariantData& earlier,
                     const List<BucketRecord>& histogram) {
  variant.times = minus(variant.times, earlier.times, histogram);
  variant.total_items = minus(variant.total_items, earlier.total_items);
  Cost& cost = variant.total_cost;
  cost = {minus(cost.macs, earlier.total_cost.macs),
          minus(cost.other_ops, earlier.total_cost.other_ops),
          minus(cost.bytes, earlier.total_cost.bytes), cost.params};
}

// A peak cannot be subtracted, so it stays that of the whole run.
inline void subtract(PoolRecord& pool, const PoolRecord& earlier) noexcept {
  pool.allocated_bytes = minus(pool.allocated_bytes, earlier.allocated_bytes);
  pool.freed_bytes = minus(pool.freed_bytes, earlier.freed_bytes);
  pool.allocations = minus(pool.allocations, earlier.allocations);
  pool.allocating_steps = minus(pool.allocating_steps, earlier.allocating_steps);
  if (pool.allocations == 0) pool.peak_bytes = 0;
}

inline void subtract(PathData& path, const PathData& earlier) {
  path.nested_calls = minus(path.nested_calls, earlier.nested_calls);
  path.missed_deadlines = minus(path.missed_deadlines, earlier.missed_deadlines);
  path.counter.samples = minus(path.counter.samples, earlier.counter.samples);
  path.counter.sum -= earlier.counter.sum;
  subtract(path.histogram, earlier.histogram);
  for (VariantData& variant : path.variants) {
    for (const VariantData& before : earlier.variants) {
      if (before.id == variant.id) subtract(variant, before, path.histogram);
    }
  }
  for (PoolRecord& pool : path.pools) {
    for (const PoolRecord& before : earlier.pools) {
      if (before.pool == pool.pool) subtract(pool, before);
    }
  }
  path.pools.remove_if(
      [](const PoolRecord& pool) { return pool.allocated_bytes == 0 && pool.freed_bytes == 0; });
  const TeamFigures& team = earlier.team;
  path.team = {minus(path.team.rounds, team.rounds), minus(path.team.joins, team.joins),
               minus(path.team.ticks, team.ticks),
               minus(path.team.critical_ticks, team.critical_ticks)};
}

// Where the trace holds all of the interval's calls or samples, it has their exact extremes.
inline void take_extremes_from_events(TrackData& track) {
  constexpr std::size_t slots = 2 * std::size_t{Declarations::variant_count};
  List<Times> traced(track.paths.size() * slots);
  List<CounterValues> sampled(track.paths.size());
  for_each_event(track, [&](const Event& event) {
    if (is_call(track, event)) {
      add_times(traced[event.path * slots + event.variant], times_of(event, 0));
    } else {
      sampled[event.path] =
          with_sample(sampled[event.path], event.begin_ticks, bit_cast<Real>(event.payload));
    }
  });
  for (std::size_t i = 0; i < track.paths.size(); ++i) {
    PathData& path = track.paths[i];
    if (sampled[i].samples == path.counter.samples) path.counter = sampled[i];
    for (std::size_t number = 0; number < path.variants.size(); ++number) {
      Times& times = path.variants[number].times;
      Times exact = traced[i * slots + number];
      exact.self_ticks = times.self_ticks;
      if (exact.calls == times.calls && exact.total_ticks == times.total_ticks) times = exact;
    }
  }
}

inline void subtract(DeviceActivity& device, const DeviceActivity& earlier,
                     std::uint64_t since_ticks) noexcept {
  device.scopes = minus(device.scopes, earlier.scopes);
  device.host_ticks = minus(device.host_ticks, earlier.host_ticks);
  device.busy_ticks = minus(device.busy_ticks, earlier.busy_ticks);
  device.first_launch_ticks = larger(device.first_launch_ticks, since_ticks);
}

// Neither is tidied yet, so a path has the same position in both.
inline void subtract(ProfileData& profile, const ProfileData& earlier) {
  for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
    profile.incidents[kind] = minus(profile.incidents[kind], earlier.incidents[kind]);
  }
  for (DeviceData& device : profile.devices) {
    for (const DeviceData& before : earlier.devices) {
      if (before.index == device.index) subtract(device, before, earlier.clock.taken_ticks);
    }
  }
  for (TrackData& track : profile.tracks) {
    for (const TrackData& before : earlier.tracks) {
      if (before.id != track.id) continue;
      for (std::size_t i = 0; i < before.paths.size(); ++i)
        subtract(track.paths[i], before.paths[i]);
      take_extremes_from_events(track);
      track.kept_steps.remove_if([&](const KeptStep& step) {
        return step.path < before.paths.size() && step.number < calls_of(before.paths[step.path]);
      });
    }
  }
}

class CaptureInterval : public CaptureState {
 public:
  // The registry is null if memory ran out.
  explicit CaptureInterval(Registry* registry) : registry_(registry) {
    if (registry_ != nullptr) start_ = read_registry(*registry_, {}, WithEvents::no);
  }

  Profile finish() {
    if (registry_ == nullptr) return out_of_memory_profile();
    Reading end = read_registry(*registry_, start_.marks, WithEvents::yes);
    Reading next_start{{}, end.epoch, end.marks, 0};
    std::memcpy(next_start.profile.incidents, end.profile.incidents, sizeof end.profile.incidents);
    next_start.profile.devices = end.profile.devices;
    next_start.profile.clock = end.profile.clock;
    for (const TrackData& track : end.profile.tracks) {
      next_start.profile.tracks.push_back({track, track.paths, {}});
    }
    if (end.epoch == start_.epoch) subtract(end.profile, start_.profile);
    Profile profile = to_profile(std::move(end.profile));
    start_ = std::move(next_start);
    return profile;
  }

 private:
  Registry* registry_;
  Reading start_;
};

LAYERPROF_INTERNAL_END
