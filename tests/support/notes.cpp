#include "support/fixture.hpp"

#include <layerprof/output/report/report.hpp>
#include <nlohmann/json.hpp>

#include <cctype>
#include <sstream>
#include <utility>

namespace test {
namespace {

std::string squeezed(const std::string& text) {
  std::istringstream stream(text);
  std::string words;
  for (std::string word; stream >> word;) words += (words.empty() ? "" : " ") + word;
  return words;
}

// Whether the word or number that ends just before `at` goes on there.
bool is_joined(const std::string& text, std::size_t at) {
  const auto letter = [&](std::size_t i) { return i < text.size() ? text[i] & 0xFF : ' '; };
  const auto is_in_word = [&](std::size_t i) {
    const bool is_in_number = std::isdigit(letter(i - 1)) != 0 && std::isdigit(letter(i + 1)) != 0;
    return std::isalnum(letter(i)) != 0 || letter(i) == '_' ||
           ((letter(i) == '.' || letter(i) == ',') && is_in_number);
  };
  return is_in_word(at - 1) && is_in_word(at);
}

bool has_in_order(const std::string& text, const Terms& terms) {
  std::size_t at = 0;
  for (const std::string& term : terms) {
    at = text.find(term, at);
    while (at != std::string::npos && (is_joined(text, at) || is_joined(text, at + term.size())))
      at = text.find(term, at + 1);
    if (at == std::string::npos) return false;
    at += term.size();
  }
  return true;
}

}  // namespace

Notes notes_of(const lp::Profile& profile, const TableOptions& options) {
  const lp::detail::ProfileData& whole = lp::detail::ProfileAccess::data(profile);
  const lp::detail::OneStep step =
      options.step.empty() ? lp::detail::OneStep{} : lp::detail::one_step(whole, options.step);
  REQUIRE_MESSAGE(step.problem.empty(), std::string(step.problem));
  const lp::detail::Report report =
      lp::detail::report_of(options.step.empty() ? whole : step.profile, options, step.title);
  Notes notes;
  for (const lp::detail::Note& note : report.headlines) {
    if (!report.rows.empty()) notes.push_back({note.rule, note.text});
  }
  for (const lp::detail::Note& note : report.notes) notes.push_back({note.rule, note.text});

  const std::string table = squeezed(lp::table(profile, options));
  for (const Note& note : notes)
    CHECK_MESSAGE(table.find(squeezed(note.text)) != std::string::npos, note.text, " in ", table);
  return notes;
}

Notes notes_now(const TableOptions& options) { return notes_of(lp::snapshot(), options); }

Notes notes_in_page(const std::string& html) {
  Notes notes;
  bool has_tree = false;  // the first is the whole run's, and one follows for each kind of step
  for (const std::string& line : lines_of(html)) {
    const nlohmann::json part =
        nlohmann::json::parse(line.substr(std::min(line.find("{\""), line.size())), nullptr, false);
    if (!part.is_object()) continue;
    const bool is_tree = part.value("title", "") == "Tree";
    if (is_tree ? std::exchange(has_tree, true) : !part.contains("headlines")) continue;
    for (const auto& note : part.at(part.contains("headlines") ? "headlines" : "notes"))
      notes.push_back({note.at("rule"), note.at("text")});
    for (const auto& finding : part.value("findings", nlohmann::json::array())) {
      std::string text = finding.at("message");
      for (const auto& evidence : finding.at("evidence"))
        text +=
            '\n' + evidence.at("name").get<std::string>() + evidence.at("rest").get<std::string>();
      notes.push_back(
          {finding.at("rule"), text + '\n' + finding.at("suggestion").get<std::string>()});
    }
  }
  REQUIRE(!notes.empty());
  return notes;
}

std::string text_of(const Notes& notes, const std::string& rule) {
  CHECK_MESSAGE(library_can_say('|' + rule + '|'), "there is no rule ", rule);
  std::string text;
  for (const Note& note : notes) text += note.rule == rule ? note.text + '\n' : "";
  return text;
}

bool has_note(const Notes& notes, const std::string& rule) { return !text_of(notes, rule).empty(); }

std::string incidents_in(const Notes& notes) {
  std::string counts;
  for (std::size_t kind = 0; kind < lp::detail::incident_kinds; ++kind) {
    const std::string rule = key_of(static_cast<lp::detail::Incident>(kind));
    for (const Note& note : notes) {
      if (note.rule == rule)
        counts += (counts.empty() ? "" : " ") + rule + '=' + first_number_in(note.text);
    }
  }
  return counts;
}

std::string paths_apart(const lp::Profile& profile) {
  Rows apart;
  for (const auto& row :
       lp::detail::report_of(lp::detail::ProfileAccess::data(profile), {}, {}).rows) {
    if (row.is_apart) apart.push_back(row);
  }
  return paths_of(apart);
}

std::string first_number_in(const std::string& text) {
  const std::size_t begin = std::min(text.find_first_of("0123456789"), text.size());
  std::size_t end = begin + 1;
  while (is_joined(text, end)) ++end;
  return text.substr(begin, end - begin);
}

bool has_terms(const std::string& text, const Terms& terms) {
  std::string paragraph;
  for (const std::string& line : lines_of(text)) {
    if (line.empty() || line[0] != ' ') paragraph.clear();
    paragraph += ' ' + squeezed(line);
    if (has_in_order(paragraph, terms)) return true;
  }
  return false;
}

std::string unless_has(const std::string& text, const Terms& terms) {
  return has_terms(text, terms) ? "" : "not in:\n" + text;
}

std::string unless_noted(const Notes& notes, Terms rule_and_terms) {
  const std::string text = text_of(notes, rule_and_terms.at(0));
  rule_and_terms.erase(rule_and_terms.begin());
  if (has_terms(text, rule_and_terms)) return "";
  std::string all = "not among:\n";
  for (const Note& note : notes) all += note.rule + ": " + note.text + '\n';
  return all;
}

}  // namespace test
