// Joins the profiles of several processes into one.
#pragma once

#include <vector>

#include "library.hpp"

namespace cli {

struct Process {
  std::string name;  // "rank 1", or else its file's
  Profile profile;
  std::size_t model = 0;  // processes that ran the same one have the same number
};

Process process_of(Profile profile, const std::string& path);

// On one clock of nanoseconds, aligned by wall time. Each thread is named after its process.
Profile merged(const std::vector<Process>& processes);

}  // namespace cli
