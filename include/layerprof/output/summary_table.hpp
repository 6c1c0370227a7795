// Lays a model's Summary out as a table.
#pragma once

#include "layerprof/model/summary_table.hpp"
#include "layerprof/output/table.hpp"

LAYERPROF_COLD_BEGIN

inline List<TableRow> rows_of(const SummaryView& summary) {
  List<TableRow> rows(static_cast<std::size_t>(summary.size));
  const Whole whole{0, summary.cost};
  for (int i = 0; i < summary.size; ++i) {
    const SummaryEntry& entry = summary.entries[i];
    TableRow& row = rows[static_cast<std::size_t>(i)];
    row.kind = Row::Kind::hidden;
    if (entry.kind == SummaryEntry::Kind::input) continue;
    row.has_index = entry.name.index >= 0;
    row.index = row.has_index ? entry.name.index : 0;
    row.name = row.path = indexed_text(entry.name.text, row.has_index ? row.index : no_index);
    if (entry.parent >= 0) {
      const Row& parent = rows[static_cast<std::size_t>(entry.parent)];
      row.path = concat({parent.path, '.', row.name});
      row.depth = parent.depth + 1;
    }
    row.kind = entry.kind == SummaryEntry::Kind::group ? Row::Kind::group : Row::Kind::scope;
    row.op = string_of(entry.op);
    row.output = entry.output;
    row.cost = summary.cost_under(summary.source, i);
    row.whole = whole;
    row.has_total = false;
  }
  rows.remove_if([](const TableRow& row) { return row.kind == Row::Kind::hidden; });
  return rows;
}

// 1.609
inline String thousandths_text(std::uint64_t count, double unit) {
  return formatted<std::uint64_t>(write_fixed<3>,
                                  rounded(static_cast<double>(count) * 1000 / unit));
}

inline Sentences totals_of(const SummaryView& summary) {
  Sentences notes;
  const auto note = [&notes](const char* title, Count count, const std::string& rest) {
    notes.push_back(concat(
        {title, count.has_value() ? concat({grouped_text(count.value()), rest}) : "unknown"}));
  };
  const Parameters held = summary.parameters;
  const Count macs = summary.cost.macs;
  note("Parameters: ", held.params,
       concat({" (", thousandths_text(held.params.value(), 1e6), " M)"}));
  if (held.buffers.value() != 0) note("Buffers: ", held.buffers, "");
  note("MACs: ", macs, concat({" (", thousandths_text(macs.value(), 1e9), " GMac)"}));
  note("Weights: ", summary.weight_bytes, " bytes");
  note("Peak activations: ", summary.peak_activation_bytes, " bytes");

  for (int i = 0; i < summary.size; ++i) {
    const SummaryEntry& entry = summary.entries[i];
    if (entry.problem != nullptr)
      notes.push_back(unknown_cost_note(string_of(entry.name.text), entry.problem));
  }
  if (summary.is_overfull) {
    notes.push_back(concat({"The model has more than ", integer_text(summary.capacity),
                            " entries. Give Summary a larger capacity."}));
  }
  if (!summary.is_complete) notes.push_back("The totals leave out what is unknown.");
  return notes;
}

inline String table_of(const SummaryView& summary, TableOptions options) {
  String complaint = problem_with(options);
  if (!complaint.empty()) {
    complaint = concat({"layerprof: ", complaint, ". Here is the default table.\n\n"});
    options = {};
  }
  if (!replaces_defaults(options.columns))
    options.columns =
        concat({"op,output,params,params_percent,macs,macs_percent,", options.columns});
  options.view = View::tree;
  options.color = false;
  Report report{{}, {}, rows_of(summary), totals_of(summary)};
  report.rows.remove_if(
      [&](const TableRow& row) { return options.depth != 0 && row.depth >= options.depth; });
  if (options.format == Format::csv) return csv_table(report.rows, options);
  return concat({complaint, laid_out(report, options)});
}

LAYERPROF_COLD_END
