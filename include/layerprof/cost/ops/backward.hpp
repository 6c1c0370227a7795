// The backward pass of any built-in op.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// "Linear" becomes "LinearBackward".
template <class Op>
struct LAYERPROF_PER_MODULE BackwardName {
  struct Letters {
    char text[text_of(Op::name).size + sizeof "Backward"] = {};
    LAYERPROF_CONSTEXPR Letters() noexcept {
      char* out = text;
      for (const char* in = Op::name; *in != '\0';) *out++ = *in++;
      for (const char letter : "Backward") *out++ = letter;
    }
  };
  static constexpr Letters letters{};
};

// Takes the forward op's input shapes.
template <class Op>
class Backward {
 public:
  using Builtin = Backward;
  static constexpr const char* name = BackwardName<Op>::letters.text;
  static constexpr std::size_t operand_count = Op::operand_count;

  LAYERPROF_CONSTEXPR Backward(const Op& forward, Flag input_gradient) noexcept
      : forward_(forward), input_gradient_(input_gradient) {}

  template <class... Shapes>
  LAYERPROF_CONSTEXPR auto cost(const Shapes&... inputs) const noexcept
      -> decltype(std::declval<const Op&>().cost(inputs...)) {
    const Work work = forward_.work(inputs...);
    if (work.problem != nullptr) return {};
    // Each product has two: one for the gradient of either side.
    const std::uint64_t twice = (work.macs * 2).value;
    const Tally skipped = work.no_gradient_macs + work.input_gradient_macs * (1 - input_gradient_);
    return {twice == UINT64_MAX ? twice : twice - skipped.value, work.other_ops,
            forward_.cost(inputs...).bytes * 2, 0};
  }
  template <class... Shapes>
  LAYERPROF_CONSTEXPR const char* problem(const Shapes&... inputs) const noexcept {
    return forward_.problem(inputs...);
  }
  LAYERPROF_CONSTEXPR Shape operand(std::size_t position) const noexcept {
    return forward_.operand(position);
  }

 private:
  Op forward_;
  std::int64_t input_gradient_;
};

}  // namespace detail

namespace op {

// The first layer of a network needs no gradient for its input.
template <class Layer>
LAYERPROF_CONSTEXPR auto backward(const Layer& layer, bool input_gradient = true) {
  static_assert(detail::is_builtin<detail::OpOf<Layer>>,
                "Only a built-in op knows its backward pass. Declare a Cost for yours.");
  return detail::Backward<detail::OpOf<Layer>>(detail::op_of(detail::Preferred{}, layer),
                                               input_gradient);
}

}  // namespace op
LAYERPROF_NAMESPACE_END
