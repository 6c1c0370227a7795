// The C library's heap, for memory with any alignment.
#pragma once

#include <cstdlib>

#include "layerprof/base/linkage.hpp"

#if defined(_WIN32)
#include <malloc.h>
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The size is a multiple of the alignment. Windows cannot give such memory back through free().
#if defined(_WIN32)
inline void* allocate_aligned(std::size_t size_bytes, std::size_t alignment) noexcept {
  return ::_aligned_malloc(size_bytes, alignment);
}
inline void free_aligned(void* memory) noexcept { ::_aligned_free(memory); }
#else
inline void* allocate_aligned(std::size_t size_bytes, std::size_t alignment) noexcept {
  return std::aligned_alloc(alignment, size_bytes);
}
inline void free_aligned(void* memory) noexcept { std::free(memory); }
#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
