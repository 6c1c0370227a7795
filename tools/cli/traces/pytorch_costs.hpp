// What one of PyTorch's operators costs, from the shapes and scalars that torch.profiler recorded.
#pragma once

#include "traces/json.hpp"

namespace cli::pytorch {

// Sets the inputs, and for an operator that it knows, the output and the cost.
void describe_operator(const std::string& name, const Json& arguments, lp::VariantData& details);

// Autograd runs these on a thread of its own, while the caller waits.
inline bool is_backward_operator(const std::string& name) {
  return lp::mentions(name, "autograd::engine::*|*Backward|*Backward?");
}

}  // namespace cli::pytorch
