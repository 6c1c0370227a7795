// The source of layerprof::compiled: the runtime, the reports and the C functions.
#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.h>
