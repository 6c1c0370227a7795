// How the names and shapes in records are spelled, alike in tables and traces. No heap.
#pragma once

#include "layerprof/base/sink.hpp"
#include "layerprof/profile/records.hpp"

LAYERPROF_INTERNAL_BEGIN

// put_name(sink, text) writes the part that the user chose.
template <class AnySink, class String, class PutName>
void put_track_name(AnySink& sink, const TrackRecord<String>& track, PutName put_name) {
  if (text_of(track.name).size != 0) {
    put_name(sink, text_of(track.name));
    put_index(sink, track.name_index);
  } else if (track.is_main) {
    sink.put("main");
  } else {
    sink.put(track.is_shared ? "short-lived threads " : "thread ");
    sink.put_unsigned(track.id);
  }
}

template <class AnySink, class String>
void put_inputs(AnySink& sink, const VariantRecord<String>& variant) {
  for (std::size_t i = 0; i < variant.input_count; ++i) {
    if (i != 0) sink.put(", ");
    sink.put(variant.inputs[i]);
  }
}

LAYERPROF_INTERNAL_END
