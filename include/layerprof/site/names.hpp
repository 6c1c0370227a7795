// The forms that a scope's name can take. A literal or a Label is recognised by one word, and a
// run-time string by its bytes. Each form has:
//
//   digest()        what it adds to the call's digest; 0 if its bytes have to be compared
//   matches(name)   that comparison, against the name of a path whose digest is equal
//   spell()         its text. The hash is 0 where it would have to be computed.
#pragma once

#include "layerprof/base/epoch_count.hpp"
#include "layerprof/cost/op_traits.hpp"
#include "layerprof/site/kinds.hpp"

LAYERPROF_DETAIL_BEGIN

constexpr std::size_t max_name_bytes = 1024;

// The runtime's own copy of a name, whose bytes follow it and are terminated. Only the count of
// steps changes once it is in the table of names.
struct Name {
  std::uint64_t hash = 0;
  Name* next_in_bucket = nullptr;
  Atomic<std::uint64_t> steps_begun{0};
  mutable EpochCount recorded_steps;
  std::uint32_t size = 0;
  bool is_whole = false;     // not cut at max_name_bytes
  bool is_c_string = false;  // whole, and with no zero byte inside

  LAYERPROF_INLINE const char* c_str() const noexcept {
    return reinterpret_cast<const char*>(this + 1);
  }
  LAYERPROF_INLINE Text text() const noexcept { return {c_str(), size}; }
};

LAYERPROF_INLINE Text text_of(const Name* name) noexcept {
  return name == nullptr ? Text{"", 0} : name->text();
}

// What a null name is recorded as.
LAYERPROF_INLINE constexpr HashedText unnamed() noexcept {
  constexpr HashedText name = hashed(text_of("(unnamed)"));
  return name;
}

struct LiteralName {
  std::uint64_t hash;
  const char* c_string;

  LAYERPROF_INLINE std::uint64_t digest() const noexcept { return hash; }
  LAYERPROF_INLINE static bool matches(const Name* /*name*/) noexcept { return true; }
  LAYERPROF_INLINE HashedText spell() const noexcept { return {text_of(c_string), hash}; }
};

struct CStringName {
  const char* c_string;

  LAYERPROF_INLINE static std::uint64_t digest() noexcept { return 0; }
  LAYERPROF_INLINE bool matches(const Name* name) const noexcept {
    return c_string != nullptr && name->is_c_string && std::strcmp(name->c_str(), c_string) == 0;
  }
  LAYERPROF_INLINE HashedText spell() const noexcept {
    return c_string == nullptr ? unnamed() : HashedText{text_of(c_string), 0};
  }
};

struct SizedName {
  Text text;

  LAYERPROF_INLINE static std::uint64_t digest() noexcept { return 0; }
  LAYERPROF_INLINE bool matches(const Name* name) const noexcept {
    return name->is_whole && name->text() == text;
  }
  LAYERPROF_INLINE HashedText spell() const noexcept { return {text, 0}; }
};

template <class Base>
struct IndexedName : Base {
  std::int64_t index;
};

// The recorder supplies the index.
template <class Base>
struct NumberedName : Base {};

template <class Form>
inline constexpr bool is_indexed = false;
template <class Base>
inline constexpr bool is_indexed<IndexedName<Base>> = true;

template <class Form>
inline constexpr bool is_numbered = false;
template <class Base>
inline constexpr bool is_numbered<NumberedName<Base>> = true;

template <class Form>
LAYERPROF_INLINE constexpr std::int64_t index_of([[maybe_unused]] const Form& name) noexcept {
  if constexpr (is_indexed<Form>) {
    return name.index;
  } else {
    return no_index;
  }
}

template <class Base>
LAYERPROF_INLINE constexpr Base without_index(const IndexedName<Base>& name) noexcept {
  return name;
}
template <class Base>
LAYERPROF_INLINE constexpr Base without_index(const NumberedName<Base>& name) noexcept {
  return name;
}

// The form of whatever the user gave as a name. Label has an overload of its own.
template <class Form, class = decltype(&Form::spell)>
LAYERPROF_INLINE constexpr Form name_form(Preferred /*rank*/, const Form& name) noexcept {
  return name;
}

// A buffer need not be terminated.
template <std::size_t Size>
LAYERPROF_PER_BUILD SizedName name_form(Preferred /*rank*/, const char (&buffer)[Size]) noexcept {
  const auto* end = static_cast<const char*>(std::memchr(buffer, '\0', Size));
  return {{buffer, end == nullptr ? Size : static_cast<std::size_t>(end - buffer)}};
}

// std::string, std::string_view and their like.
template <class String>
LAYERPROF_INLINE auto name_form(Preferred /*rank*/, const String& string) noexcept
    -> decltype(SizedName{{string.data(), static_cast<std::size_t>(string.size())}}) {
  const auto size = static_cast<std::size_t>(string.size());
  return {size == 0 ? Text{"", 0} : Text{string.data(), size}};
}

template <class T>
LAYERPROF_INLINE constexpr CStringName name_form(Fallback /*rank*/, const T& pointer) noexcept {
  static_assert(std::is_convertible_v<const T&, const char*>,
                "A name is a string, a layerprof::Label, indexed(name, i) or numbered(name).");
  return CStringName{pointer};  // nvcc 13 drops bare braces here
}

template <class T>
LAYERPROF_INLINE auto plain_name_form(const T& name) noexcept {
  const auto form = name_form(Preferred{}, name);
  using Form = std::remove_const_t<decltype(form)>;
  static_assert(!is_indexed<Form> && !is_numbered<Form>, "This name cannot take an index.");
  return form;
}

LAYERPROF_DETAIL_END
LAYERPROF_NAMESPACE_BEGIN

// Shown as name[index], with nothing formatted while recording. Like a string_view, the result
// refers to `name`.
template <class Name>
LAYERPROF_INLINE auto indexed(const Name& name, detail::Integer index) noexcept {
  using Base = decltype(detail::plain_name_form(name));
  return detail::IndexedName<Base>{detail::plain_name_form(name), index.value};
}

// Indexed by its position, from 0, among the numbered scopes in its parent's call.
template <class Name>
LAYERPROF_INLINE auto numbered(const Name& tag) noexcept {
  using Base = decltype(detail::plain_name_form(tag));
  return detail::NumberedName<Base>{detail::plain_name_form(tag)};
}

LAYERPROF_NAMESPACE_END
