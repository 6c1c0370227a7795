// Label: a name that is prepared once.
#pragma once

#include "layerprof/hosted/process.hpp"
#include "layerprof/site/request.hpp"

LAYERPROF_NAMESPACE_BEGIN

// A run-time name that is copied and hashed once, for hot loops. Two pointers, free to copy, and
// valid on any thread for as long as the profile is.
class Label {
 public:
  constexpr Label() noexcept = default;

  // The second argument is part of the symbol, so files built with profiling on and off each get
  // their own.
  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  explicit Label([[maybe_unused]] const Name& name,
                 std::bool_constant<Enabled> /*enabled*/ = {}) noexcept {
    if constexpr (std::is_same_v<Name, detail::InternedName>) {
      name_ = name.name;
      details_ = name.details;
    } else if constexpr (Enabled) {
      detail::Registry* registry = detail::process_registry();
      if (registry != nullptr) name_ = registry->intern(detail::plain_name_form(name).spell());
    }
  }

  // It also carries what is the same in every call: Details, or an op and its input shapes.
  template <class Name, class Declared, class... Inputs, bool Enabled = LAYERPROF_ENABLED>
  Label(const Name& name, [[maybe_unused]] const Declared& declared,
        [[maybe_unused]] const Inputs&... inputs)
      : Label(name, std::bool_constant<Enabled>{}) {
    if constexpr (Enabled) {
      detail::Registry* registry = detail::process_registry();
      if (registry == nullptr) return;
      const auto request = detail::request(detail::Site<0>{}, name, declared, inputs...);
      details_ = intern_details(detail::details_of(request.declared(), *registry), *registry);
    }
  }

 private:
  friend constexpr detail::InternedName name_form(detail::Preferred /*rank*/,
                                                  Label label) noexcept {
    return {label.name_, label.details_};
  }

  const detail::Name* name_ = nullptr;
  const detail::Name* details_ = nullptr;
};

LAYERPROF_NAMESPACE_END
