// As much of a POSIX shell as the tests use: [cd FOLDER &&] [NAME=value]... PROGRAM [ARGUMENT]...
#include <doctest/doctest.h>
#include <windows.h>

#include <algorithm>
#include <filesystem>
#include <layerprof/layerprof.hpp>  // after <windows.h>, which it must get along with

#include "support/process.hpp"

namespace test {
namespace {

std::wstring wide(const std::string& text) { return std::filesystem::u8path(text).wstring(); }

std::vector<std::wstring> words_of(const std::wstring& command) {
  std::vector<std::wstring> words(1);
  bool is_quoted = false;
  for (const wchar_t c : command) {
    if (c == L'\'') {
      is_quoted = !is_quoted;
    } else if (c != L' ' || is_quoted) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

HANDLE open_for_child(const std::string& path) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  return CreateFileW(wide(path).c_str(), GENERIC_WRITE, 0, &inherited, CREATE_ALWAYS, 0, nullptr);
}

std::string read_text(const std::string& path) {
  std::string text = read_file(path);
  text.erase(std::remove(text.begin(), text.end(), '\r'), text.end());
  return text;
}

}  // namespace

std::string program(const std::string& path) { return " '" + path + ".exe' "; }

Outcome run(const std::string& command) {
  std::vector<std::wstring> words = words_of(wide(command));
  std::wstring folder = L".";
  if (words.at(0) == L"cd") {
    folder = words.at(1);
    words.erase(words.begin(), words.begin() + 3);
  }
  std::wstring variables;
  std::wstring line;
  for (const std::wstring& word : words) {
    if (line.empty() && word.find(L'=') != std::wstring::npos) {
      variables += word + L'\0';
    } else {
      line += L'"' + word + L"\" ";
    }
  }
  variables += L'\0';

  const Scratch scratch;
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdOutput = open_for_child(scratch / "out");
  start.hStdError = open_for_child(scratch / "err");
  PROCESS_INFORMATION child{};
  DWORD status = 127;
  if (CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, CREATE_UNICODE_ENVIRONMENT,
                     variables.data(), folder.c_str(), &start, &child) != 0) {
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
  }
  for (HANDLE handle : {child.hProcess, child.hThread, start.hStdOutput, start.hStdError})
    CloseHandle(handle);
  return {static_cast<int>(status), read_text(scratch / "out"), read_text(scratch / "err")};
}

void* load_plugin(const std::string& path) {
  HMODULE plugin = LoadLibraryW(wide(path).c_str());
  REQUIRE_MESSAGE(plugin != nullptr, path);
  return plugin;
}
void* find_in_plugin(void* plugin, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(plugin), name));
}
void unload_plugin(void* plugin) { FreeLibrary(static_cast<HMODULE>(plugin)); }
bool is_loaded(const std::string& path) { return GetModuleHandleW(wide(path).c_str()) != nullptr; }

}  // namespace test
