// Writes a small Llama with random weights and no vocabulary, so that the example needs no
// download.
#pragma once

#include <ggml.h>
#include <gguf.h>

#include <string>

#include "../kernels.hpp"

namespace example::tiny {

constexpr std::int64_t width = 512;
constexpr std::int64_t blocks = 4;
constexpr std::int64_t heads = 8;
constexpr std::int64_t key_heads = 4;
constexpr std::int64_t key_width = width / heads * key_heads;
constexpr std::int64_t hidden = 1536;
constexpr std::int64_t vocabulary = 1024;

// In the products with weights. Only the last token's output is needed, so the last block's
// feed-forward layers and the head run on that one alone.
constexpr std::int64_t weight_macs(std::int64_t tokens) {
  const std::int64_t attention = 2 * width * width + 2 * width * key_width;
  const std::int64_t feed_forward = 3 * width * hidden;
  return tokens * blocks * attention + (tokens * (blocks - 1) + 1) * feed_forward +
         width * vocabulary;
}

inline void describe(gguf_context* file) {
  const auto set = [file](const std::string& key, std::int64_t value) {
    gguf_set_val_u32(file, ("llama." + key).c_str(), static_cast<std::uint32_t>(value));
  };
  gguf_set_val_str(file, "general.architecture", "llama");
  gguf_set_val_str(file, "tokenizer.ggml.model", "none");
  gguf_set_val_f32(file, "llama.attention.layer_norm_rms_epsilon", 1e-5F);
  set("vocab_size", vocabulary);
  set("context_length", 256);
  set("embedding_length", width);
  set("block_count", blocks);
  set("feed_forward_length", hidden);
  set("attention.head_count", heads);
  set("attention.head_count_kv", key_heads);
}

inline bool write_model(const std::string& path) {
  gguf_context* file = gguf_init_empty();
  ggml_context* memory = ggml_init({std::size_t{32} << 20, nullptr, false});
  Random random(1);
  const auto add = [&](const std::string& name, ggml_type type, std::int64_t inputs,
                       std::int64_t outputs) {
    const auto row_size = static_cast<std::size_t>(inputs);
    const std::vector<float> values =
        outputs == 1 ? random.uniform(row_size, 0.9F, 1.1F)
                     : random.weights(static_cast<std::size_t>(outputs), row_size);
    ggml_tensor* tensor = ggml_new_tensor_2d(memory, type, inputs, outputs);
    ggml_set_name(tensor, (name + ".weight").c_str());
    ggml_quantize_chunk(type, values.data(), tensor->data, 0, outputs, inputs, nullptr);
    gguf_add_tensor(file, tensor);
  };

  describe(file);
  add("token_embd", GGML_TYPE_Q8_0, width, vocabulary);
  for (int i = 0; i < blocks; ++i) {
    const std::string block = "blk." + std::to_string(i) + '.';
    add(block + "attn_norm", GGML_TYPE_F32, width, 1);
    add(block + "attn_q", GGML_TYPE_Q4_0, width, width);
    add(block + "attn_k", GGML_TYPE_Q4_0, width, key_width);
    add(block + "attn_v", GGML_TYPE_Q4_0, width, key_width);
    add(block + "attn_output", GGML_TYPE_Q4_0, width, width);
    add(block + "ffn_norm", GGML_TYPE_F32, width, 1);
    add(block + "ffn_gate", GGML_TYPE_Q4_0, width, hidden);
    add(block + "ffn_up", GGML_TYPE_Q4_0, width, hidden);
    add(block + "ffn_down", GGML_TYPE_Q4_0, hidden, width);
  }
  add("output_norm", GGML_TYPE_F32, width, 1);
  add("output", GGML_TYPE_Q8_0, width, vocabulary);

  const bool is_written = gguf_write_to_file(file, path.c_str(), false);
  gguf_free(file);
  ggml_free(memory);
  return is_written;
}

}  // namespace example::tiny
