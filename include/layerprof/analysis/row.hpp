// Row: one line of a table, as data.
#pragma once

#include <string>
#include <vector>

#include "layerprof/cost/cost.hpp"
#include "layerprof/cost/shape.hpp"

LAYERPROF_NAMESPACE_BEGIN

// In every view, the rows' self_ns sum to the time recorded.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its fields are in the order to read
struct Row {
  enum class Kind {
    scope,
    step,
    other,         // calls past the limit on paths or depth
    group,         // a name prefix, or an op type
    hidden,        // the sum of what the filters hid
    unattributed,  // its step's self time, restated as a total
    shape,         // one input shape of the row above, restated
  };

  // What limits the attainable rate.
  enum class Bound { unknown, compute, memory, cache };

  // In one pool.
  struct Memory {
    std::string pool;
    std::uint64_t allocated_bytes = 0;
    std::uint64_t freed_bytes = 0;
    std::uint64_t self_allocated_bytes = 0;
    std::uint64_t self_freed_bytes = 0;
    std::uint64_t allocations = 0;
    std::uint64_t peak_bytes = 0;  // the most that the whole pool held after one of them
  };

  std::string name;  // with its index: "block[3]"
  std::string path;  // "infer/block[3]/fc"; in a flat view, the name
  Kind kind = Kind::scope;
  std::size_t depth = 0;
  bool has_index = false;
  std::int64_t index = 0;  // the first one, in a folded row
  std::string op;          // empty if there is none, or more than one
  std::string thread;      // empty if there is more than one
  std::string file;
  std::uint32_t line = 0;

  // A call that is still open adds only its finished children to the total, and nothing else.
  bool is_open = false;
  std::uint64_t calls = 0;
  std::uint64_t outermost_calls = 0;  // in a flat view, those that were not inside another
  std::uint64_t total_ns = 0;
  std::uint64_t self_ns = 0;
  // The part of the total that ran beside its parent, and so is no part of the parent's total.
  std::uint64_t concurrent_ns = 0;

  // Of a scope that threads adopted.
  std::uint64_t thread_sum_ns = 0;
  double threads = 0;    // in a call, on average
  double imbalance = 0;  // the slowest thread's time over the mean, less 1

  // Of single calls. The percentiles are within 5 %, and 0 with LAYERPROF_PERCENTILES=0.
  std::uint64_t mean_ns = 0;
  std::uint64_t min_ns = 0;
  std::uint64_t max_ns = 0;
  std::uint64_t stddev_ns = 0;
  std::uint64_t p50_ns = 0;
  std::uint64_t p90_ns = 0;
  std::uint64_t p99_ns = 0;
  std::uint64_t first_ns = 0;
  std::uint64_t start_ns = 0;  // in View::events: since the start of the trace

  // Measured by CUDA scopes. A row that is none has the sum of those inside it, and no calls.
  bool has_device_time = false;
  std::uint64_t device_calls = 0;
  std::uint64_t device_total_ns = 0;
  std::uint64_t device_self_ns = 0;
  std::uint64_t device_mean_ns = 0;
  std::uint64_t device_p99_ns = 0;

  // Of a scope inside a kernel: each warp's pass through it is a call.
  std::uint64_t warp_calls = 0;
  std::uint64_t warp_total_ns = 0;

  Cost cost;                     // over all calls; params once
  std::uint64_t counted_ns = 0;  // the part of total_ns whose arithmetic is in the cost

  // Against the profile's peaks, where it has them and the row has a cost.
  Bound bound = Bound::unknown;
  double roof_share = 0;          // of the attainable rate, from 0 to 1
  std::uint64_t headroom_ns = 0;  // what that rate would win back

  std::uint64_t deadline_ns = 0;  // of a step that has one
  std::uint64_t missed_deadlines = 0;

  Count items;  // that its own calls counted
  std::vector<Memory> memory;

  // Of the most frequent set of arguments that was kept.
  std::string kernel;
  std::string attributes;  // the fields of a user's op, with LAYERPROF_REFLECT
  std::vector<Shape> inputs;
  Shape output = Shape::unknown();
  bool shapes_vary = false;
};

LAYERPROF_NAMESPACE_END
