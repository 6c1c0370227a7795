// Reads all the live recorders into a target: see store_reader.hpp. The target is also a RunRecord,
// and start_reading() makes it ready.
#pragma once

#include "layerprof/hosted/device/flush.hpp"
#include "layerprof/profile/store_reader.hpp"
#include "layerprof/profile/walk_run.hpp"

LAYERPROF_COLD_BEGIN

// How far each store's ring has been read.
struct TraceMark {
  const Store* store;
  std::uint64_t position;
};
using TraceMarks = List<TraceMark>;

// With `only`, a reading leaves out the tracks that have no new events.
enum class WithEvents { no, yes, only };

// Its events are still in the order that they ended.
template <class Target>
struct Reading {
  Target profile;
  std::uint32_t epoch = 0;
  TraceMarks marks;
  std::uint64_t forgotten_events = 0;  // since the given marks, but from before a reset
};

template <class Target>
void read_store(const Store& store, std::uint64_t mark, WithEvents with_events,
                Reading<Target>& reading) {
  const EventRing* ring = store.ring();
  if (ring == nullptr) return;
  std::uint64_t to = ring->head();
  const std::uint64_t from = smaller(to, larger(mark, store.trace_start()));

  // Events first, so that the walk meets every path that they refer to.
  List<RawEvent> events(reading.marks.memory());
  if (with_events != WithEvents::no) {
    events.reserve(static_cast<std::size_t>(smaller<std::uint64_t>(to - from, ring->capacity())));
    ring->read(from, to, [&events](const RawEvent& event) { events.push_back(event); });
    reading.profile.dropped_events += to - from - events.size();
    reading.forgotten_events += from - mark;
    // A last event that is an origin still lacks its call, so the next reading takes the pair.
    if (!events.empty() && events.back().tag.source_id == origin_source_id) --to;
  }
  reading.marks.push_back({&store, to});
  if (with_events == WithEvents::only && events.empty()) return;

  StoreReader reader(reading.profile);
  walk(store, reading.epoch, with_events == WithEvents::only ? from + 1 : 0, reader);
  if (with_events != WithEvents::only) reader.add_kept_steps(reading.epoch);
  for (const RawEvent& event : events) {
    if (event.tag.epoch != reading.epoch || !reader.add_event(event)) ++reading.forgotten_events;
  }
  if (reader.is_torn) ++reading.profile.count_of(Incident::torn_reading);
}

template <class AnyString>
void read_incidents(Registry& registry, std::uint32_t epoch, RunRecord<AnyString>& run) noexcept {
  for (std::size_t kind = 0; kind < incident_kinds; ++kind)
    run.incidents[kind] += registry.incidents(static_cast<Incident>(kind));
  const DeviceSlot& slot = registry.devices();
  const std::uint64_t recorded = slot.recorded_launches.count(epoch);
  run.count_of(Incident::kernel_unrecorded) = minus(slot.kernel_launches.count(epoch), recorded);
  if (slot.collect.load_acquire() != nullptr) return;
  const std::uint64_t collected = slot.collected_launches.load_acquire();
  run.count_of(Incident::device_unfinished) = slot.launches.load_acquire() - collected;
}

// Reads the figures since the last reset, without waiting for any thread that records. If resets
// cross every attempt, the reading has no tracks.
template <class Target>
Reading<Target> read_figures(Registry& registry, const TraceMarks& since, WithEvents with_events,
                             const RunRecord<Text>& run = {}) {
  constexpr std::uint64_t max_attempts = 3;
  Reading<Target> reading;
  for (std::uint64_t attempts = 0;; ++attempts) {
    start_reading(reading.profile, run, with_events);
    reading.epoch = registry.epoch();
    reading.marks.keep_in(reading.profile.tracks.memory());
    if (attempts == max_attempts) break;
    // Stores keep their order, so the marks of those that were there before come in turn.
    const TraceMark* mark = since.begin();
    registry.for_each_store([&](const Store& store) {
      const bool is_marked = mark != since.end() && mark->store == &store;
      read_store(store, is_marked ? (mark++)->position : 0, with_events, reading);
      store.wall().add_to(reading.profile.wall, reading.epoch);
    });
    reading.profile.wall.start_ticks = registry.start_ticks();
    read_incidents(registry, reading.epoch, reading.profile);
    if (registry.epoch() == reading.epoch) return reading;
    reading.~Reading();  // an assignment would be kilobytes of code
    new (&reading) Reading<Target>();
  }
  reading.marks.append(since);
  reading.profile.count_of(Incident::resets_crossed) = max_attempts;
  return reading;
}

template <class Target>
Reading<Target> read_registry(Registry& registry, const TraceMarks& since, WithEvents with_events,
                              DeviceWait wait = DeviceWait::yes) {
  const ErrnoGuard errno_guard;
  flush_devices(registry, wait);
  Reading<Target> reading =
      read_figures<Target>(registry, since, with_events, run_record_of(registry));
  reading.profile.resets = reading.epoch - 1;
  reading.profile.clock.taken_ticks = registry.clock().now();
  reading.profile.clock.taken_unix_ns = unix_time_ns();
  if (with_events != WithEvents::only) walk_run(registry, reading.epoch, reading.profile);
  return reading;
}

LAYERPROF_COLD_END
