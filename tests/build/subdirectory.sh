#!/usr/bin/env bash
# A project that adds layerprof as a subdirectory gets layerprof::layerprof and nothing else.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"
cmake=$2

cat >CMakeLists.txt <<CMAKE
cmake_minimum_required(VERSION 3.21)
project(engine CXX)
add_subdirectory("$root" layerprof)
add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE layerprof::layerprof)
CMAKE
printf '#include <layerprof/scope.hpp>\nint main() { PROFILE_FUNCTION(); }\n' >engine.cpp
"$cmake" -S . -B build -DCMAKE_CXX_COMPILER="$compiler"
"$cmake" --build build
build/engine
[[ ! -d build/layerprof/examples && ! -d build/layerprof/tests ]] || fail "it builds more than that"
