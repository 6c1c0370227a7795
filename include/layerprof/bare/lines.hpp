// Lines of aligned text in the least flash. Even 64-bit division is done by hand, as the compiler's
// takes 700 bytes.
#pragma once

#include "layerprof/bare/key.hpp"
#include "layerprof/bare/output.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct Division {
  std::uint64_t quotient;
  std::uint64_t remainder;
};

// Bit by bit. The divisor is from 1 to 2^63.
LAYERPROF_NOINLINE inline Division divide(std::uint64_t dividend, std::uint64_t divisor) noexcept {
  std::uint64_t remainder = 0;
  for (int bit = 0; bit < 64; ++bit) {
    remainder = remainder * 2 + (dividend >> 63);
    dividend *= 2;  // the quotient takes its place, from the right
    if (remainder < divisor) continue;
    remainder -= divisor;
    ++dividend;
  }
  return {dividend, remainder};
}

// A column of numbers.
struct NumberFormat {
  std::uint8_t end_column;
  std::uint8_t decimals;
  std::uint8_t exponent;  // the number is shown times 10 to this power
};

class LineWriter {
 public:
  explicit LineWriter(CallbackOutput& output) noexcept : output_(output) {}

  bool has_failed() const noexcept { return output_.has_failed(); }

  // Anything but printable ASCII in a name is a question mark: a serial terminal may know no more.
  LAYERPROF_NOINLINE void put_name(const char* name,
                                   std::int32_t index = no_narrow_index) noexcept {
    for (; *name != '\0'; ++name) put(*name >= ' ' && *name <= '~' ? *name : '?');
    if (index == no_narrow_index) return;
    put("[", index);
    put(']');
  }

  LAYERPROF_NOINLINE void put(const char* text) noexcept {
    for (; *text != '\0'; ++text) put(*text);
  }

  LAYERPROF_NOINLINE void put(const char* before, std::int64_t number) noexcept {
    put(before);
    if (number < 0) put('-');
    const auto bits = static_cast<std::uint64_t>(number);
    put_digits({}, number < 0 ? 0 - bits : bits);
  }

  // Rounded, and aligned to the right. Nothing if the divisor is 0.
  LAYERPROF_NOINLINE void put_ratio(NumberFormat format, std::uint64_t dividend,
                                    std::uint64_t divisor) noexcept {
    if (divisor == 0) return;
    std::uint64_t scaled = 0;
    for (int digits = format.decimals + format.exponent;; --digits) {
      const Division part = divide(dividend, divisor);
      scaled = scaled * 10 + part.quotient;
      dividend = part.remainder * 10;
      if (digits != 0) continue;
      put(' ');
      return put_digits(format, part.remainder * 2 >= divisor ? scaled + 1 : scaled);
    }
  }

  LAYERPROF_NOINLINE void pad_to(int column) noexcept {
    while (column_ < column) put(' ');
  }

 private:
  LAYERPROF_NOINLINE void put_digits(NumberFormat format, std::uint64_t scaled) noexcept {
    char text[24];
    int size = 0;
    do {
      if (size == format.decimals && size != 0) text[size++] = '.';
      const Division digit = divide(scaled, 10);
      text[size++] = static_cast<char>('0' + digit.remainder);
      scaled = digit.quotient;
    } while (scaled != 0 || size <= format.decimals);
    pad_to(format.end_column - size);
    while (size != 0) put(text[--size]);
  }

  // The callback gets a line at a time, or as much of one as fits.
  LAYERPROF_NOINLINE void put(char c) noexcept {
    line_[buffered_++] = c;
    column_ = c == '\n' ? 0 : column_ + 1;
    if (c != '\n' && buffered_ != sizeof line_) return;
    output_.write({line_, buffered_});
    buffered_ = 0;
  }

  CallbackOutput& output_;
  int column_ = 0;
  std::size_t buffered_ = 0;
  char line_[64];
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
