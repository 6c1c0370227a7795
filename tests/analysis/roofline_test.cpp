#include "support/fixture.hpp"

namespace test {
namespace {

// 100 GFLOP/s and 10 GB/s, so that the ridge is at 10 FLOP/B.
lp::Profile with_peaks(std::uint64_t cache_bytes = 0) {
  lp::Profile profile = lp::snapshot();
  profile.set_peaks(
      {100e9, 10e9, 4, 400e9, 20e9, cache_bytes, cache_bytes == 0 ? 0 : 50e9, "given"});
  return profile;
}

std::string roofline_of(const lp::Profile& profile, const std::string& sort = "") {
  TableOptions options;
  options.columns = "intensity,bound,roof_percent,headroom";
  options.sort = sort;
  return lp::table(profile, options);
}

PROFILE_TEST("each layer has its intensity, its bound, its share of the roof and its headroom") {
  call("gemm", 4 * ms, Cost{50'000'000, 0, 1'000'000});
  call("add", 5 * ms, Cost{0, 1'000'000, 10'000'000});
  call("load", 9 * ms);
  CHECK_SAYS(roofline_of(with_peaks()),
             "gemm 100.0 compute 25.0 3.00 ms add 0.10 memory 20.0 4.00 ms load 50,000,000");
  CHECK_SAYS(roofline_of(with_peaks(), "headroom"), "Headroom add 0.10");
  CHECK_SAYS(roofline_of(with_peaks()),
             "CPU peaks: 100.0 GFLOP/s and 10.0 GB/s a thread; 400.0 GFLOP/s and 20.0 GB/s on 4 "
             "threads (given).");
  const Row row = row_at(lp::rows(with_peaks()), "add");
  CHECK(row.bound == Row::Bound::memory);
  CHECK(row.headroom_ns == 4 * ms);
}

PROFILE_TEST("with no peaks there is no roof, and the table says how to get one") {
  call("gemm", ms, Cost{1000, 0, 1000});
  CHECK(row_now("gemm").bound == Row::Bound::unknown);
  CHECK_SAYS(roofline_of(lp::snapshot()),
             "CPU peaks: none, as none were given; see measure_peaks()");
}

PROFILE_TEST("the cache is the roof when the whole step fits in it") {
  for (int step = 0; step < 2; ++step) {
    PROFILE_STEP("infer");
    for (const char* name : {"a", "b"}) call(name, 200 * us, Cost{0, 1000, 1'000'000});
  }
  CHECK_SAYS(roofline_of(with_peaks(2'000'000)), "a 0.0010 cache 10.0");
  CHECK_SAYS(roofline_of(with_peaks(1'500'000)), "a 0.0010 memory 50.0");
}

PROFILE_TEST("data in a cache, or a narrow type, is not shown as impossible") {
  call("cached", 10 * us, Cost{0, 1000, 1'000'000});
  call("int8", 100 * us, Cost{50'000'000, 0, 1000});
  const std::string text = roofline_of(with_peaks());
  CHECK_SAYS(text, "cached 0.0010 cache 100.0 0 ns int8 100 k compute 100.0 0 ns");
  CHECK_SAYS(text, "Some rows at 100 % beat the roof");
}

PROFILE_TEST("a layer that several threads ran has their roof") {
  call("unadopted", 500 * us, Cost{50'000'000, 0, 1000});
  {
    PROFILE_SCOPE("adopted", Cost{50'000'000, 0, 1000});
    PROFILE_CONTEXT(context);
    for (int worker = 0; worker < 2; ++worker) {
      on_new_thread([&] {
        PROFILE_ADOPT(context);
        spend(ms);
      });
    }
  }
  CHECK(row_at(lp::rows(with_peaks()), "unadopted").roof_share == doctest::Approx(0.5));
  CHECK(row_at(lp::rows(with_peaks()), "adopted").roof_share == doctest::Approx(0.25));
}

PROFILE_TEST("the peaks are saved") {
  CHECK(parse_trace(saved_text(with_peaks())).at("/peaks/all_flop_per_s") == "400000000000");
}

TEST_CASE("peaks are measured only in a fair build") {
  const lp::Peaks none = lp::measure_peaks<false>();
  CHECK_FALSE(none);
  CHECK_SAYS(none.origin, "unoptimised");

  const lp::Peaks peaks = lp::measure_peaks<true>();
  CHECK(peaks);
  CHECK(peaks.all_flop_per_s >= peaks.flop_per_s);
  CHECK_SAYS(peaks.origin, "measured with");
}

}  // namespace
}  // namespace test
