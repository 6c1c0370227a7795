// Which files share a symbol: layerprof's namespaces, and how its functions are declared.
#pragma once

#include "layerprof/config.hpp"

// clang-format off
// The version, the source's digest and each switch that changes the layout of shared state are
// spelled into the inline namespace, so that files which disagree on them never share a symbol or a
// profile.
#if LAYERPROF_BARE_METAL
#define LAYERPROF_TAG_TARGET _bare
#else
#define LAYERPROF_TAG_TARGET _hosted
#endif

#if LAYERPROF_PERCENTILES
#define LAYERPROF_TAG_PERCENTILES _percentiles
#else
#define LAYERPROF_TAG_PERCENTILES _totals
#endif

#ifdef LAYERPROF_CLOCK
#define LAYERPROF_TAG_CLOCK _userclock
#else
#define LAYERPROF_TAG_CLOCK _cpuclock
#endif

#define LAYERPROF_PASTE_TAGS(major, minor, patch, digest, target, percentiles, clock) \
  v##major##_##minor##_##patch##digest##target##percentiles##clock
#define LAYERPROF_JOIN_TAGS(major, minor, patch, digest, target, percentiles, clock) \
  LAYERPROF_PASTE_TAGS(major, minor, patch, digest, target, percentiles, clock)
#define LAYERPROF_LAYOUT                                                                         \
  LAYERPROF_JOIN_TAGS(LAYERPROF_VERSION_MAJOR, LAYERPROF_VERSION_MINOR, LAYERPROF_VERSION_PATCH, \
                      LAYERPROF_SOURCE_DIGEST, LAYERPROF_TAG_TARGET, LAYERPROF_TAG_PERCENTILES,  \
                      LAYERPROF_TAG_CLOCK)

#define LAYERPROF_NAMESPACE_BEGIN \
  namespace layerprof {           \
  inline namespace LAYERPROF_LAYOUT {
#define LAYERPROF_NAMESPACE_END \
  }                             \
  }

// Files built with profiling on and off share every type, so they can pass them to each other.
// The few functions whose body differs live in this inner inline namespace.
#if LAYERPROF_ENABLED
#define LAYERPROF_MODE profiling_on
#else
#define LAYERPROF_MODE profiling_off
#endif

// The linker keeps one copy of an inline function for all files. If that copy came from a kernel
// built for AVX-512, or at -O0, every other file would run it too. So the instruction set and the
// optimisation level are spelled into the name of each function, one digit for each feature.
#define LAYERPROF_COMMA_IF_1 ~,
#define LAYERPROF_TAKE_SECOND(first, second, ...) second
#define LAYERPROF_SECOND(...) LAYERPROF_TAKE_SECOND(__VA_ARGS__)
#define LAYERPROF_DIGIT_OF(value) LAYERPROF_SECOND(LAYERPROF_COMMA_IF_##value 1, 0, ~)
#define LAYERPROF_DIGIT(macro) LAYERPROF_DIGIT_OF(macro)  // 1 if it is defined as 1, else 0
#define LAYERPROF_PASTE_6(a, b, c, d, e, f) a##b##c##d##e##f
#define LAYERPROF_JOIN_6(a, b, c, d, e, f) LAYERPROF_PASTE_6(a, b, c, d, e, f)
#define LAYERPROF_DIGITS(a, b, c, d, e, f)                                     \
  LAYERPROF_JOIN_6(LAYERPROF_DIGIT(a), LAYERPROF_DIGIT(b), LAYERPROF_DIGIT(c), \
                   LAYERPROF_DIGIT(d), LAYERPROF_DIGIT(e), LAYERPROF_DIGIT(f))

// These are the features that a compiler may use without being asked. Firmware is built for one
// core, and has no flash for a second copy.
#if LAYERPROF_BARE_METAL || !defined(__GNUC__)
#define LAYERPROF_FEATURES 0
#elif defined(__x86_64__) || defined(__i386__)
#define LAYERPROF_FEATURES LAYERPROF_JOIN_6(                                                     \
  LAYERPROF_DIGITS(__SSE2__, __SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __SSE4A__),            \
  LAYERPROF_DIGITS(__POPCNT__, __LZCNT__, __BMI__, __BMI2__, __MOVBE__, __APX_F__),              \
  LAYERPROF_DIGITS(__AVX__, __AVX2__, __FMA__, __F16C__, __AVXVNNI__, __GFNI__),                 \
  LAYERPROF_DIGITS(__AVX512F__, __AVX512VL__, __AVX512BW__, __AVX512DQ__, __AVX512CD__,          \
                   __AVX512VBMI__),                                                              \
  LAYERPROF_DIGITS(__AVX512VBMI2__, __AVX512VNNI__, __AVX512BITALG__, __AVX512VPOPCNTDQ__,       \
                   __AVX512IFMA__, __AVX512FP16__),                                              \
  LAYERPROF_DIGITS(__AVX512BF16__, __AVX10_2__, __AVXIFMA__, __FMA4__, __XOP__, __TBM__))
