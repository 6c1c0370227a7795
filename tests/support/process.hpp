// Scratch files and child processes.
#pragma once

#include <string>
#include <vector>

namespace test {

// A new folder, removed with all that is in it.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  std::vector<std::string> names() const;

 private:
  std::string path_;
};

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& text);

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

// Runs a shell command with none of the caller's LAYERPROF_* variables.
Outcome run(const std::string& command);

}  // namespace test
