// The buffers that CUPTI fills with records, and which of them it still holds.
//
// CUPTI keeps a buffer until all the work in it has finished. So each is lent for only as many
// records as come in a short time, and work that runs on holds few others back.
#pragma once

#include "layerprof/base/count.hpp"
#include "layerprof/base/list.hpp"
#include "layerprof/os/lock.hpp"
#include "layerprof/os/memory.hpp"

LAYERPROF_COLD_BEGIN
namespace cupti {

// Any thread may call it. It frees none, as CUPTI can write to one until the process has ended.
class Buffers {
 public:
  static constexpr std::size_t record_bytes = 256;  // a kernel's has 200 to 224
  static constexpr std::size_t most_records = 4096;

  struct Loan {
    std::uint8_t* bytes = nullptr;
    std::size_t records = 0;
  };

  // Empty if memory has run out, or if `may_refuse` and the records come faster than they are read.
  LAYERPROF_INLINE Loan lend(bool may_refuse, std::uint64_t now_ns) noexcept {
    const Locked locked(is_locked_);
    Buffer* spare = first_;
    while (spare != nullptr && spare->loan != 0) spare = spare->next;
    if (spare == nullptr) {
      void* pages = may_refuse && count_ >= most_buffers ? nullptr : map_pages(sizeof(Buffer));
      if (pages == nullptr) return {};
      spare = new (pages) Buffer;
      spare->next = std::exchange(first_, spare);
      ++count_;
    }
    spare->loan = ++loans_;
    spare->records = records_ = next_records(now_ns - std::exchange(lent_ns_, now_ns));
    return {spare->bytes, records_};
  }

  struct Filled {
    std::uint8_t* bytes = nullptr;
    std::size_t valid_bytes = 0;
  };

  LAYERPROF_INLINE void mark_filled(const std::uint8_t* bytes, std::size_t valid_bytes) noexcept {
    const Locked locked(is_locked_);
    for (Buffer* buffer = first_; buffer != nullptr; buffer = buffer->next) {
      if (buffer->bytes == bytes) buffer->valid_bytes = valid_bytes;
    }
  }

  // The oldest of those. It stays lent until take_back(). False if there is none.
  LAYERPROF_INLINE bool take_filled(Filled& filled) noexcept {
    const Locked locked(is_locked_);
    Buffer* oldest = nullptr;
    for (Buffer* buffer = first_; buffer != nullptr; buffer = buffer->next) {
      if (buffer->valid_bytes.has_value() && (oldest == nullptr || buffer->loan < oldest->loan))
        oldest = buffer;
    }
    if (oldest == nullptr) return false;
    filled = {oldest->bytes,
              static_cast<std::size_t>(std::exchange(oldest->valid_bytes, {}).value())};
    return true;
  }

  LAYERPROF_INLINE void take_back(const std::uint8_t* bytes) noexcept {
    const Locked locked(is_locked_);
    for (Buffer* buffer = first_; buffer != nullptr; buffer = buffer->next) {
      if (buffer->bytes == bytes)
        last_returned_ = larger(last_returned_, std::exchange(buffer->loan, 0));
    }
  }

  // Loans are numbered from 1.
  LAYERPROF_INLINE std::uint64_t last_loan() noexcept {
    const Locked locked(is_locked_);
    return loans_;
  }

  struct Held {
    std::size_t count = 0;
    bool may_hide_work = false;  // that has finished: later work has, so a kernel is resident
  };

  Held held_among(std::uint64_t first_loan, std::uint64_t last_loan) noexcept {
    const Locked locked(is_locked_);
    Held held;
    for (const Buffer* buffer = first_; buffer != nullptr; buffer = buffer->next) {
      if (buffer->loan < first_loan || buffer->loan > last_loan) continue;
      ++held.count;
      held.may_hide_work |= buffer->records > 1 && buffer->loan < last_returned_;
    }
    return held;
  }

 private:
  static constexpr std::size_t most_buffers = 256;  // each launching thread holds one

  struct Buffer {
    std::uint8_t bytes[most_records * record_bytes];
    std::uint64_t loan;  // 0 if it is spare
    std::size_t records;
    Count valid_bytes;  // known from when CUPTI has filled it until it is read
    Buffer* next;
  };

  // From how long the loan before it lasted. A burst says little, so the size at most doubles.
  LAYERPROF_INLINE std::size_t next_records(std::uint64_t lasted_ns) const noexcept {
    constexpr std::uint64_t wanted_ns = 50'000'000;
    const std::uint64_t records = records_ * wanted_ns / larger(lasted_ns, wanted_ns / 2);
    return static_cast<std::size_t>(smaller<std::uint64_t>(records + 1, most_records));
  }

  Atomic<bool> is_locked_{false};
  Buffer* first_ = nullptr;
  std::size_t count_ = 0;
  std::uint64_t loans_ = 0;
  std::uint64_t last_returned_ = 0;
  std::size_t records_ = 0;  // of the last loan
  std::uint64_t lent_ns_ = 0;
};

}  // namespace cupti
LAYERPROF_COLD_END
