#include <cstdint>

// These tests look only at nesting, and ManualClock's own variables would keep the plugin loaded.
struct StillClock {
  static std::uint64_t now() { return 0; }
  static std::uint64_t ticks_per_second() { return 1'000'000'000; }
};
#define LAYERPROF_CLOCK StillClock

#include <layerprof/scope.hpp>

// Inline, where g++ would make a static call site "unique" and so keep the plugin loaded.
inline void plugin_layer(void (*inside)()) {
  PROFILE_SCOPE(PLUGIN_NAME, layerprof::op::ReLU{}, {4});
  inside();
}

extern "C" __attribute__((visibility("default"))) void run_plugin(void (*inside)()) {
  plugin_layer(inside);
}
