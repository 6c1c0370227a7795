// What profiling adds to a llama.cpp decode 512 wide, beyond a callback that asks for the same
// nodes.
#include "../../examples/ggml/generator.hpp"
#include "../../examples/ggml/graph_profiler.hpp"
#include "harness.hpp"

namespace {

enum Mode { no_callback, empty_callback, profiled, mode_count };

// One context serves both callbacks, so that they run on the same memory.
struct Switch {
  static bool callback(ggml_tensor* tensor, bool is_asking, void* self) {
    auto& state = *static_cast<Switch*>(self);
    if (state.is_profiled)
      return example::GraphProfiler::callback(tensor, is_asking, &state.profiler);
    return !is_asking || !example::is_view(*tensor);
  }

  bool is_profiled = false;
  example::GraphProfiler profiler;
};

}  // namespace

int main() {
  const example::Model model = example::load_model(nullptr);
  if (model == nullptr) return 1;
  Switch state;
  example::Generator plain(*model, 1);
  example::Generator watched(*model, 1, Switch::callback, &state);

  std::vector<double> times_ns[mode_count];
  for (int round = 0; round < 1500; ++round) {
    for (const Mode mode : {no_callback, empty_callback, profiled}) {
      example::Generator& generator = mode == no_callback ? plain : watched;
      state.is_profiled = mode == profiled;
      const auto decode = [&] {
        PROFILE_STEP("decode");
        generator.feed({1});
        state.profiler.end_graph();
      };
      generator.restart();
      decode();  // brings back what the other context pushed out of the caches
      times_ns[mode].push_back(bench::elapsed_ns(decode));
    }
  }

  const auto time_us = [&](Mode mode) { return bench::percentile(times_ns[mode], 0.1) / 1000; };
  const double added_percent = 100 * (time_us(profiled) / time_us(empty_callback) - 1);
  std::printf("A decode on one thread: %.1f us; with an empty callback %.1f us; profiled %.1f us\n",
              time_us(no_callback), time_us(empty_callback), time_us(profiled));
  std::printf("Added beyond the empty callback: %.2f %%  target 1 %% %s\n", added_percent,
              bench::verdict(added_percent, 1));
}
