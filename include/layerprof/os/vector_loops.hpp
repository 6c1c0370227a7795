// Loops that reach this CPU's peak arithmetic and read rates, for measure_peaks(). The widest that
// the CPU supports are chosen at run time.
//
// They are assembly, so that they depend neither on -march and -ffp-contract nor on <immintrin.h>,
// which takes longer to compile than all of layerprof.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_INTERNAL_BEGIN

struct VectorLoops {
  const char* name = nullptr;  // null if there are none for this CPU
  std::uint64_t flops_per_round = 0;
  void (*compute)(std::uint64_t rounds) = nullptr;
  // The memory is aligned to, and a multiple of, read_block_bytes.
  void (*read)(const char* memory, const char* end) = nullptr;
};

constexpr std::size_t read_block_bytes = 256;

// clang-format off
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__CUDA_ARCH__)

// Twelve independent sums keep two multiply-add units busy despite their latency.
#define LAYERPROF_COMPUTE_LOOP(function, step, finish)                                             \
  LAYERPROF_NOINLINE inline void function(std::uint64_t rounds) noexcept {                         \
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n xorps %%xmm\\n,%%xmm\\n\n .endr\n"        \
                     "1: .irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" step "\n .endr\n dec %0\n jnz 1b\n"   \
                     finish : "+r"(rounds) : : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",       \
                     "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11");                    \
  }
#define LAYERPROF_READ_LOOP(function, offsets, load, finish)                                       \
  LAYERPROF_NOINLINE inline void function(const char* memory, const char* end) noexcept {          \
    __asm__ volatile("1: .irp n," offsets "\n" load "\n .endr\n add $256,%0\n cmp %1,%0\n jb 1b\n" \
                     finish : "+r"(memory) : "r"(end) : "cc", "xmm0", "memory");                   \
  }

LAYERPROF_COMPUTE_LOOP(compute_avx512, "vfmadd231ps %%zmm\\n,%%zmm\\n,%%zmm\\n", "vzeroupper")
LAYERPROF_COMPUTE_LOOP(compute_avx2, "vfmadd231ps %%ymm\\n,%%ymm\\n,%%ymm\\n", "vzeroupper")
LAYERPROF_COMPUTE_LOOP(compute_sse, "mulps %%xmm\\n,%%xmm\\n\n addps %%xmm\\n,%%xmm\\n", "")
LAYERPROF_READ_LOOP(read_avx512, "0,64,128,192", "vmovaps \\n(%0),%%zmm0", "vzeroupper")
LAYERPROF_READ_LOOP(read_avx2, "0,32,64,96,128,160,192,224", "vmovaps \\n(%0),%%ymm0", "vzeroupper")
LAYERPROF_READ_LOOP(read_sse, "0,16,32,48,64,80,96,112,128,144,160,176,192,208,224,240", "movaps \\n(%0),%%xmm0", "")
#undef LAYERPROF_COMPUTE_LOOP
#undef LAYERPROF_READ_LOOP
// clang-format on

inline VectorLoops vector_loops() noexcept {
  constexpr std::uint64_t flops_per_lane = 12 * std::uint64_t{2};
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f"))
    return {"AVX-512", 16 * flops_per_lane, compute_avx512, read_avx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return {"AVX2", 8 * flops_per_lane, compute_avx2, read_avx2};
  return {"SSE2", 4 * flops_per_lane, compute_sse, read_sse};
}

// clang-format off
#elif defined(__GNUC__) && defined(__aarch64__) && !defined(__CUDA_ARCH__)

// Sixteen independent sums keep four multiply-add units busy despite their latency.
LAYERPROF_NOINLINE inline void compute_neon(std::uint64_t rounds) noexcept {
  __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n movi v\\n\\().4s,#0\n .endr\n"
                   "1:\n .irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                   "fmla v\\n\\().4s,v\\n\\().4s,v\\n\\().4s\n .endr\n subs %0,%0,#1\n b.ne 1b"
                   : "+r"(rounds) : : "cc", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23",
                   "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
}

LAYERPROF_NOINLINE inline void read_neon(const char* memory, const char* end) noexcept {
  __asm__ volatile("1:\n .irp n,0,32,64,96,128,160,192,224\n ldp q0,q1,[%0,#\\n]\n .endr\n"
                   "add %0,%0,#256\n cmp %0,%1\n b.lo 1b"
                   : "+r"(memory) : "r"(end) : "cc", "v0", "v1", "memory");
}
// clang-format on

inline VectorLoops vector_loops() noexcept {
  return {"NEON", std::uint64_t{16} * 4 * 2, compute_neon, read_neon};
}

#else

inline VectorLoops vector_loops() noexcept { return {}; }

#endif

LAYERPROF_INTERNAL_END
