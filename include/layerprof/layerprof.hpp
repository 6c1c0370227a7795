// layerprof: a profiler for inference engines. This header has all of it. Files that only record
// can include <layerprof/scope.hpp>, which compiles several times faster.
#pragma once

#include "layerprof/layers/summary.hpp"
#include "layerprof/scope.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/report/compact/print.hpp"
#else
#include "layerprof/all_functions.hpp"
#include "layerprof/allocators.hpp"
#include "layerprof/collect/capture.hpp"
#include "layerprof/report/summary_table.hpp"
#include "layerprof/session.hpp"
#endif
