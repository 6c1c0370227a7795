// The figures of one variant of a path, and of a row that is split by shape.
#pragma once

#include "layerprof/analysis/path_sums.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
OwnFigures figures_of(const TrackData& track, const PathData& path,
                      const VariantData* variant) noexcept {
  OwnFigures own;
  own.track = &track;
  own.path = &path;
  own.variant = variant;
  if (variant != nullptr) {
    own.times = variant->times;
    own.items = variant->total_items;
    // A merged variant has no op of its own, and says nothing if its path has none either.
    own.op = variant->op.empty() ? &path.op : &variant->op;
    if (own.op->empty() && (variant->is_merged || own.times.calls == 0)) own.op = nullptr;
  }
  own.order_ticks = own.times.calls != 0 ? own.times.first_begin_ticks : path.open_since_ticks;
  return own;
}

LAYERPROF_LAZY
bool has_one_shape(const PathData& path) noexcept {
  std::size_t used = 0;
  for (const VariantData& variant : path.variants) used += variant.times.calls != 0 ? 1 : 0;
  return used == 1;
}

// A path has one histogram, and its children do not know which shape they ran under. So only a path
// with one shape has percentiles, and its children's costs, for that shape.
LAYERPROF_LAZY
void add_shape(Group& group, const OwnFigures& own, const PathSums& sums, const ClockData& clock) {
  const bool is_only = has_one_shape(*own.path);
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
  shape.own.items = {};
  shape.own.device.times = variant.times;
  shape.own.device.has_histogram = has_one_shape(*source.path);
  if (shape.own.device.has_histogram) shape.own.device.histogram = source.path->histogram;
  finish_device_time(shape, {variant.total_cost, {}, 0}, {}, clock);

  Figures& sum = figures_for_shape(group.shapes, shape);
  if (sum.own.path != nullptr) shape.own.path = nullptr;  // the host's names stand
  add(sum.own, shape.own);
  add(sum.inclusive, shape.inclusive, Layers::same);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
