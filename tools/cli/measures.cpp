#include "measures.hpp"

#include <layerprof/analysis/advice.hpp>

#include <algorithm>
#include <cmath>

namespace cli {
namespace {

// Between the edges of its bucket, which are 4 % apart. The mean, if there is no histogram.
double first_quartile_ticks(const lp::TimeFigures& timings) {
  const lp::Times& times = timings.times;
  const double wanted = static_cast<double>(times.calls) / 4;
  double seen = 0;
  for (const lp::BucketRecord& bucket : timings.histogram) {
    const auto calls = static_cast<double>(bucket.calls);
    seen += calls;
    if (seen < wanted || calls == 0) continue;
    const double low = std::max(lp::Buckets::lower_edge_ticks(bucket.bucket),
                                static_cast<double>(times.min_ticks));
    const double high = std::min(lp::Buckets::lower_edge_ticks(bucket.bucket + 1),
                                 static_cast<double>(times.max_ticks));
    return high - (high - low) * (seen - wanted) / calls;
  }
  return static_cast<double>(times.total_ticks) / static_cast<double>(times.calls);
}

const lp::TimeFigures& timings_of(const lp::Group& group) {
  return group.own.device.times.calls != 0 ? group.own.device : group.own;
}

Measures measures_of(const layerprof::Row& row, const lp::Group& group, std::uint64_t steps,
                     double ns_per_tick) {
  const lp::TimeFigures& timings = timings_of(group);
  const auto each = [&](double all) { return all / static_cast<double>(steps); };
  Measures measures;
  measures.mean_ns = each(static_cast<double>(timings.times.total_ticks) * ns_per_tick);
  measures.quick_ns = row.shapes_vary ? measures.mean_ns
                                      : each(first_quartile_ticks(timings) * ns_per_tick *
                                             static_cast<double>(timings.times.calls));
  measures.steps = steps;
  measures.is_leaf = group.children.empty();
  if (row.cost.macs.has_value())
    measures.counts["macs"] = each(static_cast<double>(row.cost.macs.value()));
  if (row.cost.bytes.has_value())
    measures.counts["bytes"] = each(static_cast<double>(row.cost.bytes.value()));
  if (row.cost.params.has_value())
    measures.counts["params"] = static_cast<double>(row.cost.params.value());
  double allocated_bytes = 0;
  double& peak_bytes = measures.counts["peak"];
  for (const layerprof::Row::Memory& memory : row.memory) {
    allocated_bytes += static_cast<double>(memory.allocated_bytes);
    peak_bytes += static_cast<double>(memory.peak_bytes);
  }
  measures.counts["allocated"] = each(allocated_bytes);
  return measures;
}

}  // namespace

Run run_of(const Profile& profile) {
  const lp::Diagnosis whole(data_of(profile));
  const lp::Forest& tree = whole.tree;
  std::vector<bool> holds_steps(tree.size());
  for (std::uint32_t id = tree.size(); id-- > 1;) {
    if (holds_steps[id] || tree[id].steps != 0) holds_steps[tree[id].parent] = true;
  }

  const bool is_from_events = whole.profile.environment.empty();  // which say nothing of memory
  Run run;
  std::vector<std::uint64_t> repeats(tree.size());  // its steps, or else the calls of its root
  const auto add = [&](std::uint32_t id) {
    const lp::Group& group = tree[id];
    const layerprof::Row& row = whole.rows[id];
    const std::uint64_t root_calls =
        group.parent == lp::top_group ? row.calls : repeats[group.parent];
    repeats[id] = std::max<std::uint64_t>(group.steps != 0 ? group.steps : root_calls, 1);
    // Around steps, a row's figures follow how many of them were run.
    if (timings_of(group).times.calls == 0 || (group.steps == 0 && holds_steps[id])) return;
    Measures& measures = run[row.path] =
        measures_of(row, group, repeats[id], whole.profile.clock.ns_per_tick());
    measures.position = run.size();
    std::uint32_t step = id;
    while (tree[step].parent != lp::top_group && tree[tree[step].parent].steps != 0)
      step = tree[step].parent;
    const std::uint64_t of_ns =
        group.steps != 0 ? lp::working_ns(whole.rows[step]) : whole.whole_ns;
    if (of_ns != 0)
      measures.share = static_cast<double>(lp::working_ns(row)) / static_cast<double>(of_ns);
    if (is_from_events) {
      measures.counts.erase("allocated");
      measures.counts.erase("peak");
    }
  };
  lp::traverse(tree, add, [](std::uint32_t /*id*/) {});
  return run;
}

}  // namespace cli
