// The SQLite export of Nsight Systems.
#pragma once

#include "traces/reader.hpp"

namespace cli {

// Throws Failure, also for a database that some other program wrote.
Loaded read_nsight_export(const std::string& path, const ReadOptions& options);

}  // namespace cli
