// One GPU, as all threads share it. Whichever thread finds the collector free does the collecting.
#pragma once

#include "layerprof/cuda/collector.hpp"
#include "layerprof/cuda/properties.hpp"
#include "layerprof/os/lock.hpp"

LAYERPROF_INTERNAL_BEGIN

class Device {
 public:
  // The caller has the DeviceSlot's lock, here and in start() and bind().
  Device(const Driver& driver, CUdevice index) noexcept
      : driver_(driver),
        index_(index),
        pool_(driver.registry.memory(), slot().max_launches.load_relaxed()),
        collector_(driver, index, pool_, figures_) {
    describe_device(driver, index, figures_);
    figures_.next = slot().first_device.load_acquire();
    slot().first_device.store_release(&figures_);  // pairs with read_devices
  }

  // For each new context, which must be current.
  bool start(Generation generation) noexcept {
    const Locked locked(is_collecting_);
    const CaptureRelaxed relaxed(driver_);
    CUevent idle_event = nullptr;
    if (!driver_.succeeds(driver_.create_event(&idle_event, CU_EVENT_DEFAULT)) ||
        !collector_.start(generation)) {
      return false;
    }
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

  // A launch with events of this context, which must be current. Null, and counted, if none is
  // free.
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

  // In batches, which share the cost of entering the context and of switching the capture mode.
  void collect_if_due() noexcept {
    if (uncollected_.load_relaxed() >= batch_size ||
        collector_.clock.is_due(driver_.registry.clock().now())) {
      collect_if_free();
    }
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
  DeviceFigures figures_;
  LaunchPool pool_;
  Collector collector_;
};

LAYERPROF_INTERNAL_END
