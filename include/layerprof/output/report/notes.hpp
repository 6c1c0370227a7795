// The notes under a table: all that a reader needs in order to trust it.
#pragma once

#include "layerprof/analysis/advice/devices.hpp"
#include "layerprof/analysis/advice/threads.hpp"
#include "layerprof/analysis/rows/deadlines.hpp"
#include "layerprof/analysis/views/listing.hpp"
#include "layerprof/output/report/incidents.hpp"
#include "layerprof/output/report/note.hpp"

LAYERPROF_COLD_BEGIN

inline void note_emptiness(Notes& notes, const ProfileData& profile) {
  if (!profile.is_enabled) {
    add_note(notes, "compiled_out",
             "Profiling is compiled out. Build without LAYERPROF_ENABLED=0 to get a profile.");
  } else if (profile.incidents[static_cast<std::size_t>(Incident::resets_crossed)] != 0) {
    add_note(notes, "nothing_read", "Nothing could be read.");
  } else if (profile.incidents[static_cast<std::size_t>(Incident::out_of_memory)] != 0) {
    add_note(notes, "nothing_kept", "Nothing was recorded.");
  } else {
    add_note(notes, "nothing_recorded",
             "Nothing was recorded. Put PROFILE_SCOPE(\"name\") in a block that runs while "
             "recording is on.");
  }
}

// Explains each mark that some row has. The roofline's notes explain its own.
inline void note_marks(Notes& notes, const List<TableRow>& rows) {
  for (const Mark& mark : row_marks) {
    bool is_used = false;
    for (const TableRow& row : rows) is_used |= row.*mark.applies;
    if (is_used)
      add_note(notes, "mark", mark.sign[0] == '(' ? "{}: {}" : "{} {}", {mark.sign, mark.meaning});
  }
}

inline bool has_folds(const List<TableRow>& rows) noexcept {
  bool is_any_folded = false;
  for (const TableRow& row : rows) is_any_folded |= row.is_folded;
  return is_any_folded;
}

inline void note_rows(Notes& notes, const List<TableRow>& rows, const TableOptions& options,
                      const ProfileData& profile) {
  constexpr std::uint64_t slow_factor = 10;
  bool has_varied_shapes = false;
  std::uint64_t slow_first_calls = 0;
  const Row* slowest = nullptr;
  bool has_later_steps = false;
  for (const TableRow& row : rows) {
    has_varied_shapes |= row.shapes_vary && row.kind != Row::Kind::kernel;
    // A slow first call is noted only if it takes 1 % of all time: a cold cache slows any short
    // one.
    if (!row.has_first || !row.has_self || row.calls < 2 || row.first_ns < row.whole.total_ns / 100)
      continue;
    if (!should_take_equal_times(row, profile) && !profile.producer.empty()) continue;
    if (row.first_ns <= slow_factor * mean_after_first_ns(row)) continue;
    ++slow_first_calls;
    // A parent is slow because its child is, so of rows with similar times the deepest is named.
    if (slowest == nullptr || row.first_ns > slowest->first_ns / 10 * 9) slowest = &row;
    has_later_steps |= row.steps > 1;
  }
  if (has_varied_shapes && !options.by_shape && is_nested(options.view))
    add_note(notes, "several_shapes", "Some rows had several shapes (+). {} splits them.",
             {option_text(profile.is_in_command, "BY_SHAPE")});
  if (slowest == nullptr) return;
  String& text =
      add_note(notes, "first_call", "The first call of {name} took {time} and the rest {time} each",
               {slowest->name, slowest->first_ns, mean_after_first_ns(*slowest)});
  fill_in(text, slow_first_calls > 1 ? " ({# row} like it)." : ".", {slow_first_calls});
  if (has_later_steps)
    fill_in(text, " {} leaves out the first steps.", {warmup_option_text(profile)});
}

inline void note_deadlines(Notes& notes, const Forest& tree, const ProfileData& profile) {
  const List<MissedStep> kept = missed_steps_of(profile);
  const std::size_t first = notes.size();
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    if (tree[id].own.deadline_ticks == 0) continue;
    TableRow row = row_of(tree[id], tree[id], profile.clock);
    row.path = path_of(tree, id);
    if (row.missed_deadlines != 0) {
      bool has_worst = false;
      for (const MissedStep& step : kept) has_worst |= step.path == row.path && is_worst(step, row);
      add_note(notes, has_worst ? "deadline_missed" : "worst_miss_not_kept", "{name} {}.",
               {row.name, misses_text(row, kept)});
    } else {
      add_note(notes, "deadline_met",
               "{name} met its deadline of {time} in every step, and took {time} at most.",
               {row.name, row.deadline_ns, row.max_ns});
    }
  }
  keep_few(notes, first, "more deadline");
}

constexpr const char* unknown_cost_pattern = "The cost of {name} is unknown: {}.";

