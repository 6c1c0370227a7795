// The light header, for kernels and layers: the recording macros, with no reports.
#pragma once

#include "layerprof/cost/ops.hpp"
#include "layerprof/cuda_macros.hpp"
#include "layerprof/layers/call.hpp"
#include "layerprof/macros.hpp"
#include "layerprof/record/allocations.hpp"
#include "layerprof/record/elsewhere.hpp"
#include "layerprof/short_macros.h"

#if LAYERPROF_BARE_METAL
#include "layerprof/record/compact/setup.hpp"
#else
#include "layerprof/record/adoption.hpp"
#include "layerprof/record/deadline.hpp"
#endif
#if LAYERPROF_REFLECT
#include "layerprof/layers/reflect.hpp"
#endif
#if LAYERPROF_NVTX
#include "layerprof/cuda/nvtx.hpp"
#endif
#if LAYERPROF_CUDA
#include "layerprof/cuda/memory.hpp"
#endif
#if LAYERPROF_CUDA && LAYERPROF_CUDA_KERNEL_SCOPES && LAYERPROF_ENABLED
#include "layerprof/cuda/kernel_scope.hpp"
#endif
