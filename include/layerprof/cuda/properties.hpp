// A device's name, size and peak rates.
#pragma once

#include "layerprof/cuda/driver.hpp"
#include "layerprof/hosted/device_figures.hpp"

LAYERPROF_INTERNAL_BEGIN

// Multiply-adds that a multiprocessor starts in a cycle, outside its tensor cores, from the table
// of throughputs in NVIDIA's programming guide. No attribute gives it. 0 if it is not known.
constexpr std::uint64_t fp32_lanes(std::uint32_t major, std::uint32_t minor) noexcept {
  if (major < 5 || major > 12) return 0;
  const bool is_narrow = major == 7 || (minor == 0 && (major == 6 || major == 8));
  return is_narrow ? 64 : 128;
}

inline void describe_device(const Driver& driver, CUdevice device,
                            DeviceFigures& figures) noexcept {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    driver.device_attribute(&value, which, device);
    return static_cast<std::uint32_t>(value);
  };
  char name[256] = {};
  driver.device_name(name, sizeof name - 1, device);
  figures.name = driver.registry.intern(name);
  std::size_t memory_bytes = 0;
  driver.device_memory(&memory_bytes, device);
  int driver_version = 0;
  driver.driver_version(&driver_version);

  DeviceProperties& properties = figures.properties;
  properties.index = static_cast<std::uint32_t>(device);
  properties.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  properties.capability_major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  properties.capability_minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  properties.driver_version = static_cast<std::uint32_t>(driver_version);
  properties.runtime_version = CUDART_VERSION;
  properties.memory_bytes = memory_bytes;

  const std::uint64_t memory_hz =
      std::uint64_t{1000} * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  const std::uint64_t core_hz = std::uint64_t{1000} * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  const std::uint64_t bus_bytes = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  const std::uint64_t lanes = properties.multiprocessors *
                              fp32_lanes(properties.capability_major, properties.capability_minor);
  properties.peak_bytes_per_s = 2 * memory_hz * bus_bytes;  // on both edges of the clock
  properties.peak_fp32_flop_per_s = 2 * core_hz * lanes;
}

LAYERPROF_INTERNAL_END
