#include "support/trace.hpp"

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace test {
namespace {

using Json = nlohmann::json;

std::int64_t to_ns(double microseconds) { return std::llround(microseconds * 1000); }

// As viewers do: by start, and in the order of the file where that ties.
void nest(std::vector<TraceEvent>& slices) {
  std::vector<TraceEvent*> sorted;
  sorted.reserve(slices.size());
  for (TraceEvent& slice : slices) sorted.push_back(&slice);
  std::stable_sort(sorted.begin(), sorted.end(), [](const TraceEvent* a, const TraceEvent* b) {
    return a->begin_ns < b->begin_ns;
  });
  std::map<int, std::vector<std::int64_t>> open_ends;
  std::size_t overlaps = 0;
  for (TraceEvent* slice : sorted) {
    std::vector<std::int64_t>& ends = open_ends[slice->thread];
    while (!ends.empty() && ends.back() <= slice->begin_ns) ends.pop_back();
    const std::int64_t end_ns = slice->begin_ns + slice->duration_ns;
    if (!ends.empty() && end_ns > ends.back()) ++overlaps;
    slice->depth = ends.size();
    ends.push_back(end_ns);
  }
  CHECK(overlaps == 0);
}

bool touches_slice(const Trace& trace, const TraceEvent& end, bool at_start) {
  return std::any_of(trace.slices.begin(), trace.slices.end(), [&](const TraceEvent& slice) {
    const std::int64_t offset_ns = end.begin_ns - slice.begin_ns;
    return slice.thread == end.thread && offset_ns >= 0 &&
           offset_ns <= (at_start ? 0 : slice.duration_ns);
  });
}

}  // namespace

Trace parse_trace(const std::string& text) {
  Trace trace;
  const Json file = Json::parse(text);
  std::size_t loose_ends = 0;
  for (const Json& json : file.at("traceEvents")) {
    const TraceEvent event{json.at("name"),
                           to_ns(json.value("ts", 0.0)),
                           to_ns(json.value("dur", 0.0)),
                           json.value("tid", 0),
                           0,
                           json.contains("args") ? json["args"].dump() : ""};
    const std::string phase = json.at("ph");
    if (phase == "X") trace.slices.push_back(event);
    if (phase == "b") trace.async_spans.push_back(event);
    if (phase == "e")
      trace.async_spans.back().duration_ns = event.begin_ns - trace.async_spans.back().begin_ns;
    if (phase == "s") trace.arrows.push_back({event.begin_ns, 0});
    if (phase == "f") trace.arrows.back().to_ns = event.begin_ns;
    if ((phase == "s" || phase == "f") && !touches_slice(trace, event, phase == "f")) ++loose_ends;
    if (phase == "C") trace.samples.push_back(event);
    if (phase == "i") trace.marks.push_back(event);
    if (phase == "M" && event.name == "thread_name") {
      trace.thread_names[event.thread] = json.at("args").at("name");
    }
  }
  CHECK(loose_ends == 0);
  nest(trace.slices);
  trace.statistics = file.value("layerprof", Json::object()).dump();
  return trace;
}

std::string Trace::at(const std::string& pointer) const {
  const Json json = Json::parse(statistics);
  const Json::json_pointer where(pointer);
  return json.contains(where) ? json.at(where).dump() : "";
}

std::string Trace::outline() const {
  std::string text;
  for (const TraceEvent& slice : slices) {
    text += (text.empty() ? "" : " ") + std::string(slice.depth, '.') + slice.name;
  }
  return text;
}

}  // namespace test
