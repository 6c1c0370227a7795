// What CUDA scopes cost, and how true they read, beside events placed by hand in the same run.
#include <layerprof/layerprof.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <vector>

#include "kernels.hpp"
#include "verdict.hpp"

namespace {

constexpr std::uint64_t us = 1000;
constexpr int rounds = 31;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

template <class Work>
double wall_ns(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

// Met if either holds.
struct Target {
  double most_ratio = 0;  // 0 if there is none
  double most_difference_us = 0;
};

// The two take turns.
template <class Ours, class Theirs>
void compare(const char* title, Target target, Ours ours, Theirs theirs) {
  std::vector<double> ours_ns;
  std::vector<double> theirs_ns;
  for (int round = 0; round < rounds; ++round) {
    ours_ns.push_back(ours());
    theirs_ns.push_back(theirs());
  }
  const double a = median(ours_ns) / 1000;
  const double b = median(theirs_ns) / 1000;
  std::ostringstream text;
  text << std::setprecision(4) << "events: " << title << ", " << a / b << " times (" << a
       << " us against " << b << ')';
  const bool is_reading = target.most_difference_us > 0;
  const double ratio = is_reading ? std::max(a / b, b / a) : a / b;
  const bool is_met =
      ratio <= target.most_ratio || (is_reading && std::abs(a - b) <= target.most_difference_us);
  if (target.most_ratio <= 0) return gpu::give_verdict("", text.str());
  text << "; the target is " << target.most_ratio;
  gpu::give_verdict(is_met ? "met" : "MISSED", text.str());
}

// Behind other work, so that neither reading has the launch in it.
void compare_readings(cudaStream_t stream, const char* title, std::uint64_t kernel_ns) {
  gpu::HandPair pair;
  const auto with_scope = [&] {
    layerprof::reset();
    gpu::spin(stream, 200 * us);
    {
      PROFILE_CUDA_SCOPE(stream, "kernel");
      gpu::spin(stream, kernel_ns);
    }
    return static_cast<double>(layerprof::rows(layerprof::snapshot()).at(0).device_total_ns);
  };
  const auto by_hand = [&] {
    gpu::spin(stream, 200 * us);
    pair.around(stream, [&] { gpu::spin(stream, kernel_ns); });
    return pair.elapsed_ns();
  };
  compare(title, {1.02, 2}, with_scope, by_hand);
}

void compare_host_costs(cudaStream_t stream) {
  constexpr int count = 256;
  std::vector<gpu::HandPair> pairs(count);
  const auto with_scopes = [&] {
    for (int i = 0; i < count; ++i) PROFILE_CUDA_SCOPE(stream, "empty");
    cudaStreamSynchronize(stream);
    PROFILE_CUDA_FLUSH();
  };
  const auto by_hand = [&] {
    for (gpu::HandPair& pair : pairs) pair.around(stream, [] {});
    cudaStreamSynchronize(stream);
    for (const gpu::HandPair& pair : pairs) pair.elapsed_ns();
  };
  compare(
      "host cost, against a pair that is read", {1.15},
      [&] { return wall_ns(with_scopes) / count; }, [&] { return wall_ns(by_hand) / count; });
}

void step(cudaStream_t stream) {
  for (int i = 0; i < 50; ++i) {
    PROFILE_CUDA_SCOPE(stream, layerprof::indexed("layer", i));
    gpu::spin(stream, 100 * us);
  }
}

template <class Launch>
double finished_ns(cudaStream_t stream, Launch launch) {
  return wall_ns([&] {
    launch();
    cudaStreamSynchronize(stream);
  });
}

void compare_steps(cudaStream_t stream) {
  const auto step_ns = [stream](bool is_recording) {
    layerprof::set_recording(is_recording);
    return finished_ns(stream, [stream] { step(stream); });
  };
  compare(
      "a step of 50 kernels of 100 us", {1.03}, [&] { return step_ns(true); },
      [&] { return step_ns(false); });
  layerprof::set_recording(true);
}

template <class Work>
cudaGraphExec_t captured(cudaStream_t stream, Work work) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  return executable;
}

void compare_replays(cudaStream_t stream) {
  layerprof::GraphLayers layers;
  cudaGraphExec_t plain = captured(stream, [&] { step(stream); });
  cudaGraphExec_t timed = captured(stream, [&] {
    PROFILE_CUDA_CAPTURE(stream, layers);
    step(stream);
  });
  compare(
      "the same as a graph, with each layer timed", {},
      [&] {
        return finished_ns(stream,
                           [&] { PROFILE_CUDA_GRAPH_LAUNCH(stream, "graph", timed, layers); });
      },
      [&] { return finished_ns(stream, [&] { cudaGraphLaunch(plain, stream); }); });
}

}  // namespace

int main() {
  if (!gpu::has_device()) return gpu::skip();
  cudaStream_t stream = gpu::new_stream();
  compare_readings(stream, "device time of a kernel of 10 us", 10 * us);
  compare_readings(stream, "device time of a kernel of 1 ms", 1000 * us);
  compare_host_costs(stream);
  compare_steps(stream);
  compare_replays(stream);
  gpu::give_verdict("", "The GPU is " + layerprof::device_rows(layerprof::snapshot()).at(0).name);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
