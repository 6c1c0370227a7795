// What a recorder needs to belong to a thread of a hosted system.
#pragma once

#include "layerprof/bare/recorder.hpp"
#include "layerprof/hosted/cursor.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class Recorder : public BasicRecorder<Cursor> {
 public:
  explicit Recorder(SharedState& shared) noexcept : BasicRecorder(shared) {}

  // Counts a step that is about to begin, and says whether it is recorded.
  template <class Form>
  bool admits_step(Form name) noexcept {
    const Schedule schedule = shared().schedule();
    if (schedule.records_all()) return true;
    Name* counted = shared().intern(name.spell());
    if (counted == nullptr) return true;
    const bool is_scheduled = schedule.records(counted->steps_begun.fetch_add(1));
    return is_scheduled || cursor_.current().step != nullptr;  // the outermost step decides
  }

  void record_regardless() noexcept { gate_.store_relaxed(&shared().always_recording()); }

  LAYERPROF_LAZY
  void set_thread_name(const HashedText& name, std::int64_t index) noexcept {
    work_on_cursor([&](Cursor& cursor) { cursor.name_track(shared().intern(name), index); });
  }

  // Brings the ring to the size now set, and takes its page faults unless it is larger than this.
  LAYERPROF_LAZY
  LAYERPROF_NOINLINE void prepare(std::uint32_t max_touched_events = UINT32_MAX) noexcept {
    work_on_cursor([=](Cursor& cursor) { cursor.prepare_ring(max_touched_events); });
  }

  // Hands the recorder to the calling thread, perhaps from one that ended. False if out of memory.
  LAYERPROF_LAZY
  LAYERPROF_NOINLINE bool start_thread(const ThreadIdentity& thread) noexcept {
    static_cast<void>(state_.load_acquire());  // pairs with the last owner's leave
    if (!cursor_.start_track(thread)) return false;
    graph_capture = nullptr;
    own_work_depth = 0;
    last_span_handle_ =
        static_cast<std::uint32_t>(mix(last_span_handle_ + store().tree().track().number)) | 1;
    end_left_out_step();
    leave();
    return true;
  }

  // Above 0 while its allocations and functions are the profiler's own.
  std::uint32_t own_work_depth = 0;

  // Belongs to cuda/: what this thread's graph capture adds its layers to.
  void* graph_capture = nullptr;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
