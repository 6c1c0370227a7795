#include <layerprof/layerprof.h>

void on_systick(void) { PROFILE_CLOCK_TICK(); }

void run_c_layers(void) {
  const layerprof_span span = PROFILE_BEGIN_SPAN("fc", layerprof_gemm(2, 3, 4));
  PROFILE_DESCRIBE_OP(NULL, "kernel");
  PROFILE_END_SPAN(span);
}
