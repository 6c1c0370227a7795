// Profiles an int8 convolutional network on a Cortex-M: cmake --workflow --preset cortex_m
#include "interpreter.hpp"

namespace {

using namespace example;

// Bright lines three pixels apart, with some noise.
void draw_stripes(Int8* image, int direction, std::uint32_t& noise) {
  for (int row = 0; row < image_side; ++row) {
    for (int column = 0; column < image_side; ++column) {
      const int across[] = {row, column, row - column + image_side, row + column};
      noise = noise * 1'664'525 + 1'013'904'223;
      *image++ = static_cast<Int8>((across[direction] % 3 == 0 ? 90 : 0) + (noise >> 27));
    }
  }
}

int best_of(const Int8* scores) {
  int best = 0;
  for (int i = 1; i < direction_count; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  return best;
}

constexpr std::uint32_t trace_events = SAVE_PROFILE ? 100 : 0;
char profile_memory[2048 + 24 * trace_events];

}  // namespace

extern "C" void on_systick() { PROFILE_CLOCK_TICK(); }

int firmware_main() {
  board::start_systick(board::core_hz / 1000);
  PROFILE_ADD_BUFFER(profile_memory, sizeof profile_memory, {nullptr, trace_events});

  Profiler profiler;
  Interpreter interpreter(profiler);
  int mistakes = 0;
  std::uint32_t noise = 1;
  for (int image = 0; image < 20; ++image) {
    const int direction = image % direction_count;
    draw_stripes(interpreter.input(), direction, noise);
    if (best_of(interpreter.invoke()) != direction) ++mistakes;
  }

#if SAVE_PROFILE
  PROFILE_SAVE(board::write);
#else
  PROFILE_PRINT(board::write);
#endif
  return mistakes;
}
