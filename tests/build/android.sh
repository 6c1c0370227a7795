#!/usr/bin/env bash
# Stand-ins for the ways in which Android's C library differs. None of this runs on Android.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

# Static programs, and all on Android 7.0 to 8.0, list a first module whose name is null.
cat >null_name.cpp <<'CPP'
#include <link.h>
#include <cstring>
#include <layerprof/os/symbols.hpp>

using Visit = int (*)(dl_phdr_info*, std::size_t, void*);
extern "C" int __real_dl_iterate_phdr(Visit visit, void* context);
extern "C" int __wrap_dl_iterate_phdr(Visit visit, void* context) {
  struct Call { Visit visit; void* context; } call{visit, context};
  return __real_dl_iterate_phdr([](dl_phdr_info* module, std::size_t size, void* data) {
    dl_phdr_info copy = *module;
    if (*copy.dlpi_name == '\0') copy.dlpi_name = nullptr;
    return static_cast<Call*>(data)->visit(&copy, size, static_cast<Call*>(data)->context);
  }, &call);
}

extern "C" void some_function() {}
static const bool finds_its_name = [] {
  layerprof::detail::MemorySource memory(nullptr, 0, layerprof::detail::MemorySource::Growth::from_system);
  const auto symbol = layerprof::detail::symbol_at(reinterpret_cast<std::uintptr_t>(some_function), memory);
  return symbol.name != nullptr && std::strcmp(symbol.name, "some_function") == 0 ? true : throw "no name";
}();
CPP
"$compiler" -std=c++17 -I"$root/include" "${strict[@]}" -pthread -Wl,--wrap=dl_iterate_phdr \
  "$here/platform.cpp" null_name.cpp -o program
LAYERPROF_OUT=profile.json ./program 2>report.txt || fail "a module with a null name: $(cat report.txt)"
grep -qF '"macs":42' profile.json || fail "nothing was recorded"

# bionic gained these after API 24.
too_new='aligned_alloc|reallocarray|getrandom|getentropy|memfd_create|timespec_get|pthread_getname_np|posix_spawnp?|glob|statx|renameat2|backtrace|nl_langinfo'
! nm --undefined-only program | grep -wE "$too_new" || fail "Android 7 lacks a function that is called"
