// The recorders of all threads and the stores of all writers, in lock-free lists that only grow.
#pragma once

#include "layerprof/base/cold.hpp"
#include "layerprof/hosted/recording/recorder.hpp"
#include "layerprof/site/engine_slot.hpp"

LAYERPROF_COLD_BEGIN

// How the process's modules agree on the outermost session, and reach it.
struct SessionSlot {
  Atomic<std::uint32_t> process_id{0};  // of the process that began it; 0 if there is none
  Atomic<std::uint64_t> lock_holder{0};

  std::uint32_t first_process_id = 0;  // that created the registry, which tells a forked child

  // Each is null while the module that it points into has no use for it.
  Atomic<void (*)(Recorder&)> on_new_thread{nullptr};
  Atomic<void (*)(const char* cause)> save_before_leaving{nullptr};  // for _exit and exec
  Atomic<void (*)()> make_way{nullptr};  // ends a session that `layerprof run` began for a program

  Atomic<const Name*> other_module{nullptr};  // a sentence on one that records apart

  // The lock guards these.
  // With the process's id, these two name a run's file. The second is 0 once a session has
  // reported.
  std::uint64_t first_session_unix_ns = 0;
  std::uint64_t session_unix_ns = 0;
  void (*flush)() = nullptr;
  std::uint32_t last_process_id = 0;  // of the latest forked child that was set apart
};

class Registry;
class AsyncSpans;
struct DeviceFigures;

// How modules that know nothing of CUDA reach those that do.
struct DeviceSlot {
  // Takes what has finished. False while any of the first `awaited` launches has not.
  using Collect = bool (*)(Registry& registry, std::uint64_t awaited);
  static constexpr std::uint64_t only_if_due = UINT64_MAX;  // takes a batch, and waits for no lock

  Atomic<std::uint32_t> process_id{0};  // of the process that began to use a device
  Atomic<bool> is_locked{false};        // keeps the module that `collect` is in from unloading
  Atomic<Collect> collect{nullptr};
  Atomic<void*> state{nullptr};
  Atomic<std::uint64_t> launches{0};
  Atomic<std::uint64_t> collected_launches{0};
  Atomic<const DeviceFigures*> first_device{nullptr};
  Atomic<const Name*> problem{nullptr};  // the latest error

  // For cuda_timing = kernels. The module that these point into is never unloaded.
  Atomic<void*> tracer{nullptr};
  // Waits for those launched so far. The last flush also takes what unfinished work holds back.
  Atomic<void (*)(void* tracer, bool is_last)> flush_kernels{nullptr};
  Atomic<bool> times_kernels{false};            // so that scopes record no events
  Atomic<bool> is_in_driver_start{false};       // the session begins from inside cuInit
  Atomic<const Name*> kernels_remark{nullptr};  // why it fell back, for every report
  Atomic<bool> lacks_kernels{false};            // it fell back while a GPU could be at work
  EpochCount kernel_launches;
  EpochCount recorded_launches;  // of those, the ones for which CUPTI has given a record

  // For each device, as it is first used.
  Atomic<std::uint32_t> max_launches{default_max_launches};
  Atomic<std::uint32_t> max_warp_records{default_max_warp_records};
  static constexpr std::uint32_t default_max_launches = 4096;
  static constexpr std::uint32_t default_max_warp_records = 262'144;
};

class Registry : public SharedState {
 public:
  using SharedState::SharedState;

  // The thread's recorder: the one that another module already gave it, or that of a thread that
  // has ended, or a new one. Null if memory has run out.
  LAYERPROF_NOINLINE Recorder* recorder_for(const ThreadIdentity& thread) noexcept {
    for (Entry* entry = first_entry(); entry != nullptr; entry = entry->next) {
      const std::uint64_t ids = entry->owner_ids.load_acquire();  // pairs with the store below
      if (ids == starting_ids(thread) && thread.thread_id != 0) {
        count(Incident::interrupted);  // by a signal, in this very function
        return nullptr;
      }
      if (is_owned(ids) && thread.continues(entry->owner(ids))) return &entry->recorder;
    }
    Entry* entry = claim_abandoned(thread);
    if (entry == nullptr) entry = add_entry(thread);
    const bool has_started = entry != nullptr && entry->recorder.start_thread(thread);
    if (entry != nullptr) {
      entry->owner_handle.store_relaxed(thread.handle);
      entry->owner_ids.store_release(has_started ? ids_of(thread) : nobody);
    }
    if (!has_started) {
      count(Incident::out_of_memory);
      return nullptr;
    }

    const SystemThreadName name = this_thread_system_name();
    if (name.text[0] != '\0' && !thread.is_main()) {
      entry->recorder.set_thread_name({text_of(name.text), 0}, no_index);
    }
    return &entry->recorder;
  }

  // Null if that thread has none.
  Recorder* recorder_of(const ThreadIdentity& thread) const noexcept {
    Entry* entry = first_entry();
    for (; entry != nullptr; entry = entry->next) {
      const std::uint64_t ids = entry->owner_ids.load_acquire();
      if (is_owned(ids) && thread.continues(entry->owner(ids))) break;
    }
    return entry == nullptr ? nullptr : &entry->recorder;
  }

