#!/usr/bin/env bash
# The single header, copied alone, builds a program that reports. The second argument is where
# Boost.PFR is.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

mkdir layerprof
cp "$root/single_include/layerprof/layerprof.hpp" layerprof/
"$compiler" -std=c++17 -I. "${strict[@]}" "$root/examples/quick_start.cpp" -o quick_start
./quick_start 2>report.txt
grep -q 'infer: 100 steps' report.txt || fail "no report in: $(cat report.txt)"
cp "$root/single_include/layerprof/layerprof.h" layerprof/
"$compiler" -std=c++17 -I. "${strict[@]}" -fsyntax-only "$root/examples/c/layerprof.cpp"
"$compiler" -std=c++20 -I. -idirafter "$2" "${strict[@]}" -fsyntax-only "$root/examples/reflected.cpp"
