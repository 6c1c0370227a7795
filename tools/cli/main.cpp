// The layerprof command. docs/command.md is its manual.
#include <CLI/CLI.hpp>
#include <layerprof/layerprof.hpp>
#include <layerprof/output/report/report.hpp>
#include <layerprof/output/session/session.hpp>
#include <layerprof/output/session/table_check.hpp>

#include <filesystem>

#include "compare/compare.hpp"
#include "html/html.hpp"
#include "merge/models.hpp"
#include "merge/straggler.hpp"
#include "model/join.hpp"
#include "model/summary.hpp"
#include "read/load.hpp"
#include "report/report.hpp"
#include "run/launch.hpp"
#include "run/run.hpp"
#include "top/top.hpp"

namespace cli {
namespace {

struct Arguments {
  std::vector<std::string> files;
  std::vector<std::string> new_files;
  std::string output;
  std::string model;
  std::vector<std::string> model_inputs;
  layerprof::SessionOptions shown;  // its table and peaks
  bool measures_peaks = false;
  bool samples_functions = false;
  bool records_malloc = false;
  Layout layout;
  std::map<std::string, std::string> variables;  // for the program that `run` starts
  ReadOptions reading;
  CompareOptions comparing;
  enum class CompareFormat : std::uint8_t { text, markdown, html } compare_format{};
  bool has_view = false;
  std::string waits =
      "*wait*|*barrier*|*all_reduce*|*allreduce*|*all_gather*|*allgather*|*recv*|MPI_*|*nccl*|*"
      "rccl*";
};

struct SharedOption {
  const char* flag;
  const char* value;  // null for a switch
  const char* help;
};

// Every value is read by the code that reads the environment variables. read(reader, name) takes
// the value to where it goes.
template <class Read>
void add_value(CLI::App& command, const SharedOption& option, Read read) {
  std::string name = std::string("LAYERPROF") + (option.flag + 1);
  for (char& letter : name) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  const auto apply = [name, read, flag = option.flag](const std::string& value) {
    lp::VariableReader reader(lp::text_of(name), lp::trimmed(lp::text_of(value)));
    read(reader, name.c_str());
    if (!reader.problem.empty())
      throw Failure(flag + (' ' + lp::in_quotes(value)) + ": " + reader.problem);
  };
  if (option.value == nullptr) {
    command.add_flag_callback(
        option.flag, [apply] { apply("1"); }, option.help);
  } else {
    command.add_option_function<std::string>(option.flag, apply, option.help)
        ->type_name(option.value);
  }
}

// Each is the session's option of the same name.
void add_shared_options(CLI::App& command, Arguments& arguments,
                        std::initializer_list<SharedOption> options, bool is_for_program = false) {
  for (const SharedOption& option : options) {
    add_value(command, option,
              [&arguments, is_for_program](lp::VariableReader& read, const char* name) {
                lp::read_variable(read, lp::check_table_variable, arguments.shown);
                if (is_for_program) arguments.variables[name] = lp::string_of(read.value);
              });
  }
}

template <class Number>
void add_number(CLI::App& command, const SharedOption& option, Number& number,
                std::uint32_t least) {
  add_value(command, option, [&number, least](lp::VariableReader& read, const char* name) {
    read.number(name, number, least, 1'000'000'000);
  });
}

void add_percent(CLI::App& command, const SharedOption& option, double& percent,
                 std::uint32_t most) {
  add_value(command, option, [&percent, most](lp::VariableReader& read, const char* name) {
    read.percent(name, percent, most);
  });
}

void add_step_options(CLI::App& command, Arguments& arguments) {
  StepOptions& steps = arguments.reading.steps;
  command.add_option("--step-name", steps.name, "The calls that are the steps; * ? and | work")
      ->type_name("PATTERN");
  add_number(command, {"--warmup-steps", "N", "Leave out so many of the first steps"},
             steps.warmup_steps, 0);
}

void add_reading_options(CLI::App& command, Arguments& arguments) {
  add_step_options(command, arguments);
  add_shared_options(command, arguments,
                     {{"--peak-gflops", "N",
                       "The CPU's peak for one thread, in place of the file's: 100, or 100,i8=400"},
                      {"--peak-gbps", "N", "Its memory bandwidth, likewise"},
                      {"--gpu-peak-gflops", "N", "The GPU's peak, in place of its specifications"},
                      {"--gpu-peak-gbps", "N", "Its memory bandwidth, likewise"}});
  command.add_flag("--measure-peaks", arguments.measures_peaks,
                   "Measure this machine's, if it is the one that ran the profile");
  add_number(command,
             {"--max-events", "N", "Of a profile's events, keep so many of the latest; a million"},
             arguments.reading.max_events, 1);
}

void add_input_option(CLI::App& command, Arguments& arguments) {
  command.add_option("--input", arguments.model_inputs, "Sizes that the model's file leaves open")
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false);
}

void add_model_options(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--model", arguments.model, "Take shapes and counts from a .tflite or .onnx file")
      ->type_name("MODEL");
  add_input_option(command, arguments);
}

// Those that also suit the table of a running program.
void add_row_options(CLI::App& command, Arguments& arguments) {
  add_shared_options(
      command, arguments,
      {{"--view", "VIEW", lp::view_choices},
       {"--by-shape", nullptr, "A row for each input shape"},
       {"--by-thread", nullptr, "A row for each thread"},
       {"--fold", "WHEN", "block[0] to block[31] as one row: on, off, auto"},
       {"--columns", "LIST", "calls,total,p99; or changes, as in --columns=+min,-op"},
       {"--sort", "COLUMN", "Largest first; calls:asc turns that round"},
       {"--top", "N", "Only the first rows"},
       {"--depth", "N", "Only so many levels"},
       {"--min-percent", "PERCENT", "Only rows with this share of the time"},
       {"--match", "PATTERN", "Only names with this in them; * ? and | work"},
       {"--width", "N", "120; 0 for no limit"},
       {"--ascii", nullptr, "No box or block characters"},
       {"--color", "WHEN", "off leaves it out on a terminal too"}});
}

void add_table_options(CLI::App& command, Arguments& arguments) {
  add_row_options(command, arguments);
  add_shared_options(command, arguments,
                     {{"--step", "STEP", "Only one step: 17, last, slowest, decode:17"},
                      {"--roofline", nullptr, "Add each row's bound and headroom"},
                      {"--advice", nullptr, "Add what to fix"},
                      {"--bottleneck", nullptr, "The environment, the top 15 and the advice"},
                      {"--format", "FORMAT", lp::format_choices}});
  add_reading_options(command, arguments);
  command.parse_complete_callback([&command, &arguments] {
    Layout& layout = arguments.layout;
    layout.table = arguments.shown.table;
    arguments.reading.needs_events = layout.table.view == layerprof::View::events ||
                                     !layout.table.step.empty() || layout.table.advice ||
                                     layout.table.bottleneck;
    arguments.reading.needs_all_shapes = layout.table.by_shape;

    for (const char* filter : {"--top", "--depth", "--min-percent", "--match"})
      layout.has_filter |= command.count(filter) != 0;
    layout.is_chosen = layout.has_filter;
    for (const char* flag : {"--view", "--by-shape", "--by-thread", "--fold", "--step", "--columns",
                             "--sort", "--roofline", "--bottleneck", "--format"})
      layout.is_chosen |= command.count(flag) != 0;
  });
}

// To standard output if there is no path.
void write(const std::string& text, const std::string& path) {
  if (path.empty() || path == "-") {
    if (!lp::write_to_stream(stdout, lp::text_of(text)) && errno != EPIPE)
      throw Failure(lp::result_of(errno, "standard output").message());
    return;
  }
  lp::OutputFile file(lp::text_of(path), lp::WriteMode::replace_when_done);
  file.write(lp::text_of(text));
  file.finish();
  if (file.error() != 0) throw Failure(lp::result_of(file.error(), path).message());
}

void refuse_to_overwrite_input(const Arguments& arguments) {
  const std::vector<std::string> models{arguments.model};
  for (const auto* paths : {&arguments.files, &arguments.new_files, &models}) {
    for (const std::string& path : *paths) {
      std::error_code ignored;
      if (std::filesystem::equivalent(path, arguments.output, ignored))
        throw Failure(lp::printable(path) + ": it is both an input and the output");
    }
  }
}

void apply_peaks(Profile& profile, const Arguments& arguments) {
  const layerprof::Peaks& given = arguments.shown.peaks;
  profile.set_peaks(lp::overridden(
      arguments.measures_peaks ? layerprof::measure_peaks<true>() : profile.peaks(), given));
  if (!profile.peaks() && lp::has_any(given))
    throw Failure(
        "the profile has no peaks, so give both --peak-gflops, with a bare number for float32, and "
        "--peak-gbps");
  lp::ProfileData& data = data_of(profile);
  data.gpu_peaks = lp::overridden(data.gpu_peaks, arguments.shown.gpu_peaks);
  if (lp::has_any(arguments.shown.gpu_peaks) && !data.devices.empty() && !lp::gpu_peaks_of(data))
    throw Failure(
        "the profile has no peaks for its GPU, so give both --gpu-peak-gflops, with a bare number "
        "for float32, and --gpu-peak-gbps");
}

// Not for `run`, which gives the default table rather than lose the profile.
void require_step(const Profile& profile, const std::string& step) {
  const std::string problem = step.empty() ? "" : lp::one_step(data_of(profile), step).problem;
  if (!problem.empty()) throw Failure(problem);
}

// Reads profiles, and joins each with the model if there is one.
class ProfileLoader {
 public:
  explicit ProfileLoader(const Arguments& arguments) : reading_(arguments.reading) {
    if (!arguments.model.empty())
      model_.emplace(load_model(arguments.model, arguments.model_inputs));
    if (!model_ && !arguments.model_inputs.empty()) throw Failure("--input needs --model");
  }

