// Prints name, MACs, parameters and output shape for each record of files like tests/data/ops.json.
#include <fstream>
#include <iostream>

#include "reference.hpp"

namespace {

std::string text_of(layerprof::Count count) {
  return count.has_value() ? std::to_string(count.value()) : "?";
}

// A scalar has no sizes, so it is empty.
std::string text_of(const layerprof::Shape& shape) {
  std::string text = shape.has_value() ? "" : "?";
  for (int axis = 0; axis < shape.rank(); ++axis)
    text += (axis == 0 ? "" : "x") + std::to_string(shape[axis]);
  return text;
}

// False if a record could not be counted.
bool print_counts(const char* path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open it");
  const reference::Json document = reference::Json::parse(file);
  bool has_counted_all = true;
  for (const reference::Json& record : document.at("records")) {
    const std::string name = record.at("name");
    const reference::Counts counts = reference::Counter(record).count();
    std::cout << name << '\t' << text_of(counts.cost.macs) << '\t' << text_of(counts.cost.params)
              << '\t' << text_of(counts.output) << '\n';
    if (counts.problem == nullptr) continue;
    std::cerr << path << ": " << name << ": " << counts.problem << '\n';
    has_counted_all = false;
  }
  return has_counted_all;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) std::cerr << "usage: reference_counts FILE...\n";
  bool is_complete = argc >= 2;
  for (int i = 1; i < argc; ++i) {
    try {
      is_complete = print_counts(argv[i]) && is_complete;
    } catch (const std::exception& error) {
      std::cerr << argv[i] << ": " << error.what() << '\n';
      is_complete = false;
    }
  }
  return is_complete ? 0 : 1;
}
