// The compiler, optimisation and sanitizer with which a call site was built. The site packs them
// into the high bits of its line number, so they cost no code.
#pragma once

#include <type_traits>

#include "layerprof/base/compiler.hpp"
#include "layerprof/base/preprocessor.h"

#ifdef __has_feature
#define LAYERPROF_HAS_FEATURE(feature) __has_feature(feature)
#else
#define LAYERPROF_HAS_FEATURE(feature) 0
#endif

#if defined(__clang__)
#define LAYERPROF_COMPILER ::layerprof::detail::Build::clang, __clang_major__
#elif defined(__GNUC__)
#define LAYERPROF_COMPILER ::layerprof::detail::Build::gcc, __GNUC__
#else
#define LAYERPROF_COMPILER ::layerprof::detail::Build::msvc, _MSC_VER % 100
#endif

// MSVC has no macro for optimisation, so its debug runtime is taken to mean none.
#if defined(__OPTIMIZE__) || (!defined(__GNUC__) && !defined(_DEBUG))
#define LAYERPROF_IS_OPTIMISED true
#else
#define LAYERPROF_IS_OPTIMISED false
#endif

#if defined(__SANITIZE_ADDRESS__) || LAYERPROF_HAS_FEATURE(address_sanitizer)
#define LAYERPROF_SANITIZER ::layerprof::detail::Build::address
#elif defined(__SANITIZE_THREAD__) || LAYERPROF_HAS_FEATURE(thread_sanitizer)
#define LAYERPROF_SANITIZER ::layerprof::detail::Build::thread
#elif LAYERPROF_HAS_FEATURE(memory_sanitizer)
#define LAYERPROF_SANITIZER ::layerprof::detail::Build::memory
#elif LAYERPROF_HAS_FEATURE(undefined_behavior_sanitizer)
#define LAYERPROF_SANITIZER ::layerprof::detail::Build::undefined
#else
#define LAYERPROF_SANITIZER ::layerprof::detail::Build::no_sanitizer
#endif

#define LAYERPROF_BUILD \
  (::layerprof::detail::Build{LAYERPROF_COMPILER, LAYERPROF_IS_OPTIMISED, LAYERPROF_SANITIZER})
#define LAYERPROF_WITH_BUILD(line) \
  (LAYERPROF_STORED_LINE(line) |   \
   ::std::integral_constant<::std::size_t, LAYERPROF_BUILD.bits()>::value)

LAYERPROF_DETAIL_BEGIN

struct Build {
  enum Compiler : std::uint8_t { unknown, gcc, clang, msvc };
  enum Sanitizer : std::uint8_t { no_sanitizer, address, thread, memory, undefined };

  static constexpr int line_bits = LAYERPROF_LINE_BITS;

  LAYERPROF_CONSTEXPR std::uint32_t bits() const noexcept {
    const std::uint32_t packed = std::uint32_t{compiler} | version % 64U << 2 |
                                 (is_optimised ? 1U : 0U) << 8 | std::uint32_t{sanitizer} << 9;
    return packed << line_bits;
  }
  static LAYERPROF_CONSTEXPR Build in(std::uint32_t line) noexcept {
    const std::uint32_t packed = line >> line_bits;
    return {static_cast<Compiler>(packed % 4), static_cast<std::uint8_t>((packed >> 2) % 64),
            (packed >> 8) % 2 != 0, static_cast<Sanitizer>(packed >> 9)};
  }

  // Whether times from this build say little about an optimised release.
  LAYERPROF_CONSTEXPR bool is_slow() const noexcept {
    return compiler != unknown && (!is_optimised || sanitizer != no_sanitizer);
  }

  LAYERPROF_CONSTEXPR const char* compiler_name() const noexcept {
    return compiler == gcc     ? "g++"
           : compiler == clang ? "clang"
           : compiler == msvc  ? "MSVC 19"
                               : "";
  }
  LAYERPROF_CONSTEXPR const char* sanitizer_name() const noexcept {
    switch (sanitizer) {
      case address: return "address";
      case thread: return "thread";
      case memory: return "memory";
      case undefined: return "undefined";
      default: return "";
    }
  }

  Compiler compiler = unknown;
  std::uint8_t version = 0;
  bool is_optimised = false;
  Sanitizer sanitizer = no_sanitizer;
};

LAYERPROF_DETAIL_END
