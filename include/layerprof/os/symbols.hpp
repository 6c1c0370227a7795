// Names a function by its address, from the symbol table in its module's file. Unlike dladdr(),
// this finds static functions and needs no -rdynamic.
#pragma once

#include "layerprof/base/text.hpp"
#include "layerprof/os/libc.hpp"
#include "layerprof/os/memory.hpp"
#include "layerprof/os/process_slot.hpp"

LAYERPROF_INTERNAL_BEGIN

struct Symbol {
  const char* name = nullptr;  // mangled; null if there is none
  std::size_t size_bytes = 0;
  const char* module = "";  // its path; empty for the program
  std::uintptr_t offset = 0;
};

#if LAYERPROF_LINUX && defined(__ELF__) && UINTPTR_MAX > UINT32_MAX

LAYERPROF_FROM_LIBC char* layerprof_demangle(const char* name, char* out, std::size_t* size,
                                             int* status) noexcept __asm__("__cxa_demangle");

namespace elf {

struct FileHeader {
  char identity[16];
  std::uint16_t type, machine;
  std::uint32_t version;
  std::uint64_t entry, segments_offset, sections_offset;
  std::uint32_t flags;
  std::uint16_t header_bytes, segment_bytes, segment_count, section_bytes, section_count,
      names_section;
};

struct Section {
  std::uint32_t name, type;
  std::uint64_t flags, address, offset, size_bytes;
  std::uint32_t link, info;
  std::uint64_t alignment, entry_bytes;
};

struct SymbolEntry {
  std::uint32_t name;
  std::uint8_t info, other;
  std::uint16_t section;
  std::uint64_t address, size_bytes;
};

}  // namespace elf

// A hash table of one module's functions, by address. The module's file stays mapped, because the
// names point into it.
class SymbolTable {
 public:
  SymbolTable(const elf::Module& module, MemorySource& memory) noexcept : base(module.base) {
    constexpr std::uint32_t all_symbols = 2;
    constexpr std::uint32_t exported_symbols = 11;
    const Text file = mapped(module.path[0] == '\0' ? "/proc/self/exe" : module.path);
    if (!index(file, all_symbols, memory)) index(file, exported_symbols, memory);
  }

  const elf::SymbolEntry* find(std::uintptr_t offset) const noexcept {
    return slots_ == nullptr ? nullptr : *slot_for(offset);
  }
  const char* name_of(const elf::SymbolEntry& entry) const noexcept { return names_ + entry.name; }

  const std::uintptr_t base;
  const SymbolTable* next = nullptr;

