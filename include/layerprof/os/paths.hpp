// Paths and other text from the system, which are UTF-8 here. Windows has them in UTF-16.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>

#include "layerprof/os/environment.hpp"
#include "layerprof/os/windows.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

#if LAYERPROF_WINDOWS

inline std::wstring to_utf16(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(static_cast<std::size_t>(
      layerprof_MultiByteToWideChar(utf8_code_page, 0, text.data(), size, wide.data(), size)));
  return wide;
}

inline std::string to_utf8(const std::wstring& wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(static_cast<std::size_t>(
      layerprof_WideCharToMultiByte(utf8_code_page, 0, wide.data(), static_cast<int>(wide.size()),
                                    text.data(), static_cast<int>(text.size()), nullptr, nullptr)));
  return text;
}

inline std::FILE* open_file(const std::string& path, const char* how) {
  return ::_wfopen(to_utf16(path).c_str(), to_utf16(how).c_str());
}
inline bool remove_file(const std::string& path) { return ::_wremove(to_utf16(path).c_str()) == 0; }

// Unlike rename() here, it replaces an earlier file.
inline bool rename_file(const std::string& from, const std::string& to) {
  constexpr Dword replace_existing = 1;
  if (layerprof_MoveFileExW(to_utf16(from).c_str(), to_utf16(to).c_str(), replace_existing) != 0)
    return true;
  errno = EACCES;  // its folder took the other file, so it is read-only or in use
  return false;
}

inline bool is_folder(const std::string& path) {
  constexpr Dword folder_bit = 0x10;
  const Dword attributes = layerprof_GetFileAttributesW(to_utf16(path).c_str());
  return attributes != UINT32_MAX && (attributes & folder_bit) != 0;
}

// Trimmed, and empty if it is not set.
inline std::string environment_text(const char* variable) {
  const wchar_t* value = ::_wgetenv(to_utf16(variable).c_str());
  const std::string text = value == nullptr ? std::string() : to_utf8(value);
  const Text kept = trimmed(text_of(text));
  return {kept.data, kept.size};
}

#else

inline std::FILE* open_file(const std::string& path, const char* how) noexcept {
  return std::fopen(path.c_str(), how);
}
inline bool remove_file(const std::string& path) noexcept { return std::remove(path.c_str()) == 0; }
inline bool rename_file(const std::string& from, const std::string& to) noexcept {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

// Trimmed, and empty if it is not set.
LAYERPROF_LAZY
std::string environment_text(const char* variable) {
  const Text value = environment_value(variable);
  return {value.data, value.size};
}

#endif

// As the launcher set it; empty if none did. torchrun comes first, as it can run inside the others.
LAYERPROF_LAZY
std::string process_rank() {
  for (const char* variable :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    std::string rank = environment_text(variable);
    if (!rank.empty() && rank.find_first_not_of("0123456789") == std::string::npos) return rank;
  }
  return {};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
