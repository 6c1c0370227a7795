// Runs scenarios under Relacy, which tries the interleavings and the stale reads that the C++
// memory model allows. Include it before layerprof, whose atomics it replaces.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

namespace checker {

constexpr unsigned thread_count = 3;

// Built anew, inside the simulation, for each interleaving.
struct Scenario {
  virtual ~Scenario() = default;
  virtual void run(unsigned thread) = 0;
  virtual void finish() {}
};

enum class Access { load, store, update };

// The accesses of one kind in one function.
struct Site {
  const char* file = "";
  const char* function = "";
  Access access = Access::load;
};

struct Options {
  unsigned interleavings = 10'000;
  Site weakened{};                 // these are made relaxed
  unsigned frozen = thread_count;  // stops at a random access, until the others have finished
};

// Relacy's account of the failure. Empty if there was none.
std::string failure_of(Scenario* (*create)(), const Options& options);

template <class AnyScenario>
std::string failure_of(const Options& options = {}) {
  return failure_of([]() -> Scenario* { return new AnyScenario; }, options);
}

void require(bool condition, const char* file = __builtin_FILE(), unsigned line = __builtin_LINE());
unsigned this_thread();

// One of Relacy's atomics. It lasts to the end of the interleaving.
class Word {
 public:
  explicit Word(std::uint64_t value);
  std::uint64_t load(bool is_ordered, const Site& site) const;
  void store(std::uint64_t value, bool is_ordered, const Site& site);
  std::uint64_t fetch_add(std::uint64_t amount, const Site& site);
  bool compare_exchange(std::uint64_t& expected, std::uint64_t desired, const Site& site);

  struct Cell;

 private:
  Cell* cell_ = nullptr;
};

#define CALLER const char *file = __builtin_FILE(), const char *function = __builtin_FUNCTION()

template <class T>
class Atomic {
 public:
  Atomic() : word_(0) {}
  explicit Atomic(T value) : word_(bits_of(value)) {}

  T load_own() const { return load_relaxed(); }
  T load_relaxed() const { return value_of(word_.load(false, {})); }
  T load_acquire(CALLER) const {
    return value_of(word_.load(true, {file, function, Access::load}));
  }
  void store_relaxed(T value) { word_.store(bits_of(value), false, {}); }
  void store_release(T value, CALLER) {
    word_.store(bits_of(value), true, {file, function, Access::store});
  }
  T fetch_add(T amount, CALLER) {
    return value_of(word_.fetch_add(bits_of(amount), {file, function, Access::update}));
  }
  bool compare_exchange(T& expected, T desired, CALLER) {
    std::uint64_t found = bits_of(expected);
    const bool is_done =
        word_.compare_exchange(found, bits_of(desired), {file, function, Access::update});
    expected = value_of(found);
    return is_done;
  }

 private:
  static std::uint64_t bits_of(T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T[1]));
    return bits;
  }
  static T value_of(std::uint64_t bits) {
    T value;
    std::memcpy(&value, &bits, sizeof(T[1]));
    return value;
  }

  Word word_;
};

#undef CALLER

}  // namespace checker

#define LAYERPROF_CHECKED_ATOMIC ::checker::Atomic
