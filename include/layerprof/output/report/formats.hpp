// Lays rows out as a table for a terminal, as GitHub-flavoured Markdown, or as CSV.
#pragma once

#include "layerprof/analysis/rows/column_choice.hpp"
#include "layerprof/analysis/rows/kernel_names.hpp"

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
    String& marks = parts.marks.emplace_back();
    for (const Mark& mark : row_marks) marks += row.*mark.applies ? concat({' ', mark.sign}) : "";
    if (row.beats_roof && has_roofline(options)) marks += " !";
  }
  return parts;
}

inline String heading_in(View view, const GridColumn& column) {
  if (view == View::op && column.is("name")) return "Op";
  if (view != View::kernels) return column.heading;
  if (column.is("name")) return "Kernel";
  if (column.is("op")) return "Launched by";
  return column.is("inputs") ? "Grid, block" : column.heading;
}

// Kernels that differ only in what shortening drops are told apart by a number.
inline List<String> shown_names(const List<TableRow>& rows) {
  Forest seen;  // the short names, each with the whole ones under it
  List<String> names;
  for (const TableRow& row : rows) {
    const bool is_kernel = row.kind == Row::Kind::kernel;
    String& name =
        names.push_back(is_kernel ? short_kernel_name(printable(row.name)) : printable(row.name));
    if (!is_kernel) continue;
    const std::uint32_t alike = seen.find_or_add(top_group, {text_of(name)}, row.kind);
    const std::uint32_t whole = seen.find_or_add(alike, {text_of(row.name)}, row.kind);
    std::size_t number = 1;
    while (seen[alike].children[number - 1] != whole) ++number;
    if (number > 1) name += concat({" (", integer_text(number), ')'});
  }
  return names;
}

inline String shown_text(const GridColumn& column, const TableRow& row,
                         const TableOptions& options) {
  String text = cell_text(column.cell_of(row), column.unit);
  if (column.is("params") && row.lacks_params && !text.empty())
    text = row.cost.params == 0 ? "" : concat({options.ascii ? ">=" : "\xE2\x89\xA5", text});
  if (column.is("source")) text.erase(0, text.find_last_of("/\\") + 1);
  return text;
}

// Formats every cell, and leaves out the default columns that are empty.
inline List<GridColumn> grid_of(const List<TableRow>& rows, const TableOptions& options) {
  List<GridColumn> grid;
  for (const ChosenColumn& chosen : choose_columns(options, rows)) {
    GridColumn column{chosen, {}, 0};
    column.cells.reserve(rows.size());
    bool says_something = false;
    for (const TableRow& row : rows) {
      const String& text = column.cells.push_back(shown_text(column, row, options));
      const bool is_obvious =
          (column.is("thread") && !options.by_thread && text == column.cells[0]) ||
          (column.is("op") && text == row.name);
      says_something |= !column.cells.back().empty() && !is_obvious;
    }
    if (column.is("name")) column.cells = shown_names(rows);
    column.heading = heading_in(options.view, column);
    if (says_something || column.is_asked_for) grid.push_back(std::move(column));
  }
  return grid;
}

// The heading that goes above a row, or null.
inline const char* heading_above(const List<TableRow>& rows, std::size_t i) noexcept {
  if (!rows[i].is_apart || (i != 0 && rows[i - 1].is_apart)) return nullptr;
  bool has_aside = false;
  for (const TableRow& row : rows) has_aside |= row.is_aside;
  return has_aside ? "Outside any step, with shares of their own:"
                   : "Other threads, outside any step:";
}

// The start of `name`, and then as much as fits from the word in which it differs from `other`.
inline String from_difference(const std::string& name, const std::string& other, std::size_t width,
                              const char* ellipsis) {
  constexpr const char* separators = " _./<,:";
  std::size_t same = 0;
  while (same < name.size() && name[same] == other.c_str()[same]) ++same;
  const std::size_t word = name.find_last_of(separators, minus(same, 1));
  const std::size_t head = name.find_last_of(separators, width / 3);
  if (word == std::string::npos || head >= word) return name;
  const std::size_t room = minus(width, head + 2 * width_of(ellipsis));
  const std::size_t end = name.size() - word <= room
                              ? std::string::npos
                              : larger(name.find_last_of(separators, word + 1 + room),
                                       name.find_first_of(separators, same + 1));
  return concat({name.substr(0, head), ellipsis, name.substr(word + 1, end - word - 1),
                 end == std::string::npos ? "" : ellipsis});
}

