// Text for people: names made safe to print, their width, and numbers with units.
#pragma once

#include <string>

#include "layerprof/base/list.hpp"
#include "layerprof/base/sink.hpp"
#include "layerprof/base/utf8.hpp"

LAYERPROF_INTERNAL_BEGIN

inline std::string string_of(Text text) { return {text.data, text.size}; }

// Lets a Sink write to a string.
struct StringOutput {
  void write(Text text) { string.append(text.data, text.size); }
  std::string string;
};

// What put(sink) writes.
template <class Put>
std::string written(Put put) {
  StringOutput output;
  char buffer[2 * max_number_bytes];
  Sink<StringOutput> sink(output, buffer, sizeof buffer);
  put(sink);
  sink.flush();
  return std::move(output.string);
}

// Valid UTF-8 with control codes spelled out, as \x1b or \u202e.
inline std::string printable(const std::string& name) {
  std::string result;
  for_each_character(text_of(name), [&result](const Character& character) {
    if (!is_control(character.code)) {
      result.append(character.bytes.data, character.bytes.size);
      return;
    }
    const bool is_byte = character.code <= 0xFF;
    result += is_byte ? "\\x" : "\\u";
    for (int digit = is_byte ? 1 : 3; digit >= 0; --digit) {
      result += hex_digit(character.code, digit);
    }
  });
  return result;
}

inline std::string in_quotes(const std::string& name) { return '"' + printable(name) + '"'; }

// In terminal cells.
inline std::size_t width_of(const std::string& text) {
  std::size_t width = 0;
  for_each_character(text_of(text), [&](const Character& one) { width += cell_width(one.code); });
  return width;
}

// Cuts the middle out, between characters: names tend to differ at their ends.
inline std::string elided(const std::string& text, std::size_t max_width,
                          const std::string& ellipsis) {
  const std::size_t width = width_of(text);
  if (width <= max_width) return text;
  const std::size_t room = max_width > width_of(ellipsis) ? max_width - width_of(ellipsis) : 0;
  std::string head;
  std::string tail;
  std::size_t cells_before = 0;
  for_each_character(text_of(text), [&](const Character& character) {
    const std::size_t cells = cell_width(character.code);
    const bool starts_tail = cells != 0 && cells_before >= width - room / 2;
    if (cells_before + cells <= room - room / 2) {
      head.append(character.bytes.data, character.bytes.size);
    } else if (starts_tail || !tail.empty()) {
      tail.append(character.bytes.data, character.bytes.size);
    }
    cells_before += cells;
  });
  return head + ellipsis + tail;
}

template <class Value>
std::string formatted(char* (*write)(char*, Value), Value value) {
  char text[max_number_bytes];
  return {text, write(text, value)};
}

// Not std::to_string, whose table of digits g++ makes a symbol that stops a plugin from unloading.
template <class Integer>
std::string integer_text(Integer value) {
  return formatted<std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>>(
      write_integer, value);
}

inline std::string duration_text(std::uint64_t ns) {
  return formatted<std::uint64_t>(write_duration, ns);
}

inline std::string quantity_text(std::uint64_t count) {
  return formatted<std::uint64_t>(write_quantity, count);
}

// 1.61 MB
inline std::string bytes_text(std::uint64_t bytes) {
  return quantity_text(bytes) + (bytes < 1000 ? " B" : "B");
}

// With one decimal.
inline std::string decimal_text(double value) {
  return formatted<std::uint64_t>(write_fixed<1>, rounded(value * 10));
}

// 0.25, 11.5, 1.61 M
inline std::string rate_text(double rate) {
  if (rate > 0 && rate < 0.0095)
    return formatted<std::uint64_t>(write_fixed<4>, rounded(rate * 1e4));
  if (rate < 0.995) return formatted<std::uint64_t>(write_fixed<2>, rounded(rate * 100));
  return rate < 1e5 ? decimal_text(rate) : quantity_text(rounded(rate));
}

// 1,608,722
inline std::string grouped_text(std::uint64_t count) {
  std::string text = integer_text(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

// "1 step", "200 steps"
inline std::string counted(std::uint64_t count, const char* noun) {
  return grouped_text(count) + ' ' + noun + (count == 1 ? "" : "s");
}

// "block[3]"
inline std::string indexed_text(Text name, std::int64_t index) {
  return string_of(name) + (index == no_index ? "" : '[' + integer_text(index) + ']');
}

// Its end matters most.
inline std::string short_path(const std::string& path) {
  constexpr std::size_t most_width = 60;
  std::string text = printable(path);
  const bool is_cut = width_of(text) > most_width && text.find('/') != std::string::npos;
  while (width_of(text) > most_width && text.find('/') != std::string::npos)
    text.erase(0, text.find('/') + 1);
  return (is_cut ? ".../" : "") + elided(text, most_width, "...");
}

// "53.4 %"
inline std::string percent_text(double share) { return decimal_text(100 * share) + " %"; }

LAYERPROF_INTERNAL_END
