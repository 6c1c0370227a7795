// The user's write callback, behind one type so that the image has one copy of each report.
#pragma once

#include <type_traits>

#include "layerprof/base/text.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Converts to true if all the output was written.
class SaveResult {
 public:
  constexpr SaveResult(const char* failure = "") noexcept : message_(failure) {}

  constexpr explicit operator bool() const noexcept { return *message_ == '\0'; }
  // Empty on success.
  constexpr const char* message() const noexcept { return message_; }

 private:
  const char* message_;
};

namespace detail {

// Holds a function as a pointer, and any other callable as a reference.
template <class Write>
using CallbackOf = std::conditional_t<std::is_function_v<std::remove_reference_t<Write>>,
                                      std::decay_t<Write>, Write&>;

// Passes text to the callback, until the callback first fails.
class CallbackOutput {
 public:
  template <class Write>
  explicit CallbackOutput(Write& callback) noexcept
      : callback_(const_cast<std::remove_const_t<Write>*>(&callback)), call_(call<Write>) {}

  LAYERPROF_NOINLINE void write(Text text) noexcept {
    has_failed_ = has_failed_ || !call_(callback_, text);
  }

  bool has_failed() const noexcept { return has_failed_; }
  SaveResult result() const noexcept { return has_failed_ ? "the write callback failed" : ""; }

 private:
  template <class Write>
  static bool call(void* callback, Text text) noexcept {
    Write& write = *static_cast<Write*>(callback);
    using Result = decltype(write(text.data, text.size));
    static_assert(std::is_void_v<Result> || std::is_same_v<Result, bool>,
                  "A write callback is bool(const char* text, std::size_t size), and gives false "
                  "if it failed.");
    if constexpr (std::is_pointer_v<Write>) {
      if (write == nullptr) return false;
    }
    if constexpr (std::is_void_v<Result>) {
      write(text.data, text.size);
      return true;
    } else {
      return write(text.data, text.size);
    }
  }

  void* callback_;
  bool (*call_)(void* callback, Text text);
  bool has_failed_ = false;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
