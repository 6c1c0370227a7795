#!/usr/bin/env bash
# A plugin that uses all of layerprof has none of the "unique" symbols that stop one from unloading.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

"$compiler" -std=c++17 -I"$root/include" -DPLAIN=0 -fPIC -shared "$here/engine.cpp" "$here/wrapped.cpp" -o plugin.so
nm --dynamic --demangle plugin.so >symbols.txt
grep -q 'SessionRun' symbols.txt || fail "the reports are not in the plugin"
if grep ' u ' symbols.txt; then fail "these would keep it loaded"; fi
