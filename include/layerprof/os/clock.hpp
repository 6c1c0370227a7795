// The clock that scopes read: the user's, or else the CPU's counter with the system's as fallback.
#pragma once

#include <type_traits>

#include "layerprof/base/atomic.hpp"
#include "layerprof/os/environment.hpp"
#include "layerprof/os/time_sources.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/os/cycle_counters.hpp"
#endif

#ifdef LAYERPROF_CLOCK
// Resolved out here, where no name of layerprof's can hide the user's.
using layerprof_user_clock = LAYERPROF_CLOCK;
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Source, class = void>
struct CounterBits : std::integral_constant<int, 64> {};
template <class Source>
struct CounterBits<Source, std::void_t<decltype(Source::bits)>>
    : std::integral_constant<int, Source::bits> {};

template <class Source, class = void>
constexpr bool counts_down = false;
template <class Source>
inline constexpr bool counts_down<Source, std::enable_if_t<Source::counts_down>> = true;

// A user's clock, counting up and widened to 64 bits.
template <class Source>
class UserClock {
 public:
  using Counter = Source;
  static constexpr bool is_real_time = false;

  LAYERPROF_INLINE std::uint64_t now() noexcept {
    if constexpr (bits == 64) {
      return reading();
    } else {
#if LAYERPROF_BARE_METAL
      last_ticks_.store_relaxed(after(last_ticks_.load_own()));  // the caller masks interrupts
      return last_ticks_.load_own();
#else
      // Shared by all threads, so that any one's reading keeps track of the wraps for the others.
      std::uint64_t last = last_ticks_.load_acquire();  // keeps the source's reading after it
      for (;;) {
        const std::uint64_t ticks = after(last);
        if (last_ticks_.compare_exchange(last, ticks)) return ticks;
      }
#endif
    }
  }
  LAYERPROF_INLINE std::uint64_t now_without_fallback() noexcept { return now(); }
  std::uint64_t ticks_per_second() noexcept { return Source::ticks_per_second(); }
  std::uint64_t ticks_per_second_so_far() noexcept { return ticks_per_second(); }
  std::uint64_t resolution_ticks() const noexcept { return 1; }  // it may stand still when asked
  const char* name() const noexcept { return "user"; }
  constexpr bool is_fallback() const noexcept { return false; }

 private:
  static constexpr int bits = CounterBits<Source>::value;
  static_assert(bits > 0 && bits <= 64, "A LAYERPROF_CLOCK's `bits` must be from 1 to 64.");

  LAYERPROF_INLINE static std::uint64_t reading() noexcept {
    const std::uint64_t value = Source::now();
    return counts_down<Source> ? ~value : value;
  }

  LAYERPROF_INLINE static std::uint64_t after(std::uint64_t last_ticks) noexcept {
    if constexpr (bits == 32 && sizeof(void*) == 4) {
      // The same, in fewer instructions.
      const auto low = static_cast<std::uint32_t>(reading());
      const auto high = static_cast<std::uint32_t>(last_ticks >> 32);
      return std::uint64_t{low < static_cast<std::uint32_t>(last_ticks) ? high + 1 : high} << 32 |
             low;
    } else {
      return last_ticks + ((reading() - last_ticks) & (UINT64_MAX >> (64 - bits)));
    }
  }

  Atomic<std::uint64_t> last_ticks_{0};
};

#if !LAYERPROF_BARE_METAL

// The counter if it is steady and not turned down, else the system's monotonic clock.
template <class Counter>
class SystemClock {
 public:
  static constexpr bool is_real_time = true;

  SystemClock() noexcept
      : uses_counter_(Counter::is_steady() &&
                      !environment_says("LAYERPROF_CLOCK_SOURCE", "system")) {
    if (uses_counter_) start_ = read_both();
    ticks_per_second_.store_relaxed(uses_counter_ ? Counter::stated_ticks_per_second()
                                                  : ns_per_second);
  }

