// Puts each kernel, copy and set under the call that launched it.
#include <layerprof/hosted/device/lanes.hpp>

#include <unordered_map>

#include "patterns.hpp"
#include "traces/assembly.hpp"

namespace cli::device_work {
namespace {

// A track for one stream's work from one thread.
class StreamBuilder : public lp::DeviceLane {
 public:
  StreamBuilder(Assembly& assembly, const Meaning& work, std::uint32_t launcher, std::uint32_t line)
      : assembly_(assembly), builder_(assembly.tracks[assembly.add_track()]) {
    lp::TrackData& track = builder_.track;
    track.kind = lp::TrackKind::kernels;
    track.device = work.device;
    track.launcher = launcher;
    track.is_aside = launcher != 0 && assembly.tracks[launcher - 1].track.is_aside;
    track.name = "GPU " + std::to_string(work.device) + " stream " + work.stream;
    if (line > 1) track.name_index = line;
  }

  // The launch is null if the trace lacks it.
  void record(lp::Event work, std::uint32_t kind, const LinkedCall* launch,
              std::uint64_t gap_ticks) {
    const Place place = place_of(kind, launch);
    work.path = place.path;
    work.variant = place.variant;
    builder_.add_event(work);
    builder_.count(work, work.ticks(), assembly_.meanings[kind].details);
    builder_.track.paths[place.path].sums[lp::Figure::gap_ticks] += gap_ticks;
  }

 private:
  Place place_of(std::uint32_t kind, const LinkedCall* launch) {
    const std::uint32_t site = launch == nullptr ? lp::none : launch->owner;
    const auto [known, is_new] = places_.try_emplace(std::uint64_t{site} << 32 | kind);
    if (!is_new) return known->second;

    const Meaning& meaning = assembly_.meanings[kind];
    if (is_any_of(meaning.name, "*tf32*|*tensorop_s1688*")) use_tensor_cores(site);
    const Meaning::Owner& owner = meaning.owner;
    std::uint32_t path = repeat(site);
    const bool is_owned_already =
        site != lp::none && (assembly_.path_at(site).name == owner.name ||
                             (!owner.op.empty() && assembly_.path_at(site).op == owner.op));
    if (!owner.name.empty() && !is_owned_already) {
      path = builder_.path_for(path, {owner.name});
      lp::VariantData details;
      details.op = owner.op;
      builder_.place_for(path, details);
    }
    if (path == lp::none)
      path =
          builder_.path_for(path, {lp::unknown_launch_row_name, lp::no_index, lp::PathKind::other});
    const bool is_graph = launch != nullptr && launch->is_graph;
    path = builder_.path_for(path, {meaning.name, lp::no_index,
                                    is_graph ? lp::PathKind::graph_kernel : lp::PathKind::kernel});
    return known->second = builder_.place_for(path, meaning.details);
  }

  // Libraries run products of float32 as tf32 where they may, and only the kernel's name tells.
  void use_tensor_cores(std::uint32_t site) {
    for (; site != lp::none; site = assembly_.sites[site].parent) {
      const Site& call = assembly_.sites[site];
      lp::PathData& path = assembly_.tracks[call.track].track.paths[call.place.path];
      lp::Element& arithmetic = path.variants[call.place.variant].arithmetic;
      if (arithmetic == lp::Element::f32) arithmetic = lp::Element::tf32;
    }
  }

  // The path that repeats a site's. Its one variant has the site's shapes, and no calls.
  std::uint32_t repeat(std::uint32_t site) {
    if (site == lp::none) return lp::none;
    const auto known = repeated_.find(site);
    if (known != repeated_.end()) return known->second;
    const lp::PathData& original = assembly_.path_at(site);
    std::uint32_t path = repeat(assembly_.sites[site].parent);
    if (original.kind != lp::PathKind::adopted) {
      path = builder_.path_for(path, {original.name, original.index, original.kind}, site);
      builder_.place_for(path, original.variants[assembly_.sites[site].place.variant]);
    }
    return repeated_[site] = path;
  }

