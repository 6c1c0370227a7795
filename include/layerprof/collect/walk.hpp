// Reads a live store from any thread, without its help and with no heap.
#pragma once

#include "layerprof/collect/records.hpp"
#include "layerprof/record/store.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
VariantRecord<Text> read_variant(const Node& node, std::uint32_t number) noexcept {
  const Declarations* declarations = node.declarations;
  VariantRecord<Text> record;
  record.id = node.id + number;
  record.is_merged = number == Declarations::merged;
  record.times = node.variants[number].statistics.read([&](std::size_t copy) {
    if (record.is_merged) record.total_cost = declarations->merged_cost(copy);
  });
  if (record.is_merged) {
    record.total_cost = only_known(record.total_cost, node.key.known_fields);
  } else if (declarations != nullptr) {
    const Description& description = declarations->description(number);
    record.call_cost = description.cost.load_acquire();
    record.total_cost = cost_of_calls(record.call_cost, record.times.calls);
    record.output = description.output.load_acquire();
    record.problem = text_of(description.problem.load_acquire());
    record.attributes = text_of(description.attributes.load_acquire());
    record.weights_identity = description.weights_identity.load_acquire();
    record.input_count = declarations->input_count();
    for (std::size_t i = 0; i < record.input_count; ++i) {
      record.inputs[i] = declarations->input(number, i);
    }
  }
  return record;
}

template <class Visitor>
void walk_figures(const Node& node, Visitor& visitor) {
  const std::uint32_t kept = node.declarations == nullptr ? 1 : node.declarations->kept_count();
  const std::uint32_t in_use = kept == Declarations::max_kept ? kept + 1 : kept;
  std::uint64_t min_ticks = UINT64_MAX;
  std::uint64_t max_ticks = 0;
  for (std::uint32_t number = 0; number < in_use; ++number) {
    const VariantRecord<Text> variant = read_variant(node, number);
    if (variant.is_merged && variant.times.calls == 0) continue;
    visitor.add(variant);
    if (variant.times.calls == 0) continue;
    if (variant.times.min_ticks < min_ticks) min_ticks = variant.times.min_ticks;
    if (variant.times.max_ticks > max_ticks) max_ticks = variant.times.max_ticks;
  }
  if (!LAYERPROF_PERCENTILES || node.histogram == nullptr || min_ticks > max_ticks) return;
  node.histogram->read(min_ticks, max_ticks, [&](std::uint32_t bucket, std::uint64_t calls) {
    visitor.add(BucketRecord{bucket, calls});
  });
}

template <class Visitor>
void walk_node(const Node& node, std::uint32_t epoch, Visitor& visitor) {
  const bool is_current = node.epoch.load_acquire() == epoch;  // pairs with Node::renew
  PathRecord<Text> path;
  path.id = node.id;
  path.parent_id = node.parent->id;
  path.kind = node.kind;
  path.name = node.kind == PathKind::other ? text_of("(other)") : text_of(node.name);
  path.index = node.key.index;
  if (node.declarations != nullptr) path.op = text_of(node.declarations->op_name());
  path.file = text_of(node.file);
  path.line = node.line;
  const std::uint64_t begin_ticks = node.begin_ticks.load_acquire();
  path.is_open = begin_ticks != not_open;
  if (is_current) {
    path.open_since_ticks = begin_ticks;
    path.nested_calls = node.nested_calls.load_acquire();
    if (node.counter != nullptr) path.counter = node.counter->read();
  }
  visitor.add(path);
  if (is_current) walk_figures(node, visitor);
}

// Calls visitor.add() with each track, each of its paths (parents first), and each path's variants
// and histogram buckets. The figures hold only if the epoch is still `epoch` afterwards.
template <class Visitor>
void walk(const Store& store, std::uint32_t epoch, Visitor& visitor) {
  for (const Track* track = store.first_track(); track != nullptr;
       track = track->next.load_acquire()) {
    const Text name = text_of(track->name.load_acquire());
    visitor.add(TrackRecord<Text>{*track, track->number, name, track->name_index.load_relaxed()});
    for (const Node* node = track->root.next_in_track.load_acquire(); node != nullptr;
         node = node->next_in_track.load_acquire()) {
      walk_node(*node, epoch, visitor);
    }
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
