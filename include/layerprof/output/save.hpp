// save(): one file that opens in Perfetto and holds the exact statistics.
#pragma once

#include "layerprof/base/display.hpp"
#include "layerprof/os/file.hpp"
#include "layerprof/output/trace_writer.hpp"

LAYERPROF_COLD_BEGIN

inline SaveResult result_of(int error, const std::string& path) {
  if (error == 0) return {};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only for unknown error numbers
  return SaveResult(concat({"cannot write ", in_quotes(path), ": ", std::strerror(error)}));
}

inline String dropped_events_note(std::uint64_t dropped_events) {
  return concat({"The trace dropped ", counted(dropped_events, "earlier event"),
                 "; the statistics have them all. See LAYERPROF_TRACE_EVENTS."});
}

// %p is the process's id, %r its rank or else 0, and %% a percent sign.
inline String expanded_path(const std::string& pattern) {
  String path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' ? pattern[i + 1] : '\0';
    if (code == 'p') path += integer_text(process_id());
    if (code == 'r') path += process_rank().empty() ? "0" : process_rank();
    if (code != 'p' && code != 'r') path += pattern[i];
    if (code == 'p' || code == 'r' || code == '%') ++i;
  }
  return path;
}

inline SaveResult write_file(const ProfileData& data, const std::string& path) {
  OutputFile file(path, WriteMode::replace_when_done);
  if (file.error() == 0) {
    const std::uint64_t origin_ticks = earliest_ticks(data);
    TraceWriter writer(AnyOutput::to(file), origin_ticks);
    writer.write_head(data);
    writer.write_loss(data, data.dropped_events, origin_ticks);
    for (const TrackData& track : data.tracks) {
      writer.write_track_name(data, track);
      writer.write_events(data, track);
      writer.write_kept_steps(data, track);
    }
    writer.write_crossing_events(data);
    writer.write_statistics(data);
    writer.flush();
    file.finish();
  }
  return result_of(file.error(), path);
}

LAYERPROF_COLD_END
