// The same scope as in the executable, but in a shared library, where thread storage costs a call.
#include <layerprof/scope.hpp>

#include "harness.hpp"

void scopes_in_library() {
  for (int i = 0; i < bench::batch_size; ++i) {
    PROFILE_SCOPE("library", layerprof::op::Gemm{bench::opaque(64), 64, 64});
    bench::barrier();
  }
}
