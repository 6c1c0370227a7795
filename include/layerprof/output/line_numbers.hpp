// The `tid` of each line of a saved timeline, for its writer and its reader. Threads and streams
// come first, by their track's id, then the lines of intervals, then those of warps.
#pragma once

#include "layerprof/hosted/origin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::uint32_t first_named_line = 1 << 23;
constexpr std::uint32_t lines_per_device = 1 << 24;

// The warps of a multiprocessor overlap, so each has a line to itself.
constexpr std::uint32_t line_of_warp(std::uint32_t device, const Origin& origin) noexcept {
  return (device + 1) * lines_per_device | std::uint32_t{origin.multiprocessor} << 8 | origin.warp;
}
constexpr bool is_warp_line(std::uint64_t line) noexcept { return line >= lines_per_device; }
constexpr std::uint64_t device_of_warp_line(std::uint64_t line) noexcept {
  return line / lines_per_device - 1;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
