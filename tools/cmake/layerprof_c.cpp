// The C functions, for layerprof::compiled. They have a file of their own, so that the linker
// leaves them out of a program that defines them itself.
#include <layerprof/layerprof.hpp>

#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.h>
