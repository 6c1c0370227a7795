// Borrowed text and its hash. <string_view> alone would use up scope.hpp's compile-time budget.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_DETAIL_BEGIN

// The index of a name that is not indexed.
constexpr std::int64_t no_index = INT64_MIN;

// A view of any bytes, with no terminating zero.
struct Text {
  const char* data = "";
  std::size_t size = 0;
};

struct HashedText {
  Text text;
  std::uint64_t hash;
};

LAYERPROF_DETAIL_END

LAYERPROF_INTERNAL_BEGIN

constexpr Text text_of(const char* c_string) noexcept {
#if defined(__GNUC__)
  return {c_string, __builtin_strlen(c_string)};
#else
  std::size_t size = 0;
  while (c_string[size] != '\0') ++size;
  return {c_string, size};
#endif
}

constexpr Text text_of(Text text) noexcept { return text; }

// For std::string, std::string_view and any type with data() and size().
template <class String>
constexpr auto text_of(const String& string) noexcept
    -> decltype(Text{string.data(), string.size()}) {
  return {string.data(), string.size()};
}

inline bool operator==(Text a, Text b) noexcept {
  return a.size == b.size && std::memcmp(a.data, b.data, a.size) == 0;
}

// Scrambles a word: each bit of the input flips about half the bits of the result.
constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9;
  return bits ^ (bits >> 32);
}

// Names are told apart by this hash alone. A literal can therefore be a constant at its call site,
// with no state to register, or to lose when a plugin unloads. The odds that any two of 10,000
// names share a hash, and so a row, are 3 in 10^12. The hash is never 0.
constexpr std::uint64_t hash_of(Text text) noexcept {
  std::uint64_t hash = mix(text.size + 1);
  for (std::size_t start = 0; start < text.size; start += 8) {
    std::uint64_t word = 0;
    for (std::size_t i = start; i < start + 8 && i < text.size; ++i) {
      word = word << 8 | static_cast<unsigned char>(text.data[i]);
    }
    hash = mix(hash ^ word);
  }
  return hash == 0 ? 1 : hash;
}

constexpr HashedText hashed(Text text) noexcept { return {text, hash_of(text)}; }

// Takes a macro argument as spelled in the source. If that is only plain string literals, as in
// "blk" "7", gives the hash of their contents; otherwise 0. Types cannot tell this:
// `flag ? "a" : "b"` is a char array too.
template <std::size_t Size>
constexpr std::uint64_t hash_if_literal(const char (&spelling)[Size]) noexcept {
  char contents[Size] = {};
  std::size_t size = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i + 1 < Size; ++i) {
    if (spelling[i] == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted && spelling[i] != '\\') {
      contents[size++] = spelling[i];
    } else if (spelling[i] != ' ') {
      return 0;
    }
  }
  return Size > 1 ? hash_of({contents, size}) : 0;
}

// The longest start of `text` that fits and does not end inside a UTF-8 character.
constexpr Text utf8_prefix(Text text, std::size_t max_bytes) noexcept {
  if (text.size <= max_bytes) return text;
  std::size_t size = max_bytes;
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it does not know a literal's size
  while (size > 0 && size + 3 > max_bytes && (text.data[size] & 0xC0) == 0x80) --size;
  return {text.data, size};
}

// These two avoid <cctype>, whose answers depend on the locale.
constexpr bool is_space(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr Text trimmed(Text text) noexcept {
  while (text.size > 0 && is_space(text.data[text.size - 1])) --text.size;
  while (text.size > 0 && is_space(text.data[0])) text = {text.data + 1, text.size - 1};
  return text;
}

// Compares as people type: in any letter case, and with spaces around.
constexpr bool is_word(Text typed, const char* word) noexcept {
  const Text text = trimmed(typed);
  if (text.size != text_of(word).size) return false;
  for (std::size_t i = 0; i < text.size; ++i) {
    if (to_lower(text.data[i]) != to_lower(word[i])) return false;
  }
  return true;
}

LAYERPROF_INTERNAL_END

LAYERPROF_DETAIL_BEGIN

// A hash that differs between types, and is the same in all modules that one compiler builds.
template <class... Types>
LAYERPROF_INLINE constexpr std::uint64_t type_hash() noexcept {
  return hash_of({LAYERPROF_FUNCTION_SIGNATURE, sizeof LAYERPROF_FUNCTION_SIGNATURE - 1});
}

template <class T>
LAYERPROF_INLINE constexpr auto signature_with() noexcept {
  return Text{LAYERPROF_FUNCTION_SIGNATURE, sizeof LAYERPROF_FUNCTION_SIGNATURE - 1};
}

// A type's name without namespaces or template arguments: "Linear" for net::Linear<4, 2>.
template <class T>
LAYERPROF_INLINE constexpr Text type_name() noexcept {
  // The type comes last, before "]" from g++ and clang and ">(void) noexcept" from MSVC.
  const Text signature = signature_with<T>();
  const char* text = signature.data;
  std::size_t end = signature.size - (text[signature.size - 1] == ']' ? 1 : 16);
  if (text[end - 1] == ')' || text[end - 2] == ')') return text_of("lambda");
  for (int depth = 0; depth != 0 || text[end - 1] == '>' || text[end - 1] == ' '; --end) {
    if (text[end - 1] == '>') ++depth;
    if (text[end - 1] == '<') --depth;
  }
  std::size_t start = end;
  while (text[start - 1] != ':' && text[start - 1] != ' ' && text[start - 1] != '<') --start;
  return {text + start, end - start};
}

LAYERPROF_DETAIL_END
