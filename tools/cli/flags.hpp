// The command line of each command.
#pragma once

#include <CLI/CLI.hpp>

#include "commands.hpp"

namespace cli {

// Parsing then fills in the last two.
void add_commands(CLI::App& app, Arguments& arguments, Command& chosen);

}  // namespace cli
