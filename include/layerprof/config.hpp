// Every compile-time switch. Set each one the same way for all the files of a target: an inline
// function that is instrumented in one file and not in another follows link order.
#pragma once

#include "layerprof/base/source_digest.hpp"

#define LAYERPROF_VERSION_MAJOR 1
#define LAYERPROF_VERSION_MINOR 2
#define LAYERPROF_VERSION_PATCH 0

#define LAYERPROF_SPELL(...) #__VA_ARGS__
#define LAYERPROF_STRING(...) LAYERPROF_SPELL(__VA_ARGS__)
#define LAYERPROF_VERSION_TEXT              \
  LAYERPROF_STRING(LAYERPROF_VERSION_MAJOR) \
  "." LAYERPROF_STRING(LAYERPROF_VERSION_MINOR) "." LAYERPROF_STRING(LAYERPROF_VERSION_PATCH)

// 0 removes every macro and its arguments from the program.
#ifndef LAYERPROF_ENABLED
#define LAYERPROF_ENABLED 1
#endif

// The _AT macros above this level are removed. The plain macros are level 1.
#ifndef LAYERPROF_LEVEL
#define LAYERPROF_LEVEL 9
#endif

// 1 makes the headers only declare the runtime and the reports. One file of the program defines
// them: it defines LAYERPROF_IMPLEMENTATION before it includes <layerprof/layerprof.hpp>.
#ifndef LAYERPROF_COMPILED
#define LAYERPROF_COMPILED 0
#endif

// 0 leaves the table code out of a session, which then only records and saves.
#ifndef LAYERPROF_TABLES
#define LAYERPROF_TABLES 1
#endif

// 0 leaves out the PROFILE_X aliases of the LAYERPROF_X macros.
#ifndef LAYERPROF_SHORT_MACROS
#define LAYERPROF_SHORT_MACROS 1
#endif

// 1 adds what needs Boost.PFR: models that are plain structs, and the fields of a user's op.
#ifndef LAYERPROF_REFLECT
#define LAYERPROF_REFLECT 0
#endif

// 1 adds device times. It needs the headers of CUDA 12 or later, and its runtime library.
#ifndef LAYERPROF_CUDA
#ifdef __CUDACC__
#define LAYERPROF_CUDA 1
#else
#define LAYERPROF_CUDA 0
#endif
#endif

// 1 has each warp record the scopes in device code, which otherwise compile to nothing.
#ifndef LAYERPROF_CUDA_KERNEL_SCOPES
#define LAYERPROF_CUDA_KERNEL_SCOPES 0
#endif

// 1 makes each recorded scope an NVTX range too. It needs the NVTX3 headers.
#ifndef LAYERPROF_NVTX
#define LAYERPROF_NVTX 0
#endif

// 1 builds the recorder for a processor with no operating system. It needs LAYERPROF_CLOCK.
#ifndef LAYERPROF_BARE_METAL
#define LAYERPROF_BARE_METAL 0
#endif

// 0 drops each path's histogram, and with it percentiles and the standard deviation.
#ifndef LAYERPROF_PERCENTILES
#define LAYERPROF_PERCENTILES (!LAYERPROF_BARE_METAL)
#endif

// LAYERPROF_CLOCK, if defined, names a type that replaces the CPU's counter:
//   static std::uint64_t now();
//   static std::uint64_t ticks_per_second();
//   static constexpr int bits = 24;            // only for a counter that wraps before 64 bits
//   static constexpr bool counts_down = true;  // only for one that does
// On bare metal it can be a ready one, such as layerprof::DwtClock<64000000>.

// LAYERPROF_INTERRUPT_GUARD, if defined, names a type whose objects keep interrupts out while they
// live. Bare metal needs one on processors other than Cortex-M and RISC-V.

#if LAYERPROF_LEVEL < 1
#error "LAYERPROF_LEVEL starts at 1. To remove every scope, set LAYERPROF_ENABLED=0."
#endif

#if LAYERPROF_CUDA_KERNEL_SCOPES && defined(__CUDACC__) && !LAYERPROF_CUDA
#error "LAYERPROF_CUDA_KERNEL_SCOPES needs LAYERPROF_CUDA, which is switched off."
#endif

#if LAYERPROF_BARE_METAL && LAYERPROF_ENABLED && !defined(LAYERPROF_CLOCK)
#error "LAYERPROF_BARE_METAL needs a clock in LAYERPROF_CLOCK, such as layerprof::DwtClock<hz>."
#endif

#if LAYERPROF_BARE_METAL && LAYERPROF_PERCENTILES
#error "Bare metal has no percentiles: a histogram takes 400 bytes for each path."
#endif
