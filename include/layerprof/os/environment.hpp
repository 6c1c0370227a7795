// Reads environment variables as people type them: in any letter case, with spaces around.
#pragma once

#include "layerprof/base/text.hpp"
#include "layerprof/os/libc.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Not <cctype>, whose answers depend on the locale.
constexpr bool is_space(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr Text trimmed(Text text) noexcept {
  while (text.size > 0 && is_space(text.data[text.size - 1])) --text.size;
  while (text.size > 0 && is_space(text.data[0])) text = {text.data + 1, text.size - 1};
  return text;
}

constexpr bool is_word(Text typed, const char* word) noexcept {
  const Text text = trimmed(typed);
  if (text.size != text_of(word).size) return false;
  for (std::size_t i = 0; i < text.size; ++i) {
    if (to_lower(text.data[i]) != to_lower(word[i])) return false;
  }
  return true;
}

// Empty if it is not set.
inline Text environment_value(const char* variable) noexcept {
  const char* value = layerprof_getenv(variable);
  return value == nullptr ? Text{} : trimmed(text_of(value));
}

inline bool environment_says(const char* variable, const char* word) noexcept {
  return is_word(environment_value(variable), word);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
