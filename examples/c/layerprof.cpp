#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.h>
