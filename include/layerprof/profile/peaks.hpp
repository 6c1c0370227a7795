// Peaks: the most that a processor can do.
#pragma once

#include <string>

#include "layerprof/base/compiler.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Of float32, with a multiply-add as two. 0 is unknown.
struct Peaks {
  double flop_per_s = 0;   // of one thread
  double bytes_per_s = 0;  // between one thread and main memory

  std::uint32_t threads = 0;
  double all_flop_per_s = 0;  // of that many at once
  double all_bytes_per_s = 0;

  std::uint64_t cache_bytes = 0;  // of the last level
  double cache_bytes_per_s = 0;   // between one thread and that

  std::string origin{};  // "measured with AVX2", or why they could not be

  explicit operator bool() const noexcept { return flop_per_s > 0 && bytes_per_s > 0; }
};

namespace detail {

// A pair of rates that the user gives stands alone. One of the two takes the place of a known one.
LAYERPROF_LAZY
Peaks overridden(Peaks known, Peaks given) {
  if (given && given.origin.empty()) given.origin = "given";
  if (given) return given;
  if (given.flop_per_s > 0) known.flop_per_s = given.flop_per_s;
  if (given.bytes_per_s > 0) known.bytes_per_s = given.bytes_per_s;
  if (known && (given.flop_per_s > 0 || given.bytes_per_s > 0))
    known.origin += ", and in part given";
  return known;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