inline void note_unknown_costs(Notes& notes, const ProfileData& profile) {
  List<String> all;
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      for (const VariantData& variant : path.variants) {
        if (!variant.problem.empty())
          all.push_back(sentence(unknown_cost_pattern, {path.name, variant.problem}));
      }
    }
  }
  stable_sort(all, [](const std::string& a, const std::string& b) { return a < b; });
  const std::size_t first = notes.size();
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i == 0 || all[i] != all[i - 1]) add_note(notes, "unknown_cost", "{}", {all[i]});
  }
  keep_few(notes, first, "more unknown cost");
}

// A pool's counter is in the trace, and its own note says more.
inline bool is_pool_counter(const PathData& path, const ProfileData& profile) noexcept {
  bool is_pools = false;
  for (const PoolData& pool : profile.pools) is_pools |= path.name == pool.counter_name;
  return is_pools;
}

inline void note_pools_and_counters(Notes& notes, const ProfileData& profile) {
  for (const PoolData& pool : profile.pools) {
    if (pool.peak_bytes != 0)
      add_note(notes, pool.lacks_malloc ? "pool_of_new" : "pool",
               pool.lacks_malloc ? "Memory in {name}, from new alone: up to {bytes}, now {bytes}. "
                                   "It leaves out malloc, which `layerprof run --malloc` records."
                                 : "Memory in {name}: peak {bytes}, now {bytes}.",
               {pool.name, pool.peak_bytes, pool.used_bytes});
  }
  Forest names;
  List<CounterValues> values(1);
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      const CounterValues& more = path.counter;
      if (more.samples == 0 || is_pool_counter(path, profile)) continue;
      const std::uint32_t id =
          names.find_or_add(top_group, {text_of(path.name), path.index}, Row::Kind::scope);
      values.resize(names.size());
      CounterValues& sum = values[id];
      const CounterValues& later = more.last_ticks >= sum.last_ticks ? more : sum;
      sum = sum.samples == 0
                ? more
                : CounterValues{
                      sum.samples + more.samples, later.last_ticks,          later.last,
                      smaller(sum.min, more.min), larger(sum.max, more.max), sum.sum + more.sum};
    }
  }
  const std::size_t first = notes.size();
  for (std::uint32_t id = 1; id < names.size(); ++id) {
    const CounterValues& sum = values[id];
    add_note(notes, "counter",
             sum.min < sum.max ? "Counter {name}: last {real}, from {real} to {real} in {# sample}."
                               : "Counter {name}: {real}.",
             {name_of(names[id]), sum.last, sum.min, sum.max, sum.samples});
  }
  keep_few(notes, first, "more counter");
}

inline void note_busy_machine(Notes& notes, const Forest& tree, const ClockData& clock) {
  const std::uint32_t id = most_preempted_row(tree, clock);
  if (id != top_group)
    add_note(notes, "busy_machine",
             "The machine was busy: {name} waited for a CPU for {percent} of its time. That is in "
             "the totals and means, so go by p50.",
             {name_of(tree[id]), preempted_share(tree[id].own)});
}

inline void note_clock(Notes& notes, const List<TableRow>& rows, const ClockData& clock) {
  bool has_short_calls = false;
  for (const TableRow& row : rows) has_short_calls |= row.is_near_resolution;
  if (clock.is_fallback)
    add_note(notes, "fallback_clock",
             "Clock: the system's {} clock, as the CPU's counter is not steady or was turned down.",
             {clock.name});
  if (has_short_calls)
    add_note(notes, "coarse_clock", "Clock: its resolution is {time}.", {clock.resolution_ns()});
}

// Empty if there is nothing to say of it.
inline String ending_text(const EndingRecord<String>& ending) {
  if (ending.cause.empty())
    return ending.is_interim ? "The program was still running, so this is not its whole run." : "";
  String text =
      sentence("The run was {} by {name}", {ending.is_interim ? "killed" : "ended", ending.cause});
  fill_in(text, ending.scope.empty() ? "." : ", in {path}.", {ending.scope});
  if (ending.is_interim) text += " This is its last save before that, and lacks what came after.";
  return text;
}

// An incident's rule is its key in a saved profile.
inline void note_recording(Notes& notes, const ProfileData& profile) {
  if (const String ending = ending_text(profile.ending); !ending.empty())
    add_note(notes, "ending", "{}", {ending});
  for (const std::string& remark : profile.remarks) add_note(notes, "remark", "{}", {remark});
  const Schedule& schedule = profile.schedule;
  if (schedule.warmup_steps != 0)
    add_note(notes, "warm_up", "Left out as warm-up: {# step} of each name.",
             {schedule.warmup_steps});
  if (schedule.sample_every > 1)
    add_note(notes, "sampled", "Sampled: 1 step in {count} was recorded.", {schedule.sample_every});
  if (profile.clock.is_rate_unknown)
    add_note(notes, "unknown_clock_rate",
             "Clock: its ticks_per_second() is 0, so each tick is shown as 1 ns.");
  for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
    if (profile.incidents[kind] == 0) continue;
    const auto incident = static_cast<Incident>(kind);
    const bool has_error =
        (incident == Incident::device_absent || incident == Incident::device_failed) &&
        !profile.device_problem.empty();
    add_note(notes, key_of(incident), has_error ? "{# call} {} ({})." : "{# call} {}.",
             {profile.incidents[kind], meaning_of(incident), profile.device_problem});
  }
}

