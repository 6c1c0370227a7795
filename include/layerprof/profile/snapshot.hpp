// Copies the live recorders into a Profile.
#pragma once

#include "layerprof/hosted/device_flush.hpp"
#include "layerprof/hosted/process.hpp"
#include "layerprof/os/machine.hpp"
#include "layerprof/profile/profile.hpp"
#include "layerprof/profile/scope_cost.hpp"
#include "layerprof/profile/tidy.hpp"
#include "layerprof/profile/walk.hpp"

LAYERPROF_COLD_BEGIN

inline void read_devices(Registry& registry, std::uint32_t epoch, ProfileData& profile) {
  const DeviceSlot& slot = registry.devices();
  if (slot.collect.load_acquire() == nullptr) {
    const std::uint64_t collected = slot.collected_launches.load_acquire();
    profile.incidents[static_cast<std::size_t>(Incident::device_unfinished)] =
        slot.launches.load_acquire() - collected;
  }
  profile.device_problem = string_of(text_of(slot.problem.load_acquire()));
  for (const DeviceFigures* device = slot.first_device.load_acquire(); device != nullptr;
       device = device->next) {
    const DeviceActivity activity = device->activity.read();
    profile.devices.push_back({device->properties,
                               activity.epoch == epoch ? activity : DeviceActivity{},
                               string_of(text_of(device->name))});
  }
  stable_sort(profile.devices,
              [](const DeviceData& a, const DeviceData& b) { return a.index < b.index; });
}

inline void add_device_facts(ProfileData& profile) {
  const auto dotted = [](std::uint32_t major, std::uint32_t minor) {
    return concat({integer_text(major), '.', integer_text(minor)});
  };
  const auto version = [&](std::uint32_t code) { return dotted(code / 1000, code % 1000 / 10); };
  List<Fact>& facts = profile.environment;
  if (!profile.devices.empty()) {
    facts.push_back({"cuda_driver", version(profile.devices[0].driver_version)});
    facts.push_back({"cuda_runtime", version(profile.devices[0].runtime_version)});
  }
  for (const DeviceData& device : profile.devices) {
    const String prefix = concat({"gpu", integer_text(device.index), '_'});
    const auto add_number = [&](const char* key, std::uint64_t value) {
      if (value != 0) facts.push_back({concat({prefix, key}), integer_text(value)});
    };
    facts.push_back({concat({prefix, "name"}), device.name});
    facts.push_back(
        {concat({prefix, "capability"}), dotted(device.capability_major, device.capability_minor)});
    add_number("multiprocessors", device.multiprocessors);
    add_number("memory_bytes", device.memory_bytes);
    add_number("peak_bytes_per_s", device.peak_bytes_per_s);
    add_number("peak_fp32_flop_per_s", device.peak_fp32_flop_per_s);
  }
}

struct FieldCopier {
  template <class Value>
  LAYERPROF_INLINE void operator()(Field /*field*/, Value& copy, const Value& value) const {
    copy = value;
  }
  void operator()(Field /*field*/, String& copy, Text value) const { copy += value; }
};

// Takes the records of one store from walk(), and then its events.
class TrackCopier {
 public:
  explicit TrackCopier(List<TrackData>& tracks) noexcept : tracks_(tracks) {}

  void add(const TrackRecord<Text>& track) {
    for_each_field(FieldCopier{}, tracks_.emplace_back(), track);
  }

  void add(const PathRecord<Text>& path) {
    PathData& copy = tracks_.back().paths.emplace_back();
    for_each_field(FieldCopier{}, copy, path);
    if (path.parent_id != 0) copy.parent = positions_[path.parent_id].path;
    remember(path.id, none);
  }

  void add(const VariantRecord<Text>& variant) {
    List<VariantData>& variants = tracks_.back().paths.back().variants;
    remember(variant.id, count_of(variants));
    VariantData& copy = variants.emplace_back();
    for_each_field(FieldCopier{}, copy, variant);
    for (; copy.input_count < variant.input_count; ++copy.input_count)
      copy.inputs[copy.input_count] = variant.inputs[copy.input_count];
  }

  void add(const PlaceRecord<Text>& place) {
    for_each_field(FieldCopier{}, tracks_.back().paths.back().place.emplace_back(), place);
  }
  void add(const PoolRecord& pool) { tracks_.back().paths.back().pools.push_back(pool); }
  void add(const BucketRecord& bucket) { tracks_.back().paths.back().histogram.push_back(bucket); }

