// The kinds of path and of track, which recorders, readers and the file format share.
#pragma once

#include "layerprof/base/build.hpp"
#include "layerprof/base/text.hpp"

LAYERPROF_DETAIL_BEGIN

enum class PathKind : std::uint8_t {
  root,
  scope,
  step,
  launch,    // a scope whose work runs on a device
  adopted,   // work done for a scope that another thread may have opened
  function,  // that the compiler instrumented
  other,
  kernel,        // a kernel, copy or set on a device, under the path that launched it
  graph_kernel,  // the same, replayed by a graph
  counter,
  // Calls of the remaining kinds are on no thread's stack.
  async,
  async_step,
  interval,
  duration,
};

LAYERPROF_INLINE constexpr bool is_off_stack(PathKind kind) noexcept {
  return kind > PathKind::counter;
}
LAYERPROF_INLINE constexpr bool is_step(PathKind kind) noexcept {
  return kind == PathKind::step || kind == PathKind::async_step;
}
LAYERPROF_INLINE constexpr bool is_kernel(PathKind kind) noexcept {
  return kind == PathKind::kernel || kind == PathKind::graph_kernel;
}

// Rows that the profiler adds, and that reports know by their names.
constexpr const char* capture_row_name = "(graph capture)";
constexpr const char* unknown_launch_row_name = "(launch not in the trace)";
constexpr const char* cache_fill_name = "cache fill";
constexpr const char* collecting_row_name = "(reading GPU events)";

// The op of calls that had different ones.
constexpr const char* several_ops_name = "(several ops)";

// An adapter begins a step with an index that holds its setting, and whether it is unsplit: run
// whole, where others of its name have their layers. Each thus has a path of its own, and readers
// get both as fields.
struct StepTag {
  static constexpr std::uint32_t most_settings = 1 << 16;

  static constexpr StepTag in(std::int64_t index) noexcept {
    if (index >= no_index + 2 * std::int64_t{most_settings}) return {};
    return {static_cast<std::uint32_t>(index - no_index) / 2, (index - no_index) % 2 != 0};
  }
  constexpr std::int64_t index() const noexcept {
    return no_index + 2 * std::int64_t{setting} + (is_unsplit ? 1 : 0);
  }

  // What a trace or a range has after the step's name.
  template <class AnySink>
  void put_after_name(AnySink& sink) const {
    if (setting > 1) {
      sink.put(" (setting ");
      sink.put_unsigned(setting);
      sink.put(")");
    }
    if (is_unsplit) sink.put(unsplit_label);
  }

  static constexpr const char* unsplit_label = " (unsplit)";

  std::uint32_t setting = 0;  // from 1
  bool is_unsplit = false;
};

// What an engine can know of a setting. A name is also the trait's spelling in a saved profile.
// Labels use those up to `test`, in this order.
// clang-format off
#define LAYERPROF_EACH_TRAIT(TRAIT)                                                      \
  TRAIT(model)            /* text: its size and type */                                  \
  TRAIT(threads)                                                                         \
  TRAIT(offloaded)        /* text: the back end; number: the bytes of weights on it */   \
  TRAIT(flash_attention)                                                                 \
  TRAIT(cache_type)       /* text */                                                     \
  TRAIT(repacking)                                                                       \
  TRAIT(prompt)           /* tokens */                                                   \
  TRAIT(batch)            /* tokens, if the prompt was cut into batches */               \
  TRAIT(depth)            /* tokens in the cache as a test began */                      \
  TRAIT(model_number)                                                                    \
  TRAIT(test)             /* its number in a benchmark */                                \
  TRAIT(fills_cache)      /* its steps only prepare a test */                            \
  TRAIT(weights)          /* From here on, text: the kind of buffer; number: bytes */    \
  TRAIT(repacked_weights)                                                                \
  TRAIT(kv_cache)                                                                        \
  TRAIT(recurrent_state)                                                                 \
  TRAIT(compute_buffer)
// clang-format on

#define LAYERPROF_ENUMERATOR(name) name,
enum class Trait : std::uint8_t { LAYERPROF_EACH_TRAIT(LAYERPROF_ENUMERATOR) unknown };
#undef LAYERPROF_ENUMERATOR

// The begin time of a path that has no open call.
constexpr std::uint64_t not_open = UINT64_MAX;

// An op's cost sees all its input shapes. Reports show this many.
constexpr std::size_t max_shown_inputs = 4;

// A path keeps apart the calls of so many sets of arguments, and merges the rest.
constexpr std::uint32_t max_kept_variants = 4;

// Set in the handle of an async span, and of no other.
constexpr std::uint32_t async_handle_bit = std::uint32_t{1} << 31;

#if LAYERPROF_BARE_METAL
// The names of files would cost flash.
struct SourceLine {
  constexpr SourceLine(const char* /*file*/ = nullptr, std::size_t /*line*/ = 0) noexcept {}
  static constexpr const char* file = nullptr;
  static constexpr std::size_t line = 0;
};
#else
struct SourceLine {
  const char* file = nullptr;
  // The line number, with the file's Build in its high bits. It is a whole word because g++ 12
  // spends code at each site to preserve padding.
  std::size_t line = 0;
};
#endif

// Where the trace shows a duration. It has no begin of its own, so durations are laid end to end,
// afresh in each outermost scope.
class DurationPlacer {
 public:
  // Takes when the outermost and the innermost open scopes began. The second is not_open outside
  // any scope, and the duration then ends now.
  LAYERPROF_INLINE std::uint64_t place(std::uint64_t ticks, std::uint64_t outermost_ticks,
                                       std::uint64_t innermost_ticks,
                                       std::uint64_t now_ticks) noexcept {
    if (outermost_ticks != outermost_ticks_) end_ticks_ = 0;
    outermost_ticks_ = outermost_ticks;
    std::uint64_t begin_ticks = innermost_ticks;
    if (begin_ticks == not_open) begin_ticks = now_ticks > ticks ? now_ticks - ticks : 0;
    if (begin_ticks < end_ticks_) begin_ticks = end_ticks_;
    end_ticks_ = begin_ticks + ticks;
    return begin_ticks;
  }

 private:
  std::uint64_t outermost_ticks_ = 0;
  std::uint64_t end_ticks_ = 0;
};

// All but the first are sources of device time. Their paths repeat those of the launching threads.
enum class TrackKind : std::uint8_t {
  thread,
  stream,   // scopes that were timed by a pair of events
  warps,    // scopes inside a device's kernels
  kernels,  // a stream's own work. The paths above it have no time
};

struct TrackSpec {
  TrackKind kind = TrackKind::thread;
  std::uint32_t system_id = 0;
  bool is_main = false;
  bool is_shared = false;  // by threads that ran one after another
  std::uint32_t device = 0;
  std::uint32_t launcher = 0;  // the track of the thread that its first call came from
#if !LAYERPROF_BARE_METAL
  std::uint32_t stream = 0;  // of all its kernels, if CUPTI timed them
#endif
};

LAYERPROF_DETAIL_END
