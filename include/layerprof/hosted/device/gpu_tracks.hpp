// What a running program records of one GPU: a track for each lane, and the sums of its work.
#pragma once

#include "layerprof/hosted/device/busy_time.hpp"
#include "layerprof/hosted/device/lanes.hpp"
#include "layerprof/hosted/device/timeline.hpp"

LAYERPROF_COLD_BEGIN

constexpr std::uint32_t max_devices = 64;

struct TrackLane : DeviceLane {
  Track* track = nullptr;
};

// For one thread at a time. It is never destroyed, as snapshots read it.
template <std::size_t BusyCapacity>
class GpuTracks {
 public:
  explicit GpuTracks(Registry& registry) noexcept : timeline(registry), registry_(registry) {}

  // Null if there are too many, or memory has run out.
  TrackLane* lane_for(const DeviceWork& work) noexcept {
    const auto add = [&](std::uint32_t position, std::uint32_t line) {
      TrackLane& lane = lanes_[position];
      lane.track = add_track(work, position, line);
      return lane.track == nullptr ? nullptr : &lane;
    };
    return static_cast<TrackLane*>(lane_list_.lane_for(work, add));
  }

  // Shows the sums to snapshots, which have the GPU from the first call on.
  void publish() noexcept {
    figures.activity.publish(meter.activity);
    if (std::exchange(is_listed_, true)) return;
    Atomic<const DeviceFigures*>& first = registry_.devices().first_device;
    figures.next = first.load_acquire();
    while (!first.compare_exchange(figures.next, &figures)) {  // pairs with read_device
    }
  }

  DeviceFigures figures;
  Timeline timeline;
  DeviceMeter<BusyCapacity> meter;

 private:
  LAYERPROF_INLINE Track* add_track(const DeviceWork& work, std::uint32_t position,
                                    std::uint32_t line) noexcept {
    const StreamKey& stream = work.stream;
    const bool is_shared = position >= DeviceLanes::max_own;
    char name[80];
    char* end = name;
    if (is_shared) {
      end = write_numbered(end, " other streams ", position - DeviceLanes::max_own + 1);
    } else {
      end = write_numbered(end, " stream ", stream.stream_id);
      if (stream.branch != 0) end = write_numbered(end, " branch ", stream.branch);
      if (line > 1 && work.is_kernel) end = write_numbered(end, ", line ", line);
      if (line > 1 && !work.is_kernel) end = write_numbered(end, " from thread ", stream.thread);
    }
    TrackSpec spec{work.is_kernel ? TrackKind::kernels : TrackKind::stream};
    spec.device = figures.properties.index;
    spec.launcher = is_shared && work.is_kernel ? 0 : stream.thread;
    if (work.is_kernel && !is_shared) spec.stream = static_cast<std::uint32_t>(stream.stream_id);
    return timeline.add_track(spec, {name, static_cast<std::size_t>(end - name)});
  }

  Registry& registry_;
  bool is_listed_ = false;
  DeviceLanes lane_list_;
  TrackLane lanes_[DeviceLanes::max_count];
};

LAYERPROF_COLD_END
