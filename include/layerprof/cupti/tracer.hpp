// cuda_timing = kernels: subscribes to CUPTI, and answers its callbacks.
//
// Each launch notes the scope that its thread is in. CUPTI later hands over a record of the work,
// with the launch's correlation id. Tracing starts once and stays on, through pauses and steps that
// are left out: before CUPTI 13.0.1 a restart gives graphs wrong ids, and stopping straight after a
// graph's launch spoils its times.
#pragma once

#include <cstdlib>

#include "layerprof/cupti/buffers.hpp"
#include "layerprof/cupti/capture.hpp"
#include "layerprof/cupti/collector.hpp"
#include "layerprof/cupti/library.hpp"
#include "layerprof/hosted/device/flush.hpp"

LAYERPROF_COLD_BEGIN
namespace cupti {

// There is one in a process, which is never destroyed.
class LAYERPROF_PER_MODULE Tracer {
 public:
  // Returns why scopes must use events instead, or nothing. Reports say that too.
  static String begin_session(Registry& registry) {
    DeviceSlot& slot = registry.devices();
    std::uint32_t owner = 0;
    slot.process_id.compare_exchange(owner, process_id());
    if (owner != 0 && owner != process_id())
      return fall_back(registry, "CUDA does not outlast a fork", false);
    if (slot.tracer.load_acquire() == nullptr) {
      instance = new Tracer(registry);
      slot.tracer.store_release(instance);
      instance->start();
    }
    const bool is_on =
        !static_cast<Tracer*>(slot.tracer.load_acquire())->is_stopped_.load_acquire();
    slot.times_kernels.store_relaxed(is_on);
    return is_on ? String() : string_of(text_of(slot.kernels_remark.load_acquire()));
  }

  // For a session that began inside cuInit, where the driver cannot yet describe its GPUs. Another
  // thread calls this, and waits there until the driver has started.
  static void finish_start() {
    if (instance == nullptr || instance->is_stopped_.load_acquire()) return;
    if (instance->library_.driver.init(0) != 0) return;
    instance->describe_gpus();
    const auto hidden = own_work();
    instance->read_filled_buffers();
  }

  static void end_session(Registry& registry) noexcept {
    registry.devices().times_kernels.store_relaxed(false);
  }

 private:
  LAYERPROF_INLINE explicit Tracer(Registry& registry) noexcept
      : registry_(registry),
        launches_(registry.memory()),
        collector_(registry, launches_, graphs_) {}

  // With a GPU that can work, a plain scope's time may be only that of a launch.
  static String fall_back(Registry& registry, const char* cause, bool has_gpu) {
    String remark = concat({"Kernels are not timed, as ", cause, "."});
    if (has_gpu)
      remark += " Plain scopes thus have no GPU time and no rates; CUDA scopes use events.";
    DeviceSlot& slot = registry.devices();
    slot.kernels_remark.store_release(registry.intern(remark.c_str()));
    slot.lacks_kernels.store_relaxed(has_gpu);
    slot.times_kernels.store_relaxed(false);
    return remark;
  }

  void stop(const char* cause) {
    bool was_stopped = false;
    if (is_stopped_.compare_exchange(was_stopped, true))
      fall_back(registry_, cause, !library_.has_no_gpu);
  }

  // Stops if a function of CUPTI's has failed.
  LAYERPROF_NOINLINE bool succeeds(const char* function, Result result) {
    if (result == Result::other_subscriber) {
      stop("another profiler, such as Nsight, is using CUPTI");
    } else if (result == Result::no_permission) {
      stop("CUPTI has no permission (error 35), which on a Jetson takes root");
    } else if (result != Result::success) {
      stop(failure(function, static_cast<std::uint32_t>(result)).c_str());
    }
    return result == Result::success;
  }

  LAYERPROF_INLINE void start() {
    if (!launches_.has_memory()) return stop("memory ran out");
    const bool is_in_driver = registry_.devices().is_in_driver_start.load_relaxed();
    const String problem = library_.load(is_in_driver);
    if (!problem.empty()) return stop(problem.c_str());
    if (!is_in_driver) describe_gpus();
    loaded_library(module_path_at(&instance));  // keeps these callbacks from being unloaded

    void* subscriber = nullptr;
    if (!succeeds("cuptiSubscribe", cupti_.subscribe(&subscriber, on_callback, this))) return;
    if (!begin_tracing(subscriber)) {
      end_tracing();
      cupti_.unsubscribe(subscriber);  // being subscribed slows launches, and keeps others out
      return;
    }
    if (version_ == version_13_0) {
      registry_.devices().kernels_remark.store_release(registry_.intern(
          "This is CUPTI 13.0.0, which can crash in long runs of graphs, and whose "
          "growth cannot be stopped. Its next update has neither fault."));
    }
    // Registered after the driver's own handler, so it runs before the driver shuts down.
    static_cast<void>(std::atexit(at_exit));
    registry_.devices().flush_kernels.store_release(flush);
  }

