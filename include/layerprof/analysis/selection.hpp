// How every view sorts its rows, filters them, and accounts for those that it hides.
#pragma once

#include "layerprof/analysis/column_choice.hpp"

LAYERPROF_COLD_BEGIN

// Empty cells come last in either direction.
inline bool sorts_before(const Cell& a, const Cell& b, bool is_ascending) noexcept {
  if (a.is_empty() || b.is_empty()) return !a.is_empty();
  const Cell& low = is_ascending ? a : b;
  const Cell& high = is_ascending ? b : a;
  if (low.count != high.count) return low.count.value() < high.count.value();
  return low.ratio < high.ratio || low.text < high.text;
}

inline bool matches_any(const List<String>& globs, const std::string& name) {
  bool matches = false;
  for (const std::string& glob : globs) matches |= matches_glob(text_of(glob), text_of(name));
  return matches;
}

inline bool is_large_enough(const TableRow& row, const TableOptions& options) noexcept {
  const bool goes_by_self = is_flat(options.view);
  const auto reaches = [&options](std::uint64_t ns, std::uint64_t whole_ns) {
    return !(static_cast<double>(ns) * 100 < options.min_percent * static_cast<double>(whole_ns));
  };
  return (options.view != View::kernels &&
          reaches(goes_by_self ? row.self_ns : row.total_ns, row.whole.total_ns)) ||
         (row.has_device_time &&
          reaches(goes_by_self ? row.device_self_ns : row.device_total_ns, row.whole.device_ns));
}

inline Whole whole_of(const InclusiveFigures& sum, bool by_device) noexcept {
  return {sum.total_ns,       sum.cost,      sum.device.summed_ns,
          sum.device.warp_ns, sum.beside_ns, by_device};
}

// For a row that has the sums of so many hidden ones.
inline void finish_hidden_row(TableRow& sum, std::uint64_t hidden) {
  sum.name = concat({'(', counted(hidden, "row"), " hidden)"});
  sum.kind = Row::Kind::hidden;
  sum.self_ns = sum.total_ns + sum.beside_ns;
  sum.device_total_ns = sum.device_self_ns;
}

inline void add_up_self_times(List<TableRow>& rows) noexcept {
  std::uint64_t cumulative_ns[2] = {};
  for (TableRow& row : rows)
    row.cumulative_self_ns = cumulative_ns[row.is_apart ? 1 : 0] += row.self_ns;
}

LAYERPROF_COLD_END
