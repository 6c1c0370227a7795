// Compiled once for each clock.
#ifdef WITH_MANUAL_CLOCK
#include "support/manual_clock.hpp"
#endif

#define PREBUILT template
#include "support/prebuilt_reports.hpp"
