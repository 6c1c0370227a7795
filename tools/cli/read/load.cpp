#include "read/load.hpp"

#include <memory>

#include <layerprof/profile/steps.hpp>

#include "read/other_formats.hpp"
#include "read/saved_profile.hpp"
#include "read/upgrade.hpp"
#include "traces/nsight/nsight.hpp"
#include "traces/splitter.hpp"

namespace cli {
namespace {

std::string file_being_read;  // and ": ", or empty

// The first that recognizes a trace reads it. ONNX Runtime and old Kineto share a category.
const std::vector<Reader>& readers() {
  static const std::vector<Reader> all = {tensorrt_reader(), onnx_runtime_reader(),
                                          pytorch_reader(),  tensorflow_reader(),
                                          xla_reader(),      chrome_reader()};
  return all;
}

struct Contents {
  Found found = Found::nothing;
  Trace trace;

  bool has_statistics() const { return trace.members.count("layerprof") != 0; }
};

Contents read_once(const Source& source, std::size_t max_own_events) {
  std::vector<Key> arguments;
  for (const Reader& reader : readers())
    arguments.insert(arguments.end(), reader.arguments.begin(), reader.arguments.end());
  TraceGatherer gatherer(arguments, max_own_events);
  TraceVisitor visitor;
  visitor.on_event = [&](std::string_view json) {
    if (max_own_events != 0 || !gatherer.is_own()) gatherer.add(json);
  };
  visitor.wanted_members = {"layerprof", "baseTimeNanoseconds", "deviceProperties",
                            "distributedInfo"};
  visitor.on_member = [&gatherer](const std::string& key, const std::string& json) {
    if (key != "layerprof" || json[0] == '{') gatherer.add_member(key, json);
  };
  const Source text = decoded(source);
  bool is_at_start = true;
  const auto checked_text = [&] {
    const std::string_view piece = text();
    if (std::exchange(is_at_start, false)) refuse_other_format(piece);
    return piece;
  };
  const Found found = split_trace(checked_text, visitor);
  if (found == Found::nothing) throw Failure("it is empty");
  if (found == Found::no_trace)
    throw Failure("it holds neither a layerprof profile nor a Chrome trace");
  return {found, gatherer.finish()};
}

Loaded from_statistics(Trace& trace, const ReadOptions& options) {
  Statistics statistics = read_statistics(std::exchange(trace.members["layerprof"], {}));
  Loaded loaded;
  if (options.needs_events) add_events(statistics, trace);
  if (options.needs_events && trace.dropped != 0)
    loaded.warnings.push_back("left out its first " + lp::counted(trace.dropped, "event") +
                              "; see --max-events");
  if (options.steps.warmup_steps != 0 && trace.dropped != 0)
    throw Failure("--warmup-steps needs all of its events; add --max-events " +
                  std::to_string(trace.dropped + options.max_events));
  upgrade(statistics.profile);
  lp::number_kept_steps(statistics.profile);
  apply_step_options(statistics.profile, options.steps);
  data_of(loaded.profile) = std::move(statistics.profile);
  return loaded;
}

Loaded from_events(Trace& trace, bool is_cut, const ReadOptions& options) {
  const auto recognizes = [&trace](const Reader& reader) { return reader.recognizes(trace); };
  const Reader& reader = trace.is_own
                             ? readers().back()
                             : *std::find_if(readers().begin(), readers().end(), recognizes);
  const std::string source =
      trace.events.empty() ? "these figures come from what is"
                           : "these figures come from " + lp::counted(trace.events.size(), "event");
  Loaded loaded = reader.read(trace, options);
  lp::ProfileData& profile = data_of(loaded.profile);
  if (profile.tracks.empty()) {
    const std::string detail = loaded.warnings.empty() ? "" : "; " + loaded.warnings[0];
    throw Failure(is_cut ? "it is cut short before its first call"
                         : "its trace has no calls" + detail);
  }
  if (trace.is_own) upgrade(profile);
  if (!trace.is_own) profile.producer = reader.producer;
  if (is_cut) loaded.warnings.push_back("it is cut short; " + source + " before the cut");
  if (trace.dropped != 0)
    loaded.warnings.push_back("left out its first " + lp::counted(trace.dropped, "event") +
                              "; name the file to have them all");
  if (!is_cut && trace.is_own) loaded.notices.push_back("it has no statistics; " + source);
  return loaded;
}

Loaded for_reports(Loaded loaded) {
  lp::ProfileData& profile = data_of(loaded.profile);
  profile.is_in_command = true;
  for (const std::string& warning : loaded.warnings)
    profile.remarks.push_back("The file: " + warning + '.');
  return loaded;
}

Loaded read_file(const std::string& path, const ReadOptions& options) {
  if (is_sqlite_file(path)) return for_reports(read_nsight_export(path, options));
  auto file = std::make_unique<InputFile>(path);
  refuse_other_extension(path);
  bool is_unread = true;
  const auto open = [&]() -> Source {
    if (!std::exchange(is_unread, false)) file = std::make_unique<InputFile>(path);
    return [&file] { return file->next(); };
  };
  return read_profile(open, file->can_be_read_again(), options);
}

}  // namespace

// layerprof's own events seldom matter, as the statistics come last. If those turn out to be
// missing, it reads again.
Loaded read_profile(const std::function<Source()>& open, bool can_open_again,
                    const ReadOptions& options) {
  ReadOptions for_statistics = options;
  for_statistics.needs_events |= options.steps.warmup_steps != 0;
  const bool skips = can_open_again && !for_statistics.needs_events;
  Contents contents = read_once(open(), skips ? 0 : options.max_events);
  if (can_open_again && contents.trace.is_own && !contents.has_statistics())
    contents = read_once(open(), SIZE_MAX);

  Trace& trace = contents.trace;
  Loaded loaded = contents.has_statistics()
                      ? from_statistics(trace, for_statistics)
                      : from_events(trace, contents.found == Found::part_of_a_trace, options);
  if (trace.unreadable != 0 && !(skips && contents.has_statistics()))
    loaded.warnings.push_back("left out " + lp::counted(trace.unreadable, "event") +
                              " with bad JSON, a bad time, or only one of its ends");
  return for_reports(std::move(loaded));
}

Profile load(const std::string& path, const ReadOptions& options) {
  file_being_read = (path == "-" ? "standard input" : lp::printable(path)) + ": ";
  try {
    Loaded loaded = read_file(path, options);
    for (const auto* lines : {&loaded.notices, &loaded.warnings}) {
      if (options.is_quiet) break;
      for (const std::string& line : *lines)
        static_cast<void>(
            std::fprintf(stderr, "layerprof: %s%s\n", file_being_read.c_str(), line.c_str()));
    }
    file_being_read.clear();
    return std::move(loaded.profile);
  } catch (const Failure& failure) {
    throw Failure(std::exchange(file_being_read, {}) + failure.what());
  }
}

void exit_for_lack_of_memory() {
  static_cast<void>(
      std::fprintf(stderr, "layerprof: %sthere is not enough memory\n", file_being_read.c_str()));
  std::_Exit(exit_error);
}

}  // namespace cli
