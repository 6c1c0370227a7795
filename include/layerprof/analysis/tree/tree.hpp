// Merges the paths of all tracks into one call tree, from which the other views derive.
#pragma once

#include "layerprof/analysis/tree/engine.hpp"
#include "layerprof/analysis/tree/missing_kernels.hpp"
#include "layerprof/analysis/tree/parts.hpp"
#include "layerprof/analysis/tree/split_steps.hpp"
#include "layerprof/api/table.hpp"

LAYERPROF_COLD_BEGIN

constexpr Row::Kind row_kind(PathKind kind) noexcept {
  if (is_step(kind)) return Row::Kind::step;
  if (is_kernel(kind)) return Row::Kind::kernel;
  return kind == PathKind::other ? Row::Kind::other : Row::Kind::scope;
}

inline std::uint32_t thread_of(const TrackData& track) noexcept {
  return track.kind == TrackKind::thread ? track.id : track.launcher;
}

// For GroupKey::split. A kernel can have the name of a scope beside it.
constexpr std::uint64_t split_of(std::uint64_t thread, Row::Kind kind, bool is_apart) noexcept {
  return thread * 4 + (kind == Row::Kind::kernel ? 2 : 0) + (is_apart ? 1 : 0);
}

// How the calls of one name are told apart by their ops.
enum class OpSplit : std::uint8_t { groups, parts };

class TreeBuilder {
 public:
  // `op_splits` goes by the hashes of names.
  TreeBuilder(const ProfileData& profile, const TableOptions& options, IdMap<OpSplit>& op_splits)
      : profile_(profile), clock_(profile.clock), options_(options), op_splits_(op_splits) {
    tree_.is_of_engine = is_of_engine(profile);
    tree_.scaled_tracks = scaled_tracks_of(profile);
    const List<TrackData>& tracks =
        tree_.scaled_tracks.empty() ? profile.tracks : tree_.scaled_tracks;
    std::size_t most_paths = 0;
    for (const TrackData& track : tracks) most_paths = larger(most_paths, track.paths.size());
    tree_.reserve(most_paths);
    for (const TrackData& track : tracks) add_track(track);
    extras_.resize(tree_.size());
    for (std::uint32_t id = tree_.size(); id-- > 1;) finish_from_children(tree_[id], extras_[id]);
    finish_from_parents();
    withhold_rates(tree_, profile);
  }

  Forest take() noexcept { return std::move(tree_); }

 private:
  // What a group needs until its children are known.
  struct Extra : PathFigures, DeviceInputs {
    std::uint64_t concurrent_ticks = 0;
    std::uint64_t thread_ticks = 0;
    // What its own paths do not count: the work of other threads, async spans and replayed graphs.
    Cost outside_cost;
    Cost replayed_cost;
    Coverage coverage;
    const VariantData* adopted_variant = nullptr;  // what a worker said of the scope
    bool has_counted_adoption = false;
    bool is_on_host = false;
    bool is_on_worker = false;
    bool is_primary = false;  // ran on the main thread, or has a step or an async span in it
  };

  bool splits_ops(const std::string& name, OpSplit how) noexcept {
    const OpSplit* split =
        op_splits_.size() == 0 ? nullptr : op_splits_.find(hash_of(text_of(name)));
    return split != nullptr && *split == how;
  }

  Parts parts_of(Group& group) noexcept {
    return {group.parts, options_.by_shape, splits_ops(group.name, OpSplit::parts)};
  }

  std::uint32_t group_for(std::uint32_t parent, GroupKey key, PathKind kind,
                          const TrackData& track) {
    key.split +=
        split_of(options_.by_thread ? thread_of(track) : 0, row_kind(kind), track.is_aside);
    const std::uint32_t id = tree_.find_or_add(parent, key, row_kind(kind));
    extras_.resize(tree_.size());
    Group& group = tree_[id];
    group.is_aside = track.is_aside;
    group.is_async |= kind == PathKind::async || kind == PathKind::async_step;
    // Other tools' async spans are seldom the requests that ours are.
    extras_[id].is_primary |= is_step(kind) || (group.is_async && profile_.producer.empty());
    if (group.own.track == nullptr && options_.by_thread) group.own.track = &track;
    return id;
  }

