#include "support/fixture.hpp"

#include "cost/reference.hpp"

namespace test {
namespace {

using reference::Counts;
using reference::Json;

Json load(const std::string& name) { return Json::parse(read_file(DATA_DIR "/" + name + ".json")); }

lp::Count count_at(const Json& json, const char* key) { return json.value(key, std::uint64_t{0}); }

Counts checked(const Json& record) {
  INFO(record.dump());
  const Counts counts = reference::Counter(record).count();
  CHECK(counts.cost.macs == count_at(record["ref"], "macs"));
  CHECK(counts.backward.macs == count_at(record["ref"], "bwd_macs"));
  CHECK(counts.cost.params == count_at(record, "params"));
  CHECK(counts.parameters.params == count_at(record, "params"));
  CHECK(counts.parameters.buffers == count_at(record, "buffers"));
  CHECK(counts.output == reference::shape_of(record["output"]));
  return counts;
}

TEST_CASE("all 156 ops match PyTorch, and read and write each tensor once") {
  const Json records = load("ops")["records"];
  CHECK(records.size() == 156);
  for (const Json& record : records) {
    const Counts counts = checked(record);
    INFO(record.dump());
    const Json& bytes = record["bytes"];
    CHECK(counts.parameters.param_bytes == count_at(bytes, "params"));
    CHECK(counts.parameters.buffer_bytes == count_at(bytes, "buffers"));
    const std::string op = record["op"];
    if (op == "linear" || op.rfind("conv", 0) == 0) {
      CHECK(counts.cost.other_ops == count_at(record["ref"], "bias_adds"));
    }
    // An embedding reads as many weights as it writes, and a norm never reads its step counter.
    const lp::Count weights = count_at(bytes, op == "embedding" ? "output" : "params");
    const std::uint64_t statistics = count_at(bytes, "buffers").value();
    CHECK(counts.cost.bytes == count_at(bytes, "inputs") + count_at(bytes, "output") + weights +
                                   (statistics == 0 ? 0 : statistics - 8));
  }
}

TEST_CASE("all nine models match PyTorch, layer by layer and in total") {
  for (const std::string name :
       {"gpt2_decode128", "gpt2_prefill128", "mlp_forward", "mlp_train", "mobilenet_v2", "resnet18",
        "resnet50", "simpleconv3", "vit_b_16"}) {
    INFO(name);
    const Json model = load("models/" + name);
    Cost forward;
    Cost backward;
    lp::Count tied = 0;
    for (const Json& record : model["records"]) {
      const Counts counts = checked(record);
      forward += counts.cost;
      backward += counts.backward;
      tied += count_at(record, "tied_params");
    }
    const Json& totals = model["totals"];
    CHECK(forward.macs == count_at(totals["ref"], "macs"));
    CHECK(backward.macs == count_at(totals["ref"], "bwd_macs"));
    CHECK(forward.params == count_at(totals, "params") + tied);
  }
}

TEST_CASE("reference_counts prints a line for each record, and names what it cannot count") {
  const std::string counter = program(PROGRAM_DIR "/reference_counts");
  const Outcome good = run(counter + "'" DATA_DIR "/models/simpleconv3.json'");
  CHECK(good.status == 0);
  CHECK(lines_of(good.out).size() == 15);
  CHECK(lines_of(good.out).at(0) == "conv1\t171396\t336\t1x12x23x23");

  const Scratch scratch;
  write_file(scratch / "bad.json",
             R"({"records":[{"name":"x","op":"fft","dtype":"f32","attrs":{},"inputs":[]}]})");
  const Outcome bad = run(counter + scratch / "bad.json " + scratch / "missing.json");
  CHECK(bad.status == 1);
  CHECK(bad.out == "x\t?\t?\t?\n");
  CHECK_SAYS(bad.err, "x: there is no such op");
  CHECK_SAYS(bad.err, "missing.json: cannot open it");
}

}  // namespace
}  // namespace test
