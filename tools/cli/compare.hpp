// Compares runs of two builds: exactly on counts, and statistically on time.
#pragma once

#include <vector>

#include "measures.hpp"

namespace cli {

struct CompareOptions {
  double threshold_percent = 10;  // a smaller change of time is no change
  double min_percent = 1;         // of the time; a smaller row is not judged on it
  bool is_markdown = false;
};

struct Comparison {
  ExitStatus status;
  std::string text;
};

Comparison compare(const std::vector<Run>& base, const std::vector<Run>& changed,
                   const CompareOptions& options);

}  // namespace cli
