#include "cli/fixture.hpp"

#include <cmath>
#include <map>
#include <sstream>

namespace test {
namespace {

struct Figures {
  long long calls = 0;
  long long device_self_ns = 0;
  long long device_total_ns = 0;
  long long flops = 0;
};

// By name. A name can have commas in it, so the four figures are taken from the line's end.
std::map<std::string, Figures> figures_in(const std::string& csv) {
  std::map<std::string, Figures> rows;
  for (std::string line : lines_of(csv)) {
    const auto take_last = [&line] {
      const std::size_t comma = line.rfind(',');
      const long long value = std::stoll('0' + line.substr(comma + 1));
      line.resize(comma);
      return value;
    };
    Figures figures;
    figures.flops = take_last();
    figures.device_total_ns = take_last();
    figures.device_self_ns = take_last();
    figures.calls = take_last();
    rows[line[0] == '"' ? line.substr(1, line.size() - 2) : line] = figures;
  }
  return rows;
}

// Returns the number of rows that it compared.
int check_against_key_averages(const Shell& shell, const std::string& recording) {
  const std::string columns = "calls,device_self,device_total,flops";
  const std::string file = sample(recording + ".json.gz");
  auto operators = figures_in(shell.cells_of(file + "--view flat", columns));
  auto kernels = figures_in(shell.cells_of(file + "--view kernels", columns));

  std::istringstream table(read_file(DATA_DIR "/traces/" + recording + ".tsv"));
  std::string name;
  std::getline(table, name);
  int compared = 0;
  while (std::getline(table >> std::ws, name, '\t')) {
    std::string kind;
    long long calls = 0;
    double self_us = 0;
    double total_us = 0;
    long long flops = 0;
    table >> kind >> calls >> self_us >> total_us >> flops;
    // PyTorch lists annotations again among the kernels, and leaves the backward thread out of a
    // step.
    if (name == "ProfilerStep*" || (kind == "CUDA" && operators.count(name) != 0)) continue;
    if (name == "aten::arange") total_us /= 2;  // it calls itself, and PyTorch counts both
    CAPTURE(name);
    const Figures& ours = (kind == "CUDA" ? kernels : operators)[name];
    CHECK(ours.calls == calls);
    CHECK(ours.device_self_ns == std::llround(self_us * 1000));
    CHECK(ours.device_total_ns == std::llround(total_us * 1000));
    if (flops != 0) CHECK(ours.flops == flops);
    ++compared;
  }
  return compared;
}

COMMAND_TEST("the flat and kernel views equal key_averages() on two recordings of an H200") {
  CHECK(check_against_key_averages(*this, "torch_llama_h200") == 94);
  CHECK(check_against_key_averages(*this, "torch_mlp_train_h200") == 71);
}

COMMAND_TEST("a step has all the work that was launched for it, by the backward thread too") {
  const std::string steps = "--match ProfilerStep --view flat";
  CHECK_SAYS(cells_of(sample("torch_llama_h200.json.gz") + steps, "calls,device_total"),
             "ProfilerStep,2,1763729");
  CHECK_SAYS(cells_of(sample("torch_mlp_train_h200.json.gz") + steps, "calls,device_total"),
             "ProfilerStep,2,187136");
}

COMMAND_TEST("a step that is drawn again on a stream counts once") {
  CHECK_HAS(output_of("layerprof report" + sample("step_counted_twice.json")),
            "ProfilerStep: 2 steps", "1.00 ms");
}

COMMAND_TEST("a kernel belongs to the operator that launched it, in each flat view") {
  const std::string file = sample("kernels_not_under_op.json");
  CHECK_SAYS(cells_of(file + "--view flat", "device_self"), "aten::mm,800000 aten::relu,10000");
  CHECK_SAYS(cells_of(file + "--view op", "device_self"), "aten::mm,800000 aten::relu,10000");
}

COMMAND_TEST("a graph's kernels belong to its launch") {
  CHECK_SAYS(cells_of(sample("graph_replay.json"), "path,device_total"),
             "decode,decode,900000 cudaGraphLaunch,decode/cudaGraphLaunch,900000");
}

COMMAND_TEST("kernels that overlap on a stream are siblings, and busy time is their union") {
  const std::string file = sample("overlapping_kernels.json");
  CHECK_SAYS(cells_of(file, "depth,device_total"), "producer,1,10000 consumer,1,6800");
  CHECK_NOTE_IN(notes_of(file), "gpu_busy", "10.8 us", "10.8 us");
}

COMMAND_TEST("recorded shapes give MACs") {
  CHECK(cells_of(sample("shapes_no_flops.json"), "macs") == "aten::addmm,8192\n");
  write_file(folder / "ops", R"x([
    {"ph":"X","cat":"cpu_op","name":"aten::convolution","ts":0,"dur":1,"args":{
     "Input Dims":[[1,4,8,8],[6,2,3,3],[],[],[],[],[],[],[]],
     "Concrete Inputs":["","","","[2, 2]","[1, 1]","[1, 1]","False","[0, 0]","2"]}},
    {"ph":"X","cat":"cpu_op","name":"aten::bmm","ts":2,"dur":1,"args":{"Input Dims":[[2,3,5],[2,5,7]]}},
    {"ph":"X","cat":"cpu_op","name":"aten::_scaled_dot_product_flash_attention","ts":4,"dur":1,"args":{
     "Input Dims":[[1,2,4,8],[1,2,4,8],[1,2,4,8],[],[]],"Concrete Inputs":["","","","0.","True"]}}])x");
  // 6 x 4 x 4 outputs of 2 x 3 x 3; 2 x 3 x 5 x 7; 2 heads x 10 pairs x (8 + 8).
  CHECK_SAYS(cells_of("ops", "macs"),
             "aten::convolution,1728 aten::bmm,210 aten::_scaled_dot_product_flash_attention,320");
}

COMMAND_TEST("a set's bytes are not its operator's, and a few counted operators give no rate") {
  const std::string file = sample("torch_llama_h200.json.gz") + "--view flat ";
  CHECK_SAYS(cells_of(file + "--match aten::_cudnn_attention_forward", "bytes,gb_per_s"),
             "aten::_cudnn_attention_forward,, (");
  write_file(folder / "trace", R"([
    {"ph":"X","cat":"user_annotation","name":"layer","ts":0,"dur":50},
    {"ph":"X","cat":"cpu_op","name":"aten::add","ts":1,"dur":9,"args":{"Input Dims":[[4000]]}},
    {"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","ts":2,"dur":1,"args":{"correlation":1}},
    {"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","ts":20,"dur":1,"args":{"correlation":2}},
    {"ph":"X","cat":"kernel","name":"add","pid":0,"ts":5,"dur":1,"args":{"correlation":1}},
    {"ph":"X","cat":"kernel","name":"custom","pid":0,"ts":25,"dur":99,"args":{"correlation":2}}])");
  CHECK_SAYS(cells_of("trace", "gflop_per_s"), "layer, aten::add,4");
}

