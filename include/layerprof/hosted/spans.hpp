// Spans, which are ended by handle, and adoptions, with which one thread records under another's.
//
// A span on the stack keeps its handle in its node. An open async span is a slot in a table that
// all threads share; the thread that ends it records it, in the row of the path where it began.
#pragma once

#include "layerprof/hosted/hot_path.hpp"
#include "layerprof/os/slot_pool.hpp"

LAYERPROF_INTERNAL_BEGIN

// Under async_handle_bit, a handle has a count of its slot's uses, and under that the slot.
constexpr std::uint32_t max_async_spans = 16'384;

struct AsyncSpan : PoolSlot {
  Atomic<std::uint32_t> handle{0};  // 0 while the slot is free
  std::uint32_t last_handle = 0;
  Atomic<Node*> path{nullptr};
  std::uint64_t begin_ticks = 0;
  std::uint32_t epoch = 0;
  std::uint64_t range_id = 0;

  // Several threads may count items at once, but only one at a time may set the other details.
  Atomic<std::uint64_t> items{0};
  Atomic<bool> has_items{false};
  Atomic<bool> is_being_described{false};
  CallDetails details;
};

struct AsyncSpans : SlotPool<AsyncSpan> {
  explicit AsyncSpans(MemorySource& memory) noexcept : SlotPool(memory, max_async_spans) {}
};

// Null if memory has run out.
inline AsyncSpans* async_spans_of(Registry& registry) noexcept {
  AsyncSpans* present = registry.async_spans().load_acquire();  // pairs with the exchange
  if (present != nullptr) return present;
  auto* created = registry.memory().create<AsyncSpans>(registry.memory());
  return registry.async_spans().compare_exchange(present, created) ? created : present;
}

// Null, and counted, if no open async span has this handle.
inline AsyncSpan* find_async(Registry& registry, std::uint32_t handle) noexcept {
  const AsyncSpans* spans = registry.async_spans().load_acquire();
  AsyncSpan* span = spans == nullptr ? nullptr : spans->at(handle % max_async_spans);
  // Pairs with the last store of begin_async_on().
  if (span != nullptr && span->handle.load_acquire() == handle) return span;
  registry.count(Incident::stray_handle);
  return nullptr;
}

inline std::uint32_t begin_async_on(Recorder& recorder, const Call& call,
                                    const RangeHooks* ranges) noexcept {
  if (call.kind == PathKind::async_step && !recorder.admits_step(call)) return 0;
  Node* path = nullptr;
  if (const Entered entered{recorder}) path = recorder.find_off_stack(call);
  if (path == nullptr) return 0;

  Registry& registry = registry_of(recorder);
  AsyncSpans* spans = async_spans_of(registry);
  AsyncSpan* span = spans == nullptr ? nullptr : spans->take();
  if (span == nullptr) {
    const bool has_memory = spans != nullptr && spans->capacity() != 0;
    registry.count(has_memory ? Incident::async_limit : Incident::out_of_memory);
    return 0;
  }
  span->path.store_relaxed(path);
  path->open_async_spans.fetch_add(1);
  span->details = {};
  evaluate_with(registry, call, span->details);
  span->items.store_relaxed(0);
  span->has_items.store_relaxed(false);
  span->is_being_described.store_relaxed(false);
  span->epoch = registry.epoch();
  if (ranges != nullptr) span->range_id = ranges->start(*path);
  span->begin_ticks = registry.clock().now();
  span->last_handle = async_handle_bit | (span->last_handle + max_async_spans) | span->index;
  const std::uint32_t handle = span->last_handle;
  span->handle.store_release(handle);
  return handle;
}

inline void describe_async(Registry& registry, std::uint32_t handle,
                           const CallDetails& more) noexcept {
  AsyncSpan* span = find_async(registry, handle);
  if (span == nullptr) return;
  if (more.items.has_value()) {
    span->items.fetch_add(more.items.value());
    span->has_items.store_relaxed(true);
  }
  CallDetails rest = more;
  rest.items = {};
  if (is_empty(rest)) return;

  bool was_being_described = false;
  if (!span->is_being_described.compare_exchange(was_being_described, true))
    return registry.count(Incident::interrupted);
  add_details(span->details, rest);
  span->is_being_described.store_release(false);  // pairs with either exchange
}

inline void end_async_on(Recorder& recorder, std::uint32_t handle,
                         const RangeHooks* ranges) noexcept {
  Registry& registry = registry_of(recorder);
  const std::uint64_t end_ticks = registry.clock().now();
  AsyncSpan* span = find_async(registry, handle);
  if (span == nullptr) return;
  if (!span->handle.compare_exchange(handle, 0)) return registry.count(Incident::stray_handle);
  Node& path = *span->path.load_relaxed();
  path.open_async_spans.fetch_add(-1);
  if (ranges != nullptr) ranges->end(span->range_id);

  // If a describe() is racing with the end, the slot is not safe to use again.
  bool was_being_described = false;
  if (!span->is_being_described.compare_exchange(was_being_described, true))
    return registry.count(Incident::stray_handle);
  if (span->has_items.load_relaxed()) span->details.items += span->items.load_relaxed();

  if (span->epoch == registry.epoch()) {
    if (const Entered entered{recorder}) {
      const PathKind kind = path.kind == PathKind::async_step ? path.kind : PathKind::async;
      const std::uint64_t ticks = end_ticks > span->begin_ticks ? end_ticks - span->begin_ticks : 0;
      Node* stand_in = recorder.find_stand_in(recorder.tree().track().root, path, kind);
      recorder.record_off_stack(stand_in, span->begin_ticks, ticks, span->details);
    }
  }
  registry.async_spans().load_acquire()->give_back(*span);
}

