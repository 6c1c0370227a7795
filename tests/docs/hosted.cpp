// The surroundings of the docs' blocks of code. tests/build/docs.sh cuts them out and compiles
// this.
#include <Eigen/Core>
#include <layerprof/layerprof.hpp>

#include <array>
#include <coroutine>
#include <cstdio>

using layerprof::Shape;
namespace op = layerprof::op;

struct Tensor {
  Shape shape() const;
};

extern int m, n, k, in, out, macs, other_ops, bytes, params, tiles, tokens, frames,
    frames_per_second;
extern Tensor a, b, c, x, silence;

#include "costs_2.inc"
#include "costs_3.inc"
#include "models_1.inc"

struct Layer : Dense {
  Tensor forward(const Tensor&) const;
};
extern Layer fc;

struct Block {
#include "models_2.inc"
  op::Conv2d conv{16, 16, 3, 1, 1};
};

struct Model {
  void generate(const char*);
};
extern Model model;
extern const char* prompt;
void gemm(int tile);
void process(const Tensor&);
void prefill();
void decode();

struct Task {
  struct promise_type {
    Task get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
  };
};
std::suspend_always next_turn();

// clang-format off
void costs() {
#include "costs_1.inc"
}
void details() {
#include "engines_5.inc"
}
void span() {
#include "engines_4.inc"
}
void thread_pool() {
#include "engines_6.inc"
}
void call_as() {
#include "engines_3.inc"
}
void call(Tensor (*conv1)(const Tensor&)) {
#include "engines_2.inc"
}
#include "engines_1.inc"
void peaks() {
#include "advice_1.inc"
}
void deadline() {
#include "servers_7.inc"
}
void tables() {
#include "tables_1.inc"
}
void capture() {
#include "tables_2.inc"
}
void session() {
#include "sessions_1.inc"
}
void saving() {
#include "sessions_2.inc"
}
void stream() {
#include "sessions_3.inc"
}
void real_time() {
#include "servers_6.inc"
}
Task coroutine() {
#include "servers_5.inc"
}
void from_pytorch() {
#include "from-python_1.inc"
}
void from_ptflops() {
#include "from-python_2.inc"
}
