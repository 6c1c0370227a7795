// Finding, and what the rules that make them work from.
#pragma once

#include <vector>

#include "layerprof/analysis/table_row.hpp"
#include "layerprof/analysis/tree.hpp"
#include "layerprof/base/settings.hpp"

LAYERPROF_COLD_BEGIN

// One row that a rule has picked.
struct Suspect {
  String path;
  std::uint64_t at_stake_ns;
  String evidence;
};

struct Rule {
  const char* name;
  const char* message;
  const char* suggestion;
  double least_share = 0.05;  // of all the time, that its suspects must have at stake
  bool is_warning = true;
};

// A profile's tree, with a row for each group, and the findings so far.
struct Diagnosis {
  explicit Diagnosis(const ProfileData& data) : profile(data), tree(build_tree(data, {})), rows(1) {
    rows.reserve(tree.size());
    const InclusiveFigures all = sum_of_roots(tree, Roots::working);
    whole_ns = larger(all.total_ns, all.device.total_ns);
    has_device_time = all.device.is_measured();
    for (std::uint32_t id = 1; id < tree.size(); ++id) {
      TableRow& row = rows.push_back(row_of(tree[id], tree[id], profile.clock));
      row.path = tree[id].parent == top_group ? row.name
                                              : concat({rows[tree[id].parent].path, '/', row.name});
      row.whole = {all.total_ns, all.cost};
      fill_roofline(row, profile);
    }
  }

  // pick(row, group, suspects) adds the row to them if it is one.
  template <class Pick>
  void try_rule(const Rule& rule, Pick pick) {
    List<Suspect> suspects;
    for (std::uint32_t id = 1; id < tree.size(); ++id) pick(rows[id], tree[id], suspects);
    report(rule, std::move(suspects));
  }

  void report(const Rule& rule, List<Suspect> suspects) {
    constexpr std::size_t most_told = 3;
    stable_sort(suspects,
                [](const Suspect& a, const Suspect& b) { return a.at_stake_ns > b.at_stake_ns; });
    Finding finding{rule.is_warning, rule.message, rule.name, {}, {}, 0, rule.suggestion};
    for (const Suspect& suspect : suspects) {
      finding.at_stake_ns += suspect.at_stake_ns;
      finding.rows.push_back(suspect.path);
      if (finding.rows.size() > most_told) continue;
      finding.evidence += concat(
          {finding.evidence.empty() ? "" : "\n", short_path(suspect.path), ": ", suspect.evidence});
    }
    if (suspects.size() > most_told)
      finding.evidence += concat({"\nand ", counted(suspects.size() - most_told, "more row")});
    if (!suspects.empty() && share_of_all(finding.at_stake_ns) >= rule.least_share)
      findings.push_back(std::move(finding));
  }

  double share_of_all(std::uint64_t ns) const noexcept {
    return whole_ns == 0 ? 0 : static_cast<double>(ns) / static_cast<double>(whole_ns);
  }

  const ProfileData& profile;
  const Forest tree;
  List<TableRow> rows;
  std::uint64_t whole_ns = 0;
  bool has_device_time = false;
  List<Finding> findings;
};

using Suspects = List<Suspect>;

// The row's total time on a device if it has any, and otherwise on the host.
inline std::uint64_t working_ns(const Row& row) noexcept {
  return row.has_device_time ? row.device_total_ns : row.total_ns;
}

inline bool is_timed_step(const TableRow& row, const Group& group) noexcept {
  return row.kind == Row::Kind::step && row.has_times && !group.is_async;
}

LAYERPROF_COLD_END
