// Keeps the process's pointer while no module that has a slot is loaded, as when a host that does
// not use layerprof reloads its only plugin. Without it, each reload would leak a registry.
//
// The anchor is one inaccessible page that spells the pointer in its name, in /proc/self/maps. It
// holds no file descriptor, a forked child inherits it, and exec() drops it.
#pragma once

#include "layerprof/os/libc.hpp"
#include "layerprof/os/memory.hpp"
#include "layerprof/os/process_slot.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

#if LAYERPROF_LINUX && defined(__NR_memfd_create)

// The pointer's hexadecimal digits follow it, as the letters from a to p.
#define LAYERPROF_ANCHOR_NAME LAYERPROF_SLOT_NAME "@"
constexpr std::size_t anchor_digits = 16;

// Whether the program itself has no slot. glibc lists it first and with no path, but not to a
// module that dlmopen() has set apart: that one has a C library of its own, and so a profile too.
LAYERPROF_LAZY
bool needs_anchor() noexcept {
  bool is_needed = false;
  const auto visit_first = [](elf::Module* module, std::size_t /*size*/, void* result) {
    *static_cast<bool*>(result) = module->path[0] == '\0' && elf::slot_in(*module) == nullptr;
    return 1;
  };
  elf::layerprof_for_each_module(visit_first, &is_needed);
  return is_needed;
}

LAYERPROF_LAZY
void leave_anchor(void* pointer) noexcept {
  char name[sizeof LAYERPROF_ANCHOR_NAME + anchor_digits] = LAYERPROF_ANCHOR_NAME;
  auto address = reinterpret_cast<std::uintptr_t>(pointer);
  for (std::size_t i = 0; i < anchor_digits; ++i, address /= 16) {
    name[sizeof name - 2 - i] = static_cast<char>('a' + address % 16);
  }
  const ErrnoGuard errno_guard;
  constexpr long close_on_exec = 1;  // MFD_CLOEXEC
  const long file = layerprof_syscall(__NR_memfd_create, name, close_on_exec);
  if (file < 0) return;
  // NOLINTNEXTLINE(bugprone-unused-return-value): the mapping only has to exist
  static_cast<void>(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, static_cast<int>(file), 0));
  layerprof_syscall(__NR_close, file);
}

// Null if there is none.
LAYERPROF_LAZY
void* find_anchor() noexcept {
  const ErrnoGuard errno_guard;
  constexpr long close_on_exec = 02000000;  // O_RDONLY | O_CLOEXEC
  const long maps = layerprof_syscall(__NR_openat, -1L, "/proc/self/maps", close_on_exec);
  if (maps < 0) return nullptr;

  const char start[] = "/memfd:" LAYERPROF_ANCHOR_NAME;
  constexpr std::size_t start_size = sizeof start - 1;
  std::size_t matched = 0;
  std::uint64_t address = 0;
  char text[1024];
  for (long size = 0; (size = layerprof_syscall(__NR_read, maps, text, sizeof text)) > 0;) {
    for (long i = 0; i < size && matched < start_size + anchor_digits; ++i) {
      if (matched >= start_size) address = address * 16 + static_cast<std::uint64_t>(text[i] - 'a');
      matched = matched >= start_size || text[i] == start[matched] ? matched + 1 : 0;
    }
  }
  layerprof_syscall(__NR_close, maps);
  if (matched != start_size + anchor_digits) return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how it was kept
  return reinterpret_cast<void*>(static_cast<std::uintptr_t>(address));
}

#else

inline bool needs_anchor() noexcept { return false; }
inline void leave_anchor(void* /*pointer*/) noexcept {}
inline void* find_anchor() noexcept { return nullptr; }

#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
