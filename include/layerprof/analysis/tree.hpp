// Merges the paths of all tracks into one call tree, from which the other views derive.
#pragma once

#include "layerprof/analysis/device_time.hpp"
#include "layerprof/analysis/options.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr Row::Kind row_kind(PathKind kind) noexcept {
  if (kind == PathKind::step) return Row::Kind::step;
  return kind == PathKind::other ? Row::Kind::other : Row::Kind::scope;
}

inline std::uint32_t thread_of(const TrackData& track) noexcept {
  return track.kind == TrackKind::thread ? track.id : track.launcher;
}

// A path's inclusive figures, still in ticks. A total is the self time plus the children's totals,
// so the tree adds up even where a call is open, or was cut by a reset.
struct PathSums {
  std::uint64_t total_ticks = 0;
  std::uint64_t counted_ticks = 0;
  std::uint64_t scopes = 0;
  Cost cost;  // without parameters, which do not add up over threads

  void add(const PathSums& more) noexcept {
    total_ticks += more.total_ticks;
    counted_ticks += more.counted_ticks;
    scopes += more.scopes;
    cost += more.cost;
  }
};

LAYERPROF_LAZY
List<PathSums> sum_paths(const TrackData& track) {
  List<PathSums> sums(track.paths.size());
  for (std::uint32_t i = count_of(track.paths); i-- > 0;) {
    const PathData& path = track.paths[i];
    PathSums& sum = sums[i];  // so far, of the children
    Cost declared;
    for (const VariantData& variant : path.variants) {
      if (variant.times.calls != 0) declared += variant.total_cost;
      sum.total_ticks += variant.times.self_ticks;
      sum.scopes += variant.times.calls;
    }
    declared.params = {};
    if (declared.flops().has_value()) sum.counted_ticks = sum.total_ticks;
    sum.cost = declared_or(declared, sum.cost);
    if (path.parent != none) sums[path.parent].add(sum);
  }
  return sums;
}

LAYERPROF_LAZY
OwnFigures figures_of(const TrackData& track, const PathData& path,
                      const VariantData* variant) noexcept {
  OwnFigures own;
  own.track = &track;
  own.path = &path;
  own.variant = variant;
  if (variant != nullptr) own.times = variant->times;
  own.order_ticks = own.times.calls != 0 ? own.times.first_begin_ticks : path.open_since_ticks;
  return own;
}

// A path has one histogram, and its children do not know which shape they ran under. So only a path
// with one shape has percentiles, and its children's costs, for that shape.
LAYERPROF_LAZY
void add_shape(Group& group, const OwnFigures& own, const PathSums& sums, const ClockData& clock) {
  const bool is_only = own.path->variants.size() == 1;
  Figures shape{own, params_of(*own.variant)};
  shape.own.self_ns = clock.to_ns(own.times.self_ticks);
  shape.own.has_histogram = is_only && !own.path->histogram.empty();
  if (is_only) shape.own.histogram = own.path->histogram;
  InclusiveFigures& inclusive = shape.inclusive;
  inclusive.total_ns = clock.to_ns(own.times.total_ticks);
  inclusive.scopes = own.times.calls;
  inclusive.cost = declared_or(own.variant->total_cost, is_only ? sums.cost : Cost{});
  if (own.variant->total_cost.flops().has_value()) {
    inclusive.counted_ns = inclusive.total_ns;
  } else if (is_only) {
    inclusive.counted_ns = smaller(clock.to_ns(sums.counted_ticks), inclusive.total_ns);
  }

  if (own.path->kind == PathKind::launch) inclusive.device.launches = own.times.calls;

  Figures& sum = figures_for_shape(group.shapes, shape);
  add(sum.own, shape.own);
  add(sum.inclusive, inclusive, Layers::same);
}

LAYERPROF_LAZY
void add_device_shape(Group& group, const OwnFigures& source, const ClockData& clock) {
  const VariantData& variant = *source.variant;
  Figures shape{source, params_of(variant)};
  shape.own.times = {};
  shape.own.device.times = variant.times;
  shape.own.device.has_histogram = source.path->variants.size() == 1;
  if (shape.own.device.has_histogram) shape.own.device.histogram = source.path->histogram;
  finish_device_time(shape, {variant.total_cost, {}, 0}, {}, clock);

  Figures& sum = figures_for_shape(group.shapes, shape);
  if (sum.own.path != nullptr) shape.own.path = nullptr;  // the host's names stand
  add(sum.own, shape.own);
  add(sum.inclusive, shape.inclusive, Layers::same);
}

template <class Lazy = void>
class TreeBuilder {
 public:
  TreeBuilder(const ProfileData& profile, const TableOptions& options)
      : clock_(profile.clock), options_(options) {
    std::size_t most_paths = 0;
    for (const TrackData& track : profile.tracks)
      most_paths = larger(most_paths, track.paths.size());
    tree_.reserve(most_paths);
    for (const TrackData& track : profile.tracks) add_track(track);
    extras_.resize(tree_.size());
    for (std::uint32_t id = tree_.size(); id-- > 1;) finish_from_children(id);
    finish_from_parents();
  }

  BasicForest<Lazy> take() noexcept { return std::move(tree_); }

 private:
  struct Extra {
    PathSums sums;
    DeviceInputs device;
    Cost replayed_cost;  // of layers in graphs, which no host path counts
    bool is_on_host = false;
    bool is_primary = false;  // ran on the main thread, or has a step in it
  };

