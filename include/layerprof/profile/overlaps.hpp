// Keeps a thread's trace nested when its clock has stepped back.
#pragma once

#include "layerprof/profile/profile.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr auto overlap_incident = static_cast<std::size_t>(Incident::clock_overlap);

// The dropped events that a larger ring would have kept.
inline std::uint64_t overwritten_events(const ProfileData& profile) noexcept {
  return profile.dropped_events - profile.incidents[overlap_incident];
}

LAYERPROF_LAZY
bool is_inside(const TrackData& track, std::uint32_t path, std::uint32_t outer) noexcept {
  do {
    path = track.paths[path].parent;
  } while (path != none && path > outer);
  return path == outer;
}

// Takes one track's events in the order that they ended, in any number of instalments.
template <class Lazy = void>
class OverlapFilter {
 public:
  // Removes each call that overlaps an earlier one not made inside it. Gives how many had ended.
  std::uint64_t remove_from(TrackData& track) {
    if (track.kind != TrackKind::thread) return 0;
    std::uint64_t removed = 0;
    track.events.remove_if([&](const Event& event) {
      if (!is_call(track, event) || admit(track, event)) return false;
      if (!event.is_open) ++removed;
      return true;
    });
    return removed;
  }

  // Between instalments, to bound its memory.
  void forget_early_calls() {
    constexpr std::size_t kept_calls = 1024;
    std::size_t calls_left = outermost_.size();
    outermost_.remove_if([&calls_left](Interval /*call*/) { return calls_left-- > kept_calls; });
  }

 private:
  struct Interval {
    std::uint64_t begin_ticks;
    std::uint64_t end_ticks;
    std::uint32_t path;
  };

  bool admit(const TrackData& track, const Event& call) {
    std::size_t earlier = outermost_.size();
    for (; earlier != 0 && outermost_[earlier - 1].end_ticks > call.begin_ticks; --earlier) {
      const Interval& inner = outermost_[earlier - 1];
      const bool is_enclosed =
          inner.begin_ticks >= call.begin_ticks && inner.end_ticks <= call.end_ticks();
      if (!is_enclosed || !is_inside(track, inner.path, call.path)) return false;
    }
    outermost_.truncate(earlier);
    outermost_.push_back({call.begin_ticks, call.end_ticks(), call.path});
    return true;
  }

  List<Interval> outermost_;  // of the calls so far, in order
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
