// Spans that are on no thread's stack.
//
// An open one is a slot in a table that all threads share. The thread that ends it records it, as a
// node of its own that stands for the path where it began.
#pragma once

#include "layerprof/os/slot_pool.hpp"
#include "layerprof/site/scopes.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Under async_handle_bit, a handle has a count of its slot's uses, and under that the slot.
constexpr std::uint32_t max_async_spans = 16'384;

struct AsyncSpan : PoolSlot {
  Atomic<std::uint32_t> handle{0};  // 0 while it is free
  std::uint32_t last_handle = 0;
  Atomic<Node*> path{nullptr};
  std::uint64_t begin_ticks = 0;
  std::uint32_t epoch = 0;
  std::uint64_t range = 0;

  // Several threads may count items at once, but only one may set the rest.
  Atomic<std::uint64_t> items{0};
  Atomic<bool> has_items{false};
  Atomic<bool> is_being_described{false};
  CallDetails details;
};

struct AsyncSpans : SlotPool<AsyncSpan> {
  explicit AsyncSpans(MemorySource& memory) noexcept : SlotPool(memory, max_async_spans) {}
};

// Null if memory has run out.
LAYERPROF_LAZY
AsyncSpans* async_spans_of(Registry& registry) noexcept {
  AsyncSpans* present = registry.async_spans().load_acquire();  // pairs with the exchange
  if (present != nullptr) return present;
  auto* created = registry.memory().create<AsyncSpans>(registry.memory());
  return registry.async_spans().compare_exchange(present, created) ? created : present;
}

// Null, and counted, if the handle is not that of an open one.
LAYERPROF_LAZY
AsyncSpan* find_async(Registry& registry, std::uint32_t handle) noexcept {
  const AsyncSpans* spans = registry.async_spans().load_acquire();
  AsyncSpan* span = spans == nullptr ? nullptr : spans->at(handle % max_async_spans);
  if (span != nullptr && span->handle.load_acquire() == handle)
    return span;  // pairs with the begin
  registry.count(Incident::stray_handle);
  return nullptr;
}

template <PathKind Kind, class Ranges, class Form, class Declared>
LAYERPROF_NOINLINE std::uint32_t begin_async_at(Form name, SourceLine source,
                                                const Declared& declared) noexcept {
  Recorder* recorder = attached(this_thread_recorder);
  if (recorder == nullptr || (Kind == PathKind::async_step && !recorder->admits_step(name)))
    return 0;
  Node* path = nullptr;
  recorder->work_on_cursor(
      [&](Cursor& cursor) { path = cursor.find_off_stack<Kind>(name, source); });
  if (path == nullptr) return 0;

  Registry& registry = registry_of(*recorder);
  AsyncSpans* spans = async_spans_of(registry);
  AsyncSpan* span = spans == nullptr ? nullptr : spans->take();
  if (span == nullptr) {
    const bool has_memory = spans != nullptr && spans->capacity() != 0;
    registry.count(has_memory ? Incident::async_limit : Incident::out_of_memory);
    return 0;
  }
  span->path.store_relaxed(path);
  path->open_async_spans.fetch_add(1);
  span->details = details_of(name, declared, registry);
  span->items.store_relaxed(0);
  span->has_items.store_relaxed(false);
  span->is_being_described.store_relaxed(false);
  span->epoch = registry.epoch();
  span->range = Ranges::start(*path);
  span->begin_ticks = registry.clock().now();
  const std::uint32_t handle = span->last_handle =
      async_handle_bit | (span->last_handle + max_async_spans) | span->index;
  span->handle.store_release(handle);
  return handle;
}

LAYERPROF_LAZY
void describe_async(Recorder& recorder, std::uint32_t handle, const CallDetails& more) noexcept {
  Registry& registry = registry_of(recorder);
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

template <class Ranges>
LAYERPROF_NOINLINE void end_async(std::uint32_t handle) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return;
  Registry& registry = registry_of(*recorder);
  const std::uint64_t end_ticks = registry.clock().now();
  AsyncSpan* span = find_async(registry, handle);
  if (span == nullptr) return;
  if (!span->handle.compare_exchange(handle, 0)) return registry.count(Incident::stray_handle);
  span->path.load_relaxed()->open_async_spans.fetch_add(-1);
  Ranges::end(span->range);

  // If a describe() is racing with the end, the slot is not safe to use again.
  bool was_being_described = false;
  if (!span->is_being_described.compare_exchange(was_being_described, true))
    return registry.count(Incident::stray_handle);
  if (span->has_items.load_relaxed()) span->details.items += span->items.load_relaxed();
  if (span->epoch == registry.epoch()) {
    const std::uint64_t ticks = end_ticks > span->begin_ticks ? end_ticks - span->begin_ticks : 0;
    recorder->work_on_cursor([&](Cursor& cursor) {
      const Node& path = *span->path.load_relaxed();
      const PathKind kind = path.kind == PathKind::async_step ? path.kind : PathKind::async;
      Node* stand_in = cursor.find_stand_in(cursor.store().tree().track().root, path, kind);
      cursor.record_off_stack(stand_in, span->begin_ticks, ticks, span->details);
    });
  }
  registry.async_spans().load_acquire()->give_back(*span);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
