// A Summary as rows and as a table.
#pragma once

#include "layerprof/model/summary.hpp"
#include "layerprof/output/table.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <int Capacity>
List<Line> lines_of(const Summary<Capacity>& summary) {
  const auto& entries = SummaryAccess::entries(summary);
  List<Line> lines(static_cast<std::size_t>(entries.size()));
  const Whole whole{0, summary.cost()};
  for (int i = 0; i < entries.size(); ++i) {
    const SummaryEntry& entry = entries[i];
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
    row.cost = entries.cost_under(i);
    line.whole = whole;
    line.has_total = false;
  }
  lines.remove_if([](const Line& line) { return line.row.kind == Row::Kind::hidden; });
  return lines;
}

// 1.609
LAYERPROF_LAZY
std::string thousandths_text(std::uint64_t count, double unit) {
  return formatted<std::uint64_t>(write_fixed<3>,
                                  rounded(static_cast<double>(count) * 1000 / unit));
}

template <int Capacity>
Sentences totals_of(const Summary<Capacity>& summary) {
  const auto& entries = SummaryAccess::entries(summary);
  Sentences notes;
  const auto note = [&notes](const char* title, Count count, const std::string& rest) {
    notes.push_back(title + (count.has_value() ? grouped_text(count.value()) + rest : "unknown"));
  };
  const Parameters held = summary.parameters();
  const Count macs = summary.cost().macs;
  note("Parameters: ", held.params, " (" + thousandths_text(held.params.value(), 1e6) + " M)");
  if (held.buffers.value() != 0) note("Buffers: ", held.buffers, "");
  note("MACs: ", macs, " (" + thousandths_text(macs.value(), 1e9) + " GMac)");
  note("Weights: ", summary.weight_bytes(), " bytes");
  note("Peak activations: ", summary.peak_activation_bytes(), " bytes");

  for (int i = 0; i < entries.size(); ++i) {
    const SummaryEntry& entry = entries[i];
    if (entry.problem != nullptr)
      notes.push_back(unknown_cost_note(string_of(entry.name.text), entry.problem));
  }
  if (entries.is_overfull()) {
    notes.push_back("The model has more than " + integer_text(Capacity) +
                    " entries. Give Summary a larger capacity.");
  }
  if (!summary.is_complete()) notes.push_back("The totals leave out what is unknown.");
  return notes;
}

}  // namespace detail

// Paths are dotted, as in "blocks[1].fc".
template <int Capacity>
std::vector<Row> rows(const Summary<Capacity>& summary) {
  const auto hidden = detail::own_work();
  std::vector<Row> result;
  for (detail::Line& line : detail::lines_of(summary)) result.push_back(std::move(line.row));
  return result;
}

// Of the options it takes columns, depth, format, width and ascii.
template <int Capacity>
std::string table(const Summary<Capacity>& summary, TableOptions options = {}) {
  const auto hidden = detail::own_work();
  const std::string problem = detail::problem_with(options);
  if (!problem.empty())
    return "layerprof: " + problem + ". Here is the default table.\n\n" + table(summary);
  if (!detail::replaces_defaults(options.columns)) {
    options.columns = "op,output,params,params_percent,macs,macs_percent," + options.columns;
  }
  options.view = View::tree;
  options.color = false;
  detail::Report report{{}, {}, detail::lines_of(summary), detail::totals_of(summary)};
  report.lines.remove_if([&](const detail::Line& line) {
    return options.depth != 0 && line.row.depth >= options.depth;
  });
  if (options.format == Format::csv) return detail::csv_table(report.lines, options);
  return detail::laid_out(report, options);
}

// To stdout.
template <int Capacity>
void print(const Summary<Capacity>& summary, const TableOptions& options = {}) {
  detail::print_as_fits(stdout, options,
                        [&](const TableOptions& fitting) { return table(summary, fitting); });
}

LAYERPROF_NAMESPACE_END
