// Activations, softmax, arithmetic on two tensors, and the loss. Each add, multiply, comparison and
// call of a function such as exp is one operation.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// To find the largest, subtract it, exponentiate, sum and divide.
constexpr int softmax_ops = 5;

enum class Pointwise {
  relu,
  relu6,
  leaky_relu,
  sigmoid,
  tanh,
  gelu,
  silu,
  hardswish,
  softmax,
  log_softmax,
  add,
  sub,
  mul,
  div
};

struct PointwiseFacts {
  const char* name;
  int ops;
};

LAYERPROF_CONSTEXPR PointwiseFacts facts_of(Pointwise kind) noexcept {
  const PointwiseFacts all[] = {{"ReLU", 1},
                                {"ReLU6", 2},
                                {"LeakyReLU", 2},
                                {"Sigmoid", 4},
                                {"Tanh", 1},
                                {"GELU", 5},
                                {"SiLU", 4},
                                {"Hardswish", 5},
                                {"Softmax", softmax_ops},
                                {"LogSoftmax", softmax_ops},
                                {"Add", 1},
                                {"Sub", 1},
                                {"Mul", 1},
                                {"Div", 1}};
  return all[static_cast<int>(kind)];
}

template <Pointwise Kind>
struct Activation : BuiltinOp<Activation<Kind>> {
  static constexpr const char* name = facts_of(Kind).name;

  LAYERPROF_CONSTEXPR Activation() noexcept = default;
  LAYERPROF_CONSTEXPR explicit Activation(Ignored /*negative_slope*/) noexcept {}

  static LAYERPROF_CONSTEXPR Work analyze(const Shape& x) noexcept {
    return each_element(x, facts_of(Kind).ops);
  }
};

template <Pointwise Kind>
class Softmax : public BuiltinOp<Softmax<Kind>> {
 public:
  static constexpr const char* name = facts_of(Kind).name;

  LAYERPROF_CONSTEXPR Softmax(Integer dim = -1) noexcept : dim_(dim) {}

  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (axis_of(x, dim_) < 0) return Problem("the input has no such dimension");
    return each_element(x, facts_of(Kind).ops);
  }

 private:
  std::int64_t dim_;
};

template <Pointwise Kind>
struct Binary : BuiltinOp<Binary<Kind>> {
  static constexpr const char* name = facts_of(Kind).name;

  static LAYERPROF_CONSTEXPR Work analyze(const Shape& a, const Shape& b) noexcept {
    const Shape result = broadcast(a, b);
    if (!result.has_value()) return Problem("the shapes do not broadcast");
    Work work(result, a, b);
    work.other_ops = elements(result) * facts_of(Kind).ops;
    return work;
  }
};

template <class Deferred = void>
class PReLU : public BuiltinOp<PReLU<Deferred>> {
 public:
  static constexpr const char* name = "PReLU";

  LAYERPROF_CONSTEXPR PReLU(Integer num_parameters = 1) noexcept : slopes_(num_parameters) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept { return negative_size(slopes_); }
  LAYERPROF_CONSTEXPR Stored stored() const noexcept { return {0, slopes_}; }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (slopes_ != 1 && slopes_ != x[1])
      return Problem("the input's channels are not num_parameters");
    return each_element(x, 2);
  }

 private:
  std::int64_t slopes_;
};

// Of logits [batch, classes, ...], and targets that are probabilities or class indices.
template <class Deferred = void>
struct CrossEntropy : BuiltinOp<CrossEntropy<Deferred>> {
  static constexpr const char* name = "CrossEntropy";

  static LAYERPROF_CONSTEXPR Work analyze(const Shape& logits, const Shape& targets) noexcept {
    const bool are_indices = targets != logits;
    if (are_indices && targets != logits.without(logits.rank() > 1 ? 1 : 0)) {
      return Problem("the targets are neither probabilities nor class indices for these logits");
    }
    Work work = are_indices ? Work(Shape{}, logits) : Work(Shape{}, logits, targets);
    work.index_bytes = elements(targets) * (are_indices ? 8 : 0);
    work.other_ops = elements(logits) * softmax_ops + elements(targets) * (are_indices ? 1 : 2);
    return work;
  }
};

}  // namespace detail

namespace op {
using ReLU = detail::Activation<detail::Pointwise::relu>;
using ReLU6 = detail::Activation<detail::Pointwise::relu6>;
using LeakyReLU = detail::Activation<detail::Pointwise::leaky_relu>;
using Sigmoid = detail::Activation<detail::Pointwise::sigmoid>;
using Tanh = detail::Activation<detail::Pointwise::tanh>;
using GELU = detail::Activation<detail::Pointwise::gelu>;
using SiLU = detail::Activation<detail::Pointwise::silu>;
using Hardswish = detail::Activation<detail::Pointwise::hardswish>;
using PReLU = detail::PReLU<>;
using Softmax = detail::Softmax<detail::Pointwise::softmax>;
using LogSoftmax = detail::Softmax<detail::Pointwise::log_softmax>;
using Add = detail::Binary<detail::Pointwise::add>;
using Sub = detail::Binary<detail::Pointwise::sub>;
using Mul = detail::Binary<detail::Pointwise::mul>;
using Div = detail::Binary<detail::Pointwise::div>;
using CrossEntropy = detail::CrossEntropy<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
