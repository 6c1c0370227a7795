// Calls through two linked libraries and the plugins in its arguments, and prints what it recorded.
#include <layerprof/layerprof.hpp>

#include <dlfcn.h>

#include "link.hpp"

extern "C" unsigned archive(const Link* rest);
extern "C" unsigned shared(const Link* rest);

int main(int argc, char** argv) {
  for (int load = 0; load < 3; ++load) {
    std::vector<void*> plugins;
    std::vector<Link> chain{{archive}, {shared}};
    for (int i = 1; i < argc; ++i) {
      plugins.push_back(
          ::dlopen(("./" + std::string(argv[i]) + ".so").c_str(), RTLD_NOW | RTLD_LOCAL));
      chain.push_back({reinterpret_cast<decltype(Link::enter)>(::dlsym(plugins.back(), argv[i]))});
    }
    for (const Link& link : chain) link.enter(nullptr);
    chain.push_back({});
    std::printf("depth %u\n", chain[0].enter(&chain[1]));
    for (void* plugin : plugins) ::dlclose(plugin);
  }
  for (const layerprof::Row& row : layerprof::rows(layerprof::snapshot())) {
    std::printf("%s: %ju calls, %ju MACs\n", row.path.c_str(), std::uintmax_t{row.calls},
                std::uintmax_t{row.cost.macs.value()});
  }
}
