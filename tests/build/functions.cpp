// Functions with no annotation, which functions.sh builds with instrumentation.
#include <layerprof/scope.hpp>

#include <algorithm>
#include <csetjmp>
#include <thread>
#include <vector>

#define OWN_FRAME [[gnu::noinline]]

namespace {

volatile int sink = 0;
std::jmp_buf landing;

OWN_FRAME void leaf() { sink = 1; }

OWN_FRAME void thrower() {
  if (sink >= 0) throw 1;
}
OWN_FRAME void passes_it_on() {
  thrower();
  sink = 2;
}
OWN_FRAME void has_a_large_frame() {
  volatile char large[4000];
  large[0] = 0;
  sink = large[0] == 0 ? 1 : 0;
}
OWN_FRAME void catches(bool has_scope) {
  for (int i = 0; i < 3; ++i) {
    try {
      if (has_scope) {
        PROFILE_SCOPE("guarded");
        passes_it_on();
      } else {
        passes_it_on();
      }
    } catch (int) {
      has_a_large_frame();
    }
  }
}

OWN_FRAME void jumps() {
  if (sink >= 0) std::longjmp(landing, 1);
}
OWN_FRAME void lands() {
  for (volatile int i = 0; i < 3; i = i + 1) {
    if (setjmp(landing) == 0) jumps();
    has_a_large_frame();
  }
}

OWN_FRAME void recovers() {
  try {
    thrower();
  } catch (int) {
    sink = 5;
  }
  PROFILE_SCOPE("recovery");
  leaf();
}

OWN_FRAME void recurse(int depth) {
  if (depth > 1) recurse(depth - 1);
  sink = 3;
}

OWN_FRAME void sorts() {
  std::vector<int> values(100, static_cast<int>(sink));
  std::stable_sort(values.begin(), values.end());
  PROFILE_SCOPE("annotated");
  leaf();
}

}  // namespace

OWN_FRAME static void is_static() { sink = 4; }

void run_functions() {
  is_static();
  sorts();
  catches(sink < 0);
  catches(sink >= 0);
  lands();
  recovers();
  recurse(sink < 0 ? 0 : 600);
  leaf();
  std::thread(is_static).join();
}
