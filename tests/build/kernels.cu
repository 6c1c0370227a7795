// Scopes in each kind of device code, and in host code beside it. Each macro has a line to itself.
#include <layerprof/scope.hpp>

#include <string>

__host__ __device__ float activation(float x) {
  PROFILE_FUNCTION();
  return x > 0 ? x : 0.1F * x;
}

__device__ float square(float x) {
  PROFILE_SCOPE_AT(2, "square");
  return x * x;
}

template <int Scale>
__global__ void kernel(const float* x, float* y) {
  PROFILE_SCOPE("kernel");
  PROFILE_SEQUENCE(phases);
  PROFILE_NEXT(phases, "load");
  float value = x[threadIdx.x];
  PROFILE_KEEP(value);
  const auto scaled = [](float input) {
    PROFILE_SCOPE("lambda");
    return input * Scale;
  };
  PROFILE_NEXT(phases, "compute");
  y[threadIdx.x] = activation(square(scaled(value)));
}

void layer(const std::string& name, cudaStream_t stream, const float* x, float* y, int size) {
  const int macs = size * size;
  PROFILE_SCOPE(name, layerprof::Cost{macs});
  PROFILE_CUDA_SCOPE(stream, layerprof::indexed(name, 1), layerprof::op::ReLU{}, {size});
  kernel<3><<<1, 32, 0, stream>>>(x, y);
}
