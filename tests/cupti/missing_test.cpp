// Records that come late or never. Each such launch is counted, and a rate is right or blank.
#include "cupti/fixture.hpp"

namespace test {
namespace {

void run_steps(FreshCupti& test, int count) {
  for (int i = 0; i < count; ++i) {
    PROFILE_STEP("step");
    test.layer("gemm", 100 * us, Cost{1'000'000, 0, 2'000'000});
    test.gpu.synchronize();
  }
}

void launch_resident_kernel(stand_in::Program& gpu) {
  PROFILE_SCOPE("resident", Cost{1000});
  stand_in::add_record({gpu.launch_only(), gpu.now_ns(), stand_in::never, "poll", 0, 8});
}

CUPTI_TEST("impossible times and dropped records are counted, and take the rates away") {
  begin_session();
  for (int i = 0; i < 5; ++i) layer("fc", 2 * us, Cost{1000});
  CHECK_SAYS(cells_now("gflop_per_s"), "fc,1.000000");
  {
    PROFILE_SCOPE("fc", Cost{1000});
    const std::uint64_t now_ns = gpu.now_ns();
    stand_in::add_record({gpu.launch_only(), 0, 0});
    stand_in::add_record({gpu.launch_only(), now_ns + 9, now_ns + 8});
    stand_in::add_record({gpu.launch_only(), 12'345, now_ns});
    stand_in::add_record({gpu.launch_only(), now_ns, now_ns + 3'600'000 * ms});
    stand_in::state().dropped_records = 3;
  }
  CHECK_SAYS(cells_now("device_total,gflop_per_s"), "fc,10000, kernel");
  CHECK(incidents_in() == "kernel_untimed=1 kernel_dropped=3 kernel_unrecorded=3");
}

CUPTI_TEST("launches whose records another profiler took are counted") {
  begin_session();
  run_steps(*this, 10);
  CHECK_SAYS(cells_now("gflop_per_s"), "gemm,20.000000");
  stand_in::state().request = [](std::uint8_t** buffer, std::size_t* size, std::size_t* records) {
    alignas(8) static std::uint8_t theirs[1 << 16];
    *buffer = theirs;
    *size = sizeof theirs;
    *records = 0;
  };
  stand_in::state().complete = [](void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {};
  run_steps(*this, 10);
  stand_in::state().kinds.clear();
  run_steps(*this, 80);
  CHECK(incidents_in() == "kernel_unrecorded=90");
  CHECK_SAYS(cells_now("device_total,device_mean"), "gemm,1000000, kernel,1000000,100000");
  check_has_no_rates(lp::snapshot());
}

CUPTI_TEST("a row that lacks its kernel has no rate, however many others have theirs") {
  begin_session();
  run_steps(*this, 500);
  {
    PROFILE_SCOPE("outer", Cost{5000});
    PROFILE_SCOPE("lost", Cost{1000});
    gpu.launch_only();
  }
  CHECK(cells_now("gflop_per_s") ==
        "step,20.000000 gemm,20.000000 kernel, (unattributed), outer, lost,");
}

CUPTI_TEST("a launch that fails, or is captured, is owed no record") {
  begin_session();
  stand_in::Program::Graph graph;
  gpu.begin(graph);
  layer("captured", 2 * us);
  gpu.end();
  PROFILE_SCOPE("fc", Cost{1000});
  stand_in::state().call_result = 1;
  gpu.launch_only();
  CHECK(incidents_in().empty());
}

CUPTI_TEST("a snapshot waits for work that is running, and a flush of the trace does not") {
  lp::SessionOptions options;
  options.stream = folder / "stream.json";
  begin_session(options);
  layer("fc", 2 * us);
  stand_in::state().finished_ns = gpu.now_ns();
  stand_in::state().before_flush = [] { stand_in::state().finished_ns += 500; };
  PROFILE_FLUSH_TRACE();
  CHECK(stand_in::state().finished_ns == gpu.now_ns());
  CHECK(row_now("fc").device_total_ns == 2 * us);
  session.reset();
  CHECK(parse_trace(read_file(folder / "stream.json")).arrows.size() == 1);
}

CUPTI_TEST("a busy server's snapshot has what has finished, and its last report has all") {
  begin_session();
  int launches = 0;
  const auto serve = [&] {
    layer("gemm", 20 * ms, Cost{200'000'000});
    if (++launches > 5) spend(20 * ms - 1 * us);  // so five are always in flight
    stand_in::state().finished_ns = gpu.now_ns();
  };
  while (launches < 100) serve();
  stand_in::state().before_flush = serve;
  const lp::Profile busy = lp::snapshot();
  stand_in::state().before_flush = nullptr;
  CHECK(launches < 110);
  CHECK(row_at(lp::rows(busy), "gemm/kernel").device_calls >= 100);
  CHECK(has_note(notes_of(busy), "kernel_unrecorded"));

  gpu.synchronize();
  stand_in::state().finished_ns = gpu.now_ns();
  CHECK(incidents_in().empty());
  CHECK_SAYS(cells_now("gflop_per_s"), "gemm,20.000000");
}

CUPTI_TEST("a resident kernel hides no other, and costs one wait") {
  begin_session();
  run_steps(*this, 5);
  launch_resident_kernel(gpu);
  run_steps(*this, 95);
  CHECK(cells_now("device_total,gflop_per_s") ==
        "step,10000000,20.000000 gemm,10000000,20.000000 kernel,10000000, (unattributed),, "
        "resident,,");
  int flushes = 0;
  stand_in::state().before_flush = [&flushes] { ++flushes; };
  CHECK(incidents_in() == "kernel_unrecorded=1");
  CHECK(flushes == 1);
  stand_in::state().before_flush = nullptr;
}

CUPTI_TEST(
    "a record that a snapshot gave up on is in the next, and the last report takes the rest") {
  begin_session();
  run_steps(*this, 5);
  stand_in::state().finished_ns = gpu.now_ns();
  layer("long", 5000 * ms, Cost{2'500'000'000});
  CHECK(has_note(notes_now(), "kernel_unrecorded"));
  gpu.synchronize();
  stand_in::state().finished_ns = stand_in::never - 1;
  CHECK(incidents_in().empty());
  CHECK_SAYS(cells_now("gflop_per_s"), "gemm,20.000000 kernel, (unattributed), long,1.000000");

  run_steps(*this, 20);
  launch_resident_kernel(gpu);
  session.reset();
  CHECK(stand_in::state().buffers.empty());
  CHECK(row_now("step/gemm/kernel").device_calls == 25);
}

}  // namespace
}  // namespace test
