// TableRow: a public Row, with the other figures that a table's columns are worked out from.
#pragma once

#include "layerprof/analysis/options.hpp"
#include "layerprof/analysis/tree/forest.hpp"
#include "layerprof/base/sentence.hpp"
#include "layerprof/profile/records.hpp"

LAYERPROF_COLD_BEGIN

// The totals that a row's percentages are shares of.
struct Whole {
  std::uint64_t total_ns = 0;
  Cost cost;
  std::uint64_t device_ns = 0;
  std::uint64_t warp_ns = 0;
  std::uint64_t beside_ns = 0;
  bool goes_by_device = false;
};

struct TableRow : Row {
  Whole whole;
  std::uint32_t group = top_group;  // in the view's forest, unless it only restates or sums others
  std::uint64_t cumulative_self_ns = 0;
  std::uint64_t beside_ns = 0;
  std::uint64_t unfinished_ns = 0;
  std::uint64_t finished_ns = 0;  // of its own calls
  // The additive figures, split as the self time and the total are. Ticks have become nanoseconds.
  AdditiveFigures self_sums;
  AdditiveFigures total_sums;
  std::uint64_t steps = 0;
  double engine_threads = 0;  // that an engine says it ran the row on
  double cycles_per_ns = 0;   // 0 unless the clock counts them
  String inputs_text;
  String type;  // that it computes in, if that is stated and one
  bool has_total = true;
  bool has_self = true;
  bool has_times = false;  // of single calls
  bool has_extremes = false;
  bool has_first = false;
  bool has_stddev = false;
  bool has_median = false;
  bool has_percentiles = false;
  bool has_device_p99 = false;
  DeviceTimeFigures device;
  bool has_start = false;
  bool is_folded = false;
  bool is_apart = false;
  bool is_aside = false;
  bool kernels_vary = false;
  bool is_near_overhead = false;
  bool is_near_pair_cost = false;
  bool is_near_resolution = false;
  bool beats_roof = false;
  bool lacks_params = false;
  bool lacks_arithmetic = false;
  bool sizes_vary = false;
  List<Products> products;
  Count step_items;  // of the step that it is in
  String notes;      // on the whole profile, for CSV
  List<SampleRecord> samples;
  String line_below;  // in text and Markdown
};

// A row is marked when the profiler's own cost is at least this share of its time.
constexpr double near_overhead_share = 0.1;

// A row is also marked when its calls take fewer steps of the clock than this.
constexpr double least_clock_steps = 10;

inline double overhead_ns(std::uint64_t scopes, const ClockData& clock) noexcept {
  return static_cast<double>(scopes) * static_cast<double>(clock.scope_cost_milliticks) / 1000 *
         clock.ns_per_tick();
}

inline String name_of(const Group& group) {
  if (group.first_index == no_index) return group.name;
  const bool is_range = group.last_index != group.first_index;
  const std::uint64_t span =
      static_cast<std::uint64_t>(group.last_index) - static_cast<std::uint64_t>(group.first_index);
  const bool has_gaps = is_range && group.folded_indices <= span;
  return concat({group.name, '[', integer_text(group.first_index),
                 is_range ? concat({"..", integer_text(group.last_index)}) : "", ']',
                 has_gaps ? concat({" x", integer_text(group.folded_indices)}) : ""});
}

inline String name_of(const TrackData& track) {
  return written([&track](auto& sink) {
    put_track_name(sink, track, [](auto& out, Text name) { out.put(name); });
  });
}

inline AdditiveFigures in_ns(AdditiveFigures sums, const ClockData& clock) noexcept {
  for (std::size_t i = 0; i < figure_count; ++i) {
    if (sums.values[i] != 0 && is_in_ticks(static_cast<Figure>(i)))
      sums.values[i] = clock.to_ns(sums.values[i]);
  }
  return sums;
}

inline void fill_memory(Row& row, const Figures& figures) {
  row.memory = std::vector<Row::Memory>(figures.inclusive.memory.size());
  Row::Memory* memory = row.memory.data();
  for (const PoolUse& use : figures.inclusive.memory) {
    PoolRecord self;
    for (const PoolUse& own : figures.own.memory) {
      if (own.pool == use.pool) self = own;
    }
    *memory++ = {*use.name,        use.allocated_bytes, use.freed_bytes, self.allocated_bytes,
                 self.freed_bytes, use.allocations,     use.peak_bytes};
  }
}