// A step that the schedule skips has a handle too, whose end lets the thread record again.
inline std::uint32_t begin_step_span_on(Recorder& recorder, const Call& call,
                                        const RangeHooks* ranges) noexcept {
  Recorder::SkippedSpan& skipped = recorder.skipped_span;
  if (skipped.handle != 0 && skipped.name_hash == with_hash(call.name).hash) {
    recorder.shared().count(Incident::ended_early);  // a missing end must not mute it for good
    recorder.end_skipped_span();
  }
  if (!recorder.is_listening()) return 0;
  if (!recorder.admits_step(call)) {
    recorder.mute();
    skipped = {recorder.next_span_handle(), with_hash(call.name).hash, &recorder.current_node()};
    recorder.current_node().end_slowly();  // which ends the skipped step too, if it is still open
    return skipped.handle;
  }
  Node* node = begin_on(recorder, call);
  if (node == nullptr) return 0;
  if (ranges != nullptr) ranges->push(*node);
  return node->span = recorder.next_span_handle();
}

// Null, and counted, if no span with this handle is open on this thread.
inline Node* find_span(Recorder& recorder, std::uint32_t handle) noexcept {
  for (Node* node = &recorder.current_node(); node != nullptr; node = node->parent) {
    if (node->span == handle) return node;
  }
  if (handle != recorder.skipped_span.handle) recorder.shared().count(Incident::stray_handle);
  return nullptr;
}

LAYERPROF_NOINLINE inline void end_span_slowly(std::uint32_t handle,
                                               const RangeHooks* ranges) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return;
  if ((handle & async_handle_bit) != 0) return end_async_on(*recorder, handle, ranges);
  if (handle == recorder->skipped_span.handle) return recorder->end_skipped_span();
  Node* node = find_span(*recorder, handle);
  if (node == nullptr) return;
  for (Node* open = &recorder->current_node(); open != node->parent; open = open->parent) {
    if (ranges != nullptr && open->span != 0) ranges->pop();
  }
  end_any_call(*node);
}

// `step` is the thread's innermost, or null if it is in none.
LAYERPROF_NOINLINE inline void change_deadline(Recorder& recorder, Node* step, Count ns) noexcept {
  if (step == nullptr) return recorder.shared().count(Incident::deadline_outside_step);
  if (!ns.has_value()) return recorder.shared().count(Incident::bad_duration);
  const Entered entered(recorder);
  if (!entered) return;
  MissedSteps* missed = step->missed.load_own();
  if (missed == nullptr) {
    missed = recorder.tree().create_part<MissedSteps>(1);
    if (missed == nullptr) return;
    const std::uint64_t rate = recorder.shared().clock().ticks_per_second_so_far();
    missed->ticks_per_ns = rate == 0 ? 1 : static_cast<double>(rate) / 1e9;
    step->missed.store_release(missed);  // pairs with the snapshot's load
  }
  missed->deadline_ns = ns.value();
  const std::uint64_t ticks = rounded(static_cast<double>(ns.value()) * missed->ticks_per_ns);
  step->deadline_ticks.store_relaxed(ticks == 0 ? 1 : ticks);
  step->for_each_variant([](Variant& variant) { variant.statistics.forget_limit(); });
}

// Null if memory has run out. `node` is open, or about to be.
inline Team* team_of(Recorder& recorder, Node& node) noexcept {
  if (node.team.load_own() == nullptr)
    node.team.store_release(recorder.tree().create_part<Team>(1));
  node.end_slowly();
  return node.team.load_own();
}

inline ContextData skipped_context() noexcept {
  ContextData context;
  context.is_skipped = true;
  return context;
}

inline ContextData context_of(Recorder& recorder, Node& scope) noexcept {
  ContextData context;
  if (scope.kind == PathKind::root) return context;
  context.path = &scope;
  context.epoch = scope.epoch.load_own();
  if (const Entered entered{recorder}) {
    context.track = recorder.tree().track().number;
    context.ticks = recorder.shared().clock().now();
    Team* team = team_of(recorder, scope);
    context.team = team;
    if (team != nullptr) context.round = team->share();
  }
  return context;
}

// Null if the adoption is not recorded.
inline Node* adopt_on(Recorder& recorder, const ContextData& context) noexcept {
  context.is_skipped ? recorder.mute() : recorder.unmute();
  if (!recorder.is_listening()) return nullptr;
  const Entered entered(recorder);
  if (!entered) return nullptr;

  const auto& path = static_cast<const Node&>(*context.path);
  Node* node = recorder.find_stand_in(recorder.current_node(), path, PathKind::adopted);
  if (node == nullptr) return nullptr;
  if (Team* team = node->kind == PathKind::adopted ? team_of(recorder, *node) : nullptr) {
    const bool has_arrow = context.track != recorder.tree().track().number &&
                           context.epoch == recorder.shared().epoch();
    team->join(static_cast<Team*>(context.team), context.round, recorder.threads_started,
               {context.ticks, context.track, 0, 0, has_arrow});
  }
  recorder.open_slowly(*node, false, recorder.shared().clock().now());
  return node;
}

LAYERPROF_INTERNAL_END
