// A lock for work on files and for setting up devices. Past its first use, recording never waits.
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

// False if another thread has the lock.
class LockedIfFree {
 public:
  explicit LockedIfFree(Atomic<bool>& flag) noexcept {
    bool was_locked = false;
    if (flag.compare_exchange(was_locked, true)) flag_ = &flag;
  }
  ~LockedIfFree() {
    if (flag_ != nullptr) flag_->store_release(false);  // pairs with either exchange
  }
  LockedIfFree(const LockedIfFree&) = delete;
  LockedIfFree& operator=(const LockedIfFree&) = delete;

  explicit operator bool() const noexcept { return flag_ != nullptr; }

 private:
  Atomic<bool>* flag_ = nullptr;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
