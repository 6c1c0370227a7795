// Works out a profile from events alone: another tool's trace, or one of ours that lost its end.
#pragma once

#include "events.hpp"

namespace cli {

// `base_unix_ns` is the wall time that the events count from, or 0. Throws Failure if the calls are
// nested too deeply.
lp::ProfileData aggregate(EventList list, std::uint64_t base_unix_ns);

}  // namespace cli
