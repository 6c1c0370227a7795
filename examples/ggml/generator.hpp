// Greedy generation with llama.cpp, on the CPU.
#pragma once

#include <llama.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <vector>

#include "tiny_model.hpp"

namespace example {

using Model = std::unique_ptr<llama_model, decltype(&llama_model_free)>;

// With no path, the tiny one. Null if it cannot be loaded, and llama.cpp has then said why.
inline Model load_model(const char* path) {
  llama_log_set(
      [](ggml_log_level level, const char* text, void* /*user*/) {
        if (level == GGML_LOG_LEVEL_ERROR) static_cast<void>(std::fputs(text, stderr));
      },
      nullptr);
  llama_backend_init();
  llama_model_params params = llama_model_default_params();
  params.n_gpu_layers = 0;
  if (path != nullptr) return {llama_model_load_from_file(path, params), llama_model_free};

  std::error_code ignored;
  const std::string tiny_path = std::filesystem::temp_directory_path(ignored) /
                                ("tiny-" + std::to_string(::getpid()) + ".gguf");
  Model model(tiny::write_model(tiny_path) ? llama_model_load_from_file(tiny_path.c_str(), params)
                                           : nullptr,
              llama_model_free);
  std::filesystem::remove(tiny_path, ignored);
  return model;
}

class Generator {
 public:
  Generator(llama_model& model, int threads, ggml_backend_sched_eval_callback callback = nullptr,
            void* callback_data = nullptr)
      : vocabulary_(llama_vocab_n_tokens(llama_model_get_vocab(&model))) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = 256;
    params.n_threads = params.n_threads_batch = threads;
    params.cb_eval = callback;
    params.cb_eval_user_data = callback_data;
    context_.reset(llama_init_from_model(&model, params));
  }

  // Gives the last token's logits, or none if it fails.
  std::vector<float> feed(std::vector<llama_token> tokens) {
    const llama_batch batch = llama_batch_get_one(tokens.data(), static_cast<int>(tokens.size()));
    if (context_ == nullptr || llama_decode(context_.get(), batch) != 0) return {};
    const float* logits = llama_get_logits_ith(context_.get(), -1);
    return logits == nullptr ? std::vector<float>()
                             : std::vector<float>(logits, logits + vocabulary_);
  }

  void restart() { llama_memory_clear(llama_get_memory(context_.get()), false); }

 private:
  std::unique_ptr<llama_context, decltype(&llama_free)> context_{nullptr, llama_free};
  int vocabulary_;
};

inline llama_token likeliest(const std::vector<float>& logits) {
  return static_cast<llama_token>(std::max_element(logits.begin(), logits.end()) - logits.begin());
}

}  // namespace example
