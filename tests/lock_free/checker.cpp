#include "checker.hpp"

#include <relacy/relacy.hpp>

// Its macros would rewrite placement new and deleted functions.
#undef new
#undef delete

namespace checker {

struct Word::Cell {
  rl::atomic<std::uint64_t> value;
  Cell* earlier = nullptr;
};

namespace {

// Relacy replaces the global pair with inline functions. Unless both are emitted, only one is.
[[gnu::used]] void* (*const relacy_new)(std::size_t) = ::operator new;
[[gnu::used]] void (*const relacy_delete)(void*) = ::operator delete;

// Relacy constructs it, with no arguments.
class Suite : public rl::test_suite<Suite, thread_count> {
 public:
  static inline Scenario* (*create)() = nullptr;
  static inline Options options;
  static inline Suite* running = nullptr;

  void before() {
    running = this;
    thaw_.init(false, 0, thread_count, RL_INFO);
    scenario_ = create();
    accesses_before_freeze_ = rl::rand(400);
  }

  void thread(unsigned index) {
    is_about_to_freeze_ |= index == options.frozen;
    scenario_->run(index);
    if (index == options.frozen) is_about_to_freeze_ = false;
    if (index == options.frozen) return;
    unsigned earlier_count = 0;
    thaw_.post(1, earlier_count, RL_INFO);
  }

  void after() {
    scenario_->finish();
    delete scenario_;
    while (last_cell_ != nullptr) delete std::exchange(last_cell_, last_cell_->earlier);
    thaw_.deinit(RL_INFO);
  }

  Word::Cell* add_cell() {
    auto* cell = new Word::Cell;
    cell->earlier = std::exchange(last_cell_, cell);
    return cell;
  }

  // The order for an access, which is also where a thread freezes.
  rl::memory_order begin_access(rl::memory_order order, const Site& site) {
    if (is_about_to_freeze_ && this_thread() == options.frozen && accesses_before_freeze_-- == 0) {
      for (unsigned others = 1; others < thread_count; ++others) thaw_.wait(false, false, RL_INFO);
    }
    return is_weakened(site) ? rl::mo_relaxed : order;
  }

 private:
  static bool is_weakened(const Site& site) {
    const Site& weakened = options.weakened;
    const std::size_t size = std::strlen(weakened.function);
    return size != 0 && site.access == weakened.access &&
           std::strcspn(site.function, "<") == size &&  // g++ adds a template's arguments
           std::strncmp(site.function, weakened.function, size) == 0 &&
           (std::strstr(site.file, weakened.file) != nullptr ||
            std::strstr(site.file, "single_include") != nullptr);  // which has all the files
  }

  Scenario* scenario_ = nullptr;
  Word::Cell* last_cell_ = nullptr;
  rl::semaphore<Suite> thaw_;
  bool is_about_to_freeze_ = false;
  unsigned accesses_before_freeze_ = 0;
};

rl::debug_info info_of(const Site& site) { return {site.function, site.file, 0}; }

}  // namespace

std::string failure_of(Scenario* (*create)(), const Options& options) {
  Suite::create = create;
  Suite::options = options;
  rl::ostringstream output;
  rl::test_params params;
  params.iteration_count = options.interleavings;
  params.execution_depth_limit = 30'000;  // more accesses than this are a thread that spins
  params.output_stream = params.progress_stream = &output;
  if (rl::simulate<Suite>(params)) return {};
  const rl::string account = output.str();
  return {account.begin(), account.end()};
}

void require(bool condition, const char* file, unsigned line) {
  if (!condition) rl::ctx().fail_test("", rl::test_result_user_assert_failed, {"", file, line});
}

unsigned this_thread() { return rl::thread_index(); }

// layerprof's few globals are built before any simulation, and read as 0.
Word::Word(std::uint64_t value) {
  if (Suite::running == nullptr) return;
  cell_ = Suite::running->add_cell();
  cell_->value.store(value, rl::mo_relaxed, RL_INFO);
}

std::uint64_t Word::load(bool is_ordered, const Site& site) const {
  if (cell_ == nullptr) return 0;
  const rl::memory_order order = is_ordered ? rl::mo_acquire : rl::mo_relaxed;
  return cell_->value.load(Suite::running->begin_access(order, site), info_of(site));
}

void Word::store(std::uint64_t value, bool is_ordered, const Site& site) {
  const rl::memory_order order = is_ordered ? rl::mo_release : rl::mo_relaxed;
  cell_->value.store(value, Suite::running->begin_access(order, site), info_of(site));
}

std::uint64_t Word::fetch_add(std::uint64_t amount, const Site& site) {
  const rl::memory_order order = Suite::running->begin_access(rl::mo_acq_rel, site);
  return cell_->value.fetch_add(amount, order, info_of(site));
}

bool Word::compare_exchange(std::uint64_t& expected, std::uint64_t desired, const Site& site) {
  const rl::memory_order order = Suite::running->begin_access(rl::mo_acq_rel, site);
  return cell_->value.compare_exchange_strong(expected, desired, order, info_of(site));
}

}  // namespace checker
