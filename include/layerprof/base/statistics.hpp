// Exact running figures of calls and of counters. One thread writes them and any thread reads.
#pragma once

#include "layerprof/base/arithmetic.hpp"
#include "layerprof/base/latch.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Of finished calls.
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

class CallStatistics {
 public:
  LAYERPROF_INLINE void add(std::uint64_t begin_ticks, std::uint64_t ticks,
                            std::uint64_t self_ticks) noexcept {
    const std::uint64_t calls = latch_.updates();
    if (LAYERPROF_UNLIKELY(ticks < min_ticks_.load_own())) {
      min_ticks_.store_release(ticks);
      if (calls == 0) {
        first_ticks_.store_release(ticks);
        first_begin_ticks_.store_release(begin_ticks);
      }
    }
    if (LAYERPROF_UNLIKELY(ticks > max_ticks_.load_own())) max_ticks_.store_release(ticks);

    const auto [from, to] = Latch::copies_for_update(sums_, calls);
    to->total_ticks.store_release(from->total_ticks.load_own() + ticks);
    to->self_ticks.store_release(from->self_ticks.load_own() + self_ticks);
    if constexpr (LAYERPROF_PERCENTILES) {
      // Through a signed integer, which x86 converts in one instruction.
      const auto real_ticks = static_cast<Real>(static_cast<std::int64_t>(ticks));
      to->squared_ticks.store_release(from->squared_ticks.load_own() + real_ticks * real_ticks);
    }
    latch_.publish(calls + 1);
  }

  // For the writer.
  std::uint64_t calls() const noexcept { return latch_.updates(); }

  void clear() noexcept {
    latch_.publish(0);
    sums_[0].total_ticks.store_release(0);
    sums_[0].self_ticks.store_release(0);
    sums_[0].squared_ticks.store_release(0);
    min_ticks_.store_release(UINT64_MAX);
    max_ticks_.store_release(0);
  }

  // also_read(copy) reads figures of the caller's that are kept in step with these.
  template <class AlsoRead>
  Times read(AlsoRead also_read) const noexcept {
    Times times;
    times.calls = latch_.read([&](std::size_t copy) {
      times.total_ticks = sums_[copy].total_ticks.load_acquire();
      times.self_ticks = sums_[copy].self_ticks.load_acquire();
      times.squared_ticks = sums_[copy].squared_ticks.load_acquire();
      also_read(copy);
    });
    if (times.calls == 0) return {};
    // These only ever widen, so read last they cover every call counted above.
    times.min_ticks = min_ticks_.load_acquire();
    times.max_ticks = max_ticks_.load_acquire();
    times.first_ticks = first_ticks_.load_acquire();
    times.first_begin_ticks = first_begin_ticks_.load_acquire();
    return times;
  }

 private:
  struct Sums {
    Atomic<std::uint64_t> total_ticks{0};
    Atomic<std::uint64_t> self_ticks{0};
    Atomic<Real> squared_ticks{0};
    std::uint64_t padding = 0;  // so that one shift picks a copy
  };

  Latch latch_;  // its count of updates is the count of calls
  Atomic<std::uint64_t> min_ticks_{UINT64_MAX};
  Atomic<std::uint64_t> max_ticks_{0};
  Sums sums_[2];
  Atomic<std::uint64_t> first_ticks_{0};
  Atomic<std::uint64_t> first_begin_ticks_{0};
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

class CounterStatistics {
 public:
  void add(std::uint64_t ticks, Real value) noexcept {
    const std::uint64_t samples = latch_.updates();
    const CounterValues before =
        samples == 0 ? CounterValues{} : copies_[Latch::copy_after(samples)].load_acquire();
    copies_[Latch::copy_after(samples + 1)].store_release(with_sample(before, ticks, value));
    latch_.publish(samples + 1);
  }

  void clear() noexcept { latch_.publish(0); }

  CounterValues read() const noexcept {
    CounterValues values;
    const std::uint64_t samples =
        latch_.read([&](std::size_t copy) { values = copies_[copy].load_acquire(); });
    return samples == 0 ? CounterValues{} : values;
  }

 private:
  Latch latch_;
  AtomicWords<CounterValues> copies_[2] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
