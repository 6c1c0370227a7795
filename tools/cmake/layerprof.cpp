// The runtime and the reports, for layerprof::compiled.
#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.hpp>
