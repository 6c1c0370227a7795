// The lines above a table: each kind of step, each GPU, and the profiler's own cost.
#pragma once

#include "layerprof/analysis/advice/devices.hpp"
#include "layerprof/analysis/steps/wall_clock.hpp"
#include "layerprof/analysis/views/listing.hpp"
#include "layerprof/output/report/note.hpp"

LAYERPROF_COLD_BEGIN

// A step's items for each second, as a stopwatch around its loop would have it.
struct StepRate {
  StepRate(const Group& step, const ClockData& clock) noexcept
      : items(static_cast<double>(step.own.items.value())),
        steps_ns(clock.to_ns(step.own.times.total_ticks)),
        ns(steps_ns + clock.to_ns(step.own.sums[Figure::between_ticks])) {}

  double per_second() const noexcept { return 1e9 * items / static_cast<double>(ns); }
  double in_steps_alone() const noexcept { return 1e9 * items / static_cast<double>(steps_ns); }
  bool do_both_matter() const noexcept { return items > 0 && ns - steps_ns > ns / 50; }

  double items;
  std::uint64_t steps_ns;
  std::uint64_t ns;
};

// "infer: 200 steps, mean 412 us, p99 466 us, first 1.91 ms"
inline void add_step_headline(Notes& headlines, const Group& step, const ProfileData& profile) {
  const bool has_tokens = is_of_engine(profile);
  const char* unit = has_tokens ? "tokens" : "items";
  const TableRow row = row_of(step, step, profile.clock);
  String& text = add_note(headlines, "steps", "{name}: {# step}", {row.name, row.calls});
  if (row.calls == 1) fill_in(text, ", {time}", {row.has_first ? row.first_ns : row.mean_ns});
  if (row.calls > 1) {
    fill_in(text, ", mean {time}", {row.mean_ns});
    // Of fewer than a hundred, the 99th percentile is the longest.
    if (row.has_percentiles)
      fill_in(text, row.calls < 100 ? ", max {time}" : ", p99 {time}", {row.p99_ns});
    if (row.has_first) fill_in(text, ", first {time}", {row.first_ns});
  }
  const StepRate rate(step, profile.clock);
  if (rate.steps_ns == 0) return;
  if (row.items.has_value())
    fill_in(text, step.is_async ? ", {rate} {}/s each" : ", {rate} {}/s",
            {rate.per_second(), unit});
  if (rate.do_both_matter())
    fill_in(text, " ({rate} {}/s in the {} alone)",
            {rate.in_steps_alone(), unit, has_tokens ? "graph" : "steps"});
  if (row.items.value() != 0 && row.items != row.calls && !step.is_async)
    fill_in(text, ", {time} {}", {rate.ns / row.items.value(), has_tokens ? "a token" : "an item"});
  if (10 * row.off_cpu_ns.value() >= rate.steps_ns)
    fill_in(text, ", off the CPU for {percent}", {share_of(row.off_cpu_ns.value(), rate.steps_ns)});
}

// A group for each label of a step, wherever its calls were.
inline Forest steps_by_name(const Forest& tree) {
  Forest steps;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    if (tree[id].kind != Row::Kind::step) continue;
    Group& step = steps[steps.find_or_add(top_group, {text_of(tree[id].name)}, Row::Kind::step)];
    add(step.own, tree[id].own);
    step.inclusive.total_ns += tree[id].inclusive.total_ns;
    step.is_async |= tree[id].is_async;
  }
  return steps;
}

inline void add_step_headlines(Notes& headlines, const Forest& tree, const ProfileData& profile) {
  const Forest steps = steps_by_name(tree);
  // A speech model has six kinds of step, of which a few matter.
  const std::uint64_t least_ns =
      tree.is_of_engine && steps.size() > 5 ? sum_of_roots(tree, Roots::all).total_ns / 100 : 0;
  for (std::uint32_t id = 1; id < steps.size(); ++id) {
    if (steps[id].own.times.calls + steps[id].own.untimed_calls != 0 &&
        steps[id].inclusive.total_ns >= least_ns)
      add_step_headline(headlines, steps[id], profile);
  }
  if (!tree.is_of_engine || headlines.size() > 8) keep_few(headlines, 0, "more step name");
}

// "wall clock: 2.41 s = loading 120 ms + decode 310 ms + between steps 1.98 s"
inline void add_wall_headline(Notes& headlines, const ProfileData& profile) {
  const WallClock wall(profile);
  if (!wall.exists()) return;
  String& text = add_note(headlines, "wall_clock", "wall clock: {time}", {wall.total_ns});
  const char* sign = wall.has_overlap ? "; its threads together spent this: " : " = ";
  for (const WallPart& part : wall.parts())
    fill_in(text, "{}{name} {time}", {std::exchange(sign, " + "), part.name, part.ns});
}

