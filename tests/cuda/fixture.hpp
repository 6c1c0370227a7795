// What CUDA tests start from: a process that has never used CUDA, on the simulator.
#pragma once

#include "support/fixture.hpp"

#include "cuda/simulator/simulator.hpp"

namespace test {

struct FreshCuda : Fresh {
  FreshCuda() {
    sim::restart();
    new (&registry().devices()) lp::detail::DeviceSlot;
  }
  ~FreshCuda() {
    for (const std::string& violation : sim::log().violations) FAIL_CHECK(violation);
    new (&registry().devices()) lp::detail::DeviceSlot;
  }
  FreshCuda(const FreshCuda&) = delete;
  FreshCuda& operator=(const FreshCuda&) = delete;
};

// One kernel in a scope, which takes the host 1 us to launch.
template <class Name, class... Declared>
void launch(cudaStream_t stream, const Name& name, std::uint64_t device_ns,
            const Declared&... declared) {
  PROFILE_CUDA_SCOPE(stream, name, declared...);
  sim::run_kernel(stream, device_ns);
  spend(1 * us);
}

}  // namespace test

#define CUDA_TEST(name) TEST_CASE_FIXTURE(test::FreshCuda, name)
