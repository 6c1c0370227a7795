// A count that any thread can change, and that starts again from 0 at each reset.
#pragma once

#include "layerprof/base/atomic.hpp"

LAYERPROF_DETAIL_BEGIN

class EpochCount {
 public:
  // Gives the new count. A change for an epoch that has passed is dropped.
  LAYERPROF_PER_BUILD std::uint64_t add(std::uint32_t epoch, std::uint64_t more) noexcept {
    std::uint64_t word = word_.load_relaxed();
    for (;;) {
      // Epochs are compared by their low bits, which wrap.
      const std::uint64_t start = std::uint64_t{epoch} << count_bits;
      const std::uint64_t ahead = (word >> count_bits << count_bits) - start;
      if (word % one_epoch != 0 && static_cast<std::int64_t>(ahead) > 0) return more;
      const std::uint64_t changed = (ahead == 0 ? word : start) + more;
      if (word_.compare_exchange(word, changed)) return changed % one_epoch;
    }
  }

  LAYERPROF_PER_BUILD void remove_one(std::uint32_t epoch) noexcept {
    std::uint64_t word = word_.load_relaxed();
    while (count_in(word, epoch) != 0 && !word_.compare_exchange(word, word - 1)) {
    }
  }

  LAYERPROF_PER_BUILD std::uint64_t count(std::uint32_t epoch) const noexcept {
    return count_in(word_.load_relaxed(), epoch);
  }

 private:
  static constexpr int count_bits = 40;
  static constexpr std::uint64_t one_epoch = std::uint64_t{1} << count_bits;

  LAYERPROF_INLINE static std::uint64_t count_in(std::uint64_t word, std::uint32_t epoch) noexcept {
    const std::uint64_t count = word - (std::uint64_t{epoch} << count_bits);
    return count < one_epoch ? count : 0;
  }

  Atomic<std::uint64_t> word_{0};
};

LAYERPROF_DETAIL_END
