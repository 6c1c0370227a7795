// A dependent launch starts before the kernel in front of it has ended, and waits for that. It is
// charged only from there on.
#pragma once

#include "layerprof/base/arithmetic.hpp"
#include "layerprof/base/list.hpp"
#include "layerprof/hosted/device/work.hpp"

LAYERPROF_INTERNAL_BEGIN

// For one GPU. It remembers the latest streams.
class StreamEnds {
 public:
  // Returns how long the kernel waited. Give it a stream's kernels in the order that they began.
  std::uint64_t add(std::uint32_t stream, Interval kernel) noexcept {
    End& last = ends_[stream % capacity];
    if (last.stream != stream) last = {stream, 0};
    // One that ends first has not waited: its record is late, or it is of another branch of a
    // graph.
    const bool has_waited = kernel.begin_ticks < last.ticks && last.ticks < kernel.end_ticks;
    const std::uint64_t waited_ticks = has_waited ? last.ticks - kernel.begin_ticks : 0;
    last.ticks = larger(last.ticks, kernel.end_ticks);
    return waited_ticks;
  }

 private:
  static constexpr std::size_t capacity = 256;

  struct End {
    std::uint32_t stream;
    std::uint64_t ticks;
  };

  End ends_[capacity] = {};
};

LAYERPROF_INTERNAL_END
