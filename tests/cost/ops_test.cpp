#include "support/fixture.hpp"

#include <array>
#include <random>

namespace test {
namespace {

namespace op = lp::op;
using lp::cost_of;
using lp::output_of;

constexpr Cost large =
    cost_of(op::Conv2d{16, 4, 4, 1, op::same, 1, 1, false}, Shape{1, 16, 1024, 1024});
static_assert(large.macs == 1'073'741'824 && large.flops() == 1ULL << 31);
static_assert(cost_of(op::ConvTranspose2d{32, 1, 3}, Shape{1, 32, 1, 1}).macs == 288);
static_assert(cost_of(op::ConvTranspose2d{4, 4, 3, 2, 0, 0, 4}, Shape{2, 4, 8, 8}).macs == 4'608);

PROFILE_TEST("weights with one identity count once, on any path") {
  const std::array<float, 2> weights{};
  const auto linear = op::Linear{10, 10}.with_weights(weights.data());
  {
    PROFILE_SCOPE("net");
    call("encoder", 1, linear, Shape{1, 10});
    PROFILE_SCOPE("decoder");
    call("fc", 1, linear.with_types(lp::dtype::f16), Shape{1, 10});
  }
  CHECK(row_now("net").cost.params == 110);
  CHECK(row_now("net").cost.macs == 200);
  CHECK(row_now("net/decoder").cost.params == 110);
  CHECK(row_now("Linear", View::op).cost.params == 110);
  {
    PROFILE_SCOPE("net");
    call("encoder", 1, op::Linear{10, 10}.with_weights(&weights[1]), Shape{1, 10});
    call("head", 1, op::Linear{10, 1}, Shape{1, 10});
  }
  CHECK(row_now("net").cost.params == 110 + 110 + 11);
}

class Picker {
 public:
  int operator()(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }

 private:
  std::mt19937 random_{11};
};

struct Axis {
  explicit Axis(Picker& pick)
      : size(pick(1, 9)),
        kernel(pick(1, 4)),
        stride(pick(1, 3)),
        padding(pick(0, 2)),
        dilation(pick(1, 2)) {}

  // Slides the kernel along the padded input.
  int places() const {
    int count = 0;
    for (int at = -padding; at + (kernel - 1) * dilation < size + padding; at += stride) ++count;
    return count;
  }

  // Scatters each input through the kernel, then crops.
  int scattered() const {
    int last = 0;
    for (int tap = 0; tap < size * kernel; ++tap)
      last = std::max(last, tap / kernel * stride + tap % kernel * dilation);
    return last + 1 - 2 * padding;
  }

  int size, kernel, stride, padding, dilation;
};

// One product for each tap that joins an input channel to an output channel of its group.
std::uint64_t count_products(int positions, int taps, int in, int out, int groups) {
  std::uint64_t products = 0;
  for (int pair = 0; pair < in * out; ++pair) {
    if (pair % in / (in / groups) != pair / in / (out / groups)) continue;
    for (int i = 0; i < positions * taps; ++i) ++products;
  }
  return products;
}

TEST_CASE("convolutions match counting loops on random shapes") {
  Picker pick;
  for (int round = 0; round < 300; ++round) {
    const Axis y(pick);
    const Axis x(pick);
    const int batch = pick(1, 2);
    const int groups = pick(1, 3);
    const int in = groups * pick(1, 3);
    const int out = groups * pick(1, 3);
    const Shape input{batch, in, y.size, x.size};
    const auto check = [&](const auto& conv, int height, int width, int positions) {
      if (height < 1 || width < 1) {
        CHECK(cost_of(conv, input) == Cost{});
        return;
      }
      CHECK(output_of(conv, input) == Shape{batch, out, height, width});
      CHECK(cost_of(conv, input).macs ==
            count_products(batch * positions, y.kernel * x.kernel, in, out, groups));
    };
    check(op::Conv2d{in,
                     out,
                     {y.kernel, x.kernel},
                     {y.stride, x.stride},
                     {y.padding, x.padding},
                     {y.dilation, x.dilation},
                     groups},
          y.places(), x.places(), y.places() * x.places());
    check(op::ConvTranspose2d{in,
                              out,
                              {y.kernel, x.kernel},
                              {y.stride, x.stride},
                              {y.padding, x.padding},
                              0,
                              groups,
                              true,
                              {y.dilation, x.dilation}},
          y.scattered(), x.scattered(), y.size * x.size);
  }
}

TEST_CASE("attention matches counting loops on random shapes") {
  Picker pick;
  for (int round = 0; round < 200; ++round) {
    const int key_heads = pick(1, 3);
    const Shape q{pick(1, 2), key_heads * pick(1, 3), pick(1, 5), pick(1, 6)};
    const Shape k{q[0], key_heads, pick(1, 5), q[3]};
    const Shape v = k.with(3, pick(1, 6));
    const int cached = pick(0, 4);
    std::uint64_t products = 0;
    for (int query = 0; query < q[0] * q[1] * q[2]; ++query) {
      for (int key = 0; key < cached + k[2]; ++key) {
        for (int i = 0; i < q[3]; ++i) ++products;
        for (int i = 0; i < v[3]; ++i) ++products;
      }
    }
    const Cost cost = cost_of(op::Attention{}.with_cache(cached), q, k, v);
    CHECK(cost.macs == products);
    CHECK(cost == cost_of(op::Attention{}, q, k.with(2, k[2] + cached), v.with(2, k[2] + cached)));
  }
}

TEST_CASE("quantised weights are priced by the block, and their biases are not quantised") {
  const auto linear = op::Linear{256, 4}.with_types(lp::dtype::f16, lp::dtype::q4_0);
  CHECK(linear.parameters().param_bytes == 1024 / 32 * 18 + 4 * 2);
  CHECK(cost_of(linear, Shape{256}).bytes == 584 + 2 * (256 + 4));
}

TEST_CASE("an embedding reads only the rows that it looks up, and none twice") {
  CHECK(cost_of(op::Embedding{1000, 8}, Shape{3}).bytes == 3 * 8 + 2 * 3 * 8 * 4);
  CHECK(cost_of(op::Embedding{2, 8}, Shape{3}).bytes == 3 * 8 + (2 + 3) * 8 * 4);
}

TEST_CASE("ops that the reference data does not have") {
  CHECK(cost_of(op::RoPE{}, Shape{2, 5, 8}) == Cost{0, 240, 640, 0});
  CHECK(cost_of(op::RoPE{4}, Shape{2, 5, 8}).other_ops == 120);
  CHECK(cost_of(op::CrossEntropy{}, Shape{4, 10}, Shape{4}) == Cost{0, 204, 160 + 32 + 4, 0});
  CHECK(cost_of(op::Copy{}, Shape{5}).bytes == 40);
  CHECK(cost_of(op::Reshape{-1, 2}, Shape{3, 4}) == Cost{0, 0, 0, 0});
  CHECK(output_of(op::Reshape{-1, 2}, Shape{3, 4}) == Shape{6, 2});
  CHECK(output_of(op::Expand{2, -1, 4}, Shape{3, 1}) == Shape{2, 3, 4});
  CHECK(output_of(op::Slice{-1, -2, 2}, Shape{3, 5}) == Shape{3, 2});
  CHECK(output_of(op::MaxPool2d{2}, Shape{3, 8, 8}) == Shape{3, 4, 4});
  CHECK(output_of(op::Conv1d{1, 1, 3, 2, op::same}, Shape{1, 7}) == Shape{1, 4});
}

PROFILE_TEST("a backward pass is an op too, and can leave out the input's gradient") {
  call("grad", 1, op::backward(op::Linear{8, 4}), Shape{2, 8});
  CHECK(row_now("grad").op == "LinearBackward");
  CHECK(row_now("grad").cost.macs == 128);
  CHECK(row_now("grad").cost.params == 0);
  CHECK(cost_of(op::backward(op::Linear{8, 4}, false), Shape{2, 8}).macs == 64);
  CHECK(cost_of(op::backward(op::Gemm{2, 3, 4})).macs == 48);
}

template <class Op, class... Shapes>
std::string problem_of(const Op& op, const Shapes&... inputs) {
  CHECK(cost_of(op, inputs...) == Cost{});
  CHECK_FALSE(output_of(op, inputs...).has_value());
  return op.problem(inputs...) == nullptr ? "" : op.problem(inputs...);
}

TEST_CASE("each bad argument has its reason") {
  const Shape image{1, 4, 8, 8};
  const Shape deep{1, 1, 1, 1, 1, 1, 1, 1};
  CHECK_SAYS(problem_of(op::Conv2d{3, 8, 3}, image), "channels are not in_channels");
  CHECK_SAYS(problem_of(op::Conv2d{4, 8, 9}, image), "kernel is larger");
  CHECK_SAYS(problem_of(op::Conv2d{4, 8, 3, 0}, image), "stride is zero");
  CHECK_SAYS(problem_of(op::Conv2d{4, 8, 3, 1, 0, 1, 0}, image), "groups is zero");
  CHECK_SAYS(problem_of(op::Conv2d{4, 8, 3, 1, 0, 1, 3}, image), "do not divide");
  CHECK_SAYS(problem_of(op::Conv2d{4, -8, 3}, image), "negative");
  CHECK_SAYS(problem_of(op::Conv1d{4, 8, 3}, image), "spatial dimensions");
  CHECK_SAYS(problem_of(op::ReLU{}, deep.appended(1)), "too many dimensions");
  CHECK_SAYS(problem_of(op::Embedding{4, 4}, deep), "too many dimensions");
  CHECK_SAYS(problem_of(op::MatMul{}, image, Shape{7, 2}), "inner dimensions");
  CHECK_SAYS(problem_of(op::Add{}, image, Shape{3}), "do not broadcast");
  CHECK_SAYS(problem_of(op::Attention{}, image, image.with(1, 3), image.with(1, 3)), "heads");
  CHECK_SAYS(problem_of(op::Reshape{-1, 7}, image), "another number of elements");
  CHECK_SAYS(problem_of(op::Permute{0, 1, 1, 2}, image), "not an order");
}

// Under UBSan, this finds any overflow or division by zero.
TEST_CASE("no argument, however wild, crashes an op or wraps a count") {
  std::mt19937 random(2);
  const std::array<std::int64_t, 12> sizes{
      0, 1, 1, 2, 2, 4, -1, 1 << 29, INT32_MAX, UINT32_MAX, INT64_MAX, INT64_MIN};
  for (int round = 0; round < 4000; ++round) {
    const std::size_t choices = round % 2 == 0 ? 6 : sizes.size();
    const auto n = [&] { return sizes.at(random() % choices); };
    Shape x;
    for (auto rank = random() % 5; rank > 0; --rank) x = x.appended(n());
    const auto check = [](const auto& op, const auto&... inputs) {
      const Cost cost = cost_of(op, inputs...);
      REQUIRE(cost.macs.has_value() == (op.problem(inputs...) == nullptr));
      REQUIRE(cost.macs.has_value() == output_of(op, inputs...).has_value());
      REQUIRE(cost_of(op::backward(op), inputs...).macs.value() >= cost.macs.value());
    };
    check(op::Gemm{n(), n(), n()});
    check(op::Linear{x[-1], n()}, x);
    check(op::Conv1d{x[-2], n(), n(), n(), n(), n(), n()}, x);
    check(op::Conv1d{x[-2], n(), n(), n(), op::same, n()}, x);
    check(op::ConvTranspose1d{x[-2], n(), n(), n(), n(), n(), n(), true, n()}, x);
    check(op::MaxPool1d{n(), n(), n(), n(), false, n()}, x);
    check(op::AdaptiveAvgPool1d{n()}, x);
    check(op::Upsample::scaled(n(), op::Interpolation::cubic, n()), x);
    check(op::GroupNorm{n(), x[1]}, x);
    check(op::LayerNorm{n()}, x);
    check(op::Embedding{n(), n()}, x);
    check(op::Attention{}.with_cache(n()), x, x.with(-2, n()), x);
    check(op::MultiheadAttention{x[-1], n()}, x);
    check(op::LSTM{x[-1], n(), n(), n(), n(), 0, n(), n()}, x);
    check(op::RoPE{n()}, x);
    check(op::Slice{n(), n(), n()}, x);
    check(op::Concat{n()}, x, x);
    check(op::Reshape{n(), n()}, x);
    check(op::Permute{n(), n()}, x);
    check(op::Expand{n(), n()}, x);
    check(op::MatMul{}, x, x);
    check(op::CrossEntropy{}, x, x.without(1));
  }
  CHECK(cost_of(op::Linear{1LL << 40, 1LL << 40}, Shape{1LL << 40}).macs.value() == UINT64_MAX);
}

}  // namespace
}  // namespace test
