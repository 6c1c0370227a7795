// page_program CASE PATH: saves one of the profiles that the page's tests open, on the manual
// clock.
#include "support/manual_clock.hpp"

#include <layerprof/layerprof.hpp>

#include <map>

namespace {

namespace lp = layerprof;

void spend_us(std::uint64_t microseconds) { ManualClock::ticks += 1000 * microseconds; }

// 32 blocks. One step in ten misses its deadline, each in another block's attention.
void decode(std::uint64_t attention_us) {
  for (int step = 0; step < 100; ++step) {
    PROFILE_STEP("decode");
    PROFILE_SET_DEADLINE(lp::Duration::milliseconds(5));
    for (int block = 0; block < 32; ++block) {
      PROFILE_SCOPE(lp::indexed("block", block));
      PROFILE_SEQUENCE(layers);
      PROFILE_NEXT(layers, "attention", lp::op::Gemm{8, 64, 64});
      spend_us(step == 10 * block ? 3000 : attention_us);
      PROFILE_NEXT(layers, "gate_up",
                   lp::op::Gemm{1, 512, 512}.with_types(lp::dtype::i8, lp::dtype::i8));
      spend_us(60);
    }
    PROFILE_SCOPE("head", lp::op::Gemm{1, 4096, 512});
    spend_us(800);
  }
}

void many_rows(int rows) {
  for (int i = 0; i < rows; ++i) {
    PROFILE_SCOPE("row" + std::to_string(i) + 'x', lp::op::Gemm{i + 1, 8, 8});
    spend_us(10);
  }
}

void allocate(std::uint64_t megabytes) {
  spend_us(1000);
  PROFILE_SCOPE("load");
  PROFILE_RECORD_ALLOCATED_BYTES("host", megabytes * 1'000'000);
  spend_us(1000);
}

// The ring keeps only its end.
void early_peak() {
  allocate(900);
  PROFILE_RECORD_FREED_BYTES("host", 800'000'000);
  for (int i = 0; i < 2000; ++i) {
    PROFILE_SCOPE("layer");
    PROFILE_RECORD_ALLOCATED_BYTES("host", 10'000'000);
    spend_us(1000);
    PROFILE_RECORD_FREED_BYTES("host", 10'000'000);
  }
}

void concurrent() {
  PROFILE_STEP("infer");
  const lp::Instant begin = lp::Instant::now();
  for (const char* name : {"first", "second"}) {
    PROFILE_SCOPE(name);
    spend_us(500);
  }
  PROFILE_RECORD_INTERVAL("queue", "upload", begin, lp::Instant::now());
}

// Only the first layer allocates. Its profile has no peaks, as a session's by default.
void prefill_and_decode() {
  const auto run_step = [](const char* name, int tokens) {
    PROFILE_STEP(name);
    PROFILE_SEQUENCE(layers);
    PROFILE_NEXT(layers, "embed", lp::op::Gemm{tokens, 64, 64});
    PROFILE_RECORD_ALLOCATED_BYTES("host", 1'000'000);
    spend_us(1000);
    PROFILE_NEXT(layers, "a_layer_with_a_long_name", lp::op::Gemm{tokens, 512, 512});
    PROFILE_SCOPE("and_a_kernel_with_a_longer_name_still");
    spend_us(1000 + 250 * static_cast<std::uint64_t>(tokens));
  };
  run_step("prefill", 32);
  for (int token = 0; token < 4; ++token) run_step("decode", token == 2 ? 8 : 4);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases{{"decode", [] { decode(40); }},
                                                {"slower_decode", [] { decode(60); }},
                                                {"5000_rows", [] { many_rows(5000); }},
                                                {"20000_rows", [] { many_rows(20'000); }},
                                                {"one_allocation", [] { allocate(500); }},
                                                {"early_peak", early_peak},
                                                {"concurrent", concurrent},
                                                {"two_kinds", prefill_and_decode}};
  if (argc != 3 || cases.count(argv[1]) == 0) return 2;
  lp::SessionOptions options;
  options.report = false;
  options.out = argv[2];
  options.max_paths = 30'000;
  if (cases.at(argv[1]) == early_peak) options.trace_events = 512;
  options.peaks = {50e9, 10e9};
  options.peaks.flop_per_s_by_type = {{lp::dtype::i8, 200e9}};
  if (cases.at(argv[1]) == prefill_and_decode) options.peaks = {};
  PROFILE_SESSION(options);
  cases.at(argv[1])();
}