  void describe_gpus() {
    collector_.describe_gpus(library_.driver);
    knows_gpus_.store_release(true);  // pairs with read_filled_buffers()
  }

  LAYERPROF_INLINE bool begin_tracing(void* subscriber) {
    if (!succeeds("cuptiGetVersion", cupti_.get_version(&version_)) ||
        !succeeds("cuptiEnableCallback", enable_callbacks(subscriber)) ||
        !succeeds("cuptiActivityRegisterCallbacks",
                  cupti_.register_buffers(on_request, on_complete))) {
      return false;
    }
    // NOLINTNEXTLINE(readability-use-anyofallof): each turn has an effect
    for (const Kind kind : traced_kinds) {
      if (!succeeds("cuptiActivityEnable", cupti_.enable(kind))) return false;
      is_tracing_.store_relaxed(true);
    }
    return true;
  }

  // CUPTI's own thread must not do this, and on 13.0.0 it deadlocks anywhere.
  void end_tracing() noexcept {
    bool was_tracing = true;
    if (version_ == version_13_0 || !is_tracing_.compare_exchange(was_tracing, false)) return;
    for (const Kind kind : traced_kinds) cupti_.disable(kind);
  }

  LAYERPROF_INLINE Result enable_callbacks(void* subscriber) const {
    // An older CUPTI refuses the ids of newer calls, and the domain of states.
    cupti_.enable_callback(1, subscriber, Domain::state, fatal_error_id);
    for (const DriverCalls& calls : driver_calls) {
      for (std::uint32_t id = calls.first_id; id <= calls.last_id; ++id)
        cupti_.enable_callback(1, subscriber, Domain::driver, id);
    }
    for (const NodeEvent event : {NodeEvent::created, NodeEvent::destroyed, NodeEvent::cloned}) {
      const Result result = cupti_.enable_callback(1, subscriber, Domain::resource,
                                                   static_cast<std::uint32_t>(event));
      if (result != Result::success) return result;
    }
    return Result::success;
  }

  LAYERPROF_INLINE bool is_forked() const noexcept {
    return registry_.devices().process_id.load_relaxed() != known_process_id();
  }

  // Runs one of CUPTI's callbacks, which must leave no trace in the program.
  template <class Answer>
  LAYERPROF_INLINE void answer(Recorder* recorder, Answer answer) noexcept {
    if (is_forked()) return;
    const ErrnoGuard errno_guard;
    const OwnWork hidden(recorder);
    if (!completes(answer)) registry_.count(Incident::out_of_memory);
  }

  static void on_callback(void* user, Domain domain, std::uint32_t id, const void* data) noexcept {
    Tracer& tracer = *static_cast<Tracer*>(user);
    Recorder* recorder = attach_this_thread();
    if (recorder == nullptr) return;
    tracer.answer(recorder, [&] {
      if (domain == Domain::state && id == fatal_error_id) {
        tracer.is_tracing_.store_relaxed(false);
        tracer.stop("CUPTI met a fatal error, and ended");
      }
      if (domain == Domain::driver)
        tracer.on_call(driver_call(id), *static_cast<const CallbackData*>(data), *recorder);
      if (domain == Domain::resource)
        tracer.on_node(NodeEvent{id}, *static_cast<const ResourceData*>(data)->graph_data,
                       *recorder);
    });
  }

  LAYERPROF_INLINE static const void* parameter(const CallbackData& data,
                                                std::size_t position) noexcept {
    return data.parameters == nullptr ? nullptr : data.parameters[position];
  }

  LAYERPROF_INLINE static bool has_succeeded(const CallbackData& data) noexcept {
    return data.result == nullptr || *data.result == 0;
  }

  LAYERPROF_INLINE void on_call(DriverCall call, const CallbackData& data, Recorder& recorder) {
    ThreadCapture& capture = ThreadCapture::of_this_thread();
    if (capture.number() != 0 && graphs_.has_ended(capture.number())) capture.leave(recorder);
    if (call == DriverCall::launch || call == DriverCall::graph_launch) {
      if (data.site == Site::exit) return end_launch(data, recorder);
      begin_launch(call == DriverCall::graph_launch, data, recorder);
    } else if (data.site == Site::exit) {
      on_graph_call(call, data, recorder);
    }
  }

