// Checks cuda_timing = kernels on real hardware. The witness is the GPU's own timer, by which each
// kernel spins for a known time.
#include <atomic>
#include <chrono>
#include <thread>

#include "decoder.hpp"
#include "fixture.hpp"

namespace gpu {
namespace {

struct Fresh {
  Fresh() {
    spin(stream, us);
    cudaDeviceSynchronize();
    lp::reset();
  }

  // At 2 GFLOP/s.
  void layer(const char* name, std::uint64_t duration_ns) const {
    PROFILE_SCOPE(name, lp::Cost{duration_ns});
    spin(stream, duration_ns);
  }

  void layers(const char* name, int count) const {
    for (int i = 0; i < count; ++i) layer(name, 100 * us);
    cudaStreamSynchronize(stream);
  }

  cudaStream_t stream = new_stream();
};

std::uint64_t unrecorded_launches(const lp::Profile& profile = lp::snapshot()) {
  constexpr auto kind = static_cast<std::size_t>(lp::detail::Incident::kernel_unrecorded);
  return lp::detail::ProfileAccess::data(profile).incidents[kind];
}

bool has_rate(const std::string& name) {
  lp::TableOptions options;
  options.format = lp::Format::csv;
  options.columns = "gflop_per_s";
  return lp::table(lp::snapshot(), options).find(name + ",\n") == std::string::npos;
}

cudaGraph_t captured(cudaStream_t stream, std::uint64_t kernel_ns) {
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  {
    PROFILE_SCOPE("layer", lp::Cost{kernel_ns});
    spin(stream, kernel_ns);
  }
  cudaStreamEndCapture(stream, &graph);
  return graph;
}

#define GPU_TEST(name) TEST_CASE_FIXTURE(Fresh, (name)*doctest::test_suite("kernels"))

GPU_TEST("a kernel's time is within 2 us of the GPU's own timer") {
  layers("layer", 100);
  MESSAGE("a kernel of 100 us reads ", row("layer").device_mean_ns, " ns");
  CHECK(row("layer").device_mean_ns == about(100 * us, 0.02));
  CHECK(has_rate("layer"));
}

GPU_TEST("each kernel of a decoder lands under its plain scope, cuBLAS's too") {
  const Decoder decoder(stream);
  lp::reset();
  decoder.decode([](int /*block*/, const char* name, const std::function<void()>& launch) {
    PROFILE_SCOPE(name);
    launch();
  });
  int layers = 0;
  for (const lp::Row& found : lp::rows(lp::snapshot()))
    layers += found.depth == 0 && found.has_device_time ? 1 : 0;
  CHECK(layers == Decoder::layers_in_a_block);
  CHECK(row("up").device_total_ns > row("ffn_add").device_total_ns);
}

GPU_TEST("a graph's layers are timed on each replay, after it is destroyed and updated") {
  cudaGraphExec_t executable = nullptr;
  cudaGraph_t graph = captured(stream, 100'000);
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess);
  cudaGraphDestroy(graph);
  const auto replay = [&](const char* name) {
    PROFILE_SCOPE(name);
    for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, stream);
  };
  replay("before");
  cudaGraphExecUpdateResultInfo result{};
  REQUIRE(cudaGraphExecUpdate(executable, captured(stream, 400'000), &result) == cudaSuccess);
  replay("after");

  CHECK(row("before/layer").device_total_ns == about(300'000));
  CHECK(row("after/layer").device_total_ns == about(1'200'000));
  CHECK(row("after/layer").cost.macs == 1'200'000);
  CHECK(unrecorded_launches() == 0);
}

GPU_TEST("each branch of a graph has its whole time") {
  cudaStream_t side = new_stream();
  cudaEvent_t fork = nullptr;
  cudaEventCreate(&fork);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  layer("trunk", 10 * us);
  cudaEventRecord(fork, stream);
  cudaStreamWaitEvent(side, fork);
  layer("left", 200 * us);
  spin(side, 50 * us);
  {
    PROFILE_SCOPE("right");
    spin(side, 300 * us);
  }
  cudaEventRecord(fork, side);
  cudaStreamWaitEvent(stream, fork);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamEndCapture(stream, &graph);
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess);
  for (int i = 0; i < 10; ++i) cudaGraphLaunch(executable, stream);
  CHECK(row("left").device_total_ns == about(2 * ms, 0.05));
  CHECK(row("right").device_total_ns == about(3 * ms, 0.05));
}

GPU_TEST("a dependent launch is charged from the end of the kernel before it") {
  for (int i = 0; i < 100; ++i) {
    layer("gemm", 100 * us);
    PROFILE_SCOPE("norm");
    if (spin_dependently(stream, 10 * us)) continue;
    MESSAGE("this GPU has no dependent launches");
    return;
  }
  const lp::Profile profile = lp::snapshot();
  CHECK(row("gemm", profile).device_mean_ns == about(100 * us, 0.05));
  CHECK(row("norm", profile).device_mean_ns == about(10 * us));
  const lp::DeviceRow device = lp::device_rows(profile).at(0);
  CHECK(device.summed_ns == about(device.busy_ns, 0.01));
}

GPU_TEST("no kind of copy, set or failed launch is taken for a lost record") {
  constexpr std::size_t size_bytes = 1 << 22;
  std::vector<char> pageable(2 * size_bytes);
  void* pinned = nullptr;
  void* device = nullptr;
  void* managed = nullptr;
  cudaMallocHost(&pinned, size_bytes);
  cudaMalloc(&device, size_bytes);
  cudaMallocManaged(&managed, size_bytes);
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{4}, size_bytes}) {
    for (void* to : {static_cast<void*>(pageable.data()), pinned, device, managed}) {
      for (void* from : {static_cast<void*>(&pageable[size_bytes]), pinned, device, managed}) {
        cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
      }
      cudaMemsetAsync(to, 0, bytes, stream);  // which fails for pageable memory
    }
  }
  cudaDeviceSynchronize();
  cudaGetLastError();
  CHECK(unrecorded_launches() == 0);
}

GPU_TEST("a busy server's snapshot has the finished kernels, and spoils no later report") {
  std::atomic<int> launches{0};
  std::atomic<bool> goes_on{true};
  std::thread server([&] {
    for (; goes_on; ++launches) {
      layer("gemm", 20 * ms);
      if (launches >= 5) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
  std::this_thread::sleep_for(std::chrono::seconds(2));
  const auto launched = static_cast<std::uint64_t>(launches);
  const lp::Profile busy = lp::snapshot();
  const std::uint64_t launched_meanwhile = static_cast<std::uint64_t>(launches) - launched;
  goes_on = false;
  server.join();
  MESSAGE("the snapshot took as long as ", launched_meanwhile, " kernels of 20 ms");
  CHECK(launched_meanwhile < 50);
  CHECK(row("gemm", busy).device_total_ns >= launched * 20 * ms);
  CHECK(unrecorded_launches() == 0);
  CHECK(has_rate("gemm"));
}

GPU_TEST("four threads lose no record while snapshots are taken") {
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([own = new_stream()] {
      for (int launch = 0; launch < 50'000; ++launch) {
        PROFILE_SCOPE("layer");
        spin(own, 0);
      }
    });
  }
  for (int i = 0; i < 10; ++i) lp::snapshot();
  for (std::thread& thread : threads) thread.join();
  CHECK(lp::rows(lp::snapshot(), lp::View::kernels).at(0).device_calls == 200'000);
  CHECK(unrecorded_launches() == 0);
}

GPU_TEST("a record that comes after a snapshot gave up is in the next") {
  layer("long", 4000 * ms);
  CHECK(unrecorded_launches() == 1);
  cudaStreamSynchronize(stream);
  CHECK(row("long").device_total_ns == about(4000 * ms, 0.01));
  CHECK(has_rate("long"));
}

GPU_TEST("a resident kernel hides no other") {
  void* flag = nullptr;
  cudaMallocHost(&flag, sizeof(int));
  auto* ends = static_cast<volatile int*>(flag);
  *ends = 1;
  stay_resident(stream, ends);  // loading a kernel can wait for all others
  layers("layer", 100);
  *ends = 0;
  stay_resident(new_stream(), ends);
  layers("layer", 900);
  const lp::Profile profile = lp::snapshot();
  const bool kept_rate = has_rate("layer");
  *ends = 1;
  CHECK(row("layer", profile).device_total_ns == about(100 * ms, 0.02));
  CHECK(unrecorded_launches(profile) == 1);
  CHECK(kept_rate);
}

GPU_TEST("kernels are timed before and after a reset of the device") {
  layers("before", 10);
  cudaDeviceReset();
  stream = new_stream();
  layers("after", 10);
  CHECK(row("before").device_total_ns == about(1 * ms));
  CHECK(row("after").device_total_ns == about(1 * ms));
}

// As torch.profiler does. It comes last, as nothing undoes it.
GPU_TEST("launches whose records another profiler takes are counted, and get no rate") {
  layers("layer", 10);
  CHECK(has_rate("layer"));
  lp::detail::cupti::Library library;
  REQUIRE(library.load().empty());
  library.functions.register_buffers(
      [](std::uint8_t** buffer, std::size_t* size_bytes, std::size_t* most_records) {
        *buffer = new std::uint8_t[*size_bytes = 1 << 20];
        *most_records = 0;
      },
      [](void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {});
  layers("layer", 90);
  CHECK(unrecorded_launches() == 90);
  CHECK_FALSE(has_rate("layer"));
}

}  // namespace
}  // namespace gpu

int main(int argc, char** argv) {
  if (!gpu::has_device()) return gpu::skip();
  layerprof::SessionOptions options;
  options.cuda_timing = layerprof::CudaTiming::kernels;
  options.report = false;
  PROFILE_SESSION(options);
  return gpu::run_tests(argc, argv);
}
