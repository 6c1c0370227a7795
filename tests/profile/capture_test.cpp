#include "support/fixture.hpp"

#include <atomic>

namespace test {
namespace {

using lp::op::Gemm;

PROFILE_TEST("a capture has only its interval, and resets nothing") {
  call("before", 1);
  call("layer", 1, Gemm{1, 1, 1});
  call("layer", 9000, Gemm{1, 1, 1});
  PROFILE_COUNTER("depth", 100);
  lp::Capture capture;
  call("layer", 130, Gemm{1, 1, 1});
  call("layer", 110, Gemm{1, 1, 1});
  PROFILE_COUNTER("depth", 2);
  const lp::Profile profile = capture.finish();

  const Rows rows = lp::rows(profile);
  REQUIRE(paths_of(rows) == "layer");
  CHECK(rows[0].calls == 2);
  CHECK(rows[0].total_ns == 240);
  CHECK(rows[0].min_ns == 110);
  CHECK(rows[0].max_ns == 130);
  CHECK(rows[0].first_ns == 130);
  CHECK(rows[0].stddev_ns == 10);
  CHECK(rows[0].cost.macs == 2);
  CHECK(parse_trace(saved_text(profile)).outline() == "layer layer");
  CHECK_NOTE_IN(notes_of(profile), "counter", "2");
  CHECK(row_now("layer").calls == 4);
}

PROFILE_TEST("captures nest and overlap") {
  lp::Capture first;
  call("a", 1);
  lp::Capture second;
  call("b", 1);
  lp::Capture inner;
  call("c", 1);
  CHECK(paths_of(lp::rows(inner.finish())) == "c");
  CHECK(paths_of(lp::rows(first.finish())) == "a b c");
  call("d", 1);
  CHECK(paths_of(lp::rows(second.finish())) == "b c d");
}

PROFILE_TEST("a library's capture shows its host's scope only as an open parent") {
  PROFILE_SCOPE("host");
  call("earlier", 1000);
  lp::Capture capture;
  call("library", 5);
  const Rows rows = lp::rows(capture.finish());
  CHECK(paths_of(rows) == "host host/library");
  CHECK(rows[0].is_open);
  CHECK(rows[0].total_ns == 5);
}

PROFILE_TEST("a capture longer than the ring has exact sums, and extremes within 5 %") {
  set_trace_events(4);
  call("layer", 1);
  call("layer", 1'000'000);
  lp::Capture capture;
  for (std::uint64_t i = 0; i < 100; ++i) call("layer", 1000 + 10 * i);
  const lp::Profile profile = capture.finish();
  const Row row = row_at(lp::rows(profile), "layer");
  CHECK(row.total_ns == 149'500);
  CHECK(row.min_ns == doctest::Approx(1000).epsilon(0.05));
  CHECK(row.max_ns == doctest::Approx(1990).epsilon(0.05));
  CHECK(row.p50_ns == doctest::Approx(1490).epsilon(0.05));
  CHECK(profile.dropped_events() == 96);
}

PROFILE_TEST("the costs of merged shapes subtract exactly") {
  for (int n = 1; n <= 10; ++n) call("attention", 1, Gemm{1, n, 1});
  lp::Capture capture;
  for (const int n : {2, 11, 12}) call("attention", 1, Gemm{1, n, 1});
  CHECK(row_at(lp::rows(capture.finish()), "attention").cost.macs == 25);
}

PROFILE_TEST("after a reset, a capture's interval begins there") {
  for (int i = 0; i < 5; ++i) call("layer", 1);
  lp::Capture capture;
  call("layer", 10);
  lp::reset();
  call("layer", 100);
  CHECK(row_at(lp::rows(capture.finish()), "layer").total_ns == 100);
}

PROFILE_TEST("back-to-back intervals lose no call and no event while a thread records") {
  constexpr std::uint64_t call_count = 100'000;
  lp::Capture capture;
  std::atomic<bool> is_done{false};
  std::thread server([&is_done] {
    for (std::uint64_t i = 0; i < call_count; ++i) call("request", 3, Cost{i % 8});
    is_done = true;
  });
  Row sum;
  std::uint64_t events = 0;
  for (bool was_done = false; !was_done;) {
    was_done = is_done;
    const lp::Profile profile = capture.finish();
    for (const Row& row : lp::rows(profile)) {
      sum.calls += row.calls;
      sum.total_ns += row.total_ns;
      sum.cost += row.cost;
    }
    events += profile.dropped_events();
    for (const auto& track : lp::detail::ProfileAccess::data(profile).tracks) {
      for (const auto& event : track.events) events += event.is_open ? 0 : 1;
    }
  }
  server.join();
  CHECK(sum.calls == call_count);
  CHECK(sum.total_ns == 3 * call_count);
  CHECK(sum.cost.macs == call_count / 8 * 28);
  CHECK(events == call_count);
}

}  // namespace
}  // namespace test
