#include "cli/fixture.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>

#include "cli/views.hpp"

namespace test {
namespace {

using Json = nlohmann::json;

COMMAND_TEST("each view, filter and format is the one that the process gives") {
  output_of(program(PROGRAM_DIR "/sample_program") + "run.json");
  int number = 0;
  for (const CommandView& view : command_views()) {
    CAPTURE(view.flags);
    CHECK(output_of("layerprof report run.json " + view.flags) ==
          read_file(folder / "run.json." + std::to_string(number++)));
  }
  CHECK(output_of("cat run.json | layerprof report -") == read_file(folder / "run.json.0"));
}

COMMAND_TEST("format 1 can be read") {
  const std::string file = " '" DATA_DIR "/format_1.json'";
  CHECK(output_of("layerprof report --format csv --columns path,calls,total,p99,macs,missed" +
                  file) == read_file(DATA_DIR "/format_1.csv"));
  const auto step = [&](const char* which) {
    return cells_of(file + " --step " + which, "calls,total");
  };
  CHECK(step("slowest") == step("3"));
  CHECK(step("slowest") != step("2"));
}

COMMAND_TEST("an engine's profile from 1.1.0 has the figures that 1.1.0 gave it") {
  output_of("gzip -dc '" DATA_DIR "/ggml_1.1.0.json.gz' >old && layerprof merge old -o new");
  // Its split steps are now scaled up to all, so what is left of its table is each call's counts.
  const auto counts_in = [](const std::string& csv) {
    std::map<std::string, std::string> counts;
    for (const std::string& line : lines_of(csv)) {
      std::vector<std::string> cells;
      std::istringstream stream(line);
      for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
      if (cells[0] == "attn_q" || cells[0] == "output")
        counts[cells[0] + std::to_string(std::stoull(cells[4]) / std::stoull(cells[1]))] = cells[0];
    }
    return counts;
  };
  const std::string table = output_of(
      "layerprof report old --format csv --fold on --columns "
      "calls,total,total_percent,macs,params,roof_percent");
  CHECK(counts_in(table).size() == 3);
  CHECK(counts_in(table) == counts_in(read_file(DATA_DIR "/ggml_1.1.0.csv")));
  CHECK_SAYS(cells_of("old --depth 1", "calls,params"), "prefill,2,3279104 decode,12,3279104");
  const Json saved = Json::parse(read_file(folder / "new"))["layerprof"];
  CHECK(saved["engine"] == Json{{"name", "ggml"},
                                {"version", "0.12.0"},
                                {"features", "SSE3 LLAMAFILE OPENMP REPACK"},
                                {"splits_steps", true}});
  CHECK(saved["traits"] == Json::array({{{"setting", 1}, {"kind", "threads"}, {"number", 1}}}));
  CHECK_LACKS(saved["environment"].dump(), "engine");
  CHECK_LACKS(saved.dump(), "(unsplit)");
  for (const std::string file : {"old", "new"}) {
    const Notes notes = notes_of(file);
    CHECK_NOTE_IN(notes, "steps", "decode: 12 steps", "403.0 tokens/s");
    CHECK_NOTE_IN(notes, "split_slower", "decode", "3", "12", "17.2 %");
    CHECK_NOTE_IN(notes, "utilization", "decode", "3.1 %", "1", "5.5 %");
    CHECK_NOTE_IN(notes, "remark", "warm-up");
    CHECK_HAS(output_of("layerprof report --warmup-steps 1 " + file), "decode: 11 steps",
              "414.8 tokens/s");
  }
  output_of("sed '/^],$/,$d' new >cut");
  CHECK_NOTE_IN(notes_of("cut"), "split_slower", "decode", "3", "12");
}

COMMAND_TEST("profiles from 1.2.0 have the figures that 1.2.0 gave them") {
  const std::string columns =
      "calls,total,p99,macs,params,barrier_percent,allocated,device_total,gflop_per_s";
  for (const std::string name : {"ggml_1.2.0", "kernels_1.2.0"}) {
    const std::string stem = DATA_DIR "/" + name;
    CHECK(cells_of("'" + stem + ".json.gz' --fold on", columns) == read_file(stem + ".csv"));
  }
  const std::string file = "'" DATA_DIR "/ggml_1.2.0.json.gz'";
  CHECK(output_of("layerprof report --view functions --format csv " + file) ==
        read_file(DATA_DIR "/ggml_1.2.0_functions.csv"));
  CHECK_NOTE_IN(notes_of(file), "wall_clock", "1.43 s");
}

COMMAND_TEST("the layout of an engine's report") {
  const std::string file = " '" DATA_DIR "/ggml_1.1.0.json.gz'";
  const std::string report = output_of("layerprof report" + file);
  std::string outline;
  for (const std::string& line : lines_of(report)) {
    const std::string word = line.substr(0, line.find(' '));
    if (word == "Layer" || word == "prefill" || word == "decode" || word == "Advice")
      outline += word + ' ';
  }
  CHECK(outline == "Layer prefill Layer decode Advice ");
  CHECK_SAYS(report, "block[0..2]");
  CHECK_SILENT_ON(report, "These rows take the most time");
  CHECK_LACKS(output_of("layerprof report --view tree" + file), "unsplit");
}

COMMAND_TEST("the other facts that 1.1.0 saved of an engine are read too") {
  call("graph", us);
  lp::Profile profile = lp::snapshot();
  lp::detail::ProfileAccess::data(profile).environment = {{"engine", "ggml"},
                                                          {"engine_layout", "unknown"},
                                                          {"engine_models", "3"},
                                                          {"offloaded_to", "CUDA0"}};
  REQUIRE(lp::save(profile, folder / "old"));
  const Notes notes = notes_of("old");
  CHECK_NOTE_IN(notes, "engine_layout", "ggml");
  CHECK_NOTE_IN(notes, "remark", "3 models");
  CHECK_NOTE_IN(notes, "offloaded", "CUDA0");
  CHECK_LACKS(text_of(notes, "remark"), "warm-up");
}

COMMAND_TEST("a file is the same however it has been carried") {
  output_of(program(PROGRAM_DIR "/sample_program") + "run.json");
  const std::string clean = read_file(folder / "run.json");
  Json shuffled = Json::parse(clean);
  std::shuffle(shuffled["traceEvents"].begin(), shuffled["traceEvents"].end(), std::mt19937(1));
  write_file(folder / "shuffled", shuffled.dump(4));
  write_file(folder / "unclosed", "[{boot\n{\"mode\":\n" + clean);
  write_file(folder / "marked", "\xEF\xBB\xBF" + clean);
  write_file(folder / "logged",
             "\xFF\x01[0.001] boot {\"cpu\": \"m4\"}\n[{ok}] {\"cut\": \"short\nready> " + clean +
                 "\ndone }]\n");
  output_of("sed 's/$/\\r/' run.json >crlf && gzip -k run.json");
  output_of("(printf '\\377\\376'; iconv -f UTF-8 -t UTF-16LE crlf) >utf16 && gzip -k utf16");
  output_of("(printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE crlf) >big_endian");

  const std::string step = output_of("layerprof report run.json --step 5");
  for (const std::string name : {"shuffled", "unclosed", "marked", "logged", "crlf", "run.json.gz",
                                 "utf16", "utf16.gz", "big_endian"}) {
    CAPTURE(name);
    CHECK(output_of("layerprof report " + name) == read_file(folder / "run.json.0"));
    CHECK(output_of("layerprof report --step 5 - <" + name) == step);
  }
}

COMMAND_TEST("the array form gives the same table, and a truncated trace what it holds") {
  for (std::uint64_t step = 1; step <= 4; ++step) {
    PROFILE_STEP("infer");
    call(lp::indexed("fc", 2), step * ms, lp::op::Linear{8, 4}, Shape{1, 8});
    spend(us);
  }
  save_as("run.json");
  const std::string whole = read_file(folder / "run.json");
  write_file(folder / "array", Json::parse(whole)["traceEvents"].dump());
  CHECK(output_of("layerprof report array") ==
        output_of("layerprof report run.json | grep -v '^wall clock'"));

  write_file(folder / "cut",
             whole.substr(0, whole.rfind("\"infer\"", whole.find("\"layerprof\""))));
  const Outcome cut = sh("layerprof report cut");
  CHECK(cut.status == 0);
  CHECK_HAS(cut.out, "infer: 3 steps", "2.00 ms");
  CHECK_HAS(cut.err, "cut:", "cut short", "6");
  CHECK_HAS(sh("gzip -c run.json | head -c -200 | layerprof report -").err, "standard input",
            "cut short");
}

COMMAND_TEST("a real torch.profiler export has the times that PyTorch gave for it") {
  const std::string file = " '" DATA_DIR "/torch_profiler.json'";
  const std::string flat =
      output_of("layerprof report --view flat --format csv --columns calls,total,self" + file);
  for (const char* row : {"model,2,1480323,651783", "aten::conv2d,2,635952,20010",
                          "aten::relu,2,63575,46119", "aten::addmm,2,57005,42634"})
    CHECK_SAYS(flat, row);
  const std::string tree = output_of("layerprof report --width 0 --columns +inputs" + file);
  CHECK_SAYS(tree, "ProfilerStep: 2 steps");
  CHECK_SAYS(tree, "1x3x8x8, 4x3x3x3");
  CHECK_LACKS(tree, "PyTorch Profiler");
}

COMMAND_TEST("other traces can have begins and ends, wall times, named threads and bad events") {
  write_file(folder / "trace", R"([
    {"ph": "E", "pid": 1, "tid": "main", "ts": 1700000000000100.5},
    {"ph": "X", "pid": 1, "tid": "main", "ts": 1700000000000060, "dur": 41, "name": "conv_kernel_time", "args": {"op_name": "Conv"}},
    {"ph": "B", "pid": 1, "tid": "main", "ts": 1700000000000000.25, "name": "model_run"},
    {"ph": "X", "pid": 1, "tid": "main", "ts": "soon", "dur": 1, "name": "bad"},)");
  const Outcome outcome = sh("layerprof report trace --format csv --columns op,total");
  CHECK(
      outcome.out ==
      "name,op,total_ns\nmodel_run,,100250\nconv_kernel_time,Conv,40500\n(unattributed),,59750\n");
  CHECK_HAS(outcome.err, "trace:", "1");

  write_file(
      folder / "equal",
      R"([{"ph":"B","ts":0,"name":"outer"},{"ph":"B","ts":0,"name":"inner"},{"ph":"E","ts":5},{"ph":"E","ts":5}])");
  CHECK(output_of("layerprof report --folded equal") == "outer;inner 5000\n");
}

COMMAND_TEST("folded stacks, and names stay text") {
  {
    PROFILE_SCOPE("=1+1");
    call("a;b", 30);
    call("</script>", 20);
    spend(5);
  }
  save_as("run.json");
  CHECK(output_of("layerprof report --folded run.json") ==
        "=1+1 5\n=1+1;a:b 30\n=1+1;</script> 20\n");
  CHECK(output_of("layerprof report --folded --depth 1 run.json") == "=1+1 55\n");
  CHECK_SAYS(output_of("layerprof report --format csv run.json"), "'=1+1,");
  output_of("layerprof html run.json");
  CHECK_SAYS(read_file(folder / "run.html"), R"("\u003c/script>")");
}

COMMAND_TEST("what cannot be read gets one line with its name and the cause") {
  call("layer", 1);
  save_as("run.json");
  Json changed = Json::parse(read_file(folder / "run.json"));
  changed["layerprof"]["tracks"][0]["paths"][0]["parent"] = 999'999;
  write_file(folder / "orphan", changed.dump());
  changed["layerprof"]["format"] = 2;
  write_file(folder / "newer", changed.dump());
  write_file(folder / "empty", " \n");
  write_file(folder / "foreign", R"({"name": "a package", "files": [{"size": 1}]})");
  write_file(folder / "deep", R"({"traceEvents":[{"args":)" + std::string(100'000, '['));
  std::string nested = "[";
  for (int i = 0; i < 2001; ++i) nested += R"({"ph":"X","name":"f","ts":0,"dur":9},)";
  write_file(folder / "nested", nested);

  const std::pair<std::string, Terms> cases[] = {{"missing", {"No such file or directory"}},
                                                 {".", {"Is a directory"}},
                                                 {"empty", {"empty"}},
                                                 {"foreign", {"profile", "trace"}},
                                                 {"newer", {"2", "1"}},
                                                 {"orphan", {"parent"}},
                                                 {"deep", {"JSON", "64"}},
                                                 {"nested", {"calls", "2000"}}};
  for (const auto& [name, cause] : cases) {
    const Outcome outcome = sh("layerprof report " + name);
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    const std::string start = "layerprof: " + name + ": ";
    CHECK(lines_of(outcome.err).size() == 1);
    REQUIRE(outcome.err.rfind(start, 0) == 0);
    CHECK_MESSAGE(has_terms(outcome.err.substr(start.size()), cause), outcome.err);
  }
}

COMMAND_TEST("bad arguments are errors, and harm no file") {
  call("layer", 1);
  save_as("run.json");
  const std::string before = read_file(folder / "run.json");
  for (const char* arguments :
       {"", "report", "report run.json --view graph", "report run.json --step 4",
        "html run.json -o run.json", "report run.json -o no/such", "report run.json >/dev/full",
        "compare run.json", "report run.json --folded --step 4", "merge run.json -o -",
        "compare run.json --to run.json --threshold-percent nan"}) {
    const Outcome outcome = sh(std::string("layerprof ") + arguments);
    CHECK_MESSAGE(outcome.status == 2, std::string(arguments));
    CHECK(lines_of(outcome.err).size() == 1);
  }
  CHECK(read_file(folder / "run.json") == before);
}

COMMAND_TEST("events that differ only in their numbers keep each number that matters") {
  write_file(folder / "trace.json", R"([
    {"ph":"X","name":"a\":1","tid":1,"ts":1,"dur":1,"args":{"External id":1,"flops":10,"dur":7}},
    {"ph":"X","name":"a\":1","tid":1,"ts":3,"dur":2.0005,"args":{"External id":2,"flops":10,"dur":8}},
    {"ph":"X","name":"a\":1","tid":1,"ts":6,"dur":1e1,"args":{"External id":3,"flops":10,"dur":9}},
    {"ph":"X","name":"a\":1","tid":1,"ts":20,"dur":-1,"args":{"External id":4,"flops":10,"dur":9}},
    {"ph":"X","name":"a\":1","tid":1,"ts":30,"dur":1,"args":{"External id":5,"flops":200.0,"dur":9}},
    {"ph":"X","name":"a\":2","tid":1,"ts":40,"dur":1,"args":{"External id":6,"flops":10,"dur":9}}])");
  CHECK_SAYS(output_of("layerprof report trace.json --format csv --columns calls,total,flops"),
             R"("a"":1",4,14001,230 "a"":2",1,1000,10)");
}

}  // namespace
}  // namespace test