  std::uint32_t group_for(std::uint32_t parent, const PathData& path, const TrackData& track) {
    if (path.place.empty()) {
      if (path.kind == PathKind::adopted) return parent;
      const String label = label_of(path);
      GroupKey key{text_of(label), path.index};
      if (splits_ops(path.name, OpSplit::groups)) key.split = hash_of(text_of(*op_of(path)));
      return group_for(parent, key, path.kind, track);
    }
    std::uint32_t id = top_group;
    for (const PlaceRecord<String>& row : path.place)
      id = group_for(id, {text_of(row.name), row.index}, row.kind, track);
    return id;
  }

  void add_track(const TrackData& track) {
    const List<PathFigures> sums = sum_paths(track);
    List<std::uint32_t> group_of(track.paths.size());
    for (std::uint32_t i = 0; i < count_of(track.paths); ++i) {
      const PathData& path = track.paths[i];
      if (path.kind == PathKind::counter) continue;
      const std::uint32_t id = group_of[i] =
          group_for(path.parent == none ? top_group : group_of[path.parent], path, track);
      tree_[id].own.sums += path.sums;
      tree_[id].own.samples.append(path.samples);
      for (const PoolRecord& pool : path.pools)
        add_pool_use(tree_[id].own.memory, {pool, &profile_.pools[pool.pool].name});
      if (track.kind == TrackKind::kernels && !is_kernel(path.kind)) {
        add_launcher(id, track, path, sums[i]);
      } else if (track.kind != TrackKind::thread) {
        add_device_path(id, track, path);
      } else if (path.kind == PathKind::adopted) {
        add_adoption(id, track, path, sums[i]);
      } else {
        if (is_concurrent(track, path, sums)) extras_[id].concurrent_ticks += sums[i].total_ticks;
        add_host_path(id, track, path, sums[i]);
      }
    }
  }

  static bool is_concurrent(const TrackData& track, const PathData& path,
                            const List<PathFigures>& sums) noexcept {
    if (path.kind != PathKind::duration && is_off_stack(path.kind)) return true;
    if (path.parent == none) return false;
    if (path.kind == PathKind::duration && !sums[path.parent].holds_durations) return true;
    const PathData* parent = &track.paths[path.parent];
    while (parent->kind == PathKind::adopted && parent->place.empty())
      parent = &track.paths[parent->parent];
    return parent->kind == PathKind::adopted;
  }

  void add_host_path(std::uint32_t id, const TrackData& track, const PathData& path,
                     const PathFigures& sums) {
    Group& group = tree_[id];
    Extra& extra = extras_[id];
    extra.is_on_host = true;
    extra.is_primary |= track.is_main;
    extra.add(sums);
    extra.coverage.add(path);
    extra.thread_ticks += path.threads * sums.total_ticks;
    if (path.kind == PathKind::launch) extra.launches += calls_of(path);
    if (is_off_stack(path.kind) && path.kind != PathKind::duration)
      extras_[group.parent].outside_cost += sums.cost;

    OwnFigures whole = figures_of(track, path, nullptr);
    whole.has_histogram = calls_of(path) == 0 || !path.histogram.empty();
    whole.untimed_calls = path.nested_calls;
    whole.deadline_ticks = path.deadline_ticks;
    whole.missed_deadlines = path.missed_deadlines;
    whole.is_open = path.is_open;
    add(group.own, whole);
    add_histogram(group.own.histogram, path.histogram);
    for (const VariantData& variant : path.variants) {
      if (variant.times.calls == 0 && !path.is_open) continue;
      const OwnFigures calls = figures_of(track, path, &variant);
      add(group.own, calls);
      add(group.inclusive, declared_by(path, variant), Layers::same);
      if (variant.times.calls == 0) continue;
      extra.host_declared_cost += variant.total_cost;
      if (parts_of(group).are_wanted()) parts_of(group).add_host_calls(calls, sums, clock_);
    }
    add(group.inclusive, weights_in(path), Layers::same);
  }

