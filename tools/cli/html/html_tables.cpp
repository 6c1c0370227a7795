// A page's tables. Their rows, columns, texts and notes are those of the report.
#include "functions/function_report.hpp"
#include "html/html_data.hpp"
#include "model/summary.hpp"
#include "report/only_steps.hpp"

namespace cli {
namespace {

using layerprof::Row;
using layerprof::View;

Json value_json(const lp::Cell& cell) {
  if (cell.ratio >= 0) return std::round(cell.ratio * 1e6) / 1e6;
  return cell.count.has_value() ? Json(cell.count.value()) : Json();
}

Json columns_json(const lp::List<lp::TableRow>& rows, const layerprof::TableOptions& options) {
  Json columns = Json::array();
  for (const lp::GridColumn& column : lp::grid_of(rows, options)) {
    if (column.unit == lp::Unit::bar) continue;
    const std::string pool = column.pool.empty() ? "" : ':' + lp::printable(column.pool);
    Json json{{"key", lp::csv_key(column) + pool},
              {"title", column.heading},
              {"texts", std::vector<std::string>(column.cells.begin(), column.cells.end())}};
    if (column.unit != lp::Unit::text) {
      Json& values = json["values"] = Json::array();
      for (const lp::TableRow& row : rows) values.push_back(value_json(column.cell_of(row)));
    }
    // A tree's self time was added at the end, and belongs after the total.
    const auto after_total = std::find_if(columns.begin(), columns.end(), [](const Json& other) {
      return other["key"] == "mean_ns";
    });
    columns.insert(column.is("self") ? after_total : columns.end(), std::move(json));
  }
  return columns;
}

Json histogram_json(const lp::List<lp::BucketRecord>& buckets, const lp::ClockData& clock) {
  Json json = Json::array();
  for (const lp::BucketRecord& bucket : buckets)
    json.push_back({clock.to_ns(bucket.ticks()), bucket.calls});
  return json;
}

// What the charts need of a row, besides its cells.
Json row_json(const lp::TableRow& row, const lp::Group& group, bool is_nested,
              const lp::ClockData& clock) {
  const std::uint64_t host_ns = is_nested ? row.total_ns : row.self_ns;
  const std::uint64_t device_ns = is_nested ? row.device.summed_ns : row.device_self_ns;
  const bool by_device = row.whole.goes_by_device;
  const std::uint64_t whole_ns = by_device ? row.whole.device_ns : row.whole.total_ns;
  const std::uint64_t ns = by_device ? device_ns : host_ns;
  Json json{
      {"depth", row.depth}, {"ns", ns}, {"percent", value_json(lp::ratio_cell(ns, whole_ns, 100))}};
  const auto add = [&json](const char* key, bool applies, Json value) {
    if (applies) json[key] = std::move(value);
  };
  add("isStep", row.kind == Row::Kind::step, true);
  add("isApart", row.is_apart, true);
  add("wholeName", row.kind == Row::Kind::kernel, lp::printable(row.name));
  add("concurrentNs", is_nested && row.concurrent_ns != 0, row.concurrent_ns);
  add("hostNs", by_device, host_ns);
  const std::uint64_t barrier_ns =
      (is_nested ? row.total_sums : row.self_sums)[lp::Figure::barrier_ticks];
  add("barrierNs", barrier_ns != 0, barrier_ns);
  add("deviceNs", device_ns != 0, device_ns);
  add("deadlineNs", row.deadline_ns != 0, row.deadline_ns);
  add("deviceMeanNs", row.device_mean_ns != 0, row.device_mean_ns);
  add("hostCalls", !group.own.histogram.empty(), histogram_json(group.own.histogram, clock));
  add("deviceCalls", !group.own.device.histogram.empty(),
      histogram_json(group.own.device.histogram, clock));
  add("hostPercentilesNs", row.has_percentiles, {row.p50_ns, row.p99_ns});
  add("deviceP99Ns", row.has_device_p99, row.device_p99_ns);
  const std::string note = lp::notes_cell(row).text;
  add("note", !note.empty(), note);
  return json;
}

std::string name_of(const lp::Roof& roof) {
  const std::string where =
      roof.threads < 1 ? "GPU" : lp::counted(lp::rounded(roof.threads), "thread");
  return lp::concat({lp::spelling_of(roof.type), ", ", where, ", ", lp::name_of(roof.of_bytes)});
}

// Each roof that some row is held against. A row that mixes types has one between theirs.
Json roofs_json(const lp::List<lp::TableRow>& rows, const lp::ProfileData& profile) {
  const lp::Roofs roofs(profile);
  std::map<std::string, lp::Roof> by_name;
  for (const lp::TableRow& row : rows) {
    if (!lp::has_roof(row) || row.kind == Row::Kind::step) continue;
    const lp::Roof roof = roofs.roof_of(row);
    by_name.emplace(name_of(roof), roof);
  }
  Json json = Json::array();
  for (const auto& [name, roof] : by_name) {
    json.push_back(
        {{"name", name}, {"gflops", roof.type_flop_per_s / 1e9}, {"gbps", roof.bytes_per_s / 1e9}});
  }
  return json;
}

// Gives each row the functions that ran in it, and in a tree those of the rows under it too.
void add_functions_inside(Json& json, const lp::List<lp::TableRow>& rows,
                          const lp::ProfileData& profile) {
  constexpr std::size_t most_functions = 4;
  const std::vector<SampledCode> code = sampled_code_of(profile);
  std::vector<Mix> mixes(rows.size());
  std::vector<std::size_t> above;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    above.resize(rows[i].depth);
    // A step's own samples are those of the time that is in no layer.
    if (rows[i].kind == Row::Kind::unattributed && !above.empty())
      mixes[i].add(code, rows[above.back()].samples);
    above.push_back(i);
    for (const std::size_t row : above) mixes[row].add(code, rows[i].samples);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (mixes[i].samples() == 0) continue;
    Json parts = Json::array();
    for (const Mix::Part& part : mixes[i].largest_parts()) {
      if (parts.size() == most_functions) break;
      parts.push_back({{"name", lp::printable(part.name)},
                       {"library", lp::printable(part.library)},
                       {"samples", part.samples}});
    }
    json[i]["functions"] = {{"samples", mixes[i].samples()},
                            {"instructions", mixes[i].instructions_text()},
                            {"largest", parts}};
  }
}

std::vector<std::string> outermost_step_labels(const lp::Forest& tree) {
  std::map<std::string, std::uint64_t> ns_by_label;
  std::vector<bool> is_in_step(tree.size());
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const lp::Group& group = tree[id];
    is_in_step[id] = is_in_step[group.parent] || group.kind == Row::Kind::step;
    if (is_in_step[id] && !is_in_step[group.parent] && group.own.times.calls != 0)
      ns_by_label[group.name] += group.inclusive.total_ns;
  }
  std::vector<std::string> labels;
  labels.reserve(ns_by_label.size());
  for (const auto& [label, ns] : ns_by_label) labels.push_back(label);
  std::stable_sort(labels.begin(), labels.end(),
                   [&](const auto& a, const auto& b) { return ns_by_label[a] > ns_by_label[b]; });
  return labels;
}

}  // namespace

