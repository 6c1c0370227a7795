// Profiles a prefill and a decode in llama.cpp, node by node.
//
//   profile_llama [MODEL.gguf]
//
// With no file it makes a small quantised model, and checks the counts against its closed form.
#include <layerprof/layerprof.hpp>

#include <cstdio>
#include <cstring>
#include <numeric>

#include "generator.hpp"
#include "graph_profiler.hpp"

namespace {

using example::Generator;
using example::GraphProfiler;

constexpr int prompt_tokens = 24;
constexpr int new_tokens = 32;
constexpr int threads = 2;

// Gives the logits of all steps, or none if one fails.
std::vector<float> generate(Generator& generator, GraphProfiler* profiler) {
  std::vector<llama_token> tokens(prompt_tokens);
  std::iota(tokens.begin(), tokens.end(), 1);
  std::vector<float> all_logits;
  for (int step = 0; step <= new_tokens; ++step) {
    PROFILE_STEP(step == 0 ? "prefill" : "decode");
    PROFILE_ITEMS(tokens.size());
    const std::vector<float> logits = generator.feed(tokens);
    if (profiler != nullptr) profiler->end_graph();
    if (logits.empty()) return {};
    all_logits.insert(all_logits.end(), logits.begin(), logits.end());
    tokens = {example::likeliest(logits)};
  }
  return all_logits;
}

std::uint64_t weight_macs_under(const std::string& step) {
  std::uint64_t macs = 0;
  for (const layerprof::Row& row : layerprof::rows(layerprof::snapshot())) {
    const bool has_weights = row.op == "MUL_MAT" && row.cost.params != 0;
    if (has_weights && row.path.rfind(step, 0) == 0) macs += row.cost.macs.value();
  }
  return macs;
}

bool check(bool holds, const char* claim) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", claim);
  return holds;
}

}  // namespace

int main(int argc, char** argv) {
  const example::Model model = example::load_model(argc > 1 ? argv[1] : nullptr);
  if (model == nullptr) return 2;

  PROFILE_SET_RECORDING(false);
  Generator plain(*model, threads);
  const std::vector<float> expected = generate(plain, nullptr);
  PROFILE_SET_RECORDING(true);
  if (!check(!expected.empty(), "the model generates text")) return 2;

  PROFILE_SESSION();
  GraphProfiler profiler;
  Generator profiled(*model, threads, GraphProfiler::callback, &profiler);
  bool passes = check(generate(profiled, &profiler) == expected, "profiling changes no logit");
  if (argc == 1 && LAYERPROF_ENABLED) {
    passes &= check(weight_macs_under("prefill") == example::tiny::weight_macs(prompt_tokens) &&
                        weight_macs_under("decode") == example::tiny::weight_macs(1) * new_tokens,
                    "the matmuls' MACs match the closed form");
  }
  return passes ? 0 : 1;
}