  // Those of this process's threads, and of some that have ended.
  template <class Visit>
  void for_each_recorder(std::uint32_t process_id, Visit visit) const {
    for (const Entry* entry = first_entry(); entry != nullptr; entry = entry->next) {
      const std::uint64_t ids = entry->owner_ids.load_acquire();
      if (is_owned(ids) && entry->owner(ids).process_id == process_id) visit(entry->recorder);
    }
  }

  void add_store(Store& store) noexcept {
    store.next = first_store_.load_acquire();
    while (!first_store_.compare_exchange(store.next, &store)) {
    }
  }

  template <class Visit>
  void for_each_store(Visit visit) const {
    // Pairs with add_store.
    for (Store* store = first_store_.load_acquire(); store != nullptr; store = store->next) {
      visit(*store);
    }
  }

  void reset() noexcept {
    for_each_store([](Store& store) { store.restart_trace(); });
    for (MemoryPool& pool : pools_) pool.peak_bytes.store_relaxed(pool.used_bytes.load_relaxed());
    start_epoch();
  }

  // These two are 0 until a snapshot has measured them.
  LAYERPROF_INLINE AtomicWords<WarmCosts>& warm_costs() noexcept { return warm_costs_; }
  LAYERPROF_INLINE Atomic<std::uint64_t>& resolution_ticks() noexcept { return resolution_ticks_; }

  LAYERPROF_INLINE SessionSlot& session() noexcept { return session_; }
  LAYERPROF_INLINE EngineSlot& engine() noexcept { return engine_; }
  LAYERPROF_INLINE DeviceSlot& devices() noexcept { return devices_; }
  LAYERPROF_INLINE Atomic<AsyncSpans*>& async_spans() noexcept { return async_spans_; }
  LAYERPROF_INLINE MemoryPool* pools() noexcept { return pools_; }
  LAYERPROF_INLINE AddressTable& addresses() noexcept { return addresses_; }
  LAYERPROF_INLINE Atomic<bool>& hides_reports() noexcept { return hides_reports_; }

 private:
  // A thread's two ids are one word, so that one exchange claims an entry.
  static constexpr std::uint64_t starting_bit = std::uint64_t{1} << 63;
  static constexpr std::uint64_t nobody = UINT64_MAX;

  static std::uint64_t ids_of(const ThreadIdentity& thread) noexcept {
    return std::uint64_t{thread.process_id} << 32 | thread.thread_id;
  }
  static std::uint64_t starting_ids(const ThreadIdentity& thread) noexcept {
    return ids_of(thread) | starting_bit;
  }
  static bool is_owned(std::uint64_t ids) noexcept { return (ids & starting_bit) == 0; }

  struct Entry {
    Entry(SharedState& shared, const ThreadIdentity& thread) noexcept
        : recorder(shared), owner_ids(starting_ids(thread)) {}

    ThreadIdentity owner(std::uint64_t ids) const noexcept {
      return {static_cast<std::uint32_t>(ids >> 32), static_cast<std::uint32_t>(ids),
              owner_handle.load_relaxed()};
    }

    Recorder recorder;
    Atomic<std::uint64_t> owner_ids;
    Atomic<std::uintptr_t> owner_handle{0};
    Entry* next = nullptr;
  };

  Entry* first_entry() const noexcept { return first_.load_acquire(); }  // pairs with add_entry

  Entry* claim_abandoned(const ThreadIdentity& asker) noexcept {
    for (Entry* entry = first_entry(); entry != nullptr; entry = entry->next) {
      std::uint64_t ids = entry->owner_ids.load_acquire();
      const ThreadIdentity last_thread = entry->owner(ids);
      // A signal handler may just have claimed an entry for this same thread.
      const bool is_abandoned = ids == nobody || (is_owned(ids) && !asker.continues(last_thread) &&
                                                  has_ended(last_thread, asker));
      if (is_abandoned && entry->owner_ids.compare_exchange(ids, starting_ids(asker))) return entry;
    }
    return nullptr;
  }

  Entry* add_entry(const ThreadIdentity& thread) noexcept {
    auto* entry = memory().create<Entry>(*this, thread);
    if (entry == nullptr) return nullptr;
    add_store(entry->recorder.store());
    entry->next = first_entry();
    while (!first_.compare_exchange(entry->next, entry)) {
    }
    return entry;
  }

  Atomic<Entry*> first_{nullptr};
  Atomic<Store*> first_store_{nullptr};
  AtomicWords<WarmCosts> warm_costs_ = {};
  Atomic<std::uint64_t> resolution_ticks_{0};
  SessionSlot session_;
  EngineSlot engine_;
  DeviceSlot devices_;
  Atomic<AsyncSpans*> async_spans_{nullptr};
  Atomic<bool> hides_reports_{false};
  AddressTable addresses_;
  MemoryPool pools_[max_pools];
};

inline Registry& registry_of(Recorder& recorder) noexcept {
  return static_cast<Registry&>(recorder.shared());
}

// Has cuda/ read a batch of finished events, unless another thread is at it.
LAYERPROF_NOINLINE inline void collect_between_layers(Recorder& recorder) noexcept {
  recorder.collects_after = nullptr;
  DeviceSlot& slot = registry_of(recorder).devices();
  bool was_locked = false;
  if (!slot.is_locked.compare_exchange(was_locked, true)) return;
  const DeviceSlot::Collect collect = slot.collect.load_acquire();
  if (collect != nullptr) collect(registry_of(recorder), DeviceSlot::only_if_due);
  slot.is_locked.store_release(false);  // pairs with the next to take the lock
}

LAYERPROF_COLD_END
