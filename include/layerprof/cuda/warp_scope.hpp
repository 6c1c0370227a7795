// What a warp does at a scope in a kernel. It is written against a Machine, so that a host can run
// it too.
#pragma once

#include "layerprof/base/compiler.hpp"

#ifdef __CUDACC__
#define LAYERPROF_ANYWHERE __host__ __device__ __forceinline__
#else
#define LAYERPROF_ANYWHERE inline
#endif

LAYERPROF_INTERNAL_BEGIN

struct WarpPlace {
  std::uint32_t grid = 0;  // differs between launches, but not between replays of a graph
  std::uint16_t multiprocessor = 0;
  std::uint16_t warp = 0;  // its seat on the multiprocessor
};

struct WarpRecord {
  std::uint64_t slot;
  // The next free slot as it ended, or 0 until then. The warp's records between the two lie inside
  // it: the timer is too coarse to tell.
  std::uint64_t end_slot;
  std::uint64_t begin_ns;
  std::uint64_t end_ns;
  std::uint64_t name;  // its device address, under its size in the top 8 bits
  WarpPlace place;
};

constexpr int warp_name_size_shift = 56;
constexpr std::uint64_t max_warp_name_bytes = 255;

// The records follow it. Slots are numbered without end, and the host moves the limit on as it
// reads, so nothing is ever reset under a running kernel.
struct WarpBuffer {
  std::uint64_t next_slot = 0;
  std::uint64_t limit_slot = 0;
  std::uint64_t capacity = 0;  // a power of two
};

// Machine has static buffer(), is_leader(), place(), now_ns(), load(word) and take_next(word).
template <class Machine>
class BasicWarpScope {
 public:
  BasicWarpScope() = default;

  template <std::size_t Size>
  LAYERPROF_ANYWHERE explicit BasicWarpScope(const char (&name)[Size]) {
    begin(name);
  }
  LAYERPROF_ANYWHERE ~BasicWarpScope() { end(); }
  BasicWarpScope(const BasicWarpScope&) = delete;
  BasicWarpScope& operator=(const BasicWarpScope&) = delete;

  template <std::size_t Size>
  LAYERPROF_ANYWHERE void next(const char (&name)[Size]) {
    end();
    begin(name);
  }

 private:
  // It stores all that it can now, so that only one pointer stays in registers.
  template <std::size_t Size>
  LAYERPROF_ANYWHERE void begin(const char (&name)[Size]) {
    record_ = nullptr;
    WarpBuffer* buffer = Machine::buffer();
    if (buffer == nullptr || !Machine::is_leader()) return;
    const std::uint64_t slot = Machine::take_next(buffer->next_slot);
    if (slot >= Machine::load(buffer->limit_slot)) return;

    constexpr std::uint64_t size = Size - 1 < max_warp_name_bytes ? Size - 1 : max_warp_name_bytes;
    record_ = reinterpret_cast<WarpRecord*>(buffer + 1) + (slot & (buffer->capacity - 1));
    record_->slot = slot;
    record_->end_slot = 0;
    record_->name = size << warp_name_size_shift | reinterpret_cast<std::uintptr_t>(name);
    record_->place = Machine::place();
    record_->begin_ns = Machine::now_ns();
  }

  LAYERPROF_ANYWHERE void end() {
    if (record_ == nullptr) return;
    record_->end_ns = Machine::now_ns();
    record_->end_slot = Machine::load(Machine::buffer()->next_slot);
  }

  WarpRecord* record_ = nullptr;
};

// Stands in for one above LAYERPROF_LEVEL.
struct NoWarpScope {
  NoWarpScope() = default;
  LAYERPROF_ANYWHERE explicit NoWarpScope(const char* /*name*/) {}
  LAYERPROF_ANYWHERE void next(const char* /*name*/) const {}
};

LAYERPROF_INTERNAL_END
