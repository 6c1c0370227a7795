// Writes strict JSON to a sink, with no heap.
#pragma once

#include "layerprof/base/cold.hpp"
#include "layerprof/base/count.hpp"
#include "layerprof/base/sink.hpp"
#include "layerprof/base/utf8.hpp"

LAYERPROF_COLD_BEGIN

// The inside of a JSON string. Control codes are escaped even where JSON allows them, so that the
// file is safe to show on a terminal.
template <class AnySink>
void put_escaped(AnySink& sink, Text text) {
  for_each_character(text, [&sink](const Character& character) {
    const char32_t code = character.code;
    if (code == '"' || code == '\\') sink.put("\\");
    if (!is_control(code)) return sink.put(character.bytes);
    const char escape[] = {
        '\\', 'u', hex_digit(code, 3), hex_digit(code, 2), hex_digit(code, 1), hex_digit(code, 0)};
    sink.put(Text{escape, sizeof escape});
  });
}

// Puts in the commas. Keys are the caller's own literals, and are not escaped.
template <class AnySink>
class JsonWriter {
 public:
  explicit JsonWriter(AnySink& sink) noexcept : sink_(sink) {}

  // Starts a member or an element, and gives the sink to write its value to.
  LAYERPROF_SHARED_BODY AnySink& next(const char* key = nullptr) {
    if (needs_comma_) sink_.put(",");
    needs_comma_ = true;
    if (key != nullptr) {
      sink_.put("\"");
      sink_.put(key);
      sink_.put("\":");
    }
    return sink_;
  }

  template <class Fill>
  void object(const char* key, Fill fill) {
    nest(key, "{", fill, "}");
  }
  template <class Fill>
  void array(const char* key, Fill fill) {
    nest(key, "[", fill, "]");
  }

  LAYERPROF_SHARED_BODY void number(const char* key, std::uint64_t value) {
    next(key).put_unsigned(value);
  }
  LAYERPROF_SHARED_BODY void flag(const char* key, bool value) {
    if (value) next(key).put("true");
  }
  // An unknown count is left out, and so are NaN and infinity, which JSON cannot spell.
  LAYERPROF_SHARED_BODY void count(const char* key, Count value) {
    if (value.has_value()) number(key, value.value());
  }
  LAYERPROF_SHARED_BODY void real(const char* key, Real value) {
    if (is_finite(value)) next(key).put_real(value);
  }
  LAYERPROF_SHARED_BODY void string(const char* key, Text value) {
    next(key).put("\"");
    put_escaped(sink_, value);
    sink_.put("\"");
  }
  LAYERPROF_SHARED_BODY void string_if_any(const char* key, Text value) {
    if (value.size != 0) string(key, value);
  }

 private:
  template <class Fill>
  void nest(const char* key, const char* opening, Fill fill, const char* closing) {
    next(key).put(opening);
    needs_comma_ = false;
    fill();
    sink_.put(closing);
    needs_comma_ = true;
  }

  AnySink& sink_;
  bool needs_comma_ = false;
};

LAYERPROF_COLD_END