  Profile operator()(const std::string& path) const {
    Profile profile = load(path, reading_);
    if (model_) join(data_of(profile), *model_);
    return profile;
  }

 private:
  ReadOptions reading_;
  std::optional<CountedModel> model_;
};

int run_summary(Arguments& arguments) {
  layerprof::TableOptions options = arguments.shown.table;
  options.color = options.color && arguments.output.empty() && lp::shows_color(stdout);
  write(summary_text(CountedModel(load_model(arguments.files[0], arguments.model_inputs)), options),
        arguments.output);
  return exit_pass;
}

int run_report(Arguments& arguments) {
  Profile profile = ProfileLoader(arguments)(arguments.files[0]);
  apply_peaks(profile, arguments);
  require_step(profile, arguments.layout.table.step);
  write(report_text(profile, arguments.layout, arguments.output.empty() ? stdout : nullptr),
        arguments.output);
  return exit_pass;
}

int run_compare(Arguments& arguments) {
  const ProfileLoader loaded(arguments);
  const auto runs_of = [&loaded](const std::vector<std::string>& paths) {
    std::vector<Run> runs;
    runs.reserve(paths.size());
    for (const std::string& path : paths) runs.push_back(run_of(loaded(path)));
    return runs;
  };
  const std::vector<Run> base = runs_of(arguments.files);
  const Comparison comparison = compare(base, runs_of(arguments.new_files), arguments.comparing);
  write(arguments.compare_format == Arguments::CompareFormat::html
            ? html_page(comparison)
            : comparison_text(comparison,
                              arguments.compare_format == Arguments::CompareFormat::markdown),
        arguments.output);
  return comparison.status;
}

int run_merge(Arguments& arguments) {
  const layerprof::TableOptions& table = arguments.shown.table;
  arguments.reading.needs_events |= !arguments.output.empty();
  if (arguments.output == "-") throw Failure("merge prints its table, so -o needs a file");
  std::vector<Process> processes;
  processes.reserve(arguments.files.size());
  for (auto path = arguments.files.begin(); path != arguments.files.end(); ++path) {
    const auto is_same = [&path](const std::string& earlier) {
      std::error_code ignored;
      return std::filesystem::equivalent(*path, earlier, ignored);
    };
    if (std::any_of(arguments.files.begin(), path, is_same)) {
      lp::tell(lp::printable(*path) + ": it is named twice, and counts once");
    } else {
      processes.push_back(process_of(load(*path, arguments.reading), *path));
    }
  }
  keep_models_apart(processes);
  Profile profile = merged(processes);
  apply_peaks(profile, arguments);

  require_step(profile, table.step);
  std::string text = report_text(profile, arguments.layout, stdout);
  if (table.format != layerprof::Format::csv && processes.size() > 1)
    text += '\n' + straggler_report(processes, arguments.waits,
                                    table.format == layerprof::Format::markdown);
  write(text, {});
  const layerprof::SaveResult saved =
      arguments.output.empty() ? layerprof::SaveResult() : lp::save_as(profile, arguments.output);
  if (!saved) throw Failure(saved.message());
  return exit_pass;
}

int run_html(Arguments& arguments) {
  const std::filesystem::path input = arguments.files[0];
  if (arguments.output.empty() && input != "-") {
    const std::filesystem::path stem =
        input.extension() == ".gz" ? input.stem().stem() : input.stem();
    arguments.output = (input.parent_path() / stem).string() + ".html";
    refuse_to_overwrite_input(arguments);
  }
  arguments.reading.needs_events = true;
  Profile profile = ProfileLoader(arguments)(input);
  apply_peaks(profile, arguments);
  write(html_page(profile, input == "-" ? data_of(profile).program : input.filename().string()),
        arguments.output);
  if (!arguments.output.empty() && arguments.output != "-")
    lp::tell("wrote " + lp::in_quotes(arguments.output));
  return exit_pass;
}

#ifdef LAYERPROF_PRELOAD_FOLDER
int run_program(Arguments& arguments) {
  if (arguments.output == "-")
    throw Failure("standard output is the program's, so --out needs a file");
  const std::string out = lp::expanded_path(arguments.output);
  // A run can take hours, so a file that cannot be written is found out first.
  const std::filesystem::path folder = std::filesystem::path(out).parent_path();
  if (!out.empty() && ::access(out.c_str(), W_OK) != 0 &&
      ::access(folder.empty() ? "." : folder.c_str(), W_OK) != 0)
    throw Failure(lp::result_of(errno, out).message());

  // Measuring peaks would take the CPUs from a program that still runs.
  const auto add_peaks = [&arguments](Profile& profile) {
    Arguments wanted = arguments;
    const lp::ProfileData& data = data_of(profile);
    wanted.measures_peaks |= !wanted.shown.peaks &&
                             (lp::is_of_engine(data) || lp::needs_peaks(wanted.shown.table)) &&
                             !data.tracks.empty();
    wanted.measures_peaks &= !data.ending.is_interim || !data.ending.cause.empty();
    apply_peaks(profile, wanted);
  };
  const auto print = [&arguments](Profile& profile) {
    lp::write_to_stream(stderr, lp::text_of('\n' + report_text(profile, arguments.layout, stderr)));
  };
  const double save_every = arguments.shown.save_every;
  return pass_on(
      run_profiled({arguments.files, arguments.variables, arguments.reading, out,
                    save_every < 0 ? 1 : save_every, save_every >= 0, arguments.samples_functions,
                    arguments.records_malloc, add_peaks, print}));
}

int run_top(Arguments& arguments) {
  show_live(arguments.files.empty() ? "" : arguments.files[0], arguments.shown.table,
            arguments.has_view);
  return exit_pass;
}
#else
int run_program(Arguments& /*arguments*/) { throw Failure("run needs Linux"); }
int run_top(Arguments& /*arguments*/) { throw Failure("top needs Linux"); }
#endif

using Command = int (*)(Arguments&);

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
  const auto add_command = [&](const char* name, Command command, const char* help,
                               const char* output_help) -> CLI::App& {
    CLI::App& added =
        *app.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
    if (output_help != nullptr)
      added.add_option("-o,--out", arguments.output, output_help)->type_name("FILE");
    return added;
  };

