// What reports need to know about the process and its terminal.
#pragma once

#include <cerrno>
#include <cstdio>

#include "layerprof/platform/environment.hpp"

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#include <unistd.h>

#include <ctime>
#define LAYERPROF_POSIX 1
#else
#include <thread>
#define LAYERPROF_POSIX 0
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// While it lives, pthread_cancel waits. Its unwinding would end the process at the first noexcept.
class CancellationHeld {
 public:
#if defined(PTHREAD_CANCEL_DISABLE)
  CancellationHeld() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  ~CancellationHeld() { ::pthread_setcancelstate(previous_, &previous_); }
  CancellationHeld(const CancellationHeld&) = delete;
  CancellationHeld& operator=(const CancellationHeld&) = delete;

 private:
  int previous_ = 0;
#endif
};

#if LAYERPROF_POSIX
inline std::uint32_t process_id() noexcept { return static_cast<std::uint32_t>(::getpid()); }
inline bool is_terminal(std::FILE* stream) noexcept { return ::isatty(::fileno(stream)) != 0; }
inline void pause_briefly() noexcept {
  [[maybe_unused]] const CancellationHeld held;
  const timespec pause{0, 50'000};
  ::nanosleep(&pause, nullptr);
}
#else
inline std::uint32_t process_id() noexcept { return 1; }
inline bool is_terminal(std::FILE* /*stream*/) noexcept { return false; }
inline void pause_briefly() noexcept { std::this_thread::yield(); }
#endif

inline bool shows_color(std::FILE* stream) noexcept {
  return is_terminal(stream) && environment_value("NO_COLOR").size == 0 &&
         !environment_says("TERM", "dumb");
}

#if defined(__GLIBC__)
inline const char* program_name() noexcept { return program_invocation_short_name; }
inline char** environment_entries() noexcept { return ::environ; }
#else
inline const char* program_name() noexcept { return "process"; }
inline char** environment_entries() noexcept { return nullptr; }
#endif

constexpr const char* system_name() noexcept {
#if defined(__ANDROID__)
  return "Android";
#elif defined(__linux__)
  return "Linux";
#elif defined(__APPLE__)
  return "macOS";
#elif defined(_WIN32)
  return "Windows";
#else
  return "unknown";
#endif
}

constexpr const char* architecture_name() noexcept {
#if defined(__x86_64__) || defined(_M_X64)
  return "x86-64";
#elif defined(__aarch64__) || defined(_M_ARM64)
  return "aarch64";
#else
  return "unknown";
#endif
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
