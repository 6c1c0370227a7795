#!/usr/bin/env bash
# run.sh COMMAND PLAIN_PROGRAM VERDICTS_FILE: the command times a program that was not built for it.
set -uo pipefail
layerprof=$1 program=$2 verdicts=$3

"$program" || exit
"$layerprof" run --cuda-timing kernels --out plain.json -- "$program"
"$layerprof" report plain.json --view kernels --format csv --columns device_calls,device_total |
  awk -F, '/spin_kernel/ { calls += $(NF - 1); ms += $NF / 1e6 }
    END {
      is_right = calls == 200 && ms >= 20 && ms < 20.6
      printf "%-8slayerprof run --cuda-timing kernels: %d kernels of 200, in %.2f ms of 20\n",
        is_right ? "right" : "WRONG", calls, ms
      exit !is_right
    }' | tee -a "$verdicts"
