// A lock for work on files. Recording never takes one.
#pragma once

#include "layerprof/platform/atomic.hpp"
#include "layerprof/platform/errno_guard.hpp"
#include "layerprof/platform/system.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Not std::mutex: the flag is shared between modules that may use different standard libraries.
class Locked {
 public:
  explicit Locked(Atomic<bool>& flag) noexcept : flag_(flag) {
    const ErrnoGuard errno_guard;
    for (bool was_locked = false; !flag_.compare_exchange(was_locked, true); was_locked = false) {
      pause_briefly();
    }
  }
  ~Locked() { flag_.store_release(false); }  // pairs with the exchange above
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  Atomic<bool>& flag_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
