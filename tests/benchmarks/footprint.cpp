// What footprint.sh builds for a Cortex-M. USES picks how much of layerprof it takes.
#include "board.hpp"

#define LAYERPROF_CLOCK layerprof::CLOCK<board::core_hz>
#include <layerprof/layerprof.hpp>

namespace {

enum Uses { scopes, costs, table, file, instructions, thirty_layers };
constexpr Uses uses = USES;

char memory[4096];

[[gnu::noinline]] void work() { __asm__ volatile(""); }

[[gnu::noinline]] void plain_layer() {
  PROFILE_SCOPE("plain");
  work();
}

[[gnu::noinline]] void costed_layer(int index = 0) {
  if constexpr (uses == thirty_layers) {
    PROFILE_SCOPE(layerprof::indexed("conv", index), layerprof::op::Conv2d{1, 4, 3}, {1, 8, 8});
  } else {
    PROFILE_SCOPE("conv", layerprof::op::Conv2d{1, 4, 3}, {1, 8, 8});
    work();
  }
}

// By SysTick, which ticks each 40 ns here, while an instruction takes 32.
template <class Layer>
void print_instructions_of(Layer layer) {
  constexpr std::uint32_t calls = 1000;
  const auto ticks_of = [](auto function) {
    function();
    const std::uint32_t before = board::register_at(0xE000E018);
    for (std::uint32_t i = 0; i < calls; ++i) function();
    return before - board::register_at(0xE000E018);
  };
  const std::uint64_t ticks = ticks_of(layer) - ticks_of([] { work(); });
  char text[layerprof::detail::max_number_bytes];
  char* end = layerprof::detail::write_integer(text, (ticks * 40 / 32 + calls / 2) / calls);
  *end++ = ' ';
  board::write(text, static_cast<std::size_t>(end - text));
}

}  // namespace

int firmware_main() {
  if constexpr (uses == instructions) board::start_systick(1 << 24);
  PROFILE_ADD_BUFFER(memory, sizeof memory);
  if constexpr (uses == instructions) {
    print_instructions_of([] {
      PROFILE_SCOPE("plain");
      work();
    });
    print_instructions_of([] {
      PROFILE_SCOPE("conv", layerprof::op::Conv2d{1, 4, 3}, {1, 8, 8});
      work();
    });
    return 0;
  }
  {
    PROFILE_STEP("invoke");
    if constexpr (uses == thirty_layers) {
      for (int i = 0; i < 30; ++i) costed_layer(i);
    } else {
      plain_layer();
      if constexpr (uses != scopes) costed_layer();
    }
  }
  if constexpr (uses == table || uses == thirty_layers) PROFILE_PRINT(board::write);
  if constexpr (uses == file) PROFILE_SAVE(board::write);
  return 0;
}
