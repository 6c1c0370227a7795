// The views that regroup the call tree: folded, by name prefix, flat by name, and by op.
#pragma once

#include "layerprof/analysis/tree.hpp"

LAYERPROF_COLD_BEGIN

inline std::uint64_t thread_split(const OwnFigures& own, const TableOptions& options) noexcept {
  return options.by_thread && own.track != nullptr ? thread_of(*own.track) : 0;
}

inline std::uint64_t shape_split(const VariantData& variant) noexcept {
  std::uint64_t hash = hash_of(text_of(variant.kernel)) + (variant.is_merged ? 1 : 2);
  for (std::size_t i = 0; i <= variant.input_count; ++i) {
    const Shape& shape = i < variant.input_count ? variant.inputs[i] : variant.output;
    for (std::size_t word = 0; word < sizeof shape / sizeof hash; ++word)
      hash = mix(hash + word_of(shape, word));
  }
  return hash;
}

inline void widen_indices(Group& sum, const Group& more) noexcept {
  if (more.first_index == no_index) return;
  const bool is_first = !std::exchange(sum.has_indices, true);
  sum.first_index = is_first ? more.first_index : smaller(sum.first_index, more.first_index);
  sum.last_index = is_first ? more.last_index : larger(sum.last_index, more.last_index);
}

// Adds one group to another. Neither may lie inside the other, or time would count twice.
inline void add(Group& sum, const Group& more) {
  widen_indices(sum, more);
  add(sum.own, more.own);
  add(sum.inclusive, more.inclusive);
  sum.is_apart = more.is_apart;
  sum.is_async |= more.is_async;
  sum.is_waiting = more.is_waiting;
  sum.steps = more.steps;
  for (const Figures& shape : more.shapes) {
    Figures& same = figures_for_shape(sum.shapes, shape);
    add(same.own, shape.own);
    add(same.inclusive, shape.inclusive);
  }
}

// Siblings that differ only in their index become one group.
inline Forest folded(const Forest& tree, const TableOptions& options) {
  Forest result;
  result[top_group].steps = tree[top_group].steps;
  List<std::uint32_t> group_of(tree.size(), top_group);
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Group& group = tree[id];
    const GroupKey key{text_of(group.name), group.first_index == no_index ? no_index : 0,
                       thread_split(group.own, options) * 2 + (group.is_apart ? 1 : 0)};
    group_of[id] = result.find_or_add(group_of[group.parent], key, group.kind);
    add(result[group_of[id]], group);
  }
  return result;
}

constexpr bool is_name_separator(char c) noexcept { return c == '.' || c == '/'; }

// "encoder.fc1" inside "encoder" is just "fc1".
inline std::size_t length_of_repeated_prefix(const std::string& name,
                                             const std::string& parent) noexcept {
  const bool repeats = !parent.empty() && name.size() > parent.size() + 1 &&
                       is_name_separator(name[parent.size()]) &&
                       name.compare(0, parent.size(), parent) == 0;
  return repeats ? parent.size() + 1 : 0;
}

// "blk.0.attn" becomes attn, under groups blk and 0.
inline Forest grouped_by_prefix(const Forest& tree, const TableOptions& options) {
  Forest result;
  result[top_group].steps = tree[top_group].steps;
  List<std::uint32_t> group_of(tree.size(), top_group);
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Group& group = tree[id];
    const std::string& name = group.name;
    const std::uint64_t split = thread_split(group.own, options) * 2 + (group.is_apart ? 1 : 0);
    std::uint32_t parent = group_of[group.parent];
    std::size_t start = length_of_repeated_prefix(name, tree[group.parent].name);
    for (std::size_t end = start + 1; end + 1 < name.size(); ++end) {
      if (end == start || !is_name_separator(name[end])) continue;
      parent = result.find_or_add(parent, {{&name[start], end - start}, no_index, split},
                                  Row::Kind::group);
      Group& prefix = result[parent];
      add(prefix.inclusive, group.inclusive);
      prefix.own.order_ticks = smaller(prefix.own.order_ticks, group.own.order_ticks);
      prefix.is_apart = group.is_apart;
      prefix.steps = group.steps;
      start = end + 1;
    }
    const GroupKey key{{name.data() + start, name.size() - start}, group.first_index, split};
    group_of[id] = result.find_or_add(parent, key, group.kind);
    add(result[group_of[id]], group);
  }
  return result;
}

