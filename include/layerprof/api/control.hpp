// The public functions that control recording, and those that follow the host's memory.
#pragma once

#include "layerprof/api/label.hpp"

LAYERPROF_NAMESPACE_BEGIN
inline namespace LAYERPROF_MODE {

// Pauses or resumes all threads. Scopes that are open finish as they began.
LAYERPROF_INLINE void set_recording([[maybe_unused]] bool on) noexcept {
  if constexpr (LAYERPROF_ENABLED) detail::switch_recording(on);
}

// Forgets all that has been recorded, on all threads, along with the scopes that are open.
LAYERPROF_INLINE void reset() noexcept {
  if constexpr (LAYERPROF_ENABLED) detail::reset_profile();
}

// For a thread with a deadline: takes the memory and the page faults of its recording now.
LAYERPROF_INLINE void prepare_thread() noexcept {
  if constexpr (LAYERPROF_ENABLED) detail::prepare_this_thread();
}

// Names the calling thread in reports and traces: a string, a Label or indexed("worker", i).
template <class Name>
LAYERPROF_INLINE void set_thread_name([[maybe_unused]] const Name& name) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    static_assert(!detail::is_numbered<Name>, "A thread has no position. Use indexed(name, i).");
    using detail::name_form;
    const auto form = name_form(detail::Preferred{}, name);
    detail::name_this_thread(form.spell(), detail::index_of(form));
  }
}

// A pool is any name, such as "host" or "arena"; a Label is the quickest. Call record_free() before
// the memory is given back, as another thread may get the same address at once.
template <class Name>
LAYERPROF_INLINE void record_allocation([[maybe_unused]] const Name& pool,
                                        [[maybe_unused]] const void* address,
                                        [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED)
    detail::add_allocation(detail::pool_name(detail::plain_name_form(pool)), address, size_bytes);
}

template <class Name>
LAYERPROF_INLINE void record_free([[maybe_unused]] const Name& pool,
                                  [[maybe_unused]] const void* address) noexcept {
  if constexpr (LAYERPROF_ENABLED)
    detail::add_free(detail::pool_name(detail::plain_name_form(pool)), address);
}

// These two are for an allocator that knows how much it frees, such as an arena that is emptied at
// once.
template <class Name>
LAYERPROF_INLINE void record_allocated_bytes([[maybe_unused]] const Name& pool,
                                             [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED)
    detail::add_allocated_bytes(detail::pool_name(detail::plain_name_form(pool)), size_bytes);
}

template <class Name>
LAYERPROF_INLINE void record_freed_bytes([[maybe_unused]] const Name& pool,
                                         [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED)
    detail::add_freed_bytes(detail::pool_name(detail::plain_name_form(pool)), size_bytes);
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
