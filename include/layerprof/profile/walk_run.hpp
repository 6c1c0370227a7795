// Reads what the registry and the system know of the run as a whole, with no heap.
#pragma once

#include "layerprof/hosted/recording/registry.hpp"
#include "layerprof/os/machine.hpp"
#include "layerprof/os/vector_loops.hpp"
#include "layerprof/profile/run_records.hpp"
#include "layerprof/profile/scope_cost.hpp"

LAYERPROF_COLD_BEGIN

// All but the incidents, the dropped events, and the time at which the profile was taken.
inline RunRecord<Text> run_record_of(Registry& registry) {
  const auto text = [](const Atomic<const Name*>& name) { return text_of(name.load_acquire()); };
  RunRecord<Text> run;
  run.program = text_of(program_name());
  run.process_id = process_id();
  run.schedule = registry.schedule();
  run.device_problem = text(registry.devices().problem);
  run.lacks_kernels = registry.devices().lacks_kernels.load_relaxed();
  const EngineSlot& engine = registry.engine();
  run.engine = {text(engine.name),
                text(engine.version),
                text(engine.features),
                text(engine.offloaded_to),
                engine.has_unknown_layout.load_relaxed(),
                engine.splits_steps.load_relaxed(),
                engine.hides_nodes.load_relaxed(),
                engine.hides_barriers.load_relaxed()};

  Clock& clock = registry.clock();
  run.clock.name = text_of(clock.name());
  run.clock.is_fallback = clock.is_fallback();
  const std::uint64_t rate = clock.ticks_per_second();
  run.clock.ticks_per_second = rate != 0 ? rate : ns_per_second;
  run.clock.is_rate_unknown = rate == 0;
  run.clock.scope_cost_milliticks = scope_cost_milliticks(registry);
  run.clock.first_use_ticks = registry.first_use_ticks().load_relaxed();
  Atomic<std::uint64_t>& resolution_ticks = registry.resolution_ticks();
  if (resolution_ticks.load_relaxed() == 0)
    resolution_ticks.store_relaxed(clock.resolution_ticks());
  run.clock.resolution_ticks = resolution_ticks.load_relaxed();
  return run;
}

// A GPU comes twice if it has been timed both by events and by kernels, which is never at once.
inline void add_activity(DeviceActivity& sum, const DeviceActivity& more) noexcept {
  if (!sum.was_timed() || (more.was_timed() && more.first_launch_ticks < sum.first_launch_ticks))
    sum.first_launch_ticks = more.first_launch_ticks;
  sum.last_end_ticks = larger(sum.last_end_ticks, more.last_end_ticks);
  sum.scopes += more.scopes;
  sum.kernels += more.kernels;
  sum.host_ticks += more.host_ticks;
  sum.busy_ticks += more.busy_ticks;
  sum.empty_pair_ticks += more.empty_pair_ticks;
}

// Reads the device with the least index from `least_index` on. False if there is none.
LAYERPROF_NOINLINE inline bool read_device(const DeviceSlot& slot, std::uint32_t epoch,
                                           std::uint32_t least_index,
                                           DeviceRecord<Text>& record) noexcept {
  const DeviceFigures* const first = slot.first_device.load_acquire();
  const DeviceFigures* found = nullptr;
  for (const DeviceFigures* device = first; device != nullptr; device = device->next) {
    const std::uint32_t index = device->properties.index;
    if (index >= least_index && (found == nullptr || index < found->properties.index))
      found = device;
  }
  if (found == nullptr) return false;

  record = {found->properties, {}, text_of(found->name)};
  for (const DeviceFigures* device = first; device != nullptr; device = device->next) {
    const DeviceActivity activity = device->activity.read();
    if (device->properties.index == record.index && activity.epoch == epoch)
      add_activity(record, activity);
  }
  return true;
}

// Spells the facts of a profile's environment.
template <class Target>
class FactTeller {
 public:
  explicit FactTeller(Target& target) noexcept : target_(target) {}

