// One GPU, as all threads share it. Whichever thread finds the collector free does the collecting.
#pragma once

#include "layerprof/cuda/stream_tracks.hpp"
#include "layerprof/cuda/warp_track.hpp"
#include "layerprof/hosted/device/gpu_facts.hpp"
#include "layerprof/os/lock.hpp"

LAYERPROF_INTERNAL_BEGIN

// For one thread at a time. It never waits for the user's streams.
class PairCollector {
 public:
  PairCollector(const Driver& driver, CUdevice device, LaunchPool& pool) noexcept
      : clock(driver),
        warp_memory(driver),
        driver_(driver),
        device_(device),
        pool_(pool),
        streams_(driver.registry) {
    describe_gpu<CUdevice_attribute>(driver, device, driver.registry, streams_.figures);
    streams_.figures.properties.runtime_version = CUDART_VERSION;
    streams_.publish();
  }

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
    streams_.meter.enter_epoch(registry().epoch());
    const ContextGuard context(driver_, device_, generation_);
    if (context.loss() != no_incident) {
      empty_queues(SIZE_MAX, context.loss());
    } else {
      const CaptureRelaxed relaxed(driver_);
      clock.renew();
      empty_queues(most, no_incident);
    }
    DeviceActivity& activity = streams_.meter.activity;
    if (charged_since_ticks != not_open)
      activity.host_ticks += registry().clock().now() - charged_since_ticks;
    activity.empty_pair_ticks = clock.empty_pair_ticks();
    streams_.publish();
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
        float ms = 0;
        if (call.loss == no_incident && !has_finished(launch, ms)) break;
        queue.first = launch.next;
        finish(launch, ms);
        pool_.recycle(launch);
        registry().devices().collected_launches.fetch_add(1);
      }
    }
  }

  // A failure counts as finished, with a loss. Asking for the time is the query too.
  bool has_finished(Launch& launch, float& ms) const noexcept {
    CUresult status = launch.call.last_event == launch.end
                          ? CUDA_SUCCESS
                          : driver_.query_event(launch.call.last_event);
    if (status == CUDA_SUCCESS) status = driver_.elapsed_ms(&ms, launch.begin, launch.end);
    if (status == CUDA_ERROR_NOT_READY) return false;
    if (!driver_.succeeds(status)) launch.call.loss = Incident::device_failed;
    return true;
  }

  void finish(Launch& launch, float ms) noexcept {
    LaunchCall& call = launch.call;
    const bool is_wanted = call.epoch == streams_.meter.activity.epoch;
    const std::uint64_t ticks = clock.ticks_of(static_cast<double>(ms));
    Interval slice;
    if (call.loss == no_incident && is_wanted)
      slice = streams_.record(launch, ticks,
                              smaller(clock.ticks_at(launch.end), registry().clock().now()));
    if (call.loss == no_incident && call.counts_warp_slots) {
      warp_track_->add_launch(call, warp_memory.range_of(launch), slice);
    }
    if (call.loss != no_incident || !is_wanted) StreamTracks::skip(launch);
    if (call.loss != no_incident && is_wanted) registry().count(call.loss);
  }

  const Driver& driver_;
  const CUdevice device_;
  LaunchPool& pool_;
  Generation generation_ = no_generation;
  Queue queues_[queue_count];
  StreamTracks streams_;
  WarpTrack* warp_track_ = nullptr;
};

class Device {
 public:
  // The caller has the DeviceSlot's lock, here and in start() and bind().
  Device(const Driver& driver, CUdevice index) noexcept
      : driver_(driver),
        index_(index),
        pool_(driver.registry.memory(), slot().max_launches.load_relaxed()),
        collector_(driver, index, pool_) {}

  // For each new context, which must be current.
  bool start(Generation generation) noexcept {
    const Locked locked(is_collecting_);
    const CaptureRelaxed relaxed(driver_);
    CUevent idle_event = nullptr;
    if (!driver_.succeeds(driver_.create_event(&idle_event, CU_EVENT_DEFAULT)) ||
        !collector_.start(generation)) {
      return false;
    }
    collector_.clock.renew();
    idle_event_.store_relaxed(idle_event);
    bound_version_.store_relaxed(0);
    generation_.store_release(generation);  // pairs with generation()
    return true;
  }

