// Writes files so that a failure harms neither an earlier file nor the program.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string>

#include "layerprof/os/clock.hpp"
#include "layerprof/os/system.hpp"

#if LAYERPROF_POSIX
#include <sys/stat.h>

#include <csignal>
#endif

LAYERPROF_INTERNAL_BEGIN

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
    // A signal that the host had blocked already is left for the host to collect.
    if (sigismember(&signals, number) != 1 || sigismember(&previous_, number) == 1) return;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    ::sigwait(&signals, &number);
  }

  sigset_t previous_{};
#endif
};

// Returns false on an error, which is then in errno. Nothing stays buffered, so a forked child
// cannot write it a second time.
inline bool write_to_stream(std::FILE* stream, Text text) noexcept {
  [[maybe_unused]] const CancellationHeld cancellation;
  [[maybe_unused]] const WriteSignalsHeld signals;
#if LAYERPROF_POSIX
  // fwrite would give up when a signal handler returns or a non-blocking pipe is full.
  if (const int file = ::fileno(stream); file >= 0) {
    ::flockfile(stream);
    static_cast<void>(std::fflush(stream));  // the host's own text comes first
    while (text.size != 0) {
      const ssize_t size = ::write(file, text.data, text.size);
      if (size > 0) {
        text = {text.data + size, text.size - static_cast<std::size_t>(size)};
      } else if (size < 0 && (errno == EINTR || errno == EAGAIN)) {
        pause_briefly();
      } else {
        break;
      }
    }
    ::funlockfile(stream);
    return text.size == 0;
  }
#endif
  return std::fwrite(text.data, 1, text.size, stream) == text.size && std::fflush(stream) == 0;
}

#if LAYERPROF_POSIX
inline bool writes_to(std::FILE* stream, const struct stat& file) noexcept {
  struct stat opened {};
  return ::fstat(::fileno(stream), &opened) == 0 && opened.st_dev == file.st_dev &&
         opened.st_ino == file.st_ino;
}
#endif

// Whether the path is a pipe, a device or a standard stream. No sibling file can be made beside
// those.
inline bool is_channel([[maybe_unused]] const std::string& path) noexcept {
#if LAYERPROF_POSIX
  struct stat file {};
  return ::stat(path.c_str(), &file) == 0 &&
         (!S_ISREG(file.st_mode) || writes_to(stdout, file) || writes_to(stderr, file));
#elif LAYERPROF_WINDOWS
  return is_word(text_of(path), "NUL") || is_word(text_of(path), "CON") ||
         path.rfind("\\\\.\\", 0) == 0;
#else
  return false;
#endif
}

// Makes the path absolute, so that it names the same file after the program changes directory.
inline std::string absolute_path(const std::string& path) {
#if LAYERPROF_POSIX
  char folder[4096];
  if (!path.empty() && path[0] != '/' && ::getcwd(folder, sizeof folder) != nullptr)
    return folder + ('/' + path);
#elif LAYERPROF_WINDOWS
  wchar_t whole[4096];
  if (!path.empty() && !is_channel(path) &&
      ::_wfullpath(whole, to_utf16(path).c_str(), 4096) != nullptr)
    return to_utf8(whole);
#endif
  return path;
}

enum class WriteMode {
  replace_when_done,  // through a temporary file, so that an earlier one stays whole until then
  in_place,           // so that what was written outlives a crash
};

// A file being written. After the first error it ignores writes, and error() gives that errno.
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
    if (!temporary_.empty()) remove_file(temporary_);
  }

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(Text text) noexcept {
    if (error_ == 0 && stream_ != nullptr && !write_to_stream(stream_, text)) fail();
  }

  // Writes text that the next write will overwrite. It is skipped where seeking is impossible, as
  // in a pipe.
  void write_for_now(Text text) noexcept {
    if (error_ != 0 || stream_ == nullptr || !can_seek_) return;
    write(text);
#if LAYERPROF_POSIX
    if (error_ == 0 && ::lseek(::fileno(stream_), -static_cast<off_t>(text.size), SEEK_CUR) < 0)
      fail();
#else
    if (error_ == 0 && std::fseek(stream_, -static_cast<long>(text.size), SEEK_CUR) != 0) fail();
#endif
  }

  void finish() {
    close();
    if (error_ != 0 || temporary_.empty()) return;
    if (!rename_file(temporary_, target_)) return fail();
    temporary_.clear();
  }

  int error() const noexcept { return error_; }

 private:
  void fail() noexcept {
    if (error_ == 0) error_ = errno != 0 ? errno : EIO;
  }

  void close() noexcept {
    [[maybe_unused]] const CancellationHeld held;
    if (stream_ != nullptr && stream_ != stdout && stream_ != stderr && std::fclose(stream_) != 0) {
      fail();
    }
    stream_ = nullptr;
  }

  void open_unbuffered(const std::string& path, const char* how) {
    [[maybe_unused]] const CancellationHeld held;
    do {
      stream_ = open_file(path, how);  // a FIFO waits here for its reader
    } while (stream_ == nullptr && errno == EINTR);
    if (stream_ != nullptr) static_cast<void>(std::setvbuf(stream_, nullptr, _IONBF, 0));
  }

  // The temporary file is made in the target's folder, because rename cannot cross file systems.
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
  // Resolves symbolic links, so that a save replaces the file behind a link and not the link.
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
    if (exists && (writes_to(stdout, earlier) || writes_to(stderr, earlier))) {
      stream_ = writes_to(stdout, earlier) ? stdout : stderr;
    } else if (mode == WriteMode::in_place || (exists && !S_ISREG(earlier.st_mode))) {
      open_unbuffered(target_, "we");
      can_seek_ = !exists || S_ISREG(earlier.st_mode);
    } else if (!exists || ::access(target_.c_str(), W_OK) == 0) {
      follow_links();
      open_temporary("wxe");
      if (exists && stream_ != nullptr) ::fchmod(::fileno(stream_), earlier.st_mode & 0777);
    }
  }
#elif LAYERPROF_WINDOWS
  // The mode letter N keeps child processes from inheriting the file.
  void open(WriteMode mode) {
    can_seek_ = !is_channel(target_);
    if (can_seek_ && is_folder(target_)) {
      errno = EISDIR;
    } else if (mode == WriteMode::in_place || !can_seek_) {
      open_unbuffered(target_, "wbN");
    } else {
      open_temporary("wbN");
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
  bool can_seek_ = false;
  int error_ = 0;
};

LAYERPROF_INTERNAL_END
