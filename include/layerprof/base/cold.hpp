// Marks code that runs once for each report, thread or path. It is most of the build time and size.
#pragma once

#include "layerprof/base/linkage.hpp"

// Between these, g++ optimises for size and skips its slowest passes. The flags of the host's own
// functions do not change. Before version 12 the pragma also reset flags such as -fwrapv.
// clang-format off
#if defined(__OPTIMIZE__) && defined(__GNUC__) && __GNUC__ >= 12 && !defined(__clang__) && \
    !defined(__CUDACC__) && !defined(__NVCOMPILER) && !defined(__INTEL_COMPILER) && !LAYERPROF_BARE_METAL
#define LAYERPROF_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define LAYERPROF_PUSH_COLD                                                                        \
  LAYERPROF_PRAGMA(GCC push_options)                                                               \
  LAYERPROF_PRAGMA(GCC optimize("Os", "no-tree-vrp", "no-tree-pre", "no-tree-pta", "no-gcse",      \
      "no-tree-dominator-opts", "no-thread-jumps", "no-code-hoisting", "no-tree-tail-merge",       \
      "no-tree-vectorize", "no-ivopts", "no-ipa-icf", "no-ipa-sra", "no-partial-inlining",         \
      "no-cse-follow-jumps", "no-rerun-cse-after-loop", "no-expensive-optimizations",              \
      "no-peephole2", "no-schedule-insns2"))
#define LAYERPROF_POP_COLD LAYERPROF_PRAGMA(GCC pop_options)
#define LAYERPROF_HOT __attribute__((optimize("O2")))  // between them, for code run on each event
#else
#define LAYERPROF_HOT
#define LAYERPROF_PUSH_COLD
#define LAYERPROF_POP_COLD
#endif
// clang-format on

// In place of LAYERPROF_INTERNAL_BEGIN and _END.
#define LAYERPROF_COLD_BEGIN LAYERPROF_PUSH_COLD LAYERPROF_INTERNAL_BEGIN
#define LAYERPROF_COLD_END \
  LAYERPROF_INTERNAL_END   \
  LAYERPROF_POP_COLD
