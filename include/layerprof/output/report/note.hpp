// A headline or a note of a report. Its rule keeps its name, whatever becomes of its words.
#pragma once

#include "layerprof/base/sentence.hpp"

LAYERPROF_COLD_BEGIN

struct Note {
  const char* rule;  // stays the same when the text is rewritten
  String text;
};

using Notes = List<Note>;

// Returns the note's text, for more to be filled in.
LAYERPROF_NOINLINE inline String& add_note(Notes& notes, const char* rule, const char* pattern,
                                           Terms terms = {}) {
  return notes.push_back({rule, sentence(pattern, terms)}).text;
}

// Of the notes from `first` on, keeps a few and counts the rest, so that they stay shorter than the
// table.
LAYERPROF_NOINLINE inline void keep_few(Notes& notes, std::size_t first, const char* noun) {
  const std::size_t end = first + 5;
  if (notes.size() <= end) return;
  const String rest = counted(notes.size() - end, noun);
  notes.truncate(end);
  add_note(notes, "more", "And {}.", {rest});
}

LAYERPROF_COLD_END
