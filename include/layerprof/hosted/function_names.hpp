// What is known of each instrumented function, by its address. Lock-free.
#pragma once

#include <cstdlib>
#include <initializer_list>

#include "layerprof/base/numbers.hpp"
#include "layerprof/base/utf8.hpp"
#include "layerprof/hosted/process.hpp"
#include "layerprof/os/symbols.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Function {
  std::uintptr_t address;
  std::size_t size_bytes;  // 0 if it is not known
  const Name* name;        // null if it is not to be recorded
  const Function* next;
};

// Those of the standard library, of layerprof, and of the compiler's own making.
LAYERPROF_LAZY
bool is_left_out(const char* mangled) noexcept {
  const auto starts_with = [](const char* text, const char* start) {
    return std::strncmp(text, start, std::strlen(start)) == 0;
  };
  bool is_found = false;
  for (const char* start : {"_GLOBAL__", "__cxx_global", "__clang_", "__tls_init",
                            "_Z41__static_init", "_ZTW", "_ZnwmPv", "_ZdlPvS_"})
    is_found |= starts_with(mangled, start);
  if (is_found || !starts_with(mangled, "_Z")) return is_found;
  // Past the marks for a local, internal, nested or qualified name comes its outermost namespace.
  const char* outermost = mangled + std::strspn(mangled + 2, "ZLNKVRO") + 2;
  return starts_with(outermost, "S") || starts_with(outermost, "9__gnu_cxx") ||
         starts_with(outermost, "9layerprof");
}

// One with no symbol is "libnet.so+0x1a40", which addr2line can name from a copy that has them.
LAYERPROF_LAZY
const Name* name_of(const Symbol& symbol, Registry& registry) noexcept {
  if (symbol.name != nullptr) {
    char* plain = demangled(symbol.name);
    const Name* name = registry.intern(plain != nullptr ? plain : symbol.name);
    std::free(plain);
    return name;
  }
  char text[128];
  const char* slash = std::strrchr(symbol.module, '/');
  char* end =
      write_text(text, utf8_prefix(text_of(slash == nullptr ? symbol.module : slash + 1), 100));
  end = write_text(end, text_of(end == text ? "0x" : "+0x"));
  int digits = 1;
  while (digits < 16 && std::uint64_t{symbol.offset} >> 4 * digits != 0) ++digits;
  while (digits-- > 0)
    *end++ = hex_digit(static_cast<char32_t>(std::uint64_t{symbol.offset} >> 4 * digits), 0);
  return registry.intern(hashed({text, static_cast<std::size_t>(end - text)}));
}

template <class Lazy = void>
class LAYERPROF_PER_MODULE FunctionNames {
 public:
  // Null if memory has run out.
  LAYERPROF_INLINE static const Function* find(std::uintptr_t address) noexcept {
    Atomic<const Function*>& bucket = buckets[(address >> 4) % bucket_count];
    const Function* function = bucket.load_acquire();  // pairs with add
    while (function != nullptr && function->address != address) function = function->next;
    return LAYERPROF_LIKELY(function != nullptr) ? function : add(address, bucket);
  }

 private:
  static constexpr std::size_t bucket_count = 8192;

  // Two threads may each add the same one, which does no harm.
  LAYERPROF_NOINLINE static const Function* add(std::uintptr_t address,
                                                Atomic<const Function*>& bucket) noexcept {
    const ErrnoGuard errno_guard;
    Registry* registry = process_registry();
    auto* function = registry == nullptr ? nullptr : registry->memory().create<Function>();
    if (function == nullptr) return nullptr;
    registry->hides_reports().store_relaxed(true);
    const Symbol symbol = symbol_at(address, registry->memory());
    const bool is_recorded = symbol.name == nullptr || !is_left_out(symbol.name);
    *function = {address, symbol.size_bytes, is_recorded ? name_of(symbol, *registry) : nullptr,
                 nullptr};
    while (!bucket.compare_exchange(function->next, function)) {
    }
    return function;
  }

  static inline Atomic<const Function*> buckets[bucket_count];
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
