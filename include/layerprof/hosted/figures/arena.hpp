// The memory of one writer's paths.
#pragma once

#include "layerprof/base/cold.hpp"
#include "layerprof/os/memory.hpp"

LAYERPROF_COLD_BEGIN

// A path must never allocate after its first call, yet most need a sixth of what they could: one
// set of shapes, and a few of the histogram's buckets. So a new path reserves its worst case, which
// is only address space, and takes pieces as it needs them. The pieces of all paths lie densely, in
// the order of their first use, and only their pages become resident.
class Arena {
 public:
  static constexpr std::size_t max_piece_bytes = 1152;

  LAYERPROF_INLINE explicit Arena(MemorySource& memory) noexcept : memory_(memory) {}

  // What a T takes out of a reservation, with its alignment.
  template <class T>
  LAYERPROF_INLINE static constexpr std::size_t bytes_for(std::size_t count = 1) noexcept {
    return sizeof(T) * count + (alignof(T) > alignof(Block) ? alignof(T) - alignof(Block) : 0);
  }

  // False if memory has run out.
  bool reserve(std::size_t size_bytes) noexcept {
    if (unreserved_bytes_ < size_bytes && !add_block(size_bytes)) return false;
    unreserved_bytes_ -= size_bytes;
    return true;
  }

  // Out of what has been reserved, so it cannot fail. The items are value-initialised.
  template <class T>
  LAYERPROF_INLINE T* take(std::size_t count = 1) noexcept {
    static_assert(bytes_for<T>() <= max_piece_bytes && sizeof(T) % alignof(Block) == 0);
    auto* items = static_cast<T*>(take_bytes(sizeof(T) * count, alignof(T)));
    for (std::size_t i = 0; i < count; ++i) new (items + i) T();
    return items;
  }

  // For a thread with a deadline: takes the page faults of all that is reserved, now and later.
  void keep_resident() noexcept {
    is_resident_ = true;
    for (Block* block = first_; block != nullptr; block = block->next) touch(*block);
  }

 private:
  struct Block {
    Block* next;
    char* unused;
    char* end;
  };

  static void touch(const Block& block) noexcept {
    std::memset(block.unused, 0, static_cast<std::size_t>(block.end - block.unused));
  }

  // The end of a block may be too short for a piece, so that much of it cannot be reserved.
  bool add_block(std::size_t least_bytes) noexcept {
    constexpr std::size_t overhead_bytes = sizeof(Block) + max_piece_bytes;
    constexpr std::size_t most_bytes = 1 << 20;
    const std::size_t grown_bytes = total_bytes_ < most_bytes ? total_bytes_ : most_bytes;
    const std::size_t size_bytes =
        overhead_bytes + (least_bytes > grown_bytes ? least_bytes : grown_bytes);
    auto* memory = static_cast<char*>(memory_.allocate(size_bytes));
    if (memory == nullptr) return false;

    auto* block = new (memory) Block{nullptr, memory + sizeof(Block), memory + size_bytes};
    if (is_resident_) touch(*block);
    (first_ == nullptr ? first_ : last_->next) = block;
    last_ = block;
    total_bytes_ += size_bytes;
    unreserved_bytes_ += size_bytes - overhead_bytes;
    return true;
  }

  LAYERPROF_NOINLINE void* take_bytes(std::size_t size_bytes, std::size_t alignment) noexcept {
    for (;; first_ = first_->next) {
      const std::size_t padding = (0 - bit_cast<std::uintptr_t>(first_->unused)) & (alignment - 1);
      if (padding + size_bytes > static_cast<std::size_t>(first_->end - first_->unused)) continue;
      first_->unused += padding + size_bytes;
      return first_->unused - size_bytes;
    }
  }

  MemorySource& memory_;
  Block* first_ = nullptr;  // that is not used up
  Block* last_ = nullptr;
  std::size_t total_bytes_ = 0;
  std::size_t unreserved_bytes_ = 0;
  bool is_resident_ = false;
};

LAYERPROF_COLD_END
