#include "commands.hpp"

#include <layerprof/output/report/report.hpp>
#include <layerprof/output/session/session.hpp>

#include <filesystem>

#include "html/html.hpp"
#include "merge/models.hpp"
#include "merge/straggler.hpp"
#include "model/join.hpp"
#include "model/summary.hpp"
#include "peaks.hpp"
#include "run/launch.hpp"
#include "run/run.hpp"
#include "top/top.hpp"

namespace cli {
namespace {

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

  const CountedModel* model() const { return model_ ? &*model_ : nullptr; }

 private:
  ReadOptions reading_;
  std::optional<CountedModel> model_;
};

std::string page_of(const std::filesystem::path& input, Arguments& arguments) {
  const std::string name = input.filename().string();
  if (input.extension() == ".onnx" || input.extension() == ".tflite")
    return html_page(CountedModel(load_model(input.string(), arguments.model_inputs)), name);
  arguments.reading.needs_events = true;
  const ProfileLoader loader(arguments);
  Profile profile = loader(input.string());
  const bool lacks_peaks = !profile.peaks() && !arguments.shown.peaks;
  arguments.measures_peaks |= lacks_peaks && ran_on_this_machine(data_of(profile));
  apply_peaks(profile, arguments);
  return html_page(profile, loader.model(), input == "-" ? data_of(profile).program : name);
}

}  // namespace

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
    for (const std::string& path : paths) runs.push_back(run_of(loaded(path), path));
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
  write(page_of(input, arguments), arguments.output);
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

}  // namespace cli