  // Adds a worker's time to `thread_sum`. The row's calls and wall time do not change.
  void add_adoption(std::uint32_t id, const TrackData& track, const PathData& path,
                    const PathFigures& sums) {
    OwnFigures& own = tree_[id].own;
    if (is_foreign_adoption(path)) extras_[id].outside_cost += sums.cost;
    // With a row for each thread, the worker has copies of the rows that it works under.
    for (std::uint32_t row = id; options_.by_thread && row != top_group; row = tree_[row].parent)
      extras_[row].is_on_worker = true;
    for (const VariantData& variant : path.variants) {
      own.items += variant.total_items;
      extras_[id].has_counted_adoption |= variant.total_cost.flops().has_value();
      if (!variant.op.empty() || !variant.kernel.empty()) extras_[id].adopted_variant = &variant;
    }
    // An adoption nested in another of the same row is already in the outer one's time.
    if (!is_foreign_adoption(path) && track.paths[path.parent].kind == PathKind::adopted) return;
    add_each(own.team, path.team);
    own.thread_sum_ticks += call_sums_of(path).total_ticks;
  }

  // Threads come first among the tracks, so by now it is known whether the host ran this path.
  void add_device_path(std::uint32_t id, const TrackData& track, const PathData& path) {
    Group& group = tree_[id];
    Extra& extra = extras_[id];
    if (!extra.is_on_host) add_sources(group.own, figures_of(track, path, nullptr));
    for (const VariantData& variant : path.variants) {
      if (variant.times.calls == 0) continue;
      const OwnFigures source = figures_of(track, path, &variant);
      if (!extra.is_on_host) {
        add_sources(group.own, source);
        add(group.inclusive, declared_by(path, variant), Layers::same);
        group.own.order_ticks = smaller(group.own.order_ticks, source.order_ticks);
      }
      if (track.kind == TrackKind::warps) {
        add_times(group.own.warps, variant.times);
        continue;
      }
      add_times(group.own.device.times, variant.times);
      extra.timed_cost += variant.total_cost;
      if (parts_of(group).are_wanted()) parts_of(group).add_device_calls(source, clock_);
    }
    if (track.kind != TrackKind::warps) add_histogram(group.own.device.histogram, path.histogram);
    extra.is_kernel = is_kernel(path.kind);
    DeviceSums& sums = group.inclusive.device;
    if (path.kind == PathKind::graph_kernel) sums.graph_kernels += calls_of(path);
    for (const DeviceData& device : profile_.devices) {
      if (track.kind == TrackKind::stream && device.index == track.device)
        sums.pair_ns += clock_.to_ns(calls_of(path) * device.empty_pair_ticks);
    }
  }

  // A path above kernels has no time of its own. Its calls are replays of a graph's layer.
  void add_launcher(std::uint32_t id, const TrackData& track, const PathData& path,
                    const PathFigures& sums) {
    Group& group = tree_[id];
    Extra& extra = extras_[id];
    if (!extra.is_on_host && !extra.is_on_worker) {
      OwnFigures source = figures_of(track, path, nullptr);
      if (!path.op.empty()) source.op = &path.op;
      add_sources(group.own, source);
    }
    for (const VariantData& variant : path.variants) {
      if (variant.times.calls == 0) continue;
      add_sources(group.own, figures_of(track, path, &variant));
      add(group.inclusive, declared_by(path, variant), Layers::same);
      group.own.replays += variant.times.calls;
      group.own.items += variant.total_items;
      extra.replayed_cost += variant.total_cost;
    }
    if (!parts_of(group).are_wanted()) return;
    const VariantData* variant = path.variants.size() == 1 ? &path.variants[0] : nullptr;
    parts_of(group).add_launched(figures_of(track, path, variant), sums, clock_);
  }

