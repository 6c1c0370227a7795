// Uses every macro. Each stands on a line of its own, so that a check can delete it. Those on lines
// marked "inner" are above level 1.
#include <layerprof/layerprof.hpp>

#include <string>
#include <vector>

namespace op = layerprof::op;

std::string layer_name(int index);
int queue_depth();
void may_throw();

PROFILE_SESSION();
PROFILE_GLOBAL_NEW();

float dot(const float* a, const float* b, int size) {
  PROFILE_FUNCTION_AT(2);                            // inner
  PROFILE_SCOPE_AT(3, "dot", op::Gemm{1, 1, size});  // inner
  float sum = 0;
  for (int i = 0; i < size; ++i) sum += a[i] * b[i];
  PROFILE_COUNTER_AT(2, layer_name(size), sum);  // inner
  return sum;
}

void scale(std::vector<float>& values) {
  PROFILE_SEQUENCE_AT(2, phases);                                                  // inner
  PROFILE_NEXT(phases, layer_name(0), op::backward(op::ReLU{}), {values.size()});  // inner
  for (float& value : values) value *= 2;
}

float forward(std::vector<float>& values, [[maybe_unused]] const layerprof::Label& label) {
  PROFILE_FUNCTION();
  PROFILE_SET_THREAD_NAME(layer_name(1));
  PROFILE_PREPARE_THREAD();
  PROFILE_STEP("infer");
  PROFILE_SEQUENCE(layers);
  float sum = 0;
  for (int i = 0; i < 4; ++i) {
    PROFILE_NEXT(layers, layerprof::indexed(label, i));
    PROFILE_SCOPE(layer_name(i), op::Conv2d{3, 8, {3, 3}}, {1, 3, 8, queue_depth()});
    PROFILE_SCOPE([] { return "lambda"; }(), layerprof::Cost{[i] { return i; }()});
    PROFILE_SCOPE(layerprof::numbered(PROFILE_LABEL(layer_name(i))));
    may_throw();
    sum += dot(values.data(), values.data(), i);
    PROFILE_COUNTER("queue", queue_depth());
  }
  PROFILE_END_SPAN(PROFILE_BEGIN_SPAN(layer_name(3), op::Gemm{1, 2, queue_depth()}));
  PROFILE_END_SPAN(PROFILE_BEGIN_STEP(layer_name(3)));
  PROFILE_ADOPT(PROFILE_BEGIN_ASYNC(layer_name(3), layerprof::Details().op(layer_name(4))));
  PROFILE_DESCRIBE(PROFILE_BEGIN_ASYNC_STEP("request"), layerprof::Details(op::ReLU{}, values));
  PROFILE_ITEMS(queue_depth());
  PROFILE_RECORD_DURATION(layer_name(5), layerprof::Duration::milliseconds(queue_depth()));
  PROFILE_RECORD_INTERVAL("npu", "op", layerprof::Instant::now(), layerprof::Instant::now());
  PROFILE_CONTEXT(context);
  PROFILE_ADOPT(context);
  PROFILE_RECORD_ALLOCATION(layer_name(6), values.data(), values.size());
  PROFILE_RECORD_FREE(layer_name(6), values.data());
  PROFILE_SESSION(layerprof::SessionOptions{layer_name(2)});
  PROFILE_SET_RECORDING(queue_depth() > 0);
  PROFILE_FLUSH_TRACE();
  PROFILE_RESET();
  return sum;
}