  LAYERPROF_INLINE void begin_launch(bool is_graph, const CallbackData& data, Recorder& recorder) {
    open_launch = {data.correlation, 0, false};
    LaunchNote launch;
    if (recorder.is_listening() && registry_.devices().times_kernels.load_relaxed()) {
      const Node& scope = recorder.current_node();
      launch = now();
      open_launch.epoch = launch.epoch;
      launch.path = &scope;
      launch.track = recorder.tree().track().number;
      if (scope.variants != nullptr && scope.late.load_own() == nullptr)
        launch.variant = scope.variant->tag.source_id - scope.id;
      if (is_graph) launch.capture = graphs_.update_of(parameter(data, 0));
    } else if (is_stopped_.load_relaxed()) {
      return end_tracing();
    }
    launches_.add(data.correlation, launch, is_graph);
  }

  // Counts the launches that are owed a record.
  LAYERPROF_INLINE void end_launch(const CallbackData& data, Recorder& recorder) noexcept {
    const auto [correlation, epoch, has_filled_buffers] = std::exchange(open_launch, {});
    if (has_filled_buffers) read_filled_buffers();
    if (!has_succeeded(data)) return launches_.settle(correlation);
    if (epoch == 0) return;
    registry_.devices().kernel_launches.add(epoch, 1);
    Node& scope = recorder.current_node();
    if (scope.kind != PathKind::root) scope.add(Figure::launches, 1);
  }

  // At the call's exit.
  LAYERPROF_INLINE void on_graph_call(DriverCall call, const CallbackData& data,
                                      Recorder& recorder) {
    if (call == DriverCall::end_capture) {
      const auto* graph = static_cast<const void* const*>(parameter(data, 1));
      return end_capture(recorder, has_succeeded(data) && graph != nullptr ? *graph : nullptr);
    }
    if (!has_succeeded(data)) return;
    if (call == DriverCall::update_graph) graphs_.update(parameter(data, 0), parameter(data, 1));
    if (call == DriverCall::destroy_graph) graphs_.update(parameter(data, 0), nullptr);
    if (call == DriverCall::begin_capture && registry_.devices().times_kernels.load_relaxed()) {
      ThreadCapture::of_this_thread().begin(graphs_, recorder);
      latest_capture_.store_relaxed(ThreadCapture::of_this_thread().number());
    }
  }

  LAYERPROF_INLINE void end_capture(Recorder& recorder, const void* graph) {
    ThreadCapture& capture = ThreadCapture::of_this_thread();
    std::uint32_t ended = capture.number();
    if (ended != 0) {
      capture.end(graphs_, recorder, graph);
    } else {
      ended = latest_capture_.load_relaxed();  // in relaxed mode, any thread may end it
      graphs_.end_capture(ended, graph);
    }
    latest_capture_.compare_exchange(ended, capture.number());
  }

  std::uint64_t id_of(const void* node) const noexcept {
    std::uint64_t id = 0;
    return node != nullptr && cupti_.get_node_id(node, &id) == Result::success ? id : 0;
  }

  LAYERPROF_INLINE void on_node(NodeEvent event, const GraphData& data, const Recorder& recorder) {
    const std::uint64_t id = id_of(data.node);
    if (id == 0) return;
    if (event == NodeEvent::destroyed) return graphs_.destroy_node(id);
    if (event == NodeEvent::cloned) return graphs_.clone_node(id, id_of(data.original_node));
    // A launch that makes a node goes into a capture, whichever thread began that.
    const ThreadCapture& own = ThreadCapture::of_this_thread();
    std::uint32_t capture = own.number();
    if (open_launch.correlation != 0) {
      launches_.settle(open_launch.correlation);
      open_launch.epoch = 0;
      if (capture == 0) capture = latest_capture_.load_relaxed();
    }
    graphs_.add_node(id, capture, own, recorder.current_node());
  }

  LAYERPROF_INLINE LaunchNote now() const noexcept {
    LaunchNote moment;
    moment.epoch = registry_.epoch();
    moment.ticks = registry_.clock().now();
    cupti_.get_timestamp(&moment.ns);  // a timestamp callback would zero times on some versions
    return moment;
  }

  static void on_request(std::uint8_t** buffer, std::size_t* size_bytes,
                         std::size_t* most_records) noexcept {
    const ErrnoGuard errno_guard;
    std::uint64_t now_ns = 0;
    if (!instance->is_forked()) instance->cupti_.get_timestamp(&now_ns);
    const bool may_refuse = instance->version_ >= version_12_9;  // older ones crash
    const Buffers::Loan loan = instance->buffers_.lend(may_refuse, now_ns);
    *buffer = loan.bytes;
    *size_bytes = loan.records * Buffers::record_bytes;
    *most_records = loan.records;
  }

