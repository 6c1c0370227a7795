// How much each way of timing slows a decoder, eager and as a graph.
//
// CUPTI cannot be restarted safely, so each way runs in a child process, and the ways take turns.
#include <sys/wait.h>
#include <unistd.h>
#include <layerprof/layerprof.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <optional>
#include <sstream>
#include <vector>

#include "decoder.hpp"
#include "kernels.hpp"
#include "verdict.hpp"

namespace {

namespace cupti = layerprof::detail::cupti;

enum Way { plain, events, kernels, bare_cupti, way_count };

constexpr int tokens = 200;
constexpr int rounds = 5;

struct Figures {
  double token_us = 0;
  double kernels_us = 0;  // in a token, if the way times kernels
};

// CUPTI with the same callbacks and kinds as layerprof's. It only adds up the records' times.
class BareCupti {
 public:
  BareCupti() {
    if (!library.load().empty()) std::_Exit(1);
    void* subscriber = nullptr;
    library.functions.subscribe(
        &subscriber, [](void*, cupti::Domain, std::uint32_t, const void*) {}, nullptr);
    for (const cupti::DriverCalls& calls : cupti::driver_calls) {
      for (std::uint32_t id = calls.first_id; id <= calls.last_id; ++id)
        library.functions.enable_callback(1, subscriber, cupti::Domain::driver, id);
    }
    library.functions.register_buffers(lend, take);
    for (const cupti::Kind kind : cupti::traced_kinds) library.functions.enable(kind);
  }

  static std::uint64_t take_summed_ns() {
    library.functions.flush(cupti::Flush::finished);
    return summed_ns.exchange(0);
  }

 private:
  static void lend(std::uint8_t** buffer, std::size_t* size_bytes, std::size_t* most_records) {
    *size_bytes = cupti::Buffers::most_records * cupti::Buffers::record_bytes;
    *buffer = new std::uint8_t[*size_bytes];
    *most_records = 0;
  }

  static void take(void* /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                   std::size_t /*size_bytes*/, std::size_t valid_bytes) {
    const cupti::Kind* record = nullptr;
    while (library.functions.next_record(buffer, valid_bytes, &record) == cupti::Result::success)
      summed_ns += cupti::Record(record).duration_ns();
    delete[] buffer;
  }

  static inline cupti::Library library;
  static inline std::atomic<std::uint64_t> summed_ns{0};
};

class Run {
 public:
  Run(Way way, bool is_graph) : way_(way) {
    launch();  // cuBLAS sets itself up outside the capture
    if (!is_graph) return;
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal);
    if (way == events) {
      PROFILE_CUDA_CAPTURE(stream_, layers_);
      launch();
    } else {
      launch();
    }
    cudaStreamEndCapture(stream_, &graph);
    cudaGraphInstantiate(&executable_, graph, 0);
  }

  void decode(int count) {
    for (int token = 0; token < count; ++token) {
      PROFILE_STEP("decode");
      if (executable_ == nullptr) {
        launch();
      } else if (way_ == events) {
        PROFILE_CUDA_GRAPH_LAUNCH(stream_, "graph", executable_, layers_);
      } else {
        cudaGraphLaunch(executable_, stream_);
      }
      cudaStreamSynchronize(stream_);
    }
  }

 private:
  void launch() {
    decoder_.decode([this](int block, const char* name, const std::function<void()>& work) {
      if (way_ == plain || way_ == bare_cupti) return work();
      PROFILE_CUDA_SCOPE(stream_, layerprof::indexed(name, block));
      work();
    });
  }

  const Way way_;
  cudaStream_t stream_ = gpu::new_stream();
  const gpu::Decoder decoder_{stream_};
  layerprof::GraphLayers layers_;
  cudaGraphExec_t executable_ = nullptr;
};

Figures measure(Way way, bool is_graph) {
  if (!gpu::has_device()) std::_Exit(gpu::skipped);
  layerprof::SessionOptions options;
  options.report = false;
  if (way == kernels) options.cuda_timing = layerprof::CudaTiming::kernels;
  PROFILE_SESSION(options);
  std::optional<BareCupti> bare;
  if (way == bare_cupti) bare.emplace();

  Run run(way, is_graph);
  run.decode(tokens / 4);
  if (bare) BareCupti::take_summed_ns();
  layerprof::reset();
  const auto start = std::chrono::steady_clock::now();
  run.decode(tokens);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;

  std::uint64_t kernels_ns = bare ? BareCupti::take_summed_ns() : 0;
  for (const layerprof::Row& row : layerprof::rows(layerprof::snapshot(), layerprof::View::kernels))
    kernels_ns += row.device_total_ns;
  if (cudaGetLastError() != cudaSuccess || (way == kernels && kernels_ns == 0)) std::_Exit(1);
  return {taken.count() / tokens, static_cast<double>(kernels_ns) / 1000 / tokens};
}

// This process never calls CUDA itself, so its children can.
Figures measure_in_child(Way way, bool is_graph) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::exit(1);
  const pid_t child = fork();
  Figures figures;
  if (child == 0) {
    figures = measure(way, is_graph);
    std::_Exit(write(ends[1], &figures, sizeof figures) > 0 ? 0 : 1);
  }
  close(ends[1]);
  const bool has_figures = read(ends[0], &figures, sizeof figures) > 0;
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (has_figures) return figures;
  const bool is_skipped = WIFEXITED(status) && WEXITSTATUS(status) == gpu::skipped;
  std::puts(is_skipped ? "skipped: there is no CUDA device" : "a run failed; is CUPTI installed?");
  std::exit(is_skipped ? gpu::skipped : 1);
}

double median(std::vector<Figures> runs, double Figures::*figure) {
  std::sort(runs.begin(), runs.end(),
            [figure](const Figures& a, const Figures& b) { return a.*figure < b.*figure; });
  return runs[runs.size() / 2].*figure;
}

void compare_ways(bool is_graph) {
  std::array<std::vector<Figures>, way_count> runs;
  for (int round = 0; round < rounds; ++round) {
    for (const Way way : {plain, events, kernels, bare_cupti})
      runs[way].push_back(measure_in_child(way, is_graph));
  }
  const auto token_us = [&runs](Way way) { return median(runs[way], &Figures::token_us); };
  const auto show = [&](const char* title, double ratio, double target = 0) {
    std::ostringstream text;
    text << std::setprecision(4) << "a token of " << token_us(plain) << " us, "
         << (is_graph ? "as a graph: " : "eager: ") << title << ", " << ratio << " times";
    if (target <= 0) return gpu::give_verdict("", text.str());
    text << "; the target is " << target;
    gpu::give_verdict(ratio <= target ? "met" : "MISSED", text.str());
  };
  show("events", token_us(events) / token_us(plain));
  show("bare CUPTI", token_us(bare_cupti) / token_us(plain));
  show("kernels", token_us(kernels) / token_us(plain), is_graph ? 1.25 : 1.2);
  show("kernels, against bare CUPTI", token_us(kernels) / token_us(bare_cupti), 1.05);
  const double reading =
      median(runs[kernels], &Figures::kernels_us) / median(runs[bare_cupti], &Figures::kernels_us);
  show("kernels' times, against bare CUPTI's", std::max(reading, 1 / reading), 1.02);
}

}  // namespace

int main() {
  compare_ways(false);
  compare_ways(true);
}
