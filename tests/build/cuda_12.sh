#!/usr/bin/env bash
# A plain compiler, with the headers of CUDA 12.0 in the folders given after it.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

flags=(-std=c++17 -isystem "$2" -isystem "$3" "${strict[@]}" -DLAYERPROF_CUDA=1)
compile() { "$compiler" "${flags[@]}" -I"$root/include" "$@"; }

compile -DPLAIN=0 -fno-exceptions -fno-rtti -c "$here/streams.cpp" -o on.o
grep -q 'cudaGetDriverEntryPoint$' <(nm on.o) || fail "these are not the old headers"
compile -I"$root/tests" -fsyntax-only "$root"/tests/cuda/simulator/{driver,runtime}.cpp
"$compiler" "${flags[@]}" -I"$root/single_include" -DPLAIN=0 -fsyntax-only -xc++ <(sed 's/scope.hpp/layerprof.hpp/' "$here/streams.cpp")

for plain in 0 1; do
  compile -O2 -DLAYERPROF_ENABLED=0 -DPLAIN=$plain -c "$here/streams.cpp" -o streams.o
  # clang numbers its labels for strings before it drops the unused ones.
  objdump --disassemble --reloc streams.o | sed -E 's/\.L\.str\.[0-9]+/.L.str/' >"streams_$plain.txt"
done
diff streams_0.txt streams_1.txt || fail "the CUDA macros leave code behind"
! grep -q "_GLOBAL_\|__cxx_global\|6detail" streams_0.txt || fail "the CUDA headers leave code behind"
