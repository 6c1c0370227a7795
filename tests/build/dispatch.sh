#!/usr/bin/env bash
# Engines build each kernel for its own CPU and choose one at run time. The linker keeps one copy of
# an inline function, so no function of layerprof's may have one name in two such builds. The second
# argument is the value of LAYERPROF_COMPILED.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"
[[ $(uname -m) == x86_64 ]] || exit 77
require qemu-x86_64
export LC_ALL=C

compile() { "$compiler" -std=c++17 -I"$root/include" "${strict[@]}" -DLAYERPROF_COMPILED="$compiled" -c "$@"; }
compiled=$2

# --- No function is shared.

# functions_of FLAGS...: a line for each weak function that has layerprof in its name, with its code.
functions_of() {
  compile -ffunction-sections "$@" "$here/every_op.cpp"
  nm every_op.o | awk '$2 == "W" && /9layerprof/ { print $3 }' >weak.txt
  objdump --disassemble --reloc every_op.o | awk '
    NR == FNR { is_weak[$0]; next }
    /^[0-9a-f]+ <.*>:$/ { name = substr($2, 2, length($2) - 3); next }
    /^ +[0-9a-f]+:\t|^\t/ && name in is_weak { gsub(/[ \t]+/, "_"); code[name] = code[name] $0 }
    END { for (name in code) print name, code[name] }' weak.txt - | sort
}

# At -O0 nothing is inlined by choice, so every function that can be left out of line is there.
functions_of -O0 -march=x86-64 >generic.txt
[[ $(wc -l <generic.txt) -gt 100 ]] || fail "the search finds too few functions"
for level in -O0 -O2; do
  functions_of $level -march=skylake-avx512 >avx512.txt
  # Special members that the compiler makes, and the standard library's templates, cannot be given
  # the build's name. They are harmless if both copies have the same instructions and callees.
  join generic.txt avx512.txt | awk '
    { is_ours = $1 ~ /^_ZZ?N[KRO]*9layerprof/ && $1 !~ /([CD][125]E|aSE)[^E]*$/ }
    is_ours || $2 != $3 { print $1 }' | c++filt >shared.txt
  [[ ! -s shared.txt ]] || fail "at $level, both builds define: $(cat shared.txt)"
done

# --- A program runs on CPUs that lack what its other kernels need, and has one profile.

cat >kernel.cpp <<'CPP'
#include <layerprof/scope.hpp>
void KERNEL(float* x, int n) {
  PROFILE_SCOPE(__func__, layerprof::op::Linear{n, n}, layerprof::Shape{1, n});
  PROFILE_SCOPE("gemm", layerprof::op::Gemm{1, n, n});
  for (int i = 0; i < n; ++i) x[i] *= 2;
}
CPP
cat >main.cpp <<'CPP'
#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.hpp>
void generic(float*, int), avx2(float*, int), avx512(float*, int);
int main() {
  PROFILE_SESSION();
  float x[64] = {};
  for (int i = 0; i < 1000; ++i) {
    PROFILE_STEP("step");
    generic(x, 1 + i % 64);
    if (__builtin_cpu_supports("avx2")) avx2(x, 64);
    if (__builtin_cpu_supports("avx512f")) avx512(x, 64);
  }
}
CPP
compile -DLAYERPROF_TABLES=0 -march=x86-64 main.cpp
compile -DKERNEL=avx2 -march=haswell kernel.cpp -o avx2.o

# check_on CPU KERNELS...: the profile has one track, with a row for the step and for each kernel.
check_on() {
  rm -f profile.json
  LAYERPROF_OUT=profile.json LAYERPROF_TRACE_EVENTS=0 qemu-x86_64 -cpu "$1" ./program 2>report.txt ||
    fail "$order at $level, on $1: $(cat report.txt)"
  [[ $(grep -o '"kind":"thread"' profile.json | wc -l) == 1 ]] || fail "$order at $level: not one track"
  for name in step "${@:2}"; do
    grep -qE "\"parent\":[0-9]+,\"kind\":\"[a-z]+\",\"name\":\"$name\"" profile.json ||
      fail "$order at $level, on $1: no row for $name"
  done
}

for level in -O0 -O2; do
  compile $level -DKERNEL=generic -march=x86-64 kernel.cpp -o generic.o
  compile $level -DKERNEL=avx512 -march=skylake-avx512 kernel.cpp -o avx512.o
  for order in 'avx512.o avx2.o generic.o main.o' 'main.o generic.o avx2.o avx512.o'; do
    # shellcheck disable=SC2086 # a list of files
    "$compiler" $order -pthread -o program
    check_on Nehalem generic
    check_on Haswell generic avx2
  done
done