  void tell_machine() {
    LineBuffer buffer;
    text("system", text_of(system_name()));
    text("architecture", text_of(architecture_name()));
    text("release", system_release(buffer));
    text("cpu", cpu_name(buffer));
    text("vectors", text_of(spelling_of(vector_loops().vectors)));
    number("cpus", usable_cpus());
    number("boot", boot_number());
    text("rank", process_rank());
  }

  void tell_device(const DeviceRecord<Text>& device) {
    if (prefix_size_ == 0) {
      version("cuda_driver", device.driver_version / 1000, device.driver_version % 1000 / 10);
      if (device.runtime_version != 0)
        version("cuda_runtime", device.runtime_version / 1000, device.runtime_version % 1000 / 10);
    }
    char* end = write_integer(write_text(key_, text_of("gpu")), std::uint64_t{device.index});
    prefix_size_ = static_cast<std::size_t>(write_text(end, text_of("_")) - key_);
    text("name", device.name);
    version("capability", device.capability_major, device.capability_minor);
    number("multiprocessors", device.multiprocessors);
    number("memory_bytes", device.memory_bytes);
    number("peak_bytes_per_s", device.peak_bytes_per_s);
    number("peak_fp32_flop_per_s", device.peak_fp32_flop_per_s);
  }

 private:
  static Text between(const char* begin, const char* end) noexcept {
    return {begin, static_cast<std::size_t>(end - begin)};
  }

  // A fact with no value is left out.
  LAYERPROF_NOINLINE void text(const char* key, Text value) {
    const char* end = write_text(key_ + prefix_size_, text_of(key));
    if (value.size != 0) add_record(target_, FactRecord<Text>{between(key_, end), value});
  }

  LAYERPROF_NOINLINE void number(const char* key, std::uint64_t value) {
    char digits[max_number_bytes];
    if (value != 0) text(key, between(digits, write_integer(digits, value)));
  }

  LAYERPROF_NOINLINE void version(const char* key, std::uint64_t major, std::uint64_t minor) {
    char digits[2 * max_number_bytes];
    char* end = write_text(write_integer(digits, major), text_of("."));
    text(key, between(digits, write_integer(end, minor)));
  }

  Target& target_;
  char key_[2 * max_number_bytes] = {};
  std::size_t prefix_size_ = 0;  // of "gpu0_"
};

// Calls add_record() with the facts, devices, memory pools, traits and remarks, each kind together.
// Call it after the paths are read, so that it finds every pool that they name.
template <class Target>
void walk_run(Registry& registry, std::uint32_t epoch, Target& target) {
  const DeviceSlot& slot = registry.devices();
  FactTeller facts(target);
  facts.tell_machine();
  DeviceRecord<Text> device;
  for (std::uint32_t index = 0; read_device(slot, epoch, index, device); index = device.index + 1)
    facts.tell_device(device);
  for (std::uint32_t index = 0; read_device(slot, epoch, index, device); index = device.index + 1)
    add_record(target, device);

  for (std::size_t i = 0; i < max_pools; ++i) {
    const MemoryPool& pool = registry.pools()[i];
    const Name* name = pool.name.load_acquire();
    if (name == nullptr) break;
    const auto used = larger<std::int64_t>(pool.used_bytes.load_relaxed(), 0);
    const auto peak = larger<std::int64_t>(pool.peak_bytes.load_relaxed(), used);
    add_record(target, MemoryPoolRecord<Text>{
                           name->text(), text_of(pool.counter_name.load_acquire()),
                           static_cast<std::uint64_t>(used), static_cast<std::uint64_t>(peak),
                           pool.lacks_malloc.load_relaxed()});
  }
  for (const LiveTrait* trait = registry.engine().first_trait.load_acquire(); trait != nullptr;
       trait = trait->next) {
    add_record(target, TraitRecord<Text>{trait->setting, trait->kind, text_of(trait->text),
                                         trait->number.load_relaxed()});
  }
  if (const Name* remark = slot.kernels_remark.load_acquire())
    add_record(target, RemarkRecord{remark->text()});
  if (const Name* remark = registry.session().other_module.load_acquire())
    add_record(target, RemarkRecord{remark->text()});
}

LAYERPROF_COLD_END
