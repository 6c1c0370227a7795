#!/usr/bin/env bash
# R12: the macros nest under strict warnings, and leave a host's own macros alone.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

compile() { "$compiler" -I"$root/include" "${strict[@]}" -fsyntax-only "$@"; }

compile -std=c++17 -fno-exceptions -fno-rtti "$here/engine.cpp"
compile -std=c++20 "$here/engine.cpp"
compile -std=c++17 -DPLAIN=0 "$here/wrapped.cpp"
compile -std=c++20 -DPLAIN=0 "$here/wrapped.cpp"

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
