// The device's half of a CUDA scope: an event on the stream at each end, or in a captured graph an
// event node. Neighbours share no event, as a wait for another stream can be put between them in
// less time than can be told from none.
#pragma once

#include "layerprof/cuda/graph_layers.hpp"

LAYERPROF_INTERNAL_BEGIN

// A graph that is launched inside a pair, and its layers.
struct Replay {
  CUgraphExec graph = nullptr;
  const CapturedLayers* layers = nullptr;
};

// What a thread remembers from one CUDA scope to the next, to save calls of the driver.
struct RecentStreams {
  // A stream's id is never used again, and so stands for its context too.
  struct Known {
    std::uint64_t id = 0;
    Gpus::Found place;
  };
  static constexpr std::size_t capacity = 8;

  const Gpus* owner = nullptr;
  Known known[capacity];
};
LAYERPROF_PER_MODULE inline thread_local RecentStreams recent_streams;

// None of this waits, for the device or for another thread, past a device's first use. Whatever
// goes wrong is counted, and costs only this scope's device time.
class EventPair {
 public:
  // `path` is the host's scope, which has just begun.
  LAYERPROF_NOINLINE void begin(Recorder& recorder, Node& path, CUstream stream,
                                const CallDetails& details, Replay replay) noexcept {
    const ErrnoGuard errno_guard;
    Registry& registry = registry_of(recorder);
    gpus_ = usable_gpus(registry);
    if (gpus_ == nullptr) return;
    stream_ = stream;
    path_ = &path;
    replay_ = replay;
    recorder_ = &recorder;
    if (recent_streams.owner != gpus_) recent_streams = {gpus_, {}};

    Incident loss = gpus_->check_stream(stream);
    if (loss == Incident::device_captured && recorder.graph_capture != nullptr) {
      capture_ = static_cast<CapturedLayers*>(recorder.graph_capture);
      layer_ = capture_->begin_layer(*gpus_, stream, path, details);
      return;
    }
    if (loss == no_incident) loss = begin_launch(details);
    if (loss != no_incident) registry.count(loss);
  }

  // The work was never put on the stream.
  void fail(cudaError_t status) noexcept {
    if (launch_ == nullptr) return;
    driver().note_problem(cudaGetErrorName(status));
    launch_->call.loss = Incident::device_failed;
  }

  LAYERPROF_NOINLINE void end() noexcept {
    if (launch_ == nullptr && layer_ == CapturedLayers::no_layer) return;
    const ErrnoGuard errno_guard;
    if (gpus_->is_forked()) {
      device_ = nullptr;
      return driver().registry.count(Incident::device_forked);
    }
    if (launch_ == nullptr) return capture_->end_layer(*gpus_, stream_, layer_);

    LaunchCall& call = launch_->call;
    path_->open_launch.store_relaxed(nullptr);
    end_launch();
    while (replayed_ != nullptr) {
      Launch& layer = *std::exchange(replayed_, replayed_->next);
      // Its events still hold their last use until the graph reaches them.
      layer.call.last_event = call.last_event;
      if (layer.call.loss == no_incident) layer.call.loss = call.loss;
      device_->hand_in(layer);
    }
    device_->hand_in(*launch_);
  }

  bool has_used_cuda() const noexcept { return gpus_ != nullptr; }

  // Finished events are read between layers: when the outermost one that is open ends. Returns true
  // if that is too long to wait, and they must be read as soon as this scope has ended.
  bool plan_collection() const noexcept {
    if (device_ == nullptr || recorder_ != known_recorder()) return false;
    const std::uint64_t now_ticks = now();
    if (!device_->is_due(now_ticks)) return false;
    if (recorder_->collects_after == nullptr) recorder_->collection_due_ticks = now_ticks;
    Node* outermost = path_;
    while (outermost->outer->kind != PathKind::root && outermost->outer->kind != PathKind::step)
      outermost = outermost->outer;
    outermost->end_slowly();
    recorder_->collects_after = outermost;
    return device_->is_running_low() ||
           now_ticks - recorder_->collection_due_ticks > second_ticks();
  }

 private:
  const Driver& driver() const noexcept { return gpus_->driver(); }
  std::uint64_t now() const noexcept { return driver().registry.clock().now(); }

  std::uint64_t second_ticks() const noexcept {
    return driver().registry.clock().ticks_per_second_so_far();
  }
  bool is_default_stream() const noexcept {
    return stream_ == CU_STREAM_LEGACY || stream_ == CU_STREAM_PER_THREAD;
  }

  Incident loss_unless(CUresult result) const noexcept {
    return driver().succeeds(result) ? no_incident : Incident::device_failed;
  }
  Incident record(CUevent event) const noexcept {
    return loss_unless(driver().record_event(event, stream_, CU_EVENT_RECORD_DEFAULT));
  }

