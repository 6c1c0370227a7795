// How far a reported time is from what std::chrono::steady_clock says of the same work.
//
// The work is a chain of multiplications of a fixed length. The other clock times a batch of calls
// as a whole, so that its own cost drops out: once with no scopes, and once around the very calls
// that are recorded, where it also sees the part of each scope that lies outside the scope's time.
#include <layerprof/layerprof.hpp>

#include <cmath>

#include "harness.hpp"

namespace {

std::uint64_t chain = 1;

[[gnu::noinline]] void work(std::uint64_t links) {
  std::uint64_t value = chain;
  for (std::uint64_t i = 0; i < links; ++i) value = bench::opaque(value * value + 1);
  chain = value;
}

struct Round {
  double alone_ns;
  double around_ns;
  double reported_ns;
};

Round run_round(std::uint64_t links, int calls) {
  const double alone_ns = bench::elapsed_ns([=] {
    for (int i = 0; i < calls; ++i) work(links);
  });
  const auto recorded = [=] {
    for (int i = 0; i < calls; ++i) {
      PROFILE_SCOPE("work");
      work(links);
    }
  };
  recorded();  // the last report has pushed the recorder out of the caches
  layerprof::Capture capture;
  const double around_ns = bench::elapsed_ns(recorded);
  const auto reported_ns = static_cast<double>(layerprof::rows(capture.finish()).at(0).total_ns);
  return {alone_ns / calls, around_ns / calls, reported_ns / calls};
}

void print_error(double error_ns, double length_ns) {
  std::printf(" %+12.1f %+8.3f %-7s", error_ns, 100 * error_ns / length_ns,
              bench::verdict(std::abs(error_ns), std::max(length_ns / 100, 30.0)));
}

}  // namespace

int main() {
  constexpr std::uint64_t trial_links = 1'000'000;
  const double link_ns = bench::least_ns(20, [] { work(trial_links); }) / trial_links;

  std::printf("\nReported times (target: within 1 %% or 30 ns), as medians over the rounds\n");
  std::printf("%14s %30s %30s\n", "length in ns", "less the work alone: ns, %",
              "less the same calls: ns, %");
  for (const double length_ns : {1e3, 1e4, 1e5, 1e6, 1e7, 1e8}) {
    const auto links = static_cast<std::uint64_t>(length_ns / link_ns);
    const int calls = std::max(1, static_cast<int>(2e5 / length_ns));
    std::vector<double> over_alone_ns;
    std::vector<double> over_around_ns;
    for (int i = 0; i < (length_ns < 1e7 ? 301 : 31); ++i) {
      const Round round = run_round(links, calls);
      over_alone_ns.push_back(round.reported_ns - round.alone_ns);
      over_around_ns.push_back(round.reported_ns - round.around_ns);
    }
    std::printf("%14.0f", length_ns);
    print_error(bench::percentile(over_alone_ns, 0.5), length_ns);
    print_error(bench::percentile(over_around_ns, 0.5), length_ns);
    std::printf("\n");
  }
}
