// The process's registry and the calling thread's recorder, which the macros use.
#pragma once

#include "layerprof/hosted/registry.hpp"
#include "layerprof/os/process_slot.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each module has its own, and they all come to point at the same recorder. It is constant-
// initialised and has no destructor, so it works before main and after it.
LAYERPROF_PER_MODULE inline thread_local Recorder* this_thread_recorder = nullptr;

// A module takes up the registry as it loads, so that the rows outlast the module that made them
// even if this one has recorded nothing yet.
template <class Lazy>
struct LAYERPROF_PER_MODULE JoinOnLoad {
  static bool join() noexcept {
    void* registry = find_process_pointer();
    return registry != nullptr && share_process_pointer(registry) != nullptr;
  }
  static inline const bool joined = join();
};

// One mapping holds it and its first memory, so that it is either whole or not there at all.
LAYERPROF_LAZY
void* create_process_registry() noexcept {
  auto* pages = static_cast<char*>(map_pages(MemorySource::chunk_bytes));
  if (pages == nullptr) return nullptr;
  auto* registry =
      new (pages) Registry(pages + sizeof(Registry), MemorySource::chunk_bytes - sizeof(Registry),
                           {}, MemorySource::Growth::from_system);
  registry->session().first_process_id = this_thread_identity().process_id;
  return registry;
}

LAYERPROF_LAZY
void* find_or_create_process_registry() noexcept {
  if (void* found = find_process_pointer()) return share_process_pointer(found);
  const bool is_anchored = needs_anchor();
  if (void* found = is_anchored ? find_anchor() : nullptr) return share_process_pointer(found);

  void* created = create_process_registry();
  if (created == nullptr) return nullptr;
  void* shared = share_process_pointer(created);
  if (is_anchored && shared == created) leave_anchor(created);
  return shared;
}

// Created at first use. Null if memory has run out.
LAYERPROF_LAZY
LAYERPROF_NOINLINE Registry* process_registry() noexcept {
  void* registry = module_slot.load_acquire();  // pairs with share_process_pointer
  static_cast<void>(&JoinOnLoad<Lazy>::joined);
  if (registry == nullptr) registry = find_or_create_process_registry();
  return static_cast<Registry*>(registry);
}

// Null if memory has run out.
LAYERPROF_LAZY
LAYERPROF_NOINLINE Recorder* attach_this_thread() noexcept {
  if (this_thread_recorder == nullptr) {
    Registry* registry = process_registry();
    if (registry != nullptr) this_thread_recorder = registry->recorder_for(this_thread_identity());
  }
  return this_thread_recorder;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
