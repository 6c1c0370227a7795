// A growable array, a sort and a search, for the report code.
//
// Each std::vector<T> that a header merely names costs every including file 2 ms, and <algorithm>
// costs 40. Together they would take a quarter of layerprof.hpp's compile-time budget.
#pragma once

#include <initializer_list>
#include <new>
#include <utility>

#include "layerprof/base/compiler.hpp"

LAYERPROF_DETAIL_BEGIN

template <class T>
LAYERPROF_CONSTEXPR T smaller(T a, T b) noexcept {
  return b < a ? b : a;
}

template <class T>
LAYERPROF_CONSTEXPR T larger(T a, T b) noexcept {
  return a < b ? b : a;
}

// Its members do what std::vector's do. T must move without throwing.
template <class T>
class List {
 public:
  LAYERPROF_PER_BUILD List() noexcept = default;
  LAYERPROF_PER_BUILD explicit List(std::size_t size) : List() { resize(size); }
  LAYERPROF_PER_BUILD List(std::size_t size, const T& value) : List() { resize(size, value); }
  LAYERPROF_PER_BUILD List(std::initializer_list<T> items) : List() { append(items); }
  LAYERPROF_PER_BUILD List(const List& other) : List() { append(other); }
  LAYERPROF_PER_BUILD List(List&& other) noexcept { swap(other); }
  LAYERPROF_PER_BUILD List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }
  LAYERPROF_PER_BUILD ~List() {
    clear();
    ::operator delete(items_);
  }

  LAYERPROF_PER_BUILD std::size_t size() const noexcept { return size_; }
  LAYERPROF_PER_BUILD bool empty() const noexcept { return size_ == 0; }
  LAYERPROF_PER_BUILD T* begin() noexcept { return items_; }
  LAYERPROF_PER_BUILD T* end() noexcept { return items_ + size_; }
  LAYERPROF_PER_BUILD const T* begin() const noexcept { return items_; }
  LAYERPROF_PER_BUILD const T* end() const noexcept { return items_ + size_; }
  LAYERPROF_PER_BUILD T& operator[](std::size_t i) noexcept { return items_[i]; }
  LAYERPROF_PER_BUILD const T& operator[](std::size_t i) const noexcept { return items_[i]; }
  LAYERPROF_PER_BUILD T& back() noexcept { return items_[size_ - 1]; }
  LAYERPROF_PER_BUILD const T& back() const noexcept { return items_[size_ - 1]; }

  LAYERPROF_PER_BUILD T& push_back(T item) {
    if (size_ == capacity_) reserve(size_ + 1);
    return *new (items_ + size_++) T(std::move(item));
  }
  LAYERPROF_PER_BUILD void pop_back() noexcept { items_[--size_].~T(); }
  LAYERPROF_PER_BUILD void clear() noexcept { truncate(0); }
  LAYERPROF_PER_BUILD void truncate(std::size_t size) noexcept {
    while (size_ > size) pop_back();
  }

  LAYERPROF_PER_BUILD void resize(std::size_t size, const T& value = T()) {
    truncate(size);
    if (size > capacity_) reserve(size);
    for (; size_ < size; ++size_) new (items_ + size_) T(value);
  }

  // `items` must be another list.
  template <class Items>
  LAYERPROF_PER_BUILD void append(const Items& items) {
    reserve(size_ + items.size());
    for (const T& item : items) push_back(item);
  }

  template <class Predicate>
  LAYERPROF_PER_BUILD void remove_if(Predicate is_removed) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (is_removed(items_[i])) continue;
      if (kept != i) items_[kept] = std::move(items_[i]);
      ++kept;
    }
    truncate(kept);
  }

  // At least doubles, so that growing by any steps takes linear time.
  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    capacity = larger(capacity, 2 * capacity_);
    auto* items = static_cast<T*>(::operator new(capacity * sizeof(T[1])));
    for (std::size_t i = 0; i < size_; ++i) {
      new (items + i) T(std::move(items_[i]));
      items_[i].~T();
    }
    ::operator delete(items_);
    items_ = items;
    capacity_ = capacity;
  }

  LAYERPROF_PER_BUILD void swap(List& other) noexcept {
    items_ = std::exchange(other.items_, items_);
    size_ = std::exchange(other.size_, size_);
    capacity_ = std::exchange(other.capacity_, capacity_);
  }

 private:
  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// How many items pass the test, where all that pass come before all that do not.
template <class T, class Test>
LAYERPROF_PER_BUILD std::size_t count_leading(const List<T>& items, Test passes) {
  std::size_t low = 0;
  for (std::size_t high = items.size(); low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (passes(items[middle])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Merges runs of 1, 2, 4 and so on. Equal items keep their order.
template <class T, class Less>
LAYERPROF_PER_BUILD void stable_sort(List<T>& items, Less comes_before) {
  const std::size_t size = items.size();
  List<T> merged;
  merged.reserve(size);
  for (std::size_t run = 1; run < size; run *= 2) {
    for (std::size_t start = 0; start < size; start += 2 * run) {
      const std::size_t middle = smaller(start + run, size);
      const std::size_t end = smaller(middle + run, size);
      for (std::size_t left = start, right = middle; left < middle || right < end;) {
        const bool takes_right =
            left == middle || (right < end && comes_before(items[right], items[left]));
        merged.push_back(std::move(items[takes_right ? right++ : left++]));
      }
    }
    items.swap(merged);
    merged.clear();
  }
}

LAYERPROF_DETAIL_END