  void add_track(const TrackData& track) {
    const List<PathSums> sums = sum_paths(track);
    List<std::uint32_t> group_of(track.paths.size(), none);
    for (std::uint32_t i = 0; i < count_of(track.paths); ++i) {
      const PathData& path = track.paths[i];
      if (path.kind == PathKind::counter) continue;
      const std::uint32_t parent = path.parent == none ? top_group : group_of[path.parent];
      const GroupKey key{text_of(path.name), path.index, options_.by_thread ? thread_of(track) : 0};
      const std::uint32_t id = group_of[i] = tree_.find_or_add(parent, key, row_kind(path.kind));
      extras_.resize(tree_.size());
      if (track.kind != TrackKind::thread) {
        add_device_path(id, track, path);
        continue;
      }
      add_launches(extras_[id].device, path);
      extras_[id].is_on_host = true;
      extras_[id].sums.add(sums[i]);
      extras_[id].is_primary |= track.is_main || path.kind == PathKind::step;
      add_path(tree_[id], track, path, sums[i]);
    }
  }

  void add_path(Group& group, const TrackData& track, const PathData& path, const PathSums& sums) {
    add(group.own, figures_of(track, path, nullptr));
    for (const VariantData& variant : path.variants) {
      const bool has_calls = variant.times.calls != 0;
      if (!has_calls && !path.is_open) continue;
      const OwnFigures own = figures_of(track, path, &variant);
      add(group.own, own);
      add(group.inclusive, params_of(variant), Layers::same);
      if (has_calls && path.histogram.empty()) group.own.has_histogram = false;
      if (has_calls && options_.by_shape) add_shape(group, own, sums, clock_);
    }
    add_histogram(group.own.histogram, path.histogram);
    group.own.untimed_calls += path.nested_calls;
    group.own.is_open |= path.is_open;
  }

  static void add_launches(DeviceInputs& inputs, const PathData& path) noexcept {
    for (const VariantData& variant : path.variants) {
      if (variant.times.calls != 0) inputs.host_declared_cost += variant.total_cost;
      if (path.kind == PathKind::launch) inputs.launches += variant.times.calls;
    }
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
        add(group.inclusive, params_of(variant), Layers::same);
        group.own.order_ticks = smaller(group.own.order_ticks, source.order_ticks);
      }
      if (track.kind == TrackKind::warps) {
        add_times(group.own.warps, variant.times);
        continue;
      }
      add_times(group.own.device.times, variant.times);
      extra.device.timed_cost += variant.total_cost;
      if (options_.by_shape) add_device_shape(group, source, clock_);
    }
    if (track.kind == TrackKind::stream) add_histogram(group.own.device.histogram, path.histogram);
  }

  // What the group adds to the cost that the host's paths have.
  Cost replayed_cost(std::uint32_t id) {
    Extra& extra = extras_[id];
    Cost children;
    for (const std::uint32_t child : tree_[id].children) children += extras_[child].replayed_cost;
    const Cost& declared = extra.device.host_declared_cost;
    extra.replayed_cost =
        extra.is_on_host ? only_known(children, static_cast<std::uint8_t>(~known_fields(declared)))
                         : declared_or(extra.device.timed_cost, children);
    return extra.replayed_cost;
  }

  void finish_from_children(std::uint32_t id) {
    Group& group = tree_[id];
    InclusiveFigures children;
    for (const std::uint32_t child : group.children) {
      add(children, tree_[child].inclusive);
      group.own.order_ticks = smaller(group.own.order_ticks, tree_[child].own.order_ticks);
      extras_[id].is_primary |= extras_[child].is_primary;
    }
    const PathSums& sums = extras_[id].sums;
    InclusiveFigures& with_params =
        group.inclusive.cost.params.has_value() ? group.inclusive : children;
    Cost cost = sums.cost + replayed_cost(id);
    cost.params = with_params.cost.params;
    group.inclusive = {clock_.to_ns(sums.total_ticks), clock_.to_ns(sums.counted_ticks),
                       sums.scopes, cost, std::move(with_params.weights)};
    // Not converted from ticks, so that rounding does not stop the rows from adding up.
    group.own.self_ns = group.inclusive.total_ns - children.total_ns;
    finish_device_time(group, extras_[id].device, children.device, clock_);
  }

  void finish_from_parents() {
    bool has_primary = false;
    for (const std::uint32_t root : tree_[top_group].children)
      has_primary |= extras_[root].is_primary;
    for (std::uint32_t id = 1; id < tree_.size(); ++id) {
      Group& group = tree_[id];
      const Group& parent = tree_[group.parent];
      const bool is_root = group.parent == top_group;
      group.is_apart = is_root ? has_primary && !extras_[id].is_primary : parent.is_apart;
      const bool is_outermost_step = parent.steps == 0 && group.kind == Row::Kind::step;
      group.steps = is_outermost_step ? group.own.times.calls : parent.steps;
      if (is_outermost_step) all_steps_ += group.steps;
    }
    tree_[top_group].steps = all_steps_;
  }

  const ClockData& clock_;
  const TableOptions& options_;
  BasicForest<Lazy> tree_;
  List<Extra> extras_;
  std::uint64_t all_steps_ = 0;
};

// The top group's `steps` counts all outermost steps. It points into the profile.
LAYERPROF_LAZY
Forest build_tree(const ProfileData& profile, const TableOptions& options) {
  return TreeBuilder<Lazy>(profile, options).take();
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
