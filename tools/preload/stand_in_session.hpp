// The session that `layerprof run` gives a program that has none, or none yet.
#pragma once

#include <layerprof/output/session/session.hpp>

#include <fstream>
#include <thread>

namespace preload {

namespace lp = layerprof::detail;

// Tells the command how far a process came.
inline void leave_mark(const char* name) {
  const std::string folder = lp::environment_text(lp::run_folder_variable);
  if (folder.empty()) return;
  const std::ofstream mark(folder + '/' + name);
}

class StandInSession {
 public:
  // False if the program has a session of its own.
  static bool begin() {
    if (owner_.load_acquire() == lp::process_id()) return true;
    lp::Registry* registry = lp::process_registry();
    if (registry == nullptr) return false;
    layerprof::SessionOptions options;
    options.max_paths = most_paths;
    if (!lp::ModuleSession::begin(options, {[] { return layerprof::Peaks(); }})) return false;
    owner_.store_release(lp::process_id());
    registry->session().make_way.store_release(make_way);
    return true;
  }

  // A process that records nothing, such as a shell, thus gets no thread and no handler.
  static void begin_at_first_scope() {
    lp::Registry* registry = lp::process_registry();
    if (registry == nullptr || registry->session().process_id.load_acquire() != 0) return;
    registry->session().on_new_thread.store_release(on_first_scope);
    bool has_recorded = false;  // in a library's static initialiser
    registry->for_each_store([&](const lp::Store& /*store*/) { has_recorded = true; });
    if (has_recorded) begin();
  }

  // A GPU's graphs are not split, so its kernels are timed unless the user has chosen otherwise.
  static void time_kernels_of(const std::string& back_end) {
    static lp::Atomic<bool> has_tried{false};
    bool had_tried = false;
    if (back_end.rfind("CUDA", 0) != 0 ||
        lp::environment_value("LAYERPROF_CUDA_TIMING").size != 0 ||
        !has_tried.compare_exchange(had_tried, true))
      return;
    lp::Registry& registry = *lp::process_registry();
    // With no CUPTI, steps are timed whole, and the report says that.
    if (lp::cupti::Tracer::begin_session(registry).empty()) return;
    registry.devices().kernels_remark.store_release(nullptr);
    registry.devices().lacks_kernels.store_relaxed(false);
  }

  // CUPTI can be started in full only once cuInit, which is the caller, has returned.
  static void finish_start_of_driver() {
    static_cast<void>(std::atexit(wait_for_driver));
    driver_process_id_ = lp::process_id();
    driver_waiter_ = new std::thread(lp::cupti::Tracer::finish_start);
  }

 private:
  // Each test of a sweep has a path for each node of its model.
  static constexpr std::uint32_t most_paths = 262'144;

  static void on_first_scope(lp::Recorder& recorder) {
    lp::SessionSlot& slot = lp::registry_of(recorder).session();
    if (slot.process_id.load_acquire() == 0) begin();
  }

  // The program's own session takes over, with its options and its files.
  static void make_way() {
    std::uint32_t owner = lp::process_id();
    if (lp::process_registry()->session().process_id.load_acquire() != owner) return;
    wait_for_driver();
    if (owner_.compare_exchange(owner, 0)) lp::ModuleSession::end_silently();
  }

  static void wait_for_driver() {
    if (driver_process_id_ == lp::process_id() && driver_waiter_ != nullptr)
      std::exchange(driver_waiter_, nullptr)->join();
  }

  static inline lp::Atomic<std::uint32_t> owner_{0};
  static inline std::uint32_t driver_process_id_ = 0;
  static inline std::thread* driver_waiter_ = nullptr;
};

}  // namespace preload
