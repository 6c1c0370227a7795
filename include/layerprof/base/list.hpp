// A growable array, a sort and a search, for the report code. Each std::vector<T> that a header
// names costs every including file 2 ms, and <algorithm> costs 40 ms. These also make less code.
#pragma once

#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

#include "layerprof/base/cold.hpp"
#include "layerprof/base/compiler.hpp"

LAYERPROF_PUSH_COLD
LAYERPROF_DETAIL_BEGIN

template <class T>
LAYERPROF_INLINE constexpr T smaller(T a, T b) noexcept {
  return b < a ? b : a;
}

template <class T>
LAYERPROF_INLINE constexpr T larger(T a, T b) noexcept {
  return a < b ? b : a;
}

// Its members do what std::vector's do. T must move without throwing. The members that copy, move
// or destroy an item are out of line, so that the code for a large item exists once.
template <class T>
class List {
 public:
  LAYERPROF_PER_BUILD List() noexcept = default;
  LAYERPROF_PER_BUILD explicit List(std::size_t size) : List() { resize(size); }
  LAYERPROF_PER_BUILD List(std::size_t size, const T& value) : List() {
    reserve(size);
    while (size_ < size) new (items_ + size_++) T(value);
  }
  LAYERPROF_PER_BUILD List(std::initializer_list<T> items) : List() {
    append(items.begin(), items.size());
  }
  LAYERPROF_PER_BUILD List(const List& other) : List() { append(other); }
  LAYERPROF_PER_BUILD List(List&& other) noexcept { swap(other); }
  LAYERPROF_PER_BUILD List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }
  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE ~List() {
    clear();
    ::operator delete(items_);
  }

  LAYERPROF_INLINE std::size_t size() const noexcept { return size_; }
  LAYERPROF_INLINE bool empty() const noexcept { return size_ == 0; }
  LAYERPROF_INLINE T* begin() noexcept { return items_; }
  LAYERPROF_INLINE T* end() noexcept { return items_ + size_; }
  LAYERPROF_INLINE const T* begin() const noexcept { return items_; }
  LAYERPROF_INLINE const T* end() const noexcept { return items_ + size_; }
  LAYERPROF_INLINE T& operator[](std::size_t i) noexcept { return items_[i]; }
  LAYERPROF_INLINE const T& operator[](std::size_t i) const noexcept { return items_[i]; }
  LAYERPROF_INLINE T& back() noexcept { return items_[size_ - 1]; }
  LAYERPROF_INLINE const T& back() const noexcept { return items_[size_ - 1]; }

  // Unlike std::vector's, these must not be given an item of the same list.
  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE LAYERPROF_HOT T& push_back(T&& item) {
    if (size_ == capacity_) reserve(size_ + 1);
    if constexpr (std::is_trivially_copyable_v<T>) {
      new (items_ + size_) T(item);
    } else {
      move_to(items_ + size_, item);
    }
    return items_[size_++];
  }
  LAYERPROF_PER_BUILD T& push_back(const T& item) {
    append(&item, 1);
    return back();
  }
  LAYERPROF_PER_BUILD void append(const List& other) { append(other.items_, other.size_); }

  LAYERPROF_PER_BUILD T& emplace_back() {
    resize(size_ + 1);
    return back();
  }
  LAYERPROF_PER_BUILD void pop_back() noexcept { truncate(size_ - 1); }
  LAYERPROF_PER_BUILD void clear() noexcept { truncate(0); }
  LAYERPROF_PER_BUILD void truncate(std::size_t size) noexcept {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (std::size_t i = size; i < size_; ++i) destroy(items_[i]);
    }
    if (size < size_) size_ = size;
  }

  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE void resize(std::size_t size) {
    truncate(size);
    reserve(size);
    for (; size_ < size; ++size_) new (items_ + size_) T();
  }

  template <class Predicate>
  LAYERPROF_PER_BUILD void remove_if(Predicate is_removed) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (is_removed(items_[i])) continue;
      if (kept != i) move_item(i, kept);
      ++kept;
    }
    truncate(kept);
  }

  // Replaces the item at `to`, without T's assignment operator, which would be more code.
  LAYERPROF_PER_BUILD void move_item(std::size_t from, std::size_t to) noexcept {
    if constexpr (std::is_trivially_copyable_v<T>) {
      new (items_ + to) T(items_[from]);
    } else {
      destroy(items_[to]);
      move_to(items_ + to, items_[from]);
    }
  }

  // At least doubles, so that growing by any steps takes linear time.
  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    capacity = larger(capacity, 2 * capacity_);
    auto* items = static_cast<T*>(::operator new(capacity * sizeof(T[1])));
    if constexpr (std::is_trivially_copyable_v<T>) {
      if (size_ != 0) std::memcpy(static_cast<void*>(items), items_, size_ * sizeof(T[1]));
    } else {
      for (std::size_t i = 0; i < size_; ++i) {
        move_to(items + i, items_[i]);
        destroy(items_[i]);
      }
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
  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE static void destroy(T& item) noexcept { item.~T(); }
  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE static void move_to(T* place, T& item) noexcept {
    new (place) T(std::move(item));
  }

  LAYERPROF_PER_BUILD LAYERPROF_NOINLINE LAYERPROF_HOT void append(const T* items,
                                                                   std::size_t count) {
    if (size_ + count > capacity_) reserve(size_ + count);
    for (std::size_t i = 0; i < count; ++i, ++size_) new (items_ + size_) T(items[i]);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

LAYERPROF_DETAIL_END
LAYERPROF_INTERNAL_BEGIN

// How many items pass the test, where all that pass come before all that do not.
template <class T, class Test>
std::size_t count_leading(const List<T>& items, Test passes) {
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

// Returns the positions from 0 to `size` in sorted order. It merges runs of 1, 2, 4 and so on.
LAYERPROF_NOINLINE inline List<std::size_t> sorted_positions(
    std::size_t size, const void* context,
    bool (*comes_before)(const void* context, std::size_t a, std::size_t b)) {
  List<std::size_t> order(size);
  List<std::size_t> merged(size);
  for (std::size_t i = 0; i < size; ++i) order[i] = i;
  for (std::size_t run = 1; run < size; run *= 2) {
    for (std::size_t start = 0; start < size; start += 2 * run) {
      const std::size_t middle = smaller(start + run, size);
      const std::size_t end = smaller(middle + run, size);
      for (std::size_t left = start, right = middle, to = start; to < end; ++to) {
        const bool takes_right =
            left == middle || (right < end && comes_before(context, order[right], order[left]));
        merged[to] = order[takes_right ? right++ : left++];
      }
    }
    order.swap(merged);
  }
  return order;
}

template <class T>
LAYERPROF_NOINLINE void reorder(List<T>& items, const List<std::size_t>& order) {
  List<T> sorted;
  sorted.reserve(items.size());
  for (const std::size_t position : order) sorted.push_back(std::move(items[position]));
  items.swap(sorted);
}

// Equal items keep their order. Only the comparison is compiled again for each caller.
template <class T, class Less>
void stable_sort(List<T>& items, Less comes_before) {
  if (items.size() < 2) return;
  const auto compare = [&](std::size_t a, std::size_t b) {
    return comes_before(items[a], items[b]);
  };
  reorder(items, sorted_positions(items.size(), &compare,
                                  [](const void* context, std::size_t a, std::size_t b) {
                                    return (*static_cast<decltype(compare)*>(context))(a, b);
                                  }));
}

LAYERPROF_INTERNAL_END
LAYERPROF_POP_COLD
