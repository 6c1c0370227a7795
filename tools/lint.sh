#!/usr/bin/env bash
# Checks formatting, shell scripts and the single header, then runs clang-tidy on every source file.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.c' '*.h' ':!single_include' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources
cmake -DCHECK=ON -P tools/amalgamate.cmake

cmake --preset test -B build/lint -DLAYERPROF_BUILD_BENCHMARKS=ON -DLAYERPROF_BUILD_GPU_TESTS=ON \
  -DLAYERPROF_BUILD_GGML=ON >/dev/null
git ls-files -z '*.cpp' ':!tests/build' | xargs -0 -n 1 -P "$(nproc)" clang-tidy --quiet -p build/lint
# CMake does not build these.
clang-tidy --quiet tests/build/{engine,wrapped}.cpp -- -std=c++17 -Iinclude
clang-tidy --quiet tests/build/firmware.cpp -- -std=c++17 -Iinclude -D__ARM_ARCH_PROFILE="'M'"
