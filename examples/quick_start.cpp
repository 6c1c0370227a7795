// The least that a program needs, as the README shows it.
#include <layerprof/layerprof.hpp>

#include <vector>

#include "kernels.hpp"

using Vector = std::vector<float>;
using Matrix = std::vector<Vector>;

Vector multiply(const Matrix& weights, const Vector& x) {
  Vector y;
  for (const Vector& row : weights) y.push_back(example::dot(row.data(), x.data(), x.size()));
  return y;
}

Matrix random_matrix(std::uint32_t rows, std::size_t columns) {
  example::Random random(rows);
  Matrix matrix(rows);
  for (Vector& row : matrix) row = random.weights(1, columns);
  return matrix;
}

const Matrix images = random_matrix(100, 784);
const Matrix hidden_weights = random_matrix(256, 784);
const Matrix output_weights = random_matrix(10, 256);

Vector dense(const char* name, const Matrix& weights, const Vector& x) {
  PROFILE_SCOPE(name, layerprof::op::Linear{x.size(), weights.size(), false}, x);
  return multiply(weights, x);
}

int main() {
  PROFILE_SESSION();  // prints the table when main ends
  for (const Vector& image : images) {
    PROFILE_STEP("infer");
    dense("fc2", output_weights, dense("fc1", hidden_weights, image));
  }
}
