// Records with every macro of scope.hpp and an op of every class template, on sizes known only at
// run time. dispatch.sh compares the functions that different builds of it define.
#include <layerprof/scope.hpp>

using namespace layerprof;

namespace {

template <class Op, class... Shapes>
void record(const Op& op, const Shapes&... inputs) {
  PROFILE_SCOPE("op", op, inputs...);
}

struct OwnOp {
  Cost cost(const Shape& x) const { return Cost{x.elements() * size} + Cost{1} * 2; }
  int operator()(const Shape& x) const { return x.rank(); }
  int size;
};

}  // namespace

void every_op(int n, const Shape& x) {
  record(op::Gemm{n, n, n}.with_types(dtype::f16, dtype::q4_0));
  record(op::Linear{n, n}.with_weights(&x), x);
  record(op::MatMul{}, x, x);
  record(op::Embedding{n, n}, x);
  record(op::Conv1d{n, n, n, 1, op::same}, x);
  record(op::Conv2d{n, n, {n, 3}}.with_end_padding(n), x);
  record(op::ConvTranspose3d{n, n, n}, x);
  record(op::BatchNorm{n, 1e-5}, x);
  record(op::GroupNorm{n, n}, x);
  record(op::RMSNorm{x}, x);
  record(op::MaxPool2d{n}, x);
  record(op::AvgPool1d{n}, x);
  record(op::AdaptiveAvgPool2d{n}, x);
  record(op::Upsample::scaled({n}), x);
  record(op::LeakyReLU{0.1}, x);
  record(op::PReLU{n}, x);
  record(op::Softmax{n}, x);
  record(op::Add{}, x, x);
  record(op::CrossEntropy{}, x, x);
  record(op::Attention{}.with_cache(n), x, x, x);
  record(op::MultiheadAttention{n, n}, x);
  record(op::RoPE{n}, x);
  record(op::LSTM{n, n, n, true}, x);
  record(op::Copy{}, x);
  record(op::Reshape{n, -1}, x);
  record(op::Expand{x}, x);
  record(op::Permute{n, 0}, x);
  record(op::Slice{n, n, n}, x);
  record(op::Concat{n}, x, x);
  record(op::Parameter{Shape::from(&n, 1)});
  record(op::backward(op::Linear{n, n}), x);
  record(OwnOp{n}, x);
  record(Cost{n});
}

void every_macro(int n, const char* name, const Shape& x) {
  PROFILE_FUNCTION();
  PROFILE_FUNCTION_AT(2);
  PROFILE_SCOPE_AT(2, indexed(name, n));
  PROFILE_STEP(numbered(PROFILE_LABEL(name)));
  PROFILE_SET_DEADLINE(Duration::milliseconds(n));
  PROFILE_SEQUENCE(layers);
  PROFILE_NEXT(layers, "first", op::ReLU{}, x);
  PROFILE_NEXT(layers, Label(name, op::ReLU{}, x));
  PROFILE_COUNTER(name, n);

  const OwnOp layer{n};
  PROFILE_CALL(layer, x);
  PROFILE_CALL_AS(name, with_inputs(layer, x), layer(x));
  PROFILE_WRAP(name, layer)(x);

  PROFILE_END_SPAN(PROFILE_BEGIN_SPAN(name, op::Gemm{n, n, n}));
  PROFILE_END_SPAN(PROFILE_BEGIN_STEP(name));
  PROFILE_DESCRIBE(PROFILE_BEGIN_ASYNC(name), Details(op::ReLU{}, x).kernel(name));
  PROFILE_DESCRIBE(Details().op(name).input(x).output(x).cost({n}).weights(name));
  PROFILE_ITEMS(n);
  PROFILE_CONTEXT(context);
  PROFILE_ADOPT(context);
  PROFILE_ADOPT(PROFILE_BEGIN_ASYNC_STEP(name));
  PROFILE_RECORD_DURATION(name, Duration::microseconds(0.5 * n));
  PROFILE_RECORD_INTERVAL(name, name, Instant::now(), Instant::now() + Duration::ticks(n, n));
  PROFILE_RECORD_ALLOCATION(name, name, 1);
  PROFILE_RECORD_FREE(name, name);
  PROFILE_RECORD_ALLOCATED_BYTES(name, 1);
  PROFILE_RECORD_FREED_BYTES(name, 1);
  PROFILE_SET_THREAD_NAME(name);
  PROFILE_PREPARE_THREAD();
  PROFILE_SET_RECORDING(n > 0);
  PROFILE_RESET();
}
