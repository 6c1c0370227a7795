// Adds up the memory that a full buffer was asked for, without room to note by whom.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A path asks again at each of its calls, so a Bloom filter tells those that are new. Of the first
// hundred, it passes over about two.
class Shortfall {
 public:
  // `identity` differs between the things that are asked for.
  LAYERPROF_INLINE void add(std::uint32_t identity, std::size_t size_bytes) noexcept {
    constexpr std::uint32_t odd = 0x9E3779B1;
    std::uint32_t hash = identity;
    bool is_new = false;
    for (int probe = 0; probe < 4; ++probe) {
      hash = (hash ^ hash >> 15) * odd + 1;
      std::uint8_t& byte = seen_[hash >> 26];
      const auto bit = static_cast<std::uint8_t>(1 << (hash >> 23 & 7));
      is_new |= (byte & bit) == 0;
      byte |= bit;
    }
    if (is_new) bytes_ += size_bytes;
  }

  std::size_t bytes() const noexcept { return bytes_; }

 private:
  std::size_t bytes_ = 0;
  std::uint8_t seen_[64] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
