// save(): one file that opens in Perfetto and holds the exact statistics.
#pragma once

#include "layerprof/platform/file.hpp"
#include "layerprof/record/own_memory.hpp"
#include "layerprof/report/trace_writer.hpp"
#include "layerprof/text/display.hpp"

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

}  // namespace detail

// A failure leaves an earlier file of that name whole, and the profile can be saved again.
LAYERPROF_LAZY
SaveResult save(const Profile& profile, const std::string& path) {
  const detail::ErrnoGuard errno_guard;
  const auto hidden = detail::own_memory();
  const detail::ProfileData& data = detail::ProfileAccess::data(profile);
  detail::OutputFile<Lazy> file(path, detail::WriteMode::replace_when_done);
  if (file.error() == 0) {
    const std::uint64_t origin_ticks = detail::earliest_ticks(data);
    detail::TraceWriter<decltype(file)> writer(file, origin_ticks);
    writer.write_head(data);
    writer.write_loss(data, data.dropped_events, origin_ticks);
    for (const detail::TrackData& track : data.tracks) {
      writer.write_track_name(data, track);
      writer.write_events(data, track);
      writer.write_kept_steps(data, track);
    }
    writer.write_crossing_events(data);
    writer.write_statistics(data);
    writer.flush();
    file.finish();
  }
  return detail::result_of(file.error(), path);
}

LAYERPROF_NAMESPACE_END
