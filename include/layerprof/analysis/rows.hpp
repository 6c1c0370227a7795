// rows(): a profile's table as data.
#pragma once

#include "layerprof/analysis/listing.hpp"
#include "layerprof/analysis/views.hpp"
#include "layerprof/hosted/own_work.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Past this, a table that is meant for reading is folded.
constexpr std::size_t rows_on_a_screen = 40;

LAYERPROF_LAZY
Whole whole_of(const Forest& forest, Roots which) {
  const InclusiveFigures sum = sum_of_roots(forest, which);
  return {sum.total_ns, sum.cost, sum.device.summed_ns, sum.device.warp_ns, sum.beside_ns};
}

LAYERPROF_LAZY
Forest view_of(const Forest& tree, const ProfileData& profile, const TableOptions& options,
               bool fold) {
  switch (options.view) {
    case View::flat: return flat_by_name(tree, options, fold);
    case View::op: return flat_by_op(tree, options);
    case View::events: return forest_of_calls(profile);
    case View::prefix: return grouped_by_prefix(fold ? folded(tree, options) : tree, options);
    default: return fold ? folded(tree, options) : tree;
  }
}

// The options must be valid, and any step already picked.
LAYERPROF_LAZY
List<Line> lines_of(const Forest& tree, const ProfileData& profile, const TableOptions& options) {
  const auto list = [&](bool fold) {
    Forest view = view_of(tree, profile, options, fold);
    const Roots main_roots = is_nested(options.view) ? Roots::main : Roots::all;
    const Whole whole = whole_of(options.view == View::events ? view : tree, main_roots);
    return Lister<Lazy>(std::move(view), profile, options, whole, whole_of(tree, Roots::apart))
        .list();
  };
  List<Line> lines = list(options.fold == Fold::on);
  bool has_indices = false;
  for (const Line& line : lines) has_indices |= line.row.has_index;
  const bool can_fold =
      has_indices && options.fold == Fold::automatic && options.view != View::events;
  if (can_fold && lines.size() > rows_on_a_screen) return list(true);
  return lines;
}

}  // namespace detail

// Fold::automatic does not fold here. Options that are not valid, or a step that the trace does not
// hold, give no rows; table() says why.
LAYERPROF_LAZY
std::vector<Row> rows(const Profile& profile, TableOptions options) {
  const auto hidden = detail::own_work();
  if (!detail::problem_with(options).empty()) return {};
  if (options.fold == Fold::automatic) options.fold = Fold::off;
  const detail::ProfileData& whole = detail::ProfileAccess::data(profile);
  const bool is_one_step = detail::trimmed(detail::text_of(options.step)).size != 0;
  const detail::OneStep step =
      is_one_step ? detail::one_step(whole, options.step) : detail::OneStep{};
  const detail::ProfileData& data = is_one_step ? step.profile : whole;

  std::vector<Row> result;
  for (detail::Line& line : detail::lines_of(detail::build_tree(data, options), data, options)) {
    result.push_back(std::move(line.row));
  }
  return result;
}

LAYERPROF_LAZY
std::vector<Row> rows(const Profile& profile, View view = View::tree) {
  return rows(profile, TableOptions{view});
}

// The GPUs that were timed, in order of index.
LAYERPROF_LAZY
std::vector<DeviceRow> device_rows(const Profile& profile) {
  const auto hidden = detail::own_work();
  const detail::ProfileData& data = detail::ProfileAccess::data(profile);
  std::vector<DeviceRow> result;
  for (const detail::DeviceData& device : data.devices) {
    if (device.scopes != 0) result.push_back(detail::row_of(device, data));
  }
  return result;
}

LAYERPROF_NAMESPACE_END
