// Lets one writer update a few figures while any thread reads them whole, and nobody waits.
#pragma once

#include "layerprof/base/atomic.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The owner keeps two copies of the figures. Update n fills copy n % 2 from the other, then
// publishes n. A writer frozen half-way leaves the published copy whole, where a plain seqlock
// would hang its readers, and so hang a forked child.
//
// Store the figures with release and load them with acquire: a reader that sees any part of a later
// update then sees that the count has moved on, and reads again.
class Latch {
 public:
  static constexpr std::size_t copy_after(std::uint64_t updates) noexcept { return updates & 1; }

  // For the writer.
  LAYERPROF_INLINE std::uint64_t updates() const noexcept { return updates_.load_own(); }
  LAYERPROF_INLINE void publish(std::uint64_t updates) noexcept { updates_.store_release(updates); }

  template <class Copy>
  struct Update {
    const Copy* from;
    Copy* to;
  };
  // In bytes, as g++ 12 would otherwise shift each index anew, and run out of registers.
  template <class Copy>
  LAYERPROF_INLINE static Update<Copy> copies_for_update(Copy (&copies)[2],
                                                         std::uint64_t updates) noexcept {
    std::size_t from_bytes = copy_after(updates) * sizeof(Copy);
    forget_value(from_bytes);
    char* const first = reinterpret_cast<char*>(copies);
    return {reinterpret_cast<Copy*>(first + from_bytes),
            reinterpret_cast<Copy*>(first + (from_bytes ^ sizeof(Copy)))};
  }

  // Calls read_copy(copy) until no update has crossed it. Returns the updates that the copy holds.
  template <class ReadCopy>
  std::uint64_t read(ReadCopy read_copy) const noexcept {
    for (;;) {
      const std::uint64_t updates = updates_.load_acquire();  // pairs with publish
      read_copy(copy_after(updates));
      if (updates_.load_acquire() == updates) return updates;
    }
  }

 private:
  Atomic<std::uint64_t> updates_{0};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
