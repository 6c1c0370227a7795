// A billion scopes with no reader leave resident memory flat, and every one is counted.
// SOAK_SCOPES sets another number.
#include <layerprof/layerprof.hpp>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "../support/resident_memory.hpp"

namespace {

void run(std::uint64_t scopes) {
  for (std::uint64_t i = 0; i < scopes; i += 2) {
    PROFILE_STEP("step");
    PROFILE_SCOPE("layer", layerprof::op::Gemm{1, i % 1000, 1});
  }
}

}  // namespace

int main() {
  const char* setting = std::getenv("SOAK_SCOPES");
  const std::uint64_t scopes =
      setting == nullptr ? 1'000'000'000 : std::strtoull(setting, nullptr, 10);
  constexpr std::uint64_t ring_laps = 200'000;
  run(ring_laps);
  test::resident_kib();  // its own first call takes memory
  const long before_kib = test::resident_kib();
  run(scopes);
  const long growth_kib = test::resident_kib() - before_kib;

  std::uint64_t counted = 0;
  for (const layerprof::Row& row : layerprof::rows(layerprof::snapshot())) counted += row.calls;
  std::printf("%" PRIu64 " scopes counted, resident memory grew by %ld KiB\n", counted, growth_kib);
  return counted == ring_laps + scopes && growth_kib < 64 ? EXIT_SUCCESS : EXIT_FAILURE;
}
