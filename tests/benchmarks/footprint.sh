#!/usr/bin/env bash
# What layerprof costs a Cortex-M at -Os: flash against the same firmware with profiling off, RAM, and
# instructions as qemu counts them.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
board=$root/examples/cortex_m/board
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# build CORE CLOCK USES [FLAGS]
build() {
  arm-none-eabi-g++ -std=c++17 -Os -mthumb -mcpu="cortex-$1" -DCLOCK="$2" -DUSES="$3" "${@:4}" \
    -DLAYERPROF_BARE_METAL=1 -DBOARD_HZ=25000000 -I"$root/include" -I"$board" \
    -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections -Wl,--gc-sections -nostartfiles \
    --specs=nano.specs -T "$board/link.ld" "$root/tests/benchmarks/footprint.cpp" "$board/board.cpp" \
    -o "$work/image"
}
flash() { build "$@" && arm-none-eabi-size "$work/image" | awk 'NR == 2 { print $1 + $2 }'; }
run() { bash "$board/run.sh" mps2-an386 "$work/image"; }

for target in 'm4 DwtClock' 'm4 SysTickClock' 'm0 SysTickClock'; do
  read -r core clock <<<"$target"
  off=$(flash "$core" "$clock" costs -DLAYERPROF_ENABLED=0)
  printf 'Flash in bytes, %s:' "$target"
  for uses in scopes costs table file; do
    on=$(flash "$core" "$clock" $uses)
    printf ' %s %d' $uses $((on - off))
  done
  echo
done

for clock in DwtClock SysTickClock; do
  build m4 $clock instructions
  counts=$(run)
  echo "Instructions for a scope, and one with a cost, m4 $clock: $counts"
done

build m4 SysTickClock thirty_layers
buffer=$(run | sed -n 's/^Buffer: \([0-9]*\) bytes needed.*/\1/p')
static=$(arm-none-eabi-size "$work/image" | awk 'NR == 2 { print $2 + $3 - 4096 }')
echo "RAM in bytes for a step and 30 layers with costs: $((buffer + static)), of which $static static"
