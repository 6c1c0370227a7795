// Reads the events of a device's launches as they finish.
#pragma once

#include "layerprof/cuda/warp_track.hpp"
#include "layerprof/hosted/device_figures.hpp"

LAYERPROF_INTERNAL_BEGIN

// For one thread at a time. It never waits for the user's streams.
class Collector {
 public:
  Collector(const Driver& driver, CUdevice device, LaunchPool& pool,
            DeviceFigures& figures) noexcept
      : clock(driver),
        warp_memory(driver),
        driver_(driver),
        device_(device),
        pool_(pool),
        figures_(figures),
        streams_(driver.registry, device) {}

  // For each new context, which must be current.
  bool start(Generation generation) noexcept {
    CUstream own_stream = nullptr;
    if (!driver_.succeeds(driver_.create_stream(&own_stream, CU_STREAM_NON_BLOCKING)) ||
        !clock.start(own_stream)) {
      return false;
    }
    warp_memory.start(own_stream);
    if (warp_track_ != nullptr) warp_track_->forget();
    generation_ = generation;
    return true;
  }

  bool prepare_for_warps() noexcept {
    if (warp_track_ == nullptr)
      warp_track_ = registry().memory().create<WarpTrack>(registry(), device_);
    return warp_track_ != nullptr;
  }

  // Takes up to `most` launches. `charged_since_ticks` is when a scope began to do this, if one
  // did.
  void collect(std::size_t most, std::uint64_t charged_since_ticks = not_open) noexcept {
    sort_into_queues(pool_.take_handed_in());
    if (activity_.epoch != registry().epoch()) {
      activity_ = {registry().epoch()};
      streams_.busy().clear();
    }
    const ContextGuard context(driver_, device_, generation_);
    if (context.loss() != no_incident) {
      empty_queues(SIZE_MAX, context.loss());
    } else {
      const CaptureRelaxed relaxed(driver_);
      clock.renew();
      empty_queues(most, no_incident);
    }
    if (charged_since_ticks != not_open)
      activity_.host_ticks += registry().clock().now() - charged_since_ticks;
    activity_.busy_ticks = streams_.busy().ticks();
    activity_.empty_pair_ticks = clock.empty_pair_ticks();
    figures_.activity.publish(activity_);
  }

  bool has_launch_before(std::uint64_t number) const noexcept {
    for (const Queue& queue : queues_) {
      for (const Launch* launch = queue.first; launch != nullptr; launch = launch->next) {
        if (launch->call.number < number) return true;
      }
    }
    return false;
  }

  void drain_warps() {
    if (!warp_memory.is_ready()) return;
    const ContextGuard context(driver_, device_, generation_);
    if (context.loss() != no_incident) return;
    const CaptureRelaxed relaxed(driver_);
    warp_track_->drain(warp_memory, clock, pool_.in_use() != 0);
  }

  DeviceClock clock;
  WarpMemory warp_memory;

 private:
  // A stream finishes its work in order, so only the first of a queue needs asking about. Streams
  // that share a queue only delay one another.
  struct Queue {
    Launch* first = nullptr;
    Launch* last = nullptr;
  };
  static constexpr std::size_t queue_count = 64;

  Registry& registry() const noexcept { return driver_.registry; }

  void sort_into_queues(Launch* launch) noexcept {
    while (launch != nullptr) {
      Queue& queue = queues_[launch->call.stream.stream_id % queue_count];
      (queue.first == nullptr ? queue.first : queue.last->next) = launch;
      queue.last = launch;
      launch = std::exchange(launch->next, nullptr);
    }
  }

  void empty_queues(std::size_t most, Incident context_loss) noexcept {
    for (Queue& queue : queues_) {
      for (; queue.first != nullptr && most != 0; --most) {
        Launch& launch = *queue.first;
        LaunchCall& call = launch.call;
        if (call.loss == no_incident)
          call.loss = call.generation == generation_ ? context_loss : Incident::device_reset;
        if (call.loss == no_incident && !has_finished(launch)) break;
        queue.first = launch.next;
        finish(launch);
        pool_.recycle(launch);
        registry().devices().collected_launches.fetch_add(1);
      }
    }
  }

  // A failure counts as finished, with a loss.
  bool has_finished(Launch& launch) const noexcept {
    CUresult status = driver_.query_event(launch.call.last_event);
    if (status == CUDA_SUCCESS && launch.call.last_event != launch.end)
      status = driver_.query_event(launch.end);
    if (status == CUDA_SUCCESS) status = driver_.query_event(launch.begin);
    if (status == CUDA_ERROR_NOT_READY) return false;
    if (!driver_.succeeds(status)) launch.call.loss = Incident::device_failed;
    return true;
  }

  void finish(Launch& launch) noexcept {
    LaunchCall& call = launch.call;
    const bool is_wanted = call.epoch == activity_.epoch;
    Interval slice;
    if (call.loss == no_incident && is_wanted) slice = record(launch);
    if (call.loss == no_incident && call.counts_warp_slots) {
      warp_track_->add_launch(call, warp_memory.range_of(launch), slice);
    }
    if (call.loss != no_incident || !is_wanted) StreamTracks::skip(launch);
    if (call.loss != no_incident && is_wanted) registry().count(call.loss);
  }

  Interval record(Launch& launch) noexcept {
    LaunchCall& call = launch.call;
    float ms = 0;
    if (!driver_.succeeds(driver_.elapsed_ms(&ms, launch.begin, launch.end))) {
      call.loss = Incident::device_failed;
      return {};
    }
    const std::uint64_t end_ticks = smaller(clock.ticks_at(launch.end), registry().clock().now());
    const Interval slice =
        streams_.record(launch, clock.ticks_of(static_cast<double>(ms)), end_ticks);
    if (call.loss != no_incident) return {};
    if (activity_.scopes++ == 0 || call.origin.ticks < activity_.first_launch_ticks) {
      activity_.first_launch_ticks = call.origin.ticks;
    }
    activity_.last_end_ticks = larger(activity_.last_end_ticks, slice.end_ticks);
    activity_.host_ticks += call.host_ticks;
    return slice;
  }

  const Driver& driver_;
  const CUdevice device_;
  LaunchPool& pool_;
  DeviceFigures& figures_;
  Generation generation_ = no_generation;
  Queue queues_[queue_count];
  DeviceActivity activity_;
  StreamTracks streams_;
  WarpTrack* warp_track_ = nullptr;
};

LAYERPROF_INTERNAL_END
