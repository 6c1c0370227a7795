#include "aggregate.hpp"

#include <layerprof/analysis/calls.hpp>
#include <layerprof/base/settings.hpp>

#include <algorithm>
#include <map>
#include <tuple>

#include "saved_profile.hpp"

namespace cli {
namespace {

// Its name, index and kind.
lp::PathData path_of(const EventKind& kind) {
  lp::PathData path;
  path.name = kind.name;
  path.op = kind.details.op;
  path.kind = kind.is_sample  ? lp::PathKind::counter
              : kind.is_async ? lp::PathKind::async
                              : lp::PathKind::scope;

  const bool is_pytorch_step = kind.name.rfind("ProfilerStep#", 0) == 0;
  const bool is_onnx_runtime_step = kind.name == "model_run";
  if (is_pytorch_step) path.name = "ProfilerStep";
  if (path.kind == lp::PathKind::scope &&
      (is_pytorch_step || is_onnx_runtime_step || kind.category == "step"))
    path.kind = lp::PathKind::step;

  const std::size_t bracket = kind.name.rfind('[');
  if (kind.variant_id == lp::none || bracket == std::string::npos || kind.name.back() != ']')
    return path;
  const layerprof::Count index =
      lp::whole_number({kind.name.data() + bracket + 1, kind.name.size() - bracket - 2});
  if (!index.has_value() || index.value() > INT64_MAX) return path;
  path.name.resize(bracket);
  path.index = static_cast<std::int64_t>(index.value());
  return path;
}

// Takes one lane's events, in order.
class TrackBuilder {
 public:
  TrackBuilder(lp::TrackData& track, const std::vector<EventKind>& kinds)
      : track_(track), kinds_(kinds) {}

  void add(lp::Event event, std::uint32_t kind_number) {
    const EventKind& kind = kinds_[kind_number];
    const bool nests = !kind.is_sample && !kind.is_async;
    if (nests) close_those_not_around(event);
    const auto [path, variant] =
        place_of(nests && !open_.empty() ? open_.back().path : lp::none, kind_number);
    event.path = path;
    event.variant = variant;
    (kind.is_async ? track_.off_stack_events : track_.events).push_back(event);
    if (nests) open_.push_back(event);
    refuse_deep_calls(open_.size());
  }

 private:
  using Place = std::pair<std::uint32_t, std::uint16_t>;

  // Tools that round each time to a microsecond let a call outlast its parent by as much.
  void close_those_not_around(lp::Event& event) {
    constexpr std::uint64_t rounding_ns = 1000;
    const auto is_around = [&event](const lp::Event& outer) {
      return event.begin_ticks < outer.end_ticks() &&
             event.end_ticks() <= outer.end_ticks() + rounding_ns;
    };
    while (!open_.empty() && !is_around(open_.back())) open_.pop_back();
    if (!open_.empty())
      event.payload = lp::smaller(event.end_ticks(), open_.back().end_ticks()) - event.begin_ticks;
  }

  Place place_of(std::uint32_t parent, std::uint32_t kind_number) {
    const auto [known, is_new] = places_.try_emplace(std::uint64_t{parent} << 32 | kind_number);
    if (!is_new) return known->second;

    lp::PathData wanted = path_of(kinds_[kind_number]);
    const auto [position, is_new_path] = paths_.try_emplace(
        {parent, wanted.name, wanted.index, wanted.kind}, lp::count_of(track_.paths));
    if (is_new_path) {
      wanted.id = next_id_;
      wanted.parent = parent;
      wanted.parent_id = parent == lp::none ? 0 : track_.paths[parent].id;
      track_.paths.push_back(std::move(wanted));
    }
    return known->second = {position->second, variant_for(track_.paths[position->second],
                                                          kinds_[kind_number].details)};
  }

  // Past the limit, they share one with no cost.
  std::uint16_t variant_for(lp::PathData& path, const lp::VariantData& details) {
    constexpr std::size_t max_variants = 1000;
    const auto is_same = [&details](const lp::VariantData& known) {
      return lp::have_same_shapes(known, details) && known.call_cost == details.call_cost &&
             known.op == details.op && known.call_items == details.call_items;
    };
    const auto* found = std::find_if(path.variants.begin(), path.variants.end(), is_same);
    if (found != path.variants.end())
      return static_cast<std::uint16_t>(found - path.variants.begin());
    if (path.variants.size() <= max_variants) {
      const bool is_last = path.variants.size() == max_variants;
      lp::VariantData& variant = path.variants.push_back(is_last ? lp::VariantData{} : details);
      variant.id = next_id_++;
      variant.is_merged = is_last;
      variant.total_cost.params = variant.call_cost.params;
    }
    return static_cast<std::uint16_t>(path.variants.size() - 1);
  }

  lp::TrackData& track_;
  const std::vector<EventKind>& kinds_;
  std::vector<lp::Event> open_;
  std::unordered_map<std::uint64_t, Place> places_;  // by parent and kind
  std::map<std::tuple<std::uint32_t, std::string, std::int64_t, lp::PathKind>, std::uint32_t>
      paths_;
  std::uint32_t next_id_ = 1;
};

}  // namespace

lp::ProfileData aggregate(EventList list, std::uint64_t base_unix_ns) {
  // By what the lanes are called, so that the order of the file does not matter.
  const auto lane_rank = [&list](std::uint32_t lane) {
    const TraceLane& named = list.lanes[lane];
    return std::tuple<const std::string&, std::size_t, const std::string&>(
        named.process, named.thread.size(), named.thread);
  };
  const auto length = [&list](const TraceEvent& event) {
    return list.kinds[event.kind].is_sample ? 0 : event.payload;
  };
  std::stable_sort(
      list.events.begin(), list.events.end(), [&](const TraceEvent& a, const TraceEvent& b) {
        if (a.lane != b.lane) return lane_rank(a.lane) < lane_rank(b.lane);
        return a.begin_ns != b.begin_ns ? a.begin_ns < b.begin_ns : length(a) > length(b);
      });
  std::int64_t first_ns = list.events.empty() ? 0 : INT64_MAX;
  for (const TraceEvent& event : list.events) first_ns = lp::smaller(first_ns, event.begin_ns);

  lp::ProfileData profile;
  profile.program = list.program;
  profile.clock.name = "the trace's";
  profile.clock.has_spread = true;
  while (!list.events.empty()) {
    const std::uint32_t lane = list.events.front().lane;
    lp::TrackData& track = profile.tracks.emplace_back();
    track.id = lp::count_of(profile.tracks);
    track.name = list.lanes[lane].name;
    TrackBuilder builder(track, list.kinds);
    for (; !list.events.empty() && list.events.front().lane == lane; list.events.pop_front()) {
      const TraceEvent& event = list.events.front();
      const auto begin_ticks = static_cast<std::uint64_t>(event.begin_ns - first_ns);
      builder.add({begin_ticks, static_cast<std::uint64_t>(event.payload)}, event.kind);
      profile.clock.taken_ticks = lp::larger(
          profile.clock.taken_ticks, begin_ticks + static_cast<std::uint64_t>(length(event)));
    }
    lp::recount_from_events(track);
  }

  constexpr std::int64_t year_2001_ns = 1'000'000'000'000'000'000;
  if (base_unix_ns != 0 || first_ns > year_2001_ns)
    profile.clock.taken_unix_ns =
        base_unix_ns + static_cast<std::uint64_t>(first_ns) + profile.clock.taken_ticks;
  return profile;
}

}  // namespace cli
