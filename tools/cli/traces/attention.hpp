// What the readers share in counting attention.
#pragma once

#include <algorithm>

#include "library.hpp"

namespace cli {

// Where there are more keys than queries, a causal mask can line up the first of each, or the last.
enum class Mask : std::uint8_t { none, causal_from_first, causal_from_last };

// How many pairs of a query and a key it scores. Each pair takes a MAC for each element of the
// query, and one for each of the result.
inline layerprof::Count attended_pairs(std::int64_t queries, std::int64_t keys, Mask mask) {
  using layerprof::Count;
  if (queries < 0 || keys < 0) return {};
  if (mask == Mask::none) return Count(queries) * keys;
  const std::int64_t side = std::min(queries, keys);
  const Count triangle = (Count(side) * (Count(side) + 1)).value() / 2;
  return triangle + Count(side) * (mask == Mask::causal_from_first ? queries - side : keys - side);
}

}  // namespace cli
