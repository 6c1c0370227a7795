// simpleconv3 on a GPU, checked against the CPU: first layer by layer, and then as a graph.
// Built with -DLAYERPROF_CUDA_KERNEL_SCOPES=1 it also shows the phases inside its kernels.
#include <layerprof/layerprof.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernels.hpp"

namespace {

namespace op = layerprof::op;
using layerprof::Shape;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

// Memory that both sides can use, so that the CPU can run the same layers.
float* shared_copy(const std::vector<float>& values) {
  float* memory = nullptr;
  check(cudaMallocManaged(&memory, values.size() * sizeof(float)));
  std::copy(values.begin(), values.end(), memory);
  return memory;
}

// Each layer gives one value of its output at a time.

// 3x3, with a stride of 2.
struct Conv2d {
  __host__ __device__ float operator()(const float* x, int i) const {
    const int out_side = (side - 3) / 2 + 1;
    const int channel = i / (out_side * out_side);
    const float* corner = x + i / out_side % out_side * 2 * side + i % out_side * 2;
    float sum = bias[channel];
    for (int tap = 0; tap < in_channels * 9; ++tap) {
      sum += weights[channel * in_channels * 9 + tap] *
             corner[(tap / 9 * side + tap % 9 / 3) * side + tap % 3];
    }
    return sum;
  }
  auto as_op() const { return op::Conv2d{in_channels, out_channels, 3, 2}; }

  int in_channels, out_channels, side;
  const float *weights, *bias;
};

// With its statistics folded into a scale and a shift.
struct BatchNorm {
  __host__ __device__ float operator()(const float* x, int i) const {
    return x[i] * scale[i / pixels] + shift[i / pixels];
  }
  auto as_op() const { return op::BatchNorm{channels}; }

  int channels, pixels;
  const float *scale, *shift;
};

struct Linear {
  __host__ __device__ float operator()(const float* x, int i) const {
    float sum = bias[i];
    for (int k = 0; k < in_features; ++k) sum += weights[k * out_features + i] * x[k];
    return sum;
  }
  auto as_op() const { return op::Linear{in_features, out_features}; }

  int in_features, out_features;
  const float *weights, *bias;
};

struct ReLU {
  __host__ __device__ float operator()(const float* x, int i) const { return fmaxf(x[i], 0); }
  static auto as_op() { return op::ReLU{}; }
};

template <class Layer>
__global__ void apply(Layer layer, const float* x, float* y, int size) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= size) return;
  PROFILE_SEQUENCE(phases);
  PROFILE_NEXT(phases, "compute");
  float value = layer(x, i);
  PROFILE_KEEP(value);
  PROFILE_NEXT(phases, "store");
  y[i] = value;
}

int size_of(const Shape& shape) { return static_cast<int>(shape.elements().value()); }

class SimpleConv3 {
 public:
  static constexpr int image_size = 3 * 48 * 48;

  // Calls run(name, layer, input shape) for each layer in turn.
  template <class Run>
  void for_each_layer(Run run) const {
    Shape shape{1, 3, 48, 48};
    const auto next = [&](const auto& name, const auto& layer) {
      run(name, layer, shape);
      shape = layerprof::output_of(layer, shape);
    };
    for (int i = 0; i < 3; ++i) {
      next(layerprof::indexed("conv", i), conv_[i]);
      next(layerprof::indexed("bn", i), norm_[i]);
      next(layerprof::indexed("relu", i), ReLU{});
    }
    shape = Shape{1, 1200};
    for (int i = 0; i < 3; ++i) {
      next(layerprof::indexed("fc", i), linear_[i]);
      if (i < 2) next(layerprof::indexed("relu", 3 + i), ReLU{});
    }
  }

