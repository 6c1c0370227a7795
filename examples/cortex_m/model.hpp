// A network that tells which way the stripes in a 16 by 16 image run. Its weights are set by
// design: a line detector for each direction, a blur, and a vote.
#pragma once

#include "layers.hpp"

namespace example {

constexpr int image_side = 16;
enum Direction { horizontal, vertical, falling, rising, direction_count };

// clang-format off
inline constexpr Conv<1, 4, 3, 1, image_side> lines{{
    {-1, -1, -1,   2,  2,  2,  -1, -1, -1},
    {-1,  2, -1,  -1,  2, -1,  -1,  2, -1},
    { 2, -1, -1,  -1,  2, -1,  -1, -1,  2},
    {-1, -1,  2,  -1,  2, -1,   2, -1, -1}}, 3};
inline constexpr MaxPool<4, 2, 14> halve;
inline constexpr Conv<4, 4, 3, 4, 7> blur{{
    {1, 2, 1,  2, 4, 2,  1, 2, 1},
    {1, 2, 1,  2, 4, 2,  1, 2, 1},
    {1, 2, 1,  2, 4, 2,  1, 2, 1},
    {1, 2, 1,  2, 4, 2,  1, 2, 1}}, 4};
inline constexpr MaxPool<4, 5, 5> strongest;
inline constexpr FullyConnected<4, direction_count> vote{{
    { 3, -1, -1, -1},
    {-1,  3, -1, -1},
    {-1, -1,  3, -1},
    {-1, -1, -1,  3}}, 2};
// clang-format on

inline constexpr auto summary = [] {
  layerprof::Summary<8> net;
  auto x = net.input(lines.input, layerprof::dtype::i8);
  x = net.add("lines", lines.op, x);
  x = net.add("halve", halve.op, x);
  x = net.add("blur", blur.op, x);
  x = net.add("strongest", strongest.op, x);
  net.add("vote", vote.op, net.add("flatten", layerprof::op::Reshape{{1, 4}}, x));
  return net;
}();

// The build fails when the model outgrows the device.
constexpr std::size_t arena_bytes = 1280;
static_assert(summary.is_complete());
static_assert(summary.peak_activation_bytes() <= arena_bytes, "over the RAM budget");
static_assert(summary.weight_bytes() <= 1024, "over the flash budget");
static_assert(summary.cost().macs <= 10'000, "over the time budget");

}  // namespace example
