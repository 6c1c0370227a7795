#include <dlfcn.h>
#include <doctest/doctest.h>
#include <sys/wait.h>

#include <cstdlib>

#include "support/process.hpp"

namespace test {

std::string program(const std::string& path) { return " " EMULATOR " '" + path + "' "; }

Outcome run(const std::string& command) {
  const Scratch scratch;
  const std::string script = "unset NO_COLOR $(env | grep -o '^LAYERPROF_[A-Z_]*'); (" + command +
                             ") >'" + scratch / "out" + "' 2>'" + scratch / "err" + "'";
  const int status = std::system(script.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(scratch / "out"),
          read_file(scratch / "err")};
}

void* load_plugin(const std::string& path) {
  void* plugin = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  REQUIRE_MESSAGE(plugin != nullptr, ::dlerror());
  return plugin;
}
void* find_in_plugin(void* plugin, const char* name) { return ::dlsym(plugin, name); }
void unload_plugin(void* plugin) { ::dlclose(plugin); }
bool is_loaded(const std::string& path) {
  return ::dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

}  // namespace test
