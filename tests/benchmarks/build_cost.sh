#!/usr/bin/env bash
# What layerprof adds to a build: compile time against <cstdio>'s, and code for each call site.
set -euo pipefail
compiler=$1
include=$(cd "$(dirname "$0")/../../include" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

echo '#include <cstdio>' >cstdio.cpp
echo '#include <layerprof/scope.hpp>' >scope.hpp.cpp
echo '#include <layerprof/layerprof.hpp>' >layerprof.hpp.cpp
printf '#include <layerprof/scope.hpp>\nvoid f() { PROFILE_SCOPE("a"); }\n' >one_scope.cpp
printf '#include <layerprof/layerprof.hpp>\nint main() { PROFILE_SESSION(); }\n' >session.cpp

# compile_times STANDARD ROUNDS FILE...: the least time of each, interleaved with <cstdio>.
compile_times() {
  local -A least_us=()
  local round file start us
  for ((round = 0; round < $2; ++round)); do
    for file in cstdio "${@:3}"; do
      start=${EPOCHREALTIME/[.,]/}
      "$compiler" -std="$1" -O2 -I"$include" -c "$file.cpp" -o out.o
      us=$((${EPOCHREALTIME/[.,]/} - start))
      if ((us < ${least_us[$file]:-us + 1})); then least_us[$file]=$us; fi
    done
  done
  for file in "${@:3}"; do
    awk -v name="$file, $1" -v us="${least_us[$file]}" -v floor="${least_us[cstdio]}" \
      'BEGIN { printf "%-52s %8.0f %8.1f\n", name, us / 1000, us / floor }'
  done
}

printf '\n%-52s %8s %8s\n' 'Compile time (targets in C++17: 5 and 20)' ms 'x cstdio'
compile_times c++17 25 scope.hpp layerprof.hpp
compile_times c++20 10 scope.hpp layerprof.hpp
compile_times c++17 3 one_scope session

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

printf '\n%-52s %8s\n' 'Code for each site (target: 160)' bytes
for arguments in '' ', layerprof::op::Gemm{m, n, k}'; do
  printf '%-52s %8d\n' "SCOPE(name$arguments)" \
    $(($(bytes_a_site "$arguments") - $(bytes_a_site "$arguments" -DLAYERPROF_ENABLED=0)))
done
