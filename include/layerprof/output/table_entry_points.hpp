// Defines what api/table.hpp and model/summary_table.hpp declare, and the session that prints.
#pragma once

#include "layerprof/output/session.hpp"
#include "layerprof/output/summary_table.hpp"

LAYERPROF_PUSH_COLD
LAYERPROF_NAMESPACE_BEGIN

LAYERPROF_DEFINITION std::vector<Row> rows(const Profile& profile, TableOptions options) {
  const auto hidden = detail::own_work();
  if (!detail::problem_with(options).empty()) return {};
  if (options.fold == Fold::automatic) options.fold = Fold::off;
  const detail::ProfileData& whole = detail::ProfileAccess::data(profile);
  const bool is_one_step = detail::trimmed(detail::text_of(options.step)).size != 0;
  const detail::OneStep step =
      is_one_step ? detail::one_step(whole, options.step) : detail::OneStep{};
  const detail::ProfileData& data = is_one_step ? step.profile : whole;
  return detail::public_rows(detail::rows_of(detail::build_tree(data, options), data, options));
}

LAYERPROF_DEFINITION std::vector<Row> rows(const Profile& profile, View view) {
  return rows(profile, TableOptions{view});
}

LAYERPROF_DEFINITION std::vector<DeviceRow> device_rows(const Profile& profile) {
  const auto hidden = detail::own_work();
  const detail::ProfileData& data = detail::ProfileAccess::data(profile);
  std::vector<DeviceRow> result;
  for (const detail::DeviceData& device : data.devices) {
    if (device.scopes != 0) result.push_back(detail::row_of(device, data));
  }
  return result;
}

LAYERPROF_DEFINITION std::string detail::styled_table(const Profile& profile,
                                                      const TableOptions& options) {
  const auto hidden = own_work();
  return table_of(ProfileAccess::data(profile), options);
}

LAYERPROF_DEFINITION std::string table(const Profile& profile, TableOptions options) {
  options.color = false;
  return detail::styled_table(profile, options);
}

LAYERPROF_DEFINITION void print(const Profile& profile, const TableOptions& options) {
  detail::print_to(stdout, profile, options);
}

LAYERPROF_DEFINITION std::vector<Finding> advise(const Profile& profile) {
  const auto hidden = detail::own_work();
  const detail::List<Finding> findings = detail::findings_of(detail::ProfileAccess::data(profile));
  return {findings.begin(), findings.end()};
}

LAYERPROF_DEFINITION std::vector<MissedStep> missed_steps(const Profile& profile) {
  const auto hidden = detail::own_work();
  const detail::List<MissedStep> steps =
      detail::missed_steps_of(detail::ProfileAccess::data(profile));
  return {steps.begin(), steps.end()};
}

LAYERPROF_DEFINITION std::vector<Row> detail::summary_rows(const SummaryView& summary) {
  const auto hidden = own_work();
  return public_rows(rows_of(summary));
}

LAYERPROF_DEFINITION std::string detail::summary_table(const SummaryView& summary,
                                                       const TableOptions& options) {
  const auto hidden = own_work();
  return table_of(summary, options);
}

LAYERPROF_DEFINITION void detail::print_summary(const SummaryView& summary,
                                                const TableOptions& options) {
  print_as_fits(stdout, options,
                [&](const TableOptions& fitting) { return table_of(summary, fitting); });
}

LAYERPROF_DEFINITION bool detail::begin_printing_session(const SessionOptions& options,
                                                         MeasurePeaks measure) noexcept {
  return ModuleSession::begin(options, {measure, problem_with, print_to, table});
}

LAYERPROF_NAMESPACE_END
LAYERPROF_POP_COLD
