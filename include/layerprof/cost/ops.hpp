// The built-in ops.
#pragma once

#include "layerprof/cost/ops/attention.hpp"
#include "layerprof/cost/ops/backward.hpp"
#include "layerprof/cost/ops/convolution.hpp"
#include "layerprof/cost/ops/dense.hpp"
#include "layerprof/cost/ops/elementwise.hpp"
#include "layerprof/cost/ops/movement.hpp"
#include "layerprof/cost/ops/norm.hpp"
#include "layerprof/cost/ops/recurrent.hpp"
#include "layerprof/cost/ops/resample.hpp"
