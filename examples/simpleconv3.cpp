// Profiles simpleconv3, a small image classifier: three convolutions, each with a batch norm, then
// three linear layers. Run it with LAYERPROF_OUT=run.json to get a trace too.
#include <layerprof/layerprof.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "kernels.hpp"

namespace {

namespace op = layerprof::op;
using example::Random;
using std::size_t;

// One image, or with a side of 1, one vector.
struct Tensor {
  void resize(size_t new_channels, size_t new_side) {
    channels = new_channels;
    side = new_side;
    values.resize(channels * side * side);
  }
  layerprof::Shape shape() const {
    return side == 1 ? layerprof::Shape{1, channels} : layerprof::Shape{1, channels, side, side};
  }

  size_t channels = 0;
  size_t side = 0;
  std::vector<float> values;
};

// c[m, n] = a[m, k] b[n, k]^T
void gemm(const float* a, const float* b, float* c, size_t m, size_t n, size_t k) {
  PROFILE_SCOPE("gemm", op::Gemm{m, n, k});
  for (size_t row = 0; row < m; ++row) {
    for (size_t column = 0; column < n; ++column) {
      c[row * n + column] = example::dot(a + row * k, b + column * k, k);
    }
  }
}

void add_bias(Tensor& x, const std::vector<float>& bias) {
  const size_t pixels = x.side * x.side;
  for (size_t channel = 0; channel < x.channels; ++channel) {
    for (size_t i = 0; i < pixels; ++i) x.values[channel * pixels + i] += bias[channel];
  }
}

// 3x3, with a stride of 2.
class Conv2d {
 public:
  Conv2d(const char* name, size_t in_channels, size_t out_channels, Random& random)
      : name_(name),
        in_channels_(in_channels),
        out_channels_(out_channels),
        weights_(random.weights(out_channels, patch_size())),
        bias_(random.uniform(out_channels, -0.1F, 0.1F)) {}

  Tensor& operator()(const Tensor& x) {
    PROFILE_SCOPE(name_, op::Conv2d{in_channels_, out_channels_, kernel, stride}, x.shape());
    output_.resize(out_channels_, (x.side - kernel) / stride + 1);
    im2col(x);
    gemm(weights_.data(), patches_.data(), output_.values.data(), out_channels_,
         output_.side * output_.side, patch_size());
    add_bias(output_, bias_);
    return output_;
  }

 private:
  static constexpr size_t kernel = 3;
  static constexpr size_t stride = 2;

  size_t patch_size() const { return in_channels_ * kernel * kernel; }

  void im2col(const Tensor& x) {
    PROFILE_FUNCTION();
    patches_.resize(output_.side * output_.side * patch_size());
    float* out = patches_.data();
    for (size_t pixel = 0; pixel < output_.side * output_.side; ++pixel) {
      const size_t top = pixel / output_.side * stride;
      const size_t left = pixel % output_.side * stride;
      for (size_t channel = 0; channel < in_channels_; ++channel) {
        for (size_t row = top; row < top + kernel; ++row) {
          out = std::copy_n(&x.values[(channel * x.side + row) * x.side + left], kernel, out);
        }
      }
    }
  }

  layerprof::Label name_;
  size_t in_channels_, out_channels_;
  std::vector<float> weights_, bias_, patches_;
  Tensor output_;
};

class BatchNorm {
 public:
  BatchNorm(const char* name, size_t channels, Random& random)
      : name_(name),
        weight_(random.uniform(channels, 0.5F, 1.5F)),
        bias_(random.uniform(channels, -0.1F, 0.1F)),
        mean_(random.uniform(channels, -0.1F, 0.1F)),
        variance_(random.uniform(channels, 0.5F, 1.5F)) {}

  Tensor& operator()(Tensor& x) const {
    PROFILE_SCOPE(name_, op::BatchNorm{weight_.size()}, x.shape());
    const size_t pixels = x.side * x.side;
    for (size_t channel = 0; channel < x.channels; ++channel) {
      const float scale = weight_[channel] / std::sqrt(variance_[channel] + 1e-5F);
      const float shift = bias_[channel] - mean_[channel] * scale;
      float* values = &x.values[channel * pixels];
      for (size_t i = 0; i < pixels; ++i) values[i] = values[i] * scale + shift;
    }
    return x;
  }

 private:
  layerprof::Label name_;
  std::vector<float> weight_, bias_, mean_, variance_;
};

class Linear {
 public:
  Linear(const char* name, size_t in_features, size_t out_features, Random& random)
      : name_(name),
        in_features_(in_features),
        weights_(random.weights(out_features, in_features)),
        bias_(random.uniform(out_features, -0.1F, 0.1F)) {}

  // Takes its input as one flat vector.
  Tensor& operator()(const Tensor& x) {
    PROFILE_SCOPE(name_, op::Linear{in_features_, bias_.size()}, {1, x.values.size()});
    output_.resize(bias_.size(), 1);
    gemm(x.values.data(), weights_.data(), output_.values.data(), 1, bias_.size(), in_features_);
    add_bias(output_, bias_);
    return output_;
  }

 private:
  layerprof::Label name_;
  size_t in_features_;
  std::vector<float> weights_, bias_;
  Tensor output_;
};

Tensor& relu(Tensor& x) {
  PROFILE_SCOPE(layerprof::numbered("relu"), op::ReLU{}, x.shape());
  for (float& value : x.values) value = std::max(value, 0.0F);
  return x;
}

struct SimpleConv3 {
  const Tensor& operator()(const Tensor& image) {
    const Tensor& a = relu(bn1(conv1(image)));
    const Tensor& b = relu(bn2(conv2(a)));
    const Tensor& c = relu(bn3(conv3(b)));
    return fc3(relu(fc2(relu(fc1(c)))));
  }

  Random random{1};
  Conv2d conv1{"conv1", 3, 12, random};
  BatchNorm bn1{"bn1", 12, random};
  Conv2d conv2{"conv2", 12, 24, random};
  BatchNorm bn2{"bn2", 24, random};
  Conv2d conv3{"conv3", 24, 48, random};
  BatchNorm bn3{"bn3", 48, random};
  Linear fc1{"fc1", 1200, 1200, random};
  Linear fc2{"fc2", 1200, 128, random};
  Linear fc3{"fc3", 128, 2, random};
};

Tensor random_image(Random& random) { return {3, 48, random.uniform(size_t{3} * 48 * 48, -1, 1)}; }

// By how much the second class wins.
float infer(SimpleConv3& net, const Tensor& image) {
  PROFILE_STEP("infer");
  const std::vector<float>& scores = net(image).values;
  PROFILE_COUNTER("margin", scores[1] - scores[0]);
  return scores[1] - scores[0];
}

}  // namespace

int main() {
  PROFILE_SESSION();
  SimpleConv3 net;
  Random random(2);
  constexpr int image_count = 200;
  double margin_sum = 0;
  for (int i = 0; i < image_count; ++i) margin_sum += infer(net, random_image(random));
  std::printf("%d images, mean margin %.3f\n", image_count, margin_sum / image_count);
  return 0;
}
