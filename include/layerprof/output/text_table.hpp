// Lays a table out for a terminal.
#pragma once

#include "layerprof/output/grid.hpp"

LAYERPROF_COLD_BEGIN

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
      if (row.is_apart && (i == 0 || !rows_[i - 1].is_apart))
        out += concat({"\n", apart_heading, '\n'});
      const bool is_faint = row.kind == Row::Kind::hidden || (row.has_total && !row.has_self);
      append_line(out, is_faint ? "2" : nullptr,
                  [&](const GridColumn& column) { return text_at(column, i); });
    }
  }

 private:
  static constexpr std::size_t narrowest_bar = 4;
  static constexpr std::size_t widest_bar = 12;
  static constexpr std::size_t narrowest_text = 20;
  static constexpr std::size_t narrowest_name = 24;  // not counting its indent

  static constexpr const char* first_to_go =
      "output,cumulative_percent,p99,gb_per_s,total_bar,self_bar,params,threads,allocations,op,"
      "attributes,kernel,macs_per_call,freed,self_freed,gflop_per_s,mean,concurrent,allocated";
  static constexpr const char* first_to_go_with_device_time =
      "total_bar,self_bar,cumulative_percent,output,p99,mean,params,macs_per_call,total_percent,"
      "self_percent,device_bar,threads,allocations,freed,self_freed,attributes,kernel,warp_mean,"
      "device_p99,op,gb_per_s,gflop_per_s,device_mean,concurrent,allocated";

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
    narrow_text(narrowest_name, narrowest_text);
    const std::size_t columns_before = grid_.size();
    bool has_device_time = false;
    for (const TableRow& row : rows_) has_device_time |= row.has_device_time;
    const char* keys = has_device_time ? first_to_go_with_device_time : first_to_go;
    for_each_part(text_of(keys), ',', [this](Text key) {
      if (width() <= options_.width) return;
      const auto can_go = [key](const GridColumn& column) {
        return text_of(column.key) == key && !column.is_asked_for;
      };
      grid_.remove_if(can_go);
    });
    if (grid_.size() != columns_before) {
      for (GridColumn& column : grid_) measure(column);
      narrow_text(narrowest_name, narrowest_text);
    }
    narrow_text(narrowest_name / 2, narrowest_text / 2);
  }

  String text_at(const GridColumn& column, std::size_t i) const {
    if (column.unit == Unit::bar)
      return bar_text(column.cell(rows_[i]).ratio, column.width, options_.ascii);
    if (column.unit != Unit::text) return column.cells[i];
    const String text = elided(column.cells[i], column.width - decoration_width(column, i),
                               glyphs_for(options_.ascii).ellipsis);
    return column.is("name") ? concat({names_.indents[i], text, names_.marks[i]}) : text;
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

LAYERPROF_COLD_END
