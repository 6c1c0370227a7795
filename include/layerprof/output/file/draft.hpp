// The draft of a file: its statistics as text, and its events. The live trees are spelled straight
// into it, with no heap, and it is written once all of them have been read. A slow disk thus cannot
// put time between the statistics and the events.
#pragma once

#include "layerprof/base/display.hpp"
#include "layerprof/os/paged_list.hpp"
#include "layerprof/output/file/record_json.hpp"
#include "layerprof/profile/reading.hpp"

LAYERPROF_COLD_BEGIN

using TextJson = JsonWriter<TextSink>;

// Text that grows at its end, and is referred to by position.
class DraftText {
 public:
  struct Part {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  // Adds what put(sink) writes.
  template <class Put>
  LAYERPROF_INLINE Part add(const Put& put) {
    return add(&put,
               [](const void* any, TextSink& sink) { (*static_cast<const Put*>(any))(sink); });
  }

  // Adds what put(json) writes to the list under `key`, which is the last member of the object that
  // the text ends with. The list is begun if it is not that yet.
  template <class Put>
  LAYERPROF_INLINE void add_item(const char* key, const char* brackets, const Put& put) {
    reopen_list(key, brackets[0]);
    add([&put](TextSink& sink) {
      TextJson json(sink);
      put(json);
    });
    const char ends[] = {brackets[1], '}'};
    write({ends, sizeof ends});
  }

  // For an item of an array that is the last member already. It is spelled with its comma, and with
  // the two brackets that end the array and the object.
  LAYERPROF_INLINE void add_next_item(Text spelled) {
    bytes_.truncate(size() - 2);
    bytes_.append(spelled.data, spelled.size);
  }

  // Begins an object for add_item(), with the members that put(json) writes.
  template <class Put>
  LAYERPROF_INLINE Part add_object(const Put& put) {
    list_key_ = nullptr;
    return add([&put](TextSink& sink) {
      TextJson json(sink);
      json.object(nullptr, [&] { put(json); });
    });
  }

  LAYERPROF_NOINLINE void write(Text text) { bytes_.append(text.data, text.size); }
  std::size_t size() const noexcept { return bytes_.size(); }
  LAYERPROF_INLINE Text operator[](Part part) const noexcept {
    return {bytes_.begin() + part.begin, part.end - part.begin};
  }

 private:
  LAYERPROF_NOINLINE Part add(const void* context, void (*put)(const void*, TextSink&)) {
    const std::size_t begin = size();
    const AnyOutput output = AnyOutput::to(*this);
    char buffer[512];
    TextSink sink(output, buffer, sizeof buffer);
    put(context, sink);
    sink.flush();
    return {begin, size()};
  }

  LAYERPROF_NOINLINE void reopen_list(const char* key, char bracket) {
    const bool is_begun = list_key_ != nullptr && text_of(list_key_) == text_of(key);
    bytes_.truncate(size() - (is_begun ? 2 : 1));
    write(text_of(","));
    if (is_begun) return;
    const Text pieces[] = {text_of("\""), text_of(key), text_of("\":"), {&bracket, 1}};
    for (const Text piece : pieces) write(piece);
    list_key_ = key;
  }

  List<char> bytes_{&in_pages};
  const char* list_key_ = nullptr;
};

// All of an event but its times and its value is the same for each call of a variant.
struct DraftVariant {
  std::uint32_t id = 0;
  DraftText::Part event_tail;
};

struct DraftPath {
  std::uint32_t id = 0;
  std::uint32_t parent = none;
  PathKind kind = PathKind::scope;
  bool is_used = false;  // it has figures, or after tidy() a path under it has
  std::uint64_t open_since_ticks = not_open;
  std::size_t first_variant = 0;  // among the track's
  DraftText::Part object;         // in the statistics
  DraftText::Part name;           // as its events spell it
  DraftText::Part open_event_tail;
  Text op;
  Text interval_track;
  bool has_variants = false;
  bool has_histogram = false;
};

struct DraftTrack : TrackSpec {
  const DraftVariant& variant_of(std::uint32_t path, std::size_t position) const noexcept {
    return variants[paths[path].first_variant + position];
  }

