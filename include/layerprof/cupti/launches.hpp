// Where each launch was made, from its call until its records arrive on CUPTI's thread.
#pragma once

#include "layerprof/base/completes.hpp"
#include "layerprof/base/id_map.hpp"
#include "layerprof/hosted/tree/node.hpp"
#include "layerprof/os/lock.hpp"

LAYERPROF_COLD_BEGIN
namespace cupti {

// What a launch notes of itself.
struct LaunchNote {
  static constexpr std::uint32_t no_variant = UINT32_MAX;

  const Node* path = nullptr;  // the innermost scope, or a root; null if it was not recorded
  std::uint64_t ticks = 0;
  std::uint64_t ns = 0;  // the same moment on CUPTI's clock
  std::uint32_t track = 0;
  std::uint32_t epoch = 0;
  std::uint32_t variant = no_variant;  // of the scope's call
  std::uint32_t capture = 0;           // that its graph was last updated from, if any
};

// A ring by correlation id, which launches write with no lock. Any CUDA call takes an id, and a
// quiet thread's buffer can be long in coming. So a launch that loses its slot before all its
// records have come moves to a map, which keeps the latest of those.
class Launches {
 public:
  LAYERPROF_INLINE explicit Launches(MemorySource& memory) noexcept
      : slots_(memory.create_zeroed<Slot>(slot_count)) {}

  LAYERPROF_INLINE bool has_memory() const noexcept { return slots_ != nullptr; }

  LAYERPROF_INLINE void add(std::uint32_t id, const LaunchNote& launch, bool is_graph) noexcept {
    Slot& slot = slots_[id % slot_count];
    const std::uint64_t earlier = slot.state.load_acquire();
    if ((earlier & (awaits_one | awaits_many)) != 0) set_aside(earlier, slot.launch.load_acquire());
    slot.state.store_relaxed(0);
    slot.launch.store_release(launch);
    slot.state.store_release(id | (is_graph ? awaits_many : awaits_one));  // pairs with take()
  }

  // No record will come.
  LAYERPROF_INLINE void settle(std::uint32_t id) noexcept {
    std::uint64_t awaiting = id | awaits_one;
    slots_[id % slot_count].state.compare_exchange(awaiting, id);
  }

  enum class Found { nothing, first_record, later_record };

  // For a record that has arrived. Leaves `launch` alone if it finds nothing.
  LAYERPROF_INLINE Found take(std::uint32_t id, LaunchNote& launch) noexcept {
    if (id == 0) return Found::nothing;
    Slot& slot = slots_[id % slot_count];
    for (std::uint64_t state = slot.state.load_acquire(); id_in(state) == id;) {
      const LaunchNote read = slot.launch.load_acquire();
      // This fails if the slot was overwritten meanwhile.
      if (!slot.state.compare_exchange(state, (state & ~awaits_one) | has_record)) continue;
      launch = read;
      return (state & has_record) == 0 ? Found::first_record : Found::later_record;
    }
    const Locked locked(is_locked_);
    SetAside* found = set_aside_[newer_].find(id);
    if (found == nullptr) found = set_aside_[newer_ ^ 1].find(id);
    if (found == nullptr) return Found::nothing;
    launch = found->launch;
    return std::exchange(found->has_record, true) ? Found::later_record : Found::first_record;
  }

 private:
  static constexpr std::size_t slot_count = 65'536;
  static constexpr std::size_t most_in_a_map = 16'384;
  static constexpr std::uint64_t awaits_one = std::uint64_t{1} << 32;
  static constexpr std::uint64_t awaits_many = std::uint64_t{1} << 33;
  static constexpr std::uint64_t has_record = std::uint64_t{1} << 34;

  struct Slot {
    Atomic<std::uint64_t> state;  // the id, and what it awaits
    AtomicWords<LaunchNote> launch;
  };

  struct SetAside {
    LaunchNote launch;
    bool has_record;
  };

  LAYERPROF_INLINE static std::uint32_t id_in(std::uint64_t state) noexcept {
    return static_cast<std::uint32_t>(state);
  }

  LAYERPROF_NOINLINE void set_aside(std::uint64_t state, const LaunchNote& launch) noexcept {
    const Locked locked(is_locked_);
    if (set_aside_[newer_].size() == most_in_a_map) set_aside_[newer_ ^= 1].clear();
    completes([&] { set_aside_[newer_][id_in(state)] = {launch, (state & has_record) != 0}; });
  }

  Slot* const slots_;
  Atomic<bool> is_locked_{false};
  IdMap<SetAside> set_aside_[2];
  std::size_t newer_ = 0;  // which of those
};

}  // namespace cupti
LAYERPROF_COLD_END