inline void fill_times(TableRow& row, const OwnFigures& own, const ClockData& clock) {
  const Times& times = own.times;
  row.calls = times.calls + own.untimed_calls;
  row.outermost_calls = row.calls - own.recursive_calls;
  row.deadline_ns = clock.to_ns(own.deadline_ticks);
  row.missed_deadlines = own.missed_deadlines;
  row.has_times = times.calls != 0;
  if (!row.has_times) return;
  row.finished_ns = clock.to_ns(times.total_ticks);
  row.mean_ns = larger(row.finished_ns / times.calls, clock.to_ns(times.min_ticks));
  row.has_extremes = times.max_ticks != unknown_ticks;
  if (!row.has_extremes) {
    // A tool that gives only sums may give the median too, as a histogram of one bucket.
    row.has_median = own.has_histogram && own.histogram.size() == 1;
    if (row.has_median) row.p50_ns = clock.to_ns(own.histogram[0].ticks());
    return;
  }
  row.min_ns = clock.to_ns(times.min_ticks);
  row.max_ns = clock.to_ns(times.max_ticks);
  row.has_first = times.first_ticks != unknown_ticks;
  if (row.has_first) row.first_ns = clock.to_ns(times.first_ticks);
  row.has_stddev = clock.has_spread;
  if (!clock.has_spread) return;
  row.stddev_ns = rounded(stddev_ticks(times) * clock.ns_per_tick());
  row.has_median = row.has_percentiles = own.has_histogram || times.min_ticks == times.max_ticks;
  if (!row.has_percentiles) return;
  row.p50_ns = clock.to_ns(percentile_ticks(own, 50));
  row.p90_ns = clock.to_ns(percentile_ticks(own, 90));
  row.p99_ns = clock.to_ns(percentile_ticks(own, 99));
}

// The calls that were watched stand for the rest, if they are at least half of the time.
inline Count off_cpu_ns(const OwnFigures& own, std::uint64_t total_ns, const ClockData& clock) {
  if (own.sums[Figure::watched_ticks] == 0 ||
      own.sums[Figure::watched_ticks] < own.times.total_ticks / 2)
    return {};
  const auto watched_ns = larger<std::uint64_t>(clock.to_ns(own.sums[Figure::watched_ticks]), 1);
  const auto waited_ns = static_cast<double>(minus(watched_ns, own.sums[Figure::running_ns]));
  return rounded(waited_ns / static_cast<double>(watched_ns) * static_cast<double>(total_ns));
}

inline void fill_device_times(TableRow& row, const Figures& figures, const ClockData& clock) {
  const TimeFigures& own = figures.own.device;
  row.device = figures.inclusive.device;
  if (row.device.lacks_rate) row.device.drop_cost();
  row.has_device_time = row.device.is_measured();
  row.device_calls = own.times.calls + figures.own.replays;
  row.device_total_ns = row.device.total_ns;
  row.device_self_ns = own.self_ns;
  row.warp_calls = figures.own.warps.calls;
  row.warp_total_ns = row.warp_calls == 0 ? 0 : row.device.warp_ns;
  // A layer of a replayed graph, like a scope in a kernel, never runs on the host. Nor does a
  // worker run the scope that it adopts.
  const bool runs_elsewhere =
      row.has_device_time || row.warp_calls != 0 || row.thread_sum_ns != 0 || row.beside_ns != 0;
  row.has_total = row.has_self =
      !runs_elsewhere || row.calls != 0 || row.total_ns != 0 || row.is_open;
  const std::uint64_t launching_calls = row.outermost_calls + figures.own.replays;
  if (row.has_device_time && row.device.kernel_ns != 0 && launching_calls != 0 &&
      !row.device.lacks_rate)
    row.device_mean_ns = row.device_total_ns / launching_calls;
  if (own.times.calls == 0) return;
  row.device_mean_ns = clock.to_ns(own.times.total_ticks) / own.times.calls;
  row.has_device_p99 =
      clock.has_spread && (own.has_histogram || own.times.min_ticks == own.times.max_ticks);
  if (row.has_device_p99) row.device_p99_ns = clock.to_ns(percentile_ticks(own, 99));
}

inline void fill_team(Row& row, const OwnFigures& own, const ClockData& clock) {
  const TeamFigures& team = own.team;
  row.thread_sum_ns = clock.to_ns(own.thread_sum_ticks);
  if (team.rounds == 0 || team.ticks == 0) return;
  row.threads = static_cast<double>(team.joins) / static_cast<double>(team.rounds);
  const double mean_ticks = static_cast<double>(team.ticks) / row.threads;
  row.imbalance = larger(static_cast<double>(team.critical_ticks) / mean_ticks - 1, 0.0);
}

