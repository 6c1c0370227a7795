// Lays a model's Summary out as a table.
#pragma once

#include "layerprof/model/summary_table.hpp"
#include "layerprof/output/table.hpp"

LAYERPROF_INTERNAL_BEGIN

inline List<Line> lines_of(const SummaryView& summary) {
  List<Line> lines(static_cast<std::size_t>(summary.size));
  const Whole whole{0, summary.cost};
  for (int i = 0; i < summary.size; ++i) {
    const SummaryEntry& entry = summary.entries[i];
    Line& line = lines[static_cast<std::size_t>(i)];
    Row& row = line.row;
    row.kind = Row::Kind::hidden;
    if (entry.kind == SummaryEntry::Kind::input) continue;
    row.has_index = entry.name.index >= 0;
    row.index = row.has_index ? entry.name.index : 0;
    row.name = row.path = indexed_text(entry.name.text, row.has_index ? row.index : no_index);
    if (entry.parent >= 0) {
      const Row& parent = lines[static_cast<std::size_t>(entry.parent)].row;
      row.path = parent.path + '.' + row.name;
      row.depth = parent.depth + 1;
    }
    row.kind = entry.kind == SummaryEntry::Kind::group ? Row::Kind::group : Row::Kind::scope;
    row.op = string_of(entry.op);
    row.output = entry.output;
    row.cost = summary.cost_under(summary.source, i);
    line.whole = whole;
    line.has_total = false;
  }
  lines.remove_if([](const Line& line) { return line.row.kind == Row::Kind::hidden; });
  return lines;
}

// 1.609
inline std::string thousandths_text(std::uint64_t count, double unit) {
  return formatted<std::uint64_t>(write_fixed<3>,
                                  rounded(static_cast<double>(count) * 1000 / unit));
}

inline Sentences totals_of(const SummaryView& summary) {
  Sentences notes;
  const auto note = [&notes](const char* title, Count count, const std::string& rest) {
    notes.push_back(title + (count.has_value() ? grouped_text(count.value()) + rest : "unknown"));
  };
  const Parameters held = summary.parameters;
  const Count macs = summary.cost.macs;
  note("Parameters: ", held.params, " (" + thousandths_text(held.params.value(), 1e6) + " M)");
  if (held.buffers.value() != 0) note("Buffers: ", held.buffers, "");
  note("MACs: ", macs, " (" + thousandths_text(macs.value(), 1e9) + " GMac)");
  note("Weights: ", summary.weight_bytes, " bytes");
  note("Peak activations: ", summary.peak_activation_bytes, " bytes");

  for (int i = 0; i < summary.size; ++i) {
    const SummaryEntry& entry = summary.entries[i];
    if (entry.problem != nullptr)
      notes.push_back(unknown_cost_note(string_of(entry.name.text), entry.problem));
  }
  if (summary.is_overfull) {
    notes.push_back("The model has more than " + integer_text(summary.capacity) +
                    " entries. Give Summary a larger capacity.");
  }
  if (!summary.is_complete) notes.push_back("The totals leave out what is unknown.");
  return notes;
}

inline std::string table_of(const SummaryView& summary, TableOptions options) {
  std::string complaint = problem_with(options);
  if (!complaint.empty()) {
    complaint = "layerprof: " + complaint + ". Here is the default table.\n\n";
    options = {};
  }
  if (!replaces_defaults(options.columns))
    options.columns = "op,output,params,params_percent,macs,macs_percent," + options.columns;
  options.view = View::tree;
  options.color = false;
  Report report{{}, {}, lines_of(summary), totals_of(summary)};
  report.lines.remove_if(
      [&](const Line& line) { return options.depth != 0 && line.row.depth >= options.depth; });
  if (options.format == Format::csv) return csv_table(report.lines, options);
  return complaint + laid_out(report, options);
}

LAYERPROF_INTERNAL_END
