// The kinds of path and of track, which recorders, readers and the file format share.
#pragma once

#include "layerprof/base/build.hpp"
#include "layerprof/base/text.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

enum class PathKind : std::uint8_t {
  root,
  scope,
  step,
  launch,    // a scope whose work runs on a device
  adopted,   // work for a scope that may be another thread's
  function,  // that the compiler instrumented
  other,
  counter,
  // These are on no thread's stack.
  async,
  async_step,
  interval,
  duration,
};

constexpr bool is_off_stack(PathKind kind) noexcept { return kind > PathKind::counter; }
constexpr bool is_step(PathKind kind) noexcept {
  return kind == PathKind::step || kind == PathKind::async_step;
}

constexpr std::uint64_t not_open = UINT64_MAX;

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
  // With its Build.
  std::size_t line = 0;  // a whole word: g++ 12 spends code at each site to preserve padding
};
#endif

enum class TrackKind : std::uint8_t {
  thread,
  stream,  // of a device
  warps,   // all of a device's
};

struct TrackSpec {
  TrackKind kind = TrackKind::thread;
  std::uint32_t system_id = 0;
  bool is_main = false;
  bool is_shared = false;  // by threads that ran one after another
  std::uint32_t device = 0;
  std::uint32_t launcher = 0;  // the track of the thread that its first call came from
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