  // Returns the sum of the group's children, and gives it what it takes from each.
  InclusiveFigures add_children(Group& group, Extra& extra) {
    InclusiveFigures children;
    for (const std::uint32_t id : group.children) {
      const Group& child = tree_[id];
      const Cost device_cost = children.device.cost;
      add(children, child.inclusive);
      group.own.order_ticks = smaller(group.own.order_ticks, child.own.order_ticks);
      extra.is_primary |= extras_[id].is_primary;
      if (child.kind != Row::Kind::kernel) {
        extra.outside_cost += extras_[id].outside_cost;
        continue;
      }
      // A copy's bytes would pass for those of the operator, whose kernels move far more.
      children.device.cost = device_cost;
      group.own.launched_ns += child.own.device.self_ns;
      group.own.absorbed_sums += child.own.sums;
    }
    return children;
  }

  // Until now, the group's inclusive figures have only the parameters that its own calls declared.
  void finish_cost(Group& group, Extra& extra, InclusiveFigures& children) {
    InclusiveFigures& figures = group.inclusive;
    const bool declares_params = figures.cost.params.has_value();
    const Count params = (declares_params ? figures : children).cost.params;
    if (!declares_params) {
      figures.weights.swap(children.weights);
      figures.lacks_params = children.lacks_params;
    }
    if (figures.products.empty()) figures.products.swap(children.products);

    extra.host_declared_cost += extra.replayed_cost;
    extra.outside_cost = declared_or(
        extra.replayed_cost, extra.is_on_host ? extra.coverage.uncovered(extra.outside_cost)
                                              : declared_or(extra.timed_cost, extra.outside_cost));
    figures.cost = extra.cost + extra.outside_cost;
    figures.cost.params = params;

    // A row with no count and nothing in it may have done any work. One with MACs may have weights.
    bool is_blank = group.kind != Row::Kind::kernel && group.name != collecting_row_name &&
                    !figures.cost.flops().has_value() && !figures.cost.bytes.has_value();
    for (const std::uint32_t child : group.children)
      is_blank &= tree_[child].kind == Row::Kind::kernel;
    const Cost declared = extra.host_declared_cost + extra.timed_cost;
    figures.lacks_arithmetic =
        is_blank || (children.lacks_arithmetic && !declared.flops().has_value());
    if (!declares_params)
      figures.lacks_params |= is_blank || (declared.macs.value() != 0 && !params.has_value());
  }

  void finish_from_children(Group& group, Extra& extra) {
    InclusiveFigures children = add_children(group, extra);
    if (extra.adopted_variant != nullptr && !group.own.has_op()) {
      group.own.op = &extra.adopted_variant->op;
      group.own.variant = extra.adopted_variant;
    }
    finish_cost(group, extra, children);

    InclusiveFigures& figures = group.inclusive;
    const std::uint64_t total_ns = figures.total_ns = clock_.to_ns(extra.total_ticks);
    figures.counted_ns =
        larger(clock_.to_ns(extra.counted_ticks),
               extra.has_counted_adoption ? total_ns : smaller(children.counted_ns, total_ns));
    figures.scopes = extra.scopes;
    figures.thread_ns = clock_.to_ns(extra.thread_ticks);
    figures.concurrent_ns = total_ns - clock_.to_ns(extra.total_ticks - extra.concurrent_ticks);
    figures.beside_ns = children.beside_ns + children.concurrent_ns;
    figures.unfinished_ns = clock_.to_ns(extra.unfinished_ticks);
    figures.sums = children.sums += group.own.sums;
    figures.sizes_vary = group.own.sizes_vary || children.sizes_vary;
    figures.memory.swap(children.memory);
    add_memory(figures.memory, group.own.memory);
    // Not converted from ticks, so that rounding does not stop the rows from adding up.
    group.own.self_ns = total_ns - (children.total_ns - children.concurrent_ns);
    figures.device.add(children.device);
    finish_device_time(group, extra, clock_);
  }

