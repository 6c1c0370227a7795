// Takes in a buffer of CUPTI's records, and puts each under the scopes that launched its work.
#pragma once

#include "layerprof/cupti/graphs.hpp"
#include "layerprof/cupti/launches.hpp"
#include "layerprof/cupti/leak_watch.hpp"
#include "layerprof/cupti/record.hpp"
#include "layerprof/hosted/device/gpu_facts.hpp"
#include "layerprof/hosted/device/gpu_tracks.hpp"
#include "layerprof/hosted/device/stream_ends.hpp"
#include "layerprof/os/machine.hpp"

LAYERPROF_COLD_BEGIN
namespace cupti {

class Collector {
 public:
  enum class Verdict { fine, makes_no_sense, leaks };

  LAYERPROF_INLINE Collector(Registry& registry, Launches& launches, Graphs& graphs) noexcept
      : registry_(registry), launches_(launches), graphs_(graphs) {}

  // No CUDA function may be called from CUPTI's thread, so each GPU is described beforehand.
  void describe_gpus(const DriverFunctions& driver) {
    const Locked locked(is_locked_);
    int count = 0;
    driver.device_count(&count);
    for (; static_cast<int>(gpu_count_) < count && gpu_count_ < max_devices; ++gpu_count_) {
      Gpu* gpu = gpus_[gpu_count_] = new Gpu(registry_);
      describe_gpu<int>(driver, static_cast<int>(gpu_count_), registry_, gpu->figures);
    }
  }

  // `now` has only a moment on both clocks. After a forced flush, records can lack their times.
  Verdict take(List<Record>& records, const LaunchNote& now, std::uint32_t version,
               bool was_forced) {
    const Locked locked(is_locked_);
    const std::size_t size = records.size();
    std::size_t sound = 0;
    for (const Record& record : records) {
      if (record.device < gpu_count_ && record.makes_sense(now.ns)) {
        records[sound++] = record;
      } else if (record.graph_node != 0) {
        registry_.count(Incident::kernel_untimed);  // any other leaves its launch with no record
      }
    }
    // In a layout that may have changed, the others are then not to be trusted either.
    sound_records_ += sound;
    unsound_records_ += was_forced ? 0 : size - sound;
    const bool makes_no_sense =
        version >= version_13_3 && unsound_records_ >= 8 && unsound_records_ > sound_records_;
    records.truncate(makes_no_sense ? 0 : sound);
    if (makes_no_sense) return Verdict::makes_no_sense;

    const auto starts_before = [](const void* first, std::size_t a, std::size_t b) {
      const auto* all = static_cast<const Record*>(first);
      return all[a].start_ns < all[b].start_ns;
    };
    bool leaks = false;
    for (const std::size_t position : sorted_positions(sound, records.begin(), starts_before)) {
      take(records[position], now, version);
      if (records[position].graph_node != 0 && leak_watch_.count_record())
        leaks = leak_watch_.is_leaking(resident_bytes());
    }
    for (std::uint32_t i = 0; i < gpu_count_; ++i) {
      if (gpus_[i]->meter.activity.was_timed()) gpus_[i]->publish();
    }
    return leaks ? Verdict::leaks : Verdict::fine;
  }

 private:
  // A buffer has up to 5,000 records, and each thread has buffers of its own.
  struct Gpu : GpuTracks<32'768> {
    using GpuTracks::GpuTracks;
    StreamEnds stream_ends;
  };

  void take(const Record& record, const LaunchNote& now, std::uint32_t version) {
    LaunchNote launch = now;
    const Launches::Found found = launches_.take(record.correlation, launch);
    const bool is_known = found != Launches::Found::nothing;
    const bool is_first = found == Launches::Found::first_record && launch.path != nullptr;
    if (is_first) registry_.devices().recorded_launches.add(launch.epoch, 1);
    if (is_known && record.start_ns + Record::most_skew_ns < launch.ns)
      return registry_.count(Incident::kernel_untimed);

    Gpu& gpu = *gpus_[record.device];
    DeviceWork work = work_of(record, launch);
    work.self_ticks = work.ticks -=
        smaller(work.ticks, gpu.stream_ends.add(record.stream, work.busy));
    const bool is_recorded = is_known ? launch.path != nullptr : registry_.is_recording();
    if (is_recorded && launch.epoch == registry_.epoch()) {
      // Before 13.0, an updated graph's records can have the grid that it had at first.
      const bool has_grid = version >= version_13_0 || launch.capture == 0;
      Node* launcher = add(work, record, has_grid, launch, gpu);
      if (launcher != nullptr && is_first) launcher->add(Figure::timed_launches, 1);
    }
    gpu.meter.pass_over(work);
  }

  LAYERPROF_NOINLINE std::uint64_t ticks_in(std::uint64_t ns) const noexcept {
    return ns_to_ticks(ns, registry_.clock().ticks_per_second());
  }

