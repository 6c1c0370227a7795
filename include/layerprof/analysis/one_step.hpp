// The profile of a single step, rebuilt from the trace.
#pragma once

#include "layerprof/analysis/calls.hpp"
#include "layerprof/base/display.hpp"
#include "layerprof/base/settings.hpp"

LAYERPROF_COLD_BEGIN

constexpr const char* step_choices =
    "a number from 0, last or slowest, each with an optional step name in front, as in decode:17";

inline bool is_step_choice(Text choice) noexcept {
  const Text which = split_at_last_colon(choice).tail;
  return whole_number(which).has_value() || is_word(which, "last") || is_word(which, "slowest");
}

struct HeldStep {
  const TrackData* track;
  std::uint32_t event;

  const Event& call() const noexcept { return track->events[event]; }
};

// Whether the path is a step of this name, or with no name given, an outermost step.
inline bool is_wanted_step(const TrackData& track, const PathData& path, Text name) {
  if (path.kind != PathKind::step) return false;
  if (name.size != 0) return is_word(name, path.name.c_str());
  for (std::uint32_t outer = path.parent; outer != none; outer = track.paths[outer].parent) {
    if (track.paths[outer].kind == PathKind::step) return false;
  }
  return true;
}

// The time from which the track has lost no event. A ring loses events in the order that they
// ended.
inline std::uint64_t whole_since_ticks(const TrackData& track) noexcept {
  std::uint64_t recorded = 0;
  for (const PathData& path : track.paths) recorded += path.counter.samples + calls_of(path);
  std::uint64_t held = track.off_stack_events.size();
  std::uint64_t first_end_ticks = UINT64_MAX;
  for (const Event& event : track.events) {
    if (event.is_open) continue;
    ++held;
    first_end_ticks =
        smaller(first_end_ticks, is_call(track, event) ? event.end_ticks() : event.begin_ticks);
  }
  return held < recorded ? first_end_ticks : 0;
}

// The steps from when on every thread's are all there, in order, so that they can be numbered.
// `recorded` has the earlier ones too.
inline List<HeldStep> held_steps(const ProfileData& profile, Text name, Times& recorded) {
  std::uint64_t since_ticks = 0;
  List<HeldStep> steps;
  for (const TrackData& track : profile.tracks) {
    const std::uint64_t calls_before = recorded.calls;
    for (const PathData& path : track.paths) {
      if (!is_wanted_step(track, path, name)) continue;
      for (const VariantData& variant : path.variants) add_times(recorded, variant.times);
    }
    if (recorded.calls == calls_before) continue;
    if (profile.dropped_events != 0) since_ticks = larger(since_ticks, whole_since_ticks(track));
    for (std::uint32_t i = 0; i < count_of(track.events); ++i) {
      const Event& event = track.events[i];
      if (!event.is_open && is_wanted_step(track, track.paths[event.path], name))
        steps.push_back({&track, i});
    }
  }
  steps.remove_if(
      [since_ticks](const HeldStep& step) { return step.call().begin_ticks < since_ticks; });
  stable_sort(steps, [](const HeldStep& a, const HeldStep& b) {
    return a.call().begin_ticks < b.call().begin_ticks;
  });
  return steps;
}

// What the step launched on a device's track, whose paths begin as the thread's do.
inline TrackData launched_by(const HeldStep& step, const TrackData& source) {
  const TrackData& thread = *step.track;
  const Event& call = step.call();
  const auto repeats_step = [&](std::uint32_t path, const TrackData& track) {
    std::uint32_t original = call.path;
    while (path != none && original != none &&
           track.paths[path].name == thread.paths[original].name &&
           track.paths[path].index == thread.paths[original].index) {
      path = track.paths[path].parent;
      original = thread.paths[original].parent;
    }
    return path == none && original == none;
  };

  TrackData track{source, source.paths, {}};
  List<bool> is_in_step(source.paths.size());
  for (std::uint32_t i = 0; i < count_of(source.paths); ++i) {
    const std::uint32_t parent = source.paths[i].parent;
    if (repeats_step(i, source)) track.paths[i].parent = none;
    is_in_step[i] = repeats_step(i, source) || (parent != none && is_in_step[parent]);
  }
  for (const Event& event : source.events) {
    const Origin& origin = event.origin;
    if (is_in_step[event.path] && origin.track == thread.id && origin.ticks >= call.begin_ticks &&
        origin.ticks < call.end_ticks()) {
      track.events.push_back(event);
    }
  }
  recount_from_events(track);
  drop_unused_paths(track);
  return track;
}

