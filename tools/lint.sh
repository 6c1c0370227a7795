#!/usr/bin/env bash
# Checks formatting, shell scripts and the single header, then runs clang-tidy on every source file.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.c' '*.h' ':!single_include' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources
cmake -DCHECK=ON -P tools/amalgamate.cmake

cmake --preset test -B build/lint -DLAYERPROF_BUILD_BENCHMARKS=ON -DLAYERPROF_BUILD_GPU_TESTS=ON \
  -DLAYERPROF_BUILD_GGML=ON >/dev/null
sed -i 's/-finstrument-functions-exclude-file-list=[^ ]*//' build/lint/compile_commands.json # g++'s own

# Test files are joined in batches under build/, so their configuration has to be named.
tidy() {
  # Each program has all the headers to analyse, and the default budget takes 20 s for each.
  local options=('--extra-arg='{-Xclang,-analyzer-config,-Xclang,max-nodes=15000})
  [[ $1 != "$PWD"/build/* ]] || options+=(--config-file=tests/.clang-tidy --checks=-bugprone-suspicious-include)
  clang-tidy --quiet -p build/lint "${options[@]}" "$1"
}
export -f tidy
# shellcheck disable=SC2016 # the inner shell expands it
sed -n 's/^ *"file": "\(.*\.c\(pp\|xx\)\?\)",\?$/\1/p' build/lint/compile_commands.json | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'tidy "$0"'
# CMake does not build these.
clang-tidy --quiet tests/build/{engine,functions,wrapped}.cpp tests/modules/{link,chain,bare_host}.cpp -- \
  -std=c++17 -Iinclude -DLINK=archive -DWORDS=1
firmware=(-std=c++17 -Iinclude -Iexamples/cortex_m{,/board} -DBOARD_HZ=25000000 -DLAYERPROF_BARE_METAL=1 -DSAVE_PROFILE=0
  -DCLOCK=DwtClock -DUSES=table --target=armv7em-none-eabi -fno-exceptions)
while read -r folder; do firmware+=(-isystem "$folder"); done < <(
  arm-none-eabi-g++ -E -v -xc++ /dev/null 2>&1 | sed -n 's|^ \(/.*arm-none-eabi/include.*\)$|\1|p' | grep -v ' ')
clang-tidy --quiet examples/cortex_m/{main,board/board}.cpp tests/cortex_m/{c,timing}_test.cpp \
  tests/benchmarks/footprint.cpp -- "${firmware[@]}"