  // Each slice is placed from its own launch, so the two clocks have no time to drift apart. A
  // launch with no path is not known, and has only a later moment on both clocks.
  LAYERPROF_INLINE DeviceWork work_of(const Record& record,
                                      const LaunchNote& launch) const noexcept {
    std::uint64_t begin_ticks = launch.ticks;
    if (record.start_ns >= launch.ns) {
      begin_ticks += ticks_in(record.start_ns - launch.ns);
    } else if (launch.path == nullptr) {
      begin_ticks -= smaller(launch.ticks, ticks_in(launch.ns - record.start_ns));
    }
    DeviceWork work;
    work.ticks = work.self_ticks = ticks_in(record.duration_ns());
    work.slice = {begin_ticks, begin_ticks + work.ticks};
    work.origin = {launch.path == nullptr ? 0 : launch.ticks, launch.track, 0, 0, true};
    work.busy = {ticks_in(record.start_ns), ticks_in(record.end_ns)};
    work.stream = {record.stream, 0, launch.track};
    work.is_kernel = true;
    return work;
  }

  // Returns the node that stands for the scope of the launch. Null if there is no such scope, or
  // the work is left out.
  LAYERPROF_INLINE Node* add(DeviceWork& work, const Record& record, bool has_grid,
                             const LaunchNote& launch, Gpu& gpu) {
    TrackLane* lane = gpu.lane_for(work);
    if (lane == nullptr) {
      registry_.count(Incident::out_of_memory);
      return nullptr;
    }
    lane->add(work, lane->end_ticks);

    Timeline& timeline = gpu.timeline;
    const ReplayedNode replayed = graphs_.replayed_node(record.graph_node, launch.capture);
    Node* launcher = launcher_of(launch, replayed.innermost != nullptr, *lane->track, timeline);
    Node* node = add_layers(launcher, replayed, work, timeline);
    const Name* name = node == nullptr ? nullptr : name_of(record);
    const PathKind kind = record.graph_node != 0 ? PathKind::graph_kernel : PathKind::kernel;
    node = name == nullptr ? nullptr : timeline.kernel(*node, *name, kind);
    if (node == nullptr || node->kind == PathKind::other) {
      registry_.count(Incident::kernel_unplaced);
      return nullptr;
    }
    if (node->epoch.load_own() != launch.epoch) return nullptr;

    timeline.record(*node, record.details(has_grid), work);
    gpu.meter.enter_epoch(launch.epoch);
    node->add(Figure::gap_ticks, gpu.meter.add(work, registry_.clock().ticks_per_second()));
    return launch.path != nullptr && launch.path->kind != PathKind::root ? launcher : nullptr;
  }

  LAYERPROF_INLINE static Node* launcher_of(const LaunchNote& launch, bool has_layers, Track& track,
                                            Timeline& timeline) noexcept {
    Node& root = timeline.select(track);
    if (launch.path != nullptr && launch.path->kind != PathKind::root)
      return timeline.repeat_call(root, launch.path->row(), launch.variant);
    if (launch.path != nullptr && has_layers) return &root;
    const char* name = launch.path == nullptr ? unknown_launch_row_name : "(outside any scope)";
    return timeline.child(root, hashed(text_of(name)));
  }

  // Repeats the scopes that were open as a graph's node was captured. Returns the innermost.
  LAYERPROF_INLINE static Node* add_layers(Node* node, const ReplayedNode& replayed,
                                           const DeviceWork& work, Timeline& timeline) noexcept {
    DeviceWork instant = work;  // a layer's time is that of the kernels under it
    instant.ticks = instant.self_ticks = 0;
    instant.slice.end_ticks = work.slice.begin_ticks;
    instant.origin.has_arrow = false;
    for (CapturedCall* call = nullptr; node != nullptr && call != replayed.innermost;) {
      call = &replayed.call_inside(call);
      node = timeline.repeat_as_layer(*node, *call->path);
      if (node != nullptr && call->is_counted_by(replayed.position))
        timeline.record(*node, replayed.knows_details ? call->details : CallDetails{}, instant);
    }
    return node;
  }

  LAYERPROF_INLINE const Name* name_of(const Record& record) {
    const std::uint64_t key = record.name_key();
    if (const Name* const* known = names_.find(key)) return *known;
    const Name* name = record.intern_name(registry_);
    return name == nullptr ? nullptr : names_[key] = name;
  }

  Registry& registry_;
  Launches& launches_;
  Graphs& graphs_;
  Atomic<bool> is_locked_{false};
  std::uint32_t gpu_count_ = 0;
  std::uint64_t sound_records_ = 0;
  std::uint64_t unsound_records_ = 0;
  IdMap<const Name*> names_;
  LeakWatch leak_watch_;
  Gpu* gpus_[max_devices] = {};
};

}  // namespace cupti
LAYERPROF_COLD_END
