// The lanes of a saved timeline, and the arrows between them. A lane's number is its `tid`: threads
// and streams have their track's id, then come the lanes of intervals, then those of warps.
#pragma once

#include "layerprof/hosted/origin.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_COLD_BEGIN

constexpr std::uint32_t first_named_lane = 1 << 23;
constexpr std::uint32_t lanes_per_device = 1 << 24;

// The warps of a multiprocessor overlap, so each has a lane to itself.
constexpr std::uint32_t lane_of_warp(std::uint32_t device, const Origin& origin) noexcept {
  return (device + 1) * lanes_per_device | std::uint32_t{origin.multiprocessor} << 8 | origin.warp;
}
constexpr bool is_warp_lane(std::uint64_t lane) noexcept { return lane >= lanes_per_device; }
constexpr std::uint64_t device_of_warp_lane(std::uint64_t lane) noexcept {
  return lane / lanes_per_device - 1;
}

class IntervalLanes {
 public:
  struct Placement {
    std::uint32_t lane = none;     // if there is none left
    std::uint32_t new_number = 0;  // from 1 within its track, if this is the lane's first use
  };

  // Finds a lane on which the interval nests. Intervals need the fewest lanes when they come in
  // order of begin, the longer first.
  Placement place(const std::string& track, const Event& event) {
    std::uint32_t number = 1;
    for (std::uint32_t i = 0; i < count_of(lanes_); ++i) {
      if (lanes_[i].track != track) continue;
      if (try_place(lanes_[i], event)) return {first_named_lane + i};
      ++number;
    }
    if (lanes_.size() == max_lanes) return {};
    try_place(lanes_.push_back({track, 0, {}}), event);
    return {first_named_lane + count_of(lanes_) - 1, number};
  }

 private:
  static constexpr std::size_t max_lanes = 256;

  struct Lane {
    String track;
    std::uint64_t last_begin_ticks;
    List<std::uint64_t> open_until_ticks;  // innermost last
  };

  static bool try_place(Lane& lane, const Event& event) {
    if (event.begin_ticks < lane.last_begin_ticks) return false;
    List<std::uint64_t>& open = lane.open_until_ticks;
    std::size_t depth = open.size();
    while (depth > 0 && open[depth - 1] <= event.begin_ticks) --depth;
    if (depth > 0 && open[depth - 1] < event.end_ticks()) return false;
    open.truncate(depth);
    open.push_back(event.end_ticks());
    lane.last_begin_ticks = event.begin_ticks;
    return true;
  }

  List<Lane> lanes_;
};

class ArrowSources {
 public:
  explicit ArrowSources(std::uint64_t origin_ticks) noexcept : origin_ticks_(origin_ticks) {}

  // A ring loses calls in the order that they ended, so it holds every call that was open after its
  // oldest one ended.
  void note_loss(const ProfileData& profile) {
    for (const TrackData& track : profile.tracks) {
      std::uint64_t first_end_ticks = profile.clock.taken_ticks;
      for (const Event& event : track.events) {
        if (is_call(track, event)) first_end_ticks = smaller(first_end_ticks, event.end_ticks());
      }
      if (track.id >= whole_since_ticks_.size()) whole_since_ticks_.resize(track.id + 1);
      whole_since_ticks_[track.id] = first_end_ticks;
    }
  }

  bool has_slice_at(const Origin& origin) const noexcept {
    if (origin.ticks < origin_ticks_) return false;
    return origin.track >= whole_since_ticks_.size() ||
           origin.ticks >= whole_since_ticks_[origin.track];
  }

 private:
  const std::uint64_t origin_ticks_;
  List<std::uint64_t> whole_since_ticks_;  // by track id
};

LAYERPROF_COLD_END
