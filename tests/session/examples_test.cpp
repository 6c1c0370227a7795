#include "support/fixture.hpp"

namespace test {
namespace {

std::string report_of(const std::string& example, const std::string& variables = "") {
  const Outcome outcome = run(variables + " '" EXAMPLE_DIR "/" + example + "'");
  CHECK(outcome.status == 0);
  for (const std::string& line : lines_of(outcome.err)) CHECK(lp::detail::width_of(line) <= 120);
  return outcome.err;
}

TEST_CASE("the quick start") { CHECK_SAYS(report_of("quick_start"), "65,536 MACs a step"); }

TEST_CASE("simpleconv3 has PyTorch's parameters and MACs") {
  const Scratch scratch;
  const std::string report = report_of("simpleconv3", "LAYERPROF_OUT=" + scratch / "run.json");
  CHECK_SAYS(report, "1,608,722 parameters, 2,338,084 MACs a step.");
  const Trace trace = parse_trace(read_file(scratch / "run.json"));
  CHECK(trace.outline().rfind("infer .conv1 ..im2col ..gemm .bn1 .relu[0] .conv2", 0) == 0);
  CHECK(trace.samples.size() == 200);
}

TEST_CASE("the transformer's 32 blocks fit one screen") {
  const std::string report = report_of("transformer");
  CHECK(lines_of(report).size() <= 40);
  CHECK_SAYS(report, "prefill: 1 step");
  CHECK_SAYS(report, "decode: 96 steps");
  CHECK_SAYS(report, "block[0..31]");
}

}  // namespace
}  // namespace test
