// Checks on real hardware what the simulator has to assume. Its bounds on times are wide: they
// catch a wrong unit or a mixed-up event. Each MESSAGE is a fact that layerprof does not depend on.
#include <cublas_v2.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "fixture.hpp"

namespace gpu {
namespace {

struct Fresh {
  Fresh() {
    kernel(stream, "warm-up", us);
    PROFILE_CUDA_FLUSH();
    lp::reset();
  }
  ~Fresh() { CHECK(cudaGetLastError() == cudaSuccess); }
  Fresh(const Fresh&) = delete;
  Fresh& operator=(const Fresh&) = delete;

  static void kernel(cudaStream_t on, const char* name, std::uint64_t duration_ns) {
    PROFILE_CUDA_SCOPE(on, name);
    spin(on, duration_ns);
  }

  cudaStream_t stream = new_stream();
};

cudaGraphExec_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&executable, graph, 0) == cudaSuccess);
  return executable;
}

// Whether a global-mode capture outlives work().
template <class Work>
bool capture_survives(cudaStream_t stream, Work work) {
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work();
  cudaGraph_t graph = nullptr;
  const bool survives = cudaStreamEndCapture(stream, &graph) == cudaSuccess;
  cudaGetLastError();
  return survives;
}

// Loaded late, after CUDA scopes have run.
void launch_from_plugin(const char* function, cudaStream_t stream, unsigned blocks,
                        std::uint64_t unit_ns) {
  static void* const plugin = ::dlopen(KERNEL_PLUGIN, RTLD_NOW);
  REQUIRE(plugin != nullptr);
  PROFILE_CUDA_SCOPE(stream, "kernel");
  reinterpret_cast<void (*)(cudaStream_t, unsigned, std::uint64_t)>(::dlsym(plugin, function))(
      stream, blocks, unit_ns);
}

// In a process of its own, which is this program with one argument.
int probe(const std::string& which) {
  if (which == "hidden-devices") {
    int devices = 0;
    const bool is_expected = cudaGetDeviceCount(&devices) == cudaErrorNoDevice;
    { PROFILE_CUDA_SCOPE(nullptr, "scope"); }
    return is_expected && report_says("no CUDA driver or device") ? 0 : 1;
  }
  if (which == "sticky-error") {
    {
      PROFILE_CUDA_SCOPE(nullptr, "scope");
      crash();
    }
    const cudaError_t error = cudaDeviceSynchronize();
    return report_says("a CUDA call failed") && error != cudaSuccess && cudaGetLastError() == error
               ? 0
               : 1;
  }
  lp::detail::Driver driver(*lp::detail::process_registry());
  const bool was_idle =
      driver.load() == lp::detail::no_incident && !lp::detail::is_active(driver, 0);
  if (which == "load") return was_idle ? 0 : 1;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  return lp::detail::is_active(driver, 0) ? 1 : 0;
}

bool probe_passes(const std::string& variables, const std::string& which) {
  return std::system((variables + " " THIS_PROGRAM " --probe " + which).c_str()) == 0;
}

#define GPU_TEST(name) TEST_CASE_FIXTURE(Fresh, (name)*doctest::test_suite("events"))

GPU_TEST("a cuBLAS GEMM is right, and its rate is below the peak") {
  constexpr int size = 2048;
  const std::vector<float> ones(std::size_t{size} * size, 1);
  const std::size_t bytes = ones.size() * sizeof(float);
  float* a = nullptr;
  float* c = nullptr;
  cudaMalloc(reinterpret_cast<void**>(&a), bytes);
  cudaMalloc(reinterpret_cast<void**>(&c), bytes);
  cublasHandle_t blas = nullptr;
  REQUIRE(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS);
  cublasSetStream(blas, stream);
  PROFILE_CUDA_COPY(stream, "upload", a, ones.data(), bytes);
  const float one = 1;
  const float zero = 0;
  for (const char* name : {"first", "gemm", "gemm", "gemm"}) {
    PROFILE_CUDA_SCOPE(stream, name, lp::op::Gemm{size, size, size});
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, a, size, a, size, &zero, c,
                size);
  }
  float* pinned = nullptr;
  cudaMallocHost(reinterpret_cast<void**>(&pinned), sizeof(float));
  PROFILE_CUDA_COPY(stream, "download", pinned, c, sizeof(float));
  const lp::Profile profile = lp::snapshot();
  MESSAGE(lp::table(profile));  // "first" has the lazy loading
  CHECK(*pinned == size);
  CHECK(row("upload").op == "HtoD pageable");
  CHECK(row("download").op == "DtoH pinned");

  const lp::detail::DeviceData& device = lp::detail::ProfileAccess::data(profile).devices[0];
  const double flop_per_s =
      2e9 * size * size * size / static_cast<double>(row("gemm").device_mean_ns);
  CHECK(flop_per_s < 1.05 * static_cast<double>(device.peak_fp32_flop_per_s));
  CHECK(flop_per_s > 0.05 * static_cast<double>(device.peak_fp32_flop_per_s));
  if (device.name.find("H100 80GB HBM3") != std::string::npos) {
    CHECK(static_cast<double>(device.peak_bytes_per_s) == doctest::Approx(3.35e12).epsilon(0.02));
    CHECK(static_cast<double>(device.peak_fp32_flop_per_s) == doctest::Approx(67e12).epsilon(0.02));
  }
}

