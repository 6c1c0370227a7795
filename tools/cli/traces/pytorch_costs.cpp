#include "traces/pytorch_costs.hpp"

#include <map>

#include "patterns.hpp"
#include "traces/attention.hpp"
#include "traces/pytorch_operands.hpp"

namespace cli::pytorch {
namespace {

using Details = lp::VariantData;

// The least traffic: each of two operands and the output once. The output of narrower types than
// two bytes has a type that the trace does not tell.
void set_bytes(const Operands& operands, std::size_t input, std::size_t weights, Details& details) {
  const Count size = operands.element_bytes(input);
  const Count weight_bytes = operands.shape(weights).elements() * operands.element_bytes(weights);
  if (size.value() < 2 || !weight_bytes.has_value() || !details.call_cost.macs.has_value()) return;
  details.call_cost.bytes =
      (operands.shape(input).elements() + details.output.elements()) * size + weight_bytes;
}

// A matrix, or a batch of them, times a matrix or a vector.
template <std::size_t First>
void describe_product(const Operands& operands, Details& details) {
  const Shape left = operands.shape(First);
  const Shape right = operands.shape(First + 1);
  if (left.rank() == 0 || right.rank() == 0) return;
  details.output = right.rank() == 1 ? left.without(-1) : left.with(-1, right[-1]);
  details.call_cost.macs = details.output.elements() * left[-1];
  set_bytes(operands, First, First + 1, details);
}

// (self, batch1, batch2), whose products are summed into one matrix.
void describe_summed_products(const Operands& operands, Details& details) {
  describe_product<1>(operands, details);
  details.output = details.output.without(0);
  set_bytes(operands, 1, 2, details);
}

// Where `outputs` is the width of each result.
void describe_linear(const Operands& operands, std::size_t weights, std::int64_t outputs,
                     Details& details) {
  const Shape input = operands.shape(0);
  if (input.rank() == 0 || operands.shape(weights).rank() < 2) return;
  details.output = input.with(-1, outputs);
  details.call_cost.macs = input.elements() * outputs;
  set_bytes(operands, 0, weights, details);
}

// The weights are out by in.
template <std::size_t Weights>
void describe_linear(const Operands& operands, Details& details) {
  describe_linear(operands, Weights, operands.shape(Weights)[0], details);
}

// (input, weights, bias, ...), or with a tensor to add, (input, other, weights, bias, op).
void describe_fused_linear(const Operands& operands, Details& details) {
  operands.size() == 5 ? describe_linear<2>(operands, details)
                       : describe_linear<1>(operands, details);
}

// (input, packed weights, group size, scales). The scales are groups by out by 2.
void describe_int4_linear(const Operands& operands, Details& details) {
  if (operands.shape(3).rank() == 3) describe_linear(operands, 1, operands.shape(3)[1], details);
}

// The weights are out by in by window; transposed, they are in by out by window.
Count convolution_macs(const Shape& input, const Shape& weights, const Shape& output,
                       bool is_transposed) {
  return (is_transposed ? input : output).elements() * weights.without(0).elements();
}

// The positions of a convolution's arguments. Its dilation follows both its stride and its padding.
struct ConvolutionSchema {
  std::size_t input;
  std::size_t weights;
  std::size_t stride;
  std::size_t padding;
};

void describe_convolution(const Operands& operands, const ConvolutionSchema& at, Details& details) {
  const Shape input = operands.shape(at.input);
  const Shape weights = operands.shape(at.weights);
  if (input.rank() < 3 || input.rank() != weights.rank()) return;
  Shape output = input.with(1, weights[0]);
  for (int axis = 2; axis < input.rank(); ++axis) {
    const auto along = [&](std::size_t position) {
      const Shape list = operands.list(position);
      return static_cast<double>(list.rank() == 0 ? -1 : list[list.rank() == 1 ? 0 : axis - 2]);
    };
    const double stride = along(at.stride);
    const double padding = along(at.padding);
    const double dilation = along(std::max(at.stride, at.padding) + 1);
    const double window = dilation * static_cast<double>(weights[axis] - 1) + 1;
    const double room = static_cast<double>(input[axis]) + 2 * padding - window;
    if (stride < 1 || padding < 0 || dilation < 1 || room < 0 || room > 1e15) return;
    output = output.with(axis, static_cast<std::int64_t>(room / stride) + 1);
  }
  details.output = output;
  details.call_cost.macs = convolution_macs(input, weights, output, false);
  set_bytes(operands, at.input, at.weights, details);
}

template <std::size_t Input, std::size_t Weights, std::size_t Stride, std::size_t Padding>
void describe_convolution(const Operands& operands, Details& details) {
  describe_convolution(operands, {Input, Weights, Stride, Padding}, details);
}

// (input, weights, ...). Each position of the input meets every weight, however they were packed.
void describe_transposed_convolution(const Operands& operands, Details& details) {
  if (operands.shape(0).rank() >= 3 && operands.shape(1).rank() >= 3)
    details.call_cost.macs = operands.shape(0).without(1).elements() * operands.shape(1).elements();
}

// (input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
void describe_any_convolution(const Operands& operands, Details& details) {
  if (operands.scalar(6) == "True") describe_transposed_convolution(operands, details);
  if (operands.scalar(6) == "False") describe_convolution<0, 1, 3, 4>(operands, details);
}

void describe_outer_convolution(const Operands& operands, Details& details) {
  describe_any_convolution(operands, details);
  if (operands.shape(0).rank() >= 3 && operands.scalar(6).empty())
    details.problem = "this version of PyTorch does not record a convolution's stride";
}

// (input, weights, bias, padding, stride, ...), or with a tensor to add after the input.
void describe_fused_convolution(const Operands& operands, Details& details) {
  constexpr std::size_t arguments_with_sum = 13;
  operands.size() == arguments_with_sum ? describe_convolution<0, 2, 5, 4>(operands, details)
                                        : describe_convolution<0, 1, 4, 3>(operands, details);
}

// (grad_output, input, weight, bias_sizes, stride, padding, dilation, transposed, output_padding,
// groups, output_mask). The gradients of the input and of the weights each cost a forward pass.
void describe_convolution_backward(const Operands& operands, Details& details) {
  const std::string mask = operands.scalar(10);
  const std::size_t comma = mask.find(',');
  if (comma == std::string::npos) return;
  const int passes =
      (mask.rfind("[True", 0) == 0 ? 1 : 0) + (mask.compare(comma, 6, ", True") == 0 ? 1 : 0);
  details.call_cost.macs = convolution_macs(operands.shape(1), operands.shape(2), operands.shape(0),
                                            operands.scalar(7) == "True") *
                           passes;
}

// (query, key, value, ...), whose sizes are the batch, the heads and the positions in some order,
// and then the width.
void describe_attention(const Operands& operands, int positions_axis, Mask mask, Details& details) {
  const Shape queries = operands.shape(0);
  const Shape keys = operands.shape(1);
  const Shape values = operands.shape(2);
  if (queries.rank() < 2 || keys.rank() < 2 || values.rank() < 2) return;
  const Count pairs = attended_pairs(queries[positions_axis], keys[positions_axis], mask);
  details.output = queries.with(-1, values[-1]);
  details.call_cost.macs = queries.without(positions_axis).without(-1).elements() * pairs *
                           (Count(queries[-1]) + values[-1]);
}

template <std::size_t IsCausal, Mask CausalMask>
void describe_attention(const Operands& operands, Details& details) {
  const std::string is_causal = operands.scalar(IsCausal);
  if (is_causal == "True" || is_causal == "False")
    describe_attention(operands, -2, is_causal == "True" ? CausalMask : Mask::none, details);
}

// causal_lower_right() calls this directly where flash attention cannot run. With lengths or a
// window, the shapes do not tell the work.
void describe_efficient_attention(const Operands& operands, Details& details) {
  static const std::map<std::string, Mask> masks = {
      {"0", Mask::none}, {"1", Mask::causal_from_first}, {"2", Mask::causal_from_last}};
  const auto mask = masks.find(operands.scalar(9));
  const bool is_ragged = operands.shape(4).rank() != 0 || operands.shape(12).rank() != 0;
  if (mask != masks.end() && !is_ragged && operands.scalar(13).empty())
    describe_attention(operands, -3, mask->second, details);
}

// Each vector of the input meets every matrix once, in all layers and directions.
void describe_recurrence(const Operands& operands, const std::vector<Shape>& parameters,
                         Details& details) {
  Count weights;
  for (const Shape& parameter : parameters) {
    if (parameter.rank() == 2) weights += parameter.elements();
  }
  details.call_cost.macs = operands.shape(0).without(-1).elements() * weights;
}

// (input, state, parameters, ...), or for a packed sequence (input, batch sizes, state,
// parameters).
void describe_recurrent_layers(const Operands& operands, Details& details) {
  describe_recurrence(operands, operands.shapes(operands.shape(1).rank() == 1 ? 3 : 2), details);
}

// (input, input weights, hidden weights, ...)
void describe_recurrent_layer(const Operands& operands, Details& details) {
  describe_recurrence(operands, {operands.shape(1), operands.shape(2)}, details);
}

// As PyTorch counts them, by the first operand, even where that is broadcast.
void describe_pointwise(const Operands& operands, Details& details) {
  details.call_cost.other_ops = operands.shape(0).elements();
}

// The last arguments of a kernel that Inductor wrote are the lengths of its loops, one for each of
// its blocks. Unknown if the trace does not tell how many there are.
Count triton_iterations(const Operands& operands, bool is_reduction) {
  std::size_t scalars = 0;
  while (scalars < operands.size() && operands.is_scalar(operands.size() - 1 - scalars)) ++scalars;
  std::size_t loops = is_reduction ? 2 : 1;
  if (operands.blocks().empty() && scalars != loops) return {};
  for (const char* block : {"YBLOCK", "ZBLOCK", "R1_BLOCK"})
    loops += lp::mentions(operands.blocks(), block) ? 1U : 0U;
  if (scalars < loops) return {};
  Count iterations = 1;
  for (std::size_t i = operands.size() - loops; i < operands.size(); ++i)
    iterations *= lp::whole_number(lp::text_of(operands.scalar(i)));
  return iterations;
}

// The least traffic: each tensor once. A kernel may touch only part of one, as of an embedding's
// table or a cache, so none counts for more elements than the kernel has iterations.
template <bool IsReduction>
void describe_triton_kernel(const Operands& operands, Details& details) {
  const Count iterations = triton_iterations(operands, IsReduction);
  if (!iterations.has_value()) return;
  Count bytes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands.is_scalar(i)) continue;
    const Count size = operands.element_bytes(i);
    if (!size.has_value()) return;
    bytes += size * std::min(operands.shape(i).elements().value(), iterations.value());
  }
  details.call_cost.bytes = bytes;
}