  void add(const MissedSteps& missed) {
    missed_.push_back({&missed, count_of(tracks_) - 1, count_of(tracks_.back().paths) - 1});
  }

  // Copies the missed steps. Call it after the walk, which finds the paths that their events name.
  void add_kept_steps(std::uint32_t epoch) {
    for (const MissedAt& missed : missed_) {
      for (std::size_t slot = 0; slot < MissedSteps::kept_calls; ++slot)
        add_kept_step(missed, slot, epoch);
    }
  }

  // Copies an event. Call it after the walk. False if the event's path has since been cleared.
  LAYERPROF_HOT bool add(const RawEvent& event) {
    const std::uint32_t id = event.tag.source_id;
    const Origin origin =
        std::exchange(origin_, id == origin_source_id ? origin_in(event) : Origin{});
    if (id == origin_source_id) return true;
    if (id >= positions_.size() || positions_[id].variant == none) return false;
    const Position position = positions_[id];
    TrackData& track = tracks_[position.track];
    (is_off_stack(track.paths[position.path].kind) ? track.off_stack_events : track.events)
        .push_back({event.ticks, event.payload, position.path,
                    static_cast<std::uint16_t>(position.variant), false, origin});
    return true;
  }

 private:
  struct Position {
    std::uint32_t track = none;
    std::uint32_t path = none;
    std::uint32_t variant = none;
  };

  struct MissedAt {
    const MissedSteps* steps;
    std::uint32_t track;
    std::uint32_t path;
  };

  void add_kept_step(const MissedAt& missed, std::size_t slot, std::uint32_t epoch) {
    TrackData& track = tracks_[missed.track];
    List<Event> events;
    const MissedCall call = missed.steps->read(slot, [&](const RawEvent& event) {
      const std::uint32_t id = event.tag.source_id;
      const Position position =
          event.tag.epoch == epoch && id < positions_.size() ? positions_[id] : Position{};
      if (position.variant == none || position.track != missed.track ||
          is_off_stack(track.paths[position.path].kind))
        return;
      if (position.path == missed.path || is_inside(track, position.path, missed.path))
        events.push_back({event.ticks, event.payload, position.path,
                          static_cast<std::uint16_t>(position.variant)});
    });
    if (call.ticks == 0) return;
    events.remove_if([&call](const Event& event) { return event.begin_ticks < call.begin_ticks; });
    track.kept_steps.push_back({missed.path, call.number, call.begin_ticks, call.ticks,
                                call.deadline_ticks, call.is_whole != 0, std::move(events)});
  }

  void remember(std::uint32_t id, std::uint32_t variant) {
    if (id >= positions_.size()) positions_.resize(std::size_t{id} + 1);
    positions_[id] = {count_of(tracks_) - 1, count_of(tracks_.back().paths) - 1, variant};
  }

  List<TrackData>& tracks_;
  List<Position> positions_;  // by id
  List<MissedAt> missed_;
  Origin origin_;  // of the next event
};

// How far each store's ring has been read.
struct TraceMark {
  const Store* store;
  std::uint64_t position;
};
using TraceMarks = List<TraceMark>;

// A copy that is not yet tidied: its events are in the order that they ended.
struct Reading {
  ProfileData profile;
  std::uint32_t epoch = 0;
  TraceMarks marks;
  std::uint64_t forgotten_events = 0;  // since the given marks, but from before a reset
};

enum class WithEvents : bool { no, yes };

inline void read_store(const Store& store, const TraceMarks& since, WithEvents with_events,
                       Reading& reading) {
  const EventRing* ring = store.ring();
  if (ring == nullptr) return;
  std::uint64_t mark = 0;
  for (const TraceMark& earlier : since) {
    if (earlier.store == &store) mark = earlier.position;
  }
  std::uint64_t to = ring->head();
  const std::uint64_t from = smaller(to, larger(mark, store.trace_start()));

  // Events first, so that the walk meets every path that they refer to.
  List<RawEvent> events;
  if (with_events == WithEvents::yes) {
    events.reserve(static_cast<std::size_t>(smaller<std::uint64_t>(to - from, ring->capacity())));
    ring->read(from, to, [&events](const RawEvent& event) { events.push_back(event); });
    reading.profile.dropped_events += to - from - events.size();
    reading.forgotten_events += from - mark;
    // A last event that is an origin still lacks its call, so the next reading takes the pair.
    if (!events.empty() && events.back().tag.source_id == origin_source_id) --to;
  }
  reading.marks.push_back({&store, to});

  TrackCopier copier(reading.profile.tracks);
  walk(store, reading.epoch, copier);
  copier.add_kept_steps(reading.epoch);
  for (const RawEvent& event : events) {
    if (event.tag.epoch != reading.epoch || !copier.add(event)) ++reading.forgotten_events;
  }
}

