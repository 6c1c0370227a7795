// Reads a saved trace back with a real JSON parser.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace test {

struct TraceEvent {
  std::string name;
  std::int64_t begin_ns = 0;
  std::int64_t duration_ns = 0;
  int thread = 0;
  std::size_t depth = 0;  // as a viewer would nest it
  std::string args;       // JSON, with its keys sorted
};

struct Arrow {
  std::int64_t from_ns = 0;
  std::int64_t to_ns = 0;
};

struct Trace {
  std::vector<TraceEvent> slices;  // in the order of the file
  std::vector<TraceEvent> samples;
  std::vector<TraceEvent> marks;
  std::vector<TraceEvent> async_spans;
  std::vector<Arrow> arrows;
  std::map<int, std::string> thread_names;
  std::string statistics;

  // The JSON at a pointer into the statistics, such as "/clock/name". Empty if there is none.
  std::string at(const std::string& pointer) const;

  // Each slice's name, with a dot in front for each level that it is nested.
  std::string outline() const;
};

// Fails the test unless it is strict JSON whose slices nest, and whose arrows each lead from
// inside a slice to the start of another, both earlier in the file.
Trace parse_trace(const std::string& text);

}  // namespace test
