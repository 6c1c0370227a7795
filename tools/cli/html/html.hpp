// Pages that are one file and need no network. Their source is in page/.
#pragma once

#include "compare/compare.hpp"
#include "model/counts.hpp"

namespace cli {

// Memory over time, and the misses that were not kept, need the profile's events.
// `model` can be null.
std::string html_page(const Profile& profile, const CountedModel* model, const std::string& title);
std::string html_page(const CountedModel& model, const std::string& title);
std::string html_page(const Comparison& comparison);

}  // namespace cli
