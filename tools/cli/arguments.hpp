// What the command line asks for.
#pragma once

#include <map>

#include "compare/compare.hpp"
#include "read/load.hpp"
#include "report/report.hpp"

namespace cli {

struct Arguments {
  std::vector<std::string> files;
  std::vector<std::string> new_files;
  std::string output;
  std::string model;
  std::vector<std::string> model_inputs;
  layerprof::SessionOptions shown;  // its table and peaks
  bool measures_peaks = false;
  bool samples_functions = false;
  bool records_malloc = false;
  Layout layout;
  std::map<std::string, std::string> variables;  // for the program that `run` starts
  ReadOptions reading;
  CompareOptions comparing;
  enum class CompareFormat : std::uint8_t { text, markdown, html } compare_format{};
  bool has_view = false;
  std::string waits =
      "*wait*|*barrier*|*all_reduce*|*allreduce*|*all_gather*|*allgather*|*recv*|MPI_*|*nccl*|*"
      "rccl*";
};

}  // namespace cli
