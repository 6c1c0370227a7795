// Places a device's events on the host's clock.
//
// CUDA gives only the time between two events, in float milliseconds, which after an hour come in
// steps of 250 us. The two clocks also drift apart. So about once a second an anchor event is
// recorded on a stream of our own, between two readings of the host's clock, and each event is
// placed from an anchor near it.
#pragma once

#include "layerprof/base/list.hpp"
#include "layerprof/cuda/driver.hpp"

LAYERPROF_INTERNAL_BEGIN

// Apart from is_due(), for one thread at a time, with the device's context current.
class DeviceClock {
 public:
  explicit DeviceClock(const Driver& driver) noexcept : driver_(driver) {}

  // For each new context.
  bool start(CUstream own_stream) noexcept {
    stream_ = own_stream;
    is_waiting_ = false;
    due_ticks_.store_relaxed(0);
    bool has_events = driver_.succeeds(driver_.create_event(&lead_, CU_EVENT_DEFAULT));
    for (Anchor* anchor : {&earlier_, &latest_, &next_}) {
      *anchor = {};
      has_events =
          has_events && driver_.succeeds(driver_.create_event(&anchor->event, CU_EVENT_DEFAULT));
    }
    return has_events;
  }

  bool is_due(std::uint64_t now_ticks) const noexcept {
    return now_ticks >= due_ticks_.load_relaxed();
  }

  // Never waits for the device for longer than a narrow bracket.
  void renew() noexcept {
    const std::uint64_t rate = host().ticks_per_second_so_far();
    ticks_per_ms_ = static_cast<double>(rate == 0 ? ns_per_second : rate) / 1000;
    if (!is_waiting_ && !(is_due(host().now()) && record_next())) return;

    CUresult status = driver_.query_event(next_.event);
    for (int polls = 1; status == CUDA_ERROR_NOT_READY && polls < max_polls && is_still_narrow();
         ++polls) {
      status = driver_.query_event(next_.event);
    }
    is_waiting_ = status == CUDA_ERROR_NOT_READY;
    due_ticks_.store_relaxed(host().now() + ticks_of(retry_ms));
    if (status == CUDA_SUCCESS) consider_next();
  }

  std::uint64_t ticks_of(double ms) const noexcept {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and <cmath> is slow to compile
    return ms > 0 ? static_cast<std::uint64_t>(ms * ticks_per_ms_ + 0.5) : 0;
  }

  // When a finished event was reached. 0 if there is no telling yet.
  std::uint64_t ticks_at(CUevent event) const noexcept {
    const Anchor* anchor = &latest_;
    float ms = 0;
    if (!latest_.is_set || driver_.elapsed_ms(&ms, latest_.event, event) != CUDA_SUCCESS) return 0;
    if (earlier_.is_set && ms < -between_anchors_ms_ / 2) {
      anchor = &earlier_;
      if (driver_.elapsed_ms(&ms, earlier_.event, event) != CUDA_SUCCESS) return 0;
    }
    const double host_ms = static_cast<double>(ms) * host_ms_per_ms_;
    return anchor->ticks + ticks_of(host_ms) - smaller(anchor->ticks, ticks_of(-host_ms));
  }

  std::uint64_t empty_pair_ticks() const noexcept {
    return ticks_of(static_cast<double>(empty_pair_ms_));
  }

 private:
  struct Anchor {
    CUevent event = nullptr;
    std::uint64_t ticks = 0;
    bool is_set = false;
    bool is_narrow = false;
  };

  static constexpr int max_polls = 64;
  static constexpr double narrow_ms = 0.05;
  static constexpr double retry_ms = 100;
  static constexpr double renewal_ms = 1000;
  static constexpr double stale_ms = 10'000;

  Clock& host() const noexcept { return driver_.registry.clock(); }
  bool is_still_narrow() const noexcept {
    return host().now() - next_.ticks <= ticks_of(narrow_ms);
  }

  // The lead event wakes the stream, and makes an empty pair with the anchor.
  bool record_next() noexcept {
    if (driver_.record_event(lead_, stream_, CU_EVENT_RECORD_DEFAULT) != CUDA_SUCCESS) return false;
    next_.ticks = host().now();
    return driver_.record_event(next_.event, stream_, CU_EVENT_RECORD_DEFAULT) == CUDA_SUCCESS;
  }

  // A stream can share its hardware queue with the user's, and reach the anchor late. Such a one
  // only replaces a stale one, and goes on from it as far as its own bracket allows.
  void consider_next() noexcept {
    const std::uint64_t now_ticks = host().now();
    next_.is_narrow = is_still_narrow();
    float pair_ms = 0;
    if (driver_.query_event(lead_) == CUDA_SUCCESS &&
        driver_.elapsed_ms(&pair_ms, lead_, next_.event) == CUDA_SUCCESS && pair_ms > 0) {
      empty_pair_ms_ = empty_pair_ms_ > 0 ? smaller(empty_pair_ms_, pair_ms) : pair_ms;
    }
    if (next_.is_narrow) {
      next_.ticks += (now_ticks - next_.ticks) / 2;
      due_ticks_.store_relaxed(now_ticks + ticks_of(renewal_ms));
    } else if (latest_.is_set && next_.ticks - latest_.ticks < ticks_of(stale_ms)) {
      return;
    } else {
      next_.ticks = smaller(larger(ticks_at(next_.event), next_.ticks), now_ticks);
    }
    next_.is_set = true;
    next_ = std::exchange(earlier_, std::exchange(latest_, next_));
    measure_drift();
  }

  void measure_drift() noexcept {
    earlier_.is_set = earlier_.is_set && driver_.elapsed_ms(&between_anchors_ms_, earlier_.event,
                                                            latest_.event) == CUDA_SUCCESS;
    if (!earlier_.is_set || !earlier_.is_narrow || !latest_.is_narrow || !(between_anchors_ms_ > 0))
      return;
    const double host_ms = static_cast<double>(latest_.ticks - earlier_.ticks) / ticks_per_ms_;
    const double ratio = host_ms / static_cast<double>(between_anchors_ms_);
    if (ratio > 0.99 && ratio < 1.01) host_ms_per_ms_ = ratio;  // or one of the two was suspended
  }

  const Driver& driver_;
  CUstream stream_ = nullptr;
  CUevent lead_ = nullptr;
  Anchor earlier_, latest_, next_;
  bool is_waiting_ = false;  // for next_
  Atomic<std::uint64_t> due_ticks_{0};
  double ticks_per_ms_ = 0;
  double host_ms_per_ms_ = 1;
  float between_anchors_ms_ = 0;
  float empty_pair_ms_ = 0;
};

LAYERPROF_INTERNAL_END
