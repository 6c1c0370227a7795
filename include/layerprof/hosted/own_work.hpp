// Keeps what reports allocate and call out of the profile, where the global new or all functions
// are recorded.
#pragma once

#include "layerprof/hosted/process.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class OwnWork {
 public:
  explicit OwnWork(Recorder* recorder) noexcept : recorder_(recorder) {
    if (recorder_ != nullptr) ++recorder_->own_work_depth;
  }
  ~OwnWork() {
    if (recorder_ != nullptr) --recorder_->own_work_depth;
  }
  OwnWork(const OwnWork&) = delete;
  OwnWork& operator=(const OwnWork&) = delete;

 private:
  Recorder* const recorder_;
};

// For the length of a report. It creates no registry, so it suits files with profiling off too.
LAYERPROF_LAZY
OwnWork own_work() noexcept {
  auto* registry = static_cast<Registry*>(find_process_pointer());
  const bool is_needed = registry != nullptr && registry->hides_reports().load_relaxed();
  return OwnWork(is_needed ? registry->recorder_for(this_thread_identity()) : nullptr);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
