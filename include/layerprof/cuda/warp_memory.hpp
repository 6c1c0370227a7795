// The host's side of a device's buffer of warp records.
#pragma once

#include "layerprof/base/list.hpp"
#include "layerprof/cuda/launch.hpp"
#include "layerprof/cuda/warp_scope.hpp"

LAYERPROF_INTERNAL_BEGIN

// A source file with scopes in its kernels. Without -rdc each has its own pointer to the buffer.
struct KernelFile {
  // cudaErrorNotReady while an error waits for the user in that file's runtime.
  cudaError_t (*locate_pointer)(void** device_address) = nullptr;
  KernelFile* next = nullptr;
};

// The slots that were taken while a launch ran.
struct SlotRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

// Apart from the counts, for one thread at a time. All need the device's context current.
class WarpMemory {
 public:
  explicit WarpMemory(const Driver& driver) noexcept : driver_(driver) {}

  // For each new context.
  void start(CUstream own_stream) noexcept {
    stream_ = own_stream;
    is_ready_.store_relaxed(false);
  }
  bool is_ready() const noexcept { return is_ready_.load_acquire(); }  // pairs with allocate

  // False if it is worth trying again.
  bool bind(const KernelFile* files, std::uint32_t max_launches) noexcept {
    if (!is_ready() && !allocate(max_launches)) {
      driver_.registry.count(Incident::device_failed);
      return true;
    }
    bool is_done = true;
    for (; files != nullptr; files = files->next) {
      void* pointer = nullptr;
      // Otherwise it fails for a file with no code for this device, and so no kernel that could
      // run.
      const cudaError_t status = files->locate_pointer(&pointer);
      if (status == cudaSuccess) write(reinterpret_cast<CUdeviceptr>(pointer), address_);
      is_done = is_done && status != cudaErrorNotReady;
    }
    return is_done;
  }

  // Copies in the order of the stream, so the counts bracket the kernels between them.
  CUresult count_before(const Launch& launch, CUstream stream) const noexcept {
    return driver_.copy_to_host(&ranges_[launch.index].first, address_, sizeof(std::uint64_t),
                                stream);
  }
  CUresult count_after(const Launch& launch, CUstream stream) const noexcept {
    return driver_.copy_to_host(&ranges_[launch.index].end, address_, sizeof(std::uint64_t),
                                stream);
  }
  SlotRange range_of(const Launch& launch) const noexcept { return ranges_[launch.index]; }

  std::uint64_t first_slot() const noexcept { return first_slot_; }

  // The finished records since the last time. It makes room for as many again. While kernels may be
  // running, it stops at the first record that a warp has yet to finish.
  List<WarpRecord> drain(bool may_be_running) {
    WarpBuffer now;
    if (!read(&now, address_, sizeof now) || now.next_slot == first_slot_) return {};
    const std::uint64_t held = smaller(now.next_slot - first_slot_, capacity_);
    const std::uint64_t start = first_slot_ & (capacity_ - 1);
    const std::uint64_t before_wrap = smaller(held, capacity_ - start);
    List<WarpRecord> records(held);
    if (!read_records(records.begin(), start, before_wrap) ||
        !read_records(records.begin() + before_wrap, 0, held - before_wrap)) {
      return {};
    }
    std::uint64_t end_slot = now.next_slot;
    std::uint64_t next_slot = first_slot_;
    records.remove_if([&](const WarpRecord& record) {
      const std::uint64_t slot = next_slot++;
      const bool is_running = record.slot == slot && record.end_slot <= slot;
      if (is_running && may_be_running) end_slot = smaller(end_slot, slot);
      return record.slot != slot || is_running || slot >= end_slot;
    });
    driver_.registry.count(Incident::warp_buffer_full, end_slot - first_slot_ - records.size());
    first_slot_ = end_slot;
    write(address_ + offsetof(WarpBuffer, limit_slot), first_slot_ + capacity_);
    return records;
  }

  // A record has its name as the source spells it, which for a literal is in quotes.
  const Name* read_name(std::uint64_t name) const noexcept {
    char bytes[max_warp_name_bytes];
    Text text{bytes, static_cast<std::size_t>(name >> warp_name_size_shift)};
    const CUdeviceptr address = name & ((std::uint64_t{1} << warp_name_size_shift) - 1);
    if (!read(bytes, address, text.size)) text = text_of("(unreadable name)");
    if (text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"')
      text = {bytes + 1, text.size - 2};
    return driver_.registry.intern(hashed(text));
  }

 private:
  bool allocate(std::uint32_t max_launches) noexcept {
    capacity_ = 1;
    while (capacity_ < driver_.registry.devices().max_warp_records.load_relaxed()) capacity_ *= 2;
    first_slot_ = 0;
    void* ranges = nullptr;
    const bool is_allocated =
        driver_.succeeds(
            driver_.allocate(&address_, sizeof(WarpBuffer) + capacity_ * sizeof(WarpRecord))) &&
        driver_.succeeds(driver_.allocate_pinned(&ranges, max_launches * sizeof(SlotRange), 0)) &&
        write(address_, WarpBuffer{0, capacity_, capacity_});
    ranges_ = static_cast<SlotRange*>(ranges);
    is_ready_.store_release(is_allocated);
    return is_allocated;
  }

  // These wait for our own stream, which holds none of the user's work.
  template <class Value>
  bool write(CUdeviceptr address, const Value& value) const noexcept {
    return driver_.succeeds(driver_.copy_to_device(address, &value, sizeof value, stream_)) &&
           driver_.succeeds(driver_.synchronize_stream(stream_));
  }
  bool read(void* into, CUdeviceptr address, std::size_t size_bytes) const noexcept {
    return size_bytes == 0 ||
           (driver_.succeeds(driver_.copy_to_host(into, address, size_bytes, stream_)) &&
            driver_.succeeds(driver_.synchronize_stream(stream_)));
  }
  bool read_records(WarpRecord* into, std::uint64_t position, std::uint64_t count) const noexcept {
    return read(into, address_ + sizeof(WarpBuffer) + position * sizeof(WarpRecord),
                count * sizeof(WarpRecord));
  }

  const Driver& driver_;
  CUstream stream_ = nullptr;
  Atomic<bool> is_ready_{false};
  CUdeviceptr address_ = 0;
  SlotRange* ranges_ = nullptr;  // pinned, by launch
  std::uint64_t capacity_ = 0;
  std::uint64_t first_slot_ = 0;  // not yet drained
};

LAYERPROF_INTERNAL_END
