// Knows the files of profilers that the command does not read as text.
#pragma once

#include <string>
#include <string_view>

namespace cli {

bool is_sqlite_file(const std::string& path);

// Throws Failure if a file that begins so is of such a format. It names the format, and says how to
// get one that the command reads.
void refuse_other_format(std::string_view start);

// The same by a file's name, for those that have no mark at their start.
void refuse_other_extension(const std::string& path);

}  // namespace cli
