// The form of a Label's name, and the details that it can carry.
#pragma once

#include "layerprof/hosted/node.hpp"
#include "layerprof/site/names.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct InternedName {
  const Name* name;
  const Name* details = nullptr;  // that its Label carries

  bool matches(const Node& node) const noexcept { return node.name == name; }
  HashedText spell() const noexcept {
    return name == nullptr ? unnamed() : HashedText{name->text(), name->hash};
  }
};

template <class Form>
constexpr const Name* fixed_details_of([[maybe_unused]] Form name) noexcept {
  if constexpr (std::is_same_v<Form, InternedName>) {
    return name.details;
  } else if constexpr (is_indexed<Form> || is_numbered<Form>) {
    return fixed_details_of(name.base);
  } else {
    return nullptr;
  }
}

// What a scope declares for itself replaces all that its Label carries.
template <class Form, class Declared>
CallDetails details_of([[maybe_unused]] Form name, [[maybe_unused]] const Declared& declared,
                       [[maybe_unused]] SharedState& shared) noexcept {
  if constexpr (declares<Declared>) {
    return details_of(declared, shared);
  } else {
    return details_in(fixed_details_of(name));
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
