// layerprof, with this board's clock. A project can as well set these on the compiler's command
// line.
#pragma once

#include "board.hpp"

// On a real Cortex-M3 or above, DwtClock is quicker to read. qemu has no such counter.
#define LAYERPROF_CLOCK layerprof::SysTickClock<board::core_hz>

#include <layerprof/layerprof.hpp>
