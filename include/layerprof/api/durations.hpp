// Times that the user gives: a step's deadline, and calls that something else measured. Each
// carries its unit in its type.
#pragma once

#include "layerprof/api/label.hpp"

LAYERPROF_NAMESPACE_BEGIN

// A duration that is negative, not a number or years long is counted as misuse when it is recorded.
class Duration {
 public:
  // From any std::chrono::duration.
  template <class Chrono, class Period = typename Chrono::period>
  LAYERPROF_INLINE Duration(const Chrono& duration) noexcept
      : ns_(to_ns(duration.count(), Period::num, Period::den)) {}

  template <class Number>
  LAYERPROF_INLINE static Duration milliseconds(Number count) noexcept {
    return Duration(to_ns(count, 1, 1'000));
  }
  template <class Number>
  LAYERPROF_INLINE static Duration microseconds(Number count) noexcept {
    return Duration(to_ns(count, 1, 1'000'000));
  }
  template <class Number>
  LAYERPROF_INLINE static Duration nanoseconds(Number count) noexcept {
    return Duration(to_ns(count, 1, detail::ns_per_second));
  }

  // Ticks of another clock, such as an accelerator's.
  template <class Number, class Rate>
  LAYERPROF_INLINE static Duration ticks(Number count, Rate ticks_per_second) noexcept {
    return Duration(ticks_per_second > 0 ? to_ns(count, 1, ticks_per_second) : Count());
  }

  // Unknown if the duration is not valid.
  LAYERPROF_INLINE Count ns() const noexcept { return ns_; }

 private:
  LAYERPROF_INLINE explicit Duration(Count ns) noexcept : ns_(ns) {}

  // count * multiple / rate seconds. Integers need no floating point, which bare metal may lack.
  template <class Number, class Rate>
  LAYERPROF_PER_BUILD static Count to_ns(Number count, std::intmax_t multiple, Rate rate) noexcept {
    constexpr std::uint64_t most_ns = 100'000'000 * detail::ns_per_second;  // three years
    if constexpr (std::is_integral_v<Number> && std::is_integral_v<Rate>) {
      // Twice the count gives halves of a nanosecond, to round by.
      const Count half_ticks = Count(count) * multiple * 2;
      const std::uint64_t half_ns =
          detail::ticks_to_ns(half_ticks.value(), static_cast<std::uint64_t>(rate));
      if (half_ticks.has_value() && half_ticks != UINT64_MAX && half_ns < 2 * most_ns)
        return (half_ns + 1) / 2;
    } else {
      const double ns = static_cast<double>(count) *
                        (1e9 * static_cast<double>(multiple) / static_cast<double>(rate));
      if (detail::is_finite(ns) && ns >= 0 && ns < static_cast<double>(most_ns))
        return detail::rounded(ns);
    }
    return {};
  }

  Count ns_;
};

namespace detail {

// A call's times on the profiler's clock. `ticks` is unknown if they are not valid.
struct MeasuredTimes {
  std::uint64_t begin_ticks;
  Count ticks;
};

}  // namespace detail

// A reading of the profiler's clock. Another clock's time is one of these plus or minus a Duration.
class Instant {
 public:
  template <bool Enabled = LAYERPROF_ENABLED>
  LAYERPROF_INLINE static Instant now() noexcept {
    if constexpr (Enabled) {
      return Instant(detail::clock_ticks());
    } else {
      return Instant(0);
    }
  }

  LAYERPROF_INLINE friend Instant operator+(Instant instant, Duration later) noexcept {
    return instant.moved(later, 1);
  }
  LAYERPROF_INLINE friend Instant operator-(Instant instant, Duration earlier) noexcept {
    return instant.moved(earlier, -1);
  }

 private:
  LAYERPROF_INLINE explicit Instant(std::uint64_t ticks) noexcept : ticks_(ticks) {}

  LAYERPROF_PER_BUILD Instant moved(Duration by, std::int64_t direction) const noexcept {
    constexpr std::int64_t most_ns = INT64_MAX / 2;
    Instant instant = *this;
    instant.is_valid_ =
        is_valid_ && by.ns().has_value() && offset_ns_ < most_ns && offset_ns_ > -most_ns;
    if (instant.is_valid_)
      instant.offset_ns_ += direction * static_cast<std::int64_t>(by.ns().value());
    return instant;
  }

  // A negative Count is unknown, and so adds nothing.
  LAYERPROF_PER_BUILD std::uint64_t total_ticks() const noexcept {
    const std::uint64_t earlier_ticks = detail::ticks_in(-offset_ns_).value();
    const std::uint64_t ticks = ticks_ + detail::ticks_in(offset_ns_).value();
    return ticks > earlier_ticks ? ticks - earlier_ticks : 0;
  }

  LAYERPROF_INLINE friend detail::MeasuredTimes measured_times(const Instant& begin,
                                                               const Instant& end) noexcept {
    const std::uint64_t begin_ticks = begin.total_ticks();
    const std::uint64_t end_ticks = end.total_ticks();
    const bool is_valid = begin.is_valid_ && end.is_valid_ && begin_ticks <= end_ticks;
    return {begin_ticks, is_valid ? Count(end_ticks - begin_ticks) : Count()};
  }

  std::uint64_t ticks_;
  std::int64_t offset_ns_ = 0;
  bool is_valid_ = true;
};

namespace detail {

// For two time points of any std::chrono clock.
template <class TimePoint, class Chrono = typename TimePoint::clock>
LAYERPROF_PER_BUILD MeasuredTimes measured_times(const TimePoint& begin,
                                                 const TimePoint& end) noexcept {
  const Count ticks = ticks_in(Duration(end - begin).ns());
  const auto now = Chrono::now();
  const std::uint64_t now_ticks = clock_ticks();
  const std::uint64_t ago_ticks = ticks_in(Duration(now - begin).ns()).value();
  const std::uint64_t ahead_ticks = ticks_in(Duration(begin - now).ns()).value();
  return {now_ticks + ahead_ticks - (ago_ticks < now_ticks ? ago_ticks : now_ticks), ticks};
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Records a child of the current scope. After the duration it takes what a scope does after its
// name.
template <class Name, class... Declared>
LAYERPROF_PER_BUILD void record_duration([[maybe_unused]] const Name& name,
                                         [[maybe_unused]] Duration duration,
                                         [[maybe_unused]] const Declared&... declared) {
  if constexpr (LAYERPROF_ENABLED) {
    if (!detail::may_record()) return;
    detail::record_measured<detail::PathKind::duration>(detail::request_anywhere(name, declared...),
                                                        detail::text_of("durations, end to end"), 0,
                                                        detail::ticks_in(duration.ns()));
  }
}

// Records work that ran beside the current scope, and shows it on a track of that name. The times
// are two Instants, or two time points of a std::chrono clock.
template <class Track, class Name, class Time, class... Declared>
LAYERPROF_PER_BUILD void record_interval([[maybe_unused]] const Track& track,
                                         [[maybe_unused]] const Name& name,
                                         [[maybe_unused]] const Time& begin,
                                         [[maybe_unused]] const Time& end,
                                         [[maybe_unused]] const Declared&... declared) {
  if constexpr (LAYERPROF_ENABLED) {
    if (!detail::may_record()) return;
    using detail::measured_times;
    const detail::MeasuredTimes times = measured_times(begin, end);
    const detail::Text track_name = detail::plain_name_form(track).spell().text;
    detail::record_measured<detail::PathKind::interval>(
        detail::request_anywhere(name, declared...),
        track_name.size != 0 ? track_name : detail::unnamed().text, times.begin_ticks, times.ticks);
  }
}

#if !LAYERPROF_BARE_METAL
// How long this thread's innermost step may take, in this call and later ones.
LAYERPROF_INLINE void set_deadline([[maybe_unused]] Duration deadline) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (detail::may_record()) detail::set_step_deadline(deadline.ns());
  }
}
#endif

}  // namespace LAYERPROF_MODE

LAYERPROF_NAMESPACE_END
