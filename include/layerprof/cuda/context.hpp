// Makes it safe to use a device's handles from any thread, and leaves that thread as it was.
#pragma once

#include "layerprof/cuda/driver.hpp"

LAYERPROF_INTERNAL_BEGIN

// Names a device's primary context from one reset to the next. A reset makes every handle dangle,
// and the context's own handle does not show it.
using Generation = std::uint64_t;
constexpr Generation no_generation = UINT64_MAX;

// Of the thread's current context, if `context` is null.
inline Generation generation_of(const Driver& driver, CUcontext context) noexcept {
  unsigned long long id = 0;
  return driver.context_id(context, &id) == CUDA_SUCCESS ? id : no_generation;
}

inline bool is_active(const Driver& driver, CUdevice device) noexcept {
  unsigned flags = 0;
  int active = 0;
  return driver.primary_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

struct PrimaryContext {
  CUcontext handle = nullptr;
  Generation generation = no_generation;
  bool has_failed = false;
};

// Never creates one.
inline PrimaryContext primary_context(const Driver& driver, CUdevice device) noexcept {
  PrimaryContext primary;
  if (!is_active(driver, device)) return primary;
  primary.has_failed = !driver.succeeds(driver.retain_primary(&primary.handle, device));
  if (primary.has_failed) return primary;
  unsigned long long id = 0;
  primary.has_failed = !driver.succeeds(driver.context_id(primary.handle, &id));
  if (!primary.has_failed) primary.generation = id;
  driver.release_primary(device);
  return primary;
}

// Not cudaSetDevice: going back with that would create a context where the thread had none.
class ContextGuard {
 public:
  ContextGuard(const Driver& driver, CUcontext context) noexcept : driver_(driver) {
    enter(context);
  }

  ContextGuard(const Driver& driver, CUdevice device, Generation generation) noexcept
      : driver_(driver) {
    // A context stays current after its reset, and what its id is then is not documented.
    if (is_active(driver, device) && generation_of(driver, nullptr) == generation) return;
    const PrimaryContext primary = primary_context(driver, device);
    if (primary.generation == generation) {
      enter(primary.handle);
    } else {
      loss_ = primary.has_failed ? Incident::device_failed : Incident::device_reset;
    }
  }

  ~ContextGuard() {
    if (has_switched_) driver_.set_current_context(previous_);
  }
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;

  // Why none of the context's handles may be used, if so.
  Incident loss() const noexcept { return loss_; }
  bool has_switched() const noexcept { return has_switched_; }

 private:
  void enter(CUcontext context) noexcept {
    has_switched_ = driver_.succeeds(driver_.current_context(&previous_)) &&
                    driver_.succeeds(driver_.set_current_context(context));
    if (!has_switched_) loss_ = Incident::device_failed;
  }

  const Driver& driver_;
  CUcontext previous_ = nullptr;
  bool has_switched_ = false;
  Incident loss_ = no_incident;
};

// While any thread captures a graph in global mode, a query or an allocation on any other thread
// spoils the capture, unless that thread is in relaxed mode. It needs a current context.
class CaptureRelaxed {
 public:
  explicit CaptureRelaxed(const Driver& driver) noexcept : driver_(driver) {
    is_relaxed_ = driver.exchange_capture_mode(&mode_) == CUDA_SUCCESS;
  }
  ~CaptureRelaxed() {
    if (is_relaxed_) driver_.exchange_capture_mode(&mode_);
  }
  CaptureRelaxed(const CaptureRelaxed&) = delete;
  CaptureRelaxed& operator=(const CaptureRelaxed&) = delete;

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool is_relaxed_ = false;
};

LAYERPROF_INTERNAL_END
