// save(): one file that opens in Perfetto and holds the exact statistics.
#pragma once

#include "layerprof/base/display.hpp"
#include "layerprof/hosted/own_work.hpp"
#include "layerprof/os/file.hpp"
#include "layerprof/output/trace_writer.hpp"

LAYERPROF_NAMESPACE_BEGIN

// True if the write succeeded.
class SaveResult {
 public:
  SaveResult() = default;
  explicit SaveResult(std::string failure) noexcept : message_(std::move(failure)) {}

  explicit operator bool() const noexcept { return message_.empty(); }

  // The path and the cause. Empty on success.
  const std::string& message() const noexcept { return message_; }

 private:
  std::string message_;
};

namespace detail {

LAYERPROF_LAZY
SaveResult result_of(int error, const std::string& path) {
  if (error == 0) return {};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only for unknown error numbers
  return SaveResult("cannot write " + in_quotes(path) + ": " + std::strerror(error));
}

// %p is the process's id, %r its rank or else 0, and %% a percent sign.
LAYERPROF_LAZY
std::string expanded_path(const std::string& pattern) {
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' ? pattern[i + 1] : '\0';
    if (code == 'p') path += integer_text(process_id());
    if (code == 'r') path += process_rank().empty() ? "0" : process_rank();
    if (code != 'p' && code != 'r') path += pattern[i];
    if (code == 'p' || code == 'r' || code == '%') ++i;
  }
  return path;
}

LAYERPROF_LAZY
SaveResult save_as(const Profile& profile, const std::string& path) {
  const ErrnoGuard errno_guard;
  const auto hidden = own_work();
  const ProfileData& data = ProfileAccess::data(profile);
  OutputFile file(path, WriteMode::replace_when_done);
  if (file.error() == 0) {
    const std::uint64_t origin_ticks = earliest_ticks(data);
    TraceWriter<decltype(file)> writer(file, origin_ticks);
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

}  // namespace detail

// The path can have %p and %r. A failure leaves an earlier file of that name whole, and the profile
// can be saved again.
LAYERPROF_LAZY
SaveResult save(const Profile& profile, const std::string& path) {
  const auto hidden = detail::own_work();
  return detail::save_as(profile, detail::expanded_path(path));
}

LAYERPROF_NAMESPACE_END
