#include "read/steps.hpp"

#include <layerprof/analysis/steps/step_profile.hpp>

#include <map>

namespace cli {
namespace {

void name_steps(lp::ProfileData& profile, const std::string& pattern) {
  const auto can_be_step = [](lp::PathKind kind) {
    return kind == lp::PathKind::scope || kind == lp::PathKind::step ||
           kind == lp::PathKind::function;
  };
  std::set<std::string> names;
  for (const lp::TrackData& track : profile.tracks) {
    for (const lp::PathData& path : track.paths) {
      if (can_be_step(path.kind)) names.insert(path.name);
    }
  }
  names = step_names_among(names, pattern);
  const auto choose = [&](const std::string& name, lp::PathKind& kind) {
    if (can_be_step(kind) && names.count(name) != 0) {
      kind = lp::PathKind::step;
    } else if (kind == lp::PathKind::step) {
      kind = lp::PathKind::scope;
    }
  };
  for (lp::TrackData& track : profile.tracks) {
    for (lp::PathData& path : track.paths) {
      choose(path.name, path.kind);
      for (lp::PlaceRecord<lp::String>& row : path.place) choose(row.name, row.kind);
    }
  }
}

lp::List<lp::HeldStep> first_steps(const lp::ProfileData& profile, const StepOptions& options) {
  lp::List<lp::HeldStep> steps = lp::held_steps(profile, {}).steps;
  // Each process of a merged profile has its own main thread, and its own warm-up.
  std::map<std::pair<std::uint32_t, std::string>, std::size_t> seen;
  std::size_t most_steps = 0;
  steps.remove_if([&](const lp::HeldStep& step) {
    const std::size_t count = ++seen[{step.track->is_main ? step.track->id : 0,
                                      lp::label_of(step.track->paths[step.call().path])}];
    most_steps = std::max(most_steps, count);
    return count > options.warmup_steps;
  });
  require_steps_after_warm_up(most_steps, options);
  return steps;
}

// A track with only the events that were not made for the steps. Its statistics are unchanged.
lp::TrackData without_steps(const lp::ProfileData& profile, std::size_t position,
                            const lp::StepCalls& steps) {
  const lp::TrackData& source = profile.tracks[position];
  lp::TrackData track{source, source.paths, {}};
  for (std::uint32_t i = 0; i < lp::count_of(source.events); ++i) {
    if (!steps.is_in_step(position, i) && !source.events[i].is_open)
      track.events.push_back(source.events[i]);
  }
  for (const lp::Event& event : source.off_stack_events) {
    const bool is_under_call = source.paths[event.path].parent != lp::none;
    if (!is_under_call || !steps.is_in_step({event.begin_ticks, source.id}))
      track.off_stack_events.push_back(event);
  }
  return track;
}

// No event has a path's sums, so the calls that are left get their share of them. The time of the
// steps that are gone becomes warm-up.
void share_out_sums(const lp::TrackData& before, lp::TrackData& track, lp::WallRecord& wall) {
  using lp::Figure;
  for (std::size_t i = 0; i < track.paths.size(); ++i) {
    const lp::PathData& whole = before.paths[i];
    lp::PathData& path = track.paths[i];
    for (const Figure figure : {Figure::between_ticks, Figure::barrier_ticks})
      path.sums[figure] = lp::share_of(layerprof::Count(whole.sums[figure]), lp::calls_of(path),
                                       lp::calls_of(whole))
                              .value();
    if (track.kind != lp::TrackKind::thread || !lp::is_wanted_step(track, path, {})) continue;
    wall.warm_up_ticks +=
        lp::minus(lp::call_sums_of(whole).total_ticks + whole.sums[Figure::between_ticks],
                  lp::call_sums_of(path).total_ticks + path.sums[Figure::between_ticks]);
  }
}

// Works out the figures again, from the calls that were not made for the first steps.
void leave_out_first_steps(lp::ProfileData& profile, const StepOptions& options) {
  if (profile.dropped_events != 0)
    throw Failure(
        "its trace lacks its earliest events, so no steps can be left out; record it again with "
        "LAYERPROF_WARMUP_STEPS");
  const lp::StepCalls warm_up(profile, first_steps(profile, options));
  lp::List<lp::TrackData> tracks;
  for (std::size_t i = 0; i < profile.tracks.size(); ++i)
    tracks.push_back(without_steps(profile, i, warm_up));
  const lp::ChargedEvents charged(tracks);
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    lp::TrackData& track = tracks[i];
    lp::List<lp::Event> true_events;
    if (track.stream != 0) true_events = std::exchange(track.events, charged.of(track));
    lp::recount_from_events(track);
    if (track.stream != 0) track.events = std::move(true_events);
    share_out_sums(profile.tracks[i], track, profile.wall);
    lp::drop_unused_paths(track);
  }
  profile.lacks_kernels = lp::lacks_any_kernel(profile);
  profile.tracks = std::move(tracks);
  for (lp::DeviceData& device : profile.devices) lp::recount_activity(device, profile);
  profile.clock.first_use_ticks = 0;
  profile.functions.clear();
  profile.schedule.warmup_steps += options.warmup_steps;
  profile.remarks.push_back(
      "The figures were worked out again from the trace, which has no memory, no deadlines, no "
      "samples, and no cost for calls whose shapes keep changing.");
}

}  // namespace

std::set<std::string> step_names_among(const std::set<std::string>& names,
                                       const std::string& pattern) {
  std::set<std::string> whole;
  std::set<std::string> in_part;
  for (const std::string& name : names) {
    lp::for_each_part(lp::text_of(pattern), '|', [&](lp::Text glob) {
      if (lp::matches_glob(glob, lp::text_of(name))) whole.insert(name);
    });
    if (lp::mentions(name, pattern.c_str())) in_part.insert(name);
  }
  if (in_part.empty())
    throw Failure("no call's name fits --step-name " + lp::in_quotes(pattern) +
                  "; --view flat lists the names");
  return whole.empty() ? in_part : whole;
}

void require_steps_after_warm_up(std::size_t most_steps, const StepOptions& options) {
  if (options.warmup_steps == 0 || most_steps > options.warmup_steps) return;
  if (most_steps == 0)
    throw Failure("it has no steps to leave out; --step-name says which calls are steps");
  throw Failure("it has only " + lp::counted(most_steps, "step") +
                ", so --warmup-steps would leave none");
}

void apply_step_options(lp::ProfileData& profile, const StepOptions& options) {
  if (!options.name.empty()) name_steps(profile, options.name);
  if (options.warmup_steps != 0) leave_out_first_steps(profile, options);
}

}  // namespace cli
