// What the DLLs of a Windows process share. Each has its own copy of an inline variable, so they
// meet in a page that is named after the process. It lasts as long as the process does.
#pragma once

#include "layerprof/base/atomic.hpp"
#include "layerprof/os/errno_guard.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

#if LAYERPROF_WINDOWS

struct ProcessPage {
  Atomic<void*> pointer;
  Atomic<Dword> main_thread_id;      // that of the first thread to come here
  Atomic<Dword> serial_slot_plus_1;  // where each thread keeps its serial number
  Atomic<std::uintptr_t> threads_seen;
};

inline ProcessPage* map_process_page() noexcept {
  const ErrnoGuard errno_guard;
  char name[] = "Local\\layerprof_" LAYERPROF_STRING(LAYERPROF_LAYOUT) "_xxxxxxxx";
  Dword id = layerprof_GetCurrentProcessId();
  for (std::size_t i = 0; i < 8; ++i, id /= 16)
    name[sizeof name - 2 - i] = static_cast<char>('a' + id % 16);
  const Handle mapping = layerprof_CreateFileMappingA(
      bit_cast<Handle>(UINTPTR_MAX), nullptr, page_read_write, 0, sizeof(ProcessPage), name);
  constexpr Dword for_writing = 2;
  return mapping == nullptr
             ? nullptr
             : static_cast<ProcessPage*>(layerprof_MapViewOfFile(mapping, for_writing, 0, 0, 0));
}

// If it cannot be mapped, the module has one to itself.
inline ProcessPage& process_page() noexcept {
  static ProcessPage own_page;
  static Atomic<ProcessPage*> known{nullptr};
  ProcessPage* page = known.load_acquire();  // pairs with the exchange below
  if (page != nullptr) return *page;

  ProcessPage* mapped = map_process_page();
  if (mapped == nullptr) mapped = &own_page;
  Dword unset = 0;
  mapped->main_thread_id.compare_exchange(unset, layerprof_GetCurrentThreadId());
  return known.compare_exchange(page, mapped) ? *mapped : *page;
}

// Windows soon gives a thread's id to another, so this is what tells them apart.
inline std::uintptr_t this_thread_serial() noexcept {
  ProcessPage& page = process_page();
  const ErrnoGuard errno_guard;
  Dword unset = 0;
  if (page.serial_slot_plus_1.load_acquire() == 0)
    page.serial_slot_plus_1.compare_exchange(unset, layerprof_TlsAlloc() + 1);
  const Dword slot = page.serial_slot_plus_1.load_acquire() - 1;
  auto serial = bit_cast<std::uintptr_t>(layerprof_TlsGetValue(slot));
  if (serial != 0) return serial;
  serial = page.threads_seen.fetch_add(1) + 1;
  return layerprof_TlsSetValue(slot, bit_cast<void*>(serial)) != 0 ? serial : 0;
}

#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
