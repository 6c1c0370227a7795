#include "saved_profile.hpp"

#include <layerprof/base/settings.hpp>
#include <layerprof/output/lanes.hpp>
#include <layerprof/output/record_json.hpp>
#include <layerprof/profile/tidy.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <tuple>

namespace cli {
namespace {

using Json = nlohmann::json;

void require(bool holds, const char* otherwise) {
  if (!holds) throw Failure(std::string("its statistics are damaged: ") + otherwise);
}

// Leaves the field as it is if the key is missing.
template <class Field>
void read(const Json& object, const char* key, Field& field) {
  const auto found = object.find(key);
  if (found == object.end()) return;
  if constexpr (std::is_same_v<Field, layerprof::Count>) {
    require(found->is_number_unsigned(), "a count is no whole number");
    field = found->template get<std::uint64_t>();
  } else {
    if constexpr (std::is_integral_v<Field> && !std::is_same_v<Field, bool>) {
      // A formatter that holds numbers as doubles writes the largest ones so.
      const bool is_rounded = found->is_number_float() && found->template get<double>() >= 0 &&
                              found->template get<double>() < 9e18;
      require(found->is_number_integer() || (is_rounded && sizeof field == 8),
              "a count is no whole number");
    }
    found->get_to(field);
  }
}

const Json& member(const Json& object, const char* key) {
  static const Json nothing = Json::object();
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

layerprof::Cost cost_in(const Json& json) {
  layerprof::Cost cost;
  read(json, "macs", cost.macs);
  read(json, "other_ops", cost.other_ops);
  read(json, "bytes", cost.bytes);
  read(json, "params", cost.params);
  return cost;
}

layerprof::Shape shape_from(const Json& sizes) {
  layerprof::Shape shape = sizes.is_array() ? layerprof::Shape{} : layerprof::Shape::unknown();
  for (const Json& size : sizes)
    shape = size.is_number_integer() ? shape.appended(size.get<std::int64_t>())
                                     : layerprof::Shape::unknown();
  return shape;
}

// One that a later release adds is taken for a scope.
lp::PathKind kind_in(const Json& json) {
  const std::string name = json.value("kind", "");
  for (auto kind = static_cast<int>(lp::PathKind::scope);
       kind <= static_cast<int>(lp::PathKind::duration); ++kind) {
    if (name == lp::kind_name(static_cast<lp::PathKind>(kind)))
      return static_cast<lp::PathKind>(kind);
  }
  return lp::PathKind::scope;
}

lp::Build build_in(const Json& json) {
  lp::Build build;
  for (const auto compiler : {lp::Build::gcc, lp::Build::clang, lp::Build::msvc}) {
    if (json.value("compiler", "") == lp::Build{compiler}.compiler_name())
      build.compiler = compiler;
  }
  for (const auto sanitizer :
       {lp::Build::address, lp::Build::thread, lp::Build::memory, lp::Build::undefined}) {
    if (json.value("sanitizer", "") == lp::Build{{}, 0, false, sanitizer}.sanitizer_name())
      build.sanitizer = sanitizer;
  }
  read(json, "version", build.version);
  read(json, "optimized", build.is_optimised);
  return build;
}

lp::VariantData variant_in(const Json& json) {
  lp::VariantData variant;
  lp::Times& times = variant.times;
  times.first_ticks = lp::unknown_ticks;
  read(json, "id", variant.id);
  read(json, "merged", variant.is_merged);
  read(json, "calls", times.calls);
  read(json, "total_ticks", times.total_ticks);
  read(json, "self_ticks", times.self_ticks);
  read(json, "min_ticks", times.min_ticks);
  read(json, "max_ticks", times.max_ticks);
  read(json, "first_ticks", times.first_ticks);
  read(json, "first_begin_ticks", times.first_begin_ticks);
  read(json, "squared_ticks", times.squared_ticks);
  variant.call_cost = cost_in(member(json, "call_cost"));
  variant.total_cost = cost_in(member(json, "total_cost"));
  read(json, "call_items", variant.call_items);
  read(json, "total_items", variant.total_items);
  read(json, "op", variant.op);
  read(json, "kernel", variant.kernel);
  read(json, "attributes", variant.attributes);
  read(json, "problem", variant.problem);
  read(json, "weights_identity", variant.weights_identity);
  for (const Json& input : member(json, "inputs")) {
    if (variant.input_count < lp::max_shown_inputs)
      variant.inputs[variant.input_count++] = shape_from(input);
  }
  variant.output = shape_from(member(json, "output"));
  return variant;
}

void read_parts(const Json& json, lp::PathData& path, std::size_t pool_count) {
  for (const Json& variant : member(json, "variants")) path.variants.push_back(variant_in(variant));
  require(path.variants.size() <= UINT16_MAX, "a path has too many variants");
  for (const Json& pair : member(json, "histogram")) {
    require(pair.at(0).is_number_unsigned() && pair.at(1).is_number_unsigned() &&
                pair.at(0) < lp::Buckets::count,
            "there is no such bucket");
    path.histogram.push_back({pair.at(0), pair.at(1)});
  }
  for (const Json& step : member(json, "place")) {
    auto& place = path.place.push_back({step.value("name", ""), lp::no_index, kind_in(step)});
    read(step, "index", place.index);
  }
  refuse_deep_calls(path.place.size());
  for (const Json& use : member(json, "pools")) {
    lp::PoolRecord& pool = path.pools.push_back({});
    read(use, "pool", pool.pool);
    require(pool.pool < pool_count, "a path names a pool that is not there");
    read(use, "allocated_bytes", pool.allocated_bytes);
    read(use, "freed_bytes", pool.freed_bytes);
    read(use, "allocations", pool.allocations);
    read(use, "peak_bytes", pool.peak_bytes);
    read(use, "allocating_steps", pool.allocating_steps);
  }
}

lp::PathData path_in(const Json& json, std::size_t pool_count) {
  lp::PathData path;
  path.kind = kind_in(json);
  path.build = build_in(member(json, "build"));
  read(json, "id", path.id);
  read(json, "parent", path.parent_id);
  read(json, "name", path.name);
  read(json, "index", path.index);
  read(json, "op", path.op);
  read(json, "file", path.file);
  read(json, "line", path.line);
  read(json, "open", path.is_open);
  read(json, "open_since_ticks", path.open_since_ticks);
  read(json, "nested_calls", path.nested_calls);
  read(json, "track", path.track);
  read(json, "deadline_ticks", path.deadline_ticks);
  read(json, "missed_deadlines", path.missed_deadlines);
  const Json& team = member(json, "team");
  read(team, "rounds", path.team.rounds);
  read(team, "joins", path.team.joins);
  read(team, "ticks", path.team.ticks);
  read(team, "critical_ticks", path.team.critical_ticks);
  const Json& counter = member(json, "counter");
  read(counter, "samples", path.counter.samples);
  read(counter, "last_ticks", path.counter.last_ticks);
  read(counter, "last", path.counter.last);
  read(counter, "min", path.counter.min);
  read(counter, "max", path.counter.max);
  read(counter, "sum", path.counter.sum);
  // No variant of a counter is written, and its samples refer to one.
  if (path.kind == lp::PathKind::counter) path.variants.push_back({}).id = path.id;
  read_parts(json, path, pool_count);
  return path;
}

// An event's path and variant, by the id that a file has for them.
class Places {
 public:
  explicit Places(const lp::TrackData& track) {
    for (std::uint32_t path = 0; path < track.paths.size(); ++path) {
      const auto& variants = track.paths[path].variants;
      for (std::size_t i = 0; i < variants.size(); ++i)
        variants_[variants[i].id] = {0, 0, path, static_cast<std::uint16_t>(i)};
      paths_[track.paths[path].id] = {0, 0, path, 0, true};
    }
  }

  // Null if there is none.
  const lp::Event* find(std::uint32_t id, bool is_open) const {
    const auto& places = is_open ? paths_ : variants_;
    const auto found = places.find(id);
    return found == places.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<std::uint32_t, lp::Event> variants_;
  std::unordered_map<std::uint32_t, lp::Event> paths_;
};

void read_paths(const Json& json, lp::TrackData& track, std::size_t pool_count) {
  std::unordered_map<std::uint32_t, std::uint32_t> positions;
  std::vector<std::size_t> depths;
  for (const Json& entry : member(json, "paths")) {
    lp::PathData& path = track.paths.push_back(path_in(entry, pool_count));
    if (path.parent_id != 0) {
      const auto parent = positions.find(path.parent_id);
      require(
          parent != positions.end() && track.paths[parent->second].kind != lp::PathKind::counter,
          "a path has no parent");
      path.parent = parent->second;
    }
    require(path.kind != lp::PathKind::adopted || path.parent != lp::none || !path.place.empty(),
            "an adoption stands for nothing");
    positions[path.id] = lp::count_of(track.paths) - 1;
    depths.push_back(path.parent == lp::none ? 1 : depths[path.parent] + 1);
    refuse_deep_calls(depths.back());
  }
}

void read_kept_steps(const Json& json, lp::TrackData& track) {
  const Places places(track);
  for (const Json& entry : json) {
    std::uint32_t id = 0;
    read(entry, "path", id);
    const lp::Event* place = places.find(id, true);
    require(place != nullptr, "a kept step has no path");
    lp::KeptStep& step = track.kept_steps.push_back({place->path});
    read(entry, "number", step.number);
    read(entry, "begin_ticks", step.begin_ticks);
    read(entry, "ticks", step.ticks);
    read(entry, "deadline_ticks", step.deadline_ticks);
    read(entry, "whole", step.is_whole);
    for (const Json& event : member(entry, "events")) {
      require(event.size() == 3 &&
                  std::all_of(event.begin(), event.end(), std::mem_fn(&Json::is_number_unsigned)),
              "a kept event is no three numbers");
      place = places.find(event.at(0), false);
      require(place != nullptr &&
                  (place->path == step.path || lp::is_inside(track, place->path, step.path)),
              "a kept event has no path");
      step.events.push_back({event.at(1), event.at(2), place->path, place->variant});
    }
  }
}

void read_track(const Json& json, lp::ProfileData& profile) {
  const std::string kind = json.value("kind", "");
  if (kind != "thread" && kind != "stream" && kind != "warps") return;  // of a later release
  lp::TrackData& track = profile.tracks.push_back({});
  track.kind = kind == "thread"   ? lp::TrackKind::thread
               : kind == "stream" ? lp::TrackKind::stream
                                  : lp::TrackKind::warps;
  read(json, "id", track.id);
  require(track.id < lp::first_named_line, "a track's id is too large");
  read(json, "name", track.name);
  read(json, "index", track.name_index);
  read(json, "device", track.device);
  read(json, "launcher", track.launcher);
  read(json, "system_id", track.system_id);
  read(json, "main", track.is_main);
  read(json, "shared", track.is_shared);
  read_paths(json, track, profile.pools.size());
  read_kept_steps(member(json, "kept_steps"), track);
}

void read_device(const Json& json, const Json& environment, lp::DeviceData& device) {
  read(json, "index", device.index);
  read(json, "scopes", device.scopes);
  read(json, "host_ticks", device.host_ticks);
  read(json, "busy_ticks", device.busy_ticks);
  read(json, "first_launch_ticks", device.first_launch_ticks);
  read(json, "last_end_ticks", device.last_end_ticks);
  read(json, "empty_pair_ticks", device.empty_pair_ticks);
  const auto fact = [&](const char* key) {
    return environment.value("gpu" + std::to_string(device.index) + '_' + key, "");
  };
  const auto number = [&](const char* key) {
    return lp::whole_number(lp::text_of(fact(key))).value();
  };
  device.name = fact("name");
  device.memory_bytes = number("memory_bytes");
  device.peak_bytes_per_s = number("peak_bytes_per_s");
  device.peak_fp32_flop_per_s = number("peak_fp32_flop_per_s");
}

layerprof::Peaks peaks_in(const Json& json) {
  layerprof::Peaks peaks;
  read(json, "flop_per_s", peaks.flop_per_s);
  read(json, "bytes_per_s", peaks.bytes_per_s);
  read(json, "threads", peaks.threads);
  read(json, "all_flop_per_s", peaks.all_flop_per_s);
  read(json, "all_bytes_per_s", peaks.all_bytes_per_s);
  read(json, "cache_bytes", peaks.cache_bytes);
  read(json, "cache_bytes_per_s", peaks.cache_bytes_per_s);
  read(json, "origin", peaks.origin);
  return peaks;
}

lp::ClockData clock_in(const Json& json) {
  lp::ClockData clock;
  read(json, "name", clock.name);
  read(json, "fallback", clock.is_fallback);
  read(json, "rate_unknown", clock.is_rate_unknown);
  read(json, "ticks_per_second", clock.ticks_per_second);
  read(json, "resolution_ticks", clock.resolution_ticks);
  read(json, "scope_cost_milliticks", clock.scope_cost_milliticks);
  read(json, "taken_ticks", clock.taken_ticks);
  read(json, "taken_unix_ns", clock.taken_unix_ns);
  require(clock.ticks_per_second != 0, "its clock has no rate");
  return clock;
}

Statistics statistics_in(const Json& json) {
  std::uint64_t format = 0;
  read(json, "format", format);
  require(format != 0, "they name no format");
  if (format > lp::file_format_version)
    throw Failure("it has format " + std::to_string(format) + ", and this layerprof reads up to " +
                  std::to_string(lp::file_format_version) + "; use a later one");

  Statistics statistics;
  lp::ProfileData& profile = statistics.profile;
  profile.clock = clock_in(member(json, "clock"));
  profile.peaks = peaks_in(member(json, "peaks"));
  read(member(json, "clock"), "origin_ticks", statistics.origin_ticks);
  read(json, "program", profile.program);
  read(json, "process_id", profile.process_id);
  read(json, "warmup_steps", profile.schedule.warmup_steps);
  read(json, "sample_every", profile.schedule.sample_every);
  read(json, "dropped_events", profile.dropped_events);
  read(json, "device_problem", profile.device_problem);
  for (const auto& fact : member(json, "environment").items())
    profile.environment.push_back({fact.key(), fact.value()});
  for (std::size_t kind = 0; kind < lp::incident_kinds; ++kind)
    read(member(json, "incidents"), lp::text_for(static_cast<lp::Incident>(kind)).key,
         profile.incidents[kind]);
  for (const Json& device : member(json, "devices"))
    read_device(device, member(json, "environment"), profile.devices.push_back({}));
  for (const Json& entry : member(json, "pools")) {
    lp::PoolData& pool =
        profile.pools.push_back({entry.value("name", ""), entry.value("counter", "")});
    read(entry, "used_bytes", pool.used_bytes);
    read(entry, "peak_bytes", pool.peak_bytes);
  }
  for (const Json& track : member(json, "tracks")) read_track(track, profile);
  return statistics;
}

// A hosted writer's order is the right one, and cannot always be told from the times alone.
void put_in_order(lp::TrackData& track) {
  const auto begins_before = [](const lp::Event& a, const lp::Event& b) {
    return a.begin_ticks < b.begin_ticks;
  };
  std::stable_sort(track.off_stack_events.begin(), track.off_stack_events.end(), begins_before);
  if (track.kind == lp::TrackKind::warps ||
      std::is_sorted(track.events.begin(), track.events.end(), begins_before))
    return;
  const auto rank = [&track](const lp::Event& event) {
    return std::tuple(event.begin_ticks, lp::is_call(track, event) ? ~event.ticks() : UINT64_MAX,
                      event.path);
  };
  std::sort(track.events.begin(), track.events.end(),
            [&](const lp::Event& a, const lp::Event& b) { return rank(a) < rank(b); });
}

// A warp has a line to itself, numbered by its device, its multiprocessor and itself.
bool is_on(const lp::TrackData& track, const TraceEvent& event, std::uint64_t line, bool is_async) {
  if (track.kind == lp::TrackKind::warps) return lp::device_of_warp_line(line) == track.device;
  if (lp::is_warp_line(line)) return false;
  return track.id == (line >= lp::first_named_line || (is_async && event.from_track != 0)
                          ? event.from_track
                          : line);
}

lp::Origin origin_on(const lp::TrackData& track, std::uint64_t line, std::uint32_t from_track,
                     std::uint64_t from_ticks) {
  if (track.kind != lp::TrackKind::warps)
    return {from_ticks, from_track, 0, 0, from_track != track.id};
  return {from_ticks, from_track, static_cast<std::uint16_t>(line >> 8),
          static_cast<std::uint8_t>(line), false};
}

}  // namespace

Statistics read_statistics(const std::string& json) {
  try {
    Statistics statistics = statistics_in(Json::parse(json));
    statistics.profile.clock.has_spread = json.find("\"squared_ticks\"") != std::string::npos;
    return statistics;
  } catch (const Json::exception& error) {
    const std::string message = error.what();
    throw Failure("its statistics are damaged: " +
                  lp::elided(lp::printable(message.substr(message.find(']') + 2)), 120, "..."));
  }
}

void add_events(Statistics& statistics, const EventList& list) {
  lp::ProfileData& profile = statistics.profile;
  const auto ticks_at = [&](std::int64_t ns) {
    return statistics.origin_ticks +
           lp::ns_to_ticks(static_cast<std::uint64_t>(lp::larger<std::int64_t>(ns, 0)),
                           profile.clock.ticks_per_second);
  };
  std::vector<std::uint64_t> line_numbers;
  line_numbers.reserve(list.lines.size());
  for (const TraceLine& line : list.lines)
    line_numbers.push_back(lp::whole_number(lp::text_of(line.thread)).value());

  profile.dropped_events += list.dropped;
  for (lp::TrackData& track : profile.tracks) {
    const Places places(track);
    for (const TraceEvent& source : list.events) {
      const EventKind& kind = list.kinds[source.kind];
      const std::uint64_t line = line_numbers[source.line];
      const lp::Event* place = is_on(track, source, line, kind.is_async)
                                   ? places.find(kind.variant_id, kind.is_open)
                                   : nullptr;
      if (place == nullptr || kind.is_kept || kind.is_sample == lp::is_call(track, *place))
        continue;

      lp::Event event = *place;
      event.begin_ticks = ticks_at(source.begin_ns);
      event.payload = kind.is_sample
                          ? static_cast<std::uint64_t>(source.payload)
                          : ticks_at(source.begin_ns + source.payload) - event.begin_ticks;
      const bool is_off_stack = lp::is_off_stack(track.paths[event.path].kind);
      if (source.from_track != 0 && !is_off_stack)
        event.origin = origin_on(track, line, source.from_track, ticks_at(source.from_ns));
      (is_off_stack ? track.off_stack_events : track.events).push_back(event);
    }
    put_in_order(track);
  }
}

}  // namespace cli
