// A host that does not use layerprof. Each of its two plugins has `calls()`, which records a call
// and says how many the profile has.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "../support/resident_memory.hpp"

namespace {

using Calls = long (*)();

void* load(const char* path, int flags = 0) {
  return ::dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
}
Calls calls_of(void* plugin) { return reinterpret_cast<Calls>(::dlsym(plugin, "calls")); }

// The second plugin has not yet run when the first is unloaded.
bool rows_outlast_a_plugin() {
  void* first = load("./first.so");
  calls_of(first)();
  void* second = load("./second.so");
  ::dlclose(first);
  return load("./first.so", RTLD_NOLOAD) == nullptr && calls_of(second)() == 2;
}

bool first_uses_at_once_share_a_profile() {
  const Calls first = calls_of(load("./first.so"));
  const Calls second = calls_of(load("./second.so"));
  std::atomic<int> ready{0};
  const auto use = [&ready](Calls calls) {
    for (++ready; ready < 2;) {
    }
    calls();
  };
  std::thread other(use, second);
  use(first);
  other.join();
  return first() == 3 && second() == 4;
}

bool reloads_take_no_memory() {
  long before_kib = 0;
  for (long reload = 1; reload <= 200; ++reload) {
    void* plugin = load("./first.so");
    if (calls_of(plugin)() != reload) return false;
    ::dlclose(plugin);
    if (reload == 10) before_kib = test::resident_kib();
  }
  return test::resident_kib() - before_kib < 512;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view check = argv[1];
  const bool holds = check == "unload"    ? rows_outlast_a_plugin()
                     : check == "at_once" ? first_uses_at_once_share_a_profile()
                                          : reloads_take_no_memory();
  return holds ? EXIT_SUCCESS : EXIT_FAILURE;
}
