// Writes a table as CSV, with raw numbers and nothing around it.
#pragma once

#include "layerprof/analysis/choices.hpp"

LAYERPROF_COLD_BEGIN

inline String csv_text(const std::string& name) {
  String text = printable(name);
  // A spreadsheet would run it as a formula, quoted or not.
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && std::strchr("=+-@", text[first]) != nullptr)
    text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  String result = "\"";
  for (const char c : text) result.append(c == '"' ? 2 : 1, c);
  return concat({result, '"'});
}

inline String csv_cell(const Cell& cell) {
  if (cell.count.has_value()) return integer_text(cell.count.value());
  if (cell.ratio >= 0) return formatted<std::uint64_t>(write_fixed<6>, rounded(cell.ratio * 1e6));
  return csv_text(cell.text);
}

inline String csv_table(const List<TableRow>& rows, const TableOptions& options) {
  const List<ChosenColumn> columns = choose_columns(options, rows);
  String out;
  const auto append_line = [&](auto text_in) {
    const char* separator = "";
    for (const ChosenColumn& column : columns) {
      if (column.unit == Unit::bar) continue;
      out += separator;
      out += text_in(column);
      separator = ",";
    }
    out += '\n';
  };
  append_line([](const ChosenColumn& column) {
    return csv_text(
        concat({csv_key(column), column.in_pool == nullptr ? "" : concat({':', column.pool})}));
  });
  for (const TableRow& row : rows) {
    append_line([&row](const ChosenColumn& column) { return csv_cell(column.cell_of(row)); });
  }
  return out;
}

LAYERPROF_COLD_END
