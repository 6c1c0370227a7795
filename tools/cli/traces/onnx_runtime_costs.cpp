// A profile has no attributes, and its lists of tensors lack those that are absent or were packed.
// So operands are known by their shapes more than by their positions.
#include "traces/onnx_runtime_costs.hpp"

#include <array>
#include <map>

#include "patterns.hpp"
#include "traces/attention.hpp"

namespace cli::onnx_runtime {
namespace {

using layerprof::Count;
using layerprof::Shape;

// From [{"float": [1, 64]}, {"float": [64, 32]}].
std::vector<Shape> shapes_in(const Json& tensors) {
  std::vector<Shape> shapes;
  for (std::size_t i = 0; item_of(tensors, i).is_object() && !tensors[i].empty(); ++i)
    shapes.push_back(shape_in(tensors[i].front()));
  return shapes;
}

struct Tensors {
  explicit Tensors(const Json& arguments)
      : inputs(shapes_in(member_of(arguments, "input_type_shape"))),
        outputs(shapes_in(member_of(arguments, "output_type_shape"))),
        is_second_a_mask(item_of(member_of(arguments, "input_type_shape"), 1).contains("int32")) {}

  Shape input(std::size_t i) const { return i < inputs.size() ? inputs[i] : Shape::unknown(); }
  Shape output(std::size_t i) const { return i < outputs.size() ? outputs[i] : Shape::unknown(); }

  std::vector<Shape> inputs;
  std::vector<Shape> outputs;
  bool is_second_a_mask;  // or a list of lengths
};

Count matrix_product_macs(const Tensors& node) {
  return node.output(0).elements() * node.input(0)[-1];
}

// These can transpose the input's last two sizes, or move its batch.
Count gemm_macs(const Tensors& node) {
  const Shape left = node.input(0);
  const Shape output = node.output(0);
  const bool has_moved_batch =
      left.rank() > 2 && left.rank() == output.rank() && left[0] != 1 && left[0] != output[0];
  if (has_moved_batch) return left.elements() * output[-1];
  return output.elements() * (left[-2] == output[-2] ? left[-1] : left[-2]);
}

// The weights have the input's rank, and begin with the channels of the side that is counted.
Count window_macs(const Tensors& node, const Shape& counted_side) {
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    const Shape& weights = node.inputs[i];
    const bool has_channels = weights[0] == counted_side[1] || weights[0] == counted_side[-1];
    // A sum that was fused into the node has the output's shape.
    const bool is_sum = i > 1 && weights == node.output(0);
    if (weights.rank() == node.inputs[0].rank() && has_channels && !is_sum)
      return counted_side.elements() * weights.without(0).elements();
  }
  return {};
}

Count convolution_macs(const Tensors& node) { return window_macs(node, node.output(0)); }
Count transposed_macs(const Tensors& node) { return window_macs(node, node.input(0)); }

// The input is steps by batch by width. Each output ends in directions by batch by hidden width.
template <int Gates>
Count recurrent_macs(const Tensors& node) {
  const Shape input = node.input(0);
  const Shape state = node.output(0);
  if (input.rank() != 3 || state.rank() < 3 || state[-2] != input[1]) return {};
  return input.without(-1).elements() * state[-3] * Gates * state[-1] *
         (Count(input[-1]) + state[-1]);
}

// Of an Einsum's axes of one size, how many are summed over. The others are in both operands and
// the output, or in one operand and the output. Unknown if several equations would fit.
Count summed_axes(int in_left, int in_right, int in_output) {
  Count found;
  for (int summed = 0; summed <= std::min(in_left, in_right); ++summed) {
    const int shared = in_left + in_right - in_output - 2 * summed;
    if (shared < 0 || shared + summed > std::min(in_left, in_right)) continue;
    if (found.has_value()) return {};
    found = summed;
  }
  return found;
}

Count einsum_macs(const Tensors& node) {
  if (node.inputs.size() != 2) return {};
  const std::array<Shape, 3> shapes{node.input(0), node.input(1), node.output(0)};
  std::map<std::int64_t, std::array<int, 3>> axes;  // by size, in each of those
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    for (int axis = 0; axis < shapes[i].rank(); ++axis) ++axes[shapes[i][axis]][i];
  }
  axes.erase(1);
  Count macs = shapes[2].elements();
  for (const auto& [size, counts] : axes) {
    const Count summed = summed_axes(counts[0], counts[1], counts[2]);
    if (!summed.has_value()) return {};
    for (std::uint64_t i = 0; i < summed.value(); ++i) macs *= size;
  }
  return macs;
}

