// What is known of an accelerator as a whole. Its calls are on tracks, like any others.
#pragma once

#include "layerprof/hosted/figures/latch.hpp"
#include "layerprof/site/names.hpp"

LAYERPROF_INTERNAL_BEGIN

// A field is 0 if it is unknown.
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

// A GPU that shares the CPU's memory reports some other clock as that memory's. A DGX Spark's rate
// is known. A Jetson's depends on its module and its power mode, so it gets none.
inline void correct_shared_memory(DeviceProperties& device) noexcept {
  const std::uint32_t capability = 10 * device.capability_major + device.capability_minor;
  constexpr std::uint32_t jetsons[] = {53, 62, 72, 87, 101, 110};
  for (const std::uint32_t jetson : jetsons) {
    if (capability == jetson) device.peak_bytes_per_s = 0;
  }
  if (capability == 121) device.peak_bytes_per_s = 273'000'000'000;
}

struct DeviceActivity {
  std::uint64_t epoch = 0;
  std::uint64_t scopes = 0;      // timed by pairs of events
  std::uint64_t kernels = 0;     // and copies and sets, each timed by itself
  std::uint64_t host_ticks = 0;  // that the profiler spent on either
  std::uint64_t busy_ticks = 0;  // in which at least one of them was running
  std::uint64_t first_launch_ticks = 0;
  std::uint64_t last_end_ticks = 0;
  std::uint64_t empty_pair_ticks = 0;  // the least that a pair of events reads

  bool was_timed() const noexcept { return scopes != 0 || kernels != 0; }
};

struct DeviceFigures {
  // These three are fixed before the device joins the registry's list.
  DeviceProperties properties;
  const Name* name = nullptr;
  const DeviceFigures* next = nullptr;

  Latched<DeviceActivity> activity;  // one writer at a time
};

LAYERPROF_INTERNAL_END
