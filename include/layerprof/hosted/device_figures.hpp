// What is known of an accelerator as a whole. Its calls are on tracks, like any others.
#pragma once

#include "layerprof/base/latch.hpp"
#include "layerprof/hosted/name_table.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// 0 is unknown.
struct DeviceProperties {
  std::uint32_t index = 0;
  std::uint32_t multiprocessors = 0;
  std::uint32_t capability_major = 0;
  std::uint32_t capability_minor = 0;
  std::uint32_t driver_version = 0;  // 1000 * major + 10 * minor
  std::uint32_t runtime_version = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t peak_bytes_per_s = 0;
  std::uint64_t peak_fp32_flop_per_s = 0;
};

struct DeviceActivity {
  std::uint64_t epoch = 0;
  std::uint64_t scopes = 0;
  std::uint64_t host_ticks = 0;  // that the profiler spent on them
  std::uint64_t busy_ticks = 0;  // with at least one stream inside a scope
  std::uint64_t first_launch_ticks = 0;
  std::uint64_t last_end_ticks = 0;
  std::uint64_t empty_pair_ticks = 0;  // the least that a pair of events reads
};

struct DeviceFigures {
  // One writer at a time.
  void publish(const DeviceActivity& activity) noexcept {
    const std::uint64_t updates = latch.updates() + 1;
    copies[Latch::copy_after(updates)].store_release(activity);
    latch.publish(updates);
  }

  DeviceActivity activity() const noexcept {
    DeviceActivity activity;
    latch.read([&](std::size_t copy) { activity = copies[copy].load_acquire(); });
    return activity;
  }

  // Fixed before it joins the registry's list.
  DeviceProperties properties;
  const Name* name = nullptr;
  const DeviceFigures* next = nullptr;

  Latch latch;
  AtomicWords<DeviceActivity> copies[2] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