// The part of a worker's track that it ran for the step.
inline TrackData adopted_from(const HeldStep& step, const TrackData& source) {
  const Event& call = step.call();
  const std::string& step_name = step.track->paths[call.path].name;
  TrackData track{source, source.paths, {}};
  List<std::uint32_t> adoptions;
  const Event* adoption = nullptr;
  for (const Event& event : source.events) {
    const Origin& origin = event.origin;
    if (adoption != nullptr && is_call(source, event) && encloses(source, *adoption, event)) {
      track.events.push_back(event);
    } else if (!event.is_open && origin.track == step.track->id &&
               origin.ticks >= call.begin_ticks && origin.ticks < call.end_ticks()) {
      adoption = &event;
      track.events.push_back(event);
      adoptions.push_back(event.path);
    }
  }
  recount_from_events(track);
  for (const std::uint32_t path : adoptions) {
    bool is_above_step = true;
    track.paths[path].parent = none;
    track.paths[path].place = source.paths[path].place;
    track.paths[path].place.remove_if([&](const PlaceRecord<String>& row) {
      return is_above_step = is_above_step && !(is_step(row.kind) && row.name == step_name);
    });
    if (track.paths[path].place.empty()) track.paths[path].place = source.paths[path].place;
  }
  drop_unused_paths(track);
  return track;
}

// A profile with the same program, machine and clock, and no tracks.
inline ProfileData setting_of(const ProfileData& whole) {
  ProfileData setting;
  setting.program = whole.program;
  setting.environment = whole.environment;
  setting.clock = whole.clock;
  setting.peaks = whole.peaks;
  setting.devices = whole.devices;
  return setting;
}

// Narrows the device's activity to the calls that `part` holds.
inline void recount_activity(DeviceData& device, const ProfileData& part) {
  List<Event> calls;
  for (const TrackData& track : part.tracks) {
    if (track.kind == TrackKind::stream && track.device == device.index) calls.append(track.events);
  }
  stable_sort(calls, [](const Event& a, const Event& b) { return a.begin_ticks < b.begin_ticks; });

  device.host_ticks = device.scopes == 0 ? 0 : device.host_ticks / device.scopes * calls.size();
  device.scopes = calls.size();
  device.busy_ticks = device.last_end_ticks = 0;
  device.first_launch_ticks = UINT64_MAX;
  for (const Event& call : calls) {
    const std::uint64_t end_ticks = larger(call.end_ticks(), device.last_end_ticks);
    device.busy_ticks += end_ticks - larger(call.begin_ticks, device.last_end_ticks);
    device.last_end_ticks = end_ticks;
    device.first_launch_ticks = smaller(device.first_launch_ticks, call.origin.ticks);
  }
}

inline ProfileData profile_of(const ProfileData& whole, const HeldStep& step) {
  const TrackData& source = *step.track;
  TrackData track{source, source.paths, {step.call()}};
  for (std::uint32_t i = step.event + 1; i < count_of(source.events); ++i) {
    const Event& event = source.events[i];
    const bool is_in_step = is_call(source, event) ? encloses(source, step.call(), event)
                                                   : event.begin_ticks <= step.call().end_ticks();
    if (!is_in_step) break;
    track.events.push_back(event);
  }
  for (const Event& event : source.off_stack_events) {
    if (is_inside(source, event.path, step.call().path) &&
        event.begin_ticks >= step.call().begin_ticks &&
        event.begin_ticks < step.call().end_ticks()) {
      track.off_stack_events.push_back(event);
    }
  }
  recount_from_events(track);
  track.paths[step.call().path].parent = none;
  drop_unused_paths(track);

  ProfileData part = setting_of(whole);
  part.tracks.push_back(std::move(track));
  for (const TrackData& other : whole.tracks) {
    if (&other == &source) continue;
    part.tracks.push_back(other.kind == TrackKind::thread ? adopted_from(step, other)
                                                          : launched_by(step, other));
  }
  for (DeviceData& device : part.devices) recount_activity(device, part);
  return part;
}

