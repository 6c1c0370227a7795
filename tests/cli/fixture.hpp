// Runs the layerprof command in a folder of its own.
#pragma once

#include "support/fixture.hpp"

namespace test {

// The path of a file in tests/data/traces, as a word of a command.
inline std::string sample(const std::string& name) {
  return " '" DATA_DIR "/traces/" + name + "' ";
}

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

  // A table's CSV, without its first line.
  std::string cells_of(const std::string& arguments, const std::string& columns) const {
    const std::string csv =
        output_of("layerprof report " + arguments + " --format csv --columns " + columns);
    return csv.substr(csv.find('\n') + 1);
  }

  // The headlines, notes and findings of a profile or a trace. The page has them with their rules,
  // and `report` must print the same words.
  Notes notes_of(const std::string& arguments) const {
    // A page would measure this machine's peaks for a profile that says it ran here.
    sh("set -- " + arguments + R"(; grep -q '"boot":' "$1" && sed -i 's/"boot":/"was":/' "$1")");
    Notes notes = notes_in_page(output_of("layerprof html -o - " + arguments));
    const std::string report =
        output_of("layerprof report --roofline --advice --fold off --min-percent 0 " + arguments) +
        output_of("layerprof report --bottleneck " + arguments);  // which has every finding
    for (const Note& note : notes) {
      for (const std::string& line : lines_of(note.text)) CHECK_SAYS(report, line);
    }
    return notes;
  }

  void save_as(const std::string& name) const {
    REQUIRE(lp::save(lp::snapshot(), folder / name));
    lp::reset();
  }

  Scratch folder;
};

}  // namespace test

#define COMMAND_TEST(name) TEST_CASE_FIXTURE(test::Shell, name)
