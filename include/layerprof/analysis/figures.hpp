// The figures of a set of calls, and how they add up.
#pragma once

#include "layerprof/api/table.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_COLD_BEGIN

struct PoolUse : PoolRecord {
  const std::string* name = nullptr;  // in the profile
};

inline void add_pool_use(List<PoolUse>& sum, const PoolUse& more) {
  for (PoolUse& use : sum) {
    if (use.pool == more.pool) return for_each_field(FieldAdder{}, use, more);
  }
  sum.push_back(more);
}

inline void add_memory(List<PoolUse>& sum, const List<PoolUse>& more) {
  for (const PoolUse& use : more) add_pool_use(sum, use);
}

inline void fill_memory(Row& row, const List<PoolUse>& own, const List<PoolUse>& inclusive) {
  for (const PoolUse& use : inclusive) {
    Row::Memory memory{*use.name, use.allocated_bytes, use.freed_bytes, 0,
                       0,         use.allocations,     use.peak_bytes};
    for (const PoolUse& self : own) {
      if (self.pool != use.pool) continue;
      memory.self_allocated_bytes = self.allocated_bytes;
      memory.self_freed_bytes = self.freed_bytes;
    }
    row.memory.push_back(std::move(memory));
  }
}

inline void add_histogram(List<BucketRecord>& sum, const List<BucketRecord>& more) {
  List<BucketRecord> merged;
  merged.reserve(sum.size() + more.size());
  const BucketRecord* ours = sum.begin();
  for (BucketRecord theirs : more) {
    const auto comes_before = [&theirs](const BucketRecord& one) {
      return one.bucket != theirs.bucket ? one.bucket < theirs.bucket
                                         : one.ticks() < theirs.ticks();
    };
    while (ours != sum.end() && comes_before(*ours)) merged.push_back(*ours++);
    if (ours != sum.end() && ours->bucket == theirs.bucket && ours->ticks() == theirs.ticks())
      theirs.calls += (ours++)->calls;
    merged.push_back(theirs);
  }
  while (ours != sum.end()) merged.push_back(*ours++);
  sum = std::move(merged);
}

inline bool have_same_shapes(const VariantData& a, const VariantData& b) noexcept {
  bool same = a.is_merged == b.is_merged && a.input_count == b.input_count &&
              a.output == b.output && a.kernel == b.kernel;
  for (std::size_t i = 0; same && i < a.input_count; ++i) same = a.inputs[i] == b.inputs[i];
  return same;
}

// The times of a set of calls, on either the host or a device.
struct TimeFigures {
  Times times;
  std::uint64_t self_ns = 0;
  List<BucketRecord> histogram;
  bool has_histogram = true;  // that covers all the calls
};

// Figures that belong to the calls themselves, and so add up over any set of calls.
struct OwnFigures : TimeFigures {
  TimeFigures device;
  std::uint64_t launched_ns = 0;  // of the kernels directly under it
  std::uint64_t replays = 0;      // its calls as a layer of a graph
  Times warps;
  Count items;
  SizeSums sizes;
  double used_params = 0;           // summed over its calls
  std::uint64_t watched_ticks = 0;  // see PathRecord
  std::uint64_t running_ns = 0;
  TeamFigures team;
  std::uint64_t thread_sum_ticks = 0;
  List<PoolUse> memory;
  std::uint64_t untimed_calls = 0;
  std::uint64_t recursive_calls = 0;  // inside another of the same flat row
  std::uint64_t deadline_ticks = 0;
  std::uint64_t missed_deadlines = 0;
  std::uint64_t late_ticks = 0;
  bool is_open = false;
  std::uint64_t order_ticks = UINT64_MAX;  // when it was first met

  // The records that supply the row's names and shapes. They point into the profile.
  const TrackData* track = nullptr;
  const PathData* path = nullptr;
  const VariantData* variant = nullptr;  // the most frequent one
  const std::string* op = nullptr;
  bool tracks_vary = false;
  bool ops_vary = false;
  bool shapes_vary = false;
  bool sizes_vary = false;  // its calls' shapes, costs or items
};

// The MACs that run in one type.
struct Products {
  Element element;
  double macs;
};

struct DeviceTimeFigures {
  std::uint64_t total_ns = 0;
  std::uint64_t summed_ns = 0;   // of all self times: more than the total, if other streams helped
  std::uint64_t counted_ns = 0;  // the part of summed_ns whose arithmetic is in `cost`
  std::uint64_t warp_ns = 0;
  std::uint64_t launches = 0;  // the outermost CUDA scopes, and the kernels
  std::uint64_t timed_launches = 0;
  Cost cost{};                  // of the timed launches
  std::uint64_t kernel_ns = 0;  // the part of the total that is kernels' own time
  std::uint64_t gap_ns = 0;     // of the device, just before those kernels
  std::uint64_t graph_kernels = 0;
  std::uint64_t pair_ns = 0;  // what the pairs of events in it would read with no work
  bool lacks_part = false;    // some of its kernels could be told to no shape

