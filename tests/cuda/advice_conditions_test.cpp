// Each rule of docs/advice.md that looks at a GPU, on both sides of each of its conditions.
#include "cuda/fixture.hpp"

#include "support/advice.hpp"

namespace test {
namespace {

// The launches take the host 1 us each. Then it spends `other_ns` in a scope of its own.
void record_launches(cudaStream_t stream, int launches, std::uint64_t kernel_ns,
                     std::uint64_t other_ns, bool is_step = true) {
  const std::uint32_t span = is_step ? lp::begin_step("decode") : lp::begin_span("block");
  for (int i = 0; i < launches; ++i) launch(stream, "add", kernel_ns);
  call("sample", other_ns);
  lp::end_span(span);
}

auto launch_trial_of(const std::string& rule, cudaStream_t stream) {
  return trial_of(rule, [stream](auto... given) {
    spend(10 * ms);  // for the stream to finish the last trial's kernels
    record_launches(stream, given...);
  });
}

CUDA_TEST("the conditions of launch_bound") {
  cudaStream_t stream = sim::create_stream();
  const auto fires_on = launch_trial_of("launch_bound", stream);
  SUBCASE("ten launches in each step") {
    CHECK(fires_on(10, 500U, 0U));
    CHECK_FALSE(fires_on(9, 500U, 0U));
    record_launches(stream, 9, 500, 0);
    CHECK_FALSE(fires("launch_bound"));
    CHECK_FALSE(fires_on(10, 500U, 0U, false));
  }
  SUBCASE("90 % of the GPU's time") {
    CHECK(fires_on(20, 1110U, 0U));
    CHECK_FALSE(fires_on(20, 1112U, 0U));
  }
  SUBCASE("a quarter of the step") {
    CHECK(fires_on(20, 500U, 60 * us));
    CHECK_FALSE(fires_on(20, 500U, 60 * us + 1));
  }
  SUBCASE("a copy's time on the host is not launching") {
    const auto at_stake_ns = [stream](const char* last_op) {
      lp::reset();
      {
        PROFILE_STEP("infer");
        record_launches(stream, 20, 500, 0, false);
        launch(stream, "last", 500, lp::Details().op(last_op));
      }
      return finding_of("launch_bound").at_stake_ns;
    };
    CHECK(at_stake_ns("Add") == 21 * us);
    CHECK(at_stake_ns("HtoD pinned") == 20 * us);
    CHECK(at_stake_ns("DtoH pinned") == 20 * us);
  }
  SUBCASE("its share") {
    record_launches(stream, 20, 500, 0);
    check_least_share("launch_bound", 0.05);
  }
}

CUDA_TEST("the conditions of low_utilization") {
  cudaStream_t stream = sim::create_stream();
  const auto fires_on = launch_trial_of("low_utilization", stream);
  SUBCASE("a step that keeps the GPU busy for under half of its time") {
    CHECK(fires_on(1, 499 * us, 999 * us));
    CHECK_FALSE(fires_on(1, 500 * us, 999 * us));
    CHECK_FALSE(fires_on(1, 499 * us, 999 * us, false));
    CHECK_FALSE(fires_on(0, 499 * us, 999 * us));
  }
  SUBCASE("the outermost step") {
    {
      PROFILE_STEP("generate");
      record_launches(stream, 1, 100 * us, ms);
    }
    CHECK(finding_of("low_utilization").rows == Paths{"generate"});
  }
  SUBCASE("every launch was timed") {
    CHECK(fires_on(1, 100 * us, ms));
    sim::settings().driver_errors["cuEventRecordWithFlags"] = CUDA_ERROR_INVALID_VALUE;
    record_launches(stream, 1, 100 * us, ms);
    CHECK_FALSE(fires("low_utilization"));
  }
  SUBCASE("its share") {
    record_launches(stream, 1, 100 * us, ms);
    check_least_share("low_utilization", 0.05);
  }
}

CUDA_TEST("the conditions of pageable_copies") {
  cudaStream_t stream = sim::create_stream();
  constexpr std::size_t size_bytes = 1 << 20;
  std::vector<char> pageable(size_bytes);
  void* pinned = sim::allocate(CU_MEMORYTYPE_HOST, size_bytes);
  void* device = sim::allocate(CU_MEMORYTYPE_DEVICE, size_bytes);
  const auto fires_on = trial_of("pageable_copies", [&](void* to, const void* from) {
    PROFILE_CUDA_COPY(stream, "copy", to, from, size_bytes);
  });
  CHECK_FALSE(fires_on(device, pinned));
  CHECK_FALSE(fires_on(pinned, device));
  CHECK(fires_on(device, pageable.data()));
  CHECK(fires_on(pageable.data(), device));
  check_least_share("pageable_copies", 0.02);
}

CUDA_TEST("the conditions of uneven_devices") {
  cudaStream_t first = sim::create_stream();
  cudaSetDevice(1);
  cudaStream_t second = sim::create_stream();
  const auto fires_on =
      trial_of("uneven_devices", [&](std::uint64_t front_ns, std::uint64_t back_ns) {
        if (front_ns != 0) launch(first, "front", front_ns);
        launch(second, "back", back_ns);
      });
  CHECK_FALSE(fires_on(0U, 1201 * us));
  CHECK_FALSE(fires_on(801 * us, 1199 * us));
  CHECK(fires_on(799 * us, 1201 * us));
  check_least_share("uneven_devices", 0.05);
}

CUDA_TEST("the time that a step's GPU took is not unattributed") {
  cudaStream_t stream = sim::create_stream();
  const auto fires_on = trial_of("unattributed", [stream](std::uint64_t kernel_ns) {
    PROFILE_STEP("infer");
    launch(stream, "gemm", kernel_ns);
    spend(999 * us);
  });
  CHECK(fires_on(799 * us));
  CHECK_FALSE(fires_on(800 * us));
}

}  // namespace
}  // namespace test
