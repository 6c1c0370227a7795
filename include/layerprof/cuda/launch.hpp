// A CUDA scope on its way from the thread that began it to whichever thread collects it.
#pragma once

#include "layerprof/cuda/driver.hpp"
#include "layerprof/hosted/device/gpu_tracks.hpp"
#include "layerprof/os/slot_pool.hpp"

LAYERPROF_INTERNAL_BEGIN

struct Launch;

// Filled in by the scope's thread.
struct LaunchCall {
  const Node* path = nullptr;
  // A layer of a graph has `path` for the scope that launched the graph, and below it the part of
  // this path that lies inside the capture.
  const Node* layer_path = nullptr;
  const Node* capture_path = nullptr;

  CallDetails details;
  StreamKey stream;
  CUdevice device = 0;
  Generation generation = no_generation;
  std::uint32_t epoch = 0;
  Origin origin;
  std::uint64_t host_ticks = 0;
  Incident loss = no_incident;

  Launch* parent = nullptr;  // the scope around it with the same key
  std::uint64_t parent_use = 0;
  CUevent last_event = nullptr;  // once this is reached, its events can be read
  bool counts_warp_slots = false;
  std::uint64_t number = 0;  // in the order of handing in, over all devices
};

// Filled in by the collector, perhaps while the scope is still open.
struct PlacedChildren {
  TrackLane* lane = nullptr;         // null if there are none
  std::uint64_t earliest_ticks = 0;  // where the lane ended before them
  std::uint64_t first_begin_ticks = 0;
  std::uint64_t ticks = 0;
};

struct Launch : PoolSlot {
  LaunchCall call;
  PlacedChildren children;
  Launch* next = nullptr;

  // Kept from use to use.
  CUevent begin = nullptr;
  CUevent end = nullptr;
  CUevent after_end = nullptr;
  Generation events_generation = no_generation;
  Atomic<std::uint64_t> use{0};  // tells a child whose scope ended late that its parent is gone
};

// A fixed number of launches, and the list of those handed in. Lock-free.
class LaunchPool : public SlotPool<Launch> {
 public:
  using SlotPool::SlotPool;

  void recycle(Launch& launch) noexcept {
    launch.children = {};
    launch.use.store_relaxed(launch.use.load_relaxed() + 1);
    give_back(launch);
  }

  void hand_in(Launch& launch) noexcept {
    launch.next = handed_in_.load_acquire();
    while (!handed_in_.compare_exchange(launch.next, &launch)) {
    }
  }

  // Oldest first.
  Launch* take_handed_in() noexcept {
    Launch* newest = handed_in_.load_acquire();  // pairs with hand_in
    while (!handed_in_.compare_exchange(newest, nullptr)) {
    }
    Launch* oldest = nullptr;
    while (newest != nullptr) {
      Launch* older = newest->next;
      newest->next = oldest;
      oldest = newest;
      newest = older;
    }
    return oldest;
  }

 private:
  Atomic<Launch*> handed_in_{nullptr};
};

LAYERPROF_INTERNAL_END
