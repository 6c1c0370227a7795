#!/usr/bin/env bash
# read_speed.sh COMMAND PROFILE: repeats the profile's events up to 1 GB, and times the command on that.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# repeat NAME AWK_STATEMENT: each lap begins 100 s after the last.
repeat() {
  awk -F '[:,]' '/^{"ts":/ { sub(/,?$/, ","); events[++count] = $0; times[count] = $2; next }
    /^],$/ { for (lap = 0; size < 1e9; ++lap) for (i = 1; i <= count; ++i) {
      line = sprintf("{\"ts\":%.3f%s", times[i] + lap * 1e8, substr(events[i], index(events[i], ",")))
      '"$2"'; print line; size += length(line) + 1 }
      print "{}" }
    { print }' "$profile" >"$work/$1"
}
measure() { /usr/bin/time -f "%e %M" -o "$work/time" "$command" report "$2" >/dev/null &&
  awk -v what="$1" '{ printf "%s: %.0f MB/s, in %.0f MB\n", what, 1000 / $1, $2 / 1000 }' "$work/time"; }

command=$1 profile=$2
repeat trace ''
measure 'A profile' "$work/trace"
measure 'From standard input' - <"$work/trace"
repeat trace 'sub(/,"v":[0-9]+/, "", line)'
sed -i '/^"layerprof":/,$c"end":0}' "$work/trace"
measure "Another tool's trace" "$work/trace"