  bool is_measured() const noexcept { return timed_launches != 0 && !lacks_part; }

  void add(const DeviceTimeFigures& more) noexcept {
    total_ns += more.total_ns;
    summed_ns += more.summed_ns;
    counted_ns += more.counted_ns;
    warp_ns += more.warp_ns;
    launches += more.launches;
    timed_launches += more.timed_launches;
    cost += more.cost;
    kernel_ns += more.kernel_ns;
    gap_ns += more.gap_ns;
    graph_kernels += more.graph_kernels;
    pair_ns += more.pair_ns;
    lacks_part |= more.lacks_part;
  }
};

// Figures that include the calls inside, and so add up only over calls that do not nest.
struct InclusiveFigures {
  std::uint64_t total_ns = 0;
  std::uint64_t counted_ns = 0;
  std::uint64_t scopes = 0;  // how often the profiler's own cost was paid
  Cost cost;
  List<Weights> weights{};  // the parameters that have an identity, sorted by it
  DeviceTimeFigures device{};
  std::uint64_t concurrent_ns = 0;  // the part of the total that ran beside the parent
  std::uint64_t beside_ns = 0;      // concurrent time of the calls inside, not in the total
  List<PoolUse> memory{};
  std::uint64_t unfinished_ns = 0;  // of the total, in open calls whose cost is still to come
  List<Products> products{};        // those whose type was stated
  bool lacks_params = false;        // of some row in it, as far as can be told
  bool lacks_arithmetic = false;
  bool sizes_vary = false;  // in some row in it
};

struct Figures {
  OwnFigures own;
  InclusiveFigures inclusive;
};

inline void add_sources(OwnFigures& sum, const OwnFigures& more) noexcept {
  if (more.path == nullptr) return;
  if (sum.path == nullptr) {
    sum.track = more.track;
    sum.path = more.path;
  }
  sum.tracks_vary |= more.tracks_vary || sum.track != more.track;
  if (sum.op == nullptr) sum.op = more.op;
  sum.ops_vary |= more.ops_vary || (more.op != nullptr && *sum.op != *more.op);
  if (more.variant == nullptr) return;
  if (sum.variant == nullptr) sum.variant = more.variant;
  sum.shapes_vary |= more.shapes_vary || !have_same_shapes(*sum.variant, *more.variant);
  sum.sizes_vary |= sum.shapes_vary || more.sizes_vary ||
                    sum.variant->call_cost != more.variant->call_cost ||
                    sum.variant->call_items != more.variant->call_items;
  const bool is_more_frequent = more.variant->times.calls > sum.variant->times.calls;
  if (!more.variant->is_merged && (is_more_frequent || sum.variant->is_merged)) {
    sum.variant = more.variant;
  }
}

inline void add_time_figures(TimeFigures& sum, const TimeFigures& more) {
  add_times(sum.times, more.times);
  sum.self_ns += more.self_ns;
  if (!more.histogram.empty()) add_histogram(sum.histogram, more.histogram);
  sum.has_histogram &= more.has_histogram;
}

inline void add(OwnFigures& sum, const OwnFigures& more) {
  add_time_figures(sum, more);
  add_time_figures(sum.device, more.device);
  sum.launched_ns += more.launched_ns;
  sum.replays += more.replays;
  add_times(sum.warps, more.warps);
  sum.items += more.items;
  for_each_field(FieldAdder{}, sum.sizes, more.sizes);
  sum.used_params += more.used_params;
  sum.watched_ticks += more.watched_ticks;
  sum.running_ns += more.running_ns;
  for_each_field(FieldAdder{}, sum.team, more.team);
  sum.thread_sum_ticks += more.thread_sum_ticks;
  add_memory(sum.memory, more.memory);
  sum.untimed_calls += more.untimed_calls;
  sum.recursive_calls += more.recursive_calls;
  sum.deadline_ticks = larger(sum.deadline_ticks, more.deadline_ticks);
  sum.missed_deadlines += more.missed_deadlines;
  sum.late_ticks += more.late_ticks;
  sum.is_open |= more.is_open;
  sum.order_ticks = smaller(sum.order_ticks, more.order_ticks);
  add_sources(sum, more);
}

inline std::uint64_t identified_params(const InclusiveFigures& figures) noexcept {
  std::uint64_t params = 0;
  for (const Weights& weights : figures.weights) params = saturating_add(params, weights.params);
  return params;
}

// Of two with one identity, the larger counts: one layer may add a bias to the weights they share.
inline void add_weights(List<Weights>& sum, const List<Weights>& more) {
  if (more.empty()) return;
  List<Weights> merged;
  merged.reserve(sum.size() + more.size());
  const Weights* ours = sum.begin();
  for (const Weights& theirs : more) {
    while (ours != sum.end() && ours->identity <= theirs.identity) merged.push_back(*ours++);
    if (merged.empty() || merged.back().identity != theirs.identity) merged.push_back(theirs);
    merged.back().params = larger(merged.back().params, theirs.params);
  }
  while (ours != sum.end()) merged.push_back(*ours++);
  sum = std::move(merged);
}