inline void note_time_left_out(Notes& notes, const Forest& tree, const Schedule& schedule) {
  for (std::uint32_t id = 1; id < tree.size() && !schedule.records_all(); ++id) {
    const Group& parent = tree[tree[id].parent];
    if (tree[id].kind != Row::Kind::step || tree[id].parent == top_group || parent.steps != 0)
      continue;
    add_note(notes, "left_out_in_self",
             "The steps that were left out are in the self time of {name}.", {name_of(parent)});
    return;
  }
}

inline void note_split_steps(Notes& notes, const ProfileData& profile) {
  const std::size_t first = notes.size();
  for (const SplitSteps& steps : split_steps_of(profile)) {
    const std::uint64_t split = steps.split.times.calls;
    const double change = steps.slowdown() - 1;
    const char* rule = "split_slower";
    const char* cost = split > 1 ? "That made them {percent} slower."
                                 : "It was {percent} slower, for that or for being the first.";
    if (!steps.are_comparable()) {
      rule = "split_cost_unknown";
      cost = "The others differ in size, so what that cost is not known.";
    } else if (change < 0) {
      rule = "split_quicker";
      cost = "Steps vary by more than that costs: these were {percent} quicker.";
    }
    String& text = add_note(
        notes, rule,
        "The rows of {} are scaled up from the {} of its {# step} that {} split by node. ",
        {steps.label, split, split + steps.unsplit.times.calls, split == 1 ? "was" : "were"});
    fill_in(text, cost, {larger(change, -change)});
  }
  keep_few(notes, first, "more kind");
}

inline void note_engine(Notes& notes, const ProfileData& profile) {
  const EngineRecord<String>& engine = profile.engine;
  const String name =
      sentence(engine.version.empty() ? "{}" : "{} {}", {engine.name, engine.version});
  if (engine.has_unknown_layout)
    add_note(notes, "engine_layout",
             "The tensors of this {} are not laid out as layerprof knows them, so only whole "
             "graphs were timed.",
             {name});
  if (engine.hides_nodes)
    add_note(notes, "hidden_nodes",
             "This build of {} does not show layerprof every node, so some steps were split to "
             "time them.",
             {name});
  if (engine.hides_barriers)
    add_note(notes, "hidden_barriers",
             "The wait for other threads at a node's end is in the next row. `layerprof run` "
             "shows it apart, with a shared ggml.");
  if (is_offloaded(profile) && activity_of_devices(profile).kernels == 0)
    add_note(notes, "offloaded",
             engine.splits_steps
                 ? "Nodes ran on {}. The time of each includes its launch and the wait for it, "
                   "and splitting undoes the GPU's fused kernels."
                 : "Steps ran on {}, and were timed whole. {} times nodes, at the cost of the "
                   "GPU's graphs and fused kernels.",
             {engine.offloaded_to, option_text(profile.is_in_command, "SPLIT_EVERY", "N")});
}

// Warns that a table made from the trace lacks the costs of merged variants.
inline void note_merged_calls(Notes& notes, const ProfileData& profile) {
  std::uint64_t calls = 0;
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::thread) continue;
    for (const Event& event : track.events) {
      if (!event.is_open && track.paths[event.path].variants[event.variant].is_merged) ++calls;
    }
  }
  if (calls != 0)
    add_note(notes, "merged_calls",
             "The trace lacks the cost of {# call} whose shapes keep changing, so the counts "
             "around them are too low.",
             {calls});
}

inline void note_device_overhead(Notes& notes, const ProfileData& profile) {
  if (activity_of_devices(profile).kernels != 0 && profile.producer.empty())
    add_note(notes, "cupti_cost",
             "CUPTI lengthens steps and the gaps between kernels, but not the kernels.");
  for (const DeviceData& device : profile.devices) {
    if (device.scopes == 0) continue;
    String& text =
        add_note(notes, "cuda_scope_cost", "A CUDA scope on GPU {} costs the host {time}.",
                 {device.index, profile.clock.to_ns(device.host_ticks) / device.scopes});
    if (device.empty_pair_ticks != 0)
      fill_in(text, " With no work in it, its events read {time}, which is not subtracted.",
              {profile.clock.to_ns(device.empty_pair_ticks)});
  }
}

LAYERPROF_COLD_END
