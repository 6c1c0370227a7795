// Durations by size, for percentiles.
#pragma once

#include "layerprof/os/memory.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// 16 buckets to an octave, so a bucket's middle is within 3.2 % of all that it holds. Bucket
// numbers are stored in saved profiles.
struct Buckets {
  static constexpr std::uint32_t per_octave = 16;
  static constexpr std::uint32_t count = 48 * per_octave;  // up to a day at 3 GHz

  // The exponent and top four mantissa bits of ticks + 1 as a double, which is quicker than `bsr`.
  LAYERPROF_INLINE static std::size_t of(std::uint64_t ticks) noexcept {
    constexpr std::uint64_t bits_of_one = std::uint64_t{1023} * per_octave;
    const double value = static_cast<double>(static_cast<std::int64_t>(ticks)) + 1;
    const auto bucket =
        static_cast<std::size_t>((bit_cast<std::uint64_t>(value) >> 48) - bits_of_one);
    return LAYERPROF_LIKELY(bucket < count) ? bucket : count - 1;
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

// One thread writes. A reader may see it a call ahead of the path's statistics, or behind them.
//
// It runs one call late. A store whose address depends on the clock reading just taken holds up the
// next reading by 7 ns, so each call's bucket waits in `latest_` for the next call.
class Histogram {
 public:
  // False if memory has run out.
  bool allocate(MemorySource& memory) noexcept {
    calls_ = memory.create_array<Atomic<std::uint64_t>>(Buckets::count);
    return is_allocated();
  }

  bool is_allocated() const noexcept { return calls_ != nullptr; }

  LAYERPROF_INLINE void add(std::uint64_t ticks) noexcept {
    Atomic<std::uint64_t>& calls = calls_[latest_.load_own()];
    calls.store_relaxed(calls.load_own() + 1);
    latest_.store_relaxed(Buckets::of(ticks));
  }

  LAYERPROF_INLINE const void* next_to_change() const noexcept {
    return calls_ + latest_.load_own();
  }

  // Release stores, for the reason given at Node::epoch.
  void clear() noexcept {
    for (std::size_t bucket = 0; bucket < Buckets::count; ++bucket) calls_[bucket].store_release(0);
    // The first call will count the bucket of a call that never was. This cancels it.
    latest_.store_release(0);
    calls_[0].store_release(UINT64_MAX);
  }

  // Calls visit(bucket, calls) for each bucket in use between these durations.
  template <class Visit>
  void read(std::uint64_t min_ticks, std::uint64_t max_ticks, Visit visit) const {
    const std::size_t latest = latest_.load_acquire();
    for (std::size_t bucket = Buckets::of(min_ticks); bucket <= Buckets::of(max_ticks); ++bucket) {
      const std::uint64_t calls = calls_[bucket].load_acquire() + (bucket == latest ? 1 : 0);
      if (calls != 0 && calls != UINT64_MAX) visit(static_cast<std::uint32_t>(bucket), calls);
    }
  }

 private:
  Atomic<std::size_t> latest_{0};
  Atomic<std::uint64_t>* calls_ = nullptr;  // 32 bits would wrap in two minutes
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
