// Turns a record of the reference data into a built-in op. It reads only op, dtype, attrs and
// inputs.
#pragma once

#include <string>
#include <vector>

// The suite and reference_counts have different clocks, so the one that includes this picks it.
#include <layerprof/scope.hpp>
#include <nlohmann/json.hpp>

namespace reference {

using Json = nlohmann::json;
using layerprof::cost_of;
using layerprof::output_of;
using layerprof::Shape;
namespace op = layerprof::op;

inline Shape shape_of(const Json& sizes) {
  const auto values = sizes.get<std::vector<std::int64_t>>();
  return Shape::from(values.data(), values.size());
}

// What an op makes of a record's inputs.
struct Counts {
  layerprof::Cost cost;
  layerprof::Cost backward;
  layerprof::Parameters parameters;
  Shape output = Shape::unknown();
  const char* problem = "this op takes another number of inputs";
};

class Counter {
 public:
  explicit Counter(const Json& record) : name_(record.at("op")), attrs_(record.at("attrs")) {
    for (const Json& input : record.at("inputs")) inputs_.push_back(shape_of(input));
    const std::string dtype = record.at("dtype");
    if (dtype == "f16" || dtype == "bf16") type_ = layerprof::dtype::f16;
    if (dtype == "f64") type_ = layerprof::dtype::f64;
  }

  Counts count() {
    counts_.problem = "there is no such op";
    try_dense();
    try_spatial<1>("1d");
    try_spatial<2>("2d");
    try_spatial<3>("3d");
    try_norms();
    try_elementwise();
    try_sequences();
    try_movement();
    return counts_;
  }

 private:
  std::int64_t at(const char* key) const { return attrs_.at(key); }
  Shape list(const char* key) const { return shape_of(attrs_.at(key)); }

  template <int Axes>
  layerprof::detail::PerAxis<Axes> each(const char* key) const {
    layerprof::detail::PerAxis<Axes> sizes = 0;
    for (int axis = 0; axis < Axes; ++axis)
      sizes[axis] = attrs_.at(key).at(static_cast<std::size_t>(axis));
    return sizes;
  }

  template <class Op, class... Shapes>
  void use_on(const Op& untyped, const Shapes&... inputs) {
    if constexpr (layerprof::detail::has_cost_for<void, Op, Shapes...>) {
      const Op typed = untyped.with_types(type_);
      counts_ = {cost_of(typed, inputs...), cost_of(op::backward(typed), inputs...),
                 typed.parameters(), output_of(typed, inputs...), typed.problem(inputs...)};
    }
  }

  template <class Op>
  void use(const Op& op) {
    counts_ = {};
    if (inputs_.empty()) use_on(op);
    if (inputs_.size() == 1) use_on(op, inputs_[0]);
    if (inputs_.size() == 2) use_on(op, inputs_[0], inputs_[1]);
    if (inputs_.size() == 3) use_on(op, inputs_[0], inputs_[1], inputs_[2]);
    if (inputs_.size() == 4) use_on(op, inputs_[0], inputs_[1], inputs_[2], inputs_[3]);
  }

  void try_dense() {
    if (name_ == "linear") use(op::Linear{at("in_features"), at("out_features"), at("bias")});
    if (name_ == "matmul" || name_ == "bmm") use(op::MatMul{});
    if (name_ == "embedding") use(op::Embedding{at("num_embeddings"), at("embedding_dim")});
    if (name_.rfind("upsample_", 0) != 0) return;
    op::Interpolation mode = op::Interpolation::nearest;
    if (name_ == "upsample_linear") mode = op::Interpolation::linear;
    if (name_ == "upsample_cubic") mode = op::Interpolation::cubic;
    use(attrs_.at("size").empty() ? op::Upsample::scaled(list("scale"), mode, at("scale_den"))
                                  : op::Upsample{list("size"), mode});
  }