  void finish_from_parents() {
    bool has_primary = false;
    bool has_own_steps = false;
    for (const std::uint32_t root : tree_[top_group].children) {
      has_primary |= extras_[root].is_primary;
      has_own_steps |= tree_[root].kind == Row::Kind::step && !tree_[root].is_async;
    }
    std::uint64_t all_steps = 0;
    for (std::uint32_t id = 1; id < tree_.size(); ++id) {
      Group& group = tree_[id];
      const Group& parent = tree_[group.parent];
      const bool is_root = group.parent == top_group;
      const bool is_unowned_work =
          group.inclusive.total_ns == 0 && group.inclusive.device.kernel_ns != 0;
      const bool is_minor = has_primary && !extras_[id].is_primary && !is_unowned_work;
      group.is_apart = is_root ? is_minor || group.is_aside : parent.is_apart;
      const bool only_waits =
          has_own_steps && group.is_async && !group.inclusive.cost.flops().has_value();
      group.is_waiting = is_root ? only_waits || group.is_aside : parent.is_waiting;
      const bool is_outermost_step = parent.steps == 0 && group.kind == Row::Kind::step;
      group.steps = is_outermost_step ? group.own.times.calls : parent.steps;
      if (is_outermost_step && !group.is_aside) all_steps += group.steps;
    }
    tree_[top_group].steps = all_steps;
  }

  const ProfileData& profile_;
  const ClockData& clock_;
  const TableOptions& options_;
  IdMap<OpSplit>& op_splits_;
  Forest tree_;
  List<Extra> extras_;
};

// The result points into the profile. Its top group's `steps` counts all outermost steps.
LAYERPROF_NOINLINE inline Forest build_tree(const ProfileData& profile,
                                            const TableOptions& options) {
  IdMap<OpSplit> no_splits;
  return TreeBuilder(profile, options, no_splits).take();
}

// The same tree, but calls that share a name and differ in op are told apart. They get a group for
// each op where every path of that name tells its op, and otherwise a part for each.
inline Forest split_by_op(const Forest& tree, const ProfileData& profile,
                          const TableOptions& options) {
  IdMap<OpSplit> splits;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    if (tree[id].own.ops_vary) splits[hash_of(text_of(tree[id].name))] = OpSplit::groups;
  }
  if (splits.size() == 0) return tree;  // which points into the same tracks
  const auto split_into_parts = [&splits](const std::string& name) {
    if (OpSplit* split = splits.find(hash_of(text_of(name)))) *split = OpSplit::parts;
  };
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      const std::string* op = op_of(path);
      if (op == nullptr || (op->empty() && track.kind != TrackKind::thread))
        split_into_parts(path.name);
      for (const PlaceRecord<String>& row : path.place) split_into_parts(row.name);
    }
  }
  return TreeBuilder(profile, options, splits).take();
}

// Only `apart` and `aside` include the roots that are aside.
enum class Roots { main, apart, aside, working, all };

inline bool is_among(const Group& root, Roots which) noexcept {
  switch (which) {
    case Roots::main: return !root.is_apart;
    case Roots::apart: return root.is_apart;
    case Roots::aside: return root.is_aside;
    case Roots::working: return !root.is_waiting;
    default: return !root.is_aside;
  }
}

inline InclusiveFigures sum_of_roots(const Forest& forest, Roots which) {
  InclusiveFigures sum;
  for (const std::uint32_t root : forest[top_group].children) {
    if (is_among(forest[root], which)) add(sum, forest[root].inclusive);
  }
  return sum;
}

// Whether most of the time is a device's: that of the steps, or if there are none, of all.
inline bool goes_by_device(const Forest& tree) {
  std::uint64_t host_ns = 0;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Group& group = tree[id];
    if (group.kind == Row::Kind::step && !group.is_waiting &&
        (group.parent == top_group || tree[group.parent].steps == 0))
      host_ns += group.inclusive.total_ns;
  }
  if (host_ns == 0) host_ns = sum_of_roots(tree, Roots::main).total_ns;
  const std::uint64_t device_ns = sum_of_roots(tree, Roots::all).device.summed_ns;
  return device_ns != 0 && device_ns >= host_ns / 2;
}

LAYERPROF_COLD_END