  Assembly& assembly_;
  TrackBuilder& builder_;
  std::unordered_map<std::uint64_t, Place> places_;  // by site and kind
  std::unordered_map<std::uint32_t, std::uint32_t> repeated_;
};

// Several calls can have one link, such as each run of a node. Work belongs to the last of them
// that began before it, or if a skewed clock leaves none, to the first.
LinkedCall* launch_of(std::uint64_t link, std::uint64_t ticks, std::deque<LinkedCall>& launches) {
  const auto later =
      std::partition_point(launches.begin(), launches.end(), [&](const LinkedCall& one) {
        return std::pair(one.link, one.ticks) <= std::pair(link, ticks);
      });
  if (later != launches.begin() && (later - 1)->link == link) return &*(later - 1);
  return later != launches.end() && later->link == link ? &*later : nullptr;
}

// A row that lacks the work of some of its launches gets no rates.
void count_launches(Assembly& assembly) {
  const auto last = assembly.launches.end();
  for (auto launch = assembly.launches.begin(); launch != last;) {
    // The runtime's call and the driver's inside it can have one link.
    const auto next =
        std::find_if(launch, last, [&](const LinkedCall& one) { return one.link != launch->link; });
    if (launch->launches_kernels && launch->owner != lp::none) {
      const Site& site = assembly.sites[launch->owner];
      auto& sums = assembly.tracks[site.track].track.paths[site.place.path].sums;
      ++sums[lp::Figure::launches];
      if (std::any_of(launch, next, [](const LinkedCall& one) { return one.has_work; }))
        ++sums[lp::Figure::timed_launches];
    }
    launch = next;
  }
}

}  // namespace
}  // namespace cli::device_work

void cli::add_device_work(Assembly& assembly, Events first, const Events& last) {
  std::sort(assembly.launches.begin(), assembly.launches.end(),
            [](const LinkedCall& a, const LinkedCall& b) {
              return std::tie(a.link, a.ticks, a.owner) < std::tie(b.link, b.ticks, b.owner);
            });
  // A file's streams are not limited as a running program's are, so each has lanes of its own.
  std::map<std::tuple<std::uint32_t, std::string_view, std::uint32_t>, lp::DeviceLanes> streams;
  std::deque<device_work::StreamBuilder> builders;
  for (; first != last; ++first) {
    const Meaning& meaning = assembly.meanings[first->kind];
    lp::Event event{assembly.ticks_at(first->begin_ns),
                    static_cast<std::uint64_t>(first->duration_ns)};
    LinkedCall* launch =
        device_work::launch_of(assembly.link_of(*first), event.begin_ticks, assembly.launches);
    if (launch != nullptr) launch->has_work = true;
    const bool is_warm_up = launch != nullptr ? launch->owner == lp::none
                                              : assembly.options.steps.warmup_steps != 0 &&
                                                    event.begin_ticks < assembly.first_step_ticks;
    if (is_warm_up) continue;
    if (launch != nullptr)
      event.origin = {launch->ticks, assembly.tracks[launch->track].track.id, 0, 0, true};

    lp::DeviceWork work =
        lp::traced_work({event.begin_ticks, event.end_ticks()}, event.origin, /*is_kernel=*/true);
    const auto add_lane = [&](std::uint32_t /*position*/, std::uint32_t line) {
      return &builders.emplace_back(assembly, meaning, event.origin.track, line);
    };
    lp::DeviceLanes& lanes = streams[{meaning.device, meaning.stream, event.origin.track}];
    auto& lane = static_cast<device_work::StreamBuilder&>(*lanes.lane_for(work, add_lane));
    lane.add(work, lane.end_ticks);
    lane.record(event, first->kind, launch, assembly.add_to_device(meaning.device, work));
  }
  device_work::count_launches(assembly);
}
