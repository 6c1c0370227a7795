#include "api/program.hpp"

#include <cstdlib>

#include "support/process.hpp"

namespace api {
namespace {

// fc is 8 of each step's 10 us.
void run_steps(int count) {
  for (int i = 0; i < count; ++i) {
    PROFILE_STEP("infer");
    work(2000);
    PROFILE_SCOPE(lp::indexed("fc", 1), op::Linear{10, 20, false}, {1, 10});
    work(8000);
  }
}

API_TEST("a row") {
  lp::Capture capture;
  run_steps(2);
  lp::Profile profile = capture.finish();
  CHECK_FALSE(profile.empty());
  CHECK(profile.dropped_events() == 0);
  profile.set_peaks({1e8, 1e12});

  const lp::Row fc = lp::rows(profile).at(1);
  CHECK(fc.name + ' ' + fc.path + ' ' + fc.op + ' ' + fc.thread + fc.kernel + fc.attributes ==
        "fc[1] infer/fc[1] Linear main");
  CHECK((fc.kind == lp::Row::Kind::scope && fc.depth == 1 && fc.has_index && fc.index == 1));
  CHECK((has(fc.file, "reports_test.cpp") && fc.line != 0 && !fc.is_open));
  CHECK(
      (fc.calls == 2 && fc.total_ns == 16'000 && fc.self_ns == 16'000 && fc.counted_ns == 16'000));
  CHECK(row("fc[1]", profile).outermost_calls == 2);
  for (const std::uint64_t ns :
       {fc.mean_ns, fc.min_ns, fc.max_ns, fc.first_ns, fc.p50_ns, fc.p90_ns, fc.p99_ns})
    CHECK(ns == 8000);
  for (const std::uint64_t none :
       {fc.stddev_ns, fc.start_ns, fc.concurrent_ns, fc.thread_sum_ns, fc.device_calls,
        fc.device_total_ns, fc.device_self_ns, fc.device_mean_ns, fc.device_p99_ns, fc.warp_calls,
        fc.warp_total_ns})
    CHECK(none == 0);
  CHECK((fc.threads == 0 && fc.imbalance == 0 && !fc.has_device_time && !fc.items.has_value()));
  CHECK((fc.inputs.at(0) == Shape{1, 10} && fc.output == Shape{1, 20} && !fc.shapes_vary));
  CHECK(fc.cost.macs == 400);
  CHECK((fc.bound == lp::Row::Bound::compute && fc.headroom_ns == 8000));
  CHECK(fc.roof_share == doctest::Approx(0.5));

  using Kind = lp::Row::Kind;
  CHECK(lp::rows(profile).front().kind == Kind::step);
  CHECK(lp::rows(profile).back().kind == Kind::unattributed);
  for (const Kind kind : {Kind::other, Kind::group, Kind::hidden, Kind::shape})
    CHECK(fc.kind != kind);
  using Bound = lp::Row::Bound;
  for (const Bound bound : {Bound::unknown, Bound::memory, Bound::cache}) CHECK(fc.bound != bound);
}

API_TEST("tables") {
  run_steps(2);
  const lp::Profile profile = lp::snapshot();
  lp::TableOptions options;
  options.by_shape = options.by_thread = options.ascii = true;
  options.roofline = options.advice = options.bottleneck = options.color = false;
  options.step = "last";
  options.columns = "calls,total";
  options.sort = "total";
  options.top = options.depth = 5;
  options.min_percent = 0.5;
  options.match = "fc*";
  options.width = 80;
  for (const lp::Fold fold : {lp::Fold::automatic, lp::Fold::on, lp::Fold::off}) {
    options.fold = fold;
    CHECK_FALSE(lp::rows(profile, options).empty());
  }
  for (const lp::Format format : {lp::Format::text, lp::Format::markdown, lp::Format::csv}) {
    options.format = format;
    CHECK(has(lp::table(profile, options), "fc"));
  }
  for (const lp::View view :
       {lp::View::tree, lp::View::flat, lp::View::op, lp::View::events, lp::View::prefix}) {
    options.view = view;
    CHECK_FALSE(lp::rows(profile, view).empty());
  }
  lp::print(profile, options);
}

API_TEST("columns") {
  run_steps(1);
  lp::TableOptions options;
  options.format = lp::Format::csv;
  options.columns =
      "name,path,depth,thread,op,source,inputs,output,kernel,items,items_per_s,attributes,calls,"
      "outermost_calls,total,total_percent,total_bar,self,self_percent,self_bar,cumulative_percent,"
      "mean,min,max,stddev,first,p50,p90,p99,per_step,deadline,missed,intensity,bound,roof_percent,"
      "headroom,start,concurrent,thread_sum,threads,imbalance_percent,allocated,freed,self_"
      "allocated,"
      "self_freed,allocations,peak,device_calls,device_total,device_percent,device_bar,device_self,"
      "device_self_percent,device_mean,device_p99,warp_total,warp_mean,warp_percent,params,macs,"
      "flops,params_percent,macs_percent,flops_percent,macs_per_call,bytes,gflop_per_s,gb_per_s";
  CHECK(has(lp::table(lp::snapshot(), options), "name,path,depth,thread,op,source,"));
}

API_TEST("peaks and advice") {
  const lp::Peaks measured = lp::measure_peaks();
  CHECK_FALSE(measured.origin.empty());

  lp::Peaks peaks;
  peaks.flop_per_s = peaks.all_flop_per_s = 1e9;
  peaks.bytes_per_s = peaks.all_bytes_per_s = peaks.cache_bytes_per_s = 1e12;
  peaks.threads = 1;
  peaks.cache_bytes = 1 << 20;
  run_steps(2);
  lp::Profile profile = lp::snapshot();
  profile.set_peaks(peaks);
  CHECK(static_cast<bool>(profile.peaks()));

  lp::Finding slow;
  for (const lp::Finding& finding : lp::advise(profile)) {
    if (finding.rule == "below_roofline") slow = finding;
  }
  CHECK((slow.warning && slow.rows.at(0) == "infer/fc[1]" && slow.at_stake_ns == 15'200));
  CHECK_FALSE((slow.message.empty() || slow.evidence.empty() || slow.suggestion.empty()));
}

API_TEST("files") {
  const test::Scratch folder;
  lp::TraceStream stream(folder / "stream.json");
  run_steps(1);
  CHECK(stream.flush());
  CHECK(stream.close());
  CHECK(stream.dropped_events() == 0);
  CHECK(lp::save(lp::snapshot(), folder / "run.json"));
  const lp::SaveResult failed = lp::save(lp::snapshot(), folder / "missing/run.json");
  CHECK((!failed && has(failed.message(), "missing/run.json")));
}

API_TEST("a session") {
  const test::Scratch folder;
  lp::SessionOptions options;
  options.out = folder / "run.json";
  options.stream = folder / "stream.json";
  options.report = options.recording = true;
  options.report_file = folder / "table.txt";
  options.table.view = lp::View::flat;
  options.peaks = {1e9, 1e9};
  options.only_missed_steps = false;
  options.warmup_steps = 1;
  options.sample_every = 2;
  options.trace_events = options.max_paths = options.max_depth = 1000;
  options.cuda_pairs = options.warp_records = 1000;
  {
    PROFILE_SESSION(options);
    run_steps(5);
    PROFILE_FLUSH_TRACE();
    lp::flush_trace();
  }
  CHECK(has(test::read_file(options.report_file), "infer: 2 steps"));
  CHECK(has(test::read_file(options.out), "traceEvents"));
  CHECK(has(test::read_file(options.stream), "traceEvents"));
}

}  // namespace
}  // namespace api
