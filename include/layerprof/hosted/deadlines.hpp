// What a step that has a deadline does at its begin and its end.
//
// At each end it notes the running sums of all the paths under it. The difference from the last end
// is then what each took in this step, at no cost to their scopes and with no need of the trace.
#pragma once

#include "layerprof/hosted/store.hpp"

LAYERPROF_INTERNAL_BEGIN

// Numbers the open call among those of its name on all threads. `new_calls` includes that call.
inline void begin_watched_step(Node& step, std::uint64_t new_calls) noexcept {
  const std::uint64_t count = step.name->watched_steps.add(step.epoch.load_own(), new_calls);
  step.missed.load_own()->open_number = count - 1;
  step.end_slowly();
}

// Notes the sums of the watched paths, and keeps what they have gained if given a slot.
LAYERPROF_NOINLINE inline void note_sums(MissedSteps& missed, std::size_t slot,
                                         CallTree& tree) noexcept {
  const std::uint32_t epoch = tree.shared().epoch();
  for (MissedSteps::WatchedPath* path = missed.watched(); path != nullptr; path = path->next) {
    path->node->for_each_variant([&](const Variant& variant, std::size_t position) {
      if (variant.tag.epoch != epoch) return;
      Atomic<MissedSteps::WatchedVariant*>& pointer = path->variants[position];
      if (pointer.load_own() == nullptr)  // the store pairs with MissedSteps::read
        pointer.store_release(tree.arena().take<MissedSteps::WatchedVariant>());
      MissedSteps::WatchedVariant& watched = *pointer.load_own();
      const CallSums before = watched.epoch == epoch ? watched.at_last_end : CallSums{};
      const CallSums now = watched.at_last_end = variant.statistics.own_sums();
      watched.epoch = epoch;
      if (slot == MissedSteps::no_slot || now.calls == before.calls) return;
      missed.keep_sums(slot, watched, variant.tag.source_id,
                       {now.calls - before.calls, now.total_ticks - before.total_ticks,
                        now.self_ticks - before.self_ticks});
    });
  }
}

inline std::uint64_t finished_calls(Node& node) noexcept {
  std::uint64_t calls = 0;
  node.for_each_variant([&calls](const Variant& variant, std::size_t /*position*/) {
    calls += variant.statistics.calls();
  });
  return calls;
}

// For a step that has been counted, and whose own event is the ring's last.
LAYERPROF_NOINLINE inline void end_watched_step(Node& step, std::uint64_t begin_ticks,
                                                std::uint64_t ticks, Store& store) noexcept {
  MissedSteps& missed = *step.missed.load_own();
  const std::uint64_t deadline_ticks = missed.deadline_ticks.load_own();
  if (ticks <= deadline_ticks) return note_sums(missed, MissedSteps::no_slot, store.tree());

  MissedCall call{
      missed.open_number, finished_calls(step) - 1, begin_ticks, ticks, deadline_ticks, 0, 0};
  const std::size_t slot = missed.add(call, store.own_ring(), store.shared().interval());
  note_sums(missed, slot, store.tree());
  if (slot != MissedSteps::no_slot) missed.finish(slot);
}

// For an open step at its first deadline. Null if memory has run out.
inline MissedSteps* watch_step(Node& step, CallTree& tree) noexcept {
  auto* missed = tree.create_part<MissedSteps>(1);
  if (missed == nullptr) return nullptr;
  const std::uint64_t rate = tree.shared().clock().ticks_per_second_so_far();
  missed->ticks_per_ns = rate == 0 ? 1 : static_cast<double>(rate) / 1e9;
  for (Node* node = &step; node != nullptr; node = node->next_in_track.load_own()) {
    const Node* above = node;
    while (above != nullptr && above != &step) above = above->parent;
    if (above != nullptr) missed->watch(*node, tree.arena());
  }
  step.missed.store_release(missed);  // pairs with the snapshot's load
  const std::uint64_t earlier_calls = finished_calls(step);
  if (earlier_calls != 0) note_sums(*missed, MissedSteps::no_slot, tree);
  begin_watched_step(step, earlier_calls + 1);
  return missed;
}

LAYERPROF_INTERNAL_END
