#include "cli/fixture.hpp"

namespace test {
namespace {

COMMAND_TEST("ONNX Runtime: a node is one call, and start-up is in no advice") {
  const std::string file = sample("ort.json");
  CHECK_SAYS(cells_of(file, "op,inputs,output,calls,total,macs"),
             R"(fc,MatMul,"1x64, 64x32",1x32,1,900000,2048)");
  const std::string report = output_of("layerprof report --advice" + file);
  const std::size_t apart = report.find("\nsession_initialization");
  CHECK(report.at(report.rfind('\n', apart - 1) - 1) == '\n');  // under a gap and a heading
  CHECK_SAYS(cells_of(file + "--top 2", "calls"), "fc,1");
  for (const Note& note : notes_of(file)) CHECK_LACKS(note.text, "session_initialization");
}

COMMAND_TEST("ONNX Runtime: packed weights and a parallel executor leave the MACs as they are") {
  for (const char* name : {"onnxruntime_1.24.json.gz", "onnxruntime_1.24_parallel.json.gz"}) {
    const std::string report = output_of("layerprof report" + sample(name));
    CHECK_SAYS(report, "model_run: 20 steps");
    CHECK_SAYS(report, "7,016,448 MACs");
  }
}

COMMAND_TEST("ONNX Runtime: a kernel belongs to its node") {
  write_file(folder / "trace", R"([
    {"ph":"X","cat":"Node","name":"fc_kernel_time","ts":1,"dur":5,"args":{"op_name":"Gemm"}},
    {"ph":"X","cat":"Kernel","name":"sgemm","tid":-1,"ts":4,"dur":70,"args":{"parent_name":"fc_kernel_time",
     "stream":"7","grid_x":"8","grid_y":"1","grid_z":"1","block_x":"32","block_y":"1","block_z":"1"}},
    {"ph":"X","cat":"Session","name":"model_run","ts":0,"dur":100}])");
  CHECK(cells_of("trace --view kernels", "op,inputs,device_total") ==
        "sgemm,fc,\"8x1x1, 32x1x1\",70000\n");
}

COMMAND_TEST("TensorFlow: a node has its time on the host and on the GPU, each once") {
  CHECK(cells_of(sample("tensorflow.json") + "--view flat", "calls,total,device_total") ==
        "fc1/MatMul,1,10000,100000\nfc2/MatMul,1,10000,100000\n");
}

COMMAND_TEST("XLA: the lines that repeat a stream's work are left out") {
  write_file(folder / "trace", R"x({"traceEvents":[
    {"ph":"M","name":"process_name","pid":1,"args":{"name":"/device:GPU:0"}},
    {"ph":"M","name":"process_name","pid":701,"args":{"name":"/host:CPU"}},
    {"ph":"M","name":"thread_name","pid":1,"tid":13,"args":{"name":"Stream #13(Compute)"}},
    {"ph":"M","name":"thread_name","pid":1,"tid":99,"args":{"name":"XLA Ops"}},
    {"ph":"X","name":"train 3","pid":701,"tid":5,"ts":0,"dur":100,"args":{"step_num":"3"}},
    {"ph":"X","name":"gemm","pid":701,"tid":5,"ts":10,"dur":2,"args":{"correlation_id":"4"}},
    {"ph":"X","name":"gemm","pid":1,"tid":13,"ts":20,"dur":60,"args":{"correlation_id":"4",
     "hlo_op":"dot.1","kernel_details":"regs:38 grid:160,1,1 block:256,1,1"}},
    {"ph":"X","name":"dot.1","pid":1,"tid":99,"ts":20,"dur":60}]})x");
  CHECK(cells_of("trace --view kernels", "op,inputs,device_total") ==
        "gemm,dot.1,\"160x1x1, 256x1x1\",60000\n");
  CHECK_SAYS(cells_of("trace", "calls,device_total"), "train,1,60000");
  CHECK_SAYS(cells_of("trace --view op", "device_total"), "dot,60000");
}

COMMAND_TEST("a category's name alone does not make a trace PyTorch's or ONNX Runtime's") {
  for (const std::string category : {"kernel", "Runtime", "Node", "Session"}) {
    write_file(folder / "trace",
               R"([{"ph":"X","name":"a","ts":0,"dur":5,"cat":")" + category + "\"}]");
    CHECK_SAYS(output_of("layerprof report trace --bottleneck"), "another tool");
  }
}

COMMAND_TEST("ONNX Runtime: a product whose batch is transposed") {
  write_file(folder / "trace", R"([{"ph":"X","cat":"Node","name":"qk_kernel_time","ts":1,"dur":5,
    "args":{"op_name":"FusedMatMul","input_type_shape":[{"float":[128,12,64]},{"float":[12,64,128]}],
    "output_type_shape":[{"float":[12,128,128]}]}}])");
  CHECK(cells_of("trace", "macs") == "qk,12582912\n");
}

