// What a profile says of the run as a whole, and the table of those fields. AnyString is as in
// records.hpp.
#pragma once

#include "layerprof/api/profile.hpp"
#include "layerprof/base/incident.hpp"
#include "layerprof/hosted/figures/device.hpp"
#include "layerprof/hosted/figures/wall.hpp"
#include "layerprof/profile/fields.hpp"

LAYERPROF_COLD_BEGIN

template <class AnyString>
struct ClockRecord {
  AnyString name{};
  bool is_fallback = false;
  bool has_spread = LAYERPROF_PERCENTILES;  // whether histograms and squares were kept
  bool is_rate_unknown = false;  // the clock said 0 ticks a second, so a tick is shown as 1 ns
  std::uint64_t ticks_per_second = ns_per_second;
  std::uint64_t resolution_ticks = 1;
  std::uint64_t scope_cost_milliticks = 0;  // the mean in this run
  std::uint64_t first_use_ticks = 0;  // spent besides, on new paths and in an engine's adapter
  // Read together as the profile was taken, to set it beside those of other processes.
  std::uint64_t taken_ticks = 0;
  std::uint64_t taken_unix_ns = 0;

  LAYERPROF_NOINLINE LAYERPROF_HOT std::uint64_t to_ns(std::uint64_t ticks) const noexcept {
    return ticks_to_ns(ticks, ticks_per_second);
  }
  double resolution_ns() const noexcept {
    return static_cast<double>(resolution_ticks) * ns_per_tick();
  }
  bool is_coarse() const noexcept { return resolution_ns() >= 2; }
  double ns_per_tick() const noexcept { return 1e9 / static_cast<double>(ticks_per_second); }
};

template <class AnyString>
struct FactRecord {
  AnyString key{};
  AnyString value{};
};

template <class AnyString>
struct DeviceRecord : DeviceProperties, DeviceActivity {
  AnyString name{};
};

template <class AnyString>
struct MemoryPoolRecord {
  AnyString name{};
  AnyString counter_name{};
  std::uint64_t used_bytes = 0;
  std::uint64_t peak_bytes = 0;
  bool lacks_malloc = false;
};

struct RemarkRecord {
  Text sentence;
};

// All is empty for a snapshot, and for a session that reached its end.
template <class AnyString>
struct EndingRecord {
  AnyString cause{};        // a signal's name, "_exit", "quick_exit" or "exec"
  AnyString scope{};        // the path that a crashed thread was in
  bool is_interim = false;  // it was saved while the program ran on
};

template <class AnyString>
struct RunRecord {
  std::uint64_t& count_of(Incident incident) noexcept {
    return incidents[static_cast<std::size_t>(incident)];
  }

  AnyString program{};
  std::uint32_t process_id = 1;
  EngineRecord<AnyString> engine;
  EndingRecord<AnyString> ending;
  ClockRecord<AnyString> clock;
  WallRecord wall;
  Schedule schedule;
  bool counts_padding = false;  // its MACs may include channels that a runtime added
  std::uint32_t resets = 0;     // so that two saves of one run can be subtracted
  std::uint64_t incidents[incident_kinds] = {};
  std::uint64_t dropped_events = 0;
  AnyString device_problem{};  // the latest error
  bool lacks_kernels = false;  // of rows that cannot be told, which so have only launch times
  AnyString producer{};  // the tool whose trace this was read from; empty if layerprof recorded it
};

inline bool has_any(const Peaks& peaks) noexcept {
  return peaks.flop_per_s > 0 || peaks.bytes_per_s > 0 || !peaks.flop_per_s_by_type.empty();
}

