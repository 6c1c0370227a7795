// Functions from a file that is built with profiling off.
#pragma once

#include "support/manual_clock.hpp"

#include <layerprof/layerprof.hpp>

namespace compiled_out {

int count_evaluated_arguments(const layerprof::Label& label);
layerprof::Label make_label();
layerprof::Profile snapshot();
layerprof::Profile capture();
std::size_t size_of_stored_types();

}  // namespace compiled_out
