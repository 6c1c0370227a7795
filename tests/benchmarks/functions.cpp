// What an instrumented function costs, and what a deadline adds to a step that meets it.
#include <layerprof/layerprof.hpp>

#include "harness.hpp"

PROFILE_ALL_FUNCTIONS();

void instrumented_function();

namespace {

template <class Operation>
std::function<void()> batch_of(Operation operation) {
  return [operation] {
    for (int i = 0; i < bench::batch_size; ++i) operation();
  };
}

}  // namespace

int main() {
  const std::vector<bench::Case> cases{
      {"floor: two clock reads", batch_of([] {
         bench::opaque(layerprof::detail::CpuCounter::now());
         bench::opaque(layerprof::detail::CpuCounter::now());
       })},
      {"an instrumented function", batch_of([] { instrumented_function(); }), 2},
      {"a step", batch_of([] { PROFILE_STEP("step"); })},
      {"a step within its deadline", batch_of([] {
         PROFILE_STEP("timely");
         PROFILE_SET_DEADLINE(layerprof::Duration::milliseconds(100));
       })}};
  const std::vector<double> times_ns = bench::measure_ns(cases, 1500);
  bench::print(cases, times_ns);
  const double added_ns = times_ns[3] - times_ns[2];
  std::printf("A deadline adds %.2f ns; target 5 %s\n", added_ns, bench::verdict(added_ns, 5));
}
