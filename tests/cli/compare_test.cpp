#include <array>
#include <random>

#include "cli/fixture.hpp"

namespace test {
namespace {

struct Build {
  double conv = 1;  // times its usual time
  int fc_inputs = 100;
  std::size_t scratch_bytes = 1000;
  const char* last_layer = "softmax";
  bool is_interrupted = false;
};

// Each run has a pace of its own, up to 60 % slower, as on a busy machine.
void save_runs(const Shell& shell, const std::string& side, const Build& build, int runs = 10,
               double least_pace = 1, double spread = 0.6) {
  for (int run = 0; run < runs; ++run) {
    const double pace = least_pace + spread * ((run * 7 + side[0]) % 10) / 9;
    const auto ticks = [pace](double usual_us) {
      return static_cast<std::uint64_t>(usual_us * 1000 * pace);
    };
    call("load", 5000 * ms);  // which makes no layer of a step too small to judge
    for (int step = 0; step < 20; ++step) {
      PROFILE_STEP("infer");
      call("conv", ticks(300 * build.conv) + (build.is_interrupted && step % 4 == 0 ? 4 * ms : 0));
      call("fc", ticks(500), lp::op::Linear{build.fc_inputs, 10}, Shape{1, build.fc_inputs});
      call("pool", ticks(100));
      call("norm", ticks(100));
      PROFILE_SCOPE(build.last_layer);
      PROFILE_RECORD_ALLOCATED_BYTES("host", build.scratch_bytes);
      PROFILE_RECORD_FREED_BYTES("host", build.scratch_bytes);
      spend(ticks(50));
    }
    shell.save_as(side + std::to_string(run));
  }
}

Outcome compared(const Shell& shell, const std::string& flags = "") {
  return shell.sh("layerprof compare a? --to b? " + flags);
}

// The first line, which names the worst regression.
std::string regression_in(const Shell& shell) {
  const Outcome outcome = compared(shell);
  CHECK(outcome.status == 1);
  return lines_of(outcome.out).at(0);
}

COMMAND_TEST("a build passes against itself, though its runs differ by 60 %") {
  save_runs(*this, "a", {});
  save_runs(*this, "b", {});
  CHECK(compared(*this).status == 0);
}

COMMAND_TEST("a layer that is 20 % slower is named, in that noise, and no other") {
  save_runs(*this, "a", {});
  save_runs(*this, "b", {1.2});
  CHECK_HAS(regression_in(*this), "infer/conv", "+20.0 %", "69.0 us");
  CHECK(lines_of(compared(*this).out).at(1).empty());
  CHECK_SAYS(compared(*this, "--format markdown").out,
             "| infer/conv | 345 us | 414 us | +20.0 % | slower |");
  CHECK(compared(*this, "--threshold-percent 25").status == 0);
  CHECK_SAYS(output_of("layerprof compare b? --to a?"), "-16.7 % faster");
}

COMMAND_TEST("the layout of a comparison") {
  save_runs(*this, "a", {});
  save_runs(*this, "b", {1.2});
  CHECK("\n" + compared(*this).out == R"(
Regression in infer/conv: +20.0 %, 69.0 us a step.

Layer         Base     New   Change  Time    How sure
infer/conv  345 us  414 us  +20.0 %  slower  sure

Not listed: 6 rows that measured within 10.0 %.
Times are for a step or an outermost call, by each row's first quartile, over 10 runs and 10.
)");
}

COMMAND_TEST("a build that is slower all over is a regression, on a quiet machine") {
  save_runs(*this, "a", {}, 10, 1, 0.02);
  save_runs(*this, "b", {}, 10, 1.3, 0.02);
  CHECK(compared(*this).status == 1);
}

COMMAND_TEST("the same build under load is inconclusive, with one run or with ten") {
  Build loaded;
  loaded.is_interrupted = true;
  for (const int runs : {1, 10}) {
    save_runs(*this, "a", {}, runs, 1, 0.02);
    save_runs(*this, "b", loaded, runs, 1.5, 0.02);
    CHECK(compared(*this).status == 3);
  }
}

COMMAND_TEST("counts are exact, from one run a side") {
  save_runs(*this, "a", {}, 1, 1, 0);
  save_runs(*this, "b", {1, 101}, 1, 1, 0);
  CHECK(compared(*this).status == 1);
  CHECK_SAYS(compared(*this).out, "infer/fc 500 us 500 us +0.0 % +10 +44 +10");
  CHECK(sh("layerprof compare b0 --to a0").status == 0);

  save_runs(*this, "b", {1, 100, 1001}, 1, 1, 0);
  CHECK_HAS(regression_in(*this), "infer/softmax", "1", "allocated bytes");
  CHECK_LACKS(regression_in(*this), "%");  // it is of a count, and not of time
}

// Ten runs of 32 blocks, with 1 % of noise. block(number, run) records what is in one.
template <class Block>
void save_decoder_runs(const Shell& shell, const std::string& side, Block block) {
  for (int run = 0; run < 10; ++run) {
    for (int step = 0; step < 4; ++step) {
      PROFILE_STEP("decode");
      for (int i = 0; i < 32; ++i) {
        PROFILE_SCOPE(lp::indexed("block", i));
        block(i, run);
        call("ffn", 80 * us + static_cast<std::uint64_t>(run) * 80);
      }
    }
    shell.save_as(side + std::to_string(run));
  }
}

COMMAND_TEST("a regression that is spread over all blocks is named once, in the first line") {
  save_decoder_runs(*this, "a", [](int, int) { call("attention", 10 * us); });
  save_decoder_runs(*this, "b", [](int, int) { call("attention", 18 * us); });
  const Outcome outcome = compared(*this);
  CHECK(outcome.status == 1);
  CHECK_HAS(lines_of(outcome.out).at(0), "decode/block[*]/attention", "+80.0 %", "256 us");
  CHECK(lines_of(outcome.out).size() < 10);
  CHECK_HAS(outcome.out.substr(outcome.out.rfind("\n\n")), "32");
}

COMMAND_TEST("one block that moves a little from one run to the next is no news") {
  for (const auto& [side, ticks] : {std::pair("a", 400 * us), std::pair("b", 460 * us)}) {
    for (std::uint64_t step = 0; step < 4; ++step) {
      PROFILE_STEP("decode");
      for (int block = 0; block < 8; ++block)
        call(lp::indexed("block", block), (block == 3 ? ticks : 400 * us) + step * us);
    }
    save_as(side + std::string("0"));
  }
  CHECK(compared(*this).status == 0);
}

COMMAND_TEST("an op is judged over rows of different names, and one slow block by itself") {
  const auto name_of = [](int block) {
    return std::string(static_cast<std::size_t>(block) + 1, 'n');
  };
  for (const auto& [side, ticks] : {std::pair("a", 5 * us), std::pair("b", 7 * us)}) {
    save_decoder_runs(*this, side, [&, ticks = ticks](int block, int) {
      call(name_of(block), ticks, lp::op::RMSNorm{8}, Shape{8});
    });
  }
  CHECK_HAS(regression_in(*this), "RMSNorm", "decode", "+40.0 %");

  save_decoder_runs(*this, "a", [](int, int) { call("attention", 40 * us); });
  save_decoder_runs(*this, "b",
                    [](int block, int) { call("attention", block == 7 ? 400 * us : 40 * us); });
  CHECK_HAS(regression_in(*this), "decode/block[7]/attention", "+900.0 %");
}

COMMAND_TEST("experts that are routed differently are no regression, unless they are slower") {
  const auto experts = [](int first, std::uint64_t ticks) {
    return [first, ticks](int block, int /*run*/) {
      for (const int expert : {first, first, (first + block) % 8})
        call(lp::indexed("expert", expert), ticks, lp::op::Linear{100, 100}, Shape{1, 100});
    };
  };
  save_decoder_runs(*this, "a", experts(0, 50 * us));
  save_decoder_runs(*this, "b", experts(3, 50 * us));
  const Outcome outcome = compared(*this);
  CHECK_MESSAGE(outcome.status == 0, outcome.out);
  CHECK_SAYS(compared(*this, "--format html").out, R"("verdict":"rerouted")");
  save_decoder_runs(*this, "b", experts(3, 70 * us));
  CHECK_HAS(regression_in(*this), "decode/block[*]/expert[*]", "+40.0 %");
}

COMMAND_TEST("a scope named a/b is not the scope b inside a") {
  for (const auto& [side, macs] : {std::pair("a0", 1), std::pair("b0", 2)}) {
    call("a/b", us, Cost{macs});
    {
      PROFILE_SCOPE("a");
      call("b", us, Cost{5});
    }
    save_as(side);
  }
  CHECK_HAS(regression_in(*this), "\"a/b\"");
  CHECK_LACKS(regression_in(*this), "%");  // it is of a count, and not of time
}

COMMAND_TEST("a layer is not faster because the others have slowed") {
  for (int run = 0; run < 10; ++run) {
    for (const bool is_new : {false, true}) {
      for (const char* name : {"a", "b"}) call(name, (is_new ? 200 : 100) * us);
      call("c", (!is_new ? 100 : run == 0 ? 92 : 105) * us);
      save_as((is_new ? "b" : "a") + std::to_string(run));
    }
  }
  CHECK_LACKS(compared(*this).out, "faster");
  CHECK_LACKS(output_of("layerprof compare b? --to a?"), "% slower ");
}

// record_conv(step, run, jitter) records the first layer. Calls vary by about a hundredth.
template <class Record>
void save_jittery_runs(const Shell& shell, const std::string& side, int runs,
                       const Record& record_conv) {
  for (int run = 0; run < runs; ++run) {
    for (int step = 0; step < 40; ++step) {
      const auto jitter = static_cast<std::uint64_t>((step * 7 + run * 3) % 11 + run) * 100;
      PROFILE_STEP("infer");
      record_conv(step, run, jitter);
      for (const char* name : {"norm", "pool"}) call(name, 100 * us + jitter);
    }
    shell.save_as(side + std::to_string(run));
  }
}

auto conv_of(std::uint64_t ticks) {
  return [ticks](int /*step*/, int /*run*/, std::uint64_t jitter) { call("conv", ticks + jitter); };
}

COMMAND_TEST("a large change shows from one run a side, in both directions, with how sure it is") {
  for (const auto& [runs, word] :
       {std::pair(1, "likely"), std::pair(3, "likely"), std::pair(5, "sure")}) {
    save_jittery_runs(*this, "a", runs, conv_of(1600 * us));
    save_jittery_runs(*this, "b", runs, conv_of(400 * us));
    const Outcome gain = compared(*this);
    CHECK(gain.status == 0);
    CHECK_HAS(lines_of(gain.out).at(0), "infer", "3.0", "-66.6 %");
    CHECK_HAS(gain.out, "infer/conv", "-75.0 %", "faster", word);
    CHECK(gain.out.find("unchanged") == std::string::npos);
    const Outcome loss = sh("layerprof compare b? --to a?");
    CHECK(loss.status == (runs < 5 ? 3 : 1));
    CHECK_HAS(loss.out, "infer/conv", "slower", word);
  }
}

COMMAND_TEST("a small gain from one run a side is listed as unsure") {
  save_jittery_runs(*this, "a", 1, conv_of(1000 * us));
  save_jittery_runs(*this, "b", 1, conv_of(800 * us));
  CHECK_HAS(compared(*this).out, "infer/conv", "-20.0 %", "faster", "unsure");
}

COMMAND_TEST("a gain shows though the base ran on a busy machine") {
  save_jittery_runs(*this, "a", 10, [](int step, int run, std::uint64_t jitter) {
    PROFILE_SCOPE("conv");
    spend((1600 + 100 * static_cast<std::uint64_t>(run)) * us + jitter);
    if (step % 3 == 0) lose_cpu_for(4 * ms);
  });
  save_jittery_runs(*this, "b", 10, conv_of(400 * us));
  CHECK(compared(*this).status == 0);
  CHECK_HAS(compared(*this).out, "infer/conv", "faster", "sure");
}

COMMAND_TEST("runs that repeat exactly need one a side") {
  save_runs(*this, "a", {}, 1, 1, 0);
  save_runs(*this, "b", {1.2}, 1, 1, 0);
  CHECK_HAS(regression_in(*this), "infer/conv", "+20.0 %");
  CHECK_HAS(output_of("layerprof compare b0 --to a0"), "infer/conv", "faster", "exact");
}

COMMAND_TEST(
    "a slowdown in some of a layer's calls is a regression, unless the thread was preempted") {
  const auto with_slow_calls = [](void (*take)(std::uint64_t)) {
    return [take](int step, int /*run*/, std::uint64_t jitter) {
      PROFILE_SCOPE("conv");
      spend(100 * us + jitter);
      if (step % 10 < 3) take(1000 * us);
    };
  };
  save_jittery_runs(*this, "a", 10, conv_of(100 * us));
  save_jittery_runs(*this, "b", 10, with_slow_calls(spend));
  CHECK_HAS(regression_in(*this), "infer/conv", "mean", "300 us");
  save_jittery_runs(*this, "b", 10, with_slow_calls(lose_cpu_for));
  CHECK(compared(*this).status == 3);
}

COMMAND_TEST("rows are matched under a name that holds a hash") {
  const auto graphs = [](const std::string& first, const std::string& second, std::uint64_t ticks) {
    return [=](int /*step*/, int /*run*/, std::uint64_t jitter) {
      for (const std::string& hash : {first, second}) {
        PROFILE_SCOPE("graph " + hash);
        call(hash == first ? "conv" : "addmm", (hash == first ? 2000 * us : ticks) + jitter);
      }
    };
  };
  save_jittery_runs(*this, "a", 5,
                    graphs("fjivhyeofrxsh5rgcsaaf2hcmp2kh4kp", "0x7f3a9c001200", 200 * us));
  save_jittery_runs(*this, "b", 5,
                    graphs("feeu5hqn6wqlntmpxfrf4fvoytculutp", "0x7f11b2004400", 360 * us));
  CHECK_HAS(regression_in(*this), "infer/graph # (2)/addmm", "160 us");
}

COMMAND_TEST(
    "it does not pass if most of the time cannot be matched, but does if scopes are added") {
  save_jittery_runs(*this, "a", 5, conv_of(1000 * us));
  save_jittery_runs(*this, "b", 5,
                    [](int, int, std::uint64_t jitter) { call("winograd", 1000 * us + jitter); });
  CHECK(compared(*this).status == 3);
  CHECK_HAS(lines_of(compared(*this).out).at(0), "83.3 %");
  save_jittery_runs(*this, "b", 5, [](int, int, std::uint64_t jitter) {
    PROFILE_SCOPE("conv");
    call("gemm", 1000 * us + jitter);
  });
  CHECK(compared(*this).status == 0);
  call("new work", 1000 * ms);
  save_jittery_runs(*this, "b", 1, conv_of(1000 * us));
  CHECK(sh("layerprof compare a0 --to b0").status == 3);
}

COMMAND_TEST("one stall is no likely change") {
  save_jittery_runs(*this, "a", 1, [](int step, int /*run*/, std::uint64_t jitter) {
    call("conv", (step == 9 ? 20 * ms : 100 * us) + jitter);
  });
  save_jittery_runs(*this, "b", 1, conv_of(100 * us));
  CHECK_LACKS(compared(*this).out, "likely");
}

COMMAND_TEST("whatever the noise, the exit status has its row in the table") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 40; ++trial) {
    for (const char* side : {"a", "b"}) {
      std::array<std::uint64_t, 3> usual{};
      for (std::uint64_t& ticks : usual) ticks = (100 + random() % 120) * us;
      save_jittery_runs(*this, side, trial < 20 ? 1 : 5, [&](int, int run, std::uint64_t jitter) {
        call("fc1", usual[0] + jitter);
        call("fc2", usual[1] + jitter);
        call("fc3", usual[2] * (run % 2 == 0 ? 1 : 4) + jitter);
      });
    }
    const Outcome outcome = compared(*this);
    CHECK((outcome.status == 0 || outcome.status == 1 || outcome.status == 3));
    if (outcome.status != 0) CHECK_SAYS(outcome.out.substr(outcome.out.find('\n')), "slower");
  }
}

COMMAND_TEST("a trace that lost its statistics says nothing of memory") {
  save_runs(*this, "a", {}, 1, 1, 0);
  CHECK(sh("sed '/^],$/,$d' a0 >cut && layerprof compare cut --to a0").status == 0);
}

COMMAND_TEST("layers that are added or gone are listed, and unrelated programs are an error") {
  save_runs(*this, "a", {}, 1, 1, 0);
  save_runs(*this, "b", {1, 100, 1000, "argmax"}, 1, 1, 0);
  CHECK_SAYS(output_of("layerprof compare a0 --to b0"),
             "infer/argmax 50.0 us added infer/softmax 50.0 us gone");
  call("unrelated", 1);
  save_as("c");
  CHECK(sh("layerprof compare a0 --to c").status == 2);
}

}  // namespace
}  // namespace test
