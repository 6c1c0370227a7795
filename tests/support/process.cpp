#include "support/process.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace test {

namespace fs = std::filesystem;

Scratch::Scratch() {
  do {
    const std::string name = "layerprof-test-" + std::to_string(std::random_device()());
    path_ = (fs::temp_directory_path() / name).u8string();
  } while (!fs::create_directory(fs::u8path(path_)));
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(fs::u8path(path_), ignored);
}

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::u8path(path_))) {
    names.push_back(entry.path().filename().u8string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string read_file(const std::string& path) {
  const std::ifstream file(fs::u8path(path), std::ios::binary);
  REQUIRE_MESSAGE(file.is_open(), path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_file(const std::string& path, const std::string& text) {
  std::ofstream(fs::u8path(path), std::ios::binary) << text;
}

}  // namespace test
