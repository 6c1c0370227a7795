// Asks for the times of calls that ran on an accelerator. Any module can, even one built without
// CUDA.
#pragma once

#include "layerprof/base/cold.hpp"
#include "layerprof/hosted/recording/process.hpp"
#include "layerprof/os/lock.hpp"

LAYERPROF_COLD_BEGIN

enum class DeviceWait {
  never,    // asks the device for nothing, as that takes locks
  no,       // takes those that have finished
  yes,      // for all whose scopes have ended
  briefly,  // the same for a few seconds at most, so that a stuck kernel cannot hold up an exit
};

inline void flush_kernels(DeviceSlot& slot, bool is_last) noexcept {
  const auto flush = slot.flush_kernels.load_acquire();  // pairs with Tracer::start
  if (flush != nullptr) flush(slot.tracer.load_relaxed(), is_last);
}

inline void flush_devices(Registry& registry, DeviceWait wait) noexcept {
  DeviceSlot& slot = registry.devices();
  // A forked child may use none of its parent's handles, and perhaps has a lock that stays taken.
  if (slot.process_id.load_acquire() != process_id() || wait == DeviceWait::never) return;
  const ErrnoGuard errno_guard;
  const auto hidden = own_work();
  if (wait != DeviceWait::no) flush_kernels(slot, false);

  const std::uint64_t awaited = wait == DeviceWait::no ? 0 : slot.launches.load_acquire();
  const std::uint64_t deadline_ns = monotonic_ns() + 3 * ns_per_second;
  for (; wait != DeviceWait::briefly || monotonic_ns() < deadline_ns; pause_briefly()) {
    const Locked locked(slot.is_locked);
    const DeviceSlot::Collect collect = slot.collect.load_acquire();
    if (collect == nullptr || collect(registry, awaited)) return;
  }
}

LAYERPROF_COLD_END
