// Reads a saved profile, or any Chrome trace.
#pragma once

#include <vector>

#include "input.hpp"
#include "library.hpp"

namespace cli {

struct ReadOptions {
  bool needs_events = false;
  std::size_t max_events = 1'000'000;  // the latest, of a file that also has statistics
};

struct Loaded {
  Profile profile;
  std::vector<std::string> warnings;  // such as that the file is cut short
};

// Throws Failure, with the cause. open() gives the text from its start, and is called again only if
// that is allowed.
Loaded read_profile(const std::function<Source()>& open, bool can_open_again,
                    const ReadOptions& options);

// "-" is standard input. It prints the warnings, and a Failure names the file.
Profile load(const std::string& path, const ReadOptions& options = {});

}  // namespace cli
