// Every column, each defined once: choosing, sorting and all the formats work from this list.
#pragma once

#include "layerprof/analysis/roofline.hpp"
#include "layerprof/base/settings.hpp"

LAYERPROF_INTERNAL_BEGIN

// A count, a ratio, text, or nothing.
struct Cell {
  Count count{};
  double ratio = -1;
  std::string text{};

  bool is_empty() const noexcept { return !count.has_value() && ratio < 0 && text.empty(); }
};

enum class Unit {
  text,
  integer,   // 1608722
  quantity,  // 1.61 M
  ns,
  bytes,  // 1.61 MB
  percent,
  bar,   // a percentage, drawn
  rate,  // 11.5
};

// nvcc rewrites a member pointer that is declared with no alias into a form that g++ warns of.
using MemoryFigure = std::uint64_t Row::Memory::*;

struct Column {
  const char* key;  // in options, and in CSV with _ns or _bytes after it
  const char* title;
  Unit unit;
  Cell (*cell)(const Line&);
  MemoryFigure in_pool = nullptr;  // if a table has it once for each pool
};

inline Cell cell_if(bool is_known, Count count) { return {is_known ? count : Count{}}; }

inline Cell text_cell(std::string text) { return {{}, -1, std::move(text)}; }

inline Cell ratio_cell(Count part, Count whole, double scale) {
  if (!part.has_value() || whole.value() == 0) return {};
  return {{}, scale * static_cast<double>(part.value()) / static_cast<double>(whole.value())};
}

inline Cell mean_cell(Count sum, std::uint64_t count) {
  return cell_if(sum.has_value() && count != 0, count == 0 ? 0 : sum.value() / count);
}

template <std::uint64_t Row::*Time, bool Line::*IsKnown>
Cell time_cell(const Line& line) {
  return cell_if(line.*IsKnown, line.row.*Time);
}

template <std::uint64_t Row::*Time, bool Line::*IsKnown>
Cell time_share_cell(const Line& line) {
  return ratio_cell(cell_if(line.*IsKnown, line.row.*Time).count, line.whole.total_ns, 100);
}

inline Cell shapes_cell(const Line& line, const std::string& shapes) {
  return text_cell(line.row.shapes_vary && !shapes.empty() ? shapes + " +" : shapes);
}

// On the host, or else wherever the row ran.
inline std::uint64_t shown_calls(const Row& row) noexcept {
  return row.calls != 0 ? row.calls : larger(row.device_calls, row.warp_calls);
}

inline Cell device_total_cell(const Line& line) {
  return cell_if(line.row.has_device_time, line.row.device_total_ns);
}

inline Cell device_self_cell(const Line& line) {
  const bool is_timed = line.row.device_calls != 0 && line.row.kind != Row::Kind::shape;
  return cell_if(is_timed || line.row.device_self_ns != 0, line.row.device_self_ns);
}

template <Cell (*Time)(const Line&)>
Cell device_share_cell(const Line& line) {
  return ratio_cell(Time(line).count, line.whole.device_ns, 100);
}

// Over all pools, for sorting.
template <std::uint64_t Row::Memory::*Field>
Column pool_column(const char* key, const char* title, Unit unit) {
  const auto sum = [](const Line& line) {
    Cell cell;
    for (const Row::Memory& memory : line.row.memory) cell.count += memory.*Field;
    return cell;
  };
  return {key, title, unit, sum, Field};
}

// The host time of a launch says nothing of its rate, so with no device time it has none.
inline Cell rate_cell(const Line& line, Count (*amount)(const Cost&)) {
  if (line.device.launches == 0) return ratio_cell(amount(line.row.cost), line.row.total_ns, 1);
  return ratio_cell(amount(line.device.cost), line.device.total_ns, 1);
}

