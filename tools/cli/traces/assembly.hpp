// What the two halves of assemble() share: first the threads' calls are nested, and then the
// devices' work is put under the calls that launched it.
#pragma once

#include <layerprof/hosted/device/busy_time.hpp>

#include <deque>

#include "traces/assemble.hpp"
#include "traces/track_builder.hpp"

namespace cli {

// The calls of one variant of a path, made inside calls of one variant of each path above it.
struct Site {
  std::uint32_t parent = lp::none;  // for an adoption, a site on another track
  std::uint32_t track = 0;
  Place place;
};

// A call that device work can name by its link.
struct LinkedCall {
  std::uint64_t link = 0;
  std::uint64_t ticks = 0;
  std::uint32_t owner = lp::none;  // the site that gets the work; none in a step that is left out
  std::uint32_t track = 0;
  bool is_graph = false;
  bool launches_kernels = false;
  bool has_work = false;
};

using Events = std::deque<TraceEvent>::const_iterator;

struct Assembly {
  std::uint64_t ticks_at(std::int64_t ns) const {
    return static_cast<std::uint64_t>(ns - origin_ns);
  }
  std::uint64_t link_of(const TraceEvent& event) const {
    return meanings[event.kind].link != 0 ? meanings[event.kind].link : event.link;
  }
  const lp::PathData& path_at(std::uint32_t site) const {
    return tracks[sites[site].track].track.paths[sites[site].place.path];
  }

  std::uint32_t add_track() {
    tracks.emplace_back(static_cast<std::uint32_t>(tracks.size() + 1), options);
    return static_cast<std::uint32_t>(tracks.size() - 1);
  }

  lp::DeviceData& device(std::uint32_t index) {
    for (lp::DeviceData& known : profile.devices) {
      if (known.index == index) return known;
    }
    lp::DeviceData& added = profile.devices.emplace_back();
    added.index = index;
    return added;
  }

  // Returns the launch gap before the work.
  std::uint64_t add_to_device(std::uint32_t index, const lp::DeviceWork& work) {
    auto& meter = meters[index];
    const std::uint64_t gap_ticks = meter.add(work, profile.clock.ticks_per_second);
    static_cast<lp::DeviceActivity&>(device(index)) = meter.activity;
    return gap_ticks;
  }

  const Trace& trace;
  const ReadOptions& options;
  lp::ProfileData& profile;
  std::vector<Meaning> meanings{};  // by kind
  std::vector<bool> leads{};        // by lane: whether workers can work for it
  std::int64_t origin_ns = 0;
  std::uint64_t first_step_ticks = UINT64_MAX;  // of those that are kept
  std::deque<TrackBuilder> tracks{};
  std::vector<Site> sites{};
  std::deque<LinkedCall> launches{};
  std::map<std::uint32_t, lp::DeviceMeter<4096>> meters{};  // by device
};

// The events are by lane, and in each lane outer calls come before those inside them. A lane comes
// after any whose calls it works for.
void add_threads(Assembly& assembly, Events first, const Events& last);

// The events are in the order that they began.
void add_device_work(Assembly& assembly, Events first, const Events& last);

}  // namespace cli
