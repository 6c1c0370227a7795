// What a page says of the course of the run: its wall clock, its steps, its memory, and each missed
// deadline.
#include "html/html_data.hpp"

namespace cli {
namespace {

struct Span {
  std::uint64_t begin_ticks = UINT64_MAX;
  std::uint64_t end_ticks = 0;
};

// The statistics know when the run began, even if the trace has lost that.
Span span_of_run(const lp::ProfileData& profile) {
  Span span{lp::earliest_ticks(profile)};
  for (const lp::TrackData& track : profile.tracks) {
    for (const lp::PathData& path : track.paths) {
      for (const lp::VariantData& variant : path.variants) {
        const lp::Times& times = variant.times;
        if (times.calls != 0 && times.first_ticks != lp::unknown_ticks &&
            times.first_begin_ticks != 0)
          span.begin_ticks = std::min(span.begin_ticks, times.first_begin_ticks);
      }
    }
    for (const lp::Event& event : track.events)
      span.end_ticks = std::max(span.end_ticks,
                                lp::is_call(track, event) ? event.end_ticks() : event.begin_ticks);
  }
  span.end_ticks = std::max(span.end_ticks, span.begin_ticks);
  return span;
}

struct MemorySample {
  std::uint64_t ticks;
  double bytes;
  const lp::TrackData* track;
  std::uint32_t path;  // of the innermost call around it, or none
};

// Returns the time from which none is missing, or 0 if they are all there.
std::uint64_t add_samples(std::vector<MemorySample>& samples, const lp::TrackData& track,
                          const lp::PoolData& pool) {
  const auto is_of_pool = [&pool](const lp::PathData& path) {
    return path.kind == lp::PathKind::counter && path.name == pool.counter_name;
  };
  std::uint64_t recorded = 0;
  for (const lp::PathData& path : track.paths)
    recorded += is_of_pool(path) ? path.counter.samples : 0;
  if (recorded == 0) return 0;
  const std::size_t earlier = samples.size();
  const lp::List<lp::Nesting> nesting = lp::nesting_of(track, track.events);
  for (const lp::Event& event : track.events) {
    if (!is_of_pool(track.paths[event.path])) continue;
    const std::uint32_t call = lp::call_at(track, nesting, event.begin_ticks);
    samples.push_back({event.begin_ticks, lp::bit_cast<double>(event.payload), &track,
                       call == lp::none ? lp::none : track.events[call].path});
  }
  if (samples.size() - earlier >= recorded) return 0;
  std::uint64_t last_ticks = 0;
  for (const lp::PathData& path : track.paths)
    last_ticks = std::max(last_ticks, is_of_pool(path) ? path.counter.last_ticks : 0);
  return samples.size() == earlier ? last_ticks : samples[earlier].ticks;
}

// At most three thousand: the highest, the lowest and the last of each stretch.
std::vector<MemorySample> thinned(const std::vector<MemorySample>& samples) {
  std::vector<MemorySample> kept;
  const auto stretch = static_cast<std::ptrdiff_t>(samples.size() / 1000 + 1);
  for (auto first = samples.begin(); first != samples.end();) {
    const auto end = first + std::min(stretch, samples.end() - first);
    const auto by_bytes = [](const MemorySample& a, const MemorySample& b) {
      return a.bytes < b.bytes;
    };
    for (const auto sample : std::set{std::min_element(first, end, by_bytes),
                                      std::max_element(first, end, by_bytes), end - 1})
      kept.push_back(*sample);
    first = end;
  }
  return kept;
}

// The innermost call at evenly spaced moments, given where it changes.
Json running_json(const lp::TrackData& track, const Span& run, const lp::ProfileData& profile,
                  const PageTables& tables) {
  constexpr std::uint64_t moments = 3000;
  const lp::List<lp::Nesting> nesting = lp::nesting_of(track, track.events);
  Json changes = Json::array();
  std::optional<std::uint32_t> last_path;
  for (std::uint64_t i = 0; i < moments; ++i) {
    const std::uint64_t ticks =
        lp::share_of(layerprof::Count(run.end_ticks - run.begin_ticks), i, moments).value();
    const std::uint32_t call = lp::call_at(track, nesting, run.begin_ticks + ticks);
    const std::uint32_t path = call == lp::none ? lp::none : track.events[call].path;
    if (std::exchange(last_path, path) == path) continue;
    const std::string name = lp::path_name(track, path);
    changes.push_back({{"ns", profile.clock.to_ns(ticks)},
                       {"path", lp::short_path(name)},
                       {"link", tables.link_to(name)}});
  }
  return changes;
}

Json pool_json(const lp::PoolData& pool, const lp::ProfileData& profile, const PageTables& tables) {
  const Span run = span_of_run(profile);
  const auto ns_at = [&](std::uint64_t ticks) {
    return profile.clock.to_ns(std::clamp(ticks, run.begin_ticks, run.end_ticks) - run.begin_ticks);
  };
  std::vector<MemorySample> samples;
  std::uint64_t whole_since_ticks = 0;
  const lp::TrackData* busiest = nullptr;
  std::size_t most_samples = 0;
  for (const lp::TrackData& track : profile.tracks) {
    const std::size_t earlier = samples.size();
    whole_since_ticks = std::max(whole_since_ticks, add_samples(samples, track, pool));
    if (samples.size() - earlier > most_samples) busiest = &track;
    most_samples = std::max(most_samples, samples.size() - earlier);
  }
  std::stable_sort(samples.begin(), samples.end(),
                   [](const MemorySample& a, const MemorySample& b) { return a.ticks < b.ticks; });

  Json points = Json::array();
  for (const MemorySample& sample : thinned(samples)) {
    const std::string path = lp::path_name(*sample.track, sample.path);
    points.push_back({{"ns", ns_at(sample.ticks)},
                      {"bytes", sample.bytes},
                      {"path", lp::short_path(path)},
                      {"link", tables.link_to(path)}});
  }
  return {{"name", lp::printable(pool.name)},
          {"peakBytes", pool.peak_bytes},
          {"endNs", ns_at(run.end_ticks)},
          {"wholeSinceNs", whole_since_ticks == 0 ? Json() : Json(ns_at(whole_since_ticks))},
          {"points", points},
          {"running",
           busiest == nullptr ? Json::array() : running_json(*busiest, run, profile, tables)}};
}

// The recorder keeps only the slowest few. The trace has the others, unless it has dropped them.
void add_traced_misses(std::vector<layerprof::MissedStep>& misses, const lp::TrackData& track,
                       std::uint32_t position, const lp::ProfileData& profile) {
  constexpr std::size_t most_misses = 1000;
  const lp::PathData& path = track.paths[position];
  const lp::HeldSteps held = lp::held_steps(profile, lp::text_of(path.name));
  std::vector<std::size_t> late;
  for (std::size_t i = 0; i < held.steps.size(); ++i) {
    const lp::Event& call = held.steps[i].call();
    if (held.steps[i].track == &track && call.path == position &&
        call.ticks() > path.deadline_ticks)
      late.push_back(i);
  }
  // The path has only its latest deadline, so where that has changed it cannot tell which missed.
  const auto has_other_deadline = [&](const lp::MissedStepData& kept) {
    return kept.path == position && kept.deadline_ticks != path.deadline_ticks;
  };
  if (late.size() > path.missed_deadlines ||
      std::any_of(track.kept_steps.begin(), track.kept_steps.end(), has_other_deadline))
    return;
  std::stable_sort(late.begin(), late.end(), [&held](std::size_t a, std::size_t b) {
    return held.steps[a].call().ticks() > held.steps[b].call().ticks();
  });
  late.resize(std::min(late.size(), most_misses));

  for (const std::size_t i : late) {
    const lp::Event& call = held.steps[i].call();
    const std::uint64_t number = held.first_number() + i;
    const auto is_this = [&](const lp::MissedStepData& kept) {
      return kept.path == position && kept.number == number;
    };
    if (std::any_of(track.kept_steps.begin(), track.kept_steps.end(), is_this)) continue;
    lp::MissedStepData step{position, number, call.begin_ticks, call.ticks(), path.deadline_ticks,
                            true};
    for (const lp::Event* event = &call;
         event != track.events.end() && event->begin_ticks < call.end_ticks(); ++event) {
      if (lp::is_call(track, *event)) step.events.push_back(*event);
    }
    misses.push_back(lp::explain(step, track, profile.clock));
  }
}

// At most two thousand: the quickest and the slowest of each stretch.
Json step_points_json(const lp::HeldSteps& held, const lp::ClockData& clock) {
  const auto by_time = [](const lp::HeldStep& a, const lp::HeldStep& b) {
    return a.call().ticks() < b.call().ticks();
  };
  Json points = Json::array();
  const auto stretch = static_cast<std::ptrdiff_t>(held.steps.size() / 1000 + 1);
  for (const lp::HeldStep* first = held.steps.begin(); first != held.steps.end();) {
    const lp::HeldStep* end = first + std::min(stretch, held.steps.end() - first);
    for (const lp::HeldStep* step :
         std::set{std::min_element(first, end, by_time), std::max_element(first, end, by_time)}) {
      const auto position = static_cast<std::uint64_t>(step - held.steps.begin());
      points.push_back({held.first_number() + position, clock.to_ns(step->call().ticks())});
    }
    first = end;
  }
  return points;
}

}  // namespace

Json wall_json(const lp::ProfileData& profile) {
  const lp::WallClock wall(profile);
  Json parts = Json::array();
  if (!wall.exists() || wall.has_overlap) return parts;
  for (const lp::WallPart& part : wall.parts())
    parts.push_back(
        {{"name", lp::printable(part.name)}, {"ns", part.ns}, {"isStep", part.is_step}});
  return parts;
}

Json steps_json(const lp::ProfileData& profile, const PageTables& tables) {
  Json all = Json::array();
  for (const std::string& label : tables.step_labels()) {
    const lp::HeldSteps held = lp::held_steps(profile, lp::text_of(label));
    if (held.steps.size() < 3) continue;
    const lp::HeldStep& last = held.steps.back();
    all.push_back(
        {{"label", lp::printable(label)},
         {"count", held.first_number() + held.steps.size()},
         {"firstHeld", held.first_number()},
         {"deadlineNs", profile.clock.to_ns(last.track->paths[last.call().path].deadline_ticks)},
         {"points", step_points_json(held, profile.clock)}});
  }
  return all;
}

Json pools_json(const lp::ProfileData& profile, const PageTables& tables) {
  Json pools = Json::array();
  for (const lp::PoolData& pool : profile.pools) pools.push_back(pool_json(pool, profile, tables));
  return pools;
}

Json misses_json(const lp::ProfileData& profile, const PageTables& tables) {
  const lp::List<layerprof::MissedStep> kept = lp::missed_steps_of(profile);
  std::vector<layerprof::MissedStep> misses(kept.begin(), kept.end());
  std::uint64_t count = 0;
  for (const lp::TrackData& track : profile.tracks) {
    for (std::uint32_t i = 0; i < lp::count_of(track.paths); ++i) {
      count += track.paths[i].missed_deadlines;
      if (track.paths[i].missed_deadlines != 0) add_traced_misses(misses, track, i, profile);
    }
  }
  std::stable_sort(misses.begin(), misses.end(),
                   [](const auto& a, const auto& b) { return a.duration_ns > b.duration_ns; });

  Json listed = Json::array();
  for (const layerprof::MissedStep& miss : misses) {
    Json culprits = Json::array();
    for (const layerprof::MissedStep::Layer& layer : miss.layers) {
      const std::string path = layer.path + (layer.path == miss.path ? "/(unattributed)" : "");
      culprits.push_back({{"path", lp::printable(path)},
                          {"ns", layer.self_ns},
                          {"usualNs", layer.usual_self_ns},
                          {"link", tables.link_to(path)}});
    }
    listed.push_back({{"path", lp::printable(miss.path)},
                      {"number", miss.number},
                      {"ns", miss.duration_ns},
                      {"deadlineNs", miss.deadline_ns},
                      {"culprits", culprits}});
  }
  return {{"count", count}, {"listed", listed}};
}

}  // namespace cli
