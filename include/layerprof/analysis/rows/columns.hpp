// Every column, each defined once for all the formats.
#pragma once

#include "layerprof/analysis/rows/roofline.hpp"
#include "layerprof/base/settings.hpp"

LAYERPROF_COLD_BEGIN

// A count, a ratio, text, or nothing.
struct Cell {
  Count count{};
  double ratio = -1;
  String text{};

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
using RowFlag = bool TableRow::*;

struct Column {
  const char* key;  // in options, and in CSV with _ns or _bytes after it
  const char* title;
  Unit unit;
  Cell (*cell)(const TableRow&);
  MemoryFigure in_pool = nullptr;  // if a table has it once for each pool
};

inline Cell cell_if(bool is_known, Count count) { return {is_known ? count : Count{}}; }

inline Cell text_cell(String text) { return {{}, -1, std::move(text)}; }

inline Cell ratio_cell(Count part, Count whole, double scale) {
  if (!part.has_value() || whole.value() == 0) return {};
  return {{}, scale * static_cast<double>(part.value()) / static_cast<double>(whole.value())};
}

inline Cell mean_cell(Count sum, std::uint64_t count) {
  return cell_if(sum.has_value() && count != 0, count == 0 ? 0 : sum.value() / count);
}

template <std::uint64_t Row::*Time, bool TableRow::*IsKnown>
Cell time_cell(const TableRow& row) {
  return cell_if(row.*IsKnown, row.*Time);
}

template <std::uint64_t Row::*Time, bool TableRow::*IsKnown>
Cell time_share_cell(const TableRow& row) {
  return ratio_cell(cell_if(row.*IsKnown, row.*Time).count, row.whole.total_ns, 100);
}

inline Cell shapes_cell(const TableRow& row, const std::string& shapes) {
  return text_cell(row.shapes_vary && !shapes.empty() ? concat({shapes, " +"}) : shapes);
}

inline Cell output_cell(const TableRow& row) {
  if (!row.output.has_value()) return {};
  return shapes_cell(row, written([&row](auto& sink) { put_shape(sink, row.output); }));
}

// The row's calls on the host, or if there are none, on a device.
inline std::uint64_t shown_calls(const Row& row) noexcept {
  return row.calls != 0 ? row.calls : larger(row.device_calls, row.warp_calls);
}

inline Cell device_total_cell(const TableRow& row) {
  return cell_if(row.has_device_time, row.device_total_ns);
}

inline Cell device_self_cell(const TableRow& row) {
  const bool is_timed =
      row.device_calls != 0 && row.kind != Row::Kind::shape && row.device.kernel_ns == 0;
  return cell_if(is_timed || row.device_self_ns != 0, row.device_self_ns);
}

template <Cell (*Time)(const TableRow&)>
Cell device_share_cell(const TableRow& row) {
  return ratio_cell(Time(row).count, row.whole.device_ns, 100);
}

// A column that is repeated for each pool. Its own cell sums the pools, and is used for sorting.
template <std::uint64_t Row::Memory::*Field>
Column pool_column(const char* key, const char* title, Unit unit) {
  const auto sum = [](const TableRow& row) {
    Cell cell;
    for (const Row::Memory& memory : row.memory) cell.count += memory.*Field;
    return cell;
  };
  return {key, title, unit, sum, Field};
}

// The host time of a launch says nothing of its rate, so with no device time it has none.
inline Cell rate_cell(const TableRow& row, Count (*amount)(const Cost&)) {
  if (row.device.launches == 0)
    return ratio_cell(amount(row.cost), row.total_ns - row.unfinished_ns, 1);
  // Few of the operators in a trace have counts, and those few say nothing of the rest.
  const bool lacks_counts =
      row.kind != Row::Kind::kernel && row.device.kernel_ns != 0 &&
      (row.device.cost.flops().has_value() || row.kind == Row::Kind::hidden) &&
      2 * row.device.counted_ns < row.device.summed_ns;
  return lacks_counts ? Cell{} : ratio_cell(amount(row.device.cost), row.device.total_ns, 1);
}

// Its own items, or else those of its step: a layer's time for each token.
inline Cell per_item_cell(const TableRow& row) {
  const bool is_on_device = row.has_device_time && row.kind != Row::Kind::step;
  if (row.device.lacks_rate && row.kind != Row::Kind::step) return {};
  const std::uint64_t ns =
      is_on_device ? row.device_total_ns : larger(row.total_ns, row.device_total_ns);
  return mean_cell(ns, (row.items.has_value() ? row.items : row.step_items).value());
}

inline Cell kernel_cell(const TableRow& row) {
  return text_cell(row.kernels_vary ? concat({row.kernel, " +"}) : row.kernel);
}

inline Cell barrier_cell(const TableRow& row) {
  const std::uint64_t ns = row.total_sums[Figure::barrier_ticks];
  return ns == 0 ? Cell{} : ratio_cell(ns, row.total_ns, 100);
}

inline Cell cycles_cell(const TableRow& row) {
  if (row.cycles_per_ns <= 0 || !row.has_times || row.calls == 0) return {};
  return {rounded(row.cycles_per_ns * share_of(row.finished_ns, row.calls))};
}

// It would be too high for a row that lacks some of its MACs.
inline Cell cycles_per_mac_cell(const TableRow& row) {
  if (row.cycles_per_ns <= 0 || row.lacks_arithmetic) return {};
  return ratio_cell(row.total_ns - row.unfinished_ns, row.cost.macs, row.cycles_per_ns);
}

// What a reader needs to know of a row's figures. Tables show the sign after its name.
struct Mark {
  RowFlag applies;
  const char* sign;
  const char* meaning;
};

constexpr Mark row_marks[] = {
    {&TableRow::is_open, "(open)", "a call had not ended. Only its finished children are counted."},
    {&TableRow::is_near_overhead, "*",
     "The profiler's own cost is a tenth or more of this row's time."},
    {&TableRow::is_near_pair_cost, "^",
     "Events are a tenth or more of this row's GPU time. Record with "
     "LAYERPROF_CUDA_TIMING=kernels for the kernels' own times."},
    {&TableRow::is_near_resolution, "~",
     "A call takes under ten steps of the clock. Trust only its mean over many calls."}};

inline Cell notes_cell(const TableRow& row) {
  String text;
  const auto add = [&text](bool applies, const char* sentence) {
    if (applies) text += concat({text.empty() ? "" : " ", sentence});
  };
  for (const Mark& mark : row_marks) add(row.*mark.applies, mark.meaning);
  add(row.beats_roof, "It beats its roof, so the roof is wrong for it.");
  add(row.lacks_params && row.cost.params.has_value(), "It has at least these parameters.");
  add(!row.notes.empty(), row.notes.c_str());
  return text_cell(text);
}

inline bool has_device_mean(const TableRow& row) noexcept {
  return (row.device_calls != 0 && !row.device.lacks_rate) || row.device_mean_ns != 0;
}

inline List<Column> all_columns() {
  using R = const TableRow&;
  // clang-format off
  return {
    {"name", "Layer", Unit::text, [](R row) { return text_cell(row.name); }},
    {"path", "Path", Unit::text, [](R row) { return text_cell(row.path); }},
    {"depth", "Depth", Unit::integer, [](R row) { return Cell{row.depth}; }},
    {"thread", "Thread", Unit::text, [](R row) { return text_cell(row.thread); }},
    {"op", "Op", Unit::text, [](R row) { return text_cell(row.op); }},
    {"kernel", "Kernel", Unit::text, kernel_cell},
    {"attributes", "Attributes", Unit::text, [](R row) { return text_cell(row.attributes); }},
    {"inputs", "Inputs", Unit::text, [](R row) { return shapes_cell(row, row.inputs_text); }},
    {"output", "Output", Unit::text, output_cell},
    {"calls", "Calls", Unit::integer,
     [](R row) {
       const std::uint64_t calls = shown_calls(row);
       return cell_if(calls != 0 || row.is_open, calls);
     }},

    {"outermost_calls", "Outermost", Unit::integer,
     [](R row) { return cell_if(row.has_times, row.outermost_calls); }},
    {"start", "Start", Unit::ns, time_cell<&Row::start_ns, &TableRow::has_start>},
    {"total", "Total", Unit::ns, time_cell<&Row::total_ns, &TableRow::has_total>},
    {"total_percent", "%", Unit::percent, time_share_cell<&Row::total_ns, &TableRow::has_total>},
    {"total_bar", "", Unit::bar, time_share_cell<&Row::total_ns, &TableRow::has_total>},
    {"self", "Self", Unit::ns, time_cell<&Row::self_ns, &TableRow::has_self>},
    {"self_percent", "Self %", Unit::percent, time_share_cell<&Row::self_ns, &TableRow::has_self>},
    {"self_bar", "", Unit::bar, time_share_cell<&Row::self_ns, &TableRow::has_self>},
    {"cumulative_percent", "Cum %", Unit::percent, [](R row) {
      return row.has_self ? ratio_cell(row.cumulative_self_ns, row.whole.total_ns, 100) : Cell{};
    }},
    {"mean", "Mean", Unit::ns, time_cell<&Row::mean_ns, &TableRow::has_times>},
    {"min", "Min", Unit::ns, time_cell<&Row::min_ns, &TableRow::has_extremes>},
    {"max", "Max", Unit::ns, time_cell<&Row::max_ns, &TableRow::has_extremes>},
    {"stddev", "Std dev", Unit::ns,
     time_cell<&Row::stddev_ns, &TableRow::has_stddev>},
    {"p50", "p50", Unit::ns, time_cell<&Row::p50_ns, &TableRow::has_median>},
    {"p90", "p90", Unit::ns, time_cell<&Row::p90_ns, &TableRow::has_percentiles>},
    {"p99", "p99", Unit::ns, time_cell<&Row::p99_ns, &TableRow::has_percentiles>},
    {"first", "First", Unit::ns, time_cell<&Row::first_ns, &TableRow::has_first>},
    {"per_step", "Per step", Unit::ns,
     [](R row) { return mean_cell(row.total_ns, row.has_total ? row.steps : 0); }},

    {"deadline", "Deadline", Unit::ns,
     [](R row) { return cell_if(row.deadline_ns != 0, row.deadline_ns); }},
    {"missed", "Missed", Unit::integer,
     [](R row) { return cell_if(row.deadline_ns != 0, row.missed_deadlines); }},
    {"concurrent", "Concurrent", Unit::ns,
     [](R row) { return cell_if(row.concurrent_ns != 0, row.concurrent_ns); }},
    {"thread_sum", "Thread sum", Unit::ns,
     [](R row) { return cell_if(row.thread_sum_ns != 0, row.thread_sum_ns); }},
    {"threads", "Threads", Unit::rate,
     [](R row) { return row.threads > 0 ? Cell{{}, row.threads} : Cell{}; }},
    {"imbalance_percent", "Imbalance %", Unit::percent,
     [](R row) { return row.threads > 1 ? Cell{{}, 100 * row.imbalance} : Cell{}; }},

    {"device_calls", "GPU calls", Unit::integer,
     [](R row) { return cell_if(row.device_calls != 0, row.device_calls); }},
    {"device_total", "GPU total", Unit::ns, device_total_cell},
    {"device_percent", "GPU %", Unit::percent, device_share_cell<device_total_cell>},
    {"device_bar", "", Unit::bar, device_share_cell<device_total_cell>},
    {"device_self", "GPU self", Unit::ns, device_self_cell},
    {"device_self_percent", "GPU self %", Unit::percent, device_share_cell<device_self_cell>},
    {"device_mean", "GPU mean", Unit::ns,
     [](R row) { return cell_if(has_device_mean(row), row.device_mean_ns); }},
    {"device_p99", "GPU p99", Unit::ns, time_cell<&Row::device_p99_ns, &TableRow::has_device_p99>},
    {"warp_total", "Warp total", Unit::ns,
     [](R row) { return cell_if(row.warp_calls != 0, row.warp_total_ns); }},
    {"warp_mean", "Warp mean", Unit::ns,
     [](R row) { return mean_cell(row.warp_total_ns, row.warp_calls); }},
    {"warp_percent", "Warp %", Unit::percent, [](R row) {
      if (row.warp_calls == 0) return Cell{};
      return ratio_cell(row.warp_total_ns, row.whole.warp_ns, 100);
    }},

    {"params", "Params", Unit::quantity, [](R row) { return Cell{row.cost.params}; }},
    {"params_percent", "Params %", Unit::percent,
     [](R row) { return ratio_cell(row.cost.params, row.whole.cost.params, 100); }},
    {"macs", "MACs", Unit::quantity, [](R row) { return Cell{row.cost.macs}; }},
    {"macs_per_call", "MACs/call", Unit::quantity,
     [](R row) {
       const bool has_pairs = row.has_times && row.device.kernel_ns == 0;
       return mean_cell(row.cost.macs, has_pairs ? row.calls : row.calls + row.device_calls);
     }},
    {"macs_percent", "MACs %", Unit::percent,
     [](R row) { return ratio_cell(row.cost.macs, row.whole.cost.macs, 100); }},
    {"flops", "FLOPs", Unit::quantity, [](R row) { return Cell{row.cost.flops()}; }},
    {"flops_percent", "FLOPs %", Unit::percent,
     [](R row) { return ratio_cell(row.cost.flops(), row.whole.cost.flops(), 100); }},
    {"bytes", "Bytes", Unit::quantity, [](R row) { return Cell{row.cost.bytes}; }},
    {"gflop_per_s", "GFLOP/s", Unit::rate,
     [](R row) { return rate_cell(row, [](const Cost& cost) { return cost.flops(); }); }},
    {"gb_per_s", "GB/s", Unit::rate,
     [](R row) { return rate_cell(row, [](const Cost& cost) { return cost.bytes; }); }},
    {"intensity", "FLOP/B", Unit::rate,
     [](R row) { return ratio_cell(row.cost.flops(), row.cost.bytes, 1); }},
    {"bound", "Bound", Unit::text, [](R row) { return text_cell(name_of(row.bound)); }},
    {"roof_percent", "Roof %", Unit::percent,
     [](R row) { return has_roof(row) ? Cell{{}, 100 * row.roof_share} : Cell{}; }},
    {"headroom", "Headroom", Unit::ns,
     [](R row) { return cell_if(has_bound(row) && !row.beats_roof, row.headroom_ns); }},
    {"items", "Items", Unit::quantity, [](R row) { return Cell{row.items}; }},
    {"items_per_s", "Items/s", Unit::rate, [](R row) {
      if (row.device_calls != 0) return ratio_cell(row.items, row.device_total_ns, 1e9);
      const bool has_own_time = row.has_times && row.calls == row.outermost_calls;
      return ratio_cell(row.items, has_own_time ? row.finished_ns : row.total_ns, 1e9);
    }},

    pool_column<&Row::Memory::allocated_bytes>("allocated", "alloc", Unit::bytes),
    pool_column<&Row::Memory::freed_bytes>("freed", "freed", Unit::bytes),
    pool_column<&Row::Memory::self_allocated_bytes>("self_allocated", "self alloc", Unit::bytes),
    pool_column<&Row::Memory::self_freed_bytes>("self_freed", "self freed", Unit::bytes),
    pool_column<&Row::Memory::allocations>("allocations", "allocs", Unit::integer),
    pool_column<&Row::Memory::peak_bytes>("peak", "peak", Unit::bytes),

    {"source", "Source", Unit::text, [](R row) {
      return text_cell(row.file.empty() ? "" : concat({row.file, ':', integer_text(row.line)}));
    }},

    // Later columns go at the end, where they move none in CSV.
    {"per_item", "Per item", Unit::ns, per_item_cell},
    {"off_cpu", "Off CPU", Unit::ns, [](R row) { return Cell{row.off_cpu_ns}; }},
    {"roof", "Roof", Unit::text, [](R row) { return text_cell(row.roof); }},
    {"notes", "Notes", Unit::text, notes_cell},
    {"barrier_percent", "Barrier %", Unit::percent, barrier_cell},
    {"cycles_per_call", "Cycles/call", Unit::quantity, cycles_cell},
    {"cycles_per_mac", "Cycles/MAC", Unit::rate, cycles_per_mac_cell},
    {"type", "Type", Unit::text, [](R row) { return text_cell(row.type); }},
  };
  // clang-format on
}

inline String csv_key(const Column& column) {
  return concat({column.key, column.unit == Unit::ns      ? "_ns"
                             : column.unit == Unit::bytes ? "_bytes"
                                                          : ""});
}

// Finds a column by its key or its CSV heading. Null if there is none.
inline const Column* find_column(const List<Column>& columns, Text key) {
  for (const Column& column : columns) {
    if (is_word(key, column.key) || is_word(key, csv_key(column).c_str())) return &column;
  }
  return nullptr;
}

LAYERPROF_COLD_END
