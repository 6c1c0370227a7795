// The forms that a scope's name can take. Each has the cheapest test that it allows for whether a
// node has that name, and can spell itself out when the node has to be looked up.
#pragma once

#include "layerprof/cost/op_traits.hpp"
#include "layerprof/site/kinds.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr HashedText unnamed() noexcept { return hashed(text_of("(unnamed)")); }

struct LiteralName {
  std::uint64_t hash;
  const char* c_string;

  template <class Node>
  bool matches(const Node& node) const noexcept {
    return node.key.name_hash == hash;
  }
  HashedText spell() const noexcept { return {text_of(c_string), hash}; }
};

struct CStringName {
  const char* c_string;

  template <class Node>
  bool matches(const Node& node) const noexcept {
    return c_string != nullptr && node.name->is_c_string &&
           std::strcmp(node.name->c_str(), c_string) == 0;
  }
  HashedText spell() const noexcept {
    return c_string == nullptr ? unnamed() : hashed(text_of(c_string));
  }
};

struct SizedName {
  Text text;

  template <class Node>
  bool matches(const Node& node) const noexcept {
    return node.name->is_whole && node.name->text() == text;
  }
  HashedText spell() const noexcept { return hashed(text); }
};

template <class Base>
struct IndexedName {
  Base base;
  std::int64_t index;

  template <class Node>
  bool matches(const Node& node) const noexcept {
    return node.key.index == index && base.matches(node);
  }
  HashedText spell() const noexcept { return base.spell(); }
};

// The recorder supplies the index.
template <class Base>
struct NumberedName {
  Base base;

  template <class Node>
  bool matches(const Node& node) const noexcept {
    return base.matches(node);
  }
  HashedText spell() const noexcept { return base.spell(); }
};

template <class Form>
constexpr bool is_indexed = false;
template <class Base>
inline constexpr bool is_indexed<IndexedName<Base>> = true;

template <class Form>
constexpr bool is_numbered = false;
template <class Base>
inline constexpr bool is_numbered<NumberedName<Base>> = true;

template <class Form>
constexpr std::int64_t index_of([[maybe_unused]] Form name) noexcept {
  if constexpr (is_indexed<Form>) {
    return name.index;
  } else {
    return no_index;
  }
}

// The form of whatever the user gave as a name. Label has an overload of its own.
template <class Form, class = decltype(&Form::spell)>
constexpr Form name_form(Preferred /*rank*/, const Form& name) noexcept {
  return name;
}

// A buffer need not be terminated.
template <std::size_t Size>
SizedName name_form(Preferred /*rank*/, const char (&buffer)[Size]) noexcept {
  const auto* end = static_cast<const char*>(std::memchr(buffer, '\0', Size));
  return {{buffer, end == nullptr ? Size : static_cast<std::size_t>(end - buffer)}};
}

// std::string, std::string_view and their like.
template <class String>
auto name_form(Preferred /*rank*/, const String& string) noexcept
    -> decltype(SizedName{{string.data(), static_cast<std::size_t>(string.size())}}) {
  const auto size = static_cast<std::size_t>(string.size());
  return {size == 0 ? Text{} : Text{string.data(), size}};
}

template <class T>
constexpr CStringName name_form(Fallback /*rank*/, const T& pointer) noexcept {
  static_assert(std::is_convertible_v<const T&, const char*>,
                "A name is a string, a layerprof::Label, indexed(name, i) or numbered(name).");
  return CStringName{pointer};  // nvcc 13 drops bare braces here
}

template <class T>
auto plain_name_form(const T& name) noexcept {
  const auto form = name_form(Preferred{}, name);
  using Form = std::remove_const_t<decltype(form)>;
  static_assert(!is_indexed<Form> && !is_numbered<Form>, "This name cannot take an index.");
  return form;
}

}  // namespace detail

// Shown as name[index], with nothing formatted while recording. Like a string_view, the result
// refers to `name`.
template <class Name>
auto indexed(const Name& name, detail::Integer index) noexcept {
  return detail::IndexedName<decltype(detail::plain_name_form(name))>{detail::plain_name_form(name),
                                                                      index.value};
}

// Indexed by its position, from 0, among the numbered scopes in its parent's call.
template <class Name>
auto numbered(const Name& tag) noexcept {
  return detail::NumberedName<decltype(detail::plain_name_form(tag))>{detail::plain_name_form(tag)};
}

LAYERPROF_NAMESPACE_END
