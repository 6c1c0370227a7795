#include <layerprof/layerprof.h>

static void kernel(void) {
  PROFILE_FUNCTION();
  PROFILE_DESCRIBE_OP("Custom", "avx2");
  PROFILE_ITEMS(2);
  PROFILE_RECORD_DURATION_NS("delegate", 5);
}

static void layers(void) {
  const layerprof_cost raw = layerprof_raw_cost(1, -1, -1, -1);
  PROFILE_STEP("token");
  PROFILE_SCOPE("model");
  PROFILE_SCOPE_INDEXED("block", 3);
  PROFILE_SEQUENCE(ops);
  PROFILE_NEXT(ops, "raw", raw);
  PROFILE_NEXT(ops, "gemm", layerprof_gemm(2, 3, 4));
  PROFILE_NEXT_INDEXED(ops, "conv", 1, layerprof_conv2d(1, 1, 1, 1, 0, 1, 1, 0, 10, 10));
  PROFILE_NEXT(ops, "attention", layerprof_attention(1, 1, 10, 10, 5));
  PROFILE_END_SEQUENCE(ops);
  PROFILE_RECORD_ALLOCATION("arena", &raw, 8);
  PROFILE_RECORD_FREE("arena", &raw);
  PROFILE_COUNTER("loss", 0.5);
}

static void spans(void) {
  const layerprof_span request = PROFILE_BEGIN_ASYNC_STEP("request");
  PROFILE_SPAN_CONTEXT(of_request, request);
  PROFILE_BEGIN_ADOPT(adoption, of_request);
  PROFILE_CONTEXT(here);
  {
    const layerprof_context copy = here;
    PROFILE_ADOPT(copy);
    kernel();
  }
  PROFILE_END_ADOPT(adoption);
  PROFILE_END_SPAN(request);
  PROFILE_END_SPAN(PROFILE_BEGIN_SPAN("span"));
  PROFILE_END_SPAN(PROFILE_BEGIN_SPAN_INDEXED("span", 1));
  PROFILE_END_SPAN(PROFILE_BEGIN_STEP("step"));
  PROFILE_END_SPAN(PROFILE_BEGIN_ASYNC("async"));
}

void run_in_c(void) {
  PROFILE_SESSION();
  PROFILE_SET_THREAD_NAME("main");
  PROFILE_PREPARE_THREAD();
  PROFILE_RESET();
  PROFILE_SET_RECORDING(1);
  layers();
  spans();
  PROFILE_FLUSH_TRACE();
  PROFILE_END_SESSION();
}
