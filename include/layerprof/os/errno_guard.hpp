// Keeps layerprof's own system calls from changing the host's errno.
#pragma once

#include <cerrno>

#include "layerprof/os/windows.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class ErrnoGuard {
 public:
  ErrnoGuard() noexcept : saved_(errno) {}
  ~ErrnoGuard() {
    errno = saved_;
#if LAYERPROF_WINDOWS
    layerprof_SetLastError(saved_last_error_);
#endif
  }
  ErrnoGuard(const ErrnoGuard&) = delete;
  ErrnoGuard& operator=(const ErrnoGuard&) = delete;

 private:
#if LAYERPROF_WINDOWS
  Dword saved_last_error_ = layerprof_GetLastError();
#endif
  int saved_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