inline void add_products(List<Products>& sum, const Products& more) {
  for (Products& products : sum) {
    if (products.element == more.element) return static_cast<void>(products.macs += more.macs);
  }
  sum.push_back(more);
}

enum class Layers { same, other };

// Parameters with no identity add up over other layers, and not over more calls of the same one.
inline void add(InclusiveFigures& sum, const InclusiveFigures& more,
                Layers layers = Layers::other) {
  const std::uint64_t ours = sum.cost.params.value() - identified_params(sum);
  const std::uint64_t theirs = more.cost.params.value() - identified_params(more);
  sum.total_ns += more.total_ns;
  sum.counted_ns += more.counted_ns;
  sum.scopes += more.scopes;
  sum.cost += more.cost;
  sum.device.add(more.device);
  sum.concurrent_ns += more.concurrent_ns;
  sum.beside_ns += more.beside_ns;
  sum.unfinished_ns += more.unfinished_ns;
  add_memory(sum.memory, more.memory);
  for (const Products& products : more.products) add_products(sum.products, products);
  sum.lacks_params |= more.lacks_params;
  sum.lacks_arithmetic |= more.lacks_arithmetic;
  sum.sizes_vary |= more.sizes_vary;
  if (!sum.cost.params.has_value()) return;
  add_weights(sum.weights, more.weights);
  sum.cost.params =
      Count(layers == Layers::same ? larger(ours, theirs) : saturating_add(ours, theirs)) +
      identified_params(sum);
}

// Merged calls are taken to have the type of the path's others.
inline Element arithmetic_of(const PathData& path, const VariantData& variant) noexcept {
  for (const VariantData& kept : path.variants) {
    if (variant.is_merged && kept.arithmetic != Element::unstated) return kept.arithmetic;
  }
  return variant.arithmetic;
}

// Figures that hold only the variant's parameters, and the type of its products.
inline InclusiveFigures declared_by(const PathData& path, const VariantData& variant) {
  InclusiveFigures figures;
  const Element element = arithmetic_of(path, variant);
  if (element != Element::unstated && variant.total_cost.macs.value() != 0)
    figures.products.push_back({element, static_cast<double>(variant.total_cost.macs.value())});

  const Count params = figures.cost.params = variant.total_cost.params;
  if (variant.weights_identity == 0 || !params.has_value()) return figures;
  List<Weights> weights{{variant.weights_identity, params.value()}};
  if (variant.weights_identity == several_weights && !path.weights.empty()) weights = path.weights;
  stable_sort(weights, [](const Weights& a, const Weights& b) { return a.identity < b.identity; });
  add_weights(figures.weights, weights);
  figures.cost.params = identified_params(figures);
  figures.lacks_params = path.lacks_weights;
  return figures;
}

// Estimates a percentile from the histogram, by the nearest-rank method.
inline std::uint64_t percentile_ticks(const TimeFigures& figures, std::uint64_t percent) noexcept {
  std::uint64_t calls = 0;
  for (const BucketRecord& bucket : figures.histogram) calls += bucket.calls;
  const std::uint64_t rank =
      calls - calls / 100 * (100 - percent) - calls % 100 * (100 - percent) / 100;
  const Times& times = figures.times;
  if (rank == calls) return times.max_ticks;
  if (rank == 1) return times.min_ticks;
  std::uint64_t seen = 0;
  for (const BucketRecord& bucket : figures.histogram) {
    seen += bucket.calls;
    if (seen < rank) continue;
    return smaller(larger(bucket.ticks(), times.min_ticks), times.max_ticks);
  }
  return times.max_ticks;
}

// By Newton's method: <cmath> would take a quarter of the header's compile-time budget.
inline double square_root(double value) noexcept {
  if (!(value > 0)) return 0;
  constexpr std::uint64_t half_the_bias = std::uint64_t{1023} << 51;
  auto root = bit_cast<double>((bit_cast<std::uint64_t>(value) >> 1) + half_the_bias);
  for (int step = 0; step < 5; ++step) root = (root + value / root) / 2;
  return root;
}

// The population standard deviation of the calls.
inline double stddev_ticks(const Times& times) noexcept {
  if (times.min_ticks == times.max_ticks) return 0;
  const auto calls = static_cast<double>(times.calls);
  const double mean = static_cast<double>(times.total_ticks) / calls;
  return square_root(times.squared_ticks / calls - mean * mean);
}

// Finds or adds the entry of `shapes` whose shapes are those of `calls`.
inline Figures& figures_for_shape(List<Figures>& shapes, const Figures& calls) {
  for (Figures& shape : shapes) {
    if (have_same_shapes(*shape.own.variant, *calls.own.variant)) return shape;
  }
  return shapes.emplace_back();
}

LAYERPROF_COLD_END
