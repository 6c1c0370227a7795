#!/usr/bin/env bash
# Replays an H200's journal. The arguments are cupti_replay, the command, and tests/data.
set -euxo pipefail
replay=$1
layerprof=$2
data=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

gzip -dc "$data/cupti_journal.jsonl.gz" >journal
LAYERPROF_OUT=run.json "$replay" journal | LC_ALL=C sort | diff - "$data/cupti_journal.tsv"

# The saved profile has the same, each of the 253 records, and 3 replays of a graph's layer.
"$layerprof" report run.json --format csv --columns path,calls,device_total >rows.csv
grep -Fx 'down,replay/block[0]/down,3,39519' rows.csv
[[ $(grep -c '"cat":"kernel"' run.json) == 253 ]]
