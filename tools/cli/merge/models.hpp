// Tells processes that ran one model, as ranks do, from those that ran different ones.
#pragma once

#include "merge/merge.hpp"

namespace cli {

// Numbers each process's model. Where two models have rows of one name, those rows get the name of
// their model's first process too, so that no table adds them up.
void keep_models_apart(std::vector<Process>& processes);

}  // namespace cli