COMMAND_TEST("XLA: on a TPU the ops are the work, and a loop is not counted with its body") {
  write_file(folder / "trace", R"({"traceEvents":[
    {"ph":"M","name":"process_name","pid":3,"args":{"name":"/device:TPU:0"}},
    {"ph":"M","name":"thread_name","pid":3,"tid":3,"args":{"name":"XLA Ops"}},
    {"ph":"X","name":"while.1","pid":3,"tid":3,"ts":0,"dur":50},
    {"ph":"X","name":"fusion.2","pid":3,"tid":3,"ts":5,"dur":20},
    {"ph":"X","name":"fusion.2","pid":3,"tid":3,"ts":25,"dur":20}]})");
  CHECK(cells_of("trace --view kernels", "calls,device_total") == "fusion.2,2,40000\n");
}

COMMAND_TEST("trtexec: a run is a step, and what the file does not tell is blank") {
  const std::string file = sample("trtexec_profile.json");
  CHECK(cells_of(file, "calls,mean,max") == "run,10,400000,\nconv1,10,300000,\nfc,10,100000,\n");
  CHECK_HAS(sh("layerprof report --warmup-steps 1" + file).err, "trtexec_profile.json", "sums");
}

COMMAND_TEST("any other trace: async pairs are rows, and what is left out is named") {
  CHECK_SAYS(cells_of(sample("async_pairs.json"), "calls,total"), "request,1,80000");
  write_file(folder / "trace", R"([{"ph":"X","name":"work","ts":0,"dur":9},
    {"ph":"i","name":"gc","ts":1},{"ph":"i","name":"gc","ts":2},{"ph":"P","name":"tick","ts":3}])");
  const Outcome outcome = sh("layerprof report trace");
  for (const std::string& text : {outcome.out, outcome.err})
    CHECK_HAS(text, "2", "gc", "1", "tick");
}

COMMAND_TEST("the advice names a flag, and the flag leaves the first steps out") {
  const std::string file = sample("first_step_slow.json");
  const std::string advice = output_of("layerprof report --advice" + file);
  CHECK_NOTE_IN(notes_of(file), "slow_first_call", "--warmup-steps N");
  CHECK_LACKS(advice, "LAYERPROF_");
  CHECK_HAS(output_of("layerprof report --warmup-steps 1" + file), "3 steps", "1.00 ms");
  CHECK_HAS(sh("layerprof report --warmup-steps 4" + file).err, "4", "--warmup-steps");
}

COMMAND_TEST("a step that is left out takes its kernels along") {
  const std::string file = sample("step_counted_twice.json");
  output_of("layerprof merge -o own.json" + file);
  for (const std::string& source : {file, std::string("own.json ")}) {
    CHECK(cells_of(source + "--warmup-steps 1 --view kernels", "calls,device_total") ==
          "gemm_kernel,1,90000\nrelu_kernel,1,10000\n");
  }
}

COMMAND_TEST("--step-name says which calls are steps, whatever their numbers") {
  write_file(folder / "trace", R"([{"ph":"X","name":"iteration 9","ts":0,"dur":30},
    {"ph":"X","name":"iteration 10","ts":40,"dur":10},{"ph":"X","name":"iteration 11","ts":60,"dur":20}])");
  CHECK_HAS(output_of("layerprof report trace --step-name 'iter*' --warmup-steps 1"),
            "iteration #: 2 steps", "15.0 us");
  CHECK_HAS(sh("layerprof report trace --step-name epoch").err, "--step-name", "epoch");
  CHECK_HAS(sh("layerprof report trace --warmup-steps 1").err, "trace:", "--step-name");

  call("forward", 9 * us);
  call("forward", 3 * us);
  save_as("own.json");
  CHECK_HAS(output_of("layerprof report own.json --step-name forward --warmup-steps 1"),
            "forward: 1 step", "3.00 us");
}

COMMAND_TEST("--max-events keeps the latest, whichever thread has them") {
  call("first", us);
  on_new_thread([] { call("early", us); });
  call("late", us);
  save_as("run.json");
  CHECK(cells_of("run.json --view events --max-events 1", "total") == "late,1000\n");
}

COMMAND_TEST("past a limit, or out of memory, there is one line and status 2") {
  write_file(folder / "long", R"([{"ph":"X","name":")" + std::string(17'000'000, 'a') + "\"}]");
  const Outcome too_long = sh("layerprof report long");
  CHECK(too_long.status == 2);
  CHECK(lines_of(too_long.err).size() == 1);
  CHECK_HAS(too_long.err, "layerprof: long:", "16.0 MB");

  std::string zeros;
  for (int i = 0; i < 4'000'000; ++i) zeros += "0,";
  write_file(folder / "wide",
             R"({"traceEvents":[],"layerprof":{"format":1,"x":[)" + zeros + "0]}}");
  const Outcome too_wide = sh("ulimit -v 70000 && layerprof report wide");
  CHECK(too_wide.status == 2);
  CHECK(lines_of(too_wide.err).size() == 1);
  CHECK_HAS(too_wide.err, "layerprof: wide:", "memory");
}

COMMAND_TEST("ONNX Runtime: a run has its copies, and start-up has its own") {
  const std::string cells = cells_of(sample("ort_cuda_copies.json"), "path,device_total");
  CHECK_SAYS(cells, "model_run,model_run,1000000");
  CHECK_SAYS(cells, "session_initialization/MemcpyHostToDevice,1000000");
  CHECK_SAYS(cells_of(sample("ort_cuda_copies.json"), "device_percent"), "model_run,100");
}

