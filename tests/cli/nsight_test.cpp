#include "cli/fixture.hpp"

#if LAYERPROF_HAS_SQLITE
#include <sqlite3.h>

#include <memory>

namespace test {
namespace {

using Connection = std::shared_ptr<sqlite3>;

Connection run_sql(const std::string& path, const std::string& sql) {
  sqlite3* opened = nullptr;
  REQUIRE(sqlite3_open(path.c_str(), &opened) == SQLITE_OK);
  Connection connection(opened, sqlite3_close);
  const std::string script = "PRAGMA synchronous = OFF;" + sql;
  REQUIRE(sqlite3_exec(opened, script.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  return connection;
}

Connection make_export(const std::string& path, const std::string& changes = "") {
  return run_sql(path, read_file(DATA_DIR "/traces/nsight.sql") + changes);
}

// The first process's main thread has these ranges besides.
std::string with_ranges(const std::string& rows) {
  return "INSERT INTO NVTX_EVENTS (start, \"end\", eventType, text) VALUES " + rows +
         "; UPDATE NVTX_EVENTS SET globalTid = 1677721700 WHERE globalTid IS NULL;";
}

COMMAND_TEST("Nsight Systems: work goes under the range that launched it, in each process") {
  make_export(folder / "run");
  const std::string before = read_file(folder / "run");
  const std::string cells = cells_of("run --fold off", "path,device_total");
  for (const char* row :
       {"decode,1250", "decode/block[0]/gemm,700", "decode/block[1]/Memcpy HtoD (pageable),200",
        "decode/block[1]/Memset,10", "decode/cudaGraphLaunch/gemm,300",
        "decode/cudaGraphLaunch/norm,40", "exchange,1090", "exchange/NCCL:reduce/norm,90",
        "exchange/cudaGraphLaunch/(whole graph),1000"})
    CHECK(cells.find(',' + std::string(row) + '\n') != std::string::npos);
  CHECK_SAYS(cells_of("run --view kernels", "inputs,calls,bytes"), "gemm,\"8x2x1, 128x1x1\",2,");
  CHECK_SAYS(cells_of("run --view kernels", "bytes"), "Memcpy HtoD (pageable),4096");
  CHECK_SAYS(cells_of("run --fold on", "calls,device_total"), "block[0..1],2,910");
  CHECK_SAYS(cells_of("run --by-thread", "thread"), "exchange,engine 200");

  const Notes notes = notes_of("run");
  CHECK_NOTE_IN(notes, "gpu_busy", "GPU 0", "RTX 3060", "1.25 us");
  CHECK_NOTE_IN(notes, "gpu_busy", "GPU 1", "RTX 3060", "1.09 us");
  CHECK_NOTE_IN(notes, "remark", "--cuda-graph-trace=node");
  CHECK(read_file(folder / "run") == before);
  CHECK(folder.names() == std::vector<std::string>{"run"});
}

COMMAND_TEST("Nsight Systems: compare and merge take an export, and a category can mark steps") {
  const std::string steps =
      "INSERT INTO NVTX_EVENTS VALUES (2, NULL, 33, 1677721700, NULL, 1, 1, 'step', NULL);";
  make_export(folder / "base", steps);
  make_export(folder / "new", steps +
                                  "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET \"end\" = 3400 "
                                  "WHERE \"end\" = 2700;");
  CHECK_HAS(output_of("layerprof report base"), "decode: 1 step", "8.00 us");
  CHECK_HAS(sh("layerprof compare base --to new").out, "gemm", "700 ns", "1.40 us");
  output_of("layerprof merge base new -o all.json");
  CHECK_SAYS(cells_of("all.json --view kernels", "calls,device_total"), "gemm,4,2700");
}

COMMAND_TEST("Nsight Systems: ranges that overlap are async, and PyTorch's lose their numbers") {
  make_export(
      folder / "run",
      with_ranges("(500, 2000, 60, 'request'), (1500, 9500, 60, 'request'),"
                  "(10000, 10100, 59, 'aten::mm, seq = 1, op_id = 7, sizes = [[2, 3], []]'),"
                  "(10200, 10300, 59, 'aten::mm, seq = 2, op_id = 8, sizes = [[2, 3], []]')"));
  CHECK_SAYS(cells_of("run", "depth,calls,total,concurrent"), "request,0,2,9500,9500");
  CHECK_SAYS(cells_of("run", "depth,device_total"), "decode,0,1250");
  CHECK_SAYS(cells_of("run", "inputs,calls"), "aten::mm,2x3,2");
}

COMMAND_TEST("Nsight Systems: what an export lacks is counted") {
  make_export(
      folder / "run",
      with_ranges("(9500, NULL, 59, 'open'), (9600, NULL, 34, 'mark')") +
          "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = 0, \"end\" = 0 WHERE \"end\" = 2090;"
          "CREATE TABLE DIAGNOSTIC_EVENT (severity, text); INSERT INTO DIAGNOSTIC_EVENT "
          "VALUES (2, 'Not all CUDA events might have been collected.'), (2, 'No OpenGL');");
  const std::string report = output_of("layerprof report run");
  CHECK_HAS(report, "2 events", "no end");
  CHECK_HAS(report, "1 NVTX mark");
  CHECK_HAS(report, "1 ", "GPU work that has no record");
  CHECK_HAS(report, "Not all CUDA events");
  CHECK_LACKS(report, "OpenGL");
}

COMMAND_TEST("Nsight Systems: a GPU has roofs only if it is surely known") {
  const auto notes_after = [this](const std::string& name, const std::string& changes) {
    make_export(folder / name, changes);
    return output_of("layerprof report --roofline " + name);
  };
  CHECK_HAS(notes_after("discrete", ""), "GPU peaks", "12.9 TFLOP/s", "360.0 GB/s");
  CHECK_HAS(notes_after("jetson", "UPDATE TARGET_INFO_GPU SET name = 'Orin', isDiscrete = 0;"),
            "GPU peaks: none");
  CHECK_HAS(notes_after("unmapped",
                        "DROP TABLE TARGET_INFO_CUDA_DEVICE;"
                        "UPDATE TARGET_INFO_GPU SET name = 'NVIDIA A40' WHERE id = 1;"),
            "GPU peaks: none");
}

COMMAND_TEST("a database that is locked, damaged or unrelated gets one line") {
  const Connection writer = make_export(folder / "locked", "BEGIN EXCLUSIVE;");
  make_export(folder / "whole");
  write_file(folder / "cut", read_file(folder / "whole").substr(0, 10'000));
  run_sql(folder / "shop", "CREATE TABLE orders (id);");
  run_sql(folder / "nvprof", "CREATE TABLE StringTable (value);");
  run_sql(folder / "idle", "CREATE TABLE StringIds (id, value);");
  for (const auto& [file, cause] : {std::pair{"locked", "is locked"},
                                    {"cut", "damaged"},
                                    {"shop", "no export of Nsight Systems"},
                                    {"nvprof", "nsys profile"},
                                    {"idle", "--trace cuda,nvtx"},
                                    {"- <whole", "a file of its own"}}) {
    const Outcome outcome = sh("layerprof report " + std::string(file));
    CHECK(outcome.status == 2);
    CHECK(lines_of(outcome.err).size() == 1);
    CHECK_SAYS(outcome.err, cause);
  }
}

}  // namespace
}  // namespace test
#endif
