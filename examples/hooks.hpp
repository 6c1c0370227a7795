// An adapter for each shape of hook that engines have. docs/engines.md quotes them. To use one,
// derive it from the engine's own interface.
#pragma once

#include <layerprof/scope.hpp>

namespace example {

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): the
// engines'

// TFLite Micro's MicroProfilerInterface
struct BeginAndEnd {
  std::uint32_t BeginEvent(const char* tag) { return PROFILE_BEGIN_SPAN(layerprof::numbered(tag)); }
  void EndEvent(std::uint32_t handle) { PROFILE_END_SPAN(handle); }
};

// TensorRT's IProfiler
struct TimeAfterwards {
  void reportLayerTime(const char* name, float ms) noexcept {
    PROFILE_RECORD_DURATION(name, layerprof::Duration::milliseconds(ms));
  }
};

// A delegate that gives a start and an end by its own clock, as ExecuTorch's do
struct StartAndEnd {
  void log(const char* name, std::uint64_t start, std::uint64_t end) const {
    PROFILE_RECORD_INTERVAL("delegate", name, at(start), at(end));
  }
  layerprof::Instant at(std::uint64_t ticks) const {
    if (ticks < origin_ticks)
      return origin - layerprof::Duration::ticks(origin_ticks - ticks, ticks_per_second);
    return origin + layerprof::Duration::ticks(ticks - origin_ticks, ticks_per_second);
  }

  std::uint64_t ticks_per_second;
  std::uint64_t origin_ticks;  // its clock now
  layerprof::Instant origin = layerprof::Instant::now();
};

// MNN's two callbacks, whose OperatorInfo has name(), type() and flops() in millions
struct BeforeAndAfter {
  template <class Info>
  bool before(const Info& info) {
    const layerprof::Cost cost{{}, static_cast<std::int64_t>(info.flops() * 1e6F)};
    span = PROFILE_BEGIN_SPAN(info.name(), layerprof::Details().op(info.type()).cost(cost));
    return true;
  }
  bool after() const {
    PROFILE_END_SPAN(span);
    return true;
  }

  std::uint32_t span = 0;
};

// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

}  // namespace example
