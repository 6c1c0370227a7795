#!/usr/bin/env bash
# The compiled mode, without tables. The arguments are a compiler, the folder of the
# headers, and the command.
set -euo pipefail
compile=("$1" -std=c++17 -pthread -I"$2" -DLAYERPROF_COMPILED=1)
layerprof=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
set -x

cat >engine.cpp <<'CPP'
#include <layerprof/layerprof.hpp>
int main() {
  PROFILE_SESSION();
  PROFILE_SCOPE("dense", layerprof::op::Gemm{2, 3, 4});
}
CPP
printf '#define LAYERPROF_IMPLEMENTATION\n#include <layerprof/layerprof.hpp>\n' >implementation.cpp

"${compile[@]}" -DLAYERPROF_TABLES=0 engine.cpp implementation.cpp -o engine
LAYERPROF_OUT=run.json ./engine >output.txt 2>&1
if grep dense output.txt; then exit 1; fi
"$layerprof" report run.json --format csv --columns macs | grep 'dense.*,24'
