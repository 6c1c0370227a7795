// A training loop whose layers are all profiled, and whose time goes somewhere else. It is built
// with layerprof_instrument_functions(), so the bottleneck report finds the function that nobody
// annotated.
#include <layerprof/layerprof.hpp>

#include <cstdio>
#include <vector>

PROFILE_ALL_FUNCTIONS();

constexpr std::size_t features = 256;
constexpr std::size_t batch_size = 32;

struct Sample {
  std::vector<float> x;
  float y;
};
using Dataset = std::vector<Sample>;

static Dataset make_dataset() {
  Dataset dataset(4096, {std::vector<float>(features), 0});
  std::uint32_t noise = 1;
  for (Sample& sample : dataset) {
    for (float& x : sample.x) {
      noise = noise * 1'664'525 + 1'013'904'223;
      x = static_cast<float>(noise >> 16) / 32'768 - 1;
    }
    sample.y = sample.x[0] - 2 * sample.x[1];
  }
  return dataset;
}

// The fault: it copies the whole dataset to take a few samples. Clang sees only what it does not
// inline.
[[gnu::noinline]] static Dataset load_batch(const Dataset& source, std::size_t step) {
  Dataset dataset = source;
  Dataset batch;
  for (std::size_t i = 0; i < batch_size; ++i)
    batch.push_back(std::move(dataset[(step * batch_size + i) % dataset.size()]));
  return batch;
}

static std::vector<float> errors_of(const std::vector<float>& weights, const Dataset& batch) {
  PROFILE_SCOPE("forward", layerprof::op::Gemm{batch_size, 1, features});
  std::vector<float> errors;
  for (const Sample& sample : batch) {
    float error = -sample.y;
    for (std::size_t i = 0; i < features; ++i) error += weights[i] * sample.x[i];
    errors.push_back(error);
  }
  return errors;
}

static void update(std::vector<float>& weights, const Dataset& batch,
                   const std::vector<float>& errors) {
  PROFILE_SCOPE("backward", layerprof::op::Gemm{1, features, batch_size});
  for (std::size_t n = 0; n < batch_size; ++n) {
    for (std::size_t i = 0; i < features; ++i) weights[i] -= 0.005F * errors[n] * batch[n].x[i];
  }
}

int main() {
  layerprof::SessionOptions options;
  options.table.bottleneck = true;
  PROFILE_SESSION(options);

  const Dataset dataset = make_dataset();
  std::vector<float> weights(features);
  for (std::size_t step = 0; step < 100; ++step) {
    PROFILE_STEP("train");
    const Dataset batch = load_batch(dataset, step);
    update(weights, batch, errors_of(weights, batch));
  }
  std::printf("The first two weights are %.2f and %.2f.\n", static_cast<double>(weights[0]),
              static_cast<double>(weights[1]));
}