COMMAND_TEST("Python frames give way at a step's edge, and an idle thread stands apart") {
  CHECK_SAYS(cells_of(sample("python_frames.json"), "total"), "main,200000");
  CHECK_SAYS(cells_of(sample("idle_thread.json") + "--view flat", "self_percent"), "aten::mm,90");
  CHECK(cells_of(sample("idle_thread.json") + "--view flat", "calls").rfind("aten::mm", 0) == 0);
}

COMMAND_TEST("the categories of Kineto before 2022 are read") {
  CHECK_SAYS(cells_of(sample("old_kineto_ops.json") + "--view op", "self"), "aten::mm,80000");
}

COMMAND_TEST("ROCm's launches, memory events, and work whose launch is missing") {
  write_file(folder / "trace", R"([
    {"ph":"X","cat":"cpu_op","name":"aten::mm","pid":9,"tid":9,"ts":10,"dur":10},
    {"ph":"i","cat":"cpu_instant_event","name":"[memory]","pid":9,"tid":9,"ts":11,
     "args":{"Bytes":512,"Total Allocated":2048,"Device Type":1,"Device Id":2}},
    {"ph":"X","cat":"cuda_runtime","name":"hipLaunchKernel","pid":9,"tid":9,"ts":12,"dur":2,"args":{"correlation":7}},
    {"ph":"X","cat":"kernel","name":"earlier","pid":2,"tid":0,"ts":5,"dur":20,"args":{"correlation":3,"device":2}},
    {"ph":"X","cat":"kernel","name":"Cijk","pid":2,"tid":0,"ts":30,"dur":40,"args":{"correlation":7,"device":2}}])");
  const std::string cells = cells_of("trace", "path,device_total");
  CHECK_SAYS(cells, "aten::mm/Cijk,40000");
  CHECK_SAYS(cells, "(launch not in the trace)/earlier,20000");
  CHECK_SAYS(cells_of("trace", "allocated,peak"), "aten::mm,512,2048");
  CHECK_NOTE_IN(notes_of("trace"), "gpu_busy", "GPU 2", "60.0 us", "65.0 us");
}

COMMAND_TEST("launches with no kernels' times are a warning") {
  write_file(folder / "trace",
             R"([{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","ts":2,"dur":1}])");
  CHECK_HAS(sh("layerprof report trace").err, "trace:", "GPU", "missing");
}

