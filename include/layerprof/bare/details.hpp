// Details on bare metal, which keeps the op, the cost and the items. The rest is accepted and left
// out.
#pragma once

#include "layerprof/bare/label.hpp"

LAYERPROF_NAMESPACE_BEGIN

class Details {
 public:
  Details() = default;

  template <class Op, class... Inputs>
  constexpr explicit Details(const Op& op, const Inputs&... inputs)
      : details_{detail::declare(0, op, detail::shape_of(inputs)...), {}} {}

  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  Details& op(const Name& name) noexcept {
    const detail::KeptName kept =
        name_form(detail::Preferred{}, Label(name, std::bool_constant<Enabled>{}));
    if (kept.is_kept && !(kept.text == detail::unnamed().text))
      details_.declared.op = kept.text.data;
    return *this;
  }
  Details& cost(const Cost& declared) noexcept {
    details_.declared = detail::declared_as(declared, details_.declared.op);
    return *this;
  }
  Details& items(Count count) noexcept {
    details_.items = count;
    return *this;
  }

  template <class Name>
  Details& kernel(const Name& /*name*/) noexcept {
    return *this;
  }
  template <class Tensor = Shape>
  Details& input(const Tensor& /*tensor*/) noexcept {
    return *this;
  }
  template <class Tensor = Shape>
  Details& output(const Tensor& /*tensor*/) noexcept {
    return *this;
  }
  Details& weights(const void* /*identity*/) noexcept { return *this; }

 private:
  friend constexpr const detail::CallDetails& call_details(const Details& details) noexcept {
    return details.details_;
  }

  detail::CallDetails details_;
};

LAYERPROF_NAMESPACE_END
