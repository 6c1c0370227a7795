// The least that a program needs, as the README shows it.
#include <layerprof/layerprof.hpp>

#include <vector>

#include "kernels.hpp"

void gemv(const float* weights, const float* x, float* y, std::size_t n, std::size_t k) {
  PROFILE_SCOPE("gemv", layerprof::op::Gemm{1, n, k});
  for (std::size_t i = 0; i < n; ++i) y[i] = example::dot(weights + i * k, x, k);
}

int main() {
  PROFILE_SESSION();
  constexpr std::size_t width = 256;
  const std::vector<float> weights = example::Random(1).weights(width, width);
  std::vector<float> x(width, 1);
  std::vector<float> y(width);
  for (int i = 0; i < 100; ++i) {
    PROFILE_STEP("infer");
    gemv(weights.data(), x.data(), y.data(), width, width);
    x.swap(y);
  }
}
