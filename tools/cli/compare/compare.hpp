// Compares runs of two builds: exactly on counts, and statistically on time.
#pragma once

#include <vector>

#include "compare/measures.hpp"
#include "compare/significance.hpp"

namespace cli {

struct CompareOptions {
  double threshold_percent = 10;  // a smaller change of time is no change
  double min_percent = 1;         // of the time; a smaller row is not judged on it
};

// `same` is a measured change under the threshold.
enum class Verdict { same, slower, faster, too_small, rerouted, added, gone };

// How sure it is that a layer is slower or faster. docs/command.md has the tests.
enum class Evidence { unsure, likely, sure, exact };

// What became of a row, or of a sum of rows.
struct Change {
  double usual_ns(std::size_t side) const {
    return ns[side].empty() ? 0 : quantile(ns[side], 0.25);
  }
  double added_ns() const { return usual_ns(1) - usual_ns(0); }
  double ratio() const { return usual_ns(1) / usual_ns(0); }
  bool is_in_both() const { return !ns[0].empty() && !ns[1].empty(); }
  bool has_grown() const {
    return std::any_of(counts.begin(), counts.end(), [](double change) { return change > 0; });
  }
  bool has_other_kernel() const { return is_in_both() && kernels[0] != kernels[1]; }
  bool is_surely(Verdict which) const { return verdict == which && evidence >= Evidence::sure; }
  bool is_regression() const { return is_surely(Verdict::slower) || has_grown(); }

  Measures::Kind kind = Measures::Kind::row;
  std::string label;
  std::string kernels[2];
  std::size_t rows = 1;
  bool is_on_device = false;
  Sample ns[2];                       // in each run of each side that has it
  Statistic statistic = by_quartile;  // of those
  bool is_outermost = false;
  Verdict verdict = Verdict::same;
  Evidence evidence = Evidence::unsure;
  std::array<double, count_kinds> counts{};  // by how much each has changed
  bool is_news = false;                      // it has changed, and no sum of rows says so for it
};

struct Comparison {
  ExitStatus status = exit_pass;
  std::vector<Change> changes;  // in the order of the table
  std::size_t runs[2] = {};
  double threshold_percent = 0;
  double unmatched_share = 0;  // of the time, in rows that only one side has
  bool is_exact = false;
  bool is_disturbed = false;                  // the new runs, more than the base's
  std::array<std::string, 2> descriptions{};  // of each side: its files, and how it was built

  bool is_mostly_unmatched() const { return unmatched_share > 0.5; }
};

Comparison compare(const std::vector<Run>& base, const std::vector<Run>& changed,
                   const CompareOptions& options);

std::string conclusion_of(const Comparison& comparison);
std::string rest_text(const Comparison& comparison);  // counts the rows that are no news
std::string method_of(const Comparison& comparison);  // which statistic, of how many runs

const char* word_for(Verdict verdict);
const char* word_for(Statistic statistic);
const char* evidence_text(const Change& change);  // empty unless it is slower or faster
std::string percent_change_text(double ratio);    // "+20.0 %"
std::string count_change_text(double change);     // "+1.20 k", or nothing for 0

// The conclusion, and a table of what is news.
std::string comparison_text(const Comparison& comparison, bool is_markdown);

}  // namespace cli
