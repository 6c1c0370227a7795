// A bounded queue between threads.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <vector>

template <class Item>
class Channel {
 public:
  explicit Channel(std::size_t capacity) : capacity_(capacity) {}

  void push(Item item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [this] { return items_.size() < capacity_; });
    items_.push_back(std::move(item));
    has_items_.notify_one();
  }

  // Up to `most` items. If it waits, it gives none only once the channel is closed.
  std::vector<Item> take(std::size_t most, bool waits = true) {
    std::unique_lock lock(mutex_);
    if (waits) has_items_.wait(lock, [this] { return !items_.empty() || is_closed_; });
    std::vector<Item> taken;
    for (; !items_.empty() && taken.size() < most; items_.pop_front()) {
      taken.push_back(std::move(items_.front()));
      has_room_.notify_one();
    }
    return taken;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    has_items_.notify_all();
  }

 private:
  const std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable has_items_;
  std::condition_variable has_room_;
  std::deque<Item> items_;
  bool is_closed_ = false;
};