// "GPU 0, NVIDIA L4: busy 100 ms of 104 ms, 96.2 %; 200 ms summed over its streams"
inline void add_device_headlines(Notes& headlines, const ProfileData& profile) {
  for (const DeviceData& device : profile.devices) {
    if (!device.was_timed()) continue;
    const DeviceRow row = row_of(device, profile);
    String& text = add_note(headlines, "gpu_busy", "GPU {}{}{}: busy {time}",
                            {row.index, row.name.empty() ? "" : ", ", row.name, row.busy_ns});
    // The steps that sampling leaves out would pass for idle time.
    if (profile.schedule.sample_every <= 1)
      fill_in(text, " of {time}, {percent}", {row.span_ns, row.utilization()});
    if (row.summed_ns > row.busy_ns + row.busy_ns / 100)
      fill_in(text, "; {time} summed over its {}",
              {row.summed_ns, device.kernels != 0 ? "kernels" : "streams"});
  }
}

// The time in pairs of events that have no others inside them.
inline std::uint64_t innermost_pair_ns(const Forest& tree) noexcept {
  std::uint64_t ns = 0;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Times& pairs = tree[id].own.device.times;
    if (tree[id].kind != Row::Kind::kernel && pairs.self_ticks == pairs.total_ticks)
      ns += tree[id].own.device.self_ns;
  }
  return ns;
}

// Pairs of events cost both the host and the GPU. The host's part lengthens a run only while the
// GPU has nothing to do, and the two parts overlap.
inline std::uint64_t pair_cost_ns(std::uint64_t host_ns, std::uint64_t device_ns,
                                  std::uint64_t idle_ns) noexcept {
  return smaller(larger(host_ns, device_ns), device_ns + smaller(host_ns, idle_ns));
}

// States the profiler's own cost, if there is a measure of that.
inline void add_overhead_headline(Notes& headlines, const Forest& tree,
                                  const ProfileData& profile) {
  const ClockData& clock = profile.clock;
  const DeviceActivity sum = activity_of_devices(profile);
  if (clock.scope_cost_milliticks == 0 && sum.host_ticks == 0) return;
  const InclusiveFigures working = sum_of_roots(tree, Roots::working);
  std::uint64_t cost_ns = rounded(overhead_ns(sum_of_roots(tree, Roots::all).scopes, clock)) +
                          clock.to_ns(clock.first_use_ticks);
  std::uint64_t total_ns = working.total_ns;
  std::uint64_t scope_ns = rounded(overhead_ns(1, clock));
  if (sum.scopes != 0) {
    const std::uint64_t host_ns = clock.to_ns(sum.host_ticks);
    const std::uint64_t busy_ns = clock.to_ns(sum.busy_ticks);
    total_ns = larger(total_ns, busy_ns);
    const std::uint64_t idle_ns = total_ns - smaller(busy_ns, innermost_pair_ns(tree));
    cost_ns = pair_cost_ns(cost_ns + host_ns, working.device.pair_ns, idle_ns);
    scope_ns = host_ns / sum.scopes;
  }
  double splitting_ticks = 0;
  for (const SplitSteps& steps : split_steps_of(profile)) splitting_ticks += steps.added_ticks();
  if (splitting_ticks > 0) cost_ns = clock.to_ns(rounded(splitting_ticks));
  // What an adapter cost is known only for the whole run.
  if (is_of_engine(profile) &&
      (total_ns == 0 || (clock.first_use_ticks == 0 && splitting_ticks <= 0)))
    return;
  String& text = add_note(headlines, "overhead",
                          is_of_engine(profile) ? "profiler: " : "profiler: {time} a {}",
                          {scope_ns, sum.scopes != 0 ? "CUDA scope" : "scope"});
  if (total_ns == 0) return;
  const double share = smaller(share_of(cost_ns, total_ns), 1.0);
  if (!is_of_engine(profile)) text += sum.scopes != 0 ? ", about " : ", ";
  fill_in(text, share < 0.0005 ? "under 0.1 % of the time" : "{percent} of the time", {share});
  if (sum.kernels != 0) text += ", and CUPTI's own cost";
  if (profile.engine.splits_steps && splitting_ticks <= 0)
    text += ", and what splitting the steps cost, which is not known";
}

LAYERPROF_COLD_END
