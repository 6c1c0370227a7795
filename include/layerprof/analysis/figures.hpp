// The figures of a set of calls, and how two sets add up.
#pragma once

#include "layerprof/collect/profile.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
void add_histogram(List<BucketRecord>& sum, const List<BucketRecord>& more) {
  List<BucketRecord> merged;
  merged.reserve(sum.size() + more.size());
  const BucketRecord* ours = sum.begin();
  for (BucketRecord theirs : more) {
    while (ours != sum.end() && ours->bucket < theirs.bucket) merged.push_back(*ours++);
    if (ours != sum.end() && ours->bucket == theirs.bucket) theirs.calls += (ours++)->calls;
    merged.push_back(theirs);
  }
  while (ours != sum.end()) merged.push_back(*ours++);
  sum = std::move(merged);
}

constexpr Count larger(Count a, Count b) noexcept {
  return !a.has_value() || b.value() > a.value() ? b : a;
}

// Promise: a declared cost covers everything inside its scope, field by field.
constexpr Cost declared_or(const Cost& declared, const Cost& children) noexcept {
  const auto pick = [](Count own, Count sum) { return own.has_value() ? own : sum; };
  return {pick(declared.macs, children.macs), pick(declared.other_ops, children.other_ops),
          pick(declared.bytes, children.bytes), pick(declared.params, children.params)};
}

inline bool have_same_shapes(const VariantData& a, const VariantData& b) noexcept {
  bool same = a.is_merged == b.is_merged && a.input_count == b.input_count && a.output == b.output;
  for (std::size_t i = 0; same && i < a.input_count; ++i) same = a.inputs[i] == b.inputs[i];
  return same;
}

// Figures that belong to the calls themselves, and so add up over any set of calls.
struct OwnFigures {
  Times times;
  std::uint64_t untimed_calls = 0;
  std::uint64_t self_ns = 0;
  List<BucketRecord> histogram;
  bool has_histogram = true;  // of all the calls
  bool is_open = false;
  std::uint64_t order_ticks = UINT64_MAX;  // when it was first met

  // Where the names come from. They point into the profile.
  const TrackData* track = nullptr;
  const PathData* path = nullptr;
  const VariantData* variant = nullptr;  // the most frequent one
  bool tracks_vary = false;
  bool ops_vary = false;
  bool shapes_vary = false;
};

// Figures that include the calls inside, and so add up only over calls that do not nest.
struct InclusiveFigures {
  std::uint64_t total_ns = 0;
  std::uint64_t counted_ns = 0;
  std::uint64_t scopes = 0;  // how often the profiler's own cost was paid
  Cost cost;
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
  sum.ops_vary |= more.ops_vary || sum.path->op != more.path->op;
  if (more.variant == nullptr) return;
  if (sum.variant == nullptr) sum.variant = more.variant;
  sum.shapes_vary |= more.shapes_vary || !have_same_shapes(*sum.variant, *more.variant);
  const bool is_more_frequent = more.variant->times.calls > sum.variant->times.calls;
  if (!more.variant->is_merged && (is_more_frequent || sum.variant->is_merged)) {
    sum.variant = more.variant;
  }
}

LAYERPROF_LAZY
void add(OwnFigures& sum, const OwnFigures& more) {
  add_times(sum.times, more.times);
  sum.untimed_calls += more.untimed_calls;
  sum.self_ns += more.self_ns;
  if (!more.histogram.empty()) add_histogram(sum.histogram, more.histogram);
  sum.has_histogram &= more.has_histogram;
  sum.is_open |= more.is_open;
  sum.order_ticks = smaller(sum.order_ticks, more.order_ticks);
  add_sources(sum, more);
}

// For other layers, with parameters of their own.
inline void add(InclusiveFigures& sum, const InclusiveFigures& more) noexcept {
  sum.total_ns += more.total_ns;
  sum.counted_ns += more.counted_ns;
  sum.scopes += more.scopes;
  sum.cost += more.cost;
}

// For more calls of the same layer.
inline void add_calls(InclusiveFigures& sum, const InclusiveFigures& more) noexcept {
  const Count params = larger(sum.cost.params, more.cost.params);
  add(sum, more);
  sum.cost.params = params;
}

// By nearest rank.
LAYERPROF_LAZY
std::uint64_t percentile_ticks(const OwnFigures& figures, std::uint64_t percent) noexcept {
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
    return smaller(larger(Buckets::middle_ticks(bucket.bucket), times.min_ticks), times.max_ticks);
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

// Of the calls as a whole population.
inline double stddev_ticks(const Times& times) noexcept {
  if (times.min_ticks == times.max_ticks) return 0;
  const auto calls = static_cast<double>(times.calls);
  const double mean = static_cast<double>(times.total_ticks) / calls;
  return square_root(times.squared_ticks / calls - mean * mean);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
