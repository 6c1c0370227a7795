// Thread storage, and who a thread is.
//
// Nothing here runs when a thread ends. A thread_local destructor would pin a plugin in memory, and
// a pthread key's destructor crashes once its plugin is unloaded. Instead, a new thread asks the
// system which of the earlier ones are gone.
#pragma once

#include "layerprof/platform/compiler.hpp"
#include "layerprof/platform/errno_guard.hpp"

#if LAYERPROF_BARE_METAL
#define LAYERPROF_THREAD_LOCAL
#else
#define LAYERPROF_THREAD_LOCAL thread_local
#endif

#if !LAYERPROF_BARE_METAL && defined(__linux__)
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct ThreadIdentity {
  std::uint32_t process_id = 0;
  std::uint32_t thread_id = 0;
  std::uintptr_t handle = 0;  // unlike the ids, it stays the same across fork

  bool is_main() const noexcept { return thread_id == process_id; }

  // Whether `earlier` was taken on this very thread, perhaps before a fork.
  bool continues(const ThreadIdentity& earlier) const noexcept {
    if (handle != earlier.handle) return false;
    return process_id == earlier.process_id ? thread_id == earlier.thread_id : is_main();
  }
};

struct SystemThreadName {
  char text[16] = {};
};

#if !LAYERPROF_BARE_METAL && defined(__linux__)

inline ThreadIdentity this_thread_identity() noexcept {
  return {static_cast<std::uint32_t>(::getpid()), static_cast<std::uint32_t>(::syscall(SYS_gettid)),
          bit_cast<std::uintptr_t>(::pthread_self())};
}

// A robust mutex could tell this too, but neither Android nor qemu-user has one.
inline bool has_ended(const ThreadIdentity& thread, const ThreadIdentity& asker) noexcept {
  if (thread.process_id != asker.process_id) return false;  // fork may have frozen it mid-scope
  if (thread.thread_id == asker.thread_id) return true;
  const ErrnoGuard errno_guard;
  constexpr int no_signal = 0;
  return ::syscall(SYS_tgkill, thread.process_id, thread.thread_id, no_signal) != 0 &&
         errno == ESRCH;
}

// Empty unless the thread was given a name of its own: threads inherit the program's.
inline SystemThreadName this_thread_system_name() noexcept {
  const ErrnoGuard errno_guard;
  SystemThreadName name;
  ::prctl(PR_GET_NAME, name.text, 0, 0, 0);
#if defined(__GLIBC__)
  if (std::strncmp(name.text, program_invocation_short_name, sizeof name.text - 1) == 0) return {};
#endif
  return name;
}

#else

// With no way to ask, no thread counts as ended, and each one keeps its memory.
inline ThreadIdentity this_thread_identity() noexcept {
  static LAYERPROF_THREAD_LOCAL char marker;
  return {1, LAYERPROF_BARE_METAL ? 1U : 0U, reinterpret_cast<std::uintptr_t>(&marker)};
}
inline bool has_ended(const ThreadIdentity& /*thread*/, const ThreadIdentity& /*asker*/) noexcept {
  return false;
}
inline SystemThreadName this_thread_system_name() noexcept { return {}; }

#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
