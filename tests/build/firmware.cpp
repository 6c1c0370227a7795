// The recorder on a processor with no heap, threads or atomic instructions.
#include <cstdint>

struct Timer {
  static constexpr int bits = 24;
  static std::uint64_t now() { return count; }
  static std::uint64_t ticks_per_second() { return 16'000'000; }
  static inline volatile std::uint32_t count = 0;
};

#define LAYERPROF_BARE_METAL 1
#define LAYERPROF_CLOCK Timer
#include <layerprof/collect/walk.hpp>
#include <layerprof/layerprof.hpp>
#include <layerprof/report/record_json.hpp>

namespace detail = layerprof::detail;

struct Uart {
  static void write(detail::Text text) {
    for (std::size_t i = 0; i < text.size; ++i) data = text.data[i];
  }
  static inline volatile char data = 0;
};

struct Dump {
  template <class Record>
  void add(const Record& record) {
    json.object(nullptr, [&] { write_members(json, record); });
  }
  void add(const detail::BucketRecord& /*bucket*/) {}

  detail::JsonWriter<detail::Sink<Uart>> json;
};

extern "C" void start() {
  static char memory[8192];
  detail::Registry registry(memory, sizeof memory, {8, 4, 16});
  detail::share_process_pointer(&registry);
  for (int i = 0; i < 3; ++i) {
    PROFILE_STEP("invoke");
    PROFILE_SEQUENCE(layers);
    PROFILE_NEXT(layers, layerprof::numbered("CONV_2D"), layerprof::op::Conv2d{1, 4, 3}, {1, i, 8});
    PROFILE_SCOPE("gemm", layerprof::op::Gemm{i, 2, 3});
    PROFILE_COUNTER("arena", i);
  }

  Uart uart;
  char line[64];
  detail::Sink<Uart> sink(uart, line, sizeof line);
  Dump dump{detail::JsonWriter(sink)};
  registry.for_each_store([&](const detail::Store& store) { walk(store, registry.epoch(), dump); });
  sink.flush();
  PROFILE_RESET();
}
