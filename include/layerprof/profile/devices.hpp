// Has the accelerators hand in their times, and copies their figures.
#pragma once

#include "layerprof/hosted/device_flush.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
void read_devices(Registry& registry, std::uint32_t epoch, ProfileData& profile) {
  const DeviceSlot& slot = registry.devices();
  if (slot.collect.load_acquire() == nullptr) {
    const std::uint64_t collected = slot.collected_launches.load_acquire();
    profile.incidents[static_cast<std::size_t>(Incident::device_unfinished)] =
        slot.launches.load_acquire() - collected;
  }
  profile.device_problem = string_of(text_of(slot.problem.load_acquire()));
  for (const DeviceFigures* device = slot.first_device.load_acquire(); device != nullptr;
       device = device->next) {
    const DeviceActivity activity = device->activity();
    profile.devices.push_back({device->properties,
                               activity.epoch == epoch ? activity : DeviceActivity{},
                               string_of(text_of(device->name))});
  }
  stable_sort(profile.devices,
              [](const DeviceData& a, const DeviceData& b) { return a.index < b.index; });
}

LAYERPROF_LAZY
void add_device_facts(ProfileData& profile) {
  const auto dotted = [](std::uint32_t major, std::uint32_t minor) {
    return integer_text(major) + '.' + integer_text(minor);
  };
  const auto version = [&](std::uint32_t code) { return dotted(code / 1000, code % 1000 / 10); };
  List<Fact>& facts = profile.environment;
  if (!profile.devices.empty()) {
    facts.push_back({"cuda_driver", version(profile.devices[0].driver_version)});
    facts.push_back({"cuda_runtime", version(profile.devices[0].runtime_version)});
  }
  for (const DeviceData& device : profile.devices) {
    const std::string prefix = "gpu" + integer_text(device.index) + '_';
    const auto add_number = [&](const char* key, std::uint64_t value) {
      if (value != 0) facts.push_back({prefix + key, integer_text(value)});
    };
    facts.push_back({prefix + "name", device.name});
    facts.push_back(
        {prefix + "capability", dotted(device.capability_major, device.capability_minor)});
    add_number("multiprocessors", device.multiprocessors);
    add_number("memory_bytes", device.memory_bytes);
    add_number("peak_bytes_per_s", device.peak_bytes_per_s);
    add_number("peak_fp32_flop_per_s", device.peak_fp32_flop_per_s);
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
