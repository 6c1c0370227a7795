// Lays a table out as GitHub-flavoured Markdown.
#pragma once

#include "layerprof/output/grid.hpp"

LAYERPROF_COLD_BEGIN

constexpr bool is_alphanumeric(char c) noexcept {
  return (c >= '0' && c <= '9') || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
}

// Escapes only what could be markup, so that the source stays readable: attn_norm, block[3].
inline String markdown_text(const std::string& text) {
  String result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const char next = text[i + 1];
    const bool is_emphasis =
        c == '_' && !(i > 0 && is_alphanumeric(text[i - 1]) && is_alphanumeric(next));
    const bool is_link = c == ']' && (next == '(' || next == '[' || next == ':');
    if (is_emphasis || is_link || std::strchr("\\|`*<>&~$#", c) != nullptr) result += '\\';
    result += c;
  }
  return result;
}

// Markdown would collapse ordinary spaces.
inline String markdown_indent(const std::string& indent, bool ascii) {
  String result;
  for (const char c : markdown_text(indent)) {
    result += c != ' ' ? String(1, c) : ascii ? "&nbsp;" : "\xC2\xA0";
  }
  return result;
}

inline void append_markdown(std::string& out, const List<TableRow>& rows,
                            const TableOptions& options) {
  constexpr std::size_t bar_width = 8;
  const List<GridColumn> grid = grid_of(rows, options);
  const NameParts names = name_parts(rows, options);
  for (const GridColumn& column : grid) out += concat({"| ", markdown_text(column.heading), ' '});
  out += "|\n";
  for (const GridColumn& column : grid) {
    out += column.unit == Unit::text || column.unit == Unit::bar ? "|:--" : "|--:";
  }
  out += "|\n";

  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].is_apart && (i == 0 || !rows[i - 1].is_apart)) {
      out += concat({"| **", apart_heading, "** ", String(grid.size(), '|'), '\n'});
    }
    for (const GridColumn& column : grid) {
      out += "| ";
      if (column.unit == Unit::bar) {
        out += bar_text(column.cell(rows[i]).ratio, bar_width, options.ascii);
      } else if (column.is("name")) {
        out += concat({markdown_indent(names.indents[i], options.ascii),
                       markdown_text(concat({column.cells[i], names.marks[i]}))});
      } else {
        out += markdown_text(column.cells[i]);
      }
      out += ' ';
    }
    out += "|\n";
  }
}

LAYERPROF_COLD_END
