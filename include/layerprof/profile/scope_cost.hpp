// Measures what a scope costs on this machine, in this build.
#pragma once

#include "layerprof/base/list.hpp"
#include "layerprof/hosted/hot_path.hpp"

LAYERPROF_INTERNAL_BEGIN

// Runs the real recorder on a registry of its own, so the profile is not touched.
inline std::uint64_t measure_scope_cost_milliticks() {
  constexpr std::uint64_t scopes_per_batch = 100;
  List<char> buffer(std::size_t{32} << 10);
  Registry registry(buffer.begin(), buffer.size(), {1, 1, scopes_per_batch});
  Recorder* recorder = registry.recorder_for({});
  if (recorder == nullptr) return 0;

  const LiteralName name{1, ""};
  const Call call{PathKind::scope, false, name.spell(), no_index, {}, 1, nullptr, nullptr, 0};
  std::uint64_t least_ticks = UINT64_MAX;
  for (int batch = 0; batch < 10; ++batch) {
    const std::uint64_t start_ticks = registry.clock().now();
    for (std::uint64_t i = 0; i < scopes_per_batch; ++i) {
      NodeHead* node = try_begin(*recorder, recorder->read_gate(), name, 1);
      if (node == nullptr) node = begin_on(*recorder, call);
      if (node != nullptr) end_call_on(*recorder, static_cast<Node&>(*node));
    }
    const std::uint64_t ticks = registry.clock().now() - start_ticks;
    if (ticks < least_ticks) least_ticks = ticks;
  }
  return saturating_multiply(least_ticks, 1000 / scopes_per_batch);
}

// Measured once, so that all the reports of a run agree. A user's clock may have been standing
// still, so that one is measured each time.
inline std::uint64_t scope_cost_milliticks(Registry& registry) {
  const std::uint64_t known = registry.scope_cost_milliticks().load_relaxed();
  if (known != 0 && Clock::is_real_time) return known;
  const std::uint64_t measured = measure_scope_cost_milliticks();
  registry.scope_cost_milliticks().store_relaxed(measured);
  return measured;
}

LAYERPROF_INTERNAL_END
