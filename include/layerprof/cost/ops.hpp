// The built-in ops.
#pragma once

#include "layerprof/cost/ops/activation.hpp"
#include "layerprof/cost/ops/convolution.hpp"
#include "layerprof/cost/ops/dense.hpp"
#include "layerprof/cost/ops/norm.hpp"
