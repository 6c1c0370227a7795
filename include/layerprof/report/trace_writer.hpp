// Writes profiles as one Chrome trace: events, in as many instalments as needed, then statistics.
#pragma once

#include "layerprof/collect/profile.hpp"
#include "layerprof/report/record_json.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Its memory is the same whatever the size of the trace.
template <class Output>
class TraceWriter {
 public:
  TraceWriter(Output& output, std::uint64_t origin_ticks)
      : buffer_(buffer_bytes),
        sink_(output, buffer_.begin(), buffer_.size()),
        tails_(tail_slots),
        origin_ticks_(origin_ticks) {}

  // Comes first.
  void write_head(const ProfileData& profile) {
    sink_.put(R"({"displayTimeUnit":"ns","traceEvents":[)"
              "\n"
              R"({"ph":"M","name":"process_name","pid":)");
    sink_.put_unsigned(profile.process_id);
    sink_.put(R"(,"args":{"name":")");
    put_escaped(sink_, text_of(profile.program));
    sink_.put("\"}}");
  }

  void write_track_name(const ProfileData& profile, const TrackData& track) {
    if (track.kind == TrackKind::warps) return;  // each warp is named as it is met
    begin_line_name(profile, track.id);
    put_track_name(sink_, track, [](auto& sink, Text name) { put_escaped(sink, name); });
    sink_.put("\"}}");
  }

  void write_events(const ProfileData& profile, const TrackData& track) {
    if (track.events.empty()) return;
    for (Tail& tail : tails_) tail.id = none;
    for (const Event& event : track.events) {
      if (track.kind == TrackKind::warps) name_warp(profile, track, event.origin);
      // Both ends are rounded, not the duration, or slices that touch could come to overlap.
      const std::uint64_t begin_ns = since_origin_ns(profile, event.begin_ticks);
      sink_.put(",\n{\"ts\":");
      sink_.put_thousandths(begin_ns);
      if (is_call(track, event)) {
        sink_.put(",\"dur\":");
        sink_.put_thousandths(since_origin_ns(profile, event.end_ticks()) - begin_ns);
      }
      if (event.origin.track != 0) put_origin(profile, track, event.origin);
      put_cached_tail(profile, track, event);
      if (has_arrow(event.origin)) write_arrow(profile, track, event);
      if (!is_call(track, event)) {
        sink_.put_real(bit_cast<Real>(event.payload));
        sink_.put("}}");
      }
    }
  }

  // A mark in the timeline, for those who only look at that.
  void write_loss(const ProfileData& profile, std::uint64_t dropped_events, std::uint64_t ticks) {
    if (dropped_events == 0) return;
    note_missing_calls(profile);
    sink_.put(",\n{\"ph\":\"i\",\"s\":\"p\",\"name\":\"layerprof: ");
    sink_.put_unsigned(dropped_events);
    sink_.put(R"( earlier events were dropped","pid":)");
    sink_.put_unsigned(profile.process_id);
    sink_.put(",\"ts\":");
    sink_.put_thousandths(since_origin_ns(profile, ticks));
    sink_.put("}");
  }

  // Comes last.
  void write_statistics(const ProfileData& profile) {
    sink_.put("\n],\n");
    Json json(sink_);
    json.object("layerprof", [&] {
      write_run(json, profile);
      write_devices(json, profile);
      json.array("tracks", [&] {
        for (const TrackData& track : profile.tracks) write_track(json, track);
      });
    });
    sink_.put("}\n");
  }

  void flush() { sink_.flush(); }

 private:
  using Json = JsonWriter<Sink<Output>>;

  static constexpr std::size_t buffer_bytes = std::size_t{128} << 10;
  static constexpr std::size_t tail_slots = 509;  // a prime, as ids come in steps of 1 and 5

  // All of an event but its times and value is the same for each call of a variant.
  struct Tail {
    std::uint32_t id = none;
    FixedText<360> text;
  };

  std::uint64_t since_origin_ns(const ProfileData& profile, std::uint64_t ticks) const noexcept {
    return profile.clock.to_ns(ticks > origin_ticks_ ? ticks - origin_ticks_ : 0);
  }

  template <class AnySink>
  static void put_ids(AnySink& sink, const ProfileData& profile, std::uint32_t line) {
    sink.put(",\"pid\":");
    sink.put_unsigned(profile.process_id);
    sink.put(",\"tid\":");
    sink.put_unsigned(line);
  }

