// Runs the layerprof command in a folder of its own.
#pragma once

#include "support/fixture.hpp"

namespace test {

struct Shell : Fresh {
  // `layerprof` in the line is the one that was built.
  Outcome sh(const std::string& line) const {
    return run("cd " + folder / "" + " && export PATH='" COMMAND_DIR "':$PATH && " + line);
  }

  std::string output_of(const std::string& line) const {
    const Outcome outcome = sh(line);
    CHECK_MESSAGE(outcome.status == 0, line, ": ", outcome.err);
    return outcome.out;
  }

  void save_as(const std::string& name) const {
    REQUIRE(lp::save(lp::snapshot(), folder / name));
    lp::reset();
  }

  Scratch folder;
};

}  // namespace test

#define COMMAND_TEST(name) TEST_CASE_FIXTURE(test::Shell, name)
