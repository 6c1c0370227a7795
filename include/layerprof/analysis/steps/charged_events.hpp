// The trace has kernels' true times. These are the parts of them that tables count.
#pragma once

#include "layerprof/analysis/steps/calls.hpp"
#include "layerprof/hosted/device/stream_ends.hpp"

LAYERPROF_COLD_BEGIN

// The tracks must outlive it.
class ChargedEvents {
 public:
  explicit ChargedEvents(const List<TrackData>& tracks) : tracks_(tracks), events_(tracks.size()) {
    struct Kernel {
      const TrackData* track;
      Event* event;
    };
    List<Kernel> kernels;
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      if (tracks[i].stream == 0) continue;
      events_[i] = tracks[i].events;
      for (Event& event : events_[i]) {
        if (is_kernel(tracks[i].paths[event.path].kind)) kernels.push_back({&tracks[i], &event});
      }
    }
    stable_sort(kernels, [](const Kernel& a, const Kernel& b) {
      return a.track->device != b.track->device ? a.track->device < b.track->device
                                                : a.event->begin_ticks < b.event->begin_ticks;
    });
    StreamEnds ends;
    std::uint32_t device = 0;
    for (const auto& [track, event] : kernels) {
      if (track->device != device) ends = {};
      device = track->device;
      const std::uint64_t waited_ticks =
          ends.add(track->stream, {event->begin_ticks, event->end_ticks()});
      event->begin_ticks += waited_ticks;
      event->payload -= waited_ticks;
    }
  }

  const List<Event>& of(const TrackData& track) const noexcept {
    return track.stream == 0 ? track.events
                             : events_[static_cast<std::size_t>(&track - tracks_.begin())];
  }

 private:
  const List<TrackData>& tracks_;
  List<List<Event>> events_;
};

LAYERPROF_COLD_END
