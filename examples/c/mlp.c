/* A stack of residual layers in C99. layerprof.cpp, beside it, is all the C++ that it takes. */
#include <layerprof/layerprof.h>
#include <stdio.h>

enum { width = 256, layer_count = 3 };

static float weights[layer_count][width][width];

static void multiply(const float* matrix, const float* x, float* y) {
  for (int row = 0; row < width; ++row) {
    y[row] = 0;
    for (int i = 0; i < width; ++i) y[row] += matrix[row * width + i] * x[i];
  }
}

static void add_relu(const float* y, float* x) {
  for (int i = 0; i < width; ++i) x[i] += y[i] > 0 ? y[i] : 0;
}

static void forward(float* x) {
  float y[width];
  PROFILE_STEP("token");
  PROFILE_ITEMS(1);
  for (int i = 0; i < layer_count; ++i) {
    PROFILE_SCOPE_INDEXED("layer", i);
    PROFILE_SEQUENCE(ops);
    PROFILE_NEXT(ops, "matmul", layerprof_gemm(width, 1, width));
    multiply(&weights[i][0][0], x, y);
    PROFILE_NEXT(ops, "residual", layerprof_raw_cost(0, 2LL * width, -1, -1));
    add_relu(y, x);
  }
}

int main(void) {
  PROFILE_SESSION();
  for (int i = 0; i < width; ++i) weights[i % layer_count][i][0] = 0.001F;
  float x[width] = {1};
  for (int token = 0; token < 100; ++token) forward(x);
  printf("%f\n", (double)x[0]);
  return 0;
}