PageTables::PageTables(const lp::ProfileData* profile, const CountedModel* model) {
  constexpr std::size_t most_labels = 64;
  const auto begin_selection = [this](const std::string& label) {
    selections_.push_back({{"label", lp::printable(label)}, {"views", Json::array()}});
  };
  begin_selection("");
  if (profile != nullptr && (!profile->tracks.empty() || profile->functions.empty())) {
    const lp::Forest tree = lp::build_tree(*profile, {});
    add_views(*profile, tree);
    step_labels_ = outermost_step_labels(tree);
    step_labels_.resize(std::min(step_labels_.size(), most_labels));
  }
  if (profile != nullptr && !profile->functions.empty()) add_functions(*profile);
  if (model != nullptr) add_model(*model);
  if (profile == nullptr || step_labels_.size() < 2) return;
  for (const std::string& label : step_labels_) {
    begin_selection(label);
    const lp::ProfileData part = only_steps(*profile, label);
    add_views(part, lp::build_tree(part, {}));
  }
}

void PageTables::add_views(const lp::ProfileData& profile, const lp::Forest& tree) {
  const bool folds =
      tree.size() > lp::rows_on_a_screen && lp::folded(tree, {}).size() < tree.size();
  const auto add = [&](const char* title, View view, bool is_folded) {
    layerprof::TableOptions options;
    options.view = view;
    options.fold = is_folded ? layerprof::Fold::on : layerprof::Fold::off;
    options.roofline = true;
    if (lp::is_nested(view)) options.columns = "+self";
    add_view(title, profile, tree, options);
  };
  const bool has_kernels = lp::sum_of_roots(tree, lp::Roots::all).device.kernel_ns != 0;
  if (folds) add("Folded", View::tree, true);
  add("Tree", View::tree, false);
  add("Flat", View::flat, folds);
  add("By op", View::op, false);
  if (has_kernels) add("Kernels", View::kernels, false);
}

