// A type's name and hash, from how the compiler spells a function's signature.
#pragma once

#include "layerprof/base/text.hpp"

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
