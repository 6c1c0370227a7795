// int8 layers on square images, with channels first. Each sums in 32 bits, and scales by a shift.
#pragma once

#include "profiling.hpp"

namespace example {

using layerprof::Shape;
using Int8 = std::int8_t;

constexpr Int8 relu_of_scaled(std::int32_t sum, int shift) {
  const std::int32_t scaled = sum < 0 ? 0 : sum >> shift;
  return static_cast<Int8>(scaled > INT8_MAX ? INT8_MAX : scaled);
}

// With no padding, and a ReLU.
template <int In, int Out, int Kernel, int Groups, int Side>
struct Conv {
  static constexpr const char* tag = Groups == 1 ? "CONV_2D" : "DEPTHWISE_CONV_2D";
  static constexpr auto op =
      layerprof::op::Conv2d{In, Out, Kernel, 1, 0, 1, Groups, false}.with_types(
          layerprof::dtype::i8);
  static constexpr Shape input{1, In, Side, Side};
  static constexpr int out_side = Side - Kernel + 1;

  void operator()(const Int8* x, Int8* y) const {
    PROFILE_SCOPE("conv_s8", op, input);
    for (int out = 0; out < Out; ++out) {
      const Int8* group = x + out / (Out / Groups) * (In / Groups) * Side * Side;
      for (int row = 0; row < out_side; ++row) {
        for (int column = 0; column < out_side; ++column)
          *y++ = relu_of_scaled(dot(weights[out], group + row * Side + column), shift);
      }
    }
  }

  static std::int32_t dot(const Int8* filter, const Int8* corner) {
    std::int32_t sum = 0;
    for (int in = 0; in < In / Groups; ++in) {
      for (int row = 0; row < Kernel; ++row) {
        for (int column = 0; column < Kernel; ++column)
          sum += *filter++ * corner[(in * Side + row) * Side + column];
      }
    }
    return sum;
  }

  Int8 weights[Out][In / Groups * Kernel * Kernel];
  int shift;
};

template <int Channels, int Window, int Side>
struct MaxPool {
  static constexpr const char* tag = "MAX_POOL_2D";
  static constexpr auto op = layerprof::op::MaxPool2d{Window}.with_types(layerprof::dtype::i8);
  static constexpr Shape input{1, Channels, Side, Side};
  static_assert(Side % Window == 0);

  void operator()(const Int8* x, Int8* y) const {
    PROFILE_SCOPE("max_pool_s8", op, input);
    for (int row = 0; row < Channels * Side; row += Window) {
      for (int column = 0; column < Side; column += Window) {
        Int8 most = INT8_MIN;
        for (int i = 0; i < Window * Window; ++i) {
          const Int8 value = x[(row + i / Window) * Side + column + i % Window];
          if (value > most) most = value;
        }
        *y++ = most;
      }
    }
  }
};

template <int In, int Out>
struct FullyConnected {
  static constexpr const char* tag = "FULLY_CONNECTED";
  static constexpr auto op = layerprof::op::Linear{In, Out, false}.with_types(layerprof::dtype::i8);
  static constexpr Shape input{1, In};

  void operator()(const Int8* x, Int8* y) const {
    PROFILE_SCOPE("fully_connected_s8", op, input);
    for (const auto& row : weights) {
      std::int32_t sum = 0;
      for (int in = 0; in < In; ++in) sum += row[in] * x[in];
      *y++ = relu_of_scaled(sum, shift);
    }
  }

  Int8 weights[Out][In];
  int shift;
};

}  // namespace example
