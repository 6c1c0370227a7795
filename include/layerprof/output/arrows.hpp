// Which of a trace's arrows can be drawn. Viewers reject one that leaves no slice.
#pragma once

#include "layerprof/profile/profile.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Lazy = void>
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

}  // namespace detail
LAYERPROF_NAMESPACE_END
