-- Two processes, 100 and 200, each of which calls its own GPU 0 and counts its launches from 1.
-- A globalPid is a pid times 2^24, and a globalTid has the thread's id added.
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES
  (1, 'cudaLaunchKernel_v7000'), (2, 'cuLaunchKernel'), (3, 'cudaMemcpyAsync_v3020'),
  (4, 'cudaMemsetAsync_v3020'), (5, 'cudaGraphLaunch_v10000'),
  (11, 'gemm'), (12, 'norm'), (21, 'decode'), (22, 'block[0]'), (23, 'block[1]'), (31, 'engine');

CREATE TABLE ThreadNames (nameId, globalTid);
INSERT INTO ThreadNames VALUES (31, 1677721700), (31, 3355443400);

CREATE TABLE TARGET_INFO_GPU (id, name, smCount, computeMajor, computeMinor, isDiscrete, clockRate, memoryBandwidth);
INSERT INTO TARGET_INFO_GPU VALUES
  (0, 'NVIDIA GeForce RTX 3060', 28, 8, 6, 1, 1800000000, 360000000000),
  (1, 'NVIDIA GeForce RTX 3060', 28, 8, 6, 1, 1800000000, 360000000000);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (pid, cudaId, gpuId);
INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (100, 0, 0), (200, 0, 1);

-- Domain 1 is layerprof's in the first process, and NCCL's in the second.
CREATE TABLE NVTX_EVENTS (start, "end", eventType, globalTid, endGlobalTid, domainId, category, text, textId);
INSERT INTO NVTX_EVENTS VALUES
  (1, NULL, 75, 1677721700, NULL, 1, NULL, 'layerprof', NULL),
  (1, NULL, 75, 3355443400, NULL, 1, NULL, 'NCCL', NULL),
  (1000, 9000, 59, 1677721700, NULL, 1, 1, NULL, 21),
  (1100, 3000, 59, 1677721700, NULL, 1, NULL, NULL, 22),
  (3100, 5000, 59, 1677721700, NULL, 1, NULL, NULL, 23),
  (1000, 6000, 60, 3355443400, NULL, 0, NULL, 'exchange', NULL),
  (1100, 3000, 59, 3355443400, NULL, 1, NULL, 'reduce', NULL);

CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, "end", globalTid, correlationId, nameId, returnValue);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
  (1200, 1500, 1677721700, 1, 1, 0), (1300, 1400, 1677721700, 1, 2, 0),
  (3200, 3300, 1677721700, 2, 3, 0), (3400, 3500, 1677721700, 3, 4, 0),
  (6000, 6100, 1677721700, 4, 5, 0),
  (1200, 1500, 3355443400, 1, 1, 0), (4000, 4100, 3355443400, 2, 5, 0);

-- The first process traces its graph by node, and the second as a whole.
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
  start, "end", globalPid, deviceId, streamId, correlationId, demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
  (2000, 2700, 1677721600, 0, 7, 1, 11, 8, 2, 1, 128, 1, 1),
  (6200, 6500, 1677721600, 0, 7, 4, 11, 8, 2, 1, 128, 1, 1),
  (6500, 6540, 1677721600, 0, 7, 4, 12, 1, 1, 1, 32, 1, 1),
  (2000, 2090, 3355443200, 0, 7, 1, 12, 1, 1, 1, 32, 1, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
  start, "end", globalPid, deviceId, streamId, correlationId, bytes, copyKind, srcKind, dstKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (3600, 3800, 1677721600, 0, 7, 2, 4096, 1, 0, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (start, "end", globalPid, deviceId, streamId, correlationId, bytes);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET VALUES (3800, 3810, 1677721600, 0, 7, 3, 64);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, "end", globalPid, deviceId, streamId, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (4200, 5200, 3355443200, 0, 7, 2);
