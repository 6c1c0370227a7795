// A session at namespace scope, with a 24-bit clock, no percentiles, no exceptions and no RTTI.
#include <cstdint>

namespace board {

struct Clock {  // named as a type inside layerprof is
  static constexpr int bits = 24;
  static std::uint64_t now() { return ticks & 0xFFFFFF; }
  static std::uint64_t ticks_per_second() { return 1'000'000; }
  static inline std::uint64_t ticks = 0xFFFF00;
};

}  // namespace board

using board::Clock;

#define LAYERPROF_CLOCK Clock
#define LAYERPROF_PERCENTILES 0
#include <layerprof/layerprof.hpp>

PROFILE_SESSION();

int main() {
  PROFILE_SCOPE("wraps");
  Clock::ticks += 5000;
}
