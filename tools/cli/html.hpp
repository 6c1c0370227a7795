// One page that needs no network. Its source is in page/.
#pragma once

#include "library.hpp"

namespace cli {

// Memory over time needs the profile's events.
std::string html_page(const Profile& profile, const std::string& title);

}  // namespace cli
