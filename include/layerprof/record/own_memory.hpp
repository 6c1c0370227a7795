// Keeps what reports allocate and call out of the profile, where the global new or all functions
// are recorded.
#pragma once

#include "layerprof/record/process.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class HiddenFromGlobalNew {
 public:
  explicit HiddenFromGlobalNew(Recorder* recorder) noexcept : recorder_(recorder) {
    if (recorder_ != nullptr) ++recorder_->report_depth;
  }
  ~HiddenFromGlobalNew() {
    if (recorder_ != nullptr) --recorder_->report_depth;
  }
  HiddenFromGlobalNew(const HiddenFromGlobalNew&) = delete;
  HiddenFromGlobalNew& operator=(const HiddenFromGlobalNew&) = delete;

 private:
  Recorder* const recorder_;
};

// For the length of a report. It creates no registry, so it suits files with profiling off too.
LAYERPROF_LAZY
HiddenFromGlobalNew own_memory() noexcept {
  auto* registry = static_cast<Registry*>(find_process_pointer());
  const bool is_needed = registry != nullptr && registry->hides_reports().load_relaxed();
  return HiddenFromGlobalNew(is_needed ? registry->recorder_for(this_thread_identity()) : nullptr);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
