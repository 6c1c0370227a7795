// Exceptions, in builds with and without them.
#pragma once

#include <cstdlib>
#include <new>

#include "layerprof/base/compiler.hpp"

LAYERPROF_INTERNAL_BEGIN

// Runs work() where the host must not see an exception, as in a destructor. Returns false if it
// threw, which happens only when memory runs out.
template <class Work>
bool completes(Work work) noexcept {
#if LAYERPROF_HAS_EXCEPTIONS
  try {
    work();
  } catch (...) {
    return false;
  }
#else
  work();
#endif
  return true;
}

[[noreturn]] inline void throw_bad_alloc() {
#if LAYERPROF_HAS_EXCEPTIONS
  throw std::bad_alloc();
#else
  std::abort();
#endif
}

LAYERPROF_INTERNAL_END
