// The arithmetic and the seeded weights that the examples share.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace example {

// Separate sums, which the compiler can keep in vector registers without reordering any.
inline float dot(const float* a, const float* b, std::size_t size) {
  constexpr std::size_t lanes = 8;
  std::array<float, lanes> sums{};
  const std::size_t whole = size - size % lanes;
  for (std::size_t i = 0; i < whole; i += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  float sum = 0;
  for (std::size_t i = whole; i < size; ++i) sum += a[i] * b[i];
  for (const float lane_sum : sums) sum += lane_sum;
  return sum;
}

// The same numbers with every standard library, which std's distributions do not give.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}

  std::vector<float> uniform(std::size_t count, float low, float high) {
    std::vector<float> values(count);
    for (float& value : values) {
      value = low + (high - low) * static_cast<float>(engine_() >> 8) / float{1 << 24};
    }
    return values;
  }

  // Scaled so that a layer keeps the size of its inputs.
  std::vector<float> weights(std::size_t outputs, std::size_t inputs) {
    const float bound = std::sqrt(3.0F / static_cast<float>(inputs));
    return uniform(outputs * inputs, -bound, bound);
  }

 private:
  std::mt19937 engine_;
};

}  // namespace example
