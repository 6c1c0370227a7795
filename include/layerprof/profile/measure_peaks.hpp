// measure_peaks(): what this CPU can do.
#pragma once

#include "layerprof/os/machine_share.hpp"
#include "layerprof/os/memory.hpp"
#include "layerprof/os/vector_loops.hpp"
#include "layerprof/profile/peaks.hpp"

LAYERPROF_COLD_BEGIN

// How much must be read for memory's rate not to be a cache's. 0 if too little is free for that.
inline std::uint64_t bytes_past_caches(const MachineShare& machine) noexcept {
  constexpr std::uint64_t least_bytes = std::uint64_t{64} << 20;
  const std::uint64_t wanted_bytes = larger(4 * machine.all_cache_bytes, least_bytes);
  const std::uint64_t spare_bytes = smaller<std::uint64_t>(machine.free_bytes, SIZE_MAX) / 2;
  return spare_bytes < wanted_bytes / 2 ? 0 : smaller(wanted_bytes, spare_bytes);
}

// A busy machine can only lower a rate, so each is the best of many short windows.
class PeakMeter {
 public:
  explicit PeakMeter(const VectorLoops& loops) : loops_(loops) {
    const auto wanted_bytes = static_cast<std::size_t>(bytes_past_caches(machine_));
    if (wanted_bytes == 0) return;
    const std::size_t size_bytes = share_of(wanted_bytes, all_threads()) * all_threads();
    memory_ = static_cast<char*>(allocate_aligned(size_bytes, read_block_bytes));
    if (memory_ == nullptr) return;
    size_bytes_ = size_bytes;
    // Pages that were never written are all one page, and would be read from the cache. Each thread
    // writes its own share, which so lies in the memory that is nearest to it.
    best_rate(Task::fill, all_threads(), size_bytes_);
  }
  ~PeakMeter() { free_aligned(memory_); }
  PeakMeter(const PeakMeter&) = delete;
  PeakMeter& operator=(const PeakMeter&) = delete;

  Peaks measure() const {
    Peaks peaks;
    peaks.origin = size_bytes_ == 0 ? "there is not enough memory to measure them"
                                    : String("measured with ") + loops_.name;
    if (size_bytes_ == 0) return peaks;
    peaks.threads = all_threads();
    peaks.flop_per_s = best_rate(Task::compute, 1, size_bytes_);
    peaks.bytes_per_s = memory_rate(1);
    if (loops_.int8.run != nullptr)
      set_peak(peaks, Element::i8, best_rate(Task::int8, 1, size_bytes_));
    if (loops_.bf16.run != nullptr)
      set_peak(peaks, Element::bf16, best_rate(Task::bf16, 1, size_bytes_));
    peaks.all_flop_per_s =
        larger(peaks.flop_per_s, best_rate(Task::compute, peaks.threads, size_bytes_));
    peaks.all_bytes_per_s = larger(peaks.bytes_per_s, memory_rate(peaks.threads));
    peaks.cache_bytes = machine_.largest_cache_bytes;
    if (peaks.cache_bytes != 0) {
      const auto held_bytes =
          static_cast<std::size_t>(smaller<std::uint64_t>(peaks.cache_bytes / 4, size_bytes_));
      peaks.cache_bytes_per_s = larger(peaks.bytes_per_s, best_rate(Task::read, 1, held_bytes));
    }
    return peaks;
  }

 private:
  enum class Task { compute, int8, bf16, read, copy, fill };

  static constexpr std::uint64_t ms = 1'000'000;
  static constexpr std::size_t windows = 10;
  static constexpr std::uint64_t window_ns = 5 * ms;
  static constexpr std::size_t piece_bytes = 64 << 10;
  static constexpr std::uint64_t piece_rounds = 2000;

  // Adds up what it finishes in each window. All threads keep the same windows, so that their sum
  // is what ran at once.
  struct Job {
    void operator()() noexcept {
      if (is_on_new_thread) stay_on_cpu(cpu);
      if (task == Task::fill) return static_cast<void>(std::memset(memory, 1, size_bytes));
      for (std::size_t at = 0;; at = (at + piece_bytes) % size_bytes) {
        const std::uint64_t amount = do_piece(at);
        const std::uint64_t now_ns = monotonic_ns();
        if (now_ns >= start_ns + windows * window_ns) return;
        if (now_ns >= start_ns) done[(now_ns - start_ns) / window_ns] += amount;
      }
    }

    std::uint64_t do_piece(std::size_t at) const noexcept {
      if (task < Task::read) {
        const ComputeLoop& loop = task == Task::int8   ? loops->int8
                                  : task == Task::bf16 ? loops->bf16
                                                       : loops->f32;
        loop.run(piece_rounds);
        return piece_rounds * loop.flops_per_round;
      }
      if (task == Task::read) {
        loops->read(memory + at, memory + at + piece_bytes);
        return piece_bytes;
      }
      std::memcpy(memory + size_bytes + at, memory + at, piece_bytes);
      return 2 * piece_bytes;
    }

    const VectorLoops* loops;
    Task task;
    char* memory;
    std::size_t size_bytes;  // a copy goes to as much again after it
    std::uint64_t start_ns;
    bool is_on_new_thread;
    std::uint32_t cpu;
    std::uint64_t done[windows] = {};
  };

  std::uint32_t all_threads() const noexcept {
    return static_cast<std::uint32_t>(machine_.cpus.size());
  }

  static std::size_t share_of(std::size_t size_bytes, std::uint32_t threads) noexcept {
    constexpr std::size_t least_bytes = 2 * piece_bytes;
    return larger(size_bytes / threads / least_bytes, std::size_t{1}) * least_bytes;
  }

  // Some cores read fastest, and others when they write too.
  double memory_rate(std::uint32_t threads) const {
    return larger(best_rate(Task::read, threads, size_bytes_),
                  best_rate(Task::copy, threads, size_bytes_));
  }

  double best_rate(Task task, std::uint32_t threads, std::size_t size_bytes) const {
    const std::size_t share_bytes = share_of(size_bytes, threads);
    const std::uint64_t start_ns = monotonic_ns() + smaller(2 * ms + threads * ms / 10, 20 * ms);
    const bool is_pinned = threads != 1 || machine_.has_slower_cpus;
    List<Job> jobs;
    for (std::size_t at = 0; jobs.size() < threads && at + share_bytes <= size_bytes_;
         at += share_bytes)
      jobs.push_back({&loops_, task, memory_ + at,
                      task == Task::copy ? share_bytes / 2 : share_bytes, start_ns, is_pinned,
                      machine_.cpus[jobs.size()]});
    is_pinned ? run_together(jobs) : jobs[0]();

    std::uint64_t most = 0;
    for (std::size_t window = 0; window < windows; ++window) {
      std::uint64_t sum = 0;
      for (const Job& job : jobs) sum += job.done[window];
      most = larger(most, sum);
    }
    return static_cast<double>(most) * 1e9 / window_ns;
  }

  const VectorLoops loops_;
  const MachineShare machine_{usable_cpu_numbers()};
  char* memory_ = nullptr;
  std::size_t size_bytes_ = 0;
};

LAYERPROF_COLD_END
