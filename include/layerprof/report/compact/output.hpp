// The user's write callback, behind one type so that the image has one copy of each report.
#pragma once

#include "layerprof/platform/text.hpp"
#include "layerprof/record/compact/shared_state.hpp"

LAYERPROF_NAMESPACE_BEGIN

// True if all was written.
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

// A function as its address, and anything else as itself.
template <class Write>
using CallbackOf = std::conditional_t<std::is_function_v<std::remove_reference_t<Write>>,
                                      std::decay_t<Write>, Write&>;

// After the first failure it calls nothing more.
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

template <class Source, class = void>
constexpr bool counts_cycles = false;
template <class Source>
inline constexpr bool counts_cycles<Source, std::enable_if_t<Source::counts_cycles>> = true;

// A tick is shown as 1 ns if the clock says 0.
inline std::uint64_t usable_ticks_per_second() noexcept {
  const std::uint64_t rate = shared_state.clock().ticks_per_second();
  return rate != 0 ? rate : ns_per_second;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