  std::uint32_t id = 0;
  DraftText::Part object;  // in the statistics, still without its paths
  DraftText::Part name;    // as its lane is named
  List<DraftPath> paths{&in_pages};
  List<DraftVariant> variants{&in_pages};
  List<Event> events{&in_pages};
  List<Event> off_stack_events{&in_pages};
  List<MissedStepData> kept_steps{&in_pages};
};

// It borrows its texts: from the recorder's names, which last, or from a profile.
struct FileDraft : RunRecord<Text> {
  bool has_statistics = true;
  const Peaks* peaks = nullptr;
  const Peaks* gpu_peaks = nullptr;
  DraftText statistics;
  DraftText run_lists;  // an object with the environment, the devices and the like
  DraftText event_texts;
  List<DraftTrack> tracks{&in_pages};
};

// These make it the target of a reading.
inline void start_reading(FileDraft& draft, const RunRecord<Text>& run, WithEvents with_events) {
  static_cast<RunRecord<Text>&>(draft) = run;
  draft.has_statistics = with_events != WithEvents::only;
  draft.run_lists.add_object([](TextJson& json) { write_format(json); });
}

template <class Record>
LAYERPROF_INLINE void add_to_list(DraftText& text, const char* key, const Record& record) {
  text.add_item(key, "[]", [&](TextJson& json) {
    json.object(nullptr, [&] { write_members(json, record); });
  });
}

inline void add_record(FileDraft& draft, const FactRecord<Text>& fact) {
  draft.run_lists.add_item("environment", "{}", [&fact](TextJson& json) {
    TextSink& sink = json.next();
    const auto put_string = [&sink](Text text) { TextJson(sink).string(nullptr, text); };
    put_string(fact.key);
    sink.put(":");
    put_string(fact.value);
  });
}

template <class AnyString>
void add_record(FileDraft& draft, const DeviceRecord<AnyString>& device) {
  add_to_list(draft.run_lists, "devices", device);
}

template <class AnyString>
void add_record(FileDraft& draft, const MemoryPoolRecord<AnyString>& pool) {
  add_to_list(draft.run_lists, "pools", pool);
}

template <class AnyString>
void add_record(FileDraft& draft, const TraitRecord<AnyString>& trait) {
  add_to_list(draft.run_lists, "traits", trait);
}

inline void add_record(FileDraft& draft, const RemarkRecord& remark) {
  draft.run_lists.add_item("remarks", "[]",
                           [&](TextJson& json) { json.string(nullptr, remark.sentence); });
}

template <class AnyString>
void add_record(FileDraft& draft, const TrackRecord<AnyString>& record) {
  DraftTrack& track = draft.tracks.emplace_back();
  static_cast<TrackSpec&>(track) = record;
  track.id = record.id;
  track.object = draft.statistics.add_object([&](TextJson& json) { write_members(json, record); });
  track.name = draft.event_texts.add([&](TextSink& sink) {
    put_track_name(sink, record, [](TextSink& out, Text name) { put_escaped(out, name); });
  });
}

LAYERPROF_NOINLINE inline void put_ids(TextSink& sink, std::uint32_t process_id,
                                       std::uint32_t lane) {
  sink.put(",\"pid\":");
  sink.put_unsigned(process_id);
  sink.put(",\"tid\":");
  sink.put_unsigned(lane);
}

// Of an event of the latest path, up to its arguments. Warps and calls that are on no stack get
// their lanes only as they are written.
LAYERPROF_NOINLINE inline void put_event_tail(TextSink& sink, const FileDraft& draft,
                                              std::uint32_t id) {
  const DraftTrack& track = draft.tracks.back();
  const DraftPath& path = track.paths.back();
  if (!is_off_stack(path.kind)) {
    sink.put(path.kind == PathKind::counter ? R"(,"ph":"C")" : R"(,"ph":"X")");
    if (track.kind == TrackKind::kernels) {
      sink.put(is_kernel(path.kind) ? R"(,"cat":"kernel")" : R"(,"cat":"replay")");
    } else if (path.kind == PathKind::step) {
      sink.put(R"(,"cat":"step")");
    }
    if (track.kind != TrackKind::warps) put_ids(sink, draft.process_id, track.id);
  }
  sink.put(R"(,"name":")");
  sink.put(draft.statistics[path.name]);
  sink.put(R"(","v":)");
  sink.put_unsigned(id);
}

template <class AnyString>
void add_record(FileDraft& draft, const PathRecord<AnyString>& record) {
  DraftTrack& track = draft.tracks.back();
  DraftPath& path = track.paths.push_back({record.id,
                                           none,
                                           record.kind,
                                           has_own_figures(record),
                                           record.open_since_ticks,
                                           track.variants.size(),
                                           {},
                                           {},
                                           {},
                                           text_of(record.op),
                                           text_of(record.track)});
  path.name = draft.statistics.add([&](TextSink& sink) {
    put_escaped(sink, text_of(record.name));
    StepTag{record.setting, record.is_unsplit}.put_after_name(sink);
    put_index(sink, record.index);
  });
  if (record.open_since_ticks != not_open) {
    path.open_event_tail = draft.event_texts.add([&](TextSink& sink) {
      put_event_tail(sink, draft, record.id);
      sink.put(R"(,"args":{"open":true}})");
    });
  }
  if (draft.has_statistics)
    path.object = draft.statistics.add_object([&](TextJson& json) { write_members(json, record); });
}

// Adds what put(json) writes to a list of the latest path.
template <class Put>
LAYERPROF_INLINE void add_to_path(FileDraft& draft, const char* key, const char* brackets,
                                  const Put& put) {
  if (!draft.has_statistics) return;
  draft.statistics.add_item(key, brackets, put);
  draft.tracks.back().paths.back().object.end = draft.statistics.size();
}

template <class AnyString>
void add_record(FileDraft& draft, const VariantRecord<AnyString>& variant) {
  DraftPath& path = draft.tracks.back().paths.back();
  path.is_used |= variant.times.calls != 0;
  path.has_variants = true;
  const DraftText::Part tail = draft.event_texts.add([&](TextSink& sink) {
    put_event_tail(sink, draft, variant.id);
    if (path.kind == PathKind::counter) return sink.put(R"(,"args":{"value":)");  // which follows
    if (path.op.size != 0 || text_of(variant.op).size != 0 || text_of(variant.kernel).size != 0 ||
        variant.input_count != 0 || variant.output.has_value() || variant.call_items.has_value() ||
        known_fields(variant.call_cost) != 0) {
      sink.put(",");
      TextJson json(sink);
      json.object("args", [&] { write_slice_arguments(json, path.op, variant); });
    }
    sink.put("}");
  });
  draft.tracks.back().variants.push_back({variant.id, tail});
  if (path.kind == PathKind::counter) return;
  add_to_path(draft, "variants", "[]", [&](TextJson& json) {
    json.object(nullptr, [&] { write_members(json, variant, draft.clock.has_spread); });
  });
}

template <class AnyString>
void add_record(FileDraft& draft, const PlaceRecord<AnyString>& place) {
  add_to_path(draft, "place", "[]",
              [&](TextJson& json) { json.object(nullptr, [&] { write_members(json, place); }); });
}

inline void add_record(FileDraft& draft, const PoolRecord& pool) {
  draft.tracks.back().paths.back().is_used = true;
  add_to_path(draft, "pools", "[]",
              [&](TextJson& json) { json.object(nullptr, [&] { write_members(json, pool); }); });
}

inline void add_record(FileDraft& draft, const Weights& weights) {
  add_to_path(draft, "weights", "{}", [&](TextJson& json) {
    char key[max_number_bytes + 1];
    *write_integer(key, weights.identity) = '\0';
    json.number(key, weights.params);
  });
}

// Most of a periodic save's records are these, so all but a path's first are spelled by hand.
LAYERPROF_HOT inline void add_record(FileDraft& draft, const BucketRecord& bucket) {
  if (!draft.has_statistics) return;
  char item[3 * max_number_bytes + 8];
  char* end = write_integer(write_text(item, {",[", 2}), std::uint64_t{bucket.bucket});
  end = write_integer(write_text(end, {",", 1}), bucket.calls);
  if (bucket.typical_ticks != 0)
    end = write_integer(write_text(end, {",", 1}), bucket.typical_ticks);
  const auto size = static_cast<std::size_t>(write_text(end, {"]]}", 3}) - item);

  DraftPath& path = draft.tracks.back().paths.back();
  if (std::exchange(path.has_histogram, true)) {
    draft.statistics.add_next_item({item, size});
  } else {
    draft.statistics.add_item("histogram", "[]", [&](TextJson& json) {
      json.next().put({item + 1, size - 3});
    });
  }
  path.object.end = draft.statistics.size();
}

// As tidy() does for a profile. Paths keep their positions, and the writer passes over unused ones.
inline void tidy(FileDraft& draft) {
  for (DraftTrack& track : draft.tracks) {
    keep_slowest_steps(track);
    order_events(track, draft);
    for_each_event(track, [&track](const Event& event) { track.paths[event.path].is_used = true; });
    for (std::size_t i = track.paths.size(); i-- > 0;) {
      const DraftPath& path = track.paths[i];
      if (path.is_used && path.parent != none) track.paths[path.parent].is_used = true;
    }
  }
  draft.tracks.remove_if([](const DraftTrack& track) {
    bool is_used = false;
    for (const DraftPath& path : track.paths) is_used |= path.is_used;
    return !is_used;
  });
  sort_tracks(draft.tracks);
}

LAYERPROF_COLD_END