  static void on_complete(void* /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size_bytes*/, std::size_t valid_bytes) noexcept {
    instance->buffers_.mark_filled(buffer, valid_bytes);
    // Reading it inside a launch would hold that launch's own work up.
    open_launch.has_filled_buffers = open_launch.correlation != 0;
    if (open_launch.has_filled_buffers) return;
    const auto hidden = own_work();
    instance->read_filled_buffers();
  }

  void read_filled_buffers() noexcept {
    if (!knows_gpus_.load_acquire()) return;
    for (Buffers::Filled filled; buffers_.take_filled(filled);) {
      answer(nullptr, [&] { take(filled.bytes, filled.valid_bytes); });
      buffers_.take_back(filled.bytes);
    }
  }

  LAYERPROF_INLINE void take(std::uint8_t* buffer, std::size_t valid_bytes) {
    List<Record> records;
    for (const Kind* record = nullptr;
         valid_bytes != 0 && cupti_.next_record(buffer, valid_bytes, &record) == Result::success;) {
      for (const Kind kind : traced_kinds) {
        if (*record == kind) records.push_back(Record(record));
      }
    }
    count_dropped_records();
    if (is_stopped_.load_acquire()) return;

    const Collector::Verdict verdict =
        collector_.take(records, now(), version_, is_forced_.load_relaxed());
    if (verdict == Collector::Verdict::makes_no_sense)
      stop(concat({"the records of CUPTI ", integer_text(version_), " made no sense"}).c_str());
    if (verdict == Collector::Verdict::leaks)
      stop("the process kept growing with each replay of a graph, as CUPTI can make it");
  }

  void count_dropped_records() noexcept {
    std::size_t count = 0;
    if (cupti_.take_dropped_count(nullptr, 0, &count) == Result::success)
      registry_.count(Incident::kernel_dropped, count);
  }

  // Asks until each buffer has come back. Waiting for the GPU itself would spoil any capture that
  // another thread has begun.
  void wait_for_buffers(std::uint64_t last_loan) noexcept {
    constexpr std::uint64_t patience_ns = 3 * ns_per_second;
    std::size_t fewest = SIZE_MAX;
    std::uint64_t deadline_ns = 0;
    while (cupti_.flush(Flush::finished) == Result::success) {
      const std::size_t held =
          buffers_.held_among(first_awaited_loan_.load_relaxed(), last_loan).count;
      if (held < fewest) deadline_ns = monotonic_ns() + patience_ns;
      fewest = smaller(fewest, held);
      if (held == 0 || monotonic_ns() > deadline_ns) break;
      pause_briefly();
    }
    first_awaited_loan_.store_relaxed(last_loan + 1);  // a kernel that never ends costs one wait
  }

  // Forcing loses the records of all work that is still in flight.
  void flush(bool is_last) noexcept {
    const std::uint64_t last_loan = buffers_.last_loan();
    wait_for_buffers(last_loan);
    const Buffers::Held held = buffers_.held_among(first_unforced_loan_.load_relaxed(), last_loan);
    if (held.may_hide_work || (is_last && held.count != 0)) {
      first_unforced_loan_.store_relaxed(last_loan + 1);  // another profiler may have them
      is_forced_.store_relaxed(true);
      cupti_.flush(Flush::forced);
      is_forced_.store_relaxed(false);
    }
    count_dropped_records();
  }

  static void flush(void* tracer, bool is_last) noexcept {
    Tracer& self = *static_cast<Tracer*>(tracer);
    if (self.is_forked() || !self.is_tracing_.load_relaxed()) return;
    const ErrnoGuard errno_guard;
    const auto hidden = own_work();
    self.flush(is_last);
  }

  static void at_exit() noexcept {
    if (instance == nullptr) return;
    DeviceSlot& slot = instance->registry_.devices();
    flush_kernels(slot, true);
    slot.flush_kernels.store_release(nullptr);
  }

  // The launch whose call the thread is in.
  struct OpenLaunch {
    std::uint32_t correlation;
    std::uint32_t epoch;  // 0 unless it is recorded, and not captured
    bool has_filled_buffers;
  };

  static inline Tracer* instance = nullptr;  // buffers' callbacks have no argument for it
  static inline thread_local OpenLaunch open_launch{};

  Registry& registry_;
  Library library_;
  const Functions& cupti_ = library_.functions;
  std::uint32_t version_ = 0;
  Launches launches_;
  Graphs graphs_;
  Buffers buffers_;
  Collector collector_;
  Atomic<std::uint32_t> latest_capture_{0};
  Atomic<std::uint64_t> first_awaited_loan_{1};
  Atomic<std::uint64_t> first_unforced_loan_{1};
  Atomic<bool> knows_gpus_{false};
  Atomic<bool> is_tracing_{false};
  Atomic<bool> is_stopped_{false};
  Atomic<bool> is_forced_{false};
};

}  // namespace cupti
LAYERPROF_COLD_END
