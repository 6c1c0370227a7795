// The only way that layerprof shares memory between threads.
//
// Atomic<T> is left uninitialised unless given a value, so that creating a large array of them
// touches no page. Read-modify-write operations are both acquire and release. load_own() is for the
// only thread that writes the value, and lets the compiler treat it as any other variable.
#pragma once

#include "layerprof/base/compiler.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/base/interrupts.hpp"
#endif

#if !defined(__GNUC__)
#include <atomic>
#endif

LAYERPROF_DETAIL_BEGIN

// Keeps the compiler from moving memory accesses across it. That is all the order that a signal or
// interrupt handler on the same thread needs.
LAYERPROF_INLINE void compiler_fence() noexcept {
#if defined(__GNUC__)
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
#else
  std::atomic_signal_fence(std::memory_order_seq_cst);
#endif
}

#if defined(LAYERPROF_CHECKED_ATOMIC)

// The lock-free tests substitute a model checker's atomic.
template <class T>
using Atomic = LAYERPROF_CHECKED_ATOMIC<T>;

#elif LAYERPROF_BARE_METAL

// Bare metal has one core, so only an interrupt can intervene. A Cortex-M0 has no read-modify-write
// instruction, and no Cortex-M has a 64-bit one, so those mask interrupts. Callers must mask them
// around a load or store that is wider than a word.
template <class T>
class Atomic {
 public:
  Atomic() = default;
  constexpr explicit Atomic(T value) noexcept : value_(value) {}

  LAYERPROF_INLINE T load_own() const noexcept { return value_; }
  LAYERPROF_INLINE T load_relaxed() const noexcept {
    return static_cast<const volatile T&>(value_);
  }
  LAYERPROF_INLINE T load_acquire() const noexcept {
    const T value = load_relaxed();
    compiler_fence();
    return value;
  }
  LAYERPROF_INLINE void store_relaxed(T value) noexcept { value_ = value; }
  LAYERPROF_INLINE void store_release(T value) noexcept {
    compiler_fence();
    value_ = value;
  }
  T fetch_add(T amount) noexcept {
    const InterruptsMasked masked;
    const T before = value_;
    value_ = before + amount;
    return before;
  }
  bool compare_exchange(T& expected, T desired) noexcept {
    const InterruptsMasked masked;
    const T found = value_;
    const bool equal = found == expected;
    if (equal) value_ = desired;
    expected = found;
    return equal;
  }

 private:
  T value_;
};

#elif defined(__GNUC__)

// This uses the compiler's builtins, because <atomic> takes 19 times as long as <cstdio> to compile
// in C++20.
template <class T>
class Atomic {
 public:
  Atomic() = default;
  LAYERPROF_INLINE constexpr explicit Atomic(T value) noexcept : value_(value) {}

  LAYERPROF_INLINE T load_own() const noexcept { return value_; }
  LAYERPROF_INLINE T load_relaxed() const noexcept { return load<__ATOMIC_RELAXED>(); }
  LAYERPROF_INLINE T load_acquire() const noexcept { return load<__ATOMIC_ACQUIRE>(); }
  LAYERPROF_INLINE void store_relaxed(T value) noexcept {
    __atomic_store(&value_, &value, __ATOMIC_RELAXED);
  }
  LAYERPROF_INLINE void store_release(T value) noexcept {
    __atomic_store(&value_, &value, __ATOMIC_RELEASE);
  }
  LAYERPROF_INLINE T fetch_add(T amount) noexcept {
    return __atomic_fetch_add(&value_, amount, __ATOMIC_ACQ_REL);
  }
  LAYERPROF_INLINE bool compare_exchange(T& expected, T desired) noexcept {
    return __atomic_compare_exchange_n(&value_, &expected, desired, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
  }

 private:
  template <int Order>
  LAYERPROF_INLINE T load() const noexcept {
    T value;
    __atomic_load(&value_, &value, Order);
    return value;
  }

  static constexpr std::size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T* too
  alignas(size) T value_;                         // i386 aligns 64-bit integers to 4
};

#else

template <class T>
class Atomic {
 public:
  Atomic() = default;
  constexpr explicit Atomic(T value) noexcept : value_(value) {}

  T load_own() const noexcept { return load_relaxed(); }
  T load_relaxed() const noexcept { return value_.load(std::memory_order_relaxed); }
  T load_acquire() const noexcept { return value_.load(std::memory_order_acquire); }
  void store_relaxed(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void store_release(T value) noexcept { value_.store(value, std::memory_order_release); }
  T fetch_add(T amount) noexcept { return value_.fetch_add(amount, std::memory_order_acq_rel); }
  bool compare_exchange(T& expected, T desired) noexcept {
    return value_.compare_exchange_strong(expected, desired, std::memory_order_acq_rel);
  }

 private:
  std::atomic<T> value_;
};

#endif

// Holds a plain struct as atomic words. A read during a write can mix the old and new values, so
// the reader must detect that itself, as with a sequence number.
template <class T>
class AtomicWords {
 public:
  LAYERPROF_PER_BUILD void store_release(const T& value) noexcept {
    for (std::size_t i = 0; i < word_count; ++i) words_[i].store_release(word_of(value, i));
  }
  LAYERPROF_PER_BUILD T load_acquire() const noexcept {
    std::uint64_t words[word_count];
    for (std::size_t i = 0; i < word_count; ++i) words[i] = words_[i].load_acquire();
    return bit_cast<T>(words);
  }

 private:
  static constexpr std::size_t word_count = sizeof(T) / sizeof(std::uint64_t);
  Atomic<std::uint64_t> words_[word_count];
};

LAYERPROF_DETAIL_END
