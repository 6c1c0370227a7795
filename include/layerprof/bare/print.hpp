// print() and save() on bare metal. `write` is bool(const char* text, std::size_t size), and gives
// false if it failed, which ends the output. Any task can call them, and recording goes on.
#pragma once

#include "layerprof/bare/file.hpp"
#include "layerprof/bare/table.hpp"

LAYERPROF_NAMESPACE_BEGIN

inline namespace LAYERPROF_MODE {

// Writes a compact table.
template <class Write>
SaveResult print(Write&& write) noexcept {
  detail::CallbackOf<Write> callback = write;
  detail::CallbackOutput output(callback);
  if constexpr (LAYERPROF_ENABLED) detail::CompactTable(output).write();
  return output.result();
}

// Writes the profile file, for the full reports and the timeline on a PC.
template <class Write>
SaveResult save(Write&& write) noexcept {
  detail::CallbackOf<Write> callback = write;
  detail::CallbackOutput output(callback);
  if constexpr (LAYERPROF_ENABLED) detail::CompactFile(output).write();
  return output.result();
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
