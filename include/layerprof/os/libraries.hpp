// Shared libraries that are loaded at run time, and never unloaded. It works only on Linux.
#pragma once

#include "layerprof/base/arithmetic.hpp"
#include "layerprof/os/libc.hpp"

#if LAYERPROF_LINUX && defined(__ELF__)
#include <dlfcn.h>
#include <sys/auxv.h>
#endif

LAYERPROF_INTERNAL_BEGIN

#if LAYERPROF_LINUX && defined(__ELF__)

// Weak references link nothing: glibc before 2.34 has these in libdl, and a static program has no
// use for them. A program's own calls of the same functions stay strong.
extern "C" {
static decltype(::dlopen) layerprof_dlopen __attribute__((weakref("dlopen")));
static decltype(::dlsym) layerprof_dlsym __attribute__((weakref("dlsym")));
static decltype(::dladdr) layerprof_dladdr __attribute__((weakref("dladdr")));
}

inline bool can_load_libraries() noexcept {
  return layerprof_dlopen != nullptr && layerprof_dlsym != nullptr && layerprof_dladdr != nullptr;
}

// These need can_load_libraries(), and give null for what is not there.
inline void* load_library(const char* path) noexcept {
  return layerprof_dlopen(path, RTLD_LAZY | RTLD_NODELETE);
}
inline void* loaded_library(const char* name) noexcept {
  return layerprof_dlopen(name, RTLD_LAZY | RTLD_NODELETE | RTLD_NOLOAD);
}
inline void* symbol_in(void* library, const char* name) noexcept {
  return layerprof_dlsym(library, name);
}

// The file of the module that holds an address. Empty if there is none.
inline const char* module_path_at(const void* address) noexcept {
  Dl_info found{};
  return layerprof_dladdr(address, &found) != 0 && found.dli_fname != nullptr ? found.dli_fname
                                                                              : "";
}

// The path by which the program, or its script, was started, with any links left in it.
inline const char* started_path() noexcept {
  const char* path = bit_cast<const char*>(::getauxval(AT_EXECFN));
  return path == nullptr ? "" : path;
}

#else

inline bool can_load_libraries() noexcept { return false; }
inline void* load_library(const char* /*path*/) noexcept { return nullptr; }
inline void* loaded_library(const char* /*name*/) noexcept { return nullptr; }
inline void* symbol_in(void* /*library*/, const char* /*name*/) noexcept { return nullptr; }
inline const char* module_path_at(const void* /*address*/) noexcept { return ""; }
inline const char* started_path() noexcept { return ""; }

#endif

LAYERPROF_INTERNAL_END
