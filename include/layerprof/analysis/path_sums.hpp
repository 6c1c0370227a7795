// What each path of one track comes to, with the paths under it.
#pragma once

#include "layerprof/analysis/device_time.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Still in ticks. A total is the self time plus the children's totals, so the tree adds up even
// where a call is open, or was cut by a reset.
struct PathSums {
  std::uint64_t total_ticks = 0;
  std::uint64_t counted_ticks = 0;
  std::uint64_t scopes = 0;
  Cost cost;  // without parameters, which do not add up over threads

  // Durations that were reported under it come out of its self time, if that can hold them.
  std::uint64_t duration_ticks = 0;
  std::uint64_t counted_duration_ticks = 0;
  bool holds_durations = true;

  void add(const PathSums& more) noexcept {
    total_ticks += more.total_ticks;
    counted_ticks += more.counted_ticks;
    scopes += more.scopes;
    cost += more.cost;
  }
};

inline bool is_foreign_adoption(const PathData& path) noexcept {
  return path.kind == PathKind::adopted && !path.place.empty();
}

// How many calls declared each field of a cost.
struct Coverage {
  std::uint64_t calls = 0;
  Cost declaring_calls;

  LAYERPROF_LAZY
  void add(const PathData& path) noexcept {
    for (const VariantData& variant : path.variants) {
      const std::uint64_t more = variant.times.calls;
      calls += more;
      declaring_calls += only_known({more, more, more}, known_fields(variant.total_cost));
    }
  }

  // The other calls have their share of what is inside them.
  LAYERPROF_LAZY
  Cost uncovered(const Cost& inside) const noexcept {
    Cost cost;
    for (const auto field : {&Cost::macs, &Cost::other_ops, &Cost::bytes}) {
      const std::uint64_t others = calls - (declaring_calls.*field).value();
      if (others != 0 || calls == 0) cost.*field = share_of(inside, others, calls).*field;
    }
    return cost;
  }
};

LAYERPROF_LAZY
Cost covered_cost(const PathData& path, const Cost& children) noexcept {
  Coverage coverage;
  coverage.add(path);
  Cost cost = coverage.uncovered(children);
  for (const VariantData& variant : path.variants) {
    if (variant.times.calls != 0) cost += variant.total_cost;
  }
  cost.params = {};
  return cost;
}

LAYERPROF_LAZY
void add_to_parent(PathSums& parent, const PathData& path, const PathSums& sum) noexcept {
  if (path.kind == PathKind::duration) {
    parent.duration_ticks += sum.total_ticks;
    parent.counted_duration_ticks += sum.counted_ticks;
    parent.cost += sum.cost;
  } else if (is_foreign_adoption(path)) {
    parent.total_ticks += sum.total_ticks;  // the work is another row's, but the thread was here
  } else if (!is_off_stack(path.kind)) {
    parent.add(sum);
  }
}

LAYERPROF_LAZY
List<PathSums> sum_paths(const TrackData& track) {
  List<PathSums> sums(track.paths.size());
  for (std::uint32_t i = count_of(track.paths); i-- > 0;) {
    const PathData& path = track.paths[i];
    PathSums& sum = sums[i];  // so far, of the children
    std::uint64_t self_ticks = 0;
    bool declares_arithmetic = false;
    for (const VariantData& variant : path.variants) {
      declares_arithmetic |= variant.times.calls != 0 && variant.total_cost.flops().has_value();
      self_ticks += variant.times.self_ticks;
      sum.scopes += variant.times.calls;
    }
    sum.total_ticks += self_ticks;
    sum.holds_durations = sum.duration_ticks <= self_ticks;
    if (sum.holds_durations) sum.counted_ticks += sum.counted_duration_ticks;
    if (declares_arithmetic) sum.counted_ticks = sum.total_ticks;
    sum.cost = covered_cost(path, sum.cost);
    if (path.parent != none) add_to_parent(sums[path.parent], path, sum);
  }
  return sums;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
