// set_deadline(): how long a step may take.
#pragma once

#include "layerprof/api/elsewhere.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
LAYERPROF_NOINLINE void change_deadline(Recorder& recorder, Node* step, Count ns) noexcept {
  if (step == nullptr) return recorder.shared().count(Incident::deadline_outside_step);
  if (!ns.has_value()) return recorder.shared().count(Incident::bad_duration);
  recorder.work_on_cursor([&](Cursor& cursor) {
    MissedSteps* missed = step->missed.load_own();
    if (missed == nullptr) {
      missed = cursor.store().tree().create_part<MissedSteps>(1);
      if (missed == nullptr) return;
      const std::uint64_t rate = cursor.shared().clock().ticks_per_second_so_far();
      missed->ticks_per_ns = rate == 0 ? 1 : static_cast<double>(rate) / 1e9;
      step->missed.store_release(missed);  // pairs with the walk's load
    }
    missed->deadline_ns = ns.value();
    const std::uint64_t ticks = rounded(static_cast<double>(ns.value()) * missed->ticks_per_ns);
    step->deadline_ticks.store_relaxed(ticks == 0 ? 1 : ticks);
  });
}

LAYERPROF_LAZY
LAYERPROF_NOINLINE void apply_deadline(Recorder* recorder, Count ns) noexcept {
  recorder = attached(recorder);
  if (recorder == nullptr) return;
  Node* step = &recorder->current();
  while (step != nullptr && step->kind != PathKind::step) step = step->parent;
  const MissedSteps* missed = step == nullptr ? nullptr : step->missed.load_own();
  if (LAYERPROF_UNLIKELY(missed == nullptr || ns != missed->deadline_ns))
    change_deadline(*recorder, step, ns);
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// For this thread's innermost step: this call and its later ones, until another is given.
LAYERPROF_LAZY
LAYERPROF_INLINE void set_deadline([[maybe_unused]] Duration deadline) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    detail::Recorder* recorder = detail::this_thread_recorder;
    if (detail::may_record(recorder)) detail::apply_deadline(recorder, deadline.ns());
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