GPU_TEST("streams share a clock, which runs backwards too, and a child can outlast its parent") {
  cudaStream_t side = new_stream();
  cudaEvent_t early = nullptr;
  cudaEvent_t late = nullptr;
  cudaEventCreate(&early);
  cudaEventCreate(&late);
  cudaEventRecord(early, stream);
  {
    PROFILE_CUDA_SCOPE(stream, "parent");
    spin(stream, 20 * ms);
    kernel(side, "child", 40 * ms);
  }
  cudaEventRecord(late, side);
  cudaDeviceSynchronize();
  float elapsed_ms = 0;
  CHECK(cudaEventElapsedTime(&elapsed_ms, late, early) == cudaSuccess);
  CHECK(static_cast<double>(-elapsed_ms) * 1e6 == about(40 * ms));
  CHECK(row("parent").device_self_ns == about(20 * ms));
  CHECK(lp::device_rows(lp::snapshot()).at(0).busy_ns == about(40 * ms));
  CHECK(lp::device_rows(lp::snapshot()).at(0).summed_ns == about(60 * ms));
}

GPU_TEST("a wait on a stream between two layers is charged to neither") {
  cudaStream_t side = new_stream();
  cudaEvent_t ready = nullptr;
  cudaEventCreateWithFlags(&ready, cudaEventDisableTiming);
  for (int i = 0; i < 500; ++i) {
    spin(side, 500 * us);
    cudaEventRecord(ready, side);
    kernel(stream, "before", 20 * us);
    cudaStreamWaitEvent(stream, ready);
    kernel(stream, "after", 20 * us);
    cudaStreamSynchronize(stream);
  }
  CHECK(row("after").device_p99_ns < 100 * us);
}

GPU_TEST("anchors keep slices in place, over seconds and after idleness") {
  for (const int pause_ms : {0, 300, 300, 300, 300, 1500, 300, 5000, 300}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    spin(stream, 2 * ms);
    kernel(stream, "behind 2 ms of work", 100 * us);
  }
  const lp::Profile profile = lp::snapshot();
  const lp::detail::ProfileData& data = lp::detail::ProfileAccess::data(profile);
  REQUIRE(data.tracks.back().events.size() == 9);
  for (const lp::detail::Event& event : data.tracks.back().events) {
    const std::uint64_t delay_ns = data.clock.to_ns(event.begin_ticks - event.origin.ticks);
    MESSAGE("from launch to start: ", delay_ns, " ns");
    CHECK(delay_ns == about(2 * ms));
  }
}

GPU_TEST("collecting on another thread does not spoil a capture") {
  cudaStream_t other = new_stream();
  CHECK(capture_survives(stream, [&] {
    kernel(stream, "captured", us);
    std::thread([other] {
      for (int i = 0; i < 100; ++i) kernel(other, "beside", us);
      PROFILE_CUDA_FLUSH();
    }).join();
  }));
  CHECK(row("beside").device_calls == 100);

  cudaEvent_t unrelated = nullptr;
  cudaEventCreate(&unrelated);
  cudaEventRecord(unrelated, other);
  unsigned long long id = 0;
  MESSAGE("a capture survives a plain query: ",
          capture_survives(new_stream(), [&] { cudaEventQuery(unrelated); }));
  MESSAGE("it survives cudaStreamGetId: ",
          capture_survives(other, [&] { cudaStreamGetId(other, &id); }));
#if CUDART_VERSION >= 12080
  int device = 0;
  MESSAGE("it survives cudaStreamGetDevice: ",
          capture_survives(stream, [&] { cudaStreamGetDevice(stream, &device); }));
#endif
  MESSAGE("switching the capture mode creates no context: ", probe_passes("", "capture-mode"));
}

