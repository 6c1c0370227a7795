#include <layerprof/scope.hpp>

struct Tensor {
  layerprof::Shape shape() const;
};
__global__ void conv_kernel(Tensor x, Tensor y);
extern int blocks, threads;
void net(cudaStream_t stream, const Tensor& x);

#include "cuda_1.inc"
#include "cuda_3.inc"

void graph_layers(cudaStream_t stream, cudaGraph_t graph, cudaGraphExec_t executable, Tensor x) {
#include "cuda_2.inc"
}