// With a cache, the second output has all the keys. But a cache that is updated in place has the
// same shape as an input, however much of it is filled: that gives -1.
std::int64_t keys_with_cache(const Tensors& node, std::size_t first_cache, std::int64_t new_keys) {
  const Shape present = node.output(1);
  if (present.rank() < 4) return new_keys;
  for (std::size_t i = first_cache; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == present) return -1;
  }
  return present[-2];
}

// Queries, keys and values, with the heads joined in the last size or apart in the second. In five
// dimensions, the queries or the keys hold the operands after them too.
Count attention_macs(const Tensors& node) {
  const Shape queries = node.input(0);
  const Shape keys = node.input(1);
  const Shape output = node.output(0);
  const bool is_packed = queries.rank() == 5;
  if (output.rank() < 3 || (!is_packed && keys.rank() < 3)) return {};
  const std::int64_t new_keys = is_packed ? queries[1] : keys[keys.rank() == 4 ? 2 : 1];
  const Count pairs = attended_pairs(output[-2], keys_with_cache(node, 3, new_keys), Mask::none);
  const Count widths = Count(is_packed ? output[-1] : queries[-1]) + output[-1];
  return output.without(-1).without(-1).elements() * pairs * widths;
}

Count grouped_attention_macs(const Tensors& node) {
  const Shape output = node.output(0);
  const Count pairs =
      attended_pairs(output[-2], keys_with_cache(node, 1, -1), Mask::causal_from_last);
  return pairs * output[0] * output[-1] * 2;
}

// ONNX Runtime's Attention projects its input itself. Its weights or its bias tell the three widths
// together, and with neither listed they are taken to be equal. ONNX's op of that name does not.
Count projecting_attention_macs(const Tensors& node) {
  const Shape input = node.input(0);
  const Shape output = node.output(0);
  if (node.input(1).rank() == input.rank() && node.input(2).rank() == input.rank())
    return attention_macs(node);
  const bool lists_widths =
      !node.is_second_a_mask && (node.input(1).rank() == 1 || node.input(1).rank() == 2);
  const std::uint64_t widths =
      (lists_widths ? Count(node.input(1)[-1]) : Count(output[-1]) * 3).value();
  const Count pairs = attended_pairs(input[1], keys_with_cache(node, 1, input[1]), Mask::none);
  if (input.rank() != 3 || !pairs.has_value()) return {};
  const std::uint64_t query_and_value = (Count(widths) + output[-1]).value() / 2;
  return input.elements() * widths + pairs * input[0] * query_and_value;
}

struct Formula {
  const char* ops;
  Count (*macs)(const Tensors& node);
  const char* problem;  // if that is unknown
};

constexpr const char* lacks_shape = "the profile lacks a shape; --model MODEL.onnx gives it";
constexpr const char* lacks_weights = "the profile lacks its weights; --model MODEL.onnx has them";
constexpr const char* lacks_keys = "the profile does not tell how many keys it attends to";

// The first that matches stands.
constexpr Formula formulas[] = {
    {"GemmFastGelu", matrix_product_macs, lacks_shape},
    {"Gemm*|*Gemm|FusedMatMul*", gemm_macs, lacks_shape},
    {"*MatMul*", matrix_product_macs, lacks_shape},
    {"*ConvTranspose*", transposed_macs, lacks_weights},
    {"*Conv|ConvInteger*", convolution_macs, lacks_weights},
    {"LSTM|DynamicQuantizeLSTM", recurrent_macs<4>, lacks_shape},
    {"GRU", recurrent_macs<3>, lacks_shape},
    {"RNN", recurrent_macs<1>, lacks_shape},
    {"Einsum", einsum_macs, "the profile lacks its equation; --model MODEL.onnx has it"},
    {"MultiHeadAttention", attention_macs, lacks_keys},
    {"GroupQueryAttention", grouped_attention_macs, lacks_keys},
    {"Attention|QAttention", projecting_attention_macs, lacks_keys},
    {"*Attention|*MoE", [](const Tensors& /*node*/) { return Count(); },
     "there is no formula for it"}};

}  // namespace

void describe_node(const Json& arguments, lp::VariantData& details) {
  const Tensors node(arguments);
  for (const Shape& input : node.inputs) add_input(details, input);
  details.output = node.output(0);
  // Old versions record no shapes at all.
  if (!node.input(0).has_value() || !details.output.has_value()) return;
  for (const Formula& formula : formulas) {
    if (!is_any_of(details.op, formula.ops)) continue;
    details.call_cost.macs = formula.macs(node);
    if (!details.call_cost.macs.has_value()) details.problem = formula.problem;
    return;
  }
}

}  // namespace cli::onnx_runtime
