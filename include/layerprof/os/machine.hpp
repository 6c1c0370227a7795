// What reports say of the machine, and the threads to measure its peaks with.
#pragma once

#include "layerprof/base/compiler.hpp"
#include "layerprof/base/list.hpp"
#include "layerprof/os/clock.hpp"
#include "layerprof/os/system.hpp"

#if LAYERPROF_POSIX
#include <fcntl.h>
#include <sys/utsname.h>

#include <csignal>
#endif

LAYERPROF_COLD_BEGIN

// Holds what the functions below return, as they use no heap.
using LineBuffer = char[2048];

// Finds the first line that begins with `start` near the top of a file, and returns it from after
// any colon. Empty if there is no such line.
LAYERPROF_NOINLINE inline Text line_in([[maybe_unused]] const char* path, const char* start,
                                       LineBuffer& buffer) noexcept {
  buffer[0] = '\0';
#if LAYERPROF_LINUX
  const CancellationHeld held;
  const int file = ::open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  buffer[larger<ssize_t>(::read(file, buffer, sizeof buffer - 1), 0)] = '\0';
  ::close(file);
#endif
  for (const char* line = buffer; *line != '\0';) {
    const std::size_t size = std::strcspn(line, "\n");
    if (std::strncmp(line, start, std::strlen(start)) == 0) {
      const std::size_t colon = std::strcspn(line, ":\n");
      return trimmed(colon == size ? Text{line, size} : Text{line + colon + 1, size - colon - 1});
    }
    line += size + (line[size] == '\n' ? 1 : 0);
  }
  return {};
}

// The number that such a line begins with, or 0.
inline std::uint64_t number_in(const char* path, const char* start = "") noexcept {
  LineBuffer buffer;
  return std::strtoull(line_in(path, start, buffer).data, nullptr, 10);
}

// The process's resident memory, or 0 if it is not known.
inline std::uint64_t resident_bytes() noexcept {
  return 1024 * number_in("/proc/self/status", "VmRSS");
}

// The processor's name, or empty if it is not known.
inline Text cpu_name(LineBuffer& buffer) noexcept {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
  constexpr std::uint32_t first_leaf = 0x80000002;
  CpuCounter::Registers name[4] = {};
  if (CpuCounter::cpuid(0x80000000).eax < first_leaf + 2) return {};
  for (std::uint32_t i = 0; i < 3; ++i) name[i] = CpuCounter::cpuid(first_leaf + i);
  std::memcpy(buffer, name, sizeof name);
  return trimmed(text_of(+buffer));
#else
  const Text board = line_in("/proc/device-tree/model", "", buffer);
  const Text part = board.size == 0 ? line_in("/proc/cpuinfo", "CPU part", buffer) : Text{};
  if (part.size == 0) return board;
  const Text maker = text_of("Arm part ");  // no longer than the line's own start
  std::memmove(buffer + maker.size, part.data, part.size);
  std::memcpy(buffer, maker.data, maker.size);
  return {buffer, maker.size + part.size};
#endif
}

// The operating system's release, such as the kernel's version. Empty if it is not known.
inline Text system_release([[maybe_unused]] LineBuffer& buffer) noexcept {
#if LAYERPROF_POSIX
  utsname names{};
  const std::size_t size = ::uname(&names) == 0 ? std::strlen(names.release) : 0;
  std::memcpy(buffer, names.release, size + 1);
  return {buffer, size};
#else
  return {};
#endif
}

// Tells this machine, until it restarts, from all others. 0 if it is not known.
inline std::uint64_t boot_number() noexcept {
  LineBuffer buffer;
  const Text id = line_in("/proc/sys/kernel/random/boot_id", "", buffer);
  return id.size == 0 ? 0 : hash_of(id);
}

// How many CPUs the calling thread may run on.
inline std::uint32_t usable_cpus() noexcept {
#if defined(CPU_COUNT)
  cpu_set_t cpus;
  if (::sched_getaffinity(0, sizeof cpus, &cpus) == 0)
    return static_cast<std::uint32_t>(CPU_COUNT(&cpus));
#endif
#if LAYERPROF_POSIX
  return static_cast<std::uint32_t>(larger(::sysconf(_SC_NPROCESSORS_ONLN), 1L));
#elif LAYERPROF_WINDOWS
  return layerprof_GetActiveProcessorCount(0);
#else
  return 1;
#endif
}

// The numbers of those CPUs.
inline List<std::uint32_t> usable_cpu_numbers() {
  List<std::uint32_t> numbers;
#if defined(CPU_COUNT)
  cpu_set_t cpus;
  const bool is_known = ::sched_getaffinity(0, sizeof cpus, &cpus) == 0;
  for (std::uint32_t cpu = 0; is_known && cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) numbers.push_back(cpu);
  }
  if (is_known) return numbers;
#endif
  for (std::uint32_t cpu = 0; cpu < usable_cpus(); ++cpu) numbers.push_back(cpu);
  return numbers;
}

// Pins the calling thread. Without that, new threads can share one CPU for longer than a
// measurement lasts.
inline void stay_on_cpu([[maybe_unused]] std::uint32_t number) noexcept {
#if defined(CPU_COUNT)
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(number, &cpus);
  ::sched_setaffinity(0, sizeof cpus, &cpus);
#endif
}

// Runs each job() on its own thread, and waits for all. A job whose thread cannot start is skipped.
// std::thread would throw instead, and add a tenth to the header's compile time.
template <class Job>
void run_together(List<Job>& jobs) {
#if LAYERPROF_POSIX
  [[maybe_unused]] const CancellationHeld held;
  List<pthread_t> threads;
  threads.reserve(jobs.size());
  const auto run = [](void* job) -> void* {
    (*static_cast<Job*>(job))();
    return nullptr;
  };
  // The new threads block every signal, so that the host's handlers run only on its own threads.
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &usual);
  for (Job& job : jobs) {
    if (pthread_t thread{}; ::pthread_create(&thread, nullptr, run, &job) == 0)
      threads.push_back(thread);
  }
  ::pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  for (const pthread_t thread : threads) ::pthread_join(thread, nullptr);
#elif LAYERPROF_WINDOWS
  List<Handle> threads;
  threads.reserve(jobs.size());
  const auto run = [](void* job) -> Dword {
    (*static_cast<Job*>(job))();
    return 0;
  };
  for (Job& job : jobs) {
    if (Handle thread = layerprof_CreateThread(nullptr, 0, run, &job, 0, nullptr))
      threads.push_back(thread);
  }
  for (Handle thread : threads) {
    layerprof_WaitForSingleObject(thread, UINT32_MAX);
    layerprof_CloseHandle(thread);
  }
#else
  jobs[0]();
#endif
}

LAYERPROF_COLD_END