  CLI::App& report =
      add_command("report", run_report, "Print a table, the bottleneck report or the advice",
                  "In place of standard output");
  report.add_option("FILE", arguments.files, "A profile or a trace; - is standard input")
      ->required()
      ->expected(1);
  report.add_flag("--folded", arguments.layout.is_folded,
                  "Folded stacks for flame graph tools, in nanoseconds");
  add_model_options(report, arguments);
  add_table_options(report, arguments);

  CLI::App& summary = add_command("summary", run_summary, "Count a model's file without running it",
                                  "In place of standard output");
  summary.add_option("MODEL", arguments.files, "A .tflite or .onnx file")->required()->expected(1);
  add_input_option(summary, arguments);
  add_shared_options(
      summary, arguments,
      {{"--view", "VIEW", "tree, flat or op"},
       {"--columns", "LIST", "op,output,macs; or changes, as in --columns=+flops,-inputs"},
       {"--sort", "COLUMN", "Largest first; macs:asc turns that round"},
       {"--top", "N", "Only the first rows, by MACs unless they are sorted"},
       {"--depth", "N", "Only so many levels"},
       {"--min-percent", "PERCENT", "Only rows with this share of the MACs"},
       {"--match", "PATTERN", "Only names or ops with this in them; * ? and | work"},
       {"--format", "FORMAT", lp::format_choices},
       {"--width", "N", "120; 0 for no limit"},
       {"--ascii", nullptr, "No box characters"},
       {"--color", "WHEN", "off leaves it out on a terminal too"}});