  void begin_line_name(const ProfileData& profile, std::uint32_t line) {
    sink_.put(",\n{\"ph\":\"M\",\"name\":\"thread_name\"");
    put_ids(sink_, profile, line);
    sink_.put(R"(,"args":{"name":")");
  }

  // The warps of a multiprocessor overlap, so each has a line of the timeline to itself.
  static std::uint32_t line_of_warp(const TrackData& track, const Origin& origin) noexcept {
    return (track.device + 1) << 24 | std::uint32_t{origin.multiprocessor} << 8 | origin.warp;
  }

  // A warp's events stand together, so this seldom repeats itself.
  void name_warp(const ProfileData& profile, const TrackData& track, const Origin& origin) {
    const std::uint32_t line = line_of_warp(track, origin);
    if (std::exchange(last_warp_line_, line) == line) return;
    begin_line_name(profile, line);
    put_escaped(sink_, text_of(track.name));
    sink_.put(" SM ");
    sink_.put_unsigned(origin.multiprocessor);
    sink_.put(" warp ");
    sink_.put_unsigned(origin.warp);
    sink_.put("\"}}");
  }

  void put_origin(const ProfileData& profile, const TrackData& track, const Origin& origin) {
    sink_.put(",\"from\":[");
    sink_.put_unsigned(origin.track);
    sink_.put(",");
    sink_.put_thousandths(since_origin_ns(profile, origin.ticks));
    sink_.put("]");
    if (track.kind == TrackKind::warps) put_ids(sink_, profile, line_of_warp(track, origin));
  }

  // Viewers reject an arrow that leaves no slice. A ring loses calls in the order that they ended,
  // so it holds every call that began after its oldest one ended.
  void note_missing_calls(const ProfileData& profile) {
    for (const TrackData& track : profile.tracks) {
      std::uint64_t first_end_ticks = profile.clock.taken_ticks;
      for (const Event& event : track.events) {
        if (is_call(track, event)) first_end_ticks = smaller(first_end_ticks, event.end_ticks());
      }
      if (track.id >= whole_since_ticks_.size()) whole_since_ticks_.resize(track.id + 1);
      whole_since_ticks_[track.id] = first_end_ticks;
    }
  }

  bool has_arrow(const Origin& origin) const noexcept {
    if (!origin.has_arrow || origin.ticks < origin_ticks_) return false;
    return origin.track >= whole_since_ticks_.size() ||
           origin.ticks >= whole_since_ticks_[origin.track];
  }

  void write_arrow(const ProfileData& profile, const TrackData& track, const Event& event) {
    const auto write_end = [&](const char* phase, std::uint32_t line, std::uint64_t ticks) {
      sink_.put(",\n{\"name\":\"launch\",\"cat\":\"launch\",");
      sink_.put(phase);
      sink_.put(",\"id\":");
      sink_.put_unsigned(arrows_);
      put_ids(sink_, profile, line);
      sink_.put(",\"ts\":");
      sink_.put_thousandths(since_origin_ns(profile, ticks));
      sink_.put("}");
    };
    ++arrows_;
    write_end(R"("ph":"s")", event.origin.track, event.origin.ticks);
    write_end(R"("ph":"f","bp":"e")", track.id, event.begin_ticks);
  }

  template <class AnySink>
  static void put_tail(AnySink& sink, const ProfileData& profile, const TrackData& track,
                       const Event& event) {
    const PathData& path = track.paths[event.path];
    sink.put(is_call(track, event) ? R"(,"ph":"X","name":")" : R"(,"ph":"C","name":")");
    put_escaped(sink, text_of(path.name));
    put_index(sink, path.index);
    sink.put(path.kind == PathKind::step ? R"(","cat":"step")" : "\"");
    if (track.kind != TrackKind::warps) put_ids(sink, profile, track.id);
    sink.put(",\"v\":");
    sink.put_unsigned(event.is_open ? path.id : path.variants[event.variant].id);
    if (!is_call(track, event)) return sink.put(R"(,"args":{"value":)");
    if (event.is_open) return sink.put(R"(,"args":{"open":true}})");

