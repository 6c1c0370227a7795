// The parts of a page's data. page/types.d.ts describes each.
#pragma once

#include <layerprof/output/report/report.hpp>

#include "model/counts.hpp"
#include "traces/json.hpp"

namespace cli {

inline Json notes_json(const lp::Notes& notes) {
  Json json = Json::array();
  for (const lp::Note& note : notes) json.push_back({{"rule", note.rule}, {"text", note.text}});
  return json;
}

// The tables that `layerprof report` would print, and the way to a row in them.
class PageTables {
 public:
  // Either can be null.
  PageTables(const lp::ProfileData* profile, const CountedModel* model);

  const Json& json() const { return tables_; }
  const Json& selections_json() const { return selections_; }
  const lp::Notes& headlines() const { return headlines_; }

  // The labels of the outermost steps, the longest first.
  const std::vector<std::string>& step_labels() const { return step_labels_; }

  // The row with this path, in the first of the whole run's tables that has it. Null if there is
  // none.
  Json link_to(const std::string& path) const;

 private:
  void add_views(const lp::ProfileData& profile, const lp::Forest& tree);
  void add_view(const char* title, const lp::ProfileData& profile, const lp::Forest& tree,
                const layerprof::TableOptions& options);
  void add_functions(const lp::ProfileData& profile);
  void add_model(const CountedModel& model);
  void add_table(const char* title, Json table);

  Json tables_ = Json::array();
  Json selections_ = Json::array();
  std::map<std::string, Json> links_;  // by path
  lp::Notes headlines_;
  std::vector<std::string> step_labels_;
};

Json wall_json(const lp::ProfileData& profile);
Json steps_json(const lp::ProfileData& profile, const PageTables& tables);
Json pools_json(const lp::ProfileData& profile, const PageTables& tables);
Json misses_json(const lp::ProfileData& profile, const PageTables& tables);

}  // namespace cli
