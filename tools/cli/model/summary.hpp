// What `layerprof summary` prints.
#pragma once

#include <layerprof/output/report/report.hpp>

#include "model/counts.hpp"

namespace cli {

// Its totals are the headlines. Adds the summary's columns to the options.
lp::Report summary_of(const CountedModel& counted, layerprof::TableOptions& options);

std::string summary_text(const CountedModel& counted, layerprof::TableOptions options);

}  // namespace cli
