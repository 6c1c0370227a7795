#!/usr/bin/env bash
# gate.sh COMMAND MODEL [COMPARISONS]: how often `layerprof compare` is right on real runs, ten a side
# and interleaved. Each comparison has runs of its own.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LAYERPROF_REPORT=0

alarms=0 inconclusive=0 named=0 comparisons=${3:-100}
for ((comparison = 0; comparison < comparisons; ++comparison)); do
  for run in {0..9}; do
    LAYERPROF_OUT=$work/base$run "$2"
    LAYERPROF_OUT=$work/same$run "$2"
    LAYERPROF_OUT=$work/slow$run "$2" slow
  done
  status=0
  "$1" compare "$work"/base? --to "$work"/same? >"$work/same.txt" || status=$?
  ((status != 1)) || alarms=$((alarms + 1))
  ((status != 3)) || inconclusive=$((inconclusive + 1))
  "$1" compare "$work"/base? --to "$work"/slow? >"$work/slow.txt" || true
  if grep -q '^infer/fc2 .* slower' "$work/slow.txt"; then named=$((named + 1)); fi
done
echo "Of $comparisons against itself: $alarms false alarms (target: under 5 in 100), $inconclusive inconclusive"
echo "Of $comparisons with a layer 20 % slower: $named name it (target: 9 in 10)"