COMMAND_TEST("ONNX Runtime: a run that the profile has only part of is left out") {
  write_file(folder / "trace", R"([
    {"ph":"X","cat":"Node","name":"fc_kernel_time","ts":1,"dur":5,"args":{"op_name":"Gemm"}},
    {"ph":"X","cat":"Session","name":"model_run","ts":0,"dur":10},
    {"ph":"X","cat":"Node","name":"fc_kernel_time","ts":21,"dur":5,"args":{"op_name":"Gemm"}},
    {"ph":"X","cat":"Kernel","name":"sgemm","tid":-1,"ts":24,"dur":7}])");
  CHECK(cells_of("trace --view flat", "calls,device_total") == "model_run,1,\nfc,1,\n");
  CHECK_HAS(sh("layerprof report trace").err, "trace:", "a run");
}

COMMAND_TEST("XLA: an op's name is unique only in its module") {
  CHECK_SAYS(cells_of(sample("jax_two_modules.json"), "total"),
             "fusion (jit_encoder),4000000 fusion (jit_head),200000");
  write_file(folder / "tpu", R"x([
    {"ph":"M","name":"process_name","pid":3,"args":{"name":"/device:TPU:0"}},
    {"ph":"M","name":"thread_name","pid":3,"tid":2,"args":{"name":"XLA Modules"}},
    {"ph":"M","name":"thread_name","pid":3,"tid":3,"args":{"name":"XLA Ops"}},
    {"ph":"X","name":"jit_a(71)","pid":3,"tid":2,"ts":0,"dur":30},
    {"ph":"X","name":"fusion","pid":3,"tid":3,"ts":0,"dur":30},
    {"ph":"X","name":"jit_b(72)","pid":3,"tid":2,"ts":40,"dur":10},
    {"ph":"X","name":"fusion","pid":3,"tid":3,"ts":41,"dur":9}])x");
  CHECK(cells_of("tpu --view kernels", "device_total") ==
        "fusion (jit_a),30000\nfusion (jit_b),9000\n");
}

COMMAND_TEST("XLA: the block that runs the profiler is left out, and other blocks stay") {
  write_file(folder / "trace", R"([
    {"ph":"M","name":"process_name","pid":1,"args":{"name":"/host:CPU"}},
    {"ph":"X","name":"$contextlib.py:141 __exit__","pid":1,"ts":0,"dur":5},
    {"ph":"X","name":"$contextlib.py:141 __exit__","pid":1,"ts":10,"dur":90},
    {"ph":"X","name":"$profiler.py:307 trace","pid":1,"ts":15,"dur":80}])");
  CHECK(cells_of("trace", "total") == "contextlib.py:141 __exit__,5000\n");
}

COMMAND_TEST("any other trace: async spans of one id nest, and recursion counts once") {
  CHECK_SAYS(cells_of(sample("nested_async.json") + "--view flat", "self,total"),
             "Source,800000,800000");
  write_file(folder / "trace", R"([
    {"ph":"b","cat":"net","name":"request","id":1,"tid":1,"ts":0},
    {"ph":"b","cat":"net","name":"request","id":2,"tid":1,"ts":5},
    {"ph":"b","cat":"net","name":"parse","id":1,"tid":2,"ts":10},
    {"ph":"e","cat":"net","name":"parse","id":1,"tid":2,"ts":20},
    {"ph":"e","cat":"net","name":"request","id":2,"tid":1,"ts":25},
    {"ph":"e","cat":"net","name":"request","id":1,"tid":1,"ts":50}])");
  output_of("layerprof merge trace -o saved");
  for (const char* file : {"trace", "saved"})
    CHECK(cells_of(file, "depth,total") == "request,0,70000\nparse,1,10000\n");
}

COMMAND_TEST("a format that is not read is named, with a way to get one that is") {
  using namespace std::string_literals;
  struct Case {
    const char* name;
    std::string start;
    const char* advice;
  };
  for (const Case& one :
       {Case{"report", "NVIDIA Tegra Profiler Report 1.\n\x0B", "nsys export --type sqlite"},
        Case{"run.qdstrm", "\1\2", "QdstrmImporter"},
        Case{"planes", "\x0A\xA1\xF0\x08\x12\x0E/host:metadata", "trace.json.gz"},
        Case{"packets", "\x0A\x02\x50\x01\x0A\x03\x40\x05\0"s, "traceconv json"},
        Case{"results", R"({"rocprofiler-sdk-tool":[{"metadata":{}}]})", "rocprofv3"},
        Case{"times", "[\n  { \"startEnqMs\" : 200.1, \"endEnqMs\" : 200.2 }]",
             "--exportProfile"}}) {
    write_file(folder / one.name, one.start);
    const Outcome outcome = sh("layerprof report " + std::string(one.name));
    CHECK(outcome.status == 2);
    CHECK(lines_of(outcome.err).size() == 1);
    CHECK_SAYS(outcome.err, one.advice);
  }
}

}  // namespace
}  // namespace test