struct OneStep {
  ProfileData profile;
  String title;    // which step it is
  String problem;  // or why there is none
};

// Finds a step that the ring has lost but that was kept as a miss. The title is empty if there is
// none.
template <class IsWanted>
OneStep kept_step(const ProfileData& profile, Text name, IsWanted is_wanted) {
  for (const TrackData& track : profile.tracks) {
    for (const MissedStepData& step : track.kept_steps) {
      if (!is_wanted(step) || !step.is_whole || step.events.empty() ||
          !is_wanted_step(track, track.paths[step.path], name))
        continue;
      ProfileData kept = setting_of(profile);
      const TrackData& alone = kept.tracks.push_back({track, track.paths, step.events});
      return {profile_of(kept, {&alone, 0}),
              concat({"Only step ", integer_text(step.number), ", which missed its deadline."}),
              {}};
    }
  }
  return {};
}

// Steps are numbered from 0 among those that were recorded.
inline OneStep one_step(const ProfileData& profile, const std::string& choice) {
  const auto [name, which] = split_at_last_colon(text_of(choice));
  Times all;
  const List<HeldStep> steps = held_steps(profile, name, all);
  bool holds_slowest = false;
  const std::uint64_t rounding_ticks = profile.clock.ticks_per_second > ns_per_second
                                           ? ns_to_ticks(1, profile.clock.ticks_per_second)
                                           : 0;
  for (const HeldStep& step : steps)
    holds_slowest |= step.call().ticks() + rounding_ticks >= all.max_ticks;
  const bool wants_lost_slowest = is_word(which, "slowest") && !holds_slowest;
  const Count wanted_number = whole_number(which);
  OneStep kept = kept_step(profile, name, [&](const MissedStepData& step) {
    return wants_lost_slowest
               ? step.ticks == all.max_ticks
               : wanted_number == step.number && step.number + steps.size() < all.calls;
  });
  if (!kept.title.empty()) return kept;

  const auto recorded = larger<std::uint64_t>(all.calls, steps.size());
  const String missing = concat({"there is no step ", in_quotes(choice), ": "});
  if (recorded == 0) return {{}, {}, concat({missing, "no such step was recorded"})};
  if (steps.empty())
    return {{}, {}, concat({missing, "the trace holds none whole; see LAYERPROF_TRACE_EVENTS"})};

  const std::uint64_t first = recorded - steps.size();
  std::uint64_t number = is_word(which, "last") ? recorded - 1 : whole_number(which).value();
  if (is_word(which, "slowest")) {
    std::size_t slowest = 0;
    for (std::size_t i = 1; i < steps.size(); ++i) {
      if (steps[i].call().ticks() > steps[slowest].call().ticks()) slowest = i;
    }
    number = first + slowest;
  }
  const String held =
      concat({"the trace holds steps ", integer_text(first), " to ", integer_text(recorded - 1)});
  if (number < first || number >= recorded) return {{}, {}, missing + held};
  const HeldStep& step = steps[static_cast<std::size_t>(number - first)];
  String title = concat({"Only step ", integer_text(number), "; ", held, '.'});
  if (is_word(which, "slowest") && !holds_slowest) {
    title += concat({" It is the slowest of those. An earlier one took ",
                     duration_text(profile.clock.to_ns(all.max_ticks)), '.'});
  }
  return {profile_of(profile, step), title, {}};
}

LAYERPROF_COLD_END
