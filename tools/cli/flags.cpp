#include "flags.hpp"

#include <layerprof/output/session/session.hpp>
#include <layerprof/output/session/table_check.hpp>

namespace cli {
namespace {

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

void add_report_flags(CLI::App& report, Arguments& arguments) {
  report.add_option("FILE", arguments.files, "A profile or a trace; - is standard input")
      ->required()
      ->expected(1);
  report.add_flag("--folded", arguments.layout.is_folded,
                  "Folded stacks for flame graph tools, in nanoseconds");
  add_model_options(report, arguments);
  add_table_options(report, arguments);
}

void add_summary_flags(CLI::App& summary, Arguments& arguments) {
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
}

void add_compare_flags(CLI::App& compare, Arguments& arguments) {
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
}

void add_merge_flags(CLI::App& merge, Arguments& arguments) {
  merge.add_option("FILE", arguments.files, "One for each process")->required();
  merge.add_option("--waits", arguments.waits, "Names of the scopes that wait for other processes")
      ->capture_default_str();
  add_table_options(merge, arguments);
}

void add_html_flags(CLI::App& html, Arguments& arguments) {
  html.add_option("FILE", arguments.files, "A profile, a trace or a model; - is standard input")
      ->required()
      ->expected(1);
  add_reading_options(html, arguments);
  add_model_options(html, arguments);
}

void add_run_flags(CLI::App& program, Arguments& arguments) {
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
}

void add_top_flags(CLI::App& top, Arguments& arguments) {
  top.footer("Keys: v for the view, s for the sort, w for the whole run, p to pause, q to quit.");
  top.add_option("FILE", arguments.files,
                 "A profile that is kept current; by default, your `layerprof run`")
      ->expected(0, 1);
  add_row_options(top, arguments);
  top.parse_complete_callback(
      [&top, &arguments] { arguments.has_view = top.count("--view") != 0; });
}

}  // namespace

void add_commands(CLI::App& app, Arguments& arguments, Command& chosen) {
  const auto add_command = [&](const char* name, Command command, const char* help,
                               const char* output_help) -> CLI::App& {
    CLI::App& added =
        *app.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
    if (output_help != nullptr)
      added.add_option("-o,--out", arguments.output, output_help)->type_name("FILE");
    return added;
  };
  add_report_flags(
      add_command("report", run_report, "Print a table, the bottleneck report or the advice",
                  "In place of standard output"),
      arguments);
  add_summary_flags(add_command("summary", run_summary, "Count a model's file without running it",
                                "In place of standard output"),
                    arguments);
  add_compare_flags(add_command("compare", run_compare, "Compare runs of two builds",
                                "In place of standard output"),
                    arguments);
  add_merge_flags(add_command("merge", run_merge, "Join processes or ranks, and name the straggler",
                              "Save the merged profile, with its timeline"),
                  arguments);
  add_html_flags(add_command("html", run_html, "Write a page that needs no network",
                             "By default the input's name, ending in .html"),
                 arguments);
  add_run_flags(
      add_command("run", run_program, "Profile a program, with no rebuild", "Save the profile"),
      arguments);
  add_top_flags(
      add_command("top", run_top, "Show the latest interval of a running program", nullptr),
      arguments);
}

}  // namespace cli
