// What all the recorders of one registry share.
#pragma once

#include "layerprof/base/incident.hpp"
#include "layerprof/base/statistics.hpp"
#include "layerprof/hosted/tree/name_table.hpp"
#include "layerprof/os/clock.hpp"
#include "layerprof/site/hot_path.hpp"

LAYERPROF_INTERNAL_BEGIN

// The limits on one thread.
struct Limits {
  std::uint32_t max_paths = 16'384;
  std::uint32_t max_depth = 512;
  std::uint32_t trace_events = 65'536;
};

// Any thread may call anything here at any time. The settings guard no data, so they are relaxed.
class SharedState {
 public:
  LAYERPROF_COLD SharedState(void* buffer, std::size_t size_bytes, const Limits& limits,
                             MemorySource::Growth growth = MemorySource::Growth::never) noexcept
      : memory_(buffer, size_bytes, growth), names_(memory_, limits.max_paths) {
    set_limits(limits);
    start_ticks_.store_relaxed(clock_.now());
  }

  LAYERPROF_INLINE Clock& clock() noexcept { return clock_; }
  MemorySource& memory() noexcept { return memory_; }

  // What a recorder's gate can point at: see RecorderHead.
  const Atomic<std::uint64_t>& gate() const noexcept { return gate_; }
  const Atomic<std::uint64_t>& closed_gate() const noexcept { return closed_gate_; }
  const Atomic<std::uint64_t>& open_gate() const noexcept { return open_gate_; }

  static constexpr std::uint64_t gate_while_recording(std::uint32_t epoch) noexcept {
    return epoch * one_epoch + RecorderHead::recording_bit;
  }

  bool is_recording() const noexcept {
    return (gate_.load_relaxed() & RecorderHead::recording_bit) != 0;
  }
  void set_recording(bool on) noexcept {
    if (on && !is_recording()) resumed_ticks_.store_relaxed(clock_.now());
    std::uint64_t gate = gate_.load_relaxed();
    while (!gate_.compare_exchange(gate, gate / one_epoch * one_epoch + (on ? 1 : 0))) {
    }
  }

  // A reset only starts a new epoch. Readers pass over figures of older ones, and each thread
  // clears its own as it next uses them.
  LAYERPROF_INLINE std::uint32_t epoch() const noexcept {
    return static_cast<std::uint32_t>(gate_.load_acquire() / one_epoch);
  }
  LAYERPROF_INLINE void start_epoch() noexcept {
    for (Atomic<std::uint64_t>& count : incidents_) count.store_relaxed(0);
    first_use_ticks_.store_relaxed(0);
    start_ticks_.store_relaxed(clock_.now());
    resumed_ticks_.store_relaxed(0);
    // Pairs with epoch(): a thread that sees the new epoch sees all that the reset did.
    gate_.fetch_add(one_epoch);
  }

  LAYERPROF_INLINE Limits limits() const noexcept {
    return {max_paths_.load_relaxed(), max_depth_.load_relaxed(), trace_events_.load_relaxed()};
  }
  LAYERPROF_INLINE void set_limits(const Limits& limits) noexcept {
    max_paths_.store_relaxed(limits.max_paths);
    max_depth_.store_relaxed(limits.max_depth);
    trace_events_.store_relaxed(limits.trace_events);
  }

  Schedule schedule() const noexcept {
    return {warmup_steps_.load_relaxed(), sample_every_.load_relaxed()};
  }
  LAYERPROF_INLINE void set_schedule(const Schedule& schedule) noexcept {
    names_.restart_step_counts();
    warmup_steps_.store_relaxed(schedule.warmup_steps);
    sample_every_.store_relaxed(schedule.sample_every);
  }

