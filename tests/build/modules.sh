#!/usr/bin/env bash
# Scopes nest through modules however they are built, loaded and reloaded, unless their layerprof
# differs. The first argument is clang++, and the second g++.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"
gcc=$2
sources=$root/tests/modules

# link NAME WORDS COMPILER FLAGS...
link() {
  "${@:3}" -std=c++17 -I"$root/include" -DLINK="$1" -DWORDS="$2" -fPIC "$sources/link.cpp"
}
plugin() { link "$@" -shared -o "$1.so"; }

# edited_copy NAME SED_SCRIPT: of the single header, to be found first.
edited_copy() {
  mkdir -p "$1/layerprof"
  sed -e "$2" "$root/single_include/layerprof/layerprof.hpp" >"$1/layerprof/scope.hpp"
}
edited_copy version 's/\(define LAYERPROF_VERSION_PATCH\) .*/\1 99/'
edited_copy source 's/\(define LAYERPROF_SOURCE_DIGEST\) .*/\1 _0/'
echo '{ global: script; local: *; };' >exports.map

link archive 4 "$gcc" -c -o archive.o
ar rcs libarchive.a archive.o
plugin shared 1 "$gcc"
plugin hidden 1 "$gcc" -O2 -fvisibility=hidden -Wl,-Bsymbolic -s
plugin script 1 "$gcc" -ffunction-sections -fdata-sections -Wl,--gc-sections,--version-script=exports.map
plugin lto 1 "$gcc" -O2 -flto -Wl,--gc-sections
plugin clang 1 "$compiler" -O2
plugin totals 1 "$gcc" -DLAYERPROF_PERCENTILES=0
plugin version 1 "$gcc" -Iversion
plugin source 1 "$gcc" -Isource
"$gcc" -std=c++17 -I"$root/include" "${strict[@]}" -rdynamic "$sources/chain.cpp" libarchive.a ./shared.so -ldl -o chain

expect() { grep -qxF "$1" output.txt || fail "no line \"$1\" in: $(cat output.txt)"; }

./chain hidden script lto clang >output.txt
expect 'depth 6'
expect 'archive/shared/hidden/script/lto/clang: 3 calls, 3 MACs'
expect 'op: 18 calls, 27 MACs'

for stranger in totals version source; do
  ./chain hidden $stranger >output.txt
  expect 'depth 1'
  expect 'op: 9 calls, 18 MACs'
  if grep $stranger output.txt; then fail "$stranger shares the collector"; fi
done
