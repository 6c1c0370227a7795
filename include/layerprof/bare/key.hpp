// Every name and kind of path as one type of three words. The image then holds one copy of
// the recorder, whatever the call sites pass, and they pass it in registers.
#pragma once

#include "layerprof/bare/declaration.hpp"
#include "layerprof/site/names.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Those of PathKind, and then what else a buffer holds.
enum class EntryKind : std::uint8_t {
  root = static_cast<std::uint8_t>(PathKind::root),
  other = static_cast<std::uint8_t>(PathKind::other),
  counter = static_cast<std::uint8_t>(PathKind::counter),
  sums = static_cast<std::uint8_t>(PathKind::duration) + 1,
  pool_use,
  step_count,
};

constexpr std::int32_t no_narrow_index = INT32_MIN;

// The kind, in the low bits, and this. A call site loads that in one instruction.
constexpr std::uint32_t has_cost_trait = 0x10;

struct Key {
  const char* name;  // lasts, and is terminated
  std::int32_t index;
  std::uint32_t traits;

  LAYERPROF_INLINE EntryKind kind() const noexcept {
    return static_cast<EntryKind>(traits % has_cost_trait);
  }
  LAYERPROF_INLINE bool has_cost() const noexcept { return traits >= has_cost_trait; }
};

template <class Kind>
constexpr std::uint32_t traits_of(Kind kind, bool has_cost = false) noexcept {
  return static_cast<std::uint32_t>(kind) | (has_cost ? has_cost_trait : 0);
}

constexpr std::int32_t narrow_index(std::int64_t index) noexcept {
  return index == no_index ? no_narrow_index : static_cast<std::int32_t>(index);
}

// The form of a Label's name. The name is copied once, into the caller's buffer; if that is full,
// its scopes go into (other). A Label made before there is a buffer refers to its text instead, and
// carries no details.
struct LabelName {
  Text text{unnamed().text};  // null if there was no room for it
  bool is_kept = true;        // or else it only refers to the text
  const DeclaredDetails* details = nullptr;

  HashedText spell() const noexcept { return {text, 0}; }
};

// A name's text, cut to what can be kept.
LAYERPROF_INLINE Text text_in(LiteralName name) noexcept { return text_of(name.c_string); }
LAYERPROF_INLINE Text text_in(LabelName name) noexcept {
  return name.text.data == nullptr ? text_of("(other)") : name.text;
}
LAYERPROF_NOINLINE inline Text text_in(SizedName name) noexcept {
  const Text text = utf8_prefix(name.text, max_name_bytes);
  std::size_t size = 0;
  while (size != text.size && text.data[size] != '\0') ++size;
  return {text.data, size};
}
LAYERPROF_NOINLINE inline Text text_in(CStringName name) noexcept {
  if (name.c_string == nullptr) return text_of("(unnamed)");
  std::size_t size = 0;
  while (size != max_name_bytes && name.c_string[size] != '\0') ++size;
  return {name.c_string, size};
}

// What a scope declares for itself, or else what its Label carries. Null if neither.
template <class Form, class Declared>
LAYERPROF_INLINE const DeclaredDetails* declared_in(
    [[maybe_unused]] Form name, [[maybe_unused]] const Declared& declared) noexcept {
  if constexpr (declares<Declared>) {
    return &declared;
  } else if constexpr (std::is_same_v<Form, LabelName>) {
    return name.details;
  } else if constexpr (is_indexed<Form> || is_numbered<Form>) {
    return declared_in(without_index(name), declared);
  } else {
    return nullptr;
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