    const VariantData& variant = path.variants[event.variant];
    if (!path.op.empty() || variant.input_count != 0 || known_fields(variant.call_cost) != 0) {
      sink.put(",");
      JsonWriter<AnySink> json(sink);
      json.object("args", [&] { write_slice_arguments(json, text_of(path.op), variant); });
    }
    sink.put("}");
  }

  void put_cached_tail(const ProfileData& profile, const TrackData& track, const Event& event) {
    if (event.is_open) return put_tail(sink_, profile, track, event);
    const std::uint32_t id = track.paths[event.path].variants[event.variant].id;
    Tail& tail = tails_[id % tail_slots];
    if (tail.id != id) {
      tail.id = id;
      tail.text.size = 0;
      tail.text.is_whole = true;
      char buffer[256];
      Sink<decltype(tail.text)> sink(tail.text, buffer, sizeof buffer);
      put_tail(sink, profile, track, event);
      sink.flush();
    }
    if (!tail.text.is_whole) return put_tail(sink_, profile, track, event);
    sink_.put(Text{tail.text.bytes, tail.text.size});
  }

  void write_run(Json& json, const ProfileData& profile) const {
    json.number("format", file_format_version);
    json.string("version",
                text_of(LAYERPROF_STRING(LAYERPROF_VERSION_MAJOR) "." LAYERPROF_STRING(
                    LAYERPROF_VERSION_MINOR) "." LAYERPROF_STRING(LAYERPROF_VERSION_PATCH)));
    json.string("program", text_of(profile.program));
    json.number("process_id", profile.process_id);
    json.object("environment", [&] {
      for (const auto& [key, value] : profile.environment) json.string(key.c_str(), text_of(value));
    });
    json.object("clock", [&] {
      const ClockData& clock = profile.clock;
      json.string("name", text_of(clock.name));
      json.flag("fallback", clock.is_fallback);
      json.flag("rate_unknown", clock.is_rate_unknown);
      json.number("ticks_per_second", clock.ticks_per_second);
      json.number("scope_cost_milliticks", clock.scope_cost_milliticks);
      json.number("origin_ticks", origin_ticks_);
      json.number("taken_ticks", clock.taken_ticks);
      json.number("taken_unix_ns", clock.taken_unix_ns);
    });
    json.number("warmup_steps", profile.schedule.warmup_steps);
    json.number("sample_every", profile.schedule.sample_every);
    json.number("dropped_events", profile.dropped_events);
    json.object("incidents", [&] {
      for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
        if (profile.incidents[kind] == 0) continue;
        json.number(describe(static_cast<Incident>(kind)).key, profile.incidents[kind]);
      }
    });
  }

  static void write_devices(Json& json, const ProfileData& profile) {
    json.string_if_any("device_problem", text_of(profile.device_problem));
    if (profile.devices.empty()) return;
    json.array("devices", [&] {
      for (const DeviceData& device : profile.devices) {
        json.object(nullptr, [&] {
          json.number("index", device.index);
          json.number("scopes", device.scopes);
          json.number("host_ticks", device.host_ticks);
          json.number("busy_ticks", device.busy_ticks);
          json.number("first_launch_ticks", device.first_launch_ticks);
          json.number("last_end_ticks", device.last_end_ticks);
          json.number("empty_pair_ticks", device.empty_pair_ticks);
        });
      }
    });
  }

  void write_track(Json& json, const TrackData& track) {
    json.object(nullptr, [&] {
      write_members(json, track);
      json.array("paths", [&] {
        for (const PathData& path : track.paths) {
          json.object(nullptr, [&] { write_path(json, path); });
          sink_.put("\n");
        }
      });
    });
  }

  static void write_path(Json& json, const PathData& path) {
    write_members(json, path);
    if (path.kind == PathKind::counter) return;
    json.array("variants", [&] {
      for (const VariantData& variant : path.variants) {
        json.object(nullptr, [&] { write_members(json, variant); });
      }
    });
    json.array("histogram", [&] {
      for (const BucketRecord& bucket : path.histogram) {
        json.array(nullptr, [&] {
          json.number(nullptr, bucket.bucket);
          json.number(nullptr, bucket.calls);
        });
      }
    });
  }

  List<char> buffer_;
  Sink<Output> sink_;
  List<Tail> tails_;
  const std::uint64_t origin_ticks_;
  List<std::uint64_t> whole_since_ticks_;  // by track id
  std::uint64_t arrows_ = 0;
  std::uint32_t last_warp_line_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
