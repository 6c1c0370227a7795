// A small network for gate.sh. With an argument, its second layer does a fifth more work.
#include <layerprof/layerprof.hpp>

#include <vector>

namespace {

[[gnu::noinline]] void dense(const char* name, const std::vector<float>& weights,
                             std::vector<float>& x, std::size_t rows) {
  PROFILE_SCOPE(name);
  const std::size_t size = x.size();
  for (std::size_t row = 0; row < rows; ++row) {
    const float* next = &weights[row * size % weights.size()];
    float sum = 0;
    for (const float value : x) sum += *next++ * value;
    x[row % size] = sum / (1 + sum * sum) + 0.1F;
  }
}

[[gnu::noinline]] void scale(const char* name, std::vector<float>& values) {
  PROFILE_SCOPE(name);
  for (float& value : values) value = 1 - value;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  PROFILE_SESSION();
  std::vector<float> small(1 << 14, 0.25F);
  std::vector<float> large(1 << 20, 0.25F);
  std::vector<float> x(256, 1);
  for (int step = 0; step < 20; ++step) {
    PROFILE_STEP("infer");
    dense("fc1", small, x, 500);
    dense("fc2", small, x, argc > 1 ? 1200 : 1000);
    scale("act1", small);
    dense("fc3", large, x, 2000);
    scale("act2", large);
  }
}
