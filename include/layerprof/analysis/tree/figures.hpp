// The figures of a set of calls, and how they add up.
#pragma once

#include "layerprof/api/table.hpp"
#include "layerprof/base/settings.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_COLD_BEGIN

// Adds two structs member by member. Every member must be a 64-bit sum, or a struct of them.
template <class Sums>
LAYERPROF_INLINE void add_each(Sums& sum, const Sums& more) noexcept {
  static_assert(std::has_unique_object_representations_v<Sums>, "every member must be an integer");
  for (std::size_t i = 0; i < sizeof sum / sizeof(std::uint64_t); ++i) {
    const std::uint64_t word = word_of(sum, i) + word_of(more, i);
    std::memcpy(reinterpret_cast<char*>(&sum) + i * sizeof word, &word, sizeof word);
  }
}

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

inline void add_histogram(List<BucketRecord>& sum, const List<BucketRecord>& more) {
  for (const BucketRecord& added : more) {
    const std::size_t at = count_leading(sum, [&added](const BucketRecord& one) {
      return one.bucket != added.bucket ? one.bucket < added.bucket : one.ticks() < added.ticks();
    });
    if (at == sum.size() || sum[at].bucket != added.bucket || sum[at].ticks() != added.ticks())
      sum.insert(at, {added.bucket, 0, added.typical_ticks});
    sum[at].calls += added.calls;
  }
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

// The part of OwnFigures that is added member by member.
struct OwnSums {
  AdditiveFigures sums;
  // Of the rows whose time a flat view counts as this one's own: its kernels, and in the op view
  // the scopes in it that have no op.
  AdditiveFigures absorbed_sums;
  TeamFigures team;
  std::uint64_t thread_sum_ticks = 0;
  std::uint64_t launched_ns = 0;  // of the kernels directly under it
  std::uint64_t replays = 0;      // its calls as a layer of a graph
  std::uint64_t untimed_calls = 0;
  std::uint64_t recursive_calls = 0;  // inside another of the same flat row
  std::uint64_t missed_deadlines = 0;
};

// The records that supply a row's names and shapes. They point into the profile.
struct Sources {
  const TrackData* track = nullptr;
  const PathData* path = nullptr;
  const VariantData* variant = nullptr;  // the most frequent one
  const std::string* op = nullptr;
  bool tracks_vary = false;
  bool ops_vary = false;
  bool kernels_vary = false;
  bool shapes_vary = false;
  bool sizes_vary = false;  // its calls' shapes, costs or items

  bool has_op() const noexcept { return op != nullptr && !op->empty(); }
};

// Figures that belong to the calls themselves, and so add up over any set of calls.
struct OwnFigures : TimeFigures, OwnSums, Sources {
  TimeFigures device;
  Times warps;
  Count items;
  SizeSums sizes;
  double used_params = 0;  // summed over its calls
  List<PoolUse> memory;
  List<SampleRecord> samples;  // in which a function can come several times
  std::uint64_t deadline_ticks = 0;
  bool is_open = false;
  std::uint64_t order_ticks = UINT64_MAX;  // when it was first met
};

// The MACs that run in one type.
struct Products {
  Element element;
  double macs;
};

// The part of DeviceTimeFigures that is added member by member.
struct DeviceSums {
  std::uint64_t total_ns = 0;
  std::uint64_t summed_ns = 0;  // of all self times: more than the total, if other streams helped
  std::uint64_t kernel_ns = 0;  // the part of the total that is kernels' own time
  std::uint64_t launches = 0;   // the outermost CUDA scopes, and the kernels
  std::uint64_t timed_launches = 0;
  std::uint64_t counted_ns = 0;  // the part of summed_ns whose arithmetic is in `cost`
  std::uint64_t warp_ns = 0;
  std::uint64_t graph_kernels = 0;
  std::uint64_t pair_ns = 0;  // what the pairs of events in it would read with no work
};

struct DeviceTimeFigures : DeviceSums {
  Cost cost{};              // of the timed launches
  bool lacks_part = false;  // some of its kernels match no input shape
  bool lacks_rate = false;  // some of its kernels are missing

  bool is_measured() const noexcept { return timed_launches != 0 && !lacks_part; }

  void add(const DeviceTimeFigures& more) noexcept {
    add_each<DeviceSums>(*this, more);
    cost += more.cost;
    lacks_part |= more.lacks_part;
    lacks_rate |= more.lacks_rate;
  }

  // Leaves no rate, on the device or on the host.
  void drop_cost() noexcept {
    launches = larger(launches, timed_launches + 1);
    cost = {};
    counted_ns = 0;
  }

  void add_kernels(std::uint64_t kernels, std::uint64_t ns) noexcept {
    add({{ns, ns, ns, kernels, kernels}});
  }
};

// The part of InclusiveFigures that is added member by member.
struct InclusiveSums {
  std::uint64_t total_ns = 0;
  std::uint64_t counted_ns = 0;
  std::uint64_t scopes = 0;         // how often the profiler's own cost was paid
  std::uint64_t thread_ns = 0;      // the total, times the threads that an engine says it ran on
  std::uint64_t concurrent_ns = 0;  // the part of the total that ran beside the parent
  std::uint64_t beside_ns = 0;      // concurrent time of the calls inside, not in the total
  // The part of the total that rates leave out, as its cost is not in the profile: that of open
  // calls, and of calls that ended before a Capture began.
  std::uint64_t unfinished_ns = 0;
  AdditiveFigures sums{};
};

// Figures that include the calls inside, and so add up only over calls that do not nest.
struct InclusiveFigures : InclusiveSums {
  Cost cost;
  DeviceTimeFigures device;
  List<Weights> weights;  // the parameters that have an identity, sorted by it
  List<PoolUse> memory;
  List<Products> products;    // those whose type was stated
  bool lacks_params = false;  // of some row in it, as far as can be told
  bool lacks_arithmetic = false;
  bool sizes_vary = false;  // in some row in it
};

struct Figures {
  OwnFigures own;
  InclusiveFigures inclusive;
};

inline void add_sources(Sources& sum, const Sources& more) noexcept {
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
  sum.kernels_vary |= more.kernels_vary || (!sum.variant->is_merged && !more.variant->is_merged &&
                                            sum.variant->kernel != more.variant->kernel);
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
  add_histogram(sum.histogram, more.histogram);
  sum.has_histogram &= more.has_histogram;
}

inline void add(OwnFigures& sum, const OwnFigures& more) {
  add_time_figures(sum, more);
  add_time_figures(sum.device, more.device);
  add_each<OwnSums>(sum, more);
  add_times(sum.warps, more.warps);
  sum.items += more.items;
  for_each_field(FieldAdder{}, sum.sizes, more.sizes);
  sum.used_params += more.used_params;
  add_memory(sum.memory, more.memory);
  sum.samples.append(more.samples);
  sum.deadline_ticks = larger(sum.deadline_ticks, more.deadline_ticks);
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
  for (const Weights& added : more) {
    const std::size_t at =
        count_leading(sum, [&added](const Weights& one) { return one.identity < added.identity; });
    if (at == sum.size() || sum[at].identity != added.identity) sum.insert(at, added);
    sum[at].params = larger(sum[at].params, added.params);
  }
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
  add_each<InclusiveSums>(sum, more);
  sum.cost += more.cost;
  sum.device.add(more.device);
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

inline void add(Figures& sum, const Figures& more, Layers layers = Layers::other) {
  add(sum.own, more.own);
  add(sum.inclusive, more.inclusive, layers);
}

// Merged calls are taken to have the type of the path's others.
inline Element arithmetic_of(const PathData& path, const VariantData& variant) noexcept {
  for (const VariantData& kept : path.variants) {
    if (variant.is_merged && kept.arithmetic != Element::unstated) return kept.arithmetic;
  }
  return variant.arithmetic;
}

// Two layers of as many parameters differ if neither their inputs nor their outputs take as many
// MACs an element. That holds for products and convolutions, whatever the batch or the image.
inline bool have_same_weights(const VariantData& a, const VariantData& b) noexcept {
  if (a.total_cost.params != b.total_cost.params) return false;
  if (a.is_merged || b.is_merged || !mentions(a.op, "linear|*conv*")) return true;
  const auto are_alike = [&](const Shape& of_a, const Shape& of_b) {
    return a.call_cost.macs * of_b.elements() == b.call_cost.macs * of_a.elements();
  };
  return are_alike(a.output, b.output) || are_alike(a.inputs[0], b.inputs[0]);
}

// A kernel that several layers call has a variant for each. This counts the parameters with no
// identity once for each shape of weights, of all the path's ops or of one.
inline InclusiveFigures weights_in(const PathData& path, const std::string* op = nullptr) {
  InclusiveFigures figures;
  List<const VariantData*> layers;
  bool has_merged = false;
  for (const VariantData& variant : path.variants) {
    if (variant.times.calls == 0 || variant.weights_identity != 0 ||
        variant.total_cost.params.value() == 0 || (op != nullptr && variant.op != *op))
      continue;
    has_merged |= variant.is_merged;
    bool is_new = true;
    for (const VariantData* layer : layers) is_new &= !have_same_weights(*layer, variant);
    if (!is_new) continue;
    layers.push_back(&variant);
    figures.cost.params += variant.total_cost.params;
  }
  figures.lacks_params = has_merged && layers.size() > 1;  // merged calls keep only their largest
  return figures;
}

// Figures that hold only the variant's parameters, and the type of its products.
inline InclusiveFigures declared_by(const PathData& path, const VariantData& variant) {
  InclusiveFigures figures;
  const Element element = arithmetic_of(path, variant);
  if (element != Element::unstated && variant.total_cost.macs.value() != 0)
    figures.products.push_back({element, static_cast<double>(variant.total_cost.macs.value())});

  const Count params = figures.cost.params = variant.total_cost.params;
  if (variant.weights_identity == 0 || !params.has_value()) return figures;
  const bool has_list = variant.weights_identity == several_weights && !path.weights.empty();
  add_weights(figures.weights,
              has_list ? path.weights : List<Weights>{{variant.weights_identity, params.value()}});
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

LAYERPROF_COLD_END
