#include "support/fixture.hpp"

namespace test {
namespace {

namespace op = lp::op;

void linear(const char* name, int batch, std::uint64_t gemm_ticks) {
  PROFILE_SCOPE(name, op::Linear{10, 10}, {batch, 10});
  call("pack", 2);
  call("gemm", gemm_ticks, op::Gemm{batch, 10, 10});
  spend(1);
}

void infer(const char* step_name, int batch, std::uint64_t gemm_ticks) {
  PROFILE_STEP(step_name);
  linear("fc1", batch, gemm_ticks);
  linear("fc2", batch, 10);
  call("argmax", 4);
}

PROFILE_TEST("the flat view sums a name over its paths, largest self time first") {
  infer("infer", 1, 50);
  const Rows rows = rows_now(View::flat);
  CHECK(paths_of(rows) == "gemm pack argmax fc1 fc2 infer");
  CHECK(rows[0].calls == 2);
  CHECK(rows[0].cost.macs == 200);
}

PROFILE_TEST("the op view gives a scope with no op to the op around it") {
  infer("infer", 1, 50);
  const Rows rows = rows_now(View::op);
  CHECK(paths_of(rows) == "Gemm Linear (no op)");
  CHECK(rows[1].calls == 2);
  CHECK(rows[1].self_ns == 6);
  CHECK(rows[1].total_ns == 66);
  CHECK(rows[1].cost.params == 220);
  CHECK(rows[2].self_ns == 4);
}

PROFILE_TEST("the events view finds the slowest calls wherever they are, and sums the rest") {
  for (std::uint64_t i = 0; i < 100; ++i) call("layer", i == 90 ? 500 : 100 - i);
  TableOptions options{View::events};
  options.sort = "total";
  options.top = 2;
  CHECK(cells_now("total", options) == "layer,500 layer,100 (98 rows hidden),4940");
}

PROFILE_TEST("the events view lists single calls, in order or slowest first") {
  linear("fc", 1, 10);
  linear("fc", 2, 30);
  const Rows rows = rows_now(View::events);
  CHECK(paths_of(rows) == "fc fc/pack fc/gemm fc fc/pack fc/gemm");
  CHECK(rows[5].start_ns == 15);
  CHECK(rows[5].total_ns == 30);
  CHECK(rows[5].cost.macs == 200);
  CHECK(rows[3].self_ns == 1);

  TableOptions slowest{View::events};
  slowest.sort = "total";
  slowest.top = 3;
  CHECK(paths_of(rows_now(slowest)) == "fc fc/gemm fc (3 rows hidden)");
  CHECK(rows_now(slowest)[0].total_ns == 33);
}

PROFILE_TEST("the prefix view groups dotted and slashed names") {
  {
    PROFILE_SCOPE("enc");
    call("enc.0.attn", 10, Cost{1, 0, 0, 5});
    call("enc.0.ffn", 20, Cost{2, 0, 0, 6});
    call("enc/1/attn", 30);
    call("norm.", 1);
  }
  const Rows rows = rows_now(View::prefix);
  CHECK(paths_of(rows) == "enc enc/0 enc/0/attn enc/0/ffn enc/1 enc/1/attn enc/norm.");
  CHECK(rows[1].kind == Row::Kind::group);
  CHECK(rows[1].total_ns == 30);
  CHECK(rows[1].cost == Cost{3, 0, 0, 11});
  CHECK(rows[0].total_ns == 61);
}

PROFILE_TEST("a flat view splits into a row for each input shape") {
  linear("fc", 1, 10);
  linear("fc", 8, 80);
  linear("fc", 8, 80);
  TableOptions options{View::flat, true};
  options.match = "fc";
  options.sort = "total";
  const Rows rows = rows_now(options);
  CHECK(rows[0].inputs == std::vector<Shape>{{8, 10}});
  CHECK(rows[0].calls == 2);
  CHECK(rows[0].cost.macs == 1600);
  CHECK(rows[1].inputs == std::vector<Shape>{{1, 10}});
  CHECK(rows[1].total_ns == 13);
}

PROFILE_TEST("the tree restates a row for each input shape, and the rest as one") {
  for (int n = 1; n <= 6; ++n) call("relu", 1, op::ReLU{}, Shape{n});
  const Rows rows = rows_now({View::tree, true});
  CHECK(paths_of(rows) == "relu relu/1 relu/2 relu/3 relu/4 relu/(other shapes)");
  CHECK(rows[5].calls == 2);
  CHECK(rows[5].cost.other_ops == 11);
}

PROFILE_TEST("any view splits by thread") {
  infer("infer", 1, 10);
  on_new_thread([] {
    PROFILE_SET_THREAD_NAME("second");
    infer("infer", 1, 500);
  });
  CHECK(row_now("infer").thread.empty());
  for (const View view : {View::tree, View::flat, View::op, View::events, View::prefix}) {
    std::uint64_t second_ns = 0;
    for (const Row& row : rows_now({view, false, true})) {
      if (row.thread == "second") second_ns += row.self_ns;
    }
    CHECK(second_ns == 520);
  }
}

void blocks(int count) {
  PROFILE_SCOPE("net");
  for (int i = 0; i < count; ++i) {
    PROFILE_SCOPE(lp::indexed("block", i));
    call("fc", 10, op::Linear{10, 10}, Shape{10});
  }
}

PROFILE_TEST("folding makes one row of indexed ones, with all their parameters") {
  blocks(32);
  blocks(32);
  const Rows rows = rows_now({View::tree, false, false, lp::Fold::on});
  CHECK(paths_of(rows) == "net net/block[0..31] net/block[0..31]/fc");
  CHECK(rows[2].calls == 64);
  CHECK(rows[2].cost.params == 32 * 110);
  CHECK(row_at(rows_now({View::flat, false, false, lp::Fold::on}), "block[0..31]").total_ns == 640);
}

PROFILE_TEST("a table folds by itself only when it would not fit a screen") {
  blocks(3);
  CHECK_SAYS(table_now(), "block[2]");
  blocks(32);
  CHECK_SAYS(table_now(), "block[0..31]");
  CHECK_SAYS(table_now({View::tree, false, false, lp::Fold::off}), "block[17]");
  CHECK(rows_now().size() == 65);
  TableOptions one_block;
  one_block.match = "block[3]";
  CHECK_SAYS(table_now(one_block), "block[3] 1 ");
}

TableOptions only_step(const char* step, View view = View::tree) {
  TableOptions options{view};
  options.step = step;
  return options;
}

PROFILE_TEST("a table can be limited to one step") {
  PROFILE_SCOPE("main");
  infer("prefill", 8, 900);
  for (const std::uint64_t ticks : {20U, 70U, 30U}) infer("decode", 1, ticks);

  const Rows rows = rows_now(only_step("decode:1"));
  CHECK(rows.at(0).path == "decode");
  CHECK(rows[0].calls == 1);
  CHECK(rows[0].total_ns == 90);
  CHECK(rows[0].cost.macs == 200);
  CHECK(row_at(rows, "decode/fc1/gemm").p99_ns == 70);
  CHECK(rows_now(only_step("0")).at(0).path == "prefill");
  CHECK(rows_now(only_step("slowest")).at(0).path == "prefill");
  CHECK(rows_now(only_step(" Decode : SLOWEST ")).at(0).total_ns == 90);
  CHECK(row_at(rows_now(only_step("last", View::flat)), "gemm").total_ns == 40);
  CHECK(rows_now(only_step("last", View::events)).size() == 8);
  CHECK_NOTE_IN(notes_now(only_step("decode:1")), "one_step", "1", "0", "2");
}

PROFILE_TEST("a step that the trace no longer holds whole is refused") {
  set_trace_events(20);
  for (std::uint64_t i = 0; i < 10; ++i) infer("infer", 1, i);
  CHECK(rows_now(only_step("8")).at(0).total_ns == 28);
  CHECK(rows_now(only_step("7")).empty());
  CHECK_HAS(table_now(only_step("7")), "\"7\"", "8", "9");
  CHECK_SAYS(table_now(only_step("7")), "infer: 10 steps");
  CHECK_HAS(lines_of(table_now(only_step("train:1"))).at(0), "\"train:1\"");
  CHECK_FALSE(has_terms(lines_of(table_now(only_step("train:1"))).at(0), {"8", "9"}));
}

PROFILE_TEST("steps keep their numbers when threads lose events unevenly") {
  infer("infer", 1, 5000);
  registry().set_limits({100, 100, 20});
  on_new_thread([] {
    for (std::uint64_t i = 1; i < 10; ++i) infer("infer", 1, i);
  });
  CHECK(rows_now(only_step("8")).at(0).total_ns == 28);
  CHECK(rows_now(only_step("7")).empty());
  CHECK_NOTE_IN(notes_now(only_step("slowest")), "one_step", "5.02 us");
}

PROFILE_TEST("tables made from the trace say when they lack costs") {
  for (int batch = 1; batch <= 5; ++batch) infer("infer", batch, 1);
  CHECK_NO_NOTE_IN(notes_now(only_step("3")), "merged_calls");
  CHECK_NOTE_IN(notes_now(only_step("4")), "merged_calls", "4");
  CHECK_NOTE_IN(notes_now({View::events}), "merged_calls", "4");
}

PROFILE_TEST("a flat view says when steps may repeat parameters") {
  infer("prefill", 1, 1);
  CHECK_NO_NOTE_IN(notes_now({View::op}), "repeated_weights");
  infer("decode", 1, 1);
  CHECK_NOTE_IN(notes_now({View::op}), "repeated_weights", "with_weights");
}

}  // namespace
}  // namespace test
