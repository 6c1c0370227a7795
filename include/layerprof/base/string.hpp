// Strings for the report code, which builds hundreds of sentences.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "layerprof/base/cold.hpp"
#include "layerprof/base/text.hpp"

LAYERPROF_COLD_BEGIN

// One argument of concat(). It borrows its text.
class Piece {
 public:
  Piece(const char* c_string) noexcept : data_(c_string), size_(until_null) {}
  Piece(const std::string& string) noexcept : data_(string.data()), size_(string.size()) {}
  Piece(Text text) noexcept : data_(text.data), size_(text.size) {}
  Piece(char character) noexcept : size_(static_cast<unsigned char>(character)) {}
  Piece(int) = delete;  // a number needs integer_text()

  LAYERPROF_NOINLINE void append_to(std::string& out) const {
    if (data_ == nullptr) return out.push_back(static_cast<char>(size_));
    out.append(data_, size_ == until_null ? std::strlen(data_) : size_);
  }

 private:
  static constexpr std::size_t until_null = SIZE_MAX;

  const char* data_ = nullptr;  // null for a single character, which is then in size_
  std::size_t size_;
};

// A std::string that is never inlined. Compilers expand std::string's constructors and destructor
// at each use, and once more for unwinding, which would be a third of the reports' code.
class String : public std::string {
 public:
  LAYERPROF_NOINLINE String() noexcept {}  // NOLINT(modernize-use-equals-default): it is noinline
  LAYERPROF_NOINLINE String(const char* c_string) : std::string(c_string) {}
  LAYERPROF_NOINLINE String(const char* data, std::size_t size) : std::string(data, size) {}
  LAYERPROF_NOINLINE String(std::size_t count, char character) : std::string(count, character) {}
  LAYERPROF_NOINLINE String(const std::string& other) : std::string(other) {}
  LAYERPROF_NOINLINE String(std::string&& other) noexcept : std::string(std::move(other)) {}
  LAYERPROF_NOINLINE String(const String& other) = default;
  LAYERPROF_NOINLINE String(String&& other) noexcept = default;
  LAYERPROF_NOINLINE String& operator=(const String& other) = default;
  LAYERPROF_NOINLINE String& operator=(String&& other) noexcept = default;
  LAYERPROF_NOINLINE ~String() = default;

  String& operator+=(Piece piece) {
    piece.append_to(*this);
    return *this;
  }
};

// Unlike a chain of +, it makes no string but the result.
LAYERPROF_NOINLINE inline String concat(std::initializer_list<Piece> pieces) {
  String result;
  for (const Piece& piece : pieces) piece.append_to(result);
  return result;
}

inline String string_of(Text text) { return {text.data, text.size}; }

LAYERPROF_COLD_END