// Gathers the tree's groups by a key. One that lies inside another with the same key adds its calls
// and self time, but not its total or cost, so recursion counts once.
class Flattener {
 public:
  Flattener(const Forest& tree, const TableOptions& options) : tree_(tree), options_(options) {
    flat_[top_group].steps = tree[top_group].steps;
  }

  // place(id) calls add() or find_or_add() for that group of the tree.
  template <class Place>
  Forest run(Place place) {
    List<std::size_t> entered_before;
    const auto enter = [&](std::uint32_t id) {
      entered_before.push_back(entered_.size());
      place(id);
    };
    const auto leave = [&](std::uint32_t /*id*/) {
      for (; entered_.size() > entered_before.back(); entered_.pop_back())
        --depth_in_[entered_.back()];
      entered_before.pop_back();
    };
    traverse(tree_, enter, leave);
    return std::move(flat_);
  }

  // Returns the flat group, or one of them if it is split by shape.
  std::uint32_t add(const Group& group, GroupKey key, Row::Kind kind) {
    key.split = thread_split(group.own, options_);
    if (group.shapes.empty()) return add_figures(group, group, key, kind);
    std::uint32_t id = none;
    for (const Figures& shape : group.shapes) {
      id = add_figures(group, shape,
                       {key.name, key.index, key.split + shape_split(*shape.own.variant)}, kind);
    }
    return id;
  }

  Group& operator[](std::uint32_t id) noexcept { return flat_[id]; }

  std::uint32_t find_or_add(const Group& group, Text name) {
    const GroupKey key{name, no_index, thread_split(group.own, options_)};
    return flat_.find_or_add(top_group, key, Row::Kind::group);
  }

 private:
  std::uint32_t add_figures(const Group& group, const Figures& figures, const GroupKey& key,
                            Row::Kind kind) {
    const std::uint32_t id = flat_.find_or_add(top_group, key, kind);
    depth_in_.resize(flat_.size());
    Group& sum = flat_[id];
    if (key.index != no_index) widen_indices(sum, group);
    detail::add(sum.own, figures.own);
    if (depth_in_[id]++ == 0) {
      detail::add(sum.inclusive, figures.inclusive);
    } else {
      sum.own.recursive_calls += figures.own.times.calls;
    }
    entered_.push_back(id);
    sum.steps = flat_[top_group].steps;
    return id;
  }

  const Forest& tree_;
  const TableOptions& options_;
  Forest flat_;
  List<std::uint32_t> entered_;   // the flat groups of the tree's groups being visited
  List<std::uint32_t> depth_in_;  // how often each flat group is among them
};

inline Forest flat_by_name(const Forest& tree, const TableOptions& options, bool fold) {
  Flattener flat(tree, options);
  return flat.run([&](std::uint32_t id) {
    const Group& group = tree[id];
    const bool is_folded = fold && group.first_index != no_index;
    flat.add(group, {text_of(group.name), is_folded ? 0 : group.first_index}, group.kind);
  });
}

// A scope with no op works for the nearest op around it, as im2col does for Conv2d.
inline Forest flat_by_op(const Forest& tree, const TableOptions& options) {
  Flattener flat(tree, options);
  List<std::uint32_t> op_around(tree.size(), none);
  return flat.run([&](std::uint32_t id) {
    const Group& group = tree[id];
    op_around[id] = op_around[group.parent];
    if (group.own.ops_vary || (group.own.op != nullptr && !group.own.op->empty())) {
      const Text op = group.own.ops_vary ? text_of("(several ops)") : text_of(*group.own.op);
      op_around[id] = flat.add(group, {op}, Row::Kind::group);
    } else if (op_around[id] != none) {
      flat[op_around[id]].own.self_ns += group.own.self_ns;
      flat[op_around[id]].own.device.self_ns += group.own.device.self_ns;
      add_memory(flat[op_around[id]].own.memory, group.own.memory);
    } else {
      Group& rest = flat[flat.find_or_add(group, text_of("(no op)"))];
      rest.own.self_ns += group.own.self_ns;
      rest.inclusive.total_ns += group.own.self_ns;
      add_memory(rest.own.memory, group.own.memory);
      add_memory(rest.inclusive.memory, group.own.memory);
      const TimeFigures& device = group.own.device;
      rest.own.device.self_ns += device.self_ns;
      rest.inclusive.device.add(
          {device.self_ns, device.self_ns, 0, 0, device.times.calls, device.times.calls});
      if (options.by_thread) rest.own.track = group.own.track;
      rest.steps = tree[top_group].steps;
    }
  });
}

LAYERPROF_COLD_END
