// What the profiler really adds to a run.
#pragma once

#include "layerprof/base/event_ring.hpp"
#include "layerprof/site/hot_path.hpp"

LAYERPROF_INTERNAL_BEGIN

class OverheadMeter {
 public:
  void start(EventRing& ring) noexcept { ring.pass_stop(); }
  void sample_end(EventRing& ring, std::uint64_t /*end_ticks*/) noexcept { start(ring); }
};

LAYERPROF_INTERNAL_END