inline List<Column> all_columns() {
  using L = const Line&;
  // clang-format off
  return {
    {"name", "Layer", Unit::text, [](L line) { return text_cell(line.row.name); }},
    {"path", "Path", Unit::text, [](L line) { return text_cell(line.row.path); }},
    {"depth", "Depth", Unit::integer, [](L line) { return Cell{line.row.depth}; }},
    {"thread", "Thread", Unit::text, [](L line) { return text_cell(line.row.thread); }},
    {"op", "Op", Unit::text, [](L line) { return text_cell(line.row.op); }},
    {"kernel", "Kernel", Unit::text, [](L line) { return text_cell(line.row.kernel); }},
    {"attributes", "Attributes", Unit::text, [](L line) { return text_cell(line.row.attributes); }},
    {"inputs", "Inputs", Unit::text, [](L line) { return shapes_cell(line, line.inputs); }},
    {"output", "Output", Unit::text, [](L line) {
      if (!line.row.output.has_value()) return Cell{};
      return shapes_cell(line, written([&line](auto& sink) { sink.put(line.row.output); }));
    }},
    {"calls", "Calls", Unit::integer,
     [](L line) {
       const std::uint64_t calls = shown_calls(line.row);
       return cell_if(calls != 0 || line.row.is_open, calls);
     }},

    {"outermost_calls", "Outermost", Unit::integer,
     [](L line) { return cell_if(line.has_times, line.row.outermost_calls); }},
    {"start", "Start", Unit::ns, time_cell<&Row::start_ns, &Line::has_start>},
    {"total", "Total", Unit::ns, time_cell<&Row::total_ns, &Line::has_total>},
    {"total_percent", "%", Unit::percent, time_share_cell<&Row::total_ns, &Line::has_total>},
    {"total_bar", "", Unit::bar, time_share_cell<&Row::total_ns, &Line::has_total>},
    {"self", "Self", Unit::ns, time_cell<&Row::self_ns, &Line::has_self>},
    {"self_percent", "Self %", Unit::percent, time_share_cell<&Row::self_ns, &Line::has_self>},
    {"self_bar", "", Unit::bar, time_share_cell<&Row::self_ns, &Line::has_self>},
    {"cumulative_percent", "Cum %", Unit::percent, [](L line) {
      return line.has_self ? ratio_cell(line.cumulative_self_ns, line.whole.total_ns, 100) : Cell{};
    }},
    {"mean", "Mean", Unit::ns, time_cell<&Row::mean_ns, &Line::has_times>},
    {"min", "Min", Unit::ns, time_cell<&Row::min_ns, &Line::has_times>},
    {"max", "Max", Unit::ns, time_cell<&Row::max_ns, &Line::has_times>},
    {"stddev", "Std dev", Unit::ns,
     time_cell<&Row::stddev_ns, &Line::has_stddev>},
    {"p50", "p50", Unit::ns, time_cell<&Row::p50_ns, &Line::has_percentiles>},
    {"p90", "p90", Unit::ns, time_cell<&Row::p90_ns, &Line::has_percentiles>},
    {"p99", "p99", Unit::ns, time_cell<&Row::p99_ns, &Line::has_percentiles>},
    {"first", "First", Unit::ns, time_cell<&Row::first_ns, &Line::has_first>},
    {"per_step", "Per step", Unit::ns,
     [](L line) { return mean_cell(line.row.total_ns, line.has_total ? line.steps : 0); }},

    {"deadline", "Deadline", Unit::ns,
     [](L line) { return cell_if(line.row.deadline_ns != 0, line.row.deadline_ns); }},
    {"missed", "Missed", Unit::integer,
     [](L line) { return cell_if(line.row.deadline_ns != 0, line.row.missed_deadlines); }},
    {"concurrent", "Concurrent", Unit::ns,
     [](L line) { return cell_if(line.row.concurrent_ns != 0, line.row.concurrent_ns); }},
    {"thread_sum", "Thread sum", Unit::ns,
     [](L line) { return cell_if(line.row.thread_sum_ns != 0, line.row.thread_sum_ns); }},
    {"threads", "Threads", Unit::rate,
     [](L line) { return line.row.threads > 0 ? Cell{{}, line.row.threads} : Cell{}; }},
    {"imbalance_percent", "Imbalance %", Unit::percent,
     [](L line) { return line.row.threads > 1 ? Cell{{}, 100 * line.row.imbalance} : Cell{}; }},

    {"device_calls", "GPU calls", Unit::integer,
     [](L line) { return cell_if(line.row.device_calls != 0, line.row.device_calls); }},
    {"device_total", "GPU total", Unit::ns, device_total_cell},
    {"device_percent", "GPU %", Unit::percent, device_share_cell<device_total_cell>},
    {"device_bar", "", Unit::bar, device_share_cell<device_total_cell>},
    {"device_self", "GPU self", Unit::ns, device_self_cell},
    {"device_self_percent", "GPU self %", Unit::percent, device_share_cell<device_self_cell>},
    {"device_mean", "GPU mean", Unit::ns,
     [](L line) { return cell_if(line.row.device_calls != 0, line.row.device_mean_ns); }},
    {"device_p99", "GPU p99", Unit::ns, time_cell<&Row::device_p99_ns, &Line::has_device_p99>},
    {"warp_total", "Warp total", Unit::ns,
     [](L line) { return cell_if(line.row.warp_calls != 0, line.row.warp_total_ns); }},
    {"warp_mean", "Warp mean", Unit::ns,
     [](L line) { return mean_cell(line.row.warp_total_ns, line.row.warp_calls); }},
    {"warp_percent", "Warp %", Unit::percent, [](L line) {
      if (line.row.warp_calls == 0) return Cell{};
      return ratio_cell(line.row.warp_total_ns, line.whole.warp_ns, 100);
    }},

    {"params", "Params", Unit::quantity, [](L line) { return Cell{line.row.cost.params}; }},
    {"params_percent", "Params %", Unit::percent,
     [](L line) { return ratio_cell(line.row.cost.params, line.whole.cost.params, 100); }},
    {"macs", "MACs", Unit::quantity, [](L line) { return Cell{line.row.cost.macs}; }},
    {"macs_per_call", "MACs/call", Unit::quantity,
     [](L line) {
       return mean_cell(line.row.cost.macs, line.has_times ? line.row.calls : line.row.device_calls);
     }},
    {"macs_percent", "MACs %", Unit::percent,
     [](L line) { return ratio_cell(line.row.cost.macs, line.whole.cost.macs, 100); }},
    {"flops", "FLOPs", Unit::quantity, [](L line) { return Cell{line.row.cost.flops()}; }},
    {"flops_percent", "FLOPs %", Unit::percent,
     [](L line) { return ratio_cell(line.row.cost.flops(), line.whole.cost.flops(), 100); }},
    {"bytes", "Bytes", Unit::quantity, [](L line) { return Cell{line.row.cost.bytes}; }},
    {"gflop_per_s", "GFLOP/s", Unit::rate,
     [](L line) { return rate_cell(line, [](const Cost& cost) { return cost.flops(); }); }},
    {"gb_per_s", "GB/s", Unit::rate,
     [](L line) { return rate_cell(line, [](const Cost& cost) { return cost.bytes; }); }},
    {"intensity", "FLOP/B", Unit::rate,
     [](L line) { return ratio_cell(line.row.cost.flops(), line.row.cost.bytes, 1); }},
    {"bound", "Bound", Unit::text, [](L line) { return text_cell(name_of(line.row.bound)); }},
    {"roof_percent", "Roof %", Unit::percent,
     [](L line) { return has_roof(line) ? Cell{{}, 100 * line.row.roof_share} : Cell{}; }},
    {"headroom", "Headroom", Unit::ns,
     [](L line) { return cell_if(has_roof(line), line.row.headroom_ns); }},
    {"items", "Items", Unit::quantity, [](L line) { return Cell{line.row.items}; }},
    {"items_per_s", "Items/s", Unit::rate, [](L line) {
      const Row& row = line.row;
      return ratio_cell(row.items, row.device_calls != 0 ? row.device_total_ns : row.total_ns, 1e9);
    }},

    pool_column<&Row::Memory::allocated_bytes>("allocated", "alloc", Unit::bytes),
    pool_column<&Row::Memory::freed_bytes>("freed", "freed", Unit::bytes),
    pool_column<&Row::Memory::self_allocated_bytes>("self_allocated", "self alloc", Unit::bytes),
    pool_column<&Row::Memory::self_freed_bytes>("self_freed", "self freed", Unit::bytes),
    pool_column<&Row::Memory::allocations>("allocations", "allocs", Unit::integer),
    pool_column<&Row::Memory::peak_bytes>("peak", "peak", Unit::bytes),

    {"source", "Source", Unit::text, [](L line) {
      const Row& row = line.row;
      return text_cell(row.file.empty() ? "" : row.file + ':' + integer_text(row.line));
    }},
  };
  // clang-format on
}

inline std::string csv_key(const Column& column) {
  return std::string(column.key) + (column.unit == Unit::ns      ? "_ns"
                                    : column.unit == Unit::bytes ? "_bytes"
                                                                 : "");
}

// By its key, or by its heading in CSV. Null if there is none.
inline const Column* find_column(const List<Column>& columns, Text key) {
  for (const Column& column : columns) {
    if (is_word(key, column.key) || is_word(key, csv_key(column).c_str())) return &column;
  }
  return nullptr;
}

LAYERPROF_INTERNAL_END
