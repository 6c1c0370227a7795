// Describes an NVIDIA GPU. It needs none of CUDA's headers, as kernel timing has none.
#pragma once

#include "layerprof/hosted/figures/device.hpp"
#include "layerprof/hosted/recording/registry.hpp"

LAYERPROF_COLD_BEGIN

// The values of CUdevice_attribute.
enum class GpuAttribute {
  clock_khz = 13,
  multiprocessors = 16,
  is_integrated = 18,
  memory_clock_khz = 36,
  memory_bus_bits = 37,
  capability_major = 75,
  capability_minor = 76,
};

// Multiply-adds that a multiprocessor starts in a cycle, outside its tensor cores, from the table
// of throughputs in NVIDIA's programming guide. No attribute gives it. 0 if it is not known.
constexpr std::uint64_t fp32_lanes(std::uint32_t major, std::uint32_t minor) noexcept {
  if (major < 5 || major > 12) return 0;
  const bool is_narrow = major == 7 || (minor == 0 && (major == 6 || major == 8));
  return is_narrow ? 64 : 128;
}

// `driver` has four of the driver's functions, of which device_attribute takes an Attribute.
template <class Attribute, class AnyDriver>
void describe_gpu(const AnyDriver& driver, int device, Registry& registry,
                  DeviceFigures& figures) noexcept {
  const auto attribute = [&](GpuAttribute which) {
    int value = 0;
    driver.device_attribute(&value, static_cast<Attribute>(which), device);
    return static_cast<std::uint32_t>(value);
  };
  char name[256] = {};
  driver.device_name(name, sizeof name - 1, device);
  figures.name = registry.intern(name);
  std::size_t memory_bytes = 0;
  driver.device_memory(&memory_bytes, device);
  int driver_version = 0;
  driver.driver_version(&driver_version);

  DeviceProperties& properties = figures.properties;
  properties.index = static_cast<std::uint32_t>(device);
  properties.multiprocessors = attribute(GpuAttribute::multiprocessors);
  properties.capability_major = attribute(GpuAttribute::capability_major);
  properties.capability_minor = attribute(GpuAttribute::capability_minor);
  properties.driver_version = static_cast<std::uint32_t>(driver_version);
  properties.memory_bytes = memory_bytes;

  const std::uint64_t memory_hz = std::uint64_t{1000} * attribute(GpuAttribute::memory_clock_khz);
  const std::uint64_t core_hz = std::uint64_t{1000} * attribute(GpuAttribute::clock_khz);
  const std::uint64_t bus_bytes = attribute(GpuAttribute::memory_bus_bits) / 8;
  const std::uint64_t lanes = properties.multiprocessors *
                              fp32_lanes(properties.capability_major, properties.capability_minor);
  if (attribute(GpuAttribute::is_integrated) == 0)
    properties.peak_bytes_per_s = 2 * memory_hz * bus_bytes;  // on both edges of the clock
  correct_shared_memory(properties);
  properties.peak_fp32_flop_per_s = 2 * core_hz * lanes;
}

LAYERPROF_COLD_END
