// Writes files so that a failure harms neither an earlier file nor the program.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string>

#include "layerprof/platform/counters.hpp"
#include "layerprof/platform/system.hpp"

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

  // The next write goes over it. It is left out where there is no going back, as in a pipe.
  void write_for_now(Text text) noexcept {
    if (error_ != 0 || stream_ == nullptr || !can_go_back_) return;
    write(text);
    if (error_ == 0 && std::fseek(stream_, -static_cast<long>(text.size), SEEK_CUR) != 0) fail();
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
      can_go_back_ = !exists || S_ISREG(earlier.st_mode);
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
  bool can_go_back_ = false;
  int error_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
