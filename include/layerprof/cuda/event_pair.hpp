// The device's half of a CUDA scope: an event on the stream at each end.
#pragma once

#include "layerprof/cuda/graph_layers.hpp"

LAYERPROF_INTERNAL_BEGIN

// A graph that is launched inside a pair, and its layers.
struct Replay {
  CUgraphExec graph = nullptr;
  const CapturedLayers* layers = nullptr;
};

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

    Incident loss = gpus_->check_stream(stream);
    if (loss == Incident::device_captured && recorder.graph_capture != nullptr) {
      capture_ = static_cast<CapturedLayers*>(recorder.graph_capture);
      layer_ = capture_->begin_layer(*gpus_, stream, path, details);
      return;
    }
    if (loss == no_incident) loss = begin_launch(recorder.store().tree().track().number, details);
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

  // After the host's scope, to keep most collecting out of the row's times.
  void collect() const noexcept {
    if (device_ == nullptr) return;
    const ErrnoGuard errno_guard;
    device_->collect_if_due();
  }

 private:
  const Driver& driver() const noexcept { return gpus_->driver(); }
  std::uint64_t now() const noexcept { return driver().registry.clock().now(); }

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
    const bool is_default = stream_ == CU_STREAM_LEGACY || stream_ == CU_STREAM_PER_THREAD;
    if (call.loss == no_incident && is_default && context.has_switched())
      call.loss = Incident::device_changed;
    if (call.loss == no_incident) call.loss = record_end();
    if (replayed_ != nullptr && context.loss() == no_incident)
      replay_.layers->disarm(*device_, replay_.graph);
    call.host_ticks += now() - start_ticks;
  }

  Incident begin_launch(std::uint32_t thread, const CallDetails& details) noexcept {
    CUcontext context = nullptr;
    unsigned long long stream_id = 0;
    if (!driver().succeeds(driver().stream_context(stream_, &context)) ||
        !driver().succeeds(driver().stream_id(stream_, &stream_id))) {
      return Incident::device_failed;
    }
    const std::uint64_t looked_up_ticks = now() - path_->begin_ticks.load_own();
    const Gpus::Found found = gpus_->device_of(context);
    if (found.device == nullptr) return found.loss;
    const ContextGuard guard(driver(), found.device->index(), found.generation);
    if (guard.loss() != no_incident) return guard.loss();
    device_ = found.device;
    gpus_->bind_kernel_files(*device_);
    device_->collect_if_due();  // after idleness the clock needs a new anchor
    launch_ = device_->take_launch(found.generation);
    if (launch_ == nullptr) return no_incident;

    const std::uint64_t start_ticks = now();
    describe(launch_->call, {stream_id, 0, thread}, details);
    path_->open_launch.store_relaxed(launch_);
    // Outside the pair, or an idle stream would count it as the graph's own time.
    if (replay_.layers != nullptr)
      replayed_ = replay_.layers->arm(*device_, replay_.graph, *launch_);
    if (launch_->call.loss == no_incident) launch_->call.loss = record_begin();
    // The first scope's look-up loads the driver, which is no cost of each scope.
    const bool is_first = driver().registry.devices().launches.load_relaxed() == 0;
    launch_->call.host_ticks = now() - start_ticks + (is_first ? 0 : looked_up_ticks);
    return no_incident;
  }

  void describe(LaunchCall& call, const StreamKey& stream,
                const CallDetails& details) const noexcept {
    call.path = path_;
    call.details = details;
    call.stream = stream;
    call.epoch = path_->epoch.load_own();
    call.origin = {path_->begin_ticks.load_own(), stream.thread, 0, 0, true};
    for (const Node* outer = path_->parent; outer != nullptr && call.parent == nullptr;
         outer = outer->parent) {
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
