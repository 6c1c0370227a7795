#!/usr/bin/env bash
# Instrumented functions join the tree under their names, whatever becomes of their exit hooks.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

compile() { "$compiler" -std=c++17 -I"$root/include" "${strict[@]}" "$@"; }

cat >main.cpp <<'CPP'
#include <layerprof/layerprof.hpp>
PROFILE_ALL_FUNCTIONS();
void run_functions();
int main() {
  run_functions();
  layerprof::TableOptions options;
  options.depth = 4;
  for (const auto& row : layerprof::rows(layerprof::snapshot(), options))
    std::printf("%s %d\n", row.path.c_str(), static_cast<int>(row.calls));
  std::fputs(layerprof::table(layerprof::snapshot(), options).c_str(), stderr);
}
CPP
compile -c main.cpp

cat >expected.txt <<'TEXT'
run_functions 1
run_functions/is_static 1
run_functions/sorts 1
run_functions/sorts/annotated 1
run_functions/sorts/annotated/leaf 1
run_functions/catches 2
run_functions/catches/passes_it_on 3
run_functions/catches/passes_it_on/thrower 3
run_functions/catches/has_a_large_frame 6
run_functions/catches/guarded 3
run_functions/catches/guarded/passes_it_on 3
run_functions/lands 1
run_functions/lands/jumps 3
run_functions/lands/has_a_large_frame 3
run_functions/recovers 1
run_functions/recurse 1
run_functions/recurse/recurse 1
run_functions/recurse/recurse/recurse 1
run_functions/leaf 1
is_static 1
TEXT

# With no exclude list, so that the filter at run time has all the work.
flag=-finstrument-functions
[[ $compiler != clang* ]] || flag+=-after-inlining
for optimisation in -O0 -O2; do
  compile $optimisation $flag "$here/functions.cpp" main.o -pthread -o program
  ./program 2>table.txt | grep -vE 'rows hidden|recovers\(\)/' | sed -E 's/\(anonymous namespace\):://g; s/\([a-z]*\)//g' >found.txt
  diff expected.txt found.txt || fail "the tree is wrong at $optimisation"
  ! grep -E 'misuse|interrupted' table.txt || fail "the report blames the program at $optimisation"
done

# The program recurses 600 deep, which is past the default limit on depth.
deep_calls() { LAYERPROF_VIEW=flat LAYERPROF_FORMAT=csv LAYERPROF_COLUMNS=calls ./session 2>&1 | grep 'recurse('; }
cat >session.cpp <<'CPP'
#include <layerprof/layerprof.hpp>
PROFILE_ALL_FUNCTIONS();
void run_functions();
int main() {
  PROFILE_SESSION();
  run_functions();
}
CPP
compile -c session.cpp
compile -O2 $flag "$here/functions.cpp" session.o -pthread -o session
[[ $(deep_calls) == *,511 ]] || fail "functions do not stop at the limit on depth"
[[ $(LAYERPROF_MAX_DEPTH=2000 deep_calls) == *,600 ]] || fail "functions do not follow LAYERPROF_MAX_DEPTH"

strip program
./program 2>/dev/null | grep -q '^0x[0-9a-f]*/0x[0-9a-f]* 1$' || fail "a stripped program gives no addresses"
