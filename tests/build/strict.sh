#!/usr/bin/env bash
# The macros nest under strict warnings in each standard, and leave a host's own macros alone.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

compile() { "$compiler" -I"$root/include" "${strict[@]}" -fsyntax-only "$@"; }

# Those of <windows.h> that are plain words. They follow the standard headers, which would undefine
# the first two.
{
  grep -rhoE '^#include <[a-z_]+>' "$root/include" "$here/engine.cpp" | sort -u
  echo '#define min(a, b) ((a) < (b) ? (a) : (b))'
  echo '#define max(a, b) ((a) > (b) ? (a) : (b))'
  printf '#define %s @\n' near far small interface IN OUT ERROR DELETE OPTIONAL
} >windows_macros.h

compile -std=c++17 -fno-exceptions -fno-rtti -include windows_macros.h "$here/engine.cpp"
compile -std=c++20 "$here/engine.cpp"
compile -std=c++2b "$here/engine.cpp"
for standard in 17 20 2b; do
  compile -std=c++$standard -DPLAIN=0 "$here/wrapped.cpp"
done

cat >host.cpp <<'CPP'
#define PROFILE_SCOPE(name) 42
#include <layerprof/scope.hpp>
static_assert(PROFILE_SCOPE("theirs") == 42);
#define TWO_ON_A_LINE LAYERPROF_SCOPE("a"); LAYERPROF_SCOPE("b")
void layer() {
  TWO_ON_A_LINE;
  { LAYERPROF_SCOPE("nested"); }
}
#if defined(PROFILE_STEP) != LAYERPROF_SHORT_MACROS
#error "the other aliases do not follow the switch"
#endif
CPP
compile -std=c++17 host.cpp 2>messages.txt || fail "$(cat messages.txt)"
grep -q 'PROFILE_SCOPE is already defined.*LAYERPROF_SHORT_MACROS=0' messages.txt ||
  fail "no message names the switch"
compile -std=c++17 -DLAYERPROF_SHORT_MACROS=0 host.cpp 2>messages.txt
[[ ! -s messages.txt ]] || fail "the switch does not silence it: $(cat messages.txt)"
