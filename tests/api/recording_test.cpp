#include "api/program.hpp"

#include <chrono>
#include <thread>
#include <vector>

PROFILE_GLOBAL_NEW();
PROFILE_ALL_FUNCTIONS();

int nobody_annotated_this(int x);

namespace api {
namespace {

static_assert(LAYERPROF_VERSION_MAJOR >= 1 &&
              LAYERPROF_VERSION_MINOR + LAYERPROF_VERSION_PATCH >= 0);
static_assert(LAYERPROF_ENABLED + LAYERPROF_SHORT_MACROS + LAYERPROF_PERCENTILES == 3);
static_assert(LAYERPROF_LEVEL == 9);

void kernel() {
  PROFILE_FUNCTION();
  work(1);
}

void inner_kernel() { PROFILE_FUNCTION_AT(2); }

API_TEST("scopes, sequences, counters and levels") {
  {
    PROFILE_STEP("infer");
    LAYERPROF_SCOPE("block", lp::Cost{10, 2, 30, 4});
    PROFILE_SCOPE_AT(2, "conv", op::Conv2d{3, 12, 3, 2}, {1, 3, 48, 48});
    PROFILE_SCOPE_AT(10, "compiled out");
    PROFILE_SEQUENCE(layers);
    PROFILE_NEXT(layers, "first");
    kernel();
    inner_kernel();
    PROFILE_NEXT(layers, "second", op::Gemm{2, 3, 4});
    PROFILE_SEQUENCE_AT(2, phases);
    PROFILE_NEXT(phases, "phase");
    work(2);
    PROFILE_COUNTER("loss", 0.5);
    PROFILE_COUNTER_AT(2, "rate", 3);
  }
  CHECK(row("infer").total_ns == 3);
  CHECK(row("block").cost.flops() == 22);
  CHECK(row("conv").cost.macs == 171'396);
  CHECK(row("kernel").calls + row("inner_kernel").calls + row("phase").calls == 3);
  CHECK(row("compiled out").calls == 0);
  CHECK(has(lp::table(lp::snapshot()), "Counter loss"));
  CHECK(has(lp::table(lp::snapshot()), "Counter rate"));
}

API_TEST("names") {
  const lp::Label plain("label");
  const lp::Label with_op = PROFILE_LABEL("counted", op::Linear{4, 2}, Shape{1, 4});
  const lp::Label with_details("described", lp::Details().op("Custom"));
  {
    PROFILE_SCOPE(std::string("string"));
    PROFILE_SCOPE(plain);
    PROFILE_SCOPE(with_op);
    PROFILE_SCOPE(with_details);
    PROFILE_SCOPE(lp::indexed("block", 3));
    PROFILE_SCOPE(lp::numbered("CONV_2D"));
  }
  for (const char* name : {"string", "label", "block[3]", "CONV_2D[0]"})
    CHECK(row(name).calls == 1);
  CHECK(row("counted").cost.macs == 8);
  CHECK(row("described").op == "Custom");
}

API_TEST("control") {
  PROFILE_PREPARE_THREAD();
  lp::prepare_thread();
  PROFILE_SET_RECORDING(false);
  kernel();
  lp::set_recording(true);
  kernel();
  CHECK(row("kernel").calls == 1);
  PROFILE_RESET();
  CHECK(row("kernel").calls == 0);
}

API_TEST("spans and details") {
  const std::vector<float> x(4);
  const std::uint32_t span = lp::begin_span("node", lp::Details(op::Gemm{1, 2, 4}));
  lp::describe(lp::Details().op("MUL_MAT").input(x).output(Shape{2}).kernel("avx2").weights(&x));
  lp::describe(span, lp::Details().cost({9}).items(1));
  PROFILE_DESCRIBE(span, lp::Details().items(2));
  PROFILE_ITEMS(3);
  lp::end_span(span);
  const lp::Row node = row("node");
  CHECK(node.op + ' ' + node.kernel == "MUL_MAT avx2");
  CHECK(node.cost.macs == 9);
  CHECK(node.items == 6);

  lp::end_span(lp::begin_step("step"));
  lp::end_span(lp::begin_async("async"));
  lp::end_span(lp::begin_async_step("request"));
  PROFILE_END_SPAN(PROFILE_BEGIN_SPAN("node"));
  PROFILE_END_SPAN(PROFILE_BEGIN_STEP("step"));
  PROFILE_END_SPAN(PROFILE_BEGIN_ASYNC("async"));
  PROFILE_END_SPAN(PROFILE_BEGIN_ASYNC_STEP("request"));
  for (const char* name : {"node", "step", "async", "request"}) CHECK(row(name).calls == 2);
}

API_TEST("times measured elsewhere") {
  using lp::Duration;
  CHECK(Duration::milliseconds(1.5).ns() == 1'500'000);
  CHECK(Duration::ticks(48, 48'000).ns() == 1'000'000);
  {
    PROFILE_STEP("run");
    const lp::Instant begin = lp::Instant::now();
    work(10'000);
    lp::record_duration("fused", Duration::microseconds(1));
    PROFILE_RECORD_DURATION("fused", std::chrono::nanoseconds(20));
    lp::record_interval("npu", "delegate", begin, begin + Duration::nanoseconds(300));
    const lp::Instant end = lp::Instant::now();
    PROFILE_RECORD_INTERVAL("npu", "delegate", end - Duration::nanoseconds(4), end);
  }
  CHECK(row("fused").total_ns == 1020);
  CHECK(row("delegate").total_ns == 304);
}

API_TEST("workers") {
  {
    PROFILE_SCOPE("layer");
    PROFILE_CONTEXT(context);
    const lp::Context same = lp::current_context();
    std::thread([&] {
      PROFILE_SET_THREAD_NAME("unnamed");
      lp::set_thread_name(lp::indexed("worker", 1));
      for (const lp::Context& adopted : {context, same}) {
        PROFILE_ADOPT(adopted);
        kernel();
      }
    }).join();
  }
  CHECK(row("kernel").thread == "worker[1]");
  CHECK(row("layer").thread_sum_ns == 2);
}

API_TEST("memory") {
  const char blocks[2] = {};
  {
    PROFILE_SCOPE("layer");
    lp::record_allocation("arena", &blocks[0], 1);
    PROFILE_RECORD_ALLOCATION("arena", &blocks[1], 2);
    lp::record_allocated_bytes("arena", 4);
    PROFILE_RECORD_ALLOCATED_BYTES("arena", 8);
    lp::record_free("arena", &blocks[0]);
    PROFILE_RECORD_FREE("arena", &blocks[1]);
    lp::record_freed_bytes("arena", 4);
    PROFILE_RECORD_FREED_BYTES("arena", 8);
    const std::vector<char, lp::Allocator<char>> cache(16, 0, lp::Allocator<char>("arena"));
  }
  {
    PROFILE_SCOPE("copy");
    ::operator delete(::operator new(100));
  }
  const auto in_pool = [](const char* name, const char* pool) {
    for (const lp::Row::Memory& memory : row(name).memory) {
      if (memory.pool == pool) return memory;
    }
    return lp::Row::Memory{};
  };
  const lp::Row::Memory arena = in_pool("layer", "arena");
  CHECK(arena.allocations == 5);
  CHECK(arena.peak_bytes == 16);
  for (const std::uint64_t bytes : {arena.allocated_bytes, arena.freed_bytes,
                                    arena.self_allocated_bytes, arena.self_freed_bytes})
    CHECK(bytes == 31);
  CHECK(in_pool("copy", "host").allocated_bytes == 100);
}

API_TEST("functions that nobody annotated") {
  CHECK(nobody_annotated_this(1) == 2);
  CHECK(row("nobody_annotated_this(int)").calls == 1);
}

API_TEST("deadlines") {
  for (const std::uint64_t ns : {100U, 900U}) {
    PROFILE_STEP("callback");
    lp::set_deadline(std::chrono::seconds(1));
    PROFILE_SET_DEADLINE(lp::Duration::nanoseconds(500));
    PROFILE_SCOPE("reverb");
    work(ns);
  }
  const lp::Profile profile = lp::only_missed_steps(lp::snapshot());
  CHECK(row("callback", profile).missed_deadlines == 1);
  CHECK(row("callback", profile).deadline_ns == 500);
  const lp::MissedStep missed = lp::missed_steps(profile).at(0);
  CHECK(missed.path == "callback");
  CHECK(missed.thread == "main");
  CHECK(missed.number == 1);
  CHECK(missed.duration_ns - missed.deadline_ns == 400);
  const lp::MissedStep::Layer layer = missed.layers.at(0);
  CHECK(layer.path == "callback/reverb");
  CHECK(layer.self_ns - layer.usual_self_ns == 800);
}

}  // namespace
}  // namespace api
