// A lock for work on files and for setting up devices. Past its first use, recording never waits.
#pragma once

#include "layerprof/base/atomic.hpp"
#include "layerprof/os/libc.hpp"
#include "layerprof/os/system.hpp"
#include "layerprof/os/thread.hpp"

LAYERPROF_INTERNAL_BEGIN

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

// Knows its holder, so that nobody waits for one that can never go on. It passes over a thread that
// a fork left behind, and is false for a signal handler whose own thread holds it.
class LockedByThread {
 public:
  explicit LockedByThread(Atomic<std::uint64_t>& holder) noexcept {
    const ErrnoGuard errno_guard;
    const std::uint64_t process = process_id();
    const std::uint64_t self = process << 32 | mix(this_thread_identity().handle) >> 32;
    for (std::uint64_t present = 0; !holder.compare_exchange(present, self);) {
      if (present == self) return;
      if (present >> 32 != process) continue;
      pause_briefly();
      present = 0;
    }
    holder_ = &holder;
  }
  ~LockedByThread() {
    if (holder_ != nullptr) holder_->store_release(0);  // pairs with the exchange above
  }
  LockedByThread(const LockedByThread&) = delete;
  LockedByThread& operator=(const LockedByThread&) = delete;

  explicit operator bool() const noexcept { return holder_ != nullptr; }

 private:
  Atomic<std::uint64_t>* holder_ = nullptr;
};

LAYERPROF_INTERNAL_END