void PageTables::add_view(const char* title, const lp::ProfileData& profile, const lp::Forest& tree,
                          const layerprof::TableOptions& options) {
  const bool is_nested = lp::is_nested(options.view);
  const bool is_of_whole_run = selections_.size() == 1;
  lp::Report report =
      lp::report_with(lp::rows_of(tree, profile, options), tree, profile, options, {});
  if (is_of_whole_run) headlines_ = report.headlines;
  if (is_of_whole_run) add_function_notes(report.notes, profile);

  const lp::Forest groups =
      lp::view_of(tree, profile, options, options.fold == layerprof::Fold::on);
  const lp::NameParts names = lp::name_parts(report.rows, options);
  Json rows = Json::array();
  for (std::size_t i = 0; i < report.rows.size(); ++i) {
    const lp::TableRow& row = report.rows[i];
    rows.push_back(row_json(row, groups[row.group], is_nested, profile.clock));
    if (!names.marks[i].empty()) rows.back()["marks"] = names.marks[i];
    if (const char* heading = lp::heading_above(report.rows, i)) rows.back()["heading"] = heading;
    if (is_of_whole_run) links_.try_emplace(row.path, Json{{"table", tables_.size()}, {"row", i}});
  }
  if (!profile.functions.empty() && (is_nested || options.view == View::flat))
    add_functions_inside(rows, report.rows, profile);
  const bool by_device = !report.rows.empty() && report.rows[0].whole.goes_by_device;
  add_table(title, {{"isNested", is_nested},
                    {"measure", by_device ? "gpu" : "host"},
                    {"columns", columns_json(report.rows, options)},
                    {"rows", std::move(rows)},
                    {"roofs", roofs_json(report.rows, profile)},
                    {"notes", notes_json(report.notes)}});
}

void PageTables::add_functions(const lp::ProfileData& profile) {
  const std::vector<FunctionRow> functions = function_rows(profile, false);
  std::uint64_t all_samples = 0;
  for (const FunctionRow& row : functions) all_samples += row.mix.samples();
  Json columns = Json::array();
  const auto add_column = [&](const char* key, const char* title, const auto& text_of,
                              bool is_figure = false) {
    Json column{{"key", key}, {"title", title}, {"texts", Json::array()}};
    for (const FunctionRow& row : functions) {
      column["texts"].push_back(lp::printable(text_of(row)));
      if (is_figure) column["values"].push_back(100 * lp::share_of(row.mix.samples(), all_samples));
    }
    columns.push_back(std::move(column));
  };
  const auto percent_of = [all_samples](const FunctionRow& row) {
    return 100 * lp::share_of(row.mix.samples(), all_samples);
  };
  add_column("name", "Function", [](const FunctionRow& row) { return row.name; });
  add_column("library", "Library", [](const FunctionRow& row) { return row.library; });
  add_column(
      "samples", "Samples",
      [](const FunctionRow& row) { return lp::grouped_text(row.mix.samples()); }, true);
  add_column(
      "self_percent", "%",
      [&](const FunctionRow& row) { return lp::decimal_text(percent_of(row)); }, true);
  add_column("instructions", "Instructions",
             [](const FunctionRow& row) { return row.mix.instructions_text(); });
  add_column("layers", "In layers", [](const FunctionRow& row) { return layers_text(row, 60); });

  Json rows = Json::array();
  for (const FunctionRow& row : functions) {
    rows.push_back({{"depth", 0},
                    {"ns", row.mix.samples() * sample_period_ns(profile)},
                    {"percent", percent_of(row)}});
  }
  lp::Notes notes;
  add_function_notes(notes, profile);
  add_table("Functions", {{"isNested", false},
                          {"measure", "samples"},
                          {"columns", std::move(columns)},
                          {"rows", std::move(rows)},
                          {"roofs", Json::array()},
                          {"notes", notes_json(notes)}});
}

void PageTables::add_model(const CountedModel& model) {
  layerprof::TableOptions options;
  const lp::Report report = summary_of(model, options);
  Json rows = Json::array();
  for (const lp::TableRow& row : report.rows) {
    const std::uint64_t macs = row.cost.macs.value();
    rows.push_back(
        {{"depth", row.depth},
         {"ns", 0},
         {"macs", macs},
         {"percent", value_json(lp::ratio_cell(macs, row.whole.cost.macs.value(), 100))}});
    if (!row.notes.empty()) rows.back()["note"] = row.notes;
  }
  // Beside a profile, the run's own figures lead.
  lp::Notes notes;
  (tables_.empty() ? headlines_ : notes) = report.headlines;
  notes.append(report.notes);
  add_table("Model", {{"isNested", true},
                      {"measure", "macs"},
                      {"columns", columns_json(report.rows, options)},
                      {"rows", std::move(rows)},
                      {"roofs", Json::array()},
                      {"notes", notes_json(notes)}});
}

void PageTables::add_table(const char* title, Json table) {
  table["title"] = title;
  selections_.back()["views"].push_back({{"title", title}, {"table", tables_.size()}});
  tables_.push_back(std::move(table));
}

Json PageTables::link_to(const std::string& path) const {
  const auto found = links_.find(path);
  return found == links_.end() ? Json() : found->second;
}

}  // namespace cli
