// How much longer a step of the demo takes with the default options. The modes take turns, in each
// order, and the figure is the median ratio of neighbouring steps.
//
//   demo_slowdown OFF ON    also compares whole runs of these two builds of the demo
#include <layerprof/scope.hpp>

#include <cstdlib>

#include "harness.hpp"

float step_with_profiling();
float step_without_profiling();

namespace {

template <class Base, class Other>
void compare(const char* title, int rounds, const Base& base, const Other& other) {
  const auto warm_ns = [](const auto& step) {
    step();
    return bench::elapsed_ns(step);
  };
  std::vector<double> ratios;
  std::vector<double> times_ns;
  for (int round = 0; round < rounds; ++round) {
    const double first_ns = warm_ns(base);
    const double other_ns = warm_ns(other) + warm_ns(other);
    ratios.push_back(other_ns / (first_ns + warm_ns(base)));
    times_ns.push_back(first_ns);
  }
  const double percent = 100 * (bench::percentile(ratios, 0.5) - 1);
  std::printf("%-52s %+7.2f %% of %.0f us  0.5 %s\n", title, percent,
              bench::percentile(times_ns, 0.5) / 1000, bench::verdict(percent, 0.5));
}

void step_while_paused() {
  layerprof::set_recording(false);
  step_with_profiling();
  layerprof::set_recording(true);
}

}  // namespace

int main(int argc, char** argv) {
  std::printf("\nThe demo's slowdown\n");
  compare("against LAYERPROF_ENABLED=0", 1000, step_without_profiling, step_with_profiling);
  compare("against the same code and weights, paused", 1000, step_while_paused,
          step_with_profiling);
  compare("the noise: against itself", 1000, step_with_profiling, step_with_profiling);
  if (argc != 3) return 0;
  const auto process = [](const std::string& program) {
    return [command = '"' + program + "\" >/dev/null 2>&1"] {
      if (std::system(command.c_str()) != 0) std::exit(EXIT_FAILURE);
    };
  };
  compare("the whole process, with its report", 15, process(argv[1]), process(argv[2]));
}
