// The speed and memory of the trace, of save(), of a large table and of streaming, with the default
// options. Files go to the system's temporary folder.
#include <layerprof/layerprof.hpp>

#include <atomic>
#include <filesystem>
#include <thread>

#include "../support/resident_memory.hpp"
#include "harness.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using layerprof::op::Gemm;

constexpr std::uint32_t ring_events = layerprof::detail::Limits{}.trace_events;
constexpr layerprof::detail::Limits raised_limits{100'000};

std::string scratch_file() {
  return std::filesystem::temp_directory_path() /
         ("layerprof-benchmark-" + std::to_string(layerprof::detail::process_id()) + ".json");
}

void require(const layerprof::SaveResult& result) {
  if (!result) throw std::runtime_error(result.message());
}

const char* title(bool with_cost) { return with_cost ? "with shapes and costs" : "names only"; }

void record(std::uint32_t scopes, bool with_cost) {
  for (std::uint32_t i = 0; i < scopes; ++i) {
    if (with_cost) {
      PROFILE_SCOPE(layerprof::indexed("gemm", i % 32), Gemm{64, 64, 64});
    } else {
      PROFILE_SCOPE(layerprof::indexed("layer", i % 32));
    }
  }
}

// Before anything else has touched the ring.
void trace_memory() {
  record(32, true);
  test::resident_kib();  // its own first call takes memory
  const long before_kib = test::resident_kib();
  record(ring_events - 32, true);
  const double bytes =
      static_cast<double>(test::resident_kib() - before_kib) * 1024 / (ring_events - 32);
  std::printf("\nTrace memory: %.1f B a scope (target 24)\n", bytes);
}

// The same bytes with no formatting, to show what the file system allows.
double bare_write_ns(std::uintmax_t bytes) {
  const std::string block(std::size_t{128} << 10, 'x');
  std::filesystem::remove(scratch_file());
  return bench::elapsed_ns([&] {
    std::ofstream file(scratch_file(), std::ios::binary);
    for (std::uintmax_t written = 0; written < bytes; written += block.size()) file << block;
  });
}

void save_speed(bool with_cost) {
  layerprof::reset();
  record(ring_events, with_cost);
  const layerprof::Profile profile = layerprof::snapshot();
  std::vector<double> save_ns;
  std::vector<double> write_ns;
  std::uintmax_t bytes = 0;
  for (int round = 0; round < 40; ++round) {
    std::filesystem::remove(scratch_file());
    save_ns.push_back(bench::elapsed_ns([&] { require(save(profile, scratch_file())); }));
    bytes = std::filesystem::file_size(scratch_file());
    write_ns.push_back(bare_write_ns(bytes));
  }
  const auto millions_a_second = [](const std::vector<double>& times_ns) {
    return ring_events * 1e3 / bench::percentile(times_ns, 0.1);
  };
  std::printf("save(), %s: %.1f M events/s (target 10) of %ju B; a bare write of the bytes: %.1f\n",
              title(with_cost), millions_a_second(save_ns), bytes / ring_events,
              millions_a_second(write_ns));
}

// Samples resident memory from another thread while `work` runs.
template <class Work>
long peak_growth_kib(Work work) {
  std::atomic<long> before_kib{0};
  std::atomic<bool> is_done{false};
  long peak_kib = 0;
  std::thread sampler([&] {
    test::resident_kib();
    for (before_kib = test::resident_kib(); !is_done;)
      peak_kib = std::max(peak_kib, test::resident_kib());
  });
  while (before_kib == 0) std::this_thread::yield();
  work();
  is_done = true;
  sampler.join();
  return peak_kib - before_kib;
}

void save_memory() {
  layerprof::reset();
  std::vector<std::thread> threads(16);
  std::atomic<std::size_t> finished{0};
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      record(ring_events, true);
      // All stay alive, so that none takes over another's ring.
      for (++finished; finished < threads.size();) std::this_thread::yield();
    });
  }
  for (std::thread& thread : threads) thread.join();
  const layerprof::Profile profile = layerprof::snapshot();
  const long growth_kib = peak_growth_kib([&] { require(save(profile, scratch_file())); });
  std::printf("save() of %ju MB: resident memory grew by %ld KiB\n",
              std::filesystem::file_size(scratch_file()) / 1'000'000, growth_kib);
}

void large_table() {
  layerprof::reset();
  for (int step = 0; step < 20; ++step) {
    for (int block = 0; block < 100; ++block) {
      PROFILE_SCOPE("block" + std::to_string(block));
      for (int layer = 0; layer < 49; ++layer) {
        PROFILE_SCOPE("layer" + std::to_string(layer), layerprof::op::Linear{64, 64}, {1, 64});
      }
    }
  }
  std::vector<double> times_ns(20);
  std::string text;
  for (double& ns : times_ns)
    ns = bench::elapsed_ns([&text] { text = table(layerprof::snapshot()); });
  std::printf("Snapshot and table of %td lines: %.1f ms (target 50)\n",
              std::count(text.begin(), text.end(), '\n'), bench::percentile(times_ns, 0.1) / 1e6);
}

