// The profile of a single step, rebuilt from the trace or from what was kept of a missed one.
#pragma once

#include "layerprof/analysis/steps/charged_events.hpp"
#include "layerprof/hosted/device/busy_time.hpp"
#include "layerprof/profile/steps.hpp"

LAYERPROF_COLD_BEGIN

// Leaves out the rows above the step, which the profile of one step does not have.
inline void start_place_at_step(PathData& path, const std::string& step_name) {
  List<PlaceRecord<String>> place = path.place;
  bool is_above_step = true;
  place.remove_if([&](const PlaceRecord<String>& row) {
    return is_above_step = is_above_step && !(is_step(row.kind) && row.name == step_name);
  });
  if (!place.empty()) path.place = std::move(place);
}

// Finds the calls that were made for some steps: on their threads, on the workers that adopted them
// or a scope in them, on the workers that adopted theirs, and so on.
class StepCalls {
 public:
  // The steps are in the order that they began. There is at least one.
  StepCalls(const ProfileData& whole, const List<HeldStep>& steps)
      : whole_(whole), step_(steps[0]) {
    List<Adoption> adoptions;
    for (const TrackData& track : whole.tracks) {
      Thread& thread = threads_.emplace_back();
      if (track.kind != TrackKind::thread) continue;
      thread.nesting = nesting_of(track, track.events);
      thread.owners.resize(track.events.size());
      for (const HeldStep& step : steps) {
        if (&track == step.track) thread.owners[step.event] = Owner::step;
      }
      for (std::uint32_t i = 0; i < count_of(track.events); ++i) {
        const Event& event = track.events[i];
        if (event.origin.track != 0 && is_foreign_adoption(track.paths[event.path]))
          adoptions.push_back({&event, count_of(threads_) - 1, i});
      }
    }
    // A context is taken before it is adopted, so in this order its owner is known by then.
    stable_sort(adoptions, [](const Adoption& a, const Adoption& b) {
      return a.event->origin.ticks < b.event->origin.ticks;
    });
    for (const Adoption& one : adoptions) {
      threads_[one.track].owners[one.position] =
          is_in_step(one.event->origin) ? Owner::step : Owner::other;
    }
  }

  // Whether the call that was open then and there was made for one of the steps.
  bool is_in_step(const Origin& origin) const {
    if (origin.ticks < step_.call().begin_ticks) return false;
    for (std::size_t i = 0; i < threads_.size(); ++i) {
      const TrackData& track = whole_.tracks[i];
      if (track.id != origin.track || track.kind != TrackKind::thread) continue;
      return is_owned(threads_[i], call_at(track, threads_[i].nesting, origin.ticks));
    }
    return false;
  }

  // Whether that event of the track at `position` was made for one of the steps.
  bool is_in_step(std::size_t position, std::uint32_t event) const {
    const TrackData& track = whole_.tracks[position];
    return track.kind == TrackKind::thread ? is_owned(threads_[position], event)
                                           : is_in_step(track.events[event].origin);
  }

  // A thread's part of the step, if there is only one.
  TrackData part_of(std::size_t position) const {
    const TrackData& source = whole_.tracks[position];
    TrackData track{source, source.paths, {}};
    List<bool> is_top(source.paths.size());
    for (std::uint32_t i = 0; i < count_of(source.events); ++i) {
      const Event& event = source.events[i];
      const Thread& thread = threads_[position];
      if (event.is_open ||
          !(is_call(source, event) ? is_owned(thread, i) : is_during_step(source, event)))
        continue;
      track.events.push_back(event);
      if (is_call(source, event) && !is_owned(thread, thread.nesting[i].parent))
        is_top[event.path] = true;
    }
    for (const Event& event : source.off_stack_events) {
      if (is_during_step(source, event) && event.begin_ticks != step_.call().end_ticks() &&
          is_inside(source, event.path, step_.call().path))
        track.off_stack_events.push_back(event);
    }
    recount_from_events(track);
    for (std::size_t i = 0; i < track.paths.size(); ++i) {
      if (is_top[i] || is_foreign_adoption(track.paths[i])) track.paths[i].parent = none;
      start_place_at_step(track.paths[i], step_.track->paths[step_.call().path].name);
    }
    drop_unused_paths(track);
    return track;
  }

 private:
  enum class Owner : std::uint8_t { as_around_it, step, other };

  struct Thread {
    List<Nesting> nesting;
    List<Owner> owners;
  };