void note_hidden_weights(const Operands& operands, Details& details) {
  if (operands.size() != 0) details.problem = "the trace lacks its weights, which are packed";
}

void note_no_formula(const Operands& operands, Details& details) {
  if (operands.size() != 0) details.problem = "there is no formula for it";
}

struct Formula {
  const char* operators;
  void (*describe)(const Operands& operands, Details& details);
};

// The first that matches stands.
constexpr Formula formulas[] = {
    {"aten::add|aten::mul", describe_pointwise},
    {"aten::mm|aten::bmm|aten::mv|aten::dot|aten::_int_mm|aten::_scaled_mm", describe_product<0>},
    {"aten::addmm|aten::addmm_|aten::baddbmm|aten::baddbmm_|aten::addmv|aten::addmv_|"
     "aten::_addmm_activation",
     describe_product<1>},
    {"aten::addbmm|aten::addbmm_", describe_summed_products},
    {"aten::_weight_int8pack_mm|aten::mkldnn_linear", describe_linear<1>},
    {"aten::_weight_int4pack_mm|aten::_weight_int4pack_mm_for_cpu", describe_int4_linear},
    {"mkl::_mkl_linear", describe_linear<2>},
    {"mkldnn::_linear_pointwise", describe_fused_linear},

    {"aten::convolution", describe_outer_convolution},
    {"aten::_convolution", describe_any_convolution},
    {"aten::convolution_backward", describe_convolution_backward},
    {"aten::mkldnn_convolution", describe_convolution<0, 1, 4, 3>},
    {"aten::cudnn_convolution_relu|aten::miopen_convolution_relu",
     describe_convolution<0, 1, 3, 4>},
    {"aten::cudnn_convolution_add_relu|aten::miopen_convolution_add_relu",
     describe_convolution<0, 1, 5, 6>},
    {"mkldnn::_convolution_pointwise", describe_fused_convolution},
    {"mkldnn::_convolution_pointwise_", describe_convolution<1, 2, 5, 4>},
    {"mkldnn::_convolution_transpose_pointwise", describe_transposed_convolution},

    // Only the GPU's flash attention lines its last query up with its last key.
    {"aten::_scaled_dot_product_flash_attention", describe_attention<4, Mask::causal_from_last>},
    {"aten::_scaled_dot_product_flash_attention_for_cpu",
     describe_attention<4, Mask::causal_from_first>},
    {"aten::_scaled_dot_product_efficient_attention|aten::_scaled_dot_product_cudnn_attention",
     describe_attention<6, Mask::causal_from_first>},
    {"aten::_scaled_dot_product_fused_attention_overrideable",
     describe_attention<5, Mask::causal_from_first>},
    {"aten::_efficient_attention_forward", describe_efficient_attention},

    {"aten::lstm|aten::gru|aten::rnn_tanh|aten::rnn_relu", describe_recurrent_layers},
    {"aten::mkldnn_rnn_layer", describe_recurrent_layer},
    {"triton_poi_*", describe_triton_kernel<false>},
    {"triton_red_*|triton_per_*", describe_triton_kernel<true>},

    {"*prepack|*unpack", [](const Operands& /*operands*/, Details& /*details*/) {}},
    {"quantized::conv*|quantized::linear*|aten::quantized_lstm|aten::quantized_gru|"
     "*prepacked::*_run",
     note_hidden_weights},
    {"onednn::qconv*|onednn::qlinear*|triton_tem_*|aten::_*grouped_mm", note_no_formula}};

}  // namespace

void describe_operator(const std::string& name, const Json& arguments, lp::VariantData& details) {
  const Operands operands(arguments);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands.shape(i).rank() != 0) add_input(details, operands.shape(i));
  }
  details.arithmetic = operands.element(0);
  const auto* formula =
      std::find_if(std::begin(formulas), std::end(formulas),
                   [&](const Formula& one) { return is_any_of(name, one.operators); });
  if (formula != std::end(formulas)) formula->describe(operands, details);
}

}  // namespace cli::pytorch
