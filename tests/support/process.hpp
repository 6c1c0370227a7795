// Scratch files, child processes and plugins.
#pragma once

#include <cstdlib>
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

// Under qemu, where the longest tests are cut short.
inline bool is_emulated() { return std::getenv("EMULATED") != nullptr; }

// The words of a command that start a program of this build, through an emulator if need be.
std::string program(const std::string& path);

// Runs a shell command with none of the caller's LAYERPROF_* variables.
Outcome run(const std::string& command);

// Fails the test if it cannot.
void* load_plugin(const std::string& path);
void* find_in_plugin(void* plugin, const char* name);
void unload_plugin(void* plugin);
bool is_loaded(const std::string& path);

}  // namespace test