// Copies the memory pools. Call it after the paths are copied, so that it finds every pool they
// name.
inline void read_pools(Registry& registry, ProfileData& profile) {
  for (std::size_t i = 0; i < max_pools; ++i) {
    const MemoryPool& pool = registry.pools()[i];
    const Name* name = pool.name.load_acquire();
    if (name == nullptr) return;
    const auto used =
        static_cast<std::uint64_t>(larger<std::int64_t>(pool.used_bytes.load_relaxed(), 0));
    const auto peak =
        static_cast<std::uint64_t>(larger<std::int64_t>(pool.peak_bytes.load_relaxed(), 0));
    profile.pools.push_back({string_of(name->text()),
                             string_of(text_of(pool.counter_name.load_acquire())), used,
                             larger(used, peak)});
  }
}

inline void describe_run(Registry& registry, ProfileData& profile) {
  profile.program = program_name();
  profile.process_id = process_id();
  add_fact(profile.environment, "system", system_name());
  add_fact(profile.environment, "architecture", architecture_name());
  add_fact(profile.environment, "release", system_release());
  add_fact(profile.environment, "cpu", cpu_name());
  add_fact(profile.environment, "cpus", integer_text(usable_cpus()));
  add_fact(profile.environment, "rank", process_rank());
  add_device_facts(profile);
  profile.schedule = registry.schedule();

  Clock& clock = registry.clock();
  profile.clock.name = clock.name();
  profile.clock.is_fallback = clock.is_fallback();
  profile.clock.taken_ticks = clock.now();
  profile.clock.taken_unix_ns = unix_time_ns();
  const std::uint64_t rate = clock.ticks_per_second();
  profile.clock.ticks_per_second = rate != 0 ? rate : ns_per_second;
  profile.clock.is_rate_unknown = rate == 0;
  profile.clock.scope_cost_milliticks = scope_cost_milliticks(registry);
  profile.clock.first_use_ticks = registry.first_use_ticks().load_relaxed();
  Atomic<std::uint64_t>& resolution_ticks = registry.resolution_ticks();
  if (resolution_ticks.load_relaxed() == 0)
    resolution_ticks.store_relaxed(clock.resolution_ticks());
  profile.clock.resolution_ticks = resolution_ticks.load_relaxed();
}

inline void read_incidents(const Registry& registry, ProfileData& profile) {
  for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
    profile.incidents[kind] = registry.incidents(static_cast<Incident>(kind));
  }
  // The recorder sees that a name is cut only at its first use, so its calls are counted here.
  std::uint64_t& with_cut_name = profile.incidents[static_cast<std::size_t>(Incident::name_cut)];
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      if (!path.is_name_cut || path.kind == PathKind::adopted) continue;
      with_cut_name += path.counter.samples;
      with_cut_name += calls_of(path);
    }
  }
}

// Copies the figures since the last reset, without waiting for any thread that records.
inline Reading read_figures(Registry& registry, const TraceMarks& since, WithEvents with_events) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    Reading reading;
    reading.epoch = registry.epoch();
    registry.for_each_store(
        [&](const Store& store) { read_store(store, since, with_events, reading); });
    read_incidents(registry, reading.profile);
    read_devices(registry, reading.epoch, reading.profile);
    if (registry.epoch() == reading.epoch) return reading;
  }
  // Resets keep crossing the copy, so an empty profile is the true one.
  return {{}, registry.epoch(), since, 0};
}

inline Reading read_registry(Registry& registry, const TraceMarks& since, WithEvents with_events,
                             DeviceWait wait = DeviceWait::yes) {
  const ErrnoGuard errno_guard;
  flush_devices(registry, wait);
  Reading reading = read_figures(registry, since, with_events);
  read_pools(registry, reading.profile);
  describe_run(registry, reading.profile);
  return reading;
}

inline Profile to_profile(ProfileData data) {
  tidy(data);
  round_events_to_ns(data);
  Profile profile;
  ProfileAccess::data(profile) = std::move(data);
  return profile;
}

// What there is to report when memory ran out before the registry was created.
inline Profile out_of_memory_profile() {
  Profile profile;
  ProfileAccess::data(profile).incidents[static_cast<std::size_t>(Incident::out_of_memory)] = 1;
  return profile;
}

LAYERPROF_COLD_END
