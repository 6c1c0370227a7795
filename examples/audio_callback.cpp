// An audio callback that must fill 128 frames before the last 128 have played. Once in a while a
// change of room makes it rebuild a filter, and the report names the layer that did it.
#include <layerprof/layerprof.hpp>

#include <array>
#include <cmath>
#include <cstdio>

namespace {

constexpr int frames_per_second = 48'000;
using Block = std::array<float, 128>;

struct Reverb {
  void operator()(Block& block, int room) {
    PROFILE_SCOPE("reverb");
    if (room != built_room) build_filter(room);
    for (float& sample : block) {
      state = 0.9F * state + sample;
      sample = state * gain;
    }
  }

  // Far too much work for a callback.
  void build_filter(int room) {
    double energy = 0;
    for (int tap = 0; tap < 1'000'000; ++tap)
      energy += std::exp(-tap * 1e-5) * std::abs(std::sin(tap * (room + 1.0)));
    gain = static_cast<float>(1e4 / energy);
    built_room = room;
  }

  int built_room = 0;
  float gain = 0.1F;
  float state = 0;
};

void fill(Block& block, int number, Reverb& reverb) {
  PROFILE_STEP("callback");
  PROFILE_SET_DEADLINE(layerprof::Duration::ticks(block.size(), frames_per_second));
  {
    PROFILE_SCOPE("oscillator");
    float phase = static_cast<float>(number % 375) * 128;
    for (float& sample : block) sample = std::sin(0.0576F * phase++);
  }
  reverb(block, number / 20'000);
  PROFILE_SCOPE("limiter");
  for (float& sample : block) sample /= 1 + std::abs(sample);
}

}  // namespace

int main() {
  // With LAYERPROF_OUT=run.json LAYERPROF_ONLY_MISSED_STEPS=1, it saves just the late steps.
  PROFILE_SESSION();
  // steps
  Block block{};
  Reverb reverb;
  for (int number = 0; number < 59'000; ++number) fill(block, number, reverb);
  std::printf("The last sample is %.3f.\n", static_cast<double>(block.back()));
}