#elif defined(__aarch64__) || defined(__arm__)
#define LAYERPROF_FEATURES LAYERPROF_JOIN_6(                                                     \
  LAYERPROF_DIGITS(__ARM_NEON, __ARM_FEATURE_ATOMICS, __ARM_FEATURE_RCPC, __ARM_FEATURE_QRDMX,   \
                   __ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8),                            \
  LAYERPROF_DIGITS(__ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_SHA3,                    \
                   __ARM_FEATURE_MOPS, __ARM_FEATURE_CSSC, __ARM_FEATURE_FRINT),                 \
  LAYERPROF_DIGITS(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC, __ARM_FEATURE_BF16_VECTOR_ARITHMETIC,   \
                   __ARM_FEATURE_COMPLEX, __ARM_FEATURE_IDIV, __ARM_FEATURE_FMA,                 \
                   __ARM_FEATURE_PAUTH), _, v, __ARM_ARCH)
#elif defined(__riscv)
#define LAYERPROF_FEATURES LAYERPROF_JOIN_6(__riscv_vector, __riscv_zba, __riscv_zbb, __riscv_zbs, __riscv_zicond, _)
#else
#define LAYERPROF_FEATURES LAYERPROF_DIGITS(__VSX__, _ARCH_PWR9, _ARCH_PWR10, __VX__, __loongarch_sx, __loongarch_asx)
#endif

// Whether the file's code runs on every CPU of its architecture.
#if defined(__SSE3__) || defined(__POPCNT__) || defined(__BMI__) || defined(__LZCNT__) ||  \
    defined(__ARM_FEATURE_ATOMICS) || defined(__ARM_FEATURE_DOTPROD) ||                    \
    defined(__ARM_FEATURE_SVE) || defined(__riscv_vector)
#define LAYERPROF_HAS_BASELINE_FEATURES 0
#else
#define LAYERPROF_HAS_BASELINE_FEATURES 1
#endif

#if LAYERPROF_BARE_METAL || (!defined(__GNUC__) && !defined(_DEBUG)) || \
    (defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(__NO_INLINE__))
#define LAYERPROF_IS_BUILT_FOR_SPEED 1
#define LAYERPROF_OPTIMISATION fast
#elif defined(__OPTIMIZE_SIZE__)
#define LAYERPROF_IS_BUILT_FOR_SPEED 0
#define LAYERPROF_OPTIMISATION compact
#else
#define LAYERPROF_IS_BUILT_FOR_SPEED 0
#define LAYERPROF_OPTIMISATION debug
#endif

// LAYERPROF_NVTX changes what a scope does, and can differ between files too.
#define LAYERPROF_BUILD_NAME \
  LAYERPROF_JOIN_6(LAYERPROF_OPTIMISATION, _, LAYERPROF_FEATURES, _, n, LAYERPROF_NVTX)

// Code that only layerprof sees. Its types and functions all carry the build's name, so no public
// type may hold such a type, and no LAYERPROF_API function may take one.
#define LAYERPROF_INTERNAL_BEGIN LAYERPROF_DETAIL_BEGIN inline namespace LAYERPROF_BUILD_NAME {
#define LAYERPROF_INTERNAL_END } LAYERPROF_DETAIL_END

// Types that pass between files have one name in all builds. There each function that is not
// always inlined carries the build's name for itself.
#define LAYERPROF_DETAIL_BEGIN LAYERPROF_NAMESPACE_BEGIN namespace detail {
#define LAYERPROF_DETAIL_END } LAYERPROF_NAMESPACE_END
#if defined(__GNUC__) && !LAYERPROF_BARE_METAL
#define LAYERPROF_PER_BUILD __attribute__((abi_tag(LAYERPROF_STRING(LAYERPROF_BUILD_NAME))))
#else
#define LAYERPROF_PER_BUILD
#endif
#define LAYERPROF_CONSTEXPR LAYERPROF_PER_BUILD constexpr
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
// nvcc sees the tag of a class template's member template twice, and warns that it ignores one.
#pragma nv_diag_suppress 2648
#endif

#if defined(__GNUC__) && defined(__ELF__)
// One copy in each executable or shared library: reached without the PLT, and never one of g++'s
// "unique" symbols, which stop a plugin from unloading.
#define LAYERPROF_PER_MODULE __attribute__((visibility("hidden")))
#else
#define LAYERPROF_PER_MODULE
#endif

// The ways into the runtime and the reports. LAYERPROF_API declares one and LAYERPROF_DEFINITION
// defines it, in a header that the compiled mode includes only in the implementation's file.
#if LAYERPROF_COMPILED && !LAYERPROF_BARE_METAL
#define LAYERPROF_API
#define LAYERPROF_DEFINITION
#elif defined(__GNUC__)
#define LAYERPROF_API LAYERPROF_PER_BUILD LAYERPROF_PER_MODULE
#define LAYERPROF_DEFINITION __attribute__((noinline, no_instrument_function)) inline
#else
#define LAYERPROF_API
#define LAYERPROF_DEFINITION __declspec(noinline) inline
#endif
// clang-format on
