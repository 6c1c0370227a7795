// Misuse and overflow. Recording never fails loudly: it counts these, and the report names them.
#pragma once

#include "layerprof/platform/compiler.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

enum class Incident : std::uint8_t {
  path_limit,
  depth_limit,
  name_limit,
  out_of_memory,
  ended_early,
  stray_end,
  interrupted,
  clock_stepped_back,
  numbered_at_root,
  counter_not_finite,
};

constexpr std::size_t incident_kinds = static_cast<std::size_t>(Incident::counter_not_finite) + 1;

struct IncidentText {
  const char* key;      // in saved profiles, so it never changes
  const char* meaning;  // follows a count in the report
};

LAYERPROF_LAZY
constexpr IncidentText describe(Incident incident) noexcept {
  switch (incident) {
    case Incident::path_limit:
      return {"path_limit", "went past the limit on paths, into (other); see LAYERPROF_MAX_PATHS"};
    case Incident::depth_limit:
      return {"depth_limit", "went past the limit on depth, into (other); see LAYERPROF_MAX_DEPTH"};
    case Incident::name_limit:
      return {"name_limit", "lost a name to the limit on names; see LAYERPROF_MAX_PATHS"};
    case Incident::out_of_memory:
      return {"out_of_memory",
              "found the profiler out of memory, and went into (other) or nowhere"};
    case Incident::ended_early:
      return {"ended_early", "had to end early, with an enclosing scope that ended first (misuse)"};
    case Incident::stray_end:
      return {"stray_end", "tried to end a scope that was not open on that thread (misuse)"};
    case Incident::interrupted:
      return {"interrupted",
              "interrupted the profiler, as a signal handler can, and went unrecorded"};
    case Incident::clock_stepped_back:
      return {"clock_stepped_back", "saw the clock step back, and got no time of their own"};
    case Incident::numbered_at_root:
      return {"numbered_at_root", "used numbered() outside any scope, and got no index"};
    case Incident::counter_not_finite:
      return {"counter_not_finite", "gave a counter NaN or infinity, which is left out"};
  }
  return {"", ""};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
