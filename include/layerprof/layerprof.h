/* layerprof for C99. One C++ file of the program holds the implementation:
 *
 *   #define LAYERPROF_IMPLEMENTATION
 *   #include <layerprof/layerprof.h>
 *
 * Use the macros, which compile to nothing with LAYERPROF_ENABLED=0. In C++ this header gives the
 * C++ macros instead, which take the costs of C too. */
#ifndef LAYERPROF_H
#define LAYERPROF_H

#include "layerprof/c/functions.h"

#ifndef __cplusplus
#include "layerprof/c/macros.h"
#else
#include <layerprof/layerprof.hpp>
#if LAYERPROF_HAS_CXX17
#include "layerprof/c/cost.hpp"
#endif
#endif

#endif

#if defined(LAYERPROF_IMPLEMENTATION) && !defined(LAYERPROF_IS_IMPLEMENTED)
#define LAYERPROF_IS_IMPLEMENTED
#ifndef __cplusplus
#error "Define LAYERPROF_IMPLEMENTATION in a C++ file."
#elif LAYERPROF_HAS_CXX17
#include "layerprof/c/implementation.hpp"
#endif
#endif
