#!/usr/bin/env bash
# With profiling off, and above the chosen level, the object code is that of the source without the
# macros.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

# code_of SED_SCRIPT FLAGS...: the machine code and data of engine.cpp after that edit.
code_of() {
  sed -e "$1" "$here/engine.cpp" >engine.cpp
  "$compiler" -std=c++17 -I"$root/include" "${strict[@]}" "${@:2}" -c engine.cpp -o engine.o
  objdump --disassemble --reloc --full-contents engine.o
}

for optimisation in -O2 -Os; do
  code_of '' $optimisation -DLAYERPROF_ENABLED=0 >with.txt
  code_of 's/.*PROFILE_.*//' $optimisation -DLAYERPROF_ENABLED=0 >without.txt
  cmp with.txt without.txt || fail "the macros leave code behind at $optimisation"
done

# Only the two kernels, whose macros are all above level 1.
kernels='/^PROFILE_/d; /^float forward/,/^}/d'
code_of "$kernels" -O2 -DLAYERPROF_LEVEL=1 >level_1.txt
code_of "$kernels; s/.*inner$//" -O2 >without.txt
cmp level_1.txt without.txt || fail "a level that is dropped leaves code behind"
code_of "$kernels" -O2 -DLAYERPROF_LEVEL=2 >level_2.txt
! cmp -s level_2.txt without.txt || fail "the comparison sees no difference even with scopes on"

# wrapped.cpp has each wrapped call beside the plain one.
for optimisation in -O2 -Os; do
  for plain in 0 1; do
    "$compiler" -std=c++17 -I"$root/include" "${strict[@]}" $optimisation -DLAYERPROF_ENABLED=0 \
      -DPLAIN=$plain -c "$here/wrapped.cpp" -o wrapped.o
    objdump --disassemble --reloc wrapped.o >"wrapped_$plain.txt"
  done
  diff wrapped_0.txt wrapped_1.txt || fail "a wrapped call is not the plain one at $optimisation"
done

# With profiling on, a cost of constants is a constant.
cat >folded.cpp <<'CPP'
#include <layerprof/scope.hpp>
using namespace layerprof;
const Cost cost = cost_of(op::Conv2d{3, 12, 3, 2}, Shape{1, 3, 48, 48});
unsigned long macs() { return cost.macs.value(); }
CPP
"$compiler" -std=c++17 -I"$root/include" -O2 -S folded.cpp -o folded.s
grep -q 171396 folded.s || fail "a constant cost is not folded"

cat >unused.cpp <<'CPP'
#include <layerprof/layerprof.hpp>
void layer(const char* name, int size) {
  const int squared = size * size;
  const layerprof::SessionOptions options;
  PROFILE_SESSION(options);
  PROFILE_SCOPE(name, layerprof::Cost{squared});
}
CPP
"$compiler" -std=c++17 -I"$root/include" "${strict[@]}" -DLAYERPROF_ENABLED=0 -fsyntax-only unused.cpp
