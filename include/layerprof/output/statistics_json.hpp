// The "layerprof" key of a saved profile, with the exact statistics.
#pragma once

#include "layerprof/output/record_json.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_INTERNAL_BEGIN

template <class Json>
void write_run(Json& json, const ProfileData& profile, std::uint64_t origin_ticks) {
  write_format(json);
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
    json.number("resolution_ticks", clock.resolution_ticks);
    json.number("scope_cost_milliticks", clock.scope_cost_milliticks);
    json.number("origin_ticks", origin_ticks);
    json.number("taken_ticks", clock.taken_ticks);
    json.number("taken_unix_ns", clock.taken_unix_ns);
  });
  json.number("warmup_steps", profile.schedule.warmup_steps);
  json.number("sample_every", profile.schedule.sample_every);
  json.number("dropped_events", profile.dropped_events);
  json.object("incidents", [&] {
    for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
      if (profile.incidents[kind] == 0) continue;
      json.number(text_for(static_cast<Incident>(kind)).key, profile.incidents[kind]);
    }
  });
}

template <class Json>
void write_peaks(Json& json, const Peaks& peaks) {
  if (!peaks && peaks.origin.empty()) return;
  json.object("peaks", [&] {
    json.real("flop_per_s", peaks.flop_per_s);
    json.real("bytes_per_s", peaks.bytes_per_s);
    json.number("threads", peaks.threads);
    json.real("all_flop_per_s", peaks.all_flop_per_s);
    json.real("all_bytes_per_s", peaks.all_bytes_per_s);
    json.number("cache_bytes", peaks.cache_bytes);
    json.real("cache_bytes_per_s", peaks.cache_bytes_per_s);
    json.string_if_any("origin", text_of(peaks.origin));
  });
}

template <class Json>
void write_devices(Json& json, const ProfileData& profile) {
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

template <class Json, class Record>
void write_records(Json& json, const char* key, const List<Record>& records) {
  json.array(key, [&] {
    for (const Record& record : records) json.object(nullptr, [&] { write_members(json, record); });
  });
}

template <class Json>
void write_pools(Json& json, const ProfileData& profile) {
  if (profile.pools.empty()) return;
  json.array("pools", [&] {
    for (const PoolData& pool : profile.pools) {
      json.object(nullptr, [&] {
        json.string("name", text_of(pool.name));
        json.string("counter", text_of(pool.counter_name));
        json.number("used_bytes", pool.used_bytes);
        json.number("peak_bytes", pool.peak_bytes);
      });
    }
  });
}

template <class Json>
void write_path(Json& json, const PathData& path, bool has_spread) {
  write_members(json, path);
  if (path.kind == PathKind::counter) return;
  if (!path.place.empty()) write_records(json, "place", path.place);
  if (!path.pools.empty()) write_records(json, "pools", path.pools);
  json.array("variants", [&] {
    for (const VariantData& variant : path.variants) {
      json.object(nullptr, [&] {
        write_members(json, variant);
        if (has_spread) json.real("squared_ticks", variant.times.squared_ticks);
      });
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

template <class Json>
void write_kept_steps(Json& json, const TrackData& track) {
  const auto write_event = [&](const Event& event) {
    json.number(nullptr, track.paths[event.path].variants[event.variant].id);
    json.number(nullptr, event.begin_ticks);
    json.number(nullptr, event.ticks());
  };
  const auto write_step = [&](const KeptStep& step) {
    json.number("path", track.paths[step.path].id);
    json.number("number", step.number);
    json.number("begin_ticks", step.begin_ticks);
    json.number("ticks", step.ticks);
    json.number("deadline_ticks", step.deadline_ticks);
    json.flag("whole", step.is_whole);
    json.array("events", [&] {
      for (const Event& event : step.events) json.array(nullptr, [&] { write_event(event); });
    });
  };
  json.array("kept_steps", [&] {
    for (const KeptStep& step : track.kept_steps) json.object(nullptr, [&] { write_step(step); });
  });
}

template <class AnySink>
void put_statistics(AnySink& sink, const ProfileData& profile, std::uint64_t origin_ticks) {
  JsonWriter<AnySink> json(sink);
  const auto write_track = [&](const TrackData& track) {
    write_members(json, track);
    json.array("paths", [&] {
      for (const PathData& path : track.paths) {
        json.object(nullptr, [&] { write_path(json, path, profile.clock.has_spread); });
        sink.put("\n");
      }
    });
    if (!track.kept_steps.empty()) write_kept_steps(json, track);
  };
  json.object("layerprof", [&] {
    write_run(json, profile, origin_ticks);
    write_peaks(json, profile.peaks);
    write_devices(json, profile);
    write_pools(json, profile);
    json.array("tracks", [&] {
      for (const TrackData& track : profile.tracks)
        json.object(nullptr, [&] { write_track(track); });
    });
  });
}

LAYERPROF_INTERNAL_END
