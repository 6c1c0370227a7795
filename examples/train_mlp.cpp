// Trains a 784-500-784-10 perceptron for ten steps, with forward, backward and update apart.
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

constexpr size_t batch = 100;
constexpr size_t pixels = 784;
constexpr size_t classes = 10;

// A row for each example of the batch.
struct Matrix {
  explicit Matrix(size_t columns) : width(columns), values(batch * columns) {}
  layerprof::Shape shape() const { return {batch, width}; }
  float* row(size_t i) { return &values[i * width]; }
  const float* row(size_t i) const { return &values[i * width]; }

  size_t width;
  std::vector<float> values;
};

void add_scaled(float* sum, const float* more, float scale, size_t size) {
  for (size_t i = 0; i < size; ++i) sum[i] += scale * more[i];
}

class Dense {
 public:
  Dense(size_t in, size_t out, Random& random)
      : in_(in), out_(out), weights_(random.weights(out, in)), bias_(out) {}

  op::Linear as_op() const { return {in_, out_}; }

  Matrix operator()(const Matrix& x) const {
    Matrix y(out_);
    for (size_t i = 0; i < y.values.size(); ++i) {
      y.values[i] = example::dot(x.row(i / out_), &weights_[i % out_ * in_], in_) + bias_[i % out_];
    }
    return y;
  }

  // Keeps the gradients of the parameters, and returns that of x if it is wanted.
  Matrix backward(const char* name, const Matrix& x, const Matrix& dy, bool input_gradient = true) {
    PROFILE_SCOPE(name, op::backward(*this, input_gradient), x);
    weight_gradients_.assign(weights_.size(), 0);
    bias_gradients_.assign(out_, 0);
    Matrix dx(input_gradient ? in_ : 0);
    for (size_t i = 0; i < dy.values.size(); ++i) {
      const size_t unit = i % out_;
      add_scaled(&weight_gradients_[unit * in_], x.row(i / out_), dy.values[i], in_);
      bias_gradients_[unit] += dy.values[i];
      if (input_gradient) add_scaled(dx.row(i / out_), &weights_[unit * in_], dy.values[i], in_);
    }
    return dx;
  }

  void update(const char* name, float rate) {
    const size_t count = weights_.size() + bias_.size();
    PROFILE_SCOPE(name, layerprof::Cost{0, 2 * count, 3 * sizeof(float) * count});
    add_scaled(weights_.data(), weight_gradients_.data(), -rate, weights_.size());
    add_scaled(bias_.data(), bias_gradients_.data(), -rate, bias_.size());
  }

 private:
  size_t in_, out_;
  std::vector<float> weights_, bias_, weight_gradients_, bias_gradients_;
};

struct Sigmoid {
  static op::Sigmoid as_op() { return {}; }

  Matrix operator()(Matrix x) const {
    for (float& value : x.values) value = 1 / (1 + std::exp(-value));
    return x;
  }

  static Matrix backward(const Matrix& y, Matrix dy) {
    PROFILE_SCOPE("sigmoid", op::backward(as_op()), y);
    for (size_t i = 0; i < y.values.size(); ++i) dy.values[i] *= y.values[i] * (1 - y.values[i]);
    return dy;
  }
};

// Returns the mean loss, and turns the logits into its gradient.
float cross_entropy(Matrix& logits, const std::vector<size_t>& labels) {
  PROFILE_SCOPE("loss", op::CrossEntropy{}, logits, labels);
  float loss = 0;
  for (size_t i = 0; i < batch; ++i) {
    float* row = logits.row(i);
    const float largest = *std::max_element(row, row + classes);
    float sum = 0;
    for (size_t j = 0; j < classes; ++j) sum += row[j] = std::exp(row[j] - largest);
    loss -= std::log(row[labels[i]] / sum);
    row[labels[i]] -= sum;
    for (size_t j = 0; j < classes; ++j) row[j] /= sum * batch;
  }
  return loss / batch;
}

struct Perceptron {
  float train(const Matrix& x, const std::vector<size_t>& labels) {
    PROFILE_STEP("train");
    PROFILE_SEQUENCE(phase);
    PROFILE_NEXT(phase, "forward");
    const Matrix a = PROFILE_CALL(sigmoid, PROFILE_CALL(fc1, x));
    const Matrix b = PROFILE_CALL(sigmoid, PROFILE_CALL(fc2, a));
    Matrix gradient = PROFILE_CALL(fc3, b);
    const float loss = cross_entropy(gradient, labels);

    PROFILE_NEXT(phase, "backward");
    gradient = Sigmoid::backward(b, fc3.backward("fc3", b, gradient));
    gradient = Sigmoid::backward(a, fc2.backward("fc2", a, gradient));
    fc1.backward("fc1", x, gradient, false);

    PROFILE_NEXT(phase, "update");
    fc1.update("fc1", 10);
    fc2.update("fc2", 0.3F);
    fc3.update("fc3", 0.05F);
    return loss;
  }

  Random random{1};
  Dense fc1{pixels, 500, random};
  Dense fc2{500, 784, random};
  Dense fc3{784, classes, random};
  Sigmoid sigmoid;
};

}  // namespace

int main() {
  PROFILE_SESSION();
  Perceptron net;
  Random random(2);
  // Each class is a pattern of its own, under noise.
  const std::vector<float> patterns = random.uniform(classes * pixels, -2, 2);
  for (int step = 0; step < 10; ++step) {
    Matrix x(pixels);
    x.values = random.uniform(batch * pixels, -1, 1);
    std::vector<size_t> labels(batch);
    for (size_t i = 0; i < batch; ++i) {
      labels[i] = i % classes;
      add_scaled(x.row(i), &patterns[labels[i] * pixels], 1, pixels);
    }
    const float loss = net.train(x, labels);
    PROFILE_COUNTER("loss", loss);
    std::printf("step %d: loss %.3f\n", step, static_cast<double>(loss));
  }
}
