// Recurrent layers, on an input of [length, batch, input_size], [batch, length, ...] or [length,
// ...].
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// An RNN has 1 gate, a GRU 3 and an LSTM 4.
template <int Gates>
class Recurrent : public BuiltinOp<Recurrent<Gates>> {
 public:
  static constexpr const char* name = Gates == 1 ? "RNN" : Gates == 3 ? "GRU" : "LSTM";

  LAYERPROF_CONSTEXPR Recurrent(Integer input_size, Integer hidden_size,
                                Integer num_layers = 1) noexcept
      : input_(input_size), hidden_(hidden_size), layers_(num_layers) {}

  template <int G = Gates, std::enable_if_t<G != 1, int> = 0>
  LAYERPROF_CONSTEXPR Recurrent(Integer input_size, Integer hidden_size, Integer num_layers,
                                Flag bias, Flag batch_first = false, Ignored /*dropout*/ = {},
                                Flag bidirectional = false, Integer proj_size = 0) noexcept
      : input_(input_size),
        hidden_(hidden_size),
        layers_(num_layers),
        bias_(bias),
        batch_first_(batch_first),
        directions_(1 + bidirectional),
        projection_(proj_size) {}

  template <int G = Gates, std::enable_if_t<G == 1, int> = 0>
  LAYERPROF_CONSTEXPR Recurrent(Integer input_size, Integer hidden_size, Integer num_layers,
                                const char* /*nonlinearity*/, Flag bias = true,
                                Flag batch_first = false, Ignored /*dropout*/ = {},
                                Flag bidirectional = false) noexcept
      : input_(input_size),
        hidden_(hidden_size),
        layers_(num_layers),
        bias_(bias),
        batch_first_(batch_first),
        directions_(1 + bidirectional) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept {
    if (layers_ < 1) return Problem("num_layers is zero or negative");
    if (Gates != 4 && projection_ != 0) return Problem("only an LSTM has a proj_size");
    if (state() > INT64_MAX / 2) return Problem("the output is too large");
    return negative_size(input_, hidden_, projection_);
  }

  LAYERPROF_CONSTEXPR Stored stored() const noexcept {
    const Tally later_inputs = gates() * directions_ * state() * directions_ * (layers_ - 1);
    return {
        first_input_weights() + later_inputs + state_weights() + cells() * hidden_ * projection_,
        cells() * gates() * (2 * bias_)};
  }

  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (x.rank() < 2 || x.rank() > 3 || x[-1] != input_) {
      return Problem("the input is not a sequence of input_size");
    }
    constexpr int ops_for_each_unit = Gates == 1 ? 2 : Gates == 3 ? 17 : 22;
    const Tally steps = elements(x.without(-1));
    const std::int64_t batch = x.rank() == 2 ? 1 : x[batch_first_ != 0 ? 0 : 1];
    Work work(x.with(-1, state() * directions_), x);
    work.macs = steps * stored().weights;
    work.other_ops = steps * (stored().vectors + cells() * hidden_ * ops_for_each_unit);
    work.input_gradient_macs = steps * first_input_weights();
    work.no_gradient_macs = state_weights() * (steps.value == 0 ? 0 : batch);  // the initial state
    return work;
  }

 private:
  LAYERPROF_CONSTEXPR std::int64_t state() const noexcept {
    return projection_ != 0 ? projection_ : hidden_;
  }
  LAYERPROF_CONSTEXPR Tally gates() const noexcept { return Tally(hidden_) * Gates; }
  LAYERPROF_CONSTEXPR Tally cells() const noexcept { return Tally(layers_) * directions_; }
  LAYERPROF_CONSTEXPR Tally first_input_weights() const noexcept {
    return gates() * input_ * directions_;
  }
  LAYERPROF_CONSTEXPR Tally state_weights() const noexcept { return gates() * state() * cells(); }

  std::int64_t input_, hidden_, layers_;
  std::int64_t bias_ = 1, batch_first_ = 0, directions_ = 1, projection_ = 0;
};

}  // namespace detail

namespace op {
using RNN = detail::Recurrent<1>;
using GRU = detail::Recurrent<3>;
using LSTM = detail::Recurrent<4>;
}  // namespace op
LAYERPROF_NAMESPACE_END