  template <int Axes>
  void try_spatial(const std::string& suffix) {
    namespace detail = layerprof::detail;
    const auto per_axis = [this](const char* key) { return each<Axes>(key); };
    const auto conv = [&](auto padding) {
      return detail::Conv<Axes>{
          at("in_channels"), at("out_channels"),   per_axis("kernel"), per_axis("stride"),
          padding,           per_axis("dilation"), at("groups"),       at("bias")};
    };
    if (name_ == "conv" + suffix) {
      use(at("same") != 0 ? conv(op::same)
                          : conv(per_axis("padding")).with_end_padding(per_axis("padding_end")));
    } else if (name_ == "conv_transpose" + suffix) {
      use(detail::ConvTranspose<Axes>{at("in_channels"), at("out_channels"), per_axis("kernel"),
                                      per_axis("stride"), per_axis("padding"),
                                      per_axis("output_padding"), at("groups"), at("bias"),
                                      per_axis("dilation")});
    } else if (name_ == "max_pool" + suffix) {
      use(detail::MaxPool<Axes>{per_axis("kernel"), per_axis("stride"), per_axis("padding"),
                                per_axis("dilation"), false, at("ceil_mode")});
    } else if (name_ == "avg_pool" + suffix) {
      use(detail::AvgPool<Axes>{per_axis("kernel"), per_axis("stride"), per_axis("padding"),
                                at("ceil_mode")});
    } else if (name_ == "adaptive_avg_pool" + suffix) {
      use(detail::AdaptivePool<Axes, false>{per_axis("output_size")});
    } else if (name_ == "adaptive_max_pool" + suffix) {
      use(detail::AdaptivePool<Axes, true>{per_axis("output_size")});
    }
  }

  void try_norms() {
    if (name_ == "batch_norm")
      use(op::BatchNorm{at("channels"), 1e-5, 0.1, at("affine"), at("running_stats")});
    if (name_ == "instance_norm")
      use(op::InstanceNorm{at("channels"), 1e-5, 0.1, at("affine"), at("running_stats")});
    if (name_ == "group_norm") use(op::GroupNorm{at("groups"), at("channels"), 1e-5, at("affine")});
    if (name_ == "layer_norm")
      use(op::LayerNorm{list("normalized_shape"), 1e-5, at("affine"), at("bias")});
    if (name_ == "rms_norm") use(op::RMSNorm{list("normalized_shape"), 1e-5, at("affine")});
  }

  void try_elementwise() {
    if (name_ == "relu") use(op::ReLU{});
    if (name_ == "relu6") use(op::ReLU6{});
    if (name_ == "leaky_relu") use(op::LeakyReLU{});
    if (name_ == "sigmoid") use(op::Sigmoid{});
    if (name_ == "tanh") use(op::Tanh{});
    if (name_ == "gelu") use(op::GELU{});
    if (name_ == "silu") use(op::SiLU{});
    if (name_ == "hardswish") use(op::Hardswish{});
    if (name_ == "prelu") use(op::PReLU{at("num_parameters")});
    if (name_ == "softmax") use(op::Softmax{at("dim")});
    if (name_ == "log_softmax") use(op::LogSoftmax{at("dim")});
    if (name_ == "add") use(op::Add{});
    if (name_ == "mul") use(op::Mul{});
    if (name_ == "cross_entropy") use(op::CrossEntropy{});
  }

  void try_sequences() {
    if (name_ == "sdpa") use(op::Attention{});
    if (name_ == "mha") {
      use(op::MultiheadAttention{at("embed_dim"), at("heads"), 0.0, at("bias"), false, false,
                                 at("kdim"), at("vdim"), at("batch_first")});
    } else if (name_ == "rnn") {
      use(op::RNN{at("input_size"), at("hidden_size"), at("layers"), "tanh", at("bias"),
                  at("batch_first"), 0.0, at("bidirectional")});
    } else if (name_ == "gru") {
      use(op::GRU{at("input_size"), at("hidden_size"), at("layers"), at("bias"), at("batch_first"),
                  0.0, at("bidirectional")});
    } else if (name_ == "lstm") {
      use(op::LSTM{at("input_size"), at("hidden_size"), at("layers"), at("bias"), at("batch_first"),
                   0.0, at("bidirectional"), at("proj_size")});
    }
  }

  void try_movement() {
    if (name_ == "identity") use(op::Identity{});
    if (name_ == "reshape") use(op::Reshape{list("shape")});
    if (name_ == "expand") use(op::Expand{list("shape")});
    if (name_ == "permute") use(op::Permute{list("dims")});
    if (name_ == "slice") use(op::Slice{at("dim"), at("start"), at("length"), at("keepdim")});
    if (name_ == "concat") use(op::Concat{at("dim")});
    if (name_ == "parameter") use(op::Parameter{list("shape")});
  }

  std::string name_;
  const Json& attrs_;
  std::vector<Shape> inputs_;
  layerprof::DType type_;
  Counts counts_;
};

}  // namespace reference
