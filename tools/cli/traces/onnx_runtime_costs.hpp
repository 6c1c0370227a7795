// What one of ONNX Runtime's nodes costs, from the shapes in its profile.
#pragma once

#include "traces/json.hpp"

namespace cli::onnx_runtime {

// Sets the shapes. For an op with products it sets the MACs, or else says why they are unknown.
void describe_node(const Json& arguments, lp::VariantData& details);

}  // namespace cli::onnx_runtime
