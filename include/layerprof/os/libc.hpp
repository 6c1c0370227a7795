// The few C library functions that recording calls.
//
// On Linux they are declared here under names of their own. Their headers would add a third to
// scope.hpp's compile time, and put names such as `read`, `link` and `pause` into every kernel
// file.
#pragma once

#include "layerprof/base/compiler.hpp"

#if !LAYERPROF_BARE_METAL && defined(__linux__) && defined(__GNUC__)
#define LAYERPROF_LINUX 1
#if __has_include(<asm/unistd.h>)
#include <asm/unistd.h>  // the numbers alone, without 2,000 lines of aliases
#else
#include <sys/syscall.h>
#endif
#else
#define LAYERPROF_LINUX 0
#include <cstdlib>
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

#if LAYERPROF_LINUX

#define LAYERPROF_FROM_LIBC extern "C" __attribute__((visibility("default")))
LAYERPROF_FROM_LIBC long layerprof_syscall(long number, ...) noexcept __asm__("syscall");
LAYERPROF_FROM_LIBC char* layerprof_getenv(const char* name) noexcept __asm__("getenv");

#else

inline const char* layerprof_getenv(const char* name) noexcept { return std::getenv(name); }

#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
