// Profiles a small decoder, written as such engines are: one flat function that loops over its
// blocks, with a context that grows on every token.
#include <layerprof/layerprof.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "kernels.hpp"

namespace {

namespace op = layerprof::op;
using example::dot;
using example::Random;
using std::size_t;
using Floats = std::vector<float>;

constexpr size_t block_count = 32;
constexpr size_t width = 128;
constexpr size_t heads = 4;
constexpr size_t head_width = width / heads;
constexpr size_t hidden = 352;
constexpr size_t vocabulary = 2048;

struct Block {
  explicit Block(Random& random)
      : attention_gain(random.uniform(width, 0.5F, 1.5F)),
        qkv(random.weights(3 * width, width)),
        out(random.weights(width, width)),
        mlp_gain(random.uniform(width, 0.5F, 1.5F)),
        gate_up(random.weights(2 * hidden, width)),
        down(random.weights(width, hidden)) {}

  Floats attention_gain, qkv, out, mlp_gain, gate_up, down;
  Floats keys, values;  // the cache: [position, width]
};

struct Model {
  Model() {
    while (blocks.size() < block_count) blocks.emplace_back(random);
  }

  Random random{1};
  Floats embedding = random.uniform(vocabulary * width, -1, 1);
  Floats gain = random.uniform(width, 0.5F, 1.5F);
  Floats head = random.weights(vocabulary, width);
  std::vector<Block> blocks;
  size_t context = 0;
};

// What linear() does. The identity lets prefill and decode count the same weights once.
auto dense(const Floats& weights, size_t inputs) {
  return op::Linear{inputs, weights.size() / inputs, false}.with_weights(weights.data());
}

// Each row of x times the transposed weights.
Floats linear(const Floats& x, const Floats& weights, size_t inputs) {
  const size_t outputs = weights.size() / inputs;
  Floats y(x.size() / inputs * outputs);
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = dot(&x[i / outputs * inputs], &weights[i % outputs * inputs], inputs);
  }
  return y;
}

Floats rms_norm(Floats x, const Floats& gain) {
  for (size_t row = 0; row < x.size(); row += width) {
    const float scale = 1 / std::sqrt(dot(&x[row], &x[row], width) / width + 1e-5F);
    for (size_t i = 0; i < width; ++i) x[row + i] *= scale * gain[i];
  }
  return x;
}

void add(Floats& x, const Floats& y) {
  for (size_t i = 0; i < x.size(); ++i) x[i] += y[i];
}

// Turns the queries and keys by their position, and adds the keys and values to the cache.
void rope_and_cache(Floats& qkv, Block& block, size_t first_position) {
  for (size_t token = 0; token < qkv.size() / (3 * width); ++token) {
    float* row = &qkv[token * 3 * width];
    for (size_t pair = 0; pair < head_width; pair += 2) {
      const float angle = static_cast<float>(first_position + token) *
                          std::pow(1e4F, -static_cast<float>(pair) / head_width);
      const float cosine = std::cos(angle);
      const float sine = std::sin(angle);
      for (size_t i = pair; i < 2 * width; i += head_width) {
        const float first = row[i];
        row[i] = first * cosine - row[i + 1] * sine;
        row[i + 1] = first * sine + row[i + 1] * cosine;
      }
    }
    block.keys.insert(block.keys.end(), row + width, row + 2 * width);
    block.values.insert(block.values.end(), row + 2 * width, row + 3 * width);
  }
}

void attend_one(const float* query, const float* keys, const float* values, size_t positions,
                float* out) {
  Floats weights(positions);
  for (size_t i = 0; i < positions; ++i) {
    weights[i] = dot(query, keys + i * width, head_width) / std::sqrt(float{head_width});
  }
  const float largest = *std::max_element(weights.begin(), weights.end());
  float sum = 0;
  for (float& weight : weights) sum += weight = std::exp(weight - largest);
  for (size_t i = 0; i < positions; ++i) {
    for (size_t j = 0; j < head_width; ++j) out[j] += weights[i] / sum * values[i * width + j];
  }
}

Floats attend(const Floats& qkv, const Block& block, size_t first_position) {
  Floats out(qkv.size() / 3);
  for (size_t token = 0; token < out.size() / width; ++token) {
    for (size_t at = 0; at < width; at += head_width) {
      attend_one(&qkv[token * 3 * width + at], &block.keys[at], &block.values[at],
                 first_position + token + 1, &out[token * width + at]);
    }
  }
  return out;
}

Floats swiglu(const Floats& gate_up) {
  Floats out(gate_up.size() / 2);
  for (size_t i = 0; i < out.size(); ++i) {
    const float* gate = &gate_up[i / hidden * 2 * hidden + i % hidden];
    out[i] = *gate / (1 + std::exp(-*gate)) * gate[hidden];
  }
  return out;
}

// Takes new tokens into the context, and returns the likeliest next one.
size_t forward(Model& model, const std::vector<size_t>& tokens) {
  const size_t n = tokens.size();
  const size_t first_position = model.context;
  model.context += n;

  const layerprof::Shape qkv{heads, n, head_width};
  PROFILE_SEQUENCE(stage);
  PROFILE_NEXT(stage, "embed", op::Embedding{vocabulary, width}.with_weights(&model), tokens);
  Floats x;
  for (const size_t token : tokens) {
    x.insert(x.end(), &model.embedding[token * width], &model.embedding[token * width] + width);
  }

  for (size_t i = 0; i < block_count; ++i) {
    Block& block = model.blocks[i];
    PROFILE_NEXT(stage, layerprof::indexed("block", i));
    PROFILE_SEQUENCE(layer);
    PROFILE_NEXT(layer, "norm1", op::RMSNorm{width}.with_weights(&block.attention_gain),
                 {n, width});
    Floats y = rms_norm(x, block.attention_gain);
    PROFILE_NEXT(layer, "qkv", dense(block.qkv, width), {n, width});
    y = linear(y, block.qkv, width);
    PROFILE_NEXT(layer, "rope", op::RoPE{}, {n, 2 * heads, head_width});
    rope_and_cache(y, block, first_position);
    PROFILE_NEXT(layer, "attention", op::Attention{}.with_cache(first_position), qkv, qkv, qkv);
    y = attend(y, block, first_position);
    PROFILE_NEXT(layer, "out", dense(block.out, width), {n, width});
    add(x, linear(y, block.out, width));
    PROFILE_NEXT(layer, "norm2", op::RMSNorm{width}.with_weights(&block.mlp_gain), {n, width});
    y = rms_norm(x, block.mlp_gain);
    PROFILE_NEXT(layer, "gate_up", dense(block.gate_up, width), {n, width});
    y = swiglu(linear(y, block.gate_up, width));
    PROFILE_NEXT(layer, "down", dense(block.down, hidden), {n, hidden});
    add(x, linear(y, block.down, hidden));
  }

  PROFILE_NEXT(stage, "head", dense(model.head, width), {1, width});
  const Floats last = rms_norm({x.end() - width, x.end()}, model.gain);
  const Floats logits = linear(last, model.head, width);
  return static_cast<size_t>(std::max_element(logits.begin(), logits.end()) - logits.begin());
}

}  // namespace

int main() {
  PROFILE_SESSION();
  Model model;
  std::vector<size_t> tokens(32);
  for (size_t i = 0; i < tokens.size(); ++i) tokens[i] = i * 61 % vocabulary;

  for (int i = 0; i <= 96; ++i) {
    PROFILE_STEP(i == 0 ? "prefill" : "decode");
    tokens = {forward(model, tokens)};
  }
  std::printf("%zu tokens, the last one %zu\n", model.context, tokens[0]);
}
