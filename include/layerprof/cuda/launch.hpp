// A CUDA scope on its way from the thread that began it to whichever thread collects it.
#pragma once

#include "layerprof/cuda/context.hpp"
#include "layerprof/record/timeline.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Scopes with the same key nest, or follow one another.
struct StreamKey {
  std::uint64_t stream_id = 0;
  std::uint32_t branch = 0;  // of a graph; 0 is the stream that it is launched on
  std::uint32_t thread = 0;  // its track: two threads' scopes on one stream can partly overlap

  friend bool operator==(const StreamKey& a, const StreamKey& b) noexcept {
    return a.stream_id == b.stream_id && a.branch == b.branch && a.thread == b.thread;
  }
};

struct Launch;
struct Lane;

// Filled in by the scope's thread.
struct LaunchCall {
  const Node* path = nullptr;
  // A layer of a graph has `path` for the scope that launched the graph, and this below it.
  const Node* layer_path = nullptr;
  std::uint32_t capture_depth = 0;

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
  Lane* lane = nullptr;              // null if there are none
  std::uint64_t earliest_ticks = 0;  // where the lane ended before them
  std::uint64_t first_begin_ticks = 0;
  std::uint64_t ticks = 0;
};

struct Launch {
  LaunchCall call;
  PlacedChildren children;
  Launch* next = nullptr;

  // Kept from use to use.
  CUevent begin = nullptr;
  CUevent end = nullptr;
  CUevent after_end = nullptr;
  Generation events_generation = no_generation;
  std::uint32_t index = 0;
  Atomic<std::uint32_t> next_free{0};
  Atomic<std::uint64_t> use{0};  // tells a child whose scope ended late that its parent is gone
};

// A fixed number of launches, and the list of those handed in. Lock-free.
class LaunchPool {
 public:
  LaunchPool(MemorySource& memory, std::uint32_t capacity) noexcept
      : launches_(static_cast<Launch*>(memory.allocate(sizeof(Launch) * capacity))),
        capacity_(launches_ == nullptr ? 0 : capacity) {}

  std::uint32_t capacity() const noexcept { return capacity_; }

  // The one given back last, so that few events are ever created. Null if all are in use.
  Launch* take() noexcept {
    Launch* launch = take_free();
    if (launch != nullptr) in_use_.fetch_add(1);
    return launch;
  }
  bool is_idle() const noexcept { return in_use_.load_acquire() == 0; }

  void give_back(Launch& launch) noexcept {
    launch.children = {};
    in_use_.fetch_add(-1);
    launch.use.store_relaxed(launch.use.load_relaxed() + 1);
    std::uint64_t top = free_.load_acquire();
    do {
      launch.next_free.store_relaxed(index_in(top));
    } while (!free_.compare_exchange(top, after(top, launch.index)));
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
  static constexpr std::uint32_t no_launch = UINT32_MAX;

  // The top of the free list is an index and a count of changes, so that an exchange fails if the
  // same launch was taken and given back in the meantime.
  static std::uint32_t index_in(std::uint64_t top) noexcept {
    return static_cast<std::uint32_t>(top);
  }
  static std::uint64_t after(std::uint64_t top, std::uint32_t index) noexcept {
    return ((top >> 32) + 1) << 32 | index;
  }

  Launch* take_free() noexcept {
    std::uint64_t top = free_.load_acquire();  // pairs with give_back
    while (index_in(top) != no_launch) {
      Launch& launch = launches_[index_in(top)];
      if (free_.compare_exchange(top, after(top, launch.next_free.load_relaxed()))) return &launch;
    }
    std::uint32_t index = created_.load_relaxed();
    do {
      if (index == capacity_) return nullptr;
    } while (!created_.compare_exchange(index, index + 1));
    auto* launch = new (launches_ + index) Launch;
    launch->index = index;
    return launch;
  }

  Launch* const launches_;
  const std::uint32_t capacity_;
  Atomic<std::uint32_t> created_{0};
  Atomic<std::int32_t> in_use_{0};
  Atomic<std::uint64_t> free_{no_launch};
  Atomic<Launch*> handed_in_{nullptr};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
