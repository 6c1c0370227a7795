#!/usr/bin/env bash
# No call to layerprof makes g++ take the host's code for cold, which it would compile for size.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

# cold_callers FLAGS... <STATEMENTS: of functions that each run one statement, and then a kernel.
cold_callers() {
  {
    echo '#include <layerprof/scope.hpp>'
    echo 'void kernel(); [[gnu::cold]] void rare(); extern char memory[999];'
    awk '{ print "void host_" NR "() { " $0 "; kernel(); }" }'
  } >host.cpp
  "$compiler" -std=c++17 -O2 -fno-exceptions -I"$root/include" "$@" -c host.cpp
  objdump --disassemble --reloc --demangle host.o |
    awk '/^Disassembly/ { is_cold = /unlikely/ } /^[0-9a-f]+ </ { name = $2 } is_cold && /kernel\(\)/ { print name }'
}

statements='PROFILE_SCOPE("scope", layerprof::op::Gemm{1, 2, 3})
PROFILE_STEP("step")
PROFILE_LABEL("label")
PROFILE_RESET()
PROFILE_SET_RECORDING(true)
PROFILE_PREPARE_THREAD()
PROFILE_SET_THREAD_NAME("worker")
PROFILE_END_SPAN(PROFILE_BEGIN_ASYNC("request"))
PROFILE_RECORD_ALLOCATION("arena", memory, 1)
PROFILE_DESCRIBE(layerprof::Details().op("op"))
layerprof::Instant::now()'

[[ -n $(cold_callers <<<'rare()') ]] || fail "the check does not see a caller that is cold"
cold=$(cold_callers <<<"$statements")
[[ -z $cold ]] || fail "these are compiled for size: $cold"
cold=$(cold_callers -DLAYERPROF_BARE_METAL=1 '-DLAYERPROF_CLOCK=layerprof::DwtClock<1>' \
  <<<"$statements"$'\nPROFILE_ADD_BUFFER(memory, sizeof memory)')
[[ -z $cold ]] || fail "on bare metal, these are compiled for size: $cold"
