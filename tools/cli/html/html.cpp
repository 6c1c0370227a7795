#include "html/html.hpp"

#include "html/html_data.hpp"
#include "page_text.hpp"
#include "report/advice.hpp"

namespace cli {
namespace {

// A line of evidence begins with its row's name, which can have been shortened.
Json evidence_json(const layerprof::Finding& finding, const PageTables& tables) {
  std::vector<std::string> lines;
  lp::for_each_part(lp::text_of(finding.evidence), '\n',
                    [&lines](lp::Text line) { lines.push_back(lp::string_of(line)); });
  Json json = Json::array();
  for (const std::string& line : lines) {
    const auto is_named = [&line](const std::string& path) {
      const std::string name = lp::short_path(path);
      return line.rfind(name + ": ", 0) == 0 || line.rfind(name + " (and ", 0) == 0;
    };
    auto path = std::find_if(finding.rows.begin(), finding.rows.end(), is_named);
    const std::string name =
        path == finding.rows.end() ? line.substr(0, line.find(": ")) : lp::short_path(*path);
    if (path == finding.rows.end() && finding.rows.size() == lines.size())
      path = finding.rows.begin() + (&line - lines.data());
    json.push_back({{"name", name},
                    {"rest", line.substr(name.size())},
                    {"link", path == finding.rows.end() ? Json() : tables.link_to(*path)}});
  }
  return json;
}

Json profile_json(const lp::ProfileData& profile, const PageTables& tables,
                  const std::string& title) {
  layerprof::TableOptions of_events;
  of_events.view = layerprof::View::events;  // whose warnings include what the trace dropped
  Json page{{"title", lp::printable(title)},
            {"headlines", notes_json(tables.headlines())},
            {"warnings", notes_json(lp::warnings_of(profile, of_events))},
            {"selections", tables.selections_json()},
            {"wall", wall_json(profile)},
            {"steps", steps_json(profile, tables)},
            {"pools", pools_json(profile, tables)},
            {"misses", misses_json(profile, tables)},
            {"isOwn", profile.producer.empty() && !lp::is_of_engine(profile)},
            {"environment", Json::array()},
            {"findings", Json::array()}};
  for (const lp::Fact& fact : lp::environment_of(profile))
    page["environment"].push_back({{"key", fact.key}, {"value", fact.value}});
  for (const layerprof::Finding& finding :
       lp::worth_printing(lp::advice_on(profile, rules_of_command()).findings)) {
    page["findings"].push_back({{"rule", finding.rule},
                                {"isWarning", finding.warning},
                                {"message", finding.message},
                                {"evidence", evidence_json(finding, tables)},
                                {"savingNs", finding.saving_ns},
                                {"suggestion", finding.suggestion}});
  }
  return page;
}

Json change_json(const Change& change) {
  Json counts = Json::array();
  for (const double count : change.counts) counts.push_back(count_change_text(count));
  const auto side_json = [&change](std::size_t side) {
    return Json{{"usualNs", change.usual_ns(side)}, {"runsNs", change.ns[side]}};
  };
  return {{"label", change.label},
          {"rows", change.rows},
          {"isOnDevice", change.is_on_device},
          {"isNews", change.is_news},
          {"isRegression", change.is_regression()},
          {"sides", Json::array({side_json(0), side_json(1)})},
          {"change", change.is_in_both() ? percent_change_text(change.ratio()) : ""},
          {"verdict", word_for(change.verdict)},
          {"evidence", evidence_text(change)},
          {"statistic", word_for(change.statistic)},
          {"kernels", change.has_other_kernel()
                          ? lp::printable(change.kernels[0] + " -> " + change.kernels[1])
                          : ""},
          {"counts", counts}};
}

// With no < in it, no name can end the script or begin a comment.
std::string line_of(const Json& json) {
  std::string data;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace))
    c == '<' ? data += "\\u003c" : data += c;
  return data + '\n';
}

std::string filled(std::string page, const std::string& data) {
  const std::string mark = "{{data}}";
  return page.replace(page.find(mark), mark.size(), data);
}

// Each table has a line, so that the page parses it only when it is shown.
std::string page_with(const Json& head, const PageTables& tables) {
  std::string data = line_of(head);
  for (const Json& table : tables.json()) data += line_of(table);
  return filled(profile_page_text, data);
}

}  // namespace

std::string html_page(const Profile& profile, const CountedModel* model, const std::string& title) {
  const PageTables tables(&data_of(profile), model);
  return page_with(profile_json(data_of(profile), tables, title), tables);
}

std::string html_page(const CountedModel& model, const std::string& title) {
  const PageTables tables(nullptr, &model);
  Json head = profile_json({}, tables, title);
  head["environment"] = Json::array();
  head["isModelAlone"] = true;
  return page_with(head, tables);
}

std::string html_page(const Comparison& comparison) {
  Json changes = Json::array();
  for (const Change& change : comparison.changes) {
    if (change.is_news || change.kind == Measures::Kind::row)
      changes.push_back(change_json(change));
  }
  const Json page{{"conclusion", conclusion_of(comparison)},
                  {"method", method_of(comparison)},
                  {"rest", rest_text(comparison)},
                  {"sides", comparison.descriptions},
                  {"changes", changes}};
  return filled(comparison_page_text, line_of(page));
}

}  // namespace cli
