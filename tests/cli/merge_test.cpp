#include "cli/fixture.hpp"

#include <layerprof/os/system.hpp>

namespace test {
namespace {

// Its clock has its own rate and origin. Both ranks end their last step at one wall time.
void save_rank(const Shell& shell, int rank, std::uint64_t ticks_per_us, std::uint64_t work_us) {
  ManualClock::rate = ticks_per_us * 1'000'000;
  ManualClock::ticks = 77 * ManualClock::rate;
  for (int step = 0; step < 2; ++step) {
    PROFILE_STEP("train");
    call("backward", work_us * ticks_per_us, Cost{1000});
    call("all_reduce", (1000 - work_us) * ticks_per_us);
  }
  lp::Profile profile = lp::snapshot();
  lp::detail::ProfileData& data = lp::detail::ProfileAccess::data(profile);
  data.clock.taken_unix_ns = 1'700'000'000'000'000'000 + static_cast<std::uint64_t>(rank) * 5 * us;
  data.environment.push_back({"rank", std::to_string(rank)});
  REQUIRE(lp::save(profile, shell.folder / std::to_string(rank)));
  lp::reset();
}

COMMAND_TEST("ranks join on the wall clock, and the straggler is the one that waits least") {
  save_rank(*this, 0, 2500, 600);
  save_rank(*this, 1, 50, 900);
  const std::string text = output_of("layerprof merge 0 1 -o all.json");
  CHECK_HAS(text, "train: 4 steps", "1.00 ms");
  CHECK_SAYS(text, "rank 0 2 1.00 ms 600 us 400 us rank 1 2 1.00 ms 900 us 100 us");
  CHECK_HAS(text, "rank 1", "300 us", "300 us", "train/backward");

  const Trace trace = parse_trace(read_file(folder / "all.json"));
  CHECK(trace.slices.size() == 12);
  CHECK(trace.thread_names.at(trace.slices.at(6).thread) == "rank 1: main");
  CHECK(trace.slices.at(6).begin_ns - trace.slices.at(0).begin_ns == 5000);
  CHECK(output_of("layerprof report all.json --format csv --depth 1 --columns total,macs")
            .find("train,4000000,4000\n") != std::string::npos);
  CHECK_HAS(output_of("cp 0 copy && layerprof merge 0 copy"), "5 %");
  CHECK_LACKS(output_of("cp 0 copy && layerprof merge 0 copy"), "train/backward");
}

COMMAND_TEST("a percentile is no further off after a change of clock") {
  ManualClock::rate = 3'000'000'000;
  call("layer", 1000);
  for (int i = 0; i < 10; ++i) call("layer", 131'109);
  call("layer", 1'000'000);
  save_as("run.json");
  output_of("cp run.json copy.json && layerprof merge run.json copy.json -o all.json");
  const auto median_ns = [this](const char* file) {
    return std::stod(cells_of(file, "p50").substr(6));
  };
  CHECK(median_ns("all.json") == doctest::Approx(median_ns("run.json")).epsilon(0.001));
  CHECK(median_ns("all.json") == doctest::Approx(43'703).epsilon(0.05));
}

COMMAND_TEST("a merge keeps each fact of a GPU, and a spread that is unknown stays so") {
  call("layer", us);
  call("layer", ms);
  lp::Profile profile = lp::snapshot();
  lp::detail::ProfileData& data = lp::detail::ProfileAccess::data(profile);
  data.clock.has_spread = false;
  data.devices.push_back({});
  data.environment.push_back({"gpu0_capability", "9.0"});
  data.device_problem = "it fell off the bus";
  REQUIRE(lp::save(profile, folder / "one"));
  output_of("cp one two && layerprof merge one two -o all");
  CHECK_SAYS(read_file(folder / "all"), R"("gpu1_capability":"9.0")");
  CHECK_SAYS(read_file(folder / "all"), "it fell off the bus");
  CHECK_SAYS(output_of("layerprof report all --format csv --columns stddev,calls"), "layer,,4");
}

COMMAND_TEST("paths take the rank that each launcher sets, and the process") {
  const std::string host = " LAYERPROF_REPORT=0" + program(PROGRAM_DIR "/host_program");
  output_of("SLURM_PROCID=3 LAYERPROF_OUT=a%r" + host +
            "&& SLURM_PROCID=3 RANK=12 LAYERPROF_STREAM=b%r" + host + "&& LAYERPROF_OUT=c%r%%r%" +
            host);
  CHECK(folder.names() == std::vector<std::string>{"a3", "b12", "c0%r%"});
  CHECK(lp::save(lp::snapshot(), folder / "d%p"));
  CHECK(folder.names().back() == 'd' + std::to_string(lp::detail::process_id()));
}

COMMAND_TEST("two ranks under a real mpirun") {
  if (sh("command -v mpirun").status != 0 && std::getenv("CI") == nullptr) {
    MESSAGE("skipped: mpirun is not installed");
    return;
  }
  output_of(
      "LAYERPROF_REPORT=0 LAYERPROF_OUT=rank%r.json mpirun --allow-run-as-root --oversubscribe -n "
      "2 "
      "--mca btl self,vader --mca plm isolated --mca oob_tcp_if_include lo" +
      program(PROGRAM_DIR "/host_program"));
  const std::string text =
      output_of("layerprof merge rank0.json rank1.json --by-thread -o all.json");
  CHECK_SAYS(text, "infer: 20 steps");
  CHECK_SAYS(text, "rank 1: main 10");
  CHECK(parse_trace(read_file(folder / "all.json")).slices.size() == 60);
}

COMMAND_TEST("different models share no row, slope or straggler") {
  const std::string decoder = sample("recorded/pipeline_decoder.json");
  const std::string both = sample("recorded/pipeline_encoder.json") + decoder;
  const std::string cells =
      output_of("layerprof merge --view flat --format csv --columns calls" + both);
  CHECK_SAYS(cells, "/proj/MatMul (pipeline_encoder),1");
  CHECK_SAYS(cells, "/proj/MatMul (pipeline_decoder),8");
  const std::string text = output_of("cp" + decoder + "again && layerprof merge" + both + "again");
  CHECK_HAS(text, "model_run (pipeline_decoder): 16 steps");
  CHECK_HAS(text, "2 different models");
  CHECK_LACKS(text, "straggler");
  CHECK_LACKS(text, "grows");
}

}  // namespace
}  // namespace test
