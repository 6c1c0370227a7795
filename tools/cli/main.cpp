// The layerprof command. docs/command.md is its manual.
#include "flags.hpp"

namespace cli {
namespace {

int run(int argc, char** argv) {
  CLI::App app("Profiles a program, and reads, compares and merges profiles and traces.",
               "layerprof");
  app.set_version_flag("--version", LAYERPROF_VERSION_TEXT);
  app.require_subcommand(1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return std::string("layerprof: ") + error.what() + "; see --help\n";
  });
  Arguments arguments;
  Command chosen = nullptr;
  add_commands(app, arguments, chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_pass : exit_error;
  }
  refuse_to_overwrite_input(arguments);
  return chosen(arguments);
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  std::set_new_handler(cli::exit_for_lack_of_memory);
  try {
    return cli::run(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "layerprof: %s\n", error.what()));
    return cli::exit_error;
  }
}
