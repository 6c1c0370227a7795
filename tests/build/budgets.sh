#!/usr/bin/env bash
# Limits on what a scope takes in instructions, and on what layerprof adds to a program in bytes.
# Both counts are steady for one compiler, so the limits are for g++ 12 and x86-64.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"
if [[ $("$compiler" -dumpversion) != 12* || $(uname -m) != x86_64 ]]; then
  [[ -z ${CI:-} ]] || fail "the limits are for g++ 12 on x86-64"
  exit 77
fi
require valgrind

compile() { "$compiler" -std=c++17 -O2 -I"$root/include" "${strict[@]}" "$@"; }

# at_most WHAT COUNT LIMIT
at_most() {
  printf '%-48s %8d of %d\n' "$@"
  (($2 > 0 && $2 <= $3)) || fail "$1: $2, and the limit is $3"
}

# a_call KIND FIRST LAST: the mean of those calls. How often a histogram carries depends on the times
# that it is given, and so on the machine's load. That is left out while it stays under 3 a call.
a_call() {
  valgrind --tool=callgrind --callgrind-out-file=counts --toggle-collect='*run_counted*' ./scope_kinds "$@" 2>/dev/null
  callgrind_annotate --threshold=100 --auto=no counts | tr -d , | awk -v calls=$(($3 - $2)) '
    /PROGRAM TOTALS/ { all = $1 / calls }
    /Histogram::carry/ { carries += $1 / calls }
    END { printf "%.0f\n", all - (carries < 3 ? carries : 0) }'
}

compile "$here/scope_kinds.cpp" -o scope_kinds
for limit in steady:101 alternating:170 changing:205 items:130 token:235 attention:325; do
  kind=${limit%:*}
  at_most "Instructions, $kind" "$(a_call "$kind" 100000 500000)" "${limit#*:}"
done
at_most 'Instructions, an interval on its 8,000th track' "$(a_call tracks 7000 8000)" \
  $((2 * $(a_call tracks 1 1000)))

session_bytes() {
  echo '#include <layerprof/layerprof.hpp>
        int main() { PROFILE_SESSION(); }' >session.cpp
  compile "$@" -c session.cpp
  size session.o | awk 'NR == 2 { print $1 }'
}
at_most 'Bytes, a session' "$(session_bytes)" 480000
at_most 'Bytes, a session without tables' "$(session_bytes -DLAYERPROF_TABLES=0)" 177000