  struct Adoption {
    const Event* event;
    std::uint32_t track;
    std::uint32_t position;
  };

  static bool is_owned(const Thread& thread, std::uint32_t call) noexcept {
    while (call != none && thread.owners[call] == Owner::as_around_it)
      call = thread.nesting[call].parent;
    return call != none && thread.owners[call] == Owner::step;
  }

  bool is_during_step(const TrackData& track, const Event& event) const noexcept {
    return &track == step_.track && event.begin_ticks >= step_.call().begin_ticks &&
           event.begin_ticks <= step_.call().end_ticks();
  }

  const ProfileData& whole_;
  const HeldStep step_;   // the first
  List<Thread> threads_;  // by track
};

// What the step launched on a device's track, whose paths begin as the thread's do.
inline TrackData launched_by(const HeldStep& step, const StepCalls& calls, const TrackData& source,
                             const List<Event>& events) {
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
  for (const Event& event : events) {
    if (is_in_step[event.path] && calls.is_in_step(event.origin)) track.events.push_back(event);
  }
  recount_from_events(track);
  drop_unused_paths(track);
  return track;
}

// A profile with the same program, machine and clock, and no tracks.
inline ProfileData setting_of(const ProfileData& whole) {
  ProfileData setting;
  setting.program = whole.program;
  setting.environment = whole.environment;
  setting.engine = whole.engine;
  setting.traits = whole.traits;
  setting.clock = whole.clock;
  setting.clock.first_use_ticks = 0;  // which is the whole run's
  setting.peaks = whole.peaks;
  setting.gpu_peaks = whole.gpu_peaks;
  setting.devices = whole.devices;
  setting.producer = whole.producer;
  setting.remarks = whole.remarks;
  setting.lacks_kernels = lacks_any_kernel(whole);
  setting.is_in_command = whole.is_in_command;
  return setting;
}

// Narrows the device's activity to the calls that `part` holds.
inline void recount_activity(DeviceData& device, ProfileData& part) {
  struct EventOfPath {
    const Event* event;
    PathData* path;
  };
  List<EventOfPath> all;
  for (TrackData& track : part.tracks) {
    if (!has_work_of(track, device.index)) continue;
    for (const Event& event : track.events) {
      PathData& path = track.paths[event.path];
      if (track.kind == TrackKind::stream || is_kernel(path.kind)) all.push_back({&event, &path});
    }
  }
  stable_sort(all, [](const EventOfPath& a, const EventOfPath& b) {
    return a.event->begin_ticks < b.event->begin_ticks;
  });

  DeviceMeter<2> meter;
  DeviceActivity& activity = meter.activity;
  activity.empty_pair_ticks = device.empty_pair_ticks;
  if (device.was_timed())
    activity.host_ticks = device.host_ticks / (device.scopes + device.kernels) * all.size();
  for (const auto& [event, path] : all) {
    const DeviceWork work =
        traced_work({event->begin_ticks, event->end_ticks()}, event->origin, is_kernel(path->kind));
    const std::uint64_t gap_ticks = meter.add(work, part.clock.ticks_per_second);
    if (work.is_kernel) path->sums[Figure::gap_ticks] += gap_ticks;
  }
  static_cast<DeviceActivity&>(device) = activity;
}

inline ProfileData profile_of(const ProfileData& whole, const HeldStep& step) {
  const StepCalls calls(whole, {step});
  const ChargedEvents charged(whole.tracks);
  ProfileData part = setting_of(whole);
  for (std::size_t i = 0; i < whole.tracks.size(); ++i) {
    const TrackData& track = whole.tracks[i];
    part.tracks.push_back(track.kind == TrackKind::thread
                              ? calls.part_of(i)
                              : launched_by(step, calls, track, charged.of(track)));
  }
  for (DeviceData& device : part.devices) recount_activity(device, part);
  return part;
}

inline ProfileData profile_of(const ProfileData& whole, const TrackData& source,
                              const MissedStepData& step) {
  ProfileData kept = setting_of(whole);
  TrackData& track = kept.tracks.push_back({source, source.paths, step.events});
  if (step.is_whole && !step.events.empty()) return profile_of(kept, {&track, 0});
  track.events.clear();
  recount_from_sums(track, step);
  track.paths[step.path].parent = none;
  for (PathData& path : track.paths) start_place_at_step(path, source.paths[step.path].name);
  drop_unused_paths(track);
  return kept;
}

LAYERPROF_COLD_END
