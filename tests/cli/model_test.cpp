// layerprof summary, and --model.
#include <fstream>
#include <random>

#include "cli/fixture.hpp"
#include "cli/tflite_writer.hpp"
#include "support/advice.hpp"

namespace test {
namespace {

using Writer = TfliteWriter;

struct Models : Shell {
  Models() { output_of("ln -s '" DATA_DIR "/onnx/'* ."); }

  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
  }

  std::string summary_of(const std::string& arguments, const std::string& columns) const {
    const std::string csv =
        output_of("layerprof summary " + arguments + " --format csv --columns " + columns);
    return csv.substr(csv.find('\n') + 1);
  }

  // The one line with which the command refuses.
  std::string refusal_of(const std::string& arguments) const {
    const Outcome outcome = sh("layerprof " + arguments);
    CHECK(outcome.status == 2);
    CHECK(lines_of(outcome.err).size() == 1);
    return outcome.err;
  }
};

// 4x4x8x18 + 4x4x16x6 + 16x5 MACs
std::string small_tflite() {
  Writer w;
  std::int32_t x = w.tensor({1, 8, 8, 2});
  x = w.op(Writer::conv, {x, w.weights({8, 3, 3, 2}), w.weights({8}, Writer::int32)},
           w.tensor({1, 4, 4, 8}));
  x = w.op(Writer::depthwise, {x, w.weights({1, 3, 2, 16}), -1}, w.tensor({1, 4, 4, 16}));
  x = w.op(Writer::average_pool, {x}, w.tensor({1, 1, 1, 16}), {0, 1, 1, 4, 4});
  x = w.op(Writer::reshape, {x, w.weights({2}, Writer::int32)}, w.tensor({1, 16}));
  w.op(Writer::fully_connected, {x, w.weights({5, 16}), w.weights({5}, Writer::int32)},
       w.tensor({1, 5}));
  return w.bytes();
}

TEST_CASE_FIXTURE(Models, "the layout of a summary, for an int8 network") {
  write("m.tflite", small_tflite());
  CHECK(output_of("layerprof summary m.tflite") ==
        R"(333 parameters, 3,920 MACs.
Weights: 372 bytes.
Peak activations: 384 bytes.

Layer                 Op                 Type  Inputs    Output    Params    MACs  MACs %  Bytes
CONV_2D[0]            CONV_2D            i8    1x8x8x2   1x4x4x8      152  2.30 k    58.8    432
DEPTHWISE_CONV_2D[1]  DEPTHWISE_CONV_2D  i8    1x4x4x8   1x4x4x16      96  1.54 k    39.2    480
AVERAGE_POOL_2D[2]    AVERAGE_POOL_2D    i8    1x4x4x16  1x1x1x16       0       0     0.0    272
RESHAPE[3]            RESHAPE            i8    1x1x1x16  1x16           0       0     0.0      0
FULLY_CONNECTED[4]    FULLY_CONNECTED    i8    1x16      1x5           85      80     2.0    121
)");
  CHECK(summary_of("m.tflite --top 1", "macs") == "CONV_2D[0],2304\n");
  CHECK(summary_of("m.tflite --match pool", "flops") == "AVERAGE_POOL_2D[2],256\n");
  CHECK(summary_of("m.tflite --view op --sort macs:asc --min-percent 10", "calls") ==
        "DEPTHWISE_CONV_2D,1\nCONV_2D,1\n");
}

TEST_CASE_FIXTURE(Models, "TFLite's other products, shared weights, a loop and a custom op") {
  Writer w;
  const std::int32_t x = w.tensor({1, 5, 3});
  const std::int32_t gate = w.weights({4, 3});
  w.op(Writer::lstm, {x, gate, gate, -1, w.weights({4, 4}), w.weights({4}), w.tensor({1, 4})},
       w.tensor({1, 5, 4}));
  w.op(Writer::batch_matmul, {x, x}, w.tensor({1, 3, 3}), {1});
  w.op(Writer::transpose_conv,
       {w.weights({4}, Writer::int32), w.weights({7, 2, 2, 3}), w.tensor({1, 1, 5, 3})},
       w.tensor({1, 2, 10, 7}));
  w.op(Writer::custom, {x}, w.tensor({1}));
  w.op(Writer::loop, {x}, w.tensor({1}), {1, 2});
  w.end_subgraph();
  w.tensor({1});
  w.end_subgraph();
  const std::int32_t state = w.tensor({1, 3});
  w.op(Writer::fully_connected, {state, w.weights({3, 3})}, w.tensor({1, 3}));
  write("m.tflite", w.bytes());
  CHECK(summary_of("m.tflite --depth 1", "params,macs") ==
        "UNIDIRECTIONAL_SEQUENCE_LSTM[0],32,200\nBATCH_MATMUL[1],0,45\nTRANSPOSE_CONV[2],84,"
        "420\nMystery[3],0,\nWHILE[4],9,9\n");
  const std::string summary = output_of("layerprof summary m.tflite");
  CHECK_HAS(summary, "at least 674 MACs");
  CHECK_HAS(summary, "Mystery", "no formula");
  CHECK_HAS(summary, "WHILE", "one turn");
}

TEST_CASE_FIXTURE(Models, "--input sets a TFLite model's open batch, and nothing else") {
  Writer w;
  const std::int32_t x = w.tensor({1, 3}, Writer::float32, {-1, 3});
  w.op(Writer::fully_connected, {x, w.weights({2, 3})}, w.tensor({1, 2}, Writer::float32, {-1, 2}));
  write("m.tflite", w.bytes());
  CHECK(summary_of("m.tflite --input net/t0=5x3", "macs") == "FULLY_CONNECTED[0],30\n");
  CHECK_HAS(refusal_of("summary m.tflite --input net/t0=5x4"), "1x3");
  CHECK_HAS(refusal_of("summary m.tflite --input y=5x3"), "no input", "y");
  CHECK_HAS(refusal_of("summary m.tflite --input 5x3"), "x=1x3x224x224");
}

TEST_CASE_FIXTURE(Models,
                  "PyTorch's exports have its counts and its modules, with no weights at hand") {
  CHECK_SAYS(output_of("layerprof summary small_cnn.onnx"), "1,634 parameters, 381,008 MACs.");
  for (const std::string model : {"transformer.onnx", "transformer_dynamo.onnx"}) {
    CHECK_SAYS(output_of("layerprof summary " + model), "31,872 parameters, 477,184 MACs.");
    CHECK(summary_of(model + " --depth 1", "macs") ==
          "embed,0\nblocks.0,212992\nblocks.1,212992\nnorm,0\nhead,51200\n");
  }
}

TEST_CASE_FIXTURE(Models,
                  "an ONNX sequence needs its length, and then has sizes that it computes") {
  const std::string open = output_of("layerprof summary sequence.onnx --input x=5x1x3");
  CHECK_LACKS(open, "least");
  CHECK(summary_of("sequence.onnx --input x=5x1x3 --min-percent 1", "params,macs") ==
        "lstm,144,560\neinsum,12,60\nattention,0,300\n");
  CHECK_HAS(output_of("layerprof summary sequence.onnx"), "taken as 1", "--input");
  CHECK_HAS(refusal_of("summary sequence.onnx --input x=5x1x4"), "x=<length>x1x3");
}

TEST_CASE_FIXTURE(Models, "ONNX's quantised forms count as their stored weights") {
  CHECK(summary_of("quantised.onnx --match 'conv|fc'", "type,params,macs") ==
        "conv,i8,76,1800\nfc,i8,12,12\n");
  CHECK_SAYS(output_of("layerprof summary quantised.onnx"),
             "Weights: 100 bytes. Peak activations: 200 bytes.");
}

TEST_CASE_FIXTURE(Models,
                  "stale inner shapes, joined weights, packed ones and an LSTM's last state") {
  CHECK(summary_of("edited.onnx --input x=4x2x8", "output,params,macs") ==
        "joined,4x2x32,256,2048\npacked,4x2x3,96,768\nlstm,1x2x4,112,896\n");
}

TEST_CASE_FIXTURE(Models, "a model with other sizes than the profile's is refused") {
  const auto with_change = [this](const std::string& name, const std::string& change) {
    output_of("zcat " + name + ".profile.json.gz | sed '" + change + "' >p.json");
    return refusal_of("report p.json --model " + name + ".onnx");
  };
  CHECK_HAS(with_change("small_cnn", "s/16,3,3,3/16,3,5,5/"), "16x3x5x5", "12x3x3x3");
  CHECK_HAS(with_change("transformer", "s/1,16,100/1,20,100/"), "1x20x100", "1x16x100");
  CHECK_HAS(with_change("transformer", "s/\\[16,128]},{\"float\":\\[32]/[16,64]},{\"float\":[32]/"),
            "16x64", "1x16x128");
}

TEST_CASE_FIXTURE(Models, "branches have their weights, and the count is of the cheaper one") {
  const std::string summary = output_of("layerprof summary branches.onnx --input x=2x8");
  CHECK_SAYS(summary, "64 parameters, at least 32 MACs.");
  CHECK_HAS(summary, "If", "cheaper branch");
  CHECK_HAS(summary, "Mystery", "no formula");
}

TEST_CASE_FIXTURE(Models, "a damaged or foreign file gets one line") {
  write("m.tflite", small_tflite());
  output_of(
      "head -c 300 m.tflite >cut.tflite; head -c 900 small_cnn.onnx >cut.onnx; : >empty; echo text "
      ">text");
  for (const std::string name :
       {"cut.tflite", "cut.onnx", "empty", "text", "small_cnn.profile.json.gz", "absent", "."})
    CHECK_HAS(refusal_of("summary " + name), name);

  std::mt19937 random(7);
  for (int trial = 0; trial < 60; ++trial) {
    std::string bytes = trial % 3 == 0 ? read_file(folder / "sequence.onnx") : small_tflite();
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    write("damaged", bytes);
    const int status = sh("layerprof summary damaged").status;
    CHECK((status == 0 || status == 2));
  }
}

void save_invocations(const Shell& shell, std::initializer_list<const char*> ops) {
  for (int step = 0; step < 2; ++step) {
    PROFILE_STEP("invoke");
    for (const char* op : ops) call(lp::numbered(op), 30'000);
  }
  lp::Profile profile = built_as(lp::snapshot());
  lp::reset();
  auto& data = lp::detail::ProfileAccess::data(profile);
  data.clock.name = "cycles";
  data.clock.ticks_per_second = 25'000'000;
  REQUIRE(lp::save(profile, shell.folder / "p.json"));
}

TEST_CASE_FIXTURE(Models, "a firmware's operators get their counts by position, in cycles") {
  write("m.tflite", small_tflite());
  save_invocations(
      *this, {"CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "RESHAPE", "FULLY_CONNECTED"});
  const std::string report = output_of("layerprof report p.json --model m.tflite --width 0");
  CHECK_SAYS(report, "333 parameters, 3,920 MACs a step");
  CHECK_HAS(report, "Cycles/call", "Cycles/MAC");
  CHECK_LACKS(report, "GFLOP/s");
  CHECK_SAYS(cells_of("p.json --model m.tflite", "attributes"), "FULLY_CONNECTED[4],net/t");
  CHECK_SAYS(cells_of("p.json --model m.tflite", "output,cycles_per_call,cycles_per_mac"),
             "FULLY_CONNECTED[4],1x5,30000,375.000000");
  CHECK_NOTE_IN(notes_of("p.json --model m.tflite"), "reference_kernels", "CMSIS-NN");
  CHECK(sh("layerprof compare p.json --to p.json --model m.tflite").status == 0);

  save_invocations(*this, {"CONV_2D", "CONV_2D"});
  CHECK_HAS(refusal_of("report p.json --model m.tflite"), "operator 1", "CONV_2D",
            "DEPTHWISE_CONV_2D");
  save_invocations(*this, {"CONV_2D"});
  CHECK_HAS(refusal_of("html p.json --model m.tflite"), "lacks", "DEPTHWISE_CONV_2D[1]");
  CHECK_HAS(refusal_of("report p.json --model small_cnn.onnx"), "ONNX Runtime");
}

TEST_CASE_FIXTURE(Models, "ONNX Runtime's nodes get theirs through fusion, packing and padding") {
  const std::string cnn = "small_cnn.profile.json.gz --model small_cnn.onnx";
  CHECK_NOTE_IN(notes_of(cnn), "counts", "1,634 parameters, 381,008 MACs a step");
  CHECK_SAYS(cells_of(cnn, "output,macs_per_call"), "pointwise/Conv,1x24x16x16,73728");
  for (const std::string name : {"transformer", "transformer_dynamo"}) {
    const std::string arguments =
        lp::detail::concat({name, ".profile.json.gz --model ", name, ".onnx"});
    CHECK_SAYS(output_of("layerprof report " + arguments),
               "31,872 parameters, 477,184 MACs a step");
    CHECK_SAYS(cells_of(arguments + " --min-percent 0", "params,macs_per_call"),
               "blocks.1.up/MatMul,4224,65536");
    CHECK_SAYS(output_of("layerprof report " + arguments), "profiler swamps these nodes");
  }
  CHECK_HAS(refusal_of("report small_cnn.profile.json.gz --model transformer.onnx"), "does not fit",
            "Conv");
}

COMMAND_TEST("a profile that ONNX Runtime has cut off says so") {
  const auto report_of = [this](const char* events) {
    return output_of(
        std::string("awk 'BEGIN { for (i = 0; i < ") + events +
        R"(; ++i) printf "%s{\"cat\":\"Session\",\"ph\":\"X\",\"name\":\"model_run\",\"ts\":%d,\"dur\":1}", i ? "," : "[", 2 * i; print "]" }' | layerprof report -)");
  };
  CHECK_SAYS(report_of("1000000"), "limit of a million events");
  CHECK_LACKS(report_of("1000"), "million");
}

}  // namespace
}  // namespace test
