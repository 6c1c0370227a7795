// With the real CUDA runtime and the real NVTX, and with any devices hidden.
#include "support/fixture.hpp"

#include <dlfcn.h>

#include <cstdlib>

using namespace test;

namespace {

void step() {
  PROFILE_STEP("step");
  PROFILE_SEQUENCE(layers);
  PROFILE_NEXT(layers, lp::indexed("block", 3));
  const auto relu = [] {};
  PROFILE_CALL(relu);
  PROFILE_NEXT(layers, std::string("head"));
  PROFILE_CUDA_SCOPE(nullptr, "gemm");
  spend(5 * us);
}

}  // namespace

PROFILE_TEST("with no driver or device the host is timed, and the report says why that is all") {
  const cudaError_t error_before = cudaPeekAtLastError();
  step();
  step();
  CHECK(row_now("step/head/gemm").total_ns == 10 * us);
  CHECK_FALSE(row_now("step/head/gemm").has_device_time);
  CHECK(incidents_in() == "device_absent=2");
  CHECK_FALSE(lp::detail::ProfileAccess::data(lp::snapshot()).device_problem.empty());
  CHECK(cudaPeekAtLastError() == error_before);
}

// The test above runs with no tool, and this one in a process with the injection library.
PROFILE_TEST("a tool sees each recorded scope as a range, whose name is registered once") {
  const char* tool_path = std::getenv("NVTX_INJECTION64_PATH");
  REQUIRE(tool_path != nullptr);
  void* tool = ::dlopen(tool_path, RTLD_NOW);
  std::string& calls = *reinterpret_cast<std::string* (*)()>(::dlsym(tool, "nvtx_calls"))();
  step();
  CHECK(calls == "+step:step(+block[3](+relu())+head(+gemm()))");
  calls.clear();
  step();
  lp::set_recording(false);
  step();
  CHECK(calls == "step:step(block[3](relu())head(gemm()))");

  calls.clear();
  lp::set_recording(true);
  const std::uint32_t request = lp::begin_async("request");
  const std::uint32_t outer = lp::begin_span("outer");
  lp::begin_span("never ended");
  lp::end_span(outer);
  lp::end_span(request);
  CHECK(calls == "+request<+outer(+never ended())>");
}
