// A small decoder that makes one token for each of some sequences at once.
#pragma once

#include <layerprof/scope.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

class Model {
 public:
  Model(int blocks, std::size_t width)
      : blocks_(blocks),
        width_(width),
        weights_(2 * static_cast<std::size_t>(blocks) * width * width,
                 1.0F / static_cast<float>(width)) {}

  void decode(std::size_t sequences) const {
    std::vector<float> x(sequences * width_, 1);
    std::vector<float> hidden(x.size());
    const layerprof::Shape shape{sequences, width_};
    const layerprof::op::Linear linear{width_, width_, false};
    const float* weights = weights_.data();
    for (int block = 0; block < blocks_; ++block, weights += 2 * width_ * width_) {
      PROFILE_SCOPE(layerprof::indexed("block", block));
      PROFILE_SEQUENCE(ops);
      PROFILE_NEXT(ops, "tanh", layerprof::op::Tanh{}, shape);
      for (float& value : x) value = std::tanh(value);
      PROFILE_NEXT(ops, "up", linear, shape);
      multiply(weights, x, hidden);
      PROFILE_NEXT(ops, "relu", layerprof::op::ReLU{}, shape);
      for (float& value : hidden) value = std::max(value, 0.0F);
      PROFILE_NEXT(ops, "down", linear, shape);
      multiply(weights + width_ * width_, hidden, x);
    }
  }

 private:
  void multiply(const float* weights, const std::vector<float>& in, std::vector<float>& out) const {
    std::fill(out.begin(), out.end(), 0.0F);
    for (std::size_t row = 0; row < in.size(); row += width_) {
      for (std::size_t i = 0; i < width_; ++i) {
        for (std::size_t j = 0; j < width_; ++j)
          out[row + j] += in[row + i] * weights[i * width_ + j];
      }
    }
  }

  const int blocks_;
  const std::size_t width_;
  const std::vector<float> weights_;
};