class TextTable {
 public:
  // The table is in colour if options.color is set: the caller has checked the terminal.
  TextTable(const List<TableRow>& rows, const TableOptions& options)
      : rows_(rows),
        options_(options),
        names_(name_parts(rows, options)),
        grid_(grid_of(rows, options)) {
    for (GridColumn& column : grid_) measure(column);
    if (options.width != 0) fit();
    for (GridColumn& column : grid_) {
      if (column.unit != Unit::bar) continue;
      const std::size_t spare =
          options.width == 0 ? widest_bar : options.width - smaller(options.width, width());
      column.width = smaller(widest_bar, column.width + spare);
    }
    for (GridColumn& column : grid_) {
      if (column.is("name")) cut_names(column);
    }
  }

  std::size_t width() const noexcept {
    std::size_t total = 0;
    for (const GridColumn& column : grid_) total += gap_before(column) + column.width;
    return total;
  }

  void append_to(std::string& out) const {
    append_line(out, "1", [](const GridColumn& column) { return column.heading; });
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const TableRow& row = rows_[i];
      if (const char* heading = heading_above(rows_, i)) out += concat({"\n", heading, '\n'});
      const bool is_faint = row.kind == Row::Kind::hidden || (row.has_total && !row.has_self);
      append_line(out, is_faint ? "2" : nullptr,
                  [&](const GridColumn& column) { return text_at(column, i); });
      if (!row.line_below.empty()) append_line_below(out, i);
    }
  }

 private:
  static constexpr std::size_t narrowest_bar = 4;
  static constexpr std::size_t widest_bar = 12;
  static constexpr std::size_t narrowest_text = 20;
  static constexpr std::size_t narrowest_name = 24;  // not counting its indent
  static constexpr std::size_t narrowest_kernel = 44;

  static constexpr const char* first_to_go =
      "output,cumulative_percent,items_per_s,p99,gb_per_s,total_bar,self_bar,params,threads,"
      "allocations,op,"
      "attributes,kernel,macs_per_call,freed,self_freed,gflop_per_s,mean,per_item,concurrent,"
      "allocated";
  static constexpr const char* first_to_go_with_device_time =
      "cumulative_percent,output,items_per_s,off_cpu,p99,mean,params,macs_per_call,total_bar,self_"
      "bar,device_bar,"
      "threads,allocations,freed,self_freed,attributes,kernel,warp_mean,device_p99,op,gb_per_s,"
      "peak,thread_sum,concurrent,allocated,self_allocated,gflop_per_s,per_item,device_mean";

  std::size_t gap_before(const GridColumn& column) const noexcept {
    if (&column == grid_.begin()) return 0;
    return column.unit == Unit::bar ? 1 : 2;
  }

  std::size_t decoration_width(const GridColumn& column, std::size_t i) const {
    return column.is("name") ? width_of(names_.indents[i]) + names_.marks[i].size() : 0;
  }

  // The width at which no cell is cut to less than `most`.
  std::size_t width_for(const GridColumn& column, std::size_t most) const {
    std::size_t width = width_of(column.heading);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      width = larger(width, decoration_width(column, i) + smaller(most, width_of(column.cells[i])));
    }
    return width;
  }

  void measure(GridColumn& column) const {
    column.width = column.unit == Unit::bar ? narrowest_bar : width_for(column, SIZE_MAX);
  }

  void narrow_text(std::size_t name_width, std::size_t text_width) {
    for (std::size_t i = grid_.size(); i-- > 0 && width() > options_.width;) {
      GridColumn& column = grid_[i];
      if (column.unit != Unit::text) continue;
      const std::size_t least = width_for(column, column.is("name") ? name_width : text_width);
      const std::size_t excess = width() - options_.width;
      column.width -= smaller(excess, column.width - smaller(column.width, least));
    }
  }

  // Cuts long text first, then drops the default columns that matter least.
  void fit() {
    const bool is_of_kernels = options_.view == View::kernels;
    const std::size_t name_width = is_of_kernels ? narrowest_kernel : narrowest_name;
    narrow_text(name_width, narrowest_text);
    const std::size_t columns_before = grid_.size();
    bool has_device_time = false;
    for (const TableRow& row : rows_) has_device_time |= row.has_device_time;
    const char* keys = is_of_kernels     ? "gb_per_s,device_p99,device_bar"
                       : has_device_time ? first_to_go_with_device_time
                                         : first_to_go;
    for_each_part(text_of(keys), ',', [this](Text key) {
      if (width() <= options_.width) return;
      const auto can_go = [key](const GridColumn& column) {
        return text_of(column.key) == key && !column.is_asked_for;
      };
      grid_.remove_if(can_go);
    });
    if (grid_.size() != columns_before) {
      for (GridColumn& column : grid_) measure(column);
      narrow_text(name_width, narrowest_text);
    }
    narrow_text(narrowest_name / 2, narrowest_text / 2);
  }

  // Names that would read alike once cut are shown from where they differ, and failing that are
  // numbered.
  void cut_names(GridColumn& column) const {
    const List<String> whole = column.cells;
    const char* ellipsis = glyphs_for(options_.ascii).ellipsis;
    const auto room = [&](std::size_t i) { return column.width - decoration_width(column, i); };
    for (const bool is_last_resort : {false, true}) {
      Forest seen;  // the cut names, each with the whole ones under it
      List<std::uint32_t> ids;
      for (std::size_t i = 0; i < whole.size(); ++i) {
        const String cut = elided(column.cells[i], room(i), ellipsis);
        const std::uint32_t alike = seen.find_or_add(top_group, {text_of(cut)}, Row::Kind::scope);
        ids.push_back(seen.find_or_add(alike, {text_of(whole[i])}, Row::Kind::scope));
      }
      for (std::size_t i = 0; i < whole.size(); ++i) {
        const List<std::uint32_t>& alike = seen[seen[ids[i]].parent].children;
        if (alike.size() == 1) continue;
        const std::string& other = seen[alike[alike[0] == ids[i] ? 1 : 0]].name;
        const auto earlier = count_leading(alike, [&](std::uint32_t id) { return id < ids[i]; });
        column.cells[i] = is_last_resort
                              ? concat({column.cells[i], " (", integer_text(earlier + 1), ')'})
                              : from_difference(whole[i], other, room(i), ellipsis);
      }
    }
  }

  String text_at(const GridColumn& column, std::size_t i) const {
    if (column.unit == Unit::bar)
      return bar_text(column.cell(rows_[i]).ratio, column.width, options_.ascii);
    if (column.unit != Unit::text) return column.cells[i];
    const String text = elided(column.cells[i], column.width - decoration_width(column, i),
                               glyphs_for(options_.ascii).ellipsis);
    return column.is("name") ? concat({names_.indents[i], text, names_.marks[i]}) : text;
  }

  // The tree's lines run on past it, to the next row.
  void append_line_below(std::string& out, std::size_t i) const {
    const Glyphs glyphs = glyphs_for(options_.ascii);
    String line = i + 1 < rows_.size() ? names_.indents[i + 1] : String();
    for (const char* branch : {glyphs.branch, glyphs.last_branch}) {
      const std::size_t at = line.rfind(branch);
      if (at != std::string::npos) line.replace(at, std::string::npos, glyphs.trunk);
    }
    line.append(minus(width_of(names_.indents[i]) + 3, width_of(line)), ' ');
    const std::size_t room =
        options_.width == 0
            ? SIZE_MAX
            : larger<std::size_t>(minus(options_.width, width_of(line)), narrowest_text);
    out += concat({line, options_.color ? "\x1b[2m" : "",
                   elided(rows_[i].line_below, room, glyphs.ellipsis),
                   options_.color ? "\x1b[0m\n" : "\n"});
  }

  // A style is the parameter of an ANSI escape, or null.
  template <class TextOf>
  void append_line(std::string& out, const char* style, TextOf text_in) const {
    const bool is_styled = options_.color && style != nullptr;
    if (is_styled) out += concat({"\x1b[", style, 'm'});
    std::size_t spaces = 0;  // written only when something follows them
    for (const GridColumn& column : grid_) {
      const String text = text_in(column);
      const std::size_t padding = column.width - smaller(column.width, width_of(text));
      const bool is_left = column.unit == Unit::text || column.unit == Unit::bar;
      spaces += gap_before(column) + (is_left ? 0 : padding);
      if (!text.empty()) {
        const bool is_colored = options_.color && !is_styled && column.unit == Unit::bar;
        out.append(spaces, ' ');
        out += is_colored ? concat({"\x1b[36m", text, "\x1b[0m"}) : text;
        spaces = 0;
      }
      if (is_left) spaces += padding;
    }
    out += is_styled ? "\x1b[0m\n" : "\n";
  }

  const List<TableRow>& rows_;
  const TableOptions& options_;
  const NameParts names_;
  List<GridColumn> grid_;
};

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
    if (const char* heading = heading_above(rows, i)) {
      out += concat({"| **", heading, "** ", String(grid.size(), '|'), '\n'});
    }
    for (const GridColumn& column : grid) {
      out += "| ";
      if (column.unit == Unit::bar) {
        out += bar_text(column.cell(rows[i]).ratio, bar_width, options.ascii);
      } else if (column.is("name")) {
        out +=
            concat({markdown_indent(names.indents[i], options.ascii),
                    markdown_text(concat({column.cells[i], names.marks[i]})),
                    rows[i].line_below.empty() ? "" : "<br>", markdown_text(rows[i].line_below)});
      } else {
        out += markdown_text(column.cells[i]);
      }
      out += ' ';
    }
    out += "|\n";
  }
}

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