// clang-format off

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(ClockRecord<AnyString>) {
  visit({"name"}, records.name...);
  visit({"fallback"}, records.is_fallback...);
  visit({"rate_unknown"}, records.is_rate_unknown...);
  visit({"ticks_per_second"}, records.ticks_per_second...);
  visit({"resolution_ticks", Role::ticks}, records.resolution_ticks...);
  visit({"scope_cost_milliticks", Role::ticks}, records.scope_cost_milliticks...);
  visit({"first_use_ticks", Role::tick_sum, Saved::if_set}, records.first_use_ticks...);
  visit({"taken_ticks", Role::moment}, records.taken_ticks...);
  visit({"taken_unix_ns"}, records.taken_unix_ns...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(WallRecord) {
  visit({"start_ticks", Role::moment}, records.start_ticks...);
  visit({"first_ticks", Role::moment}, records.first_ticks...);
  visit({"last_ticks", Role::moment}, records.last_ticks...);
  visit({"loading_ticks", Role::tick_sum}, records.loading_ticks...);
  visit({"warm_up_ticks", Role::tick_sum}, records.warm_up_ticks...);
  visit({"unrecorded_ticks", Role::tick_sum}, records.unrecorded_ticks...);
  visit({"other_work_ticks", Role::tick_sum}, records.other_work_ticks...);
}

// A device's other properties are saved among the environment's facts.
template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(DeviceRecord<AnyString>) {
  visit({"index"}, records.index...);
  visit({"scopes", Role::sum}, records.scopes...);
  visit({"kernels", Role::sum, Saved::if_set}, records.kernels...);
  visit({"host_ticks", Role::tick_sum}, records.host_ticks...);
  visit({"busy_ticks", Role::tick_sum}, records.busy_ticks...);
  visit({"first_launch_ticks", Role::moment}, records.first_launch_ticks...);
  visit({"last_end_ticks", Role::moment}, records.last_end_ticks...);
  visit({"empty_pair_ticks", Role::ticks}, records.empty_pair_ticks...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(MemoryPoolRecord<AnyString>) {
  visit({"name"}, records.name...);
  visit({"counter"}, records.counter_name...);
  visit({"used_bytes", Role::peak}, records.used_bytes...);
  visit({"peak_bytes", Role::peak}, records.peak_bytes...);
  visit({"lacks_malloc"}, records.lacks_malloc...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(Peaks) {
  visit({"flop_per_s"}, records.flop_per_s...);
  visit({"bytes_per_s"}, records.bytes_per_s...);
  visit({"threads"}, records.threads...);
  visit({"all_flop_per_s"}, records.all_flop_per_s...);
  visit({"all_bytes_per_s"}, records.all_bytes_per_s...);
  visit({"cache_bytes"}, records.cache_bytes...);
  visit({"cache_bytes_per_s"}, records.cache_bytes_per_s...);
  visit({"origin", Role::label, Saved::if_set}, records.origin...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(RunRecord<AnyString>) {
  visit({"program"}, records.program...);
  visit({"process_id"}, records.process_id...);
  visit({"warmup_steps"}, records.schedule.warmup_steps...);
  visit({"sample_every"}, records.schedule.sample_every...);
  if constexpr (!LAYERPROF_BARE_METAL) visit({"counts_padding"}, records.counts_padding...);
  visit({"resets", Role::label, Saved::if_set}, records.resets...);
  visit({"ended_by", Role::label, Saved::if_set}, records.ending.cause...);
  visit({"ended_in", Role::label, Saved::if_set}, records.ending.scope...);
  visit({"interim"}, records.ending.is_interim...);
  visit({"dropped_events", Role::sum}, records.dropped_events...);
  visit({"device_problem", Role::label, Saved::if_set}, records.device_problem...);
  if constexpr (!LAYERPROF_BARE_METAL) visit({"lacks_kernels"}, records.lacks_kernels...);
  visit({"producer", Role::label, Saved::if_set}, records.producer...);
  visit({"engine", Role::parts, saved_if(text_of(first.engine.name).size != 0)}, records.engine...);
  visit({"wall", Role::parts, saved_if(first.wall.last_ticks != 0)}, records.wall...);
}
// clang-format on

template <>
inline constexpr bool is_record<WallRecord> = true;

LAYERPROF_COLD_END
