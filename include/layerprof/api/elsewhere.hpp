// Times that something else measured, recorded afterwards. Each carries its unit in its type.
#pragma once

#include "layerprof/api/spans.hpp"

LAYERPROF_NAMESPACE_BEGIN

// One that is negative, not a number or years long is counted as misuse when it is recorded.
class Duration {
 public:
  // From any std::chrono::duration.
  template <class Chrono, class Period = typename Chrono::period>
  Duration(const Chrono& duration) noexcept
      : Duration(of(duration.count(), Period::num, Period::den)) {}

  template <class Number>
  static Duration milliseconds(Number count) noexcept {
    return of(count, 1, 1'000);
  }
  template <class Number>
  static Duration microseconds(Number count) noexcept {
    return of(count, 1, 1'000'000);
  }
  template <class Number>
  static Duration nanoseconds(Number count) noexcept {
    return of(count, 1, detail::ns_per_second);
  }
  // Of another clock, such as an accelerator's.
  template <class Number, class Rate>
  static Duration ticks(Number count, Rate ticks_per_second) noexcept {
    return ticks_per_second > 0 ? of(count, 1, ticks_per_second) : Duration();
  }

  // Unknown if it is not valid.
  Count ns() const noexcept { return ns_; }

 private:
  Duration() = default;

  // count * multiple / rate seconds. Integers need no floating point, which bare metal may lack.
  template <class Number, class Rate>
  static Duration of(Number count, std::intmax_t multiple, Rate rate) noexcept {
    constexpr std::uint64_t most_ns = 100'000'000 * detail::ns_per_second;  // three years
    Duration duration;
    if constexpr (std::is_integral_v<Number> && std::is_integral_v<Rate>) {
      // Twice the count gives halves of a nanosecond, to round by.
      const Count half_ticks = Count(count) * multiple * 2;
      const std::uint64_t half_ns =
          detail::ticks_to_ns(half_ticks.value(), static_cast<std::uint64_t>(rate));
      if (half_ticks.has_value() && half_ticks != UINT64_MAX && half_ns < 2 * most_ns)
        duration.ns_ = (half_ns + 1) / 2;
    } else {
      const double ns = static_cast<double>(count) *
                        (1e9 * static_cast<double>(multiple) / static_cast<double>(rate));
      if (detail::is_finite(ns) && ns >= 0 && ns < static_cast<double>(most_ns)) {
        duration.ns_ = detail::rounded(ns);
      }
    }
    return duration;
  }

  Count ns_;
};

namespace detail {
struct InstantAccess;
}  // namespace detail

// A reading of the profiler's clock. Another clock's time is one of these plus or minus a Duration.
class Instant {
 public:
  template <bool Enabled = LAYERPROF_ENABLED>
  static Instant now() noexcept {
    Instant instant;
    if constexpr (Enabled) {
      if (detail::Registry* registry = detail::process_registry())
        instant.ticks_ = registry->clock().now();
    }
    return instant;
  }

  friend Instant operator+(Instant instant, Duration later) noexcept {
    return instant.moved(later, 1);
  }
  friend Instant operator-(Instant instant, Duration earlier) noexcept {
    return instant.moved(earlier, -1);
  }

 private:
  friend struct detail::InstantAccess;
  Instant() = default;

  Instant moved(Duration by, std::int64_t direction) const noexcept {
    constexpr std::int64_t most_ns = INT64_MAX / 2;
    Instant instant = *this;
    instant.is_valid_ =
        is_valid_ && by.ns().has_value() && offset_ns_ < most_ns && offset_ns_ > -most_ns;
    if (instant.is_valid_)
      instant.offset_ns_ += direction * static_cast<std::int64_t>(by.ns().value());
    return instant;
  }

