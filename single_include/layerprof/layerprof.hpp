// Generated from include/ by `cmake -P tools/amalgamate.cmake`. Do not edit.
/*
MIT License

Copyright (c) 2026 The layerprof authors

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the "Software"), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all
copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
SOFTWARE.
*/
#pragma once

// ---- layerprof/text/sink.hpp
// Gathers small writes into large ones, in a buffer that it is given.

// ---- layerprof/cost/shape.hpp
// Shape: a tensor's sizes, outermost first.

// ---- layerprof/cost/count.hpp
// Count: a number of operations, bytes or parameters, which may be unknown.

#include <type_traits>

// ---- layerprof/platform/compiler.hpp
// What layerprof asks of the compiler beyond standard C++17.

#include <cstddef>
#include <cstdint>
#include <cstring>

// ---- layerprof/config.hpp
// Every compile-time switch. Set each one the same way for all the files of a target: an inline
// function that is instrumented in one file and not in another follows link order.

#define LAYERPROF_VERSION_MAJOR 0
#define LAYERPROF_VERSION_MINOR 1
#define LAYERPROF_VERSION_PATCH 0

// 0 removes every macro and its arguments from the program.
#ifndef LAYERPROF_ENABLED
#define LAYERPROF_ENABLED 1
#endif

// The _AT macros above this level are removed. The plain macros are level 1.
#ifndef LAYERPROF_LEVEL
#define LAYERPROF_LEVEL 9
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
//   static constexpr int bits = 24;  // only for a counter that wraps before 64 bits

#if LAYERPROF_LEVEL < 1
#error "LAYERPROF_LEVEL starts at 1. To remove every scope, set LAYERPROF_ENABLED=0."
#endif

#if LAYERPROF_CUDA_KERNEL_SCOPES && defined(__CUDACC__) && !LAYERPROF_CUDA
#error "LAYERPROF_CUDA_KERNEL_SCOPES needs LAYERPROF_CUDA, which is switched off."
#endif

#if LAYERPROF_BARE_METAL && LAYERPROF_ENABLED && !defined(LAYERPROF_CLOCK)
#error "LAYERPROF_BARE_METAL needs a clock: declare one and name it in LAYERPROF_CLOCK."
#endif

// The version and each switch that changes the layout of shared state are spelled into the inline
// namespace, so that files which disagree on them never share a symbol or a collector.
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

#define LAYERPROF_PASTE_TAGS(major, minor, patch, target, percentiles, clock) \
  v##major##_##minor##_##patch##target##percentiles##clock
#define LAYERPROF_JOIN_TAGS(major, minor, patch, target, percentiles, clock) \
  LAYERPROF_PASTE_TAGS(major, minor, patch, target, percentiles, clock)
#define LAYERPROF_LAYOUT                                                                         \
  LAYERPROF_JOIN_TAGS(LAYERPROF_VERSION_MAJOR, LAYERPROF_VERSION_MINOR, LAYERPROF_VERSION_PATCH, \
                      LAYERPROF_TAG_TARGET, LAYERPROF_TAG_PERCENTILES, LAYERPROF_TAG_CLOCK)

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

#if defined(__GNUC__) && defined(__ELF__)
// One copy in each executable or shared library: reached without the PLT, and never one of g++'s
// "unique" symbols, which stop a plugin from unloading.
#define LAYERPROF_PER_MODULE __attribute__((visibility("hidden")))
#else
#define LAYERPROF_PER_MODULE
#endif

#if defined(__GNUC__)
#define LAYERPROF_INLINE __attribute__((always_inline)) inline
#define LAYERPROF_NOINLINE __attribute__((noinline)) LAYERPROF_PER_MODULE
#define LAYERPROF_COLD __attribute__((noinline, cold)) LAYERPROF_PER_MODULE
#define LAYERPROF_LIKELY(...) __builtin_expect(static_cast<bool>(__VA_ARGS__), true)
#define LAYERPROF_UNLIKELY(...) __builtin_expect(static_cast<bool>(__VA_ARGS__), false)
#define LAYERPROF_FUNCTION_SIGNATURE __PRETTY_FUNCTION__
#else
#define LAYERPROF_INLINE __forceinline
#define LAYERPROF_NOINLINE __declspec(noinline)
#define LAYERPROF_COLD __declspec(noinline)
#define LAYERPROF_LIKELY(...) (__VA_ARGS__)
#define LAYERPROF_UNLIKELY(...) (__VA_ARGS__)
#define LAYERPROF_FUNCTION_SIGNATURE __FUNCSIG__
#endif

// Stands in place of `inline`. An inline function instantiates every template that it uses in each
// file that includes it; a template does so only in the files that call it.
#define LAYERPROF_LAZY template <class Lazy = void>

#define LAYERPROF_SPELL(...) #__VA_ARGS__
#define LAYERPROF_STRING(...) LAYERPROF_SPELL(__VA_ARGS__)

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class To, class From>
LAYERPROF_INLINE To bit_cast(const From& from) noexcept {
  static_assert(sizeof(To) == sizeof(From));  // NOLINT(bugprone-sizeof-expression): pointers too
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);  // NOLINT(bugprone-sizeof-expression)
  return to;
}

// Makes the optimiser forget what it knows of a value. It costs no instruction.
template <class T>
LAYERPROF_INLINE void forget_value([[maybe_unused]] T*& pointer) noexcept {
#if defined(__GNUC__)
  __asm__("" : "+r"(pointer));
#endif
}

// The object's bytes at 8 * position.
template <class T>
LAYERPROF_INLINE std::uint64_t word_of(const T& object, std::size_t position) noexcept {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const char*>(&object) + position * sizeof word, sizeof word);
  return word;
}

// The builtins cost one branch on the CPU's overflow flag. nvcc has none in constant expressions.
#if defined(__GNUC__) && !defined(__CUDACC__)
LAYERPROF_INLINE constexpr std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) noexcept {
  std::uint64_t sum = 0;
  return LAYERPROF_UNLIKELY(__builtin_add_overflow(a, b, &sum)) ? UINT64_MAX : sum;
}
LAYERPROF_INLINE constexpr std::uint64_t saturating_multiply(std::uint64_t a,
                                                             std::uint64_t b) noexcept {
  std::uint64_t product = 0;
  return LAYERPROF_UNLIKELY(__builtin_mul_overflow(a, b, &product)) ? UINT64_MAX : product;
}
#else
constexpr std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) noexcept {
  return a + b < a ? UINT64_MAX : a + b;
}
constexpr std::uint64_t saturating_multiply(std::uint64_t a, std::uint64_t b) noexcept {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}
#endif

// A counter's value. Bare metal has no floating point.
#if LAYERPROF_BARE_METAL
using Real = std::int64_t;
constexpr bool is_finite(Real /*value*/) noexcept { return true; }
#else
using Real = double;
#endif

// Reads the exponent, because -ffast-math folds std::isfinite to true.
inline bool is_finite(double value) noexcept {
  constexpr std::uint64_t exponent_bits = std::uint64_t{0x7FF} << 52;
  return (bit_cast<std::uint64_t>(value) & exponent_bits) != exponent_bits;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class T>
constexpr bool is_integer = std::is_integral_v<T> ||
                            (std::is_enum_v<T> && std::is_convertible_v<T, int>);

template <class... Ts>
using IfIntegers = std::enable_if_t<sizeof...(Ts) != 0 && (is_integer<Ts> && ...), int>;

// Any integer as a signed 64-bit one. The unsigned values that do not fit are nearly always
// negative numbers that wrapped, and come out negative again.
struct Integer {
  template <class T, IfIntegers<T> = 0>
  constexpr Integer(T number) noexcept : value(static_cast<std::int64_t>(number)) {}
  constexpr operator std::int64_t() const noexcept { return value; }

  std::int64_t value;
};

// A bool, or any integer taken as one, that multiplies as 0 or 1.
struct Flag : Integer {
  template <class T, IfIntegers<T> = 0>
  constexpr Flag(T flag) noexcept : Integer(flag ? 1 : 0) {}
};

// A Count that is always known, for formulas, which then need no test but the overflow flag's.
struct Tally {
  template <class T, IfIntegers<T> = 0>
  LAYERPROF_INLINE constexpr Tally(T size) noexcept : value(static_cast<std::uint64_t>(size)) {}

  LAYERPROF_INLINE friend constexpr Tally operator+(Tally a, Tally b) noexcept {
    return saturating_add(a.value, b.value);
  }
  LAYERPROF_INLINE friend constexpr Tally operator*(Tally a, Tally b) noexcept {
    return saturating_multiply(a.value, b.value);
  }

  std::uint64_t value;
};

}  // namespace detail

// 64 bits that saturate instead of wrapping. Unknown by default, and when given a negative number.
class Count {
 public:
  constexpr Count() noexcept = default;

  template <class T, detail::IfIntegers<T> = 0>
  constexpr Count(T number) noexcept : bits_(static_cast<std::uint64_t>(number)) {
    if constexpr (std::is_signed_v<decltype(+number)>) {
      if (+number < 0) bits_ = unknown;
    } else {
      if (LAYERPROF_UNLIKELY(bits_ == unknown)) bits_ = UINT64_MAX;
    }
  }

  constexpr Count(detail::Tally tally) noexcept : Count(tally.value) {}

  constexpr bool has_value() const noexcept { return bits_ != unknown; }
  // 0 when unknown.
  constexpr std::uint64_t value() const noexcept { return has_value() ? bits_ : 0; }

  // The sum of those that are known.
  friend constexpr Count operator+(Count a, Count b) noexcept {
    if (!a.has_value()) return b;
    if (!b.has_value()) return a;
    return detail::saturating_add(a.bits_, b.bits_);
  }
  // Unknown if either is.
  friend constexpr Count operator*(Count a, Count b) noexcept {
    if (!a.has_value() || !b.has_value()) return {};
    return detail::saturating_multiply(a.bits_, b.bits_);
  }
  constexpr Count& operator+=(Count other) noexcept { return *this = *this + other; }
  constexpr Count& operator*=(Count other) noexcept { return *this = *this * other; }

  friend constexpr bool operator==(Count a, Count b) noexcept { return a.bits_ == b.bits_; }
  friend constexpr bool operator!=(Count a, Count b) noexcept { return a.bits_ != b.bits_; }

 private:
  // Not the largest value, which is where a count saturates.
  static constexpr std::uint64_t unknown = UINT64_MAX - 1;

  std::uint64_t bits_ = unknown;
};

LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

// Shape{1, 3, 48, 48}, from any integer types. Shape{} is a scalar. A shape with a negative size or
// too many dimensions is unknown, and so is every count that depends on it.
class Shape {
 public:
  static constexpr int max_rank = 8;

  constexpr Shape() noexcept = default;

  template <class... Sizes, detail::IfIntegers<Sizes...> = 0>
  constexpr Shape(Sizes... sizes) noexcept
      : rank_(sizeof...(Sizes)), sizes_{detail::Integer(sizes).value...} {
    static_assert(sizeof...(Sizes) <= max_rank, "A Shape has at most 8 dimensions.");
  }

  // For a rank that is known only at run time.
  template <class Size, detail::IfIntegers<Size> = 0>
  static constexpr Shape from(const Size* sizes, detail::Integer rank) noexcept {
    if (rank.value < 0 || rank.value > max_rank) return unknown();
    if (sizes == nullptr && rank.value != 0) return unknown();
    Shape shape;
    for (std::int64_t axis = 0; axis < rank.value; ++axis) shape = shape.appended(sizes[axis]);
    return shape;
  }

  static constexpr Shape unknown() noexcept {
    Shape shape;
    shape.rank_ = -1;
    return shape;
  }

  constexpr bool has_value() const noexcept {
    std::int64_t signs = rank_;
    for (const std::int64_t size : sizes_) signs |= size;
    return signs >= 0;
  }

  constexpr int rank() const noexcept { return rank_ < 0 ? 0 : static_cast<int>(rank_); }

  // A negative axis counts from the end. One that the shape lacks has size 1, as in broadcasting.
  constexpr std::int64_t operator[](int axis) const noexcept {
    return has_axis(axis) ? sizes_[axis < 0 ? axis + rank() : axis] : 1;
  }

  constexpr Count elements() const noexcept {
    if (!has_value()) return {};
    Count product = 1;
    for (int axis = 0; axis < rank(); ++axis) product *= sizes_[axis];
    return product;
  }

  // A copy with one size changed.
  constexpr Shape with(int axis, detail::Integer size) const noexcept {
    if (!has_axis(axis)) return unknown();
    Shape shape = *this;
    shape.sizes_[axis < 0 ? axis + rank() : axis] = size.value;
    return shape;
  }

  // A copy with one dimension less.
  constexpr Shape without(int axis) const noexcept {
    if (!has_axis(axis)) return unknown();
    Shape shape;
    for (int i = 0; i < rank(); ++i) {
      if (i != axis && i != axis + rank()) shape = shape.appended(sizes_[i]);
    }
    return shape;
  }

  // A copy with one more dimension at the end.
  constexpr Shape appended(detail::Integer size) const noexcept {
    if (rank_ < 0 || rank_ == max_rank) return unknown();
    Shape shape = *this;
    shape.sizes_[shape.rank_++] = size.value;
    return shape;
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) noexcept {
    for (int axis = 0; axis < max_rank; ++axis) {
      if (a.sizes_[axis] != b.sizes_[axis]) return false;
    }
    return a.rank_ == b.rank_;
  }
  friend constexpr bool operator!=(const Shape& a, const Shape& b) noexcept { return !(a == b); }

 private:
  constexpr bool has_axis(int axis) const noexcept { return axis >= -rank() && axis < rank(); }

  // No padding, and zeros past the rank: the recorder compares shapes as words.
  std::int64_t rank_ = 0;
  std::int64_t sizes_[max_rank] = {};
};

LAYERPROF_NAMESPACE_END
// ---- layerprof/text/numbers.hpp
// Numbers as text, with no heap and whatever the locale.

// ---- layerprof/platform/text.hpp
// Borrowed text and its hash. <string_view> alone would use up scope.hpp's compile-time budget.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Any bytes, not terminated.
struct Text {
  const char* data = "";
  std::size_t size = 0;
};

constexpr Text text_of(const char* c_string) noexcept {
#if defined(__GNUC__)
  return {c_string, __builtin_strlen(c_string)};
#else
  std::size_t size = 0;
  while (c_string[size] != '\0') ++size;
  return {c_string, size};
#endif
}

constexpr Text text_of(Text text) noexcept { return text; }

// std::string and its like.
template <class String>
constexpr auto text_of(const String& string) noexcept
    -> decltype(Text{string.data(), string.size()}) {
  return {string.data(), string.size()};
}

inline bool operator==(Text a, Text b) noexcept {
  return a.size == b.size && std::memcmp(a.data, b.data, a.size) == 0;
}

// Each bit of the input flips about half the bits of the result.
constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9;
  return bits ^ (bits >> 32);
}

// Names are told apart by this alone, which is what lets a literal be a constant at its call site
// with no state to register or to lose when a plugin unloads. The odds that any two of 10,000 names
// share a hash, and so a row, are 3 in 10^12. Never 0.
constexpr std::uint64_t hash_of(Text text) noexcept {
  std::uint64_t hash = mix(text.size + 1);
  for (std::size_t start = 0; start < text.size; start += 8) {
    std::uint64_t word = 0;
    for (std::size_t i = start; i < start + 8 && i < text.size; ++i) {
      word = word << 8 | static_cast<unsigned char>(text.data[i]);
    }
    hash = mix(hash ^ word);
  }
  return hash == 0 ? 1 : hash;
}

struct HashedText {
  Text text;
  std::uint64_t hash;
};

constexpr HashedText hashed(Text text) noexcept { return {text, hash_of(text)}; }

// Takes a macro argument as spelled in the source. If that is one plain string literal, gives the
// hash of its contents; otherwise 0. Types cannot tell this: `flag ? "a" : "b"` is a char array
// too.
constexpr std::uint64_t hash_if_literal(const char* spelling) noexcept {
  const Text quoted = text_of(spelling);
  if (quoted.size < 2 || spelling[0] != '"' || spelling[quoted.size - 1] != '"') return 0;
  const Text contents{spelling + 1, quoted.size - 2};
  for (std::size_t i = 0; i < contents.size; ++i) {
    if (contents.data[i] == '"' || contents.data[i] == '\\') return 0;
  }
  return hash_of(contents);
}

// The longest start of `text` that fits and does not end inside a UTF-8 character.
constexpr Text utf8_prefix(Text text, std::size_t max_bytes) noexcept {
  if (text.size <= max_bytes) return text;
  std::size_t size = max_bytes;
  while (size > 0 && size + 3 > max_bytes && (text.data[size] & 0xC0) == 0x80) --size;
  return {text.data, size};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

#if !LAYERPROF_BARE_METAL
#include <cstdio>
#include <cstdlib>
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each function here writes at most this much at `out`, and returns the end.
constexpr std::size_t max_number_bytes = 40;

inline char* write_text(char* out, Text text) noexcept {
  std::memcpy(out, text.data, text.size);
  return out + text.size;
}

// Exactly `count` digits, with zeros in front.
inline char* write_digits(char* out, std::uint64_t value, std::size_t count) noexcept {
  char* const end = out + count;
  char* digit = end;
  for (; digit - out >= 2; value /= 100) {
    const auto pair = static_cast<unsigned>(value % 100);
    *--digit = static_cast<char>('0' + pair % 10);
    *--digit = static_cast<char>('0' + pair / 10);
  }
  if (digit != out) *out = static_cast<char>('0' + value % 10);
  return end;
}

inline char* write_integer(char* out, std::uint64_t value) noexcept {
  std::size_t count = 1;
  for (std::uint64_t power = 10; count < 20 && value >= power; power *= 10) ++count;
  return write_digits(out, value, count);
}

inline char* write_integer(char* out, std::int64_t value) noexcept {
  const auto bits = static_cast<std::uint64_t>(value);
  if (value < 0) *out++ = '-';
  return write_integer(out, value < 0 ? 0 - bits : bits);
}

// scaled / 10^Decimals.
template <std::size_t Decimals>
char* write_fixed(char* out, std::uint64_t scaled) noexcept {
  std::uint64_t unit = 1;
  for (std::size_t i = 0; i < Decimals; ++i) unit *= 10;
  out = write_integer(out, scaled / unit);
  *out++ = '.';
  return write_digits(out, scaled % unit, Decimals);
}

// Three significant digits of value / 1000^power, with the least power that takes it below 1000.
inline char* write_three_digits(char* out, std::uint64_t value, int max_power,
                                int& power) noexcept {
  power = 0;
  if (value < 1000) return write_integer(out, value);
  std::uint64_t hundredth = 10;
  for (power = 1;; ++power, hundredth *= 1000) {
    const auto rounded = [value](std::uint64_t unit) {
      return value / unit + (value % unit >= unit / 2 ? 1 : 0);
    };
    if (rounded(hundredth) < 1000) return write_fixed<2>(out, rounded(hundredth));
    if (rounded(hundredth * 10) < 1000) return write_fixed<1>(out, rounded(hundredth * 10));
    if (rounded(hundredth * 100) < 1000 || power == max_power) {
      return write_integer(out, rounded(hundredth * 100));
    }
  }
}

// 82.4 ms
inline char* write_duration(char* out, std::uint64_t ns) noexcept {
  int power = 0;
  out = write_three_digits(out, ns, 3, power);
  *out++ = ' ';
  if (power < 3) *out++ = "num"[power];
  *out++ = 's';
  return out;
}

// 1.61 M
inline char* write_quantity(char* out, std::uint64_t count) noexcept {
  int power = 0;
  out = write_three_digits(out, count, 6, power);
  if (power == 0) return out;
  *out++ = ' ';
  *out++ = "kMGTPE"[power - 1];
  return out;
}

#if LAYERPROF_BARE_METAL

inline char* write_real(char* out, Real value) noexcept { return write_integer(out, value); }

#else

// With this many significant digits, or by default enough to read the same value back. It must be
// finite.
template <int Digits = 0>
char* write_real(char* out, double value) noexcept {
  constexpr double exact_limit = 9e15;
  if (value > -exact_limit && value < exact_limit) {
    const auto whole = static_cast<std::int64_t>(value);
    if (bit_cast<std::uint64_t>(static_cast<double>(whole)) == bit_cast<std::uint64_t>(value)) {
      return write_integer(out, whole);
    }
  }
  // Not std::to_chars, which many standard libraries still lack for doubles.
  char local[max_number_bytes] = {};
  static_cast<void>(std::snprintf(local, sizeof local, "%.*g", Digits == 0 ? 15 : Digits, value));
  if (Digits == 0 &&
      bit_cast<std::uint64_t>(std::strtod(local, nullptr)) != bit_cast<std::uint64_t>(value)) {
    static_cast<void>(std::snprintf(local, sizeof local, "%.17g", value));
  }
  // The locale's decimal mark is whatever else is there, and can be several bytes.
  for (const char* c = local; *c != '\0'; ++c) {
    const bool is_plain = (*c >= '0' && *c <= '9') || *c == '-' || *c == '+' || *c == 'e';
    if (is_plain) {
      *out++ = *c;
    } else if (c != local && out[-1] != '.') {
      *out++ = '.';
    }
  }
  return out;
}

#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Keeps what fits, and notes whether that was all.
template <std::size_t Capacity>
struct FixedText {
  void write(Text text) noexcept {
    is_whole = is_whole && text.size <= Capacity - size;
    if (is_whole) size = static_cast<std::size_t>(write_text(bytes + size, text) - bytes);
  }

  std::size_t size = 0;
  bool is_whole = true;
  char bytes[Capacity];
};

// Output has write(Text). The buffer must hold at least max_number_bytes.
template <class Output>
class Sink {
 public:
  Sink(Output& output, char* buffer, std::size_t size_bytes) noexcept
      : output_(output), begin_(buffer), next_(buffer), end_(buffer + size_bytes) {}

  void put(Text text) {
    if (LAYERPROF_UNLIKELY(text.size > room())) {
      flush();
      if (text.size > room()) return output_.write(text);
    }
    next_ = write_text(next_, text);
  }
  void put(const char* c_string) { put(text_of(c_string)); }

  void put_unsigned(std::uint64_t value) { next_ = write_integer(number_space(), value); }
  void put_signed(std::int64_t value) { next_ = write_integer(number_space(), value); }
  void put_real(Real value) { next_ = write_real(number_space(), value); }
  void put_thousandths(std::uint64_t value) { next_ = write_fixed<3>(number_space(), value); }

  // 1x12x23x23
  void put(const Shape& shape) {
    if (shape.rank() == 0) put(shape.has_value() ? "scalar" : "?");
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axis != 0) put("x");
      put_signed(shape[axis]);
    }
  }

  void flush() {
    if (next_ != begin_) output_.write({begin_, static_cast<std::size_t>(next_ - begin_)});
    next_ = begin_;
  }

 private:
  std::size_t room() const noexcept { return static_cast<std::size_t>(end_ - next_); }

  char* number_space() {
    if (LAYERPROF_UNLIKELY(room() < max_number_bytes)) flush();
    return next_;
  }

  Output& output_;
  char* const begin_;
  char* next_;
  char* const end_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/layerprof.hpp
// layerprof: a profiler for inference engines. This header has all of it. Files that only record
// can include <layerprof/scope.hpp>, which compiles several times faster.

// ---- layerprof/layers/summary.hpp
// Summary: a model's shapes, counts and memory, worked out without running it. All constexpr.

// ---- layerprof/cost/dtype.hpp
// DType: how many bytes an op's elements take.

LAYERPROF_NAMESPACE_BEGIN

// Elements are stored in blocks: one float in 4 bytes, or 32 quantised weights and their scale
// in 18.
struct DType {
  std::uint16_t block_bytes = 4;
  std::uint16_t block_elements = 1;
};

namespace detail {

LAYERPROF_LAZY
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
// ---- layerprof/cost/shape_traits.hpp
// shape_traits: how a layer's argument says what shape it has.

// ---- layerprof/cost/op_traits.hpp
// op_traits: how an op or a layer says what a call costs.

// ---- layerprof/cost/cost.hpp
// Cost: the work that one call does.

LAYERPROF_NAMESPACE_BEGIN

struct Cost {
  Count macs{};       // multiply-accumulates in dense contractions
  Count other_ops{};  // bias, activation, norm, pooling and other arithmetic
  Count bytes{};      // least traffic: inputs and weights read, outputs written, once
  Count params{};

  // Of those that are known.
  constexpr Count flops() const noexcept { return macs * 2 + other_ops; }

  friend constexpr Cost operator+(const Cost& a, const Cost& b) noexcept {
    return {a.macs + b.macs, a.other_ops + b.other_ops, a.bytes + b.bytes, a.params + b.params};
  }
  // As many such layers, each with parameters of its own.
  friend constexpr Cost operator*(const Cost& cost, Count times) noexcept {
    return {cost.macs * times, cost.other_ops * times, cost.bytes * times, cost.params * times};
  }
  friend constexpr Cost operator*(Count times, const Cost& cost) noexcept { return cost * times; }
  constexpr Cost& operator+=(const Cost& other) noexcept { return *this = *this + other; }
  constexpr Cost& operator*=(Count times) noexcept { return *this = *this * times; }

  friend constexpr bool operator==(const Cost& a, const Cost& b) noexcept {
    return a.macs == b.macs && a.other_ops == b.other_ops && a.bytes == b.bytes &&
           a.params == b.params;
  }
  friend constexpr bool operator!=(const Cost& a, const Cost& b) noexcept { return !(a == b); }
};

LAYERPROF_NAMESPACE_END
// ---- layerprof/platform/type_name.hpp
// A type's name and hash, from how the compiler spells a function's signature.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Differs between types, and is the same in all the modules that one compiler builds.
template <class... Types>
constexpr std::uint64_t type_hash() noexcept {
  return hash_of({LAYERPROF_FUNCTION_SIGNATURE, sizeof LAYERPROF_FUNCTION_SIGNATURE - 1});
}

template <class T>
constexpr auto signature_with() noexcept {
  return Text{LAYERPROF_FUNCTION_SIGNATURE, sizeof LAYERPROF_FUNCTION_SIGNATURE - 1};
}

// Without namespaces or template arguments: "Linear" for net::Linear<4, 2>.
template <class T>
constexpr Text type_name() noexcept {
  // The type comes last, before "]" from g++ and clang and ">(void) noexcept" from MSVC.
  const Text signature = signature_with<T>();
  const char* text = signature.data;
  std::size_t end = signature.size - (text[signature.size - 1] == ']' ? 1 : 16);
  if (text[end - 1] == ')' || text[end - 2] == ')') return text_of("lambda");
  for (int depth = 0; depth != 0 || text[end - 1] == '>' || text[end - 1] == ' '; --end) {
    if (text[end - 1] == '>') ++depth;
    if (text[end - 1] == '<') --depth;
  }
  std::size_t start = end;
  while (text[start - 1] != ':' && text[start - 1] != ' ' && text[start - 1] != '<') --start;
  return {text + start, end - start};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

// What an op, a layer or a model stores.
struct Parameters {
  Count params{};  // trainable elements
  Count param_bytes{};
  Count buffers{};  // other elements, such as running statistics
  Count buffer_bytes{};

  friend constexpr Parameters operator+(const Parameters& a, const Parameters& b) noexcept {
    return {a.params + b.params, a.param_bytes + b.param_bytes, a.buffers + b.buffers,
            a.buffer_bytes + b.buffer_bytes};
  }
};

namespace detail {

// Overload ranks: a call passes Preferred, and falls back when that overload does not compile.
struct Fallback {};
struct Preferred : Fallback {};

template <class Op, class = void>
struct MemberName {};
// Only a constant: a layer can have a member of that name for its own purposes.
template <class Op>
struct MemberName<Op, std::enable_if_t<text_of(Op::name).size != SIZE_MAX>> {
  LAYERPROF_PER_MODULE static constexpr auto name = Op::name;
};

}  // namespace detail

// A type joins in either of two ways. It names a built-in op that does the same work:
//
//   auto as_op() const;
//
// or it says for itself, of which only cost() is needed:
//
//   static constexpr const char* name;                   // by default, the type's
//   Cost cost(const Shape&... inputs) const;
//   Shape output(const Shape&... inputs) const;
//   const char* problem(const Shape&... inputs) const;   // what is wrong, or null
//   const void* weights_identity() const;                // equal ones count their params once
//
// For a type that you cannot change, specialise op_traits with static functions of those names that
// take the object first. They run while recording, so they must not throw.
template <class Op>
struct op_traits : detail::MemberName<Op> {
#define LAYERPROF_FORWARD_TO_MEMBER(member)                                              \
  template <class Self, class... Shapes>                                                 \
  LAYERPROF_INLINE static constexpr auto member(const Self& op, const Shapes&... inputs) \
      ->decltype(op.member(inputs...)) {                                                 \
    return op.member(inputs...);                                                         \
  }
  LAYERPROF_FORWARD_TO_MEMBER(as_op)
  LAYERPROF_FORWARD_TO_MEMBER(cost)
  LAYERPROF_FORWARD_TO_MEMBER(output)
  LAYERPROF_FORWARD_TO_MEMBER(problem)
  LAYERPROF_FORWARD_TO_MEMBER(weights_identity)
#undef LAYERPROF_FORWARD_TO_MEMBER
};

// A bare Cost is an op with no name, whatever its inputs.
template <>
struct op_traits<Cost> {
  static constexpr const char* name = "";

  template <class... Shapes>
  static constexpr Cost cost(const Cost& declared, const Shapes&... /*inputs*/) noexcept {
    return declared;
  }
};

namespace detail {

// Calling this at compile time is the error. The notes above it quote what is wrong.
inline void this_op_has_invalid_arguments() noexcept {}

// What is wrong with an op's arguments: an error at compile time, a note in the report at run time.
struct Problem {
  constexpr Problem(const char* what_is_wrong = nullptr) noexcept : text(what_is_wrong) {
    if (text != nullptr && __builtin_is_constant_evaluated()) this_op_has_invalid_arguments();
  }
  constexpr explicit operator bool() const noexcept { return text != nullptr; }

  const char* text;
};

// Whether Expression<T> compiles.
template <template <class> class Expression, class T, class = void>
constexpr bool detected = false;
template <template <class> class Expression, class T>
inline constexpr bool detected<Expression, T, std::void_t<Expression<T>>> = true;

// A built-in op is whole 64-bit words of plain numbers, so equal bytes mean an equal cost, and it
// checks its own arguments. A user's type that derives from one may hold anything, so is not one.
template <class Op>
using IsItsOwnBuiltin = std::enable_if_t<std::is_same_v<typename Op::Builtin, Op>>;
template <class Op>
constexpr bool is_builtin = detected<IsItsOwnBuiltin, Op>;

// So that a pointer fills a word on any target.
constexpr std::size_t pointers_in_a_word = sizeof(std::uint64_t) / sizeof(void*);

// The op that stands for a layer.
template <class Layer>
LAYERPROF_INLINE constexpr auto op_of(Preferred /*rank*/, const Layer& layer)
    -> decltype(op_traits<Layer>::as_op(layer)) {
  return op_traits<Layer>::as_op(layer);
}
template <class Op>
LAYERPROF_INLINE constexpr const Op& op_of(Fallback /*rank*/, const Op& op) noexcept {
  return op;
}

template <class Layer>
using OpOf = std::decay_t<decltype(detail::op_of(Preferred{}, std::declval<const Layer&>()))>;

template <class Void, class Op, class... Shapes>
constexpr bool has_cost_for = false;
template <class Op, class... Shapes>
using CostType =
    decltype(op_traits<Op>::cost(std::declval<const Op&>(), std::declval<const Shapes&>()...));
template <class Op, class... Shapes>
inline constexpr bool has_cost_for<std::void_t<CostType<Op, Shapes...>>, Op, Shapes...> =
    std::is_convertible_v<CostType<Op, Shapes...>, Cost>;

template <class Op>
constexpr auto op_name(Preferred /*rank*/) noexcept -> decltype(text_of(op_traits<Op>::name)) {
  return text_of(op_traits<Op>::name);
}
template <class Op>
constexpr Text op_name(Fallback /*rank*/) noexcept {
  return type_name<Op>();
}

template <class Op, class... Shapes>
constexpr auto problem_of(Preferred /*rank*/, const Op& op, const Shapes&... inputs)
    -> decltype(op_traits<Op>::problem(op, inputs...)) {
  return op_traits<Op>::problem(op, inputs...);
}
template <class... Arguments>
constexpr const char* problem_of(Fallback /*rank*/, const Arguments&... /*arguments*/) noexcept {
  return nullptr;
}

template <class Op, class... Shapes>
constexpr auto unchecked_output(Preferred /*rank*/, const Op& op, const Shapes&... inputs)
    -> decltype(Shape(op_traits<Op>::output(op, inputs...))) {
  return op_traits<Op>::output(op, inputs...);
}
template <class... Arguments>
constexpr Shape unchecked_output(Fallback /*rank*/, const Arguments&... /*arguments*/) noexcept {
  return Shape::unknown();
}

template <class Op>
constexpr auto weights_identity_of(Preferred /*rank*/, const Op& op)
    -> decltype(static_cast<const void*>(op_traits<Op>::weights_identity(op))) {
  return op_traits<Op>::weights_identity(op);
}
template <class Op>
constexpr const void* weights_identity_of(Fallback /*rank*/, const Op& /*op*/) noexcept {
  return nullptr;
}

template <class Op, class... Shapes>
LAYERPROF_INLINE constexpr bool is_refused(const Op& op, const Shapes&... inputs) {
  return !is_builtin<Op> && Problem(detail::problem_of(Preferred{}, op, inputs...));
}

}  // namespace detail

// The cost of one call. If the op finds a problem with its arguments, that is an error at compile
// time, and an unknown cost at run time.
template <class Layer, class... Shapes>
LAYERPROF_INLINE constexpr Cost cost_of(const Layer& layer, const Shapes&... inputs) {
  using Op = detail::OpOf<Layer>;
  static_assert(detail::has_cost_for<void, Op, Shapes...>,
                "This op has no cost() for this number of input shapes. Pass one Shape for each "
                "input after the op: PROFILE_SCOPE(name, op, Shape{1, 3, 48, 48}).");
  const Op& op = detail::op_of(detail::Preferred{}, layer);
  return detail::is_refused(op, inputs...) ? Cost{} : op_traits<Op>::cost(op, inputs...);
}

// The shape of the result, likewise. Unknown if the op does not say.
template <class Layer, class... Shapes>
constexpr Shape output_of(const Layer& layer, const Shapes&... inputs) {
  const auto& op = detail::op_of(detail::Preferred{}, layer);
  if (detail::is_refused(op, inputs...)) return Shape::unknown();
  return detail::unchecked_output(detail::Preferred{}, op, inputs...);
}

LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

// Known already: a member shape() that returns a Shape; anything with rank() and extent(i), as
// std::mdspan has; and arrays, vectors and spans, nested to any depth. Another type joins with
//
//   template <> struct layerprof::shape_traits<Image> {
//     static Shape shape(const Image& image) { return {image.height, image.width}; }
//   };
template <class T, class = void>
struct shape_traits {};

namespace detail {

template <class T>
using ShapeByTraits = decltype(shape_traits<T>::shape(std::declval<const T&>()));
template <class T>
using ShapeByMember = std::enable_if_t<
    std::is_same_v<std::decay_t<decltype(std::declval<const T&>().shape())>, Shape>>;
template <class T>
using ShapeByExtents =
    decltype(std::declval<const T&>().extent(std::declval<const T&>().rank() - 1));
template <class T>
using FrontOf = decltype(std::declval<const T&>().size(), std::declval<const T&>().front());
template <class T>
using CharacterTraits = typename T::traits_type;

template <class T>
constexpr bool is_container = (detected<FrontOf, T> && !detected<CharacterTraits, T>) ||
                              (std::is_array_v<T> &&
                               !std::is_same_v<std::decay_t<const T>, const char*>);

template <class T>
constexpr bool has_shape =
    std::is_same_v<T, Shape> || detected<ShapeByTraits, T> || detected<ShapeByMember, T> ||
    detected<ShapeByExtents, T> || is_container<T>;

template <class T>
constexpr bool points_to_numbers =
    std::is_pointer_v<T>&& std::is_arithmetic_v<std::remove_pointer_t<T>> &&
    !std::is_convertible_v<T, const char*>;

template <class T>
constexpr Shape shape_of(const T& tensor);

// Rows are taken to be all alike.
template <class Element>
constexpr Shape shape_of_rows(std::size_t count, [[maybe_unused]] const Element* first) {
  Shape shape{count};
  if constexpr (has_shape<Element>) {
    const Shape inner = first == nullptr ? Shape{0} : shape_of(*first);
    if (inner == Shape::unknown()) return inner;
    for (int axis = 0; axis < inner.rank(); ++axis) shape = shape.appended(inner[axis]);
  }
  return shape;
}

template <class T>
constexpr Shape shape_of(const T& tensor) {
  if constexpr (detected<ShapeByTraits, T>) {
    return shape_traits<T>::shape(tensor);
  } else if constexpr (detected<ShapeByMember, T>) {
    return tensor.shape();
  } else if constexpr (detected<ShapeByExtents, T>) {
    Shape shape;
    for (decltype(tensor.rank()) axis = 0; axis != tensor.rank(); ++axis)
      shape = shape.appended(tensor.extent(axis));
    return shape;
  } else if constexpr (std::is_array_v<T>) {
    return shape_of_rows(std::extent_v<T>, &tensor[0]);
  } else if constexpr (is_container<T>) {
    if constexpr (has_shape<std::decay_t<FrontOf<T>>>) {
      return shape_of_rows(tensor.size(), tensor.size() == 0 ? nullptr : &tensor.front());
    } else {
      return {tensor.size()};
    }
  } else {
    static_assert(std::is_convertible_v<const T&, Shape>,
                  "This type has no shape. Specialise layerprof::shape_traits for it.");
    return tensor;
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

// A tensor in a Summary.
struct Traced {
  Shape shape;
  DType type;
  int source = -1;  // the entry whose memory it is in
};

namespace detail {

struct PartName {
  Text text;
  int index = -1;
};

// An input, a layer, or a group of the layers after it.
struct SummaryEntry {
  enum class Kind { input, layer, group };

  Kind kind = Kind::layer;
  PartName name;
  int parent = -1;
  Text op;
  Shape output;
  Cost cost;
  Parameters parameters;
  const void* weights_identity = nullptr;
  const char* problem = nullptr;
  Count output_bytes = 0;  // 0 for a view
  int last_use = 0;
};

// Goes through the layers of a struct, array or tuple. reflect.hpp supplies that.
template <class Model, class = void>
struct LayersInOrder {
  template <class AnySummary>
  static constexpr Traced add_to(AnySummary& summary, const Model& /*model*/,
                                 const Traced& /*input*/) {
    return summary.add_unknown(
        "it has no as_op(), cost() or describe(), and is no struct that LAYERPROF_REFLECT=1 can go "
        "through");
  }
};

template <class Op>
using ParametersMember = decltype(std::declval<const Op&>().parameters());

template <class Layer, class AnySummary, class... Inputs>
constexpr auto can_describe(Preferred /*rank*/) noexcept
    -> decltype(std::declval<const Layer&>().describe(std::declval<AnySummary&>(),
                                                      std::declval<Inputs>()...),
                true) {
  return true;
}
template <class...>
constexpr bool can_describe(Fallback /*rank*/) noexcept {
  return false;
}

}  // namespace detail

// Layers in the order that they run. Capacity counts inputs, layers and groups. Names are referred
// to, not copied. A problem is an error at compile time, and unknown figures at run time.
template <int Capacity = 256>
class Summary {
 public:
  constexpr Traced input(const Shape& shape, DType type = dtype::f32) {
    Entry entry;
    entry.kind = Entry::Kind::input;
    entry.output_bytes = bytes_of(shape, type);
    return {shape, type, append(entry)};
  }

  // The layer is an op, a type with op traits, or one with a member
  //   template <class Summary> constexpr Traced describe(Summary&, Traced...) const;
  // that adds its parts. With LAYERPROF_REFLECT, also a struct, array or tuple of layers in
  // sequence.
  template <class Layer, class... Inputs>
  constexpr Traced add(const char* name, const Layer& layer, const Inputs&... inputs) {
    return add(detail::PartName{detail::text_of(name)}, layer, inputs...);
  }

  // Of the layers with a count; see is_complete().
  constexpr Cost cost() const noexcept { return cost_under(-1); }
  constexpr Parameters parameters() const noexcept { return parameters_under(-1); }
  constexpr Count weight_bytes() const noexcept {
    return parameters().param_bytes + parameters().buffer_bytes;
  }
  constexpr Shape output() const noexcept { return output_; }

  // Whether every layer has a count and an output shape.
  constexpr bool is_complete() const noexcept { return is_complete_; }

  // The most bytes of inputs and outputs alive at once. Each lives until its last use, a view takes
  // none, and no op works in place or needs scratch space. Unknown unless it is complete.
  constexpr Count peak_activation_bytes() const noexcept {
    std::uint64_t peak = 0;
    for (int now = 0; now < size_; ++now) {
      Count alive = 0;
      for (int i = 0; i < size_; ++i) {
        const bool exists = i <= now || entries_[i].kind == Entry::Kind::input;
        if (exists && entries_[i].last_use >= now) alive += entries_[i].output_bytes;
      }
      if (alive.value() > peak) peak = alive.value();
    }
    return is_complete_ ? Count(peak) : Count();
  }

  // The rest is for layerprof's own use.

  template <class Layer, class... Inputs>
  constexpr Traced add(detail::PartName name, const Layer& layer, const Inputs&... inputs) {
    name_ = name;
    if constexpr (detail::can_describe<Layer, Summary, Inputs...>(detail::Preferred{}) ||
                  !is_op<Layer, Inputs...>) {
      Entry entry;
      entry.kind = Entry::Kind::group;
      const int outer = group_;
      const int group = group_ = append(entry);
      const Traced result = add_parts(layer, inputs...);
      if (group >= 0) entries_[group].output = result.shape;
      group_ = outer;
      return result;
    } else {
      return add_parts(layer, inputs...);
    }
  }

  // With no group around them.
  template <class Layer, class... Inputs>
  constexpr Traced add_parts(const Layer& layer, const Inputs&... inputs) {
    if constexpr (detail::can_describe<Layer, Summary, Inputs...>(detail::Preferred{})) {
      return layer.describe(*this, inputs...);
    } else if constexpr (is_op<Layer, Inputs...>) {
      return add_op(detail::op_of(detail::Preferred{}, layer), inputs...);
    } else {
      static_assert(sizeof...(Inputs) == 1, "This op has no cost() for this number of inputs.");
      return detail::LayersInOrder<Layer>::add_to(*this, layer, inputs...);
    }
  }

  // A tensor that a model holds outside its layers.
  constexpr void add_stored(detail::PartName name, const Shape& shape, const Parameters& held) {
    if (!held.params.has_value()) return;
    name_ = name;
    Entry entry;
    entry.output = shape;
    entry.parameters = held;
    append(entry);
  }

  constexpr Traced add_unknown(const char* why) {
    const detail::Problem problem(why);
    if (group_ >= 0) entries_[group_].problem = problem.text;
    is_complete_ = false;
    return {output_ = Shape::unknown(), {}, -1};
  }

  constexpr int size() const noexcept { return size_; }
  constexpr const detail::SummaryEntry& entry(int i) const noexcept { return entries_[i]; }
  constexpr bool is_overfull() const noexcept { return is_overfull_; }

  // Of a layer, a group, or with -1 the whole model.
  constexpr Cost cost_under(int group) const noexcept {
    Cost sum;
    for (int i = group < 0 ? 0 : group; i < size_ && is_within(i, group); ++i)
      sum += entries_[i].cost;
    sum.params = parameters_under(group).params;
    return sum;
  }

 private:
  using Entry = detail::SummaryEntry;

  template <class Layer, class... Inputs>
  static constexpr bool is_op =
      detail::has_cost_for<void, detail::OpOf<Layer>, decltype(Inputs::shape)...>;

  static constexpr Count bytes_of(const Shape& shape, DType type) noexcept {
    return shape.has_value() ? Count(detail::bytes_of(shape.elements().value(), type)) : Count();
  }

  template <class Op, class... Inputs>
  constexpr Traced add_op(const Op& op, const Inputs&... inputs) {
    const Traced all[] = {inputs..., Traced{}};
    Entry entry;
    entry.op = detail::op_name<Op>(detail::Preferred{});
    entry.weights_identity = detail::weights_identity_of(detail::Preferred{}, op);
    entry.output = Shape::unknown();
    // After one unknown shape all the rest are, which is no news.
    if (is_complete_ || (inputs.shape.has_value() && ...)) {
      entry.problem = detail::problem_of(detail::Preferred{}, op, inputs.shape...);
      entry.cost = layerprof::cost_of(op, inputs.shape...);
      entry.output = layerprof::output_of(op, inputs.shape...);
    }
    DType type = all[0].type;
    if constexpr (detail::detected<detail::ParametersMember, Op>) {
      entry.parameters = op.parameters();
    } else {
      entry.parameters = {entry.cost.params, entry.cost.params * 4};
    }
    const bool is_view = detail::is_builtin<Op> && entry.cost.bytes == 0;
    if constexpr (detail::is_builtin<Op>) type = is_view ? type : op.output_type();
    entry.output_bytes = is_view ? Count(0) : bytes_of(entry.output, type);
    is_complete_ = is_complete_ && entry.output.has_value() && entry.cost.flops().has_value();

    const int position = append(entry);
    for (const Traced& used : all) {
      if (used.source >= 0 && position >= 0) entries_[used.source].last_use = position;
    }
    return {output_ = entry.output, type, is_view ? all[0].source : position};
  }

  // -1 if there is no room.
  constexpr int append(Entry entry) {
    if (size_ == Capacity) {
      is_overfull_ = static_cast<bool>(
          detail::Problem("the model has more layers than the Summary's capacity"));
      is_complete_ = false;
      return -1;
    }
    entry.name = name_.text.size != 0 ? name_ : detail::PartName{entry.op};
    entry.parent = group_;
    entry.last_use = Capacity;  // an output, unless a later layer takes it
    entries_[size_] = entry;
    return size_++;
  }

  constexpr bool is_within(int i, int group) const noexcept {
    while (i > group) i = entries_[i].parent;
    return i == group;
  }

  constexpr Parameters parameters_under(int group) const noexcept {
    Parameters sum;
    const int first = group < 0 ? 0 : group;
    for (int i = first; i < size_ && is_within(i, group); ++i) {
      const void* identity = entries_[i].weights_identity;
      bool is_repeat = false;
      for (int j = first; identity != nullptr && j < i; ++j)
        is_repeat |= entries_[j].weights_identity == identity;
      if (!is_repeat) sum = sum + entries_[i].parameters;
    }
    return sum;
  }

  Entry entries_[static_cast<std::size_t>(Capacity)] = {};
  int size_ = 0;
  int group_ = -1;
  detail::PartName name_;
  Shape output_ = Shape::unknown();
  bool is_complete_ = true;
  bool is_overfull_ = false;
};

// The summary of anything that Summary::add takes.
template <int Capacity = 256, class Model>
constexpr Summary<Capacity> summarize(const Model& model, const Shape& input,
                                      DType input_type = dtype::f32) {
  Summary<Capacity> summary;
  summary.add_parts(model, summary.input(input, input_type));
  return summary;
}

LAYERPROF_NAMESPACE_END
// ---- layerprof/scope.hpp
// The light header, for kernels and layers: the recording macros, with no reports.

// ---- layerprof/cost/ops.hpp
// The built-in ops.

// ---- layerprof/cost/ops/attention.hpp
// Attention. A mask changes no count: masked positions are products too.

// ---- layerprof/cost/ops/elementwise.hpp
// Activations, softmax, arithmetic on two tensors, and the loss. Each add, multiply, comparison and
// call of a function such as exp is one operation.

// ---- layerprof/cost/ops/builtin.hpp
// What the built-in ops share. docs/costs.md states their formulas.
//
// Every op is a template, even those of one kind, so that a file compiles only the ones it uses.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Of a shape that has a value.
LAYERPROF_LAZY
constexpr Tally elements(const Shape& shape) noexcept {
  Tally product = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) product = product * shape[axis];
  return product;
}

// Takes the place of an argument of PyTorch's that changes no count, such as eps or dropout.
struct Ignored {
  constexpr Ignored() noexcept = default;
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> && !std::is_same_v<T, bool>, int> = 0>
  constexpr Ignored(T /*value*/) noexcept {}
};

// Elements that an op holds, whatever its input.
struct Stored {
  Tally weights = 0;
  Tally vectors = 0;     // biases and gains, which are never block-quantised
  Tally statistics = 0;  // not trainable
};

// What a call does. An op returns a Problem in place of one, if it finds any.
struct Work {
  LAYERPROF_INLINE constexpr Work(Problem found) noexcept : problem(found.text) {}
  // It reads each input and writes the output, once.
  template <class... Shapes>
  constexpr explicit Work(const Shape& result, const Shapes&... inputs) noexcept
      : output(result), activations((elements(result) + ... + elements(inputs))) {}

  const char* problem = nullptr;
  Shape output = Shape::unknown();
  Tally macs = 0;
  Tally other_ops = 0;
  Tally activations = 0;   // elements read and written
  Tally weights_read = 0;  // beyond those stored, or in their place if it reads only some
  Tally index_bytes = 0;
  bool reads_stored = true;
  bool knows_params = true;
  Tally input_gradient_macs = 0;  // the part of the backward pass that only the inputs need
  Tally no_gradient_macs = 0;     // products whose left side takes no gradient
};

LAYERPROF_LAZY
constexpr Work each_element(const Shape& x, Tally ops) noexcept {
  Work work(x, x);
  work.other_ops = elements(x) * ops;
  return work;
}

template <class Op>
class WithWeights;

// Op has analyze(shapes...), which can assume that the shapes have values and that check() found
// nothing. It may hide check() and stored().
template <class Op>
class BuiltinOp {
 public:
  using Builtin = Op;

  // A copy with other element types: Linear{512, 512}.with_types(dtype::f16, dtype::q4_0).
  constexpr Op with_types(DType activations, DType weights) const noexcept {
    Op op = self();
    op.activations_ = activations;
    op.weights_ = weights;
    return op;
  }
  constexpr Op with_types(DType all) const noexcept { return with_types(all, all); }

  // The same op, whose parameters count once among all the ops with this identity.
  constexpr WithWeights<Op> with_weights(const void* identity) const noexcept {
    return {self(), identity};
  }

  template <class Self = Op, class... Shapes>
  LAYERPROF_INLINE constexpr auto work(const Shapes&... inputs) const noexcept
      -> decltype(std::declval<const Self&>().analyze(inputs...)) {
    if (!(Shape(inputs).has_value() && ...)) {
      return Problem("a shape has a negative size or too many dimensions");
    }
    if (const Problem problem = self().check()) return problem;
    return self().analyze(inputs...);
  }

  template <class Self = Op, class... Shapes>
  LAYERPROF_INLINE constexpr auto cost(const Shapes&... inputs) const noexcept
      -> decltype(std::declval<const Self&>().analyze(inputs...), Cost{}) {
    const Work done = work(inputs...);
    if (done.problem != nullptr) return {};
    const Stored held = self().stored();
    const Tally stored_bytes = done.reads_stored ? bytes_held(held) : Tally(0);
    const Tally bytes = bytes_of(done.activations, activations_) +
                        bytes_of(done.weights_read, weights_) + stored_bytes + done.index_bytes;
    return {done.macs, done.other_ops, bytes,
            done.knows_params ? held.weights + held.vectors : Count{}};
  }

  template <class... Shapes>
  constexpr Shape output(const Shapes&... inputs) const noexcept {
    return work(inputs...).output;
  }
  template <class... Shapes>
  constexpr const char* problem(const Shapes&... inputs) const noexcept {
    return work(inputs...).problem;
  }

  constexpr Parameters parameters() const noexcept {
    if (self().check()) return {};
    const Stored held = self().stored();
    const int step_counters = held.statistics.value != 0 ? 1 : 0;  // PyTorch keeps an int64
    return {held.weights + held.vectors, bytes_held({held.weights, held.vectors}),
            held.statistics + step_counters,
            bytes_held({0, 0, held.statistics}) + 8 * step_counters};
  }
  constexpr DType output_type() const noexcept { return activations_; }

  static constexpr Problem check() noexcept { return {}; }
  static constexpr Stored stored() noexcept { return {}; }

  // An op that takes no input shapes can give reports this many through operand(position).
  static constexpr std::size_t operand_count = 0;

 private:
  LAYERPROF_INLINE constexpr const Op& self() const noexcept {
    return static_cast<const Op&>(*this);
  }

  LAYERPROF_INLINE constexpr Tally bytes_held(const Stored& held) const noexcept {
    const DType vector_type = weights_.block_elements > 1 ? activations_ : weights_;
    return bytes_of(held.weights, weights_) + bytes_of(held.vectors + held.statistics, vector_type);
  }

  DType activations_;
  DType weights_;
};

template <class Op>
class WithWeights : public Op {
 public:
  using Builtin = WithWeights;

  constexpr WithWeights(const Op& op, const void* identity) noexcept
      : Op(op), identity_{identity} {}

  template <class... Types>
  constexpr WithWeights with_types(Types... types) const noexcept {
    return {Op::with_types(types...), weights_identity()};
  }
  constexpr const void* weights_identity() const noexcept { return identity_[0]; }

 private:
  const void* identity_[pointers_in_a_word];
};

template <class... Sizes>
constexpr Problem negative_size(Sizes... sizes) noexcept {
  return (sizes | ...) < 0 ? Problem("a size is negative") : Problem();
}

// Counts from the end if it is negative. -1 if the shape has no such axis.
LAYERPROF_LAZY
constexpr int axis_of(const Shape& shape, std::int64_t dim) noexcept {
  if (dim < -shape.rank() || dim >= shape.rank()) return -1;
  return static_cast<int>(dim < 0 ? dim + shape.rank() : dim);
}

// The shape that two broadcast to, leaving out the last `skipped` dimensions of each.
LAYERPROF_LAZY
constexpr Shape broadcast(const Shape& a, const Shape& b, int skipped = 0) noexcept {
  Shape result;
  for (int axis = -(a.rank() > b.rank() ? a.rank() : b.rank()); axis < -skipped; ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return Shape::unknown();
    result = result.appended(a[axis] == 1 ? b[axis] : a[axis]);
  }
  return result;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// To find the largest, subtract it, exponentiate, sum and divide.
constexpr int softmax_ops = 5;

enum class Pointwise {
  relu,
  relu6,
  leaky_relu,
  sigmoid,
  tanh,
  gelu,
  silu,
  hardswish,
  softmax,
  log_softmax,
  add,
  sub,
  mul,
  div
};

struct PointwiseFacts {
  const char* name;
  int ops;
};

LAYERPROF_LAZY
constexpr PointwiseFacts facts_of(Pointwise kind) noexcept {
  const PointwiseFacts all[] = {{"ReLU", 1},
                                {"ReLU6", 2},
                                {"LeakyReLU", 2},
                                {"Sigmoid", 4},
                                {"Tanh", 1},
                                {"GELU", 5},
                                {"SiLU", 4},
                                {"Hardswish", 5},
                                {"Softmax", softmax_ops},
                                {"LogSoftmax", softmax_ops},
                                {"Add", 1},
                                {"Sub", 1},
                                {"Mul", 1},
                                {"Div", 1}};
  return all[static_cast<int>(kind)];
}

template <Pointwise Kind>
struct Activation : BuiltinOp<Activation<Kind>> {
  static constexpr const char* name = facts_of(Kind).name;

  constexpr Activation() noexcept = default;
  constexpr explicit Activation(Ignored /*negative_slope*/) noexcept {}

  static constexpr Work analyze(const Shape& x) noexcept {
    return each_element(x, facts_of(Kind).ops);
  }
};

template <Pointwise Kind>
class Softmax : public BuiltinOp<Softmax<Kind>> {
 public:
  static constexpr const char* name = facts_of(Kind).name;

  constexpr Softmax(Integer dim = -1) noexcept : dim_(dim) {}

  constexpr Work analyze(const Shape& x) const noexcept {
    if (axis_of(x, dim_) < 0) return Problem("the input has no such dimension");
    return each_element(x, softmax_ops);
  }

 private:
  std::int64_t dim_;
};

template <Pointwise Kind>
struct Binary : BuiltinOp<Binary<Kind>> {
  static constexpr const char* name = facts_of(Kind).name;

  static constexpr Work analyze(const Shape& a, const Shape& b) noexcept {
    const Shape result = broadcast(a, b);
    if (!result.has_value()) return Problem("the shapes do not broadcast");
    Work work(result, a, b);
    work.other_ops = elements(result);
    return work;
  }
};

LAYERPROF_LAZY
class PReLU : public BuiltinOp<PReLU<Lazy>> {
 public:
  static constexpr const char* name = "PReLU";

  constexpr PReLU(Integer num_parameters = 1) noexcept : slopes_(num_parameters) {}

  constexpr Problem check() const noexcept { return negative_size(slopes_); }
  constexpr Stored stored() const noexcept { return {0, slopes_}; }
  constexpr Work analyze(const Shape& x) const noexcept {
    if (slopes_ != 1 && slopes_ != x[1])
      return Problem("the input's channels are not num_parameters");
    return each_element(x, 2);
  }

 private:
  std::int64_t slopes_;
};

// Of logits [batch, classes, ...], and targets that are probabilities or class indices.
LAYERPROF_LAZY
struct CrossEntropy : BuiltinOp<CrossEntropy<Lazy>> {
  static constexpr const char* name = "CrossEntropy";

  static constexpr Work analyze(const Shape& logits, const Shape& targets) noexcept {
    const bool are_indices = targets != logits;
    if (are_indices && targets != logits.without(logits.rank() > 1 ? 1 : 0)) {
      return Problem("the targets are neither probabilities nor class indices for these logits");
    }
    Work work = are_indices ? Work(Shape{}, logits) : Work(Shape{}, logits, targets);
    work.index_bytes = elements(targets) * (are_indices ? 8 : 0);
    work.other_ops = elements(logits) * softmax_ops + elements(targets) * (are_indices ? 1 : 2);
    return work;
  }
};

}  // namespace detail

namespace op {
using ReLU = detail::Activation<detail::Pointwise::relu>;
using ReLU6 = detail::Activation<detail::Pointwise::relu6>;
using LeakyReLU = detail::Activation<detail::Pointwise::leaky_relu>;
using Sigmoid = detail::Activation<detail::Pointwise::sigmoid>;
using Tanh = detail::Activation<detail::Pointwise::tanh>;
using GELU = detail::Activation<detail::Pointwise::gelu>;
using SiLU = detail::Activation<detail::Pointwise::silu>;
using Hardswish = detail::Activation<detail::Pointwise::hardswish>;
using PReLU = detail::PReLU<>;
using Softmax = detail::Softmax<detail::Pointwise::softmax>;
using LogSoftmax = detail::Softmax<detail::Pointwise::log_softmax>;
using Add = detail::Binary<detail::Pointwise::add>;
using Sub = detail::Binary<detail::Pointwise::sub>;
using Mul = detail::Binary<detail::Pointwise::mul>;
using Div = detail::Binary<detail::Pointwise::div>;
using CrossEntropy = detail::CrossEntropy<>;
}  // namespace op
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr int ops_for_each_score = 1 + softmax_ops;

// Queries, keys and values are [..., heads, length, width]. Keys and values may have fewer heads.
LAYERPROF_LAZY
class Attention : public BuiltinOp<Attention<Lazy>> {
 public:
  static constexpr const char* name = "Attention";

  // A copy for keys and values that come after so many cached positions.
  constexpr Attention with_cache(Integer positions) const noexcept {
    Attention op = *this;
    op.cached_ = positions;
    return op;
  }

  constexpr Problem check() const noexcept { return negative_size(cached_); }
  constexpr Work analyze(const Shape& q, const Shape& k, const Shape& v) const noexcept {
    if (q.rank() < 2 || k.rank() != q.rank() || k[-1] != q[-1] || k.with(-1, 0) != v.with(-1, 0)) {
      return Problem("the queries, keys and values do not fit one another");
    }
    if (k[-3] == 0 || q[-3] % k[-3] != 0)
      return Problem("the query heads do not divide among the key heads");
    if (broadcast(q, k, 3) != broadcast(q, q, 3))
      return Problem("the keys' batch is not the queries'");

    const Tally positions = Tally(k[-2]) + cached_;
    const Tally scores = elements(q.with(-1, 1)) * positions;
    const Tally widths = Tally(q[-1]) + v[-1];
    Work work(q.with(-1, v[-1]), q);
    work.activations = work.activations + elements(k.with(-1, 1).with(-2, 1)) * positions * widths;
    work.macs = scores * widths;
    work.input_gradient_macs = work.macs * 2;
    work.other_ops = scores * ops_for_each_score;
    return work;
  }

 private:
  std::int64_t cached_ = 0;
};

// With one input, self-attention.
LAYERPROF_LAZY
class MultiheadAttention : public BuiltinOp<MultiheadAttention<Lazy>> {
 public:
  static constexpr const char* name = "MultiheadAttention";

  // A kdim or vdim of 0 is embed_dim.
  constexpr MultiheadAttention(Integer embed_dim, Integer num_heads, Ignored /*dropout*/ = {},
                               Flag bias = true, Flag add_bias_kv = false,
                               Flag add_zero_attn = false, Integer kdim = 0, Integer vdim = 0,
                               Flag batch_first = false) noexcept
      : width_(embed_dim),
        heads_(num_heads),
        key_width_(kdim == 0 ? embed_dim : kdim),
        value_width_(vdim == 0 ? embed_dim : vdim),
        bias_(bias),
        bias_kv_(add_bias_kv),
        zero_attn_(add_zero_attn),
        batch_first_(batch_first) {}

  constexpr Problem check() const noexcept {
    if (heads_ <= 0 || width_ % heads_ != 0)
      return Problem("embed_dim does not divide into the heads");
    return negative_size(width_, key_width_, value_width_);
  }
  constexpr Stored stored() const noexcept {
    return {(Tally(width_) * 2 + key_width_ + value_width_) * width_,
            Tally(4 * bias_ + 2 * bias_kv_) * width_};
  }
  constexpr Work analyze(const Shape& x) const noexcept {
    Work work = analyze(x, x, x);
    work.activations = elements(x) * 2;
    return work;
  }
  constexpr Work analyze(const Shape& q, const Shape& k, const Shape& v) const noexcept {
    if (q[-1] != width_ || k[-1] != key_width_ || v[-1] != value_width_) {
      return Problem("an input's last dimension is not embed_dim, kdim or vdim");
    }
    const int length_axis = q.rank() == 3 && batch_first_ != 0 ? 1 : 0;
    const Shape queries = q.without(-1);
    const Shape keys = k.without(-1);
    if (q.rank() < 2 || q.rank() > 3 || keys != v.without(-1) ||
        keys.with(length_axis, 0) != queries.with(length_axis, 0)) {
      return Problem("the queries, keys and values do not fit one another");
    }
    const Tally pairs = elements(queries) * (Tally(k[length_axis]) + bias_kv_ + zero_attn_);
    Work work(q, q, k, v);
    work.input_gradient_macs = (elements(q) + elements(k) + elements(v)) * width_;
    work.macs = work.input_gradient_macs + (pairs * 2 + elements(q)) * width_;
    work.other_ops = (elements(queries) + elements(keys)) * (2 * bias_) * width_ +
                     pairs * heads_ * ops_for_each_score;
    return work;
  }

 private:
  std::int64_t width_, heads_, key_width_, value_width_, bias_, bias_kv_, zero_attn_, batch_first_;
};

// Rotary position embedding of [..., width]. The sines and cosines are taken as given.
LAYERPROF_LAZY
class RoPE : public BuiltinOp<RoPE<Lazy>> {
 public:
  static constexpr const char* name = "RoPE";

  // 0 turns the whole width.
  constexpr RoPE(Integer rotary_dims = 0) noexcept : turned_(rotary_dims) {}

  constexpr Problem check() const noexcept { return negative_size(turned_); }
  constexpr Work analyze(const Shape& x) const noexcept {
    const std::int64_t turned = turned_ == 0 ? x[-1] : turned_;
    if (turned > x[-1] || turned % 2 != 0)
      return Problem("rotary_dims is odd, or wider than the input");
    Work work(x, x);
    work.other_ops = elements(x.with(-1, turned)) * 3;
    return work;
  }

 private:
  std::int64_t turned_;
};

}  // namespace detail

namespace op {
using Attention = detail::Attention<>;
using MultiheadAttention = detail::MultiheadAttention<>;
using RoPE = detail::RoPE<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/cost/ops/backward.hpp
// The backward pass of any built-in op.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// "Linear" becomes "LinearBackward".
template <class Op>
struct LAYERPROF_PER_MODULE BackwardName {
  struct Letters {
    char text[text_of(Op::name).size + sizeof "Backward"] = {};
    constexpr Letters() noexcept {
      char* out = text;
      for (const char* in = Op::name; *in != '\0';) *out++ = *in++;
      for (const char letter : "Backward") *out++ = letter;
    }
  };
  static constexpr Letters letters{};
};

// Takes the forward op's input shapes.
template <class Op>
class Backward {
 public:
  using Builtin = Backward;
  static constexpr const char* name = BackwardName<Op>::letters.text;
  static constexpr std::size_t operand_count = Op::operand_count;

  constexpr Backward(const Op& forward, Flag input_gradient) noexcept
      : forward_(forward), input_gradient_(input_gradient) {}

  template <class... Shapes>
  constexpr auto cost(const Shapes&... inputs) const noexcept
      -> decltype(std::declval<const Op&>().cost(inputs...)) {
    const Work work = forward_.work(inputs...);
    if (work.problem != nullptr) return {};
    // Each product has two: one for the gradient of either side.
    const std::uint64_t twice = (work.macs * 2).value;
    const Tally skipped = work.no_gradient_macs + work.input_gradient_macs * (1 - input_gradient_);
    return {twice == UINT64_MAX ? twice : twice - skipped.value, work.other_ops,
            forward_.cost(inputs...).bytes * 2, 0};
  }
  template <class... Shapes>
  constexpr const char* problem(const Shapes&... inputs) const noexcept {
    return forward_.problem(inputs...);
  }
  constexpr Shape operand(std::size_t position) const noexcept {
    return forward_.operand(position);
  }

 private:
  Op forward_;
  std::int64_t input_gradient_;
};

}  // namespace detail

namespace op {

// The first layer of a network needs no gradient for its input.
template <class Layer>
constexpr auto backward(const Layer& layer, bool input_gradient = true) {
  static_assert(detail::is_builtin<detail::OpOf<Layer>>,
                "Only a built-in op knows its backward pass. Declare a Cost for yours.");
  return detail::Backward<detail::OpOf<Layer>>(detail::op_of(detail::Preferred{}, layer),
                                               input_gradient);
}

}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/cost/ops/convolution.hpp
// Convolutions and transposed convolutions, on an input of [batch,] channels, spatial dimensions.

// ---- layerprof/cost/ops/window.hpp
// A kernel that slides over the last dimensions of an input, as convolutions and pooling have.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A kernel size, stride, padding or dilation: one number for every axis, or {one, each}.
template <int Axes>
class PerAxis {
 public:
  template <class... Sizes, IfIntegers<Sizes...> = 0>
  constexpr PerAxis(Sizes... sizes) noexcept : sizes_{Integer(sizes)...} {
    static_assert(sizeof...(Sizes) == 1 || sizeof...(Sizes) == Axes,
                  "Give one number, or one for each spatial dimension.");
    for (int axis = sizeof...(Sizes); axis < Axes; ++axis) sizes_[axis] = sizes_[0];
  }

  constexpr std::int64_t operator[](int axis) const noexcept { return sizes_[axis]; }
  constexpr std::int64_t& operator[](int axis) noexcept { return sizes_[axis]; }

  // The upper bound keeps the arithmetic on sizes from overflowing.
  constexpr bool is_at_least(std::int64_t least) const noexcept {
    bool fits = true;
    for (const std::int64_t size : sizes_) fits = fits && size >= least && size < (1 << 30);
    return fits;
  }

  constexpr Tally product() const noexcept {
    Tally result = 1;
    for (const std::int64_t size : sizes_) result = result * size;
    return result;
  }

 private:
  std::int64_t sizes_[static_cast<std::size_t>(Axes)];
};

template <int Axes>
constexpr Problem spatial_problem(const Shape& x) noexcept {
  if (x.rank() != Axes + 1 && x.rank() != Axes + 2) {
    return Problem("the input is not [batch,] channels and the op's spatial dimensions");
  }
  for (int axis = -Axes; axis < 0; ++axis) {
    if (x[axis] > UINT32_MAX) return Problem("a spatial dimension is 2^32 or more");
  }
  return {};
}

template <int Axes>
struct Window {
  PerAxis<Axes> kernel, stride, dilation;
  PerAxis<Axes> padding, end_padding;

  constexpr Problem check() const noexcept {
    if (!kernel.is_at_least(1)) return Problem("a kernel size is zero, negative or huge");
    if (!stride.is_at_least(1)) return Problem("a stride is zero, negative or huge");
    if (!dilation.is_at_least(1)) return Problem("a dilation is zero, negative or huge");
    if (!padding.is_at_least(0) || !end_padding.is_at_least(0))
      return Problem("a padding is negative or huge");
    return {};
  }

  // From the kernel's first tap to its last.
  constexpr std::int64_t span(int axis) const noexcept {
    return dilation[axis] * (kernel[axis] - 1);
  }

  // The output has the input's channels.
  constexpr Work slide(const Shape& x, bool ceil_mode) const noexcept {
    if (const Problem problem = spatial_problem<Axes>(x)) return problem;
    Shape result = x;
    for (int axis = 0; axis < Axes; ++axis) {
      const std::int64_t size = x[axis - Axes] + padding[axis];
      const std::int64_t room =
          size + end_padding[axis] - span(axis) - 1 + (ceil_mode ? stride[axis] - 1 : 0);
      if (room < 0) return Problem("the kernel is larger than the padded input");
      std::int64_t moves = room / stride[axis];
      if (ceil_mode && moves * stride[axis] >= size) --moves;  // it would start in the end padding
      result = result.with(axis - Axes, moves + 1);
    }
    return Work(result, x);
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct SamePadding {};

template <int Axes, class Op>
class Filters : public BuiltinOp<Op> {
 public:
  constexpr Problem check() const noexcept {
    if (const Problem problem = negative_size(in_, out_)) return problem;
    if (groups_ <= 0) return Problem("groups is zero or negative");
    if (in_ % groups_ != 0 || out_ % groups_ != 0)
      return Problem("the channels do not divide into the groups");
    return window_.check();
  }
  constexpr Stored stored() const noexcept { return {taps(in_) * out_, bias_ * out_}; }

 protected:
  static constexpr int channel_axis = -Axes - 1;

  constexpr Filters(Integer in, Integer out, Integer groups, Flag bias,
                    const Window<Axes>& window) noexcept
      : in_(in), out_(out), groups_(groups), bias_(bias), window_(window) {}

  constexpr Tally taps(std::int64_t channels) const noexcept {
    return window_.kernel.product() * (channels / groups_);
  }

  // `spatial` is the output with the input's channels.
  constexpr Work filter(const Shape& x, const Shape& spatial, bool is_transposed) const noexcept {
    if (x[channel_axis] != in_) return Problem("the input's channels are not in_channels");
    Work work(spatial.with(channel_axis, out_), x);
    work.macs = is_transposed ? elements(x) * taps(out_) : elements(work.output) * taps(in_);
    work.input_gradient_macs = work.macs;
    work.other_ops = elements(work.output) * bias_;
    return work;
  }

  std::int64_t in_, out_, groups_, bias_;
  Window<Axes> window_;
};

template <int Axes>
class Conv : public Filters<Axes, Conv<Axes>> {
  using Sizes = PerAxis<Axes>;

 public:
  static constexpr const char* name = Axes == 1 ? "Conv1d" : Axes == 2 ? "Conv2d" : "Conv3d";

  constexpr Conv(Integer in_channels, Integer out_channels, Sizes kernel_size, Sizes stride = 1,
                 Sizes padding = 0, Sizes dilation = 1, Integer groups = 1,
                 Flag bias = true) noexcept
      : Filters<Axes, Conv>(in_channels, out_channels, groups, bias,
                            {kernel_size, stride, dilation, padding, padding}) {}

  // The output is the input's size over the stride, rounded up.
  constexpr Conv(Integer in_channels, Integer out_channels, Sizes kernel_size, Sizes stride,
                 SamePadding /*padding*/, Sizes dilation = 1, Integer groups = 1,
                 Flag bias = true) noexcept
      : Conv(in_channels, out_channels, kernel_size, stride, 0, dilation, groups, bias) {
    Window<Axes>& window = this->window_;
    if (!kernel_size.is_at_least(1) || !dilation.is_at_least(1)) return;  // check() says so
    for (int axis = 0; axis < Axes; ++axis) {
      window.padding[axis] = window.span(axis) / 2;
      window.end_padding[axis] = window.span(axis) - window.padding[axis];
    }
  }

  // A copy with other padding after the input than before it.
  constexpr Conv with_end_padding(Sizes padding) const noexcept {
    Conv conv = *this;
    conv.window_.end_padding = padding;
    return conv;
  }

  constexpr Work analyze(const Shape& x) const noexcept {
    const Work slid = this->window_.slide(x, false);
    return slid.problem != nullptr ? slid : this->filter(x, slid.output, false);
  }
};

template <int Axes>
class ConvTranspose : public Filters<Axes, ConvTranspose<Axes>> {
  using Sizes = PerAxis<Axes>;

 public:
  static constexpr const char* name = Axes == 1   ? "ConvTranspose1d"
                                      : Axes == 2 ? "ConvTranspose2d"
                                                  : "ConvTranspose3d";

  // The window's end padding holds the output padding.
  constexpr ConvTranspose(Integer in_channels, Integer out_channels, Sizes kernel_size,
                          Sizes stride = 1, Sizes padding = 0, Sizes output_padding = 0,
                          Integer groups = 1, Flag bias = true, Sizes dilation = 1) noexcept
      : Filters<Axes, ConvTranspose>(in_channels, out_channels, groups, bias,
                                     {kernel_size, stride, dilation, padding, output_padding}) {}

  constexpr Work analyze(const Shape& x) const noexcept {
    if (const Problem problem = spatial_problem<Axes>(x)) return problem;
    const Window<Axes>& window = this->window_;
    Shape spatial = x;
    for (int axis = 0; axis < Axes; ++axis) {
      const std::int64_t size = (x[axis - Axes] - 1) * window.stride[axis] + window.span(axis) + 1 -
                                2 * window.padding[axis] + window.end_padding[axis];
      if (size < 1) return Problem("the padding leaves no output");
      spatial = spatial.with(axis - Axes, size);
    }
    return this->filter(x, spatial, true);
  }
};

}  // namespace detail

namespace op {
constexpr detail::SamePadding same{};
using Conv1d = detail::Conv<1>;
using Conv2d = detail::Conv<2>;
using Conv3d = detail::Conv<3>;
using ConvTranspose1d = detail::ConvTranspose<1>;
using ConvTranspose2d = detail::ConvTranspose<2>;
using ConvTranspose3d = detail::ConvTranspose<3>;
}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/cost/ops/dense.hpp
// Matrix products, and table look-up.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
class Gemm : public BuiltinOp<Gemm<Lazy>> {
 public:
  static constexpr const char* name = "Gemm";
  static constexpr std::size_t operand_count = 2;

  constexpr Gemm(Integer m, Integer n, Integer k) noexcept : m_(m), n_(n), k_(k) {}

  constexpr Problem check() const noexcept { return negative_size(m_, n_, k_); }
  constexpr Shape operand(std::size_t position) const noexcept {
    return position == 0 ? Shape{m_, k_} : Shape{k_, n_};
  }
  LAYERPROF_INLINE constexpr Work analyze() const noexcept {
    // The masks change no value, but let the compiler drop every test for overflow.
    constexpr std::int64_t mask = (1 << 20) - 1;
    if (LAYERPROF_LIKELY((m_ | n_ | k_) <= mask)) return product(m_ & mask, n_ & mask, k_ & mask);
    return product(m_, n_, k_);
  }

 private:
  LAYERPROF_INLINE constexpr Work product(Tally m, Tally n, Tally k) const noexcept {
    Work work{Problem()};
    work.output = {m_, n_};
    work.macs = work.input_gradient_macs = m * n * k;
    work.activations = m * k + m * n;
    work.weights_read = k * n;
    work.knows_params = false;  // only its layer knows whether B is one
    return work;
  }

  std::int64_t m_, n_, k_;
};

LAYERPROF_LAZY
class Linear : public BuiltinOp<Linear<Lazy>> {
 public:
  static constexpr const char* name = "Linear";

  constexpr Linear(Integer in_features, Integer out_features, Flag bias = true) noexcept
      : in_(in_features), out_(out_features), bias_(bias) {}

  constexpr Problem check() const noexcept { return negative_size(in_, out_); }
  constexpr Stored stored() const noexcept { return {Tally(in_) * out_, bias_ * out_}; }
  constexpr Work analyze(const Shape& x) const noexcept {
    if (x.rank() == 0 || x[-1] != in_)
      return Problem("the input's last dimension is not in_features");
    Work work(x.with(-1, out_), x);
    work.macs = work.input_gradient_macs = elements(work.output) * in_;
    work.other_ops = elements(work.output) * bias_;
    return work;
  }

 private:
  std::int64_t in_, out_, bias_;
};

LAYERPROF_LAZY
class MatMul : public BuiltinOp<MatMul<Lazy>> {
 public:
  static constexpr const char* name = "MatMul";

  static constexpr Work analyze(const Shape& a, const Shape& b) noexcept {
    if (a.rank() == 0 || b.rank() == 0 || a[-1] != b[b.rank() == 1 ? -1 : -2]) {
      return Problem("the inner dimensions differ");
    }
    Shape result = broadcast(a, b, 2);
    if (!result.has_value()) return Problem("the batch dimensions do not broadcast");
    if (a.rank() > 1) result = result.appended(a[-2]);
    if (b.rank() > 1) result = result.appended(b[-1]);
    Work work(result, a);
    work.weights_read = elements(b);
    work.macs = work.input_gradient_macs = elements(result) * a[-1];
    return work;
  }
};

LAYERPROF_LAZY
class Embedding : public BuiltinOp<Embedding<Lazy>> {
 public:
  static constexpr const char* name = "Embedding";

  constexpr Embedding(Integer num_embeddings, Integer embedding_dim) noexcept
      : rows_(num_embeddings), width_(embedding_dim) {}

  constexpr Problem check() const noexcept { return negative_size(rows_, width_); }
  constexpr Stored stored() const noexcept { return {Tally(rows_) * width_}; }
  constexpr Work analyze(const Shape& indices) const noexcept {
    if (indices.rank() == Shape::max_rank) return Problem("the output has too many dimensions");
    Work work(indices.appended(width_));
    const bool reads_all = elements(indices).value > static_cast<std::uint64_t>(rows_);
    work.reads_stored = reads_all;
    work.weights_read = reads_all ? Tally(0) : elements(work.output);
    work.index_bytes = elements(indices) * 8;
    return work;
  }

 private:
  std::int64_t rows_, width_;
};

}  // namespace detail

namespace op {
using Gemm = detail::Gemm<>;  // the kernel C[m, n] = A[m, k] B[k, n]; it takes no input shapes
using Linear = detail::Linear<>;
using MatMul = detail::MatMul<>;
using Embedding = detail::Embedding<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/cost/ops/movement.hpp
// Ops that only view data, which costs nothing, or only move it.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
constexpr Work view_as(const Shape& result) noexcept {
  Work work(result);
  work.activations = 0;
  return work;
}

template <bool Copies>
struct Identity : BuiltinOp<Identity<Copies>> {
  static constexpr const char* name = Copies ? "Copy" : "Identity";

  static constexpr Work analyze(const Shape& x) noexcept {
    return Copies ? Work(x, x) : view_as(x);
  }
};

// The argument is a list of sizes or dimensions, in which -1 has its meaning in PyTorch.
enum class Rearranging { reshape, expand, permute };

template <Rearranging Kind>
class Rearrange : public BuiltinOp<Rearrange<Kind>> {
 public:
  static constexpr const char* name = Kind == Rearranging::reshape  ? "Reshape"
                                      : Kind == Rearranging::expand ? "Expand"
                                                                    : "Permute";

  constexpr explicit Rearrange(const Shape& list) noexcept : list_(list) {}
  template <class... Sizes, IfIntegers<Sizes...> = 0>
  constexpr explicit Rearrange(Sizes... sizes) noexcept : list_(sizes...) {}

  constexpr Work analyze(const Shape& x) const noexcept {
    if (list_ == Shape::unknown()) return Problem("the output has too many dimensions");
    if constexpr (Kind == Rearranging::reshape) return reshape(x);
    if constexpr (Kind == Rearranging::expand) return expand(x);
    if constexpr (Kind == Rearranging::permute) return permute(x);
  }

 private:
  constexpr Work reshape(const Shape& x) const noexcept {
    Shape result = list_;
    for (int axis = 0; axis < list_.rank(); ++axis) {
      const Count others = list_.with(axis, 1).elements();
      if (list_[axis] == -1 && others.value() != 0)
        result = list_.with(axis, elements(x).value / others.value());
    }
    if (result.elements() != x.elements())
      return Problem("the new shape has another number of elements");
    return view_as(result);
  }

  constexpr Work expand(const Shape& x) const noexcept {
    Shape result = list_;
    for (int axis = -x.rank(); axis < 0; ++axis) {
      if (list_[axis] == -1) result = result.with(axis, x[axis]);
    }
    if (!result.has_value() || broadcast(x, result) != result)
      return Problem("the input does not expand to that shape");
    return view_as(result);
  }

  constexpr Work permute(const Shape& x) const noexcept {
    Shape result;
    unsigned seen = 0;
    for (int position = 0; position < list_.rank(); ++position) {
      const int axis = axis_of(x, list_[position]);
      if (axis >= 0) seen |= 1U << axis;
      result = result.appended(x[axis]);
    }
    if (list_.rank() != x.rank() || seen + 1 != 1U << x.rank())
      return Problem("dims is not an order of the input's dimensions");
    return view_as(result);
  }

  Shape list_;
};

// torch.narrow, or with keepdim off and a length of 1, torch.select.
LAYERPROF_LAZY
class Slice : public BuiltinOp<Slice<Lazy>> {
 public:
  static constexpr const char* name = "Slice";

  constexpr Slice(Integer dim, Integer start, Integer length, Flag keepdim = true) noexcept
      : dim_(dim), start_(start), length_(length), keepdim_(keepdim) {}

  constexpr Work analyze(const Shape& x) const noexcept {
    const int axis = axis_of(x, dim_);
    if (axis < 0) return Problem("the input has no such dimension");
    const std::int64_t start = start_ < 0 ? start_ + x[axis] : start_;
    if (start < 0 || length_ < 0 || length_ > x[axis] - start || (keepdim_ == 0 && length_ != 1)) {
      return Problem("the slice does not fit the input");
    }
    return view_as(keepdim_ != 0 ? x.with(axis, length_) : x.without(axis));
  }

 private:
  std::int64_t dim_, start_, length_, keepdim_;
};

LAYERPROF_LAZY
class Concat : public BuiltinOp<Concat<Lazy>> {
 public:
  static constexpr const char* name = "Concat";

  constexpr Concat(Integer dim = 0) noexcept : dim_(dim) {}

  template <class... Shapes>
  constexpr Work analyze(const Shape& first, const Shapes&... rest) const noexcept {
    const int axis = axis_of(first, dim_);
    if (axis < 0) return Problem("the input has no such dimension");
    if (((rest.with(axis, 0) != first.with(axis, 0)) || ...))
      return Problem("the inputs differ outside dim");
    const Tally size = (Tally(first[axis]) + ... + rest[axis]);
    if (size.value > INT64_MAX) return Problem("the output is too large");
    return Work(first.with(axis, size.value), first, rest...);
  }

 private:
  std::int64_t dim_;
};

// A trainable tensor that is used as it is, such as a class token. It takes no input.
LAYERPROF_LAZY
class Parameter : public BuiltinOp<Parameter<Lazy>> {
 public:
  static constexpr const char* name = "Parameter";

  constexpr explicit Parameter(const Shape& shape) noexcept : shape_(shape) {}

  constexpr Problem check() const noexcept { return negative_size(shape_.has_value() ? 0 : -1); }
  constexpr Stored stored() const noexcept { return {elements(shape_)}; }
  constexpr Work analyze() const noexcept {
    Work work = view_as(shape_);
    work.reads_stored = false;  // the op that takes it does
    return work;
  }

 private:
  Shape shape_;
};

}  // namespace detail

namespace op {
using Identity = detail::Identity<false>;
using Copy = detail::Identity<true>;
using Reshape = detail::Rearrange<detail::Rearranging::reshape>;
using Expand = detail::Rearrange<detail::Rearranging::expand>;
using Permute = detail::Rearrange<detail::Rearranging::permute>;
using Slice = detail::Slice<>;
using Concat = detail::Concat<>;
using Parameter = detail::Parameter<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/cost/ops/norm.hpp
// Normalisation layers, in evaluation mode.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// To sum, subtract the mean, square, sum again and scale.
constexpr int standardise_ops = 5;

// On an input of [batch, channels, ...].
template <class Op>
class ChannelNorm : public BuiltinOp<Op> {
 public:
  constexpr Problem check() const noexcept {
    if (groups_ <= 0) return Problem("groups is zero or negative");
    if (channels_ % groups_ != 0) return Problem("the channels do not divide into the groups");
    return negative_size(channels_);
  }
  constexpr Stored stored() const noexcept {
    return {0, Tally(2 * affine_) * channels_, Tally(2 * running_stats_) * channels_};
  }
  constexpr Work analyze(const Shape& x) const noexcept {
    if (x.rank() < 2 || x[1] != channels_)
      return Problem("the input's channels are not the norm's");
    // Running statistics and the affine pair fold into one multiply and one add.
    return each_element(x, running_stats_ != 0 ? 2 : standardise_ops + 2 * affine_);
  }

 protected:
  constexpr ChannelNorm(Integer channels, Integer groups, Flag affine, Flag running_stats) noexcept
      : channels_(channels), groups_(groups), affine_(affine), running_stats_(running_stats) {}

 private:
  std::int64_t channels_, groups_, affine_, running_stats_;
};

template <bool IsBatch>
struct FeatureNorm : ChannelNorm<FeatureNorm<IsBatch>> {
  static constexpr const char* name = IsBatch ? "BatchNorm" : "InstanceNorm";

  constexpr explicit FeatureNorm(Integer num_features, Ignored /*eps*/ = {},
                                 Ignored /*momentum*/ = {}, Flag affine = IsBatch,
                                 Flag track_running_stats = IsBatch) noexcept
      : ChannelNorm<FeatureNorm>(num_features, 1, affine, track_running_stats) {}
};

LAYERPROF_LAZY
struct GroupNorm : ChannelNorm<GroupNorm<Lazy>> {
  static constexpr const char* name = "GroupNorm";

  constexpr GroupNorm(Integer num_groups, Integer num_channels, Ignored /*eps*/ = {},
                      Flag affine = true) noexcept
      : ChannelNorm<GroupNorm>(num_channels, num_groups, affine, false) {}
};

// Over the input's last dimensions.
template <bool IsRms>
class TrailingNorm : public BuiltinOp<TrailingNorm<IsRms>> {
 public:
  static constexpr const char* name = IsRms ? "RMSNorm" : "LayerNorm";

  constexpr explicit TrailingNorm(const Shape& normalized_shape, Ignored /*eps*/ = {},
                                  Flag elementwise_affine = true, Flag bias = !IsRms) noexcept
      : shape_(normalized_shape), vectors_(elementwise_affine * (1 + bias)) {}

  constexpr Problem check() const noexcept { return negative_size(shape_.has_value() ? 0 : -1); }
  constexpr Stored stored() const noexcept { return {0, elements(shape_) * vectors_}; }
  constexpr Work analyze(const Shape& x) const noexcept {
    bool fits = x.rank() >= shape_.rank();
    for (int axis = -shape_.rank(); axis < 0; ++axis) fits = fits && x[axis] == shape_[axis];
    if (!fits) return Problem("the input does not end in normalized_shape");
    return each_element(x, (IsRms ? 3 : standardise_ops) + vectors_);
  }

 private:
  Shape shape_;
  std::int64_t vectors_;
};

}  // namespace detail

namespace op {
using BatchNorm = detail::FeatureNorm<true>;
using InstanceNorm = detail::FeatureNorm<false>;
using GroupNorm = detail::GroupNorm<>;
using LayerNorm = detail::TrailingNorm<false>;
using RMSNorm = detail::TrailingNorm<true>;
}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/cost/ops/recurrent.hpp
// Recurrent layers, on an input of [length, batch, input_size], [batch, length, ...] or [length,
// ...].

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// An RNN has 1 gate, a GRU 3 and an LSTM 4.
template <int Gates>
class Recurrent : public BuiltinOp<Recurrent<Gates>> {
 public:
  static constexpr const char* name = Gates == 1 ? "RNN" : Gates == 3 ? "GRU" : "LSTM";

  constexpr Recurrent(Integer input_size, Integer hidden_size, Integer num_layers = 1) noexcept
      : input_(input_size), hidden_(hidden_size), layers_(num_layers) {}

  template <int G = Gates, std::enable_if_t<G != 1, int> = 0>
  constexpr Recurrent(Integer input_size, Integer hidden_size, Integer num_layers, Flag bias,
                      Flag batch_first = false, Ignored /*dropout*/ = {},
                      Flag bidirectional = false, Integer proj_size = 0) noexcept
      : input_(input_size),
        hidden_(hidden_size),
        layers_(num_layers),
        bias_(bias),
        batch_first_(batch_first),
        directions_(1 + bidirectional),
        projection_(proj_size) {}

  template <int G = Gates, std::enable_if_t<G == 1, int> = 0>
  constexpr Recurrent(Integer input_size, Integer hidden_size, Integer num_layers,
                      const char* /*nonlinearity*/, Flag bias = true, Flag batch_first = false,
                      Ignored /*dropout*/ = {}, Flag bidirectional = false) noexcept
      : input_(input_size),
        hidden_(hidden_size),
        layers_(num_layers),
        bias_(bias),
        batch_first_(batch_first),
        directions_(1 + bidirectional) {}

  constexpr Problem check() const noexcept {
    if (layers_ < 1) return Problem("num_layers is zero or negative");
    if (Gates != 4 && projection_ != 0) return Problem("only an LSTM has a proj_size");
    if (state() > INT64_MAX / 2) return Problem("the output is too large");
    return negative_size(input_, hidden_, projection_);
  }

  constexpr Stored stored() const noexcept {
    const Tally later_inputs = gates() * directions_ * state() * directions_ * (layers_ - 1);
    return {
        first_input_weights() + later_inputs + state_weights() + cells() * hidden_ * projection_,
        cells() * gates() * (2 * bias_)};
  }

  constexpr Work analyze(const Shape& x) const noexcept {
    if (x.rank() < 2 || x.rank() > 3 || x[-1] != input_) {
      return Problem("the input is not a sequence of input_size");
    }
    constexpr int ops_for_each_unit = Gates == 1 ? 2 : Gates == 3 ? 17 : 22;
    const Tally steps = elements(x.without(-1));
    const std::int64_t batch = x.rank() == 2 ? 1 : x[batch_first_ != 0 ? 0 : 1];
    Work work(x.with(-1, state() * directions_), x);
    work.macs = steps * stored().weights;
    work.other_ops = steps * (stored().vectors + cells() * hidden_ * ops_for_each_unit);
    work.input_gradient_macs = steps * first_input_weights();
    work.no_gradient_macs = state_weights() * (steps.value == 0 ? 0 : batch);  // the initial state
    return work;
  }

 private:
  constexpr std::int64_t state() const noexcept { return projection_ != 0 ? projection_ : hidden_; }
  constexpr Tally gates() const noexcept { return Tally(hidden_) * Gates; }
  constexpr Tally cells() const noexcept { return Tally(layers_) * directions_; }
  constexpr Tally first_input_weights() const noexcept { return gates() * input_ * directions_; }
  constexpr Tally state_weights() const noexcept { return gates() * state() * cells(); }

  std::int64_t input_, hidden_, layers_;
  std::int64_t bias_ = 1, batch_first_ = 0, directions_ = 1, projection_ = 0;
};

}  // namespace detail

namespace op {
using RNN = detail::Recurrent<1>;
using GRU = detail::Recurrent<3>;
using LSTM = detail::Recurrent<4>;
}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/cost/ops/resample.hpp
// Pooling and upsampling, on an input of [batch,] channels, spatial dimensions.

LAYERPROF_NAMESPACE_BEGIN
namespace op {
enum class Interpolation { nearest, linear, cubic };
}  // namespace op

namespace detail {

template <int Axes, class Op>
class Pool : public BuiltinOp<Op> {
 public:
  constexpr Problem check() const noexcept { return window_.check(); }
  constexpr Work analyze(const Shape& x) const noexcept {
    Work work = window_.slide(x, ceil_mode_ != 0);
    work.other_ops = elements(work.output) * window_.kernel.product();
    return work;
  }

 protected:
  constexpr Pool(const Window<Axes>& window, Flag ceil_mode) noexcept
      : window_(window), ceil_mode_(ceil_mode) {}

 private:
  Window<Axes> window_;
  std::int64_t ceil_mode_;
};

template <int Axes>
struct MaxPool : Pool<Axes, MaxPool<Axes>> {
  using Sizes = PerAxis<Axes>;
  static constexpr const char* name = Axes == 1   ? "MaxPool1d"
                                      : Axes == 2 ? "MaxPool2d"
                                                  : "MaxPool3d";

  constexpr explicit MaxPool(Sizes kernel_size) noexcept : MaxPool(kernel_size, kernel_size) {}
  constexpr MaxPool(Sizes kernel_size, Sizes stride, Sizes padding = 0, Sizes dilation = 1,
                    Flag /*return_indices*/ = false, Flag ceil_mode = false) noexcept
      : Pool<Axes, MaxPool>({kernel_size, stride, dilation, padding, padding}, ceil_mode) {}
};

template <int Axes>
struct AvgPool : Pool<Axes, AvgPool<Axes>> {
  using Sizes = PerAxis<Axes>;
  static constexpr const char* name = Axes == 1   ? "AvgPool1d"
                                      : Axes == 2 ? "AvgPool2d"
                                                  : "AvgPool3d";

  constexpr explicit AvgPool(Sizes kernel_size) noexcept : AvgPool(kernel_size, kernel_size) {}
  constexpr AvgPool(Sizes kernel_size, Sizes stride, Sizes padding = 0,
                    Flag ceil_mode = false) noexcept
      : Pool<Axes, AvgPool>({kernel_size, stride, 1, padding, padding}, ceil_mode) {}
};

template <int Axes, bool IsMax>
class AdaptivePool : public BuiltinOp<AdaptivePool<Axes, IsMax>> {
 public:
  static constexpr const char* name = IsMax ? "AdaptiveMaxPool" : "AdaptiveAvgPool";

  constexpr explicit AdaptivePool(PerAxis<Axes> output_size) noexcept : size_(output_size) {}

  constexpr Problem check() const noexcept {
    return size_.is_at_least(0) ? Problem() : Problem("an output size is negative or huge");
  }
  constexpr Work analyze(const Shape& x) const noexcept {
    if (const Problem problem = spatial_problem<Axes>(x)) return problem;
    Shape result = x;
    for (int axis = 0; axis < Axes; ++axis) result = result.with(axis - Axes, size_[axis]);
    Work work(result, x);
    work.other_ops = elements(x);
    return work;
  }

 private:
  PerAxis<Axes> size_;
};

LAYERPROF_LAZY
class Upsample : public BuiltinOp<Upsample<Lazy>> {
 public:
  static constexpr const char* name = "Upsample";

  constexpr explicit Upsample(const Shape& size, op::Interpolation mode = {}) noexcept
      : sizes_(size), mode_(static_cast<std::int64_t>(mode)) {}

  // By factors / denominator, rounded down. One factor serves for every axis.
  static constexpr Upsample scaled(const Shape& factors, op::Interpolation mode = {},
                                   Integer denominator = 1) noexcept {
    Upsample op(factors, mode);
    op.denominator_ = denominator > 0 ? denominator : Integer(-1);
    return op;
  }

  constexpr Problem check() const noexcept {
    return sizes_.has_value() && denominator_ >= 0
               ? Problem()
               : Problem("a size or scale is negative, or divides by zero");
  }
  constexpr Work analyze(const Shape& x) const noexcept {
    const int axes = x.rank() - 2;
    if (axes < 1 || (sizes_.rank() != axes && sizes_.rank() != 1)) {
      return Problem("the input is not batch, channels and one dimension for each size");
    }
    Shape result = x;
    Tally taps = mode_ == 0 ? 0 : 1;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t given = sizes_[sizes_.rank() == 1 ? 0 : axis];
      const std::uint64_t scaled_up = (Tally(x[axis + 2]) * given).value;
      if (denominator_ != 0 && scaled_up > INT64_MAX) return Problem("the output is too large");
      result = result.with(axis + 2, denominator_ == 0 ? given : Integer(scaled_up) / denominator_);
      taps = taps * (2 * mode_);
    }
    Work work(result, x);
    work.other_ops = elements(result) * taps * 2;
    return work;
  }

 private:
  Shape sizes_;
  std::int64_t mode_;
  std::int64_t denominator_ = 0;  // 0 if sizes_ are sizes, not factors
};

}  // namespace detail

namespace op {
using MaxPool1d = detail::MaxPool<1>;
using MaxPool2d = detail::MaxPool<2>;
using MaxPool3d = detail::MaxPool<3>;
using AvgPool1d = detail::AvgPool<1>;
using AvgPool2d = detail::AvgPool<2>;
using AvgPool3d = detail::AvgPool<3>;
using AdaptiveMaxPool1d = detail::AdaptivePool<1, true>;
using AdaptiveMaxPool2d = detail::AdaptivePool<2, true>;
using AdaptiveMaxPool3d = detail::AdaptivePool<3, true>;
using AdaptiveAvgPool1d = detail::AdaptivePool<1, false>;
using AdaptiveAvgPool2d = detail::AdaptivePool<2, false>;
using AdaptiveAvgPool3d = detail::AdaptivePool<3, false>;
using Upsample = detail::Upsample<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
// ---- layerprof/layers/call.hpp
// Calls a functor inside a scope, with the cost that its traits give for its arguments' shapes.

// ---- layerprof/record/control.hpp
// The public recording functions that are not scopes.

// ---- layerprof/record/process.hpp
// The process's registry and the calling thread's recorder, which the macros use.

// ---- layerprof/platform/process_slot.hpp
// One pointer for the whole process, whatever its modules' visibility and however they are loaded.
//
// An inline variable would split under hidden visibility or RTLD_LOCAL. So each module has a slot
// of its own and an ELF note that leads to it, and the pointer is written to the slots of all
// loaded modules. It then lasts for as long as any of them does.

// ---- layerprof/platform/atomic.hpp
// The only way that layerprof shares memory between threads.
//
// Atomic<T> is left uninitialised unless given a value, so that creating a large array of them
// touches no page. Read-modify-write operations are both acquire and release. load_own() is for the
// only thread that writes the value, and lets the compiler treat it as any other variable.

#if !defined(__GNUC__)
#include <atomic>
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Keeps the compiler from moving memory accesses across it. That is all the order that a signal or
// interrupt handler on the same thread needs.
LAYERPROF_INLINE void compiler_fence() noexcept {
#if defined(__GNUC__)
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
#else
  std::atomic_signal_fence(std::memory_order_seq_cst);
#endif
}

#if LAYERPROF_BARE_METAL

// One core, whose only rivals are interrupts. A Cortex-M0 has no read-modify-write instruction, and
// no Cortex-M has a 64-bit one.
class InterruptsMasked {
 public:
  LAYERPROF_INLINE InterruptsMasked() noexcept {
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(saved_) : : "memory");
#elif defined(__riscv)
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(saved_) : : "memory");
#else
#error "layerprof cannot mask interrupts on this processor. It knows Cortex-M and RISC-V."
#endif
  }
  LAYERPROF_INLINE ~InterruptsMasked() {
#if defined(__riscv)
    __asm__ volatile("csrs mstatus, %0" : : "r"(saved_ & 8) : "memory");
#else
    __asm__ volatile("msr primask, %0" : : "r"(saved_) : "memory");
#endif
  }
  InterruptsMasked(const InterruptsMasked&) = delete;
  InterruptsMasked& operator=(const InterruptsMasked&) = delete;

 private:
  std::uintptr_t saved_;
};

// A plain load or store wider than a word can be split by an interrupt. The recorder keeps handlers
// out while it writes, and Latch repeats a read that a write has crossed.
template <class T>
class Atomic {
 public:
  Atomic() = default;
  constexpr explicit Atomic(T value) noexcept : value_(value) {}

  T load_own() const noexcept { return value_; }
  T load_relaxed() const noexcept { return value_; }
  T load_acquire() const noexcept {
    const T value = value_;
    compiler_fence();
    return value;
  }
  void store_relaxed(T value) noexcept { value_ = value; }
  void store_release(T value) noexcept {
    compiler_fence();
    value_ = value;
  }
  T fetch_add(T amount) noexcept {
    const InterruptsMasked masked;
    const T before = value_;
    value_ = before + amount;
    return before;
  }
  bool compare_exchange(T& expected, T desired) noexcept {
    const InterruptsMasked masked;
    const T found = value_;
    const bool equal = found == expected;
    if (equal) value_ = desired;
    expected = found;
    return equal;
  }

 private:
  volatile T value_;
};

#elif defined(__GNUC__)

// The builtins, because <atomic> takes 19 times as long as <cstdio> to compile in C++20.
template <class T>
class Atomic {
 public:
  Atomic() = default;
  constexpr explicit Atomic(T value) noexcept : value_(value) {}

  LAYERPROF_INLINE T load_own() const noexcept { return value_; }
  LAYERPROF_INLINE T load_relaxed() const noexcept { return load<__ATOMIC_RELAXED>(); }
  LAYERPROF_INLINE T load_acquire() const noexcept { return load<__ATOMIC_ACQUIRE>(); }
  LAYERPROF_INLINE void store_relaxed(T value) noexcept {
    __atomic_store(&value_, &value, __ATOMIC_RELAXED);
  }
  LAYERPROF_INLINE void store_release(T value) noexcept {
    __atomic_store(&value_, &value, __ATOMIC_RELEASE);
  }
  T fetch_add(T amount) noexcept { return __atomic_fetch_add(&value_, amount, __ATOMIC_ACQ_REL); }
  bool compare_exchange(T& expected, T desired) noexcept {
    return __atomic_compare_exchange_n(&value_, &expected, desired, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
  }

 private:
  template <int Order>
  LAYERPROF_INLINE T load() const noexcept {
    T value;
    __atomic_load(&value_, &value, Order);
    return value;
  }

  static constexpr std::size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T* too
  alignas(size) T value_;                         // i386 aligns 64-bit integers to 4
};

#else

template <class T>
class Atomic {
 public:
  Atomic() = default;
  constexpr explicit Atomic(T value) noexcept : value_(value) {}

  T load_own() const noexcept { return load_relaxed(); }
  T load_relaxed() const noexcept { return value_.load(std::memory_order_relaxed); }
  T load_acquire() const noexcept { return value_.load(std::memory_order_acquire); }
  void store_relaxed(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void store_release(T value) noexcept { value_.store(value, std::memory_order_release); }
  T fetch_add(T amount) noexcept { return value_.fetch_add(amount, std::memory_order_acq_rel); }
  bool compare_exchange(T& expected, T desired) noexcept {
    return value_.compare_exchange_strong(expected, desired, std::memory_order_acq_rel);
  }

 private:
  std::atomic<T> value_;
};

#endif

// A plain struct that is shared word by word. A read that crosses a write can mix the two, so the
// reader needs a way of its own to notice that.
template <class T>
class AtomicWords {
 public:
  void store_release(const T& value) noexcept {
    for (std::size_t i = 0; i < word_count; ++i) words_[i].store_release(word_of(value, i));
  }
  T load_acquire() const noexcept {
    std::uint64_t words[word_count];
    for (std::size_t i = 0; i < word_count; ++i) words[i] = words_[i].load_acquire();
    return bit_cast<T>(words);
  }

 private:
  static constexpr std::size_t word_count = sizeof(T) / sizeof(std::uint64_t);
  Atomic<std::uint64_t> words_[word_count];
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/platform/errno_guard.hpp
// Keeps layerprof's own system calls from changing the host's errno.

#include <cerrno>

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class ErrnoGuard {
 public:
  ErrnoGuard() noexcept : saved_(errno) {}
  ~ErrnoGuard() { errno = saved_; }
  ErrnoGuard(const ErrnoGuard&) = delete;
  ErrnoGuard& operator=(const ErrnoGuard&) = delete;

 private:
  int saved_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

using ModuleSlot = Atomic<void*>;

#if !LAYERPROF_BARE_METAL && defined(__ELF__) && defined(__GNUC__)

// The note's name and the slot's symbol. It holds the layout, so other layouts are passed over.
#define LAYERPROF_SLOT_NAME "layerprof_" LAYERPROF_STRING(LAYERPROF_LAYOUT)

LAYERPROF_PER_MODULE extern ModuleSlot module_slot __asm__(LAYERPROF_SLOT_NAME);

// The little that is needed of <link.h>, which would bring 3,800 macros into the user's file.
namespace elf {

struct Segment {
#if UINTPTR_MAX > UINT32_MAX
  std::uint32_t type, flags;
  std::uintptr_t offset, address, physical_address, file_bytes, memory_bytes, alignment;
#else
  std::uintptr_t type, offset, address, physical_address, file_bytes, memory_bytes, flags,
      alignment;
#endif
};

struct Module {
  std::uintptr_t base;
  const char* path;
  const Segment* segments;
  std::uint16_t segment_count;
};

struct NoteHeader {
  std::uint32_t name_bytes, payload_bytes, type;
};

constexpr std::uint32_t note_segment = 4;

extern "C" __attribute__((visibility("default"))) int layerprof_for_each_module(
    int (*visit)(Module*, std::size_t, void*), void* context) __asm__("dl_iterate_phdr");

LAYERPROF_LAZY
ModuleSlot* slot_in(const Module& module, const Segment& notes) noexcept {
  const std::size_t unit = notes.alignment == 8 ? 8 : 4;
  const auto padded = [unit](std::size_t bytes) { return (bytes + unit - 1) / unit * unit; };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
  auto* start = reinterpret_cast<char*>(module.base + notes.address);

  for (std::size_t at = 0; at + sizeof(NoteHeader) <= notes.memory_bytes;) {
    NoteHeader header{};
    std::memcpy(&header, start + at, sizeof header);
    const char* name = start + at + sizeof header;
    const std::size_t payload_at = at + padded(sizeof header + header.name_bytes);
    at = payload_at + padded(header.payload_bytes);
    if (at <= notes.memory_bytes && header.name_bytes == sizeof LAYERPROF_SLOT_NAME &&
        std::memcmp(name, LAYERPROF_SLOT_NAME, sizeof LAYERPROF_SLOT_NAME) == 0) {
      std::int32_t distance = 0;
      std::memcpy(&distance, start + payload_at, sizeof distance);
      return static_cast<ModuleSlot*>(static_cast<void*>(start + payload_at + distance));
    }
  }
  return nullptr;
}

}  // namespace elf

// Calls visit(slot) for each loaded module that has one, in load order.
template <class Visit>
LAYERPROF_COLD void for_each_module_slot(Visit visit) noexcept {
  // Defines the slot and its note, once in each module. The note holds a distance, not an address,
  // because it is read-only and cannot be relocated.
  // clang-format off
  __asm__ volatile(
      ".ifndef " LAYERPROF_SLOT_NAME "\n"
      ".pushsection .bss." LAYERPROF_SLOT_NAME ",\"awG\",%nobits," LAYERPROF_SLOT_NAME ",comdat\n"
      ".weak " LAYERPROF_SLOT_NAME "\n"
      ".hidden " LAYERPROF_SLOT_NAME "\n"
      ".balign 8\n"
      LAYERPROF_SLOT_NAME ": .zero 8\n"
      ".popsection\n"
      ".pushsection .note.layerprof,\"aG\",%note," LAYERPROF_SLOT_NAME ",comdat\n"
      ".balign 4\n"
      ".long 9992f - 9991f, 4, 0x4C50\n"
      "9991: .asciz \"" LAYERPROF_SLOT_NAME "\"\n"
      "9992: .balign 4\n"
      ".long " LAYERPROF_SLOT_NAME " - .\n"
      ".popsection\n"
      ".endif");
  // clang-format on

  const ErrnoGuard errno_guard;
  const auto visit_module = [](elf::Module* module, std::size_t /*size*/, void* context) {
    for (std::size_t i = 0; i < module->segment_count; ++i) {
      if (module->segments[i].type != elf::note_segment) continue;
      ModuleSlot* slot = elf::slot_in(*module, module->segments[i]);
      if (slot != nullptr) (*static_cast<Visit*>(context))(*slot);
    }
    return 0;
  };
  elf::layerprof_for_each_module(visit_module, &visit);
  visit(module_slot);  // in case a linker script dropped the note
}

#else

inline ModuleSlot module_slot{nullptr};

template <class Visit>
void for_each_module_slot(Visit visit) noexcept {
  visit(module_slot);
}

#endif

// The process's pointer, or null if no module has one yet.
LAYERPROF_LAZY
LAYERPROF_COLD void* find_process_pointer() noexcept {
  void* found = nullptr;
  for_each_module_slot([&found](ModuleSlot& slot) {
    if (found == nullptr) found = slot.load_acquire();  // pairs with share_process_pointer
  });
  return found;
}

// Offers a pointer to every module, and returns the one that they all hold from then on. Of threads
// that offer at once, the one that fills the first module's slot wins.
LAYERPROF_LAZY
LAYERPROF_COLD void* share_process_pointer(void* offer) noexcept {
  for_each_module_slot([&offer](ModuleSlot& slot) {
    void* present = nullptr;
    if (!slot.compare_exchange(present, offer)) offer = present;
  });
  return offer;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/registry.hpp
// The recorders of all threads and the stores of all writers, in lock-free lists that only grow.

// ---- layerprof/record/address_table.hpp
// The sizes of live allocations, by address. Lock-free.

// ---- layerprof/platform/memory.hpp
// Where the recorder's memory comes from: a buffer that it is given, or pages from the system.
// Never the host's heap, so an allocator can be profiled too.

#include <new>

#if !LAYERPROF_BARE_METAL && (defined(__unix__) || defined(__APPLE__))
#include <sys/mman.h>
#define LAYERPROF_HAS_MMAP 1
#else
#include <cstdlib>
#define LAYERPROF_HAS_MMAP 0
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Allocations start on a cache line where there is a cache, so that threads share none.
constexpr std::size_t allocation_alignment = LAYERPROF_BARE_METAL ? 8 : 64;

// Null when the system has no more. The memory is never given back: any thread may still be
// recording into it, or reading it, until the process ends.
inline void* map_pages([[maybe_unused]] std::size_t size_bytes) noexcept {
#if LAYERPROF_BARE_METAL
  return nullptr;
#elif LAYERPROF_HAS_MMAP
  const ErrnoGuard errno_guard;
  void* pages = ::mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;  // NOLINT(performance-no-int-to-ptr)
#else
  const ErrnoGuard errno_guard;
  return ::operator new (size_bytes, std::align_val_t{allocation_alignment}, std::nothrow);
#endif
}

// A lock-free bump allocator. Any thread may allocate; nothing is freed.
class MemorySource {
 public:
  // Takes pages from the system as needed.
  MemorySource() = default;

  // Uses this buffer and nothing else. It may have any alignment.
  MemorySource(void* buffer, std::size_t size_bytes) noexcept : can_grow_(false) {
    const std::size_t skipped = padding_after(reinterpret_cast<std::uintptr_t>(buffer));
    if (buffer == nullptr || size_bytes < skipped + header_bytes) return;
    chunk_.store_relaxed(new (static_cast<char*>(buffer) + skipped) Chunk(size_bytes - skipped));
  }

  // Null when memory has run out.
  LAYERPROF_COLD void* allocate(std::size_t size_bytes) noexcept {
    size_bytes += padding_after(size_bytes);
    void* memory = can_grow_ && size_bytes > chunk_bytes / 8 ? map_pages(size_bytes)
                                                             : allocate_from_chunk(size_bytes);
    if (memory != nullptr) allocated_bytes_.fetch_add(size_bytes);
    return memory;
  }

  template <class T, class... Arguments>
  T* create(Arguments&... arguments) noexcept {
    void* memory = allocate(sizeof(T));
    return memory == nullptr ? nullptr : new (memory) T{arguments...};
  }

  // Value-initialised, which also takes the page faults now instead of in the middle of a scope.
  template <class T>
  T* create_array(std::size_t count) noexcept {
    auto* items = static_cast<T*>(allocate(sizeof(T[1]) * count));
    for (std::size_t i = 0; items != nullptr && i < count; ++i) new (items + i) T();
    return items;
  }

  // For a type whose zero bytes are a value. Where the system clears pages, none is touched.
  template <class T>
  T* create_zeroed(std::size_t count) noexcept {
    auto* items = static_cast<T*>(allocate(sizeof(T) * count));
    if (items == nullptr) return nullptr;
    for (std::size_t i = 0; i < count; ++i) new (items + i) T;
    if (!LAYERPROF_HAS_MMAP || !can_grow_)
      std::memset(static_cast<void*>(items), 0, sizeof(T) * count);
    return items;
  }

  std::size_t allocated_bytes() const noexcept { return allocated_bytes_.load_relaxed(); }

 private:
  struct Chunk {
    explicit Chunk(std::size_t size) noexcept : size_bytes(size) {}
    const std::size_t size_bytes;
    Atomic<std::size_t> used_bytes{header_bytes};
  };

  static constexpr std::size_t header_bytes = allocation_alignment < 16 ? 16 : allocation_alignment;
  static constexpr std::size_t chunk_bytes = std::size_t{1} << 20;

  static constexpr std::size_t padding_after(std::size_t offset) noexcept {
    return (allocation_alignment - offset % allocation_alignment) % allocation_alignment;
  }

  static void* carve(Chunk& chunk, std::size_t size_bytes) noexcept {
    std::size_t used = chunk.used_bytes.load_relaxed();
    while (size_bytes <= chunk.size_bytes - used) {
      if (chunk.used_bytes.compare_exchange(used, used + size_bytes)) {
        return reinterpret_cast<char*>(&chunk) + used;
      }
    }
    return nullptr;
  }

  void* allocate_from_chunk(std::size_t size_bytes) noexcept {
    Chunk* current = chunk_.load_acquire();  // pairs with the store below
    void* memory = current == nullptr ? nullptr : carve(*current, size_bytes);
    if (memory != nullptr || !can_grow_) return memory;

    void* pages = map_pages(chunk_bytes);
    if (pages == nullptr) return nullptr;
    auto* fresh = new (pages) Chunk(chunk_bytes);
    memory = carve(*fresh, size_bytes);
    // Of two threads that grow at once, the later one wins. The other's pages stay untouched.
    chunk_.store_release(fresh);
    return memory;
  }

  Atomic<Chunk*> chunk_{nullptr};
  Atomic<std::size_t> allocated_bytes_{0};
  bool can_grow_ = true;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A key lies within a short window of its hash, in any free place, so removing it leaves no mark.
// When a window is full the key goes to the next level, four times as large, and nothing ever
// moves. The allocator that is being followed orders each removal after its insertion.
class AddressTable {
 public:
  static constexpr std::uint64_t absent = UINT64_MAX;

  struct Insertion {
    bool has_room = true;
    std::uint64_t replaced_bytes = absent;  // if the key was there already, as after a missed free
  };

  // The key is not 0.
  LAYERPROF_LAZY
  Insertion insert(std::uint64_t key, std::uint64_t size_bytes, MemorySource& memory) noexcept {
    for (std::size_t level = 0; level < level_count; ++level) {
      Entry* entries = levels_[level].load_acquire();  // pairs with add_level
      if (entries == nullptr) entries = add_level(level, memory);
      if (entries == nullptr) break;
      Entry* window = entries + start_of(key, level);
      for (Entry* entry = window; entry != window + window_size; ++entry) {
        std::uint64_t found = entry->key.load_relaxed();
        if (found != key && (found != 0 || !entry->key.compare_exchange(found, key))) continue;
        const Insertion result{true, found == key ? entry->size_bytes.load_relaxed() : absent};
        entry->size_bytes.store_relaxed(size_bytes);
        return result;
      }
    }
    return {false};
  }

  // Gives its size, or `absent`.
  LAYERPROF_LAZY
  std::uint64_t remove(std::uint64_t key) noexcept {
    for (std::size_t level = 0; level < level_count; ++level) {
      Entry* entries = levels_[level].load_acquire();
      if (entries == nullptr) break;
      Entry* window = entries + start_of(key, level);
      for (Entry* entry = window; entry != window + window_size; ++entry) {
        if (entry->key.load_relaxed() != key) continue;
        const std::uint64_t size_bytes = entry->size_bytes.load_relaxed();
        entry->key.store_release(0);  // pairs with the exchange above
        return size_bytes;
      }
    }
    return absent;
  }

 private:
  struct Entry {
    Atomic<std::uint64_t> key;
    Atomic<std::uint64_t> size_bytes;
  };

  static constexpr std::size_t level_count = 7;
  static constexpr std::size_t window_size = 16;

  static constexpr std::size_t bits_of(std::size_t level) noexcept { return 12 + 2 * level; }
  static std::size_t start_of(std::uint64_t key, std::size_t level) noexcept {
    return static_cast<std::size_t>(mix(key) >> (64 - bits_of(level)));
  }

  LAYERPROF_LAZY
  LAYERPROF_COLD Entry* add_level(std::size_t level, MemorySource& memory) noexcept {
    auto* created = memory.create_zeroed<Entry>((std::size_t{1} << bits_of(level)) + window_size);
    Entry* present = nullptr;
    return levels_[level].compare_exchange(present, created) ? created : present;
  }

  Atomic<Entry*> levels_[level_count] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/recorder.hpp
// One thread's recorder.
//
// An engine repeats itself, so a scope is nearly always the one that came at this point the last
// time, with the same arguments. The try_ functions handle that case, in the cycles for which a
// clock reading keeps the CPU waiting anyway. When they decline, begin(), end() and next() do it.

// ---- layerprof/record/cursor.hpp
// Where a thread stands in its call tree, and the bookkeeping of each step in and out.

// ---- layerprof/record/names.hpp
// The forms that a scope's name can take. Each has the cheapest test that it allows for whether a
// node has that name, and can spell itself out when the node has to be looked up.

// ---- layerprof/record/node.hpp
// One path in one thread's call tree.

// ---- layerprof/record/histogram.hpp
// Durations by size, for percentiles.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// 16 buckets to an octave, so a bucket's middle is within 3.2 % of all that it holds. Bucket
// numbers are stored in saved profiles.
struct Buckets {
  static constexpr std::uint32_t per_octave = 16;
  static constexpr std::uint32_t count = 48 * per_octave;  // up to a day at 3 GHz

  // The exponent and top four mantissa bits of ticks + 1 as a double, which is quicker than `bsr`.
  LAYERPROF_INLINE static std::size_t of(std::uint64_t ticks) noexcept {
    constexpr std::uint64_t bits_of_one = std::uint64_t{1023} * per_octave;
    const double value = static_cast<double>(static_cast<std::int64_t>(ticks)) + 1;
    const auto bucket =
        static_cast<std::size_t>((bit_cast<std::uint64_t>(value) >> 48) - bits_of_one);
    return LAYERPROF_LIKELY(bucket < count) ? bucket : count - 1;
  }

  static constexpr std::uint64_t middle_ticks(std::uint32_t bucket) noexcept {
    const std::uint32_t octave = bucket / per_octave;
    const std::uint64_t half_steps = 2 * (per_octave + bucket % per_octave) + 1;
    return (half_steps << octave) / (std::uint64_t{2} * per_octave) - 1;
  }
};

// One thread writes. A reader may see it a call ahead of the path's statistics, or behind them.
//
// It runs one call late. A store whose address depends on the clock reading just taken holds up the
// next reading by 7 ns, so each call's bucket waits in `latest_` for the next call.
class Histogram {
 public:
  LAYERPROF_INLINE void add(std::uint64_t ticks) noexcept {
    Atomic<std::uint64_t>& calls = calls_[latest_.load_own()];
    calls.store_relaxed(calls.load_own() + 1);
    latest_.store_relaxed(Buckets::of(ticks));
  }

  // Release stores, for the reason given at Node::epoch.
  void clear() noexcept {
    for (Atomic<std::uint64_t>& calls : calls_) calls.store_release(0);
    // The first call will count the bucket of a call that never was. This cancels it.
    latest_.store_release(0);
    calls_[0].store_release(UINT64_MAX);
  }

  // Calls visit(bucket, calls) for each bucket in use between these durations.
  template <class Visit>
  void read(std::uint64_t min_ticks, std::uint64_t max_ticks, Visit visit) const {
    const std::size_t latest = latest_.load_acquire();
    for (std::size_t bucket = Buckets::of(min_ticks); bucket <= Buckets::of(max_ticks); ++bucket) {
      const std::uint64_t calls = calls_[bucket].load_acquire() + (bucket == latest ? 1 : 0);
      if (calls != 0 && calls != UINT64_MAX) visit(static_cast<std::uint32_t>(bucket), calls);
    }
  }

 private:
  Atomic<std::size_t> latest_{0};
  Atomic<std::uint64_t> calls_[Buckets::count] = {};  // 32 bits would wrap in two minutes
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/late_details.hpp
// Details that a call is given after it has begun.

// ---- layerprof/record/variants.hpp
// The shape variants of one path: a few sets of arguments kept apart, and the rest merged.

// ---- layerprof/record/call_details.hpp
// What is known of a call besides its time, worked out and copied. Unlike a Declaration, it has one
// type whatever the op, so it can be put together at run time, kept, and sent to another thread.

// ---- layerprof/record/declaration.hpp
// What a scope declares besides its name, as plain words that the recorder can compare.

// ---- layerprof/record/shared_state.hpp
// What all the recorders of one registry share.

// ---- layerprof/platform/clock.hpp
// The clock that scopes read: the user's, or else the CPU's counter with the system's as fallback.

#include <type_traits>

// ---- layerprof/platform/counters.hpp
// The raw sources of time: the CPU's counter and the system's clocks.

#if !LAYERPROF_BARE_METAL
#if defined(__unix__) || defined(__APPLE__)
#include <ctime>
#else
#include <chrono>
#endif
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::uint64_t ns_per_second = 1'000'000'000;

// Rounds down, and is exact wherever the result fits: ticks * 1e9 alone would overflow in seconds.
LAYERPROF_LAZY
constexpr std::uint64_t ticks_to_ns(std::uint64_t ticks, std::uint64_t ticks_per_second) noexcept {
  if (ticks_per_second == ns_per_second) return ticks;
  if (ticks <= UINT64_MAX / ns_per_second) return ticks * ns_per_second / ticks_per_second;
  const std::uint64_t whole_ns = saturating_multiply(ticks / ticks_per_second, ns_per_second);
  std::uint64_t rest = ticks % ticks_per_second;
  if (ticks_per_second <= UINT64_MAX / ns_per_second) {
    return saturating_add(whole_ns, rest * ns_per_second / ticks_per_second);
  }
  std::uint64_t fraction_ns = 0;
  for (int digit = 0; digit < 9; ++digit) {
    fraction_ns = fraction_ns * 10 + rest * 10 / ticks_per_second;
    rest = rest * 10 % ticks_per_second;
  }
  return whole_ns + fraction_ns;
}

struct CpuCounter {
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
  static constexpr const char* name() noexcept { return "tsc"; }
  LAYERPROF_INLINE static std::uint64_t now() noexcept { return __builtin_ia32_rdtsc(); }
  static std::uint64_t stated_ticks_per_second() noexcept { return 0; }  // it has to be measured

  // Whether it ticks at one rate through frequency changes and sleep states.
  static bool is_steady() noexcept {
    constexpr std::uint32_t power_leaf = 0x80000007;
    constexpr std::uint32_t invariant_tsc = 1U << 8;
    return cpuid(0x80000000).eax >= power_leaf && (cpuid(power_leaf).edx & invariant_tsc) != 0;
  }

 private:
  struct Registers {
    std::uint32_t eax, ebx, ecx, edx;
  };
  static Registers cpuid(std::uint32_t leaf) noexcept {
    Registers out{};
    __asm__("cpuid"
            : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
            : "a"(leaf), "c"(0));
    return out;
  }
#elif defined(__GNUC__) && defined(__aarch64__)
  static constexpr const char* name() noexcept { return "cntvct_el0"; }
  LAYERPROF_INLINE static std::uint64_t now() noexcept {
    std::uint64_t ticks = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
  }
  static std::uint64_t stated_ticks_per_second() noexcept {
    std::uint64_t rate = 0;
    __asm__("mrs %0, cntfrq_el0" : "=r"(rate));
    return rate;
  }
  static bool is_steady() noexcept { return true; }
#else
  static constexpr const char* name() noexcept { return "none"; }
  static std::uint64_t now() noexcept { return 0; }
  static std::uint64_t stated_ticks_per_second() noexcept { return 0; }
  static bool is_steady() noexcept { return false; }
#endif
};

#if !LAYERPROF_BARE_METAL
#if defined(__unix__) || defined(__APPLE__)

LAYERPROF_NOINLINE inline std::uint64_t system_clock_ns(clockid_t clock) noexcept {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * ns_per_second +
         static_cast<std::uint64_t>(time.tv_nsec);
}
inline std::uint64_t monotonic_ns() noexcept { return system_clock_ns(CLOCK_MONOTONIC); }
inline std::uint64_t unix_time_ns() noexcept { return system_clock_ns(CLOCK_REALTIME); }

#else

template <class ChronoClock>
std::uint64_t system_clock_ns() noexcept {
  const auto elapsed = ChronoClock::now().time_since_epoch();
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(elapsed).count());
}
inline std::uint64_t monotonic_ns() noexcept {
  return system_clock_ns<std::chrono::steady_clock>();
}
inline std::uint64_t unix_time_ns() noexcept {
  return system_clock_ns<std::chrono::system_clock>();
}

#endif
#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/platform/environment.hpp
// Reads environment variables as people type them: in any letter case, with spaces around.

// ---- layerprof/platform/libc.hpp
// The few C library functions that recording calls.
//
// On Linux they are declared here under names of their own. Their headers would add a third to
// scope.hpp's compile time, and put names such as `read`, `link` and `pause` into every kernel
// file.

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

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Not <cctype>, whose answers depend on the locale.
constexpr bool is_space(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr Text trimmed(Text text) noexcept {
  while (text.size > 0 && is_space(text.data[text.size - 1])) --text.size;
  while (text.size > 0 && is_space(text.data[0])) text = {text.data + 1, text.size - 1};
  return text;
}

constexpr bool is_word(Text typed, const char* word) noexcept {
  const Text text = trimmed(typed);
  if (text.size != text_of(word).size) return false;
  for (std::size_t i = 0; i < text.size; ++i) {
    if (to_lower(text.data[i]) != to_lower(word[i])) return false;
  }
  return true;
}

// Empty if it is not set.
inline Text environment_value(const char* variable) noexcept {
  const char* value = layerprof_getenv(variable);
  return value == nullptr ? Text{} : trimmed(text_of(value));
}

inline bool environment_says(const char* variable, const char* word) noexcept {
  return is_word(environment_value(variable), word);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

#ifdef LAYERPROF_CLOCK
// Resolved out here, where no name of layerprof's can hide the user's.
using layerprof_user_clock = LAYERPROF_CLOCK;
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Source, class = void>
struct CounterBits : std::integral_constant<int, 64> {};
template <class Source>
struct CounterBits<Source, std::void_t<decltype(Source::bits)>>
    : std::integral_constant<int, Source::bits> {};

// A user's clock, widened to 64 bits.
template <class Source>
class UserClock {
 public:
  static constexpr bool is_real_time = false;

  LAYERPROF_INLINE std::uint64_t now() noexcept {
    if constexpr (bits == 64) {
      return Source::now();
    } else {
      // Shared by all threads, so that any one's reading keeps track of the wraps for the others.
      constexpr std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
      std::uint64_t last = last_ticks_.load_acquire();  // keeps the source's reading after it
      for (;;) {
        const std::uint64_t ticks = last + ((Source::now() - last) & mask);
        if (last_ticks_.compare_exchange(last, ticks)) return ticks;
      }
    }
  }
  LAYERPROF_INLINE std::uint64_t now_without_fallback() noexcept { return now(); }
  std::uint64_t ticks_per_second() noexcept { return Source::ticks_per_second(); }
  std::uint64_t ticks_per_second_so_far() noexcept { return ticks_per_second(); }
  const char* name() const noexcept { return "user"; }
  bool is_fallback() const noexcept { return false; }

 private:
  static constexpr int bits = CounterBits<Source>::value;
  static_assert(bits > 0 && bits <= 64, "A LAYERPROF_CLOCK's `bits` must be from 1 to 64.");

  Atomic<std::uint64_t> last_ticks_{0};
};

#if !LAYERPROF_BARE_METAL

// The counter if it is steady and not turned down, else the system's monotonic clock.
template <class Counter>
class SystemClock {
 public:
  static constexpr bool is_real_time = true;

  SystemClock() noexcept
      : uses_counter_(Counter::is_steady() &&
                      !environment_says("LAYERPROF_CLOCK_SOURCE", "system")) {
    if (uses_counter_) start_ = read_both();
    ticks_per_second_.store_relaxed(uses_counter_ ? Counter::stated_ticks_per_second()
                                                  : ns_per_second);
  }

  LAYERPROF_INLINE std::uint64_t now() const noexcept {
    return LAYERPROF_LIKELY(uses_counter_) ? Counter::now() : monotonic_ns();
  }
  // For callers that know is_fallback() to be false, and want no call in their code.
  LAYERPROF_INLINE std::uint64_t now_without_fallback() const noexcept { return Counter::now(); }

  // Measured over the time from the first scope to the first report, so nobody sleeps at start-up.
  // It then stays fixed, so that later reports of the same calls agree with earlier ones.
  std::uint64_t ticks_per_second() noexcept {
    std::uint64_t rate = ticks_per_second_.load_relaxed();
    if (rate != 0) return rate;

    Reading end = read_both();
    while (end.ns - start_.ns < least_baseline_ns) end = read_both();
    const std::uint64_t measured = rate_until(end);
    return ticks_per_second_.compare_exchange(rate, measured) ? measured : rate;
  }

  // For recording, which can neither wait nor settle the rate this early.
  std::uint64_t ticks_per_second_so_far() noexcept {
    const std::uint64_t rate = ticks_per_second_.load_relaxed();
    return rate != 0 ? rate : rate_until(read_both());
  }

  const char* name() const noexcept { return uses_counter_ ? Counter::name() : "monotonic"; }
  bool is_fallback() const noexcept { return !uses_counter_; }

 private:
  struct Reading {
    std::uint64_t ticks = 0;
    std::uint64_t ns = 0;
  };

  // Each end is good to about 20 ns, which makes the rate good to 20 parts in a million.
  static constexpr std::uint64_t least_baseline_ns = 2'000'000;

  // The narrowest of a few tries, so that an interrupt between the reads does no harm.
  static Reading read_both() noexcept {
    Reading best;
    std::uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 5; ++attempt) {
      const std::uint64_t before = Counter::now();
      const std::uint64_t ns = monotonic_ns();
      const std::uint64_t width = Counter::now() - before;
      if (width < narrowest) {
        narrowest = width;
        best = {before + width / 2, ns};
      }
    }
    return best;
  }

  std::uint64_t rate_until(const Reading& end) const noexcept {
    if (end.ns == start_.ns) return ns_per_second;
    const double ticks_per_ns =
        static_cast<double>(end.ticks - start_.ticks) / static_cast<double>(end.ns - start_.ns);
    return static_cast<std::uint64_t>(ticks_per_ns * 1e9);
  }

  bool uses_counter_;
  Reading start_;
  Atomic<std::uint64_t> ticks_per_second_{0};
};

#endif

#if defined(LAYERPROF_CLOCK)
using Clock = UserClock<::layerprof_user_clock>;
#elif LAYERPROF_BARE_METAL
using Clock = UserClock<CpuCounter>;  // only with profiling off, where it is never read
#else
using Clock = SystemClock<CpuCounter>;
#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/incident.hpp
// Misuse and overflow. Recording never fails loudly: it counts these, and the report names them.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

enum class Incident : std::uint8_t {
  path_limit,
  depth_limit,
  name_limit,
  out_of_memory,
  ended_early,
  stray_end,
  interrupted,
  clock_stepped_back,
  numbered_at_root,
  counter_not_finite,
  details_limit,
  null_name,
  stray_handle,
  async_limit,
  described_nothing,
  bad_duration,
  stray_free,
  missed_free,
  bad_size,
  pool_limit,
  allocation_limit,
  device_absent,
  device_failed,
  device_reset,
  device_forked,
  device_foreign_context,
  device_pool_full,
  device_stream_limit,
  device_captured,
  device_changed,
  device_unfinished,
  warp_buffer_full,
  warp_outside_scope,
};

constexpr std::size_t incident_kinds = static_cast<std::size_t>(Incident::warp_outside_scope) + 1;

struct IncidentText {
  const char* key;      // in saved profiles, so it never changes
  const char* meaning;  // follows a count in the report
};

LAYERPROF_LAZY
constexpr IncidentText text_for(Incident incident) noexcept {
  switch (incident) {
    case Incident::path_limit:
      return {"path_limit", "went past the limit on paths, into (other); see LAYERPROF_MAX_PATHS"};
    case Incident::depth_limit:
      return {"depth_limit", "went past the limit on depth, into (other); see LAYERPROF_MAX_DEPTH"};
    case Incident::name_limit:
      return {"name_limit", "lost a name to the limit on names; see LAYERPROF_MAX_PATHS"};
    case Incident::out_of_memory:
      return {"out_of_memory",
              "found the profiler out of memory, and went into (other) or nowhere"};
    case Incident::ended_early:
      return {"ended_early", "had to end early, with an enclosing scope that ended first (misuse)"};
    case Incident::stray_end:
      return {"stray_end", "tried to end a scope that was not open on that thread (misuse)"};
    case Incident::interrupted:
      return {"interrupted",
              "interrupted the profiler, as a signal handler can, and went unrecorded"};
    case Incident::clock_stepped_back:
      return {"clock_stepped_back", "saw the clock step back, and got no time of their own"};
    case Incident::numbered_at_root:
      return {"numbered_at_root", "used numbered() outside any scope, and got no index"};
    case Incident::counter_not_finite:
      return {"counter_not_finite", "gave a counter NaN or infinity, which is left out"};
    case Incident::null_name: return {"null_name", "had a null name, and went into (unnamed)"};
    case Incident::stray_handle:
      return {"stray_handle",
              "used the handle of a span that was not open, or was another thread's (misuse)"};
    case Incident::async_limit:
      return {"async_limit",
              "found 16,384 async spans open, and went unrecorded; is an end missing?"};
    case Incident::described_nothing:
      return {"described_nothing",
              "gave details or items outside any scope, or none that are valid (misuse)"};
    case Incident::bad_duration:
      return {"bad_duration",
              "gave a duration that is negative, not a number or years long, which is left out"};
    case Incident::stray_free:
      return {"stray_free", "freed memory that was never recorded as allocated, which is left out"};
    case Incident::missed_free:
      return {"missed_free",
              "allocated an address that was never recorded as freed, which now counts as freed"};
    case Incident::details_limit:
      return {"details_limit",
              "lost an op, a kernel or a Label's details to the limit on those; see "
              "LAYERPROF_MAX_PATHS"};
    case Incident::bad_size:
      return {"bad_size", "gave a size that no memory has, which is left out"};
    case Incident::pool_limit:
      return {"pool_limit", "named a pool past the limit of 8, which is left out"};
    case Incident::allocation_limit:
      return {"allocation_limit",
              "allocated past the limit on live allocations, which is left out"};
    case Incident::device_absent:
      return {"device_absent", "got no device time, as there is no CUDA driver or device"};
    case Incident::device_failed:
      return {"device_failed", "got no device time, as a CUDA call failed"};
    case Incident::device_reset:
      return {"device_reset",
              "got no device time, as the device was reset; PROFILE_CUDA_FLUSH() first keeps it"};
    case Incident::device_forked:
      return {"device_forked", "got no device time, as CUDA does not outlast a fork"};
    case Incident::device_foreign_context:
      return {"device_foreign_context",
              "got no device time, as the stream is not in its device's primary context"};
    case Incident::device_pool_full:
      return {"device_pool_full",
              "got no device time, as all event pairs were in use; see LAYERPROF_CUDA_PAIRS"};
    case Incident::device_stream_limit:
      return {"device_stream_limit", "got no device time, as too many streams were busy at once"};
    case Incident::device_captured:
      return {"device_captured",
              "got no device time, as a graph was being captured; see PROFILE_CUDA_CAPTURE"};
    case Incident::device_changed:
      return {"device_changed",
              "got no device time, as the device behind stream 0 changed inside the scope"};
    case Incident::device_unfinished:
      return {"device_unfinished",
              "got no device time, as the work outlasted the program, or a plugin"};
    case Incident::warp_buffer_full:
      return {"warp_buffer_full",
              "in kernels found the buffer full; see PROFILE_CUDA_FLUSH and "
              "LAYERPROF_WARP_RECORDS"};
    case Incident::warp_outside_scope:
      return {"warp_outside_scope",
              "in kernels went unrecorded, as no timed PROFILE_CUDA_SCOPE lay around the kernel"};
  }
  return {"", ""};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/name_table.hpp
// The process's copy of every name, so that none depends on a string or a plugin staying alive.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::size_t max_name_bytes = 1024;

// Immutable once in the table, apart from the step count. Its bytes follow it, terminated.
struct Name {
  std::uint64_t hash = 0;
  Name* next_in_bucket = nullptr;
  Atomic<std::uint64_t> steps_begun{0};
  std::uint32_t size = 0;
  bool is_whole = false;     // not cut at max_name_bytes
  bool is_c_string = false;  // whole, and with no zero byte inside

  const char* c_str() const noexcept { return reinterpret_cast<const char*>(this + 1); }
  Text text() const noexcept { return {c_str(), size}; }
};

inline Text text_of(const Name* name) noexcept { return name == nullptr ? Text{} : name->text(); }

// A power of two that keeps a hash table's chains to about four entries.
constexpr std::size_t bucket_count_for(std::size_t entries) noexcept {
  std::size_t count = 1;
  while (count * 4 < entries) count *= 2;
  return count;
}

// A lock-free hash set that only grows.
class NameTable {
 public:
  NameTable(MemorySource& memory, std::size_t expected_names) noexcept
      : memory_(memory),
        bucket_count_(bucket_count_for(expected_names)),
        buckets_(memory.create_array<Atomic<Name*>>(bucket_count_)) {}

  // Null if the name is new and `count` has reached `max_names`, or memory has run out.
  LAYERPROF_NOINLINE Name* intern(const HashedText& wanted, Atomic<std::size_t>& count,
                                  std::size_t max_names) noexcept {
    if (buckets_ == nullptr) return nullptr;
    Atomic<Name*>& bucket = buckets_[wanted.hash & (bucket_count_ - 1)];
    Name* first = bucket.load_acquire();  // pairs with the exchange below
    Name* fresh = nullptr;
    do {
      for (Name* name = first; name != nullptr; name = name->next_in_bucket) {
        if (name->hash == wanted.hash) return name;
      }
      if (fresh == nullptr) fresh = create(wanted, count, max_names);
      if (fresh == nullptr) return nullptr;
      fresh->next_in_bucket = first;
    } while (!bucket.compare_exchange(first, fresh));
    return fresh;
  }

  LAYERPROF_LAZY
  void restart_step_counts() noexcept {
    for (std::size_t i = 0; buckets_ != nullptr && i < bucket_count_; ++i) {
      for (Name* name = buckets_[i].load_acquire(); name != nullptr; name = name->next_in_bucket) {
        name->steps_begun.store_relaxed(0);
      }
    }
  }

 private:
  LAYERPROF_COLD Name* create(const HashedText& source, Atomic<std::size_t>& count,
                              std::size_t max_names) noexcept {
    if (count.load_relaxed() >= max_names) return nullptr;
    const Text kept = utf8_prefix(source.text, max_name_bytes);
    auto* memory = static_cast<char*>(memory_.allocate(sizeof(Name) + kept.size + 1));
    if (memory == nullptr) return nullptr;
    count.fetch_add(1);

    char* bytes = memory + sizeof(Name);
    std::memcpy(bytes, kept.data, kept.size);
    bytes[kept.size] = '\0';
    Name* name = new (memory) Name;
    name->hash = source.hash;
    name->size = static_cast<std::uint32_t>(kept.size);
    name->is_whole = kept.size == source.text.size;
    name->is_c_string = std::strlen(bytes) == source.text.size;
    return name;
  }

  MemorySource& memory_;
  const std::size_t bucket_count_;
  Atomic<Name*>* const buckets_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each applies to one thread.
struct Limits {
  std::uint32_t max_paths = 16'384;
  std::uint32_t max_depth = 512;
  std::uint32_t trace_events = 65'536;
};

// Which steps are recorded: after the warm-up, the first of every `sample_every`.
struct Schedule {
  std::uint32_t warmup_steps = 0;
  std::uint32_t sample_every = 1;

  constexpr bool records_all() const noexcept { return warmup_steps == 0 && sample_every <= 1; }
  constexpr bool records(std::uint64_t step) const noexcept {
    return step >= warmup_steps && (sample_every <= 1 || (step - warmup_steps) % sample_every == 0);
  }
};

// Any thread may call anything here at any time. The settings guard no data, so they are relaxed.
class SharedState {
 public:
  // With memory from the system.
  explicit SharedState(const Limits& limits = {}) noexcept : names_(memory_, limits.max_paths) {
    set_limits(limits);
  }
  // With this memory and no other.
  SharedState(void* buffer, std::size_t size_bytes, const Limits& limits) noexcept
      : memory_(buffer, size_bytes), names_(memory_, limits.max_paths) {
    set_limits(limits);
  }

  LAYERPROF_INLINE Clock& clock() noexcept { return clock_; }
  MemorySource& memory() noexcept { return memory_; }

  const Atomic<bool>& recording() const noexcept { return recording_; }
  const Atomic<bool>& never_recording() const noexcept { return never_recording_; }
  const Atomic<bool>& always_recording() const noexcept { return always_recording_; }
  void set_recording(bool on) noexcept { recording_.store_relaxed(on); }

  // A reset only starts a new epoch. Readers pass over figures of older ones, and each thread
  // clears its own as it next uses them.
  LAYERPROF_INLINE std::uint32_t epoch() const noexcept { return epoch_.load_acquire(); }
  void start_epoch() noexcept {
    for (Atomic<std::uint64_t>& count : incidents_) count.store_relaxed(0);
    epoch_.fetch_add(1);  // pairs with epoch(): who sees the epoch sees all that the reset did
  }

  Limits limits() const noexcept {
    return {max_paths_.load_relaxed(), max_depth_.load_relaxed(), trace_events_.load_relaxed()};
  }
  void set_limits(const Limits& limits) noexcept {
    max_paths_.store_relaxed(limits.max_paths);
    max_depth_.store_relaxed(limits.max_depth);
    trace_events_.store_relaxed(limits.trace_events);
  }

  Schedule schedule() const noexcept {
    return {warmup_steps_.load_relaxed(), sample_every_.load_relaxed()};
  }
  LAYERPROF_LAZY
  void set_schedule(const Schedule& schedule) noexcept {
    names_.restart_step_counts();
    warmup_steps_.store_relaxed(schedule.warmup_steps);
    sample_every_.store_relaxed(schedule.sample_every);
  }

  // Null, and counted, if there is no room for a new name.
  Name* intern(const HashedText& text) noexcept {
    Name* name = names_.intern(text, name_count_, max_names());
    if (name == nullptr) count(Incident::name_limit);
    return name;
  }
  // What is given at run time has a budget of its own, so that it cannot cost a path its name.
  LAYERPROF_LAZY
  Name* intern_detail(const HashedText& text) noexcept {
    Name* name = names_.intern(text, detail_count_, max_names());
    if (name == nullptr) count(Incident::details_limit);
    return name;
  }
  Name* intern(const char* c_string) noexcept {
    return c_string == nullptr ? nullptr : intern(hashed(text_of(c_string)));
  }

  LAYERPROF_INLINE void count(Incident incident, std::uint64_t times = 1) noexcept {
    incidents_[static_cast<std::size_t>(incident)].fetch_add(times);
  }
  std::uint64_t incidents(Incident incident) const noexcept {
    return incidents_[static_cast<std::size_t>(incident)].load_relaxed();
  }

  // Numbers tracks from 1, in the order of their first call.
  std::uint32_t next_track_number() noexcept { return tracks_seen_.fetch_add(1) + 1; }

 private:
  static constexpr std::size_t spare_names = 1024;  // for Labels and threads

  // Besides its own name, a path can bring a file's, an op's and a problem's.
  std::size_t max_names() const noexcept {
    return std::size_t{max_paths_.load_relaxed()} * 4 + spare_names;
  }

  // Read by every scope, and on a cache line that is seldom written.
  Atomic<bool> recording_{true};
  const Atomic<bool> never_recording_{false};
  const Atomic<bool> always_recording_{true};
  Atomic<std::uint32_t> epoch_{1};
  Atomic<std::uint32_t> warmup_steps_{0};
  Atomic<std::uint32_t> sample_every_{1};
  Clock clock_;

  Atomic<std::uint32_t> max_paths_{0};
  Atomic<std::uint32_t> max_depth_{0};
  Atomic<std::uint32_t> trace_events_{0};
  MemorySource memory_;
  NameTable names_;
  Atomic<std::size_t> name_count_{0};
  Atomic<std::size_t> detail_count_{0};
  Atomic<std::uint32_t> tracks_seen_{0};
  Atomic<std::uint64_t> incidents_[incident_kinds] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// std::index_sequence, without the compile time of <utility>.
template <std::size_t... Values>
struct Indices {};
template <std::size_t Count, std::size_t... Values>
struct CountUp : CountUp<Count - 1, Count - 1, Values...> {};
template <std::size_t... Values>
struct CountUp<0, Values...> {
  using Type = Indices<Values...>;
};
template <std::size_t Count>
using IndicesBelow = typename CountUp<Count>::Type;

// An op's fields as text. reflect.hpp supplies them.
template <class Op, class = void>
struct Attributes {
  static constexpr bool exist = false;
};

// A user's op may hold pointers or padding, so its bytes say nothing. It is evaluated at the call
// site, and the results are compared instead.
template <class Op, bool HasAttributes = Attributes<Op>::exist>
class EvaluatedOp {
 public:
  LAYERPROF_PER_MODULE static constexpr Text name = op_name<Op>(Preferred{});

  template <class... Shapes>
  constexpr explicit EvaluatedOp(const Op& op, const Shapes&... inputs)
      : cost_(layerprof::cost_of(op, inputs...)),
        output_(layerprof::output_of(op, inputs...)),
        problem_{detail::problem_of(Preferred{}, op, inputs...)},
        weights_identity_{detail::weights_identity_of(Preferred{}, op)} {
    if constexpr (HasAttributes) attributes_digest_ = Attributes<Op>::digest(op);
  }

  template <class... Shapes>
  constexpr Cost cost(const Shapes&... /*inputs*/) const noexcept {
    return cost_;
  }
  template <class... Shapes>
  constexpr Shape output(const Shapes&... /*inputs*/) const noexcept {
    return output_;
  }
  template <class... Shapes>
  constexpr const char* problem(const Shapes&... /*inputs*/) const noexcept {
    return problem_[0];
  }
  constexpr const void* weights_identity() const noexcept { return weights_identity_[0]; }

 private:
  Cost cost_;
  Shape output_;
  const char* problem_[pointers_in_a_word];
  const void* weights_identity_[pointers_in_a_word];
  std::uint64_t attributes_digest_ = 0;
};

template <class Op>
constexpr std::size_t operand_count() noexcept {
  if constexpr (is_builtin<Op>) {
    return Op::operand_count;
  } else {
    return 0;
  }
}

// An op's cost sees all its input shapes. Reports show this many.
constexpr std::size_t max_shown_inputs = 4;

struct NoDeclaration {};

template <class Declared>
constexpr bool declares = !std::is_same_v<Declared, NoDeclaration>;

template <std::size_t Position>
struct InputShape {
  Shape shape;
};

// An op and the shapes of its inputs.
template <class Op, std::size_t... Positions>
struct Declaration : InputShape<Positions>... {
  static constexpr std::size_t input_count =
      operand_count<Op>() +
      (sizeof...(Positions) < max_shown_inputs ? sizeof...(Positions) : max_shown_inputs);

  static constexpr std::size_t uncompared_words = 0;
  static constexpr Text op_name() noexcept { return detail::op_name<Op>(Preferred{}); }
  static const Name* attributes(SharedState& /*shared*/) noexcept { return nullptr; }
  constexpr const void* weights_identity() const noexcept {
    return detail::weights_identity_of(Preferred{}, op);
  }
  LAYERPROF_INLINE constexpr Cost cost() const noexcept {
    return layerprof::cost_of(op, input<Positions>()...);
  }
  constexpr Shape output() const noexcept {
    return layerprof::output_of(op, input<Positions>()...);
  }
  constexpr const char* problem() const noexcept {
    return detail::problem_of(Preferred{}, op, input<Positions>()...);
  }
  Shape shown_input(std::size_t position) const noexcept {
    if constexpr (operand_count<Op>() != 0) {
      return op.operand(position);
    } else {
      const Shape* const inputs[] = {&input<Positions>()..., nullptr};
      return *inputs[position];
    }
  }

  template <std::size_t Position>
  constexpr const Shape& input() const noexcept {
    return InputShape<Position>::shape;
  }

  Op op;
};

// Also refers to the user's op, which lasts as long as the macro's statement, to spell its fields.
template <class Op, class Base>
struct WithAttributes : Base {
  static constexpr std::size_t uncompared_words = 1;
  const Name* attributes(SharedState& shared) const noexcept {
    return Attributes<Op>::intern(*original[0], shared);
  }

  const Op* original[pointers_in_a_word];
};

template <class Layer, std::size_t... Positions, class... Shapes>
LAYERPROF_INLINE constexpr auto declare(Indices<Positions...> /*positions*/, const Layer& layer,
                                        const Shapes&... inputs) {
  using Op = OpOf<Layer>;
  const Op& op = detail::op_of(Preferred{}, layer);
  if constexpr (std::is_same_v<Op, Cost> || is_builtin<Op>) {
    static_assert(sizeof(Op) % sizeof(std::uint64_t) == 0);
    return Declaration<Op, Positions...>{{inputs}..., op};
  } else {
    using Evaluated = Declaration<EvaluatedOp<Op>, Positions...>;
    const Evaluated evaluated{{inputs}..., EvaluatedOp<Op>(op, inputs...)};
    // An op that as_op() made would be gone by then.
    if constexpr (Attributes<Op>::exist && std::is_same_v<Op, Layer>) {
      return WithAttributes<Op, Evaluated>{evaluated, {&layer}};
    } else {
      return evaluated;
    }
  }
}

template <class Declared>
constexpr std::size_t word_count =
    sizeof(Declared) / sizeof(std::uint64_t) - Declared::uncompared_words;

template <class Declared, std::size_t... Words>
LAYERPROF_INLINE bool equals_words(const Declared& declared, const std::uint64_t* words,
                                   Indices<Words...> /*words*/) noexcept {
  return (LAYERPROF_LIKELY(word_of(declared, Words) == words[Words]) && ...);
}

template <class Declared, std::size_t... Words>
LAYERPROF_INLINE std::uint64_t sum_words(const Declared& declared,
                                         Indices<Words...> /*words*/) noexcept {
  return (word_of(declared, Words) + ...);
}

// Differs for most declarations that differ, and is quicker to compare.
template <class Declared>
LAYERPROF_INLINE std::uint64_t digest_of(const Declared& declared) noexcept {
  return sum_words(declared, IndicesBelow<word_count<Declared>>{});
}

// Unrolled by hand: g++ 12 at -O2 leaves a loop, or calls memcmp.
template <class Declared>
LAYERPROF_INLINE bool equals_words(const Declared& declared, const std::uint64_t* words) noexcept {
  return equals_words(declared, words, IndicesBelow<word_count<Declared>>{});
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Which fields of a cost are known.
constexpr std::uint8_t known_fields(const Cost& cost) noexcept {
  return static_cast<std::uint8_t>(
      (cost.macs.has_value() ? 1 : 0) | (cost.other_ops.has_value() ? 2 : 0) |
      (cost.bytes.has_value() ? 4 : 0) | (cost.params.has_value() ? 8 : 0));
}

LAYERPROF_LAZY
constexpr Cost only_known(const Cost& cost, std::uint8_t fields) noexcept {
  return {(fields & 1) != 0 ? cost.macs : Count{}, (fields & 2) != 0 ? cost.other_ops : Count{},
          (fields & 4) != 0 ? cost.bytes : Count{}, (fields & 8) != 0 ? cost.params : Count{}};
}

// Promise: a declared cost covers everything inside its scope, field by field.
LAYERPROF_LAZY
constexpr Cost declared_or(const Cost& declared, const Cost& children) noexcept {
  const auto pick = [](Count own, Count sum) { return own.has_value() ? own : sum; };
  return {pick(declared.macs, children.macs), pick(declared.other_ops, children.other_ops),
          pick(declared.bytes, children.bytes), pick(declared.params, children.params)};
}

// It has no padding, so that it can be compared as words.
struct CallDetails {
  Cost cost;
  Count items;
  Shape output = Shape::unknown();
  Shape inputs[max_shown_inputs];
  std::uint64_t input_count = 0;
  std::uint64_t weights_identity = 0;
  const Name* op = nullptr;
  const Name* kernel = nullptr;
  const Name* problem = nullptr;
  const Name* attributes = nullptr;
};

// For a scope whose op is known only at run time.
struct DeclaredDetails {
  static constexpr std::size_t input_count = max_shown_inputs;
  static constexpr std::size_t uncompared_words = 0;
  static constexpr Text op_name() noexcept { return {}; }
  Cost cost() const noexcept { return details.cost; }

  CallDetails details;
};

template <class Declared>
CallDetails details_of([[maybe_unused]] const Declared& declared,
                       [[maybe_unused]] SharedState& shared) noexcept {
  CallDetails details;
  if constexpr (std::is_same_v<Declared, DeclaredDetails>) {
    details = declared.details;
  } else if constexpr (declares<Declared>) {
    details.cost = declared.cost();
    details.output = declared.output();
    for (; details.input_count != Declared::input_count; ++details.input_count) {
      details.inputs[details.input_count] =
          declared.shown_input(static_cast<std::size_t>(details.input_count));
    }
    details.weights_identity = reinterpret_cast<std::uintptr_t>(declared.weights_identity());
    if (Declared::op_name().size != 0) details.op = shared.intern(hashed(Declared::op_name()));
    details.problem = shared.intern(declared.problem());
    details.attributes = declared.attributes(shared);
  }
  return details;
}

inline bool is_empty(const CallDetails& details) noexcept {
  const CallDetails nothing;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding
  return std::memcmp(&details, &nothing, sizeof details) == 0;
}

// What `more` knows replaces what `details` did, apart from items, which add up.
LAYERPROF_LAZY
void add_details(CallDetails& details, const CallDetails& more) noexcept {
  details.cost = declared_or(more.cost, details.cost);
  details.items += more.items;
  if (more.output.has_value()) details.output = more.output;
  if (more.input_count != 0) {
    std::memcpy(details.inputs, more.inputs, sizeof details.inputs);
    details.input_count = more.input_count;
  }
  if (more.weights_identity != 0) details.weights_identity = more.weights_identity;
  if (more.op != nullptr) details.op = more.op;
  if (more.kernel != nullptr) details.kernel = more.kernel;
  if (more.problem != nullptr) details.problem = more.problem;
  if (more.attributes != nullptr) details.attributes = more.attributes;
}

// A Label keeps its details among the names, where equal ones are stored once.
LAYERPROF_LAZY
const Name* intern_details(const CallDetails& details, SharedState& shared) noexcept {
  static_assert(sizeof details <= max_name_bytes);
  return shared.intern_detail(hashed({reinterpret_cast<const char*>(&details), sizeof details}));
}

LAYERPROF_LAZY
CallDetails details_in(const Name* interned) noexcept {
  CallDetails details;
  if (interned != nullptr)
    std::memcpy(static_cast<void*>(&details), interned->c_str(), sizeof details);
  return details;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/event_ring.hpp
// The trace of one thread: its latest events, in a fixed ring.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// What an event belongs to: a shape variant or a counter, by its id in the thread's call tree.
struct EventTag {
  std::uint32_t source_id;
  std::uint32_t epoch;
};

struct RawEvent {
  std::uint64_t ticks;    // a scope's begin, or a sample's time
  std::uint64_t payload;  // a scope's duration, or a sample's value
  EventTag tag;
};

// One thread writes and never waits; a full ring overwrites its oldest events. Any thread can read.
// An event's position is the number of events before it, and is never reused.
class EventRing {
 public:
  // Null if memory has run out. `start` is the position of its first event.
  LAYERPROF_LAZY
  static EventRing* create(MemorySource& memory, std::uint32_t capacity,
                           std::uint64_t start) noexcept {
    // One slot more than the capacity: the one being written is never readable.
    const std::uint64_t slot_count = std::uint64_t{capacity} + 1;
    if (slot_count > SIZE_MAX / 2 / sizeof(Slot)) return nullptr;
    auto* slots =
        static_cast<Slot*>(memory.allocate(static_cast<std::size_t>(slot_count) * sizeof(Slot)));
    if (slots == nullptr) return nullptr;
    for (std::size_t i = 0; i < slot_count; ++i) new (slots + i) Slot;  // touches no page
    void* ring = memory.allocate(sizeof(EventRing));
    return ring == nullptr ? nullptr : new (ring) EventRing(slots, capacity, start);
  }

  LAYERPROF_INLINE void push(std::uint64_t begin_ticks, std::uint64_t payload,
                             EventTag tag) noexcept {
    Slot* slot = next_;
    next_ = LAYERPROF_UNLIKELY(slot == last_) ? first_ : slot + 1;
    // Release, so that a reader who sees part of this event also sees the head that makes the
    // slot's old event unreadable.
    slot->ticks.store_release(begin_ticks);
    slot->payload.store_release(payload);
    slot->tag.store_release(bit_cast<std::uint64_t>(tag));
    head_.store_release(head_.load_own() + 1);  // pairs with head()
  }

  // For the writer: takes the page faults of the first lap now, unless the ring is huge.
  LAYERPROF_LAZY
  void touch() noexcept {
    if (head_.load_own() - start_ > capacity_ || capacity_ > 1'000'000) return;
    for (Slot* slot = next_; slot <= last_; ++slot) slot->ticks.store_release(0);
  }

  // The position of the oldest event that it holds.
  std::uint64_t oldest_position() const noexcept {
    const std::uint64_t next = head();
    return next - start_ > capacity_ ? next - capacity_ : start_;
  }

  std::uint32_t capacity() const noexcept { return capacity_; }

  // The position of the next event.
  std::uint64_t head() const noexcept { return head_.load_acquire(); }

  // Calls visit(event) for those events in [from, to) that the ring still holds.
  template <class Visit>
  void read(std::uint64_t from, std::uint64_t to, Visit visit) const {
    // In batches: checking the head after each event would fight the writer for its cache line.
    constexpr std::size_t batch_size = LAYERPROF_BARE_METAL ? 4 : 128;
    RawEvent batch[batch_size];
    std::uint64_t oldest = oldest_position();
    for (;;) {
      if (from < oldest) from = oldest;
      if (from >= to) return;
      const std::size_t count =
          to - from < batch_size ? static_cast<std::size_t>(to - from) : batch_size;
      copy(from, count, batch);
      oldest = oldest_position();
      for (std::size_t i = 0; i < count; ++i, ++from) {
        if (from >= oldest) visit(batch[i]);
      }
    }
  }

 private:
  struct Slot {
    Atomic<std::uint64_t> ticks, payload, tag;
  };
  static_assert(sizeof(Slot) == 24, "A scope takes 24 bytes of trace.");

  EventRing(Slot* slots, std::uint32_t capacity, std::uint64_t start) noexcept
      : head_(start),
        next_(slots),
        first_(slots),
        last_(slots + capacity),
        start_(start),
        capacity_(capacity) {}

  LAYERPROF_LAZY
  void copy(std::uint64_t position, std::size_t count, RawEvent* events) const noexcept {
    const Slot* slot = first_ + (position - start_) % (std::uint64_t{capacity_} + 1);
    for (std::size_t i = 0; i < count; ++i) {
      events[i] = {slot->ticks.load_acquire(), slot->payload.load_acquire(),
                   bit_cast<EventTag>(slot->tag.load_acquire())};
      slot = slot == last_ ? first_ : slot + 1;
    }
  }

  Atomic<std::uint64_t> head_;
  Slot* next_;
  Slot* const first_;
  Slot* const last_;
  const std::uint64_t start_;
  const std::uint32_t capacity_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/statistics.hpp
// Exact running figures of calls and of counters. One thread writes them and any thread reads.

// ---- layerprof/record/latch.hpp
// Lets one writer update a few figures while any thread reads them whole, and nobody waits.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The owner keeps two copies of the figures. Update n fills copy n % 2 from the other, then
// publishes n. A writer frozen half-way leaves the published copy whole, where a plain seqlock
// would hang its readers, and so hang a forked child.
//
// Store the figures with release and load them with acquire: a reader that sees any part of a later
// update then sees that the count has moved on, and reads again.
class Latch {
 public:
  static constexpr std::size_t copy_after(std::uint64_t updates) noexcept { return updates & 1; }

  // For the writer.
  LAYERPROF_INLINE std::uint64_t updates() const noexcept { return updates_.load_own(); }
  LAYERPROF_INLINE void publish(std::uint64_t updates) noexcept { updates_.store_release(updates); }

  // Calls read_copy(copy) until no update has crossed it. Returns the updates that the copy holds.
  template <class ReadCopy>
  std::uint64_t read(ReadCopy read_copy) const noexcept {
    for (;;) {
      const std::uint64_t updates = updates_.load_acquire();  // pairs with publish
      read_copy(copy_after(updates));
      if (updates_.load_acquire() == updates) return updates;
    }
  }

 private:
  Atomic<std::uint64_t> updates_{0};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Of finished calls.
struct Times {
  std::uint64_t calls = 0;
  std::uint64_t total_ticks = 0;
  std::uint64_t self_ticks = 0;
  std::uint64_t min_ticks = 0;
  std::uint64_t max_ticks = 0;
  std::uint64_t first_ticks = 0;
  std::uint64_t first_begin_ticks = 0;
  Real squared_ticks = 0;  // summed
};

class CallStatistics {
 public:
  LAYERPROF_INLINE void add(std::uint64_t begin_ticks, std::uint64_t ticks,
                            std::uint64_t self_ticks) noexcept {
    const std::uint64_t calls = latch_.updates();
    if (LAYERPROF_UNLIKELY(ticks < min_ticks_.load_own())) {
      min_ticks_.store_release(ticks);
      if (calls == 0) {
        first_ticks_.store_release(ticks);
        first_begin_ticks_.store_release(begin_ticks);
      }
    }
    if (LAYERPROF_UNLIKELY(ticks > max_ticks_.load_own())) max_ticks_.store_release(ticks);

    const Sums& from = sums_[Latch::copy_after(calls)];
    Sums& to = sums_[Latch::copy_after(calls + 1)];
    to.total_ticks.store_release(from.total_ticks.load_own() + ticks);
    to.self_ticks.store_release(from.self_ticks.load_own() + self_ticks);
    if constexpr (LAYERPROF_PERCENTILES) {
      // Through a signed integer, which x86 converts in one instruction.
      const auto real_ticks = static_cast<Real>(static_cast<std::int64_t>(ticks));
      to.squared_ticks.store_release(from.squared_ticks.load_own() + real_ticks * real_ticks);
    }
    latch_.publish(calls + 1);
  }

  // For the writer.
  std::uint64_t calls() const noexcept { return latch_.updates(); }

  void clear() noexcept {
    latch_.publish(0);
    sums_[0].total_ticks.store_release(0);
    sums_[0].self_ticks.store_release(0);
    sums_[0].squared_ticks.store_release(0);
    min_ticks_.store_release(UINT64_MAX);
    max_ticks_.store_release(0);
  }

  // also_read(copy) reads figures of the caller's that are kept in step with these.
  template <class AlsoRead>
  Times read(AlsoRead also_read) const noexcept {
    Times times;
    times.calls = latch_.read([&](std::size_t copy) {
      times.total_ticks = sums_[copy].total_ticks.load_acquire();
      times.self_ticks = sums_[copy].self_ticks.load_acquire();
      times.squared_ticks = sums_[copy].squared_ticks.load_acquire();
      also_read(copy);
    });
    if (times.calls == 0) return {};
    // These only ever widen, so read last they cover every call counted above.
    times.min_ticks = min_ticks_.load_acquire();
    times.max_ticks = max_ticks_.load_acquire();
    times.first_ticks = first_ticks_.load_acquire();
    times.first_begin_ticks = first_begin_ticks_.load_acquire();
    return times;
  }

 private:
  struct alignas(32) Sums {
    Atomic<std::uint64_t> total_ticks{0};
    Atomic<std::uint64_t> self_ticks{0};
    Atomic<Real> squared_ticks{0};
  };

  Latch latch_;  // its count of updates is the count of calls
  Atomic<std::uint64_t> min_ticks_{UINT64_MAX};
  Atomic<std::uint64_t> max_ticks_{0};
  Sums sums_[2];
  Atomic<std::uint64_t> first_ticks_{0};
  Atomic<std::uint64_t> first_begin_ticks_{0};
};

struct CounterValues {
  std::uint64_t samples = 0;
  std::uint64_t last_ticks = 0;
  Real last = 0;
  Real min = 0;
  Real max = 0;
  Real sum = 0;
};

constexpr CounterValues with_sample(const CounterValues& before, std::uint64_t ticks,
                                    Real value) noexcept {
  const bool is_first = before.samples == 0;
  return {before.samples + 1,
          ticks,
          value,
          is_first || value < before.min ? value : before.min,
          is_first || value > before.max ? value : before.max,
          before.sum + value};
}

class CounterStatistics {
 public:
  void add(std::uint64_t ticks, Real value) noexcept {
    const std::uint64_t samples = latch_.updates();
    const CounterValues before =
        samples == 0 ? CounterValues{} : copies_[Latch::copy_after(samples)].load_acquire();
    copies_[Latch::copy_after(samples + 1)].store_release(with_sample(before, ticks, value));
    latch_.publish(samples + 1);
  }

  void clear() noexcept { latch_.publish(0); }

  CounterValues read() const noexcept {
    CounterValues values;
    const std::uint64_t samples =
        latch_.read([&](std::size_t copy) { values = copies_[copy].load_acquire(); });
    return samples == 0 ? CounterValues{} : values;
  }

 private:
  Latch latch_;
  AtomicWords<CounterValues> copies_[2] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The calls of a path that had the same op arguments and input shapes.
struct Variant {
  CallStatistics statistics;
  EventTag tag{};
};

inline void renew_variants(Variant* variants, std::uint32_t count, EventTag first) noexcept {
  for (std::uint32_t i = 0; i < count; ++i) {
    variants[i].statistics.clear();
    variants[i].tag = {first.source_id + i, first.epoch};
  }
}

// The cost of the calls that are merged, with 0 for the fields that their path leaves unknown.
class CostSum {
 public:
  LAYERPROF_INLINE void set_to_sum(const CostSum& before, const Cost& call) noexcept {
    macs_.store_release(saturating_add(before.macs_.load_own(), call.macs.value()));
    other_ops_.store_release(saturating_add(before.other_ops_.load_own(), call.other_ops.value()));
    bytes_.store_release(saturating_add(before.bytes_.load_own(), call.bytes.value()));
    const std::uint64_t params = before.params_.load_own();  // they count once, not for each call
    params_.store_release(params > call.params.value() ? params : call.params.value());
  }

  Cost load() const noexcept {
    return {macs_.load_acquire(), other_ops_.load_acquire(), bytes_.load_acquire(),
            params_.load_acquire()};
  }

 private:
  Atomic<std::uint64_t> macs_{0}, other_ops_{0}, bytes_{0}, params_{0};
};

// What the calls of a kept variant declared. Atomic because a reset frees it for other arguments.
struct Description {
  AtomicWords<Cost> cost = {};
  AtomicWords<Count> items = {};
  AtomicWords<Shape> output = {};
  Atomic<std::uint64_t> input_count{0};
  Atomic<std::uint64_t> weights_identity{0};
  Atomic<const Name*> op{nullptr};
  Atomic<const Name*> kernel{nullptr};
  Atomic<const Name*> problem{nullptr};
  Atomic<const Name*> attributes{nullptr};
};

// Belongs to a path that declares an op or a cost. All its memory is taken at the path's first use.
class Declarations {
 public:
  static constexpr std::uint32_t max_kept = 4;
  static constexpr std::uint32_t merged = max_kept;  // the variant after the kept ones
  static constexpr std::uint32_t variant_count = merged + 1;

  // Null if memory has run out.
  LAYERPROF_LAZY
  static Declarations* create(SharedState& shared, Text op_name, std::size_t input_count,
                              std::size_t argument_words) noexcept {
    auto* created = shared.memory().create<Declarations>();
    if (created == nullptr) return nullptr;
    created->op_name_ = shared.intern(hashed(op_name));
    created->input_count_ = input_count;
    created->inputs_ = shared.memory().create_array<AtomicWords<Shape>>(max_kept * input_count);
    created->arguments_ = shared.memory().create_array<std::uint64_t>(max_kept * argument_words);
    return created->inputs_ != nullptr && created->arguments_ != nullptr ? created : nullptr;
  }

  // The number of the variant for these arguments. If it is kept_count(), and not `merged`, they
  // are new and there is room to keep them.
  template <class Declared>
  LAYERPROF_INLINE std::uint32_t find(const Declared& declared) const noexcept {
    const std::uint64_t digest = digest_of(declared);
    const std::uint32_t kept = kept_count_.load_own();
    static_assert(max_kept == 4);
    if (digest != digests_[0] && digest != digests_[1] && digest != digests_[2] &&
        digest != digests_[3]) {
      return kept;
    }
    for (std::uint32_t variant = 0; variant < kept; ++variant) {
      if (digest == digests_[variant] && equals_words(declared, arguments<Declared>(variant)))
        return variant;
    }
    return kept;
  }

  bool is_kept(std::uint32_t variant) const noexcept { return variant < kept_count_.load_own(); }

  template <class Declared>
  LAYERPROF_COLD void keep(const Declared& declared, SharedState& shared) noexcept {
    const std::uint32_t variant = kept_count_.load_own();
    std::memcpy(arguments<Declared>(variant), &declared,
                word_count<Declared> * sizeof(std::uint64_t));
    digests_[variant] = digest_of(declared);
    store(variant, details_of(declared, shared));
    kept_count_.store_release(variant + 1);  // pairs with kept_count()
  }

  // The variant for a call whose details were put together at run time, kept or merged.
  LAYERPROF_LAZY
  std::uint32_t select(const DeclaredDetails& declared, const Variant* variants,
                       SharedState& shared) noexcept {
    const std::uint32_t variant = find(declared);
    if (variant != merged && !is_kept(variant)) keep(declared, shared);
    if (variant != merged) return variant;

    const CallDetails& details = declared.details;
    const std::uint64_t calls = variants[merged].statistics.calls();
    merged_fields_.store_release(merged_fields_.load_own() | known_fields(details.cost));
    add_merged(details.cost, calls);
    merged_items_[Latch::copy_after(calls + 1)].store_release(
        merged_items(Latch::copy_after(calls)) + details.items);
    return merged;
  }

  template <class Declared>
  std::uint64_t* arguments(std::uint32_t variant) const noexcept {
    return arguments_ + variant * word_count<Declared>;
  }

  // At the begin of a merged call. It fills the copy that the call's end will publish.
  LAYERPROF_INLINE void add_merged(const Cost& cost, std::uint64_t calls_before) noexcept {
    merged_cost_[Latch::copy_after(calls_before + 1)].set_to_sum(
        merged_cost_[Latch::copy_after(calls_before)], cost);
  }

  LAYERPROF_LAZY
  void clear() noexcept {
    kept_count_.store_release(0);
    merged_cost_[0].set_to_sum(CostSum{}, Cost{});
    merged_fields_.store_release(0);
    for (AtomicWords<Count>& items : merged_items_) items.store_release({});
  }

  // For any thread.
  const Name* op_name() const noexcept { return op_name_; }
  std::uint32_t kept_count() const noexcept { return kept_count_.load_acquire(); }
  std::size_t input_count() const noexcept { return input_count_; }
  Cost merged_cost(std::size_t copy) const noexcept { return merged_cost_[copy].load(); }
  Count merged_items(std::size_t copy) const noexcept { return merged_items_[copy].load_acquire(); }
  // Besides those of its path's key.
  std::uint8_t merged_fields() const noexcept { return merged_fields_.load_acquire(); }

  LAYERPROF_LAZY
  CallDetails details(std::uint32_t variant) const noexcept {
    const Description& kept = kept_[variant];
    CallDetails details;
    details.cost = kept.cost.load_acquire();
    details.items = kept.items.load_acquire();
    details.output = kept.output.load_acquire();
    details.input_count = kept.input_count.load_acquire();
    for (std::size_t i = 0; i < details.input_count; ++i)
      details.inputs[i] = inputs_[variant * input_count_ + i].load_acquire();
    details.weights_identity = kept.weights_identity.load_acquire();
    details.op = kept.op.load_acquire();
    details.kernel = kept.kernel.load_acquire();
    details.problem = kept.problem.load_acquire();
    details.attributes = kept.attributes.load_acquire();
    return details;
  }

  // For the writer: the cost of the merged call that has begun.
  LAYERPROF_LAZY
  CallDetails open_merged_details(std::uint64_t calls_before, std::uint8_t fields) const noexcept {
    const Cost before = merged_cost(Latch::copy_after(calls_before));
    const Cost after = merged_cost(Latch::copy_after(calls_before + 1));
    const auto added = [](Count from, Count to) { return Count(to.value() - from.value()); };
    CallDetails details;
    details.cost =
        only_known({added(before.macs, after.macs), added(before.other_ops, after.other_ops),
                    added(before.bytes, after.bytes), after.params},
                   fields);
    const Count items = merged_items(Latch::copy_after(calls_before + 1));
    if (items.has_value())
      details.items = added(merged_items(Latch::copy_after(calls_before)), items);
    return details;
  }

 private:
  LAYERPROF_LAZY
  void store(std::uint32_t variant, const CallDetails& details) noexcept {
    Description& kept = kept_[variant];
    kept.cost.store_release(details.cost);
    kept.items.store_release(details.items);
    kept.output.store_release(details.output);
    kept.input_count.store_release(details.input_count < input_count_ ? details.input_count
                                                                      : input_count_);
    for (std::size_t i = 0; i < input_count_; ++i)
      inputs_[variant * input_count_ + i].store_release(details.inputs[i]);
    kept.weights_identity.store_release(details.weights_identity);
    kept.op.store_release(details.op);
    kept.kernel.store_release(details.kernel);
    kept.problem.store_release(details.problem);
    kept.attributes.store_release(details.attributes);
  }

  Atomic<std::uint32_t> kept_count_{0};
  std::uint64_t* arguments_ = nullptr;
  std::uint64_t digests_[max_kept] = {};
  CostSum merged_cost_[2];                   // latched by the merged variant's statistics
  AtomicWords<Count> merged_items_[2] = {};  // likewise
  Atomic<std::uint8_t> merged_fields_{0};
  const Name* op_name_ = nullptr;
  std::size_t input_count_ = 0;
  AtomicWords<Shape>* inputs_ = nullptr;
  Description kept_[max_kept];
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A path is fixed when its call begins, so such calls get a second set of variants on the same
// path.
struct LateVariants {
  Variant variants[Declarations::variant_count];
  Declarations* declarations = nullptr;
  std::uint32_t id = 0;  // of the first; the others follow

  // Of the open call.
  bool is_pending = false;
  CallDetails pending;

  LAYERPROF_LAZY
  void renew(std::uint32_t epoch) noexcept {
    renew_variants(variants, Declarations::variant_count, {id, epoch});
    declarations->clear();
  }

  LAYERPROF_LAZY
  Variant& select(const CallDetails& details, SharedState& shared) noexcept {
    return variants[declarations->select({details}, variants, shared)];
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/pools.hpp
// The named pools of the host's memory, and what a path did in each.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::size_t max_pools = 8;

// Shared by all threads. It follows every allocation, recorded or not, so that frees match.
struct MemoryPool {
  Atomic<const Name*> name{nullptr};  // null until the pool is first used
  Atomic<const Name*> counter_name{nullptr};
  Atomic<std::int64_t> used_bytes{0};
  Atomic<std::int64_t> peak_bytes{0};
};

// One thread writes.
struct PoolFigures {
  Atomic<std::uint64_t> allocated_bytes{0};
  Atomic<std::uint64_t> freed_bytes{0};
  Atomic<std::uint64_t> allocations{0};
  Atomic<std::uint64_t> peak_bytes{0};  // of the whole pool, after one of these allocations

  // Release stores, for the reason given at Node::epoch.
  void clear() noexcept {
    allocated_bytes.store_release(0);
    freed_bytes.store_release(0);
    allocations.store_release(0);
    peak_bytes.store_release(0);
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/team.hpp
// How evenly the threads that adopted a scope shared its work.

// ---- layerprof/record/origin.hpp
// What ties a call on one track to the call on another track that started it.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Origin {
  std::uint64_t ticks = 0;  // when the call that started it began
  std::uint32_t track = 0;  // of that call; 0 if there is none
  // Where a warp ran.
  std::uint16_t multiprocessor = 0;
  std::uint8_t warp = 0;
  bool has_arrow = false;
};

// In a ring it is an event of its own, just before the call that it belongs to. It takes the id of
// the roots, which have no events.
constexpr std::uint32_t origin_source_id = 0;

inline void push_origin(EventRing& ring, const Origin& origin, std::uint32_t epoch) noexcept {
  ring.push(origin.ticks, word_of(origin, 1), {origin_source_id, epoch});
}

inline Origin origin_in(const RawEvent& event) noexcept {
  const std::uint64_t words[] = {event.ticks, event.payload};
  return bit_cast<Origin>(words);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Of one thread. A round is one call of the scope that was adopted.
struct TeamFigures {
  std::uint64_t rounds = 0;  // in which it was the first to finish some work
  std::uint64_t joins = 0;   // in which it worked
  std::uint64_t ticks = 0;
  // By how much it lengthened the longest time that any thread had worked in a round. Over all
  // threads, that adds up to the time of each round's slowest.
  std::uint64_t critical_ticks = 0;
};

// Belongs to a path that others adopt, or to a thread's adoption of one, or both.
class Team {
 public:
  // For the thread whose scope is shared. Gives the round.
  std::uint64_t share() noexcept {
    if (!is_shared_) {
      is_shared_ = true;
      slowest_ticks_.store_relaxed(0);
      round_.store_release(round_.load_own() + 1);  // pairs with leave()
    }
    return round_.load_own();
  }
  void end_round() noexcept { is_shared_ = false; }

  // For a thread that adopts. `shared` is null if its rounds cannot be told apart.
  void join(Team* shared, std::uint64_t round, std::uint32_t thread, const Origin& from) noexcept {
    if (thread != thread_) counted_round_ = 0;  // short-lived threads share a path
    thread_ = thread;
    joined_ = shared;
    joined_round_ = round;
    origin = from;
  }

  void leave(std::uint64_t ticks) noexcept {
    if (joined_ == nullptr || joined_->round_.load_acquire() != joined_round_) return;
    TeamFigures figures = figures_.load_acquire();
    if (counted_round_ != joined_round_) {
      counted_round_ = joined_round_;
      round_ticks_ = 1;  // so that 0 can mean that nobody has finished
      ++figures.joins;
    }
    round_ticks_ += ticks;
    figures.ticks += ticks;
    std::uint64_t slowest = joined_->slowest_ticks_.load_relaxed();
    while (slowest < round_ticks_ &&
           !joined_->slowest_ticks_.compare_exchange(slowest, round_ticks_)) {
    }
    if (slowest == 0) ++figures.rounds;
    if (slowest < round_ticks_)
      figures.critical_ticks += round_ticks_ - (slowest == 0 ? 1 : slowest);
    figures_.store_release(figures);
  }

  void clear() noexcept { figures_.store_release({}); }

  // For any thread.
  TeamFigures figures() const noexcept { return figures_.load_acquire(); }

  Origin origin;  // of the open adoption

 private:
  Atomic<std::uint64_t> round_{0};
  Atomic<std::uint64_t> slowest_ticks_{0};
  bool is_shared_ = false;

  std::uint32_t thread_ = 0;
  Team* joined_ = nullptr;
  std::uint64_t joined_round_ = 0;
  std::uint64_t counted_round_ = 0;
  std::uint64_t round_ticks_ = 0;
  AtomicWords<TeamFigures> figures_ = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

enum class PathKind : std::uint8_t {
  root,
  scope,
  step,
  launch,   // a scope whose work runs on a device
  adopted,  // work for a scope that may be another thread's
  other,
  counter,
  // These are on no thread's stack.
  async,
  async_step,
  interval,
  duration,
};

constexpr bool is_off_stack(PathKind kind) noexcept { return kind > PathKind::counter; }
constexpr bool is_step(PathKind kind) noexcept {
  return kind == PathKind::step || kind == PathKind::async_step;
}

constexpr std::int64_t no_index = INT64_MIN;
constexpr std::uint64_t not_open = UINT64_MAX;

// What tells the children of a node apart. A row is only a name and an index, and reports merge by
// those. The rest keeps calls that declare a cost apart from calls that leave it to their children.
struct NodeKey {
  std::uint64_t name_hash = 0;
  std::int64_t index = no_index;
  std::uint64_t signature =
      0;  // the kind of scope, its op's type, whether it has an index, and the like
  std::uint8_t known_fields = 0;

  friend bool operator==(const NodeKey& a, const NodeKey& b) noexcept {
    return a.name_hash == b.name_hash && a.index == b.index && a.signature == b.signature &&
           a.known_fields == b.known_fields;
  }
};

// Recursion makes a new path, so a node has at most one open call and can hold that call's state.
// Other threads read only what is atomic, or fixed before the node joins its track's list.
struct Node {
  // The signature plus the epoch, so that one comparison checks both.
  std::uint64_t stamp = 0;
  // What came first inside this scope, and next after it, the last time. Never null.
  Node* predicted_child = this;
  Node* predicted_sibling = this;
  Node* parent = nullptr;
  Histogram* histogram = nullptr;

  // The open call, or the last one.
  Variant* variant = nullptr;
  const std::uint64_t* steady_arguments = nullptr;  // the variant's; null for the merged one
  const Name* steady_details = nullptr;             // the same, as its Label carried them
  Atomic<std::uint64_t> begin_ticks{not_open};
  std::uint64_t child_ticks = 0;
  std::int64_t numbered_children = 0;
  std::uint32_t span = 0;    // its handle, if it is one
  bool ends_slowly = false;  // it has late details, or a team

  NodeKey key;
  const Name* name = nullptr;
  const Name* file = nullptr;
  std::uint32_t line = 0;
  std::uint32_t id = 0;  // of the first variant; the others follow
  std::uint32_t depth = 0;
  PathKind kind = PathKind::root;
  bool in_step = false;  // is a step, or lies inside one

  // The epoch that the figures belong to. The owner sees a new epoch before it clears them, and
  // clears with release stores, so a reader who meets a cleared figure finds the epoch changed.
  Atomic<std::uint32_t> epoch{0};
  Variant* variants = nullptr;
  Declarations* declarations = nullptr;
  CounterStatistics* counter = nullptr;
  Atomic<std::uint64_t> nested_calls{0};  // of (other): those that began inside one of its own

  // An adoption, or the end of an async span, stands for a path that may be on another track.
  const Node* stands_for = nullptr;
  const Name* track_name = nullptr;  // of an interval

  Atomic<std::int32_t> open_async_spans{0};

  // Each is created at its first use. Pair with the walk's loads.
  Atomic<LateVariants*> late{nullptr};
  Atomic<Team*> team{nullptr};
  Atomic<PoolFigures*> pools{nullptr};

  // These belong to cuda/.
  Atomic<void*> open_launch{nullptr};
  std::uintptr_t nvtx_name = UINTPTR_MAX;  // until it is registered, which can give null

  Node* other_child = nullptr;
  Node* next_in_bucket = nullptr;
  Atomic<Node*> next_in_track{nullptr};

  std::uint32_t variant_count() const noexcept {
    return declarations == nullptr ? 1 : Declarations::variant_count;
  }

  HashedText hashed_name() const noexcept {
    return name == nullptr ? hashed(text_of("(other)")) : HashedText{name->text(), name->hash};
  }

  // The node whose row this one's calls are in.
  const Node& row() const noexcept {
    const Node* node = this;
    while (node->stands_for != nullptr) node = node->stands_for;
    return *node;
  }

  template <class Declared>
  LAYERPROF_INLINE bool has_steady([[maybe_unused]] const Declared& declared) const noexcept {
    if constexpr (declares<Declared>) {
      return LAYERPROF_LIKELY(steady_arguments != nullptr) &&
             equals_words(declared, steady_arguments);
    } else {
      return true;
    }
  }

  // Picks the variant for the call that begins now. False if the arguments have to be kept first,
  // or if their cost belongs to another node.
  template <class Declared>
  LAYERPROF_INLINE bool try_select_variant([[maybe_unused]] const Declared& declared) noexcept {
    if constexpr (std::is_same_v<Declared, DeclaredDetails>) {
      return false;
    } else if constexpr (declares<Declared>) {
      const std::uint32_t number = declarations->find(declared);
      if (number == Declarations::merged) {
        const Cost cost = declared.cost();
        if (LAYERPROF_UNLIKELY(known_fields(cost) != key.known_fields)) return false;
        variant = variants + number;
        steady_arguments = nullptr;
        declarations->add_merged(cost, variant->statistics.calls());
      } else {
        if (LAYERPROF_UNLIKELY(!declarations->is_kept(number))) return false;
        variant = variants + number;
        steady_arguments = declarations->arguments<Declared>(number);
      }
    }
    return true;
  }

  template <class Declared>
  void select_variant([[maybe_unused]] const Declared& declared,
                      [[maybe_unused]] SharedState& shared) noexcept {
    if constexpr (std::is_same_v<Declared, DeclaredDetails>) {
      const std::uint32_t number = declarations->select(declared, variants, shared);
      variant = variants + number;
      steady_arguments =
          number == Declarations::merged ? nullptr : declarations->arguments<Declared>(number);
    } else if constexpr (declares<Declared>) {
      while (!try_select_variant(declared)) declarations->keep(declared, shared);
    }
  }

  // What the open call declared as it began.
  LAYERPROF_LAZY
  CallDetails declared_details() const noexcept {
    if (declarations == nullptr) return {};
    const auto number = static_cast<std::uint32_t>(variant - variants);
    if (number != Declarations::merged) return declarations->details(number);
    return declarations->open_merged_details(variant->statistics.calls(), key.known_fields);
  }

  // Clears the figures of an earlier epoch.
  LAYERPROF_LAZY
  LAYERPROF_COLD void renew(std::uint32_t new_epoch) noexcept {
    renew_variants(variants, variant_count(), {id, new_epoch});
    if (LateVariants* described = late.load_own()) described->renew(new_epoch);
    if (team.load_own() != nullptr) team.load_own()->clear();
    for (std::size_t i = 0; i < max_pools && pools.load_own() != nullptr; ++i)
      pools.load_own()[i].clear();
    if (histogram != nullptr) histogram->clear();
    if (declarations != nullptr) declarations->clear();
    if (counter != nullptr) counter->clear();
    nested_calls.store_release(0);
    steady_arguments = nullptr;
    stamp = key.signature + new_epoch;
    epoch.store_release(new_epoch);  // pairs with the walk's load
  }
};

// Calls visit(node) for each row from below `top`, or from the root, down to that of `path`.
template <class Visit>
void for_each_row_of(const Node& path, const Node* top, Visit visit) {
  // Neither recursive nor with a list: depth has no fixed limit, and there may be no heap.
  for (const Node* visited = top == nullptr ? nullptr : &top->row(); visited != &path.row();) {
    const Node* node = &path.row();
    while (node->parent->kind != PathKind::root && &node->parent->row() != visited)
      node = &node->parent->row();
    visit(*node);
    visited = node;
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr HashedText unnamed() noexcept { return hashed(text_of("(unnamed)")); }

struct LiteralName {
  std::uint64_t hash;
  const char* c_string;

  bool matches(const Node& node) const noexcept { return node.key.name_hash == hash; }
  HashedText spell() const noexcept { return {text_of(c_string), hash}; }
};

struct CStringName {
  const char* c_string;

  bool matches(const Node& node) const noexcept {
    return c_string != nullptr && node.name->is_c_string &&
           std::strcmp(node.name->c_str(), c_string) == 0;
  }
  HashedText spell() const noexcept {
    return c_string == nullptr ? unnamed() : hashed(text_of(c_string));
  }
};

struct SizedName {
  Text text;

  bool matches(const Node& node) const noexcept {
    return node.name->is_whole && node.name->text() == text;
  }
  HashedText spell() const noexcept { return hashed(text); }
};

struct InternedName {
  const Name* name;
  const Name* details = nullptr;  // that its Label carries

  bool matches(const Node& node) const noexcept { return node.name == name; }
  HashedText spell() const noexcept {
    return name == nullptr ? unnamed() : HashedText{name->text(), name->hash};
  }
};

template <class Base>
struct IndexedName {
  Base base;
  std::int64_t index;

  bool matches(const Node& node) const noexcept {
    return node.key.index == index && base.matches(node);
  }
  HashedText spell() const noexcept { return base.spell(); }
};

// The recorder supplies the index.
template <class Base>
struct NumberedName {
  Base base;

  bool matches(const Node& node) const noexcept { return base.matches(node); }
  HashedText spell() const noexcept { return base.spell(); }
};

template <class Form>
constexpr bool is_indexed = false;
template <class Base>
inline constexpr bool is_indexed<IndexedName<Base>> = true;

template <class Form>
constexpr bool is_numbered = false;
template <class Base>
inline constexpr bool is_numbered<NumberedName<Base>> = true;

template <class Form>
constexpr std::int64_t index_of([[maybe_unused]] Form name) noexcept {
  if constexpr (is_indexed<Form>) {
    return name.index;
  } else {
    return no_index;
  }
}

template <class Form>
constexpr const Name* fixed_details_of([[maybe_unused]] Form name) noexcept {
  if constexpr (std::is_same_v<Form, InternedName>) {
    return name.details;
  } else if constexpr (is_indexed<Form> || is_numbered<Form>) {
    return fixed_details_of(name.base);
  } else {
    return nullptr;
  }
}

// What a scope declares for itself replaces all that its Label carries.
template <class Form, class Declared>
CallDetails details_of([[maybe_unused]] Form name, [[maybe_unused]] const Declared& declared,
                       [[maybe_unused]] SharedState& shared) noexcept {
  if constexpr (declares<Declared>) {
    return details_of(declared, shared);
  } else {
    return details_in(fixed_details_of(name));
  }
}

// The form of whatever the user gave as a name. Label has an overload of its own.
template <class Form, class = decltype(&Form::spell)>
constexpr Form name_form(Preferred /*rank*/, const Form& name) noexcept {
  return name;
}

// A buffer need not be terminated.
template <std::size_t Size>
SizedName name_form(Preferred /*rank*/, const char (&buffer)[Size]) noexcept {
  const auto* end = static_cast<const char*>(std::memchr(buffer, '\0', Size));
  return {{buffer, end == nullptr ? Size : static_cast<std::size_t>(end - buffer)}};
}

// std::string, std::string_view and their like.
template <class String>
auto name_form(Preferred /*rank*/, const String& string) noexcept
    -> decltype(SizedName{{string.data(), static_cast<std::size_t>(string.size())}}) {
  const auto size = static_cast<std::size_t>(string.size());
  return {size == 0 ? Text{} : Text{string.data(), size}};
}

template <class T>
constexpr CStringName name_form(Fallback /*rank*/, const T& pointer) noexcept {
  static_assert(std::is_convertible_v<const T&, const char*>,
                "A name is a string, a layerprof::Label, indexed(name, i) or numbered(name).");
  return CStringName{pointer};  // nvcc 13 drops bare braces here
}

template <class T>
auto plain_name_form(const T& name) noexcept {
  const auto form = name_form(Preferred{}, name);
  using Form = std::remove_const_t<decltype(form)>;
  static_assert(!is_indexed<Form> && !is_numbered<Form>, "This name cannot take an index.");
  return form;
}

}  // namespace detail

// Shown as name[index], with nothing formatted while recording. Like a string_view, the result
// refers to `name`.
template <class Name>
auto indexed(const Name& name, detail::Integer index) noexcept {
  return detail::IndexedName<decltype(detail::plain_name_form(name))>{detail::plain_name_form(name),
                                                                      index.value};
}

// Indexed by its position, from 0, among the numbered scopes in its parent's call.
template <class Name>
auto numbered(const Name& tag) noexcept {
  return detail::NumberedName<decltype(detail::plain_name_form(tag))>{detail::plain_name_form(tag)};
}

LAYERPROF_NAMESPACE_END
// ---- layerprof/record/store.hpp
// All that one writer has recorded: its call trees, and the ring of their latest events.

// ---- layerprof/record/call_tree.hpp
// Finds and creates the nodes of one writer, within the limits.

// ---- layerprof/platform/thread.hpp
// Thread storage, and who a thread is.
//
// Nothing here runs when a thread ends. A thread_local destructor would pin a plugin in memory, and
// a pthread key's destructor crashes once its plugin is unloaded. Instead, a new thread asks the
// system which of the earlier ones are gone.

#if LAYERPROF_BARE_METAL
#define LAYERPROF_THREAD_LOCAL
#else
#define LAYERPROF_THREAD_LOCAL thread_local
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct ThreadIdentity {
  std::uint32_t process_id = 0;
  std::uint32_t thread_id = 0;
  std::uintptr_t handle = 0;  // an address of its own, which unlike the ids outlasts a fork

  bool is_main() const noexcept { return thread_id == process_id; }

  // Whether `earlier` was taken on this very thread, perhaps before a fork.
  bool continues(const ThreadIdentity& earlier) const noexcept {
    if (handle != earlier.handle) return false;
    return process_id == earlier.process_id ? thread_id == earlier.thread_id : is_main();
  }
};

struct SystemThreadName {
  char text[16] = {};
};

#if LAYERPROF_LINUX

inline ThreadIdentity this_thread_identity() noexcept {
  return {static_cast<std::uint32_t>(layerprof_syscall(__NR_getpid)),
          static_cast<std::uint32_t>(layerprof_syscall(__NR_gettid)),
          reinterpret_cast<std::uintptr_t>(&errno)};
}

// A robust mutex could tell this too, but neither Android nor qemu-user has one.
inline bool has_ended(const ThreadIdentity& thread, const ThreadIdentity& asker) noexcept {
  if (thread.process_id != asker.process_id) return false;  // fork may have frozen it mid-scope
  if (thread.thread_id == asker.thread_id) return true;
  const ErrnoGuard errno_guard;
  constexpr int no_signal = 0;
  return layerprof_syscall(__NR_tgkill, thread.process_id, thread.thread_id, no_signal) != 0 &&
         errno == ESRCH;
}

// Empty unless the thread was given a name of its own: threads inherit the program's.
inline SystemThreadName this_thread_system_name() noexcept {
  const ErrnoGuard errno_guard;
  SystemThreadName name;
  constexpr long get_name = 16;  // PR_GET_NAME
  layerprof_syscall(__NR_prctl, get_name, name.text, 0L, 0L, 0L);
#if defined(__GLIBC__)
  if (std::strncmp(name.text, program_invocation_short_name, sizeof name.text - 1) == 0) return {};
#endif
  return name;
}

#else

// With no way to ask, no thread counts as ended, and each one keeps its memory.
inline ThreadIdentity this_thread_identity() noexcept {
  static LAYERPROF_THREAD_LOCAL char marker;
  return {1, LAYERPROF_BARE_METAL ? 1U : 0U, reinterpret_cast<std::uintptr_t>(&marker)};
}
inline bool has_ended(const ThreadIdentity& /*thread*/, const ThreadIdentity& /*asker*/) noexcept {
  return false;
}
inline SystemThreadName this_thread_system_name() noexcept { return {}; }

#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct SourceLine {
  const char* file = nullptr;
  std::size_t line = 0;  // a whole word: g++ 12 spends code at each site to preserve padding
};

// All that it takes to find a node, or to create it.
struct NodeSpec {
  NodeKey key;
  Text name;
  PathKind kind = PathKind::scope;
  SourceLine source;
  Text op_name;
  std::size_t input_count = 0;
  std::size_t argument_words = 0;  // 0 if nothing is declared
  const Node* stands_for = nullptr;
  const Name* track_name = nullptr;
};

enum class TrackKind : std::uint8_t {
  thread,
  stream,  // of a device
  warps,   // all of a device's
};

struct TrackSpec {
  TrackKind kind = TrackKind::thread;
  std::uint32_t system_id = 0;
  bool is_main = false;
  bool is_shared = false;  // by threads that ran one after another
  std::uint32_t device = 0;
  std::uint32_t launcher = 0;  // the track of the thread that its first call came from
};

// The tree of one thread or stream, which it outlives.
struct Track : TrackSpec {
  Node root;  // heads the list of the track's nodes, parents before children
  std::uint32_t number = 0;
  Atomic<const Name*> name{nullptr};
  Atomic<std::int64_t> name_index{no_index};
  Atomic<Track*> next{nullptr};

  Node* last_node = &root;
  std::uint32_t path_count = 0;
};

class CallTree {
 public:
  // A recorder passes from thread to thread. So many get a track each, and the rest share one
  // unless they have a name.
  static constexpr std::uint32_t max_own_tracks = 16;
  static constexpr std::uint32_t max_tracks = 64;

  explicit CallTree(SharedState& shared) noexcept
      : shared_(shared),
        bucket_count_(bucket_count_for(shared.limits().max_paths)),
        buckets_(shared.memory().create_array<Node*>(bucket_count_)) {}

  // Gives a new thread its track. False if memory has run out.
  LAYERPROF_LAZY
  LAYERPROF_COLD bool start_track(const ThreadIdentity& thread) noexcept {
    if (track_count_ < max_own_tracks) {
      track_ = add_track({TrackKind::thread, thread.thread_id, thread.is_main()});
    } else {
      if (shared_track_ == nullptr) shared_track_ = add_track({TrackKind::thread, 0, false, true});
      track_ = shared_track_;
    }
    return track_ != nullptr;
  }

  // A thread on the shared track moves to the one for its name, if it can.
  LAYERPROF_LAZY
  LAYERPROF_COLD void name_track(const Name* name, std::int64_t index, bool can_move) noexcept {
    if (track_->is_shared) {
      if (!can_move) return;
      Track* named = track_->next.load_own();
      while (named != nullptr &&
             (named->name.load_own() != name || named->name_index.load_own() != index)) {
        named = named->next.load_own();
      }
      if (named == nullptr && track_count_ < max_tracks) named = add_track({});
      if (named == nullptr) return;
      track_ = named;
    }
    track_->name_index.store_relaxed(index);
    track_->name.store_release(name);  // pairs with the walk's load
  }

  LAYERPROF_INLINE SharedState& shared() const noexcept { return shared_; }
  Track& track() const noexcept { return *track_; }
  void select_track(Track& track) noexcept { track_ = &track; }
  const Track* first_track() const noexcept { return first_track_.load_acquire(); }

  // The child of `parent` that fits, ready for this epoch. Past a limit it is the (other) child,
  // and null where not even that can be had. Counters have no (other).
  LAYERPROF_LAZY
  LAYERPROF_NOINLINE Node* find(Node& parent, const NodeSpec& spec) noexcept {
    if (LAYERPROF_UNLIKELY(parent.kind == PathKind::other)) {
      // The outer call has the time already.
      parent.nested_calls.store_release(parent.nested_calls.load_relaxed() + 1);
      shared_.count(overflow_);
      return nullptr;
    }
    const std::uint64_t hash = mix(spec.key.name_hash + parent.id) +
                               static_cast<std::uint64_t>(spec.key.index) + track_->number;
    Node*& bucket = buckets_[hash & (bucket_count_ - 1)];
    Node* node = bucket;
    while (node != nullptr && !(node->parent == &parent && node->key == spec.key)) {
      node = node->next_in_bucket;
    }
    if (LAYERPROF_UNLIKELY(node == nullptr)) node = add_child(parent, spec, bucket);

    const std::uint32_t epoch = shared_.epoch();
    if (node != nullptr && node->epoch.load_relaxed() != epoch) node->renew(epoch);
    return node;
  }

  // Null, and counted, if memory has run out.
  LAYERPROF_LAZY
  LateVariants* late_variants_of(Node& node) noexcept {
    if (node.late.load_own() != nullptr) return node.late.load_own();
    auto* late = create_part<LateVariants>(1);
    if (late == nullptr) return nullptr;
    late->declarations = Declarations::create(shared_, {}, DeclaredDetails::input_count,
                                              word_count<DeclaredDetails>);
    out_of_memory_ = late->declarations == nullptr;
    if (out_of_memory_) return nullptr;
    late->id = next_id_;
    next_id_ += Declarations::variant_count;
    late->renew(node.epoch.load_own());
    node.late.store_release(late);
    return late;
  }

  // Likewise.
  template <class Part>
  LAYERPROF_COLD Part* create_part(std::size_t count) noexcept {
    Part* part = out_of_memory_ ? nullptr : shared_.memory().create_array<Part>(count);
    out_of_memory_ = part == nullptr;
    if (out_of_memory_) shared_.count(Incident::out_of_memory);
    return part;
  }

  // Null if memory has run out.
  LAYERPROF_LAZY
  Track* add_track(const TrackSpec& spec) noexcept {
    Track* track = buckets_ == nullptr ? nullptr : shared_.memory().create<Track>();
    if (track == nullptr) return nullptr;
    static_cast<TrackSpec&>(*track) = spec;
    track->number = shared_.next_track_number();
    ++track_count_;
    // Pairs with the walk's loads, as does each store that lengthens a list.
    (last_track_ == nullptr ? first_track_ : last_track_->next).store_release(track);
    return last_track_ = track;
  }

 private:
  LAYERPROF_LAZY
  LAYERPROF_COLD Node* add_child(Node& parent, const NodeSpec& spec, Node*& bucket) noexcept {
    const Limits limits = shared_.limits();
    if (parent.depth >= limits.max_depth) return overflow(parent, spec, Incident::depth_limit);
    if (track_->path_count >= limits.max_paths) return overflow(parent, spec, Incident::path_limit);
    Node* node = create(parent, spec);
    if (node == nullptr)
      return overflow(parent, spec,
                      out_of_memory_ ? Incident::out_of_memory : Incident::path_limit);
    ++track_->path_count;
    node->next_in_bucket = bucket;
    return bucket = node;
  }

  LAYERPROF_LAZY
  Node* overflow(Node& parent, const NodeSpec& spec, Incident cause) noexcept {
    shared_.count(cause);
    if (spec.kind == PathKind::counter) return nullptr;
    overflow_ = cause;
    if (parent.other_child == nullptr) {
      NodeSpec other;
      other.kind = PathKind::other;
      parent.other_child = create(parent, other);
    }
    return parent.other_child;
  }

  LAYERPROF_LAZY
  Node* create(Node& parent, const NodeSpec& spec) noexcept {
    // Memory is never freed, so each failed try would leak the parts that it did get.
    if (out_of_memory_ && spec.kind != PathKind::other) return nullptr;
    const Name* name = nullptr;
    if (spec.kind != PathKind::other) {
      name = shared_.intern({spec.name, spec.key.name_hash});
      if (name == nullptr) return nullptr;
    }
    Node* node = shared_.memory().create<Node>();
    if (node == nullptr || !allocate_figures(*node, spec)) {
      out_of_memory_ = true;
      return nullptr;
    }
    node->parent = &parent;
    node->variant = node->variants;
    node->predicted_child = node->predicted_sibling = &track_->root;  // which matches nothing
    node->key = spec.key;
    node->name = name;
    node->file = shared_.intern(spec.source.file);
    node->line = static_cast<std::uint32_t>(spec.source.line);
    node->id = next_id_;
    next_id_ += node->variant_count();
    node->depth = parent.depth + 1;
    node->kind = spec.kind;
    node->stands_for = spec.stands_for;
    node->track_name = spec.track_name;
    node->in_step = is_step(spec.kind) ||
                    (spec.stands_for != nullptr ? spec.stands_for->in_step : parent.in_step);

    track_->last_node->next_in_track.store_release(node);
    return track_->last_node = node;
  }

  LAYERPROF_LAZY
  bool allocate_figures(Node& node, const NodeSpec& spec) noexcept {
    MemorySource& memory = shared_.memory();
    if (spec.argument_words != 0) {
      node.declarations =
          Declarations::create(shared_, spec.op_name, spec.input_count, spec.argument_words);
      if (node.declarations == nullptr) return false;
    }
    node.variants = memory.create_array<Variant>(node.variant_count());
    if (node.variants == nullptr) return false;
    if (spec.kind == PathKind::counter) {
      node.counter = memory.create<CounterStatistics>();
      return node.counter != nullptr;
    }
    if constexpr (LAYERPROF_PERCENTILES) {
      node.histogram = memory.create<Histogram>();
      return node.histogram != nullptr;
    }
    return true;
  }

  SharedState& shared_;
  const std::size_t bucket_count_;
  Node** const buckets_;
  Atomic<Track*> first_track_{nullptr};
  Track* last_track_ = nullptr;
  Track* shared_track_ = nullptr;
  Track* track_ = nullptr;  // the one being written
  std::uint32_t track_count_ = 0;
  std::uint32_t next_id_ = 1;                 // roots are 0
  Incident overflow_ = Incident::path_limit;  // why the latest (other) call began
  bool out_of_memory_ = false;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class Store {
 public:
  explicit Store(SharedState& shared) noexcept : tree_(shared) {}

  // For the writer.
  LAYERPROF_INLINE CallTree& tree() noexcept { return tree_; }
  LAYERPROF_INLINE SharedState& shared() const noexcept { return tree_.shared(); }
  LAYERPROF_INLINE EventRing& own_ring() const noexcept { return *ring_.load_own(); }

  // Brings the ring to the size now set. False if there is no ring at all.
  LAYERPROF_LAZY
  bool resize_ring() noexcept {
    const std::uint32_t capacity = shared().limits().trace_events;
    const EventRing* present = ring_.load_own();
    if (present != nullptr && present->capacity() == capacity) return true;
    const std::uint64_t start = present == nullptr ? 0 : present->oldest_position();
    EventRing* ring = EventRing::create(shared().memory(), capacity, start);
    if (ring == nullptr) shared().count(Incident::out_of_memory);
    if (ring == nullptr && present == nullptr)
      ring = EventRing::create(shared().memory(), 0, start);
    if (ring != nullptr && present != nullptr) {
      present->read(start, present->head(), [ring](const RawEvent& event) {
        ring->push(event.ticks, event.payload, event.tag);
      });
    }
    if (ring != nullptr) ring_.store_release(ring);  // pairs with ring()
    return ring != nullptr || present != nullptr;
  }

  // For readers. Null until the writer has started.
  const Track* first_track() const noexcept { return tree_.first_track(); }
  const EventRing* ring() const noexcept { return ring_.load_acquire(); }

  // For any thread: the position in the ring at the last reset.
  std::uint64_t trace_start() const noexcept { return trace_start_.load_relaxed(); }
  void restart_trace() noexcept {
    if (const EventRing* events = ring()) trace_start_.store_relaxed(events->head());
  }

  Store* next = nullptr;  // in the registry's list

 private:
  Atomic<EventRing*> ring_{nullptr};
  CallTree tree_;
  Atomic<std::uint64_t> trace_start_{0};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class Cursor {
 public:
  explicit Cursor(SharedState& shared) noexcept : store_(shared) {}

  LAYERPROF_INLINE Node& current() const noexcept { return *current_; }
  LAYERPROF_INLINE Node& predicted() const noexcept { return **prediction_; }

  // Whether a child of `parent` is the scope that begins now, and has been cleared for this epoch.
  template <PathKind Kind, class Declared, class Form>
  LAYERPROF_INLINE bool fits(const Node& node, Form name, const Node& parent) const noexcept {
    const Name* details = details_carried_by<Declared>(name);
    return LAYERPROF_LIKELY(details == nullptr || node.steady_details == details) &&
           LAYERPROF_LIKELY(node.stamp == signature_of<Kind, Declared>(name) + shared().epoch()) &&
           LAYERPROF_LIKELY(name.matches(node)) &&
           (!is_numbered<Form> || node.key.index == parent.numbered_children);
  }

  template <class Form>
  LAYERPROF_INLINE void open(Node& node, std::uint64_t now_ticks) noexcept {
    if constexpr (is_numbered<Form>) ++node.parent->numbered_children;
    current_ = &node;
    node.child_ticks = 0;
    node.numbered_children = 0;
    node.begin_ticks.store_release(now_ticks);  // pairs with the walk's load
    prediction_ = &node.predicted_child;
  }

  // If a reset came since the begin, this adds to figures of the old epoch, which nobody reads.
  LAYERPROF_INLINE void close(Node& node, std::uint64_t now_ticks) noexcept {
    const std::uint64_t begin_ticks = node.begin_ticks.load_own();
    std::uint64_t ticks = now_ticks - begin_ticks;
    std::uint64_t self_ticks = ticks - node.child_ticks;
    if (LAYERPROF_UNLIKELY(static_cast<std::int64_t>(self_ticks) < 0)) {
      shared().count(Incident::clock_stepped_back);
      ticks = node.child_ticks;
      self_ticks = 0;
    }
    Variant& variant = *node.variant;
    node.parent->child_ticks += ticks;
    node.begin_ticks.store_relaxed(not_open);
    if constexpr (LAYERPROF_PERCENTILES) node.histogram->add(ticks);
    variant.statistics.add(begin_ticks, ticks, self_ticks);
    store_.own_ring().push(begin_ticks, ticks, variant.tag);
  }

  LAYERPROF_INLINE void step_out_of(Node& node) noexcept {
    current_ = node.parent;
    compiler_fence();  // g++ 12 would join the two stores through a slower vector register
    prediction_ = &node.predicted_sibling;
  }

  // The node for a scope that begins now, with its variant chosen. Null if it cannot have one.
  template <PathKind Kind, class Form, class Declared>
  Node* find(Form name, SourceLine source, const Declared& declared) noexcept {
    Node* node = *prediction_;
    if (fits<Kind, Declared>(*node, name, *current_) && node->try_select_variant(declared)) {
      return node;
    }
    NodeSpec spec = spec_of<Kind>(name, source, declared);
    if constexpr (is_numbered<Form>) spec.key.index = next_position();
    const Name* details = details_carried_by<Declared>(name);
    return details == nullptr ? find_and_predict(spec, declared) : find_with_details(spec, details);
  }

  // Under the current scope, for a call that is not on the stack.
  template <PathKind Kind, class Form>
  Node* find_off_stack(Form name, SourceLine source, const Name* track_name = nullptr) noexcept {
    NodeSpec spec = spec_of<Kind>(name, source, NoDeclaration{});
    if constexpr (is_numbered<Form>) {
      spec.key.index = next_position();
      ++current_->numbered_children;
    }
    spec.key.signature += reinterpret_cast<std::uintptr_t>(track_name);
    spec.track_name = track_name;
    return store_.tree().find(*current_, spec);
  }

  LAYERPROF_LAZY
  Node* find_stand_in(Node& parent, const Node& path, PathKind kind) noexcept {
    NodeSpec spec;
    spec.key = {path.hashed_name().hash, path.key.index,
                mix(reinterpret_cast<std::uintptr_t>(&path)) + static_cast<std::uint64_t>(kind)};
    spec.name = path.hashed_name().text;
    spec.kind = kind;
    spec.stands_for = &path;
    return store_.tree().find(parent, spec);
  }

  LAYERPROF_LAZY
  void record_off_stack(Node* node, std::uint64_t begin_ticks, std::uint64_t ticks,
                        const CallDetails& details) noexcept {
    if (node == nullptr) return;
    // An (other) call is part of its parent's time, which this one may well outlast.
    if (node->kind == PathKind::other)
      return node->nested_calls.store_release(node->nested_calls.load_own() + 1);
    LateVariants* late = is_empty(details) ? nullptr : store_.tree().late_variants_of(*node);
    Variant& variant = late == nullptr ? *node->variant : late->select(details, shared());
    if constexpr (LAYERPROF_PERCENTILES) node->histogram->add(ticks);
    variant.statistics.add(begin_ticks, ticks, ticks);
    store_.own_ring().push(begin_ticks, ticks, variant.tag);
  }

  // A duration has no begin, so they are laid end to end, afresh in each outermost scope.
  LAYERPROF_LAZY
  std::uint64_t place_duration(std::uint64_t ticks) noexcept {
    const Node* outermost = current_;
    while (outermost->depth > 1) outermost = outermost->parent;
    const std::uint64_t since_ticks = outermost->begin_ticks.load_own();
    if (since_ticks != durations_since_ticks_) durations_end_ticks_ = 0;
    durations_since_ticks_ = since_ticks;

    const std::uint64_t now_ticks = shared().clock().now();
    std::uint64_t begin_ticks = current_->begin_ticks.load_own();
    if (current_->kind == PathKind::root) begin_ticks = now_ticks > ticks ? now_ticks - ticks : 0;
    if (begin_ticks < durations_end_ticks_) begin_ticks = durations_end_ticks_;
    durations_end_ticks_ = begin_ticks + ticks;
    return begin_ticks;
  }

  // `node` is open.
  LAYERPROF_LAZY
  void describe(Node& node, const CallDetails& more) noexcept {
    if (node.kind == PathKind::root || is_empty(more))
      return shared().count(Incident::described_nothing);
    LateVariants* late =
        node.kind == PathKind::other ? nullptr : store_.tree().late_variants_of(node);
    if (late == nullptr) return;
    if (!late->is_pending) late->pending = node.declared_details();
    add_details(late->pending, more);
    node.ends_slowly = late->is_pending = true;
  }

  // `node` is open, or about to be. Null if memory has run out.
  LAYERPROF_LAZY
  Team* team_of(Node& node) noexcept {
    if (node.team.load_own() == nullptr)
      node.team.store_release(store_.tree().create_part<Team>(1));
    node.ends_slowly = true;
    return node.team.load_own();
  }

  // The current scope's, for each pool. Null if memory has run out.
  LAYERPROF_LAZY
  LAYERPROF_INLINE PoolFigures* pool_figures() noexcept {
    if (LAYERPROF_UNLIKELY(current_->pools.load_own() == nullptr)) {
      current_->pools.store_release(store_.tree().create_part<PoolFigures>(max_pools));
    }
    return current_->pools.load_own();
  }

  // Closes `node` and steps out of it, after any scopes that are still open inside it.
  LAYERPROF_LAZY
  LAYERPROF_NOINLINE void close_through(const Node& node, std::uint64_t now_ticks) noexcept {
    const Node* enclosing = current_;
    while (enclosing != nullptr && enclosing != &node) enclosing = enclosing->parent;
    if (enclosing == nullptr) return shared().count(Incident::stray_end);
    while (current_ != node.parent) {
      if (current_ != &node) shared().count(Incident::ended_early);
      close_slowly(*current_, now_ticks);
      step_out_of(*current_);
    }
  }

  template <class Form>
  void sample(Form name, SourceLine source, Real value) noexcept {
    const NodeSpec spec = spec_of<PathKind::counter>(name, source, NoDeclaration{});
    Node* node = store_.tree().find(store_.tree().track().root, spec);
    if (node == nullptr) return;
    const std::uint64_t now_ticks = shared().clock().now();
    node->counter->add(now_ticks, value);
    store_.own_ring().push(now_ticks, bit_cast<std::uint64_t>(value), node->variant->tag);
  }

  // False if memory has run out.
  LAYERPROF_LAZY
  bool start_track(const ThreadIdentity& thread) noexcept {
    // pthread_exit and longjmp can leave the last thread's scopes open for good.
    for (; current_ != nullptr; current_ = current_->parent) {
      current_->begin_ticks.store_relaxed(not_open);
      forget_call(*current_);
    }
    if (!store_.resize_ring() || !store_.tree().start_track(thread)) return false;
    stand_at_root();
    ++threads_started_;
    return true;
  }

  LAYERPROF_LAZY
  void name_track(const Name* name, std::int64_t index) noexcept {
    const bool is_at_root = current_->kind == PathKind::root;
    store_.tree().name_track(name, index, is_at_root);
    if (is_at_root) stand_at_root();
  }

  LAYERPROF_LAZY
  void prepare_ring() noexcept {
    if (store_.resize_ring()) store_.own_ring().touch();
  }

  LAYERPROF_INLINE SharedState& shared() const noexcept { return store_.shared(); }
  std::uint32_t threads_started() const noexcept { return threads_started_; }
  Store& store() noexcept { return store_; }

 private:
  template <PathKind Kind, class Form, class Declared>
  static constexpr std::uint64_t signature =
      type_hash<std::integral_constant<PathKind, Kind>,
                std::bool_constant<is_indexed<Form> || is_numbered<Form>>, Declared>();

  template <class Declared, class Form>
  LAYERPROF_INLINE static const Name* details_carried_by(Form name) noexcept {
    return declares<Declared> ? nullptr : fixed_details_of(name);
  }

  template <PathKind Kind, class Declared, class Form>
  LAYERPROF_INLINE static std::uint64_t signature_of(Form name) noexcept {
    return details_carried_by<Declared>(name) == nullptr ? signature<Kind, Form, Declared>
                                                         : signature<Kind, Form, InternedName>;
  }

  template <PathKind Kind, class Form, class Declared>
  NodeSpec spec_of(Form name, SourceLine source,
                   [[maybe_unused]] const Declared& declared) noexcept {
    const HashedText spelled = name.spell();
    constexpr std::uint64_t unnamed_hash = unnamed().hash;
    if (spelled.hash == unnamed_hash) shared().count(Incident::null_name);
    NodeSpec spec;
    spec.key = {spelled.hash, index_of(name), signature_of<Kind, Declared>(name)};
    spec.name = spelled.text;
    spec.kind = Kind;
    spec.source = source;
    if constexpr (declares<Declared>) add_declaration(spec, declared);
    return spec;
  }

  template <class Declared>
  static void add_declaration(NodeSpec& spec, const Declared& declared) noexcept {
    spec.key.known_fields = known_fields(declared.cost());
    spec.op_name = Declared::op_name();
    spec.input_count = Declared::input_count;
    spec.argument_words = word_count<Declared>;
  }

  template <class Declared>
  Node* find_and_predict(const NodeSpec& spec, const Declared& declared) noexcept {
    Node* node = store_.tree().find(*current_, spec);
    if (node == nullptr || node->kind == PathKind::other) return node;
    node->select_variant(declared, shared());
    return *prediction_ = node;
  }

  LAYERPROF_LAZY
  Node* find_with_details(NodeSpec spec, const Name* details) noexcept {
    const DeclaredDetails declared{details_in(details)};
    add_declaration(spec, declared);
    Node* node = find_and_predict(spec, declared);
    if (node != nullptr)
      node->steady_details = node->steady_arguments == nullptr ? nullptr : details;
    return node;
  }

  LAYERPROF_LAZY
  void close_slowly(Node& node, std::uint64_t now_ticks) noexcept {
    Variant* const declared = node.variant;
    LateVariants* late = node.late.load_own();
    if (late != nullptr && late->is_pending) node.variant = &late->select(late->pending, shared());
    if (Team* team = node.kind == PathKind::adopted ? node.team.load_own() : nullptr) {
      const std::uint64_t begin_ticks = node.begin_ticks.load_own();
      team->leave(now_ticks > begin_ticks ? now_ticks - begin_ticks : 0);
      if (team->origin.track != 0)
        push_origin(store_.own_ring(), team->origin, node.epoch.load_own());
    }
    close(node, now_ticks);
    node.variant = declared;
    forget_call(node);
  }

  static void forget_call(Node& node) noexcept {
    node.span = 0;
    node.ends_slowly = false;
    if (node.late.load_own() != nullptr) node.late.load_own()->is_pending = false;
    if (node.team.load_own() != nullptr) node.team.load_own()->end_round();
  }

  void stand_at_root() noexcept {
    current_ = &store_.tree().track().root;
    prediction_ = &current_->predicted_child;
  }

  // The root has no calls, so positions under it would grow without end.
  std::int64_t next_position() noexcept {
    if (current_->kind != PathKind::root) return current_->numbered_children;
    shared().count(Incident::numbered_at_root);
    return no_index;
  }

  Node* current_ = nullptr;
  Node** prediction_ = nullptr;  // where the guess at the next scope is kept
  Store store_;
  std::uint32_t threads_started_ = 0;
  std::uint64_t durations_since_ticks_ = not_open;
  std::uint64_t durations_end_ticks_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Only its thread calls it. Readers go to its store.
class Recorder {
 public:
  template <PathKind Kind, class Form, class Declared>
  LAYERPROF_INLINE Node* try_begin(Form name, const Declared& declared) noexcept {
    if (LAYERPROF_UNLIKELY(!try_enter_quickly())) return nullptr;
    Node& node = cursor_.predicted();
    if (LAYERPROF_UNLIKELY(!cursor_.fits<Kind, Declared>(node, name, cursor_.current()) ||
                           !node.has_steady(declared))) {
      return leave_quickly(nullptr);
    }
    cursor_.open<Form>(node, shared().clock().now_without_fallback());
    return leave_quickly(&node);
  }

  LAYERPROF_INLINE bool try_end(Node& node) noexcept {
    if (LAYERPROF_UNLIKELY(&cursor_.current() != &node || node.ends_slowly || !try_enter_quickly()))
      return false;
    cursor_.close(node, shared().clock().now_without_fallback());
    cursor_.step_out_of(node);
    leave_quickly(nullptr);
    return true;
  }

  template <class Form, class Declared>
  LAYERPROF_INLINE Node* try_next(Node* last, Form name, const Declared& declared) noexcept {
    if (LAYERPROF_UNLIKELY(&cursor_.current() != last || last->ends_slowly || !try_enter_quickly()))
      return nullptr;
    Node& node = *last->predicted_sibling;
    if (LAYERPROF_UNLIKELY(!cursor_.fits<PathKind::scope, Declared>(node, name, *last->parent) ||
                           !node.has_steady(declared))) {
      return leave_quickly(nullptr);
    }
    const std::uint64_t now_ticks = shared().clock().now_without_fallback();
    cursor_.close(*last, now_ticks);
    cursor_.open<Form>(node, now_ticks);
    return leave_quickly(&node);
  }

  // For arguments that keep changing, as when a context grows. The cost is worked out after the
  // clock is read, where the CPU has cycles to spare.
  LAYERPROF_INLINE bool expects_merged() const noexcept {
    return cursor_.predicted().steady_arguments == nullptr;
  }

  template <PathKind Kind, class Form, class Declared>
  LAYERPROF_INLINE Node* try_begin_merged(Form name, const Declared& declared) noexcept {
    if (LAYERPROF_UNLIKELY(!try_enter_quickly())) return nullptr;
    Node& node = cursor_.predicted();
    if (LAYERPROF_UNLIKELY(!cursor_.fits<Kind, Declared>(node, name, cursor_.current())))
      return leave_quickly(nullptr);
    const std::uint64_t now_ticks = shared().clock().now_without_fallback();
    if (LAYERPROF_UNLIKELY(!node.try_select_variant(declared))) return leave_quickly(nullptr);
    cursor_.open<Form>(node, now_ticks);
    return leave_quickly(&node);
  }

  // Begins a scope under the current one. Null if it is not recorded.
  template <PathKind Kind, class Form, class Declared>
  Node* begin(Form name, SourceLine source, const Declared& declared) noexcept {
    if (!try_enter()) return nullptr;
    Node* node = cursor_.find<Kind>(name, source, declared);
    if (node != nullptr) cursor_.open<Form>(*node, shared().clock().now());
    leave();
    return node;
  }

  LAYERPROF_LAZY
  void end(Node& node) noexcept {
    if (!try_enter()) return;
    cursor_.close_through(node, shared().clock().now());
    const Node* around = left_out_step.scope;
    if (around != nullptr && around->kind != PathKind::root &&
        around->begin_ticks.load_own() == not_open) {
      shared().count(Incident::ended_early);
      end_left_out_step();
    }
    leave();
  }

  // Ends `last`, if not null, and begins the next scope on the same clock reading.
  template <class Form, class Declared>
  Node* next(Node* last, Form name, SourceLine source, const Declared& declared) noexcept {
    if (!try_enter()) return last;
    const std::uint64_t now_ticks = shared().clock().now();
    if (last != nullptr) cursor_.close_through(*last, now_ticks);
    Node* node = cursor_.find<PathKind::scope>(name, source, declared);
    if (node != nullptr) cursor_.open<Form>(*node, now_ticks);
    leave();
    return node;
  }

  // False while recording is off, and inside a step that is left out.
  LAYERPROF_INLINE bool is_listening() const noexcept {
    return gate_.load_relaxed()->load_relaxed();
  }
  void mute() noexcept { gate_.store_relaxed(&shared().never_recording()); }
  void unmute() noexcept { gate_.store_relaxed(&shared().recording()); }

  void record_regardless() noexcept { gate_.store_relaxed(&shared().always_recording()); }
  const Atomic<bool>* gate() const noexcept { return gate_.load_relaxed(); }
  void restore_gate(const Atomic<bool>* gate) noexcept { gate_.store_relaxed(gate); }

  // Never 0, and never an async span's. Threads start far apart, so that none knows another's.
  LAYERPROF_INLINE std::uint32_t next_span_handle() noexcept {
    return last_span_handle_ = (last_span_handle_ + 2) & INT32_MAX;
  }

  void end_left_out_step() noexcept {
    left_out_step = {};
    unmute();
  }

  // Skips the work if it has interrupted the recorder.
  template <class Work>
  LAYERPROF_INLINE void work_on_cursor(Work work) noexcept {
    if (!try_enter()) return;
    work(cursor_);
    leave();
  }

  LAYERPROF_LAZY
  void describe(Node& node, const CallDetails& details) noexcept {
    work_on_cursor([&](Cursor& cursor) { cursor.describe(node, details); });
  }

  // Counts a step that is about to begin, and says whether it is recorded.
  template <class Form>
  bool admits_step(Form name) noexcept {
    const Schedule schedule = shared().schedule();
    if (schedule.records_all()) return true;
    Name* counted = shared().intern(name.spell());
    if (counted == nullptr) return true;
    const bool is_scheduled = schedule.records(counted->steps_begun.fetch_add(1));
    return is_scheduled || cursor_.current().in_step;  // the outermost step decides
  }

  template <class Form>
  void sample(Form name, SourceLine source, Real value) noexcept {
    if (!is_finite(value)) return shared().count(Incident::counter_not_finite);
    work_on_cursor([&](Cursor& cursor) { cursor.sample(name, source, value); });
  }

  LAYERPROF_LAZY
  void set_thread_name(const HashedText& name, std::int64_t index) noexcept {
    work_on_cursor([&](Cursor& cursor) { cursor.name_track(shared().intern(name), index); });
  }

  // Brings the ring to the size now set, and takes its page faults.
  LAYERPROF_LAZY
  LAYERPROF_COLD void prepare() noexcept {
    work_on_cursor([](Cursor& cursor) { cursor.prepare_ring(); });
  }

  explicit Recorder(SharedState& shared) noexcept : cursor_(shared) {}

  // Hands the recorder to the calling thread, perhaps from one that ended. False if out of memory.
  LAYERPROF_LAZY
  LAYERPROF_COLD bool start_thread(const ThreadIdentity& thread) noexcept {
    static_cast<void>(state_.load_acquire());  // pairs with the last owner's leave
    if (!cursor_.start_track(thread)) return false;
    graph_capture = nullptr;
    hidden_from_new_depth = 0;
    last_span_handle_ =
        static_cast<std::uint32_t>(mix(last_span_handle_ + store().tree().track().number)) | 1;
    end_left_out_step();
    leave();
    return true;
  }

  LAYERPROF_INLINE Node& current() const noexcept { return cursor_.current(); }
  Store& store() noexcept { return cursor_.store(); }
  LAYERPROF_INLINE SharedState& shared() const noexcept { return cursor_.shared(); }

  // The span that has muted this thread, if one has.
  struct LeftOutStep {
    std::uint32_t handle = 0;
    std::uint64_t name_hash = 0;
    const Node* scope = nullptr;  // around it
  } left_out_step;

  std::uint32_t hidden_from_new_depth = 0;  // above 0 while its allocations are not to be recorded

  // Belongs to cuda/: what this thread's graph capture adds its layers to.
  void* graph_capture = nullptr;

 private:
  // A signal or interrupt handler must not find the tree half-changed, so its scopes are skipped
  // while the recorder is busy. The fallback clock is a call, which the try_ functions must not
  // make: they would need a stack frame.
  enum class State : std::uint8_t { quick, on_fallback_clock, busy };

  LAYERPROF_INLINE bool try_enter_quickly() noexcept {
    if (state_.load_own() != State::quick) return false;
    state_.store_relaxed(State::busy);
    compiler_fence();
    return true;
  }
  LAYERPROF_INLINE Node* leave_quickly(Node* result) noexcept {
    state_.store_release(State::quick);
    return result;
  }

  bool try_enter() noexcept {
    if (state_.load_own() == State::busy) {
      shared().count(Incident::interrupted);
      return false;
    }
    state_.store_relaxed(State::busy);
    compiler_fence();
    return true;
  }
  void leave() noexcept {
    state_.store_release(shared().clock().is_fallback() ? State::on_fallback_clock : State::quick);
  }

  // A pointer, so that one test at the call site covers both the switch and the schedule.
  Atomic<const Atomic<bool>*> gate_{nullptr};
  Atomic<State> state_{State::quick};
  std::uint32_t last_span_handle_ = 1;
  Cursor cursor_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// How the process's modules agree on the outermost session, and reach it.
struct SessionSlot {
  Atomic<std::uint32_t> process_id{0};  // of the process that began it; 0 if there is none
  Atomic<bool> is_locked{false};
  void (*flush)() = nullptr;  // guarded by the lock
};

class Registry;
struct AsyncSpans;
struct DeviceFigures;

// How modules that know nothing of CUDA reach those that do.
struct DeviceSlot {
  // Takes what has finished. False while any of the first `awaited` launches has not.
  using Collect = bool (*)(Registry& registry, std::uint64_t awaited);

  Atomic<std::uint32_t> process_id{0};  // of the process that began to use a device
  Atomic<bool> is_locked{false};        // keeps the module that `collect` is in from unloading
  Atomic<Collect> collect{nullptr};
  Atomic<void*> state{nullptr};
  Atomic<std::uint64_t> launches{0};
  Atomic<std::uint64_t> collected_launches{0};
  Atomic<const DeviceFigures*> first_device{nullptr};
  Atomic<const Name*> problem{nullptr};  // the latest error

  // For each device, as it is first used.
  Atomic<std::uint32_t> max_launches{default_max_launches};
  Atomic<std::uint32_t> max_warp_records{default_max_warp_records};
  static constexpr std::uint32_t default_max_launches = 4096;
  static constexpr std::uint32_t default_max_warp_records = 262'144;
};

class Registry : public SharedState {
 public:
  using SharedState::SharedState;

  // The thread's recorder: the one that another module already gave it, or that of a thread that
  // has ended, or a new one. Null if memory has run out.
  LAYERPROF_LAZY
  LAYERPROF_COLD Recorder* recorder_for(const ThreadIdentity& thread) noexcept {
    for (Entry* entry = first_entry(); entry != nullptr; entry = entry->next) {
      if (thread.continues(entry->owner())) return &entry->recorder;
    }
    Entry* entry = claim_abandoned(thread);
    if (entry == nullptr) entry = add_entry(thread);
    if (entry == nullptr || !entry->recorder.start_thread(thread)) {
      count(Incident::out_of_memory);
      return nullptr;
    }
    entry->owner_handle.store_relaxed(thread.handle);  // only now can the thread find it again

    const SystemThreadName name = this_thread_system_name();
    if (name.text[0] != '\0' && !thread.is_main()) {
      entry->recorder.set_thread_name(hashed(text_of(name.text)), no_index);
    }
    return &entry->recorder;
  }

  void add_store(Store& store) noexcept {
    store.next = first_store_.load_acquire();
    while (!first_store_.compare_exchange(store.next, &store)) {
    }
  }

  template <class Visit>
  void for_each_store(Visit visit) const {
    // Pairs with add_store.
    for (Store* store = first_store_.load_acquire(); store != nullptr; store = store->next) {
      visit(*store);
    }
  }

  LAYERPROF_LAZY
  void reset() noexcept {
    for_each_store([](Store& store) { store.restart_trace(); });
    for (MemoryPool& pool : pools_) pool.peak_bytes.store_relaxed(pool.used_bytes.load_relaxed());
    start_epoch();
  }

  // What a scope costs, once a snapshot has measured it.
  Atomic<std::uint64_t>& scope_cost_milliticks() noexcept { return scope_cost_milliticks_; }

  SessionSlot& session() noexcept { return session_; }
  DeviceSlot& devices() noexcept { return devices_; }
  Atomic<AsyncSpans*>& async_spans() noexcept { return async_spans_; }
  MemoryPool* pools() noexcept { return pools_; }
  AddressTable& addresses() noexcept { return addresses_; }
  Atomic<bool>& follows_global_new() noexcept { return follows_global_new_; }

 private:
  struct Entry {
    Entry(SharedState& shared, const ThreadIdentity& thread) noexcept
        : recorder(shared), owner_ids(pack_ids(thread)) {}

    ThreadIdentity owner() const noexcept {
      const std::uint64_t ids = owner_ids.load_acquire();
      return {static_cast<std::uint32_t>(ids >> 32), static_cast<std::uint32_t>(ids),
              owner_handle.load_relaxed()};
    }

    Recorder recorder;
    Atomic<std::uint64_t> owner_ids;  // in one word, so that one exchange claims the entry
    Atomic<std::uintptr_t> owner_handle{0};
    Entry* next = nullptr;
  };

  static std::uint64_t pack_ids(const ThreadIdentity& thread) noexcept {
    return std::uint64_t{thread.process_id} << 32 | thread.thread_id;
  }

  Entry* first_entry() const noexcept { return first_.load_acquire(); }  // pairs with add_entry

  LAYERPROF_LAZY
  Entry* claim_abandoned(const ThreadIdentity& heir) noexcept {
    for (Entry* entry = first_entry(); entry != nullptr; entry = entry->next) {
      const ThreadIdentity owner = entry->owner();
      std::uint64_t ids = pack_ids(owner);
      if (has_ended(owner, heir) && entry->owner_ids.compare_exchange(ids, pack_ids(heir))) {
        entry->owner_handle.store_relaxed(0);
        return entry;
      }
    }
    return nullptr;
  }

  LAYERPROF_LAZY
  Entry* add_entry(const ThreadIdentity& thread) noexcept {
    auto* entry = memory().create<Entry>(*this, thread);
    if (entry == nullptr) return nullptr;
    add_store(entry->recorder.store());
    entry->next = first_entry();
    while (!first_.compare_exchange(entry->next, entry)) {
    }
    return entry;
  }

  Atomic<Entry*> first_{nullptr};
  Atomic<Store*> first_store_{nullptr};
  Atomic<std::uint64_t> scope_cost_milliticks_{0};
  SessionSlot session_;
  DeviceSlot devices_;
  Atomic<AsyncSpans*> async_spans_{nullptr};
  Atomic<bool> follows_global_new_{false};
  AddressTable addresses_;
  MemoryPool pools_[max_pools];
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each module has its own, and they all come to point at the same recorder. It is constant-
// initialised and has no destructor, so it works before main and after it.
LAYERPROF_PER_MODULE inline LAYERPROF_THREAD_LOCAL Recorder* this_thread_recorder = nullptr;

// A module takes up the registry as it loads, so that the rows outlast the module that made them
// even if this one has recorded nothing yet.
template <class Lazy>
struct LAYERPROF_PER_MODULE JoinOnLoad {
  static bool join() noexcept {
    void* registry = find_process_pointer();
    return registry != nullptr && share_process_pointer(registry) != nullptr;
  }
  static inline const bool joined = join();
};

// Created at first use. Null if memory has run out, or on bare metal until one is shared.
LAYERPROF_LAZY
LAYERPROF_COLD Registry* process_registry() noexcept {
  void* registry = module_slot.load_acquire();  // pairs with share_process_pointer
  if constexpr (!LAYERPROF_BARE_METAL) {
    static_cast<void>(&JoinOnLoad<Lazy>::joined);
    if (registry != nullptr) return static_cast<Registry*>(registry);
    registry = find_process_pointer();
    if (registry == nullptr) {
      void* pages = map_pages(sizeof(Registry));
      if (pages == nullptr) return nullptr;
      registry = new (pages) Registry;
    }
    registry = share_process_pointer(registry);
  }
  return static_cast<Registry*>(registry);
}

// Null if memory has run out.
LAYERPROF_LAZY
LAYERPROF_COLD Recorder* attach_this_thread() noexcept {
  if (this_thread_recorder == nullptr) {
    Registry* registry = process_registry();
    if (registry != nullptr) this_thread_recorder = registry->recorder_for(this_thread_identity());
  }
  return this_thread_recorder;
}

// The test at each call site. A thread's first scope passes it, to be attached out of line.
LAYERPROF_INLINE bool may_record(const Recorder* recorder) noexcept {
  return LAYERPROF_UNLIKELY(recorder == nullptr) || recorder->is_listening();
}

// Takes what passed may_record. Null if there is nothing to record after all.
LAYERPROF_LAZY
LAYERPROF_INLINE Recorder* attached(Recorder* recorder) noexcept {
  if (LAYERPROF_LIKELY(recorder != nullptr)) return recorder;
  recorder = attach_this_thread();
  return recorder != nullptr && recorder->is_listening() ? recorder : nullptr;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/request.hpp
// Turns a macro's arguments into one value. It holds only constants and the arguments, and no
// static data: a call site has nothing to register, and nothing that a plugin can take away.

LAYERPROF_NAMESPACE_BEGIN

class Details;

namespace detail {

// LiteralHash is 0 unless the name is a true literal.
template <std::uint64_t LiteralHash>
struct Site {
  SourceLine source;

  template <class T>
  LAYERPROF_INLINE static auto form_of(const T& name) noexcept {
    if constexpr (LiteralHash != 0) {
      return LiteralName{LiteralHash, name};
    } else {
      return name_form(Preferred{}, name);
    }
  }
};

// Lives only until the end of the macro's statement, as the name that it refers to may.
template <class AnySite, class Name, class Declared>
struct Request {
  // Built anew on the branch that records. g++ would store ready-made ones before the test.
  LAYERPROF_INLINE auto name() const noexcept { return AnySite::form_of(given_name); }
  LAYERPROF_INLINE SourceLine source() const noexcept {
    return {site.source.file, site.source.line};
  }
  LAYERPROF_INLINE Declared declared() const noexcept { return declaration; }

  AnySite site;
  const Name& given_name;
  Declared declaration;
};

template <class AnySite, class Name, class Op, class... Inputs>
LAYERPROF_INLINE auto request_op(AnySite site, const Name& name, const Op& op,
                                 const Inputs&... inputs) {
  if constexpr (std::is_same_v<Op, Details>) {
    static_assert(sizeof...(Inputs) == 0, "Details has its shapes in it: Details().input(shape).");
    return Request<AnySite, Name, DeclaredDetails>{site, name, {call_details(op)}};
  } else {
    auto declared =
        detail::declare(IndicesBelow<sizeof...(Inputs)>{}, op, detail::shape_of(inputs)...);
    return Request<AnySite, Name, decltype(declared)>{site, name, declared};
  }
}

// The defaults let a cost or a shape be written as a braced list, which a pack cannot deduce.
template <class AnySite, class Name>
LAYERPROF_INLINE auto request(AnySite site, const Name& name) noexcept {
  return Request<AnySite, Name, NoDeclaration>{site, name, {}};
}
template <class AnySite, class Name, class Op = Cost>
LAYERPROF_INLINE auto request(AnySite site, const Name& name, const Op& op) {
  return detail::request_op(site, name, op);
}
template <class AnySite, class Name, class Op = Cost, class A = Shape>
LAYERPROF_INLINE auto request(AnySite site, const Name& name, const Op& op, const A& a) {
  return detail::request_op(site, name, op, a);
}
template <class AnySite, class Name, class Op = Cost, class A = Shape, class B = Shape>
LAYERPROF_INLINE auto request(AnySite site, const Name& name, const Op& op, const A& a,
                              const B& b) {
  return detail::request_op(site, name, op, a, b);
}
template <class AnySite, class Name, class Op = Cost, class A = Shape, class B = Shape,
          class C = Shape, class... Rest>
LAYERPROF_INLINE auto request(AnySite site, const Name& name, const Op& op, const A& a, const B& b,
                              const C& c, const Rest&... rest) {
  return detail::request_op(site, name, op, a, b, c, rest...);
}

// Takes the arguments of a macro that is switched off, in a branch that never runs.
template <class... Arguments>
constexpr bool discard(const Arguments&... /*arguments*/) noexcept {
  return false;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

// A run-time name that is copied and hashed once, for hot loops. Two pointers, free to copy, and
// valid on any thread for as long as the profile is.
class Label {
 public:
  constexpr Label() noexcept = default;

  // The second argument is part of the symbol, so files built with profiling on and off each get
  // their own.
  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  explicit Label([[maybe_unused]] const Name& name,
                 std::bool_constant<Enabled> /*enabled*/ = {}) noexcept {
    if constexpr (std::is_same_v<Name, detail::InternedName>) {
      name_ = name.name;
      details_ = name.details;
    } else if constexpr (Enabled) {
      detail::Registry* registry = detail::process_registry();
      if (registry != nullptr) name_ = registry->intern(detail::plain_name_form(name).spell());
    }
  }

  // It also carries what is the same in every call: Details, or an op and its input shapes.
  template <class Name, class Declared, class... Inputs, bool Enabled = LAYERPROF_ENABLED>
  Label(const Name& name, [[maybe_unused]] const Declared& declared,
        [[maybe_unused]] const Inputs&... inputs)
      : Label(name, std::bool_constant<Enabled>{}) {
    if constexpr (Enabled) {
      detail::Registry* registry = detail::process_registry();
      if (registry == nullptr) return;
      const auto request = detail::request(detail::Site<0>{}, name, declared, inputs...);
      details_ = intern_details(detail::details_of(request.declared(), *registry), *registry);
    }
  }

 private:
  friend constexpr detail::InternedName name_form(detail::Preferred /*rank*/,
                                                  Label label) noexcept {
    return {label.name_, label.details_};
  }

  const detail::Name* name_ = nullptr;
  const detail::Name* details_ = nullptr;
};

namespace detail {

template <bool Enabled, class Name>
LAYERPROF_INLINE Label label_of(const Name& name) noexcept {
  if constexpr (std::is_same_v<Name, Label>) {
    return name;
  } else {
    return Label(name, std::bool_constant<Enabled>{});
  }
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Pauses or resumes all threads. Scopes that are open finish as they began.
LAYERPROF_LAZY
void set_recording([[maybe_unused]] bool on) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (detail::Registry* registry = detail::process_registry()) registry->set_recording(on);
  }
}

// Forgets all that has been recorded, on all threads, along with the scopes that are open.
LAYERPROF_LAZY
void reset() noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (detail::Registry* registry = detail::process_registry()) registry->reset();
  }
}

// Names the calling thread in reports and traces: a string, a Label or indexed("worker", i).
template <class Name>
void set_thread_name([[maybe_unused]] const Name& name) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    static_assert(!detail::is_numbered<Name>, "A thread has no position. Use indexed(name, i).");
    using detail::name_form;
    const auto form = name_form(detail::Preferred{}, name);
    detail::Recorder* recorder = detail::attach_this_thread();
    if (recorder != nullptr) recorder->set_thread_name(form.spell(), detail::index_of(form));
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/scopes.hpp
// The objects that the macros declare. Each tests inline whether to record, and does the rest in a
// function that all call sites of its kind share.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each pair below is the quick case and, in a tail call, all the others.

template <PathKind Kind, class Form, class Declared>
LAYERPROF_NOINLINE Node* begin_slowly(Recorder* recorder, Form name, SourceLine source,
                                      const Declared& declared) noexcept {
  recorder = attached(recorder);
  return recorder == nullptr ? nullptr : recorder->begin<Kind>(name, source, declared);
}

template <PathKind Kind, class Form, class Declared>
LAYERPROF_NOINLINE Node* begin_merged(Recorder* recorder, Form name, SourceLine source,
                                      const Declared& declared) noexcept {
  Node* node = recorder->try_begin_merged<Kind>(name, declared);
  return LAYERPROF_LIKELY(node != nullptr) ? node
                                           : begin_slowly<Kind>(recorder, name, source, declared);
}

template <PathKind Kind, class Form, class Declared>
LAYERPROF_NOINLINE Node* begin_scope(Recorder* recorder, Form name, SourceLine source,
                                     const Declared& declared) noexcept {
  if (LAYERPROF_LIKELY(recorder != nullptr)) {
    if constexpr (declares<Declared>) {
      if (LAYERPROF_UNLIKELY(recorder->expects_merged()))
        return begin_merged<Kind>(recorder, name, source, declared);
    }
    Node* node = recorder->try_begin<Kind>(name, declared);
    if (LAYERPROF_LIKELY(node != nullptr)) return node;
  }
  return begin_slowly<Kind>(recorder, name, source, declared);
}

LAYERPROF_LAZY
LAYERPROF_NOINLINE void end_slowly(Node& node) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (recorder == nullptr) recorder = attach_this_thread();
  if (recorder != nullptr) recorder->end(node);
}

// Asks the thread, not the node, for the recorder: a coroutine may have moved since the begin.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void end_scope(Node& node) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (LAYERPROF_UNLIKELY(recorder == nullptr || !recorder->try_end(node))) end_slowly(node);
}

template <class Form, class Declared>
LAYERPROF_NOINLINE Node* next_slowly(Node* last, Form name, SourceLine source,
                                     const Declared& declared) noexcept {
  Recorder* recorder = this_thread_recorder;
  recorder = may_record(recorder) ? attached(recorder) : nullptr;
  if (recorder != nullptr) return recorder->next(last, name, source, declared);
  if (last != nullptr) end_scope(*last);
  return nullptr;
}

template <class Form, class Declared>
LAYERPROF_NOINLINE Node* next_scope(Node* last, Form name, SourceLine source,
                                    const Declared& declared) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (LAYERPROF_LIKELY(recorder != nullptr && recorder->is_listening())) {
    Node* node = recorder->try_next(last, name, declared);
    if (LAYERPROF_LIKELY(node != nullptr)) return node;
  }
  return next_slowly(last, name, source, declared);
}

// Shows each scope to another tool too, as a range.
struct NoRanges {
  LAYERPROF_INLINE static void push(Node* /*node*/) noexcept {}
  LAYERPROF_INLINE static void pop(Node* /*node*/) noexcept {}
  static std::uint64_t start(Node& /*node*/) noexcept { return 0; }
  static void end(std::uint64_t /*range*/) noexcept {}
};
struct NvtxRanges;
using DefaultRanges = std::conditional_t<LAYERPROF_NVTX, NvtxRanges, NoRanges>;

// Ends its scope, if it has one, when it is destroyed.
template <class Ranges = DefaultRanges>
class BasicScope {
 public:
  BasicScope() = default;

  template <class AnyRequest>
  LAYERPROF_INLINE explicit BasicScope(const AnyRequest& request) noexcept {
    Recorder* recorder = this_thread_recorder;
    if (may_record(recorder)) {
      node_ = begin_scope<PathKind::scope>(recorder, request.name(), request.source(),
                                           request.declared());
      Ranges::push(node_);
    }
    // Or the compiler makes a second copy of the scope's body for when recording is off.
    forget_value(node_);
  }

  LAYERPROF_INLINE ~BasicScope() {
    Ranges::pop(node_);
    if (node_ != nullptr) end_scope(*node_);
  }

  BasicScope(const BasicScope&) = delete;
  BasicScope& operator=(const BasicScope&) = delete;

  template <class AnyRequest>
  LAYERPROF_INLINE void next(const AnyRequest& request) noexcept {
    if (node_ == nullptr && !may_record(this_thread_recorder)) return;
    Ranges::pop(node_);
    node_ = next_scope(node_, request.name(), request.source(), request.declared());
    Ranges::push(node_);
  }

 private:
  Node* node_ = nullptr;
};

using Scope = BasicScope<>;

// Stands in for a scope or a sequence that is compiled out.
struct NoScope {
  NoScope() = default;
  template <class AnyRequest>
  constexpr explicit NoScope(const AnyRequest& /*request*/) noexcept {}
  template <class AnyRequest>
  constexpr void next(const AnyRequest& /*request*/) const noexcept {}
};

template <bool Kept>
using ScopeIf = std::conditional_t<Kept, Scope, NoScope>;

template <class Sequence>
constexpr bool is_kept = !std::is_same_v<std::decay_t<Sequence>, NoScope>;

// A scope that the schedule may leave out, along with everything inside it.
template <class Ranges = DefaultRanges>
class BasicStep {
 public:
  template <class AnyRequest>
  LAYERPROF_INLINE explicit BasicStep(const AnyRequest& request) noexcept {
    Recorder* recorder = this_thread_recorder;
    if (may_record(recorder)) begin(recorder, request.name(), request.source(), request.declared());
  }

  LAYERPROF_INLINE ~BasicStep() {
    Ranges::pop(node_);
    if (node_ != nullptr) end_scope(*node_);
    if (muted_ != nullptr) muted_->unmute();
  }

  BasicStep(const BasicStep&) = delete;
  BasicStep& operator=(const BasicStep&) = delete;

 private:
  template <class Form, class Declared>
  LAYERPROF_NOINLINE void begin(Recorder* recorder, Form name, SourceLine source,
                                const Declared& declared) noexcept {
    recorder = attached(recorder);
    if (recorder == nullptr) return;
    if (recorder->admits_step(name)) {
      node_ = begin_scope<PathKind::step>(recorder, name, source, declared);
      Ranges::push(node_);
    } else {
      recorder->mute();
      muted_ = recorder;
    }
  }

  Node* node_ = nullptr;
  Recorder* muted_ = nullptr;
};

using Step = BasicStep<>;

template <class Form>
LAYERPROF_NOINLINE void add_sample(Recorder* recorder, Form name, SourceLine source,
                                   Real value) noexcept {
  recorder = attached(recorder);
  if (recorder != nullptr) recorder->sample(name, source, value);
}

template <bool Kept, class AnySite, class Name, class Value>
LAYERPROF_INLINE void sample_counter([[maybe_unused]] AnySite site,
                                     [[maybe_unused]] const Name& name,
                                     [[maybe_unused]] const Value& value) noexcept {
  static_assert(!is_numbered<Name>, "A counter has no position. Use indexed(name, i).");
  if constexpr (Kept) {
    Recorder* recorder = this_thread_recorder;
    if (may_record(recorder))
      add_sample(recorder, site.form_of(name), site.source, static_cast<Real>(value));
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Op, std::size_t... Positions>
constexpr bool takes_shapes(Indices<Positions...> /*positions*/) noexcept {
  return has_cost_for<void, Op, decltype(InputShape<Positions>::shape)...>;
}

// The most shapes, up to `Count`, that the op has a cost for. The rest are outputs or scratch
// space. -1 if there is no such number.
template <class Op, int Count>
constexpr int shapes_taken() noexcept {
  if constexpr (Count < 0) {
    return -1;
  } else if constexpr (takes_shapes<Op>(IndicesBelow<static_cast<std::size_t>(Count)>{})) {
    return Count;
  } else {
    return shapes_taken<Op, Count - 1>();
  }
}

// Stands for an op whose inputs' shapes could not be read, so that the report can say so.
template <class Op>
struct Shapeless {
  LAYERPROF_PER_MODULE static constexpr Text name = op_name<Op>(Preferred{});
  template <class... Shapes>
  static constexpr Cost cost(const Shapes&... /*inputs*/) noexcept {
    return {};
  }
  template <class... Shapes>
  static constexpr const char* problem(const Shapes&... /*inputs*/) noexcept {
    return "too few of its arguments have a shape; see shape_traits and with_inputs";
  }
};

template <class Op>
constexpr bool is_counted = shapes_taken<Op, max_shown_inputs>() >= 0;

template <class AnySite, class Name, class Op, std::size_t... Positions>
LAYERPROF_INLINE auto request_with(AnySite site, const Name& name, const Op& op,
                                   [[maybe_unused]] const Shape* shapes,
                                   Indices<Positions...> /*positions*/) {
  return detail::request_op(site, name, op, shapes[Positions]...);
}

// A layer and the shapes of its arguments.
template <class Layer, int Count>
struct WithInputs {
  template <class AnySite, class Name>
  LAYERPROF_INLINE auto request_as(AnySite site, const Name& name) const {
    using Op = OpOf<Layer>;
    constexpr int taken = shapes_taken<Op, Count>();
    constexpr IndicesBelow<static_cast<std::size_t>(taken >= 0 ? taken : Count)> positions;
    if constexpr (taken >= 0) {
      return detail::request_with(site, name, layer, shapes, positions);
    } else if constexpr (is_counted<Op>) {
      return detail::request_with(site, name, Shapeless<Op>{}, shapes, positions);
    } else if constexpr (Count > 0) {
      return detail::request_with(site, name, Cost{}, shapes, positions);
    } else {
      return request(site, name);
    }
  }

  const Layer& layer;
  Shape shapes[static_cast<std::size_t>(Count) + 1];
};

// Those before the first bare pointer to numbers, which is an input whose shape cannot be known.
template <class... Arguments>
constexpr int count_shapes() noexcept {
  int count = 0;
  static_cast<void>(((count += has_shape<Arguments> ? 1 : 0, !points_to_numbers<Arguments>)&&...));
  return count;
}

template <class Argument>
LAYERPROF_INLINE void add_shape([[maybe_unused]] Shape*& next, [[maybe_unused]] const Shape* end,
                                [[maybe_unused]] const Argument& argument) {
  if constexpr (has_shape<Argument>) {
    if (next != end) *next++ = detail::shape_of(argument);
  }
}

template <class Layer>
constexpr bool has_inputs = false;
template <class Layer, int Count>
inline constexpr bool has_inputs<WithInputs<Layer, Count>> = true;

}  // namespace detail

// For CALL_AS, which cannot see its expression's arguments. Those without a shape are passed over.
template <class Layer, class... Arguments>
LAYERPROF_INLINE auto with_inputs(const Layer& layer, const Arguments&... arguments) {
  constexpr int count = detail::count_shapes<Arguments...>();
  detail::WithInputs<Layer, count> inputs{layer, {}};
  [[maybe_unused]] Shape* next = inputs.shapes;
  (detail::add_shape(next, inputs.shapes + count, arguments), ...);
  return inputs;
}

namespace detail {

// A site can open its own kind of scope, as one on a CUDA stream does.
template <class AnySite, class AnyRequest>
LAYERPROF_INLINE auto open_at(Preferred /*rank*/, const AnySite& site,
                              const AnyRequest& request) noexcept -> decltype(site.open(request)) {
  return site.open(request);
}
template <class AnySite, class AnyRequest>
LAYERPROF_INLINE Scope open_at(Fallback /*rank*/, const AnySite& /*site*/,
                               const AnyRequest& request) noexcept {
  return Scope(request);
}

template <class AnySite>
using ScopeAt =
    decltype(detail::open_at(Preferred{}, std::declval<AnySite>(), request(Site<0>{}, "")));

// Reads no shape unless it will record.
template <class AnySite, class Name, class Layer, class... Arguments>
LAYERPROF_INLINE ScopeAt<AnySite> scope_for(AnySite site, const Name& name, const Layer& layer,
                                            const Arguments&... arguments) noexcept {
  if (!may_record(this_thread_recorder)) return {};
  if constexpr (has_inputs<Layer>) {
    return detail::open_at(Preferred{}, site, layer.request_as(site, name));
  } else if constexpr (std::is_function_v<Layer>) {
    return detail::scope_for(site, name, &layer, arguments...);
  } else {
    return detail::open_at(Preferred{}, site,
                           layerprof::with_inputs(layer, arguments...).request_as(site, name));
  }
}

// What CALL and wrap make. Layer is a reference unless it is owned. Enabled is part of the type, so
// files built with profiling on and off each get their own code for the same layout.
template <class AnySite, class Name, class Layer, bool Enabled>
struct Profiled {
  // One operator for each way to call the layer. A reference keeps its own constness.
  // NOLINTBEGIN(bugprone-macro-parentheses): qualifiers cannot have any
#define LAYERPROF_FORWARD_CALL(qualifiers)                                                \
  template <class... Arguments, class Callee = Layer qualifiers>                          \
  LAYERPROF_INLINE auto operator()(Arguments&&... arguments)                              \
      qualifiers noexcept(noexcept(std::declval<Callee>()(std::declval<Arguments>()...))) \
          ->decltype(std::declval<Callee>()(std::declval<Arguments>()...)) {              \
    [[maybe_unused]] auto scope = begin(arguments...);                                    \
    return static_cast<Callee>(layer)(static_cast<Arguments&&>(arguments)...);            \
  }
  LAYERPROF_FORWARD_CALL(&)
  LAYERPROF_FORWARD_CALL(const&)
  LAYERPROF_FORWARD_CALL(&&)
  // NOLINTEND(bugprone-macro-parentheses)
#undef LAYERPROF_FORWARD_CALL

  template <class... Arguments>
  LAYERPROF_INLINE auto begin([[maybe_unused]] const Arguments&... arguments) const noexcept {
    if constexpr (Enabled) {
      return detail::scope_for(site, name, layer, arguments...);
    } else {
      return NoScope();
    }
  }

  AnySite site;
  Name name;
  Layer layer;
};

// For CALL: the layer outlives the full expression, so even a temporary is only referred to.
template <class AnySite, class Layer>
LAYERPROF_INLINE Profiled<AnySite, const char*, Layer&&, true> profiled(AnySite site,
                                                                        const char* spelling,
                                                                        Layer&& layer) noexcept {
  return {site, spelling, static_cast<Layer&&>(layer)};
}

// For CALL_AS. The scope ends here, not with the caller's full expression.
template <bool IsNoexcept, class AnySite, class Name, class Layer, class Expression>
LAYERPROF_INLINE decltype(auto) call_as(AnySite site, const Name& name, const Layer& layer,
                                        Expression expression) noexcept(IsNoexcept) {
  [[maybe_unused]] Scope scope = detail::scope_for(site, name, layer);
  return expression();
}

// Any kept name, empty, for a macro that must not evaluate the real one.
struct Blank {
  template <class Name>
  constexpr operator Name() const noexcept {
    return {};
  }
};

// A name that refers to nothing of the caller's.
template <bool Enabled, class Name>
LAYERPROF_INLINE auto kept_name(const Name& name) noexcept {
  if constexpr (is_indexed<Name>) {
    return indexed(kept_name<Enabled>(name.base), name.index);
  } else if constexpr (is_numbered<Name>) {
    return numbered(kept_name<Enabled>(name.base));
  } else {
    return label_of<Enabled>(name);
  }
}

template <bool Enabled, class AnySite, class Name, class Layer>
LAYERPROF_INLINE auto wrap_at(AnySite site, const Name& name, Layer&& layer) {
  const auto kept = kept_name<Enabled>(name);
  return Profiled<AnySite, std::decay_t<decltype(kept)>, Layer, Enabled>{
      site, kept, static_cast<Layer&&>(layer)};
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// A callable that is `layer`, profiled. It refers to an lvalue and owns an rvalue.
template <class Name, class Layer>
LAYERPROF_INLINE auto wrap(const Name& name, Layer&& layer,
                           detail::SourceLine caller = {
                               __builtin_FILE(), static_cast<std::size_t>(__builtin_LINE())}) {
  return detail::wrap_at<LAYERPROF_ENABLED>(detail::Site<0>{caller}, name,
                                            static_cast<Layer&&>(layer));
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/adoption.hpp
// CONTEXT and ADOPT: one thread records under another's scope.

// ---- layerprof/record/spans.hpp
// Spans, for engines that call one hook before a layer and another after it.

// ---- layerprof/record/async.hpp
// Spans that are on no thread's stack.
//
// An open one is a slot in a table that all threads share. The thread that ends it records it, as a
// node of its own that stands for the path where it began.

// ---- layerprof/platform/slot_pool.hpp
// A fixed number of objects that any thread can take and give back. Lock-free.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct PoolSlot {
  std::uint32_t index = 0;
  Atomic<std::uint32_t> next_free{0};
};

// Slot derives from PoolSlot. Each is constructed as it is first needed, and keeps its state after.
template <class Slot>
class SlotPool {
 public:
  SlotPool(MemorySource& memory, std::uint32_t capacity) noexcept
      : slots_(static_cast<Slot*>(memory.allocate(sizeof(Slot) * capacity))),
        capacity_(slots_ == nullptr ? 0 : capacity) {}

  std::uint32_t capacity() const noexcept { return capacity_; }
  std::uint32_t in_use() const noexcept {
    return static_cast<std::uint32_t>(in_use_.load_acquire());
  }

  // Null if it has never been taken.
  Slot* at(std::uint32_t index) const noexcept {
    return index < created_.load_acquire() ? slots_ + index : nullptr;
  }

  // The one given back last, so that few are ever touched. Null if all are in use.
  Slot* take() noexcept {
    Slot* slot = take_free();
    if (slot == nullptr) slot = create();
    if (slot != nullptr) in_use_.fetch_add(1);
    return slot;
  }

  void give_back(Slot& slot) noexcept {
    in_use_.fetch_add(-1);
    std::uint64_t top = free_.load_acquire();
    do {
      slot.next_free.store_relaxed(index_in(top));
    } while (!free_.compare_exchange(top, after(top, slot.index)));
  }

 private:
  static constexpr std::uint32_t no_slot = UINT32_MAX;

  // The top of the free list is an index and a count of changes, so that an exchange fails if the
  // same slot was taken and given back in the meantime.
  static std::uint32_t index_in(std::uint64_t top) noexcept {
    return static_cast<std::uint32_t>(top);
  }
  static std::uint64_t after(std::uint64_t top, std::uint32_t index) noexcept {
    return ((top >> 32) + 1) << 32 | index;
  }

  Slot* take_free() noexcept {
    std::uint64_t top = free_.load_acquire();  // pairs with give_back
    while (index_in(top) != no_slot) {
      Slot& slot = slots_[index_in(top)];
      if (free_.compare_exchange(top, after(top, slot.next_free.load_relaxed()))) return &slot;
    }
    return nullptr;
  }

  Slot* create() noexcept {
    std::uint32_t index = created_.load_relaxed();
    do {
      if (index == capacity_) return nullptr;
    } while (!created_.compare_exchange(index, index + 1));
    auto* slot = new (slots_ + index) Slot;
    slot->index = index;
    return slot;
  }

  Slot* const slots_;
  const std::uint32_t capacity_;
  Atomic<std::uint32_t> created_{0};
  Atomic<std::int32_t> in_use_{0};
  Atomic<std::uint64_t> free_{no_slot};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// An async handle has this bit, under it a count of its slot's uses, and under that the slot.
constexpr std::uint32_t async_handle_bit = std::uint32_t{1} << 31;
constexpr std::uint32_t max_async_spans = 16'384;

struct AsyncSpan : PoolSlot {
  Atomic<std::uint32_t> handle{0};  // 0 while it is free
  std::uint32_t last_handle = 0;
  Atomic<Node*> path{nullptr};
  std::uint64_t begin_ticks = 0;
  std::uint32_t epoch = 0;
  std::uint64_t range = 0;

  // Several threads may count items at once, but only one may set the rest.
  Atomic<std::uint64_t> items{0};
  Atomic<bool> has_items{false};
  Atomic<bool> is_being_described{false};
  CallDetails details;
};

struct AsyncSpans : SlotPool<AsyncSpan> {
  explicit AsyncSpans(MemorySource& memory) noexcept : SlotPool(memory, max_async_spans) {}
};

// Null if memory has run out.
LAYERPROF_LAZY
AsyncSpans* async_spans_of(Registry& registry) noexcept {
  AsyncSpans* present = registry.async_spans().load_acquire();  // pairs with the exchange
  if (present != nullptr) return present;
  auto* created = registry.memory().create<AsyncSpans>(registry.memory());
  return registry.async_spans().compare_exchange(present, created) ? created : present;
}

// Null, and counted, if the handle is not that of an open one.
LAYERPROF_LAZY
AsyncSpan* find_async(Registry& registry, std::uint32_t handle) noexcept {
  const AsyncSpans* spans = registry.async_spans().load_acquire();
  AsyncSpan* span = spans == nullptr ? nullptr : spans->at(handle % max_async_spans);
  if (span != nullptr && span->handle.load_acquire() == handle)
    return span;  // pairs with the begin
  registry.count(Incident::stray_handle);
  return nullptr;
}

template <PathKind Kind, class Ranges, class Form, class Declared>
LAYERPROF_NOINLINE std::uint32_t begin_async_at(Form name, SourceLine source,
                                                const Declared& declared) noexcept {
  Recorder* recorder = attached(this_thread_recorder);
  if (recorder == nullptr || (Kind == PathKind::async_step && !recorder->admits_step(name)))
    return 0;
  Node* path = nullptr;
  recorder->work_on_cursor(
      [&](Cursor& cursor) { path = cursor.find_off_stack<Kind>(name, source); });
  if (path == nullptr) return 0;

  auto& registry = static_cast<Registry&>(recorder->shared());
  AsyncSpans* spans = async_spans_of(registry);
  AsyncSpan* span = spans == nullptr ? nullptr : spans->take();
  if (span == nullptr) {
    registry.count(Incident::async_limit);
    return 0;
  }
  span->path.store_relaxed(path);
  path->open_async_spans.fetch_add(1);
  span->details = details_of(name, declared, registry);
  span->items.store_relaxed(0);
  span->has_items.store_relaxed(false);
  span->is_being_described.store_relaxed(false);
  span->epoch = registry.epoch();
  span->range = Ranges::start(*path);
  span->begin_ticks = registry.clock().now();
  const std::uint32_t handle = span->last_handle =
      async_handle_bit | (span->last_handle + max_async_spans) | span->index;
  span->handle.store_release(handle);
  return handle;
}

LAYERPROF_LAZY
void describe_async(Registry& registry, std::uint32_t handle, const CallDetails& more) noexcept {
  AsyncSpan* span = find_async(registry, handle);
  if (span == nullptr) return;
  if (more.items.has_value()) {
    span->items.fetch_add(more.items.value());
    span->has_items.store_relaxed(true);
  }
  CallDetails rest = more;
  rest.items = {};
  if (is_empty(rest)) return;

  bool was_being_described = false;
  if (!span->is_being_described.compare_exchange(was_being_described, true))
    return registry.count(Incident::interrupted);
  add_details(span->details, rest);
  span->is_being_described.store_release(false);  // pairs with either exchange
}

template <class Ranges>
LAYERPROF_NOINLINE void end_async(std::uint32_t handle) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return;
  auto& registry = static_cast<Registry&>(recorder->shared());
  const std::uint64_t end_ticks = registry.clock().now();
  AsyncSpan* span = find_async(registry, handle);
  if (span == nullptr) return;
  if (!span->handle.compare_exchange(handle, 0)) return registry.count(Incident::stray_handle);
  span->path.load_relaxed()->open_async_spans.fetch_add(-1);
  Ranges::end(span->range);

  // If a describe() is racing with the end, the slot is not safe to use again.
  bool was_being_described = false;
  if (!span->is_being_described.compare_exchange(was_being_described, true))
    return registry.count(Incident::stray_handle);
  if (span->has_items.load_relaxed()) span->details.items += span->items.load_relaxed();
  if (span->epoch == registry.epoch()) {
    const std::uint64_t ticks = end_ticks > span->begin_ticks ? end_ticks - span->begin_ticks : 0;
    recorder->work_on_cursor([&](Cursor& cursor) {
      const Node& path = *span->path.load_relaxed();
      const PathKind kind = path.kind == PathKind::async_step ? path.kind : PathKind::async;
      Node* stand_in = cursor.find_stand_in(cursor.store().tree().track().root, path, kind);
      cursor.record_off_stack(stand_in, span->begin_ticks, ticks, span->details);
    });
  }
  registry.async_spans().load_acquire()->give_back(*span);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/details.hpp
// Details: what an engine knows of a call only at run time.

LAYERPROF_NAMESPACE_BEGIN

// Details().op("MUL_MAT").input(a).input(b).output(c).cost({macs}).kernel("avx2").items(tokens)
//
// It goes wherever an op does, into a Label, or to describe(). Names are copied.
class Details {
 public:
  Details() = default;

  // All that an op says of these inputs.
  template <class Op, class... Inputs, bool Enabled = LAYERPROF_ENABLED>
  explicit Details([[maybe_unused]] const Op& op, [[maybe_unused]] const Inputs&... inputs) {
    if constexpr (Enabled) {
      const auto declared = detail::declare(detail::IndicesBelow<sizeof...(Inputs)>{}, op,
                                            detail::shape_of(inputs)...);
      if (detail::Registry* registry = detail::process_registry())
        details_ = detail::details_of(declared, *registry);
    }
  }

  // The op's type, such as "Conv2d".
  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  Details& op(const Name& name) noexcept {
    details_.op = interned<Enabled>(name);
    return *this;
  }

  // Which of its implementations ran, such as "winograd_avx2".
  template <class Name, bool Enabled = LAYERPROF_ENABLED>
  Details& kernel(const Name& name) noexcept {
    details_.kernel = interned<Enabled>(name);
    return *this;
  }

  // Adds one. The first four are shown.
  template <class Tensor = Shape>
  Details& input(const Tensor& tensor) noexcept {
    if (details_.input_count < detail::max_shown_inputs)
      details_.inputs[details_.input_count++] = detail::shape_of(tensor);
    return *this;
  }

  template <class Tensor = Shape>
  Details& output(const Tensor& tensor) noexcept {
    details_.output = detail::shape_of(tensor);
    return *this;
  }

  Details& cost(const Cost& declared) noexcept {
    details_.cost = declared;
    return *this;
  }

  // Tokens, frames or images, which tables turn into a rate.
  Details& items(Count count) noexcept {
    details_.items = count;
    return *this;
  }

  // Calls with the same address count their parameters once.
  Details& weights(const void* identity) noexcept {
    details_.weights_identity = reinterpret_cast<std::uintptr_t>(identity);
    return *this;
  }

 private:
  friend const detail::CallDetails& call_details(const Details& details) noexcept {
    return details.details_;
  }

  template <bool Enabled, class Name>
  static const detail::Name* interned([[maybe_unused]] const Name& name) noexcept {
    if constexpr (std::is_same_v<Name, Label>) {
      return name_form(detail::Preferred{}, name).name;
    } else if constexpr (Enabled) {
      const detail::HashedText text = detail::plain_name_form(name).spell();
      detail::Registry* registry = detail::process_registry();
      return registry == nullptr || text.hash == detail::unnamed().hash
                 ? nullptr
                 : registry->intern_detail(text);
    } else {
      return nullptr;
    }
  }

  detail::CallDetails details_;
};

LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <PathKind Kind, class Ranges, class Form, class Declared>
LAYERPROF_INLINE std::uint32_t begin_span_at(Form name, SourceLine source,
                                             const Declared& declared) noexcept {
  Node* node = begin_scope<Kind>(this_thread_recorder, name, source, declared);
  if (node == nullptr) return 0;
  Ranges::push(node);
  return node->span = this_thread_recorder->next_span_handle();
}

// One that is left out has a handle too, whose end lets the thread record again.
template <class Ranges, class Form, class Declared>
LAYERPROF_NOINLINE std::uint32_t begin_step_at(Form name, SourceLine source,
                                               const Declared& declared) noexcept {
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return 0;
  Recorder::LeftOutStep& left_out = recorder->left_out_step;
  if (left_out.handle != 0 && left_out.name_hash == name.spell().hash) {
    recorder->shared().count(Incident::ended_early);  // or a missing end would mute it for good
    recorder->end_left_out_step();
  }
  if (!recorder->is_listening()) return 0;
  if (recorder->admits_step(name))
    return begin_span_at<PathKind::step, Ranges>(name, source, declared);
  recorder->mute();
  left_out = {recorder->next_span_handle(), name.spell().hash, &recorder->current()};
  recorder->current().ends_slowly = true;  // which ends this one too, if need be
  return left_out.handle;
}

template <PathKind Kind, class Ranges = DefaultRanges, class AnyRequest>
LAYERPROF_INLINE std::uint32_t begin_any_span(const AnyRequest& request) noexcept {
  if constexpr (Kind == PathKind::step) {
    return begin_step_at<Ranges>(request.name(), request.source(), request.declared());
  } else if constexpr (Kind == PathKind::scope) {
    if (!may_record(this_thread_recorder)) return 0;
    return begin_span_at<Kind, Ranges>(request.name(), request.source(), request.declared());
  } else {
    if (!may_record(this_thread_recorder)) return 0;
    return begin_async_at<Kind, Ranges>(request.name(), request.source(), request.declared());
  }
}

// Null, and counted, if it is not open on this thread.
inline Node* find_span(Recorder& recorder, std::uint32_t handle) noexcept {
  for (Node* node = &recorder.current(); node != nullptr; node = node->parent) {
    if (node->span == handle) return node;
  }
  if (handle != recorder.left_out_step.handle) recorder.shared().count(Incident::stray_handle);
  return nullptr;
}

template <class Ranges>
LAYERPROF_NOINLINE void end_span_slowly(std::uint32_t handle) noexcept {
  if ((handle & async_handle_bit) != 0) return end_async<Ranges>(handle);
  Recorder* recorder = attach_this_thread();
  if (recorder == nullptr) return;
  if (handle == recorder->left_out_step.handle) return recorder->end_left_out_step();
  Node* node = find_span(*recorder, handle);
  if (node == nullptr) return;
  for (Node* open = &recorder->current(); open != node->parent; open = open->parent) {
    if (open->span != 0) Ranges::pop(open);
  }
  recorder->end(*node);
}

template <class Ranges = DefaultRanges>
LAYERPROF_INLINE void end_any_span(std::uint32_t handle) noexcept {
  if (handle == 0) return;
  Recorder* recorder = this_thread_recorder;
  if (LAYERPROF_UNLIKELY(recorder == nullptr || recorder->current().span != handle))
    return end_span_slowly<Ranges>(handle);
  Node& node = recorder->current();
  node.span = 0;
  Ranges::pop(&node);
  end_scope(node);
}

// Ends one span and begins the next on one reading of the clock, as NEXT does.
template <class Ranges = DefaultRanges, class AnyRequest>
std::uint32_t next_span(std::uint32_t handle, const AnyRequest& request) noexcept {
  Recorder* recorder = this_thread_recorder;
  if (handle == 0 || recorder == nullptr || recorder->current().span != handle) {
    end_any_span<Ranges>(handle);
    return begin_any_span<PathKind::scope, Ranges>(request);
  }
  Node* node = &recorder->current();
  node->span = 0;
  Ranges::pop(node);
  node = next_scope(node, request.name(), request.source(), request.declared());
  Ranges::push(node);
  return node == nullptr ? 0 : node->span = recorder->next_span_handle();
}

// For the functions, which have no call site.
template <class Name, class... Declared>
LAYERPROF_INLINE auto request_anywhere(const Name& name, const Declared&... declared) {
  return request(Site<0>{}, name, declared...);
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Each takes what a scope does, and gives a handle for end_span(), which is 0 if it is not
// recorded. NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define LAYERPROF_DEFINE_BEGIN(function, kind)                                            \
  template <class Name, class... Declared>                                                \
  LAYERPROF_INLINE std::uint32_t function([[maybe_unused]] const Name& name,              \
                                          [[maybe_unused]] const Declared&... declared) { \
    if constexpr (LAYERPROF_ENABLED) {                                                    \
      return detail::begin_any_span<detail::PathKind::kind>(                              \
          detail::request_anywhere(name, declared...));                                   \
    } else {                                                                              \
      return 0;                                                                           \
    }                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

// On this thread's stack, like a scope or a step.
LAYERPROF_DEFINE_BEGIN(begin_span, scope)
LAYERPROF_DEFINE_BEGIN(begin_step, step)
// On no stack: it may overlap others, end on any thread, and be adopted.
LAYERPROF_DEFINE_BEGIN(begin_async, async)
LAYERPROF_DEFINE_BEGIN(begin_async_step, async_step)
#undef LAYERPROF_DEFINE_BEGIN

// Ends any kind. A handle that is not open is counted as misuse, and changes nothing.
LAYERPROF_LAZY
LAYERPROF_INLINE void end_span([[maybe_unused]] std::uint32_t handle) noexcept {
  if constexpr (LAYERPROF_ENABLED) detail::end_any_span(handle);
}

// Adds to what is known of this thread's innermost scope or span. Items add up; the rest replaces.
LAYERPROF_LAZY
void describe([[maybe_unused]] const Details& details) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    detail::Recorder* recorder = detail::this_thread_recorder;
    recorder = detail::may_record(recorder) ? detail::attached(recorder) : nullptr;
    if (recorder != nullptr) recorder->describe(recorder->current(), call_details(details));
  }
}

// The same for a span by its handle.
LAYERPROF_LAZY
void describe([[maybe_unused]] std::uint32_t handle,
              [[maybe_unused]] const Details& details) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    detail::Recorder* recorder = handle == 0 ? nullptr : detail::attach_this_thread();
    if (recorder == nullptr) return;
    if ((handle & detail::async_handle_bit) != 0) {
      describe_async(static_cast<detail::Registry&>(recorder->shared()), handle,
                     call_details(details));
    } else if (detail::Node* node = find_span(*recorder, handle)) {
      recorder->describe(*node, call_details(details));
    }
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

namespace detail {
struct ContextAccess;
}  // namespace detail

// Where a thread stood. It can be copied and kept for any time. By default it changes nothing.
class Context {
 public:
  constexpr Context() noexcept = default;

 private:
  friend struct detail::ContextAccess;

  const detail::Node* path_ = nullptr;
  detail::Team* team_ = nullptr;
  std::uint64_t round_ = 0;
  std::uint64_t ticks_ = 0;
  std::uint32_t track_ = 0;
  std::uint32_t epoch_ = 0;
  bool is_left_out_ = false;
};

namespace detail {

struct ContextAccess {
  static Context left_out() noexcept {
    Context context;
    context.is_left_out_ = true;
    return context;
  }

  LAYERPROF_LAZY
  LAYERPROF_NOINLINE static Context of_this_thread() noexcept {
    Recorder* recorder = this_thread_recorder;
    recorder = may_record(recorder) ? attached(recorder) : nullptr;
    return recorder == nullptr ? left_out() : of_scope(*recorder, recorder->current());
  }

  LAYERPROF_LAZY
  LAYERPROF_NOINLINE static Context of_span(std::uint32_t handle) noexcept {
    Recorder* recorder = handle == 0 ? nullptr : attach_this_thread();
    if (recorder == nullptr || handle == recorder->left_out_step.handle) return left_out();
    Context context;
    if ((handle & async_handle_bit) == 0) {
      if (Node* node = find_span(*recorder, handle)) context = of_scope(*recorder, *node);
    } else if (const AsyncSpan* span =
                   find_async(static_cast<Registry&>(recorder->shared()), handle)) {
      context.path_ = span->path.load_relaxed();
    }
    return context;
  }

  static bool changes_nothing(const Context& context) noexcept {
    return context.path_ == nullptr && !context.is_left_out_;
  }

  // Null if it is not recorded.
  LAYERPROF_LAZY
  static Node* adopt(Recorder& recorder, const Context& context) noexcept {
    context.is_left_out_ ? recorder.mute() : recorder.unmute();
    if (!recorder.is_listening()) return nullptr;
    Node* node = nullptr;
    recorder.work_on_cursor([&](Cursor& cursor) {
      node = cursor.find_stand_in(cursor.current(), *context.path_, PathKind::adopted);
      if (node == nullptr) return;
      if (Team* team = node->kind == PathKind::adopted ? cursor.team_of(*node) : nullptr) {
        const bool has_arrow = context.track_ != cursor.store().tree().track().number &&
                               context.epoch_ == cursor.shared().epoch();
        team->join(context.team_, context.round_, cursor.threads_started(),
                   {context.ticks_, context.track_, 0, 0, has_arrow});
      }
      cursor.open<LiteralName>(*node, cursor.shared().clock().now());
    });
    return node;
  }

 private:
  LAYERPROF_LAZY
  static Context of_scope(Recorder& recorder, Node& scope) noexcept {
    Context context;
    if (scope.kind == PathKind::root) return context;
    context.path_ = &scope;
    context.epoch_ = scope.epoch.load_own();
    recorder.work_on_cursor([&](Cursor& cursor) {
      context.track_ = cursor.store().tree().track().number;
      context.ticks_ = cursor.shared().clock().now();
      context.team_ = cursor.team_of(scope);
      if (context.team_ != nullptr) context.round_ = context.team_->share();
    });
    return context;
  }
};

struct OpenAdoption {
  Recorder* recorder = nullptr;
  const Atomic<bool>* gate = nullptr;
  Node* node = nullptr;
};

// Until its end, the thread records under the context's scope, or not at all if that was left out.
template <class Ranges = DefaultRanges>
LAYERPROF_NOINLINE OpenAdoption begin_adoption(const Context& context) noexcept {
  if (ContextAccess::changes_nothing(context)) return {};
  Recorder* recorder =
      this_thread_recorder != nullptr ? this_thread_recorder : attach_this_thread();
  if (recorder == nullptr) return {};
  OpenAdoption adoption{recorder, recorder->gate()};
  adoption.node = ContextAccess::adopt(*recorder, context);
  Ranges::push(adoption.node);
  return adoption;
}

template <class Ranges = DefaultRanges>
LAYERPROF_NOINLINE void end_adoption(const OpenAdoption& adoption) noexcept {
  Ranges::pop(adoption.node);
  if (adoption.node != nullptr) end_scope(*adoption.node);
  if (adoption.recorder != nullptr) adoption.recorder->restore_gate(adoption.gate);
}

template <class Ranges = DefaultRanges>
class BasicAdoption {
 public:
  explicit BasicAdoption(const Context& context) noexcept
      : open_(begin_adoption<Ranges>(context)) {}
  explicit BasicAdoption(std::uint32_t span) noexcept
      : BasicAdoption(ContextAccess::of_span(span)) {}
  ~BasicAdoption() { end_adoption<Ranges>(open_); }
  BasicAdoption(const BasicAdoption&) = delete;
  BasicAdoption& operator=(const BasicAdoption&) = delete;

 private:
  const OpenAdoption open_;
};

using Adoption = BasicAdoption<>;

}  // namespace detail

inline namespace LAYERPROF_MODE {

// This thread's innermost scope, for others to adopt.
LAYERPROF_LAZY
Context current_context() noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    return detail::ContextAccess::of_this_thread();
  } else {
    return {};
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/allocations.hpp
// record_allocation() and record_free(): the host's memory, for each pool and each scope.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
LAYERPROF_COLD MemoryPool* add_pool(Registry& registry, const HashedText& wanted) noexcept {
  // Or the names of pools that find no place would use up those of paths.
  const bool is_full = registry.pools()[max_pools - 1].name.load_acquire() != nullptr;
  const Name* name = is_full ? registry.intern_detail(wanted) : registry.intern(wanted);
  if (name == nullptr) return nullptr;
  for (std::size_t i = 0; i < max_pools; ++i) {
    MemoryPool& pool = registry.pools()[i];
    const Name* present = nullptr;
    if (!pool.name.compare_exchange(present, name) && present != name) continue;

    constexpr Text unit = text_of(" bytes");
    char counter[64 + unit.size];
    const Text start = utf8_prefix(name->text(), sizeof counter - unit.size);
    std::memcpy(counter, start.data, start.size);
    std::memcpy(counter + start.size, unit.data, unit.size);
    pool.counter_name.store_release(registry.intern(hashed({counter, start.size + unit.size})));
    return &pool;
  }
  registry.count(Incident::pool_limit);
  return nullptr;
}

// One call's way into a pool. False if there is none.
template <class Lazy = void>
class PoolAccess {
 public:
  LAYERPROF_INLINE explicit PoolAccess(const HashedText& name) noexcept
      : recorder_(this_thread_recorder) {
    if (LAYERPROF_UNLIKELY(recorder_ == nullptr)) recorder_ = attach_this_thread();
    if (LAYERPROF_UNLIKELY(recorder_ == nullptr)) return;
    for (std::size_t i = 0; i < max_pools && pool_ == nullptr; ++i) {
      const Name* present = registry().pools()[i].name.load_acquire();  // pairs with add_pool
      if (present != nullptr && present->hash == name.hash) pool_ = &registry().pools()[i];
    }
    if (LAYERPROF_UNLIKELY(pool_ == nullptr)) pool_ = add_pool(registry(), name);
  }

  explicit operator bool() const noexcept { return pool_ != nullptr; }

  bool wants_global_new() const noexcept { return recorder_->hidden_from_new_depth == 0; }

  LAYERPROF_INLINE void allocate(std::uint64_t size_bytes) const noexcept {
    if (!is_possible(size_bytes)) return;
    const auto change = static_cast<std::int64_t>(size_bytes);
    const std::int64_t used = pool_->used_bytes.fetch_add(change) + change;
    std::int64_t peak = pool_->peak_bytes.load_relaxed();
    while (LAYERPROF_UNLIKELY(used > peak) && !pool_->peak_bytes.compare_exchange(peak, used)) {
    }
    attribute(change, used);
  }

  LAYERPROF_INLINE void free(std::uint64_t size_bytes) const noexcept {
    if (!is_possible(size_bytes)) return;
    const auto change = -static_cast<std::int64_t>(size_bytes);
    const std::int64_t used = pool_->used_bytes.fetch_add(change) + change;
    if (LAYERPROF_UNLIKELY(used < 0)) {
      pool_->used_bytes.fetch_add(-change);
      return count_stray_free();
    }
    attribute(change, used);
  }

  LAYERPROF_INLINE void allocate(const void* address, std::uint64_t size_bytes) const noexcept {
    if (address == nullptr || !is_possible(size_bytes)) return;
    const auto [has_room, replaced_bytes] =
        registry().addresses().insert(key_of(address), size_bytes, registry().memory());
    if (!has_room) return registry().count(Incident::allocation_limit);
    if (LAYERPROF_UNLIKELY(replaced_bytes != AddressTable::absent)) {
      registry().count(Incident::missed_free);
      free(replaced_bytes);
    }
    allocate(size_bytes);
  }

  // False if the address is not that of a recorded allocation.
  LAYERPROF_INLINE bool free_at(const void* address) const noexcept {
    if (address == nullptr) return true;
    const std::uint64_t size_bytes = registry().addresses().remove(key_of(address));
    if (size_bytes != AddressTable::absent) free(size_bytes);
    return size_bytes != AddressTable::absent;
  }

  void count_stray_free() const noexcept { registry().count(Incident::stray_free); }

 private:
  Registry& registry() const noexcept { return static_cast<Registry&>(recorder_->shared()); }
  std::size_t index() const noexcept {
    return static_cast<std::size_t>(pool_ - registry().pools());
  }

  // An arena's first block has the address of the arena, which another pool allocated.
  std::uint64_t key_of(const void* address) const noexcept {
    return std::uint64_t{reinterpret_cast<std::uintptr_t>(address)} ^ std::uint64_t{index()} << 52;
  }

  // A larger one is a negative number that wrapped, and would spoil every sum.
  bool is_possible(std::uint64_t size_bytes) const noexcept {
    if (LAYERPROF_LIKELY(size_bytes < std::uint64_t{1} << 52)) return true;
    registry().count(Incident::bad_size);
    return false;
  }

  LAYERPROF_INLINE void attribute(std::int64_t change, std::int64_t used) const noexcept {
    if (change == 0 || !recorder_->is_listening()) return;
    recorder_->work_on_cursor([&](Cursor& cursor) {
      if (PoolFigures* figures = cursor.pool_figures()) add_to(figures[index()], change, used);
      if (cursor.store().own_ring().capacity() != 0) sample(cursor, used);
    });
  }

  LAYERPROF_INLINE static void add_to(PoolFigures& figures, std::int64_t change,
                                      std::int64_t used) noexcept {
    const auto add = [](Atomic<std::uint64_t>& sum, std::int64_t more) {
      sum.store_relaxed(sum.load_own() + static_cast<std::uint64_t>(more));
    };
    if (change < 0) return add(figures.freed_bytes, -change);
    add(figures.allocated_bytes, change);
    add(figures.allocations, 1);
    if (used > static_cast<std::int64_t>(figures.peak_bytes.load_own())) {
      figures.peak_bytes.store_relaxed(static_cast<std::uint64_t>(used));
    }
  }

  LAYERPROF_NOINLINE void sample(Cursor& cursor, std::int64_t used) const noexcept {
    const Name* name = pool_->counter_name.load_acquire();
    if (name != nullptr) cursor.sample(InternedName{name}, {}, static_cast<Real>(used));
  }

  Recorder* recorder_;
  MemoryPool* pool_ = nullptr;
};

template <class Name>
LAYERPROF_INLINE PoolAccess<> pool_named(const Name& name) noexcept {
  return PoolAccess<>(detail::plain_name_form(name).spell());
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// A pool is any name, such as "host" or "arena"; a Label is the quickest. Call record_free() before
// the memory is given back, as another thread may get the same address at once.

template <class Name>
void record_allocation([[maybe_unused]] const Name& pool, [[maybe_unused]] const void* address,
                       [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (const auto access = detail::pool_named(pool)) access.allocate(address, size_bytes);
  }
}

template <class Name>
void record_free([[maybe_unused]] const Name& pool, [[maybe_unused]] const void* address) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    const auto access = detail::pool_named(pool);
    if (access && !access.free_at(address)) access.count_stray_free();
  }
}

// The same pair for an allocator that knows what it frees, such as an arena that is emptied at
// once.

template <class Name>
void record_allocated_bytes([[maybe_unused]] const Name& pool,
                            [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (const auto access = detail::pool_named(pool)) access.allocate(size_bytes);
  }
}

template <class Name>
void record_freed_bytes([[maybe_unused]] const Name& pool,
                        [[maybe_unused]] std::size_t size_bytes) noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    if (const auto access = detail::pool_named(pool)) access.free(size_bytes);
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/elsewhere.hpp
// Times that something else measured, recorded afterwards. Each carries its unit in its type.

LAYERPROF_NAMESPACE_BEGIN

// One that is negative or not a number is counted as misuse when it is recorded.
class Duration {
 public:
  // From any std::chrono::duration.
  template <class Chrono, class Period = typename Chrono::period>
  Duration(const Chrono& duration) noexcept
      : Duration(of(duration.count(),
                    1e9 * static_cast<double>(Period::num) / static_cast<double>(Period::den))) {}

  template <class Number>
  static Duration milliseconds(Number count) noexcept {
    return of(count, 1e6);
  }
  template <class Number>
  static Duration microseconds(Number count) noexcept {
    return of(count, 1e3);
  }
  template <class Number>
  static Duration nanoseconds(Number count) noexcept {
    return of(count, 1);
  }

  // Of another clock, such as an accelerator's.
  template <class Number, class Rate>
  static Duration ticks(Number count, Rate ticks_per_second) noexcept {
    return ticks_per_second > 0 ? of(count, 1e9 / static_cast<double>(ticks_per_second))
                                : Duration();
  }

  // Unknown if it is not valid.
  Count ns() const noexcept { return ns_; }

 private:
  Duration() = default;

  template <class Number>
  static Duration of(Number count, double ns_each) noexcept {
    const double ns = static_cast<double>(count) * ns_each;
    constexpr double most_ns = 1e17;  // three years: more is a difference that wrapped
    Duration duration;
    if (!detail::is_finite(ns) || ns < 0 || ns >= most_ns) return duration;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and <cmath> is slow to compile
    duration.ns_ = static_cast<std::uint64_t>(ns + 0.5);
    return duration;
  }

  Count ns_;
};

namespace detail {
struct InstantAccess;
}  // namespace detail

// A reading of the profiler's clock. Another clock's time is one of these plus or minus a Duration.
class Instant {
 public:
  template <bool Enabled = LAYERPROF_ENABLED>
  static Instant now() noexcept {
    Instant instant;
    if constexpr (Enabled) {
      if (detail::Registry* registry = detail::process_registry())
        instant.ticks_ = registry->clock().now();
    }
    return instant;
  }

  friend Instant operator+(Instant instant, Duration later) noexcept {
    return instant.moved(later, 1);
  }
  friend Instant operator-(Instant instant, Duration earlier) noexcept {
    return instant.moved(earlier, -1);
  }

 private:
  friend struct detail::InstantAccess;
  Instant() = default;

  Instant moved(Duration by, std::int64_t direction) const noexcept {
    constexpr std::int64_t most_ns = INT64_MAX / 2;
    Instant instant = *this;
    instant.is_valid_ =
        is_valid_ && by.ns().has_value() && offset_ns_ < most_ns && offset_ns_ > -most_ns;
    if (instant.is_valid_)
      instant.offset_ns_ += direction * static_cast<std::int64_t>(by.ns().value());
    return instant;
  }

  std::uint64_t ticks_ = 0;
  std::int64_t offset_ns_ = 0;
  bool is_valid_ = true;
};

namespace detail {

// Rounds up, so that converting back gives the same nanoseconds. It settles the clock's rate for
// the same reason, which within the program's first 2 ms waits for the rest of them.
LAYERPROF_LAZY
Count ticks_in(Count ns, Clock& clock) noexcept {
  const std::uint64_t rate = clock.ticks_per_second();
  if (!ns.has_value() || rate == 0) return ns;
  const std::uint64_t rest_ns = ns.value() % ns_per_second;
  return Count(ns.value() / ns_per_second) * rate + Count(rest_ns) * (rate / ns_per_second) +
         (rest_ns * (rate % ns_per_second) + ns_per_second - 1) / ns_per_second;
}

// Unknown if they are not valid.
struct GivenTimes {
  Count begin_ticks;
  Count ticks;
};

struct InstantAccess {
  LAYERPROF_LAZY
  static GivenTimes between(const Instant& begin, const Instant& end, Clock& clock) noexcept {
    if (!begin.is_valid_ || !end.is_valid_) return {};
    const auto ticks_at = [&clock](const Instant& instant) {
      const std::uint64_t earlier_ticks = ticks_in(-instant.offset_ns_, clock).value();
      const std::uint64_t ticks = instant.ticks_ + ticks_in(instant.offset_ns_, clock).value();
      return ticks > earlier_ticks ? ticks - earlier_ticks : 0;
    };
    const std::uint64_t begin_ticks = ticks_at(begin);
    const std::uint64_t end_ticks = ticks_at(end);
    return end_ticks < begin_ticks ? GivenTimes{}
                                   : GivenTimes{begin_ticks, end_ticks - begin_ticks};
  }

  // Of any std::chrono clock.
  template <class TimePoint, class Chrono = typename TimePoint::clock>
  static GivenTimes between(const TimePoint& begin, const TimePoint& end, Clock& clock) noexcept {
    const Count ticks = ticks_in(Duration(end - begin).ns(), clock);
    const auto now = Chrono::now();
    const std::uint64_t now_ticks = clock.now();
    const std::uint64_t ago_ticks = ticks_in(Duration(now - begin).ns(), clock).value();
    const std::uint64_t ahead_ticks = ticks_in(Duration(begin - now).ns(), clock).value();
    return {now_ticks + ahead_ticks - (ago_ticks < now_ticks ? ago_ticks : now_ticks), ticks};
  }
};

// times_by(cursor) gives its GivenTimes.
template <PathKind Kind, class AnyRequest, class TimesBy>
void record_elsewhere(const HashedText& track, const AnyRequest& request,
                      TimesBy times_by) noexcept {
  Recorder* recorder = this_thread_recorder;
  recorder = may_record(recorder) ? attached(recorder) : nullptr;
  if (recorder == nullptr) return;
  recorder->work_on_cursor([&](Cursor& cursor) {
    SharedState& shared = cursor.shared();
    const auto [begin_ticks, ticks] = times_by(cursor);
    if (!ticks.has_value()) return shared.count(Incident::bad_duration);
    Node* node =
        cursor.find_off_stack<Kind>(request.name(), request.source(), shared.intern(track));
    cursor.record_off_stack(node, begin_ticks.value(), ticks.value(),
                            details_of(request.name(), request.declared(), shared));
  });
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// A child of the current scope. After the duration it takes what a scope does after its name.
template <class Name, class... Declared>
void record_duration([[maybe_unused]] const Name& name, [[maybe_unused]] Duration duration,
                     [[maybe_unused]] const Declared&... declared) {
  if constexpr (LAYERPROF_ENABLED) {
    const auto times_by = [duration](detail::Cursor& cursor) {
      const Count ticks = ticks_in(duration.ns(), cursor.shared().clock());
      return detail::GivenTimes{cursor.place_duration(ticks.value()), ticks};
    };
    detail::record_elsewhere<detail::PathKind::duration>(
        detail::hashed(detail::text_of("durations, end to end")),
        detail::request_anywhere(name, declared...), times_by);
  }
}

// The same for work that ran beside the current scope, shown on a track of that name. The times are
// two Instants, or two time points of a std::chrono clock.
template <class Track, class Name, class Time, class... Declared>
void record_interval([[maybe_unused]] const Track& track, [[maybe_unused]] const Name& name,
                     [[maybe_unused]] const Time& begin, [[maybe_unused]] const Time& end,
                     [[maybe_unused]] const Declared&... declared) {
  if constexpr (LAYERPROF_ENABLED) {
    const auto times_by = [&](detail::Cursor& cursor) {
      return detail::InstantAccess::between(begin, end, cursor.shared().clock());
    };
    const detail::HashedText track_name = detail::plain_name_form(track).spell();
    detail::record_elsewhere<detail::PathKind::interval>(
        track_name.text.size != 0 ? track_name : detail::unnamed(),
        detail::request_anywhere(name, declared...), times_by);
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END

// clang-format off

#define LAYERPROF_PASTE(a, b) a##b
#define LAYERPROF_JOIN(a, b) LAYERPROF_PASTE(a, b)
// MSVC's traditional preprocessor passes __VA_ARGS__ on as one argument unless it is scanned again.
#define LAYERPROF_RESCAN(tokens) tokens
#define LAYERPROF_TAKE_FIRST(first, ...) first
#define LAYERPROF_FIRST(...) LAYERPROF_RESCAN(LAYERPROF_TAKE_FIRST(__VA_ARGS__, ~))

// (the arguments after the first), which C++17 can give only by counting them.
#define LAYERPROF_TAKE_25TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, \
                            taken, ...) taken
#define LAYERPROF_PICK(none, some, ...) LAYERPROF_RESCAN(LAYERPROF_TAKE_25TH(__VA_ARGS__,          \
  some, some, some, some, some, some, some, some, some, some, some, some, some, some, some, some, \
  some, some, some, some, some, some, some, none, ~))
#define LAYERPROF_NO_REST(first) ()
#define LAYERPROF_SOME_REST(first, ...) (__VA_ARGS__)
#define LAYERPROF_REST(...) \
  LAYERPROF_RESCAN(LAYERPROF_PICK(LAYERPROF_NO_REST, LAYERPROF_SOME_REST, __VA_ARGS__)(__VA_ARGS__))

// Not __LINE__: a user's macro can put two scopes on one line.
#define LAYERPROF_UNIQUE LAYERPROF_JOIN(layerprof_object_, __COUNTER__)

#define LAYERPROF_SITE_OF(literal_hash) \
  ::layerprof::detail::Site<(literal_hash)>{{__FILE__, __LINE__}}
#define LAYERPROF_SITE(...) LAYERPROF_SITE_OF( \
  ::layerprof::detail::hash_if_literal(LAYERPROF_STRING(LAYERPROF_FIRST(__VA_ARGS__))))
#define LAYERPROF_REQUEST(...) \
  ::layerprof::detail::request(LAYERPROF_SITE(__VA_ARGS__), __VA_ARGS__)
#define LAYERPROF_SITE_FOR(constant_name) \
  LAYERPROF_SITE_OF(::layerprof::detail::hash_of(::layerprof::detail::text_of(constant_name)))
#define LAYERPROF_FUNCTION_REQUEST \
  ::layerprof::detail::request(LAYERPROF_SITE_FOR(__func__), __func__)

// Uses its arguments without evaluating them. sizeof cannot: it rejects lambdas in C++17.
#define LAYERPROF_DISCARD(...) \
  static_cast<void>(false && ::layerprof::detail::discard(__VA_ARGS__))

#if LAYERPROF_ENABLED

#define LAYERPROF_KEEPS(level) ((level) <= LAYERPROF_LEVEL)
#define LAYERPROF_SCOPE_IF(kept, request)                                       \
  [[maybe_unused]] ::layerprof::detail::ScopeIf<kept> LAYERPROF_UNIQUE = \
      (kept) ? ::layerprof::detail::ScopeIf<kept>(request) : ::layerprof::detail::ScopeIf<kept>()

// Times the rest of the block: (name), (name, cost) or (name, op, input shapes...).
#define LAYERPROF_SCOPE(...) \
  ::layerprof::detail::Scope LAYERPROF_UNIQUE(LAYERPROF_REQUEST(__VA_ARGS__))
// The same, named after the function.
#define LAYERPROF_FUNCTION() \
  ::layerprof::detail::Scope LAYERPROF_UNIQUE(LAYERPROF_FUNCTION_REQUEST)
// A scope that is also one iteration, for warm-up and sampling.
#define LAYERPROF_STEP(...) \
  ::layerprof::detail::Step LAYERPROF_UNIQUE(LAYERPROF_REQUEST(__VA_ARGS__))

// An expression: (layer, arguments...) calls the layer in a scope of its own spelling.
#define LAYERPROF_CALL(...) \
  LAYERPROF_CALL_SPELLED(LAYERPROF_STRING(LAYERPROF_FIRST(__VA_ARGS__)), __VA_ARGS__)
#define LAYERPROF_CALL_SPELLED(spelling, ...)                                                     \
  ::layerprof::detail::profiled(LAYERPROF_SITE_FOR(spelling), spelling, LAYERPROF_FIRST(__VA_ARGS__)) \
      LAYERPROF_REST(__VA_ARGS__)
// The same for any expression, such as layer.forward(x). `layer` only gives the cost.
#define LAYERPROF_CALL_AS(name, layer, ...)                       \
  ::layerprof::detail::call_as<LAYERPROF_IS_NOEXCEPT(__VA_ARGS__)>( \
      LAYERPROF_SITE(name), name, layer, [&]() -> decltype(auto) { return (__VA_ARGS__); })
// C++17 allows no lambda inside noexcept(), so there it could neither be asked nor be nested.
#if __cplusplus >= 202002L
#define LAYERPROF_IS_NOEXCEPT(...) noexcept(__VA_ARGS__)
#else
#define LAYERPROF_IS_NOEXCEPT(...) false
#endif

// The macro forms of the functions, which skip their arguments when profiling is off.
#define LAYERPROF_WRAP(name, ...) ::layerprof::wrap(name, __VA_ARGS__)
#define LAYERPROF_LABEL(...) ::layerprof::Label(__VA_ARGS__)
#define LAYERPROF_THREAD_NAME(...) ::layerprof::set_thread_name(__VA_ARGS__)
#define LAYERPROF_SET_RECORDING(...) ::layerprof::set_recording(__VA_ARGS__)
#define LAYERPROF_RESET() ::layerprof::reset()
#define LAYERPROF_BEGIN_KIND(kind, ...) \
  ::layerprof::detail::begin_any_span<::layerprof::detail::PathKind::kind>(LAYERPROF_REQUEST(__VA_ARGS__))
#define LAYERPROF_IF_ENABLED(call) call

// CONTEXT declares `id` as the current scope. ADOPT records the rest of the block under it, or under
// an async span.
#define LAYERPROF_CONTEXT(id) const ::layerprof::Context id = ::layerprof::current_context()
#define LAYERPROF_ADOPT(...) const ::layerprof::detail::Adoption LAYERPROF_UNIQUE{__VA_ARGS__}

#else

#define LAYERPROF_KEEPS(level) (false && (level) > 0)
#define LAYERPROF_SCOPE_IF(kept, request) LAYERPROF_DISCARD(kept, request)

#define LAYERPROF_SCOPE(...) LAYERPROF_DISCARD(LAYERPROF_REQUEST(__VA_ARGS__))
#define LAYERPROF_FUNCTION() static_cast<void>(0)
#define LAYERPROF_STEP(...) LAYERPROF_DISCARD(LAYERPROF_REQUEST(__VA_ARGS__))

#define LAYERPROF_CALL(...) (LAYERPROF_FIRST(__VA_ARGS__)) LAYERPROF_REST(__VA_ARGS__)
#define LAYERPROF_CALL_AS(name, layer, ...) (LAYERPROF_DISCARD(name, layer), (__VA_ARGS__))

#define LAYERPROF_WRAP(name, ...) ::layerprof::wrap( \
  true ? ::layerprof::detail::Blank{} : ::layerprof::detail::kept_name<false>(name), __VA_ARGS__)
#define LAYERPROF_LABEL(...) (LAYERPROF_DISCARD(__VA_ARGS__), ::layerprof::Label())
#define LAYERPROF_THREAD_NAME(...) LAYERPROF_DISCARD(__VA_ARGS__)
#define LAYERPROF_SET_RECORDING(...) LAYERPROF_DISCARD(__VA_ARGS__)
#define LAYERPROF_RESET() static_cast<void>(0)
#define LAYERPROF_BEGIN_KIND(kind, ...) (LAYERPROF_DISCARD(LAYERPROF_REQUEST(__VA_ARGS__)), ::std::uint32_t{0})
#define LAYERPROF_IF_ENABLED(call) (false ? (call) : static_cast<void>(0))

#define LAYERPROF_CONTEXT(id) [[maybe_unused]] constexpr ::layerprof::Context id
#define LAYERPROF_ADOPT(...) LAYERPROF_DISCARD(__VA_ARGS__)

#endif

#define LAYERPROF_BEGIN_SPAN(...) LAYERPROF_BEGIN_KIND(scope, __VA_ARGS__)
#define LAYERPROF_BEGIN_STEP(...) LAYERPROF_BEGIN_KIND(step, __VA_ARGS__)
#define LAYERPROF_BEGIN_ASYNC(...) LAYERPROF_BEGIN_KIND(async, __VA_ARGS__)
#define LAYERPROF_BEGIN_ASYNC_STEP(...) LAYERPROF_BEGIN_KIND(async_step, __VA_ARGS__)
#define LAYERPROF_END_SPAN(...) LAYERPROF_IF_ENABLED(::layerprof::end_span(__VA_ARGS__))
#define LAYERPROF_DESCRIBE(...) LAYERPROF_IF_ENABLED(::layerprof::describe(__VA_ARGS__))
#define LAYERPROF_ITEMS(...) LAYERPROF_DESCRIBE(::layerprof::Details().items(__VA_ARGS__))
#define LAYERPROF_RECORD_DURATION(...) LAYERPROF_IF_ENABLED(::layerprof::record_duration(__VA_ARGS__))
#define LAYERPROF_RECORD_INTERVAL(...) LAYERPROF_IF_ENABLED(::layerprof::record_interval(__VA_ARGS__))
#define LAYERPROF_RECORD_ALLOCATION(...) LAYERPROF_IF_ENABLED(::layerprof::record_allocation(__VA_ARGS__))
#define LAYERPROF_RECORD_FREE(...) LAYERPROF_IF_ENABLED(::layerprof::record_free(__VA_ARGS__))
#define LAYERPROF_RECORD_ALLOCATED_BYTES(...) \
  LAYERPROF_IF_ENABLED(::layerprof::record_allocated_bytes(__VA_ARGS__))
#define LAYERPROF_RECORD_FREED_BYTES(...) LAYERPROF_IF_ENABLED(::layerprof::record_freed_bytes(__VA_ARGS__))

// The _AT forms are compiled only up to LAYERPROF_LEVEL.
#define LAYERPROF_SCOPE_AT(level, ...) \
  LAYERPROF_SCOPE_IF(LAYERPROF_KEEPS(level), LAYERPROF_REQUEST(__VA_ARGS__))
#define LAYERPROF_FUNCTION_AT(level) \
  LAYERPROF_SCOPE_IF(LAYERPROF_KEEPS(level), LAYERPROF_FUNCTION_REQUEST)
#define LAYERPROF_COUNTER_AT(level, ...)                                                  \
  (LAYERPROF_KEEPS(level) ? ::layerprof::detail::sample_counter<LAYERPROF_KEEPS(level)>(  \
                                LAYERPROF_SITE(__VA_ARGS__), __VA_ARGS__)                 \
                          : static_cast<void>(0))
#define LAYERPROF_SEQUENCE_AT(level, id) \
  [[maybe_unused]] ::layerprof::detail::ScopeIf<LAYERPROF_KEEPS(level)> id

// A value over time: (name, value).
#define LAYERPROF_COUNTER(...) LAYERPROF_COUNTER_AT(1, __VA_ARGS__)

// Consecutive layers without braces. NEXT ends the last one and begins the next on one reading of
// the clock, and the end of the sequence's block ends the final one.
#define LAYERPROF_SEQUENCE(id) LAYERPROF_SEQUENCE_AT(1, id)
#define LAYERPROF_NEXT(id, ...)                                                         \
  (::layerprof::detail::is_kept<decltype(id)> ? (id).next(LAYERPROF_REQUEST(__VA_ARGS__)) \
                                              : static_cast<void>(0))

// clang-format on

// ---- layerprof/cuda_macros.hpp
// The CUDA macros, and what the others become in device code. scope.hpp includes this last.

// clang-format off

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define LAYERPROF_STREAM_OF(stream) ::layerprof::detail::stream_or(stream, cudaStreamPerThread)
#else
#define LAYERPROF_STREAM_OF(stream) ::layerprof::detail::stream_or(stream, cudaStreamLegacy)
#endif

#if LAYERPROF_CUDA && LAYERPROF_ENABLED

// A scope that also times what the rest of the block puts on a stream: (stream, name, ...).
#define LAYERPROF_CUDA_SCOPE(stream, ...)             \
  ::layerprof::detail::StreamScope LAYERPROF_UNIQUE( \
      LAYERPROF_STREAM_OF(stream), LAYERPROF_REQUEST(__VA_ARGS__))

// CALL and WRAP for a layer that runs on a stream.
#define LAYERPROF_CUDA_CALL(stream, ...) LAYERPROF_CUDA_CALL_SPELLED( \
  stream, LAYERPROF_STRING(LAYERPROF_FIRST(__VA_ARGS__)), __VA_ARGS__)
#define LAYERPROF_CUDA_CALL_SPELLED(stream, spelling, ...)                                       \
  ::layerprof::detail::profiled(                                                                 \
      ::layerprof::detail::on_stream(LAYERPROF_STREAM_OF(stream), LAYERPROF_SITE_FOR(spelling)), \
      spelling, LAYERPROF_FIRST(__VA_ARGS__)) LAYERPROF_REST(__VA_ARGS__)
#define LAYERPROF_CUDA_WRAP(stream, name, ...) ::layerprof::detail::wrap_at<true>( \
  ::layerprof::detail::on_stream(LAYERPROF_STREAM_OF(stream), LAYERPROF_SITE_OF(0)), name, __VA_ARGS__)

// Expressions: cudaMemcpyAsync, and cudaGraphLaunch of (graph) or (graph, layers), each in a scope.
#define LAYERPROF_CUDA_COPY(stream, name, destination, source, size_bytes) \
  ::layerprof::detail::copy_async(LAYERPROF_STREAM_OF(stream), LAYERPROF_SITE(name), name, destination, source, size_bytes)
#define LAYERPROF_CUDA_GRAPH_LAUNCH(stream, name, ...) \
  ::layerprof::detail::launch_graph(LAYERPROF_STREAM_OF(stream), LAYERPROF_SITE(name), name, __VA_ARGS__)

// For the rest of the block, the CUDA scopes that `stream` captures become layers of its graph.
#define LAYERPROF_CUDA_CAPTURE(stream, layers)                 \
  const ::layerprof::detail::GraphCapture<> LAYERPROF_UNIQUE( \
      LAYERPROF_STREAM_OF(stream), layers, {__FILE__, __LINE__})

#define LAYERPROF_CUDA_FLUSH() ::layerprof::cuda_flush()

// Expressions: cudaMalloc and cudaFree, recorded in the pool "device".
#define LAYERPROF_CUDA_MALLOC(address, size_bytes) ::layerprof::detail::allocate_on_device(address, size_bytes)
#define LAYERPROF_CUDA_FREE(address) ::layerprof::detail::free_on_device(address)

#else

// Without CUDA these time the host, so that one source builds either way.
#define LAYERPROF_CUDA_SCOPE(stream, ...) LAYERPROF_DISCARD(stream); LAYERPROF_SCOPE(__VA_ARGS__)
#define LAYERPROF_CUDA_CALL(stream, ...) (LAYERPROF_DISCARD(stream), LAYERPROF_CALL(__VA_ARGS__))
#if LAYERPROF_CUDA
#define LAYERPROF_CUDA_WRAP(stream, name, ...) ::layerprof::detail::wrap_at<false>(                  \
  ::layerprof::detail::on_stream((LAYERPROF_DISCARD(stream), nullptr), LAYERPROF_SITE_OF(0)),       \
  true ? ::layerprof::detail::Blank{} : ::layerprof::detail::kept_name<false>(name), __VA_ARGS__)
#else
#define LAYERPROF_CUDA_WRAP(stream, ...) (LAYERPROF_DISCARD(stream), LAYERPROF_WRAP(__VA_ARGS__))
#endif

#define LAYERPROF_CUDA_COPY(stream, name, destination, source, size_bytes) \
  (LAYERPROF_DISCARD(name), cudaMemcpyAsync(destination, source, size_bytes, cudaMemcpyDefault, stream))
#define LAYERPROF_CUDA_GRAPH_LAUNCH(stream, name, ...) \
  (LAYERPROF_DISCARD(name, __VA_ARGS__), cudaGraphLaunch(LAYERPROF_FIRST(__VA_ARGS__), stream))
#define LAYERPROF_CUDA_CAPTURE(stream, layers) LAYERPROF_DISCARD(stream, layers)
#define LAYERPROF_CUDA_FLUSH() static_cast<void>(0)
#define LAYERPROF_CUDA_MALLOC(address, size_bytes) cudaMalloc(reinterpret_cast<void**>(address), size_bytes)
#define LAYERPROF_CUDA_FREE(address) cudaFree(address)

#endif

// nvcc compiles a file once more for each architecture. These can stand in device code, so in those
// passes they must call nothing of the host's.
#ifdef __CUDA_ARCH__

#undef LAYERPROF_SCOPE
#undef LAYERPROF_SCOPE_AT
#undef LAYERPROF_FUNCTION
#undef LAYERPROF_FUNCTION_AT
#undef LAYERPROF_SEQUENCE_AT
#undef LAYERPROF_NEXT

// Unlike sizeof, this counts as a use of its variables, and takes lambdas.
#define LAYERPROF_MENTION(...) \
  if constexpr (false) ::layerprof::detail::request(::layerprof::detail::Site<0>{}, __VA_ARGS__); \
  else static_cast<void>(0)

#if LAYERPROF_ENABLED && LAYERPROF_CUDA_KERNEL_SCOPES
#define LAYERPROF_WARP_SCOPE_IF(level) [[maybe_unused]] \
  ::std::conditional_t<LAYERPROF_KEEPS(level), ::layerprof::detail::WarpScope, ::layerprof::detail::NoWarpScope>
#define LAYERPROF_SCOPE_AT(level, ...)                                                             \
  LAYERPROF_WARP_SCOPE_IF(level) LAYERPROF_UNIQUE(LAYERPROF_STRING(LAYERPROF_FIRST(__VA_ARGS__))); \
  LAYERPROF_MENTION(__VA_ARGS__)
#define LAYERPROF_FUNCTION_AT(level) LAYERPROF_WARP_SCOPE_IF(level) LAYERPROF_UNIQUE(__func__)
#define LAYERPROF_SEQUENCE_AT(level, id) LAYERPROF_WARP_SCOPE_IF(level) id
#define LAYERPROF_NEXT(id, ...)                                   \
  do {                                                            \
    (id).next(LAYERPROF_STRING(LAYERPROF_FIRST(__VA_ARGS__)));    \
    LAYERPROF_MENTION(__VA_ARGS__);                               \
  } while (false)
#define LAYERPROF_KEEP(...) ::layerprof::detail::keep_values(__VA_ARGS__)
#else
#define LAYERPROF_SCOPE_AT(level, ...) LAYERPROF_MENTION(__VA_ARGS__)
#define LAYERPROF_FUNCTION_AT(level) static_cast<void>(0)
#define LAYERPROF_SEQUENCE_AT(level, id) static_cast<void>(0)
#define LAYERPROF_NEXT(id, ...) LAYERPROF_MENTION(__VA_ARGS__)
#endif

#define LAYERPROF_SCOPE(...) LAYERPROF_SCOPE_AT(1, __VA_ARGS__)
#define LAYERPROF_FUNCTION() LAYERPROF_FUNCTION_AT(1)

#endif

// In a kernel, holds the work on these variables on its side of a scope's begin or end.
#ifndef LAYERPROF_KEEP
#define LAYERPROF_KEEP(...) static_cast<void>(0)
#endif

// clang-format on
// ---- layerprof/short_macros.h
// PROFILE_X for each LAYERPROF_X. A name that the host has already defined is left alone.
// C and C++ share this file.

#if LAYERPROF_SHORT_MACROS

// clang-format off
#define LAYERPROF_TAKEN(name)                                                      \
  "layerprof: PROFILE_" name " is already defined, so write LAYERPROF_" name ". " \
  "LAYERPROF_SHORT_MACROS=0 silences this."
// clang-format on

#ifdef PROFILE_SCOPE
#pragma message(LAYERPROF_TAKEN("SCOPE"))
#else
#define PROFILE_SCOPE LAYERPROF_SCOPE
#endif

#ifdef PROFILE_SCOPE_AT
#pragma message(LAYERPROF_TAKEN("SCOPE_AT"))
#else
#define PROFILE_SCOPE_AT LAYERPROF_SCOPE_AT
#endif

#ifdef PROFILE_FUNCTION
#pragma message(LAYERPROF_TAKEN("FUNCTION"))
#else
#define PROFILE_FUNCTION LAYERPROF_FUNCTION
#endif

#ifdef PROFILE_FUNCTION_AT
#pragma message(LAYERPROF_TAKEN("FUNCTION_AT"))
#else
#define PROFILE_FUNCTION_AT LAYERPROF_FUNCTION_AT
#endif

#ifdef PROFILE_STEP
#pragma message(LAYERPROF_TAKEN("STEP"))
#else
#define PROFILE_STEP LAYERPROF_STEP
#endif

#ifdef PROFILE_SEQUENCE
#pragma message(LAYERPROF_TAKEN("SEQUENCE"))
#else
#define PROFILE_SEQUENCE LAYERPROF_SEQUENCE
#endif

#ifdef PROFILE_SEQUENCE_AT
#pragma message(LAYERPROF_TAKEN("SEQUENCE_AT"))
#else
#define PROFILE_SEQUENCE_AT LAYERPROF_SEQUENCE_AT
#endif

#ifdef PROFILE_NEXT
#pragma message(LAYERPROF_TAKEN("NEXT"))
#else
#define PROFILE_NEXT LAYERPROF_NEXT
#endif

#ifdef PROFILE_COUNTER
#pragma message(LAYERPROF_TAKEN("COUNTER"))
#else
#define PROFILE_COUNTER LAYERPROF_COUNTER
#endif

#ifdef PROFILE_COUNTER_AT
#pragma message(LAYERPROF_TAKEN("COUNTER_AT"))
#else
#define PROFILE_COUNTER_AT LAYERPROF_COUNTER_AT
#endif

#ifdef PROFILE_CALL
#pragma message(LAYERPROF_TAKEN("CALL"))
#else
#define PROFILE_CALL LAYERPROF_CALL
#endif

#ifdef PROFILE_CALL_AS
#pragma message(LAYERPROF_TAKEN("CALL_AS"))
#else
#define PROFILE_CALL_AS LAYERPROF_CALL_AS
#endif

#ifdef PROFILE_WRAP
#pragma message(LAYERPROF_TAKEN("WRAP"))
#else
#define PROFILE_WRAP LAYERPROF_WRAP
#endif

#ifdef PROFILE_LABEL
#pragma message(LAYERPROF_TAKEN("LABEL"))
#else
#define PROFILE_LABEL LAYERPROF_LABEL
#endif

#ifdef PROFILE_THREAD_NAME
#pragma message(LAYERPROF_TAKEN("THREAD_NAME"))
#else
#define PROFILE_THREAD_NAME LAYERPROF_THREAD_NAME
#endif

#ifdef PROFILE_SET_RECORDING
#pragma message(LAYERPROF_TAKEN("SET_RECORDING"))
#else
#define PROFILE_SET_RECORDING LAYERPROF_SET_RECORDING
#endif

#ifdef PROFILE_RESET
#pragma message(LAYERPROF_TAKEN("RESET"))
#else
#define PROFILE_RESET LAYERPROF_RESET
#endif

#ifdef PROFILE_FLUSH_TRACE
#pragma message(LAYERPROF_TAKEN("FLUSH_TRACE"))
#else
#define PROFILE_FLUSH_TRACE LAYERPROF_FLUSH_TRACE
#endif

#ifdef PROFILE_SESSION
#pragma message(LAYERPROF_TAKEN("SESSION"))
#else
#define PROFILE_SESSION LAYERPROF_SESSION
#endif

#ifdef PROFILE_BEGIN_SPAN
#pragma message(LAYERPROF_TAKEN("BEGIN_SPAN"))
#else
#define PROFILE_BEGIN_SPAN LAYERPROF_BEGIN_SPAN
#endif

#ifdef PROFILE_BEGIN_STEP
#pragma message(LAYERPROF_TAKEN("BEGIN_STEP"))
#else
#define PROFILE_BEGIN_STEP LAYERPROF_BEGIN_STEP
#endif

#ifdef PROFILE_BEGIN_ASYNC
#pragma message(LAYERPROF_TAKEN("BEGIN_ASYNC"))
#else
#define PROFILE_BEGIN_ASYNC LAYERPROF_BEGIN_ASYNC
#endif

#ifdef PROFILE_BEGIN_ASYNC_STEP
#pragma message(LAYERPROF_TAKEN("BEGIN_ASYNC_STEP"))
#else
#define PROFILE_BEGIN_ASYNC_STEP LAYERPROF_BEGIN_ASYNC_STEP
#endif

#ifdef PROFILE_END_SPAN
#pragma message(LAYERPROF_TAKEN("END_SPAN"))
#else
#define PROFILE_END_SPAN LAYERPROF_END_SPAN
#endif

#ifdef PROFILE_DESCRIBE
#pragma message(LAYERPROF_TAKEN("DESCRIBE"))
#else
#define PROFILE_DESCRIBE LAYERPROF_DESCRIBE
#endif

#ifdef PROFILE_ITEMS
#pragma message(LAYERPROF_TAKEN("ITEMS"))
#else
#define PROFILE_ITEMS LAYERPROF_ITEMS
#endif

#ifdef PROFILE_RECORD_DURATION
#pragma message(LAYERPROF_TAKEN("RECORD_DURATION"))
#else
#define PROFILE_RECORD_DURATION LAYERPROF_RECORD_DURATION
#endif

#ifdef PROFILE_RECORD_INTERVAL
#pragma message(LAYERPROF_TAKEN("RECORD_INTERVAL"))
#else
#define PROFILE_RECORD_INTERVAL LAYERPROF_RECORD_INTERVAL
#endif

#ifdef PROFILE_CONTEXT
#pragma message(LAYERPROF_TAKEN("CONTEXT"))
#else
#define PROFILE_CONTEXT LAYERPROF_CONTEXT
#endif

#ifdef PROFILE_ADOPT
#pragma message(LAYERPROF_TAKEN("ADOPT"))
#else
#define PROFILE_ADOPT LAYERPROF_ADOPT
#endif

#ifdef PROFILE_RECORD_ALLOCATION
#pragma message(LAYERPROF_TAKEN("RECORD_ALLOCATION"))
#else
#define PROFILE_RECORD_ALLOCATION LAYERPROF_RECORD_ALLOCATION
#endif

#ifdef PROFILE_RECORD_FREE
#pragma message(LAYERPROF_TAKEN("RECORD_FREE"))
#else
#define PROFILE_RECORD_FREE LAYERPROF_RECORD_FREE
#endif

#ifdef PROFILE_RECORD_ALLOCATED_BYTES
#pragma message(LAYERPROF_TAKEN("RECORD_ALLOCATED_BYTES"))
#else
#define PROFILE_RECORD_ALLOCATED_BYTES LAYERPROF_RECORD_ALLOCATED_BYTES
#endif

#ifdef PROFILE_RECORD_FREED_BYTES
#pragma message(LAYERPROF_TAKEN("RECORD_FREED_BYTES"))
#else
#define PROFILE_RECORD_FREED_BYTES LAYERPROF_RECORD_FREED_BYTES
#endif

#ifdef PROFILE_GLOBAL_NEW
#pragma message(LAYERPROF_TAKEN("GLOBAL_NEW"))
#else
#define PROFILE_GLOBAL_NEW LAYERPROF_GLOBAL_NEW
#endif

#ifdef PROFILE_CUDA_MALLOC
#pragma message(LAYERPROF_TAKEN("CUDA_MALLOC"))
#else
#define PROFILE_CUDA_MALLOC LAYERPROF_CUDA_MALLOC
#endif

#ifdef PROFILE_CUDA_FREE
#pragma message(LAYERPROF_TAKEN("CUDA_FREE"))
#else
#define PROFILE_CUDA_FREE LAYERPROF_CUDA_FREE
#endif

#ifdef PROFILE_CUDA_SCOPE
#pragma message(LAYERPROF_TAKEN("CUDA_SCOPE"))
#else
#define PROFILE_CUDA_SCOPE LAYERPROF_CUDA_SCOPE
#endif

#ifdef PROFILE_CUDA_CALL
#pragma message(LAYERPROF_TAKEN("CUDA_CALL"))
#else
#define PROFILE_CUDA_CALL LAYERPROF_CUDA_CALL
#endif

#ifdef PROFILE_CUDA_WRAP
#pragma message(LAYERPROF_TAKEN("CUDA_WRAP"))
#else
#define PROFILE_CUDA_WRAP LAYERPROF_CUDA_WRAP
#endif

#ifdef PROFILE_CUDA_COPY
#pragma message(LAYERPROF_TAKEN("CUDA_COPY"))
#else
#define PROFILE_CUDA_COPY LAYERPROF_CUDA_COPY
#endif

#ifdef PROFILE_CUDA_CAPTURE
#pragma message(LAYERPROF_TAKEN("CUDA_CAPTURE"))
#else
#define PROFILE_CUDA_CAPTURE LAYERPROF_CUDA_CAPTURE
#endif

#ifdef PROFILE_CUDA_GRAPH_LAUNCH
#pragma message(LAYERPROF_TAKEN("CUDA_GRAPH_LAUNCH"))
#else
#define PROFILE_CUDA_GRAPH_LAUNCH LAYERPROF_CUDA_GRAPH_LAUNCH
#endif

#ifdef PROFILE_CUDA_FLUSH
#pragma message(LAYERPROF_TAKEN("CUDA_FLUSH"))
#else
#define PROFILE_CUDA_FLUSH LAYERPROF_CUDA_FLUSH
#endif

#ifdef PROFILE_KEEP
#pragma message(LAYERPROF_TAKEN("KEEP"))
#else
#define PROFILE_KEEP LAYERPROF_KEEP
#endif

#ifndef __cplusplus

#ifdef PROFILE_SCOPE_INDEXED
#pragma message(LAYERPROF_TAKEN("SCOPE_INDEXED"))
#else
#define PROFILE_SCOPE_INDEXED LAYERPROF_SCOPE_INDEXED
#endif

#ifdef PROFILE_BEGIN_SPAN_INDEXED
#pragma message(LAYERPROF_TAKEN("BEGIN_SPAN_INDEXED"))
#else
#define PROFILE_BEGIN_SPAN_INDEXED LAYERPROF_BEGIN_SPAN_INDEXED
#endif

#ifdef PROFILE_NEXT_INDEXED
#pragma message(LAYERPROF_TAKEN("NEXT_INDEXED"))
#else
#define PROFILE_NEXT_INDEXED LAYERPROF_NEXT_INDEXED
#endif

#ifdef PROFILE_RECORD_DURATION_NS
#pragma message(LAYERPROF_TAKEN("RECORD_DURATION_NS"))
#else
#define PROFILE_RECORD_DURATION_NS LAYERPROF_RECORD_DURATION_NS
#endif

#ifdef PROFILE_SPAN_CONTEXT
#pragma message(LAYERPROF_TAKEN("SPAN_CONTEXT"))
#else
#define PROFILE_SPAN_CONTEXT LAYERPROF_SPAN_CONTEXT
#endif

#ifdef PROFILE_BEGIN_ADOPT
#pragma message(LAYERPROF_TAKEN("BEGIN_ADOPT"))
#else
#define PROFILE_BEGIN_ADOPT LAYERPROF_BEGIN_ADOPT
#endif

#ifdef PROFILE_END_ADOPT
#pragma message(LAYERPROF_TAKEN("END_ADOPT"))
#else
#define PROFILE_END_ADOPT LAYERPROF_END_ADOPT
#endif

#ifdef PROFILE_END_SEQUENCE
#pragma message(LAYERPROF_TAKEN("END_SEQUENCE"))
#else
#define PROFILE_END_SEQUENCE LAYERPROF_END_SEQUENCE
#endif

#ifdef PROFILE_END_SESSION
#pragma message(LAYERPROF_TAKEN("END_SESSION"))
#else
#define PROFILE_END_SESSION LAYERPROF_END_SESSION
#endif

#endif

#endif

#if !LAYERPROF_BARE_METAL
// ---- layerprof/allocators.hpp
// Ready sources for the memory columns: an allocator for containers, and the global new and delete.

#include <cstdlib>
#include <new>
#include <vector>  // for std::allocator_traits, at a fraction of the compile time of <memory>

// ---- layerprof/platform/completes.hpp
// Exceptions, in builds with and without them.

#include <cstdlib>
#include <new>

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Runs work() where a host must not see an exception, as in a destructor. False if it threw, which
// only running out of memory makes it do.
template <class Work>
bool completes(Work work) noexcept {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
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
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  throw std::bad_alloc();
#else
  std::abort();
#endif
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/own_memory.hpp
// Keeps what reports allocate out of the profile, where the global new is recorded.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class HiddenFromGlobalNew {
 public:
  explicit HiddenFromGlobalNew(Recorder* recorder) noexcept : recorder_(recorder) {
    if (recorder_ != nullptr) ++recorder_->hidden_from_new_depth;
  }
  ~HiddenFromGlobalNew() {
    if (recorder_ != nullptr) --recorder_->hidden_from_new_depth;
  }
  HiddenFromGlobalNew(const HiddenFromGlobalNew&) = delete;
  HiddenFromGlobalNew& operator=(const HiddenFromGlobalNew&) = delete;

 private:
  Recorder* const recorder_;
};

// For the length of a report. It creates no registry, so it suits files with profiling off too.
LAYERPROF_LAZY
HiddenFromGlobalNew own_memory() noexcept {
  auto* registry = static_cast<Registry*>(find_process_pointer());
  const bool is_needed = registry != nullptr && registry->follows_global_new().load_relaxed();
  return HiddenFromGlobalNew(is_needed ? registry->recorder_for(this_thread_identity()) : nullptr);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

// Records what another allocator hands out: std::vector<float, Allocator<float>>
// x(Allocator<float>("kv")). By default the pool is "host".
template <class T, class Base = std::allocator<T>>
class Allocator {
  using Traits = std::allocator_traits<Base>;
  // The pool goes with the memory wherever the base allows that.
  template <class BaseTravels>
  using Travels = std::bool_constant<BaseTravels::value || Traits::is_always_equal::value>;

 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  using value_type = T;
  using pointer = typename Traits::pointer;
  using propagate_on_container_copy_assignment =
      typename Traits::propagate_on_container_copy_assignment;
  using propagate_on_container_move_assignment =
      Travels<typename Traits::propagate_on_container_move_assignment>;
  using propagate_on_container_swap = Travels<typename Traits::propagate_on_container_swap>;
  template <class Other>
  struct rebind {
    using other = Allocator<Other, typename Traits::template rebind_alloc<Other>>;
  };
  // NOLINTEND(readability-identifier-naming)

  template <bool Enabled = LAYERPROF_ENABLED>
  Allocator() : pool_(detail::label_of<Enabled>("host")) {}

  template <class Name, bool Enabled = LAYERPROF_ENABLED,
            class = std::enable_if_t<!std::is_base_of_v<Allocator, Name>>>
  explicit Allocator(const Name& pool, const Base& base = Base())
      : base_(base), pool_(detail::label_of<Enabled>(pool)) {}

  template <class Other, class OtherBase>
  Allocator(const Allocator<Other, OtherBase>& other) noexcept
      : base_(other.base_), pool_(other.pool_) {}

  pointer allocate(std::size_t count) {
    if (!is_recorded()) return Traits::allocate(base_, count);
    const detail::HiddenFromGlobalNew counted_once(detail::attach_this_thread());
    pointer memory = Traits::allocate(base_, count);
    if (const auto pool = detail::pool_named(pool_)) pool.allocate(count * sizeof(T));
    return memory;
  }

  void deallocate(pointer memory, std::size_t count) noexcept {
    if (is_recorded()) {
      if (const auto pool = detail::pool_named(pool_)) pool.free(count * sizeof(T));
    }
    Traits::deallocate(base_, memory, count);
  }

  template <class Object, class... Arguments>
  void construct(Object* object, Arguments&&... arguments) {
    Traits::construct(base_, object, static_cast<Arguments&&>(arguments)...);
  }
  template <class Object>
  void destroy(Object* object) {
    Traits::destroy(base_, object);
  }
  std::size_t max_size() const noexcept { return Traits::max_size(base_); }
  Allocator select_on_container_copy_construction() const {
    return Allocator(pool_, Traits::select_on_container_copy_construction(base_));
  }

  // Memory has to go back to the pool that it came from.
  template <class Other, class OtherBase>
  bool operator==(const Allocator<Other, OtherBase>& other) const noexcept {
    return base_ == other.base_ && name() == other.name();
  }
  template <class Other, class OtherBase>
  bool operator!=(const Allocator<Other, OtherBase>& other) const noexcept {
    return !(*this == other);
  }

 private:
  template <class Other, class OtherBase>
  friend class Allocator;

  const detail::Name* name() const noexcept { return name_form(detail::Preferred{}, pool_).name; }
  // Not if it was made in a file with profiling off.
  bool is_recorded() const noexcept { return name() != nullptr; }

  Base base_;
  Label pool_;
};

namespace detail {

LAYERPROF_LAZY
void* try_allocate(std::size_t size_bytes, std::size_t alignment) noexcept {
  if (size_bytes == 0) size_bytes = 1;
  if (alignment == 0) return std::malloc(size_bytes);
  const std::size_t padded_bytes = (size_bytes + alignment - 1) / alignment * alignment;
  return padded_bytes < size_bytes ? nullptr : std::aligned_alloc(alignment, padded_bytes);
}

constexpr HashedText host_pool() noexcept { return hashed(text_of("host")); }

LAYERPROF_LAZY
void* recorded(void* memory, std::size_t size_bytes) noexcept {
  constexpr HashedText host = host_pool();
  const PoolAccess<Lazy> pool(host);
  if (pool && pool.wants_global_new()) pool.allocate(memory, size_bytes);
  return memory;
}

// Tells reports to hide their own memory.
LAYERPROF_LAZY
bool follow_global_new() noexcept {
  Registry* registry = process_registry();
  if (registry != nullptr) registry->follows_global_new().store_relaxed(true);
  return registry != nullptr;
}

// As the standard library's does. An alignment of 0 is the default one.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void* global_new(std::size_t size_bytes, std::size_t alignment) {
  void* memory = try_allocate(size_bytes, alignment);
  for (; memory == nullptr; memory = try_allocate(size_bytes, alignment)) {
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw_bad_alloc();
    handler();
  }
  return recorded(memory, size_bytes);
}

LAYERPROF_LAZY
void* global_new_or_null(std::size_t size_bytes, std::size_t alignment) noexcept {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  void* memory = nullptr;
  completes([&] { memory = global_new(size_bytes, alignment); });
  return memory;
#else
  return recorded(try_allocate(size_bytes, alignment), size_bytes);
#endif
}

// What it does not know is the profiler's own, or an Allocator's.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void global_delete(void* memory) noexcept {
  constexpr HashedText host = host_pool();
  if (const PoolAccess<Lazy> pool(host); pool) pool.free_at(memory);
  std::free(memory);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

// clang-format off

// In one source file of the program, at global scope: records new and delete in the pool "host".
// It has every form, since those of a sanitizer or another malloc do not call one another.
#if LAYERPROF_ENABLED
#define LAYERPROF_GLOBAL_NEW()                \
  LAYERPROF_DEFINE_OPERATORS(new, delete)     \
  LAYERPROF_DEFINE_OPERATORS(new[], delete[]) \
  static const bool layerprof_follows_new = ::layerprof::detail::follow_global_new()

#define LAYERPROF_DEFINE_OPERATORS(allocate, free)                                                \
  void* operator allocate(std::size_t size) { return ::layerprof::detail::global_new(size, 0); }  \
  void* operator allocate(std::size_t size, std::align_val_t alignment) {                         \
    return ::layerprof::detail::global_new(size, static_cast<std::size_t>(alignment));            \
  }                                                                                               \
  void* operator allocate(std::size_t size, const std::nothrow_t&) noexcept {                     \
    return ::layerprof::detail::global_new_or_null(size, 0);                                      \
  }                                                                                               \
  void* operator allocate(std::size_t size, std::align_val_t alignment,                           \
                          const std::nothrow_t&) noexcept {                                       \
    return ::layerprof::detail::global_new_or_null(size, static_cast<std::size_t>(alignment));    \
  }                                                                                               \
  LAYERPROF_DEFINE_DELETE(free, void* memory)                                                     \
  LAYERPROF_DEFINE_DELETE(free, void* memory, std::size_t)                                        \
  LAYERPROF_DEFINE_DELETE(free, void* memory, const std::nothrow_t&)                              \
  LAYERPROF_DEFINE_DELETE(free, void* memory, std::align_val_t)                                   \
  LAYERPROF_DEFINE_DELETE(free, void* memory, std::size_t, std::align_val_t)                      \
  LAYERPROF_DEFINE_DELETE(free, void* memory, std::align_val_t, const std::nothrow_t&)
#define LAYERPROF_DEFINE_DELETE(free, ...) \
  void operator free(__VA_ARGS__) noexcept { ::layerprof::detail::global_delete(memory); }
#else
#define LAYERPROF_GLOBAL_NEW() static_assert(true, "This takes the semicolon.")
#endif

// clang-format on
// ---- layerprof/collect/capture.hpp
// Capture: the figures and trace of one interval, as the difference of two readings.

// ---- layerprof/collect/snapshot.hpp
// Copies the live recorders into a Profile.

// ---- layerprof/collect/devices.hpp
// Has the accelerators hand in their times, and copies their figures.

// ---- layerprof/collect/profile.hpp
// Profile: what was recorded, as a plain value.

#include <string>
#include <utility>

// ---- layerprof/collect/records.hpp
// What a reader finds in a recorder. String is Text during a walk, and std::string in a Profile.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A line of the timeline.
template <class String>
struct TrackRecord : TrackSpec {
  std::uint32_t id = 0;  // unique in the process, from 1
  String name{};         // empty if the thread has none
  std::int64_t name_index = no_index;
};

template <class String>
struct PathRecord {
  std::uint32_t id = 0;         // unique in its track, and the same in every snapshot
  std::uint32_t parent_id = 0;  // 0 at the top
  PathKind kind = PathKind::scope;
  String name{};
  std::int64_t index = no_index;
  String op{};
  String file{};
  std::uint32_t line = 0;
  bool is_open = false;
  std::uint64_t open_since_ticks = not_open;  // stays not_open if a reset forgot the open call
  std::uint64_t nested_calls = 0;
  CounterValues counter;
  String track{};  // of an interval
  TeamFigures team{};
};

// One step down to the row that a path stands for.
template <class String>
struct PlaceRecord {
  String name{};
  std::int64_t index = no_index;
  PathKind kind = PathKind::scope;
};

struct PoolRecord {
  std::uint32_t pool = 0;  // its position among the profile's
  std::uint64_t allocated_bytes = 0;
  std::uint64_t freed_bytes = 0;
  std::uint64_t allocations = 0;
  std::uint64_t peak_bytes = 0;
};

template <class String>
struct VariantRecord {
  std::uint32_t id = 0;    // unique in its track; events refer to it
  bool is_merged = false;  // stands for all the arguments past the kept ones
  Times times;
  Cost call_cost;   // unknown if merged
  Cost total_cost;  // over the finished calls; params once
  Shape output = Shape::unknown();
  Shape inputs[max_shown_inputs];
  std::size_t input_count = 0;
  Count call_items;  // unknown if merged
  Count total_items;
  String op{};
  String kernel{};
  String problem{};
  String attributes{};
  std::uint64_t weights_identity = 0;  // 0 if there is none
};

struct BucketRecord {
  std::uint32_t bucket = 0;
  std::uint64_t calls = 0;
};

// Of a first call that an interval has no record of.
constexpr std::uint64_t unknown_ticks = UINT64_MAX;

inline void add_times(Times& sum, const Times& more) noexcept {
  if (more.calls == 0) return;
  if (sum.calls == 0 || more.first_begin_ticks < sum.first_begin_ticks) {
    sum.first_begin_ticks = more.first_begin_ticks;
    sum.first_ticks = more.first_ticks;
  }
  if (sum.calls == 0 || more.min_ticks < sum.min_ticks) sum.min_ticks = more.min_ticks;
  if (more.max_ticks > sum.max_ticks) sum.max_ticks = more.max_ticks;
  sum.calls += more.calls;
  sum.total_ticks += more.total_ticks;
  sum.self_ticks += more.self_ticks;
  sum.squared_ticks += more.squared_ticks;
}

constexpr Cost cost_of_calls(const Cost& call, std::uint64_t calls) noexcept {
  return {call.macs * calls, call.other_ops * calls, call.bytes * calls, call.params};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/device_figures.hpp
// What is known of an accelerator as a whole. Its calls are on tracks, like any others.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// 0 is unknown.
struct DeviceProperties {
  std::uint32_t index = 0;
  std::uint32_t multiprocessors = 0;
  std::uint32_t capability_major = 0;
  std::uint32_t capability_minor = 0;
  std::uint32_t driver_version = 0;  // 1000 * major + 10 * minor
  std::uint32_t runtime_version = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t peak_bytes_per_s = 0;
  std::uint64_t peak_fp32_flop_per_s = 0;
};

struct DeviceActivity {
  std::uint64_t epoch = 0;
  std::uint64_t scopes = 0;
  std::uint64_t host_ticks = 0;  // that the profiler spent on them
  std::uint64_t busy_ticks = 0;  // with at least one stream inside a scope
  std::uint64_t first_launch_ticks = 0;
  std::uint64_t last_end_ticks = 0;
  std::uint64_t empty_pair_ticks = 0;  // the least that a pair of events reads
};

struct DeviceFigures {
  // One writer at a time.
  void publish(const DeviceActivity& activity) noexcept {
    const std::uint64_t updates = latch.updates() + 1;
    copies[Latch::copy_after(updates)].store_release(activity);
    latch.publish(updates);
  }

  DeviceActivity activity() const noexcept {
    DeviceActivity activity;
    latch.read([&](std::size_t copy) { activity = copies[copy].load_acquire(); });
    return activity;
  }

  // Fixed before it joins the registry's list.
  DeviceProperties properties;
  const Name* name = nullptr;
  const DeviceFigures* next = nullptr;

  Latch latch;
  AtomicWords<DeviceActivity> copies[2] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/text/display.hpp
// Text for people: names made safe to print, their width, and numbers with units.

#include <string>

// ---- layerprof/platform/list.hpp
// A growable array, a sort and a search, for the report code.
//
// Each std::vector<T> that a header merely names costs every including file 2 ms, and <algorithm>
// costs 40. Together they would take a quarter of layerprof.hpp's compile-time budget.

#include <initializer_list>
#include <new>
#include <utility>

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class T>
constexpr T smaller(T a, T b) noexcept {
  return b < a ? b : a;
}

template <class T>
constexpr T larger(T a, T b) noexcept {
  return a < b ? b : a;
}

// Its members do what std::vector's do. T must move without throwing.
template <class T>
class List {
 public:
  List() noexcept = default;
  explicit List(std::size_t size) : List() { resize(size); }
  List(std::size_t size, const T& value) : List() { resize(size, value); }
  List(std::initializer_list<T> items) : List() { append(items); }
  List(const List& other) : List() { append(other); }
  List(List&& other) noexcept { swap(other); }
  List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }
  ~List() {
    clear();
    ::operator delete(items_);
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  T* begin() noexcept { return items_; }
  T* end() noexcept { return items_ + size_; }
  const T* begin() const noexcept { return items_; }
  const T* end() const noexcept { return items_ + size_; }
  T& operator[](std::size_t i) noexcept { return items_[i]; }
  const T& operator[](std::size_t i) const noexcept { return items_[i]; }
  T& back() noexcept { return items_[size_ - 1]; }
  const T& back() const noexcept { return items_[size_ - 1]; }

  T& push_back(T item) {
    if (size_ == capacity_) reserve(size_ + 1);
    return *new (items_ + size_++) T(std::move(item));
  }
  void pop_back() noexcept { items_[--size_].~T(); }
  void clear() noexcept { truncate(0); }
  void truncate(std::size_t size) noexcept {
    while (size_ > size) pop_back();
  }

  void resize(std::size_t size, const T& value = T()) {
    truncate(size);
    if (size > capacity_) reserve(size);
    for (; size_ < size; ++size_) new (items_ + size_) T(value);
  }

  // `items` must be another list.
  template <class Items>
  void append(const Items& items) {
    reserve(size_ + items.size());
    for (const T& item : items) push_back(item);
  }

  template <class Predicate>
  void remove_if(Predicate is_removed) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (is_removed(items_[i])) continue;
      if (kept != i) items_[kept] = std::move(items_[i]);
      ++kept;
    }
    truncate(kept);
  }

  // At least doubles, so that growing by any steps takes linear time.
  LAYERPROF_NOINLINE void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    capacity = larger(capacity, 2 * capacity_);
    auto* items = static_cast<T*>(::operator new(capacity * sizeof(T[1])));
    for (std::size_t i = 0; i < size_; ++i) {
      new (items + i) T(std::move(items_[i]));
      items_[i].~T();
    }
    ::operator delete(items_);
    items_ = items;
    capacity_ = capacity;
  }

  void swap(List& other) noexcept {
    items_ = std::exchange(other.items_, items_);
    size_ = std::exchange(other.size_, size_);
    capacity_ = std::exchange(other.capacity_, capacity_);
  }

 private:
  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// How many items pass the test, where all that pass come before all that do not.
template <class T, class Test>
std::size_t count_leading(const List<T>& items, Test passes) {
  std::size_t low = 0;
  for (std::size_t high = items.size(); low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (passes(items[middle])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Merges runs of 1, 2, 4 and so on. Equal items keep their order.
template <class T, class Less>
void stable_sort(List<T>& items, Less comes_before) {
  const std::size_t size = items.size();
  List<T> merged;
  merged.reserve(size);
  for (std::size_t run = 1; run < size; run *= 2) {
    for (std::size_t start = 0; start < size; start += 2 * run) {
      const std::size_t middle = smaller(start + run, size);
      const std::size_t end = smaller(middle + run, size);
      for (std::size_t left = start, right = middle; left < middle || right < end;) {
        const bool takes_right =
            left == middle || (right < end && comes_before(items[right], items[left]));
        merged.push_back(std::move(items[takes_right ? right++ : left++]));
      }
    }
    items.swap(merged);
    merged.clear();
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/text/utf8.hpp
// Reads names, which can hold any bytes, as characters.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Character {
  char32_t code;
  Text bytes;            // valid UTF-8: U+FFFD in place of a bad byte
  std::size_t consumed;  // of the input
};

// The character at `position`, which must be inside the text.
LAYERPROF_LAZY
constexpr Character character_at(Text text, std::size_t position) noexcept {
  const char* start = text.data + position;
  const auto lead = static_cast<unsigned char>(*start);
  if (lead < 0x80) return {lead, {start, 1}, 1};

  constexpr Character bad_byte{0xFFFD, text_of("\xEF\xBF\xBD"), 1};
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || size > text.size - position) return bad_byte;
  char32_t code = lead & (0xFFU >> (size + 1));
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(start[i]);
    if ((next & 0xC0) != 0x80) return bad_byte;
    code = code << 6 | (next & 0x3FU);
  }
  const bool is_overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (is_overlong || is_surrogate || code > 0x10FFFF) return bad_byte;
  return {code, {start, size}, size};
}

template <class Visit>
void for_each_character(Text text, Visit visit) {
  for (std::size_t position = 0; position < text.size;) {
    const Character character = character_at(text, position);
    position += character.consumed;
    visit(character);
  }
}

struct CodeRange {
  char32_t first, last;
};

template <std::size_t Count>
constexpr bool is_among(char32_t code, const CodeRange (&ranges)[Count]) noexcept {
  bool found = false;
  for (const CodeRange& range : ranges) found |= code >= range.first && code <= range.last;
  return found;
}

// What a terminal would act on, or what would reorder or break the line.
LAYERPROF_LAZY
constexpr bool is_control(char32_t code) noexcept {
  if (code < 0xA0) return code < 0x20 || code >= 0x7F;
  return is_among(code, {{0x200E, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}});
}

// Terminal cells, by the main blocks of Unicode's combining marks and East Asian Width.
LAYERPROF_LAZY
constexpr std::size_t cell_width(char32_t code) noexcept {
  if (code < 0x300) return 1;
  // clang-format off
  const bool combines = is_among(code, {
      {0x0300, 0x036F}, {0x0483, 0x0489}, {0x0591, 0x05BD}, {0x064B, 0x065F}, {0x0E34, 0x0E3A},
      {0x0E47, 0x0E4E}, {0x1160, 0x11FF}, {0x1AB0, 0x1AFF}, {0x1DC0, 0x1DFF}, {0x200B, 0x200D},
      {0x20D0, 0x20FF}, {0x3099, 0x309A}, {0xFE00, 0xFE0F}, {0xFE20, 0xFE2F}, {0xFEFF, 0xFEFF}});
  const bool is_wide = is_among(code, {
      {0x1100, 0x115F}, {0x26A1, 0x26A1}, {0x2705, 0x2705}, {0x274C, 0x274C}, {0x2B50, 0x2B50},
      {0x2E80, 0x303E}, {0x3041, 0x4DBF}, {0x4E00, 0xA4CF}, {0xAC00, 0xD7A3}, {0xF900, 0xFAFF},
      {0xFE30, 0xFE6F}, {0xFF01, 0xFF60}, {0xFFE0, 0xFFE6}, {0x1F300, 0x1F64F}, {0x1F680, 0x1F6FF},
      {0x1F900, 0x1FAFF}, {0x20000, 0x3FFFD}});
  // clang-format on
  if (combines) return 0;
  return is_wide ? 2 : 1;
}

constexpr char hex_digit(char32_t code, int position) noexcept {
  return "0123456789abcdef"[(code >> (4 * position)) & 0xF];
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
std::string string_of(Text text) { return {text.data, text.size}; }

// Lets a Sink write to a string.
struct StringOutput {
  LAYERPROF_LAZY
  void write(Text text) { string.append(text.data, text.size); }
  std::string string;
};

// What put(sink) writes.
template <class Put>
std::string written(Put put) {
  StringOutput output;
  char buffer[2 * max_number_bytes];
  Sink<StringOutput> sink(output, buffer, sizeof buffer);
  put(sink);
  sink.flush();
  return std::move(output.string);
}

// Valid UTF-8 with control codes spelled out, as \x1b or \u202e.
LAYERPROF_LAZY
std::string printable(const std::string& name) {
  std::string result;
  for_each_character(text_of(name), [&result](const Character& character) {
    if (!is_control(character.code)) {
      result.append(character.bytes.data, character.bytes.size);
      return;
    }
    const bool is_byte = character.code <= 0xFF;
    result += is_byte ? "\\x" : "\\u";
    for (int digit = is_byte ? 1 : 3; digit >= 0; --digit) {
      result += hex_digit(character.code, digit);
    }
  });
  return result;
}

LAYERPROF_LAZY
std::string in_quotes(const std::string& name) { return '"' + printable(name) + '"'; }

// In terminal cells.
LAYERPROF_LAZY
std::size_t width_of(const std::string& text) {
  std::size_t width = 0;
  for_each_character(text_of(text), [&](const Character& one) { width += cell_width(one.code); });
  return width;
}

// Cuts the middle out, between characters: names tend to differ at their ends.
LAYERPROF_LAZY
std::string elided(const std::string& text, std::size_t max_width, const std::string& ellipsis) {
  const std::size_t width = width_of(text);
  if (width <= max_width) return text;
  const std::size_t room = max_width > width_of(ellipsis) ? max_width - width_of(ellipsis) : 0;
  std::string head;
  std::string tail;
  std::size_t cells_before = 0;
  for_each_character(text_of(text), [&](const Character& character) {
    const std::size_t cells = cell_width(character.code);
    const bool starts_tail = cells != 0 && cells_before >= width - room / 2;
    if (cells_before + cells <= room - room / 2) {
      head.append(character.bytes.data, character.bytes.size);
    } else if (starts_tail || !tail.empty()) {
      tail.append(character.bytes.data, character.bytes.size);
    }
    cells_before += cells;
  });
  return head + ellipsis + tail;
}

template <class Value>
std::string formatted(char* (*write)(char*, Value), Value value) {
  char text[max_number_bytes];
  return {text, write(text, value)};
}

// Not std::to_string, whose table of digits g++ makes a symbol that stops a plugin from unloading.
template <class Integer>
std::string integer_text(Integer value) {
  return formatted<std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>>(
      write_integer, value);
}

inline std::uint64_t rounded(double value) noexcept {
  constexpr double most = 1.8e19;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and <cmath> is slow to compile
  return value > 0 ? static_cast<std::uint64_t>((value < most ? value : most) + 0.5) : 0;
}

LAYERPROF_LAZY
std::string duration_text(std::uint64_t ns) { return formatted<std::uint64_t>(write_duration, ns); }

LAYERPROF_LAZY
std::string quantity_text(std::uint64_t count) {
  return formatted<std::uint64_t>(write_quantity, count);
}

// 1.61 MB
LAYERPROF_LAZY
std::string bytes_text(std::uint64_t bytes) {
  return quantity_text(bytes) + (bytes < 1000 ? " B" : "B");
}

// With one decimal.
LAYERPROF_LAZY
std::string decimal_text(double value) {
  return formatted<std::uint64_t>(write_fixed<1>, rounded(value * 10));
}

// 0.25, 11.5, 1.61 M
LAYERPROF_LAZY
std::string rate_text(double rate) {
  if (rate < 0.995) return formatted<std::uint64_t>(write_fixed<2>, rounded(rate * 100));
  return rate < 1e5 ? decimal_text(rate) : quantity_text(rounded(rate));
}

// 1,608,722
LAYERPROF_LAZY
std::string grouped_text(std::uint64_t count) {
  std::string text = integer_text(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

// "1 step", "200 steps"
LAYERPROF_LAZY
std::string counted(std::uint64_t count, const char* noun) {
  return grouped_text(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// No path, row or event.
constexpr std::uint32_t none = UINT32_MAX;

template <class Item>
std::uint32_t count_of(const List<Item>& items) noexcept {
  return static_cast<std::uint32_t>(items.size());
}

using VariantData = VariantRecord<std::string>;

struct PathData : PathRecord<std::string> {
  std::uint32_t parent = none;  // its position in the track, always before this one
  List<VariantData> variants;
  List<BucketRecord> histogram;            // in order of bucket
  List<PlaceRecord<std::string>> place{};  // from the top, if it stands for another path
  List<PoolRecord> pools{};
};

// One call, or one sample of a counter.
struct Event {
  std::uint64_t begin_ticks = 0;
  std::uint64_t payload = 0;  // the call's ticks, or the bits of the sample's value
  std::uint32_t path = 0;     // positions in the track and in the path
  std::uint16_t variant = 0;
  bool is_open = false;
  Origin origin{};

  std::uint64_t ticks() const noexcept { return payload; }
  std::uint64_t end_ticks() const noexcept { return begin_ticks + payload; }
};

struct TrackData : TrackRecord<std::string> {
  List<PathData> paths;
  List<Event> events;              // in the order that they began, parents first
  List<Event> off_stack_events{};  // these can overlap
};

struct ClockData {
  std::string name;
  bool is_fallback = false;
  bool is_rate_unknown = false;  // the clock said 0 ticks a second, so a tick is shown as 1 ns
  std::uint64_t ticks_per_second = ns_per_second;
  std::uint64_t scope_cost_milliticks = 0;
  // Read together as the profile was taken, to set it beside those of other processes.
  std::uint64_t taken_ticks = 0;
  std::uint64_t taken_unix_ns = 0;

  std::uint64_t to_ns(std::uint64_t ticks) const noexcept {
    return ticks_to_ns(ticks, ticks_per_second);
  }
  double ns_per_tick() const noexcept { return 1e9 / static_cast<double>(ticks_per_second); }
};

struct Fact {
  std::string key;
  std::string value;
};

struct DeviceData : DeviceProperties, DeviceActivity {
  std::string name;
};

struct PoolData {
  std::string name;
  std::string counter_name;
  std::uint64_t used_bytes = 0;
  std::uint64_t peak_bytes = 0;
};

struct ProfileData {
  bool is_enabled = true;  // false if it comes from code built with profiling off
  std::string program;
  std::uint32_t process_id = 1;
  List<Fact> environment;
  ClockData clock;
  Schedule schedule;
  std::uint64_t incidents[incident_kinds] = {};
  std::uint64_t dropped_events = 0;
  List<TrackData> tracks;  // threads first, and then in order of id
  List<PoolData> pools;
  List<DeviceData> devices;
  std::string device_problem;  // the latest error
};

struct ProfileAccess;

}  // namespace detail

// The statistics and the latest trace events of all threads. It can be copied, kept, and read from
// any number of threads.
class Profile {
 public:
  bool empty() const noexcept { return data_.tracks.empty(); }

  // Events that the trace had no room for. The statistics include them.
  std::uint64_t dropped_events() const noexcept { return data_.dropped_events; }

 private:
  friend struct detail::ProfileAccess;
  detail::ProfileData data_;
};

namespace detail {

struct ProfileAccess {
  static const ProfileData& data(const Profile& profile) noexcept { return profile.data_; }
  static ProfileData& data(Profile& profile) noexcept { return profile.data_; }
};

inline bool is_call(const TrackData& track, const Event& event) noexcept {
  return track.paths[event.path].kind != PathKind::counter;
}

template <class AnyTrack, class Visit>
void for_each_event(AnyTrack& track, Visit visit) {
  for (auto& event : track.events) visit(event);
  for (auto& event : track.off_stack_events) visit(event);
}

inline Times times_of(const Event& event, std::uint64_t self_ticks) noexcept {
  const std::uint64_t ticks = event.ticks();
  const auto real_ticks = static_cast<double>(ticks);
  return {1, ticks, self_ticks, ticks, ticks, ticks, event.begin_ticks, real_ticks * real_ticks};
}

// Time zero of the trace.
LAYERPROF_LAZY
std::uint64_t earliest_ticks(const ProfileData& profile) noexcept {
  std::uint64_t earliest = profile.clock.taken_ticks;
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      if (path.open_since_ticks < earliest) earliest = path.open_since_ticks;
    }
    for_each_event(track,
                   [&](const Event& event) { earliest = smaller(earliest, event.begin_ticks); });
  }
  return earliest;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/record/device_flush.hpp
// Asks for the times of calls that ran on an accelerator. Any module can, even one built without
// CUDA.

// ---- layerprof/platform/lock.hpp
// A lock for work on files and for setting up devices. Past its first use, recording never waits.

// ---- layerprof/platform/system.hpp
// What reports need to know about the process and its terminal.

#include <cerrno>
#include <cstdio>

#if defined(__unix__) || defined(__APPLE__)
#include <unistd.h>

#include <ctime>
#define LAYERPROF_POSIX 1
#else
#include <thread>
#define LAYERPROF_POSIX 0
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

#if LAYERPROF_POSIX
inline std::uint32_t process_id() noexcept { return static_cast<std::uint32_t>(::getpid()); }
inline bool is_terminal(std::FILE* stream) noexcept { return ::isatty(::fileno(stream)) != 0; }
inline void pause_briefly() noexcept {
  const timespec pause{0, 50'000};
  ::nanosleep(&pause, nullptr);
}
#else
inline std::uint32_t process_id() noexcept { return 1; }
inline bool is_terminal(std::FILE* /*stream*/) noexcept { return false; }
inline void pause_briefly() noexcept { std::this_thread::yield(); }
#endif

inline bool shows_color(std::FILE* stream) noexcept {
  return is_terminal(stream) && environment_value("NO_COLOR").size == 0 &&
         !environment_says("TERM", "dumb");
}

#if defined(__GLIBC__)
inline const char* program_name() noexcept { return program_invocation_short_name; }
inline char** environment_entries() noexcept { return ::environ; }
#else
inline const char* program_name() noexcept { return "process"; }
inline char** environment_entries() noexcept { return nullptr; }
#endif

constexpr const char* system_name() noexcept {
#if defined(__ANDROID__)
  return "Android";
#elif defined(__linux__)
  return "Linux";
#elif defined(__APPLE__)
  return "macOS";
#elif defined(_WIN32)
  return "Windows";
#else
  return "unknown";
#endif
}

constexpr const char* architecture_name() noexcept {
#if defined(__x86_64__) || defined(_M_X64)
  return "x86-64";
#elif defined(__aarch64__) || defined(_M_ARM64)
  return "aarch64";
#else
  return "unknown";
#endif
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Not std::mutex: the flag is shared between modules that may use different standard libraries.
class Locked {
 public:
  explicit Locked(Atomic<bool>& flag) noexcept : flag_(flag) {
    const ErrnoGuard errno_guard;
    for (bool was_locked = false; !flag_.compare_exchange(was_locked, true); was_locked = false) {
      pause_briefly();
    }
  }
  ~Locked() { flag_.store_release(false); }  // pairs with the exchange above
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  Atomic<bool>& flag_;
};

// False if another thread has the lock.
class LockedIfFree {
 public:
  explicit LockedIfFree(Atomic<bool>& flag) noexcept {
    bool was_locked = false;
    if (flag.compare_exchange(was_locked, true)) flag_ = &flag;
  }
  ~LockedIfFree() {
    if (flag_ != nullptr) flag_->store_release(false);  // pairs with either exchange
  }
  LockedIfFree(const LockedIfFree&) = delete;
  LockedIfFree& operator=(const LockedIfFree&) = delete;

  explicit operator bool() const noexcept { return flag_ != nullptr; }

 private:
  Atomic<bool>* flag_ = nullptr;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

enum class DeviceWait {
  no,       // takes those that have finished
  yes,      // for all whose scopes have ended
  briefly,  // the same for a few seconds at most, so that a stuck kernel cannot hold up an exit
};

LAYERPROF_LAZY
void flush_devices(Registry& registry, DeviceWait wait) noexcept {
  DeviceSlot& slot = registry.devices();
  // A forked child may use none of its parent's handles, and perhaps has a lock that stays taken.
  if (slot.process_id.load_acquire() != process_id()) return;
  const ErrnoGuard errno_guard;
  const auto hidden = own_memory();
  const std::uint64_t awaited = wait == DeviceWait::no ? 0 : slot.launches.load_acquire();
  const std::uint64_t deadline_ns = monotonic_ns() + 3 * ns_per_second;
  for (; wait != DeviceWait::briefly || monotonic_ns() < deadline_ns; pause_briefly()) {
    const Locked locked(slot.is_locked);
    const DeviceSlot::Collect collect = slot.collect.load_acquire();
    if (collect == nullptr || collect(registry, awaited)) return;
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
void read_devices(Registry& registry, std::uint32_t epoch, ProfileData& profile) {
  const DeviceSlot& slot = registry.devices();
  if (slot.collect.load_acquire() == nullptr) {
    const std::uint64_t collected = slot.collected_launches.load_acquire();
    profile.incidents[static_cast<std::size_t>(Incident::device_unfinished)] =
        slot.launches.load_acquire() - collected;
  }
  profile.device_problem = string_of(text_of(slot.problem.load_acquire()));
  for (const DeviceFigures* device = slot.first_device.load_acquire(); device != nullptr;
       device = device->next) {
    const DeviceActivity activity = device->activity();
    profile.devices.push_back({device->properties,
                               activity.epoch == epoch ? activity : DeviceActivity{},
                               string_of(text_of(device->name))});
  }
  stable_sort(profile.devices,
              [](const DeviceData& a, const DeviceData& b) { return a.index < b.index; });
}

LAYERPROF_LAZY
void add_device_facts(ProfileData& profile) {
  const auto dotted = [](std::uint32_t major, std::uint32_t minor) {
    return integer_text(major) + '.' + integer_text(minor);
  };
  const auto version = [&](std::uint32_t code) { return dotted(code / 1000, code % 1000 / 10); };
  List<Fact>& facts = profile.environment;
  if (!profile.devices.empty()) {
    facts.push_back({"cuda_driver", version(profile.devices[0].driver_version)});
    facts.push_back({"cuda_runtime", version(profile.devices[0].runtime_version)});
  }
  for (const DeviceData& device : profile.devices) {
    const std::string prefix = "gpu" + integer_text(device.index) + '_';
    const auto add_number = [&](const char* key, std::uint64_t value) {
      if (value != 0) facts.push_back({prefix + key, integer_text(value)});
    };
    facts.push_back({prefix + "name", device.name});
    facts.push_back(
        {prefix + "capability", dotted(device.capability_major, device.capability_minor)});
    add_number("multiprocessors", device.multiprocessors);
    add_number("memory_bytes", device.memory_bytes);
    add_number("peak_bytes_per_s", device.peak_bytes_per_s);
    add_number("peak_fp32_flop_per_s", device.peak_fp32_flop_per_s);
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/collect/scope_cost.hpp
// Measures what a scope costs on this machine, in this build.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Runs the real recorder on a registry of its own, so the profile is not touched.
LAYERPROF_LAZY
std::uint64_t measure_scope_cost_milliticks() {
  constexpr std::uint64_t scopes_per_batch = 100;
  List<char> buffer(std::size_t{32} << 10);
  Registry registry(buffer.begin(), buffer.size(), {1, 1, scopes_per_batch});
  Recorder* recorder = registry.recorder_for({});
  if (recorder == nullptr) return 0;

  const LiteralName name{1, ""};
  std::uint64_t least_ticks = UINT64_MAX;
  for (int batch = 0; batch < 10; ++batch) {
    const std::uint64_t start_ticks = registry.clock().now();
    for (std::uint64_t i = 0; i < scopes_per_batch; ++i) {
      Node* node = recorder->try_begin<PathKind::scope>(name, NoDeclaration{});
      if (node == nullptr) node = recorder->begin<PathKind::scope>(name, {}, NoDeclaration{});
      if (node != nullptr && !recorder->try_end(*node)) recorder->end(*node);
    }
    const std::uint64_t ticks = registry.clock().now() - start_ticks;
    if (ticks < least_ticks) least_ticks = ticks;
  }
  return saturating_multiply(least_ticks, 1000 / scopes_per_batch);
}

// Measured once, so that all the reports of a run agree. A user's clock may have been standing
// still, so that one is measured each time.
LAYERPROF_LAZY
std::uint64_t scope_cost_milliticks(Registry& registry) {
  const std::uint64_t known = registry.scope_cost_milliticks().load_relaxed();
  if (known != 0 && Clock::is_real_time) return known;
  const std::uint64_t measured = measure_scope_cost_milliticks();
  registry.scope_cost_milliticks().store_relaxed(measured);
  return measured;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/collect/tidy.hpp
// Puts what was copied from the recorders into the form that a Profile promises.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
bool has_figures(const PathData& path) noexcept {
  bool has_calls = path.nested_calls != 0 || path.counter.samples != 0 || !path.pools.empty() ||
                   (path.is_open && is_off_stack(path.kind));
  for (const VariantData& variant : path.variants) has_calls |= variant.times.calls != 0;
  return has_calls || path.open_since_ticks != not_open;
}

// Leaves out the paths that have nothing in or under them.
LAYERPROF_LAZY
void drop_unused_paths(TrackData& track) {
  List<std::uint32_t> moved_to(track.paths.size(), none);
  for_each_event(track, [&](const Event& event) { moved_to[event.path] = 0; });
  for (std::uint32_t i = count_of(track.paths); i-- > 0;) {
    const PathData& path = track.paths[i];
    if (has_figures(path)) moved_to[i] = 0;
    if (moved_to[i] != none && path.parent != none) moved_to[path.parent] = 0;
  }

  std::uint32_t kept = 0;
  for (std::uint32_t i = 0; i < count_of(track.paths); ++i) {
    if (moved_to[i] == none) continue;
    PathData& path = track.paths[i];
    if (path.parent != none) path.parent = moved_to[path.parent];
    if (kept != i) track.paths[kept] = std::move(path);
    moved_to[i] = kept++;
  }
  track.paths.truncate(kept);
  for_each_event(track, [&](Event& event) { event.path = moved_to[event.path]; });
}

// Adds a slice for each open scope, as if they all ended now, innermost first.
LAYERPROF_LAZY
void add_open_events(TrackData& track, std::uint64_t now_ticks) {
  // The thread's core may be a few ticks ahead of the reader's.
  for (const Event& event : track.events) {
    if (is_call(track, event) && event.end_ticks() > now_ticks) now_ticks = event.end_ticks();
  }
  for (const PathData& path : track.paths) {
    const std::uint64_t since = path.open_since_ticks;
    if (since != not_open && since > now_ticks) now_ticks = since;
  }
  for (std::uint32_t i = count_of(track.paths); i-- > 0;) {
    const std::uint64_t since = track.paths[i].open_since_ticks;
    if (since != not_open) track.events.push_back({since, now_ticks - since, i, 0, true});
  }
}

LAYERPROF_LAZY
bool is_inside(const TrackData& track, std::uint32_t path, std::uint32_t outer) noexcept {
  do {
    path = track.paths[path].parent;
  } while (path != none && path > outer);
  return path == outer;
}

// Whether `inner` is a call made during `outer`. Times alone cannot tell on a coarse clock.
LAYERPROF_LAZY
bool encloses(const TrackData& track, const Event& outer, const Event& inner) noexcept {
  return inner.begin_ticks >= outer.begin_ticks && inner.end_ticks() <= outer.end_ticks() &&
         is_inside(track, inner.path, outer.path);
}

// From the order in which calls ended to the order in which they began. Trace viewers need a parent
// before its child when the two begin on the same tick.
LAYERPROF_LAZY
void order_by_begin(TrackData& track) {
  // Going backwards, a call is met before the calls inside it, and placed once they all are.
  List<Event>& events = track.events;
  List<Event> enclosing;
  std::size_t placed = events.size();
  for (std::size_t i = events.size(); i-- > 0;) {
    const Event event = events[i];
    const bool is_sample = !is_call(track, event);
    while (!enclosing.empty() && (is_sample ? event.begin_ticks < enclosing.back().begin_ticks
                                            : !encloses(track, enclosing.back(), event))) {
      events[--placed] = enclosing.back();
      enclosing.pop_back();
    }
    if (is_sample) {
      events[--placed] = event;
    } else {
      enclosing.push_back(event);
    }
  }
  for (; !enclosing.empty(); enclosing.pop_back()) events[--placed] = enclosing.back();
}

LAYERPROF_LAZY
void tidy(ProfileData& profile) {
  List<TrackData> used;
  for (TrackData& track : profile.tracks) {
    drop_unused_paths(track);
    add_open_events(track, profile.clock.taken_ticks);
    order_by_begin(track);
    if (!track.paths.empty()) used.push_back(std::move(track));
  }
  stable_sort(used, [](const TrackData& a, const TrackData& b) {
    return a.kind != b.kind ? a.kind < b.kind : a.id < b.id;
  });
  profile.tracks = std::move(used);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/collect/walk.hpp
// Reads a live store from any thread, without its help and with no heap.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A path has one of these, or two if calls were given details after they began.
struct VariantSet {
  const Variant* variants;
  const Declarations* declarations;
  std::uint32_t first_id;
};

LAYERPROF_LAZY
VariantRecord<Text> read_variant(const Node& node, const VariantSet& set,
                                 std::uint32_t number) noexcept {
  const Declarations* declarations = set.declarations;
  VariantRecord<Text> record;
  record.id = set.first_id + number;
  record.is_merged = number == Declarations::merged;
  record.times = set.variants[number].statistics.read([&](std::size_t copy) {
    if (!record.is_merged) return;
    record.total_cost = declarations->merged_cost(copy);
    record.total_items = declarations->merged_items(copy);
  });
  if (record.is_merged) {
    record.total_cost =
        only_known(record.total_cost, node.key.known_fields | declarations->merged_fields());
  } else if (declarations != nullptr) {
    const CallDetails details = declarations->details(number);
    record.call_cost = details.cost;
    record.total_cost = cost_of_calls(details.cost, record.times.calls);
    record.call_items = details.items;
    record.total_items = details.items * record.times.calls;
    record.output = details.output;
    for (; record.input_count < details.input_count; ++record.input_count) {
      record.inputs[record.input_count] = details.inputs[record.input_count];
    }
    record.op = text_of(details.op);
    record.kernel = text_of(details.kernel);
    record.problem = text_of(details.problem);
    record.attributes = text_of(details.attributes);
    record.weights_identity = details.weights_identity;
  }
  return record;
}

template <class Visitor>
void walk_variants(const Node& node, const VariantSet& set, Times& all, Visitor& visitor) {
  const std::uint32_t kept = set.declarations == nullptr ? 1 : set.declarations->kept_count();
  const std::uint32_t in_use = kept == Declarations::max_kept ? kept + 1 : kept;
  for (std::uint32_t number = 0; number < in_use; ++number) {
    const VariantRecord<Text> variant = read_variant(node, set, number);
    if (variant.is_merged && variant.times.calls == 0) continue;
    visitor.add(variant);
    add_times(all, variant.times);
  }
}

template <class Visitor>
void walk_figures(const Node& node, Visitor& visitor) {
  Times all;
  walk_variants(node, {node.variants, node.declarations, node.id}, all, visitor);
  if (const LateVariants* late = node.late.load_acquire()) {
    walk_variants(node, {late->variants, late->declarations, late->id}, all, visitor);
  }
  const PoolFigures* pools = node.pools.load_acquire();
  for (std::uint32_t i = 0; i < max_pools && pools != nullptr; ++i) {
    const PoolRecord record{
        i, pools[i].allocated_bytes.load_acquire(), pools[i].freed_bytes.load_acquire(),
        pools[i].allocations.load_acquire(), pools[i].peak_bytes.load_acquire()};
    if (record.allocated_bytes != 0 || record.freed_bytes != 0) visitor.add(record);
  }
  if (!LAYERPROF_PERCENTILES || node.histogram == nullptr || all.calls == 0) return;
  node.histogram->read(all.min_ticks, all.max_ticks,
                       [&](std::uint32_t bucket, std::uint64_t calls) {
                         visitor.add(BucketRecord{bucket, calls});
                       });
}

template <class Visitor>
void walk_node(const Node& node, std::uint32_t epoch, Visitor& visitor) {
  const bool is_current = node.epoch.load_acquire() == epoch;  // pairs with Node::renew
  PathRecord<Text> path;
  path.id = node.id;
  path.parent_id = node.parent->id;
  path.kind = node.kind;
  path.name = node.hashed_name().text;
  path.index = node.key.index;
  if (node.declarations != nullptr) path.op = text_of(node.declarations->op_name());
  path.file = text_of(node.file);
  path.line = node.line;
  const std::uint64_t begin_ticks = node.begin_ticks.load_acquire();
  path.track = text_of(node.track_name);
  path.is_open = begin_ticks != not_open || node.open_async_spans.load_relaxed() > 0;
  if (is_current) {
    path.open_since_ticks = begin_ticks;
    path.nested_calls = node.nested_calls.load_acquire();
    if (node.counter != nullptr) path.counter = node.counter->read();
    if (const Team* team = node.team.load_acquire()) path.team = team->figures();
  }
  visitor.add(path);
  // A thread that adopts its own scope is already there.
  if (node.stands_for != nullptr && node.stands_for != node.parent) {
    for_each_row_of(node, nullptr, [&visitor](const Node& row) {
      visitor.add(PlaceRecord<Text>{row.hashed_name().text, row.key.index, row.kind});
    });
  }
  if (is_current) walk_figures(node, visitor);
}

// Calls visitor.add() with each track, each of its paths (parents first), and each path's places,
// variants, pools and histogram buckets. The figures hold only if the epoch is still `epoch`
// afterwards.
template <class Visitor>
void walk(const Store& store, std::uint32_t epoch, Visitor& visitor) {
  for (const Track* track = store.first_track(); track != nullptr;
       track = track->next.load_acquire()) {
    const Text name = text_of(track->name.load_acquire());
    visitor.add(TrackRecord<Text>{*track, track->number, name, track->name_index.load_relaxed()});
    for (const Node* node = track->root.next_in_track.load_acquire(); node != nullptr;
         node = node->next_in_track.load_acquire()) {
      walk_node(*node, epoch, visitor);
    }
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The walk's visitor for one store.
template <class Lazy = void>
class TrackCopier {
 public:
  explicit TrackCopier(List<TrackData>& tracks) noexcept : tracks_(tracks) {}

  void add(const TrackRecord<Text>& track) {
    tracks_.push_back({{track, track.id, string_of(track.name), track.name_index}, {}, {}});
  }

  void add(const PathRecord<Text>& path) {
    List<PathData>& paths = tracks_.back().paths;
    const std::uint32_t parent = path.parent_id == 0 ? none : places_[path.parent_id].path;
    paths.push_back(
        {{path.id, path.parent_id, path.kind, string_of(path.name), path.index, string_of(path.op),
          string_of(path.file), path.line, path.is_open, path.open_since_ticks, path.nested_calls,
          path.counter, string_of(path.track), path.team},
         parent,
         {},
         {}});
    remember(path.id, none);
  }

  void add(const VariantRecord<Text>& variant) {
    List<VariantData>& variants = tracks_.back().paths.back().variants;
    remember(variant.id, count_of(variants));
    VariantData& copy = variants.push_back({});
    copy.id = variant.id;
    copy.is_merged = variant.is_merged;
    copy.times = variant.times;
    copy.call_cost = variant.call_cost;
    copy.total_cost = variant.total_cost;
    copy.output = variant.output;
    for (std::size_t i = 0; i < variant.input_count; ++i) copy.inputs[i] = variant.inputs[i];
    copy.input_count = variant.input_count;
    copy.call_items = variant.call_items;
    copy.total_items = variant.total_items;
    copy.op = string_of(variant.op);
    copy.kernel = string_of(variant.kernel);
    copy.attributes = string_of(variant.attributes);
    copy.weights_identity = variant.weights_identity;
    copy.problem = string_of(variant.problem);
  }

  void add(const PlaceRecord<Text>& place) {
    tracks_.back().paths.back().place.push_back({string_of(place.name), place.index, place.kind});
  }
  void add(const PoolRecord& pool) { tracks_.back().paths.back().pools.push_back(pool); }
  void add(const BucketRecord& bucket) { tracks_.back().paths.back().histogram.push_back(bucket); }

  // After the walk. False if the event's path was cleared in the meantime.
  bool add(const RawEvent& event) {
    const std::uint32_t id = event.tag.source_id;
    const Origin origin =
        std::exchange(origin_, id == origin_source_id ? origin_in(event) : Origin{});
    if (id == origin_source_id) return true;
    if (id >= places_.size() || places_[id].variant == none) return false;
    const Place place = places_[id];
    TrackData& track = tracks_[place.track];
    (is_off_stack(track.paths[place.path].kind) ? track.off_stack_events : track.events)
        .push_back({event.ticks, event.payload, place.path,
                    static_cast<std::uint16_t>(place.variant), false, origin});
    return true;
  }

 private:
  struct Place {
    std::uint32_t track = none;
    std::uint32_t path = none;
    std::uint32_t variant = none;
  };

  void remember(std::uint32_t id, std::uint32_t variant) {
    if (id >= places_.size()) places_.resize(std::size_t{id} + 1);
    places_[id] = {count_of(tracks_) - 1, count_of(tracks_.back().paths) - 1, variant};
  }

  List<TrackData>& tracks_;
  List<Place> places_;  // by id
  Origin origin_;       // of the next event
};

// How far each store's ring has been read.
struct TraceMark {
  const Store* store;
  std::uint64_t position;
};
using TraceMarks = List<TraceMark>;

// A copy that is not yet tidied: its events are in the order that they ended.
struct Reading {
  ProfileData profile;
  std::uint32_t epoch = 0;
  TraceMarks marks;
  std::uint64_t forgotten_events = 0;  // since the given marks, but from before a reset
};

enum class WithEvents : bool { no, yes };

LAYERPROF_LAZY
void read_store(const Store& store, const TraceMarks& since, WithEvents with_events,
                Reading& reading) {
  const EventRing* ring = store.ring();
  if (ring == nullptr) return;
  std::uint64_t mark = 0;
  for (const TraceMark& earlier : since) {
    if (earlier.store == &store) mark = earlier.position;
  }
  std::uint64_t to = ring->head();
  const std::uint64_t from = smaller(to, larger(mark, store.trace_start()));

  // Events first, so that the walk meets every path that they refer to.
  List<RawEvent> events;
  if (with_events == WithEvents::yes) {
    events.reserve(static_cast<std::size_t>(smaller<std::uint64_t>(to - from, ring->capacity())));
    ring->read(from, to, [&events](const RawEvent& event) { events.push_back(event); });
    reading.profile.dropped_events += to - from - events.size();
    reading.forgotten_events += from - mark;
    // Its call is being written, and the next reading needs the two together.
    if (!events.empty() && events.back().tag.source_id == origin_source_id) --to;
  }
  reading.marks.push_back({&store, to});

  TrackCopier<Lazy> copier(reading.profile.tracks);
  walk(store, reading.epoch, copier);
  for (const RawEvent& event : events) {
    if (event.tag.epoch != reading.epoch || !copier.add(event)) ++reading.forgotten_events;
  }
}

// After the paths, so that every pool they name is there.
LAYERPROF_LAZY
void read_pools(Registry& registry, ProfileData& profile) {
  for (std::size_t i = 0; i < max_pools; ++i) {
    const MemoryPool& pool = registry.pools()[i];
    const Name* name = pool.name.load_acquire();
    if (name == nullptr) return;
    const auto used =
        static_cast<std::uint64_t>(larger<std::int64_t>(pool.used_bytes.load_relaxed(), 0));
    const auto peak =
        static_cast<std::uint64_t>(larger<std::int64_t>(pool.peak_bytes.load_relaxed(), 0));
    profile.pools.push_back({string_of(name->text()),
                             string_of(text_of(pool.counter_name.load_acquire())), used,
                             larger(used, peak)});
  }
}

LAYERPROF_LAZY
void describe_run(Registry& registry, ProfileData& profile) {
  profile.program = program_name();
  profile.process_id = process_id();
  profile.environment = {{"system", system_name()}, {"architecture", architecture_name()}};
  add_device_facts(profile);
  profile.schedule = registry.schedule();

  Clock& clock = registry.clock();
  profile.clock.name = clock.name();
  profile.clock.is_fallback = clock.is_fallback();
  profile.clock.taken_ticks = clock.now();
  profile.clock.taken_unix_ns = unix_time_ns();
  const std::uint64_t rate = clock.ticks_per_second();
  profile.clock.ticks_per_second = rate != 0 ? rate : ns_per_second;
  profile.clock.is_rate_unknown = rate == 0;
  profile.clock.scope_cost_milliticks = scope_cost_milliticks(registry);
}

// Never waits for a thread that records.
LAYERPROF_LAZY
Reading read_registry(Registry& registry, const TraceMarks& since, WithEvents with_events,
                      DeviceWait wait = DeviceWait::yes) {
  const ErrnoGuard errno_guard;
  flush_devices(registry, wait);
  Reading reading;
  for (int attempt = 0; attempt < 3; ++attempt) {
    reading.epoch = registry.epoch();
    registry.for_each_store(
        [&](const Store& store) { read_store(store, since, with_events, reading); });
    for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
      reading.profile.incidents[kind] = registry.incidents(static_cast<Incident>(kind));
    }
    read_devices(registry, reading.epoch, reading.profile);
    if (registry.epoch() == reading.epoch) break;
    // A reset crossed the copy. If they keep coming, an empty profile is the true one.
    reading = {{}, registry.epoch(), since, 0};
  }
  read_pools(registry, reading.profile);
  describe_run(registry, reading.profile);
  return reading;
}

LAYERPROF_LAZY
Profile to_profile(ProfileData data) {
  tidy(data);
  Profile profile;
  ProfileAccess::data(profile) = std::move(data);
  return profile;
}

// The process's registry, or null with profiling off.
template <bool Enabled>
Registry* registry_if() noexcept {
  if constexpr (Enabled) {
    return process_registry();
  } else {
    return nullptr;
  }
}

template <bool Enabled>
Profile empty_profile() {
  Profile profile;
  ProfileAccess::data(profile).is_enabled = Enabled;
  return profile;
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// All that has been recorded since the last reset. Any thread can call it, and recording goes on.
// It waits for the device work of the CUDA scopes that have ended.
LAYERPROF_LAZY
Profile snapshot() {
  const auto hidden = detail::own_memory();
  detail::Registry* registry = detail::registry_if<LAYERPROF_ENABLED>();
  if (registry == nullptr) return detail::empty_profile<LAYERPROF_ENABLED>();
  return detail::to_profile(detail::read_registry(*registry, {}, detail::WithEvents::yes).profile);
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr std::uint64_t minus(std::uint64_t later, std::uint64_t earlier) noexcept {
  return later > earlier ? later - earlier : 0;
}

constexpr Count minus(Count later, Count earlier) noexcept {
  const bool is_exact = later.has_value() && later.value() != UINT64_MAX;
  return is_exact ? minus(later.value(), earlier.value()) : later;
}

LAYERPROF_LAZY
void subtract(List<BucketRecord>& histogram, const List<BucketRecord>& earlier) {
  const BucketRecord* before = earlier.begin();
  std::size_t kept = 0;
  for (BucketRecord bucket : histogram) {
    while (before != earlier.end() && before->bucket < bucket.bucket) ++before;
    if (before != earlier.end() && before->bucket == bucket.bucket) {
      bucket.calls = minus(bucket.calls, before->calls);
    }
    if (bucket.calls != 0) histogram[kept++] = bucket;
  }
  histogram.truncate(kept);
}

// Sums subtract exactly. An extreme does only if it moved; otherwise the histogram estimates it.
LAYERPROF_LAZY
Times minus(const Times& later, const Times& earlier,
            const List<BucketRecord>& histogram) noexcept {
  if (earlier.calls == 0) return later;
  Times times = later;
  times.calls = minus(later.calls, earlier.calls);
  if (times.calls == 0) return {};
  times.total_ticks -= earlier.total_ticks;
  times.self_ticks -= earlier.self_ticks;
  times.squared_ticks -= earlier.squared_ticks;
  times.first_ticks = unknown_ticks;

  const std::uint64_t mean_down = times.total_ticks / times.calls;
  const std::uint64_t mean_up = mean_down + (times.total_ticks % times.calls != 0 ? 1 : 0);
  if (times.calls == 1) times.min_ticks = times.max_ticks = times.first_ticks = mean_down;
  if (times.calls == 1 || histogram.empty()) return times;
  if (later.min_ticks == earlier.min_ticks) {
    const std::uint64_t estimate = Buckets::middle_ticks(histogram[0].bucket);
    times.min_ticks = smaller(larger(estimate, later.min_ticks), mean_down);
  }
  if (later.max_ticks == earlier.max_ticks) {
    const std::uint64_t estimate = Buckets::middle_ticks(histogram.back().bucket);
    times.max_ticks = larger(smaller(estimate, later.max_ticks), mean_up);
  }
  return times;
}

LAYERPROF_LAZY
void subtract(VariantData& variant, const VariantData& earlier,
              const List<BucketRecord>& histogram) {
  variant.times = minus(variant.times, earlier.times, histogram);
  variant.total_items = minus(variant.total_items, earlier.total_items);
  Cost& cost = variant.total_cost;
  cost = {minus(cost.macs, earlier.total_cost.macs),
          minus(cost.other_ops, earlier.total_cost.other_ops),
          minus(cost.bytes, earlier.total_cost.bytes), cost.params};
}

// A peak cannot be subtracted, so it stays that of the whole run.
inline void subtract(PoolRecord& pool, const PoolRecord& earlier) noexcept {
  pool.allocated_bytes = minus(pool.allocated_bytes, earlier.allocated_bytes);
  pool.freed_bytes = minus(pool.freed_bytes, earlier.freed_bytes);
  pool.allocations = minus(pool.allocations, earlier.allocations);
  if (pool.allocations == 0) pool.peak_bytes = 0;
}

LAYERPROF_LAZY
void subtract(PathData& path, const PathData& earlier) {
  path.nested_calls = minus(path.nested_calls, earlier.nested_calls);
  path.counter.samples = minus(path.counter.samples, earlier.counter.samples);
  path.counter.sum -= earlier.counter.sum;
  subtract(path.histogram, earlier.histogram);
  for (VariantData& variant : path.variants) {
    for (const VariantData& before : earlier.variants) {
      if (before.id == variant.id) subtract(variant, before, path.histogram);
    }
  }
  for (PoolRecord& pool : path.pools) {
    for (const PoolRecord& before : earlier.pools) {
      if (before.pool == pool.pool) subtract(pool, before);
    }
  }
  path.pools.remove_if(
      [](const PoolRecord& pool) { return pool.allocated_bytes == 0 && pool.freed_bytes == 0; });
  const TeamFigures& team = earlier.team;
  path.team = {minus(path.team.rounds, team.rounds), minus(path.team.joins, team.joins),
               minus(path.team.ticks, team.ticks),
               minus(path.team.critical_ticks, team.critical_ticks)};
}

// Where the trace holds all of the interval's calls or samples, it has their exact extremes.
LAYERPROF_LAZY
void take_extremes_from_events(TrackData& track) {
  constexpr std::size_t slots = 2 * std::size_t{Declarations::variant_count};
  List<Times> traced(track.paths.size() * slots);
  List<CounterValues> sampled(track.paths.size());
  for_each_event(track, [&](const Event& event) {
    if (is_call(track, event)) {
      add_times(traced[event.path * slots + event.variant], times_of(event, 0));
    } else {
      sampled[event.path] =
          with_sample(sampled[event.path], event.begin_ticks, bit_cast<Real>(event.payload));
    }
  });
  for (std::size_t i = 0; i < track.paths.size(); ++i) {
    PathData& path = track.paths[i];
    if (sampled[i].samples == path.counter.samples) path.counter = sampled[i];
    for (std::size_t number = 0; number < path.variants.size(); ++number) {
      Times& times = path.variants[number].times;
      Times exact = traced[i * slots + number];
      exact.self_ticks = times.self_ticks;
      if (exact.calls == times.calls && exact.total_ticks == times.total_ticks) times = exact;
    }
  }
}

inline void subtract(DeviceActivity& device, const DeviceActivity& earlier,
                     std::uint64_t since_ticks) noexcept {
  device.scopes = minus(device.scopes, earlier.scopes);
  device.host_ticks = minus(device.host_ticks, earlier.host_ticks);
  device.busy_ticks = minus(device.busy_ticks, earlier.busy_ticks);
  device.first_launch_ticks = larger(device.first_launch_ticks, since_ticks);
}

// Neither is tidied yet, so a path has the same position in both.
LAYERPROF_LAZY
void subtract(ProfileData& profile, const ProfileData& earlier) {
  for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
    profile.incidents[kind] = minus(profile.incidents[kind], earlier.incidents[kind]);
  }
  for (DeviceData& device : profile.devices) {
    for (const DeviceData& before : earlier.devices) {
      if (before.index == device.index) subtract(device, before, earlier.clock.taken_ticks);
    }
  }
  for (TrackData& track : profile.tracks) {
    for (const TrackData& before : earlier.tracks) {
      if (before.id != track.id) continue;
      for (std::size_t i = 0; i < before.paths.size(); ++i)
        subtract(track.paths[i], before.paths[i]);
      take_extremes_from_events(track);
    }
  }
}

}  // namespace detail

// What all threads record from its creation to finish(). It resets nothing and changes nothing, so
// captures can nest and overlap. A call belongs to the interval in which it ends.
class Capture {
 public:
  // Enabled is part of the symbol, so files built with profiling on and off each get their own.
  template <bool Enabled = LAYERPROF_ENABLED>
  Capture() : registry_(detail::registry_if<Enabled>()) {
    const auto hidden = detail::own_memory();
    if (registry_ != nullptr)
      start_ = detail::read_registry(*registry_, {}, detail::WithEvents::no);
  }

  // The next interval begins at the very point where this one ends, so calling it again and again
  // loses no call. After a reset(), the interval begins there.
  LAYERPROF_LAZY
  Profile finish() {
    const auto hidden = detail::own_memory();
    if (registry_ == nullptr) return detail::empty_profile<false>();
    detail::Reading end = detail::read_registry(*registry_, start_.marks, detail::WithEvents::yes);
    detail::Reading next_start{{}, end.epoch, end.marks, 0};
    std::memcpy(next_start.profile.incidents, end.profile.incidents, sizeof end.profile.incidents);
    next_start.profile.devices = end.profile.devices;
    next_start.profile.clock = end.profile.clock;
    for (const detail::TrackData& track : end.profile.tracks) {
      next_start.profile.tracks.push_back({track, track.paths, {}});
    }
    if (end.epoch == start_.epoch) detail::subtract(end.profile, start_.profile);
    Profile profile = detail::to_profile(std::move(end.profile));
    start_ = std::move(next_start);
    return profile;
  }

 private:
  detail::Registry* registry_;
  detail::Reading start_;
};

LAYERPROF_NAMESPACE_END
// ---- layerprof/report/summary_table.hpp
// A Summary as rows and as a table.

// ---- layerprof/report/table.hpp
// table() and print().

// ---- layerprof/platform/file.hpp
// Writes files so that a failure harms neither an earlier file nor the program.

#include <cerrno>
#include <cstdio>
#include <string>

#if LAYERPROF_POSIX
#include <pthread.h>
#include <sys/stat.h>

#include <csignal>
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// While it lives, a closed pipe or a limit on file size fails the write instead of ending the
// process.
class WriteSignalsHeld {
 public:
#if LAYERPROF_POSIX
  WriteSignalsHeld() noexcept {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    ::pthread_sigmask(SIG_BLOCK, &held, &previous_);
  }
  ~WriteSignalsHeld() {
    discard(SIGPIPE);
    discard(SIGXFSZ);
    ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }
  WriteSignalsHeld(const WriteSignalsHeld&) = delete;
  WriteSignalsHeld& operator=(const WriteSignalsHeld&) = delete;

 private:
  void discard(int number) const noexcept {
    sigset_t signals;
    ::sigpending(&signals);
    // One that the host itself holds is the host's to collect.
    if (sigismember(&signals, number) != 1 || sigismember(&previous_, number) == 1) return;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    ::sigwait(&signals, &number);
  }

  sigset_t previous_{};
#endif
};

inline void write_to_stream(std::FILE* stream, Text text) noexcept {
  [[maybe_unused]] const WriteSignalsHeld held;
  // A report that cannot be shown has nowhere to say so.
  static_cast<void>(std::fwrite(text.data, 1, text.size, stream));
  static_cast<void>(std::fflush(stream));
}

// So that it names the same file after the program changes folder.
LAYERPROF_LAZY
std::string absolute_path(const std::string& path) {
#if LAYERPROF_POSIX
  char folder[4096];
  if (!path.empty() && path[0] != '/' && ::getcwd(folder, sizeof folder) != nullptr)
    return folder + ('/' + path);
#endif
  return path;
}

enum class WriteMode {
  replace_when_done,  // through a temporary file, so that an earlier one stays whole until then
  in_place,           // so that what was written outlives a crash
};

// After the first error it ignores all writes, and error() gives that errno.
template <class Lazy = void>
class OutputFile {
 public:
  OutputFile(const std::string& path, WriteMode mode) : target_(path) {
    errno = 0;
    if (path.empty() || path.find('\0') != std::string::npos) {
      error_ = path.empty() ? ENOENT : EINVAL;
      return;
    }
    open(mode);
    if (stream_ == nullptr) fail();
  }

  ~OutputFile() {
    close();
    if (!temporary_.empty()) static_cast<void>(std::remove(temporary_.c_str()));
  }

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  // Nothing stays buffered, so a forked child has nothing to write again.
  void write(Text text) noexcept {
    if (error_ != 0 || stream_ == nullptr) return;
    [[maybe_unused]] const WriteSignalsHeld held;
    if (std::fwrite(text.data, 1, text.size, stream_) != text.size || std::fflush(stream_) != 0) {
      fail();
    }
  }

  void finish() noexcept {
    close();
    if (error_ != 0 || temporary_.empty()) return;
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return fail();
    temporary_.clear();
  }

  int error() const noexcept { return error_; }

 private:
  void fail() noexcept {
    if (error_ == 0) error_ = errno != 0 ? errno : EIO;
  }

  void close() noexcept {
    if (stream_ != nullptr && stream_ != stdout && stream_ != stderr && std::fclose(stream_) != 0) {
      fail();
    }
    stream_ = nullptr;
  }

  void open_unbuffered(const std::string& path, const char* how) noexcept {
    stream_ = std::fopen(path.c_str(), how);
    if (stream_ != nullptr) static_cast<void>(std::setvbuf(stream_, nullptr, _IONBF, 0));
  }

  // In the target's folder, because rename does not cross file systems.
  void open_temporary(const char* how) {
    std::string path = target_.substr(0, target_.find_last_of("/\\") + 1) + ".layerprof-";
    const std::uint64_t unique =
        mix(mix(monotonic_ns() + process_id()) + bit_cast<std::uintptr_t>(this));
    for (int shift = 0; shift < 64; shift += 4)
      path += static_cast<char>('a' + (unique >> shift & 15));
    open_unbuffered(path, how);
    if (stream_ != nullptr) temporary_ = path;
  }

#if LAYERPROF_POSIX
  static bool is_behind(std::FILE* stream, const struct stat& file) noexcept {
    struct stat behind {};
    return ::fstat(::fileno(stream), &behind) == 0 && behind.st_dev == file.st_dev &&
           behind.st_ino == file.st_ino;
  }

  // A link stays a link: the file that it leads to is the one replaced.
  void follow_links() {
    constexpr int max_links = 40;
    char link[4096];
    for (int links = 0; links < max_links; ++links) {
      const ssize_t size = ::readlink(target_.c_str(), link, sizeof link);
      if (size <= 0) return;
      target_.erase(link[0] == '/' ? 0 : target_.rfind('/') + 1);
      target_.append(link, static_cast<std::size_t>(size));
    }
  }

  void open(WriteMode mode) {
    struct stat earlier {};
    const bool exists = ::stat(target_.c_str(), &earlier) == 0;
    if (!exists && errno != ENOENT) return;
    if (exists && (is_behind(stdout, earlier) || is_behind(stderr, earlier))) {
      stream_ = is_behind(stdout, earlier) ? stdout : stderr;
    } else if (mode == WriteMode::in_place || (exists && !S_ISREG(earlier.st_mode))) {
      open_unbuffered(target_, "we");
    } else if (!exists || ::access(target_.c_str(), W_OK) == 0) {
      follow_links();
      open_temporary("wxe");
      if (exists && stream_ != nullptr) ::fchmod(::fileno(stream_), earlier.st_mode & 0777);
    }
  }
#else
  void open(WriteMode mode) {
    if (mode == WriteMode::in_place) return open_unbuffered(target_, "wb");
    open_temporary("wbx");
  }
#endif

  std::string target_;
  std::string temporary_;
  std::FILE* stream_ = nullptr;
  int error_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/report/csv.hpp
// Writes a table as CSV, with raw numbers and nothing around it.

// ---- layerprof/analysis/choices.hpp
// Which columns a table has and what it is sorted by, from the user's words or the view's defaults.

// ---- layerprof/analysis/columns.hpp
// Every column, each defined once: choosing, sorting and all the formats work from this list.

// ---- layerprof/analysis/line.hpp
// Line: a row, and what else its columns are worked out from.

// ---- layerprof/analysis/forest.hpp
// Groups of calls, nested: the form in which every view is worked out.

// ---- layerprof/analysis/figures.hpp
// The figures of a set of calls, and how two sets add up.

// ---- layerprof/analysis/memory.hpp
// What a set of calls did in each memory pool, and how that adds up.

// ---- layerprof/analysis/row.hpp
// Row: one line of a table, as data.

#include <string>
#include <vector>

LAYERPROF_NAMESPACE_BEGIN

// In every view, the rows' self_ns sum to the time recorded.
struct Row {
  enum class Kind {
    scope,
    step,
    other,         // calls past the limit on paths or depth
    group,         // a name prefix, or an op type
    hidden,        // the sum of what the filters hid
    unattributed,  // its step's self time, restated as a total
    shape,         // one input shape of the row above, restated
  };

  // In one pool.
  struct Memory {
    std::string pool;
    std::uint64_t allocated_bytes = 0;
    std::uint64_t freed_bytes = 0;
    std::uint64_t self_allocated_bytes = 0;
    std::uint64_t self_freed_bytes = 0;
    std::uint64_t allocations = 0;
    std::uint64_t peak_bytes = 0;  // the most that the whole pool held after one of them
  };

  std::string name;  // with its index: "block[3]"
  std::string path;  // "infer/block[3]/fc"; in a flat view, the name
  Kind kind = Kind::scope;
  std::size_t depth = 0;
  bool has_index = false;
  std::int64_t index = 0;  // the first one, in a folded row
  std::string op;          // empty if there is none, or more than one
  std::string thread;      // empty if there is more than one
  std::string file;
  std::uint32_t line = 0;

  // A call that is still open adds only its finished children to the total, and nothing else.
  bool is_open = false;
  std::uint64_t calls = 0;
  std::uint64_t total_ns = 0;
  std::uint64_t self_ns = 0;
  // The part of the total that ran beside its parent, and so is no part of the parent's total.
  std::uint64_t concurrent_ns = 0;

  // Of a scope that threads adopted.
  std::uint64_t thread_sum_ns = 0;
  double threads = 0;    // in a call, on average
  double imbalance = 0;  // the slowest thread's time over the mean, less 1

  // Of single calls. The percentiles are within 5 %, and 0 with LAYERPROF_PERCENTILES=0.
  std::uint64_t mean_ns = 0;
  std::uint64_t min_ns = 0;
  std::uint64_t max_ns = 0;
  std::uint64_t stddev_ns = 0;
  std::uint64_t p50_ns = 0;
  std::uint64_t p90_ns = 0;
  std::uint64_t p99_ns = 0;
  std::uint64_t first_ns = 0;
  std::uint64_t start_ns = 0;  // in View::events: since the start of the trace

  // Measured by CUDA scopes. A row that is none has the sum of those inside it, and no calls.
  bool has_device_time = false;
  std::uint64_t device_calls = 0;
  std::uint64_t device_total_ns = 0;
  std::uint64_t device_self_ns = 0;
  std::uint64_t device_mean_ns = 0;
  std::uint64_t device_p99_ns = 0;

  // Of a scope inside a kernel: each warp's pass through it is a call.
  std::uint64_t warp_calls = 0;
  std::uint64_t warp_total_ns = 0;

  Cost cost;                     // over all calls; params once
  std::uint64_t counted_ns = 0;  // the part of total_ns whose arithmetic is in the cost

  Count items;  // that its own calls counted
  std::vector<Memory> memory;

  // Of the most frequent set of arguments that was kept.
  std::string kernel;
  std::string attributes;  // the fields of a user's op, with LAYERPROF_REFLECT
  std::vector<Shape> inputs;
  Shape output = Shape::unknown();
  bool shapes_vary = false;
};

LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct PoolUse : PoolRecord {
  const std::string* name = nullptr;  // in the profile
};

LAYERPROF_LAZY
void add_pool_use(List<PoolUse>& sum, const PoolUse& more) {
  for (PoolUse& use : sum) {
    if (use.pool != more.pool) continue;
    use.allocated_bytes += more.allocated_bytes;
    use.freed_bytes += more.freed_bytes;
    use.allocations += more.allocations;
    use.peak_bytes = larger(use.peak_bytes, more.peak_bytes);
    return;
  }
  sum.push_back(more);
}

LAYERPROF_LAZY
void add_memory(List<PoolUse>& sum, const List<PoolUse>& more) {
  for (const PoolUse& use : more) add_pool_use(sum, use);
}

LAYERPROF_LAZY
void fill_memory(Row& row, const List<PoolUse>& own, const List<PoolUse>& inclusive) {
  for (const PoolUse& use : inclusive) {
    Row::Memory memory{*use.name, use.allocated_bytes, use.freed_bytes, 0,
                       0,         use.allocations,     use.peak_bytes};
    for (const PoolUse& self : own) {
      if (self.pool != use.pool) continue;
      memory.self_allocated_bytes = self.allocated_bytes;
      memory.self_freed_bytes = self.freed_bytes;
    }
    row.memory.push_back(std::move(memory));
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
void add_histogram(List<BucketRecord>& sum, const List<BucketRecord>& more) {
  List<BucketRecord> merged;
  merged.reserve(sum.size() + more.size());
  const BucketRecord* ours = sum.begin();
  for (BucketRecord theirs : more) {
    while (ours != sum.end() && ours->bucket < theirs.bucket) merged.push_back(*ours++);
    if (ours != sum.end() && ours->bucket == theirs.bucket) theirs.calls += (ours++)->calls;
    merged.push_back(theirs);
  }
  while (ours != sum.end()) merged.push_back(*ours++);
  sum = std::move(merged);
}

LAYERPROF_LAZY
bool have_same_shapes(const VariantData& a, const VariantData& b) noexcept {
  bool same = a.is_merged == b.is_merged && a.input_count == b.input_count &&
              a.output == b.output && a.kernel == b.kernel;
  for (std::size_t i = 0; same && i < a.input_count; ++i) same = a.inputs[i] == b.inputs[i];
  return same;
}

// Of a set of calls, by one clock.
struct Timings {
  Times times;
  std::uint64_t self_ns = 0;
  List<BucketRecord> histogram;
  bool has_histogram = true;  // of all the calls
};

// Figures that belong to the calls themselves, and so add up over any set of calls.
struct OwnFigures : Timings {
  Timings device;
  Times warps;
  Count items;
  TeamFigures team;
  std::uint64_t thread_sum_ticks = 0;
  List<PoolUse> memory;
  std::uint64_t untimed_calls = 0;
  bool is_open = false;
  std::uint64_t order_ticks = UINT64_MAX;  // when it was first met

  // Where the names come from. They point into the profile.
  const TrackData* track = nullptr;
  const PathData* path = nullptr;
  const VariantData* variant = nullptr;  // the most frequent one
  const std::string* op = nullptr;
  bool tracks_vary = false;
  bool ops_vary = false;
  bool shapes_vary = false;
};

struct Weights {
  std::uint64_t identity;
  std::uint64_t params;
};

struct DeviceSums {
  std::uint64_t total_ns = 0;
  std::uint64_t summed_ns = 0;   // of all self times: more than the total, if other streams helped
  std::uint64_t counted_ns = 0;  // of the sum
  std::uint64_t warp_ns = 0;
  std::uint64_t launches = 0;  // the outermost CUDA scopes
  std::uint64_t timed_launches = 0;
  Cost cost{};  // of the timed ones

  bool is_measured() const noexcept { return timed_launches != 0; }

  void add(const DeviceSums& more) noexcept {
    total_ns += more.total_ns;
    summed_ns += more.summed_ns;
    counted_ns += more.counted_ns;
    warp_ns += more.warp_ns;
    launches += more.launches;
    timed_launches += more.timed_launches;
    cost += more.cost;
  }
};

// Figures that include the calls inside, and so add up only over calls that do not nest.
struct InclusiveFigures {
  std::uint64_t total_ns = 0;
  std::uint64_t counted_ns = 0;
  std::uint64_t scopes = 0;  // how often the profiler's own cost was paid
  Cost cost;
  List<Weights> weights{};  // those of cost.params that have an identity, in its order
  DeviceSums device{};
  std::uint64_t concurrent_ns = 0;  // of the total
  std::uint64_t beside_ns = 0;      // that the calls inside ran concurrently, on top of the total
  List<PoolUse> memory{};
};

struct Figures {
  OwnFigures own;
  InclusiveFigures inclusive;
};

LAYERPROF_LAZY
void add_sources(OwnFigures& sum, const OwnFigures& more) noexcept {
  if (more.path == nullptr) return;
  if (sum.path == nullptr) {
    sum.track = more.track;
    sum.path = more.path;
  }
  sum.tracks_vary |= more.tracks_vary || sum.track != more.track;
  if (sum.op == nullptr) sum.op = more.op;
  sum.ops_vary |= more.ops_vary || (more.op != nullptr && *sum.op != *more.op);
  if (more.variant == nullptr) return;
  if (sum.variant == nullptr) sum.variant = more.variant;
  sum.shapes_vary |= more.shapes_vary || !have_same_shapes(*sum.variant, *more.variant);
  const bool is_more_frequent = more.variant->times.calls > sum.variant->times.calls;
  if (!more.variant->is_merged && (is_more_frequent || sum.variant->is_merged)) {
    sum.variant = more.variant;
  }
}

inline void add_team(TeamFigures& sum, const TeamFigures& more) noexcept {
  sum = {sum.rounds + more.rounds, sum.joins + more.joins, sum.ticks + more.ticks,
         sum.critical_ticks + more.critical_ticks};
}

LAYERPROF_LAZY
void add_timings(Timings& sum, const Timings& more) {
  add_times(sum.times, more.times);
  sum.self_ns += more.self_ns;
  if (!more.histogram.empty()) add_histogram(sum.histogram, more.histogram);
  sum.has_histogram &= more.has_histogram;
}

LAYERPROF_LAZY
void add(OwnFigures& sum, const OwnFigures& more) {
  add_timings(sum, more);
  add_timings(sum.device, more.device);
  add_times(sum.warps, more.warps);
  sum.items += more.items;
  add_team(sum.team, more.team);
  sum.thread_sum_ticks += more.thread_sum_ticks;
  add_memory(sum.memory, more.memory);
  sum.untimed_calls += more.untimed_calls;
  sum.is_open |= more.is_open;
  sum.order_ticks = smaller(sum.order_ticks, more.order_ticks);
  add_sources(sum, more);
}

LAYERPROF_LAZY
std::uint64_t identified_params(const InclusiveFigures& figures) noexcept {
  std::uint64_t params = 0;
  for (const Weights& weights : figures.weights) params = saturating_add(params, weights.params);
  return params;
}

// Of two with one identity, the larger counts: one layer may add a bias to the weights they share.
LAYERPROF_LAZY
void add_weights(List<Weights>& sum, const List<Weights>& more) {
  for (const Weights& weights : more) {
    std::size_t place = sum.size();
    while (place > 0 && sum[place - 1].identity > weights.identity) --place;
    if (place > 0 && sum[place - 1].identity == weights.identity) {
      sum[place - 1].params = larger(sum[place - 1].params, weights.params);
      continue;
    }
    sum.push_back(weights);
    for (std::size_t i = sum.size() - 1; i > place; --i) std::swap(sum[i], sum[i - 1]);
  }
}

enum class Layers { same, other };

// Parameters with no identity add up over other layers, and not over more calls of the same one.
LAYERPROF_LAZY
void add(InclusiveFigures& sum, const InclusiveFigures& more, Layers layers = Layers::other) {
  const std::uint64_t ours = sum.cost.params.value() - identified_params(sum);
  const std::uint64_t theirs = more.cost.params.value() - identified_params(more);
  sum.total_ns += more.total_ns;
  sum.counted_ns += more.counted_ns;
  sum.scopes += more.scopes;
  sum.cost += more.cost;
  sum.device.add(more.device);
  sum.concurrent_ns += more.concurrent_ns;
  sum.beside_ns += more.beside_ns;
  add_memory(sum.memory, more.memory);
  if (!sum.cost.params.has_value()) return;
  add_weights(sum.weights, more.weights);
  sum.cost.params =
      Count(layers == Layers::same ? larger(ours, theirs) : saturating_add(ours, theirs)) +
      identified_params(sum);
}

// Only the parameters that a variant declares.
LAYERPROF_LAZY
InclusiveFigures params_of(const VariantData& variant) {
  InclusiveFigures figures;
  const Count params = figures.cost.params = variant.total_cost.params;
  if (variant.weights_identity != 0 && params.has_value())
    figures.weights.push_back({variant.weights_identity, params.value()});
  return figures;
}

// By nearest rank.
LAYERPROF_LAZY
std::uint64_t percentile_ticks(const Timings& figures, std::uint64_t percent) noexcept {
  std::uint64_t calls = 0;
  for (const BucketRecord& bucket : figures.histogram) calls += bucket.calls;
  const std::uint64_t rank =
      calls - calls / 100 * (100 - percent) - calls % 100 * (100 - percent) / 100;
  const Times& times = figures.times;
  if (rank == calls) return times.max_ticks;
  if (rank == 1) return times.min_ticks;
  std::uint64_t seen = 0;
  for (const BucketRecord& bucket : figures.histogram) {
    seen += bucket.calls;
    if (seen < rank) continue;
    return smaller(larger(Buckets::middle_ticks(bucket.bucket), times.min_ticks), times.max_ticks);
  }
  return times.max_ticks;
}

// By Newton's method: <cmath> would take a quarter of the header's compile-time budget.
inline double square_root(double value) noexcept {
  if (!(value > 0)) return 0;
  constexpr std::uint64_t half_the_bias = std::uint64_t{1023} << 51;
  auto root = bit_cast<double>((bit_cast<std::uint64_t>(value) >> 1) + half_the_bias);
  for (int step = 0; step < 5; ++step) root = (root + value / root) / 2;
  return root;
}

// Of the calls as a whole population.
inline double stddev_ticks(const Times& times) noexcept {
  if (times.min_ticks == times.max_ticks) return 0;
  const auto calls = static_cast<double>(times.calls);
  const double mean = static_cast<double>(times.total_ticks) / calls;
  return square_root(times.squared_ticks / calls - mean * mean);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Group : Figures {
  std::string name;
  std::int64_t first_index = no_index;
  std::int64_t last_index = no_index;
  bool has_indices = false;  // of groups that were added to it
  Row::Kind kind = Row::Kind::scope;
  bool is_apart = false;  // under a root that only other threads ran, outside any step
  bool is_async = false;
  std::uint64_t steps = 0;  // how many its time is spread over
  List<Figures> shapes;     // only if the table is split by shape
  std::uint32_t parent = none;
  List<std::uint32_t> children;
};

// What makes two groups under one parent the same.
struct GroupKey {
  Text name;
  std::int64_t index = no_index;
  std::uint64_t split = 0;  // tells threads or shapes apart, where the table does
};

// The group that stands above the roots.
constexpr std::uint32_t top_group = 0;

// A parent always comes before its children.
template <class Lazy = void>
class BasicForest {
 public:
  BasicForest() : groups_(1), slots_(64) {}

  Group& operator[](std::uint32_t id) noexcept { return groups_[id]; }
  const Group& operator[](std::uint32_t id) const noexcept { return groups_[id]; }
  std::uint32_t size() const noexcept { return count_of(groups_); }

  std::uint32_t find_or_add(std::uint32_t parent, const GroupKey& key, Row::Kind kind) {
    const std::uint64_t hash = mix(
        mix(mix(hash_of(key.name) + parent) + static_cast<std::uint64_t>(key.index)) + key.split);
    Slot& slot = slot_for(hash);
    if (slot.id == top_group) slot = {hash, add(parent, key, kind)};
    const std::uint32_t id = slot.id;
    if (groups_[id].kind == Row::Kind::group || kind == Row::Kind::step) groups_[id].kind = kind;
    if (groups_.size() * 2 > slots_.size()) grow();
    return id;
  }

  // Always a new one.
  std::uint32_t add(std::uint32_t parent, const GroupKey& key, Row::Kind kind) {
    groups_[parent].children.push_back(size());
    Group& group = groups_.push_back({});
    group.name = string_of(key.name);
    group.first_index = group.last_index = key.index;
    group.kind = kind;
    group.parent = parent;
    return size() - 1;
  }

  void reserve(std::size_t groups) { groups_.reserve(groups + 1); }

 private:
  struct Slot {
    std::uint64_t hash = 0;
    std::uint32_t id = top_group;
  };

  Slot& slot_for(std::uint64_t hash) noexcept {
    const std::size_t mask = slots_.size() - 1;
    auto position = static_cast<std::size_t>(hash & mask);
    while (slots_[position].id != top_group && slots_[position].hash != hash) {
      position = (position + 1) & mask;
    }
    return slots_[position];
  }

  void grow() {
    List<Slot> old(slots_.size() * 4);
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.id != top_group) slot_for(slot.hash) = slot;
    }
  }

  List<Group> groups_;
  List<Slot> slots_;  // open addressing
};

using Forest = BasicForest<>;

// The entry of `shapes` for calls shaped like these.
LAYERPROF_LAZY
Figures& figures_for_shape(List<Figures>& shapes, const Figures& calls) {
  for (Figures& shape : shapes) {
    if (have_same_shapes(*shape.own.variant, *calls.own.variant)) return shape;
  }
  return shapes.push_back({});
}

// Calls enter(id) and leave(id) for each group, depth first. Not recursive: depth has no fixed
// limit.
template <class AnyForest, class Enter, class Leave>
void traverse(const AnyForest& forest, Enter enter, Leave leave) {
  struct Visit {
    std::uint32_t id;
    std::size_t children_visited;
  };
  List<Visit> stack;
  stack.push_back({top_group, 0});
  while (!stack.empty()) {
    const auto [id, visited] = stack.back();
    if (visited < forest[id].children.size()) {
      const std::uint32_t child = forest[id].children[visited];
      ++stack.back().children_visited;
      stack.push_back({child, 0});
      enter(child);
    } else {
      stack.pop_back();
      if (id != top_group) leave(id);
    }
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/collect/spelling.hpp
// How the names and shapes in records are spelled, alike in tables and traces. No heap.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class AnySink>
void put_index(AnySink& sink, std::int64_t index) {
  if (index == no_index) return;
  sink.put("[");
  sink.put_signed(index);
  sink.put("]");
}

// put_name(sink, text) writes the part that the user chose.
template <class AnySink, class String, class PutName>
void put_track_name(AnySink& sink, const TrackRecord<String>& track, PutName put_name) {
  if (text_of(track.name).size != 0) {
    put_name(sink, text_of(track.name));
    put_index(sink, track.name_index);
  } else if (track.is_main) {
    sink.put("main");
  } else {
    sink.put(track.is_shared ? "short-lived threads " : "thread ");
    sink.put_unsigned(track.id);
  }
}

template <class AnySink, class String>
void put_inputs(AnySink& sink, const VariantRecord<String>& variant) {
  for (std::size_t i = 0; i < variant.input_count; ++i) {
    if (i != 0) sink.put(", ");
    sink.put(variant.inputs[i]);
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// What shares are taken of.
struct Whole {
  std::uint64_t total_ns = 0;
  Cost cost;
  std::uint64_t device_ns = 0;
  std::uint64_t warp_ns = 0;
  std::uint64_t beside_ns = 0;
};

struct Line {
  Row row;
  Whole whole;
  std::uint64_t cumulative_self_ns = 0;
  std::uint64_t beside_ns = 0;
  std::uint64_t steps = 0;
  std::string inputs;  // as shown
  bool has_total = true;
  bool has_self = true;
  bool has_times = false;  // of single calls
  bool has_first = false;
  bool has_percentiles = false;
  bool has_device_p99 = false;
  DeviceSums device;
  bool has_start = false;
  bool is_folded = false;
  bool is_apart = false;
  bool is_near_overhead = false;
};

// A row is marked when the profiler's own cost is at least this share of its time.
constexpr double near_overhead_share = 0.1;

inline double overhead_ns(std::uint64_t scopes, const ClockData& clock) noexcept {
  return static_cast<double>(scopes) * static_cast<double>(clock.scope_cost_milliticks) / 1000 *
         clock.ns_per_tick();
}

LAYERPROF_LAZY
std::string name_of(const Group& group) {
  if (group.first_index == no_index) return group.name;
  const bool is_range = group.last_index != group.first_index;
  return group.name + '[' + integer_text(group.first_index) +
         (is_range ? ".." + integer_text(group.last_index) : "") + ']';
}

LAYERPROF_LAZY
std::string name_of(const TrackData& track) {
  return written([&track](auto& sink) {
    put_track_name(sink, track, [](auto& out, Text name) { out.put(name); });
  });
}

LAYERPROF_LAZY
void fill_times(Line& line, const OwnFigures& own, const ClockData& clock) {
  const Times& times = own.times;
  Row& row = line.row;
  row.calls = times.calls + own.untimed_calls;
  line.has_times = times.calls != 0;
  if (!line.has_times) return;
  row.min_ns = clock.to_ns(times.min_ticks);
  row.max_ns = clock.to_ns(times.max_ticks);
  row.mean_ns = larger(clock.to_ns(times.total_ticks) / times.calls, row.min_ns);
  line.has_first = times.first_ticks != unknown_ticks;
  if (line.has_first) row.first_ns = clock.to_ns(times.first_ticks);
  if (!LAYERPROF_PERCENTILES) return;
  row.stddev_ns = rounded(stddev_ticks(times) * clock.ns_per_tick());
  line.has_percentiles = own.has_histogram || times.min_ticks == times.max_ticks;
  if (!line.has_percentiles) return;
  row.p50_ns = clock.to_ns(percentile_ticks(own, 50));
  row.p90_ns = clock.to_ns(percentile_ticks(own, 90));
  row.p99_ns = clock.to_ns(percentile_ticks(own, 99));
}

LAYERPROF_LAZY
void fill_device_times(Line& line, const Figures& figures, const ClockData& clock) {
  const Timings& own = figures.own.device;
  Row& row = line.row;
  line.device = figures.inclusive.device;
  row.has_device_time = line.device.is_measured();
  row.device_calls = own.times.calls;
  row.device_total_ns = line.device.total_ns;
  row.device_self_ns = own.self_ns;
  row.warp_calls = figures.own.warps.calls;
  row.warp_total_ns = row.warp_calls == 0 ? 0 : line.device.warp_ns;
  // A layer of a replayed graph, like a scope in a kernel, never runs on the host. Nor does a
  // worker run the scope that it adopts.
  const bool runs_elsewhere =
      row.has_device_time || row.warp_calls != 0 || row.thread_sum_ns != 0 || line.beside_ns != 0;
  line.has_total = line.has_self =
      !runs_elsewhere || row.calls != 0 || row.total_ns != 0 || row.is_open;
  if (row.device_calls == 0) return;
  row.device_mean_ns = clock.to_ns(own.times.total_ticks) / row.device_calls;
  line.has_device_p99 =
      LAYERPROF_PERCENTILES && (own.has_histogram || own.times.min_ticks == own.times.max_ticks);
  if (line.has_device_p99) row.device_p99_ns = clock.to_ns(percentile_ticks(own, 99));
}

LAYERPROF_LAZY
void fill_team(Row& row, const OwnFigures& own, const ClockData& clock) {
  const TeamFigures& team = own.team;
  row.thread_sum_ns = clock.to_ns(own.thread_sum_ticks);
  if (team.rounds == 0 || team.ticks == 0) return;
  row.threads = static_cast<double>(team.joins) / static_cast<double>(team.rounds);
  const double mean_ticks = static_cast<double>(team.ticks) / row.threads;
  row.imbalance = larger(static_cast<double>(team.critical_ticks) / mean_ticks - 1, 0.0);
}

LAYERPROF_LAZY
void fill_sources(Line& line, const OwnFigures& own) {
  Row& row = line.row;
  if (own.track != nullptr && !own.tracks_vary) row.thread = name_of(*own.track);
  if (own.path == nullptr) return;
  if (!own.ops_vary && own.op != nullptr) row.op = *own.op;
  row.file = own.path->file;
  row.line = own.path->line;
  if (own.variant == nullptr) return;
  const VariantData& variant = *own.variant;
  row.inputs.assign(variant.inputs, variant.inputs + variant.input_count);
  row.output = variant.output;
  row.kernel = variant.kernel;
  row.attributes = variant.attributes;
  row.shapes_vary = own.shapes_vary && (variant.input_count != 0 || variant.output.has_value());
  line.inputs = variant.is_merged ? "(other shapes)"
                                  : written([&](auto& sink) { put_inputs(sink, variant); });
}

// All but its place in the table: path, depth and shares.
LAYERPROF_LAZY
Line line_of(const Group& group, const Figures& figures, const ClockData& clock) {
  Line line;
  Row& row = line.row;
  row.name = name_of(group);
  row.kind = group.kind;
  row.has_index = group.first_index != no_index;
  row.index = row.has_index ? group.first_index : 0;
  row.is_open = figures.own.is_open;
  row.total_ns = figures.inclusive.total_ns;
  row.self_ns = figures.own.self_ns;
  row.cost = figures.inclusive.cost;
  row.counted_ns = figures.inclusive.counted_ns;
  row.concurrent_ns = figures.inclusive.concurrent_ns;
  line.beside_ns = figures.inclusive.beside_ns;
  row.items = figures.own.items;
  fill_memory(row, figures.own.memory, figures.inclusive.memory);
  fill_team(row, figures.own, clock);
  fill_times(line, figures.own, clock);
  fill_device_times(line, figures, clock);
  fill_sources(line, figures.own);

  line.steps = group.steps;
  line.is_folded = group.first_index != group.last_index;
  line.is_apart = group.is_apart;
  const double overhead = overhead_ns(figures.inclusive.scopes, clock);
  line.is_near_overhead =
      overhead > 0 && overhead >= near_overhead_share * static_cast<double>(row.total_ns);
  return line;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/text/settings.hpp
// Reads the small pieces of text in options and environment variables.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Calls visit(part) for each part that is not blank, trimmed.
template <class Visit>
void for_each_part(Text text, char separator, Visit visit) {
  std::size_t start = 0;
  for (std::size_t end = 0; end <= text.size; ++end) {
    if (end != text.size && text.data[end] != separator) continue;
    const Text part = trimmed({text.data + start, end - start});
    if (part.size != 0) visit(part);
    start = end + 1;
  }
}

// "decode:17" is {"decode", "17"}, and "17" is {"", "17"}.
struct Qualified {
  Text head;
  Text tail;
};

inline Qualified split_at_last_colon(Text text) noexcept {
  std::size_t after = text.size;
  while (after > 0 && text.data[after - 1] != ':') --after;
  return {trimmed({text.data, after == 0 ? 0 : after - 1}),
          trimmed({text.data + after, text.size - after})};
}

// Unknown unless it is all digits.
constexpr Count whole_number(Text typed) noexcept {
  const Text text = trimmed(typed);
  Count number = text.size == 0 ? Count{} : Count{0};
  for (std::size_t i = 0; i < text.size; ++i) {
    if (text.data[i] < '0' || text.data[i] > '9') return {};
    number = number * 10 + (text.data[i] - '0');
  }
  return number;
}

// With * for any run of bytes and ? for one, in any letter case.
inline bool matches_glob(Text pattern, Text name) noexcept {
  std::size_t at = 0;
  std::size_t after_star = 0;  // where to try again, one byte further on in the name
  std::size_t star_matched_to = 0;
  for (std::size_t i = 0; i < name.size;) {
    const bool has_more = at < pattern.size;
    if (has_more && pattern.data[at] == '*') {
      after_star = ++at;
      star_matched_to = i;
    } else if (has_more &&
               (pattern.data[at] == '?' || to_lower(pattern.data[at]) == to_lower(name.data[i]))) {
      ++at;
      ++i;
    } else if (after_star != 0) {
      at = after_star;
      i = ++star_matched_to;
    } else {
      return false;
    }
  }
  while (at < pattern.size && pattern.data[at] == '*') ++at;
  return at == pattern.size;
}

// One glob for each alternative of TableOptions::match.
LAYERPROF_LAZY
List<std::string> globs_of(const std::string& match) {
  List<std::string> globs;
  for_each_part(text_of(match), '|', [&globs](Text part) {
    const std::string glob = string_of(part);
    globs.push_back(glob.find_first_of("*?") == std::string::npos ? '*' + glob + '*' : glob);
  });
  return globs;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A count, a ratio, text, or nothing.
struct Cell {
  Count count{};
  double ratio = -1;
  std::string text{};

  bool is_empty() const noexcept { return !count.has_value() && ratio < 0 && text.empty(); }
};

enum class Unit {
  text,
  integer,   // 1608722
  quantity,  // 1.61 M
  ns,
  bytes,  // 1.61 MB
  percent,
  bar,   // a percentage, drawn
  rate,  // 11.5
};

struct Column {
  const char* key;  // in options, and in CSV with _ns or _bytes after it
  const char* title;
  Unit unit;
  Cell (*cell)(const Line&);
  std::uint64_t Row::Memory::*in_pool = nullptr;  // if a table has it once for each pool
};

LAYERPROF_LAZY
Cell cell_if(bool is_known, Count count) { return {is_known ? count : Count{}}; }

LAYERPROF_LAZY
Cell text_cell(std::string text) { return {{}, -1, std::move(text)}; }

LAYERPROF_LAZY
Cell ratio_cell(Count part, Count whole, double scale) {
  if (!part.has_value() || whole.value() == 0) return {};
  return {{}, scale * static_cast<double>(part.value()) / static_cast<double>(whole.value())};
}

LAYERPROF_LAZY
Cell mean_cell(Count sum, std::uint64_t count) {
  return cell_if(sum.has_value() && count != 0, count == 0 ? 0 : sum.value() / count);
}

template <std::uint64_t Row::*Time, bool Line::*IsKnown>
Cell time_cell(const Line& line) {
  return cell_if(line.*IsKnown, line.row.*Time);
}

template <std::uint64_t Row::*Time, bool Line::*IsKnown>
Cell time_share_cell(const Line& line) {
  return ratio_cell(cell_if(line.*IsKnown, line.row.*Time).count, line.whole.total_ns, 100);
}

LAYERPROF_LAZY
Cell shapes_cell(const Line& line, const std::string& shapes) {
  return text_cell(line.row.shapes_vary && !shapes.empty() ? shapes + " +" : shapes);
}

// On the host, or else wherever the row ran.
inline std::uint64_t shown_calls(const Row& row) noexcept {
  return row.calls != 0 ? row.calls : larger(row.device_calls, row.warp_calls);
}

LAYERPROF_LAZY
Cell device_total_cell(const Line& line) {
  return cell_if(line.row.has_device_time, line.row.device_total_ns);
}

LAYERPROF_LAZY
Cell device_self_cell(const Line& line) {
  const bool is_timed = line.row.device_calls != 0 && line.row.kind != Row::Kind::shape;
  return cell_if(is_timed || line.row.device_self_ns != 0, line.row.device_self_ns);
}

template <Cell (*Time)(const Line&)>
Cell device_share_cell(const Line& line) {
  return ratio_cell(Time(line).count, line.whole.device_ns, 100);
}

// Over all pools, for sorting.
template <std::uint64_t Row::Memory::*Field>
Column pool_column(const char* key, const char* title, Unit unit) {
  const auto sum = [](const Line& line) {
    Cell cell;
    for (const Row::Memory& memory : line.row.memory) cell.count += memory.*Field;
    return cell;
  };
  return {key, title, unit, sum, Field};
}

// The host time of a launch says nothing of its rate, so with no device time it has none.
LAYERPROF_LAZY
Cell rate_cell(const Line& line, Count (*amount)(const Cost&)) {
  if (line.device.launches == 0) return ratio_cell(amount(line.row.cost), line.row.total_ns, 1);
  return ratio_cell(amount(line.device.cost), line.device.total_ns, 1);
}

LAYERPROF_LAZY
List<Column> all_columns() {
  using L = const Line&;
  // clang-format off
  return {
    {"name", "Layer", Unit::text, [](L line) { return text_cell(line.row.name); }},
    {"path", "Path", Unit::text, [](L line) { return text_cell(line.row.path); }},
    {"depth", "Depth", Unit::integer, [](L line) { return Cell{line.row.depth}; }},
    {"thread", "Thread", Unit::text, [](L line) { return text_cell(line.row.thread); }},
    {"op", "Op", Unit::text, [](L line) { return text_cell(line.row.op); }},
    {"kernel", "Kernel", Unit::text, [](L line) { return text_cell(line.row.kernel); }},
    {"attributes", "Attributes", Unit::text, [](L line) { return text_cell(line.row.attributes); }},
    {"inputs", "Inputs", Unit::text, [](L line) { return shapes_cell(line, line.inputs); }},
    {"output", "Output", Unit::text, [](L line) {
      if (!line.row.output.has_value()) return Cell{};
      return shapes_cell(line, written([&line](auto& sink) { sink.put(line.row.output); }));
    }},
    {"calls", "Calls", Unit::integer,
     [](L line) {
       const std::uint64_t calls = shown_calls(line.row);
       return cell_if(calls != 0 || line.row.is_open, calls);
     }},

    {"start", "Start", Unit::ns, time_cell<&Row::start_ns, &Line::has_start>},
    {"total", "Total", Unit::ns, time_cell<&Row::total_ns, &Line::has_total>},
    {"total_percent", "%", Unit::percent, time_share_cell<&Row::total_ns, &Line::has_total>},
    {"total_bar", "", Unit::bar, time_share_cell<&Row::total_ns, &Line::has_total>},
    {"self", "Self", Unit::ns, time_cell<&Row::self_ns, &Line::has_self>},
    {"self_percent", "Self %", Unit::percent, time_share_cell<&Row::self_ns, &Line::has_self>},
    {"self_bar", "", Unit::bar, time_share_cell<&Row::self_ns, &Line::has_self>},
    {"cumulative_percent", "Cum %", Unit::percent, [](L line) {
      return line.has_self ? ratio_cell(line.cumulative_self_ns, line.whole.total_ns, 100) : Cell{};
    }},
    {"mean", "Mean", Unit::ns, time_cell<&Row::mean_ns, &Line::has_times>},
    {"min", "Min", Unit::ns, time_cell<&Row::min_ns, &Line::has_times>},
    {"max", "Max", Unit::ns, time_cell<&Row::max_ns, &Line::has_times>},
    {"stddev", "Std dev", Unit::ns,
     [](L line) { return cell_if(line.has_times && LAYERPROF_PERCENTILES, line.row.stddev_ns); }},
    {"p50", "p50", Unit::ns, time_cell<&Row::p50_ns, &Line::has_percentiles>},
    {"p90", "p90", Unit::ns, time_cell<&Row::p90_ns, &Line::has_percentiles>},
    {"p99", "p99", Unit::ns, time_cell<&Row::p99_ns, &Line::has_percentiles>},
    {"first", "First", Unit::ns, time_cell<&Row::first_ns, &Line::has_first>},
    {"per_step", "Per step", Unit::ns,
     [](L line) { return mean_cell(line.row.total_ns, line.has_total ? line.steps : 0); }},

    {"concurrent", "Concurrent", Unit::ns,
     [](L line) { return cell_if(line.row.concurrent_ns != 0, line.row.concurrent_ns); }},
    {"thread_sum", "Thread sum", Unit::ns,
     [](L line) { return cell_if(line.row.thread_sum_ns != 0, line.row.thread_sum_ns); }},
    {"threads", "Threads", Unit::rate,
     [](L line) { return line.row.threads > 0 ? Cell{{}, line.row.threads} : Cell{}; }},
    {"imbalance", "Imbalance %", Unit::percent,
     [](L line) { return line.row.threads > 1 ? Cell{{}, 100 * line.row.imbalance} : Cell{}; }},

    {"device_calls", "GPU calls", Unit::integer,
     [](L line) { return cell_if(line.row.device_calls != 0, line.row.device_calls); }},
    {"device_total", "GPU total", Unit::ns, device_total_cell},
    {"device_percent", "GPU %", Unit::percent, device_share_cell<device_total_cell>},
    {"device_bar", "", Unit::bar, device_share_cell<device_total_cell>},
    {"device_self", "GPU self", Unit::ns, device_self_cell},
    {"device_self_percent", "GPU self %", Unit::percent, device_share_cell<device_self_cell>},
    {"device_mean", "GPU mean", Unit::ns,
     [](L line) { return cell_if(line.row.device_calls != 0, line.row.device_mean_ns); }},
    {"device_p99", "GPU p99", Unit::ns, time_cell<&Row::device_p99_ns, &Line::has_device_p99>},
    {"warp_total", "Warp total", Unit::ns,
     [](L line) { return cell_if(line.row.warp_calls != 0, line.row.warp_total_ns); }},
    {"warp_mean", "Warp mean", Unit::ns,
     [](L line) { return mean_cell(line.row.warp_total_ns, line.row.warp_calls); }},
    {"warp_percent", "Warp %", Unit::percent, [](L line) {
      if (line.row.warp_calls == 0) return Cell{};
      return ratio_cell(line.row.warp_total_ns, line.whole.warp_ns, 100);
    }},

    {"params", "Params", Unit::quantity, [](L line) { return Cell{line.row.cost.params}; }},
    {"params_percent", "Params %", Unit::percent,
     [](L line) { return ratio_cell(line.row.cost.params, line.whole.cost.params, 100); }},
    {"macs", "MACs", Unit::quantity, [](L line) { return Cell{line.row.cost.macs}; }},
    {"macs_per_call", "MACs/call", Unit::quantity,
     [](L line) {
       return mean_cell(line.row.cost.macs, line.has_times ? line.row.calls : line.row.device_calls);
     }},
    {"macs_percent", "MACs %", Unit::percent,
     [](L line) { return ratio_cell(line.row.cost.macs, line.whole.cost.macs, 100); }},
    {"flops", "FLOPs", Unit::quantity, [](L line) { return Cell{line.row.cost.flops()}; }},
    {"flops_percent", "FLOPs %", Unit::percent,
     [](L line) { return ratio_cell(line.row.cost.flops(), line.whole.cost.flops(), 100); }},
    {"bytes", "Bytes", Unit::quantity, [](L line) { return Cell{line.row.cost.bytes}; }},
    {"gflop_per_s", "GFLOP/s", Unit::rate,
     [](L line) { return rate_cell(line, [](const Cost& cost) { return cost.flops(); }); }},
    {"gb_per_s", "GB/s", Unit::rate,
     [](L line) { return rate_cell(line, [](const Cost& cost) { return cost.bytes; }); }},
    {"items", "Items", Unit::quantity, [](L line) { return Cell{line.row.items}; }},
    {"items_per_s", "Items/s", Unit::rate, [](L line) {
      const Row& row = line.row;
      return ratio_cell(row.items, row.device_calls != 0 ? row.device_total_ns : row.total_ns, 1e9);
    }},

    pool_column<&Row::Memory::allocated_bytes>("allocated", "alloc", Unit::bytes),
    pool_column<&Row::Memory::freed_bytes>("freed", "freed", Unit::bytes),
    pool_column<&Row::Memory::self_allocated_bytes>("self_allocated", "self alloc", Unit::bytes),
    pool_column<&Row::Memory::self_freed_bytes>("self_freed", "self freed", Unit::bytes),
    pool_column<&Row::Memory::allocations>("allocations", "allocs", Unit::integer),
    pool_column<&Row::Memory::peak_bytes>("peak", "peak", Unit::bytes),

    {"source", "Source", Unit::text, [](L line) {
      const Row& row = line.row;
      return text_cell(row.file.empty() ? "" : row.file + ':' + integer_text(row.line));
    }},
  };
  // clang-format on
}

LAYERPROF_LAZY
std::string csv_key(const Column& column) {
  return std::string(column.key) + (column.unit == Unit::ns      ? "_ns"
                                    : column.unit == Unit::bytes ? "_bytes"
                                                                 : "");
}

// By its key, or by its heading in CSV. Null if there is none.
LAYERPROF_LAZY
const Column* find_column(const List<Column>& columns, Text key) {
  for (const Column& column : columns) {
    if (is_word(key, column.key) || is_word(key, csv_key(column).c_str())) return &column;
  }
  return nullptr;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/analysis/one_step.hpp
// The profile of a single step, rebuilt from the trace.

// ---- layerprof/analysis/calls.hpp
// Works on the single calls in the trace: their nesting, and the statistics of a stretch of them.

// ---- layerprof/analysis/tree.hpp
// Merges the paths of all tracks into one call tree, from which the other views derive.

// ---- layerprof/analysis/options.hpp
// What a table shows, and how.

#include <string>

LAYERPROF_NAMESPACE_BEGIN

enum class View {
  tree,    // by call path
  flat,    // by name
  op,      // by op type
  events,  // call by call
  prefix,  // the tree, with dotted or slashed names grouped as name scopes
};

enum class Format { text, markdown, csv };

enum class Fold {
  automatic,  // when a text or Markdown table would not fit a screen
  on,
  off,
};

// docs/tables.md has the columns, and the LAYERPROF_* variable for each of these.
struct TableOptions {
  View view = View::tree;
  bool by_shape = false;
  bool by_thread = false;
  Fold fold = Fold::automatic;  // block[0] to block[31] as one row
  std::string step{};           // only one: "17", "last", "slowest", or "decode:17"

  std::string columns{};  // "calls,total,p99", or changes to the default: "+min,-op"
  std::string sort{};     // a column, largest first; "calls:asc" turns that round

  // What these hide is summed, so that the table still adds up. 0 or empty hides nothing.
  std::size_t top = 0;
  std::size_t depth = 0;
  double min_percent = 0;
  std::string match{};  // part of a name, or a pattern with * and ?; several with |

  Format format = Format::text;
  std::size_t width = 120;  // of text; 0 for no limit
  bool ascii = false;
  bool color = true;  // where it is printed to a terminal, and NO_COLOR is not set
};

LAYERPROF_NAMESPACE_END
// ---- layerprof/analysis/variant_figures.hpp
// The figures of one variant of a path, and of a row that is split by shape.

// ---- layerprof/analysis/path_sums.hpp
// What each path of one track comes to, with the paths under it.

// ---- layerprof/analysis/device_time.hpp
// How device time adds up over the call tree. It is never subtracted from a host time.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// What a group's paths say of its work on devices, before its children are known.
struct DeviceInputs {
  Cost timed_cost;             // declared by the calls that were timed
  Cost host_declared_cost;     // declared by its calls on the host, timed or not
  std::uint64_t launches = 0;  // of those, the CUDA scopes
};

// The part of a cost that belongs to `part` of `whole` calls, taking them to be alike.
LAYERPROF_LAZY
Cost share_of(const Cost& cost, std::uint64_t part, std::uint64_t whole) noexcept {
  if (part >= whole) return cost;
  const double share = static_cast<double>(part) / static_cast<double>(whole);
  const auto scaled = [share](Count count) {
    return count.has_value() ? Count(rounded(static_cast<double>(count.value()) * share)) : count;
  };
  return {scaled(cost.macs), scaled(cost.other_ops), scaled(cost.bytes), {}};
}

// Needs own.device.times, own.warps and the inclusive cost.
LAYERPROF_LAZY
void finish_device_time(Figures& figures, const DeviceInputs& inputs, const DeviceSums& children,
                        const ClockData& clock) {
  const Times& times = figures.own.device.times;
  const bool has_pairs = times.calls != 0;
  DeviceSums& sums = figures.inclusive.device;
  sums = children;
  figures.own.device.self_ns = clock.to_ns(times.self_ticks);
  sums.summed_ns += figures.own.device.self_ns;
  sums.total_ns = has_pairs ? clock.to_ns(times.total_ticks) : sums.summed_ns;
  if (has_pairs || inputs.launches != 0) {
    sums.launches = larger(inputs.launches, has_pairs ? times.calls : children.timed_launches);
    if (has_pairs) sums.timed_launches = times.calls;
  }
  if (figures.own.warps.calls != 0) sums.warp_ns = clock.to_ns(figures.own.warps.total_ticks);
  if (!sums.is_measured()) return;

  // A rate needs the cost of just those calls whose time is known. Host work beside a launch is
  // left out, unless a pair of events lies around both.
  const Cost on_host = has_pairs ? figures.inclusive.cost : inputs.host_declared_cost;
  const Cost own =
      declared_or(inputs.timed_cost, share_of(on_host, sums.timed_launches, sums.launches));
  sums.cost = declared_or(own, children.cost);
  const bool declares_arithmetic =
      (inputs.timed_cost + inputs.host_declared_cost).flops().has_value();
  if (declares_arithmetic || (own.flops().has_value() && !children.cost.flops().has_value())) {
    sums.counted_ns = sums.summed_ns;
  }
}

// From its first launch to the end of its last.
inline std::uint64_t span_ticks(const DeviceActivity& device) noexcept {
  const std::uint64_t first = smaller(device.first_launch_ticks, device.last_end_ticks);
  return larger(device.last_end_ticks - first, device.busy_ticks);
}

LAYERPROF_LAZY
std::uint64_t summed_ticks(const ProfileData& profile, std::uint32_t device) noexcept {
  std::uint64_t ticks = 0;
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::stream || track.device != device) continue;
    for (const PathData& path : track.paths) {
      for (const VariantData& variant : path.variants) ticks += variant.times.self_ticks;
    }
  }
  return ticks;
}

}  // namespace detail

// One GPU, over all its streams.
struct DeviceRow {
  std::uint32_t index = 0;
  std::string name;
  std::uint64_t summed_ns = 0;      // time on two streams at once counts twice
  std::uint64_t busy_ns = 0;        // it counts once
  std::uint64_t span_ns = 0;        // from the first launch to the end of the last
  std::uint64_t empty_pair_ns = 0;  // what a scope with no work in it reads

  // From 0 to 1.
  double utilization() const noexcept {
    return span_ns == 0 ? 0 : static_cast<double>(busy_ns) / static_cast<double>(span_ns);
  }
};

namespace detail {

LAYERPROF_LAZY
DeviceRow row_of(const DeviceData& device, const ProfileData& profile) {
  const ClockData& clock = profile.clock;
  return {device.index,
          device.name,
          clock.to_ns(summed_ticks(profile, device.index)),
          clock.to_ns(device.busy_ticks),
          clock.to_ns(span_ticks(device)),
          clock.to_ns(device.empty_pair_ticks)};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Still in ticks. A total is the self time plus the children's totals, so the tree adds up even
// where a call is open, or was cut by a reset.
struct PathSums {
  std::uint64_t total_ticks = 0;
  std::uint64_t counted_ticks = 0;
  std::uint64_t scopes = 0;
  Cost cost;  // without parameters, which do not add up over threads

  // Durations that were reported under it come out of its self time, if that can hold them.
  std::uint64_t duration_ticks = 0;
  std::uint64_t counted_duration_ticks = 0;
  bool holds_durations = true;

  void add(const PathSums& more) noexcept {
    total_ticks += more.total_ticks;
    counted_ticks += more.counted_ticks;
    scopes += more.scopes;
    cost += more.cost;
  }
};

inline bool is_foreign_adoption(const PathData& path) noexcept {
  return path.kind == PathKind::adopted && !path.place.empty();
}

// How many calls declared each field of a cost.
struct Coverage {
  std::uint64_t calls = 0;
  Cost declaring_calls;

  LAYERPROF_LAZY
  void add(const PathData& path) noexcept {
    for (const VariantData& variant : path.variants) {
      const std::uint64_t more = variant.times.calls;
      calls += more;
      declaring_calls += only_known({more, more, more}, known_fields(variant.total_cost));
    }
  }

  // The other calls have their share of what is inside them.
  LAYERPROF_LAZY
  Cost uncovered(const Cost& inside) const noexcept {
    Cost cost;
    for (Count Cost::*field : {&Cost::macs, &Cost::other_ops, &Cost::bytes}) {
      const std::uint64_t others = calls - (declaring_calls.*field).value();
      if (others != 0 || calls == 0) cost.*field = share_of(inside, others, calls).*field;
    }
    return cost;
  }
};

LAYERPROF_LAZY
Cost covered_cost(const PathData& path, const Cost& children) noexcept {
  Coverage coverage;
  coverage.add(path);
  Cost cost = coverage.uncovered(children);
  for (const VariantData& variant : path.variants) {
    if (variant.times.calls != 0) cost += variant.total_cost;
  }
  cost.params = {};
  return cost;
}

LAYERPROF_LAZY
void add_to_parent(PathSums& parent, const PathData& path, const PathSums& sum) noexcept {
  if (path.kind == PathKind::duration) {
    parent.duration_ticks += sum.total_ticks;
    parent.counted_duration_ticks += sum.counted_ticks;
    parent.cost += sum.cost;
  } else if (is_foreign_adoption(path)) {
    parent.total_ticks += sum.total_ticks;  // the work is another row's, but the thread was here
  } else if (!is_off_stack(path.kind)) {
    parent.add(sum);
  }
}

LAYERPROF_LAZY
List<PathSums> sum_paths(const TrackData& track) {
  List<PathSums> sums(track.paths.size());
  for (std::uint32_t i = count_of(track.paths); i-- > 0;) {
    const PathData& path = track.paths[i];
    PathSums& sum = sums[i];  // so far, of the children
    std::uint64_t self_ticks = 0;
    bool declares_arithmetic = false;
    for (const VariantData& variant : path.variants) {
      declares_arithmetic |= variant.times.calls != 0 && variant.total_cost.flops().has_value();
      self_ticks += variant.times.self_ticks;
      sum.scopes += variant.times.calls;
    }
    sum.total_ticks += self_ticks;
    sum.holds_durations = sum.duration_ticks <= self_ticks;
    if (sum.holds_durations) sum.counted_ticks += sum.counted_duration_ticks;
    if (declares_arithmetic) sum.counted_ticks = sum.total_ticks;
    sum.cost = covered_cost(path, sum.cost);
    if (path.parent != none) add_to_parent(sums[path.parent], path, sum);
  }
  return sums;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
OwnFigures figures_of(const TrackData& track, const PathData& path,
                      const VariantData* variant) noexcept {
  OwnFigures own;
  own.track = &track;
  own.path = &path;
  own.variant = variant;
  if (variant != nullptr) {
    own.times = variant->times;
    own.items = variant->total_items;
    // A merged variant has no op of its own, and says nothing if its path has none either.
    own.op = variant->op.empty() ? &path.op : &variant->op;
    if (own.op->empty() && (variant->is_merged || own.times.calls == 0)) own.op = nullptr;
  }
  own.order_ticks = own.times.calls != 0 ? own.times.first_begin_ticks : path.open_since_ticks;
  return own;
}

LAYERPROF_LAZY
bool has_one_shape(const PathData& path) noexcept {
  std::size_t used = 0;
  for (const VariantData& variant : path.variants) used += variant.times.calls != 0 ? 1 : 0;
  return used == 1;
}

// A path has one histogram, and its children do not know which shape they ran under. So only a path
// with one shape has percentiles, and its children's costs, for that shape.
LAYERPROF_LAZY
void add_shape(Group& group, const OwnFigures& own, const PathSums& sums, const ClockData& clock) {
  const bool is_only = has_one_shape(*own.path);
  Figures shape{own, params_of(*own.variant)};
  shape.own.self_ns = clock.to_ns(own.times.self_ticks);
  shape.own.has_histogram = is_only && !own.path->histogram.empty();
  if (is_only) shape.own.histogram = own.path->histogram;
  InclusiveFigures& inclusive = shape.inclusive;
  inclusive.total_ns = clock.to_ns(own.times.total_ticks);
  inclusive.scopes = own.times.calls;
  inclusive.cost = declared_or(own.variant->total_cost, is_only ? sums.cost : Cost{});
  if (own.variant->total_cost.flops().has_value()) {
    inclusive.counted_ns = inclusive.total_ns;
  } else if (is_only) {
    inclusive.counted_ns = smaller(clock.to_ns(sums.counted_ticks), inclusive.total_ns);
  }

  if (own.path->kind == PathKind::launch) inclusive.device.launches = own.times.calls;

  Figures& sum = figures_for_shape(group.shapes, shape);
  add(sum.own, shape.own);
  add(sum.inclusive, inclusive, Layers::same);
}

LAYERPROF_LAZY
void add_device_shape(Group& group, const OwnFigures& source, const ClockData& clock) {
  const VariantData& variant = *source.variant;
  Figures shape{source, params_of(variant)};
  shape.own.times = {};
  shape.own.items = {};
  shape.own.device.times = variant.times;
  shape.own.device.has_histogram = has_one_shape(*source.path);
  if (shape.own.device.has_histogram) shape.own.device.histogram = source.path->histogram;
  finish_device_time(shape, {variant.total_cost, {}, 0}, {}, clock);

  Figures& sum = figures_for_shape(group.shapes, shape);
  if (sum.own.path != nullptr) shape.own.path = nullptr;  // the host's names stand
  add(sum.own, shape.own);
  add(sum.inclusive, shape.inclusive, Layers::same);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr Row::Kind row_kind(PathKind kind) noexcept {
  if (is_step(kind)) return Row::Kind::step;
  return kind == PathKind::other ? Row::Kind::other : Row::Kind::scope;
}

inline std::uint32_t thread_of(const TrackData& track) noexcept {
  return track.kind == TrackKind::thread ? track.id : track.launcher;
}

template <class Lazy = void>
class TreeBuilder {
 public:
  TreeBuilder(const ProfileData& profile, const TableOptions& options)
      : pools_(profile.pools), clock_(profile.clock), options_(options) {
    std::size_t most_paths = 0;
    for (const TrackData& track : profile.tracks)
      most_paths = larger(most_paths, track.paths.size());
    tree_.reserve(most_paths);
    for (const TrackData& track : profile.tracks) add_track(track);
    extras_.resize(tree_.size());
    for (std::uint32_t id = tree_.size(); id-- > 1;) finish_from_children(id);
    finish_from_parents();
  }

  BasicForest<Lazy> take() noexcept { return std::move(tree_); }

 private:
  struct Extra {
    PathSums sums;
    DeviceInputs device;
    std::uint64_t concurrent_ticks = 0;
    // What its own paths do not count: the work of other threads, async spans and replayed graphs.
    Cost outside_cost;
    Coverage coverage;
    const VariantData* adopted_variant = nullptr;  // what a worker said of the scope
    bool has_counted_adoption = false;
    bool is_on_host = false;
    bool is_primary = false;  // ran on the main thread, or has a step or an async span in it
  };

  std::uint32_t group_for(std::uint32_t parent, const PlaceRecord<std::string>& row,
                          const TrackData& track) {
    const GroupKey key{text_of(row.name), row.index, options_.by_thread ? thread_of(track) : 0};
    const std::uint32_t id = tree_.find_or_add(parent, key, row_kind(row.kind));
    extras_.resize(tree_.size());
    tree_[id].is_async |= row.kind == PathKind::async || row.kind == PathKind::async_step;
    extras_[id].is_primary |= is_step(row.kind) || tree_[id].is_async;
    if (tree_[id].own.path == nullptr && options_.by_thread) tree_[id].own.track = &track;
    return id;
  }

  std::uint32_t group_for(std::uint32_t parent, const PathData& path, const TrackData& track) {
    if (path.place.empty()) {
      if (path.kind == PathKind::adopted) return parent;
      return group_for(parent, PlaceRecord<std::string>{path.name, path.index, path.kind}, track);
    }
    std::uint32_t id = top_group;
    for (const PlaceRecord<std::string>& row : path.place) id = group_for(id, row, track);
    return id;
  }

  void add_track(const TrackData& track) {
    const List<PathSums> sums = sum_paths(track);
    List<std::uint32_t> group_of(track.paths.size(), none);
    for (std::uint32_t i = 0; i < count_of(track.paths); ++i) {
      const PathData& path = track.paths[i];
      if (path.kind == PathKind::counter) continue;
      const std::uint32_t id = group_of[i] =
          group_for(path.parent == none ? top_group : group_of[path.parent], path, track);
      for (const PoolRecord& pool : path.pools)
        add_pool_use(tree_[id].own.memory, {pool, &pools_[pool.pool].name});
      if (track.kind != TrackKind::thread) {
        add_device_path(id, track, path);
      } else if (path.kind == PathKind::adopted) {
        add_adoption(id, track, path, sums[i]);
      } else {
        if (is_concurrent(track, path, sums)) extras_[id].concurrent_ticks += sums[i].total_ticks;
        add_host_path(id, track, path, sums[i]);
      }
    }
  }

  static bool is_concurrent(const TrackData& track, const PathData& path,
                            const List<PathSums>& sums) noexcept {
    if (path.kind != PathKind::duration && is_off_stack(path.kind)) return true;
    if (path.parent == none) return false;
    if (path.kind == PathKind::duration && !sums[path.parent].holds_durations) return true;
    const PathData* parent = &track.paths[path.parent];
    while (parent->kind == PathKind::adopted && parent->place.empty())
      parent = &track.paths[parent->parent];
    return parent->kind == PathKind::adopted;
  }

  void add_host_path(std::uint32_t id, const TrackData& track, const PathData& path,
                     const PathSums& sums) {
    Extra& extra = extras_[id];
    add_launches(extra.device, path);
    extra.is_on_host = true;
    extra.is_primary |= track.is_main;
    extra.sums.add(sums);
    extra.coverage.add(path);
    if (is_off_stack(path.kind) && path.kind != PathKind::duration)
      extras_[tree_[id].parent].outside_cost += sums.cost;
    add_path(tree_[id], track, path, sums);
  }

  // It is no call of the row, whose own time stays the wall time.
  void add_adoption(std::uint32_t id, const TrackData& track, const PathData& path,
                    const PathSums& sums) {
    OwnFigures& own = tree_[id].own;
    if (is_foreign_adoption(path)) extras_[id].outside_cost += sums.cost;
    for (const VariantData& variant : path.variants) {
      own.items += variant.total_items;
      extras_[id].has_counted_adoption |= variant.total_cost.flops().has_value();
      if (!variant.op.empty() || !variant.kernel.empty()) extras_[id].adopted_variant = &variant;
    }
    // Its time is in that of the adoption around it.
    if (!is_foreign_adoption(path) && track.paths[path.parent].kind == PathKind::adopted) return;
    add_team(own.team, path.team);
    for (const VariantData& variant : path.variants)
      own.thread_sum_ticks += variant.times.total_ticks;
  }

  void add_path(Group& group, const TrackData& track, const PathData& path, const PathSums& sums) {
    add(group.own, figures_of(track, path, nullptr));
    for (const VariantData& variant : path.variants) {
      const bool has_calls = variant.times.calls != 0;
      if (!has_calls && !path.is_open) continue;
      const OwnFigures own = figures_of(track, path, &variant);
      add(group.own, own);
      add(group.inclusive, params_of(variant), Layers::same);
      if (has_calls && path.histogram.empty()) group.own.has_histogram = false;
      if (has_calls && options_.by_shape) add_shape(group, own, sums, clock_);
    }
    add_histogram(group.own.histogram, path.histogram);
    group.own.untimed_calls += path.nested_calls;
    group.own.is_open |= path.is_open;
  }

  static void add_launches(DeviceInputs& inputs, const PathData& path) noexcept {
    for (const VariantData& variant : path.variants) {
      if (variant.times.calls != 0) inputs.host_declared_cost += variant.total_cost;
      if (path.kind == PathKind::launch) inputs.launches += variant.times.calls;
    }
  }

  // Threads come first among the tracks, so by now it is known whether the host ran this path.
  void add_device_path(std::uint32_t id, const TrackData& track, const PathData& path) {
    Group& group = tree_[id];
    Extra& extra = extras_[id];
    if (!extra.is_on_host) add_sources(group.own, figures_of(track, path, nullptr));
    for (const VariantData& variant : path.variants) {
      if (variant.times.calls == 0) continue;
      const OwnFigures source = figures_of(track, path, &variant);
      if (!extra.is_on_host) {
        add_sources(group.own, source);
        add(group.inclusive, params_of(variant), Layers::same);
        group.own.order_ticks = smaller(group.own.order_ticks, source.order_ticks);
      }
      if (track.kind == TrackKind::warps) {
        add_times(group.own.warps, variant.times);
        continue;
      }
      add_times(group.own.device.times, variant.times);
      extra.device.timed_cost += variant.total_cost;
      if (options_.by_shape) add_device_shape(group, source, clock_);
    }
    if (track.kind == TrackKind::stream) add_histogram(group.own.device.histogram, path.histogram);
  }

  Cost finish_outside_cost(std::uint32_t id) {
    Extra& extra = extras_[id];
    Cost cost = extra.outside_cost;
    for (const std::uint32_t child : tree_[id].children) cost += extras_[child].outside_cost;
    extra.outside_cost = extra.is_on_host ? extra.coverage.uncovered(cost)
                                          : declared_or(extra.device.timed_cost, cost);
    return extra.outside_cost;
  }

  void finish_from_children(std::uint32_t id) {
    Group& group = tree_[id];
    InclusiveFigures children;
    for (const std::uint32_t child : group.children) {
      add(children, tree_[child].inclusive);
      group.own.order_ticks = smaller(group.own.order_ticks, tree_[child].own.order_ticks);
      extras_[id].is_primary |= extras_[child].is_primary;
    }
    const VariantData* adopted = extras_[id].adopted_variant;
    if (adopted != nullptr && (group.own.op == nullptr || group.own.op->empty())) {
      group.own.op = &adopted->op;
      group.own.variant = adopted;
    }
    const PathSums& sums = extras_[id].sums;
    InclusiveFigures& with_params =
        group.inclusive.cost.params.has_value() ? group.inclusive : children;
    Cost cost = sums.cost + finish_outside_cost(id);
    cost.params = with_params.cost.params;
    const std::uint64_t total_ns = clock_.to_ns(sums.total_ticks);
    const std::uint64_t counted_ns = larger(
        clock_.to_ns(sums.counted_ticks),
        extras_[id].has_counted_adoption ? total_ns : smaller(children.counted_ns, total_ns));
    group.inclusive = {total_ns, counted_ns, sums.scopes, cost, std::move(with_params.weights)};
    group.inclusive.concurrent_ns =
        total_ns - clock_.to_ns(sums.total_ticks - extras_[id].concurrent_ticks);
    group.inclusive.beside_ns = children.beside_ns + children.concurrent_ns;
    group.inclusive.memory = std::move(children.memory);
    add_memory(group.inclusive.memory, group.own.memory);
    // Not converted from ticks, so that rounding does not stop the rows from adding up.
    group.own.self_ns = total_ns - (children.total_ns - children.concurrent_ns);
    finish_device_time(group, extras_[id].device, children.device, clock_);
  }

  void finish_from_parents() {
    bool has_primary = false;
    for (const std::uint32_t root : tree_[top_group].children)
      has_primary |= extras_[root].is_primary;
    for (std::uint32_t id = 1; id < tree_.size(); ++id) {
      Group& group = tree_[id];
      const Group& parent = tree_[group.parent];
      const bool is_root = group.parent == top_group;
      group.is_apart = is_root ? has_primary && !extras_[id].is_primary : parent.is_apart;
      const bool is_outermost_step = parent.steps == 0 && group.kind == Row::Kind::step;
      group.steps = is_outermost_step ? group.own.times.calls : parent.steps;
      if (is_outermost_step) all_steps_ += group.steps;
    }
    tree_[top_group].steps = all_steps_;
  }

  const List<PoolData>& pools_;
  const ClockData& clock_;
  const TableOptions& options_;
  BasicForest<Lazy> tree_;
  List<Extra> extras_;
  std::uint64_t all_steps_ = 0;
};

// The top group's `steps` counts all outermost steps. It points into the profile.
LAYERPROF_LAZY
Forest build_tree(const ProfileData& profile, const TableOptions& options) {
  return TreeBuilder<Lazy>(profile, options).take();
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Nesting {
  std::uint32_t parent = none;  // the event around it
  std::uint64_t self_ticks = 0;
};

// For each of the track's events.
LAYERPROF_LAZY
List<Nesting> nesting_of(const TrackData& track) {
  List<Nesting> nesting(track.events.size());
  std::uint32_t around = none;
  for (std::uint32_t i = 0; i < count_of(track.events); ++i) {
    const Event& event = track.events[i];
    if (!is_call(track, event)) continue;
    while (around != none && !encloses(track, track.events[around], event))
      around = nesting[around].parent;
    nesting[i] = {around, event.ticks()};
    if (around != none) {
      std::uint64_t& outer_self = nesting[around].self_ticks;
      outer_self -= smaller(outer_self, event.ticks());
    }
    around = i;
  }
  return nesting;
}

// The call on a thread that launched `event`. None if the trace lacks it, or a graph replayed it.
LAYERPROF_LAZY
std::uint32_t launch_of(const Event& event, const PathData& path, const TrackData& thread) {
  auto low = static_cast<std::uint32_t>(count_leading(thread.events, [&event](const Event& call) {
    return call.begin_ticks < event.origin.ticks;
  }));
  for (; low < count_of(thread.events) && thread.events[low].begin_ticks == event.origin.ticks;
       ++low) {
    const PathData& host = thread.paths[thread.events[low].path];
    if (host.kind == PathKind::launch && host.name == path.name && host.index == path.index)
      return low;
  }
  return none;
}

// Gives the groups of one thread's calls their device times.
LAYERPROF_LAZY
void add_device_calls(Forest& forest, const List<std::uint32_t>& group_of, const TrackData& thread,
                      const ProfileData& profile) {
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::stream) continue;
    const List<Nesting> nesting = nesting_of(track);
    List<std::uint64_t> replayed_ticks(track.events.size());
    for (std::uint32_t i = count_of(track.events); i-- > 0;) {
      const Event& event = track.events[i];
      const std::uint64_t self_ticks = nesting[i].self_ticks + replayed_ticks[i];
      const bool is_ours = event.origin.track == thread.id && event.origin.has_arrow;
      const std::uint32_t launch =
          is_ours ? launch_of(event, track.paths[event.path], thread) : none;
      if (launch != none) {
        forest[group_of[launch]].own.device.times = times_of(event, self_ticks);
      } else if (nesting[i].parent != none) {
        replayed_ticks[nesting[i].parent] += self_ticks;
      }
    }
  }
}

LAYERPROF_LAZY
void sum_calls(Forest& forest, const ProfileData& profile) {
  for (std::uint32_t id = forest.size(); id-- > 1;) {
    Group& group = forest[id];
    InclusiveFigures children;
    for (const std::uint32_t child : group.children) add(children, forest[child].inclusive);
    const Cost declared = group.own.variant == nullptr ? Cost{} : group.own.variant->call_cost;
    const std::uint64_t total_ns = larger(group.inclusive.total_ns, children.total_ns);
    group.inclusive = {total_ns, declared.flops().has_value() ? total_ns : children.counted_ns,
                       children.scopes + 1, declared_or(declared, children.cost)};
    group.inclusive.cost.params = declared.params;  // a child called twice would count twice
    group.own.self_ns = total_ns - children.total_ns;
    const bool is_launch = group.own.path->kind == PathKind::launch;
    finish_device_time(group, {{}, declared, is_launch ? 1U : 0U}, children.device, profile.clock);
  }
}

// Its self time comes later, from its children.
LAYERPROF_LAZY
std::uint32_t add_call(Forest& forest, std::uint32_t parent, const TrackData& track,
                       const Event& event, const ClockData& clock) {
  const PathData& path = track.paths[event.path];
  const std::uint32_t id =
      forest.add(parent, {text_of(path.name), path.index}, row_kind(path.kind));
  OwnFigures& own = forest[id].own;
  own = figures_of(track, path, event.is_open ? nullptr : &path.variants[event.variant]);
  own.times = event.is_open ? Times{} : times_of(event, 0);
  own.items = event.is_open ? Count{} : own.variant->call_items;
  own.has_histogram = false;
  own.is_open = event.is_open;
  own.order_ticks = event.begin_ticks;
  forest[id].inclusive.total_ns = clock.to_ns(event.ticks());
  return id;
}

// A group for each call that a thread made in the trace, nested as the calls were.
LAYERPROF_LAZY
Forest forest_of_calls(const ProfileData& profile) {
  Forest forest;
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::thread) continue;
    const List<Nesting> nesting = nesting_of(track);
    List<std::uint32_t> group_of(track.events.size());
    for (std::uint32_t i = 0; i < count_of(track.events); ++i) {
      if (!is_call(track, track.events[i])) continue;
      const std::uint32_t parent =
          nesting[i].parent == none ? top_group : group_of[nesting[i].parent];
      group_of[i] = add_call(forest, parent, track, track.events[i], profile.clock);
    }
    for (const Event& event : track.off_stack_events)
      add_call(forest, top_group, track, event, profile.clock);
    add_device_calls(forest, group_of, track, profile);
  }

  sum_calls(forest, profile);
  return forest;
}

// Replaces the track's statistics with those of its events. The trace does not hold the cost of a
// merged variant's single calls, so that becomes unknown.
LAYERPROF_LAZY
void recount_from_events(TrackData& track) {
  for (PathData& path : track.paths) {
    for (VariantData& variant : path.variants) variant.times = {};
    path.histogram.clear();
    path.is_open = false;
    path.open_since_ticks = not_open;
    path.nested_calls = 0;
    path.counter = {};
    path.pools.clear();
    path.team = {};
  }
  const auto count = [&track](const Event& event, std::uint64_t self_ticks) {
    PathData& path = track.paths[event.path];
    if (is_call(track, event)) {
      add_times(path.variants[event.variant].times, times_of(event, self_ticks));
      add_histogram(path.histogram, {{static_cast<std::uint32_t>(Buckets::of(event.ticks())), 1}});
    } else {
      path.counter = with_sample(path.counter, event.begin_ticks, bit_cast<Real>(event.payload));
    }
  };
  const List<Nesting> nesting = nesting_of(track);
  for (std::uint32_t i = 0; i < count_of(track.events); ++i)
    count(track.events[i], nesting[i].self_ticks);
  for (const Event& event : track.off_stack_events) count(event, event.ticks());
  for (PathData& path : track.paths) {
    for (VariantData& variant : path.variants) {
      const Count params = variant.total_cost.params;
      variant.total_cost = cost_of_calls(variant.call_cost, variant.times.calls);
      variant.total_cost.params = params;
      variant.total_items = variant.call_items * variant.times.calls;
    }
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr const char* step_choices =
    "a number from 0, last or slowest, each with an optional step name in front, as in decode:17";

inline bool is_step_choice(Text choice) noexcept {
  const Text which = split_at_last_colon(choice).tail;
  return whole_number(which).has_value() || is_word(which, "last") || is_word(which, "slowest");
}

struct HeldStep {
  const TrackData* track;
  std::uint32_t event;

  const Event& call() const noexcept { return track->events[event]; }
};

// With no name, the outermost steps of any name.
LAYERPROF_LAZY
bool is_wanted_step(const TrackData& track, const PathData& path, Text name) {
  if (path.kind != PathKind::step) return false;
  if (name.size != 0) return is_word(name, path.name.c_str());
  for (std::uint32_t outer = path.parent; outer != none; outer = track.paths[outer].parent) {
    if (track.paths[outer].kind == PathKind::step) return false;
  }
  return true;
}

// From when the track's events are all there. A ring loses them in the order that they ended.
LAYERPROF_LAZY
std::uint64_t whole_since_ticks(const TrackData& track) noexcept {
  std::uint64_t recorded = 0;
  for (const PathData& path : track.paths) {
    recorded += path.counter.samples;
    for (const VariantData& variant : path.variants) recorded += variant.times.calls;
  }
  std::uint64_t held = track.off_stack_events.size();
  std::uint64_t first_end_ticks = UINT64_MAX;
  for (const Event& event : track.events) {
    if (event.is_open) continue;
    ++held;
    first_end_ticks =
        smaller(first_end_ticks, is_call(track, event) ? event.end_ticks() : event.begin_ticks);
  }
  return held < recorded ? first_end_ticks : 0;
}

// The steps from when on every thread's are all there, in order, so that they can be numbered.
// `recorded` has the earlier ones too.
LAYERPROF_LAZY
List<HeldStep> held_steps(const ProfileData& profile, Text name, Times& recorded) {
  std::uint64_t since_ticks = 0;
  List<HeldStep> steps;
  for (const TrackData& track : profile.tracks) {
    const std::uint64_t calls_before = recorded.calls;
    for (const PathData& path : track.paths) {
      if (!is_wanted_step(track, path, name)) continue;
      for (const VariantData& variant : path.variants) add_times(recorded, variant.times);
    }
    if (recorded.calls == calls_before) continue;
    if (profile.dropped_events != 0) since_ticks = larger(since_ticks, whole_since_ticks(track));
    for (std::uint32_t i = 0; i < count_of(track.events); ++i) {
      const Event& event = track.events[i];
      if (!event.is_open && is_wanted_step(track, track.paths[event.path], name))
        steps.push_back({&track, i});
    }
  }
  steps.remove_if(
      [since_ticks](const HeldStep& step) { return step.call().begin_ticks < since_ticks; });
  stable_sort(steps, [](const HeldStep& a, const HeldStep& b) {
    return a.call().begin_ticks < b.call().begin_ticks;
  });
  return steps;
}

// What the step launched on a device's track, whose paths begin as the thread's do.
LAYERPROF_LAZY
TrackData launched_by(const HeldStep& step, const TrackData& source) {
  const TrackData& thread = *step.track;
  const Event& call = step.call();
  const auto repeats_step = [&](std::uint32_t path, const TrackData& track) {
    std::uint32_t original = call.path;
    while (path != none && original != none &&
           track.paths[path].name == thread.paths[original].name &&
           track.paths[path].index == thread.paths[original].index) {
      path = track.paths[path].parent;
      original = thread.paths[original].parent;
    }
    return path == none && original == none;
  };

  TrackData track{source, source.paths, {}};
  List<bool> is_in_step(source.paths.size());
  for (std::uint32_t i = 0; i < count_of(source.paths); ++i) {
    const std::uint32_t parent = source.paths[i].parent;
    if (repeats_step(i, source)) track.paths[i].parent = none;
    is_in_step[i] = repeats_step(i, source) || (parent != none && is_in_step[parent]);
  }
  for (const Event& event : source.events) {
    const Origin& origin = event.origin;
    if (is_in_step[event.path] && origin.track == thread.id && origin.ticks >= call.begin_ticks &&
        origin.ticks < call.end_ticks()) {
      track.events.push_back(event);
    }
  }
  recount_from_events(track);
  drop_unused_paths(track);
  return track;
}

// What a worker did for the step.
LAYERPROF_LAZY
TrackData adopted_from(const HeldStep& step, const TrackData& source) {
  const Event& call = step.call();
  const std::string& step_name = step.track->paths[call.path].name;
  TrackData track{source, source.paths, {}};
  List<std::uint32_t> adoptions;
  const Event* adoption = nullptr;
  for (const Event& event : source.events) {
    const Origin& origin = event.origin;
    if (adoption != nullptr && is_call(source, event) && encloses(source, *adoption, event)) {
      track.events.push_back(event);
    } else if (!event.is_open && origin.track == step.track->id &&
               origin.ticks >= call.begin_ticks && origin.ticks < call.end_ticks()) {
      adoption = &event;
      track.events.push_back(event);
      adoptions.push_back(event.path);
    }
  }
  recount_from_events(track);
  for (const std::uint32_t path : adoptions) {
    bool is_above_step = true;
    track.paths[path].parent = none;
    track.paths[path].place = source.paths[path].place;
    track.paths[path].place.remove_if([&](const PlaceRecord<std::string>& row) {
      return is_above_step = is_above_step && !(is_step(row.kind) && row.name == step_name);
    });
    if (track.paths[path].place.empty()) track.paths[path].place = source.paths[path].place;
  }
  drop_unused_paths(track);
  return track;
}

LAYERPROF_LAZY
ProfileData profile_of(const ProfileData& whole, const HeldStep& step) {
  const TrackData& source = *step.track;
  TrackData track{source, source.paths, {step.call()}};
  for (std::uint32_t i = step.event + 1; i < count_of(source.events); ++i) {
    const Event& event = source.events[i];
    const bool is_in_step = is_call(source, event) ? encloses(source, step.call(), event)
                                                   : event.begin_ticks <= step.call().end_ticks();
    if (!is_in_step) break;
    track.events.push_back(event);
  }
  for (const Event& event : source.off_stack_events) {
    if (is_inside(source, event.path, step.call().path) &&
        event.begin_ticks >= step.call().begin_ticks &&
        event.begin_ticks < step.call().end_ticks()) {
      track.off_stack_events.push_back(event);
    }
  }
  recount_from_events(track);
  track.paths[step.call().path].parent = none;
  drop_unused_paths(track);

  ProfileData part;
  part.clock = whole.clock;
  part.tracks.push_back(std::move(track));
  for (const TrackData& other : whole.tracks) {
    if (&other == &source) continue;
    part.tracks.push_back(other.kind == TrackKind::thread ? adopted_from(step, other)
                                                          : launched_by(step, other));
  }
  return part;
}

struct OneStep {
  ProfileData profile;
  std::string title;    // which step it is
  std::string problem;  // or why there is none
};

// Steps are numbered from 0 among those that were recorded.
LAYERPROF_LAZY
OneStep one_step(const ProfileData& profile, const std::string& choice) {
  const auto [name, which] = split_at_last_colon(text_of(choice));
  Times all;
  const List<HeldStep> steps = held_steps(profile, name, all);
  const auto recorded = larger<std::uint64_t>(all.calls, steps.size());
  const std::string missing = "there is no step " + in_quotes(choice) + ": ";
  if (recorded == 0) return {{}, {}, missing + "no such step was recorded"};
  if (steps.empty())
    return {{}, {}, missing + "the trace holds none whole; see LAYERPROF_TRACE_EVENTS"};

  const std::uint64_t first = recorded - steps.size();
  std::uint64_t number = is_word(which, "last") ? recorded - 1 : whole_number(which).value();
  if (is_word(which, "slowest")) {
    std::size_t slowest = 0;
    for (std::size_t i = 1; i < steps.size(); ++i) {
      if (steps[i].call().ticks() > steps[slowest].call().ticks()) slowest = i;
    }
    number = first + slowest;
  }
  const std::string held =
      "the trace holds steps " + integer_text(first) + " to " + integer_text(recorded - 1);
  if (number < first || number >= recorded) return {{}, {}, missing + held};
  const HeldStep& step = steps[static_cast<std::size_t>(number - first)];
  std::string title = "Only step " + integer_text(number) + "; " + held + '.';
  if (is_word(which, "slowest") && all.max_ticks > step.call().ticks()) {
    title += " It is the slowest of those. An earlier one took " +
             duration_text(profile.clock.to_ns(all.max_ticks)) + '.';
  }
  return {profile_of(profile, step), title, {}};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr bool is_nested(View view) noexcept { return view == View::tree || view == View::prefix; }

struct ChosenColumn : Column {
  bool is_asked_for = false;  // so it stays, even if it is empty or the table is too wide
  std::string heading = title;
  std::string pool{};

  Cell cell_of(const Line& line) const {
    if (in_pool == nullptr) return cell(line);
    for (const Row::Memory& memory : line.row.memory) {
      if (memory.pool == pool && memory.*in_pool != 0) return {memory.*in_pool};
    }
    return {};
  }
};

LAYERPROF_LAZY
std::string default_columns(const TableOptions& options) {
  std::string keys = options.by_thread || options.view == View::events ? "thread," : "";
  if (options.view != View::op) keys += "op,kernel,attributes,";
  const bool shows_inputs = options.by_shape && !is_nested(options.view);
  if (shows_inputs) keys += "inputs,";
  if (options.view == View::events) {
    return keys + "output,start,total,self,device_total,device_self,macs,gflop_per_s,gb_per_s";
  }
  keys += is_nested(options.view) ? "output,calls,total,total_percent,total_bar,"
                                  : "calls,self,self_percent,self_bar,cumulative_percent,total,";
  keys += is_nested(options.view) ? "mean,p99,device_total,device_percent,device_bar,device_self,"
                                  : "mean,p99,device_self,device_self_percent,device_total,";
  keys += "device_mean,device_p99,warp_mean,warp_percent,";
  keys += is_nested(options.view) ? "concurrent,thread_sum,threads,imbalance,allocated,freed,"
                                  : "thread_sum,threads,imbalance,self_allocated,self_freed,";
  keys += "allocations,peak,";
  return keys + "params,macs_per_call,gflop_per_s,gb_per_s,items_per_s";
}

constexpr bool is_change(Text part) noexcept { return part.data[0] == '+' || part.data[0] == '-'; }
constexpr Text without_sign(Text part) noexcept {
  return is_change(part) ? Text{part.data + 1, part.size - 1} : part;
}

LAYERPROF_LAZY
bool replaces_defaults(const std::string& columns) {
  bool replaces = false;
  for_each_part(text_of(columns), ',', [&replaces](Text part) { replaces |= !is_change(part); });
  return replaces;
}

// Those for memory stand once for each pool that the lines have, with a pool's columns together.
LAYERPROF_LAZY
List<ChosenColumn> for_each_pool(const List<ChosenColumn>& chosen, const List<Line>& lines) {
  List<std::string> pools;
  for (const Line& line : lines) {
    for (const Row::Memory& memory : line.row.memory) {
      bool is_new = true;
      for (const std::string& pool : pools) is_new &= pool != memory.pool;
      if (is_new) pools.push_back(memory.pool);
    }
  }
  List<ChosenColumn> columns;
  for (const ChosenColumn *first = chosen.begin(), *end = first; first != chosen.end();
       first = end) {
    while (end != chosen.end() && end->in_pool != nullptr) ++end;
    if (end == first) columns.push_back(*end++);
    for (std::size_t i = 0; i < pools.size() && first->in_pool != nullptr; ++i) {
      for (const ChosenColumn* column = first; column != end; ++column) {
        columns.push_back({*column, column->is_asked_for,
                           elided(printable(pools[i]), 16, "..") + ' ' + column->title, pools[i]});
      }
    }
  }
  return columns;
}

// The name comes first unless it is placed. Passes over keys that it does not know.
LAYERPROF_LAZY
List<ChosenColumn> choose_columns(const TableOptions& options, const List<Line>& lines) {
  const List<Column> all = all_columns();
  List<ChosenColumn> chosen;
  const auto remove = [&chosen](const Column& column) {
    const auto is_same = [&column](const Column& other) { return other.key == column.key; };
    chosen.remove_if(is_same);
  };
  const auto apply = [&](Text part, bool is_asked_for) {
    const Column* column = find_column(all, without_sign(part));
    if (column == nullptr) return;
    remove(*column);
    if (part.data[0] != '-') chosen.push_back({*column, is_asked_for});
  };

  const bool keeps_defaults = !replaces_defaults(options.columns);
  apply(text_of("name"), true);
  if (keeps_defaults && options.format == Format::csv) {
    for (const Column& column : all) apply(text_of(column.key), true);
  } else if (keeps_defaults) {
    for_each_part(text_of(default_columns(options)), ',', [&](Text part) { apply(part, false); });
  }
  for_each_part(text_of(options.columns), ',', [&](Text part) { apply(part, true); });
  return for_each_pool(chosen, lines);
}

struct SortOrder {
  Cell (*cell)(const Line&) = nullptr;  // null for the order in which the calls came
  bool is_ascending = false;
};

// Null cell if the text names no column.
LAYERPROF_LAZY
SortOrder parse_sort(Text text) {
  const auto [head, tail] = split_at_last_colon(text);
  const bool has_direction = is_word(tail, "asc") || is_word(tail, "desc");
  const List<Column> all = all_columns();
  const Column* column = find_column(all, has_direction ? head : text);
  if (column == nullptr) return {};
  const bool counts_up = column->unit == Unit::text || is_word(text_of(column->key), "start");
  return {column->cell, has_direction ? is_word(tail, "asc") : counts_up};
}

LAYERPROF_LAZY
SortOrder choose_sort(const TableOptions& options, bool has_device_time) {
  const bool is_flat = options.view == View::flat || options.view == View::op;
  if (!options.sort.empty() || !is_flat) return parse_sort(text_of(options.sort));
  return parse_sort(text_of(has_device_time ? "device_self" : "self"));
}

LAYERPROF_LAZY
std::string column_choices() {
  std::string keys;
  for (const Column& column : all_columns())
    keys += (keys.empty() ? "" : ", ") + std::string(column.key);
  return keys;
}

// Each of these is empty if the text is valid, and otherwise says what is.

LAYERPROF_LAZY
std::string columns_problem(Text columns) {
  const List<Column> all = all_columns();
  std::string problem;
  for_each_part(columns, ',', [&](Text part) {
    if (!problem.empty() || find_column(all, without_sign(part)) != nullptr) return;
    problem = "there is no column " + in_quotes(string_of(without_sign(part))) +
              "; the columns are " + column_choices();
  });
  return problem;
}

LAYERPROF_LAZY
std::string sort_problem(Text sort) {
  if (trimmed(sort).size == 0 || parse_sort(sort).cell != nullptr) return {};
  return "there is no sort key " + in_quotes(string_of(sort)) + "; the keys are " +
         column_choices() + ", each with an optional :asc or :desc";
}

LAYERPROF_LAZY
std::string step_problem(Text step) {
  if (trimmed(step).size == 0 || is_step_choice(step)) return {};
  return in_quotes(string_of(step)) + " does not pick a step; give " + step_choices;
}

constexpr const char* view_choices = "tree, flat, op, events, prefix";
constexpr const char* format_choices = "text, markdown, csv";

LAYERPROF_LAZY
std::string problem_with(const TableOptions& options) {
  if (options.view < View::tree || options.view > View::prefix) {
    return std::string("there is no such view; the views are ") + view_choices;
  }
  if (options.format < Format::text || options.format > Format::csv) {
    return std::string("there is no such format; the formats are ") + format_choices;
  }
  std::string problem = columns_problem(text_of(options.columns));
  if (problem.empty()) problem = sort_problem(text_of(options.sort));
  if (problem.empty()) problem = step_problem(text_of(options.step));
  return problem;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
std::string csv_text(const std::string& name) {
  std::string text = printable(name);
  // A spreadsheet would run it as a formula, quoted or not.
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && std::strchr("=+-@", text[first]) != nullptr)
    text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string result = "\"";
  for (const char c : text) result.append(c == '"' ? 2 : 1, c);
  return result + '"';
}

LAYERPROF_LAZY
std::string csv_cell(const Cell& cell) {
  if (cell.count.has_value()) return integer_text(cell.count.value());
  if (cell.ratio >= 0) return formatted<std::uint64_t>(write_fixed<6>, rounded(cell.ratio * 1e6));
  return csv_text(cell.text);
}

LAYERPROF_LAZY
std::string csv_table(const List<Line>& lines, const TableOptions& options) {
  const List<ChosenColumn> columns = choose_columns(options, lines);
  std::string out;
  const auto append_line = [&](auto text_in) {
    const char* separator = "";
    for (const ChosenColumn& column : columns) {
      if (column.unit == Unit::bar) continue;
      out += separator + text_in(column);
      separator = ",";
    }
    out += '\n';
  };
  append_line([](const ChosenColumn& column) {
    return csv_text(csv_key(column) + (column.in_pool == nullptr ? "" : ':' + column.pool));
  });
  for (const Line& line : lines) {
    append_line([&line](const ChosenColumn& column) { return csv_cell(column.cell_of(line)); });
  }
  return out;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/report/device_notes.hpp
// The sentences about devices around a table.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// "GPU 0, NVIDIA L4: busy 100 ms of 104 ms, 96.2 %; 200 ms summed over its streams"
LAYERPROF_LAZY
void add_device_headlines(List<std::string>& headlines, const ProfileData& profile) {
  for (const DeviceData& device : profile.devices) {
    if (device.scopes == 0) continue;
    const DeviceRow row = row_of(device, profile);
    std::string text = "GPU " + integer_text(row.index) + ", " + printable(row.name) + ": busy " +
                       duration_text(row.busy_ns);
    // The steps that sampling leaves out would pass for idle time.
    if (profile.schedule.sample_every <= 1) {
      text +=
          " of " + duration_text(row.span_ns) + ", " + decimal_text(100 * row.utilization()) + " %";
    }
    if (row.summed_ns > row.busy_ns + row.busy_ns / 100)
      text += "; " + duration_text(row.summed_ns) + " summed over its streams";
    headlines.push_back(text);
  }
}

LAYERPROF_LAZY
void note_device_overhead(List<std::string>& notes, const ProfileData& profile) {
  for (const DeviceData& device : profile.devices) {
    if (device.scopes == 0) continue;
    std::string text = "A CUDA scope on GPU " + integer_text(device.index) + " costs the host " +
                       duration_text(profile.clock.to_ns(device.host_ticks) / device.scopes) + '.';
    if (device.empty_pair_ticks != 0) {
      text += " With no work in it, its events read " +
              duration_text(profile.clock.to_ns(device.empty_pair_ticks)) +
              ", which is not subtracted.";
    }
    notes.push_back(text);
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/report/markdown.hpp
// Lays a table out as GitHub-flavoured Markdown.

// ---- layerprof/report/grid.hpp
// A table's cells as people read them, which the text and Markdown formats then lay out.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Glyphs {
  const char* branch;
  const char* last_branch;
  const char* trunk;
  const char* ellipsis;
};

constexpr Glyphs glyphs_for(bool ascii) noexcept {
  if (ascii) return {"|- ", "`- ", "|  ", "..."};
  // Escaped, so that the source reads the same in any encoding.
  return {"\xE2\x94\x9C\xE2\x94\x80 ", "\xE2\x94\x94\xE2\x94\x80 ", "\xE2\x94\x82  ",
          "\xE2\x80\xA6"};
}

LAYERPROF_LAZY
std::string bar_text(double percent, std::size_t width, bool ascii) {
  const double cells = smaller(percent, 100.0) / 100 * static_cast<double>(width);
  std::string bar(ascii ? static_cast<std::size_t>(rounded(cells)) : 0, '#');
  // U+2588 is a full block, and each code after it an eighth less.
  for (std::uint64_t eighths = ascii ? 0 : rounded(cells * 8); eighths != 0;) {
    const std::uint64_t filled = eighths < 8 ? eighths : 8;
    bar += {'\xE2', '\x96', static_cast<char>(0x88 + 8 - filled)};
    eighths -= filled;
  }
  return bar;
}

// A bar is drawn later, once its width is known.
LAYERPROF_LAZY
std::string cell_text(const Cell& cell, Unit unit) {
  if (cell.is_empty()) return {};
  switch (unit) {
    case Unit::text: return printable(cell.text);
    case Unit::integer: return integer_text(cell.count.value());
    case Unit::quantity: return quantity_text(cell.count.value());
    case Unit::ns: return duration_text(cell.count.value());
    case Unit::bytes: return bytes_text(cell.count.value());
    case Unit::rate: return rate_text(cell.ratio);
    default: return decimal_text(cell.ratio);
  }
}

struct GridColumn : ChosenColumn {
  List<std::string> cells;  // one for each line
  std::size_t width = 0;

  bool is(const char* other_key) const noexcept { return text_of(key) == text_of(other_key); }
};

// What stands before and after each line's name.
struct NameParts {
  List<std::string> indents;
  List<std::string> marks;
};

LAYERPROF_LAZY
List<std::string> tree_indents(const List<Line>& lines, const Glyphs& glyphs) {
  constexpr std::size_t max_levels = 10;
  List<std::string> indents(lines.size());
  List<bool> continues;  // by depth: whether a later line is at that depth, under the same parent
  for (std::size_t i = lines.size(); i-- > 0;) {
    const std::size_t depth = lines[i].row.depth;
    continues.resize(depth + 1);
    std::string& indent = indents[i];
    // Past the limit, the depth as a number stands in for the outer levels.
    const std::size_t first = depth > max_levels ? depth - max_levels + 3 : 1;
    if (depth > max_levels) {
      indent = integer_text(depth) + ':';
      indent.resize(6, ' ');
    }
    for (std::size_t level = first; level < depth; ++level) {
      indent += continues[level] ? glyphs.trunk : "   ";
    }
    if (depth != 0) indent += continues[depth] ? glyphs.branch : glyphs.last_branch;
    continues[depth] = true;
  }
  return indents;
}

LAYERPROF_LAZY
NameParts name_parts(const List<Line>& lines, const TableOptions& options) {
  // Single calls keep their nesting only while they are all there, and in order.
  const bool has_calls_in_order = options.view == View::events && options.sort.empty() &&
                                  options.match.empty() && !(options.min_percent > 0);
  NameParts parts;
  if (is_nested(options.view) || has_calls_in_order) {
    parts.indents = tree_indents(lines, glyphs_for(options.ascii));
  }
  parts.indents.resize(lines.size());
  for (const Line& line : lines) {
    parts.marks.push_back(std::string(line.row.is_open ? " (open)" : "") +
                          (line.is_near_overhead ? " *" : ""));
  }
  return parts;
}

// Without the default columns that would say nothing.
LAYERPROF_LAZY
List<GridColumn> grid_of(const List<Line>& lines, const TableOptions& options) {
  List<GridColumn> grid;
  for (const ChosenColumn& chosen : choose_columns(options, lines)) {
    GridColumn column{chosen, {}, 0};
    column.cells.reserve(lines.size());
    bool says_something = false;
    for (const Line& line : lines) {
      column.cells.push_back(cell_text(column.cell_of(line), column.unit));
      std::string& text = column.cells.back();
      if (column.is("source")) text.erase(0, text.find_last_of("/\\") + 1);
      const bool is_obvious =
          column.is("thread") && !options.by_thread && column.cells.back() == column.cells[0];
      says_something |= !column.cells.back().empty() && !is_obvious;
    }
    if (column.is("name") && options.view == View::op) column.heading = "Op";
    if (says_something || column.is_asked_for) grid.push_back(std::move(column));
  }
  return grid;
}

constexpr const char* apart_heading = "Other threads, outside any step:";

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

constexpr bool is_alphanumeric(char c) noexcept {
  return (c >= '0' && c <= '9') || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
}

// Escapes only what could be markup, so that the source stays readable: attn_norm, block[3].
LAYERPROF_LAZY
std::string markdown_text(const std::string& text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const char next = text[i + 1];
    const bool is_emphasis =
        c == '_' && !(i > 0 && is_alphanumeric(text[i - 1]) && is_alphanumeric(next));
    const bool is_link = c == ']' && (next == '(' || next == '[' || next == ':');
    if (is_emphasis || is_link || std::strchr("\\|`*<>&~$#", c) != nullptr) result += '\\';
    result += c;
  }
  return result;
}

// Markdown would collapse ordinary spaces.
LAYERPROF_LAZY
std::string markdown_indent(const std::string& indent, bool ascii) {
  std::string result;
  for (const char c : markdown_text(indent)) {
    result += c != ' ' ? std::string(1, c) : ascii ? "&nbsp;" : "\xC2\xA0";
  }
  return result;
}

LAYERPROF_LAZY
void append_markdown(std::string& out, const List<Line>& lines, const TableOptions& options) {
  constexpr std::size_t bar_width = 8;
  const List<GridColumn> grid = grid_of(lines, options);
  const NameParts names = name_parts(lines, options);
  for (const GridColumn& column : grid) out += "| " + markdown_text(column.heading) + ' ';
  out += "|\n";
  for (const GridColumn& column : grid) {
    out += column.unit == Unit::text || column.unit == Unit::bar ? "|:--" : "|--:";
  }
  out += "|\n";

  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].is_apart && (i == 0 || !lines[i - 1].is_apart)) {
      out += std::string("| **") + apart_heading + "** " + std::string(grid.size(), '|') + '\n';
    }
    for (const GridColumn& column : grid) {
      out += "| ";
      if (column.unit == Unit::bar) {
        out += bar_text(column.cell(lines[i]).ratio, bar_width, options.ascii);
      } else if (column.is("name")) {
        out += markdown_indent(names.indents[i], options.ascii) +
               markdown_text(column.cells[i] + names.marks[i]);
      } else {
        out += markdown_text(column.cells[i]);
      }
      out += ' ';
    }
    out += "|\n";
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/report/notes.hpp
// The sentences around a table: its headline, and all that a reader needs in order to trust it.

// ---- layerprof/analysis/rows.hpp
// rows(): a profile's table as data.

// ---- layerprof/analysis/listing.hpp
// Sorts and filters a view's groups, and lists them as the lines of a table.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Empty cells come last in either direction.
LAYERPROF_LAZY
bool sorts_before(const Cell& a, const Cell& b, bool is_ascending) noexcept {
  if (a.is_empty() || b.is_empty()) return !a.is_empty();
  const Cell& low = is_ascending ? a : b;
  const Cell& high = is_ascending ? b : a;
  if (low.count != high.count) return low.count.value() < high.count.value();
  return low.ratio < high.ratio || low.text < high.text;
}

template <class Lazy = void>
class Lister {
 public:
  // The wholes are those of the main rows, and of the rows that are listed apart.
  Lister(BasicForest<Lazy> forest, const ProfileData& profile, const TableOptions& options,
         const Whole& whole, const Whole& whole_apart)
      : forest_(std::move(forest)),
        clock_(profile.clock),
        options_(options),
        has_device_time_(whole.device_ns != 0),
        order_(choose_sort(options, has_device_time_)),
        lines_(forest_.size()),
        sort_keys_(forest_.size()),
        is_shown_(forest_.size()) {
    const std::uint64_t origin_ticks = options.view == View::events ? earliest_ticks(profile) : 0;
    for (std::uint32_t id = 1; id < forest_.size(); ++id) {
      const Group& group = forest_[id];
      Line& line = lines_[id] = line_of(group, group, clock_);
      place_under(line, group.parent);
      line.whole = group.is_apart ? whole_apart : whole;
      // A flat view has no parents to run beside, so its shares are of all threads' time.
      if (!is_nested(options.view)) line.whole.total_ns += line.whole.beside_ns;
      if (line.row.warp_calls != 0 && group.parent != top_group) {
        // Warps are compared within the scope that launched their kernel.
        const Line& parent = lines_[group.parent];
        line.whole.warp_ns =
            parent.row.warp_calls != 0 ? parent.whole.warp_ns : parent.device.warp_ns;
      }
      line.has_start = options.view == View::events;
      if (line.has_start) line.row.start_ns = clock_.to_ns(group.own.order_ticks - origin_ticks);
    }
    if (options.view == View::events) unnest();
  }

  List<Line> list() {
    sort_children();
    filter();
    listed_.reserve(lines_.size());
    traverse(
        forest_, [this](std::uint32_t id) { enter(id); }, [this](std::uint32_t id) { leave(id); });
    list_hidden_children(top_group, true);
    if (!has_listed_apart_) list_main_rest();
    list_deeper_rows(true);

    std::uint64_t cumulative_ns[2] = {};
    for (Line& line : listed_) {
      line.cumulative_self_ns = cumulative_ns[line.is_apart ? 1 : 0] += line.row.self_ns;
    }
    return std::move(listed_);
  }

 private:
  // Rows that no shown row lists among its children.
  struct Deeper {
    std::uint64_t rows = 0;
    std::uint64_t self_ns = 0;
    std::uint64_t device_self_ns = 0;
    Whole whole;
  };

  void place_under(Line& line, std::uint32_t parent) const {
    const bool is_root = parent == top_group;
    line.row.depth = is_root ? 0 : lines_[parent].row.depth + 1;
    line.row.path = is_root ? line.row.name : lines_[parent].row.path + '/' + line.row.name;
  }

  // Single calls are sorted and filtered as one list, whatever they lie in.
  void unnest() {
    forest_[top_group].children.clear();
    for (std::uint32_t id = 1; id < forest_.size(); ++id) {
      forest_[id].children.clear();
      forest_[id].parent = top_group;
      forest_[top_group].children.push_back(id);
    }
  }

  void sort(List<std::uint32_t>& ids, const SortOrder& order) {
    for (const std::uint32_t id : ids) sort_keys_[id] = order.cell(lines_[id]);
    stable_sort(ids, [&](std::uint32_t a, std::uint32_t b) {
      return sorts_before(sort_keys_[a], sort_keys_[b], order.is_ascending);
    });
  }

  void sort_children() {
    for (std::uint32_t id = 0; id < forest_.size(); ++id) {
      List<std::uint32_t>& children = forest_[id].children;
      if (children.size() < 2) continue;
      if (options_.view != View::events) {
        stable_sort(children, [this](std::uint32_t a, std::uint32_t b) {
          return forest_[a].own.order_ticks < forest_[b].own.order_ticks;
        });
      }
      if (order_.cell != nullptr) sort(children, order_);
    }
    List<std::uint32_t>& roots = forest_[top_group].children;
    stable_sort(roots, [this](std::uint32_t a, std::uint32_t b) {
      return !forest_[a].is_apart && forest_[b].is_apart;
    });
  }

  bool is_large_enough(const Line& line) const noexcept {
    const bool goes_by_self = options_.view == View::flat || options_.view == View::op;
    const auto reaches = [this](std::uint64_t ns, std::uint64_t whole_ns) {
      return !(static_cast<double>(ns) * 100 <
               options_.min_percent * static_cast<double>(whole_ns));
    };
    const Row& row = line.row;
    return reaches(goes_by_self ? row.self_ns : row.total_ns, line.whole.total_ns) ||
           (row.has_device_time &&
            reaches(goes_by_self ? row.device_self_ns : row.device_total_ns, line.whole.device_ns));
  }

  // A match brings what is inside it, and a shown row brings the rows around it.
  void filter() {
    const List<std::string> globs = globs_of(options_.match);
    List<bool> is_match(forest_.size());
    is_match[top_group] = globs.empty();
    List<std::uint32_t> wanted;
    for (std::uint32_t id = 1; id < forest_.size(); ++id) {
      const Line& line = lines_[id];
      is_match[id] = is_match[forest_[id].parent];
      for (const std::string& glob : globs) {
        if (matches_glob(text_of(glob), text_of(line.row.name))) is_match[id] = true;
      }
      const bool is_shallow = options_.depth == 0 || line.row.depth < options_.depth;
      if (is_match[id] && is_shallow && is_large_enough(line)) wanted.push_back(id);
    }
    if (options_.top != 0 && wanted.size() > options_.top) {
      const bool is_in_call_order = order_.cell == nullptr && options_.view == View::events;
      const SortOrder by_time = parse_sort(text_of(has_device_time_ ? "device_total" : "total"));
      if (!is_in_call_order) sort(wanted, order_.cell != nullptr ? order_ : by_time);
      wanted.truncate(options_.top);
    }
    is_shown_[top_group] = true;
    for (std::uint32_t id : wanted) {
      for (; !is_shown_[id]; id = forest_[id].parent) is_shown_[id] = true;
    }
  }

  void enter(std::uint32_t id) {
    if (forest_[id].is_apart && !has_listed_apart_) {
      has_listed_apart_ = true;
      list_main_rest();
    }
    if (!is_shown_[id]) return;
    listed_.push_back(lines_[id]);
    const Group& group = forest_[id];
    if (group.shapes.size() < 2) return;
    for (const Figures& shape : group.shapes) {
      Line line = line_of(group, shape, clock_);
      line.row.name = line.inputs + (line.inputs.empty() || line.row.kernel.empty() ? "" : ", ") +
                      line.row.kernel;
      if (line.row.name.empty()) line.row.name = "(no shapes)";
      restate(std::move(line), Row::Kind::shape, id);
    }
  }

  void leave(std::uint32_t id) {
    if (!is_shown_[id]) return;
    const Group& group = forest_[id];
    bool has_shown_child = false;
    for (const std::uint32_t child : group.children) has_shown_child |= is_shown_[child];
    if (!has_shown_child) {
      Deeper& deeper = deeper_[group.is_apart ? 1 : 0];
      deeper.rows += rows_under(id);
      if (!group.children.empty()) {
        deeper.self_ns += lines_[id].row.total_ns + lines_[id].beside_ns - lines_[id].row.self_ns;
        deeper.device_self_ns += lines_[id].device.summed_ns - lines_[id].row.device_self_ns;
      }
      deeper.whole = lines_[id].whole;
      return;
    }
    list_hidden_children(id, group.is_apart);
    if (group.kind == Row::Kind::step && !group.is_async && group.own.self_ns != 0) {
      Line line;
      line.row.name = "(unattributed)";
      line.row.total_ns = group.own.self_ns;
      restate(std::move(line), Row::Kind::unattributed, id);
    }
  }

  void restate(Line line, Row::Kind kind, std::uint32_t parent) {
    line.row.kind = kind;
    line.row.self_ns = line.row.device_self_ns = 0;
    line.has_self = false;
    line.row.thread = lines_[parent].row.thread;
    line.whole = lines_[parent].whole;
    line.steps = lines_[parent].steps;
    line.is_apart = lines_[parent].is_apart;
    place_under(line, parent);
    listed_.push_back(std::move(line));
  }

  std::uint64_t rows_under(std::uint32_t id) const {
    List<std::uint32_t> under = forest_[id].children;
    for (std::size_t i = 0; i < under.size(); ++i) under.append(forest_[under[i]].children);
    return under.size();
  }

  void list_hidden_children(std::uint32_t parent, bool is_apart) {
    Line sum;
    std::uint64_t rows = 0;
    for (const std::uint32_t id : forest_[parent].children) {
      const Line& line = lines_[id];
      if (is_shown_[id] || line.is_apart != is_apart) continue;
      rows += 1 + rows_under(id);
      // The rows of a flat view can lie inside one another, so only their self times add up.
      sum.row.total_ns += is_nested(options_.view) ? line.row.total_ns : line.row.self_ns;
      sum.row.device_self_ns +=
          is_nested(options_.view) ? line.device.summed_ns : line.row.device_self_ns;
      sum.row.has_device_time |= line.row.has_device_time;
      if (is_nested(options_.view)) {
        sum.row.concurrent_ns += line.row.concurrent_ns;
        sum.beside_ns += line.beside_ns;
        sum.device.add(line.device);
        sum.row.cost += line.row.cost;
        sum.row.counted_ns += line.row.counted_ns;
      }
      sum.row.calls += line.row.calls;
      sum.whole = line.whole;
      sum.steps = line.steps;
    }
    if (rows == 0) return;
    sum.row.name = '(' + counted(rows, "row") + " hidden)";
    sum.row.kind = Row::Kind::hidden;
    sum.row.self_ns = sum.row.total_ns + sum.beside_ns;
    sum.row.device_total_ns = sum.row.device_self_ns;
    sum.is_apart = is_apart;
    place_under(sum, parent);
    listed_.push_back(std::move(sum));
  }

  // Their time is in the totals above already, so it has only a self time.
  void list_deeper_rows(bool is_apart) {
    const Deeper& deeper = deeper_[is_apart ? 1 : 0];
    if (deeper.rows == 0) return;
    Line sum;
    sum.row.name = sum.row.path = '(' + counted(deeper.rows, "deeper row") + " hidden)";
    sum.row.kind = Row::Kind::hidden;
    sum.row.self_ns = deeper.self_ns;
    sum.row.device_self_ns = deeper.device_self_ns;
    sum.has_total = false;
    sum.whole = deeper.whole;
    sum.is_apart = is_apart;
    listed_.push_back(std::move(sum));
  }

  void list_main_rest() {
    list_hidden_children(top_group, false);
    list_deeper_rows(false);
  }

  BasicForest<Lazy> forest_;
  const ClockData& clock_;
  const TableOptions& options_;
  const bool has_device_time_;
  const SortOrder order_;
  List<Line> lines_;  // by group
  List<Cell> sort_keys_;
  List<bool> is_shown_;
  List<Line> listed_;
  Deeper deeper_[2];  // of the main rows, and of those apart
  bool has_listed_apart_ = false;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/analysis/views.hpp
// The views that regroup the call tree: folded, by name prefix, flat by name, and by op.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
std::uint64_t thread_split(const OwnFigures& own, const TableOptions& options) noexcept {
  return options.by_thread && own.track != nullptr ? thread_of(*own.track) : 0;
}

LAYERPROF_LAZY
std::uint64_t shape_split(const VariantData& variant) noexcept {
  std::uint64_t hash = hash_of(text_of(variant.kernel)) + (variant.is_merged ? 1 : 2);
  for (std::size_t i = 0; i <= variant.input_count; ++i) {
    const Shape& shape = i < variant.input_count ? variant.inputs[i] : variant.output;
    for (std::size_t word = 0; word < sizeof shape / sizeof hash; ++word)
      hash = mix(hash + word_of(shape, word));
  }
  return hash;
}

LAYERPROF_LAZY
void widen_indices(Group& sum, const Group& more) noexcept {
  if (more.first_index == no_index) return;
  const bool is_first = !std::exchange(sum.has_indices, true);
  sum.first_index = is_first ? more.first_index : smaller(sum.first_index, more.first_index);
  sum.last_index = is_first ? more.last_index : larger(sum.last_index, more.last_index);
}

// For groups that do not lie inside one another.
LAYERPROF_LAZY
void add(Group& sum, const Group& more) {
  widen_indices(sum, more);
  add(sum.own, more.own);
  add(sum.inclusive, more.inclusive);
  sum.is_apart = more.is_apart;
  sum.is_async |= more.is_async;
  sum.steps = more.steps;
  for (const Figures& shape : more.shapes) {
    Figures& same = figures_for_shape(sum.shapes, shape);
    add(same.own, shape.own);
    add(same.inclusive, shape.inclusive);
  }
}

// Siblings that differ only in their index become one group.
LAYERPROF_LAZY
Forest folded(const Forest& tree, const TableOptions& options) {
  Forest result;
  result[top_group].steps = tree[top_group].steps;
  List<std::uint32_t> group_of(tree.size(), top_group);
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Group& group = tree[id];
    const GroupKey key{text_of(group.name), group.first_index == no_index ? no_index : 0,
                       thread_split(group.own, options) * 2 + (group.is_apart ? 1 : 0)};
    group_of[id] = result.find_or_add(group_of[group.parent], key, group.kind);
    add(result[group_of[id]], group);
  }
  return result;
}

constexpr bool is_name_separator(char c) noexcept { return c == '.' || c == '/'; }

// "encoder.fc1" inside "encoder" is just "fc1".
LAYERPROF_LAZY
std::size_t length_of_repeated_prefix(const std::string& name, const std::string& parent) noexcept {
  const bool repeats = !parent.empty() && name.size() > parent.size() + 1 &&
                       is_name_separator(name[parent.size()]) &&
                       name.compare(0, parent.size(), parent) == 0;
  return repeats ? parent.size() + 1 : 0;
}

// "blk.0.attn" becomes attn, under groups blk and 0.
LAYERPROF_LAZY
Forest grouped_by_prefix(const Forest& tree, const TableOptions& options) {
  Forest result;
  result[top_group].steps = tree[top_group].steps;
  List<std::uint32_t> group_of(tree.size(), top_group);
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Group& group = tree[id];
    const std::string& name = group.name;
    const std::uint64_t split = thread_split(group.own, options) * 2 + (group.is_apart ? 1 : 0);
    std::uint32_t parent = group_of[group.parent];
    std::size_t start = length_of_repeated_prefix(name, tree[group.parent].name);
    for (std::size_t end = start + 1; end + 1 < name.size(); ++end) {
      if (end == start || !is_name_separator(name[end])) continue;
      parent = result.find_or_add(parent, {{&name[start], end - start}, no_index, split},
                                  Row::Kind::group);
      Group& prefix = result[parent];
      add(prefix.inclusive, group.inclusive);
      prefix.own.order_ticks = smaller(prefix.own.order_ticks, group.own.order_ticks);
      prefix.is_apart = group.is_apart;
      prefix.steps = group.steps;
      start = end + 1;
    }
    const GroupKey key{{name.data() + start, name.size() - start}, group.first_index, split};
    group_of[id] = result.find_or_add(parent, key, group.kind);
    add(result[group_of[id]], group);
  }
  return result;
}

// Gathers the tree's groups by a key. One that lies inside another with the same key adds its calls
// and self time, but not its total or cost, so recursion counts once.
template <class Lazy = void>
class Flattener {
 public:
  Flattener(const Forest& tree, const TableOptions& options) : tree_(tree), options_(options) {
    flat_[top_group].steps = tree[top_group].steps;
  }

  // place(id) calls add() or add_self_time() for that group of the tree.
  template <class Place>
  BasicForest<Lazy> run(Place place) {
    List<std::size_t> entered_before;
    const auto enter = [&](std::uint32_t id) {
      entered_before.push_back(entered_.size());
      place(id);
    };
    const auto leave = [&](std::uint32_t /*id*/) {
      for (; entered_.size() > entered_before.back(); entered_.pop_back())
        --depth_in_[entered_.back()];
      entered_before.pop_back();
    };
    traverse(tree_, enter, leave);
    return std::move(flat_);
  }

  // Returns the flat group, or one of them if it is split by shape.
  std::uint32_t add(const Group& group, GroupKey key, Row::Kind kind) {
    key.split = thread_split(group.own, options_);
    if (group.shapes.empty()) return add_figures(group, group, key, kind);
    std::uint32_t id = none;
    for (const Figures& shape : group.shapes) {
      id = add_figures(group, shape,
                       {key.name, key.index, key.split + shape_split(*shape.own.variant)}, kind);
    }
    return id;
  }

  Group& operator[](std::uint32_t id) noexcept { return flat_[id]; }

  std::uint32_t find_or_add(const Group& group, Text name) {
    const GroupKey key{name, no_index, thread_split(group.own, options_)};
    return flat_.find_or_add(top_group, key, Row::Kind::group);
  }

 private:
  std::uint32_t add_figures(const Group& group, const Figures& figures, const GroupKey& key,
                            Row::Kind kind) {
    const std::uint32_t id = flat_.find_or_add(top_group, key, kind);
    depth_in_.resize(flat_.size());
    Group& sum = flat_[id];
    if (key.index != no_index) widen_indices(sum, group);
    detail::add(sum.own, figures.own);
    if (depth_in_[id]++ == 0) detail::add(sum.inclusive, figures.inclusive);
    entered_.push_back(id);
    sum.steps = flat_[top_group].steps;
    return id;
  }

  const Forest& tree_;
  const TableOptions& options_;
  BasicForest<Lazy> flat_;
  List<std::uint32_t> entered_;   // the flat groups of the tree's groups being visited
  List<std::uint32_t> depth_in_;  // how often each flat group is among them
};

LAYERPROF_LAZY
Forest flat_by_name(const Forest& tree, const TableOptions& options, bool fold) {
  Flattener<Lazy> flat(tree, options);
  return flat.run([&](std::uint32_t id) {
    const Group& group = tree[id];
    const bool is_folded = fold && group.first_index != no_index;
    flat.add(group, {text_of(group.name), is_folded ? 0 : group.first_index}, group.kind);
  });
}

// A scope with no op works for the nearest op around it, as im2col does for Conv2d.
LAYERPROF_LAZY
Forest flat_by_op(const Forest& tree, const TableOptions& options) {
  Flattener<Lazy> flat(tree, options);
  List<std::uint32_t> op_around(tree.size(), none);
  return flat.run([&](std::uint32_t id) {
    const Group& group = tree[id];
    op_around[id] = op_around[group.parent];
    if (group.own.ops_vary || (group.own.op != nullptr && !group.own.op->empty())) {
      const Text op = group.own.ops_vary ? text_of("(several ops)") : text_of(*group.own.op);
      op_around[id] = flat.add(group, {op}, Row::Kind::group);
    } else if (op_around[id] != none) {
      flat[op_around[id]].own.self_ns += group.own.self_ns;
      flat[op_around[id]].own.device.self_ns += group.own.device.self_ns;
      add_memory(flat[op_around[id]].own.memory, group.own.memory);
    } else {
      Group& rest = flat[flat.find_or_add(group, text_of("(no op)"))];
      rest.own.self_ns += group.own.self_ns;
      rest.inclusive.total_ns += group.own.self_ns;
      add_memory(rest.own.memory, group.own.memory);
      add_memory(rest.inclusive.memory, group.own.memory);
      const Timings& device = group.own.device;
      rest.own.device.self_ns += device.self_ns;
      rest.inclusive.device.add(
          {device.self_ns, device.self_ns, 0, 0, device.times.calls, device.times.calls});
      if (options.by_thread) rest.own.track = group.own.track;
      rest.steps = tree[top_group].steps;
    }
  });
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Past this, a table that is meant for reading is folded.
constexpr std::size_t rows_on_a_screen = 40;

enum class Roots { main, apart, all };

LAYERPROF_LAZY
InclusiveFigures sum_of_roots(const Forest& forest, Roots which) {
  InclusiveFigures sum;
  for (const std::uint32_t root : forest[top_group].children) {
    if (which == Roots::all || forest[root].is_apart == (which == Roots::apart)) {
      add(sum, forest[root].inclusive);
    }
  }
  return sum;
}

LAYERPROF_LAZY
Whole whole_of(const Forest& forest, Roots which) {
  const InclusiveFigures sum = sum_of_roots(forest, which);
  return {sum.total_ns, sum.cost, sum.device.summed_ns, sum.device.warp_ns, sum.beside_ns};
}

LAYERPROF_LAZY
Forest view_of(const Forest& tree, const ProfileData& profile, const TableOptions& options,
               bool fold) {
  switch (options.view) {
    case View::flat: return flat_by_name(tree, options, fold);
    case View::op: return flat_by_op(tree, options);
    case View::events: return forest_of_calls(profile);
    case View::prefix: return grouped_by_prefix(fold ? folded(tree, options) : tree, options);
    default: return fold ? folded(tree, options) : tree;
  }
}

// The options must be valid, and any step already picked.
LAYERPROF_LAZY
List<Line> lines_of(const Forest& tree, const ProfileData& profile, const TableOptions& options) {
  const auto list = [&](bool fold) {
    Forest view = view_of(tree, profile, options, fold);
    const Roots main_roots = is_nested(options.view) ? Roots::main : Roots::all;
    const Whole whole = whole_of(options.view == View::events ? view : tree, main_roots);
    return Lister<Lazy>(std::move(view), profile, options, whole, whole_of(tree, Roots::apart))
        .list();
  };
  List<Line> lines = list(options.fold == Fold::on);
  bool has_indices = false;
  for (const Line& line : lines) has_indices |= line.row.has_index;
  const bool can_fold =
      has_indices && options.fold == Fold::automatic && options.view != View::events;
  if (can_fold && lines.size() > rows_on_a_screen) return list(true);
  return lines;
}

}  // namespace detail

// Fold::automatic does not fold here. Options that are not valid, or a step that the trace does not
// hold, give no rows; table() says why.
LAYERPROF_LAZY
std::vector<Row> rows(const Profile& profile, TableOptions options) {
  const auto hidden = detail::own_memory();
  if (!detail::problem_with(options).empty()) return {};
  if (options.fold == Fold::automatic) options.fold = Fold::off;
  const detail::ProfileData& whole = detail::ProfileAccess::data(profile);
  const bool is_one_step = detail::trimmed(detail::text_of(options.step)).size != 0;
  const detail::OneStep step =
      is_one_step ? detail::one_step(whole, options.step) : detail::OneStep{};
  const detail::ProfileData& data = is_one_step ? step.profile : whole;

  std::vector<Row> result;
  for (detail::Line& line : detail::lines_of(detail::build_tree(data, options), data, options)) {
    result.push_back(std::move(line.row));
  }
  return result;
}

LAYERPROF_LAZY
std::vector<Row> rows(const Profile& profile, View view = View::tree) {
  return rows(profile, TableOptions{view});
}

// The GPUs that were timed, in order of index.
LAYERPROF_LAZY
std::vector<DeviceRow> device_rows(const Profile& profile) {
  const auto hidden = detail::own_memory();
  const detail::ProfileData& data = detail::ProfileAccess::data(profile);
  std::vector<DeviceRow> result;
  for (const detail::DeviceData& device : data.devices) {
    if (device.scopes != 0) result.push_back(detail::row_of(device, data));
  }
  return result;
}

LAYERPROF_NAMESPACE_END
// ---- layerprof/report/memory_notes.hpp
// The sentences about memory pools under a table.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A pool's counter is in the trace, and its own note says more.
LAYERPROF_LAZY
bool is_pool_counter(const PathData& path, const ProfileData& profile) noexcept {
  bool is_pools = false;
  for (const PoolData& pool : profile.pools) is_pools |= path.name == pool.counter_name;
  return is_pools;
}

LAYERPROF_LAZY
void note_pools(List<std::string>& notes, const ProfileData& profile) {
  for (const PoolData& pool : profile.pools) {
    if (pool.peak_bytes == 0) continue;
    notes.push_back("Memory in " + elided(printable(pool.name), 32, "...") + ": peak " +
                    bytes_text(pool.peak_bytes) + ", now " + bytes_text(pool.used_bytes) + '.');
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

using Sentences = List<std::string>;

// So that the notes stay shorter than the table.
constexpr std::size_t max_notes_of_a_kind = 5;

LAYERPROF_LAZY
std::string short_name(const std::string& name) { return elided(printable(name), 32, "..."); }

LAYERPROF_LAZY
void add_some(Sentences& notes, const Sentences& all, const char* noun) {
  const std::size_t shown = smaller(all.size(), max_notes_of_a_kind);
  for (std::size_t i = 0; i < shown; ++i) notes.push_back(all[i]);
  if (shown < all.size()) notes.push_back("And " + counted(all.size() - shown, noun) + '.');
}

// "infer: 200 steps, mean 412 us, p99 466 us, first 1.91 ms"
LAYERPROF_LAZY
Sentences step_headlines(const Forest& tree, const ClockData& clock) {
  Forest steps;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    if (tree[id].kind != Row::Kind::step) continue;
    Group& step = steps[steps.find_or_add(top_group, {text_of(tree[id].name)}, Row::Kind::step)];
    add(step.own, tree[id].own);
    step.is_async |= tree[id].is_async;
  }
  Sentences all;
  for (std::uint32_t id = 1; id < steps.size(); ++id) {
    const Line line = line_of(steps[id], steps[id], clock);
    const Row& row = line.row;
    if (row.calls == 0) continue;
    std::string text = short_name(row.name) + ": " + counted(row.calls, "step");
    if (row.calls == 1) text += ", " + duration_text(row.first_ns);
    if (row.calls > 1) {
      text += ", mean " + duration_text(row.mean_ns);
      if (line.has_percentiles) text += ", p99 " + duration_text(row.p99_ns);
      if (line.has_first) text += ", first " + duration_text(row.first_ns);
    }
    const std::uint64_t total_ns = clock.to_ns(steps[id].own.times.total_ticks);
    const Cell rate = ratio_cell(row.items, total_ns, 1e9);
    if (!rate.is_empty())
      text += ", " + rate_text(rate.ratio) + (steps[id].is_async ? " items/s each" : " items/s");
    all.push_back(text);
  }
  Sentences headlines;
  add_some(headlines, all, "more step name");
  return headlines;
}

// Empty if the clock could not measure it.
LAYERPROF_LAZY
std::string overhead_headline(const InclusiveFigures& all, const ProfileData& profile) {
  const ClockData& clock = profile.clock;
  if (clock.scope_cost_milliticks == 0) return {};
  std::string text = "profiler: " + duration_text(rounded(overhead_ns(1, clock))) + " a scope";
  if (all.total_ns == 0) return text;
  double all_ns = overhead_ns(all.scopes, clock);
  for (const DeviceData& device : profile.devices)
    all_ns += static_cast<double>(clock.to_ns(device.host_ticks));
  const double percent = 100 * all_ns / static_cast<double>(all.total_ns);
  return text + ", " + (percent < 0.05 ? "under 0.1" : decimal_text(smaller(percent, 100.0))) +
         " % of the time";
}

LAYERPROF_LAZY
std::string coverage_text(const InclusiveFigures& all) {
  const bool is_on_device = all.device.cost.flops().has_value();
  const std::uint64_t counted_ns = is_on_device ? all.device.counted_ns : all.counted_ns;
  const std::uint64_t total_ns = is_on_device ? all.device.summed_ns : all.total_ns;
  if (!all.cost.flops().has_value() || total_ns == 0) return {};
  const double percent = 100 * static_cast<double>(counted_ns) / static_cast<double>(total_ns);
  // Never rounded up to all of it.
  const double shown = counted_ns < total_ns ? smaller(percent, 99.9) : 100;
  return "The operation counts cover " + decimal_text(shown) +
         (is_on_device ? " % of the GPU time. " : " % of the time. ");
}

LAYERPROF_LAZY
void note_costs(Sentences& notes, const Forest& tree, View view) {
  const InclusiveFigures all = sum_of_roots(tree, Roots::all);
  const Cost& cost = all.cost;
  std::size_t roots_with_params = 0;
  std::uint64_t steps = 0;  // if all the MACs are in steps of one name
  for (const std::uint32_t id : tree[top_group].children) {
    const Group& root = tree[id];
    if (root.inclusive.cost.params.value() != 0) ++roots_with_params;
    if (root.inclusive.cost.macs == cost.macs) steps = root.steps;
  }

  std::string text;
  // Steps such as prefill and decode run the same weights, so their sum would mislead.
  const bool may_repeat_params =
      roots_with_params > 1 && tree[top_group].steps != 0 && all.weights.empty();
  if (cost.params.has_value() && !may_repeat_params)
    text = counted(cost.params.value(), "parameter");
  if (cost.macs.has_value()) {
    const bool is_per_step = steps != 0 && cost.macs.value() % steps == 0;
    text += (text.empty() ? "" : ", ") +
            counted(cost.macs.value() / (is_per_step ? steps : 1), "MAC") +
            (is_per_step ? " a step" : " in all");
  }
  if (!text.empty()) text += ". ";
  text += coverage_text(all);
  if (!text.empty()) notes.push_back(text.substr(0, text.size() - 1));
  if (may_repeat_params && (view == View::flat || view == View::op)) {
    notes.push_back(
        "Weights that several steps use count once for each. with_weights() on their ops counts "
        "them once.");
  }
}

LAYERPROF_LAZY
void note_lines(Sentences& notes, const List<Line>& lines, const TableOptions& options) {
  constexpr std::uint64_t slow_factor = 10;
  bool has_open = false;
  bool has_marks = false;
  bool has_varied_shapes = false;
  bool has_folds = false;
  std::uint64_t slow_first_calls = 0;
  const Row* slowest = nullptr;
  bool has_later_steps = false;
  const auto mean_of_rest_ns = [](const Row& row) {
    return (row.mean_ns * row.calls - smaller(row.mean_ns * row.calls, row.first_ns)) /
           (row.calls - 1);
  };
  for (const Line& line : lines) {
    const Row& row = line.row;
    has_open |= row.is_open;
    has_marks |= line.is_near_overhead;
    has_varied_shapes |= row.shapes_vary;
    has_folds |= line.is_folded;
    // It has to matter too: a cold cache makes any short first call slow.
    if (!line.has_first || !line.has_self || row.calls < 2 ||
        row.first_ns < line.whole.total_ns / 100)
      continue;
    if (row.first_ns <= slow_factor * mean_of_rest_ns(row)) continue;
    ++slow_first_calls;
    // A parent is slow because its child is, so the deepest of like ones is named.
    if (slowest == nullptr || row.first_ns > slowest->first_ns / 10 * 9) slowest = &row;
    has_later_steps |= line.steps > 1;
  }
  if (has_open)
    notes.push_back("(open): a call had not ended. Only its finished children are counted.");
  if (has_marks)
    notes.push_back("* The profiler's own cost is a tenth or more of this row's time.");
  if (has_varied_shapes && !options.by_shape && is_nested(options.view)) {
    notes.push_back("Some rows had several shapes (+). LAYERPROF_BY_SHAPE=1 splits them.");
  }
  if (has_folds && options.fold == Fold::automatic) {
    notes.push_back("Indexed rows are folded. LAYERPROF_FOLD=off lists each one.");
  }
  if (slowest == nullptr) return;
  notes.push_back(
      "The first call of " + short_name(slowest->name) + " took " +
      duration_text(slowest->first_ns) + " and the rest " +
      duration_text(mean_of_rest_ns(*slowest)) + " each" +
      (slow_first_calls > 1 ? " (" + counted(slow_first_calls, "row") + " like it)" : "") +
      (has_later_steps ? ". LAYERPROF_WARMUP leaves out the first steps." : "."));
}

LAYERPROF_LAZY
void note_concurrency(Sentences& notes, const InclusiveFigures& all, View view) {
  if (all.beside_ns == 0) return;
  notes.push_back(duration_text(all.beside_ns) +
                  " ran concurrently, beside the rows that it is under, " +
                  (is_nested(view) ? "and is not in their totals. Its share can pass 100 %."
                                   : "and the shares include it."));
}

LAYERPROF_LAZY
std::string unknown_cost_note(const std::string& name, const std::string& problem) {
  return "The cost of " + short_name(name) + " is unknown: " + printable(problem) + '.';
}

LAYERPROF_LAZY
void note_problems(Sentences& notes, const ProfileData& profile) {
  Sentences all;
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      for (const VariantData& variant : path.variants) {
        if (variant.problem.empty()) continue;
        all.push_back(unknown_cost_note(path.name, variant.problem));
      }
    }
  }
  stable_sort(all, [](const std::string& a, const std::string& b) { return a < b; });
  std::string previous;
  all.remove_if(
      [&previous](const std::string& note) { return note == std::exchange(previous, note); });
  add_some(notes, all, "more unknown cost");
}

LAYERPROF_LAZY
std::string counter_value_text(double value) { return formatted<double>(write_real<6>, value); }

LAYERPROF_LAZY
void note_counters(Sentences& notes, const ProfileData& profile) {
  Forest names;
  List<CounterValues> values(1);
  for (const TrackData& track : profile.tracks) {
    for (const PathData& path : track.paths) {
      const CounterValues& more = path.counter;
      if (more.samples == 0 || is_pool_counter(path, profile)) continue;
      const std::uint32_t id =
          names.find_or_add(top_group, {text_of(path.name), path.index}, Row::Kind::scope);
      values.resize(names.size());
      CounterValues& sum = values[id];
      const CounterValues& later = more.last_ticks >= sum.last_ticks ? more : sum;
      sum = sum.samples == 0
                ? more
                : CounterValues{
                      sum.samples + more.samples, later.last_ticks,          later.last,
                      smaller(sum.min, more.min), larger(sum.max, more.max), sum.sum + more.sum};
    }
  }
  Sentences all;
  for (std::uint32_t id = 1; id < names.size(); ++id) {
    const CounterValues& counter = values[id];
    all.push_back("Counter " + short_name(name_of(names[id])) + ": last " +
                  counter_value_text(counter.last) + ", from " + counter_value_text(counter.min) +
                  " to " + counter_value_text(counter.max) + " in " +
                  counted(counter.samples, "sample") + '.');
  }
  add_some(notes, all, "more counter");
}

LAYERPROF_LAZY
void note_recording(Sentences& notes, const ProfileData& profile) {
  const Schedule& schedule = profile.schedule;
  if (schedule.warmup_steps != 0) {
    notes.push_back("Left out as warm-up: " + counted(schedule.warmup_steps, "step") +
                    " of each name.");
  }
  if (schedule.sample_every > 1) {
    notes.push_back("Sampled: 1 step in " + grouped_text(schedule.sample_every) + " was recorded.");
  }
  if (profile.clock.is_fallback) {
    notes.push_back("Clock: the system's " + profile.clock.name +
                    " clock, as the CPU's counter is not steady or was turned down.");
  }
  if (profile.clock.is_rate_unknown) {
    notes.push_back("Clock: its ticks_per_second() is 0, so each tick is shown as 1 ns.");
  }
  for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
    if (profile.incidents[kind] == 0) continue;
    const auto incident = static_cast<Incident>(kind);
    const bool has_error =
        (incident == Incident::device_absent || incident == Incident::device_failed) &&
        !profile.device_problem.empty();
    notes.push_back(counted(profile.incidents[kind], "call") + ' ' + text_for(incident).meaning +
                    (has_error ? " (" + printable(profile.device_problem) + ")." : "."));
  }
}

LAYERPROF_LAZY
void note_time_left_out(Sentences& notes, const Forest& tree, const Schedule& schedule) {
  for (std::uint32_t id = 1; id < tree.size() && !schedule.records_all(); ++id) {
    const Group& parent = tree[tree[id].parent];
    if (tree[id].kind != Row::Kind::step || tree[id].parent == top_group || parent.steps != 0)
      continue;
    notes.push_back("The steps that were left out are in the self time of " +
                    short_name(name_of(parent)) + '.');
    return;
  }
}

// For a table that is made from the trace.
LAYERPROF_LAZY
void note_merged_calls(Sentences& notes, const ProfileData& profile) {
  std::uint64_t calls = 0;
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::thread) continue;
    for (const Event& event : track.events) {
      if (!event.is_open && track.paths[event.path].variants[event.variant].is_merged) ++calls;
    }
  }
  if (calls == 0) return;
  notes.push_back("The trace lacks the cost of " + counted(calls, "call") +
                  " whose shapes keep changing, so the counts around them are too low.");
}

LAYERPROF_LAZY
std::string dropped_events_note(std::uint64_t dropped_events) {
  return "The trace dropped " + counted(dropped_events, "earlier event") +
         "; the statistics have them all. See LAYERPROF_TRACE_EVENTS.";
}

constexpr const char* advice_for_empty(const ProfileData& profile) noexcept {
  if (!profile.is_enabled)
    return "Profiling is compiled out. Build without LAYERPROF_ENABLED=0 to get a profile.";
  return "Nothing was recorded. Put PROFILE_SCOPE(\"name\") in a block that runs while recording "
         "is on.";
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/report/text_table.hpp
// Lays a table out for a terminal.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Lazy = void>
class TextTable {
 public:
  // options.color says whether to use it, not whether it is allowed.
  TextTable(const List<Line>& lines, const TableOptions& options)
      : lines_(lines),
        options_(options),
        names_(name_parts(lines, options)),
        grid_(grid_of(lines, options)) {
    for (GridColumn& column : grid_) measure(column);
    if (options.width != 0) fit();
    for (GridColumn& column : grid_) {
      if (column.unit != Unit::bar) continue;
      const std::size_t spare =
          options.width == 0 ? widest_bar : options.width - smaller(options.width, width());
      column.width = smaller(widest_bar, column.width + spare);
    }
  }

  std::size_t width() const noexcept {
    std::size_t total = 0;
    for (const GridColumn& column : grid_) total += gap_before(column) + column.width;
    return total;
  }

  void append_to(std::string& out) const {
    append_line(out, "1", [](const GridColumn& column) { return column.heading; });
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const Line& line = lines_[i];
      if (line.is_apart && (i == 0 || !lines_[i - 1].is_apart))
        out += std::string("\n") + apart_heading + '\n';
      const bool is_faint =
          line.row.kind == Row::Kind::hidden || (line.has_total && !line.has_self);
      append_line(out, is_faint ? "2" : nullptr,
                  [&](const GridColumn& column) { return text_at(column, i); });
    }
  }

 private:
  static constexpr std::size_t narrowest_bar = 4;
  static constexpr std::size_t widest_bar = 12;
  static constexpr std::size_t narrowest_text = 20;
  static constexpr std::size_t narrowest_name = 24;  // not counting its indent

  static constexpr const char* first_to_go =
      "output,cumulative_percent,p99,gb_per_s,total_bar,self_bar,params,threads,allocations,op,"
      "attributes,kernel,macs_per_call,freed,self_freed,gflop_per_s,mean,concurrent,allocated";
  static constexpr const char* first_to_go_with_device_time =
      "total_bar,self_bar,cumulative_percent,output,p99,mean,params,macs_per_call,total_percent,"
      "self_percent,device_bar,threads,allocations,freed,self_freed,attributes,kernel,warp_mean,"
      "device_p99,op,gb_per_s,gflop_per_s,device_mean,concurrent,allocated";

  std::size_t gap_before(const GridColumn& column) const noexcept {
    if (&column == grid_.begin()) return 0;
    return column.unit == Unit::bar ? 1 : 2;
  }

  std::size_t decoration_width(const GridColumn& column, std::size_t i) const {
    return column.is("name") ? width_of(names_.indents[i]) + names_.marks[i].size() : 0;
  }

  // The width at which no cell is cut to less than `most`.
  std::size_t width_for(const GridColumn& column, std::size_t most) const {
    std::size_t width = width_of(column.heading);
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      width = larger(width, decoration_width(column, i) + smaller(most, width_of(column.cells[i])));
    }
    return width;
  }

  void measure(GridColumn& column) const {
    column.width = column.unit == Unit::bar ? narrowest_bar : width_for(column, SIZE_MAX);
  }

  void narrow_text(std::size_t name_width, std::size_t text_width) {
    for (std::size_t i = grid_.size(); i-- > 0 && width() > options_.width;) {
      GridColumn& column = grid_[i];
      if (column.unit != Unit::text) continue;
      const std::size_t least = width_for(column, column.is("name") ? name_width : text_width);
      const std::size_t excess = width() - options_.width;
      column.width -= smaller(excess, column.width - smaller(column.width, least));
    }
  }

  // Cuts long text first, then drops the default columns that matter least.
  void fit() {
    narrow_text(narrowest_name, narrowest_text);
    const std::size_t columns_before = grid_.size();
    bool has_device_time = false;
    for (const Line& line : lines_) has_device_time |= line.row.has_device_time;
    const char* keys = has_device_time ? first_to_go_with_device_time : first_to_go;
    for_each_part(text_of(keys), ',', [this](Text key) {
      if (width() <= options_.width) return;
      const auto can_go = [key](const GridColumn& column) {
        return text_of(column.key) == key && !column.is_asked_for;
      };
      grid_.remove_if(can_go);
    });
    if (grid_.size() != columns_before) {
      for (GridColumn& column : grid_) measure(column);
      narrow_text(narrowest_name, narrowest_text);
    }
    narrow_text(narrowest_name / 2, narrowest_text / 2);
  }

  std::string text_at(const GridColumn& column, std::size_t i) const {
    if (column.unit == Unit::bar)
      return bar_text(column.cell(lines_[i]).ratio, column.width, options_.ascii);
    if (column.unit != Unit::text) return column.cells[i];
    const std::string text = elided(column.cells[i], column.width - decoration_width(column, i),
                                    glyphs_for(options_.ascii).ellipsis);
    return column.is("name") ? names_.indents[i] + text + names_.marks[i] : text;
  }

  // A style is the parameter of an ANSI escape, or null.
  template <class TextOf>
  void append_line(std::string& out, const char* style, TextOf text_in) const {
    const bool is_styled = options_.color && style != nullptr;
    if (is_styled) out += std::string("\x1b[") + style + 'm';
    std::size_t spaces = 0;  // written only when something follows them
    for (const GridColumn& column : grid_) {
      const std::string text = text_in(column);
      const std::size_t padding = column.width - smaller(column.width, width_of(text));
      const bool is_left = column.unit == Unit::text || column.unit == Unit::bar;
      spaces += gap_before(column) + (is_left ? 0 : padding);
      if (!text.empty()) {
        const bool is_colored = options_.color && !is_styled && column.unit == Unit::bar;
        out.append(spaces, ' ');
        out += is_colored ? "\x1b[36m" + text + "\x1b[0m" : text;
        spaces = 0;
      }
      if (is_left) spaces += padding;
    }
    out += is_styled ? "\x1b[0m\n" : "\n";
  }

  const List<Line>& lines_;
  const TableOptions& options_;
  const NameParts names_;
  List<GridColumn> grid_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Unless `top` says otherwise, in a table that is meant for reading.
constexpr std::size_t default_top_events = 100;

struct Report {
  Sentences headlines;
  std::string overhead;
  List<Line> lines;
  Sentences notes;
};

LAYERPROF_LAZY
Report report_of(const ProfileData& profile, const TableOptions& options,
                 const std::string& title) {
  const Forest tree = build_tree(profile, options);
  const InclusiveFigures all = sum_of_roots(tree, Roots::all);
  Report report{step_headlines(tree, profile.clock),
                overhead_headline(all, profile),
                lines_of(tree, profile, options),
                {}};

  add_device_headlines(report.headlines, profile);
  Sentences& notes = report.notes;
  if (!title.empty()) notes.push_back(title);
  if (profile.tracks.empty()) notes.push_back(advice_for_empty(profile));
  // A worker's own copy of a row does not know that the row declared a cost.
  const Forest merged = options.by_thread ? build_tree(profile, {}) : Forest();
  note_costs(notes, options.by_thread ? merged : tree, options.view);
  if (options.view == View::events || !title.empty()) note_merged_calls(notes, profile);
  note_problems(notes, profile);
  note_lines(notes, report.lines, options);
  note_concurrency(notes, all, options.view);
  note_pools(notes, profile);
  note_counters(notes, profile);
  note_device_overhead(notes, profile);
  note_recording(notes, profile);
  note_time_left_out(notes, tree, profile.schedule);
  if (options.view == View::events && profile.dropped_events != 0) {
    notes.push_back(dropped_events_note(profile.dropped_events));
  }
  return report;
}

// Breaks at spaces, and indents what follows a break.
LAYERPROF_LAZY
void append_wrapped(std::string& out, const std::string& sentence, std::size_t max_width) {
  std::size_t width = 0;
  for_each_part(text_of(sentence), ' ', [&](Text part) {
    const std::string word = string_of(part);
    const bool fits = max_width == 0 || width + 1 + width_of(word) <= max_width;
    if (width != 0) out += fits ? " " : "\n  ";
    width = (width == 0 ? 0 : fits ? width + 1 : 2) + width_of(word);
    out += word;
  });
  out += '\n';
}

LAYERPROF_LAZY
std::string text_report(const Report& report, const TableOptions& options) {
  std::string out;
  if (!report.lines.empty()) {
    const TextTable<Lazy> table(report.lines, options);
    for (const std::string& headline : report.headlines)
      append_wrapped(out, headline, options.width);
    if (!report.overhead.empty()) {
      // Beside a single headline where there is room, and otherwise on a line of its own.
      const std::size_t used = report.headlines.size() == 1
                                   ? width_of(report.headlines[0]) + report.overhead.size()
                                   : SIZE_MAX / 2;
      if (used + 4 <= table.width()) out.replace(out.size() - 1, 1, table.width() - used, ' ');
      append_wrapped(out, report.overhead, options.width);
    }
    if (!out.empty()) out += '\n';
    table.append_to(out);
    if (!report.notes.empty()) out += '\n';
  }
  for (const std::string& note : report.notes) append_wrapped(out, note, options.width);
  return out;
}

LAYERPROF_LAZY
std::string markdown_report(const Report& report, const TableOptions& options) {
  std::string out;
  const auto append_paragraph = [&out](const std::string& text) {
    if (text.empty()) return;
    const bool starts_a_list = text[0] == '+' || text[0] == '-';  // a step's name can
    out += (out.empty() ? "" : "\n") + std::string(starts_a_list ? "\\" : "") +
           markdown_text(text) + '\n';
  };
  if (!report.lines.empty()) {
    for (const std::string& headline : report.headlines) append_paragraph(headline);
    append_paragraph(report.overhead);
    if (!out.empty()) out += '\n';
    append_markdown(out, report.lines, options);
  }
  for (const std::string& note : report.notes) append_paragraph(note);
  return out;
}

LAYERPROF_LAZY
std::string laid_out(const Report& report, const TableOptions& options) {
  return options.format == Format::markdown ? markdown_report(report, options)
                                            : text_report(report, options);
}

// With valid options, and any step already picked.
LAYERPROF_LAZY
std::string formatted_table(const ProfileData& profile, TableOptions options,
                            const std::string& title) {
  if (options.format == Format::csv) {
    if (options.fold == Fold::automatic) options.fold = Fold::off;
    return csv_table(lines_of(build_tree(profile, options), profile, options), options);
  }
  if (options.view == View::events && options.top == 0) options.top = default_top_events;
  return laid_out(report_of(profile, options, title), options);
}

// options.color says whether to use it.
LAYERPROF_LAZY
std::string table_of(const ProfileData& profile, const TableOptions& options) {
  std::string problem = problem_with(options);
  if (problem.empty()) {
    if (trimmed(text_of(options.step)).size == 0) return formatted_table(profile, options, {});
    const OneStep step = one_step(profile, options.step);
    if (step.problem.empty()) return formatted_table(step.profile, options, step.title);
    problem = step.problem;
  }
  TableOptions defaults;
  defaults.width = options.width;
  defaults.ascii = options.ascii;
  defaults.color = options.color;
  std::string out;
  append_wrapped(out, "layerprof: " + problem + ". Here is the default table.", options.width);
  return out + '\n' + formatted_table(profile, defaults, {});
}

LAYERPROF_LAZY
void print_to(std::FILE* stream, const Profile& profile, const TableOptions& given) {
  const ErrnoGuard errno_guard;
  const auto hidden = own_memory();
  TableOptions options = given;
  options.color = options.color && shows_color(stream);
  write_to_stream(stream, text_of(table_of(ProfileAccess::data(profile), options)));
}

}  // namespace detail

// Never in colour. Options that are not valid give a message and the default table.
LAYERPROF_LAZY
std::string table(const Profile& profile, TableOptions options = {}) {
  const auto hidden = detail::own_memory();
  options.color = false;
  return detail::table_of(detail::ProfileAccess::data(profile), options);
}

// To stdout.
LAYERPROF_LAZY
void print(const Profile& profile, const TableOptions& options = {}) {
  detail::print_to(stdout, profile, options);
}

LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <int Capacity>
List<Line> lines_of(const Summary<Capacity>& summary) {
  List<Line> lines(static_cast<std::size_t>(summary.size()));
  const Whole whole{0, summary.cost()};
  for (int i = 0; i < summary.size(); ++i) {
    const SummaryEntry& entry = summary.entry(i);
    if (entry.kind == SummaryEntry::Kind::input) continue;
    Line& line = lines[static_cast<std::size_t>(i)];
    Row& row = line.row;
    row.has_index = entry.name.index >= 0;
    row.index = row.has_index ? entry.name.index : 0;
    row.name = row.path =
        string_of(entry.name.text) + (row.has_index ? '[' + integer_text(row.index) + ']' : "");
    if (entry.parent >= 0) {
      const Row& parent = lines[static_cast<std::size_t>(entry.parent)].row;
      row.path = parent.path + '.' + row.name;
      row.depth = parent.depth + 1;
    }
    row.kind = entry.kind == SummaryEntry::Kind::group ? Row::Kind::group : Row::Kind::scope;
    row.op = string_of(entry.op);
    row.output = entry.output;
    row.cost = summary.cost_under(i);
    line.whole = whole;
    line.has_total = false;
  }
  lines.remove_if([](const Line& line) { return line.has_total; });  // the inputs
  return lines;
}

// 1.609
LAYERPROF_LAZY
std::string thousandths_text(std::uint64_t count, double unit) {
  return formatted<std::uint64_t>(write_fixed<3>,
                                  rounded(static_cast<double>(count) * 1000 / unit));
}

template <int Capacity>
Sentences totals_of(const Summary<Capacity>& summary) {
  Sentences notes;
  const auto note = [&notes](const char* title, Count count, const std::string& rest) {
    notes.push_back(title + (count.has_value() ? grouped_text(count.value()) + rest : "unknown"));
  };
  const Parameters held = summary.parameters();
  const Count macs = summary.cost().macs;
  note("Parameters: ", held.params, " (" + thousandths_text(held.params.value(), 1e6) + " M)");
  if (held.buffers.value() != 0) note("Buffers: ", held.buffers, "");
  note("MACs: ", macs, " (" + thousandths_text(macs.value(), 1e9) + " GMac)");
  note("Weights: ", summary.weight_bytes(), " bytes");
  note("Peak activations: ", summary.peak_activation_bytes(), " bytes");

  for (int i = 0; i < summary.size(); ++i) {
    const SummaryEntry& entry = summary.entry(i);
    if (entry.problem != nullptr)
      notes.push_back(unknown_cost_note(string_of(entry.name.text), entry.problem));
  }
  if (summary.is_overfull()) {
    notes.push_back("The model has more than " + integer_text(Capacity) +
                    " entries. Give Summary a larger capacity.");
  }
  if (!summary.is_complete()) notes.push_back("The totals leave out what is unknown.");
  return notes;
}

}  // namespace detail

// Paths are dotted, as in "blocks[1].fc".
template <int Capacity>
std::vector<Row> rows(const Summary<Capacity>& summary) {
  std::vector<Row> result;
  for (detail::Line& line : detail::lines_of(summary)) result.push_back(std::move(line.row));
  return result;
}

// Of the options it takes columns, depth, format, width and ascii.
template <int Capacity>
std::string table(const Summary<Capacity>& summary, TableOptions options = {}) {
  const std::string problem = detail::problem_with(options);
  if (!problem.empty())
    return "layerprof: " + problem + ". Here is the default table.\n\n" + table(summary);
  if (!detail::replaces_defaults(options.columns)) {
    options.columns = "op,output,params,params_percent,macs,macs_percent," + options.columns;
  }
  options.view = View::tree;
  options.color = false;
  detail::Report report{{}, {}, detail::lines_of(summary), detail::totals_of(summary)};
  report.lines.remove_if([&](const detail::Line& line) {
    return options.depth != 0 && line.row.depth >= options.depth;
  });
  if (options.format == Format::csv) return detail::csv_table(report.lines, options);
  return detail::laid_out(report, options);
}

// To stdout.
template <int Capacity>
void print(const Summary<Capacity>& summary, const TableOptions& options = {}) {
  detail::write_to_stream(stdout, detail::text_of(table(summary, options)));
}

LAYERPROF_NAMESPACE_END
// ---- layerprof/session.hpp
// SESSION: applies options and environment variables, and reports at its end.

#include <cstdlib>

// ---- layerprof/report/trace_stream.hpp
// TraceStream: the trace of a whole run, however much longer than the rings it is.

// ---- layerprof/report/save.hpp
// save(): one file that opens in Perfetto and holds the exact statistics.

// ---- layerprof/report/trace_writer.hpp
// Writes profiles as one Chrome trace: events, in as many instalments as needed, then statistics.

// ---- layerprof/report/arrows.hpp
// Which of a trace's arrows can be drawn. Viewers reject one that leaves no slice.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Lazy = void>
class ArrowSources {
 public:
  explicit ArrowSources(std::uint64_t origin_ticks) noexcept : origin_ticks_(origin_ticks) {}

  // A ring loses calls in the order that they ended, so it holds every call that was open after its
  // oldest one ended.
  void note_loss(const ProfileData& profile) {
    for (const TrackData& track : profile.tracks) {
      std::uint64_t first_end_ticks = profile.clock.taken_ticks;
      for (const Event& event : track.events) {
        if (is_call(track, event)) first_end_ticks = smaller(first_end_ticks, event.end_ticks());
      }
      if (track.id >= whole_since_ticks_.size()) whole_since_ticks_.resize(track.id + 1);
      whole_since_ticks_[track.id] = first_end_ticks;
    }
  }

  bool has_slice_at(const Origin& origin) const noexcept {
    if (origin.ticks < origin_ticks_) return false;
    return origin.track >= whole_since_ticks_.size() ||
           origin.ticks >= whole_since_ticks_[origin.track];
  }

 private:
  const std::uint64_t origin_ticks_;
  List<std::uint64_t> whole_since_ticks_;  // by track id
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/report/named_tracks.hpp
// Gives each interval a line of the timeline on which it nests. A track takes as many as it needs.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Lazy = void>
class NamedTracks {
 public:
  struct Placement {
    std::uint32_t line = none;     // if there is none left
    std::uint32_t new_number = 0;  // from 1 within its track, if this is the line's first use
  };

  // It packs best in order of begin, with the longer of equals first.
  Placement place(const std::string& track, const Event& event) {
    std::uint32_t number = 1;
    for (std::uint32_t i = 0; i < count_of(lines_); ++i) {
      if (lines_[i].track != track) continue;
      if (try_place(lines_[i], event)) return {first_line + i};
      ++number;
    }
    if (lines_.size() == max_lines) return {};
    try_place(lines_.push_back({track, 0, {}}), event);
    return {first_line + count_of(lines_) - 1, number};
  }

 private:
  static constexpr std::uint32_t first_line = 1 << 23;  // above the threads' and below the warps'
  static constexpr std::size_t max_lines = 256;

  struct Line {
    std::string track;
    std::uint64_t last_begin_ticks;
    List<std::uint64_t> open_until_ticks;  // innermost last
  };

  static bool try_place(Line& line, const Event& event) {
    if (event.begin_ticks < line.last_begin_ticks) return false;
    List<std::uint64_t>& open = line.open_until_ticks;
    std::size_t depth = open.size();
    while (depth > 0 && open[depth - 1] <= event.begin_ticks) --depth;
    if (depth > 0 && open[depth - 1] < event.end_ticks()) return false;
    open.truncate(depth);
    open.push_back(event.end_ticks());
    line.last_begin_ticks = event.begin_ticks;
    return true;
  }

  List<Line> lines_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/report/statistics_json.hpp
// The "layerprof" key of a saved profile, with the exact statistics.

// ---- layerprof/report/record_json.hpp
// How each record is spelled in a saved profile, which docs/file-format.md describes. No heap.

// ---- layerprof/text/json.hpp
// Writes strict JSON to a sink, with no heap.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The inside of a JSON string. Control codes are escaped even where JSON allows them, so that the
// file is safe to show on a terminal.
template <class AnySink>
void put_escaped(AnySink& sink, Text text) {
  for_each_character(text, [&sink](const Character& character) {
    const char32_t code = character.code;
    if (code == '"' || code == '\\') sink.put("\\");
    if (!is_control(code)) return sink.put(character.bytes);
    const char escape[] = {
        '\\', 'u', hex_digit(code, 3), hex_digit(code, 2), hex_digit(code, 1), hex_digit(code, 0)};
    sink.put(Text{escape, sizeof escape});
  });
}

// Puts in the commas. Keys are the caller's own literals, and are not escaped.
template <class AnySink>
class JsonWriter {
 public:
  explicit JsonWriter(AnySink& sink) noexcept : sink_(sink) {}

  // Starts a member or an element, and gives the sink to write its value to.
  AnySink& next(const char* key = nullptr) {
    if (needs_comma_) sink_.put(",");
    needs_comma_ = true;
    if (key != nullptr) {
      sink_.put("\"");
      sink_.put(key);
      sink_.put("\":");
    }
    return sink_;
  }

  template <class Fill>
  void object(const char* key, Fill fill) {
    nest(key, "{", fill, "}");
  }
  template <class Fill>
  void array(const char* key, Fill fill) {
    nest(key, "[", fill, "]");
  }

  void number(const char* key, std::uint64_t value) { next(key).put_unsigned(value); }
  void flag(const char* key, bool value) {
    if (value) next(key).put("true");
  }
  // Unknown is left out, and so is what JSON has no number for.
  void count(const char* key, Count value) {
    if (value.has_value()) number(key, value.value());
  }
  void real(const char* key, Real value) {
    if (is_finite(value)) next(key).put_real(value);
  }
  void string(const char* key, Text value) {
    next(key).put("\"");
    put_escaped(sink_, value);
    sink_.put("\"");
  }
  void string_if_any(const char* key, Text value) {
    if (value.size != 0) string(key, value);
  }

 private:
  template <class Fill>
  void nest(const char* key, const char* opening, Fill fill, const char* closing) {
    next(key).put(opening);
    needs_comma_ = false;
    fill();
    sink_.put(closing);
    needs_comma_ = true;
  }

  AnySink& sink_;
  bool needs_comma_ = false;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Readers pass over keys that they do not know, so only a change of meaning needs a new version.
constexpr std::uint64_t file_format_version = 1;

constexpr const char* kind_name(PathKind kind) noexcept {
  switch (kind) {
    case PathKind::step: return "step";
    case PathKind::launch: return "launch";
    case PathKind::adopted: return "adopted";
    case PathKind::async: return "async";
    case PathKind::async_step: return "async_step";
    case PathKind::interval: return "interval";
    case PathKind::duration: return "duration";
    case PathKind::other: return "other";
    case PathKind::counter: return "counter";
    default: return "scope";
  }
}

constexpr const char* kind_name(TrackKind kind) noexcept {
  switch (kind) {
    case TrackKind::stream: return "stream";
    case TrackKind::warps: return "warps";
    default: return "thread";
  }
}

template <class Json>
void write_cost(Json& json, const Cost& cost) {
  json.count("macs", cost.macs);
  json.count("other_ops", cost.other_ops);
  json.count("bytes", cost.bytes);
  json.count("params", cost.params);
}

// What a viewer shows of a slice.
template <class Json, class String>
void write_slice_arguments(Json& json, Text op, const VariantRecord<String>& variant) {
  const auto string_member = [&json](const char* key, auto put_value) {
    auto& sink = json.next(key);
    sink.put("\"");
    put_value(sink);
    sink.put("\"");
  };
  json.string_if_any("op", text_of(variant.op).size != 0 ? text_of(variant.op) : op);
  json.string_if_any("kernel", text_of(variant.kernel));
  json.string_if_any("attributes", text_of(variant.attributes));
  if (variant.input_count != 0)
    string_member("inputs", [&](auto& sink) { put_inputs(sink, variant); });
  if (variant.output.has_value())
    string_member("output", [&](auto& sink) { sink.put(variant.output); });
  write_cost(json, variant.call_cost);
  json.count("items", variant.call_items);
  json.string_if_any("problem", text_of(variant.problem));
}

template <class Json>
void write_shape(Json& json, const char* key, const Shape& shape) {
  if (shape == Shape::unknown()) return json.next(key).put("null");
  json.array(key, [&] {
    for (int axis = 0; axis < shape.rank(); ++axis) json.next().put_signed(shape[axis]);
  });
}

template <class Json, class String>
void write_members(Json& json, const TrackRecord<String>& track) {
  json.number("id", track.id);
  json.string("kind", text_of(kind_name(track.kind)));
  json.string_if_any("name", text_of(track.name));
  if (track.name_index != no_index) json.next("index").put_signed(track.name_index);
  if (track.kind != TrackKind::thread) {
    json.number("device", track.device);
    return json.number("launcher", track.launcher);
  }
  json.number("system_id", track.system_id);
  json.flag("main", track.is_main);
  json.flag("shared", track.is_shared);
}

template <class Json, class String>
void write_members(Json& json, const PathRecord<String>& path) {
  json.number("id", path.id);
  json.number("parent", path.parent_id);
  json.string("kind", text_of(kind_name(path.kind)));
  json.string("name", text_of(path.name));
  if (path.index != no_index) json.next("index").put_signed(path.index);
  json.string_if_any("op", text_of(path.op));
  json.string_if_any("file", text_of(path.file));
  if (path.line != 0) json.number("line", path.line);
  json.flag("open", path.is_open);
  if (path.open_since_ticks != not_open) json.number("open_since_ticks", path.open_since_ticks);
  if (path.nested_calls != 0) json.number("nested_calls", path.nested_calls);
  json.string_if_any("track", text_of(path.track));
  if (path.team.joins != 0) {
    json.object("team", [&] {
      json.number("rounds", path.team.rounds);
      json.number("joins", path.team.joins);
      json.number("ticks", path.team.ticks);
      json.number("critical_ticks", path.team.critical_ticks);
    });
  }
  if (path.kind != PathKind::counter) return;
  json.object("counter", [&] {
    json.number("samples", path.counter.samples);
    json.number("last_ticks", path.counter.last_ticks);
    json.real("last", path.counter.last);
    json.real("min", path.counter.min);
    json.real("max", path.counter.max);
    json.real("sum", path.counter.sum);
  });
}

template <class Json, class String>
void write_members(Json& json, const PlaceRecord<String>& place) {
  json.string("kind", text_of(kind_name(place.kind)));
  json.string("name", text_of(place.name));
  if (place.index != no_index) json.next("index").put_signed(place.index);
}

template <class Json>
void write_members(Json& json, const PoolRecord& pool) {
  json.number("pool", pool.pool);
  json.number("allocated_bytes", pool.allocated_bytes);
  json.number("freed_bytes", pool.freed_bytes);
  json.number("allocations", pool.allocations);
  json.number("peak_bytes", pool.peak_bytes);
}

template <class Json, class String>
void write_members(Json& json, const VariantRecord<String>& variant) {
  const Times& times = variant.times;
  json.number("id", variant.id);
  json.flag("merged", variant.is_merged);
  json.number("calls", times.calls);
  json.number("total_ticks", times.total_ticks);
  json.number("self_ticks", times.self_ticks);
  json.number("min_ticks", times.min_ticks);
  json.number("max_ticks", times.max_ticks);
  if (times.first_ticks != unknown_ticks) json.number("first_ticks", times.first_ticks);
  json.number("first_begin_ticks", times.first_begin_ticks);
  if (LAYERPROF_PERCENTILES) json.real("squared_ticks", times.squared_ticks);
  if (known_fields(variant.call_cost) != 0) {
    json.object("call_cost", [&] { write_cost(json, variant.call_cost); });
  }
  if (known_fields(variant.total_cost) != 0) {
    json.object("total_cost", [&] { write_cost(json, variant.total_cost); });
  }
  json.count("call_items", variant.call_items);
  json.count("total_items", variant.total_items);
  json.string_if_any("op", text_of(variant.op));
  json.string_if_any("kernel", text_of(variant.kernel));
  if (variant.input_count != 0) {
    json.array("inputs", [&] {
      for (std::size_t i = 0; i < variant.input_count; ++i) {
        write_shape(json, nullptr, variant.inputs[i]);
      }
    });
  }
  if (variant.output.has_value()) write_shape(json, "output", variant.output);
  json.string_if_any("attributes", text_of(variant.attributes));
  if (variant.weights_identity != 0) json.number("weights_identity", variant.weights_identity);
  json.string_if_any("problem", text_of(variant.problem));
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Json>
void write_run(Json& json, const ProfileData& profile, std::uint64_t origin_ticks) {
  json.number("format", file_format_version);
  json.string("version",
              text_of(LAYERPROF_STRING(LAYERPROF_VERSION_MAJOR) "." LAYERPROF_STRING(
                  LAYERPROF_VERSION_MINOR) "." LAYERPROF_STRING(LAYERPROF_VERSION_PATCH)));
  json.string("program", text_of(profile.program));
  json.number("process_id", profile.process_id);
  json.object("environment", [&] {
    for (const auto& [key, value] : profile.environment) json.string(key.c_str(), text_of(value));
  });
  json.object("clock", [&] {
    const ClockData& clock = profile.clock;
    json.string("name", text_of(clock.name));
    json.flag("fallback", clock.is_fallback);
    json.flag("rate_unknown", clock.is_rate_unknown);
    json.number("ticks_per_second", clock.ticks_per_second);
    json.number("scope_cost_milliticks", clock.scope_cost_milliticks);
    json.number("origin_ticks", origin_ticks);
    json.number("taken_ticks", clock.taken_ticks);
    json.number("taken_unix_ns", clock.taken_unix_ns);
  });
  json.number("warmup_steps", profile.schedule.warmup_steps);
  json.number("sample_every", profile.schedule.sample_every);
  json.number("dropped_events", profile.dropped_events);
  json.object("incidents", [&] {
    for (std::size_t kind = 0; kind < incident_kinds; ++kind) {
      if (profile.incidents[kind] == 0) continue;
      json.number(text_for(static_cast<Incident>(kind)).key, profile.incidents[kind]);
    }
  });
}

template <class Json>
void write_devices(Json& json, const ProfileData& profile) {
  json.string_if_any("device_problem", text_of(profile.device_problem));
  if (profile.devices.empty()) return;
  json.array("devices", [&] {
    for (const DeviceData& device : profile.devices) {
      json.object(nullptr, [&] {
        json.number("index", device.index);
        json.number("scopes", device.scopes);
        json.number("host_ticks", device.host_ticks);
        json.number("busy_ticks", device.busy_ticks);
        json.number("first_launch_ticks", device.first_launch_ticks);
        json.number("last_end_ticks", device.last_end_ticks);
        json.number("empty_pair_ticks", device.empty_pair_ticks);
      });
    }
  });
}

template <class Json, class Record>
void write_records(Json& json, const char* key, const List<Record>& records) {
  json.array(key, [&] {
    for (const Record& record : records) json.object(nullptr, [&] { write_members(json, record); });
  });
}

template <class Json>
void write_pools(Json& json, const ProfileData& profile) {
  if (profile.pools.empty()) return;
  json.array("pools", [&] {
    for (const PoolData& pool : profile.pools) {
      json.object(nullptr, [&] {
        json.string("name", text_of(pool.name));
        json.string("counter", text_of(pool.counter_name));
        json.number("used_bytes", pool.used_bytes);
        json.number("peak_bytes", pool.peak_bytes);
      });
    }
  });
}

template <class Json>
void write_path(Json& json, const PathData& path) {
  write_members(json, path);
  if (path.kind == PathKind::counter) return;
  if (!path.place.empty()) write_records(json, "place", path.place);
  if (!path.pools.empty()) write_records(json, "pools", path.pools);
  write_records(json, "variants", path.variants);
  json.array("histogram", [&] {
    for (const BucketRecord& bucket : path.histogram) {
      json.array(nullptr, [&] {
        json.number(nullptr, bucket.bucket);
        json.number(nullptr, bucket.calls);
      });
    }
  });
}

template <class AnySink>
void put_statistics(AnySink& sink, const ProfileData& profile, std::uint64_t origin_ticks) {
  JsonWriter<AnySink> json(sink);
  const auto write_track = [&](const TrackData& track) {
    write_members(json, track);
    json.array("paths", [&] {
      for (const PathData& path : track.paths) {
        json.object(nullptr, [&] { write_path(json, path); });
        sink.put("\n");
      }
    });
  };
  json.object("layerprof", [&] {
    write_run(json, profile, origin_ticks);
    write_devices(json, profile);
    write_pools(json, profile);
    json.array("tracks", [&] {
      for (const TrackData& track : profile.tracks)
        json.object(nullptr, [&] { write_track(track); });
    });
  });
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Its memory is the same whatever the size of the trace.
template <class Output>
class TraceWriter {
 public:
  TraceWriter(Output& output, std::uint64_t origin_ticks)
      : buffer_(buffer_bytes),
        sink_(output, buffer_.begin(), buffer_.size()),
        tails_(tail_slots),
        origin_ticks_(origin_ticks) {}

  // Comes first.
  void write_head(const ProfileData& profile) {
    sink_.put(R"({"displayTimeUnit":"ns","traceEvents":[)"
              "\n"
              R"({"ph":"M","name":"process_name","pid":)");
    sink_.put_unsigned(profile.process_id);
    sink_.put(R"(,"args":{"name":")");
    put_escaped(sink_, text_of(profile.program));
    sink_.put("\"}}");
  }

  void write_track_name(const ProfileData& profile, const TrackData& track) {
    if (track.kind == TrackKind::warps) return;  // each warp is named as it is met
    begin_line_name(profile, track.id);
    put_track_name(sink_, track, [](auto& sink, Text name) { put_escaped(sink, name); });
    sink_.put("\"}}");
  }

  void write_events(const ProfileData& profile, const TrackData& track) {
    if (track.events.empty()) return;
    for (Tail& tail : tails_) tail.id = none;
    for (const Event& event : track.events) {
      if (track.kind == TrackKind::warps) name_warp(profile, track, event.origin);
      // Both ends are rounded, not the duration, or slices that touch could come to overlap.
      const std::uint64_t begin_ns = since_origin_ns(profile, event.begin_ticks);
      sink_.put(",\n{\"ts\":");
      sink_.put_thousandths(begin_ns);
      if (is_call(track, event)) {
        sink_.put(",\"dur\":");
        sink_.put_thousandths(since_origin_ns(profile, event.end_ticks()) - begin_ns);
      }
      if (event.origin.track != 0) put_origin(profile, track, event.origin);
      put_cached_tail(profile, track, event);
      if (!is_call(track, event)) {
        sink_.put_real(bit_cast<Real>(event.payload));
        sink_.put("}}");
      }
    }
  }

  // After the events of all tracks, as a viewer needs a slice before the arrows that touch it.
  void write_crossing_events(const ProfileData& profile) {
    struct OffStack {
      const TrackData* track;
      const Event* event;
    };
    List<OffStack> off_stack;
    for (const TrackData& track : profile.tracks) {
      for (const Event& event : track.events) {
        if (event.origin.has_arrow && arrow_sources_.has_slice_at(event.origin))
          write_arrow(profile, track, event);
      }
      for (const Event& event : track.off_stack_events) off_stack.push_back({&track, &event});
    }
    stable_sort(off_stack, [](const OffStack& a, const OffStack& b) {
      if (a.event->begin_ticks != b.event->begin_ticks)
        return a.event->begin_ticks < b.event->begin_ticks;
      return a.event->ticks() > b.event->ticks();
    });
    for (const OffStack& one : off_stack) write_off_stack(profile, *one.track, *one.event);
  }

  // A mark in the timeline, for those who only look at that.
  void write_loss(const ProfileData& profile, std::uint64_t dropped_events, std::uint64_t ticks) {
    if (dropped_events == 0) return;
    arrow_sources_.note_loss(profile);
    sink_.put(",\n{\"ph\":\"i\",\"s\":\"p\",\"name\":\"layerprof: ");
    sink_.put_unsigned(dropped_events);
    sink_.put(R"( earlier events were dropped","pid":)");
    sink_.put_unsigned(profile.process_id);
    sink_.put(",\"ts\":");
    sink_.put_thousandths(since_origin_ns(profile, ticks));
    sink_.put("}");
  }

  // Comes last.
  void write_statistics(const ProfileData& profile) {
    sink_.put("\n],\n");
    put_statistics(sink_, profile, origin_ticks_);
    sink_.put("}\n");
  }

  void flush() { sink_.flush(); }

 private:
  static constexpr std::size_t buffer_bytes = std::size_t{128} << 10;
  static constexpr std::size_t tail_slots = 509;  // a prime, as ids come in steps of 1 and 5

  // All of an event but its times and value is the same for each call of a variant.
  struct Tail {
    std::uint32_t id = none;
    FixedText<360> text;
  };

  std::uint64_t since_origin_ns(const ProfileData& profile, std::uint64_t ticks) const noexcept {
    return profile.clock.to_ns(ticks > origin_ticks_ ? ticks - origin_ticks_ : 0);
  }

  template <class AnySink>
  static void put_ids(AnySink& sink, const ProfileData& profile, std::uint32_t line) {
    sink.put(",\"pid\":");
    sink.put_unsigned(profile.process_id);
    sink.put(",\"tid\":");
    sink.put_unsigned(line);
  }

  void begin_line_name(const ProfileData& profile, std::uint32_t line) {
    sink_.put(",\n{\"ph\":\"M\",\"name\":\"thread_name\"");
    put_ids(sink_, profile, line);
    sink_.put(R"(,"args":{"name":")");
  }

  // The warps of a multiprocessor overlap, so each has a line of the timeline to itself.
  static std::uint32_t line_of_warp(const TrackData& track, const Origin& origin) noexcept {
    return (track.device + 1) << 24 | std::uint32_t{origin.multiprocessor} << 8 | origin.warp;
  }

  // A warp's events stand together, so this seldom repeats itself.
  void name_warp(const ProfileData& profile, const TrackData& track, const Origin& origin) {
    const std::uint32_t line = line_of_warp(track, origin);
    if (std::exchange(last_warp_line_, line) == line) return;
    begin_line_name(profile, line);
    put_escaped(sink_, text_of(track.name));
    sink_.put(" SM ");
    sink_.put_unsigned(origin.multiprocessor);
    sink_.put(" warp ");
    sink_.put_unsigned(origin.warp);
    sink_.put("\"}}");
  }

  void put_origin(const ProfileData& profile, const TrackData& track, const Origin& origin) {
    sink_.put(",\"from\":[");
    sink_.put_unsigned(origin.track);
    sink_.put(",");
    sink_.put_thousandths(since_origin_ns(profile, origin.ticks));
    sink_.put("]");
    if (track.kind == TrackKind::warps) put_ids(sink_, profile, line_of_warp(track, origin));
  }

  // On a named track if it has one, and otherwise as a begin and an end that viewers pair up.
  void write_off_stack(const ProfileData& profile, const TrackData& track, const Event& event) {
    const PathData& path = track.paths[event.path];
    const auto placed =
        path.track.empty() ? NamedTracks<>::Placement{} : named_tracks_.place(path.track, event);
    if (placed.new_number != 0) {
      begin_line_name(profile, placed.line);
      put_escaped(sink_, text_of(path.track));
      put_index(sink_, placed.new_number == 1 ? no_index : placed.new_number);
      sink_.put("\"}}");
    }
    const std::uint64_t begin_ns = since_origin_ns(profile, event.begin_ticks);
    const std::uint64_t end_ns = since_origin_ns(profile, event.end_ticks());
    const auto write = [&](const char* phase, std::uint64_t ns) {
      sink_.put(",\n{\"ts\":");
      sink_.put_thousandths(ns);
      sink_.put(phase);
      sink_.put(placed.line == none ? ",\"id\":" : ",\"dur\":");
      placed.line == none ? sink_.put_unsigned(last_id_) : sink_.put_thousandths(end_ns - begin_ns);
      put_origin(profile, track, {event.begin_ticks, track.id});
      put_ids(sink_, profile, placed.line == none ? track.id : placed.line);
      put_call(sink_, track, event);
    };
    if (placed.line != none) return write(R"(,"ph":"X")", begin_ns);
    ++last_id_;
    write(R"(,"ph":"b","cat":"async")", begin_ns);
    write(R"(,"ph":"e","cat":"async")", end_ns);
  }

  void write_arrow(const ProfileData& profile, const TrackData& track, const Event& event) {
    const auto write_end = [&](const char* phase, std::uint32_t line, std::uint64_t ticks) {
      sink_.put(",\n{\"name\":\"arrow\",\"cat\":\"arrow\",");
      sink_.put(phase);
      sink_.put(",\"id\":");
      sink_.put_unsigned(last_id_);
      put_ids(sink_, profile, line);
      sink_.put(",\"ts\":");
      sink_.put_thousandths(since_origin_ns(profile, ticks));
      sink_.put("}");
    };
    ++last_id_;
    write_end(R"("ph":"s")", event.origin.track, event.origin.ticks);
    write_end(R"("ph":"f","bp":"e")", track.id, event.begin_ticks);
  }

  template <class AnySink>
  static void put_tail(AnySink& sink, const ProfileData& profile, const TrackData& track,
                       const Event& event) {
    sink.put(is_call(track, event) ? R"(,"ph":"X")" : R"(,"ph":"C")");
    if (track.paths[event.path].kind == PathKind::step) sink.put(R"(,"cat":"step")");
    if (track.kind != TrackKind::warps) put_ids(sink, profile, track.id);
    put_call(sink, track, event);
  }

  // Its name and arguments. A sample's value still has to follow.
  template <class AnySink>
  static void put_call(AnySink& sink, const TrackData& track, const Event& event) {
    const PathData& path = track.paths[event.path];
    sink.put(R"(,"name":")");
    put_escaped(sink, text_of(path.name));
    put_index(sink, path.index);
    sink.put("\"");
    sink.put(",\"v\":");
    sink.put_unsigned(event.is_open ? path.id : path.variants[event.variant].id);
    if (!is_call(track, event)) return sink.put(R"(,"args":{"value":)");
    if (event.is_open) return sink.put(R"(,"args":{"open":true}})");

    const VariantData& variant = path.variants[event.variant];
    if (!path.op.empty() || !variant.op.empty() || !variant.kernel.empty() ||
        variant.input_count != 0 || variant.output.has_value() || variant.call_items.has_value() ||
        known_fields(variant.call_cost) != 0) {
      sink.put(",");
      JsonWriter<AnySink> json(sink);
      json.object("args", [&] { write_slice_arguments(json, text_of(path.op), variant); });
    }
    sink.put("}");
  }

  void put_cached_tail(const ProfileData& profile, const TrackData& track, const Event& event) {
    if (event.is_open) return put_tail(sink_, profile, track, event);
    const std::uint32_t id = track.paths[event.path].variants[event.variant].id;
    Tail& tail = tails_[id % tail_slots];
    if (tail.id != id) {
      tail.id = id;
      tail.text.size = 0;
      tail.text.is_whole = true;
      char buffer[256];
      Sink<decltype(tail.text)> sink(tail.text, buffer, sizeof buffer);
      put_tail(sink, profile, track, event);
      sink.flush();
    }
    if (!tail.text.is_whole) return put_tail(sink_, profile, track, event);
    sink_.put(Text{tail.text.bytes, tail.text.size});
  }

  List<char> buffer_;
  Sink<Output> sink_;
  List<Tail> tails_;
  const std::uint64_t origin_ticks_;
  ArrowSources<> arrow_sources_{origin_ticks_};
  NamedTracks<> named_tracks_;
  std::uint64_t last_id_ = 0;  // of an arrow or an async span
  std::uint32_t last_warp_line_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN

// True if the write succeeded.
class SaveResult {
 public:
  SaveResult() = default;
  explicit SaveResult(std::string failure) noexcept : message_(std::move(failure)) {}

  explicit operator bool() const noexcept { return message_.empty(); }

  // The path and the cause. Empty on success.
  const std::string& message() const noexcept { return message_; }

 private:
  std::string message_;
};

namespace detail {

LAYERPROF_LAZY
SaveResult result_of(int error, const std::string& path) {
  if (error == 0) return {};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only for unknown error numbers
  return SaveResult("cannot write " + in_quotes(path) + ": " + std::strerror(error));
}

}  // namespace detail

// A failure leaves an earlier file of that name whole, and the profile can be saved again.
LAYERPROF_LAZY
SaveResult save(const Profile& profile, const std::string& path) {
  const detail::ErrnoGuard errno_guard;
  const auto hidden = detail::own_memory();
  const detail::ProfileData& data = detail::ProfileAccess::data(profile);
  detail::OutputFile<Lazy> file(path, detail::WriteMode::replace_when_done);
  if (file.error() == 0) {
    const std::uint64_t origin_ticks = detail::earliest_ticks(data);
    detail::TraceWriter<decltype(file)> writer(file, origin_ticks);
    writer.write_head(data);
    writer.write_loss(data, data.dropped_events, origin_ticks);
    for (const detail::TrackData& track : data.tracks) {
      writer.write_track_name(data, track);
      writer.write_events(data, track);
    }
    writer.write_crossing_events(data);
    writer.write_statistics(data);
    writer.flush();
    file.finish();
  }
  return detail::result_of(file.error(), path);
}

LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Lazy = void>
class BasicTraceStream {
 public:
  // With no registry, the file gets an empty profile.
  BasicTraceStream(Registry* registry, const std::string& path)
      : registry_(registry),
        path_(path),
        file_(path, WriteMode::in_place),
        last_(read({}, DeviceWait::no)),
        writer_(file_, earliest_ticks(last_.profile)) {
    last_.forgotten_events = 0;  // that reset came before the stream
    writer_.write_head(last_.profile);
    write_finished_events();
  }

  SaveResult flush() {
    return while_open([this] {
      advance(DeviceWait::no);
      write_finished_events();
    });
  }

  SaveResult close() {
    return while_open([this] {
      advance(DeviceWait::yes);
      take_loss_and_held_events();
      ProfileData& profile = last_.profile;
      tidy(profile);
      for (const TrackData& track : profile.tracks) write_track(track);
      writer_.write_crossing_events(profile);
      profile.dropped_events = dropped_events_.load_relaxed();
      writer_.write_statistics(profile);
      writer_.flush();
      file_.finish();
      is_closed_ = true;
    });
  }

  std::uint64_t dropped_events() const noexcept { return dropped_events_.load_relaxed(); }

 private:
  // A clock that stands still would otherwise hold back every event.
  static constexpr std::size_t max_held_events = 1024;

  struct TrackState {
    std::string name;  // as last written
    std::int64_t name_index = no_index;
    bool is_named = false;
    List<Event> held;
  };

  template <class Work>
  SaveResult while_open(Work work) {
    // A forked child shares the file, and perhaps a lock that nobody will release.
    if (process_id() != process_id_) return {};
    const ErrnoGuard errno_guard;
    const auto hidden = own_memory();
    const Locked locked(is_locked_);
    if (!is_closed_ && file_.error() == 0) work();
    return result_of(file_.error(), path_);
  }

  Reading read(const TraceMarks& since, DeviceWait wait) const {
    if (registry_ == nullptr) return {};
    return read_registry(*registry_, since, WithEvents::yes, wait);
  }

  void advance(DeviceWait wait) {
    const std::uint32_t epoch = last_.epoch;
    last_ = read(last_.marks, wait);
    if (last_.epoch == epoch) return;
    for (TrackState& state : tracks_) {
      last_.forgotten_events += state.held.size();
      state.held.clear();
    }
  }

  TrackState& state_of(const TrackData& track) {
    if (track.id >= tracks_.size()) tracks_.resize(std::size_t{track.id} + 1);
    return tracks_[track.id];
  }

  void take_loss_and_held_events() {
    ProfileData& profile = last_.profile;
    const std::uint64_t lost = profile.dropped_events + last_.forgotten_events;
    dropped_events_.fetch_add(lost);
    if (lost != 0) writer_.write_loss(profile, lost, earliest_ticks(profile));
    for (TrackData& track : profile.tracks) {
      List<Event>& held = state_of(track).held;
      if (held.empty()) continue;
      held.append(track.events);
      track.events = std::exchange(held, {});
    }
  }

  // A call that began on the same tick as a scope still open around it has to follow that scope in
  // the file, so it waits.
  void hold_back_events(TrackData& track) {
    List<std::uint64_t> open_since;
    for (const PathData& path : track.paths) {
      if (path.open_since_ticks != not_open) open_since.push_back(path.open_since_ticks);
    }
    List<Event>& held = state_of(track).held;
    track.events.remove_if([&](const Event& event) {
      bool waits = false;
      for (const std::uint64_t ticks : open_since) waits |= ticks == event.begin_ticks;
      waits = waits && is_call(track, event) && held.size() < max_held_events;
      if (waits) held.push_back(event);
      return waits;
    });
  }

  void write_finished_events() {
    take_loss_and_held_events();
    for (TrackData& track : last_.profile.tracks) {
      hold_back_events(track);
      order_by_begin(track);
      write_track(track);
    }
    writer_.write_crossing_events(last_.profile);
    writer_.flush();
    last_.profile = {};
  }

  void write_track(const TrackData& track) {
    if (track.events.empty() && !state_of(track).is_named) return;
    TrackState& state = state_of(track);
    if (!state.is_named || state.name != track.name || state.name_index != track.name_index) {
      writer_.write_track_name(last_.profile, track);
      state.name = track.name;
      state.name_index = track.name_index;
      state.is_named = true;
    }
    writer_.write_events(last_.profile, track);
  }

  Registry* const registry_;
  const std::string path_;
  const std::uint32_t process_id_ = process_id();
  OutputFile<Lazy> file_;
  Reading last_;
  TraceWriter<OutputFile<Lazy>> writer_;
  List<TrackState> tracks_;  // by id
  Atomic<std::uint64_t> dropped_events_{0};
  Atomic<bool> is_locked_{false};
  bool is_closed_ = false;
};

}  // namespace detail

// Writes events to a file as the run goes on, starting with those that the rings hold now. Nothing
// is written but by flush() and close(), which any thread can call.
class TraceStream {
 public:
  // A failure to open the file shows in the results below.
  template <bool Enabled = LAYERPROF_ENABLED>
  explicit TraceStream(const std::string& path) {
    const detail::ErrnoGuard errno_guard;
    const auto hidden = detail::own_memory();
    stream_ = new detail::BasicTraceStream<Deferred<Enabled>>(detail::registry_if<Enabled>(), path);
    destroy_ = [](void* stream) {
      auto* typed = static_cast<detail::BasicTraceStream<Deferred<Enabled>>*>(stream);
      detail::completes([typed] { typed->close(); });
      delete typed;
    };
  }
  ~TraceStream() { destroy_(stream_); }
  TraceStream(const TraceStream&) = delete;
  TraceStream& operator=(const TraceStream&) = delete;

  // Call it before any thread's ring comes round, or events are dropped.
  LAYERPROF_LAZY
  SaveResult flush() { return stream<Lazy>().flush(); }

  // Adds the rest, and the statistics. The destructor does it too, but cannot report a failure.
  LAYERPROF_LAZY
  SaveResult close() { return stream<Lazy>().close(); }

  // Overwritten, or forgotten by a reset(), before a flush came to them.
  LAYERPROF_LAZY
  std::uint64_t dropped_events() const noexcept { return stream<Lazy>().dropped_events(); }

 private:
  // Its type is erased so that only a file which creates a stream has to compile one.
  template <bool Enabled>
  using Deferred = std::enable_if_t<Enabled || !Enabled>;

  template <class Lazy>
  detail::BasicTraceStream<Lazy>& stream() const noexcept {
    return *static_cast<detail::BasicTraceStream<Lazy>*>(stream_);
  }

  void* stream_;
  void (*destroy_)(void*);
};

LAYERPROF_NAMESPACE_END
// ---- layerprof/session/variables.hpp
// The LAYERPROF_* environment variables.

// ---- layerprof/session/options.hpp
// What a session records and reports.

LAYERPROF_NAMESPACE_BEGIN

// Each has a LAYERPROF_* environment variable that overrides it: see docs/sessions.md.
struct SessionOptions {
  std::string out{};          // where to save the profile at the end
  std::string stream{};       // where flush_trace() writes the trace of the whole run
  bool report = true;         // false stays silent unless the environment asks for a table
  std::string report_file{};  // in place of stderr
  TableOptions table{};

  bool recording = true;  // false waits for set_recording(true)
  std::uint32_t warmup_steps = 0;
  std::uint32_t sample_every = 1;

  // For each thread. One that has already recorded keeps its ring, unless it is the session's own.
  std::uint32_t trace_events = detail::Limits{}.trace_events;
  std::uint32_t max_paths = detail::Limits{}.max_paths;
  std::uint32_t max_depth = detail::Limits{}.max_depth;

  // For each GPU that has not been used yet.
  std::uint32_t cuda_pairs = detail::DeviceSlot::default_max_launches;
  std::uint32_t warp_records = detail::DeviceSlot::default_max_warp_records;
};

LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each read_ function sets `option` and returns nothing, or leaves it and says what is valid.

LAYERPROF_LAZY
std::string read_flag(Text value, bool& option) {
  for (const char* word : {"1", "on", "true", "yes", "0", "off", "false", "no"}) {
    if (!is_word(value, word)) continue;
    option = is_word(value, "1") || is_word(value, "on") || is_word(value, "true") ||
             is_word(value, "yes");
    return {};
  }
  return "the choices are 1, on, true, yes, 0, off, false, no";
}

template <class Number>
std::string read_number(Text value, Number& option, std::uint32_t least, std::uint32_t most) {
  const Count number = whole_number(value);
  if (!number.has_value() || number.value() < least || number.value() > most) {
    return "give a whole number from " + integer_text(least) + " to " + integer_text(most);
  }
  option = static_cast<Number>(number.value());
  return {};
}

// The choices are listed in the order of the enum.
template <class Enum>
std::string read_choice(Text value, Enum& option, const char* choices) {
  int position = 0;
  bool is_found = false;
  for_each_part(text_of(choices), ',', [&](Text choice) {
    if (is_word(value, string_of(choice).c_str())) {
      option = static_cast<Enum>(position);
      is_found = true;
    }
    ++position;
  });
  return is_found ? std::string() : std::string("the choices are ") + choices;
}

// Not strtod, which follows the locale.
LAYERPROF_LAZY
std::string read_percent(Text value, double& option) {
  std::string digits = string_of(value);
  if (digits.back() == '%') digits = string_of(trimmed({value.data, value.size - 1}));
  double scale = 1;
  const std::size_t point = digits.find('.');
  if (point != std::string::npos) {
    digits.erase(point, 1);
    for (std::size_t i = point; i < digits.size(); ++i) scale *= 10;
  }
  const Count number = whole_number(text_of(digits));
  const double percent = static_cast<double>(number.value()) / scale;
  if (!number.has_value() || percent > 100) return "give a percentage from 0 to 100, such as 0.5";
  option = percent;
  return {};
}

LAYERPROF_LAZY
std::string read_text(Text value, std::string& option, const std::string& problem = {}) {
  if (problem.empty()) option = string_of(value);
  return problem;
}

LAYERPROF_LAZY
std::string read_fold(Text value, Fold& option) {
  bool is_on = false;
  const std::string problem = is_word(value, "auto") ? "" : read_flag(value, is_on);
  if (!problem.empty()) return problem + ", auto";
  option = is_word(value, "auto") ? Fold::automatic : is_on ? Fold::on : Fold::off;
  return {};
}

struct Variable {
  const char* name;
  std::string (*read)(Text value, SessionOptions& options);
};

// Setting one of these asks for a table.
LAYERPROF_LAZY
List<Variable> table_variables() {
  using O = SessionOptions&;
  constexpr std::uint32_t most = UINT32_MAX;
  // clang-format off
  return {
    {"LAYERPROF_VIEW",        [](Text v, O o) { return read_choice(v, o.table.view, view_choices); }},
    {"LAYERPROF_BY_SHAPE",    [](Text v, O o) { return read_flag(v, o.table.by_shape); }},
    {"LAYERPROF_BY_THREAD",   [](Text v, O o) { return read_flag(v, o.table.by_thread); }},
    {"LAYERPROF_FOLD",        [](Text v, O o) { return read_fold(v, o.table.fold); }},
    {"LAYERPROF_STEP",        [](Text v, O o) { return read_text(v, o.table.step, step_problem(v)); }},
    {"LAYERPROF_COLUMNS",
     [](Text v, O o) { return read_text(v, o.table.columns, columns_problem(v)); }},
    {"LAYERPROF_SORT",        [](Text v, O o) { return read_text(v, o.table.sort, sort_problem(v)); }},
    {"LAYERPROF_TOP",         [](Text v, O o) { return read_number(v, o.table.top, 0, most); }},
    {"LAYERPROF_DEPTH",       [](Text v, O o) { return read_number(v, o.table.depth, 0, most); }},
    {"LAYERPROF_MIN_PERCENT", [](Text v, O o) { return read_percent(v, o.table.min_percent); }},
    {"LAYERPROF_MATCH",       [](Text v, O o) { return read_text(v, o.table.match); }},
    {"LAYERPROF_FORMAT",
     [](Text v, O o) { return read_choice(v, o.table.format, format_choices); }},
    {"LAYERPROF_WIDTH",       [](Text v, O o) { return read_number(v, o.table.width, 0, most); }},
    {"LAYERPROF_ASCII",       [](Text v, O o) { return read_flag(v, o.table.ascii); }},
    {"LAYERPROF_COLOR",       [](Text v, O o) { return read_flag(v, o.table.color); }},
    {"LAYERPROF_REPORT_FILE", [](Text v, O o) { return read_text(v, o.report_file); }},
  };
  // clang-format on
}

LAYERPROF_LAZY
List<Variable> session_variables() {
  using O = SessionOptions&;
  constexpr std::uint32_t most = 1'000'000'000;
  // clang-format off
  return {
    {"LAYERPROF_OUT",          [](Text v, O o) { return read_text(v, o.out); }},
    {"LAYERPROF_STREAM",       [](Text v, O o) { return read_text(v, o.stream); }},
    {"LAYERPROF_REPORT",       [](Text v, O o) { return read_flag(v, o.report); }},
    {"LAYERPROF_RECORDING",    [](Text v, O o) { return read_flag(v, o.recording); }},
    {"LAYERPROF_WARMUP",       [](Text v, O o) { return read_number(v, o.warmup_steps, 0, most); }},
    {"LAYERPROF_SAMPLE_EVERY", [](Text v, O o) { return read_number(v, o.sample_every, 1, most); }},
    {"LAYERPROF_TRACE_EVENTS", [](Text v, O o) { return read_number(v, o.trace_events, 0, most); }},
    {"LAYERPROF_MAX_PATHS",    [](Text v, O o) { return read_number(v, o.max_paths, 1, most); }},
    {"LAYERPROF_MAX_DEPTH",    [](Text v, O o) { return read_number(v, o.max_depth, 1, most); }},
    {"LAYERPROF_CUDA_PAIRS",   [](Text v, O o) { return read_number(v, o.cuda_pairs, 1, 1'000'000); }},
    {"LAYERPROF_WARP_RECORDS", [](Text v, O o) { return read_number(v, o.warp_records, 1, most / 10); }},
    // The clock reads this one itself, as the first scope may come before the session.
    {"LAYERPROF_CLOCK_SOURCE", [](Text v, O /*options*/) {
       int unused = 0;
       return read_choice(v, unused, "auto, system");
     }},
  };
  // clang-format on
}

// A misspelled name would otherwise be ignored in silence.
LAYERPROF_LAZY
void note_unknown_variables(char** entries, const List<Variable>& known,
                            List<std::string>& messages) {
  for (; entries != nullptr && *entries != nullptr; ++entries) {
    const std::string name(*entries, std::strcspn(*entries, "="));
    if (name.rfind("LAYERPROF_", 0) != 0) continue;
    std::string choices;
    bool is_known = false;
    for (const Variable& variable : known) {
      is_known |= name == variable.name;
      choices += (choices.empty() ? "" : ", ") + std::string(variable.name);
    }
    if (!is_known)
      messages.push_back("ignoring " + printable(name) + ": the variables are " + choices);
  }
}

// Returns a message for each variable that it had to ignore. An empty one counts as not set.
LAYERPROF_LAZY
List<std::string> apply_environment(SessionOptions& options) {
  List<Variable> variables = table_variables();
  for (const Variable& variable : variables)
    options.report |= environment_value(variable.name).size != 0;
  for (const Variable& variable : session_variables()) variables.push_back(variable);

  List<std::string> messages;
  for (const Variable& variable : variables) {
    const Text value = environment_value(variable.name);
    const std::string problem = value.size == 0 ? "" : variable.read(value, options);
    if (problem.empty()) continue;
    messages.push_back("ignoring " + std::string(variable.name) + '=' +
                       in_quotes(string_of(value)) + ": " + problem);
  }
  note_unknown_variables(environment_entries(), variables, messages);
  return messages;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
void tell(const std::string& message) {
  write_to_stream(stderr, text_of("layerprof: " + message + '\n'));
}

// The work of the outermost session.
template <class Lazy = void>
class SessionRun {
 public:
  SessionRun(Registry& registry, SessionOptions options)
      : registry_(registry), options_(std::move(options)) {
    for (const std::string& message : apply_environment(options_)) tell(message);
    for (std::string* path : {&options_.out, &options_.stream, &options_.report_file})
      *path = absolute_path(*path);
    if (options_.out == options_.stream) options_.out.clear();  // the stream has all that it would
    registry.set_limits({options_.max_paths, options_.max_depth, options_.trace_events});
    registry.set_schedule({options_.warmup_steps, options_.sample_every});
    set_device_limits(options_);
    if (!options_.recording) registry.set_recording(false);
    if (Recorder* recorder = attach_this_thread()) recorder->prepare();
    if (!options_.stream.empty()) stream_ = new BasicTraceStream<Lazy>(&registry, options_.stream);
  }
  ~SessionRun() {
    delete stream_;
    registry_.set_limits({});
    registry_.set_schedule({});
    set_device_limits({});
    if (!options_.recording) registry_.set_recording(true);
  }
  SessionRun(const SessionRun&) = delete;
  SessionRun& operator=(const SessionRun&) = delete;

  // A failure is told at the end.
  void flush() {
    if (stream_ != nullptr) stream_->flush();
  }

  void finish() {
    const SaveResult streamed = stream_ == nullptr ? SaveResult() : stream_->close();
    if (!options_.report && options_.out.empty() && streamed) return;

    const Profile profile = to_profile(read_registry(registry_, {}, WithEvents::yes).profile);
    const SaveResult saved = options_.out.empty() ? SaveResult() : save(profile, options_.out);
    // A run whose file was lost still gets its table.
    if (options_.report || !saved || !streamed) report(profile);
    if (stream_ != nullptr) tell_result(streamed, options_.stream, stream_->dropped_events());
    if (!options_.out.empty()) tell_result(saved, options_.out, profile.dropped_events());
  }

 private:
  void set_device_limits(const SessionOptions& options) noexcept {
    registry_.devices().max_launches.store_relaxed(options.cuda_pairs);
    registry_.devices().max_warp_records.store_relaxed(options.warp_records);
  }

  void report(const Profile& profile) const {
    if (options_.report_file.empty()) return print_to(stderr, profile, options_.table);
    OutputFile<Lazy> file(options_.report_file, WriteMode::replace_when_done);
    file.write(text_of(table(profile, options_.table)));
    file.finish();
    if (file.error() == 0) return;
    print_to(stderr, profile, options_.table);
    tell(result_of(file.error(), options_.report_file).message());
  }

  void tell_result(const SaveResult& result, const std::string& path, std::uint64_t dropped) const {
    if (!result) return tell(result.message());
    if (!options_.report) return;
    tell("saved " + in_quotes(path) + "; open it at https://ui.perfetto.dev");
    if (dropped != 0) tell(dropped_events_note(dropped));
  }

  Registry& registry_;
  SessionOptions options_;
  BasicTraceStream<Lazy>* stream_ = nullptr;
};

// exit() runs no destructor on the stack, so a handler ends this module's session then.
template <class Lazy>
struct LAYERPROF_PER_MODULE ModuleSession {
  static void start(Registry& registry, const SessionOptions& options) {
    static const bool is_registered = std::atexit(end) == 0;
    static_cast<void>(is_registered);
    auto* started = new SessionRun<Lazy>(registry, options);
    const Locked locked(registry.session().is_locked);
    run = started;
    registry.session().flush = [] { completes([] { run->flush(); }); };
  }

  static void end() noexcept {
    SessionSlot& slot = process_registry()->session();
    if (slot.process_id.load_acquire() != process_id()) return;  // a forked child stays silent
    const ErrnoGuard errno_guard;
    const auto hidden = own_memory();
    const Locked locked(slot.is_locked);
    if (run == nullptr) return;
    if (!completes([] { run->finish(); })) {
      write_to_stream(stderr, text_of("layerprof: there is not enough memory for the report\n"));
    }
    delete run;
    run = nullptr;
    slot.flush = nullptr;
    slot.process_id.store_release(0);
  }

  static inline SessionRun<Lazy>* run = nullptr;  // guarded by the slot's lock
};

// False if there is one already.
LAYERPROF_LAZY
bool begin_session(const SessionOptions& options) noexcept {
  const ErrnoGuard errno_guard;
  Registry* registry = process_registry();
  std::uint32_t nobody = 0;
  if (registry == nullptr || !registry->session().process_id.compare_exchange(nobody, process_id()))
    return false;
  const auto hidden = own_memory();
  const bool has_begun = completes([&] { ModuleSession<Lazy>::start(*registry, options); });
  if (!has_begun) registry->session().process_id.store_release(0);
  return has_begun;
}

template <class Lazy = void>
class Session {
 public:
  explicit Session(const SessionOptions& options) noexcept
      : is_outermost_(begin_session<Lazy>(options)) {}
  ~Session() {
    if (is_outermost_) ModuleSession<Lazy>::end();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

 private:
  const bool is_outermost_;
};

LAYERPROF_LAZY
SessionOptions options_or_default(const SessionOptions& options = {}) { return options; }

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Writes the events recorded since the last call to the session's stream, if it has one. Any thread
// can call it, but as it writes to a file, not one with a deadline.
LAYERPROF_LAZY
void flush_trace() noexcept {
  detail::Registry* registry = detail::registry_if<LAYERPROF_ENABLED>();
  if (registry == nullptr) return;
  detail::SessionSlot& slot = registry->session();
  if (slot.process_id.load_acquire() != detail::process_id()) return;
  const detail::Locked locked(slot.is_locked);
  if (slot.flush != nullptr) slot.flush();
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END

// SESSION() or SESSION(options), in a function or at namespace scope. The outermost one wins.
#if LAYERPROF_ENABLED
#define LAYERPROF_SESSION(...)                           \
  const ::layerprof::detail::Session<> LAYERPROF_UNIQUE( \
      ::layerprof::detail::options_or_default(__VA_ARGS__))
#define LAYERPROF_FLUSH_TRACE() ::layerprof::flush_trace()
#else
#define LAYERPROF_SESSION(...)                   \
  [[maybe_unused]] const bool LAYERPROF_UNIQUE = \
      false && ::layerprof::detail::discard(::layerprof::detail::options_or_default(__VA_ARGS__))
#define LAYERPROF_FLUSH_TRACE() static_cast<void>(0)
#endif
#endif

#if LAYERPROF_REFLECT
// ---- layerprof/layers/reflect.hpp
// What LAYERPROF_REFLECT=1 adds: models that are plain structs, and the fields of a user's op.

// ---- layerprof/layers/parts.hpp
// Takes a model apart with Boost.PFR: a struct into its fields, an array or tuple into its
// elements.

#include <boost/pfr.hpp>
#include <tuple>
#include <utility>

LAYERPROF_NAMESPACE_BEGIN

// Marks a tensor in a layer as not trainable: Buffer<std::vector<float>> running_mean.
template <class Tensor>
struct Buffer : Tensor {
  using Tensor::Tensor;
  constexpr Buffer() = default;
  constexpr Buffer(Tensor tensor) : Tensor(std::move(tensor)) {}
};

namespace detail {

template <class T>
using Plain = std::remove_cv_t<std::remove_reference_t<T>>;

template <class T>
using TupleSize = decltype(std::tuple_size<T>::value);
template <class T>
using DataOf = decltype(*std::declval<const T&>().data());
template <class T>
using Pointee = decltype(static_cast<bool>(std::declval<const T&>()), *std::declval<const T&>());

// Beside Rival's, a member of T's by either name is ambiguous, even if it is overloaded or a
// template.
struct Rival {
  void operator()();
  void forward();
};
template <class T>
struct WithRival : T, Rival {};
template <class T>
using RivalsMembers = decltype(&WithRival<T>::operator(), &WithRival<T>::forward);

// A layer, whose fields do not say what it does.
template <class T>
constexpr bool has_own_call() noexcept {
  if constexpr (std::is_class_v<T> && !std::is_final_v<T>) {
    return !detected<RivalsMembers, T>;
  } else {
    return false;
  }
}

// A container of numbers, at any depth, or another type with a shape and data().
template <class T>
constexpr bool is_tensor() noexcept {
  if constexpr (is_container<T> && !std::is_array_v<T>) {
    using Element = Plain<FrontOf<T>>;
    // Half floats are classes.
    constexpr bool is_number =
        std::is_arithmetic_v<Element> ||
        (std::is_constructible_v<Element, float> && std::is_constructible_v<float, Element>);
    return is_number || is_tensor<Element>();
  } else {
    return has_shape<T> && detected<DataOf, T>;
  }
}

template <class T>
struct AnyBaseOf {
  template <class Base,
            std::enable_if_t<std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>, int> = 0>
  operator Base() const;
};
template <class T>
using StartsWithBase = decltype(T{AnyBaseOf<T>{}});

template <class T>
constexpr bool is_sequence = !is_tensor<T>() && (detected<TupleSize, T> || is_container<T>);

#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif
// PFR cannot go through a struct with a base class.
template <class T>
constexpr bool has_fields =
    std::is_class_v<T>&& std::is_aggregate_v<T> && !is_container<T> && !detected<StartsWithBase, T>;
#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

// Whether the number of its parts is known at compile time.
template <class T>
constexpr bool has_fixed_parts = has_fields<T> || (is_sequence<T> && detected<TupleSize, T>);

template <class T>
constexpr std::size_t part_count() noexcept {
  if constexpr (has_fields<T>) {
    return boost::pfr::tuple_size_v<T>;
  } else {
    return std::tuple_size_v<T>;
  }
}

template <std::size_t Position, class T>
constexpr auto& part_at(T& whole) noexcept {
  if constexpr (has_fields<Plain<T>>) {
    return boost::pfr::get<Position>(whole);
  } else {
    return std::get<Position>(whole);
  }
}

template <class Part>
constexpr Text kind_of_part() noexcept {
  return op_name<OpOf<Part>>(Preferred{});
}

// An element takes the name of the field that holds it: blocks[1]. Where there is no such name, a
// part has its type and its position: Linear[1].
template <class Part>
constexpr PartName element_name(Text field, std::size_t position) noexcept {
  return {field.size != 0 ? field : kind_of_part<Part>(), static_cast<int>(position)};
}

template <std::size_t Position, class T>
constexpr PartName name_at([[maybe_unused]] Text field) noexcept {
#if defined(BOOST_PFR_CORE_NAME_ENABLED) && BOOST_PFR_CORE_NAME_ENABLED
  if constexpr (has_fields<T>) return {text_of(boost::pfr::get_name<Position, T>())};
#endif
  return element_name<Plain<decltype(part_at<Position>(std::declval<T&>()))>>(field, Position);
}

// Whether the part is no level of its own, because its elements carry its name.
template <class Part>
constexpr bool lends_name(PartName name) noexcept {
  return is_sequence<Part> && name.index < 0;
}

template <class T, class Visit, std::size_t... Positions>
constexpr void visit_fixed_parts([[maybe_unused]] T& whole, [[maybe_unused]] Text field,
                                 [[maybe_unused]] Visit& visit,
                                 std::index_sequence<Positions...> /*positions*/) {
  (visit(name_at<Positions, Plain<T>>(field), part_at<Positions>(whole)), ...);
}

// Calls visit(name, part). `field` is the name of a sequence, or empty.
template <class T, class Visit>
constexpr void for_each_part_of(T& whole, [[maybe_unused]] Text field,
                                [[maybe_unused]] Visit visit) {
  if constexpr (is_container<Plain<T>> && is_sequence<Plain<T>>) {
    std::size_t position = 0;
    for (auto& element : whole)
      visit(element_name<Plain<decltype(element)>>(field, position++), element);
  } else if constexpr (has_fixed_parts<Plain<T>>) {
    visit_fixed_parts(whole, field, visit, std::make_index_sequence<part_count<Plain<T>>()>{});
  }
}

// A field that only holds settings or weights, and is passed over when a model runs.
template <class T>
constexpr bool is_data = std::is_arithmetic_v<T> || std::is_enum_v<T> ||
                         is_tensor<T>() || points_to_numbers<T> || std::is_same_v<T, Shape> ||
                         std::is_convertible_v<T, const char*> || detected<CharacterTraits, T>;

template <class T>
constexpr bool is_buffer = false;
template <class Tensor>
inline constexpr bool is_buffer<Buffer<Tensor>> = true;

template <class Tensor>
constexpr auto any_number_in() noexcept {
  if constexpr (!detected<DataOf, Tensor>) {
    return false;  // std::vector<bool>
  } else if constexpr (is_tensor<Plain<DataOf<Tensor>>>()) {
    return any_number_in<Plain<DataOf<Tensor>>>();
  } else {
    return Plain<DataOf<Tensor>>{};
  }
}

// Masks, and lists of a few ints such as a kernel's size, are settings and store nothing.
template <class Tensor>
constexpr Parameters stored_in(const Tensor& tensor) {
  using Number = decltype(any_number_in<Tensor>());
  const Count count = detail::shape_of(tensor).elements();
  const bool is_short_list =
      std::is_integral_v<Number> && sizeof(Number) >= 4 && count.value() <= 4;
  if (std::is_same_v<Number, bool> || is_short_list) return {};
  const Count bytes = count * sizeof(Number);
  return is_buffer<Tensor> ? Parameters{0, 0, count, bytes} : Parameters{count, bytes, 0, 0};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

#if !LAYERPROF_BARE_METAL
// ---- layerprof/layers/parameters.hpp
// Counts what a model stores, from its layers' traits or else by going through their fields.

#include <memory>

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class T>
using SizeOfPointee = decltype(sizeof(Pointee<T>));

template <class Lazy = void>
class ParameterCounter {
 public:
  template <class T>
  void add([[maybe_unused]] const T& part) {
    if constexpr (is_tensor<T>()) {
      if constexpr (detected<DataOf, T>) {
        // Views of the same weights have the same data().
        if (is_new(part.data(), 0)) sum_ = sum_ + stored_in(part);
      }
    } else if constexpr (detected<ParametersMember, OpOf<T>>) {
      const auto& op = detail::op_of(Preferred{}, part);
      const void* identity = detail::weights_identity_of(Preferred{}, op);
      if (identity == nullptr || is_new(identity, 0)) sum_ = sum_ + op.parameters();
    } else if constexpr (points_to_numbers<T> ||
                         (has_own_call<T>() && !has_fields<T> && !std::is_empty_v<T>)) {
      has_hidden_weights_ = true;
    } else if constexpr (detected<SizeOfPointee, T> && !is_data<T>) {
      add_pointee(part);
    } else {
      for_each_part_of(part, {},
                       [this](PartName /*name*/, const auto& inner) { this->add(inner); });
    }
  }

  Parameters sum() const noexcept { return has_hidden_weights_ ? Parameters{} : sum_; }

 private:
  struct Seen {
    const void* address;
    std::uint64_t type;  // 0 for weights; a layer can have the address of its first ones
  };

  bool is_new(const void* address, std::uint64_t type) {
    for (const Seen& seen : seen_) {
      if (seen.address == address && seen.type == type) return false;
    }
    seen_.push_back({address, type});
    return true;
  }

  template <class Pointer>
  void add_pointee(const Pointer& pointer) {
    if (pointer && is_new(std::addressof(*pointer), type_hash<Plain<Pointee<Pointer>>>()))
      add(*pointer);
  }

  Parameters sum_;
  bool has_hidden_weights_ = false;
  List<Seen> seen_;
};

}  // namespace detail

// A layer with a built-in op, or with a member parameters(), is asked. In any other, each tensor
// counts. Pointers are followed, and what is reached twice counts once. Unknown if a layer can
// neither be asked nor gone through.
template <class Model>
Parameters parameters_of(const Model& model) {
  detail::ParameterCounter<> counter;
  counter.add(model);
  return counter.sum();
}

LAYERPROF_NAMESPACE_END
// ---- layerprof/layers/run.hpp
// Profiles a model that is a plain struct of layers, under its fields' names.

#include <functional>

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Passes a value on as it came, or as an lvalue to a layer that works in place.
template <class Layer, class Value>
constexpr bool accepts = std::is_invocable_v<Layer&, Value> || std::is_invocable_v<Layer&, Value&>;

template <bool Enabled>
struct Runner {
  template <class Layer, class... Arguments>
  static auto scope_named([[maybe_unused]] PartName name, [[maybe_unused]] const Layer& layer,
                          [[maybe_unused]] const Arguments&... arguments) noexcept {
    if constexpr (Enabled) {
      const SizedName plain{name.text};
      if (name.index < 0) return detail::scope_for(Site<0>{}, plain, layer, arguments...);
      return detail::scope_for(Site<0>{}, IndexedName<SizedName>{plain, name.index}, layer,
                               arguments...);
    } else {
      return NoScope();
    }
  }

  template <class Part, class Value>
  static decltype(auto) run_part(PartName name, Part& part, Value&& x) {
    using P = Plain<Part>;
    if constexpr (accepts<Part, Value>) {
      [[maybe_unused]] auto scope = scope_named(name, part, x);
      if constexpr (std::is_invocable_v<Part&, Value>) {
        return part(std::forward<Value>(x));
      } else {
        return part(x);
      }
    } else if constexpr (is_data<P>) {
      return std::forward<Value>(x);
    } else {
      static_assert(
          !has_own_call<P>() && (has_fields<P> || is_sequence<P>),
          "A field of this model is no struct, array or tuple of layers, and has no operator() "
          "for what the layer before it returns.");
      if (lends_name<P>(name)) return run_parts(part, name.text, std::forward<Value>(x));
      [[maybe_unused]] auto scope = scope_named(name, nullptr);
      return run_parts(part, {}, std::forward<Value>(x));
    }
  }

  template <class Whole, class Value>
  static decltype(auto) run_parts(Whole& whole, Text field, Value&& x) {
    if constexpr (has_fixed_parts<Plain<Whole>>) {
      return run_from<0>(whole, field, std::forward<Value>(x));
    } else {
      // Their number is known only now, so each has to return the type that it takes.
      Plain<Value> y = std::forward<Value>(x);
      for_each_part_of(whole, field, [&y](PartName name, auto& part) {
        decltype(auto) next = run_part(name, part, std::move(y));
        if (std::addressof(next) != std::addressof(y)) y = std::forward<decltype(next)>(next);
      });
      return y;
    }
  }

  template <std::size_t Position, class Whole, class Value>
  static decltype(auto) run_from([[maybe_unused]] Whole& whole, [[maybe_unused]] Text field,
                                 Value&& x) {
    if constexpr (Position == part_count<Plain<Whole>>()) {
      return std::forward<Value>(x);
    } else {
      decltype(auto) y = run_part(name_at<Position, Plain<Whole>>(field), part_at<Position>(whole),
                                  std::forward<Value>(x));
      if constexpr (std::is_reference_v<decltype(y)>) {
        return run_from<Position + 1>(whole, field, std::forward<decltype(y)>(y));
      } else {
        return owned(run_from<Position + 1>(whole, field, std::move(y)), y);
      }
    }
  }

  // The result may refer to `local`, which is about to go.
  template <class Result, class Local>
  static Plain<Result> owned(Result&& result, Local& local) {
    if constexpr (std::is_same_v<Result, Local&>) {
      if constexpr (std::is_copy_constructible_v<Local>) {
        if (std::addressof(result) != std::addressof(local)) return result;
      }
      return std::move(result);  // NOLINT(bugprone-move-forwarding-reference): it is `local`
    } else {
      return std::forward<Result>(result);
    }
  }
};

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Passes the input through the model's fields in order, each in a scope of its name. A field that
// can be called is a layer, one that holds layers is gone through, and numbers and tensors are
// passed over.
template <class Model, class Input>
decltype(auto) run(Model& model, Input&& input) {
  return detail::Runner<LAYERPROF_ENABLED>::run_parts(model, {}, std::forward<Input>(input));
}

// Names the layers of a model that is not a sequence: names.call(model.blocks[1].fc, x) is recorded
// as "blocks[1].fc". The model must stay where it is.
class LayerNames {
 public:
  template <class Model>
  explicit LayerNames([[maybe_unused]] const Model& model) {
    if constexpr (LAYERPROF_ENABLED) {
      add_parts(model, {}, "");
      detail::stable_sort(entries_, comes_before);
    }
  }

  // A default Label if the layer is no part of the model.
  template <class Layer>
  Label of(const Layer& layer) const noexcept {
    const Entry wanted = entry_for(layer, {});
    std::size_t low = 0;
    for (std::size_t high = entries_.size(); low < high;) {
      const std::size_t middle = low + (high - low) / 2;
      if (comes_before(entries_[middle], wanted)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < entries_.size() && !comes_before(wanted, entries_[low]) ? entries_[low].label
                                                                         : Label();
  }

  template <class Layer, class... Arguments>
  decltype(auto) call(Layer& layer, Arguments&&... arguments) const {
    return wrap(of(layer), layer, {})(std::forward<Arguments>(arguments)...);
  }

 private:
  // A struct and its first field have one address, so the type tells them apart.
  struct Entry {
    const void* address;
    std::uint64_t type;
    Label label;
  };

  template <class Layer>
  static Entry entry_for(const Layer& layer, Label label) noexcept {
    constexpr std::uint64_t type = detail::type_hash<Layer>();
    return {std::addressof(layer), type, label};
  }

  static bool comes_before(const Entry& a, const Entry& b) noexcept {
    return a.address == b.address ? a.type < b.type : std::less<>()(a.address, b.address);
  }

  template <class Whole>
  void add_parts(const Whole& whole, detail::Text field, const std::string& prefix) {
    detail::for_each_part_of(whole, field, [&](detail::PartName name, const auto& part) {
      using Part = detail::Plain<decltype(part)>;
      if constexpr (!detail::is_data<Part>) {
        if (detail::lends_name<Part>(name)) return add_parts(part, name.text, prefix);
        std::string path = prefix + std::string(name.text.data, name.text.size);
        if (name.index >= 0) path += '[' + detail::integer_text(name.index) + ']';
        entries_.push_back(entry_for(part, Label(path)));
        add_parts(part, {}, path + '.');
      }
    });
  }

  detail::List<Entry> entries_;
};

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A layer with a call operator and no traits is unknown: its fields do not say what it does.
template <class Model>
struct LayersInOrder<
    Model, std::enable_if_t<(has_fields<Model> && !has_own_call<Model>()) || is_sequence<Model>>> {
  template <class AnySummary>
  static constexpr Traced add_to(AnySummary& summary, const Model& model, Traced x,
                                 Text field = {}) {
    for_each_part_of(model, field, [&](PartName name, const auto& part) {
      using Part = Plain<decltype(part)>;
      if constexpr (is_sequence<Part>) {
        x = lends_name<Part>(name) ? LayersInOrder<Part>::add_to(summary, part, x, name.text)
                                   : summary.add(name, part, x);
      } else if constexpr (is_tensor<Part>()) {
        summary.add_stored(name, detail::shape_of(part), stored_in(part));
      } else if constexpr (!is_data<Part>) {
        x = summary.add(name, part, x);
      }
    });
    return x;
  }
};

// Numbers, flags, enums, shapes and short arrays of integers. Not a char pointer, which may be
// weights.
template <class Op>
struct Attributes<Op, std::enable_if_t<has_fields<Op>>> {
  static constexpr bool exist = true;

  static std::uint64_t digest(const Op& op) noexcept {
    std::uint64_t hash = 0;
    for_each(op, [&hash](PartName /*name*/, const auto& value) {
      hash = mix(hash + hash_of({reinterpret_cast<const char*>(&value), sizeof value}));
    });
    return hash;
  }

  // "taps=5, causal=true", or without field names "5, true".
  static const Name* intern(const Op& op, SharedState& shared) noexcept {
    const ErrnoGuard errno_guard;
    FixedText<max_name_bytes> text;
    char buffer[2 * max_number_bytes];
    Sink<decltype(text)> sink(text, buffer, sizeof buffer);
    const char* separator = "";
    for_each(op, [&](PartName name, const auto& value) {
      sink.put(std::exchange(separator, ", "));
      if (name.index < 0) {
        sink.put(name.text);
        sink.put("=");
      }
      put(sink, value);
    });
    sink.flush();
    return shared.intern(hashed({text.bytes, text.size}));
  }

 private:
  template <class T>
  static constexpr bool is_short_list() noexcept {
    if constexpr (is_container<T> && detected<TupleSize, T>) {
      return std::is_integral_v<Plain<FrontOf<T>>> && std::tuple_size_v<T> <= 4;
    } else {
      return false;
    }
  }

  template <class Visit>
  static void for_each(const Op& op, Visit visit) noexcept {
    for_each_part_of(op, {}, [&visit](PartName name, const auto& value) {
      using T = Plain<decltype(value)>;
      if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, Shape>) {
        visit(name, value);
      } else if constexpr (std::is_floating_point_v<T> && !LAYERPROF_BARE_METAL) {
        visit(name, static_cast<Real>(value));
      } else if constexpr (is_short_list<T>()) {
        visit(name, Shape::from(value.data(), value.size()));
      }
    });
  }

  template <class AnySink, class T>
  static void put(AnySink& sink, const T& value) noexcept {
    if constexpr (std::is_same_v<T, bool>) {
      sink.put(value ? "true" : "false");
    } else if constexpr (std::is_floating_point_v<T>) {
      char digits[max_number_bytes];
      const char* end = is_finite(value) ? write_real<6>(digits, value)
                                         : write_text(digits, text_of("not finite"));
      sink.put(Text{digits, static_cast<std::size_t>(end - digits)});
    } else if constexpr (std::is_unsigned_v<T>) {
      sink.put_unsigned(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      sink.put_signed(static_cast<std::int64_t>(value));
    } else {
      sink.put(value);
    }
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
#endif

#if LAYERPROF_NVTX
// ---- layerprof/cuda/nvtx.hpp
// Shows each recorded scope to NVIDIA's tools, as a range in the "layerprof" domain.

#include <nvtx3/nvToolsExt.h>

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct LAYERPROF_PER_MODULE NvtxRanges {
  LAYERPROF_INLINE static void push(Node* node) noexcept {
    if (node != nullptr) push_range(*node);
  }
  LAYERPROF_INLINE static void pop(Node* node) noexcept {
    if (node != nullptr) pop_range();
  }

  // For async spans.
  static std::uint64_t start(Node& node) noexcept {
    const nvtxEventAttributes_t range = range_of(node);
    return nvtxDomainRangeStartEx(domain(), &range);
  }
  static void end(std::uint64_t range) noexcept { nvtxDomainRangeEnd(domain(), range); }

 private:
  // With no tool the handles are null, so null cannot mean that there is none yet.
  static constexpr std::uintptr_t no_handle = UINTPTR_MAX;

  // Threads that race here each get the same domain.
  static nvtxDomainHandle_t domain() noexcept {
    if (domain_handle.load_acquire() == no_handle) {
      const ErrnoGuard errno_guard;
      domain_handle.store_release(bit_cast<std::uintptr_t>(nvtxDomainCreateA("layerprof")));
    }
    return bit_cast<nvtxDomainHandle_t>(domain_handle.load_acquire());
  }

  LAYERPROF_COLD static void register_name(Node& node) noexcept {
    const ErrnoGuard errno_guard;
    FixedText<max_name_bytes + max_number_bytes> name;
    char buffer[max_number_bytes];
    Sink<decltype(name)> sink(name, buffer, sizeof buffer);
    sink.put(node.hashed_name().text);
    if (node.key.index != no_index) {
      sink.put("[");
      sink.put_signed(node.key.index);
      sink.put("]");
    }
    sink.put(Text{"", 1});
    sink.flush();
    node.nvtx_name = bit_cast<std::uintptr_t>(nvtxDomainRegisterStringA(domain(), name.bytes));
  }

  static nvtxEventAttributes_t range_of(Node& node) noexcept {
    if (LAYERPROF_UNLIKELY(node.nvtx_name == no_handle)) register_name(node);
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = sizeof range;
    range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    range.message.registered = bit_cast<nvtxStringHandle_t>(node.nvtx_name);
    return range;
  }

  LAYERPROF_NOINLINE static void push_range(Node& node) noexcept {
    const nvtxEventAttributes_t range = range_of(node);
    nvtxDomainRangePushEx(domain(), &range);
  }

  LAYERPROF_NOINLINE static void pop_range() noexcept { nvtxDomainRangePop(domain()); }

  static inline Atomic<std::uintptr_t> domain_handle{no_handle};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
#endif

#if LAYERPROF_CUDA
// ---- layerprof/cuda/memory.hpp
// Device memory: its allocations, and copies as scopes whose op says which way they go and what
// kind of host memory they have.

// ---- layerprof/cuda/stream_scope.hpp
// The objects and functions behind the CUDA macros.

// ---- layerprof/cuda/event_pair.hpp
// The device's half of a CUDA scope: an event on the stream at each end.

// ---- layerprof/cuda/graph_layers.hpp
// The layers of a captured graph, each between two event nodes.

// ---- layerprof/cuda/gpus.hpp
// The process's driver and devices. Nothing here calls CUDA before the first CUDA scope.

#include <cstdlib>

// ---- layerprof/cuda/device.hpp
// One GPU, as all threads share it. Whichever thread finds the collector free does the collecting.

// ---- layerprof/cuda/collector.hpp
// Reads the events of a device's launches as they finish.

// ---- layerprof/cuda/warp_track.hpp
// Records what warps wrote, under the scopes that launched their kernels.

// ---- layerprof/cuda/device_clock.hpp
// Places a device's events on the host's clock.
//
// CUDA gives only the time between two events, in float milliseconds, which after an hour come in
// steps of 250 us. The two clocks also drift apart. So about once a second an anchor event is
// recorded on a stream of our own, between two readings of the host's clock, and each event is
// placed from an anchor near it.

// ---- layerprof/cuda/driver.hpp
// The CUDA functions that layerprof calls.
//
// They are the driver's, reached through the runtime, so there is no -lcuda. A runtime call that
// fails overwrites the thread's last error, and nothing can put the user's back. A driver call
// leaves it alone, and serves all modules alike where each has a static runtime of its own.

#include <cuda.h>
#include <cuda_runtime_api.h>

#if CUDART_VERSION < 12000
#error "layerprof needs CUDA 12 or later. LAYERPROF_CUDA=0 times only the host."
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// In place of an Incident, where nothing went wrong.
constexpr auto no_incident = static_cast<Incident>(incident_kinds);

// For the few calls that only the runtime has. It makes none while an error waits for the user.
template <class Call>
cudaError_t call_runtime(Call call) noexcept {
  const cudaError_t waiting = cudaPeekAtLastError();
  if (waiting != cudaSuccess) return waiting;
  const cudaError_t status = call();
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  return status;
}

class Driver {
 public:
  explicit Driver(Registry& shared) noexcept : registry(shared) {}

  // Says why it cannot be used, if so.
  Incident load() noexcept {
    const cudaError_t status = find_lookup();
    if (status != cudaSuccess) {
      note_problem(cudaGetErrorName(status));
      const bool is_absent = status == cudaErrorInsufficientDriver ||
                             status == cudaErrorStubLibrary || status == cudaErrorNoDevice;
      return is_absent ? Incident::device_absent : Incident::device_failed;
    }
    if (!find_functions()) return Incident::device_failed;
    const CUresult result = init(0);
    if (succeeds(result)) return no_incident;
    return result == CUDA_ERROR_NO_DEVICE ? Incident::device_absent : Incident::device_failed;
  }

  // Keeps an error's name for the report.
  bool succeeds(CUresult result) const noexcept {
    if (result == CUDA_SUCCESS) return true;
    const char* name = nullptr;
    note_problem(error_name(result, &name) == CUDA_SUCCESS ? name : "an unknown error");
    return false;
  }
  void note_problem(const char* name) const noexcept {
    registry.devices().problem.store_release(registry.intern(name));
  }

  template <class... Arguments>
  using Function = CUresult(CUDAAPI*)(Arguments...);

  Registry& registry;

  Function<unsigned> init = nullptr;
  Function<int*> driver_version = nullptr;
  Function<CUresult, const char**> error_name = nullptr;
  Function<int*, CUdevice_attribute, CUdevice> device_attribute = nullptr;
  Function<char*, int, CUdevice> device_name = nullptr;
  Function<std::size_t*, CUdevice> device_memory = nullptr;

  Function<CUcontext*> current_context = nullptr;
  Function<CUcontext> set_current_context = nullptr;
  Function<CUdevice*> current_device = nullptr;
  Function<CUcontext, unsigned long long*> context_id = nullptr;
  Function<CUdevice, unsigned*, int*> primary_state = nullptr;
  Function<CUcontext*, CUdevice> retain_primary = nullptr;
  Function<CUdevice> release_primary = nullptr;

  Function<CUstream*, unsigned> create_stream = nullptr;
  Function<CUstream> synchronize_stream = nullptr;
  Function<CUstream, CUcontext*> stream_context = nullptr;
  Function<CUstream, unsigned long long*> stream_id = nullptr;

  Function<CUevent*, unsigned> create_event = nullptr;
  Function<CUevent, CUstream, unsigned> record_event = nullptr;
  Function<CUevent> query_event = nullptr;
  Function<float*, CUevent, CUevent> elapsed_ms = nullptr;

  Function<CUstream, CUstreamCaptureStatus*> capture_status = nullptr;
  Function<CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
           std::size_t*>
      capture_info = nullptr;
  Function<CUstreamCaptureMode*> exchange_capture_mode = nullptr;
  Function<CUgraphExec, CUgraphNode, CUevent> set_node_event = nullptr;

  Function<CUdeviceptr*, std::size_t> allocate = nullptr;
  Function<void**, std::size_t, unsigned> allocate_pinned = nullptr;
  Function<CUdeviceptr, const void*, std::size_t, CUstream> copy_to_device = nullptr;
  Function<void*, CUdeviceptr, std::size_t, CUstream> copy_to_host = nullptr;
  Function<unsigned, CUpointer_attribute*, void**, CUdeviceptr> pointer_attributes = nullptr;

 private:
  // The signatures above are those of this version, which later drivers still offer.
  static constexpr int interface_version = 12000;

  // This one runtime call is made even if an error waits: it fails only where all calls do.
  cudaError_t find_lookup() noexcept {
    const bool had_error = cudaPeekAtLastError() != cudaSuccess;
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    const cudaError_t status = cudaGetDriverEntryPointByVersion(
        "cuGetProcAddress", &found, interface_version, cudaEnableLegacyStream, nullptr);
#else
    const cudaError_t status =
        cudaGetDriverEntryPoint("cuGetProcAddress", &found, cudaEnableLegacyStream, nullptr);
#endif
    if (status != cudaSuccess && !had_error) static_cast<void>(cudaGetLastError());
    lookup_ = bit_cast<decltype(lookup_)>(found);
    return status == cudaSuccess && found == nullptr ? cudaErrorInsufficientDriver : status;
  }

  template <class AnyFunction>
  void find(AnyFunction& function, const char* symbol) noexcept {
    void* found = nullptr;
    lookup_(symbol, &found, interface_version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    function = bit_cast<AnyFunction>(found);
    if (found == nullptr) missing_symbol_ = symbol;
  }

  bool find_functions() noexcept {
    find(init, "cuInit");
    find(driver_version, "cuDriverGetVersion");
    find(error_name, "cuGetErrorName");
    find(device_attribute, "cuDeviceGetAttribute");
    find(device_name, "cuDeviceGetName");
    find(device_memory, "cuDeviceTotalMem");
    find(current_context, "cuCtxGetCurrent");
    find(set_current_context, "cuCtxSetCurrent");
    find(current_device, "cuCtxGetDevice");
    find(context_id, "cuCtxGetId");
    find(primary_state, "cuDevicePrimaryCtxGetState");
    find(retain_primary, "cuDevicePrimaryCtxRetain");
    find(release_primary, "cuDevicePrimaryCtxRelease");
    find(create_stream, "cuStreamCreate");
    find(synchronize_stream, "cuStreamSynchronize");
    find(stream_context, "cuStreamGetCtx");
    find(stream_id, "cuStreamGetId");
    find(create_event, "cuEventCreate");
    find(record_event, "cuEventRecordWithFlags");
    find(query_event, "cuEventQuery");
    find(elapsed_ms, "cuEventElapsedTime");
    find(capture_status, "cuStreamIsCapturing");
    find(capture_info, "cuStreamGetCaptureInfo");
    find(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
    find(set_node_event, "cuGraphExecEventRecordNodeSetEvent");
    find(allocate, "cuMemAlloc");
    find(allocate_pinned, "cuMemHostAlloc");
    find(copy_to_device, "cuMemcpyHtoDAsync");
    find(copy_to_host, "cuMemcpyDtoHAsync");
    find(pointer_attributes, "cuPointerGetAttributes");
    if (missing_symbol_ != nullptr) note_problem(missing_symbol_);
    return missing_symbol_ == nullptr;
  }

  Function<const char*, void**, int, cuuint64_t, CUdriverProcAddressQueryResult*> lookup_ = nullptr;
  const char* missing_symbol_ = nullptr;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Apart from is_due(), for one thread at a time, with the device's context current.
class DeviceClock {
 public:
  explicit DeviceClock(const Driver& driver) noexcept : driver_(driver) {}

  // For each new context.
  bool start(CUstream own_stream) noexcept {
    stream_ = own_stream;
    is_waiting_ = false;
    due_ticks_.store_relaxed(0);
    bool has_events = driver_.succeeds(driver_.create_event(&lead_, CU_EVENT_DEFAULT));
    for (Anchor* anchor : {&earlier_, &latest_, &next_}) {
      *anchor = {};
      has_events =
          has_events && driver_.succeeds(driver_.create_event(&anchor->event, CU_EVENT_DEFAULT));
    }
    return has_events;
  }

  bool is_due(std::uint64_t now_ticks) const noexcept {
    return now_ticks >= due_ticks_.load_relaxed();
  }

  // Never waits for the device for longer than a narrow bracket.
  void renew() noexcept {
    const std::uint64_t rate = host().ticks_per_second_so_far();
    ticks_per_ms_ = static_cast<double>(rate == 0 ? ns_per_second : rate) / 1000;
    if (!is_waiting_ && !(is_due(host().now()) && record_next())) return;

    CUresult status = driver_.query_event(next_.event);
    for (int polls = 1; status == CUDA_ERROR_NOT_READY && polls < max_polls && is_still_narrow();
         ++polls) {
      status = driver_.query_event(next_.event);
    }
    is_waiting_ = status == CUDA_ERROR_NOT_READY;
    due_ticks_.store_relaxed(host().now() + ticks_of(retry_ms));
    if (status == CUDA_SUCCESS) consider_next();
  }

  std::uint64_t ticks_of(double ms) const noexcept {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and <cmath> is slow to compile
    return ms > 0 ? static_cast<std::uint64_t>(ms * ticks_per_ms_ + 0.5) : 0;
  }

  // When a finished event was reached. 0 if there is no telling yet.
  std::uint64_t ticks_at(CUevent event) const noexcept {
    const Anchor* anchor = &latest_;
    float ms = 0;
    if (!latest_.is_set || driver_.elapsed_ms(&ms, latest_.event, event) != CUDA_SUCCESS) return 0;
    if (earlier_.is_set && ms < -between_anchors_ms_ / 2) {
      anchor = &earlier_;
      if (driver_.elapsed_ms(&ms, earlier_.event, event) != CUDA_SUCCESS) return 0;
    }
    const double host_ms = static_cast<double>(ms) * host_ms_per_ms_;
    return anchor->ticks + ticks_of(host_ms) - smaller(anchor->ticks, ticks_of(-host_ms));
  }

  std::uint64_t empty_pair_ticks() const noexcept {
    return ticks_of(static_cast<double>(empty_pair_ms_));
  }

 private:
  struct Anchor {
    CUevent event = nullptr;
    std::uint64_t ticks = 0;
    bool is_set = false;
    bool is_narrow = false;
  };

  static constexpr int max_polls = 64;
  static constexpr double narrow_ms = 0.05;
  static constexpr double retry_ms = 100;
  static constexpr double renewal_ms = 1000;
  static constexpr double stale_ms = 10'000;

  Clock& host() const noexcept { return driver_.registry.clock(); }
  bool is_still_narrow() const noexcept {
    return host().now() - next_.ticks <= ticks_of(narrow_ms);
  }

  // The lead event wakes the stream, and makes an empty pair with the anchor.
  bool record_next() noexcept {
    if (driver_.record_event(lead_, stream_, CU_EVENT_RECORD_DEFAULT) != CUDA_SUCCESS) return false;
    next_.ticks = host().now();
    return driver_.record_event(next_.event, stream_, CU_EVENT_RECORD_DEFAULT) == CUDA_SUCCESS;
  }

  // A stream can share its hardware queue with the user's, and reach the anchor late. Such a one
  // only replaces a stale one, and goes on from it as far as its own bracket allows.
  void consider_next() noexcept {
    const std::uint64_t now_ticks = host().now();
    next_.is_narrow = is_still_narrow();
    float pair_ms = 0;
    if (driver_.query_event(lead_) == CUDA_SUCCESS &&
        driver_.elapsed_ms(&pair_ms, lead_, next_.event) == CUDA_SUCCESS && pair_ms > 0) {
      empty_pair_ms_ = empty_pair_ms_ > 0 ? smaller(empty_pair_ms_, pair_ms) : pair_ms;
    }
    if (next_.is_narrow) {
      next_.ticks += (now_ticks - next_.ticks) / 2;
      due_ticks_.store_relaxed(now_ticks + ticks_of(renewal_ms));
    } else if (latest_.is_set && next_.ticks - latest_.ticks < ticks_of(stale_ms)) {
      return;
    } else {
      next_.ticks = smaller(larger(ticks_at(next_.event), next_.ticks), now_ticks);
    }
    next_.is_set = true;
    next_ = std::exchange(earlier_, std::exchange(latest_, next_));
    measure_drift();
  }

  void measure_drift() noexcept {
    earlier_.is_set = earlier_.is_set && driver_.elapsed_ms(&between_anchors_ms_, earlier_.event,
                                                            latest_.event) == CUDA_SUCCESS;
    if (!earlier_.is_set || !earlier_.is_narrow || !latest_.is_narrow || !(between_anchors_ms_ > 0))
      return;
    const double host_ms = static_cast<double>(latest_.ticks - earlier_.ticks) / ticks_per_ms_;
    const double ratio = host_ms / static_cast<double>(between_anchors_ms_);
    if (ratio > 0.99 && ratio < 1.01) host_ms_per_ms_ = ratio;  // or one of the two was suspended
  }

  const Driver& driver_;
  CUstream stream_ = nullptr;
  CUevent lead_ = nullptr;
  Anchor earlier_, latest_, next_;
  bool is_waiting_ = false;  // for next_
  Atomic<std::uint64_t> due_ticks_{0};
  double ticks_per_ms_ = 0;
  double host_ms_per_ms_ = 1;
  float between_anchors_ms_ = 0;
  float empty_pair_ms_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/cuda/stream_tracks.hpp
// Records a device's finished launches, on a track for each stream.

// ---- layerprof/cuda/busy_time.hpp
// The length of a union of intervals that come roughly in order, in fixed memory.

// ---- layerprof/record/timeline.hpp
// Records calls that were timed elsewhere, after the fact, on tracks that belong to no thread.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Interval {
  std::uint64_t begin_ticks = 0;
  std::uint64_t end_ticks = 0;
};

struct TimedCall {
  std::uint64_t ticks = 0;
  std::uint64_t self_ticks = 0;
  Interval slice;  // where the trace shows it, which has to nest with the track's other slices
  Origin origin;
};

// One writer at a time. Record a call after the calls inside it, as a thread does.
class Timeline {
 public:
  explicit Timeline(Registry& registry) noexcept : store_(registry) { registry.add_store(store_); }

  // Null if memory has run out.
  Track* add_track(const TrackSpec& spec) noexcept {
    return store_.resize_ring() ? store_.tree().add_track(spec) : nullptr;
  }

  // The functions below work on this track. They give null where a limit allows no node.
  Node& select(Track& track) noexcept {
    store_.tree().select_track(track);
    return track.root;
  }

  Node* child(Node& parent, const HashedText& name) noexcept {
    NodeSpec spec;
    spec.key.name_hash = name.hash;
    spec.name = name.text;
    return store_.tree().find(parent, spec);
  }

  // Repeats under `parent` the part of a thread's path that lies below `top`. Reports merge tracks
  // by path, so this is what brings a call into the row of the scope that started it.
  Node* repeat_path(Node* parent, const Node& path, const Node* top = nullptr) noexcept {
    for_each_row_of(path, top, [&](const Node& row) {
      if (parent == nullptr) return;
      parent = row.kind == PathKind::other ? child(*parent, row.hashed_name())
                                           : store_.tree().find(*parent, spec_of(row));
    });
    return parent;
  }

  void record(Node& node, const CallDetails& details, const TimedCall& call) noexcept {
    if (node.declarations != nullptr)
      node.select_variant(DeclaredDetails{details}, store_.shared());
    Variant& variant = *node.variant;
    if constexpr (LAYERPROF_PERCENTILES) node.histogram->add(call.ticks);
    const auto [begin_ticks, end_ticks] = call.slice;
    variant.statistics.add(begin_ticks, call.ticks, call.self_ticks);
    push_origin(store_.own_ring(), call.origin, variant.tag.epoch);
    store_.own_ring().push(begin_ticks, end_ticks - begin_ticks, variant.tag);
  }

 private:
  // From what is fixed in the node, which may be another thread's.
  static NodeSpec spec_of(const Node& original) noexcept {
    NodeSpec spec;
    spec.key = original.key;
    spec.name = original.name->text();
    if (original.file != nullptr) spec.source = {original.file->c_str(), original.line};
    if (original.declarations != nullptr) {
      spec.op_name = text_of(original.declarations->op_name());
      spec.input_count = original.declarations->input_count();
      spec.argument_words = word_count<DeclaredDetails>;
    }
    return spec;
  }

  Store store_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// It is exact unless an interval reaches back past Capacity / 2 gaps. Of older gaps it knows only
// the sum, and takes them to be spread evenly.
template <std::size_t Capacity>
class BusyTime {
 public:
  std::uint64_t ticks() const noexcept { return ticks_; }

  void clear() noexcept {
    count_ = 0;
    ticks_ = past_idle_ticks_ = 0;
    past_ = {};
  }

  void add(Interval added) noexcept {
    if (count_ == Capacity) retire_older_half();
    if (added.begin_ticks < past_.end_ticks) {
      fill_past(added);
      added.begin_ticks = past_.end_ticks;
    }
    if (added.end_ticks <= added.begin_ticks) return;

    // It swallows those in [first, last).
    std::size_t last = count_;
    while (last > 0 && recent_[last - 1].begin_ticks > added.end_ticks) --last;
    std::size_t first = last;
    for (; first > 0 && recent_[first - 1].end_ticks >= added.begin_ticks; --first) {
      const Interval& touched = recent_[first - 1];
      added = {smaller(added.begin_ticks, touched.begin_ticks),
               larger(added.end_ticks, touched.end_ticks)};
      ticks_ -= length_of(touched);
    }
    std::memmove(recent_ + first + 1, recent_ + last, (count_ - last) * sizeof(Interval));
    count_ = first + 1 + count_ - last;
    recent_[first] = added;
    ticks_ += length_of(added);
  }

 private:
  static std::uint64_t length_of(const Interval& interval) noexcept {
    return interval.end_ticks - interval.begin_ticks;
  }

  void retire_older_half() noexcept {
    constexpr std::size_t half = Capacity / 2;
    if (past_.end_ticks == 0) past_ = {recent_[0].begin_ticks, recent_[0].begin_ticks};
    for (std::size_t i = 0; i < half; ++i) {
      past_idle_ticks_ += recent_[i].begin_ticks - past_.end_ticks;
      past_.end_ticks = recent_[i].end_ticks;
    }
    std::memmove(recent_, recent_ + half, (count_ - half) * sizeof(Interval));
    count_ -= half;
  }

  void fill_past(const Interval& added) noexcept {
    if (added.begin_ticks < past_.begin_ticks) {
      const std::uint64_t before = smaller(added.end_ticks, past_.begin_ticks) - added.begin_ticks;
      ticks_ += before;
      past_idle_ticks_ += past_.begin_ticks - added.begin_ticks - before;
    }
    const Interval covered{larger(added.begin_ticks, past_.begin_ticks),
                           smaller(added.end_ticks, past_.end_ticks)};
    if (covered.end_ticks > covered.begin_ticks) {
      const double share =
          static_cast<double>(length_of(covered)) / static_cast<double>(length_of(past_));
      const auto filled =
          smaller(past_idle_ticks_,
                  static_cast<std::uint64_t>(share * static_cast<double>(past_idle_ticks_)));
      ticks_ += filled;
      past_idle_ticks_ -= filled;
    }
    past_.begin_ticks = smaller(past_.begin_ticks, added.begin_ticks);
  }

  Interval recent_[Capacity];  // in order, with gaps between them
  std::size_t count_ = 0;
  Interval past_;
  std::uint64_t past_idle_ticks_ = 0;
  std::uint64_t ticks_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/cuda/launch.hpp
// A CUDA scope on its way from the thread that began it to whichever thread collects it.

// ---- layerprof/cuda/context.hpp
// Makes it safe to use a device's handles from any thread, and leaves that thread as it was.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Names a device's primary context from one reset to the next. A reset makes every handle dangle,
// and the context's own handle does not show it.
using Generation = std::uint64_t;
constexpr Generation no_generation = UINT64_MAX;

// Of the thread's current context, if `context` is null.
inline Generation generation_of(const Driver& driver, CUcontext context) noexcept {
  unsigned long long id = 0;
  return driver.context_id(context, &id) == CUDA_SUCCESS ? id : no_generation;
}

inline bool is_active(const Driver& driver, CUdevice device) noexcept {
  unsigned flags = 0;
  int active = 0;
  return driver.primary_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

struct PrimaryContext {
  CUcontext handle = nullptr;
  Generation generation = no_generation;
  bool has_failed = false;
};

// Never creates one.
inline PrimaryContext primary_context(const Driver& driver, CUdevice device) noexcept {
  PrimaryContext primary;
  if (!is_active(driver, device)) return primary;
  primary.has_failed = !driver.succeeds(driver.retain_primary(&primary.handle, device));
  if (primary.has_failed) return primary;
  unsigned long long id = 0;
  primary.has_failed = !driver.succeeds(driver.context_id(primary.handle, &id));
  if (!primary.has_failed) primary.generation = id;
  driver.release_primary(device);
  return primary;
}

// Not cudaSetDevice: going back with that would create a context where the thread had none.
class ContextGuard {
 public:
  ContextGuard(const Driver& driver, CUcontext context) noexcept : driver_(driver) {
    enter(context);
  }

  ContextGuard(const Driver& driver, CUdevice device, Generation generation) noexcept
      : driver_(driver) {
    // A context stays current after its reset, and what its id is then is not documented.
    if (is_active(driver, device) && generation_of(driver, nullptr) == generation) return;
    const PrimaryContext primary = primary_context(driver, device);
    if (primary.generation == generation) {
      enter(primary.handle);
    } else {
      loss_ = primary.has_failed ? Incident::device_failed : Incident::device_reset;
    }
  }

  ~ContextGuard() {
    if (has_switched_) driver_.set_current_context(previous_);
  }
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;

  // Why none of the context's handles may be used, if so.
  Incident loss() const noexcept { return loss_; }
  bool has_switched() const noexcept { return has_switched_; }

 private:
  void enter(CUcontext context) noexcept {
    has_switched_ = driver_.succeeds(driver_.current_context(&previous_)) &&
                    driver_.succeeds(driver_.set_current_context(context));
    if (!has_switched_) loss_ = Incident::device_failed;
  }

  const Driver& driver_;
  CUcontext previous_ = nullptr;
  bool has_switched_ = false;
  Incident loss_ = no_incident;
};

// While any thread captures a graph in global mode, a query or an allocation on any other thread
// spoils the capture, unless that thread is in relaxed mode. It needs a current context.
class CaptureRelaxed {
 public:
  explicit CaptureRelaxed(const Driver& driver) noexcept : driver_(driver) {
    is_relaxed_ = driver.exchange_capture_mode(&mode_) == CUDA_SUCCESS;
  }
  ~CaptureRelaxed() {
    if (is_relaxed_) driver_.exchange_capture_mode(&mode_);
  }
  CaptureRelaxed(const CaptureRelaxed&) = delete;
  CaptureRelaxed& operator=(const CaptureRelaxed&) = delete;

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool is_relaxed_ = false;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Scopes with the same key nest, or follow one another.
struct StreamKey {
  std::uint64_t stream_id = 0;
  std::uint32_t branch = 0;  // of a graph; 0 is the stream that it is launched on
  std::uint32_t thread = 0;  // its track: two threads' scopes on one stream can partly overlap

  friend bool operator==(const StreamKey& a, const StreamKey& b) noexcept {
    return a.stream_id == b.stream_id && a.branch == b.branch && a.thread == b.thread;
  }
};

struct Launch;
struct Lane;

// Filled in by the scope's thread.
struct LaunchCall {
  const Node* path = nullptr;
  // A layer of a graph has `path` for the scope that launched the graph, and below it the part of
  // this path that lies inside the capture.
  const Node* layer_path = nullptr;
  const Node* capture_path = nullptr;

  CallDetails details;
  StreamKey stream;
  CUdevice device = 0;
  Generation generation = no_generation;
  std::uint32_t epoch = 0;
  Origin origin;
  std::uint64_t host_ticks = 0;
  Incident loss = no_incident;

  Launch* parent = nullptr;  // the scope around it with the same key
  std::uint64_t parent_use = 0;
  CUevent last_event = nullptr;  // once this is reached, its events can be read
  bool counts_warp_slots = false;
  std::uint64_t number = 0;  // in the order of handing in, over all devices
};

// Filled in by the collector, perhaps while the scope is still open.
struct PlacedChildren {
  Lane* lane = nullptr;              // null if there are none
  std::uint64_t earliest_ticks = 0;  // where the lane ended before them
  std::uint64_t first_begin_ticks = 0;
  std::uint64_t ticks = 0;
};

struct Launch : PoolSlot {
  LaunchCall call;
  PlacedChildren children;
  Launch* next = nullptr;

  // Kept from use to use.
  CUevent begin = nullptr;
  CUevent end = nullptr;
  CUevent after_end = nullptr;
  Generation events_generation = no_generation;
  Atomic<std::uint64_t> use{0};  // tells a child whose scope ended late that its parent is gone
};

// A fixed number of launches, and the list of those handed in. Lock-free.
class LaunchPool : public SlotPool<Launch> {
 public:
  using SlotPool::SlotPool;

  void recycle(Launch& launch) noexcept {
    launch.children = {};
    launch.use.store_relaxed(launch.use.load_relaxed() + 1);
    give_back(launch);
  }

  void hand_in(Launch& launch) noexcept {
    launch.next = handed_in_.load_acquire();
    while (!handed_in_.compare_exchange(launch.next, &launch)) {
    }
  }

  // Oldest first.
  Launch* take_handed_in() noexcept {
    Launch* newest = handed_in_.load_acquire();  // pairs with hand_in
    while (!handed_in_.compare_exchange(newest, nullptr)) {
    }
    Launch* oldest = nullptr;
    while (newest != nullptr) {
      Launch* older = newest->next;
      newest->next = oldest;
      oldest = newest;
      newest = older;
    }
    return oldest;
  }

 private:
  Atomic<Launch*> handed_in_{nullptr};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// "GPU 0" and whatever put_rest(sink) adds.
template <class PutRest>
const Name* device_track_name(SharedState& shared, CUdevice device, PutRest put_rest) noexcept {
  FixedText<96> name;
  char buffer[max_number_bytes];
  Sink<decltype(name)> sink(name, buffer, sizeof buffer);
  sink.put("GPU ");
  sink.put_signed(device);
  put_rest(sink);
  sink.flush();
  return shared.intern(hashed({name.bytes, name.size}));
}

// A track, and what it takes to keep its slices nested.
struct Lane {
  StreamKey key;
  Track* track = nullptr;
  std::uint64_t end_ticks = 0;     // of its latest slice
  std::uint32_t open_parents = 0;  // launches still to come whose children are here
};

// For one thread at a time. A launch must come after those inside it.
class StreamTracks {
 public:
  StreamTracks(Registry& registry, CUdevice device) noexcept
      : registry_(registry), timeline_(registry), device_(device) {}

  BusyTime<4096>& busy() noexcept { return busy_; }

  // `end_ticks` is an estimate. Gives the launch's slice, or sets its loss.
  Interval record(Launch& launch, std::uint64_t ticks, std::uint64_t end_ticks) noexcept {
    LaunchCall& call = launch.call;
    const PlacedChildren& children = launch.children;
    const std::uint64_t begin_ticks =
        larger(end_ticks - smaller(end_ticks, ticks), call.origin.ticks);
    Lane* lane = children.lane != nullptr ? children.lane : lane_for(call.stream, begin_ticks);
    if (lane == nullptr) {
      call.loss = Incident::device_stream_limit;
      return {};
    }

    // Statistics get the pair's own reading. The slice gives way where estimates disagree.
    const bool is_parent = children.lane != nullptr;
    const std::uint64_t earliest_ticks = is_parent ? children.earliest_ticks : lane->end_ticks;
    Interval slice;
    slice.begin_ticks = larger(
        is_parent ? smaller(begin_ticks, children.first_begin_ticks) : begin_ticks, earliest_ticks);
    slice.end_ticks = lane->end_ticks = larger(begin_ticks + ticks, lane->end_ticks);

    Node* node = timeline_.repeat_path(&timeline_.select(*lane->track), *call.path);
    if (call.layer_path != nullptr)
      node = timeline_.repeat_path(node, *call.layer_path, call.capture_path);
    if (node != nullptr && node->epoch.load_own() == call.epoch) {
      timeline_.record(*node, call.details,
                       {ticks, ticks - smaller(ticks, children.ticks), slice, call.origin});
    }

    // The parent will cover the gap after an earlier child. Closing it now keeps the gaps few.
    const Launch* parent = parent_of(launch);
    const bool follows_sibling = parent != nullptr && parent->children.lane == lane;
    busy_.add({follows_sibling ? earliest_ticks : slice.begin_ticks, slice.end_ticks});
    hand_up(launch, {lane, earliest_ticks, slice.begin_ticks, ticks});
    return slice;
  }

  // For a launch with no time of its own. Its children become its parent's.
  static void skip(Launch& launch) noexcept {
    if (launch.children.lane != nullptr) hand_up(launch, launch.children);
  }

 private:
  // Streams can come and go without end, so past the first lanes they share.
  static constexpr std::size_t max_own_lanes = 32;
  static constexpr std::size_t max_lanes = 256;

  static Launch* parent_of(const Launch& launch) noexcept {
    Launch* parent = launch.call.parent;
    return parent != nullptr && parent->use.load_relaxed() == launch.call.parent_use ? parent
                                                                                     : nullptr;
  }

  static void hand_up(const Launch& launch, const PlacedChildren& placed) noexcept {
    if (launch.children.lane != nullptr) --launch.children.lane->open_parents;
    Launch* parent = parent_of(launch);
    if (parent == nullptr) return;
    if (parent->children.lane != nullptr) {
      parent->children.ticks += placed.ticks;
    } else {
      parent->children = placed;
      ++placed.lane->open_parents;
    }
  }

  Lane* lane_for(const StreamKey& key, std::uint64_t begin_ticks) noexcept {
    Lane* spare = nullptr;
    std::uint32_t threads_before = 0;
    for (std::size_t i = 0; i < lane_count_; ++i) {
      Lane& lane = lanes_[i];
      if (lane.key == key) return &lane;
      if (lane.key.stream_id == key.stream_id && lane.key.branch == key.branch) ++threads_before;
      const bool is_idle = lane.open_parents == 0 && lane.end_ticks <= begin_ticks;
      if (spare == nullptr && i >= max_own_lanes && is_idle) spare = &lane;
    }
    if (spare == nullptr) spare = add_lane(key, threads_before);
    if (spare != nullptr) spare->key = key;
    return spare;
  }

  Lane* add_lane(const StreamKey& key, std::uint32_t threads_before) noexcept {
    if (lane_count_ == max_lanes) return nullptr;
    TrackSpec spec{TrackKind::stream};
    spec.device = static_cast<std::uint32_t>(device_);
    spec.launcher = key.thread;
    Track* track = timeline_.add_track(spec);
    if (track == nullptr) return nullptr;
    track->name.store_release(device_track_name(registry_, device_, [&](auto& sink) {
      const auto put = [&sink](const char* word, std::uint64_t number) {
        sink.put(word);
        sink.put_unsigned(number);
      };
      if (lane_count_ >= max_own_lanes)
        return put(" other streams ", lane_count_ - max_own_lanes + 1);
      put(" stream ", key.stream_id);
      if (key.branch != 0) put(" branch ", key.branch);
      if (threads_before != 0) put(" from thread ", key.thread);
    }));
    lanes_[lane_count_].track = track;
    return &lanes_[lane_count_++];
  }

  Registry& registry_;
  Timeline timeline_;
  const CUdevice device_;
  Lane lanes_[max_lanes];
  std::size_t lane_count_ = 0;
  BusyTime<4096> busy_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/cuda/warp_memory.hpp
// The host's side of a device's buffer of warp records.

// ---- layerprof/cuda/warp_scope.hpp
// What a warp does at a scope in a kernel. It is written against a Machine, so that a host can run
// it too.

#ifdef __CUDACC__
#define LAYERPROF_ANYWHERE __host__ __device__ __forceinline__
#else
#define LAYERPROF_ANYWHERE inline
#endif

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct WarpPlace {
  std::uint32_t grid = 0;  // differs between launches, but not between replays of a graph
  std::uint16_t multiprocessor = 0;
  std::uint16_t warp = 0;  // its seat on the multiprocessor
};

struct WarpRecord {
  std::uint64_t slot;
  // The next free slot as it ended, or 0 until then. The warp's records between the two lie inside
  // it: the timer is too coarse to tell.
  std::uint64_t end_slot;
  std::uint64_t begin_ns;
  std::uint64_t end_ns;
  std::uint64_t name;  // its device address, under its size in the top 8 bits
  WarpPlace place;
};

constexpr int warp_name_size_shift = 56;
constexpr std::uint64_t max_warp_name_bytes = 255;

// The records follow it. Slots are numbered without end, and the host moves the limit on as it
// reads, so nothing is ever reset under a running kernel.
struct WarpBuffer {
  std::uint64_t next_slot = 0;
  std::uint64_t limit_slot = 0;
  std::uint64_t capacity = 0;  // a power of two
};

// Machine has static buffer(), is_leader(), place(), now_ns(), load(word) and take_next(word).
template <class Machine>
class BasicWarpScope {
 public:
  BasicWarpScope() = default;

  template <std::size_t Size>
  LAYERPROF_ANYWHERE explicit BasicWarpScope(const char (&name)[Size]) {
    begin(name);
  }
  LAYERPROF_ANYWHERE ~BasicWarpScope() { end(); }
  BasicWarpScope(const BasicWarpScope&) = delete;
  BasicWarpScope& operator=(const BasicWarpScope&) = delete;

  template <std::size_t Size>
  LAYERPROF_ANYWHERE void next(const char (&name)[Size]) {
    end();
    begin(name);
  }

 private:
  // It stores all that it can now, so that only one pointer stays in registers.
  template <std::size_t Size>
  LAYERPROF_ANYWHERE void begin(const char (&name)[Size]) {
    record_ = nullptr;
    WarpBuffer* buffer = Machine::buffer();
    if (buffer == nullptr || !Machine::is_leader()) return;
    const std::uint64_t slot = Machine::take_next(buffer->next_slot);
    if (slot >= Machine::load(buffer->limit_slot)) return;

    constexpr std::uint64_t size = Size - 1 < max_warp_name_bytes ? Size - 1 : max_warp_name_bytes;
    record_ = reinterpret_cast<WarpRecord*>(buffer + 1) + (slot & (buffer->capacity - 1));
    record_->slot = slot;
    record_->end_slot = 0;
    record_->name = size << warp_name_size_shift | reinterpret_cast<std::uintptr_t>(name);
    record_->place = Machine::place();
    record_->begin_ns = Machine::now_ns();
  }

  LAYERPROF_ANYWHERE void end() {
    if (record_ == nullptr) return;
    record_->end_ns = Machine::now_ns();
    record_->end_slot = Machine::load(Machine::buffer()->next_slot);
  }

  WarpRecord* record_ = nullptr;
};

// Stands in for one above LAYERPROF_LEVEL.
struct NoWarpScope {
  NoWarpScope() = default;
  LAYERPROF_ANYWHERE explicit NoWarpScope(const char* /*name*/) {}
  LAYERPROF_ANYWHERE void next(const char* /*name*/) const {}
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A source file with scopes in its kernels. Without -rdc each has its own pointer to the buffer.
struct KernelFile {
  // cudaErrorNotReady while an error waits for the user in that file's runtime.
  cudaError_t (*locate_pointer)(void** device_address) = nullptr;
  KernelFile* next = nullptr;
};

// The slots that were taken while a launch ran.
struct SlotRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

// Apart from the counts, for one thread at a time. All need the device's context current.
class WarpMemory {
 public:
  explicit WarpMemory(const Driver& driver) noexcept : driver_(driver) {}

  // For each new context.
  void start(CUstream own_stream) noexcept {
    stream_ = own_stream;
    is_ready_.store_relaxed(false);
  }
  bool is_ready() const noexcept { return is_ready_.load_acquire(); }  // pairs with allocate

  // False if it is worth trying again.
  bool bind(const KernelFile* files, std::uint32_t max_launches) noexcept {
    if (!is_ready() && !allocate(max_launches)) {
      driver_.registry.count(Incident::device_failed);
      return true;
    }
    bool is_done = true;
    for (; files != nullptr; files = files->next) {
      void* pointer = nullptr;
      // Otherwise it fails for a file with no code for this device, and so no kernel that could
      // run.
      const cudaError_t status = files->locate_pointer(&pointer);
      if (status == cudaSuccess) write(reinterpret_cast<CUdeviceptr>(pointer), address_);
      is_done = is_done && status != cudaErrorNotReady;
    }
    return is_done;
  }

  // Copies in the order of the stream, so the counts bracket the kernels between them.
  CUresult count_before(const Launch& launch, CUstream stream) const noexcept {
    return driver_.copy_to_host(&ranges_[launch.index].first, address_, sizeof(std::uint64_t),
                                stream);
  }
  CUresult count_after(const Launch& launch, CUstream stream) const noexcept {
    return driver_.copy_to_host(&ranges_[launch.index].end, address_, sizeof(std::uint64_t),
                                stream);
  }
  SlotRange range_of(const Launch& launch) const noexcept { return ranges_[launch.index]; }

  std::uint64_t first_slot() const noexcept { return first_slot_; }

  // The finished records since the last time. It makes room for as many again. While kernels may be
  // running, it stops at the first record that a warp has yet to finish.
  List<WarpRecord> drain(bool may_be_running) {
    WarpBuffer now;
    if (!read(&now, address_, sizeof now) || now.next_slot == first_slot_) return {};
    const std::uint64_t held = smaller(now.next_slot - first_slot_, capacity_);
    const std::uint64_t start = first_slot_ & (capacity_ - 1);
    const std::uint64_t before_wrap = smaller(held, capacity_ - start);
    List<WarpRecord> records(held);
    if (!read_records(records.begin(), start, before_wrap) ||
        !read_records(records.begin() + before_wrap, 0, held - before_wrap)) {
      return {};
    }
    std::uint64_t end_slot = now.next_slot;
    std::uint64_t next_slot = first_slot_;
    records.remove_if([&](const WarpRecord& record) {
      const std::uint64_t slot = next_slot++;
      const bool is_running = record.slot == slot && record.end_slot <= slot;
      if (is_running && may_be_running) end_slot = smaller(end_slot, slot);
      return record.slot != slot || is_running || slot >= end_slot;
    });
    driver_.registry.count(Incident::warp_buffer_full, end_slot - first_slot_ - records.size());
    first_slot_ = end_slot;
    write(address_ + offsetof(WarpBuffer, limit_slot), first_slot_ + capacity_);
    return records;
  }

  // A record has its name as the source spells it, which for a literal is in quotes.
  const Name* read_name(std::uint64_t name) const noexcept {
    char bytes[max_warp_name_bytes];
    Text text{bytes, static_cast<std::size_t>(name >> warp_name_size_shift)};
    const CUdeviceptr address = name & ((std::uint64_t{1} << warp_name_size_shift) - 1);
    if (!read(bytes, address, text.size)) text = text_of("(unreadable name)");
    if (text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"')
      text = {bytes + 1, text.size - 2};
    return driver_.registry.intern(hashed(text));
  }

 private:
  bool allocate(std::uint32_t max_launches) noexcept {
    capacity_ = 1;
    while (capacity_ < driver_.registry.devices().max_warp_records.load_relaxed()) capacity_ *= 2;
    first_slot_ = 0;
    void* ranges = nullptr;
    const bool is_allocated =
        driver_.succeeds(
            driver_.allocate(&address_, sizeof(WarpBuffer) + capacity_ * sizeof(WarpRecord))) &&
        driver_.succeeds(driver_.allocate_pinned(&ranges, max_launches * sizeof(SlotRange), 0)) &&
        write(address_, WarpBuffer{0, capacity_, capacity_});
    ranges_ = static_cast<SlotRange*>(ranges);
    is_ready_.store_release(is_allocated);
    return is_allocated;
  }

  // These wait for our own stream, which holds none of the user's work.
  template <class Value>
  bool write(CUdeviceptr address, const Value& value) const noexcept {
    return driver_.succeeds(driver_.copy_to_device(address, &value, sizeof value, stream_)) &&
           driver_.succeeds(driver_.synchronize_stream(stream_));
  }
  bool read(void* into, CUdeviceptr address, std::size_t size_bytes) const noexcept {
    return size_bytes == 0 ||
           (driver_.succeeds(driver_.copy_to_host(into, address, size_bytes, stream_)) &&
            driver_.succeeds(driver_.synchronize_stream(stream_)));
  }
  bool read_records(WarpRecord* into, std::uint64_t position, std::uint64_t count) const noexcept {
    return read(into, address_ + sizeof(WarpBuffer) + position * sizeof(WarpRecord),
                count * sizeof(WarpRecord));
  }

  const Driver& driver_;
  CUstream stream_ = nullptr;
  Atomic<bool> is_ready_{false};
  CUdeviceptr address_ = 0;
  SlotRange* ranges_ = nullptr;  // pinned, by launch
  std::uint64_t capacity_ = 0;
  std::uint64_t first_slot_ = 0;  // not yet drained
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A finished launch during which warps took slots.
struct WarpLaunch {
  SlotRange slots;
  const Node* path = nullptr;
  std::uint64_t stream_id = 0;
  std::uint32_t epoch = 0;
  Origin origin;
  Interval slice;
  std::uint32_t grids = 0;
};

// For one thread at a time.
class WarpTrack {
 public:
  WarpTrack(Registry& registry, CUdevice device) noexcept
      : registry_(registry), timeline_(registry), device_(device) {}

  void add_launch(const LaunchCall& call, SlotRange slots, Interval slice) noexcept {
    if (slots.end <= slots.first) return;
    if (launch_count_ == max_launches) {
      has_overflowed_ = true;
      return;
    }
    launches_[launch_count_++] = {slots,      call.path,   call.stream.stream_id,
                                  call.epoch, call.origin, slice};
  }

  void forget() noexcept {
    launch_count_ = 0;
    unmatched_.clear();
  }

  // It allocates, so it is only for a flush. Records wait for their launch if any is still to come.
  void drain(WarpMemory& memory, const DeviceClock& clock, bool are_launches_to_come) {
    List<WarpRecord> records = std::exchange(unmatched_, {});
    records.append(memory.drain(are_launches_to_come));
    List<Call> calls = match_grids(records, clock);
    if (has_overflowed_ || unmatched_.size() > max_unmatched || !are_launches_to_come) {
      const bool is_overfull = std::exchange(has_overflowed_, false) || are_launches_to_come;
      registry_.count(is_overfull ? Incident::warp_buffer_full : Incident::warp_outside_scope,
                      unmatched_.size());
      unmatched_ = {};
    }

    List<KnownName> names;
    stable_sort(calls, [](const Call& a, const Call& b) {
      return seat_of(*a.record) != seat_of(*b.record) ? seat_of(*a.record) < seat_of(*b.record)
                                                      : a.record->slot < b.record->slot;
    });
    for (Call& call : calls) call.name = name_of(call.record->name, memory, names);
    if (!calls.empty() && has_track(calls[0].launch->origin.track)) record(calls);

    const std::size_t count = std::exchange(launch_count_, 0);
    for (std::size_t i = 0; i < count; ++i) {
      if (launches_[i].slots.end > memory.first_slot()) launches_[launch_count_++] = launches_[i];
    }
  }

 private:
  static constexpr std::size_t max_launches = 16'384;
  static constexpr std::size_t max_unmatched = 1 << 20;
  static constexpr std::size_t seats = std::size_t{256} * 64;

  struct Call {
    const WarpRecord* record = nullptr;
    const WarpLaunch* launch = nullptr;
    Interval slice;
    std::uint64_t ticks = 0;
    const Name* name = nullptr;
    Node* node = nullptr;
    std::uint64_t child_ticks = 0;
  };

  struct KnownName {
    std::uint64_t in_record;
    const Name* name;
  };

  static std::size_t seat_of(const WarpRecord& record) noexcept {
    return (std::size_t{record.place.multiprocessor} * 64 + record.place.warp) % seats;
  }

  // Known for one drain only: another module may be at the same address by the next.
  static const Name* name_of(std::uint64_t in_record, const WarpMemory& memory,
                             List<KnownName>& known) {
    for (const KnownName& entry : known) {
      if (entry.in_record == in_record) return entry.name;
    }
    return known.push_back({in_record, memory.read_name(in_record)}).name;
  }

  // The launch that brackets a grid's slots most tightly. Of equal ones on one stream the first is
  // the innermost. Kernels that ran side by side on several streams go to one each, in order.
  WarpLaunch* launch_around(SlotRange slots) noexcept {
    const auto width = [](const WarpLaunch& launch) {
      return launch.slots.end - launch.slots.first;
    };
    WarpLaunch* best = nullptr;
    for (WarpLaunch* launch = launches_; launch != launches_ + launch_count_; ++launch) {
      if (launch->slots.first > slots.first || launch->slots.end < slots.end) continue;
      const bool is_rival =
          best != nullptr && width(*launch) == width(*best) && launch->stream_id != best->stream_id;
      const bool is_next_in_turn =
          is_rival && (launch->grids != best->grids ? launch->grids < best->grids
                                                    : launch->origin.ticks < best->origin.ticks);
      if (best == nullptr || width(*launch) < width(*best) || is_next_in_turn) best = launch;
    }
    return best;
  }

  // The replays of a graph's kernel share one grid id. They lie apart in time, with the begin or
  // end of a launch between them.
  List<Call> match_grids(List<WarpRecord>& records, const DeviceClock& clock) {
    stable_sort(records, [](const WarpRecord& a, const WarpRecord& b) {
      return a.place.grid < b.place.grid;
    });
    List<std::uint64_t> boundaries;
    for (std::size_t i = 0; i < launch_count_; ++i) {
      boundaries.push_back(launches_[i].slots.first);
      boundaries.push_back(launches_[i].slots.end);
    }
    stable_sort(boundaries, [](std::uint64_t a, std::uint64_t b) { return a < b; });
    const auto boundaries_through = [&boundaries](const WarpRecord& record) {
      return count_leading(boundaries,
                           [&record](std::uint64_t slot) { return slot <= record.slot; });
    };

    List<Call> calls;
    calls.reserve(records.size());
    for (const WarpRecord *first = records.begin(), *end = first; first != records.end();
         first = end) {
      std::uint64_t end_ns = first->end_ns;
      for (++end; end != records.end() && end->place.grid == first->place.grid; ++end) {
        if (end->begin_ns >= end_ns && boundaries_through(*end) != boundaries_through(*(end - 1)))
          break;
        end_ns = larger(end_ns, end->end_ns);
      }
      add_grid(first, end, clock, calls);
    }
    return calls;
  }

  void add_grid(const WarpRecord* first, const WarpRecord* end, const DeviceClock& clock,
                List<Call>& calls) {
    WarpLaunch* launch = launch_around({first->slot, (end - 1)->slot + 1});
    if (launch == nullptr) {
      for (; first != end; ++first) unmatched_.push_back(*first);
      return;
    }
    ++launch->grids;
    if (launch->epoch != registry_.epoch()) return;

    std::uint64_t begin_ns = UINT64_MAX;
    std::uint64_t end_ns = 0;
    for (const WarpRecord* record = first; record != end; ++record) {
      begin_ns = smaller(begin_ns, record->begin_ns);
      end_ns = larger(end_ns, record->end_ns);
    }
    const auto ticks_between = [&clock](std::uint64_t from_ns, std::uint64_t to_ns) {
      return to_ns > from_ns ? clock.ticks_of(static_cast<double>(to_ns - from_ns) / 1e6) : 0;
    };

    // The warps' timer is not the events'. It goes on from the last grid, and is pulled in wherever
    // that would put this one outside its launch.
    const std::uint64_t guess_ticks =
        last_grid_ns_ == 0 ? 0 : last_grid_ticks_ + ticks_between(last_grid_ns_, begin_ns);
    const Interval& bounds = launch->slice;
    const std::uint64_t latest_ticks =
        bounds.end_ticks - smaller(bounds.end_ticks, ticks_between(begin_ns, end_ns));
    last_grid_ticks_ = larger(smaller(guess_ticks, latest_ticks), bounds.begin_ticks);
    last_grid_ns_ = begin_ns;

    for (const WarpRecord* record = first; record != end; ++record) {
      const std::uint64_t begin_ticks =
          last_grid_ticks_ + ticks_between(begin_ns, record->begin_ns);
      const std::uint64_t ticks = ticks_between(record->begin_ns, record->end_ns);
      calls.push_back({record, launch, {begin_ticks, begin_ticks + ticks}, ticks});
    }
  }

  bool has_track(std::uint32_t launcher) noexcept {
    if (track_ != nullptr) return true;
    TrackSpec spec{TrackKind::warps};
    spec.device = static_cast<std::uint32_t>(device_);
    spec.launcher = launcher;
    track_ = timeline_.add_track(spec);
    if (track_ != nullptr)
      track_->name.store_release(device_track_name(registry_, device_, [](auto& /*sink*/) {}));
    return track_ != nullptr;
  }

  // They are in the order in which each seat began them.
  void record(List<Call>& calls) {
    Node& root = timeline_.select(*track_);
    List<Call*> open;
    for (Call& call : calls) {
      while (!open.empty() && !lies_inside(call, *open.back())) close_innermost(open);
      std::uint64_t& seat_end_ticks = seat_end_ticks_[seat_of(*call.record)];
      const std::uint64_t limit_ticks = open.empty() ? UINT64_MAX : open.back()->slice.end_ticks;
      seat_end_ticks = call.slice.begin_ticks =
          smaller(larger(call.slice.begin_ticks, seat_end_ticks), limit_ticks);
      call.slice.end_ticks = smaller(larger(call.slice.end_ticks, seat_end_ticks), limit_ticks);

      Node* parent =
          open.empty() ? timeline_.repeat_path(&root, *call.launch->path) : open.back()->node;
      if (parent != nullptr && call.name != nullptr)
        call.node = timeline_.child(*parent, {call.name->text(), call.name->hash});
      open.push_back(&call);
    }
    while (!open.empty()) close_innermost(open);
  }

  static bool lies_inside(const Call& inner, const Call& outer) noexcept {
    return seat_of(*inner.record) == seat_of(*outer.record) && inner.launch == outer.launch &&
           inner.record->slot < outer.record->end_slot;
  }

  void close_innermost(List<Call*>& open) noexcept {
    const Call& call = *open.back();
    open.pop_back();
    if (!open.empty()) open.back()->child_ticks += call.ticks;
    seat_end_ticks_[seat_of(*call.record)] = call.slice.end_ticks;
    if (call.node == nullptr) return;
    const WarpPlace& place = call.record->place;
    const Origin origin{call.launch->origin.ticks, call.launch->origin.track, place.multiprocessor,
                        static_cast<std::uint8_t>(place.warp), false};
    timeline_.record(
        *call.node, {},
        {call.ticks, call.ticks - smaller(call.ticks, call.child_ticks), call.slice, origin});
  }

  Registry& registry_;
  Timeline timeline_;
  const CUdevice device_;
  Track* track_ = nullptr;
  WarpLaunch
      launches_[max_launches];  // since the last drain, in the order that they were collected
  std::size_t launch_count_ = 0;
  bool has_overflowed_ = false;
  List<WarpRecord> unmatched_;
  std::uint64_t seat_end_ticks_[seats] = {};
  std::uint64_t last_grid_ns_ = 0;
  std::uint64_t last_grid_ticks_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// For one thread at a time. It never waits for the user's streams.
class Collector {
 public:
  Collector(const Driver& driver, CUdevice device, LaunchPool& pool,
            DeviceFigures& figures) noexcept
      : clock(driver),
        warp_memory(driver),
        driver_(driver),
        device_(device),
        pool_(pool),
        figures_(figures),
        streams_(driver.registry, device) {}

  // For each new context, which must be current.
  bool start(Generation generation) noexcept {
    CUstream own_stream = nullptr;
    if (!driver_.succeeds(driver_.create_stream(&own_stream, CU_STREAM_NON_BLOCKING)) ||
        !clock.start(own_stream)) {
      return false;
    }
    warp_memory.start(own_stream);
    if (warp_track_ != nullptr) warp_track_->forget();
    generation_ = generation;
    return true;
  }

  bool prepare_for_warps() noexcept {
    if (warp_track_ == nullptr)
      warp_track_ = registry().memory().create<WarpTrack>(registry(), device_);
    return warp_track_ != nullptr;
  }

  // Takes up to `most` launches. `charged_since_ticks` is when a scope began to do this, if one
  // did.
  void collect(std::size_t most, std::uint64_t charged_since_ticks = not_open) noexcept {
    sort_into_queues(pool_.take_handed_in());
    if (activity_.epoch != registry().epoch()) {
      activity_ = {registry().epoch()};
      streams_.busy().clear();
    }
    const ContextGuard context(driver_, device_, generation_);
    if (context.loss() != no_incident) {
      empty_queues(SIZE_MAX, context.loss());
    } else {
      const CaptureRelaxed relaxed(driver_);
      clock.renew();
      empty_queues(most, no_incident);
    }
    if (charged_since_ticks != not_open)
      activity_.host_ticks += registry().clock().now() - charged_since_ticks;
    activity_.busy_ticks = streams_.busy().ticks();
    activity_.empty_pair_ticks = clock.empty_pair_ticks();
    figures_.publish(activity_);
  }

  bool has_launch_before(std::uint64_t number) const noexcept {
    for (const Queue& queue : queues_) {
      for (const Launch* launch = queue.first; launch != nullptr; launch = launch->next) {
        if (launch->call.number < number) return true;
      }
    }
    return false;
  }

  void drain_warps() {
    if (!warp_memory.is_ready()) return;
    const ContextGuard context(driver_, device_, generation_);
    if (context.loss() != no_incident) return;
    const CaptureRelaxed relaxed(driver_);
    warp_track_->drain(warp_memory, clock, pool_.in_use() != 0);
  }

  DeviceClock clock;
  WarpMemory warp_memory;

 private:
  // A stream finishes its work in order, so only the first of a queue needs asking about. Streams
  // that share a queue only delay one another.
  struct Queue {
    Launch* first = nullptr;
    Launch* last = nullptr;
  };
  static constexpr std::size_t queue_count = 64;

  Registry& registry() const noexcept { return driver_.registry; }

  void sort_into_queues(Launch* launch) noexcept {
    while (launch != nullptr) {
      Queue& queue = queues_[launch->call.stream.stream_id % queue_count];
      (queue.first == nullptr ? queue.first : queue.last->next) = launch;
      queue.last = launch;
      launch = std::exchange(launch->next, nullptr);
    }
  }

  void empty_queues(std::size_t most, Incident context_loss) noexcept {
    for (Queue& queue : queues_) {
      for (; queue.first != nullptr && most != 0; --most) {
        Launch& launch = *queue.first;
        LaunchCall& call = launch.call;
        if (call.loss == no_incident)
          call.loss = call.generation == generation_ ? context_loss : Incident::device_reset;
        if (call.loss == no_incident && !has_finished(launch)) break;
        queue.first = launch.next;
        finish(launch);
        pool_.recycle(launch);
        registry().devices().collected_launches.fetch_add(1);
      }
    }
  }

  // A failure counts as finished, with a loss.
  bool has_finished(Launch& launch) const noexcept {
    CUresult status = driver_.query_event(launch.call.last_event);
    if (status == CUDA_SUCCESS && launch.call.last_event != launch.end)
      status = driver_.query_event(launch.end);
    if (status == CUDA_SUCCESS) status = driver_.query_event(launch.begin);
    if (status == CUDA_ERROR_NOT_READY) return false;
    if (!driver_.succeeds(status)) launch.call.loss = Incident::device_failed;
    return true;
  }

  void finish(Launch& launch) noexcept {
    LaunchCall& call = launch.call;
    const bool is_wanted = call.epoch == activity_.epoch;
    Interval slice;
    if (call.loss == no_incident && is_wanted) slice = record(launch);
    if (call.loss == no_incident && call.counts_warp_slots) {
      warp_track_->add_launch(call, warp_memory.range_of(launch), slice);
    }
    if (call.loss != no_incident || !is_wanted) StreamTracks::skip(launch);
    if (call.loss != no_incident && is_wanted) registry().count(call.loss);
  }

  Interval record(Launch& launch) noexcept {
    LaunchCall& call = launch.call;
    float ms = 0;
    if (!driver_.succeeds(driver_.elapsed_ms(&ms, launch.begin, launch.end))) {
      call.loss = Incident::device_failed;
      return {};
    }
    const std::uint64_t end_ticks = smaller(clock.ticks_at(launch.end), registry().clock().now());
    const Interval slice =
        streams_.record(launch, clock.ticks_of(static_cast<double>(ms)), end_ticks);
    if (call.loss != no_incident) return {};
    if (activity_.scopes++ == 0 || call.origin.ticks < activity_.first_launch_ticks) {
      activity_.first_launch_ticks = call.origin.ticks;
    }
    activity_.last_end_ticks = larger(activity_.last_end_ticks, slice.end_ticks);
    activity_.host_ticks += call.host_ticks;
    return slice;
  }

  const Driver& driver_;
  const CUdevice device_;
  LaunchPool& pool_;
  DeviceFigures& figures_;
  Generation generation_ = no_generation;
  Queue queues_[queue_count];
  DeviceActivity activity_;
  StreamTracks streams_;
  WarpTrack* warp_track_ = nullptr;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
// ---- layerprof/cuda/properties.hpp
// A device's name, size and peak rates.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Multiply-adds that a multiprocessor starts in a cycle, outside its tensor cores, from the table
// of throughputs in NVIDIA's programming guide. No attribute gives it. 0 if it is not known.
constexpr std::uint64_t fp32_lanes(std::uint32_t major, std::uint32_t minor) noexcept {
  if (major < 5 || major > 12) return 0;
  const bool is_narrow = major == 7 || (minor == 0 && (major == 6 || major == 8));
  return is_narrow ? 64 : 128;
}

inline void describe_device(const Driver& driver, CUdevice device,
                            DeviceFigures& figures) noexcept {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    driver.device_attribute(&value, which, device);
    return static_cast<std::uint32_t>(value);
  };
  char name[256] = {};
  driver.device_name(name, sizeof name - 1, device);
  figures.name = driver.registry.intern(name);
  std::size_t memory_bytes = 0;
  driver.device_memory(&memory_bytes, device);
  int driver_version = 0;
  driver.driver_version(&driver_version);

  DeviceProperties& properties = figures.properties;
  properties.index = static_cast<std::uint32_t>(device);
  properties.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  properties.capability_major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  properties.capability_minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  properties.driver_version = static_cast<std::uint32_t>(driver_version);
  properties.runtime_version = CUDART_VERSION;
  properties.memory_bytes = memory_bytes;

  const std::uint64_t memory_hz =
      std::uint64_t{1000} * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  const std::uint64_t core_hz = std::uint64_t{1000} * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  const std::uint64_t bus_bytes = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  const std::uint64_t lanes = properties.multiprocessors *
                              fp32_lanes(properties.capability_major, properties.capability_minor);
  properties.peak_bytes_per_s = 2 * memory_hz * bus_bytes;  // on both edges of the clock
  properties.peak_fp32_flop_per_s = 2 * core_hz * lanes;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class Device {
 public:
  // The caller has the DeviceSlot's lock, here and in start() and bind().
  Device(const Driver& driver, CUdevice index) noexcept
      : driver_(driver),
        index_(index),
        pool_(driver.registry.memory(), slot().max_launches.load_relaxed()),
        collector_(driver, index, pool_, figures_) {
    describe_device(driver, index, figures_);
    figures_.next = slot().first_device.load_acquire();
    slot().first_device.store_release(&figures_);  // pairs with read_devices
  }

  // For each new context, which must be current.
  bool start(Generation generation) noexcept {
    const Locked locked(is_collecting_);
    const CaptureRelaxed relaxed(driver_);
    CUevent idle_event = nullptr;
    if (!driver_.succeeds(driver_.create_event(&idle_event, CU_EVENT_DEFAULT)) ||
        !collector_.start(generation)) {
      return false;
    }
    idle_event_.store_relaxed(idle_event);
    bound_version_.store_relaxed(0);
    generation_.store_release(generation);  // pairs with generation()
    return true;
  }

  // Points the kernels of these files at this device's buffer.
  void bind(const KernelFile* files, std::uint32_t version) noexcept {
    const Locked locked(is_collecting_);
    const CaptureRelaxed relaxed(driver_);
    if (!collector_.prepare_for_warps() || collector_.warp_memory.bind(files, pool_.capacity())) {
      bound_version_.store_release(version);
    }
  }

  const Driver& driver() const noexcept { return driver_; }
  CUdevice index() const noexcept { return index_; }
  Generation generation() const noexcept { return generation_.load_acquire(); }
  std::uint32_t bound_version() const noexcept { return bound_version_.load_acquire(); }
  const WarpMemory& warp_memory() const noexcept { return collector_.warp_memory; }

  // What the event nodes of graphs record while nobody is timing them. It is never read.
  CUevent idle_event() const noexcept { return idle_event_.load_relaxed(); }

  // A launch with events of this context, which must be current. Null, and counted, if none is
  // free.
  Launch* take_launch(Generation generation) noexcept {
    Launch* launch = pool_.take();
    if (launch == nullptr) {
      collect_if_free();
      launch = pool_.take();
    }
    if (launch == nullptr) {
      driver_.registry.count(Incident::device_pool_full);
      return nullptr;
    }
    launch->call = {};
    launch->call.device = index_;
    launch->call.generation = generation;
    if (launch->events_generation != generation) {
      launch->begin = launch->end = launch->after_end = nullptr;
      launch->events_generation = generation;
    }
    if (!has_event(launch->begin) || !has_event(launch->end))
      launch->call.loss = Incident::device_failed;
    return launch;
  }

  bool has_event(CUevent& event) const noexcept {
    if (event != nullptr) return true;
    const CaptureRelaxed relaxed(driver_);
    CUevent created = nullptr;
    if (driver_.succeeds(driver_.create_event(&created, CU_EVENT_DEFAULT))) event = created;
    return event != nullptr;
  }

  void hand_in(Launch& launch) noexcept {
    launch.call.number = slot().launches.fetch_add(1);
    pool_.hand_in(launch);
    uncollected_.fetch_add(1);
  }

  // In batches, which share the cost of entering the context and of switching the capture mode.
  void collect_if_due() noexcept {
    if (uncollected_.load_relaxed() >= batch_size ||
        collector_.clock.is_due(driver_.registry.clock().now())) {
      collect_if_free();
    }
  }

  // True if none of the first `awaited` launches is left.
  bool collect_all(std::uint64_t awaited) {
    const Locked locked(is_collecting_);
    if (generation() == no_generation) return true;
    collector_.collect(SIZE_MAX);
    if (collector_.has_launch_before(awaited)) return false;
    if (awaited != 0) collector_.drain_warps();
    return true;
  }

 private:
  static constexpr std::uint32_t batch_size = 16;

  DeviceSlot& slot() const noexcept { return driver_.registry.devices(); }

  void collect_if_free() noexcept {
    const LockedIfFree locked(is_collecting_);
    if (!locked) return;
    // Enough to catch up, but no scope pays for a whole backlog.
    const std::size_t most = std::size_t{4} * larger(uncollected_.load_relaxed(), batch_size);
    uncollected_.store_relaxed(0);
    collector_.collect(most, driver_.registry.clock().now());
  }

  const Driver& driver_;
  const CUdevice index_;
  Atomic<Generation> generation_{no_generation};
  Atomic<CUevent> idle_event_{nullptr};
  Atomic<std::uint32_t> bound_version_{0};
  Atomic<std::uint32_t> uncollected_{0};
  Atomic<bool> is_collecting_{false};
  DeviceFigures figures_;
  LaunchPool pool_;
  Collector collector_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// All modules share it, so it holds no address of any module's but the kernel files'.
class Gpus {
 public:
  explicit Gpus(Registry& registry) noexcept : driver_(registry) {}

  // Null if memory has run out.
  static Gpus* of(Registry& registry) noexcept {
    Atomic<void*>& state = registry.devices().state;
    void* present = state.load_acquire();  // pairs with the exchange
    if (present != nullptr) return static_cast<Gpus*>(present);
    Gpus* created = registry.memory().create<Gpus>(registry);
    return state.compare_exchange(present, created) ? created : static_cast<Gpus*>(present);
  }

  const Driver& driver() const noexcept { return driver_; }

  // Why this process cannot use the driver, if so.
  Incident load() noexcept {
    if (!is_loaded_.load_acquire()) {
      // Before the lock, which a child forked in the meantime would find taken for good.
      std::uint32_t nobody = 0;
      slot().process_id.compare_exchange(nobody, process_id());
      if (is_forked()) return Incident::device_forked;
      const Locked locked(slot().is_locked);
      if (!is_loaded_.load_acquire()) load_failure_ = driver_.load();
      is_loaded_.store_release(true);  // pairs with the load above
    }
    return load_failure_ == no_incident && is_forked() ? Incident::device_forked : load_failure_;
  }

  bool is_forked() const noexcept {
    const std::uint32_t owner = slot().process_id.load_acquire();  // pairs with load()
    return owner != 0 && owner != process_id();
  }

  // Incident::device_captured if work on the stream would go into a graph, or spoil one.
  Incident check_stream(CUstream stream) const noexcept {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult status = driver_.capture_status(stream, &capture);
    if (status == CUDA_ERROR_INVALID_CONTEXT || status == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
      enter_runtime_context();
      status = driver_.capture_status(stream, &capture);
    }
    if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return Incident::device_captured;
    if (!driver_.succeeds(status)) return Incident::device_failed;
    return capture == CU_STREAM_CAPTURE_STATUS_NONE ? no_incident : Incident::device_captured;
  }

  struct Found {
    Device* device = nullptr;
    Generation generation = no_generation;
    Incident loss = no_incident;
  };

  // The device of a context that is alive.
  Found device_of(CUcontext context) noexcept {
    unsigned long long generation = 0;
    if (!driver_.succeeds(driver_.context_id(context, &generation)))
      return {nullptr, 0, Incident::device_failed};
    for (std::size_t i = 0; i < device_count_.load_acquire(); ++i) {
      Device* device = devices_[i].load_acquire();
      if (device != nullptr && device->generation() == generation) return {device, generation};
    }
    return start_device(context, generation);
  }

  // With the device's context current.
  void bind_kernel_files(Device& device) noexcept {
    if (device.bound_version() == files_version_.load_acquire()) return;
    const Locked locked(slot().is_locked);
    device.bind(files_, files_version_.load_acquire());
  }

  void add_kernel_file(KernelFile& file) noexcept {
    if (is_forked()) return;
    const Locked locked(slot().is_locked);
    file.next = std::exchange(files_, &file);
    files_version_.fetch_add(1);
  }

  void remove_kernel_file(const KernelFile& file) noexcept {
    if (is_forked()) return;
    const Locked locked(slot().is_locked);
    KernelFile** link = &files_;
    while (*link != nullptr && *link != &file) link = &(*link)->next;
    if (*link != nullptr) *link = file.next;
  }

  bool collect(std::uint64_t awaited) noexcept {
    bool is_done = true;
    for (std::size_t i = 0; i < device_count_.load_acquire(); ++i) {
      Device* device = devices_[i].load_acquire();
      if (device != nullptr && !completes([&] { is_done &= device->collect_all(awaited); })) {
        driver_.registry.count(Incident::out_of_memory);
      }
    }
    return is_done;
  }

 private:
  static constexpr std::size_t max_devices = 64;

  DeviceSlot& slot() const noexcept { return driver_.registry.devices(); }

  // The runtime does this at a thread's first call, and the first after a reset. The scope has come
  // just before that call.
  static void enter_runtime_context() noexcept {
    call_runtime([] {
      int device = 0;
      const cudaError_t status = cudaGetDevice(&device);
      return status == cudaSuccess ? cudaSetDevice(device) : status;
    });
  }

  // Only a primary context will do: of any other, nothing tells whether it is still alive.
  Found start_device(CUcontext context, Generation generation) noexcept {
    const Found failed{nullptr, 0, Incident::device_failed};
    const ContextGuard guard(driver_, context);
    CUdevice index = 0;
    if (guard.loss() != no_incident || !driver_.succeeds(driver_.current_device(&index)))
      return failed;
    const PrimaryContext primary = primary_context(driver_, index);
    const auto position = static_cast<std::size_t>(index);
    if (primary.has_failed || position >= max_devices) return failed;
    if (primary.generation != generation) return {nullptr, 0, Incident::device_foreign_context};

    const Locked locked(slot().is_locked);
    Device* device = devices_[position].load_acquire();
    if (device == nullptr) device = driver_.registry.memory().create<Device>(driver_, index);
    if (device == nullptr) return {nullptr, 0, Incident::out_of_memory};
    devices_[position].store_release(device);  // pairs with the loads above
    device_count_.store_release(larger(device_count_.load_acquire(), position + 1));
    return device->generation() == generation || device->start(generation)
               ? Found{device, generation}
               : failed;
  }

  Driver driver_;
  Atomic<bool> is_loaded_{false};
  Incident load_failure_ = no_incident;
  Atomic<Device*> devices_[max_devices] = {};
  Atomic<std::size_t> device_count_{0};
  KernelFile* files_ = nullptr;  // guarded by the slot's lock
  Atomic<std::uint32_t> files_version_{0};
};

// Lends this module's code to whoever flushes, for as long as the module and its runtime last.
template <class Lazy = void>
struct LAYERPROF_PER_MODULE ModuleCollector {
  static void offer(Registry& registry) noexcept {
    // Registered after the runtime's own handler, so it runs before the runtime shuts down.
    bool was_registered = false;
    if (!is_registered.load_relaxed() && is_registered.compare_exchange(was_registered, true)) {
      static_cast<void>(std::atexit(withdraw));
    }
    DeviceSlot::Collect present = registry.devices().collect.load_relaxed();
    if (present == nullptr && !has_withdrawn.load_relaxed())
      registry.devices().collect.compare_exchange(present, collect);
  }

  static bool collect(Registry& registry, std::uint64_t awaited) noexcept {
    return Gpus::of(registry)->collect(awaited);
  }

  // It waits only if a session's report is still to come.
  static void withdraw() noexcept {
    Registry& registry = *process_registry();
    if (Gpus::of(registry)->is_forked()) return;
    const bool has_session = registry.session().process_id.load_acquire() != 0;
    flush_devices(registry, has_session ? DeviceWait::briefly : DeviceWait::no);
    has_withdrawn.store_relaxed(true);
    const Locked locked(registry.devices().is_locked);
    DeviceSlot::Collect ours = collect;
    registry.devices().collect.compare_exchange(ours, nullptr);
  }

  static inline Atomic<bool> is_registered{false};
  static inline Atomic<bool> has_withdrawn{false};
};

// Null, with the cause counted, if CUDA cannot be used.
inline Gpus* usable_gpus(Registry& registry) noexcept {
  Gpus* gpus = Gpus::of(registry);
  const Incident loss = gpus == nullptr ? Incident::out_of_memory : gpus->load();
  if (loss == no_incident) return gpus;
  registry.count(loss);
  return nullptr;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Written by the capturing thread, and then only read.
class CapturedLayers {
 public:
  static constexpr std::size_t no_layer = SIZE_MAX;

  void start(CUstream stream, const Node* capture_path) noexcept {
    layers_.clear();
    streams_.clear();
    origin_stream_ = stream;
    capture_path_ = capture_path;
  }

  // Gives what end_layer() takes, or no_layer.
  std::size_t begin_layer(Gpus& gpus, CUstream stream, const Node& path,
                          const CallDetails& details) noexcept {
    Layer layer{&path, details};
    if (!add_event_node(gpus, stream, layer.begin)) return no_layer;
    const bool is_added = completes([&] {
      layer.branch = branch_of(stream);
      layers_.push_back(layer);
    });
    if (!is_added) gpus.driver().registry.count(Incident::out_of_memory);
    return is_added ? layers_.size() - 1 : no_layer;
  }

  void end_layer(Gpus& gpus, CUstream stream, std::size_t index) noexcept {
    if (index >= layers_.size()) return;
    add_event_node(gpus, stream, layers_[index].end);
  }

  // Points the graph's nodes at events of their own for its next launch. Gives the layers' launches
  // in the order that they end, linked.
  Launch* arm(Device& device, CUgraphExec graph, Launch& whole) const noexcept {
    Launch* finished = nullptr;
    Launch** last = &finished;
    Launch* open = nullptr;  // innermost first
    const auto close_innermost = [&] {
      *last = std::exchange(open, open->next);
      last = &(*last)->next;
      *last = nullptr;
    };
    for (const Layer& layer : layers_) {
      while (open != nullptr && !lies_inside(*layer.path, *open->call.layer_path))
        close_innermost();
      if (layer.end == nullptr) continue;
      Launch* launch = device.take_launch(whole.call.generation);
      if (launch == nullptr) continue;
      describe(launch->call, layer, whole, open);
      if (launch->call.loss == no_incident &&
          !set_events(device, graph, layer, launch->begin, launch->end)) {
        launch->call.loss = Incident::device_failed;
      }
      launch->next = std::exchange(open, launch);
    }
    while (open != nullptr) close_innermost();
    return finished;
  }

  // Or a later launch that is not timed would record over events that are not yet read.
  void disarm(const Device& device, CUgraphExec graph) const noexcept {
    for (const Layer& layer : layers_) {
      if (layer.end != nullptr)
        set_events(device, graph, layer, device.idle_event(), device.idle_event());
    }
  }

 private:
  struct Layer {
    const Node* path = nullptr;
    CallDetails details;
    CUgraphNode begin = nullptr;
    CUgraphNode end = nullptr;
    std::uint32_t branch = 0;
  };

  static bool lies_inside(const Node& inner, const Node& outer) noexcept {
    const Node* around = inner.parent;
    while (around != nullptr && around != &outer) around = around->parent;
    return around != nullptr;
  }

  static bool add_event_node(Gpus& gpus, CUstream stream, CUgraphNode& node) noexcept {
    const Driver& driver = gpus.driver();
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (driver.capture_status(stream, &capture) != CUDA_SUCCESS ||
        capture != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
      driver.registry.count(Incident::device_captured);
      return false;
    }
    // The thread's context, as the stream cannot be asked while it captures.
    CUcontext context = nullptr;
    driver.current_context(&context);
    const Gpus::Found found = gpus.device_of(context);
    const CUgraphNode* latest = nullptr;
    std::size_t count = 0;
    if (found.device != nullptr &&
        driver.succeeds(
            driver.record_event(found.device->idle_event(), stream, CU_EVENT_RECORD_EXTERNAL)) &&
        driver.succeeds(driver.capture_info(stream, &capture, nullptr, nullptr, &latest, &count)) &&
        count == 1) {
      node = latest[0];
      return true;
    }
    driver.registry.count(found.device == nullptr ? found.loss : Incident::device_failed);
    return false;
  }

  static bool set_events(const Device& device, CUgraphExec graph, const Layer& layer, CUevent begin,
                         CUevent end) noexcept {
    const Driver& driver = device.driver();
    return driver.succeeds(driver.set_node_event(graph, layer.begin, begin)) &&
           driver.succeeds(driver.set_node_event(graph, layer.end, end));
  }

  std::uint32_t branch_of(CUstream stream) {
    if (stream == origin_stream_) return 0;
    std::uint32_t position = 0;
    while (position < streams_.size() && streams_[position] != stream) ++position;
    if (position == streams_.size()) streams_.push_back(stream);
    return position + 1;
  }

  void describe(LaunchCall& call, const Layer& layer, Launch& whole,
                Launch* around) const noexcept {
    call.path = whole.call.path;
    call.layer_path = layer.path;
    call.capture_path = capture_path_;
    call.details = layer.details;
    call.stream = {whole.call.stream.stream_id, layer.branch, whole.call.stream.thread};
    call.epoch = whole.call.epoch;
    call.origin = {whole.call.origin.ticks, whole.call.origin.track};
    while (around != nullptr && around->call.stream.branch != layer.branch) around = around->next;
    call.parent = around == nullptr && layer.branch == 0 ? &whole : around;
    if (call.parent != nullptr) call.parent_use = call.parent->use.load_relaxed();
  }

  List<Layer> layers_;      // in the order that they began
  List<CUstream> streams_;  // that the capture forked to
  CUstream origin_stream_ = nullptr;
  const Node* capture_path_ = nullptr;
};

struct GraphLayersAccess;

}  // namespace detail

// Filled by CUDA_CAPTURE, and given to CUDA_GRAPH_LAUNCH. Keep the cudaGraph_t alive along with it.
class GraphLayers {
  friend struct detail::GraphLayersAccess;
  detail::CapturedLayers layers_;
};

namespace detail {

struct GraphLayersAccess {
  static CapturedLayers& of(GraphLayers& layers) noexcept { return layers.layers_; }
  static const CapturedLayers& of(const GraphLayers& layers) noexcept { return layers.layers_; }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A graph that is launched inside a pair, and its layers.
struct Replay {
  CUgraphExec graph = nullptr;
  const CapturedLayers* layers = nullptr;
};

// None of this waits, for the device or for another thread, past a device's first use. Whatever
// goes wrong is counted, and costs only this scope's device time.
class EventPair {
 public:
  // `path` is the host's scope, which has just begun.
  LAYERPROF_NOINLINE void begin(Recorder& recorder, Node& path, CUstream stream,
                                const CallDetails& details, Replay replay) noexcept {
    const ErrnoGuard errno_guard;
    auto& registry = static_cast<Registry&>(recorder.shared());
    gpus_ = usable_gpus(registry);
    if (gpus_ == nullptr) return;
    stream_ = stream;
    path_ = &path;
    replay_ = replay;

    Incident loss = gpus_->check_stream(stream);
    if (loss == Incident::device_captured && recorder.graph_capture != nullptr) {
      capture_ = static_cast<CapturedLayers*>(recorder.graph_capture);
      layer_ = capture_->begin_layer(*gpus_, stream, path, details);
      return;
    }
    if (loss == no_incident) loss = begin_launch(recorder.store().tree().track().number, details);
    if (loss != no_incident) registry.count(loss);
  }

  // The work was never put on the stream.
  void fail(cudaError_t status) noexcept {
    if (launch_ == nullptr) return;
    driver().note_problem(cudaGetErrorName(status));
    launch_->call.loss = Incident::device_failed;
  }

  LAYERPROF_NOINLINE void end() noexcept {
    if (launch_ == nullptr && layer_ == CapturedLayers::no_layer) return;
    const ErrnoGuard errno_guard;
    if (gpus_->is_forked()) {
      device_ = nullptr;
      return driver().registry.count(Incident::device_forked);
    }
    if (launch_ == nullptr) return capture_->end_layer(*gpus_, stream_, layer_);

    LaunchCall& call = launch_->call;
    path_->open_launch.store_relaxed(nullptr);
    end_launch();
    while (replayed_ != nullptr) {
      Launch& layer = *std::exchange(replayed_, replayed_->next);
      // Its events still hold their last use until the graph reaches them.
      layer.call.last_event = call.last_event;
      if (layer.call.loss == no_incident) layer.call.loss = call.loss;
      device_->hand_in(layer);
    }
    device_->hand_in(*launch_);
  }

  bool has_used_cuda() const noexcept { return gpus_ != nullptr; }

  // After the host's scope, to keep most collecting out of the row's times.
  void collect() const noexcept {
    if (device_ == nullptr) return;
    const ErrnoGuard errno_guard;
    device_->collect_if_due();
  }

 private:
  const Driver& driver() const noexcept { return gpus_->driver(); }
  std::uint64_t now() const noexcept { return driver().registry.clock().now(); }

  Incident loss_unless(CUresult result) const noexcept {
    return driver().succeeds(result) ? no_incident : Incident::device_failed;
  }
  Incident record(CUevent event) const noexcept {
    return loss_unless(driver().record_event(event, stream_, CU_EVENT_RECORD_DEFAULT));
  }

  // Since the begin, the thread may have changed its device, or reset it.
  void end_launch() noexcept {
    LaunchCall& call = launch_->call;
    const std::uint64_t start_ticks = now();
    const ContextGuard context(driver(), call.device, call.generation);
    if (call.loss == no_incident) call.loss = context.loss();
    const bool is_default = stream_ == CU_STREAM_LEGACY || stream_ == CU_STREAM_PER_THREAD;
    if (call.loss == no_incident && is_default && context.has_switched())
      call.loss = Incident::device_changed;
    if (call.loss == no_incident) call.loss = record_end();
    if (replayed_ != nullptr && context.loss() == no_incident)
      replay_.layers->disarm(*device_, replay_.graph);
    call.host_ticks += now() - start_ticks;
  }

  Incident begin_launch(std::uint32_t thread, const CallDetails& details) noexcept {
    CUcontext context = nullptr;
    unsigned long long stream_id = 0;
    if (!driver().succeeds(driver().stream_context(stream_, &context)) ||
        !driver().succeeds(driver().stream_id(stream_, &stream_id))) {
      return Incident::device_failed;
    }
    const std::uint64_t looked_up_ticks = now() - path_->begin_ticks.load_own();
    const Gpus::Found found = gpus_->device_of(context);
    if (found.device == nullptr) return found.loss;
    const ContextGuard guard(driver(), found.device->index(), found.generation);
    if (guard.loss() != no_incident) return guard.loss();
    device_ = found.device;
    gpus_->bind_kernel_files(*device_);
    device_->collect_if_due();  // after idleness the clock needs a new anchor
    launch_ = device_->take_launch(found.generation);
    if (launch_ == nullptr) return no_incident;

    const std::uint64_t start_ticks = now();
    describe(launch_->call, {stream_id, 0, thread}, details);
    path_->open_launch.store_relaxed(launch_);
    // Outside the pair, or an idle stream would count it as the graph's own time.
    if (replay_.layers != nullptr)
      replayed_ = replay_.layers->arm(*device_, replay_.graph, *launch_);
    if (launch_->call.loss == no_incident) launch_->call.loss = record_begin();
    // The first scope's look-up loads the driver, which is no cost of each scope.
    const bool is_first = driver().registry.devices().launches.load_relaxed() == 0;
    launch_->call.host_ticks = now() - start_ticks + (is_first ? 0 : looked_up_ticks);
    return no_incident;
  }

  void describe(LaunchCall& call, const StreamKey& stream,
                const CallDetails& details) const noexcept {
    call.path = path_;
    call.details = details;
    call.stream = stream;
    call.epoch = path_->epoch.load_own();
    call.origin = {path_->begin_ticks.load_own(), stream.thread, 0, 0, true};
    for (const Node* outer = path_->parent; outer != nullptr && call.parent == nullptr;
         outer = outer->parent) {
      auto* open = static_cast<Launch*>(outer->open_launch.load_relaxed());
      if (open == nullptr || open->call.generation != call.generation ||
          !(open->call.stream == stream))
        continue;
      call.parent = open;
      call.parent_use = open->use.load_relaxed();
    }
  }

  Incident record_begin() noexcept {
    const WarpMemory& warps = device_->warp_memory();
    launch_->call.counts_warp_slots = warps.is_ready() && device_->has_event(launch_->after_end) &&
                                      driver().succeeds(warps.count_before(*launch_, stream_));
    return record(launch_->begin);
  }

  Incident record_end() noexcept {
    Incident loss = gpus_->check_stream(stream_);  // a capture may have begun in the scope
    if (loss == no_incident) loss = record(launch_->call.last_event = launch_->end);
    if (loss != no_incident || !launch_->call.counts_warp_slots) return loss;
    loss = loss_unless(device_->warp_memory().count_after(*launch_, stream_));
    return loss == no_incident ? record(launch_->call.last_event = launch_->after_end) : loss;
  }

  Gpus* gpus_ = nullptr;
  CUstream stream_ = nullptr;
  Node* path_ = nullptr;
  Device* device_ = nullptr;
  Launch* launch_ = nullptr;
  Replay replay_;
  Launch* replayed_ = nullptr;

  // In place of a launch, while a graph's layers are captured.
  CapturedLayers* capture_ = nullptr;
  std::size_t layer_ = CapturedLayers::no_layer;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Stream 0 means one thing or another by a file's flags, so each call site says which.
inline cudaStream_t stream_or(cudaStream_t stream, cudaStream_t default_stream) noexcept {
  return stream != nullptr ? stream : default_stream;
}

// A scope on the host, and an event pair inside it.
template <class Ranges = DefaultRanges>
class BasicStreamScope {
 public:
  BasicStreamScope() = default;

  template <class AnyRequest>
  LAYERPROF_INLINE BasicStreamScope(cudaStream_t stream, const AnyRequest& request,
                                    Replay replay = {}) noexcept {
    if (may_record(this_thread_recorder))
      begin(stream, request.name(), request.source(), request.declared(), replay);
  }

  LAYERPROF_INLINE ~BasicStreamScope() {
    if (node_ != nullptr) end();
  }

  BasicStreamScope(const BasicStreamScope&) = delete;
  BasicStreamScope& operator=(const BasicStreamScope&) = delete;

  EventPair& pair() noexcept { return pair_; }

 private:
  template <class Form, class Declared>
  LAYERPROF_NOINLINE void begin(cudaStream_t stream, Form name, SourceLine source,
                                const Declared& declared, Replay replay) noexcept {
    node_ = begin_scope<PathKind::launch>(this_thread_recorder, name, source, declared);
    if (node_ == nullptr) return;
    Ranges::push(node_);
    Recorder& recorder = *this_thread_recorder;
    pair_.begin(recorder, *node_, stream, details_of(name, declared, recorder.shared()), replay);
    if (pair_.has_used_cuda()) ModuleCollector<>::offer(static_cast<Registry&>(recorder.shared()));
  }

  LAYERPROF_NOINLINE void end() noexcept {
    pair_.end();
    Ranges::pop(node_);
    end_scope(*node_);
    pair_.collect();
  }

  Node* node_ = nullptr;
  EventPair pair_;
};

using StreamScope = BasicStreamScope<>;

// Has CALL and wrap open their scope on a stream.
template <class AnySite>
struct StreamSite : AnySite {
  template <class AnyRequest>
  LAYERPROF_INLINE StreamScope open(const AnyRequest& request) const noexcept {
    return {stream, request};
  }

  cudaStream_t stream;
};

template <class AnySite>
LAYERPROF_INLINE StreamSite<AnySite> on_stream(cudaStream_t stream, AnySite site) noexcept {
  return {site, stream};
}

// While it lives, this thread's CUDA scopes put event nodes into the graph that is being captured.
// A capture is often part of the warm-up, so its scopes are recorded whatever the schedule says.
template <class Ranges = DefaultRanges>
class GraphCapture {
 public:
  GraphCapture(cudaStream_t stream, GraphLayers& layers, SourceLine source) noexcept
      : recorder_(attach_this_thread()) {
    if (recorder_ == nullptr) return;
    gate_ = recorder_->gate();
    recorder_->record_regardless();
    outer_capture_ = recorder_->graph_capture;
    // No work is done here, whatever the scopes inside declare.
    node_ = begin_scope<PathKind::scope>(recorder_, CStringName{"(graph capture)"}, source,
                                         declare(IndicesBelow<0>{}, Cost{0, 0, 0, 0}));
    Ranges::push(node_);
    CapturedLayers& captured = GraphLayersAccess::of(layers);
    captured.start(stream, node_);
    recorder_->graph_capture = &captured;
  }

  ~GraphCapture() {
    if (recorder_ == nullptr) return;
    Ranges::pop(node_);
    if (node_ != nullptr) end_scope(*node_);
    recorder_->graph_capture = outer_capture_;
    recorder_->restore_gate(gate_);
  }

  GraphCapture(const GraphCapture&) = delete;
  GraphCapture& operator=(const GraphCapture&) = delete;

 private:
  Recorder* const recorder_;
  const Atomic<bool>* gate_ = nullptr;
  void* outer_capture_ = nullptr;
  Node* node_ = nullptr;
};

template <class AnySite, class Name>
cudaError_t launch_graph(cudaStream_t stream, AnySite site, const Name& name, cudaGraphExec_t graph,
                         const GraphLayers& layers = {}) {
  StreamScope scope(stream, request(site, name), {graph, &GraphLayersAccess::of(layers)});
  const cudaError_t status = cudaGraphLaunch(graph, stream);
  if (status != cudaSuccess) scope.pair().fail(status);
  return status;
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Waits for the device work of all CUDA scopes that have ended, and takes in their times.
LAYERPROF_LAZY
void cuda_flush() noexcept {
  if constexpr (LAYERPROF_ENABLED) {
    detail::Registry* registry = detail::process_registry();
    if (registry == nullptr || registry->devices().launches.load_relaxed() == 0) return;
    detail::ModuleCollector<>::offer(*registry);  // the last one to offer may have been unloaded
    flush_devices(*registry, detail::DeviceWait::yes);
  }
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Managed memory counts as the device's.
enum class MemoryKind { pageable, pinned, device };

constexpr const char* copy_name(MemoryKind from, MemoryKind to) noexcept {
  if (from == MemoryKind::device && to == MemoryKind::device) return "DtoD";
  if (from == MemoryKind::device) return to == MemoryKind::pinned ? "DtoH pinned" : "DtoH pageable";
  if (to == MemoryKind::device) return from == MemoryKind::pinned ? "HtoD pinned" : "HtoD pageable";
  return "HtoH";
}

template <MemoryKind From, MemoryKind To>
struct Copy {
  LAYERPROF_PER_MODULE static constexpr Text name = text_of(copy_name(From, To));
  constexpr Cost cost() const noexcept { return {{}, {}, size_bytes}; }

  std::size_t size_bytes;
};

inline MemoryKind kind_of(const Driver& driver, const void* pointer) noexcept {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_IS_MANAGED};
  unsigned type = 0;
  unsigned is_managed = 0;
  void* values[] = {&type, &is_managed};
  driver.pointer_attributes(2, attributes, values, reinterpret_cast<CUdeviceptr>(pointer));
  if (type == 0) return MemoryKind::pageable;
  return type == CU_MEMORYTYPE_HOST && is_managed == 0 ? MemoryKind::pinned : MemoryKind::device;
}

// Null if the copy is not recorded, or CUDA cannot be asked.
LAYERPROF_LAZY
const Driver* driver_for_copy() noexcept {
  if (!may_record(this_thread_recorder) || attached(this_thread_recorder) == nullptr)
    return nullptr;
  const ErrnoGuard errno_guard;
  Gpus* gpus = Gpus::of(*process_registry());
  return gpus != nullptr && gpus->load() == no_incident ? &gpus->driver() : nullptr;
}

template <class AnySite, class Name>
StreamScope copy_scope(cudaStream_t stream, AnySite site, const Name& name, const void* destination,
                       const void* source, std::size_t size_bytes) noexcept {
  const auto open = [&](auto op) { return StreamScope(stream, request(site, name, op)); };
  const Driver* driver = driver_for_copy();
  if (driver == nullptr) return open(Cost{{}, {}, size_bytes});

  constexpr MemoryKind device = MemoryKind::device;
  constexpr MemoryKind pinned = MemoryKind::pinned;
  constexpr MemoryKind pageable = MemoryKind::pageable;
  const MemoryKind from = kind_of(*driver, source);
  const MemoryKind to = kind_of(*driver, destination);
  if (from == device && to == device) return open(Copy<device, device>{size_bytes});
  if (from == device && to == pinned) return open(Copy<device, pinned>{size_bytes});
  if (from == pinned && to == device) return open(Copy<pinned, device>{size_bytes});
  if (from == device) return open(Copy<device, pageable>{size_bytes});
  if (to == device) return open(Copy<pageable, device>{size_bytes});
  return open(Copy<pageable, pageable>{size_bytes});
}

template <class AnySite, class Name>
cudaError_t copy_async(cudaStream_t stream, AnySite site, const Name& name, void* destination,
                       const void* source, std::size_t size_bytes) {
  [[maybe_unused]] const StreamScope scope =
      copy_scope(stream, site, name, destination, source, size_bytes);
  return cudaMemcpyAsync(destination, source, size_bytes, cudaMemcpyDefault, stream);
}

template <class T>
cudaError_t allocate_on_device(T** address, std::size_t size_bytes) {
  const cudaError_t status = cudaMalloc(reinterpret_cast<void**>(address), size_bytes);
  if (status == cudaSuccess) record_allocation("device", *address, size_bytes);
  return status;
}

LAYERPROF_LAZY
cudaError_t free_on_device(void* address) {
  record_free("device", address);
  return cudaFree(address);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
#endif

#if LAYERPROF_CUDA && LAYERPROF_CUDA_KERNEL_SCOPES && LAYERPROF_ENABLED
// ---- layerprof/cuda/kernel_scope.hpp
// Scopes in device code, with LAYERPROF_CUDA_KERNEL_SCOPES. Only nvcc compiles this.

#ifdef __CUDACC__

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Each file has its own pointer, since without -rdc a device variable cannot be shared. The host
// points them all at one buffer.
static __constant__ WarpBuffer* this_files_warp_buffer;

class KernelFileEntry {
 public:
  explicit KernelFileEntry(cudaError_t (*locate_pointer)(void**)) noexcept : file_{locate_pointer} {
    if (Registry* registry = process_registry()) gpus_ = Gpus::of(*registry);
    if (gpus_ != nullptr) gpus_->add_kernel_file(file_);
  }
  ~KernelFileEntry() {
    if (gpus_ == nullptr) return;
    flush_devices(gpus_->driver().registry, DeviceWait::briefly);  // while its names can be read
    gpus_->remove_kernel_file(file_);
  }
  KernelFileEntry(const KernelFileEntry&) = delete;
  KernelFileEntry& operator=(const KernelFileEntry&) = delete;

 private:
  KernelFile file_;
  Gpus* gpus_ = nullptr;
};

static cudaError_t locate_this_files_pointer(void** address) {
  if (cudaPeekAtLastError() != cudaSuccess) return cudaErrorNotReady;
  return call_runtime([address] { return cudaGetSymbolAddress(address, this_files_warp_buffer); });
}
static const KernelFileEntry this_kernel_file(locate_this_files_pointer);

#ifdef __CUDA_ARCH__

// Host functions are parsed in this pass too, with the same macros, so these are __host__ as well.
struct Multiprocessor {
  LAYERPROF_ANYWHERE static WarpBuffer* buffer() { return this_files_warp_buffer; }

  // The lowest of the lanes that came here together.
  LAYERPROF_ANYWHERE static bool is_leader() {
    unsigned lower_lanes = 0;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
    return (__activemask() & lower_lanes) == 0;
  }

  LAYERPROF_ANYWHERE static WarpPlace place() {
    unsigned long long grid = 0;
    unsigned multiprocessor = 0;
    unsigned warp = 0;
    asm("mov.u64 %0, %%gridid;" : "=l"(grid));
    asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
    asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
    return {static_cast<std::uint32_t>(grid), static_cast<std::uint16_t>(multiprocessor),
            static_cast<std::uint16_t>(warp)};
  }

  LAYERPROF_ANYWHERE static std::uint64_t now_ns() {
    unsigned long long ns = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns) : : "memory");
    return ns;
  }

  LAYERPROF_ANYWHERE static std::uint64_t load(const volatile std::uint64_t& word) { return word; }
  LAYERPROF_ANYWHERE static std::uint64_t take_next(std::uint64_t& word) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(&word), 1ULL);
  }
};

using WarpScope = BasicWarpScope<Multiprocessor>;

// The compiler has to finish the value before this point, and may assume nothing of it afterwards.
template <class Value>
LAYERPROF_ANYWHERE void keep_value(Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>,
                "KEEP takes variables that hold plain values.");
  unsigned words[(sizeof value + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (unsigned& word : words) asm volatile("" : "+r"(word) : : "memory");
  memcpy(&value, words, sizeof value);
}

template <class... Values>
LAYERPROF_ANYWHERE void keep_values(Values&... values) {
  (keep_value(values), ...);
}

#endif

}  // namespace detail
LAYERPROF_NAMESPACE_END

#endif
#endif
