// Misuse and overflow. Recording never fails loudly: it counts these, and the report names them.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_DETAIL_BEGIN

enum class Incident : std::uint8_t {
  out_of_memory,
  ended_early,
  stray_end,
  interrupted,
  clock_stepped_back,
  numbered_at_root,
  counter_not_finite,
  stray_handle,
  described_nothing,
  bad_duration,
  stray_free,
  missed_free,
  // The rest happen only on a hosted system.
  path_limit,
  depth_limit,
  name_limit,
  name_cut,
  clock_overlap,
  details_limit,
  null_name,
  async_limit,
  bad_size,
  pool_limit,
  allocation_limit,
  deadline_outside_step,
  async_evicted,
  torn_reading,
  resets_crossed,
  device_absent,
  device_failed,
  device_reset,
  device_forked,
  device_foreign_context,
  device_pool_full,
  device_stream_limit,
  device_captured,
  device_changed,
  device_unfinished,
  warp_buffer_full,
  warp_outside_scope,
  kernel_untimed,
  kernel_dropped,
  kernel_unplaced,
  kernel_after_stop,  // this and the next are only in profiles of 1.1.0
  kernel_late,
  kernel_unrecorded,
};

constexpr std::size_t incident_kinds = static_cast<std::size_t>(Incident::kernel_unrecorded) + 1;

// The incident's name in saved profiles, which therefore never changes.
LAYERPROF_CONSTEXPR const char* key_of(Incident incident) noexcept {
  // clang-format off
  constexpr const char* keys[] = {
      "out_of_memory", "ended_early", "stray_end", "interrupted", "clock_stepped_back",
      "numbered_at_root", "counter_not_finite", "stray_handle", "described_nothing", "bad_duration",
      "stray_free", "missed_free", "path_limit", "depth_limit", "name_limit", "name_cut",
      "clock_overlap", "details_limit", "null_name", "async_limit", "bad_size", "pool_limit",
      "allocation_limit", "deadline_outside_step", "async_evicted", "torn_reading",
      "resets_crossed", "device_absent", "device_failed", "device_reset",
      "device_forked", "device_foreign_context", "device_pool_full", "device_stream_limit",
      "device_captured", "device_changed", "device_unfinished", "warp_buffer_full",
      "warp_outside_scope", "kernel_untimed", "kernel_dropped", "kernel_unplaced", "kernel_after_stop",
      "kernel_late", "kernel_unrecorded"};
  // clang-format on
  static_assert(sizeof keys / sizeof *keys == incident_kinds,
                "Each incident needs a key, in order.");
  return keys[static_cast<std::size_t>(incident)];
}

LAYERPROF_DETAIL_END
