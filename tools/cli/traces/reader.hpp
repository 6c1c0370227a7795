// The interface of the readers. Each knows what one tool's events mean.
#pragma once

#include "read/steps.hpp"
#include "traces/trace.hpp"

namespace cli {

struct ReadOptions {
  bool needs_events = false;
  bool needs_all_shapes = false;
  std::size_t max_events = 1'000'000;  // the latest, of a file that also has statistics
  StepOptions steps{};
  bool is_quiet = false;  // its warnings are only in the profile
};

struct Loaded {
  Profile profile;
  // These go to standard error. A warning tells of something missing, so reports have it too.
  std::vector<std::string> warnings;
  std::vector<std::string> notices;
};

struct Reader {
  const char* producer;
  std::vector<Key> arguments;  // of events, that it needs
  bool (*recognizes)(const Trace& trace);
  Loaded (*read)(Trace& trace, const ReadOptions& options);  // throws Failure
};

constexpr const char* how_to_trace_rocm =
    "record with torch.profiler, or with `rocprofv3 --output-format pftrace` and then Perfetto's "
    "`traceconv json`";

Reader pytorch_reader();
Reader onnx_runtime_reader();
Reader tensorflow_reader();
Reader xla_reader();
Reader tensorrt_reader();
Reader chrome_reader();  // which takes any trace

}  // namespace cli
