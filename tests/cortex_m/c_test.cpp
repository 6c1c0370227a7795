// The C interface on bare metal. c_layers.c has the scopes.
#include "profiling.hpp"

#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.h>

extern "C" void run_c_layers();

int firmware_main() {
  static char memory[1024];
  board::start_systick(1000);
  PROFILE_ADD_BUFFER(memory, sizeof memory);
  run_c_layers();
  return PROFILE_PRINT(board::write) ? 0 : 1;
}