  // Points the kernels of these files at this device's buffer.
  void bind(const KernelFile* files, std::uint32_t version) noexcept {
    const Locked locked(is_collecting_);
    const CaptureRelaxed relaxed(driver_);
    if (!collector_.prepare_for_warps() || collector_.warp_memory.bind(files, pool_.capacity())) {
      bound_version_.store_release(version);
    }
  }

  const Driver& driver() const noexcept { return driver_; }
  CUdevice index() const noexcept { return index_; }
  Generation generation() const noexcept { return generation_.load_acquire(); }
  std::uint32_t bound_version() const noexcept { return bound_version_.load_acquire(); }
  const WarpMemory& warp_memory() const noexcept { return collector_.warp_memory; }

  // What the event nodes of graphs record while nobody is timing them. It is never read.
  CUevent idle_event() const noexcept { return idle_event_.load_relaxed(); }

  // A launch with events of this context. Null, and counted, if none is free.
  Launch* take_launch(Generation generation) noexcept {
    Launch* launch = pool_.take();
    if (launch == nullptr) {
      collect_if_free();
      launch = pool_.take();
    }
    if (launch == nullptr) {
      driver_.registry.count(Incident::device_pool_full);
      return nullptr;
    }
    launch->call = {};
    launch->call.device = index_;
    launch->call.generation = generation;
    if (launch->events_generation != generation) {
      launch->begin = launch->end = launch->after_end = nullptr;
      launch->events_generation = generation;
    }
    if (!has_event(launch->begin) || !has_event(launch->end))
      launch->call.loss = Incident::device_failed;
    return launch;
  }

  bool has_event(CUevent& event) const noexcept {
    if (event != nullptr) return true;
    const ContextGuard context(driver_, index_, generation());
    if (context.loss() != no_incident) return false;
    const CaptureRelaxed relaxed(driver_);
    CUevent created = nullptr;
    if (driver_.succeeds(driver_.create_event(&created, CU_EVENT_DEFAULT))) event = created;
    return event != nullptr;
  }

  void hand_in(Launch& launch) noexcept {
    launch.call.number = slot().launches.fetch_add(1);
    pool_.hand_in(launch);
    uncollected_.fetch_add(1);
  }

  // It collects in batches, which share the cost of entering the context and of switching the
  // capture mode.
  bool is_due(std::uint64_t now_ticks) const noexcept {
    return uncollected_.load_relaxed() >= batch_size || collector_.clock.is_due(now_ticks);
  }
  bool is_running_low() const noexcept { return 2 * pool_.in_use() >= pool_.capacity(); }

  void collect_if_due() noexcept {
    if (generation() != no_generation && is_due(driver_.registry.clock().now())) collect_if_free();
  }

  // True if none of the first `awaited` launches is left.
  bool collect_all(std::uint64_t awaited) {
    const Locked locked(is_collecting_);
    if (generation() == no_generation) return true;
    collector_.collect(SIZE_MAX);
    if (collector_.has_launch_before(awaited)) return false;
    if (awaited != 0) collector_.drain_warps();
    return true;
  }

 private:
  static constexpr std::uint32_t batch_size = 16;

  DeviceSlot& slot() const noexcept { return driver_.registry.devices(); }

  void collect_if_free() noexcept {
    const LockedIfFree locked(is_collecting_);
    if (!locked) return;
    // Enough to catch up, but no scope pays for a whole backlog.
    const std::size_t most = std::size_t{4} * larger(uncollected_.load_relaxed(), batch_size);
    uncollected_.store_relaxed(0);
    collector_.collect(most, driver_.registry.clock().now());
  }

  const Driver& driver_;
  const CUdevice index_;
  Atomic<Generation> generation_{no_generation};
  Atomic<CUevent> idle_event_{nullptr};
  Atomic<std::uint32_t> bound_version_{0};
  Atomic<std::uint32_t> uncollected_{0};
  Atomic<bool> is_collecting_{false};
  LaunchPool pool_;
  PairCollector collector_;
};

LAYERPROF_INTERNAL_END
