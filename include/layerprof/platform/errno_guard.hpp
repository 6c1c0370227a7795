// Keeps layerprof's own system calls from changing the host's errno.
#pragma once

#include <cerrno>

#include "layerprof/config.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class ErrnoGuard {
 public:
  ErrnoGuard() noexcept : saved_(errno) {}
  ~ErrnoGuard() { errno = saved_; }
  ErrnoGuard(const ErrnoGuard&) = delete;
  ErrnoGuard& operator=(const ErrnoGuard&) = delete;

 private:
  int saved_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
