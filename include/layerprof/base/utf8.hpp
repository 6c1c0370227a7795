// Reads names, which can hold any bytes, as characters.
#pragma once

#include "layerprof/base/text.hpp"

LAYERPROF_INTERNAL_BEGIN

struct Character {
  char32_t code;
  Text bytes;            // valid UTF-8: U+FFFD in place of a bad byte
  std::size_t consumed;  // of the input
};

// The character at `position`, which must be inside the text.
constexpr Character character_at(Text text, std::size_t position) noexcept {
  const char* start = text.data + position;
  const auto lead = static_cast<unsigned char>(*start);
  if (lead < 0x80) return {lead, {start, 1}, 1};

  constexpr Character bad_byte{0xFFFD, text_of("\xEF\xBF\xBD"), 1};
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || size > text.size - position) return bad_byte;
  char32_t code = lead & (0xFFU >> (size + 1));
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(start[i]);
    if ((next & 0xC0) != 0x80) return bad_byte;
    code = code << 6 | (next & 0x3FU);
  }
  const bool is_overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (is_overlong || is_surrogate || code > 0x10FFFF) return bad_byte;
  return {code, {start, size}, size};
}

template <class Visit>
void for_each_character(Text text, Visit visit) {
  for (std::size_t position = 0; position < text.size;) {
    const Character character = character_at(text, position);
    position += character.consumed;
    visit(character);
  }
}

struct CodeRange {
  char32_t first, last;
};

template <std::size_t Count>
constexpr bool is_among(char32_t code, const CodeRange (&ranges)[Count]) noexcept {
  bool found = false;
  for (const CodeRange& range : ranges) found |= code >= range.first && code <= range.last;
  return found;
}

// What a terminal would act on, or what would reorder or break the line.
constexpr bool is_control(char32_t code) noexcept {
  if (code < 0xA0) return code < 0x20 || code >= 0x7F;
  return is_among(code, {{0x200E, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}});
}

// Terminal cells, by the main blocks of Unicode's combining marks and East Asian Width.
constexpr std::size_t cell_width(char32_t code) noexcept {
  if (code < 0x300) return 1;
  // clang-format off
  const bool combines = is_among(code, {
      {0x0300, 0x036F}, {0x0483, 0x0489}, {0x0591, 0x05BD}, {0x064B, 0x065F}, {0x0E34, 0x0E3A},
      {0x0E47, 0x0E4E}, {0x1160, 0x11FF}, {0x1AB0, 0x1AFF}, {0x1DC0, 0x1DFF}, {0x200B, 0x200D},
      {0x20D0, 0x20FF}, {0x3099, 0x309A}, {0xFE00, 0xFE0F}, {0xFE20, 0xFE2F}, {0xFEFF, 0xFEFF}});
  const bool is_wide = is_among(code, {
      {0x1100, 0x115F}, {0x26A1, 0x26A1}, {0x2705, 0x2705}, {0x274C, 0x274C}, {0x2B50, 0x2B50},
      {0x2E80, 0x303E}, {0x3041, 0x4DBF}, {0x4E00, 0xA4CF}, {0xAC00, 0xD7A3}, {0xF900, 0xFAFF},
      {0xFE30, 0xFE6F}, {0xFF01, 0xFF60}, {0xFFE0, 0xFFE6}, {0x1F300, 0x1F64F}, {0x1F680, 0x1F6FF},
      {0x1F900, 0x1FAFF}, {0x20000, 0x3FFFD}});
  // clang-format on
  if (combines) return 0;
  return is_wide ? 2 : 1;
}

constexpr char hex_digit(char32_t code, int position) noexcept {
  return "0123456789abcdef"[(code >> (4 * position)) & 0xF];
}

LAYERPROF_INTERNAL_END
