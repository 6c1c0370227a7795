// Thread storage, and who a thread is.
//
// Nothing here runs when a thread ends. A thread_local destructor would pin a plugin in memory, and
// a pthread key's destructor crashes once its plugin is unloaded. Instead, a new thread asks the
// system which of the earlier ones are gone.
#pragma once

#include "layerprof/platform/errno_guard.hpp"
#include "layerprof/platform/libc.hpp"

#if LAYERPROF_BARE_METAL
#define LAYERPROF_THREAD_LOCAL
#else
#define LAYERPROF_THREAD_LOCAL thread_local
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct ThreadIdentity {
  std::uint32_t process_id = 0;
  std::uint32_t thread_id = 0;
  std::uintptr_t handle = 0;  // an address of its own, which unlike the ids outlasts a fork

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

#if LAYERPROF_LINUX

inline ThreadIdentity this_thread_identity() noexcept {
  return {static_cast<std::uint32_t>(layerprof_syscall(__NR_getpid)),
          static_cast<std::uint32_t>(layerprof_syscall(__NR_gettid)),
          reinterpret_cast<std::uintptr_t>(&errno)};
}

// A robust mutex could tell this too, but neither Android nor qemu-user has one.
inline bool has_ended(const ThreadIdentity& thread, const ThreadIdentity& asker) noexcept {
  if (thread.process_id != asker.process_id) return false;  // fork may have frozen it mid-scope
  if (thread.thread_id == asker.thread_id) return true;
  const ErrnoGuard errno_guard;
  constexpr int no_signal = 0;
  return layerprof_syscall(__NR_tgkill, thread.process_id, thread.thread_id, no_signal) != 0 &&
         errno == ESRCH;
}

// Empty unless the thread was given a name of its own: threads inherit the program's.
inline SystemThreadName this_thread_system_name() noexcept {
  const ErrnoGuard errno_guard;
  SystemThreadName name;
  constexpr long get_name = 16;  // PR_GET_NAME
  layerprof_syscall(__NR_prctl, get_name, name.text, 0L, 0L, 0L);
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
