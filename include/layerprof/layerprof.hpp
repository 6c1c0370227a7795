// layerprof: a profiler for inference engines. This header has all of it. Files that only record
// can include <layerprof/scope.hpp>, which compiles several times faster.
#pragma once

#include "layerprof/scope.hpp"

#if LAYERPROF_HAS_CXX17
#include "layerprof/model/summary.hpp"
#if LAYERPROF_BARE_METAL
#include "layerprof/bare/print.hpp"
#else
#include "layerprof/all_functions.hpp"
#include "layerprof/allocators.hpp"
#include "layerprof/output/summary_table.hpp"
#include "layerprof/profile/capture.hpp"
#include "layerprof/session.hpp"
#endif
#endif
