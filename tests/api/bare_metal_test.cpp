// Firmware, run on the host.
#include <cstdint>

struct Timer {
  static constexpr int bits = 16;
  static constexpr bool counts_down = true;
  static constexpr bool counts_cycles = true;
  static std::uint16_t now() { return count; }
  static std::uint32_t ticks_per_second() { return 1000; }
  static inline std::uint16_t count = 0;
};

struct InterruptsOff {
  InterruptsOff() { ++uses; }
  static inline int uses = 0;
};

#define LAYERPROF_BARE_METAL 1
#define LAYERPROF_CLOCK Timer
#define LAYERPROF_INTERRUPT_GUARD InterruptsOff
#include <doctest/doctest.h>
#include <layerprof/layerprof.hpp>

#include <string>

namespace {

std::uint32_t core_hz = 8;
layerprof::Buffer* running_task = nullptr;

TEST_CASE("ready clocks") {
  CHECK(layerprof::DwtClock<64>::ticks_per_second() == 64);
  CHECK(layerprof::SysTickClock<&core_hz>::ticks_per_second() == 8);
#ifdef __riscv
  CHECK(layerprof::McycleClock<64>::ticks_per_second() == 64);
#endif
}

TEST_CASE("buffers, tasks and output") {
  static char memory[2][2048];
  layerprof::BufferOptions options;
  options.name = "audio";
  options.trace_events = 4;
  options.warmup_steps = 1;
  options.sample_every = 2;
  CHECK(PROFILE_ADD_BUFFER(memory[0], sizeof memory[0]) != nullptr);
  running_task = layerprof::add_buffer(memory[1], sizeof memory[1], options);
  layerprof::set_buffer_hook(nullptr);
  PROFILE_SET_BUFFER_HOOK([] { return running_task; });
  for (int i = 0; i < 5; ++i) {
    PROFILE_STEP("invoke", layerprof::op::Gemm{2, 3, 4});
    --Timer::count;
    PROFILE_CLOCK_TICK();
    layerprof::clock_tick();
  }
  CHECK(InterruptsOff::uses > 0);

  std::string text;
  const auto write = [&text](const char* part, std::size_t size) { text.append(part, size); };
  CHECK(PROFILE_PRINT(write));
  CHECK(text.find("audio") != std::string::npos);
  CHECK(PROFILE_SAVE(write));
  CHECK(text.find(R"("calls":2,"total_ticks":2)") != std::string::npos);

  const auto fail = [](const char* /*part*/, std::size_t /*size*/) { return false; };
  CHECK_FALSE(layerprof::print(fail));
  CHECK(layerprof::save(fail).message() != std::string());
}

}  // namespace
