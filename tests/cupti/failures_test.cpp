// Whatever CUPTI does, the host goes on, and the report says once what is missing.
#include "cupti/fixture.hpp"

#include <layerprof/os/libraries.hpp>
#include <layerprof/os/system.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

namespace test {
namespace {

void check_falls_back(FreshCupti& test, const Terms& cause, bool has_gpu = true) {
  test.layer("layer", 5 * us, Cost{1000});
  CHECK(says(cells_now("gflop_per_s"), "layer,2.000000") == !has_gpu);  // by the host's time
  CHECK_FALSE(registry().devices().times_kernels.load_relaxed());
  CHECK(row_now("layer").calls == 1);
  CHECK_FALSE(row_now("layer").has_device_time);
  const std::string remarks = text_of(notes_now(), "remark");
  CHECK(lines_of(remarks).size() == 1);
  CHECK(unless_has(remarks, cause).empty());
}

CUPTI_TEST("with no library that the driver can run, it falls back") {
  stand_in::state().driver_version = 11'080;
  begin_session();
  check_falls_back(*this, {"libcupti.so", "LD_LIBRARY_PATH"});
}

CUPTI_TEST("the library is found under CUDA_HOME, by the newest release that the driver can run") {
  namespace fs = std::filesystem;
  const fs::path driver = lp::detail::module_path_at(
      lp::detail::symbol_in(lp::detail::loaded_library("libcuda.so.1"), "cuInit"));
  fs::create_directories(folder / "extras/CUPTI/lib64");
  fs::create_symlink(driver.parent_path() / "libcupti.so.13",
                     folder / "extras/CUPTI/lib64/libcupti.so.11.8");
  stand_in::state().driver_version = 11'080;
  const std::string earlier = lp::detail::environment_text("CUDA_HOME");
  ::setenv("CUDA_HOME", (folder / "").c_str(), 1);
  begin_session();
  ::setenv("CUDA_HOME", earlier.c_str(), 1);
  layer("layer", 5 * us);
  CHECK(row_now("layer").device_total_ns == 5 * us);
}

CUPTI_TEST("CUPTI is not called unless the driver starts") {
  stand_in::state().errors["cuInit"] = 100;
  begin_session();
  check_falls_back(*this, {"cuInit", "100"}, false);
}

CUPTI_TEST("after another subscriber, nothing more is called") {
  stand_in::state().errors["cuptiSubscribe"] = 39;
  begin_session();
  const std::uint64_t calls = stand_in::state().calls;
  check_falls_back(*this, {"Nsight"});
  CHECK(stand_in::state().calls == calls);
}

TEST_CASE("whichever call fails at the start, it falls back") {
  for (const char* function : {"cuptiGetVersion", "cuptiSubscribe", "cuptiEnableCallback",
                               "cuptiActivityRegisterCallbacks", "cuptiActivityEnable"}) {
    FreshCupti test;
    stand_in::state().errors[function] = 999;
    test.begin_session();
    check_falls_back(test, {function, "999"});
    CHECK(stand_in::state().callbacks.empty());
  }
}

CUPTI_TEST("with no permission it says so, and no view has a rate, after a reset too") {
  stand_in::state().errors["cuptiActivityEnable"] = 35;
  begin_session();
  check_falls_back(*this, {"permission", "root", "no GPU time"});
  lp::reset();
  lp::Capture capture;
  {
    PROFILE_STEP("step");
    layer("fc", 5 * us, Cost{1000, 0, 4000});
  }
  check_has_no_rates(capture.finish());
}

CUPTI_TEST("after a fatal error nothing of CUPTI's is called, and no rate is given") {
  begin_session();
  layer("before", 5 * us);
  CHECK(row_now("before").device_total_ns == 5 * us);
  stand_in::end_with_fatal_error();
  const std::uint64_t calls = stand_in::state().calls;
  check_falls_back(*this, {"fatal error"});
  CHECK(stand_in::state().calls == calls);
}

CUPTI_TEST("a newer version is used while its records make sense") {
  stand_in::state().version = 140'000;
  begin_session();
  layer("sound", 5 * us);
  CHECK(row_now("sound").device_total_ns == 5 * us);
  for (int i = 0; i < 10; ++i) {
    stand_in::Record moved{gpu.launch_only(), gpu.now_ns(), gpu.now_ns() + 1};
    moved.grid_and_block.fill(-7);
    moved.name = reinterpret_cast<const char*>(8);  // NOLINT(performance-no-int-to-ptr)
    stand_in::add_record(moved);
  }
  stand_in::complete_buffers();
  check_falls_back(*this, {"140000"});
  CHECK(stand_in::state().kinds.empty());
  CHECK(incidents_in() == "kernel_unrecorded=10");
}

CUPTI_TEST("a known version goes on after a buffer that has no times") {
  begin_session();
  for (int i = 0; i < 10; ++i) stand_in::add_record({gpu.launch_only(), 0, 0});
  stand_in::complete_buffers();
  layer("later", 5 * us);
  CHECK(row_now("later").device_total_ns == 5 * us);
}

CUPTI_TEST("13.0.0 gets a warning") {
  stand_in::state().version = 130'000;
  begin_session();
  CHECK_NOTE("remark", "13.0.0");
}

CUPTI_TEST("13.0.0 is never turned off, as that deadlocks") {
  stand_in::state().version = 130'000;
  stand_in::state().errors["cuptiActivityEnable"] = 999;
  begin_session();
  check_falls_back(*this, {"cuptiActivityEnable"});  // the stand-in fails a test that does
}

CUPTI_TEST("a forked child calls nothing") {
  begin_session();
  layer("parent", 2 * us);
  const std::uint64_t calls = stand_in::state().calls;
  const pid_t child = ::fork();
  if (child == 0) {
    layer("child", 2 * us);
    table_now();
    session.reset();
    begin_session();
    const bool says_why = has_terms(text_of(notes_now(), "remark"), {"fork"});
    ::_exit(says_why && stand_in::state().calls == calls ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
}

CUPTI_TEST("callbacks leave errno alone, and a second session goes on with the same tracing") {
  begin_session();
  errno = EDOM;
  layer("first", 2 * us);
  CHECK(errno == EDOM);
  session.reset();
  layer("between", 3 * us);
  begin_session();
  layer("second", 4 * us);
  CHECK(cells_now("device_total") == "first,2000 kernel,2000 between, second,4000 kernel,4000");
}

}  // namespace
}  // namespace test
