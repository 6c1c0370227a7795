// What is known of the GPUs that another tool's trace names.
#pragma once

#include "library.hpp"

namespace cli {

// Notes the properties of the profile's devices among its facts. If they are all of one model that
// it knows, it also gives the profile that model's published peaks.
void describe_gpus(lp::ProfileData& profile);

}  // namespace cli