  CLI::App& compare = add_command("compare", run_compare, "Compare runs of two builds",
                                  "In place of standard output");
  compare.footer(
      "It exits with 0 for a pass, 1 for a regression, 2 for an error and 3 if it is "
      "inconclusive.");
  compare.add_option("BASE", arguments.files, "Runs of the earlier build")->required();
  compare.add_option("--to", arguments.new_files, "Runs of the later one")
      ->required()
      ->type_name("NEW");
  add_percent(compare, {"--threshold-percent", "PERCENT", "The least change of time; 10"},
              arguments.comparing.threshold_percent, 1000);
  add_percent(compare,
              {"--min-percent", "PERCENT", "Judge the time of rows with this share of it; 1"},
              arguments.comparing.min_percent, 100);
  add_value(compare, {"--format", "FORMAT", "text, html, or markdown for a pull request"},
            [&arguments](lp::VariableReader& read, const char* name) {
              read.choice(name, arguments.compare_format, "text, markdown, html");
            });
  add_step_options(compare, arguments);
  add_model_options(compare, arguments);

  CLI::App& merge =
      add_command("merge", run_merge, "Join processes or ranks, and name the straggler",
                  "Save the merged profile, with its timeline");
  merge.add_option("FILE", arguments.files, "One for each process")->required();
  merge.add_option("--waits", arguments.waits, "Names of the scopes that wait for other processes")
      ->capture_default_str();
  add_table_options(merge, arguments);