COMMAND_TEST("a launch whose kernel is missing is counted, and only its rows lose their rates") {
  write_file(folder / "trace", R"([
    {"ph":"X","cat":"cpu_op","name":"aten::mm","ts":1,"dur":5,"args":{"Input Dims":[[10,10],[10,10]]}},
    {"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","ts":2,"dur":1,"args":{"correlation":1}},
    {"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","ts":4,"dur":1,"args":{"correlation":2}},
    {"ph":"X","cat":"cpu_op","name":"aten::bmm","ts":7,"dur":3,"args":{"Input Dims":[[1,10,10],[1,10,10]]}},
    {"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","ts":8,"dur":1,"args":{"correlation":3}},
    {"ph":"X","cat":"kernel","name":"half","pid":7,"ts":5,"dur":1,"args":{"correlation":1}},
    {"ph":"X","cat":"kernel","name":"whole","pid":7,"ts":9,"dur":1,"args":{"correlation":3}}])");
  CHECK_NOTE_IN(notes_of("trace"), "kernel_unrecorded", "1");
  const std::vector<std::string> rows = lines_of(cells_of("trace --depth 1", "macs,gflop_per_s"));
  CHECK(rows.at(0) == "aten::mm,1000,");
  CHECK_SAYS(cells_of("trace --depth 1", "macs,gflop_per_s"), "aten::bmm,1000,2.000000");
}

COMMAND_TEST("compare takes nothing that a trace's edges cut off for a change") {
  const auto copy = [](const std::string& id, bool has_record) {
    const std::string record =
        R"({"ph":"X","cat":"gpu_memcpy","name":"Memcpy DtoD","pid":7,"ts":)" + id +
        R"(5,"dur":2,"args":{"bytes":1000,"correlation":)" + id + "}},";
    return R"({"ph":"X","cat":"cpu_op","name":"aten::copy_","ts":)" + id + R"(0,"dur":4},)" +
           R"({"ph":"X","cat":"cuda_runtime","name":"cudaMemcpyAsync","ts":)" + id +
           R"(1,"dur":1,"args":{"correlation":)" + id + "}}," + (has_record ? record : "");
  };
  const auto in_flight = [](const std::string& duration) {
    return R"({"ph":"X","cat":"kernel","name":"earlier","pid":7,"tid":9,"ts":0,"dur":)" + duration +
           R"(,"args":{"correlation":99}}])";
  };
  write_file(folder / "base",
             '[' + copy("1", true) + copy("2", true) + copy("3", false) + in_flight("90"));
  write_file(folder / "new", '[' + copy("1", true) + copy("2", true) + in_flight("3"));
  const Outcome outcome = sh("layerprof compare base --to new");
  CHECK_MESSAGE((outcome.status == 0 || outcome.status == 3), outcome.out, outcome.err);
  CHECK_LACKS(outcome.out, "bytes");
  CHECK_LACKS(outcome.out, "not in the trace");
}

COMMAND_TEST("a tree that no share of the time makes short gives way to the largest ops") {
  std::string trace = "[";
  for (int depth = 0; depth < 250; ++depth)
    trace += R"({"ph":"X","cat":"python_function","name":"frame )" + std::to_string(depth) +
             R"(","ts":)" + std::to_string(depth) + R"(,"dur":)" +
             std::to_string(9000 - 2 * depth) + "},\n";
  write_file(folder / "trace",
             trace + R"({"ph":"X","cat":"cpu_op","name":"aten::mm","ts":300,"dur":8000}])");
  const std::string report = output_of("layerprof report trace");
  CHECK(lines_of(report).size() < 30);
  CHECK_SAYS(report, "aten::mm");
  CHECK_SAYS(report, "--view tree");
  CHECK(lines_of(output_of("layerprof report trace --view tree")).size() > 250);
}

COMMAND_TEST("the work of a device that is not understood is named, and is not the host's") {
  CHECK_HAS(output_of("layerprof report" + sample("mtia.json")), "device", "mtia_ccp_events");
  CHECK_LACKS(cells_of(sample("mtia.json"), "total"), "pe_exe");
}

COMMAND_TEST("kernels whose names differ only in the middle can be told apart, at any width") {
  for (const char* flags : {"", "--view kernels"}) {
    const std::string report = output_of("layerprof report" + sample("kernel_names.json") + flags);
    CHECK_SAYS(report, "tilesize64x128x64");
    CHECK_SAYS(report, "tilesize128x128x64");
  }
  const std::string narrow = output_of(
      "layerprof report --view kernels --columns calls --width 20" + sample("kernel_names.json"));
  const std::vector<std::string> lines = lines_of(narrow);
  CHECK(lines.at(lines.size() - 1) != lines.at(lines.size() - 2));
}

}  // namespace
}  // namespace test
