#include "report/engine_report.hpp"

#include <layerprof/output/report/report.hpp>

#include "columns.hpp"
#include "functions/function_report.hpp"
#include "report/advice.hpp"
#include "report/only_steps.hpp"

namespace cli {
namespace {

using layerprof::Row;

class EngineReport {
 public:
  EngineReport(const lp::ProfileData& profile, const lp::Forest& tree,
               layerprof::TableOptions options)
      : profile_(profile), tree_(tree), options_(std::move(options)) {
    options_.fold = layerprof::Fold::on;
    for (const std::uint32_t id : tree[lp::top_group].children) {
      if (tree[id].own.times.calls == 0 || tree[id].name == lp::cache_fill_name) continue;
      steps_.push_back(&tree[id]);
      steps_ns_ += tree[id].inclusive.total_ns;
      is_sweep_ |= !tree[id].own.path->setting_label.empty();
    }
  }

  std::string text() {
    std::string sections;
    for (const lp::Group* step : steps_) sections += section_of(*step);
    layerprof::TableOptions of_notes = options_;
    of_notes.by_shape = true;  // these tables have no shapes to mark
    lp::Report report = lp::report_with(std::move(rows_), tree_, profile_, of_notes, {});

    lp::String text = is_sweep_ ? table_of_settings() + '\n' : "";
    report.headlines.remove_if([this](const lp::Note& note) { return is_in_table(note); });
    lp::append_notes(text, report.headlines, options_);
    text += sections + '\n';
    if (!steps_without_table_.empty())
      lp::add_note(report.notes, "small_steps", "--view tree has the rows of {} too.",
                   {steps_without_table_});
    if (profile_.peaks && !lp::is_offloaded(profile_)) lp::note_cpu_peaks(report.notes, profile_);
    add_function_notes(report.notes, profile_);
    lp::append_notes(text, report.notes, options_);
    return text + '\n' + lp::advice_text(profile_, options_, rules_of_command());
  }

 private:
  bool is_in_table(const lp::Note& note) const {
    const std::string_view rule = note.rule;
    const bool is_of_step = rule == "steps" || rule == "more" || rule == "first_token";
    // Each table has its step's share of the roof.
    return (is_sweep_ && is_of_step) || (rule == "utilization" && (is_sweep_ || steps_.size() > 2));
  }

  std::string section_of(const lp::Group& step) {
    if (step.children.empty()) return {};
    if (!is_sweep_ && steps_.size() > 2 && 20 * step.inclusive.total_ns < steps_ns_) {
      steps_without_table_ += (steps_without_table_.empty() ? "" : ", ") + step.name;
      return {};
    }
    layerprof::TableOptions shown = options_;
    shown.min_percent = 2;
    shown.columns = "op,kernel,total_percent,total_bar,";
    shown.columns += step.own.items.has_value() ? "per_item," : "total,";
    if (step.inclusive.sums[lp::Figure::barrier_ticks] != 0) shown.columns += "barrier_percent,";
    shown.columns += profile_.peaks ? "gflop_per_s,gb_per_s,roof_percent" : "gflop_per_s,gb_per_s";

    const lp::ProfileData part = only_steps(profile_, step.name);
    lp::Report table{{}, lp::rows_of(lp::build_tree(part, {}), part, shown), {}};
    table.rows.remove_if([](const lp::TableRow& row) {
      return !row.has_total ||
             (row.kind == Row::Kind::unattributed && 50 * row.total_ns < row.whole.total_ns);
    });
    add_function_lines(table.rows, profile_);
    rows_.append(table.rows);
    if (step.own.path->setting_label.empty() || table.rows.empty())
      return '\n' + lp::laid_out(table, shown);
    table.rows[0].name = step.own.path->name;
    return '\n' + lp::heading_text(lp::printable(step.name), shown) + lp::laid_out(table, shown);
  }

  std::string table_of_settings() const {
    std::vector<Cells> rows{{"Step", "Setting", "Steps", "Rate", "Graph alone", "Mean",
                             "First token", "Barrier", "Memory"}};
    for (const lp::Group* step : steps_) {
      const lp::PathData& path = *step->own.path;
      const lp::StepRate rate(*step, profile_.clock);
      const std::uint64_t calls = step->own.times.calls;
      const auto cell = [](bool exists, const char* pattern, lp::Term term) -> std::string {
        return exists ? lp::sentence(pattern, {term}) : "";
      };
      const std::uint64_t first_token_ns = lp::first_token_ns(tree_, *step, profile_.clock);
      const std::uint64_t barrier_ns =
          profile_.clock.to_ns(step->inclusive.sums[lp::Figure::barrier_ticks]);
      std::uint64_t memory_bytes = 0;
      for (const lp::TraitData& trait : profile_.traits)
        memory_bytes +=
            trait.setting == path.setting && lp::is_memory(trait.kind) ? trait.number : 0;
      rows.push_back({lp::printable(path.name), lp::printable(path.setting_label),
                      lp::grouped_text(calls),
                      cell(rate.items > 0, "{rate} tokens/s", rate.per_second()),
                      cell(rate.do_both_matter(), "{rate} tokens/s", rate.in_steps_alone()),
                      lp::duration_text(rate.steps_ns / calls),
                      cell(first_token_ns != 0, "{time}", first_token_ns),
                      cell(barrier_ns != 0, "{percent}", lp::share_of(barrier_ns, rate.steps_ns)),
                      cell(memory_bytes != 0, "{} MiB", lp::mebibytes_text(memory_bytes))});
    }
    return columns_text(rows, "llrrrrrrr", options_.format == layerprof::Format::markdown);
  }

  const lp::ProfileData& profile_;
  const lp::Forest& tree_;
  layerprof::TableOptions options_;
  std::vector<const lp::Group*> steps_;
  std::uint64_t steps_ns_ = 0;
  bool is_sweep_ = false;
  lp::List<lp::TableRow> rows_;  // of all the sections
  std::string steps_without_table_;
};

}  // namespace

bool is_run_of_engine(const lp::ProfileData& profile, const lp::Forest& tree) {
  bool has_nodes = false;
  bool has_settings = false;
  for (const std::uint32_t id : tree[lp::top_group].children) {
    if (tree[id].kind != Row::Kind::step || tree[id].own.path == nullptr) return false;
    has_nodes |= !tree[id].children.empty();
    has_settings |= !tree[id].own.path->setting_label.empty();
  }
  return lp::is_of_engine(profile) && (has_nodes || has_settings);
}

std::string engine_report(const lp::ProfileData& profile, const lp::Forest& tree,
                          const layerprof::TableOptions& options) {
  return EngineReport(profile, tree, options).text();
}

}  // namespace cli
