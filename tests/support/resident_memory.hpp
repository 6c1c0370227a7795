// The process's own memory, as Linux counts it.
#pragma once

#include <fstream>
#include <stdexcept>
#include <string>

namespace test {

// Without mapped files, so that running new code does not count.
inline long resident_kib() {
  std::ifstream status("/proc/self/smaps_rollup");
  long kib = 0;
  for (std::string word; status >> word;) {
    if (word == "Anonymous:" && status >> kib) return kib;
  }
  throw std::runtime_error("/proc/self/smaps_rollup does not give the resident memory");
}

}  // namespace test
