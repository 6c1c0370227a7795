// Reads the small pieces of text in options and environment variables.
#pragma once

#include "layerprof/base/count.hpp"
#include "layerprof/base/display.hpp"
#include "layerprof/base/text.hpp"

LAYERPROF_COLD_BEGIN

// Calls visit(part) for each part that is not blank, trimmed.
template <class Visit>
void for_each_part(Text text, char separator, Visit visit) {
  std::size_t start = 0;
  for (std::size_t end = 0; end <= text.size; ++end) {
    if (end != text.size && text.data[end] != separator) continue;
    const Text part = trimmed({text.data + start, end - start});
    if (part.size != 0) visit(part);
    start = end + 1;
  }
}

// "decode:17" is {"decode", "17"}, and "17" is {"", "17"}.
struct Qualified {
  Text head;
  Text tail;
};

LAYERPROF_NOINLINE inline Qualified split_at_last_colon(Text text) noexcept {
  std::size_t after = text.size;
  while (after > 0 && text.data[after - 1] != ':') --after;
  return {trimmed({text.data, after == 0 ? 0 : after - 1}),
          trimmed({text.data + after, text.size - after})};
}

// Parses a whole number. The result is unknown unless the text is all digits.
constexpr Count whole_number(Text typed) noexcept {
  const Text text = trimmed(typed);
  Count number = text.size == 0 ? Count{} : Count{0};
  for (std::size_t i = 0; i < text.size; ++i) {
    if (text.data[i] < '0' || text.data[i] > '9') return {};
    number = number * 10 + (text.data[i] - '0');
  }
  return number;
}

// Matches in any letter case, with * for any run of bytes and ? for one.
LAYERPROF_NOINLINE inline bool matches_glob(Text pattern, Text name) noexcept {
  std::size_t at = 0;
  std::size_t after_star = 0;  // where to try again, one byte further on in the name
  std::size_t star_matched_to = 0;
  for (std::size_t i = 0; i < name.size;) {
    const bool has_more = at < pattern.size;
    if (has_more && pattern.data[at] == '*') {
      after_star = ++at;
      star_matched_to = i;
    } else if (has_more &&
               (pattern.data[at] == '?' || to_lower(pattern.data[at]) == to_lower(name.data[i]))) {
      ++at;
      ++i;
    } else if (after_star != 0) {
      at = after_star;
      i = ++star_matched_to;
    } else {
      return false;
    }
  }
  while (at < pattern.size && pattern.data[at] == '*') ++at;
  return at == pattern.size;
}

// One glob for each alternative of TableOptions::match.
LAYERPROF_NOINLINE inline List<String> globs_of(const std::string& match) {
  List<String> globs;
  for_each_part(text_of(match), '|', [&globs](Text part) {
    const String glob = string_of(part);
    globs.push_back(glob.find_first_of("*?") == std::string::npos ? concat({'*', glob, '*'})
                                                                  : glob);
  });
  return globs;
}

LAYERPROF_NOINLINE inline bool mentions(const std::string& text, const char* patterns) {
  bool is_found = false;
  for (const std::string& glob : globs_of(patterns))
    is_found |= matches_glob(text_of(glob), text_of(text));
  return is_found;
}

LAYERPROF_COLD_END
