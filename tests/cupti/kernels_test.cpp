#include "cupti/fixture.hpp"

#include <layerprof/base/id_map.hpp>
#include <layerprof/profile/peaks.hpp>

#include <random>

#include "support/advice.hpp"

namespace test {
namespace {

CUPTI_TEST("a plain scope gets its kernels, and work outside any scope has a row") {
  begin_session();
  {
    PROFILE_STEP("step");
    PROFILE_SCOPE("fc", lp::op::Gemm{100, 100, 100});
    gpu.launch(4 * us, "_Z8rms_normPK13__nv_bfloat16PS_");
    gpu.launch(16 * us, "nvjet");
  }
  gpu.launch(7 * us, "stray");
  CHECK(row_now("step/fc").device_total_ns == 20 * us);
  CHECK(row_now("step/fc").total_ns == 2 * us);
  CHECK(row_now("(outside any scope)/stray").device_total_ns == 7 * us);
  CHECK_SAYS(cells_now("gflop_per_s"), "fc,100.000000");
  const Row kernel = rows_now(View::kernels).at(2);
  CHECK(kernel.name == "rms_norm(__nv_bfloat16 const*, __nv_bfloat16*)");
  CHECK(kernel.op == "fc");
  CHECK(kernel.inputs == std::vector<Shape>{{8, 1, 1}, {32, 1, 1}});
  CHECK_NOTE("gpu_busy", "GPU 0", "Stand-in", "27.0 us", "28.0 us");
  CHECK(has_note(notes_now(), "cupti_cost"));
}

CUPTI_TEST("copies and sets have their kinds and their bytes") {
  begin_session();
  PROFILE_SCOPE("io");
  for (const stand_in::Kind kind : {stand_in::copy, stand_in::set, stand_in::peer_copy}) {
    stand_in::Record record{gpu.launch_only(), gpu.now_ns(), gpu.now_ns() + 500};
    record.kind = kind;
    record.bytes = 1000;
    record.copy_kinds = {1, 1, 3};
    stand_in::add_record(record);
  }
  CHECK(cells_now("gb_per_s", {View::kernels}) ==
        "Memcpy HtoD (Pageable -> Device),2.000000 Memset (Device),2.000000 "
        "Memcpy PtoP (Device -> Device),2.000000");
}

CUPTI_TEST("the trace has each kernel on its stream, with an arrow, and overlaps side by side") {
  begin_session();
  {
    PROFILE_SCOPE("layer");
    const std::uint64_t first_ns = gpu.now_ns();
    const std::uint32_t producer = gpu.launch_only();
    const std::uint32_t consumer = gpu.launch_only();
    stand_in::add_record({producer, first_ns + 5 * us, first_ns + 15 * us, "producer"});
    stand_in::add_record({consumer, first_ns + 9 * us, first_ns + 20 * us, "consumer"});
    spend(30 * us);
  }
  const Trace trace = trace_now();
  REQUIRE(trace.slices.size() == 3);
  CHECK(trace.thread_names.at(trace.slices[1].thread) == "GPU 0 stream 7");
  CHECK(trace.thread_names.at(trace.slices[2].thread) == "GPU 0 stream 7, line 2");
  REQUIRE(trace.arrows.size() == 2);
  CHECK(trace.arrows[1].from_ns == 1000);
  CHECK(trace.arrows[1].to_ns == 9000);
  CHECK_NOTE("gpu_busy", "15.0 us", "20.0 us", "75.0 %");
}

CUPTI_TEST("a dependent launch is charged from the end of the kernel before it, in every view") {
  begin_session();
  const auto run = [this](const char* name, std::uint64_t start_ns, std::uint64_t end_ns,
                          std::uint32_t stream) {
    PROFILE_SCOPE(name);
    stand_in::add_record({gpu.launch_only(), start_ns, end_ns, name, 0, stream});
  };
  for (int step = 0; step < 2; ++step) {
    PROFILE_STEP("step");
    const std::uint64_t at_ns = gpu.now_ns() + 10 * us;
    run("gemm", at_ns, at_ns + 100 * us, 7);
    run("norm", at_ns + 10 * us, at_ns + 110 * us, 7);
    run("beside", at_ns + 20 * us, at_ns + 120 * us, 8);
    spend(200 * us);
    gpu.now_ns();
  }
  CHECK(row_now("step/gemm").device_total_ns == 200 * us);
  CHECK(row_now("step/norm").device_total_ns == 20 * us);
  CHECK(row_now("step/beside").device_total_ns == 200 * us);
  TableOptions one_step;
  one_step.step = "last";
  CHECK(row_at(rows_now(one_step), "step/norm").device_total_ns == 10 * us);
  CHECK_SAYS(cells_now("device_total", {View::events}), "gemm,100000 norm,10000 beside,100000");
  const Trace trace = trace_now();
  int true_slices = 0;
  for (const auto& slice : trace.slices)
    true_slices += slice.name == "norm" && slice.duration_ns == 100'000 ? 1 : 0;
  CHECK(true_slices == 2);
}

TEST_CASE("a GPU that shares the CPU's memory gets its true rate, or none") {
  // By the numbers of CUDA's attributes: core and memory clocks, bus, multiprocessors, capability.
  const auto peaks_of = [](const std::map<int, int>& attributes) {
    FreshCupti test;
    stand_in::state().attributes = attributes;
    test.begin_session();
    test.layer("fc", 2 * us, Cost{1000});
    return lp::detail::gpu_peaks_of(lp::detail::ProfileAccess::data(lp::snapshot()));
  };
  const lp::Peaks orin =
      peaks_of({{13, 1'020'000}, {36, 612'000}, {37, 128}, {16, 8}, {75, 8}, {76, 7}});
  CHECK(orin.bytes_per_s == 0);
  CHECK(peak_of(orin, lp::detail::Element::bf16) == doctest::Approx(16.7e12).epsilon(0.01));
  const lp::Peaks spark =
      peaks_of({{13, 2'418'000}, {36, 8'533'000}, {37, 256}, {16, 48}, {75, 12}, {76, 1}});
  CHECK(spark.bytes_per_s == 273e9);
  CHECK(peak_of(spark, lp::detail::Element::nvfp4) == doctest::Approx(500e12).epsilon(0.06));
  CHECK(peaks_of({{18, 1}, {36, 1'000'000}, {37, 256}, {75, 12}, {76, 9}}).bytes_per_s == 0);
  CHECK(peaks_of({{36, 1'000'000}, {37, 256}, {75, 8}, {76, 6}}).bytes_per_s == 64e9);
}

CUPTI_TEST("each GPU has its own tracks and its own busy time") {
  begin_session();
  {
    PROFILE_SCOPE("layer");
    const std::uint64_t now_ns = gpu.now_ns();
    stand_in::add_record({gpu.launch_only(), now_ns + 2 * us, now_ns + 5 * us, "front", 0, 7, 0});
    stand_in::add_record({gpu.launch_only(), now_ns + 3 * us, now_ns + 9 * us, "back", 0, 7, 5});
    spend(10 * us);
  }
  CHECK(row_now("layer").device_total_ns == 9 * us);
  const std::vector<lp::DeviceRow> devices = lp::device_rows(lp::snapshot());
  REQUIRE(devices.size() == 2);
  CHECK(devices[0].busy_ns == 3 * us);
  CHECK(devices[1].index == 5);
  CHECK(devices[1].busy_ns == 6 * us);
  const Trace trace = trace_now();
  for (const auto& slice : trace.slices) {
    if (slice.name == "back") CHECK(trace.thread_names.at(slice.thread) == "GPU 5 stream 7");
  }
  CHECK(trace.arrows.size() == 2);
}

CUPTI_TEST("with more kernels at once than there are lanes, each still counts") {
  begin_session();
  {
    PROFILE_SCOPE("layer");
    const std::uint64_t begin_ns = gpu.now_ns() + 1 * ms;
    for (int i = 0; i < 300; ++i)
      stand_in::add_record({gpu.launch_only(), begin_ns, begin_ns + 2 * us});
    spend(2 * ms);
  }
  CHECK(row_now("layer").device_total_ns == 600 * us);
  CHECK(lp::device_rows(lp::snapshot()).at(0).busy_ns == 2 * us);
}

CUPTI_TEST("by shape, by step and call by call, each kernel is with its own call") {
  begin_session();
  for (const int rows : {1, 64, 1}) {
    PROFILE_STEP("step");
    layer("fc", static_cast<std::uint64_t>(rows) * us, lp::op::Linear{8, 8}, Shape{rows, 8});
    gpu.synchronize();
  }
  CHECK_SAYS(cells_now("inputs,device_total", {View::flat, true}), "fc,64x8,64000 fc,1x8,2000");
  TableOptions one_step;
  one_step.step = "1";
  CHECK(row_at(rows_now(one_step), "step/fc").device_total_ns == 64 * us);
  CHECK_SAYS(cells_now("device_total", {View::events}), "fc,1000 step,64000 fc,64000");
}

CUPTI_TEST("a worker's kernels go under the scope that it adopted") {
  begin_session();
  {
    PROFILE_SCOPE("layer");
    PROFILE_CONTEXT(context);
    on_new_thread([&] {
      PROFILE_ADOPT(context);
      gpu.launch(5 * us);
    });
  }
  CHECK(cells_now("depth,device_total") == "layer,0,5000 kernel,1,5000");
}

CUPTI_TEST("warm-up, sampling, pauses and resets leave kernels out, and read no clock") {
  lp::SessionOptions options;
  options.warmup_steps = 1;
  options.sample_every = 2;
  begin_session(options);
  layer("before the reset", 9 * us);
  lp::reset();
  for (int i = 0; i < 5; ++i) {
    PROFILE_STEP("step");
    layer("fc", 3 * us);
  }
  lp::set_recording(false);
  const std::uint64_t reads = ManualClock::reads;
  const std::uint64_t calls = stand_in::state().calls;
  layer("paused", 5 * us);
  CHECK(ManualClock::reads == reads);
  CHECK(stand_in::state().calls == calls);
  CHECK(cells_now("calls,device_total") == "step,2,6000 fc,2,6000 kernel,2,6000");
}

CUPTI_TEST("a Capture has the kernels of its interval") {
  begin_session();
  layer("fc", 9 * us);
  lp::Capture capture;
  layer("fc", 2 * us);
  CHECK(row_at(lp::rows(capture.finish()), "fc").device_total_ns == 2 * us);
}

CUPTI_TEST("a launch is still known after millions of other calls") {
  begin_session();
  std::uint32_t quiet = 0;
  {
    PROFILE_SCOPE("quiet");
    quiet = gpu.launch_only();
  }
  for (int i = 0; i < 50; ++i) {
    gpu.last_correlation += 65'535;
    layer("busy", 1 * us);
  }
  gpu.synchronize();
  stand_in::add_record({quiet, gpu.now_ns(), gpu.now_ns() + 5 * us});
  stand_in::add_record({quiet + 1, gpu.now_ns(), gpu.now_ns() + 3 * us});
  CHECK(row_now("quiet").device_total_ns == 5 * us);
  CHECK(row_now("busy").device_total_ns == 50 * us);
  CHECK(row_now("(launch not in the trace)").device_total_ns == 3 * us);
}

CUPTI_TEST("the advice tells a step that waits for launches from a busy one") {
  begin_session();
  const auto run_step = [this](std::uint64_t kernel_ns) {
    lp::reset();
    spend(1 * ms);
    {
      PROFILE_STEP("decode");
      for (int i = 0; i < 21; ++i) {
        layer("layer", kernel_ns);
        spend(4 * us);
      }
      gpu.synchronize();
    }
  };
  run_step(1 * us);
  CHECK_HAS(finding_of("launch_bound").evidence, "21", "21.0 us", "80.0 us");
  CHECK_FALSE(fires("gpu_bound"));
  run_step(50 * us);
  CHECK(fires("gpu_bound"));
  CHECK_FALSE(fires("launch_bound"));
}

CUPTI_TEST("a stream for each request takes bounded memory") {
  begin_session();
  const auto serve = [this](std::uint32_t first, std::uint32_t last) {
    for (std::uint32_t stream = first; stream < last; ++stream) {
      PROFILE_SCOPE("request");
      stand_in::add_record(
          {gpu.launch_only(), gpu.now_ns(), gpu.now_ns() + 500, "kernel", 0, stream});
    }
    stand_in::complete_buffers();
  };
  serve(0, 100);
  const std::size_t bytes = registry().memory().allocated_bytes();
  serve(100, 1100);
  CHECK(registry().memory().allocated_bytes() == bytes);
  CHECK(row_now("request").device_total_ns == 550 * us);
}

TEST_CASE("an IdMap holds what a std::map does") {
  std::mt19937 random(3);
  lp::detail::IdMap<int> ours;
  std::map<std::uint64_t, int> theirs;
  for (int i = 0; i < 5000; ++i) {
    const std::uint64_t id = random() % 200;
    if (i % 1000 == 999) {
      ours.clear();
      theirs.clear();
    }
    if (random() % 2 == 0) {
      ours[id] += i;  // a new value is 0, even in a slot that had another
      theirs[id] += i;
    } else {
      ours.erase(id);
      theirs.erase(id);
    }
    const std::uint64_t asked = random() % 200;
    const int* found = ours.find(asked);
    REQUIRE((found == nullptr ? -1 : *found) == (theirs.count(asked) == 0 ? -1 : theirs[asked]));
    REQUIRE(ours.size() == theirs.size());
  }
}

}  // namespace
}  // namespace test
