// The plain figures of calls and of counters, which recorders keep and profiles hold, and the
// schedule that picks the steps to record.
#pragma once

#include "layerprof/base/arithmetic.hpp"
#include "layerprof/base/compiler.hpp"

LAYERPROF_INTERNAL_BEGIN

// The times of a set of finished calls.
struct Times {
  std::uint64_t calls = 0;
  std::uint64_t total_ticks = 0;
  std::uint64_t self_ticks = 0;
  std::uint64_t min_ticks = 0;
  std::uint64_t max_ticks = 0;
  std::uint64_t first_ticks = 0;
  std::uint64_t first_begin_ticks = 0;
  Real squared_ticks = 0;  // summed
};

// A sum of squares needs 128 bits.
struct Wide {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  double as_double() const noexcept {
    return static_cast<double>(high) * 0x1p64 + static_cast<double>(low);
  }
};

struct CallSums {
  std::uint64_t calls = 0;
  std::uint64_t total_ticks = 0;
  std::uint64_t self_ticks = 0;
};

// 16 buckets to an octave, so a bucket's middle is within 3.2 % of all that it holds. Bucket
// numbers are stored in saved profiles.
struct Buckets {
  static constexpr std::uint32_t per_octave = 16;
  static constexpr std::uint32_t count = 48 * per_octave;  // up to a day at 3 GHz

  // The exponent and top four mantissa bits of ticks + 1 as a double, which is quicker than `bsr`.
  // A bucket's code is its number plus first_code.
  static constexpr std::size_t first_code = std::size_t{1023} * per_octave;
  LAYERPROF_INLINE static std::size_t code_of(std::uint64_t ticks) noexcept {
    const auto value = static_cast<double>(static_cast<std::int64_t>(ticks + 1));
    return static_cast<std::size_t>(bit_cast<std::uint64_t>(value) >> 48);
  }

  static std::size_t of(std::uint64_t ticks) noexcept {
    const std::size_t bucket = code_of(ticks) - first_code;
    return bucket < count ? bucket : count - 1;
  }

  static constexpr double lower_edge_ticks(std::uint32_t bucket) noexcept {
    const std::uint64_t steps = per_octave + bucket % per_octave;
    return static_cast<double>(steps << (bucket / per_octave)) / per_octave - 1;
  }

  static constexpr std::uint64_t middle_ticks(std::uint32_t bucket) noexcept {
    const std::uint32_t octave = bucket / per_octave;
    const std::uint64_t half_steps = 2 * (per_octave + bucket % per_octave) + 1;
    return (half_steps << octave) / (std::uint64_t{2} * per_octave) - 1;
  }
};

struct CounterValues {
  std::uint64_t samples = 0;
  std::uint64_t last_ticks = 0;
  Real last = 0;
  Real min = 0;
  Real max = 0;
  Real sum = 0;
};

constexpr CounterValues with_sample(const CounterValues& before, std::uint64_t ticks,
                                    Real value) noexcept {
  const bool is_first = before.samples == 0;
  return {before.samples + 1,
          ticks,
          value,
          is_first || value < before.min ? value : before.min,
          is_first || value > before.max ? value : before.max,
          before.sum + value};
}

LAYERPROF_INTERNAL_END

LAYERPROF_DETAIL_BEGIN

// Which steps are recorded: after the warm-up, the first of every `sample_every`.
struct Schedule {
  std::uint32_t warmup_steps = 0;
  std::uint32_t sample_every = 1;

  LAYERPROF_CONSTEXPR bool records_all() const noexcept {
    return warmup_steps == 0 && sample_every <= 1;
  }
  template <class Unsigned>
  LAYERPROF_CONSTEXPR bool records(Unsigned step) const noexcept {
    return step >= warmup_steps && (sample_every <= 1 || (step - warmup_steps) % sample_every == 0);
  }
};

LAYERPROF_DETAIL_END
