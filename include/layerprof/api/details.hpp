// Details: what an engine knows of a call only at run time.
#pragma once

#include "layerprof/api/label.hpp"
#include "layerprof/site/request.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Details().op("MUL_MAT").input(a).input(b).output(c).cost({macs}).kernel("avx2").items(tokens)
//
// It goes wherever an op does, into a Label, or to describe(). Names are copied.
class Details {
 public:
  Details() = default;

  // All that an op says of these inputs.
  template <class Op, class... Inputs, bool Enabled = LAYERPROF_ENABLED>
  explicit Details([[maybe_unused]] const Op& op, [[maybe_unused]] const Inputs&... inputs) {
    if constexpr (Enabled) {
      const auto declared = detail::declare(detail::IndicesBelow<sizeof...(Inputs)>{}, op,
                                            detail::shape_of(inputs)...);
      if (detail::Registry* registry = detail::process_registry())
        details_ = detail::details_of(declared, *registry);
    }
  }

  // The op's type, such as "Conv2d".
  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  Details& op(const Name& name) noexcept {
    details_.op = interned<Enabled>(name);
    return *this;
  }

  // Which of its implementations ran, such as "winograd_avx2".
  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  Details& kernel(const Name& name) noexcept {
    details_.kernel = interned<Enabled>(name);
    return *this;
  }

  // Adds one. The first four are shown.
  template <class Tensor = Shape>
  Details& input(const Tensor& tensor) noexcept {
    if (details_.input_count < detail::max_shown_inputs)
      details_.inputs[details_.input_count++] = detail::shape_of(tensor);
    return *this;
  }

  template <class Tensor = Shape>
  Details& output(const Tensor& tensor) noexcept {
    details_.output = detail::shape_of(tensor);
    return *this;
  }

  Details& cost(const Cost& declared) noexcept {
    details_.cost = declared;
    return *this;
  }

  // Tokens, frames or images, which tables turn into a rate.
  Details& items(Count count) noexcept {
    details_.items = count;
    return *this;
  }

  // Calls with the same address count their parameters once.
  Details& weights(const void* identity) noexcept {
    details_.weights_identity = reinterpret_cast<std::uintptr_t>(identity);
    return *this;
  }

 private:
  friend const detail::CallDetails& call_details(const Details& details) noexcept {
    return details.details_;
  }

  template <bool Enabled, class Name>
  static const detail::Name* interned([[maybe_unused]] const Name& name) noexcept {
    if constexpr (std::is_same_v<Name, Label>) {
      return name_form(detail::Preferred{}, name).name;
    } else if constexpr (Enabled) {
      const detail::HashedText text = detail::plain_name_form(name).spell();
      detail::Registry* registry = detail::process_registry();
      return registry == nullptr || text.hash == detail::unnamed().hash
                 ? nullptr
                 : registry->intern_detail(text);
    } else {
      return nullptr;
    }
  }

  detail::CallDetails details_;
};

LAYERPROF_NAMESPACE_END
