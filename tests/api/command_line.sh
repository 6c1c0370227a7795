#!/usr/bin/env bash
# The environment variables, and the command's flags. The arguments are the command, and a program
# with a session and steps named infer.
set -euo pipefail
layerprof=$1
program=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
set -x

LAYERPROF_OUT=run-%r.json LAYERPROF_STREAM=stream.json LAYERPROF_REPORT=1 LAYERPROF_REPORT_FILE=table.txt \
  LAYERPROF_PEAK_GFLOPS=50 LAYERPROF_PEAK_GBPS=10 LAYERPROF_ONLY_MISSED_STEPS=0 LAYERPROF_RECORDING=1 \
  LAYERPROF_WARMUP_STEPS=1 LAYERPROF_SAMPLE_EVERY=2 LAYERPROF_TRACE_EVENTS=1000 LAYERPROF_MAX_PATHS=100 \
  LAYERPROF_MAX_DEPTH=10 LAYERPROF_CUDA_PAIRS=10 LAYERPROF_WARP_RECORDS=10 LAYERPROF_CLOCK_SOURCE=system \
  LAYERPROF_VIEW=flat LAYERPROF_BY_SHAPE=1 LAYERPROF_BY_THREAD=1 LAYERPROF_FOLD=on LAYERPROF_STEP=last \
  LAYERPROF_COLUMNS=calls,total LAYERPROF_SORT=calls LAYERPROF_TOP=5 LAYERPROF_DEPTH=5 \
  LAYERPROF_MIN_PERCENT=0 LAYERPROF_MATCH='*' LAYERPROF_ROOFLINE=1 LAYERPROF_ADVICE=1 LAYERPROF_BOTTLENECK=0 \
  LAYERPROF_FORMAT=markdown LAYERPROF_WIDTH=80 LAYERPROF_ASCII=1 LAYERPROF_COLOR=0 RANK=3 \
  "$program" 2>messages.txt
if grep ignoring messages.txt; then exit 1; fi
grep -q '^| infer' table.txt
test -s stream.json

"$layerprof" --version | grep -q '^[0-9]'
"$layerprof" --help | grep -q report
"$layerprof" report run-3.json --view flat --by-shape --by-thread --fold on --step last --columns calls,total \
  --sort calls --top 5 --depth 5 --min-percent 0 --match '*' --roofline --advice --format markdown --width 80 \
  --ascii --color off --peak-gflops 50 --peak-gbps 10 --max-events 1000 --out again.txt
grep -q '^| infer' again.txt
"$layerprof" report - --bottleneck --measure-peaks <run-3.json | grep 'CPU peaks'
"$layerprof" report run-3.json --folded | grep '^infer;'
"$layerprof" compare run-3.json --to run-3.json --threshold-percent 5 --min-percent 2 --format markdown -o change.md
test -s change.md
"$layerprof" merge run-3.json run-3.json --waits 'barrier' -o all.json
"$layerprof" html all.json
grep -q '<html' all.html
