#!/usr/bin/env bash
# In a host that does not use layerprof, a plugin's rows outlast it in one that has not run yet.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

cat >records.cpp <<'CPP'
#include <layerprof/scope.hpp>
extern "C" int run() { PROFILE_SCOPE("gone"); return 0; }
CPP
cat >reads.cpp <<'CPP'
#include <layerprof/layerprof.hpp>
extern "C" int run() { return layerprof::snapshot().empty() ? 1 : 0; }
CPP
cat >host.cpp <<'CPP'
#include <dlfcn.h>
int run(void* plugin) { return reinterpret_cast<int (*)()>(dlsym(plugin, "run"))(); }
int main() {
  void* records = dlopen("./records.so", RTLD_NOW);
  run(records);
  void* reads = dlopen("./reads.so", RTLD_NOW);
  dlclose(records);
  return dlopen("./records.so", RTLD_NOW | RTLD_NOLOAD) != nullptr ? 2 : run(reads);
}
CPP
"$compiler" -std=c++17 -I"$root/include" -O2 -flto -fPIC -shared -Wl,--gc-sections records.cpp -o records.so
"$compiler" -std=c++17 -I"$root/include" -fPIC -shared reads.cpp -o reads.so
"$compiler" host.cpp -ldl -o host
./host || fail "status $?: 1 means that the rows were lost, 2 that the plugin stayed loaded"
