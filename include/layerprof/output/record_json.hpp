// How each record is spelled in a saved profile, which docs/file-format.md describes. No heap.
#pragma once

#include "layerprof/base/json.hpp"
#include "layerprof/profile/spelling.hpp"

LAYERPROF_INTERNAL_BEGIN

// Readers pass over keys that they do not know, so only a change of meaning needs a new version.
constexpr std::uint64_t file_format_version = 1;

template <class Json>
void write_format(Json& json) {
  json.number("format", file_format_version);
  json.string("version", text_of(LAYERPROF_VERSION_TEXT));
}

constexpr const char* kind_name(PathKind kind) noexcept {
  switch (kind) {
    case PathKind::step: return "step";
    case PathKind::launch: return "launch";
    case PathKind::adopted: return "adopted";
    case PathKind::async: return "async";
    case PathKind::async_step: return "async_step";
    case PathKind::interval: return "interval";
    case PathKind::duration: return "duration";
    case PathKind::function: return "function";
    case PathKind::other: return "other";
    case PathKind::counter: return "counter";
    default: return "scope";
  }
}

constexpr const char* kind_name(TrackKind kind) noexcept {
  switch (kind) {
    case TrackKind::stream: return "stream";
    case TrackKind::warps: return "warps";
    default: return "thread";
  }
}

template <class Json>
void write_cost(Json& json, const Cost& cost) {
  json.count("macs", cost.macs);
  json.count("other_ops", cost.other_ops);
  json.count("bytes", cost.bytes);
  json.count("params", cost.params);
}

// What a viewer shows of a slice.
template <class Json, class String>
void write_slice_arguments(Json& json, Text op, const VariantRecord<String>& variant) {
  const auto string_member = [&json](const char* key, auto put_value) {
    auto& sink = json.next(key);
    sink.put("\"");
    put_value(sink);
    sink.put("\"");
  };
  json.string_if_any("op", text_of(variant.op).size != 0 ? text_of(variant.op) : op);
  json.string_if_any("kernel", text_of(variant.kernel));
  json.string_if_any("attributes", text_of(variant.attributes));
  if (variant.input_count != 0)
    string_member("inputs", [&](auto& sink) { put_inputs(sink, variant); });
  if (variant.output.has_value())
    string_member("output", [&](auto& sink) { sink.put(variant.output); });
  write_cost(json, variant.call_cost);
  json.count("items", variant.call_items);
  json.string_if_any("problem", text_of(variant.problem));
}

template <class Json>
void write_shape(Json& json, const char* key, const Shape& shape) {
  if (shape == Shape::unknown()) return json.next(key).put("null");
  json.array(key, [&] {
    for (int axis = 0; axis < shape.rank(); ++axis) json.next().put_signed(shape[axis]);
  });
}

template <class Json, class String>
void write_members(Json& json, const TrackRecord<String>& track) {
  json.number("id", track.id);
  json.string("kind", text_of(kind_name(track.kind)));
  json.string_if_any("name", text_of(track.name));
  if (track.name_index != no_index) json.next("index").put_signed(track.name_index);
  if (track.kind != TrackKind::thread) {
    json.number("device", track.device);
    return json.number("launcher", track.launcher);
  }
  json.number("system_id", track.system_id);
  json.flag("main", track.is_main);
  json.flag("shared", track.is_shared);
}

template <class Json, class String>
void write_members(Json& json, const PathRecord<String>& path) {
  json.number("id", path.id);
  json.number("parent", path.parent_id);
  json.string("kind", text_of(kind_name(path.kind)));
  json.string("name", text_of(path.name));
  if (path.index != no_index) json.next("index").put_signed(path.index);
  json.string_if_any("op", text_of(path.op));
  json.string_if_any("file", text_of(path.file));
  if (path.line != 0) json.number("line", path.line);
  if (path.build.compiler != Build::unknown) {
    json.object("build", [&] {
      json.string("compiler", text_of(path.build.compiler_name()));
      json.number("version", path.build.version);
      json.flag("optimized", path.build.is_optimised);
      json.string_if_any("sanitizer", text_of(path.build.sanitizer_name()));
    });
  }
  if (path.deadline_ticks != 0) {
    json.number("deadline_ticks", path.deadline_ticks);
    json.number("missed_deadlines", path.missed_deadlines);
  }
  json.flag("open", path.is_open);
  if (path.open_since_ticks != not_open) json.number("open_since_ticks", path.open_since_ticks);
  if (path.nested_calls != 0) json.number("nested_calls", path.nested_calls);
  json.string_if_any("track", text_of(path.track));
  if (path.team.joins != 0) {
    json.object("team", [&] {
      json.number("rounds", path.team.rounds);
      json.number("joins", path.team.joins);
      json.number("ticks", path.team.ticks);
      json.number("critical_ticks", path.team.critical_ticks);
    });
  }
  if (path.kind != PathKind::counter) return;
  json.object("counter", [&] {
    json.number("samples", path.counter.samples);
    json.number("last_ticks", path.counter.last_ticks);
    json.real("last", path.counter.last);
    json.real("min", path.counter.min);
    json.real("max", path.counter.max);
    json.real("sum", path.counter.sum);
  });
}

template <class Json, class String>
void write_members(Json& json, const PlaceRecord<String>& place) {
  json.string("kind", text_of(kind_name(place.kind)));
  json.string("name", text_of(place.name));
  if (place.index != no_index) json.next("index").put_signed(place.index);
}

template <class Json>
void write_members(Json& json, const PoolRecord& pool) {
  json.number("pool", pool.pool);
  json.number("allocated_bytes", pool.allocated_bytes);
  json.number("freed_bytes", pool.freed_bytes);
  json.number("allocations", pool.allocations);
  json.number("peak_bytes", pool.peak_bytes);
  if (pool.allocating_steps != 0) json.number("allocating_steps", pool.allocating_steps);
}

template <class Json, class String>
void write_members(Json& json, const VariantRecord<String>& variant) {
  const Times& times = variant.times;
  json.number("id", variant.id);
  json.flag("merged", variant.is_merged);
  json.number("calls", times.calls);
  json.number("total_ticks", times.total_ticks);
  json.number("self_ticks", times.self_ticks);
  json.number("min_ticks", times.min_ticks);
  json.number("max_ticks", times.max_ticks);
  if (times.first_ticks != unknown_ticks) json.number("first_ticks", times.first_ticks);
  json.number("first_begin_ticks", times.first_begin_ticks);
  if (known_fields(variant.call_cost) != 0) {
    json.object("call_cost", [&] { write_cost(json, variant.call_cost); });
  }
  if (known_fields(variant.total_cost) != 0) {
    json.object("total_cost", [&] { write_cost(json, variant.total_cost); });
  }
  json.count("call_items", variant.call_items);
  json.count("total_items", variant.total_items);
  json.string_if_any("op", text_of(variant.op));
  json.string_if_any("kernel", text_of(variant.kernel));
  if (variant.input_count != 0) {
    json.array("inputs", [&] {
      for (std::size_t i = 0; i < variant.input_count; ++i) {
        write_shape(json, nullptr, variant.inputs[i]);
      }
    });
  }
  if (variant.output.has_value()) write_shape(json, "output", variant.output);
  json.string_if_any("attributes", text_of(variant.attributes));
  if (variant.weights_identity != 0) json.number("weights_identity", variant.weights_identity);
  json.string_if_any("problem", text_of(variant.problem));
}

LAYERPROF_INTERNAL_END
