#!/usr/bin/env bash
# What layerprof adds to a build: compile time and code in each mode, and code for each call site.
# The arguments are the compiler and, to compare with it, another release's folder of headers.
set -euo pipefail
compiler=$1
other_include=${2:+$(realpath "$2")}
include=$(cd "$(dirname "$0")/../../include" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

echo '#include <layerprof/scope.hpp>' >scope.hpp.cpp
echo '#include <layerprof/layerprof.hpp>' >layerprof.hpp.cpp
printf '#include <layerprof/scope.hpp>\nvoid work();\nvoid f() { PROFILE_SCOPE("a"); work(); }\n' >one_scope.cpp
printf '#include <layerprof/layerprof.hpp>\nint main() { PROFILE_SESSION(); }\n' >session.cpp
cat >eight_ops.cpp <<'CPP'
#include <layerprof/scope.hpp>
using namespace layerprof;
void work();
void gemm(int m, int n, int k) { PROFILE_SCOPE("gemm", op::Gemm{m, n, k}); work(); }
void conv(int c, Shape x) { PROFILE_SCOPE("conv", op::Conv2d{c, c, 3, 2}, x); work(); }
void dense(const char* name, int c, Shape x) { PROFILE_SCOPE(name, op::Linear{c, c, false}, x); work(); }
void relu(int i, Shape x) { PROFILE_SCOPE(indexed("relu", i), op::ReLU{}, x); work(); }
void norm(int c, Shape x) { PROFILE_SCOPE("bn", op::BatchNorm{c}, x); work(); }
void softmax(Shape x) { PROFILE_SCOPE("sm", op::Softmax{}, x); work(); }
void add(Shape x) { PROFILE_SCOPE("add", op::Add{}, x, x); work(); }
void pool(Shape x) { PROFILE_SCOPE("pool", op::MaxPool2d{2}, x); work(); }
CPP

declare -A least_us code_kb
# measure KEY FILE FLAGS...: keeps the least time, and the size of the code and its constants.
measure() {
  local start=${EPOCHREALTIME/[.,]/} us
  "$compiler" -std=c++17 -O2 "${@:3}" -c "$2.cpp" -o out.o
  us=$((${EPOCHREALTIME/[.,]/} - start))
  if ((us < ${least_us[$1]:-us + 1})); then least_us[$1]=$us; fi
  code_kb[$1]=$(size out.o | awk 'NR == 2 { print int($1 / 1000) }')
}

# compare FILE ROUNDS: the modes take turns.
compare() {
  local round mode
  least_us=()
  for ((round = 0; round < $2; ++round)); do
    [[ -z $other_include ]] || measure other "$1" -I"$other_include"
    measure default "$1" -I"$include"
    measure compiled "$1" -I"$include" -DLAYERPROF_COMPILED=1
    [[ $1 != session ]] || measure no_tables "$1" -I"$include" -DLAYERPROF_TABLES=0
  done
  for mode in other default compiled no_tables; do
    [[ -n ${least_us[$mode]:-} ]] || continue
    awk -v name="$1, $mode" -v us="${least_us[$mode]}" -v first="${least_us[other]:-${least_us[default]}}" \
      -v kb="${code_kb[$mode]}" 'BEGIN { printf "%-43s %8.0f %8.2f %8d\n", name, us / 1000, us / first, kb }'
  done
}

printf '\n%-43s %8s %8s %8s\n' 'Compiling at -O2' ms ratio KB
for file in scope.hpp layerprof.hpp one_scope eight_ops; do compare $file 7; done
compare session 3

# code_bytes SITES ARGUMENTS: of so many functions, each with one scope.
code_bytes() {
  {
    printf '#include <layerprof/scope.hpp>\nvoid work(int, int, int);\n'
    for ((site = 0; site < $1; ++site)); do
      echo "void layer$site(int m, int n, int k) { PROFILE_SCOPE(\"layer$site\"$2); work(m, n, k); work(k, n, $site); }"
    done
  } >sites.cpp
  "$compiler" -std=c++17 -O2 -I"$include" "${@:3}" -c sites.cpp -o out.o
  size -A out.o | awk '/^\.text/ { sum += $2 } END { print sum }'
}

bytes_a_site() { echo $((($(code_bytes 128 "$@") - $(code_bytes 64 "$@")) / 64)); }

printf '\n%-52s %8s\n' 'Code for each site' bytes
for arguments in '' ', layerprof::op::Gemm{m, n, k}'; do
  printf '%-52s %8d\n' "SCOPE(name$arguments)" \
    $(($(bytes_a_site "$arguments") - $(bytes_a_site "$arguments" -DLAYERPROF_ENABLED=0)))
done