  // Null, and counted, if there is no room for a new name.
  LAYERPROF_NOINLINE Name* intern(const HashedText& text) noexcept {
    Name* name = names_.intern(with_hash(text), name_count_, max_names());
    if (name == nullptr) count(is_at_name_limit() ? Incident::name_limit : Incident::out_of_memory);
    return name;
  }
  // What is given at run time has a budget of its own, so that it cannot cost a path its name.
  Name* intern_detail(const HashedText& text) noexcept {
    Name* name = names_.intern(with_hash(text), detail_count_, max_names());
    const bool is_at_limit = detail_count_.load_relaxed() >= max_names();
    if (name == nullptr) count(is_at_limit ? Incident::details_limit : Incident::out_of_memory);
    return name;
  }
  Name* intern(const char* c_string) noexcept {
    return c_string == nullptr ? nullptr : intern({text_of(c_string), 0});
  }
  bool is_at_name_limit() const noexcept { return name_count_.load_relaxed() >= max_names(); }

  LAYERPROF_INLINE void count(Incident incident, std::uint64_t times = 1) noexcept {
    incidents_[static_cast<std::size_t>(incident)].fetch_add(times);
  }
  std::uint64_t incidents(Incident incident) const noexcept {
    return incidents_[static_cast<std::size_t>(incident)].load_relaxed();
  }

  // When the epoch began, and when recording last came back on in it.
  std::uint64_t start_ticks() const noexcept { return start_ticks_.load_relaxed(); }
  std::uint64_t resumed_ticks() const noexcept { return resumed_ticks_.load_relaxed(); }

  // The time spent on creating paths, and in an engine's adapter, since the last reset.
  Atomic<std::uint64_t>& first_use_ticks() noexcept { return first_use_ticks_; }

  // Whether every long scope has its time off the CPU measured.
  Atomic<bool>& watches_scopes() noexcept { return watches_scopes_; }

  // Counts the intervals that Captures have begun.
  std::uint64_t interval() const noexcept { return interval_.load_relaxed(); }
  void begin_interval() noexcept { interval_.fetch_add(1); }

  // Charges the budget for ended threads' tracks.
  LAYERPROF_INLINE bool try_repeat_nodes(std::uint32_t count) noexcept {
    std::uint32_t left = repeatable_nodes_.load_relaxed();
    while (count <= left && !repeatable_nodes_.compare_exchange(left, left - count)) {
    }
    return count <= left;
  }

  // Numbers tracks from 1, in the order of their first call.
  std::uint32_t next_track_number() noexcept { return tracks_seen_.fetch_add(1) + 1; }

 private:
  static constexpr std::uint64_t one_epoch = 2 * RecorderHead::recording_bit;
  static constexpr std::size_t spare_names = 1024;  // for Labels

  // Besides its own name, a path can bring a file's, an op's and a problem's.
  std::size_t max_names() const noexcept {
    return std::size_t{max_paths_.load_relaxed()} * 4 + spare_names;
  }

  // Read by every scope, and on a cache line that is seldom written.
  Atomic<std::uint64_t> gate_{one_epoch + RecorderHead::recording_bit};
  const Atomic<std::uint64_t> closed_gate_{one_epoch};  // not 0, which would match a cleared stamp
  const Atomic<std::uint64_t> open_gate_{RecorderHead::recording_bit};
  Atomic<std::uint32_t> warmup_steps_{0};
  Atomic<std::uint32_t> sample_every_{1};
  Clock clock_;

  Atomic<std::uint32_t> max_paths_{0};
  Atomic<std::uint32_t> max_depth_{0};
  Atomic<std::uint32_t> trace_events_{0};
  MemorySource memory_;
  NameTable names_;
  Atomic<std::size_t> name_count_{0};
  Atomic<std::size_t> detail_count_{0};
  Atomic<std::uint32_t> tracks_seen_{0};
  Atomic<std::uint32_t> repeatable_nodes_{2048};
  Atomic<bool> watches_scopes_{false};
  Atomic<std::uint64_t> interval_{0};
  Atomic<std::uint64_t> first_use_ticks_{0};
  Atomic<std::uint64_t> start_ticks_{0};
  Atomic<std::uint64_t> resumed_ticks_{0};
  Atomic<std::uint64_t> incidents_[incident_kinds] = {};
};

LAYERPROF_INTERNAL_END
