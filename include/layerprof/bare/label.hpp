// Label on bare metal.
#pragma once

#include "layerprof/hosted/attachment.hpp"
#include "layerprof/site/request.hpp"

LAYERPROF_NAMESPACE_BEGIN

// A name that is copied once, into the caller's buffer. If that is full, its scopes go into
// (other). One that is made before there is a buffer refers to its text instead, and carries no
// details.
class Label {
 public:
  constexpr Label() noexcept = default;

  // The second argument is part of the symbol, so files built with profiling on and off each get
  // their own.
  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  explicit Label([[maybe_unused]] const Name& name,
                 std::bool_constant<Enabled> /*enabled*/ = {}) noexcept {
    if constexpr (std::is_same_v<Name, detail::KeptName>) {
      name_ = name;
    } else if constexpr (Enabled) {
      const detail::Text text = text_in(detail::plain_name_form(name));
      const bool has_buffer = detail::attach_this_thread() != nullptr;
      const char* kept = keep(text);
      name_ = has_buffer ? detail::KeptName{{kept, kept == nullptr ? 0 : text.size}}
                         : detail::KeptName{text, false};
    }
  }

  // It also carries what is the same in every call: Details, or an op and its input shapes.
  template <class Name, class Declared, class... Inputs, bool Enabled = LAYERPROF_ENABLED>
  Label(const Name& name, [[maybe_unused]] const Declared& declared,
        [[maybe_unused]] const Inputs&... inputs)
      : Label(name, std::bool_constant<Enabled>{}) {
    if constexpr (Enabled) {
      const auto details = detail::request(detail::Site<0>{}, name, declared, inputs...).declared();
      const void* kept = keep({reinterpret_cast<const char*>(&details), sizeof details});
      name_.details = static_cast<const detail::DeclaredDetails*>(kept);
    }
  }

 private:
  friend constexpr detail::KeptName name_form(detail::Preferred /*rank*/,
                                              const Label& label) noexcept {
    return label.name_;
  }

  static const char* keep(detail::Text bytes) noexcept {
    detail::Recorder* recorder = detail::attach_this_thread();
    return recorder == nullptr ? nullptr : recorder->keep(bytes);
  }

  detail::KeptName name_{};
};

LAYERPROF_NAMESPACE_END
