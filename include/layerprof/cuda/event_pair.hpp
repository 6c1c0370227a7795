// The device's half of a CUDA scope: an event on the stream at each end, or in a captured graph an
// event node.
#pragma once

#include "layerprof/cuda/gpus.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Written by the capturing thread, and then only read.
class CapturedLayers {
 public:
  static constexpr std::size_t no_layer = SIZE_MAX;

  void start(CUstream stream, const Node* capture_path) noexcept {
    layers_.clear();
    streams_.clear();
    origin_stream_ = stream;
    capture_path_ = capture_path;
  }

  // Gives what end_layer() takes, or no_layer.
  std::size_t begin_layer(Gpus& gpus, CUstream stream, const Node& path,
                          const CallDetails& details) noexcept {
    Layer layer{&path, details};
    if (!add_event_node(gpus, stream, layer.begin)) return no_layer;
    const bool is_added = completes([&] {
      layer.branch = branch_of(stream);
      layers_.push_back(layer);
    });
    if (!is_added) gpus.driver().registry.count(Incident::out_of_memory);
    return is_added ? layers_.size() - 1 : no_layer;
  }

  void end_layer(Gpus& gpus, CUstream stream, std::size_t index) noexcept {
    if (index >= layers_.size()) return;
    add_event_node(gpus, stream, layers_[index].end);
  }

  // Points the graph's nodes at events of their own for its next launch. Gives the layers' launches
  // in the order that they end, linked.
  Launch* arm(Device& device, CUgraphExec graph, Launch& whole) const noexcept {
    Launch* finished = nullptr;
    Launch** last = &finished;
    Launch* open = nullptr;  // innermost first
    const auto close_innermost = [&] {
      *last = std::exchange(open, open->next);
      last = &(*last)->next;
      *last = nullptr;
    };
    for (const Layer& layer : layers_) {
      while (open != nullptr && !lies_inside(*layer.path, *open->call.layer_path))
        close_innermost();
      if (layer.end == nullptr) continue;
      Launch* launch = device.take_launch(whole.call.generation);
      if (launch == nullptr) continue;
      describe(launch->call, layer, whole, open);
      if (launch->call.loss == no_incident &&
          !set_events(device, graph, layer, launch->begin, launch->end)) {
        launch->call.loss = Incident::device_failed;
      }
      launch->next = std::exchange(open, launch);
    }
    while (open != nullptr) close_innermost();
    return finished;
  }

  // Or a later launch that is not timed would record over events that are not yet read.
  void disarm(const Device& device, CUgraphExec graph) const noexcept {
    for (const Layer& layer : layers_) {
      if (layer.end != nullptr)
        set_events(device, graph, layer, device.idle_event(), device.idle_event());
    }
  }

 private:
  struct Layer {
    const Node* path = nullptr;
    CallDetails details;
    CUgraphNode begin = nullptr;
    CUgraphNode end = nullptr;
    std::uint32_t branch = 0;
  };

  static bool lies_inside(const Node& inner, const Node& outer) noexcept {
    const Node* around = inner.parent;
    while (around != nullptr && around != &outer) around = around->parent;
    return around != nullptr;
  }

  static bool add_event_node(Gpus& gpus, CUstream stream, CUgraphNode& node) noexcept {
    const Driver& driver = gpus.driver();
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (driver.capture_status(stream, &capture) != CUDA_SUCCESS ||
        capture != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
      driver.registry.count(Incident::device_captured);
      return false;
    }
    // The thread's context, as the stream cannot be asked while it captures.
    CUcontext context = nullptr;
    driver.current_context(&context);
    const Gpus::Found found = gpus.device_of(context);
    const CUgraphNode* latest = nullptr;
    std::size_t count = 0;
    if (found.device != nullptr &&
        driver.succeeds(
            driver.record_event(found.device->idle_event(), stream, CU_EVENT_RECORD_EXTERNAL)) &&
        driver.succeeds(driver.capture_info(stream, &capture, nullptr, nullptr, &latest, &count)) &&
        count == 1) {
      node = latest[0];
      return true;
    }
    driver.registry.count(found.device == nullptr ? found.loss : Incident::device_failed);
    return false;
  }

  static bool set_events(const Device& device, CUgraphExec graph, const Layer& layer, CUevent begin,
                         CUevent end) noexcept {
    const Driver& driver = device.driver();
    return driver.succeeds(driver.set_node_event(graph, layer.begin, begin)) &&
           driver.succeeds(driver.set_node_event(graph, layer.end, end));
  }

  std::uint32_t branch_of(CUstream stream) {
    if (stream == origin_stream_) return 0;
    std::uint32_t position = 0;
    while (position < streams_.size() && streams_[position] != stream) ++position;
    if (position == streams_.size()) streams_.push_back(stream);
    return position + 1;
  }

  void describe(LaunchCall& call, const Layer& layer, Launch& whole,
                Launch* around) const noexcept {
    call.path = whole.call.path;
    call.layer_path = layer.path;
    call.capture_path = capture_path_;
    call.details = layer.details;
    call.stream = {whole.call.stream.stream_id, layer.branch, whole.call.stream.thread};
    call.epoch = whole.call.epoch;
    call.origin = {whole.call.origin.ticks, whole.call.origin.track};
    while (around != nullptr && around->call.stream.branch != layer.branch) around = around->next;
    call.parent = around == nullptr && layer.branch == 0 ? &whole : around;
    if (call.parent != nullptr) call.parent_use = call.parent->use.load_relaxed();
  }

  List<Layer> layers_;      // in the order that they began
  List<CUstream> streams_;  // that the capture forked to
  CUstream origin_stream_ = nullptr;
  const Node* capture_path_ = nullptr;
};

struct GraphLayersAccess;

}  // namespace detail

// Filled by CUDA_CAPTURE, and given to CUDA_GRAPH_LAUNCH. Keep the cudaGraph_t alive along with it.
class GraphLayers {
  friend struct detail::GraphLayersAccess;
  detail::CapturedLayers layers_;
};

namespace detail {

struct GraphLayersAccess {
  static CapturedLayers& of(GraphLayers& layers) noexcept { return layers.layers_; }
  static const CapturedLayers& of(const GraphLayers& layers) noexcept { return layers.layers_; }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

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
