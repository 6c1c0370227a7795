#include "api/program.hpp"

#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.h>

#include "support/process.hpp"

extern "C" void run_in_c();

namespace api {
namespace {

API_TEST("C, inside a session that outlasts its own") {
  const test::Scratch folder;
  lp::SessionOptions options;
  options.report_file = folder / "table.txt";
  {
    PROFILE_SESSION(options);
    run_in_c();
    PROFILE_SCOPE("afterwards");
  }
  CHECK(has(test::read_file(options.report_file), "afterwards"));
  CHECK(row("block[3]").cost.macs == 1 + 24 + 100 + 1000);
  CHECK((row("kernel").kernel == "avx2" && row("kernel").items == 2));
  for (const char* name : {"request", "delegate", "span", "span[1]", "step", "async"})
    CHECK(row(name).calls == 1);
}

}  // namespace
}  // namespace api