  LAYERPROF_INLINE std::uint64_t now() const noexcept {
    return LAYERPROF_LIKELY(uses_counter_) ? Counter::now() : monotonic_ns();
  }
  // For callers that know is_fallback() to be false, and want no call in their code.
  LAYERPROF_INLINE std::uint64_t now_without_fallback() const noexcept { return Counter::now(); }

  // Measured over the time from the first scope to the first report, so nobody sleeps at start-up.
  // It then stays fixed, so that later reports of the same calls agree with earlier ones.
  std::uint64_t ticks_per_second() noexcept {
    std::uint64_t rate = ticks_per_second_.load_relaxed();
    if (rate != 0) return rate;

    std::uint64_t measured = rate_over(least_baseline_ns, start_);
    // A suspend, or a move to another machine, can make the counter jump against the other clock.
    const std::uint64_t rough = rate_over(least_baseline_ns / 10, read_both());
    if (measured > rough + rough / 50 || measured < rough - rough / 50)
      measured = rate_over(least_baseline_ns, read_both());
    return ticks_per_second_.compare_exchange(rate, measured) ? measured : rate;
  }

  // For recording, which can neither wait nor settle the rate this early.
  std::uint64_t ticks_per_second_so_far() noexcept {
    const std::uint64_t rate = ticks_per_second_.load_relaxed();
    return rate != 0 ? rate : rate_over(0, start_);
  }

  // The least that it moves by. Some counters have a high rate, but take many ticks at a step.
  std::uint64_t resolution_ticks() const noexcept {
    std::uint64_t least_step = UINT64_MAX;
    bool has_stood_still = false;
    int steps = 0;
    std::uint64_t last = now();
    for (int reading = 0; reading < 1'000'000 && steps < 64; ++reading) {
      const std::uint64_t step = now() - last;
      last += step;
      has_stood_still |= step == 0;
      if (step == 0) continue;
      ++steps;
      if (step < least_step) least_step = step;
    }
    // One that moves between any two readings is finer than a scope can tell.
    return has_stood_still && steps != 0 ? least_step : 1;
  }

  const char* name() const noexcept { return uses_counter_ ? Counter::name() : "monotonic"; }
  bool is_fallback() const noexcept { return !uses_counter_; }

 private:
  struct Reading {
    std::uint64_t ticks = 0;
    std::uint64_t ns = 0;
  };

  // Each end is good to about 20 ns, which makes the rate good to 20 parts in a million.
  static constexpr std::uint64_t least_baseline_ns = 2'000'000;

  // The narrowest of a few tries, so that an interrupt between the reads does no harm.
  static Reading read_both() noexcept {
    Reading best;
    std::uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 5; ++attempt) {
      const std::uint64_t before = Counter::now();
      const std::uint64_t ns = monotonic_ns();
      const std::uint64_t width = Counter::now() - before;
      if (width < narrowest) {
        narrowest = width;
        best = {before + width / 2, ns};
      }
    }
    return best;
  }

  // Spins until at least so long has passed since `start`.
  static std::uint64_t rate_over(std::uint64_t least_ns, const Reading& start) noexcept {
    Reading end = read_both();
    while (end.ns - start.ns < least_ns) end = read_both();
    if (end.ns == start.ns || end.ticks <= start.ticks) return ns_per_second;
    const double ticks_per_ns =
        static_cast<double>(end.ticks - start.ticks) / static_cast<double>(end.ns - start.ns);
    return static_cast<std::uint64_t>(ticks_per_ns * 1e9);
  }

  bool uses_counter_;
  Reading start_;
  Atomic<std::uint64_t> ticks_per_second_{0};
};

#endif

#if defined(LAYERPROF_CLOCK)
using Clock = UserClock<::layerprof_user_clock>;
#elif LAYERPROF_BARE_METAL
// Only with profiling off, where it is never read.
struct NoClock {
  static std::uint64_t now() noexcept { return 0; }
  static std::uint64_t ticks_per_second() noexcept { return 0; }
};
using Clock = UserClock<NoClock>;
#else
using Clock = SystemClock<CpuCounter>;
#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
