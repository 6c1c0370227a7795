#include <layerprof/layerprof.hpp>

static_assert(LAYERPROF_COMPILED, "This program is for the compiled mode.");

void run_layer();

int main() {
  PROFILE_SESSION();
  PROFILE_STEP("infer");
  run_layer();
}
