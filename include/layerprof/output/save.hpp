// save() and TraceStream: one file that opens in Perfetto and holds the exact statistics. A stream
// writes it as the run goes on, and so can hold more events than the rings do.
#pragma once

#include "layerprof/base/display.hpp"
#include "layerprof/os/file.hpp"
#include "layerprof/os/lock.hpp"
#include "layerprof/output/trace_writer.hpp"
#include "layerprof/profile/snapshot.hpp"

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

class StreamWriter : public StreamState {
 public:
  // With no registry, the file gets an empty profile.
  StreamWriter(Registry* registry, const std::string& path)
      : registry_(registry),
        path_(path),
        file_(path, WriteMode::in_place),
        last_(read({}, WithEvents::yes, DeviceWait::no)),
        writer_(AnyOutput::to(file_), earliest_ticks(last_.profile)) {
    last_.forgotten_events = 0;  // that reset came before the stream
    writer_.write_head(last_.profile);
    write_finished_events();
  }

  SaveResult flush() {
    return while_open([this] {
      advance(WithEvents::only, DeviceWait::no);
      write_finished_events();
    });
  }

  SaveResult close() {
    return while_open([this] {
      advance(WithEvents::yes, DeviceWait::yes);
      take_loss_and_held_events();
      ProfileData& profile = last_.profile;
      tidy(profile);
      for (const TrackData& track : profile.tracks) write_track(track);
      writer_.write_crossing_events(profile);
      profile.dropped_events = dropped_events_.load_relaxed();
      profile.incidents[overlap_incident] = overlapping_events_;
      writer_.write_statistics(profile);
      writer_.flush();
      file_.finish();
      is_closed_ = true;
    });
  }

  std::uint64_t dropped_events() const noexcept { return dropped_events_.load_relaxed(); }

  // The dropped events that a larger ring would have kept. Call it after close().
  std::uint64_t overwritten_events() const noexcept {
    return dropped_events() - overlapping_events_;
  }

 private:
  // A clock that stands still would otherwise hold back every event.
  static constexpr std::size_t max_held_events = 1024;

  struct TrackState {
    String name;  // as last written
    std::int64_t name_index = no_index;
    bool is_named = false;
    List<Event> held;
    OverlapFilter overlaps;
  };

  template <class Work>
  SaveResult while_open(Work work) {
    // A forked child shares the file.
    if (process_id() != process_id_) return {};
    const ErrnoGuard errno_guard;
    const auto hidden = own_work();
    const LockedByThread locked(lock_holder_);
    if (!locked) return result_of(EINTR, path_);
    if (!is_closed_ && file_.error() == 0) work();
    return result_of(file_.error(), path_);
  }

  Reading read(const TraceMarks& since, WithEvents with_events, DeviceWait wait) const {
    if (registry_ == nullptr) return {};
    return read_registry(*registry_, since, with_events, wait);
  }

  void advance(WithEvents with_events, DeviceWait wait) {
    const std::uint32_t epoch = last_.epoch;
    last_ = read(last_.marks, with_events, wait);
    if (last_.epoch == epoch) return;
    for (TrackState& state : tracks_) {
      last_.forgotten_events += state.held.size();
      state.held.clear();
    }
  }

  TrackState& state_of(const TrackData& track) {
    if (track.id >= tracks_.size()) tracks_.resize(std::size_t{track.id} + 1);
    return tracks_[track.id];
  }

  void take_loss_and_held_events() {
    ProfileData& profile = last_.profile;
    std::uint64_t lost = profile.dropped_events + last_.forgotten_events;
    for (TrackData& track : profile.tracks) {
      OverlapFilter& overlaps = state_of(track).overlaps;
      const std::uint64_t overlapping = overlaps.remove_from(track);
      overlapping_events_ += overlapping;
      lost += overlapping;
      overlaps.forget_early_calls();
    }
    dropped_events_.fetch_add(lost);
    if (lost != 0) writer_.write_loss(profile, lost, earliest_ticks(profile));
    for (TrackData& track : profile.tracks) {
      List<Event>& held = state_of(track).held;
      if (held.empty()) continue;
      held.append(track.events);
      track.events = std::exchange(held, {});
    }
  }

  // A call that began on the same tick as a scope still open around it has to follow that scope in
  // the file, so it waits.
  void hold_back_events(TrackData& track) {
    List<std::uint64_t> open_since;
    for (const PathData& path : track.paths) {
      if (path.open_since_ticks != not_open) open_since.push_back(path.open_since_ticks);
    }
    List<Event>& held = state_of(track).held;
    track.events.remove_if([&](const Event& event) {
      bool waits = false;
      for (const std::uint64_t ticks : open_since) waits |= ticks == event.begin_ticks;
      waits = waits && is_call(track, event) && held.size() < max_held_events;
      if (waits) held.push_back(event);
      return waits;
    });
  }

  void write_finished_events() {
    take_loss_and_held_events();
    for (TrackData& track : last_.profile.tracks) {
      hold_back_events(track);
      order_by_begin(track, track.events);
      write_track(track);
    }
    writer_.write_crossing_events(last_.profile);
    writer_.flush();
    file_.write_for_now(text_of("\n]}\n"));  // for a process that is killed before the next flush
    last_.profile.tracks = {};
  }

  void write_track(const TrackData& track) {
    if (track.events.empty() && !state_of(track).is_named) return;
    TrackState& state = state_of(track);
    if (!state.is_named || state.name != track.name || state.name_index != track.name_index) {
      writer_.write_track_name(last_.profile, track);
      state.name = track.name;
      state.name_index = track.name_index;
      state.is_named = true;
    }
    writer_.write_events(last_.profile, track);
  }

  Registry* const registry_;
  const String path_;
  const std::uint32_t process_id_ = process_id();
  OutputFile file_;
  Reading last_;
  TraceWriter writer_;
  List<TrackState> tracks_;  // by id
  Atomic<std::uint64_t> dropped_events_{0};
  std::uint64_t overlapping_events_ = 0;  // of those, lost to a clock that stepped back
  Atomic<std::uint64_t> lock_holder_{0};
  bool is_closed_ = false;
};

LAYERPROF_COLD_END