inline void fill_sources(TableRow& row, const OwnFigures& own) {
  if (own.track != nullptr && !own.tracks_vary) row.thread = name_of(*own.track);
  if (own.path == nullptr) return;
  if (!own.ops_vary && own.op != nullptr) row.op = *own.op;
  row.file = own.path->file;
  row.line = own.path->line;
  if (own.variant == nullptr) return;
  const VariantData& variant = *own.variant;
  row.inputs.assign(variant.inputs, variant.inputs + variant.input_count);
  row.output = variant.output;
  row.kernel = variant.kernel;
  row.kernels_vary = own.kernels_vary;
  row.attributes = variant.attributes;
  row.shapes_vary = own.shapes_vary && (variant.input_count != 0 || variant.output.has_value());
  row.inputs_text = variant.is_merged ? "(other shapes)"
                                      : written([&](auto& sink) { put_inputs(sink, variant); });
}

// Makes a group's row. The caller sets what depends on its place in the table: path, depth and
// `whole`.
inline TableRow row_of(const Group& group, const Figures& figures, const ClockData& clock) {
  TableRow row;
  row.name = name_of(group);
  row.kind = group.kind;
  row.has_index = group.first_index != no_index;
  row.index = row.has_index ? group.first_index : 0;
  row.is_open = figures.own.is_open;
  row.total_ns = figures.inclusive.total_ns;
  row.self_ns = figures.own.self_ns;
  row.cost = figures.inclusive.cost;
  row.counted_ns = figures.inclusive.counted_ns;
  row.concurrent_ns = figures.inclusive.concurrent_ns;
  row.beside_ns = figures.inclusive.beside_ns;
  row.unfinished_ns = figures.inclusive.unfinished_ns;
  row.engine_threads = share_of(figures.inclusive.thread_ns, row.total_ns);
  row.items = figures.own.items;
  row.samples = figures.own.samples;
  row.products = figures.inclusive.products;
  if (row.products.size() == 1) row.type = spelling_of(row.products[0].element);
  row.lacks_params = figures.inclusive.lacks_params;
  row.lacks_arithmetic = figures.inclusive.lacks_arithmetic;
  row.cycles_per_ns = clock.name == "cycles" ? 1 / clock.ns_per_tick() : 0;
  row.sizes_vary = figures.inclusive.sizes_vary || figures.own.sizes_vary;
  row.self_sums = in_ns(figures.own.sums, clock);
  row.total_sums = in_ns(figures.inclusive.sums, clock);
  fill_memory(row, figures);
  fill_team(row, figures.own, clock);
  fill_times(row, figures.own, clock);
  row.off_cpu_ns = off_cpu_ns(figures.own, row.total_ns, clock);
  fill_device_times(row, figures, clock);
  fill_sources(row, figures.own);

  row.steps = group.steps;
  row.is_folded = group.first_index != group.last_index;
  row.is_apart = group.is_apart;
  row.is_aside = group.is_aside;
  const double overhead = overhead_ns(figures.inclusive.scopes, clock);
  row.is_near_overhead =
      overhead > 0 && overhead >= near_overhead_share * static_cast<double>(row.total_ns);
  row.is_near_pair_cost = row.device.pair_ns != 0 && 10 * row.device.pair_ns >= row.device_total_ns;
  row.is_near_resolution =
      row.has_times && clock.is_coarse() &&
      static_cast<double>(row.mean_ns) < least_clock_steps * clock.resolution_ns();
  return row;
}

inline std::uint64_t mean_after_first_ns(const Row& row) noexcept {
  return minus(row.mean_ns * row.calls, row.first_ns) / (row.calls - 1);
}

// Calls of several sizes should not take equal times, nor the calls around them. Another tool's
// trace may not tell their shapes, so there only a row that runs once in each step is taken to be
// the same each time.
inline bool should_take_equal_times(const TableRow& row, const ProfileData& profile) noexcept {
  const bool is_known = profile.producer.empty() || !row.inputs.empty() || row.calls == row.steps;
  return row.has_times && !row.sizes_vary && is_known;
}

// The command can leave out steps only while the trace has all its events.
inline String warmup_option_text(const ProfileData& profile) {
  if (profile.is_in_command && profile.dropped_events != 0) return "A new recording with a warm-up";
  return option_text(profile.is_in_command, "WARMUP_STEPS", "N");
}

LAYERPROF_COLD_END
