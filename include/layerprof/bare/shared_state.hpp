// What all the buffers share on bare metal: the only static memory that layerprof has there.
#pragma once

#include "layerprof/base/incident.hpp"
#include "layerprof/os/clock.hpp"

LAYERPROF_NAMESPACE_BEGIN

// What add_buffer() gives, for the hook to give back.
struct Buffer;

namespace detail {

class Recorder;
struct MemoryPool;
struct Slot;
struct Sums;

struct SharedClock : Clock {
  LAYERPROF_NOINLINE std::uint64_t now() noexcept {
    const InterruptsMasked masked;
    return Clock::now();
  }
  // For the quick paths, which have masked interrupts already.
  LAYERPROF_INLINE std::uint64_t now_while_masked() noexcept { return Clock::now(); }
};

// This flag starts as true. It is kept apart so that SharedState is all zeros, and takes no flash.
inline Atomic<bool> is_recording{true};

// Any task or handler may call anything here at any time.
class SharedState {
 public:
  static constexpr auto counted_incidents = static_cast<std::size_t>(Incident::missed_free) + 1;

  LAYERPROF_INLINE SharedClock& clock() noexcept { return clock_; }

  LAYERPROF_NOINLINE void count(Incident incident) noexcept {
    incidents[static_cast<std::size_t>(incident)].fetch_add(1);
  }

  void reset() noexcept;

  // The lists only grow, and each is changed with interrupts masked.
  Recorder* first_recorder = nullptr;
  MemoryPool* first_pool = nullptr;
  Slot* first_slot = nullptr;

  Recorder* only_recorder = nullptr;  // the first, unless there is a hook
  Buffer* (*buffer_hook)() = nullptr;
  // Each of these is set at its feature's first use, so that only an image that uses the feature
  // links its code.
  void (*end_async)(std::uint32_t handle) = nullptr;
  void (*add_pending_cost)(Sums& sums) = nullptr;

  std::size_t refused_buffer_bytes = 0;  // what the last buffer that could not be used needed
  Atomic<std::uint32_t> incidents[counted_incidents] = {};
  Atomic<bool> never_recording{false};  // what a muted recorder's gate points at

 private:
  SharedClock clock_;
};

// It is constant-initialised, and the linker drops it where profiling is off.
inline SharedState shared_state;
}  // namespace detail
LAYERPROF_NAMESPACE_END
