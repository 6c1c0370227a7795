// A table's cells as people read them, which the text and Markdown formats then lay out.
#pragma once

#include "layerprof/analysis/choices.hpp"

LAYERPROF_COLD_BEGIN

struct Glyphs {
  const char* branch;
  const char* last_branch;
  const char* trunk;
  const char* ellipsis;
};

constexpr Glyphs glyphs_for(bool ascii) noexcept {
  if (ascii) return {"|- ", "`- ", "|  ", "..."};
  // Escaped, so that the source reads the same in any encoding.
  return {"\xE2\x94\x9C\xE2\x94\x80 ", "\xE2\x94\x94\xE2\x94\x80 ", "\xE2\x94\x82  ",
          "\xE2\x80\xA6"};
}

inline String bar_text(double percent, std::size_t width, bool ascii) {
  const double cells = smaller(percent, 100.0) / 100 * static_cast<double>(width);
  String bar(ascii ? static_cast<std::size_t>(rounded(cells)) : 0, '#');
  // U+2588 is a full block, and each code after it an eighth less.
  for (std::uint64_t eighths = ascii ? 0 : rounded(cells * 8); eighths != 0;) {
    const std::uint64_t filled = eighths < 8 ? eighths : 8;
    bar += "\xE2\x96";
    bar += static_cast<char>(0x88 + 8 - filled);
    eighths -= filled;
  }
  return bar;
}

// Formats a cell for reading. A bar gets its number here, and is drawn once its width is known.
inline String cell_text(const Cell& cell, Unit unit) {
  if (cell.is_empty()) return {};
  switch (unit) {
    case Unit::text: return printable(cell.text);
    case Unit::integer: return integer_text(cell.count.value());
    case Unit::quantity: return quantity_text(cell.count.value());
    case Unit::ns: return duration_text(cell.count.value());
    case Unit::bytes: return bytes_text(cell.count.value());
    case Unit::rate: return rate_text(cell.ratio);
    default: return decimal_text(cell.ratio);
  }
}

struct GridColumn : ChosenColumn {
  List<String> cells;  // one for each row
  std::size_t width = 0;

  bool is(const char* other_key) const noexcept { return text_of(key) == text_of(other_key); }
};

// What stands before and after each row's name.
struct NameParts {
  List<String> indents;
  List<String> marks;
};

inline List<String> tree_indents(const List<TableRow>& rows, const Glyphs& glyphs) {
  constexpr std::size_t max_levels = 10;
  List<String> indents(rows.size());
  List<bool> continues;  // by depth: whether a later row is at that depth, under the same parent
  for (std::size_t i = rows.size(); i-- > 0;) {
    const std::size_t depth = rows[i].depth;
    continues.resize(depth + 1);
    std::string& indent = indents[i];
    // Past the limit, the depth as a number stands in for the outer levels.
    const std::size_t first = depth > max_levels ? depth - max_levels + 3 : 1;
    if (depth > max_levels) {
      indent = concat({integer_text(depth), ':'});
      indent.resize(6, ' ');
    }
    for (std::size_t level = first; level < depth; ++level) {
      indent += continues[level] ? glyphs.trunk : "   ";
    }
    if (depth != 0) indent += continues[depth] ? glyphs.branch : glyphs.last_branch;
    continues[depth] = true;
  }
  return indents;
}

inline NameParts name_parts(const List<TableRow>& rows, const TableOptions& options) {
  // Single calls keep their nesting only while they are all there, and in order.
  const bool has_calls_in_order = options.view == View::events && options.sort.empty() &&
                                  options.match.empty() && !(options.min_percent > 0);
  NameParts parts;
  if (is_nested(options.view) || has_calls_in_order) {
    parts.indents = tree_indents(rows, glyphs_for(options.ascii));
  }
  parts.indents.resize(rows.size());
  for (const TableRow& row : rows) {
    parts.marks.push_back(
        concat({String(row.is_open ? " (open)" : ""), row.is_near_overhead ? " *" : "",
                row.is_near_resolution ? " ~" : ""}));
  }
  return parts;
}

// Formats every cell, and leaves out the default columns that are empty.
inline List<GridColumn> grid_of(const List<TableRow>& rows, const TableOptions& options) {
  List<GridColumn> grid;
  for (const ChosenColumn& chosen : choose_columns(options, rows)) {
    GridColumn column{chosen, {}, 0};
    column.cells.reserve(rows.size());
    bool says_something = false;
    for (const TableRow& row : rows) {
      column.cells.push_back(cell_text(column.cell_of(row), column.unit));
      std::string& text = column.cells.back();
      if (column.is("source")) text.erase(0, text.find_last_of("/\\") + 1);
      const bool is_obvious =
          column.is("thread") && !options.by_thread && column.cells.back() == column.cells[0];
      says_something |= !column.cells.back().empty() && !is_obvious;
    }
    if (column.is("name") && options.view == View::op) column.heading = "Op";
    if (says_something || column.is_asked_for) grid.push_back(std::move(column));
  }
  return grid;
}

constexpr const char* apart_heading = "Other threads, outside any step:";

LAYERPROF_COLD_END