// Side by side, or in blocks of 100.
void record_paths(int paths, bool is_nested) {
  for (int block = 0; block < paths / 100; ++block) {
    const std::string name = "block" + std::to_string(block);
    const std::uint32_t span = is_nested ? layerprof::begin_span(name) : 0;
    for (int layer = is_nested ? 1 : 0; layer < 100; ++layer) {
      PROFILE_SCOPE(name + ".layer" + std::to_string(layer), Gemm{64, 64, 64});
    }
    layerprof::end_span(span);
  }
}

layerprof::Profile profile_of(int paths, bool is_nested, double& snapshot_ns) {
  layerprof::detail::Registry& registry = *layerprof::detail::process_registry();
  std::vector<char> memory(std::size_t{10'000} * static_cast<std::size_t>(paths));
  layerprof::detail::Registry own(memory.data(), memory.size(), raised_limits);
  layerprof::detail::module_slot.store_release(&own);  // as a reset gives no paths back
  std::thread(record_paths, paths, is_nested).join();
  snapshot_ns = bench::least_ns(5, [] { layerprof::snapshot(); });
  layerprof::Profile profile = layerprof::snapshot();
  layerprof::detail::module_slot.store_release(&registry);
  return profile;
}

void growth_with_paths(bool is_nested) {
  std::printf("From 5,000 to 50,000 paths, %s (target: n log n, 12.7 times)\n",
              is_nested ? "in blocks" : "side by side");
  const auto print = [](const char* what, double few_ns, double many_ns) {
    std::printf("  %-12s %6.1f to %6.1f ms, %4.1f times\n", what, few_ns / 1e6, many_ns / 1e6,
                many_ns / few_ns);
  };
  double few_ns = 0;
  double many_ns = 0;
  const layerprof::Profile few = profile_of(5000, is_nested, few_ns);
  const layerprof::Profile many = profile_of(50'000, is_nested, many_ns);
  print("snapshot", few_ns, many_ns);
  using layerprof::View;
  for (const auto& [what, view] : {std::pair{"tree table", View::tree},
                                   {"flat table", View::flat},
                                   {"op table", View::op},
                                   {"prefix table", View::prefix}}) {
    const layerprof::TableOptions options{view};
    print(what, bench::least_ns(5, [&] { table(few, options); }),
          bench::least_ns(5, [&] { table(many, options); }));
  }
}

// Callgrind counts what runs in here: see instructions.sh.
LAYERPROF_NOINLINE void all_reports() {
  using layerprof::View;
  const layerprof::Profile profile = layerprof::snapshot();
  for (const View view : {View::tree, View::flat, View::op, View::prefix}) table(profile, {view});
}

// One thread records at a steady rate while this one flushes.
void streaming(bool with_cost, bool to_file) {
  constexpr std::uint32_t scopes_a_second = 2'000'000;
  constexpr std::uint32_t batch = 1000;
  constexpr std::uint32_t seconds = 4;
  layerprof::reset();
  std::filesystem::remove(scratch_file());
  layerprof::TraceStream stream(to_file ? scratch_file() : "/dev/null");
  std::atomic<bool> is_done{false};
  const Clock::time_point start = Clock::now();
  std::thread engine([&] {
    for (std::uint64_t sent = 0; sent < std::uint64_t{scopes_a_second} * seconds; sent += batch) {
      while (Clock::now() <
             start + std::chrono::nanoseconds(sent * 1'000'000'000 / scopes_a_second)) {
      }
      record(batch, with_cost);
    }
    is_done = true;
  });
  long early_kib = 0;
  while (!is_done) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    require(stream.flush());
    if (early_kib == 0 && Clock::now() > start + std::chrono::seconds(1))
      early_kib = test::resident_kib();
  }
  const std::chrono::duration<double> took = Clock::now() - start;
  engine.join();
  const long growth_kib = test::resident_kib() - early_kib;
  require(stream.close());
  std::printf(
      "Streaming to %s, %s, %.2f M scopes/s for %u s: %ju dropped (target 0); after the first "
      "second, "
      "resident memory grew by %ld KiB\n",
      to_file ? "a file" : "/dev/null", title(with_cost),
      scopes_a_second * seconds / took.count() / 1e6, seconds,
      std::uintmax_t{stream.dropped_events()}, growth_kib);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3 && std::string(argv[1]) == "--paths") {
    layerprof::detail::process_registry()->set_limits(raised_limits);
    record_paths(std::stoi(argv[2]), true);
    all_reports();
    return EXIT_SUCCESS;
  }
  trace_memory();
  save_speed(false);
  save_speed(true);
  streaming(false, true);
  streaming(true, true);
  streaming(true, false);
  save_memory();
  large_table();
  growth_with_paths(false);
  growth_with_paths(true);
  std::filesystem::remove(scratch_file());
} catch (const std::exception& error) {
  std::fprintf(stderr, "reports: %s\n", error.what());
  return EXIT_FAILURE;
}