 private:
  // Maps a whole file for reading. Empty on failure.
  static Text mapped(const char* path) noexcept {
    constexpr long close_on_exec = 02000000;
    constexpr long from_end = 2;
    const long file = layerprof_syscall(__NR_openat, -100L, path, close_on_exec);  // AT_FDCWD
    if (file < 0) return {};
    const auto size = static_cast<std::size_t>(layerprof_syscall(__NR_lseek, file, 0L, from_end));
    void* bytes = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, static_cast<int>(file), 0);
    layerprof_syscall(__NR_close, file);
    return bytes == MAP_FAILED
               ? Text{}
               : Text{static_cast<const char*>(bytes), size};  // NOLINT(performance-no-int-to-ptr)
  }

  // The array at `offset` in the file, or null unless it is aligned and wholly inside.
  template <class T>
  static const T* array_in(Text file, std::uint64_t offset, std::uint64_t count) noexcept {
    const bool fits = offset <= file.size && count <= (file.size - offset) / sizeof(T) &&
                      offset % alignof(T) == 0;
    return fits ? static_cast<const T*>(static_cast<const void*>(file.data + offset)) : nullptr;
  }

  bool index(Text file, std::uint32_t section_type, MemorySource& memory) noexcept {
    const auto* header = array_in<elf::FileHeader>(file, 0, 1);
    const auto* sections = header == nullptr ? nullptr
                                             : array_in<elf::Section>(file, header->sections_offset,
                                                                      header->section_count);
    for (std::size_t i = 0; sections != nullptr && i < header->section_count; ++i) {
      if (sections[i].type == section_type && sections[i].link < header->section_count)
        return index(file, sections[i], sections[sections[i].link], memory);
    }
    return false;
  }

  bool index(Text file, const elf::Section& symbols, const elf::Section& names,
             MemorySource& memory) noexcept {
    const std::size_t count = symbols.size_bytes / sizeof(elf::SymbolEntry);
    const auto* entries = array_in<elf::SymbolEntry>(file, symbols.offset, count);
    names_ = array_in<char>(file, names.offset, names.size_bytes);
    if (entries == nullptr || names_ == nullptr || names.size_bytes == 0 ||
        names_[names.size_bytes - 1] != '\0')
      return false;

    slot_count_ = 2 * count + 1;
    slots_ = memory.create_array<const elf::SymbolEntry*>(slot_count_);
    constexpr int function = 2;
    for (const elf::SymbolEntry* entry = entries; slots_ != nullptr && entry != entries + count;
         ++entry) {
      if (entry->info % 16 == function && entry->name < names.size_bytes)
        *slot_for(entry->address) = entry;
    }
    return true;
  }

  const elf::SymbolEntry** slot_for(std::uint64_t address) const noexcept {
    std::size_t slot = mix(address) % slot_count_;
    while (slots_[slot] != nullptr && slots_[slot]->address != address)
      slot = (slot + 1) % slot_count_;
    return slots_ + slot;
  }

  const elf::SymbolEntry** slots_ = nullptr;
  std::size_t slot_count_ = 0;
  const char* names_ = nullptr;
};

// The loaded module that contains the address. Its path is null if there is none.
inline elf::Module module_at(std::uintptr_t address) noexcept {
  struct Search {
    std::uintptr_t address;
    elf::Module found;
  } search{address, {}};
  const auto visit = [](elf::Module* module, std::size_t /*size*/, void* context) {
    constexpr std::uint32_t loaded = 1;
    auto& wanted = *static_cast<Search*>(context);
    for (const elf::Segment* segment = module->segments;
         segment != module->segments + module->segment_count; ++segment) {
      if (segment->type == loaded &&
          wanted.address - module->base - segment->address < segment->memory_bytes)
        wanted.found = {module->base, module->path != nullptr ? module->path : "", nullptr, 0};
    }
    return wanted.found.path == nullptr ? 0 : 1;
  };
  elf::layerprof_for_each_module(visit, &search);
  return search.found;
}

// Reads a module's symbols at its first use. Threads that reach a new module together each read it,
// so that none waits.
LAYERPROF_PER_MODULE inline Symbol symbol_at(std::uintptr_t address,
                                             MemorySource& memory) noexcept {
  static Atomic<const SymbolTable*> first_table{nullptr};
  const elf::Module module = module_at(address);
  if (module.path == nullptr) return {nullptr, 0, "", address};

  const SymbolTable* table = first_table.load_acquire();  // pairs with the exchange below
  while (table != nullptr && table->base != module.base) table = table->next;
  if (table == nullptr) {
    auto* created = memory.create<SymbolTable>(module, memory);
    while (created != nullptr && !first_table.compare_exchange(created->next, created)) {
    }
    table = created;
  }
  const std::uintptr_t offset = address - module.base;
  const elf::SymbolEntry* entry = table == nullptr ? nullptr : table->find(offset);
  if (entry == nullptr) return {nullptr, 0, module.path, offset};
  return {table->name_of(*entry), entry->size_bytes, module.path, offset};
}

// The demangled name, which the caller must free(). Null if the name is not mangled.
inline char* demangled(const char* name) noexcept {
  return std::strncmp(name, "_Z", 2) == 0 ? layerprof_demangle(name, nullptr, nullptr, nullptr)
                                          : nullptr;
}

#else

inline Symbol symbol_at(std::uintptr_t address, MemorySource& /*memory*/) noexcept {
  return {nullptr, 0, "", address};
}
inline char* demangled(const char* /*name*/) noexcept { return nullptr; }

#endif

LAYERPROF_INTERNAL_END
