// Each question that the suite settles gets a line, which its last test prints again with all the
// others.
#pragma once

#include <fstream>
#include <iostream>
#include <string>

namespace gpu {

inline void give_verdict(const char* verdict, const std::string& question) {
  std::string line = verdict;
  line.resize(8, ' ');
  line += question + '\n';
  std::cout << line << std::flush;
  std::ofstream(VERDICTS_FILE, std::ios::app) << line;
}

}  // namespace gpu
