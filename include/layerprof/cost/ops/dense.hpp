// Matrix products.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace op {

// The kernel C[m, n] = A[m, k] B[k, n], with B as the weights. It takes no input shapes, and leaves
// the parameters unknown: only its layer knows whether B is one.
class Gemm : public detail::BuiltinOp<Gemm> {
 public:
  static constexpr const char* name = "Gemm";
  static constexpr std::size_t operand_count = 2;

  constexpr Gemm(detail::Integer m, detail::Integer n, detail::Integer k) noexcept
      : m_(m.value), n_(n.value), k_(k.value) {}

  constexpr const char* problem() const noexcept {
    return (m_ | n_ | k_) < 0 ? "a size is negative" : nullptr;
  }
  constexpr Shape operand(std::size_t position) const noexcept {
    return position == 0 ? Shape{m_, k_} : Shape{k_, n_};
  }
  constexpr Shape output() const noexcept { return {m_, n_}; }
  LAYERPROF_INLINE constexpr Cost cost() const noexcept {
    // The masks change no value, but let the compiler drop every test for overflow.
    constexpr std::int64_t small = (1 << 20) - 1;
    if (LAYERPROF_LIKELY((m_ | n_ | k_) <= small))
      return cost_for(m_ & small, n_ & small, k_ & small);
    return cost_for(m_, n_, k_);
  }

 private:
  LAYERPROF_INLINE constexpr Cost cost_for(Tally m, Tally n, Tally k) const noexcept {
    return {m * n * k, 0, traffic_bytes(m * k + m * n, k * n), {}};
  }

  std::int64_t m_, n_, k_;
};

// torch.nn.Linear, on an input of [..., in_features].
class Linear : public detail::BuiltinOp<Linear> {
 public:
  static constexpr const char* name = "Linear";

  constexpr Linear(detail::Integer in_features, detail::Integer out_features,
                   bool bias = true) noexcept
      : in_features_(in_features.value), out_features_(out_features.value), bias_(bias ? 1 : 0) {}

  constexpr const char* problem(const Shape& input) const noexcept {
    if (in_features_ < 0 || out_features_ < 0) return "a size is negative";
    if (!input.has_value()) return shape_problem(input);
    if (input.rank() == 0 || input[-1] != in_features_) {
      return "the input's last dimension is not in_features";
    }
    return nullptr;
  }
  constexpr Shape output(const Shape& input) const noexcept {
    return input.with(-1, out_features_);
  }
  constexpr Cost cost(const Shape& input) const noexcept {
    const Tally outputs = detail::elements(output(input));
    const Tally params = (Tally(in_features_) + bias_) * out_features_;
    return {outputs * in_features_, outputs * bias_,
            traffic_bytes(detail::elements(input) + outputs, params), params};
  }

 private:
  std::int64_t in_features_, out_features_, bias_;
};

}  // namespace op
LAYERPROF_NAMESPACE_END
