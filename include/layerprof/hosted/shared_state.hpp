// What all the recorders of one registry share.
#pragma once

#include "layerprof/base/incident.hpp"
#include "layerprof/base/schedule.hpp"
#include "layerprof/hosted/name_table.hpp"
#include "layerprof/os/clock.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each applies to one thread.
struct Limits {
  std::uint32_t max_paths = 16'384;
  std::uint32_t max_depth = 512;
  std::uint32_t trace_events = 65'536;
};

// Any thread may call anything here at any time. The settings guard no data, so they are relaxed.
class SharedState {
 public:
  SharedState(void* buffer, std::size_t size_bytes, const Limits& limits,
              MemorySource::Growth growth = MemorySource::Growth::none) noexcept
      : memory_(buffer, size_bytes, growth), names_(memory_, limits.max_paths) {
    set_limits(limits);
  }

  LAYERPROF_INLINE Clock& clock() noexcept { return clock_; }
  MemorySource& memory() noexcept { return memory_; }

  const Atomic<bool>& recording() const noexcept { return recording_; }
  const Atomic<bool>& never_recording() const noexcept { return never_recording_; }
  const Atomic<bool>& always_recording() const noexcept { return always_recording_; }
  void set_recording(bool on) noexcept { recording_.store_relaxed(on); }

  // A reset only starts a new epoch. Readers pass over figures of older ones, and each thread
  // clears its own as it next uses them.
  LAYERPROF_INLINE std::uint32_t epoch() const noexcept { return epoch_.load_acquire(); }
  void start_epoch() noexcept {
    for (Atomic<std::uint64_t>& count : incidents_) count.store_relaxed(0);
    epoch_.fetch_add(1);  // pairs with epoch(): who sees the epoch sees all that the reset did
  }

  Limits limits() const noexcept {
    return {max_paths_.load_relaxed(), max_depth_.load_relaxed(), trace_events_.load_relaxed()};
  }
  void set_limits(const Limits& limits) noexcept {
    max_paths_.store_relaxed(limits.max_paths);
    max_depth_.store_relaxed(limits.max_depth);
    trace_events_.store_relaxed(limits.trace_events);
  }

  Schedule schedule() const noexcept {
    return {warmup_steps_.load_relaxed(), sample_every_.load_relaxed()};
  }
  LAYERPROF_LAZY
  void set_schedule(const Schedule& schedule) noexcept {
    names_.restart_step_counts();
    warmup_steps_.store_relaxed(schedule.warmup_steps);
    sample_every_.store_relaxed(schedule.sample_every);
  }

  // Null, and counted, if there is no room for a new name.
  Name* intern(const HashedText& text) noexcept {
    Name* name = names_.intern(text, name_count_, max_names());
    if (name == nullptr) count(is_at_name_limit() ? Incident::name_limit : Incident::out_of_memory);
    return name;
  }
  // What is given at run time has a budget of its own, so that it cannot cost a path its name.
  LAYERPROF_LAZY
  Name* intern_detail(const HashedText& text) noexcept {
    Name* name = names_.intern(text, detail_count_, max_names());
    const bool is_at_limit = detail_count_.load_relaxed() >= max_names();
    if (name == nullptr) count(is_at_limit ? Incident::details_limit : Incident::out_of_memory);
    return name;
  }
  Name* intern(const char* c_string) noexcept {
    return c_string == nullptr ? nullptr : intern(hashed(text_of(c_string)));
  }
  bool is_at_name_limit() const noexcept { return name_count_.load_relaxed() >= max_names(); }

  LAYERPROF_INLINE void count(Incident incident, std::uint64_t times = 1) noexcept {
    incidents_[static_cast<std::size_t>(incident)].fetch_add(times);
  }
  std::uint64_t incidents(Incident incident) const noexcept {
    return incidents_[static_cast<std::size_t>(incident)].load_relaxed();
  }

  // Numbers tracks from 1, in the order of their first call.
  std::uint32_t next_track_number() noexcept { return tracks_seen_.fetch_add(1) + 1; }

 private:
  static constexpr std::size_t spare_names = 1024;  // for Labels and threads

  // Besides its own name, a path can bring a file's, an op's and a problem's.
  std::size_t max_names() const noexcept {
    return std::size_t{max_paths_.load_relaxed()} * 4 + spare_names;
  }

  // Read by every scope, and on a cache line that is seldom written.
  Atomic<bool> recording_{true};
  const Atomic<bool> never_recording_{false};
  const Atomic<bool> always_recording_{true};
  Atomic<std::uint32_t> epoch_{1};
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
  Atomic<std::uint64_t> incidents_[incident_kinds] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
