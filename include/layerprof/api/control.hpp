// The public recording functions that are not scopes.
#pragma once

#include "layerprof/hosted/attachment.hpp"
#include "layerprof/site/request.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/bare/label.hpp"
#else
#include "layerprof/api/label.hpp"
#endif

LAYERPROF_NAMESPACE_BEGIN

namespace detail {

template <bool Enabled, class Name>
LAYERPROF_INLINE Label label_of(const Name& name) noexcept {
  if constexpr (std::is_same_v<Name, Label>) {
    return name;
  } else {
    return Label(name, std::bool_constant<Enabled>{});
  }
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Pauses or resumes all threads. Scopes that are open finish as they began.
LAYERPROF_LAZY
void set_recording([[maybe_unused]] bool on) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (detail::Registry* registry = detail::process_registry()) registry->set_recording(on);
  }
}

// Forgets all that has been recorded, on all threads, along with the scopes that are open.
LAYERPROF_LAZY
void reset() noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (detail::Registry* registry = detail::process_registry()) registry->reset();
  }
}

// For a thread with a deadline: takes the memory and the page faults of its trace now.
LAYERPROF_LAZY
void prepare_thread() noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (detail::Recorder* recorder = detail::attach_this_thread()) recorder->prepare();
  }
}

// Names the calling thread in reports and traces: a string, a Label or indexed("worker", i).
template <class Name>
void set_thread_name([[maybe_unused]] const Name& name) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    static_assert(!detail::is_numbered<Name>, "A thread has no position. Use indexed(name, i).");
    using detail::name_form;
    const auto form = name_form(detail::Preferred{}, name);
    detail::Recorder* recorder = detail::attach_this_thread();
    if (recorder != nullptr) recorder->set_thread_name(form.spell(), detail::index_of(form));
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
