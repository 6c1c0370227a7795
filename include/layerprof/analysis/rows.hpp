// rows(): a profile's table as data.
#pragma once

#include "layerprof/analysis/listing.hpp"
#include "layerprof/analysis/views.hpp"

LAYERPROF_COLD_BEGIN

// Fold::automatic folds a text or Markdown table that has more rows than this.
constexpr std::size_t rows_on_a_screen = 40;

inline Whole whole_of(const Forest& forest, Roots which) {
  const InclusiveFigures sum = sum_of_roots(forest, which);
  return {sum.total_ns, sum.cost, sum.device.summed_ns, sum.device.warp_ns, sum.beside_ns};
}

inline Forest view_of(const Forest& tree, const ProfileData& profile, const TableOptions& options,
                      bool fold) {
  switch (options.view) {
    case View::flat: return flat_by_name(tree, options, fold);
    case View::op: return flat_by_op(tree, options);
    case View::events: return forest_of_calls(profile);
    case View::prefix: return grouped_by_prefix(fold ? folded(tree, options) : tree, options);
    default: return fold ? folded(tree, options) : tree;
  }
}

// The options must be valid, and the profile already narrowed to any step that they pick.
inline List<TableRow> rows_of(const Forest& tree, const ProfileData& profile,
                              const TableOptions& options) {
  const auto list = [&](bool fold) {
    Forest view = view_of(tree, profile, options, fold);
    const Roots main_roots = is_nested(options.view) ? Roots::main : Roots::all;
    const Whole whole = whole_of(options.view == View::events ? view : tree, main_roots);
    return Lister(std::move(view), profile, options, whole, whole_of(tree, Roots::apart)).list();
  };
  List<TableRow> rows = list(options.fold == Fold::on);
  bool has_indices = false;
  for (const TableRow& row : rows) has_indices |= row.has_index;
  const bool can_fold =
      has_indices && options.fold == Fold::automatic && options.view != View::events;
  if (can_fold && rows.size() > rows_on_a_screen) return list(true);
  return rows;
}

inline std::vector<Row> public_rows(List<TableRow> rows) {
  std::vector<Row> result;
  result.reserve(rows.size());
  for (TableRow& row : rows) result.push_back(std::move(row));
  return result;
}

LAYERPROF_COLD_END
