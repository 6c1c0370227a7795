// Where the time of a run with steps went, from its start to its end.
#pragma once

#include "layerprof/analysis/tree/engine.hpp"

LAYERPROF_COLD_BEGIN

struct WallPart {
  String name;
  std::uint64_t ns = 0;
  bool is_step = false;
};

struct WallClock {
  explicit WallClock(const ProfileData& profile) : is_of_engine_(is_of_engine(profile)) {
    const WallRecord& wall = profile.wall;
    const ClockData& clock = profile.clock;
    if (wall.last_ticks == 0) return;
    std::uint64_t between_ticks = wall.other_work_ticks;
    for (const TrackData& track : profile.tracks) between_ticks += add_steps(track, clock);

    // An interval can begin after the first step, and after the last.
    const std::uint64_t first_ticks = larger(wall.first_ticks, wall.start_ticks);
    const std::uint64_t last_ticks = larger(wall.last_ticks, first_ticks);
    const std::uint64_t end_ticks = larger(clock.taken_ticks, last_ticks);
    total_ns = clock.to_ns(end_ticks - wall.start_ticks);
    loading_ns = clock.to_ns(first_ticks - wall.start_ticks + wall.loading_ticks);
    warm_up_ns = clock.to_ns(wall.warm_up_ticks);
    unrecorded_ns = clock.to_ns(wall.unrecorded_ticks);
    after_ns = clock.to_ns(end_ticks - last_ticks);

    std::uint64_t known_ns = loading_ns + warm_up_ns + unrecorded_ns + after_ns;
    for (const WallPart& part : steps) known_ns += part.ns;
    // An interval's first gap can have begun before it.
    between_ns = clock.to_ns(between_ticks);
    if (threads == 1) between_ns = smaller(between_ns, minus(total_ns, known_ns));
    known_ns += between_ns;
    idle_ns = minus(total_ns, known_ns);
    has_overlap = threads > 1 && known_ns > total_ns + total_ns / 100;
  }

  bool exists() const noexcept { return total_ns != 0 && !steps.empty(); }

  // In the order of a run, without those of under a thousandth.
  List<WallPart> parts() const {
    constexpr std::size_t most_names = 8;
    List<WallPart> all;
    const auto add = [&](const char* name, std::uint64_t ns, bool is_step = false) {
      if (ns > total_ns / 1000) all.push_back({name, ns, is_step});
    };
    add(is_of_engine_ ? "loading" : "before the first step", loading_ns);
    add("warm-up", warm_up_ns);
    std::uint64_t other_steps_ns = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i < most_names) add(steps[i].name.c_str(), steps[i].ns, true);
      other_steps_ns += i < most_names ? 0 : steps[i].ns;
    }
    add("other steps", other_steps_ns, true);
    add("not recorded", unrecorded_ns);
    add("between steps", between_ns);
    add("idle", idle_ns);
    add("after the last step", after_ns);
    return all;
  }

  std::uint64_t total_ns = 0;
  std::uint64_t loading_ns = 0;  // all the time before the first step, and an engine's later loads
  std::uint64_t warm_up_ns = 0;
  List<WallPart> steps;  // the outermost, by name
  std::uint64_t unrecorded_ns = 0;
  std::uint64_t between_ns = 0;
  std::uint64_t idle_ns = 0;
  std::uint64_t after_ns = 0;
  std::uint32_t threads = 0;  // that ran steps
  bool has_overlap = false;

 private:
  // Gives the ticks between them.
  std::uint64_t add_steps(const TrackData& track, const ClockData& clock) {
    std::uint64_t between_ticks = 0;
    bool has_steps = false;
    for (const PathData& path : track.paths) {
      if (track.kind != TrackKind::thread || !is_wanted_step(track, path, {}) ||
          calls_of(path) == 0)
        continue;
      WallPart* part = steps.begin();
      while (part != steps.end() && part->name != path.name) ++part;
      if (part == steps.end()) part = &steps.push_back({path.name});
      part->ns += clock.to_ns(call_sums_of(path).total_ticks);
      between_ticks += path.sums[Figure::between_ticks];
      has_steps = true;
    }
    threads += has_steps ? 1 : 0;
    return between_ticks;
  }

  bool is_of_engine_;
};

LAYERPROF_COLD_END
