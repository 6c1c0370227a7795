#!/usr/bin/env bash
# nsight_speed.sh COMMAND: makes exports of Nsight Systems with a million kernels, and times the command
# on each. It needs sqlite3. The rows have the columns of a real export, and no indexes.
set -euo pipefail
command=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# make_export KERNELS_A_LAUNCH KERNELS_A_RANGE: a step has 400 kernels, of 40 kinds.
make_export() {
  rm -f "$work/export"
  sqlite3 "$work/export" <<SQL
CREATE TEMP TABLE kernels AS
  WITH RECURSIVE numbers(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM numbers WHERE i < 999999)
  SELECT i, 5000000000 + i * 10000 AS t, 281476838981632 AS pid FROM numbers;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds SELECT 100 + i, 'void kernel<' || i || '>(float*)' FROM kernels WHERE i < 40;
INSERT INTO StringIds SELECT 1000 + i, 'layer ' || i FROM kernels WHERE i < 400;
INSERT INTO StringIds VALUES (1, IIF($1 = 1, 'cudaLaunchKernel_v7000', 'cudaGraphLaunch_v10000')), (2, 'decode');
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT
  t + 6000 AS start, t + 9000 + i % 977 AS "end", 0 AS deviceId, 1 AS contextId, NULL AS greenContextId, 7 AS streamId,
  1 + i / $1 AS correlationId, pid AS globalPid, 100 + i % 40 AS demangledName, 100 + i % 40 AS shortName,
  100 + i % 40 AS mangledName, 1 AS launchType, 1 AS cacheConfig, 32 AS registersPerThread,
  128 + i % 40 AS gridX, 1 AS gridY, 1 AS gridZ, 256 AS blockX, 1 AS blockY, 1 AS blockZ, 0 AS staticSharedMemory,
  0 AS dynamicSharedMemory, 0 AS localMemoryPerThread, 276824064 AS localMemoryTotal, i AS gridId,
  32768 AS sharedMemoryExecuted, NULL AS graphNodeId, 0 AS sharedMemoryLimitConfig FROM kernels;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT
  t + 1000 AS start, t + 5000 AS "end", 0 AS eventClass, pid + 111 AS globalTid, 1 + i / $1 AS correlationId,
  1 AS nameId, 0 AS returnValue, NULL AS callchainId FROM kernels WHERE i % $1 = 0;
CREATE TABLE NVTX_EVENTS (
  start, "end", eventType, rangeId, category, color, text, globalTid, endGlobalTid, textId, domainId,
  uint64Value, int64Value, doubleValue, uint32Value, int32Value, floatValue, jsonTextId, jsonText, binaryData);
INSERT INTO NVTX_EVENTS (start, "end", eventType, globalTid, textId, domainId)
  SELECT t, t + 3999000, 59, pid + 111, 2, 0 FROM kernels WHERE i % 400 = 0 UNION ALL
  SELECT t + 500, t + $2 * 10000 - 2000, 59, pid + 111, 1000 + i % 400, 0 FROM kernels WHERE i % $2 = 0;
SQL
}

# measure LABEL ARGUMENTS...: the median of three runs.
measure() {
  for _ in 1 2 3; do /usr/bin/time -f '%e %M' "$command" "${@:2}" "$work/export" 2>&1 >/dev/null; done |
    sort -n | awk -v label="$1" -v bytes="$(wc -c <"$work/export")" 'NR == 2 {
      printf "%s: %.0f MB in %.2f s and %.0f MB, %.2f of its size\n", label, bytes / 1e6, $1, $2 * 1024 / 1e6, $2 * 1024 / bytes }'
}

make_export 1 1
measure 'A launch and a range for each kernel' report
measure 'The same, with its timeline' report --advice
make_export 1 400
measure 'A launch for each kernel' report
make_export 400 400
measure 'Graphs of 400 kernels' report
