// The example server under load: its memory, whether it loses a call, and how its time grows. Each
// case runs in a process of its own, with the default options.
//
//   server_soak [REQUESTS]     of the long run; the short one has a tenth
#include <layerprof/layerprof.hpp>

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "../../examples/server/server.hpp"
#include "../support/resident_memory.hpp"
#include "harness.hpp"

namespace {

struct Load {
  std::uint64_t requests;
  std::size_t front_ends = 4;
  std::size_t workers = 2;
  int blocks = 2;  // each is five paths
};

struct Result {
  double seconds = 0;
  double resident_mb = 0;
  std::int64_t lost_calls = -1;
};

constexpr std::size_t max_batch = 64;

// Of ten requests, one is cancelled in the queue and nine get two tokens. In one of 50 cases a
// careless client also leaves a span open.
void send_requests(Server& server, std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) {
    server.submit({2, i % 10 == 9 ? 0 : -1});
    if (i % 50 == 0) layerprof::begin_async("never ended");
  }
}

std::int64_t lost_calls(const Load& load) {
  const auto served = static_cast<std::int64_t>(load.requests / 10 * 9);
  std::int64_t lost = 2 * static_cast<std::int64_t>(load.requests) + 2 * served;
  std::int64_t unseen_tokens = 2 * served;
  const layerprof::Count macs_of_a_token = 2 * load.blocks;
  for (const layerprof::Row& row : layerprof::rows(layerprof::snapshot())) {
    if (row.path.rfind("request", 0) == 0) lost -= static_cast<std::int64_t>(row.calls);
    if (row.path == "batch")
      unseen_tokens -= static_cast<std::int64_t>(row.cost.macs.value() / macs_of_a_token.value());
  }
  return std::abs(lost) + std::abs(unseen_tokens);
}

Result run(const Load& load) {
  const Model model(load.blocks, /*width=*/1);
  Result result;
  result.seconds =
      1e-9 * bench::elapsed_ns([&] {
        Server server(model, load.workers, max_batch);
        std::vector<std::thread> front_ends;
        front_ends.reserve(load.front_ends);
        for (std::size_t i = 0; i < load.front_ends; ++i)
          front_ends.emplace_back(send_requests, std::ref(server), load.requests / load.front_ends);
        for (std::thread& front_end : front_ends) front_end.join();
      });
  result.resident_mb = static_cast<double>(test::resident_kib()) * 1024 / 1e6;
  result.lost_calls = lost_calls(load);
  return result;
}

Result run_in_child(const Load& load) {
  void* shared =
      ::mmap(nullptr, sizeof(Result), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* result = new (shared) Result;
  const pid_t child = ::fork();
  if (child == 0) {
    *result = run(load);
    std::_Exit(EXIT_SUCCESS);
  }
  ::waitpid(child, nullptr, 0);
  std::printf("%12llu %11zu %8zu %6d %9.2f %8.1f %6lld\n",
              static_cast<unsigned long long>(load.requests), load.front_ends, load.workers,
              5 * load.blocks, result->seconds, result->resident_mb,
              static_cast<long long>(result->lost_calls));
  std::fflush(stdout);
  return *result;
}

}  // namespace

int main(int argc, char** argv) {
  // A multiple of 4,000, so that each front end has whole tens.
  const std::uint64_t requests =
      (argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 10'000'000) / 4000 * 4000;
  std::printf("\n    Requests  Front ends  Workers  Paths   Seconds       MB   Lost\n");
  std::fflush(stdout);
  const Result few = run_in_child({requests / 10});
  const Result many = run_in_child({requests});
  const Result crowded = run_in_child({requests / 10, 40, 20});
  const Result large = run_in_child({40'000, 4, 64, 200});

  std::printf("Ten times the requests: %.1f times the time (target: 10), %+.1f MB (target: flat)\n",
              many.seconds / few.seconds, many.resident_mb - few.resident_mb);
  std::printf("Ten times the threads: %.1f times the time (target: 10)\n",
              crowded.seconds / few.seconds);
  std::printf("64 workers on 1,000 paths: %.0f MB (target: 200)\n", large.resident_mb);
  const bool has_lost = few.lost_calls != 0 || many.lost_calls != 0 || crowded.lost_calls != 0 ||
                        large.lost_calls != 0;
  return has_lost ? EXIT_FAILURE : EXIT_SUCCESS;
}