GPU_TEST("each layer is timed on every replay, with many in flight") {
  lp::GraphLayers layers;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  {
    PROFILE_CUDA_CAPTURE(stream, layers);
    kernel(stream, "short", 200 * us);
    kernel(stream, "long", 1000 * us);
  }
  cudaGraphExec_t graph = end_capture(stream);
  for (int i = 0; i < 100; ++i) {
    PROFILE_CUDA_GRAPH_LAUNCH(stream, "replay", graph, layers);
    cudaGraphLaunch(graph, stream);
  }
  CHECK(row("(graph capture)/short").calls == 1);
  CHECK(row("replay/short").device_calls == 100);
  CHECK(row("replay/short").device_mean_ns == about(200 * us));
  CHECK(row("replay/long").device_p99_ns == about(1000 * us));
}

GPU_TEST("the user's last error stands") {
  cudaSetDevice(-1);
  kernel(stream, "kernel", us);
  CHECK(row("kernel").device_calls == 1);
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}

GPU_TEST("a driver without devices, a sticky error, and a forked child") {
  CHECK(probe_passes("", "load"));
  CHECK(probe_passes("", "sticky-error"));
  CHECK(probe_passes("CUDA_VISIBLE_DEVICES=", "hidden-devices"));
  const pid_t child = ::fork();
  if (child == 0) {
    { PROFILE_CUDA_SCOPE(stream, "in the child"); }
    void* memory = nullptr;
    ::_exit(report_says("fork") && cudaMalloc(&memory, 4) == cudaErrorInitializationError ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
}

GPU_TEST("warps record in both files of a late plugin, on each device") {
  MESSAGE("the warps' timer steps by ", timer_step_ns(), " ns");
  MESSAGE("warps that changed their multiprocessor: ", count_migrations());
  int devices = 0;
  cudaGetDeviceCount(&devices);
  for (int device = devices - 1; device >= 0; --device) {
    cudaSetDevice(device);
    lp::reset();
    launch_from_plugin("launch_phases", new_stream(), 50, 100 * us);
    launch_from_plugin("launch_divergent", cudaStreamPerThread, 50, 100 * us);
    const lp::Row mma = row("kernel/tile/mma");
    CHECK(mma.warp_calls == 100);
    CHECK(mma.warp_total_ns == about(100 * (300 * us)));
    CHECK(row("kernel/after a branch").warp_calls >= 100);
    MESSAGE("100 divergent warps recorded ", row("kernel/after a branch").warp_calls, " times");
  }
}

GPU_TEST("warps record on every replay of a graph") {
  launch_from_plugin("launch_phases", stream, 5, us);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch_from_plugin("launch_phases", stream, 5, 10 * us);
  cudaGraphExec_t graph = end_capture(stream);
  for (int i = 0; i < 3; ++i) PROFILE_CUDA_GRAPH_LAUNCH(stream, lp::indexed("replay", i), graph);
  CHECK(row("replay[1]/tile").warp_calls == 10);
}

GPU_TEST("a full buffer counts what it drops") {
  launch_from_plugin("launch_phases", stream, 50'000, 0);
  CHECK(report_says("37,856 calls in kernels found the buffer full"));
}

GPU_TEST("a device reset costs only what was not yet collected") {
  kernel(stream, "before", us);
  cudaDeviceReset();
  CHECK(row("before").calls == 1);  // with no new context yet
  kernel(cudaStreamLegacy, "after", 1 * ms);
  launch_from_plugin("launch_phases", cudaStreamLegacy, 5, us);
  CHECK(row("after").device_calls == 1);
  CHECK(row("kernel/tile").warp_calls == 10);
}

}  // namespace
}  // namespace gpu

int main(int argc, char** argv) {
  if (argc == 3 && std::string(argv[1]) == "--probe") return gpu::probe(argv[2]);
  return gpu::has_device() ? gpu::run_tests(argc, argv) : gpu::skip();
}