  CLI::App& html = add_command("html", run_html, "Write a page that needs no network",
                               "By default the input's name, ending in .html");
  html.add_option("FILE", arguments.files, "A profile or a trace; - is standard input")
      ->required()
      ->expected(1);
  add_reading_options(html, arguments);
  add_model_options(html, arguments);

  CLI::App& program =
      add_command("run", run_program, "Profile a program, with no rebuild", "Save the profile");
  program.footer("The report goes to standard error, and the exit status is the program's.");
  program.add_option("PROGRAM", arguments.files, "After --: the program and its arguments")
      ->required();
  program.positionals_at_end();
  program.add_flag("--folded", arguments.layout.is_folded,
                   "Folded stacks for flame graph tools, in nanoseconds");
  add_shared_options(program, arguments,
                     {{"--split-every", "N",
                       "Split one of ggml's steps in N by node, as a GPU's need for their rows"},
                      {"--cuda-timing", "HOW", "kernels times each GPU kernel, with CUPTI"}},
                     true);
  program.add_flag("--functions", arguments.samples_functions,
                   "Sample the functions that run in each layer");
  program.add_flag("--malloc", arguments.records_malloc,
                   "Record what each layer takes from malloc and its relatives");
  arguments.shown.save_every = -1;  // until it is given
  add_shared_options(
      program, arguments,
      {{"--save-every", "SECONDS",
        "Keep the profile current, for top and against SIGKILL; 1, or 0 for never"}});
  add_table_options(program, arguments);

  CLI::App& top =
      add_command("top", run_top, "Show the latest interval of a running program", nullptr);
  top.footer("Keys: v for the view, s for the sort, w for the whole run, p to pause, q to quit.");
  top.add_option("FILE", arguments.files,
                 "A profile that is kept current; by default, your `layerprof run`")
      ->expected(0, 1);
  add_row_options(top, arguments);
  top.parse_complete_callback([&] { arguments.has_view = top.count("--view") != 0; });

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
