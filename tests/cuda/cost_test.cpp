// What pairs of events cost, and what the report says of that.
#include "cuda/fixture.hpp"

#include "support/advice.hpp"

namespace test {
namespace {

// The driver's calls for each of many layers, once their events have all been created.
std::map<std::string, double> calls_for_a_layer(cudaStream_t stream) {
  constexpr int layers = 1000;
  std::map<std::string, std::uint64_t> before;
  for (int round = 0; round < 2; ++round) {
    before = sim::log().calls_of;
    for (int i = 0; i < layers; ++i) launch(stream, "layer", 500);
    lp::cuda_flush();
  }
  std::map<std::string, double> calls;
  for (const auto& [function, count] : sim::log().calls_of) {
    const double each = static_cast<double>(count - before[function]) / layers;
    calls[function] = each;
    if (function.rfind("cuda", 0) != 0) calls["all"] += each;
  }
  return calls;
}

doctest::Approx near(double calls) { return doctest::Approx(calls).epsilon(0.05); }

CUDA_TEST("a layer takes two events, and ten calls of the driver") {
  auto calls = calls_for_a_layer(sim::create_stream());
  CHECK(calls["cuEventRecordWithFlags"] == near(2));
  CHECK(calls["all"] == near(10));
  CHECK(row_now("layer").device_calls == 2000);
}

CUDA_TEST("what joins a stream between two layers is in neither, however quick the host is") {
  cudaStream_t stream = sim::create_stream();
  launch(stream, "first", 10 * us);
  sim::run_kernel(stream, 400 * us);
  launch(stream, "second", 20 * us);
  CHECK(row_now("first").device_total_ns == 10 * us);
  CHECK(row_now("second").device_total_ns == 20 * us);
}

CUDA_TEST("reading events is charged to no layer") {
  sim::settings().reading_ns = 3 * us;
  cudaStream_t stream = sim::create_stream();
  launch(stream, "sets the device up", 500);
  for (int step = 0; step < 20; ++step) {
    PROFILE_STEP("decode");
    for (int block = 0; block < 8; ++block) {
      PROFILE_SCOPE("block");
      for (int layer = 0; layer < 6; ++layer) launch(stream, "layer", 500);
    }
  }
  CHECK(row_now("decode/block").self_ns == 0);
  CHECK(row_now("decode/block/layer").total_ns == 6 * us * 20 * 8);
  CHECK(row_now("decode/(reading GPU events)").total_ns > 0);
}

CUDA_TEST("a row whose events are a tenth of its time is marked, and the advice names kernels") {
  sim::settings().event_ns = 3 * us;
  cudaStream_t stream = sim::create_stream();
  for (int step = 0; step < 20; ++step) {
    PROFILE_STEP("decode");
    launch(stream, "long", 40 * us);
    for (int i = 0; i < 10; ++i) launch(stream, "short", 1 * us);
    spend(100 * us);
  }
  const std::string table = table_now();
  CHECK_SAYS(table, "short ^");
  CHECK_LACKS(table, "long ^");
  const lp::Finding finding = finding_of("costly_events");
  CHECK(finding.rows == Paths{"decode/short"});
  CHECK_HAS(finding.evidence, "4.00 us", "3.00 us");
  CHECK_HAS(finding.suggestion, "LAYERPROF_CUDA_TIMING=kernels");
}

CUDA_TEST("while kernels are timed, a CUDA scope makes no call") {
  cudaStream_t stream = sim::create_stream();
  registry().devices().times_kernels.store_relaxed(true);
  const std::uint64_t calls = sim::log().calls;
  { PROFILE_CUDA_SCOPE(stream, "layer"); }
  CHECK(sim::log().calls == calls);
  CHECK(row_now("layer").calls == 1);
}

}  // namespace
}  // namespace test
