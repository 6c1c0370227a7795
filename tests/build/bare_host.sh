#!/usr/bin/env bash
# Plugins share one profile in a host that does not use layerprof.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

cat >plugin.cpp <<'CPP'
#include <layerprof/layerprof.hpp>
extern "C" __attribute__((visibility("default"))) long calls() {
  { PROFILE_SCOPE("layer"); }
  long count = 0;
  const layerprof::Profile profile = layerprof::snapshot();
  for (const auto& track : layerprof::detail::ProfileAccess::data(profile).tracks) {
    if (track.paths[0].name == "layer") count += track.events.size();
  }
  return count;
}
CPP
"$compiler" -std=c++17 -I"$root/include" -fvisibility=hidden -fPIC -shared plugin.cpp -o first.so
cp first.so second.so
"$compiler" -std=c++17 "${strict[@]}" "$root/tests/modules/bare_host.cpp" -ldl -pthread -o host

./host unload || fail "a plugin stayed loaded, or its rows went with it"
./host reload || fail "reloading a plugin lost its rows, or took memory"
for _ in {1..100}; do
  ./host at_once || fail "two plugins that began at once have a profile each"
done
