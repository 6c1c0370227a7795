// simpleconv3 as a plain struct, with no names typed: summarised at compile time, then profiled.
#define LAYERPROF_REFLECT 1
#include <layerprof/layerprof.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "kernels.hpp"

namespace op = layerprof::op;
using std::size_t;

template <size_t Channels, size_t Side>
using Image = std::array<std::array<std::array<float, Side>, Side>, Channels>;

// The layers only point to their weights, as they would in firmware, so a model is a constant.
using Weights = const float*;

template <size_t In, size_t Out>
struct Conv {
  static constexpr op::Conv2d as_op() { return {In, Out, 3, 2}; }

  template <size_t Side>
  auto operator()(const Image<In, Side>& x) const {
    constexpr size_t side = (Side - 3) / 2 + 1;
    Image<Out, side> y{};
    std::array<float, In * 9> patch{};
    for (size_t pixel = 0; pixel < side * side; ++pixel) {
      const size_t row = pixel / side;
      const size_t column = pixel % side;
      for (size_t i = 0; i < patch.size(); ++i)
        patch[i] = x[i / 9][2 * row + i / 3 % 3][2 * column + i % 3];
      for (size_t out = 0; out < Out; ++out) {
        const Weights filter = weights + out * (patch.size() + 1);
        y[out][row][column] =
            example::dot(filter, patch.data(), patch.size()) + filter[patch.size()];
      }
    }
    return y;
  }

  Weights weights = nullptr;
};

// With its statistics folded into a scale and a shift for each channel.
template <size_t Channels>
struct Norm {
  static constexpr op::BatchNorm as_op() { return op::BatchNorm{Channels}; }

  template <size_t Side>
  auto operator()(Image<Channels, Side> x) const {
    for (size_t channel = 0; channel < Channels; ++channel) {
      for (auto& row : x[channel]) {
        for (float& value : row)
          value = value * (1 + weights[2 * channel]) + weights[2 * channel + 1];
      }
    }
    return x;
  }

  Weights weights = nullptr;
};

struct Relu {
  static constexpr op::ReLU as_op() { return {}; }

  template <class Element, size_t Size>
  auto operator()(std::array<Element, Size> x) const {
    for (Element& element : x) element = (*this)(element);
    return x;
  }
  float operator()(float value) const { return std::max(value, 0.0F); }
};

struct Flatten {
  static constexpr op::Reshape as_op() { return op::Reshape{1, -1}; }

  template <size_t Channels, size_t Side>
  auto operator()(const Image<Channels, Side>& x) const {
    std::array<float, Channels * Side * Side> y{};
    for (size_t i = 0; i < y.size(); ++i) y[i] = x[i / Side / Side][i / Side % Side][i % Side];
    return y;
  }
};

template <size_t In, size_t Out>
struct Dense {
  static constexpr op::Linear as_op() { return {In, Out}; }

  auto operator()(const std::array<float, In>& x) const {
    std::array<float, Out> y{};
    for (size_t out = 0; out < Out; ++out) {
      const Weights row = weights + out * (In + 1);
      y[out] = example::dot(row, x.data(), In) + row[In];
    }
    return y;
  }

  Weights weights = nullptr;
};

// An Image has no batch dimension, and a batch norm needs one.
template <size_t Channels, size_t Side>
struct layerprof::shape_traits<Image<Channels, Side>> {
  static Shape shape(const Image<Channels, Side>& /*image*/) { return {1, Channels, Side, Side}; }
};

template <size_t In, size_t Out>
struct Stage {
  Conv<In, Out> conv;
  Norm<Out> bn;
  Relu relu;
};

struct SimpleConv3 {
  std::tuple<Stage<3, 12>, Stage<12, 24>, Stage<24, 48>> stages;
  Flatten flatten;
  Dense<1200, 1200> fc1;
  Relu relu1;
  Dense<1200, 128> fc2;
  Relu relu2;
  Dense<128, 2> fc3;
};

constexpr auto summary = layerprof::summarize<32>(SimpleConv3{}, {1, 3, 48, 48});
static_assert(summary.cost().macs <= 2'500'000, "The model has outgrown its MAC budget.");
static_assert(summary.peak_activation_bytes() <= 65'536, "It has outgrown its RAM budget.");

int main() {
  layerprof::print(summary);
  std::printf("\n");

  example::Random random(1);
  const std::vector<float> weights = random.uniform(summary.cost().params.value(), -0.05F, 0.05F);
  Weights next = weights.data();
  const auto load = [&next](auto&... layers) {
    ((layers.weights = std::exchange(next, next + layerprof::parameters_of(layers).params.value())),
     ...);
  };
  SimpleConv3 net;
  std::apply([&load](auto&... stages) { (load(stages.conv, stages.bn), ...); }, net.stages);
  load(net.fc1, net.fc2, net.fc3);

  PROFILE_SESSION();
  float margin_sum = 0;
  for (int i = 0; i < 50; ++i) {
    Image<3, 48> image{};
    for (auto& plane : image) {
      for (auto& row : plane)
        std::copy_n(random.uniform(row.size(), -1, 1).begin(), row.size(), row.begin());
    }
    PROFILE_STEP("infer");
    const std::array<float, 2> scores = layerprof::run(net, image);
    margin_sum += scores[1] - scores[0];
  }
  std::printf("50 images, mean margin %.3f\n\n", static_cast<double>(margin_sum / 50));
  std::fflush(stdout);
}