  // Since the begin, the thread may have changed its device, or reset it.
  void end_launch() noexcept {
    LaunchCall& call = launch_->call;
    const std::uint64_t start_ticks = now();
    const ContextGuard context(driver(), call.device, call.generation);
    if (call.loss == no_incident) call.loss = context.loss();
    if (call.loss == no_incident && is_default_stream() && context.has_switched())
      call.loss = Incident::device_changed;
    if (call.loss == no_incident) call.loss = record_end();
    if (replayed_ != nullptr && context.loss() == no_incident)
      replay_.layers->disarm(*device_, replay_.graph);
    call.host_ticks += now() - start_ticks;
  }

  // Sets known_. Returns true if the stream's context is known to be the current one.
  bool look_up_stream() noexcept {
    unsigned long long id = 0;
    known_.place.loss = loss_unless(driver().stream_id(stream_, &id));
    if (known_.place.loss != no_incident) return false;
    RecentStreams::Known& recent = recent_streams.known[id % RecentStreams::capacity];
    const bool is_current = recent.place.device != nullptr && recent.id == id &&
                            generation_of(driver(), nullptr) == recent.place.generation;
    if (!is_current) {
      CUcontext context = nullptr;
      const Incident loss = loss_unless(driver().stream_context(stream_, &context));
      recent.id = id;
      recent.place = Gpus::Found{nullptr, 0, loss};
      if (loss == no_incident) recent.place = gpus_->device_of(context);
    }
    known_ = recent;
    return is_current;
  }

  Incident begin_launch(const CallDetails& details) noexcept {
    const bool is_current = look_up_stream();
    if (known_.place.device == nullptr) return known_.place.loss;
    if (is_current) return begin_in_context(details, path_->begin_ticks.load_own());

    const ContextGuard guard(driver(), known_.place.device->index(), known_.place.generation);
    if (guard.loss() != no_incident) return guard.loss();
    // The first scope loads the driver and sets the device up, which is no cost of each scope.
    const bool is_first = driver().registry.devices().launches.load_relaxed() == 0;
    return begin_in_context(details, is_first ? now() : path_->begin_ticks.load_own());
  }

  Incident begin_in_context(const CallDetails& details, std::uint64_t since_ticks) noexcept {
    device_ = known_.place.device;
    gpus_->bind_kernel_files(*device_);
    launch_ = device_->take_launch(known_.place.generation);
    if (launch_ == nullptr) return no_incident;

    describe(launch_->call, details);
    path_->open_launch.store_relaxed(launch_);
    // Outside the pair, or an idle stream would count it as the graph's own time.
    if (replay_.layers != nullptr)
      replayed_ = replay_.layers->arm(*device_, replay_.graph, *launch_);
    if (launch_->call.loss == no_incident) launch_->call.loss = record_begin();
    launch_->call.host_ticks = now() - since_ticks;
    return no_incident;
  }

  void describe(LaunchCall& call, const CallDetails& details) const noexcept {
    const StreamKey stream{known_.id, 0, recorder_->tree().track().number};
    call.path = path_;
    call.details = details;
    call.stream = stream;
    call.epoch = path_->epoch.load_own();
    call.origin = {path_->begin_ticks.load_own(), stream.thread, 0, 0, true};
    for (const Node* outer = path_->outer; outer != nullptr && call.parent == nullptr;
         outer = outer->outer) {
      auto* open = static_cast<Launch*>(outer->open_launch.load_relaxed());
      if (open == nullptr || open->call.generation != call.generation ||
          !(open->call.stream == stream))
        continue;
      call.parent = open;
      call.parent_use = open->use.load_relaxed();
    }
  }

  Incident record_begin() noexcept {
    const WarpMemory& warps = device_->warp_memory();
    launch_->call.counts_warp_slots = warps.is_ready() && device_->has_event(launch_->after_end) &&
                                      driver().succeeds(warps.count_before(*launch_, stream_));
    return record(launch_->begin);
  }

  Incident record_end() noexcept {
    Incident loss = gpus_->check_stream(stream_);  // a capture may have begun in the scope
    if (loss == no_incident) loss = record(launch_->call.last_event = launch_->end);
    if (loss != no_incident || !launch_->call.counts_warp_slots) return loss;
    loss = loss_unless(device_->warp_memory().count_after(*launch_, stream_));
    return loss == no_incident ? record(launch_->call.last_event = launch_->after_end) : loss;
  }

  Gpus* gpus_ = nullptr;
  Recorder* recorder_ = nullptr;
  RecentStreams::Known known_;
  CUstream stream_ = nullptr;
  Node* path_ = nullptr;
  Device* device_ = nullptr;
  Launch* launch_ = nullptr;
  Replay replay_;
  Launch* replayed_ = nullptr;

  // In place of a launch, while a graph's layers are captured.
  CapturedLayers* capture_ = nullptr;
  std::size_t layer_ = CapturedLayers::no_layer;
};

LAYERPROF_INTERNAL_END
