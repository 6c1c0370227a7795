// The slowest scopes of a prepared thread with warm paths, beside the slowest bare clock reads,
// which show what the system's own interruptions cost.
#include <layerprof/scope.hpp>

#include <cstdint>

#include "harness.hpp"

namespace {

using bench::opaque;
using layerprof::detail::CpuCounter;

constexpr std::size_t samples = 5'000'000;

void two_clock_reads() {
  opaque(CpuCounter::now());
  opaque(CpuCounter::now());
}

void scope(std::size_t i) {
  PROFILE_SCOPE(layerprof::indexed("layer", i % 32), layerprof::op::Gemm{opaque(64), 64, 64});
}

template <class Run>
double ticks_of(Run run) {
  const std::uint64_t start_ticks = CpuCounter::now();
  run();
  return static_cast<double>(CpuCounter::now() - start_ticks);
}

void print(const char* name, const std::vector<double>& ticks) {
  const auto rate =
      static_cast<double>(layerprof::detail::process_registry()->clock().ticks_per_second());
  std::printf("%-36s", name);
  for (const double fraction : {0.5, 0.99, 0.9999, 1.0})
    std::printf(" %10.0f", bench::percentile(ticks, fraction) * 1e9 / rate);
  std::printf("\n");
}

}  // namespace

int main() {
  std::vector<double> floor_ticks(samples);
  std::vector<double> scope_ticks(samples);
  std::vector<double> reset_ticks(samples / 100);
  PROFILE_PREPARE_THREAD();
  for (std::size_t i = 0; i < 64; ++i) scope(i);
  for (std::size_t i = 0; i < samples; ++i) {
    floor_ticks[i] = ticks_of(two_clock_reads);
    scope_ticks[i] = ticks_of([i] { scope(i); });
  }
  for (std::size_t i = 0; i < reset_ticks.size(); ++i) {
    layerprof::reset();
    reset_ticks[i] = ticks_of([i] { scope(i); });
  }

  std::printf("\n%-36s %10s %10s %10s %10s\n", "One at a time, ns with its timing", "p50", "p99",
              "p99.99", "worst");
  print("floor: two clock reads", floor_ticks);
  print("scope", scope_ticks);
  print("a path's first scope after a reset", reset_ticks);
}
