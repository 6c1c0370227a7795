// Setting up on bare metal: buffers, the hook that picks one, and the call that keeps the clock
// exact.
#pragma once

#include "layerprof/bare/recorder.hpp"

LAYERPROF_NAMESPACE_BEGIN

struct BufferOptions {
  const char* name = nullptr;      // of its task, in reports; it is not copied
  std::uint32_t trace_events = 0;  // 24 bytes of the buffer each
  std::uint32_t warmup_steps = 0;
  std::uint32_t sample_every = 1;
};

namespace detail {

template <class Source>
using StartOf = decltype(Source::start());
template <class Source>
using TickOf = decltype(Source::tick());

constexpr std::size_t least_buffer_bytes = aligned(sizeof(Recorder)) + Store::least_bytes;

// Null if it is missing or too small.
template <class Source = Clock::Counter>
LAYERPROF_NOINLINE Recorder* add_recorder(void* memory, std::size_t size_bytes) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const std::size_t skipped = aligned(address) - address;
  if (memory == nullptr || size_bytes < skipped + least_buffer_bytes) {
    shared_state.refused_buffer_bytes = skipped + least_buffer_bytes;
    return nullptr;
  }
  char* begin = static_cast<char*>(memory) + skipped;
  char* end = begin + (size_bytes - skipped) / entry_alignment * entry_alignment;

  for (Recorder* known = shared_state.first_recorder; known != nullptr;
       known = known->next_recorder) {
    if (known == static_cast<void*>(begin)) return known;
  }
  // Volatile, or it would become a call of memset, which takes ten times the flash.
  for (volatile char* byte = begin; byte != end; ++byte) *byte = 0;
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.PlacementNew): it was aligned above
  auto* recorder = new (begin) Recorder(begin + aligned(sizeof(Recorder)), end);
  recorder->size_bytes = size_bytes;

  const InterruptsMasked masked;
  if constexpr (detected<StartOf, Source>) Source::start();
  Recorder** last = &shared_state.first_recorder;
  while (*last != nullptr) last = &(*last)->next_recorder;
  *last = recorder;
  if (shared_state.buffer_hook == nullptr) shared_state.only_recorder = shared_state.first_recorder;
  return recorder;
}

template <class Source = Clock::Counter>
LAYERPROF_INLINE void tick_clock() noexcept {
  if constexpr (detected<TickOf, Source>) {
    Source::tick();
  } else {
    shared_state.clock().now();
  }
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Gives layerprof memory for good, at any alignment, and starts a ready clock. The first buffer is
// the one that scopes use, unless there is a hook. Null if it is missing or too small to use, which
// the table then says.
LAYERPROF_INLINE Buffer* add_buffer([[maybe_unused]] void* memory,
                                    [[maybe_unused]] std::size_t size_bytes,
                                    [[maybe_unused]] const BufferOptions& options = {}) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    const BufferOptions given = options;  // a copy, which the compiler can fold after the call
    detail::Recorder* recorder = detail::add_recorder(memory, size_bytes);
    if (recorder == nullptr) return nullptr;
    detail::Store& store = recorder->store();
    if (given.name != nullptr) store.root().key = {given.name, detail::no_narrow_index, 0};
    if (given.trace_events != 0) store.add_ring(given.trace_events);
    const detail::Schedule schedule{given.warmup_steps, given.sample_every};
    if (!schedule.records_all()) recorder->set_schedule(schedule);
    return static_cast<Buffer*>(static_cast<void*>(recorder));
  } else {
    return nullptr;
  }
}

// On an RTOS: `hook` gives the buffer of the running task or handler, or null to leave it out. It
// is called at each begin and end.
inline void set_buffer_hook([[maybe_unused]] Buffer* (*hook)()) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    const detail::InterruptsMasked masked;
    detail::shared_state.buffer_hook = hook;
    detail::shared_state.only_recorder =
        hook == nullptr ? detail::shared_state.first_recorder : nullptr;
  }
}

// Keeps scopes exact that outlast the clock's period. Call it first in SysTick's handler if that is
// the clock, and for any other from a timer interrupt that comes at least twice in each period.
inline void clock_tick() noexcept {
  if constexpr (LAYERPROF_ENABLED) detail::tick_clock();
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