  // It starts from x, and gives whichever of the two buffers has the scores.
  float* on_gpu(cudaStream_t stream, float* x, float* y) const {
    for_each_layer([&](const auto& name, const auto& layer, const Shape& input) {
      PROFILE_CUDA_SCOPE(stream, name, layer, input);
      const int size = size_of(layerprof::output_of(layer, input));
      apply<<<static_cast<unsigned>(size + 127) / 128, 128, 0, stream>>>(layer, x, y, size);
      std::swap(x, y);
    });
    return x;
  }

  std::vector<float> on_cpu(std::vector<float> x) const {
    for_each_layer([&](const auto& /*name*/, const auto& layer, const Shape& input) {
      std::vector<float> y;
      for (int i = 0; i < size_of(layerprof::output_of(layer, input)); ++i)
        y.push_back(layer(x.data(), i));
      x = y;
    });
    return x;
  }

 private:
  const float* uniform(int count, float low, float high) {
    return shared_copy(random_.uniform(static_cast<std::size_t>(count), low, high));
  }
  const float* weights(int outputs, int inputs) {
    return shared_copy(
        random_.weights(static_cast<std::size_t>(outputs), static_cast<std::size_t>(inputs)));
  }
  Conv2d conv(int in, int out, int side) {
    return {in, out, side, weights(out, in * 9), uniform(out, -0.1F, 0.1F)};
  }
  BatchNorm norm(int channels, int side) {
    return {channels, side * side, uniform(channels, 0.5F, 1.5F), uniform(channels, -0.1F, 0.1F)};
  }
  Linear linear(int in, int out) { return {in, out, weights(out, in), uniform(out, -0.1F, 0.1F)}; }

  example::Random random_{1};
  Conv2d conv_[3] = {conv(3, 12, 48), conv(12, 24, 23), conv(24, 48, 11)};
  BatchNorm norm_[3] = {norm(12, 23), norm(24, 11), norm(48, 5)};
  Linear linear_[3] = {linear(1200, 1200), linear(1200, 128), linear(128, 2)};
};

}  // namespace

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("skipped: there is no CUDA device");
    return 77;
  }
  layerprof::SessionOptions options;
  options.warmup_steps = 3;  // the first launches load the kernels and move the weights
  PROFILE_SESSION(options);

  const SimpleConv3 net;
  const std::vector<float> image = example::Random(2).uniform(SimpleConv3::image_size, -1, 1);
  const std::vector<float> expected = net.on_cpu(image);

  constexpr std::size_t image_bytes = SimpleConv3::image_size * sizeof(float);
  cudaStream_t stream = nullptr;
  float *x = nullptr, *y = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&x, image_bytes));
  check(cudaMalloc(&y, image_bytes));

  float worst_error = 0;
  const auto infer = [&](const char* name, auto run) {
    for (int i = 0; i < 100; ++i) {
      PROFILE_STEP(name);
      float scores[2];
      check(PROFILE_CUDA_COPY(stream, "upload", x, image.data(), image_bytes));
      const float* result = run();
      check(PROFILE_CUDA_COPY(stream, "download", scores, result, sizeof scores));
      check(cudaStreamSynchronize(stream));
      const float error = std::abs(scores[0] - expected[0]) + std::abs(scores[1] - expected[1]);
      worst_error = std::isnan(error) ? INFINITY : std::max(worst_error, error);
      PROFILE_CUDA_FLUSH();  // only scopes in kernels need this, to empty their buffer
    }
  };
  infer("eager", [&] { return net.on_gpu(stream, x, y); });

  layerprof::GraphLayers layers;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  const float* graph_result = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  {
    PROFILE_CUDA_CAPTURE(stream, layers);
    graph_result = net.on_gpu(stream, x, y);
  }
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  infer("replay", [&] {
    check(PROFILE_CUDA_GRAPH_LAUNCH(stream, "graph", executable, layers));
    return graph_result;
  });

  check(cudaGetLastError());
  std::printf("The scores differ from the CPU's by at most %g\n", static_cast<double>(worst_error));
  return worst_error < 1e-3F ? 0 : 1;
}
