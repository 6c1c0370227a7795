#!/usr/bin/env bash
# The demo builds and runs outside the checkout, with layerprof got in one way. The arguments are the
# compiler, CMake, and the way. Most ways then build a small program in the compiled mode.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"
cmake=$2
way=$3
export CXX=$compiler

# Whatever tried to fetch a dependency would run this first.
mkdir tripwire
printf '#!/bin/sh\ntouch "%s/fetched"\n' "$work" >tripwire/micromamba
chmod +x tripwire/micromamba
export PATH=$work/tripwire:$PATH

mkdir engine
cp "$root"/examples/{simpleconv3.cpp,kernels.hpp} "$root"/tests/consumer/* engine/

copy_source_to() {
  mkdir -p "$1"
  tar -C "$root" --exclude=node_modules -c CMakeLists.txt CMakePresets.json LICENSE examples include tests tools |
    tar -C "$1" -x
}

# Neither the source nor the first prefix is left for anything to refer to.
install_and_move() {
  copy_source_to source
  "$cmake" -S source -B source/build
  "$cmake" --install source/build --prefix first_prefix
  mv first_prefix moved
  rm -rf source
}

build_with_cmake() {
  "$cmake" -S engine -B build "$@"
  "$cmake" --build build
  "$cmake" --install build --prefix installed
  [[ $(find build -name '*.o') == *simpleconv3.cpp.o && $(find build -name '*.o' | wc -l) == 1 ]] ||
    fail "it builds more than the engine: $(find build -name '*.o')"
  [[ $(find installed -type f) == installed/bin/engine ]] || fail "it installs more than the engine"
  grep -q 'Total Tests: 0' <("${cmake%cmake}ctest" --test-dir build -N) || fail "it has gained our tests"
  cp installed/bin/engine demo
}

check_compiled_engine() {
  "$1" 2>compiled.txt
  grep -q '220 parameters, 200 MACs a step' compiled.txt || fail "no report in: $(cat compiled.txt)"
}

link_compiled_target() {
  "$cmake" --build build --target compiled_engine
  check_compiled_engine build/compiled_engine
}

case $way in
  single_header)
    mkdir engine/layerprof
    cp "$root/single_include/layerprof/layerprof.hpp" engine/layerprof/
    "$compiler" -std=c++17 "${strict[@]}" -Iengine engine/simpleconv3.cpp -o demo
    printf '#define LAYERPROF_IMPLEMENTATION\n#include <layerprof/layerprof.hpp>\n' >implementation.cpp
    "$compiler" -std=c++17 "${strict[@]}" -DLAYERPROF_COMPILED=1 -Iengine implementation.cpp \
      engine/{compiled_engine,layers}.cpp -o compiled_engine
    check_compiled_engine ./compiled_engine
    ;;
  find_package)
    install_and_move
    build_with_cmake -DWAY=find_package -DCMAKE_PREFIX_PATH="$work/moved"
    link_compiled_target
    ;;
  archive)
    copy_source_to source
    (cd source && "$cmake" --workflow --preset archive)
    tar -xf source/build/archive/layerprof-*.tar.gz
    rm -rf source
    build_with_cmake -DWAY=find_package -DCMAKE_PREFIX_PATH="$(echo "$work"/layerprof-*)"
    ;;
  fetch_content)
    require git
    copy_source_to source
    git -C source init --quiet --initial-branch main
    git -C source add .
    git -C source -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet --message copy
    build_with_cmake -DWAY=fetch_content -Dlayerprof_url="file://$work/source"
    link_compiled_target
    ;;
  subdirectory)
    copy_source_to engine/third_party/layerprof
    build_with_cmake -DWAY=subdirectory
    link_compiled_target
    "$cmake" -S engine -B build -DCOMPILED=ON # as the README has it
    "$cmake" --build build
    build/engine 2>compiled.txt
    grep -q '1,608,722 parameters' compiled.txt || fail "no report in: $(cat compiled.txt)"
    ;;
  pkg_config)
    require pkg-config
    install_and_move
    read -ra flags < <(PKG_CONFIG_PATH=$work/moved/share/pkgconfig pkg-config --cflags --libs 'layerprof >= 1.0')
    "$compiler" -std=c++17 engine/simpleconv3.cpp "${flags[@]}" -o demo
    ;;
  *) fail "there is no way called $way" ;;
esac

[[ ! -e fetched ]] || fail "it fetched a dependency"
./demo 2>report.txt
grep -q '1,608,722 parameters, 2,338,084 MACs a step' report.txt || fail "no report in: $(cat report.txt)"
