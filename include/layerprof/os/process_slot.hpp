// One pointer for the whole process, whatever its modules' visibility and however they are loaded.
//
// An inline variable would split under hidden visibility or RTLD_LOCAL. So each module has a slot
// of its own and an ELF note that leads to it, and the pointer is written to the slots of all
// loaded modules. It then lasts for as long as any of them does.
#pragma once

#include "layerprof/base/atomic.hpp"
#include "layerprof/os/errno_guard.hpp"
#include "layerprof/os/windows_process.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

using ModuleSlot = Atomic<void*>;

#if defined(__ELF__) && defined(__GNUC__)

// The note's name and the slot's symbol. It holds the layout, so other layouts are passed over.
#define LAYERPROF_SLOT_NAME "layerprof_" LAYERPROF_STRING(LAYERPROF_LAYOUT)

LAYERPROF_PER_MODULE extern ModuleSlot module_slot __asm__(LAYERPROF_SLOT_NAME);

// The little that is needed of <link.h>, which would bring 3,800 macros into the user's file.
namespace elf {

struct Segment {
#if UINTPTR_MAX > UINT32_MAX
  std::uint32_t type, flags;
  std::uintptr_t offset, address, physical_address, file_bytes, memory_bytes, alignment;
#else
  std::uintptr_t type, offset, address, physical_address, file_bytes, memory_bytes, flags,
      alignment;
#endif
};

struct Module {
  std::uintptr_t base;
  const char* path;
  const Segment* segments;
  std::uint16_t segment_count;
};

struct NoteHeader {
  std::uint32_t name_bytes, payload_bytes, type;
};

constexpr std::uint32_t note_segment = 4;

extern "C" __attribute__((visibility("default"))) int layerprof_for_each_module(
    int (*visit)(Module*, std::size_t, void*), void* context) __asm__("dl_iterate_phdr");

LAYERPROF_LAZY
ModuleSlot* slot_in(const Module& module, const Segment& notes) noexcept {
  const std::size_t unit = notes.alignment == 8 ? 8 : 4;
  const auto padded = [unit](std::size_t bytes) { return (bytes + unit - 1) / unit * unit; };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
  auto* start = reinterpret_cast<char*>(module.base + notes.address);

  for (std::size_t at = 0; at + sizeof(NoteHeader) <= notes.memory_bytes;) {
    NoteHeader header{};
    std::memcpy(&header, start + at, sizeof header);
    const char* name = start + at + sizeof header;
    const std::size_t payload_at = at + padded(sizeof header + header.name_bytes);
    at = payload_at + padded(header.payload_bytes);
    if (at <= notes.memory_bytes && header.name_bytes == sizeof LAYERPROF_SLOT_NAME &&
        std::memcmp(name, LAYERPROF_SLOT_NAME, sizeof LAYERPROF_SLOT_NAME) == 0) {
      std::int32_t distance = 0;
      std::memcpy(&distance, start + payload_at, sizeof distance);
      return static_cast<ModuleSlot*>(static_cast<void*>(start + payload_at + distance));
    }
  }
  return nullptr;
}

LAYERPROF_LAZY
ModuleSlot* slot_in(const Module& module) noexcept {
  ModuleSlot* slot = nullptr;
  for (std::size_t i = 0; i < module.segment_count && slot == nullptr; ++i) {
    if (module.segments[i].type == note_segment) slot = slot_in(module, module.segments[i]);
  }
  return slot;
}

}  // namespace elf

// Calls visit(slot) for each loaded module that has one, in load order.
template <class Visit>
LAYERPROF_NOINLINE void for_each_module_slot(Visit visit) noexcept {
  // Defines the slot and its note, once in each module. The note holds a distance, not an address,
  // because it is read-only and cannot be relocated.
  // clang-format off
  __asm__ volatile(
      ".ifndef " LAYERPROF_SLOT_NAME "\n"
      ".pushsection .bss." LAYERPROF_SLOT_NAME ",\"awG\",%nobits," LAYERPROF_SLOT_NAME ",comdat\n"
      ".weak " LAYERPROF_SLOT_NAME "\n"
      ".hidden " LAYERPROF_SLOT_NAME "\n"
      ".balign 8\n"
      LAYERPROF_SLOT_NAME ": .zero 8\n"
      ".popsection\n"
      ".pushsection .note.layerprof,\"aG\",%note," LAYERPROF_SLOT_NAME ",comdat\n"
      ".balign 4\n"
      ".long 9992f - 9991f, 4, 0x4C50\n"
      "9991: .asciz \"" LAYERPROF_SLOT_NAME "\"\n"
      "9992: .balign 4\n"
      ".long " LAYERPROF_SLOT_NAME " - .\n"
      ".popsection\n"
      ".endif");
  // clang-format on

  const ErrnoGuard errno_guard;
  const auto visit_module = [](elf::Module* module, std::size_t /*size*/, void* context) {
    if (ModuleSlot* slot = elf::slot_in(*module)) (*static_cast<Visit*>(context))(*slot);
    return 0;
  };
  elf::layerprof_for_each_module(visit_module, &visit);
  visit(module_slot);  // in case a linker script dropped the note
}

#else

inline ModuleSlot module_slot{nullptr};

template <class Visit>
void for_each_module_slot(Visit visit) noexcept {
#if LAYERPROF_WINDOWS
  visit(process_page().pointer);
#endif
  visit(module_slot);
}

#endif

// The process's pointer, or null if no module has one yet.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void* find_process_pointer() noexcept {
  // The search takes the loader's lock, which a fork can leave held for good.
  void* found = module_slot.load_acquire();  // pairs with share_process_pointer
  if (found != nullptr) return found;
  for_each_module_slot([&found](ModuleSlot& slot) {
    if (found == nullptr) found = slot.load_acquire();
  });
  return found;
}

// Offers a pointer to every module, and returns the one that they all hold from then on. Of threads
// that offer at once, the one that fills the first module's slot wins.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void* share_process_pointer(void* offer) noexcept {
  for_each_module_slot([&offer](ModuleSlot& slot) {
    void* present = nullptr;
    if (!slot.compare_exchange(present, offer)) offer = present;
  });
  return offer;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