  std::uint64_t ticks_ = 0;
  std::int64_t offset_ns_ = 0;
  bool is_valid_ = true;
};

namespace detail {

// It settles the clock's rate, so that converting back gives the same nanoseconds. That within the
// program's first 2 ms waits for the rest of them.
LAYERPROF_LAZY
Count ticks_in(Count ns, Clock& clock) noexcept {
  const std::uint64_t rate = clock.ticks_per_second();
  return !ns.has_value() || rate == 0 ? ns : Count(ns_to_ticks(ns.value(), rate));
}

// Unknown if they are not valid.
struct GivenTimes {
  Count begin_ticks;
  Count ticks;
};

struct InstantAccess {
  LAYERPROF_LAZY
  static GivenTimes between(const Instant& begin, const Instant& end, Clock& clock) noexcept {
    if (!begin.is_valid_ || !end.is_valid_) return {};
    const auto ticks_at = [&clock](const Instant& instant) {
      const std::uint64_t earlier_ticks = ticks_in(-instant.offset_ns_, clock).value();
      const std::uint64_t ticks = instant.ticks_ + ticks_in(instant.offset_ns_, clock).value();
      return ticks > earlier_ticks ? ticks - earlier_ticks : 0;
    };
    const std::uint64_t begin_ticks = ticks_at(begin);
    const std::uint64_t end_ticks = ticks_at(end);
    return end_ticks < begin_ticks ? GivenTimes{}
                                   : GivenTimes{begin_ticks, end_ticks - begin_ticks};
  }

  // Of any std::chrono clock.
  template <class TimePoint, class Chrono = typename TimePoint::clock>
  static GivenTimes between(const TimePoint& begin, const TimePoint& end, Clock& clock) noexcept {
    const Count ticks = ticks_in(Duration(end - begin).ns(), clock);
    const auto now = Chrono::now();
    const std::uint64_t now_ticks = clock.now();
    const std::uint64_t ago_ticks = ticks_in(Duration(now - begin).ns(), clock).value();
    const std::uint64_t ahead_ticks = ticks_in(Duration(begin - now).ns(), clock).value();
    return {now_ticks + ahead_ticks - (ago_ticks < now_ticks ? ago_ticks : now_ticks), ticks};
  }
};

// times_by(cursor) gives its GivenTimes.
template <PathKind Kind, class AnyRequest, class TimesBy>
void record_elsewhere(Text track, const AnyRequest& request, TimesBy times_by) noexcept {
  Recorder* recorder = listening_recorder();
  if (recorder == nullptr) return;
  recorder->work_on_cursor([&](Cursor& cursor) {
    const auto [begin_ticks, ticks] = times_by(cursor);
    if (!ticks.has_value()) return cursor.shared().count(Incident::bad_duration);
    cursor.record_elsewhere<Kind>(track, request.name(), request.source(), request.declared(),
                                  begin_ticks.value(), ticks.value());
  });
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// A child of the current scope. After the duration it takes what a scope does after its name.
template <class Name, class... Declared>
void record_duration([[maybe_unused]] const Name& name, [[maybe_unused]] Duration duration,
                     [[maybe_unused]] const Declared&... declared) {
  if constexpr (LAYERPROF_ENABLED) {
    const auto times_by = [duration](detail::Cursor& cursor) {
      const Count ticks = ticks_in(duration.ns(), cursor.shared().clock());
      return detail::GivenTimes{cursor.place_duration(ticks.value()), ticks};
    };
    detail::record_elsewhere<detail::PathKind::duration>(
        detail::text_of("durations, end to end"), detail::request_anywhere(name, declared...),
        times_by);
  }
}

// The same for work that ran beside the current scope, shown on a track of that name. The times are
// two Instants, or two time points of a std::chrono clock.
template <class Track, class Name, class Time, class... Declared>
void record_interval([[maybe_unused]] const Track& track, [[maybe_unused]] const Name& name,
                     [[maybe_unused]] const Time& begin, [[maybe_unused]] const Time& end,
                     [[maybe_unused]] const Declared&... declared) {
  if constexpr (LAYERPROF_ENABLED) {
    const auto times_by = [&](detail::Cursor& cursor) {
      return detail::InstantAccess::between(begin, end, cursor.shared().clock());
    };
    const detail::Text track_name = detail::plain_name_form(track).spell().text;
    detail::record_elsewhere<detail::PathKind::interval>(
        track_name.size != 0 ? track_name : detail::unnamed().text,
        detail::request_anywhere(name, declared...), times_by);
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
