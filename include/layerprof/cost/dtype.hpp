// DType: how many bytes an op's elements take.
#pragma once

#include "layerprof/base/count.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Elements are stored in blocks: one float in 4 bytes, or 32 quantised weights and their scale
// in 18.
struct DType {
  std::uint16_t block_bytes = 4;
  std::uint16_t block_elements = 1;
};

namespace detail {

LAYERPROF_INLINE constexpr Tally bytes_of(Tally elements, DType type) noexcept {
  if (LAYERPROF_LIKELY(type.block_elements <= 1)) return elements * type.block_bytes;
  if (elements.value == UINT64_MAX) return elements;  // saturated
  const bool has_partial_block = elements.value % type.block_elements != 0;
  return Tally(elements.value / type.block_elements + (has_partial_block ? 1 : 0)) *
         type.block_bytes;
}

}  // namespace detail

namespace dtype {
constexpr DType f64{8};
constexpr DType f32{4};
constexpr DType f16{2};
constexpr DType bf16{2};
constexpr DType f8{1};
constexpr DType i64{8};
constexpr DType i32{4};
constexpr DType i16{2};
constexpr DType i8{1};
constexpr DType i4{1, 2};
// GGUF's quantised types.
constexpr DType q4_0{18, 32};
constexpr DType q4_1{20, 32};
constexpr DType q5_0{22, 32};
constexpr DType q5_1{24, 32};
constexpr DType q8_0{34, 32};
constexpr DType q2_k{84, 256};
constexpr DType q3_k{110, 256};
constexpr DType q4_k{144, 256};
constexpr DType q5_k{176, 256};
constexpr DType q6_k{210, 256};
}  // namespace dtype

LAYERPROF_NAMESPACE_END
