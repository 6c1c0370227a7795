// Times cases in turn, in many short batches, and compares their low percentiles. A busy neighbour
// moves a median, but seldom slows every batch.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace bench {

// Every batch is this many operations: about 100 us of scopes.
constexpr int batch_size = 4096;

struct Case {
  std::string name;
  std::function<void()> run_batch;
  double target_ratio = 0;  // to the floor; 0 if there is none
  double target_ns = 0;
  std::function<void(bool)> switch_setup = [](bool /*on*/) {};  // not timed
};

// Keeps the compiler from merging or dropping the iterations of an empty loop.
inline void barrier() { asm volatile("" ::: "memory"); }

// Hides a value from the optimiser.
template <class T>
T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Pulls memory through the caches, as a layer does its weights.
inline std::uint64_t read_every_line(const char* memory, std::size_t size_bytes) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < size_bytes; i += 64) sum += static_cast<unsigned char>(memory[i]);
  return sum;
}

template <class Run>
double elapsed_ns(Run&& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

template <class Run>
double least_ns(int rounds, Run run) {
  double least = elapsed_ns(run);
  for (int round = 1; round < rounds; ++round) least = std::min(least, elapsed_ns(run));
  return least;
}

inline double percentile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  return values[static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1))];
}

// The 2nd percentile of each case's time for one operation.
inline std::vector<double> measure_ns(const std::vector<Case>& cases, int rounds) {
  std::vector<std::vector<double>> samples(cases.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      cases[i].switch_setup(true);
      cases[i].run_batch();  // brings back what the other cases pushed out of the caches
      samples[i].push_back(elapsed_ns(cases[i].run_batch) / batch_size);
      cases[i].switch_setup(false);
    }
  }
  std::vector<double> results;
  results.reserve(samples.size());
  for (const std::vector<double>& times : samples) results.push_back(percentile(times, 0.02));
  return results;
}

inline const char* verdict(double value, double most) { return value <= most ? "met" : "MISSED"; }

// The first case is the floor.
inline void print(const std::vector<Case>& cases, const std::vector<double>& times_ns) {
  std::printf("%-52s %8s %8s  %s\n", "", "ns", "x floor", "target");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Case& one = cases[i];
    const double ratio = times_ns[i] / times_ns[0];
    std::printf("%-52s %8.2f %8.2f", one.name.c_str(), times_ns[i], ratio);
    if (one.target_ratio > 0) {
      std::printf("  %.2f %s", one.target_ratio, verdict(ratio, one.target_ratio));
    }
    if (one.target_ns > 0) {
      std::printf("  %.0f ns %s", one.target_ns, verdict(times_ns[i], one.target_ns));
    }
    std::printf("\n");
  }
}

}  // namespace bench
