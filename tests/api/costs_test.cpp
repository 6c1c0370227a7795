#include "api/program.hpp"

#include <array>
#include <vector>

namespace api {

struct Image {
  int side;
};
struct TheirLayer {
  float operator()(const Image& /*image*/) const { return 1; }
};

}  // namespace api

template <>
struct layerprof::shape_traits<api::Image> {
  static Shape shape(const api::Image& image) { return {image.side, image.side}; }
};

template <>
struct layerprof::op_traits<api::TheirLayer> {
  static constexpr const char* name = "Theirs";
  static Cost cost(const api::TheirLayer& /*layer*/, const Shape& x) { return {x.elements()}; }
};

namespace api {

constexpr lp::Count unknown;
static_assert(!unknown.has_value() && (unknown + 2) * 3 == 6 && lp::Count(4).value() == 4);
constexpr lp::Count two = 2;
static_assert(two < 3 && two <= 2 && two > 1 && two >= 2 && !(two < 2) && !(two >= 3));
static_assert(!(unknown <= 5) && !(unknown > 5));

constexpr lp::Cost cost = lp::Cost{1, 2, 3, 4} * 2 + lp::Cost{1};
static_assert(cost.macs == 3 && cost.other_ops == 4 && cost.bytes == 6 && cost.params == 8);
static_assert(cost.flops() == 10 && cost != lp::Cost{});

constexpr int sizes[] = {2, 3};
constexpr Shape matrix = Shape::from(sizes, 2);
static_assert(matrix.rank() == 2 && matrix[-1] == 3 && matrix.elements() == 6 &&
              Shape::max_rank >= 8);
static_assert(matrix.with(0, 5).without(1).appended(7) == Shape{5, 7} &&
              !Shape::unknown().has_value());

template <class Op, class... Inputs>
constexpr bool has_macs(std::uint64_t macs, const Op& layer, const Inputs&... inputs) {
  return lp::cost_of(layer, inputs...).macs == macs;
}
template <class... Ops>
constexpr bool all_give(const Shape& output, const Shape& input, const Ops&... layers) {
  return ((lp::output_of(layers, input) == output) && ...);
}

constexpr Shape line{1, 2, 4};
constexpr Shape square{1, 2, 4, 4};
constexpr Shape cube{1, 2, 4, 4, 4};

static_assert(has_macs(24, op::Gemm{2, 3, 4}) && has_macs(24, op::Linear{4, 3, false}, line));
static_assert(has_macs(24, op::MatMul{}, matrix, Shape{3, 4}) &&
              has_macs(48, op::backward(op::Gemm{2, 3, 4})));
static_assert(has_macs(24, op::backward(op::Linear{4, 3}, false), line));
static_assert(has_macs(32, op::Attention{}, line, line, line));
static_assert(has_macs(64, op::Attention{}.with_cache(2), line, line, line));
static_assert(all_give(line, line, op::Conv1d{2, 2, 3, 1, op::same},
                       op::Conv1d{2, 2, 2}.with_end_padding(1), op::ConvTranspose1d{2, 2, 1},
                       op::MaxPool1d{1}, op::AvgPool1d{1}, op::AdaptiveMaxPool1d{4},
                       op::AdaptiveAvgPool1d{4}));
static_assert(all_give(square, square, op::Conv2d{2, 2, {3, 1}, 1, {1, 0}, 1, 2, false},
                       op::ConvTranspose2d{2, 2, 1}, op::MaxPool2d{1}, op::AvgPool2d{1},
                       op::AdaptiveMaxPool2d{4}, op::AdaptiveAvgPool2d{4}));
static_assert(all_give(cube, cube, op::Conv3d{2, 2, 1}, op::ConvTranspose3d{2, 2, 1},
                       op::MaxPool3d{1}, op::AvgPool3d{1}, op::AdaptiveMaxPool3d{4},
                       op::AdaptiveAvgPool3d{4}));
static_assert(all_give(line, line, op::BatchNorm{2, 1e-5}, op::InstanceNorm{2}, op::GroupNorm{1, 2},
                       op::LayerNorm{{4}}, op::RMSNorm{{4}}, op::ReLU{}, op::ReLU6{},
                       op::LeakyReLU{0.1}, op::PReLU{2}, op::Sigmoid{}, op::Tanh{}, op::GELU{},
                       op::SiLU{}, op::Hardswish{}, op::Softmax{-1}, op::LogSoftmax{-1}, op::RoPE{},
                       op::MultiheadAttention{4, 2}, op::RNN{4, 4}, op::GRU{4, 4}, op::LSTM{4, 4},
                       op::Identity{}, op::Copy{}));
static_assert(all_give({1, 2, 8}, line, op::Upsample{{8}, op::Interpolation::nearest},
                       op::Upsample::scaled({2}, op::Interpolation::linear)));
static_assert(all_give(square, square, op::Upsample{{4, 4}, op::Interpolation::cubic}));
static_assert(all_give({3, 2}, matrix, op::Reshape{{3, 2}}, op::Permute{{1, 0}}));
static_assert(all_give(matrix, {1, 3}, op::Expand{{2, 3}}) &&
              all_give({2, 1}, matrix, op::Slice{1, 0, 1}));
static_assert(all_give(matrix, {2}, op::Embedding{10, 3}) &&
              lp::output_of(op::Parameter{matrix}) == matrix);
static_assert(lp::output_of(op::Concat{0}, matrix, matrix) == Shape{4, 3});
static_assert(has_macs(0, op::Add{}, line, line) && has_macs(0, op::Sub{}, line, line) &&
              has_macs(0, op::Mul{}, line, line) && has_macs(0, op::Div{}, line, line) &&
              has_macs(0, op::CrossEntropy{}, matrix, Shape{2}));

// Of 256 weights.
template <class... Types>
constexpr std::uint64_t sum_of_bytes(Types... types) {
  return ((256U / types.block_elements * types.block_bytes) + ...);
}
namespace dtype = lp::dtype;
static_assert(sum_of_bytes(dtype::f64, dtype::f32, dtype::f16, dtype::bf16, dtype::f8) == 4352);
static_assert(sum_of_bytes(dtype::i64, dtype::i32, dtype::i16, dtype::i8, dtype::i4) == 3968);
static_assert(sum_of_bytes(dtype::q4_0, dtype::q4_1, dtype::q5_0, dtype::q5_1, dtype::q8_0) == 944);
static_assert(sum_of_bytes(dtype::q2_k, dtype::q3_k, dtype::q4_k, dtype::q5_k, dtype::q6_k) == 724);
static_assert(lp::cost_of(op::Gemm{1, 1, 2}.with_types(dtype::i8)).bytes == 5);
static_assert(lp::cost_of(op::Gemm{1, 1, 2}.with_types(dtype::i8, lp::DType{1, 2})).bytes == 4);

struct Dense {
  constexpr op::Linear as_op() const { return {width, width}; }
  std::vector<float> operator()(std::vector<float> x) const { return x; }
  std::vector<float> forward(std::vector<float> x) const { return (*this)(std::move(x)); }
  int width = 4;
};

struct Fir {
  static constexpr const char* name = "FIR";
  constexpr lp::Cost cost(const Shape& x) const { return {x.elements() * taps, 0, {}, taps}; }
  static constexpr Shape output(const Shape& x) { return x; }
  constexpr const char* problem(const Shape& /*x*/) const { return taps < 1 ? "no taps" : nullptr; }
  static constexpr const void* weights_identity() { return nullptr; }
  constexpr lp::Parameters parameters() const { return {taps, 2 * taps, 1, 4}; }
  int taps;
};

struct Residual {
  template <class Summary>
  constexpr lp::Traced describe(Summary& summary, lp::Traced x) const {
    return summary.add("add", op::Add{}, x, summary.add("fir", Fir{3}, x));
  }
};

API_TEST("wrappers, and ops and shapes of one's own") {
  const Dense dense;
  const std::vector<float> x(4);
  CHECK(PROFILE_CALL(dense, x) == x);
  CHECK(PROFILE_CALL_AS("dense", lp::with_inputs(dense, x), dense.forward(x)) == x);
  CHECK(lp::wrap("dense", dense)(x) == x);
  CHECK(PROFILE_WRAP("theirs", TheirLayer{})(Image{3}) == 1);
  { PROFILE_SCOPE("fir", Fir{5}, x); }
  { PROFILE_SCOPE("tied", op::Linear{4, 4}.with_weights(&x), x); }
  CHECK(row("dense").cost.macs == 48);
  CHECK(row("theirs").op == "Theirs");
  CHECK(row("theirs").cost.macs == 9);
  CHECK(row("fir").attributes.back() == '5');
  CHECK(row("tied").cost.params == 20);
}

API_TEST("summaries") {
  lp::Summary<8> summary;
  const lp::Traced x = summary.add("block", Residual{}, summary.input({4}, dtype::f32));
  CHECK(x.shape == summary.output());
  CHECK(x.type.block_bytes == 4);
  CHECK(summary.is_complete());
  CHECK(summary.cost().macs == 12);
  CHECK(summary.peak_activation_bytes() == 48);
  CHECK(summary.weight_bytes() == 10);
  const lp::Parameters held = summary.parameters();
  CHECK(held.params + held.param_bytes + held.buffers + held.buffer_bytes == 14);
  CHECK(lp::rows(summary).at(1).path == "block.fir");
  CHECK(has(lp::table(summary), "FIR"));
  lp::print(summary, lp::TableOptions{});
  static_assert(lp::summarize<8>(Residual{}, {4}).cost().macs == 12);
}

struct Norm {
  std::vector<float> operator()(std::vector<float> x) const { return x; }
  std::vector<float> gains = std::vector<float>(8);
  lp::NonTrainable<std::vector<float>> mean = std::vector<float>(9);
};

struct Model {
  std::array<Dense, 2> blocks;
  Norm norm;
};

static_assert(LAYERPROF_REFLECT);

API_TEST("models that are plain structs") {
  const Model model;
  const std::vector<float> x(4);
  CHECK(lp::parameters_of(model).params == 48);
  CHECK(lp::parameters_of(model).buffers == 9);
  CHECK(lp::run(model, x) == x);
  const lp::LayerNames names(model);
  CHECK(names.call(model.blocks[1], x) == x);
  { PROFILE_SCOPE(names.of(model.blocks[0]), model.blocks[0], x); }
  CHECK(lp::rows(lp::snapshot(), lp::View::op).at(0).cost.macs == 64);
}

}  // namespace api
