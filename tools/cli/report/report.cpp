#include "report/report.hpp"

#include <layerprof/output/report/report.hpp>
#include <layerprof/output/session/session.hpp>

#include <algorithm>

#include "functions/function_report.hpp"
#include "report/advice.hpp"
#include "report/engine_report.hpp"
#include "report/folded.hpp"

namespace cli {
namespace {

// Whether the program's own scopes, or another tool's, say where its kernels come from.
bool has_layers(const lp::ProfileData& profile) {
  const auto has_scopes = [](const lp::TrackData& track) {
    return track.kind == lp::TrackKind::thread && !track.paths.empty();
  };
  return !profile.producer.empty() ||
         (!lp::is_of_engine(profile) &&
          std::any_of(profile.tracks.begin(), profile.tracks.end(), has_scopes));
}

// Another tool records every call that it can, which makes a tree of thousands of rows.
bool is_too_long(const Profile& profile, const layerprof::TableOptions& options) {
  constexpr std::size_t most_rows = 200;
  const bool is_for_reading = options.format != layerprof::Format::csv && !options.bottleneck;
  return is_for_reading && lp::is_nested(options.view) && !data_of(profile).producer.empty() &&
         rows(profile, options).size() > most_rows;
}

// For output that has no place for notes. Those on the file were told as it was read.
void tell_warnings(const Profile& profile, const layerprof::TableOptions& options) {
  for (const lp::Note& warning : lp::warnings_of(data_of(profile), options)) {
    if (warning.text.find("The file: ") == std::string::npos) lp::tell(warning.text);
  }
}

// A table of one step, of ops or of single calls has no samples.
void annotate(lp::Report& report, const lp::ProfileData& profile, layerprof::View view) {
  if (!lp::is_nested(view) && view != layerprof::View::flat) return;
  add_function_lines(report.rows, profile);
  add_function_notes(report.notes, profile);
}

std::string table_text(const lp::ProfileData& profile, const layerprof::TableOptions& options) {
  if (options.view != layerprof::View::functions || profile.functions.empty())
    return lp::table_of(profile, options, {rules_of_command(), annotate});
  const bool has_advice =
      (options.advice || options.bottleneck) && options.format != layerprof::Format::csv;
  return functions_table(profile, options) +
         (has_advice ? '\n' + lp::advice_text(profile, options, rules_of_command()) : "");
}

std::string shortened_text(Profile& profile, const Layout& layout,
                           layerprof::TableOptions options) {
  lp::ProfileData& data = data_of(profile);
  options.min_percent = 2;
  data.remarks.push_back("Rows under 2 % are hidden. --min-percent 0 lists them all.");
  // Python's frames make a tree that no filter by share makes short.
  if (!layout.is_chosen && rows(profile, options).size() > 2 * lp::rows_on_a_screen) {
    const bool has_kernels = lp::activity_of_devices(data).kernels != 0;
    options.view = layerprof::View::op;
    options.sort = has_kernels ? "device_self" : "self";
    options.min_percent = 0;
    options.top = 15;
    data.remarks.back() = "--view tree shows what calls these ops.";
  }
  std::string text = table_text(data, options);
  data.remarks.pop_back();
  return text;
}

}  // namespace

std::string report_text(Profile& profile, const Layout& layout, std::FILE* stream) {
  lp::ProfileData& data = data_of(profile);
  layerprof::TableOptions options = layout.table;
  if (!data.functions.empty() && !options.step.empty()) {
    const bool wants_functions = options.view == layerprof::View::functions;
    lp::tell(wants_functions ? "samples are of the whole run, so --step is left out"
                             : "samples are of the whole run, so one step has none");
    if (wants_functions) options.step.clear();
  }
  if (data.functions.empty() && options.view == layerprof::View::functions &&
      options.format == layerprof::Format::csv)
    return functions_table(data, options);
  if (layout.is_folded || options.format == layerprof::Format::csv) tell_warnings(profile, options);
  if (layout.is_folded) return folded_stacks(rows(profile, options), lp::is_nested(options.view));

  options.color = options.color && stream != nullptr && lp::shows_color(stream);
  // A row's samples say little until its blocks are summed.
  if (!data.functions.empty() && options.fold == layerprof::Fold::automatic &&
      options.format != layerprof::Format::csv)
    options.fold = layerprof::Fold::on;
  if (data.tracks.empty() && !data.functions.empty()) {
    options.view = layerprof::View::functions;
    options.advice |= !layout.is_chosen;
  } else if (!layout.is_chosen && !has_layers(data)) {
    const lp::Forest tree = lp::build_tree(data, options);
    if (lp::sum_of_roots(tree, lp::Roots::all).device.kernel_ns != 0) {
      options.view = layerprof::View::kernels;
      options.advice = true;
    } else if (is_run_of_engine(data, tree)) {
      return engine_report(data, tree, options);
    }
  }
  if (layout.has_filter || !is_too_long(profile, options)) return table_text(data, options);
  return shortened_text(profile, layout, options);
}

}  // namespace cli
