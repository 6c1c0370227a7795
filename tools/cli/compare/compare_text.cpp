// A comparison, for a terminal or as Markdown.
#include <set>

#include "columns.hpp"
#include "compare/compare.hpp"

namespace cli {
namespace {

// Of the regressions that add the most time, the one that has slowed most is nearest to the cause.
const Change& worst_of(const std::vector<const Change*>& regressions) {
  double most_ns = 0;
  for (const Change* change : regressions) {
    if (change->verdict == Verdict::slower) most_ns = std::max(most_ns, change->added_ns());
  }
  const auto rank = [most_ns](const Change* change) {
    const bool is_major = change->verdict == Verdict::slower && change->added_ns() >= 0.6 * most_ns;
    const double most_grown = *std::max_element(change->counts.begin(), change->counts.end());
    return std::tuple(is_major, is_major ? change->ratio() : most_grown, change->label.size());
  };
  return **std::max_element(regressions.begin(), regressions.end(),
                            [&](const Change* a, const Change* b) { return rank(a) < rank(b); });
}

template <class IsWanted>
std::vector<const Change*> news_among(const Comparison& comparison, IsWanted is_wanted) {
  std::vector<const Change*> news;
  for (const Change& change : comparison.changes) {
    if (change.is_news && is_wanted(change)) news.push_back(&change);
  }
  return news;
}

// "+20.0 % on the GPU, 69.0 us a step"
std::string time_change_text(const Change& change) {
  return lp::sentence(
      "{}{}{}, {time} a step",
      {percent_change_text(change.ratio()), change.is_on_device ? " on the GPU" : "",
       change.statistic == by_mean ? " in the mean" : "", std::abs(change.added_ns())});
}

// "10 more MACs and 44 more bytes"
std::string grown_counts_text(const Change& change) {
  constexpr std::array<const char*, count_kinds> nouns{"MACs", "bytes", "parameters",
                                                       "allocated bytes", "bytes at its peak"};
  std::string text;
  for (std::size_t kind = 0; kind < count_kinds; ++kind) {
    if (change.counts[kind] > 0)
      text += (text.empty() ? "" : ", ") + count_change_text(change.counts[kind]).substr(1) +
              " more " + nouns[kind];
  }
  return text;
}

std::string regression_text(const Comparison& comparison) {
  const auto regressions =
      news_among(comparison, [](const Change& change) { return change.is_regression(); });
  const Change& worst = worst_of(regressions);
  return lp::sentence(
      regressions.size() == 1 ? "Regression in {}: {}."
                              : "Regression in {}: {}. It is the worst of {}.",
      {worst.label,
       worst.is_surely(Verdict::slower) ? time_change_text(worst) : grown_counts_text(worst),
       regressions.size()});
}

// Of a whole step if one has gained, and otherwise of the largest gain. Empty if there is none.
std::string gain_text(const Comparison& comparison) {
  const auto gains = news_among(
      comparison, [](const Change& change) { return change.verdict == Verdict::faster; });
  if (gains.empty()) return {};
  const auto rank = [](const Change* gain) {
    return std::tuple(gain->evidence != Evidence::unsure, gain->is_outermost, -gain->added_ns());
  };
  const Change& best =
      **std::max_element(gains.begin(), gains.end(),
                         [&](const Change* a, const Change* b) { return rank(a) < rank(b); });
  const char* verb = best.evidence == Evidence::unsure   ? "may be"
                     : best.evidence == Evidence::likely ? "is likely"
                                                         : "is";
  return lp::sentence("{} {} {rate} times as fast ({}).",
                      {best.label, verb, 1 / best.ratio(), time_change_text(best)});
}

std::string doubt_text(const Comparison& comparison) {
  if (comparison.is_mostly_unmatched())
    return lp::sentence(
        "{percent} of the time is in rows that only one side has, so it could not be compared.",
        {comparison.unmatched_share});
  const auto losses = news_among(
      comparison, [](const Change& change) { return change.verdict == Verdict::slower; });
  const char* why =
      std::min(comparison.runs[0], comparison.runs[1]) < 5
          ? "it takes five runs a side to tell that from noise"
      : comparison.is_disturbed
          ? "the new runs were interrupted more, as on a busy machine. Interleave the two sides"
          : "noise could explain that. Give more runs, interleaved";
  const Change& worst = worst_of(losses);
  return lp::sentence("{} looks slower ({}), though {}.",
                      {worst.label, time_change_text(worst), why});
}

// The statistic that the table's rows share, if they do.
std::optional<Statistic> common_statistic(const Comparison& comparison) {
  std::set<Statistic> statistics;
  for (const Change* change : news_among(comparison, [](const Change&) { return true; }))
    statistics.insert(change->statistic);
  if (statistics.size() > 1) return std::nullopt;
  return statistics.empty() ? by_quartile : *statistics.begin();
}

Cells cells_of(const Change& change, bool names_statistic) {
  const auto time_text = [&change](std::size_t side) -> std::string {
    return change.ns[side].empty() ? "" : lp::duration_text(lp::rounded(change.usual_ns(side)));
  };
  Cells cells{change.label,
              change.rows == 1 ? "" : std::to_string(change.rows),
              change.is_on_device ? "GPU" : "",
              names_statistic ? word_for(change.statistic) : "",
              time_text(0),
              time_text(1),
              change.is_in_both() ? percent_change_text(change.ratio()) : "",
              word_for(change.verdict),
              evidence_text(change)};
  for (const double count : change.counts) cells.push_back(count_change_text(count));
  cells.push_back(change.has_other_kernel()
                      ? lp::sentence("{} -> {}", {change.kernels[0], change.kernels[1]})
                      : "");
  return cells;
}

}  // namespace

// A small measured change is no proof that a row is unchanged, so this says only what was measured.
std::string rest_text(const Comparison& comparison) {
  std::size_t within = 0;
  std::size_t rerouted = 0;
  std::size_t summed = 0;
  for (const Change& change : comparison.changes) {
    if (change.is_news || change.kind != Measures::Kind::row) continue;
    ++(change.verdict == Verdict::same       ? within
       : change.verdict == Verdict::rerouted ? rerouted
                                             : summed);
  }
  std::string text;
  const auto add = [&text](std::size_t rows, const std::string& what) {
    if (rows != 0) text += (text.empty() ? "" : ", ") + lp::counted(rows, "row") + what;
  };
  add(within, " that measured within " + lp::decimal_text(comparison.threshold_percent) + " %");
  add(summed, " judged only in sums");
  add(rerouted, " with other shares of the same work");
  return text;
}

std::string conclusion_of(const Comparison& comparison) {
  const std::string gain = gain_text(comparison);
  if (comparison.status == exit_regression)
    return regression_text(comparison) + (gain.empty() ? "" : " But " + gain);
  if (comparison.status == exit_inconclusive)
    return "Inconclusive: " + (gain.empty() ? "" : gain + " But ") + doubt_text(comparison);
  return lp::sentence(
      "Pass: {} count has grown, and no step, op or kind of layer measured {} % slower.",
      {gain.empty() ? "no" : gain + " No", lp::decimal_text(comparison.threshold_percent)});
}

std::string method_of(const Comparison& comparison) {
  const std::optional<Statistic> statistic = common_statistic(comparison);
  const bool is_thin = std::min(comparison.runs[0], comparison.runs[1]) < 5;
  return lp::sentence(
      "Times are for a step or an outermost call, by {}, over {# run} and {}{}.",
      {statistic ? std::string("each row's ") +
                       (statistic == by_quartile ? "first quartile" : word_for(*statistic))
                 : "the statistic that each row names",
       comparison.runs[0], comparison.runs[1],
       comparison.is_exact ? ", which repeat exactly"
       : is_thin           ? ". Under five a side, noise can hide a change or make one"
                           : ""});
}

const char* word_for(Verdict verdict) {
  constexpr const char* words[] = {"",         "slower", "faster", "too small",
                                   "rerouted", "added",  "gone"};
  return words[static_cast<int>(verdict)];
}

const char* word_for(Statistic statistic) {
  constexpr const char* words[] = {"quartile", "median", "mean"};
  return words[statistic];
}

const char* evidence_text(const Change& change) {
  constexpr const char* words[] = {"unsure", "likely", "sure", "exact"};
  return change.verdict == Verdict::slower || change.verdict == Verdict::faster
             ? words[static_cast<int>(change.evidence)]
             : "";
}

std::string percent_change_text(double ratio) {
  const double percent = std::abs(ratio - 1) * 100;
  return (ratio < 1 ? "-" : "+") + (percent < 0.05 ? "0.0" : lp::decimal_text(percent)) + " %";
}

std::string count_change_text(double change) {
  const double size = std::abs(change);
  if (size <= 0) return {};
  return (change > 0 ? '+' : '-') +
         (size < 1 ? lp::rate_text(size) : lp::quantity_text(lp::rounded(size)));
}

std::string comparison_text(const Comparison& comparison, bool is_markdown) {
  std::vector<Cells> rows{{"Layer", "Rows", "On", "By", "Base", "New", "Change", "Time", "How sure",
                           "MACs", "Bytes", "Params", "Allocated", "Peak", "Kernel"}};
  const bool names_statistics = !common_statistic(comparison);
  for (const Change& change : comparison.changes) {
    if (change.is_news) rows.push_back(cells_of(change, names_statistics));
  }
  const std::string conclusion = conclusion_of(comparison);
  std::string text =
      (is_markdown ? "**" + lp::markdown_text(conclusion) + "**" : conclusion) + "\n\n";
  if (rows.size() > 1) text += columns_text(rows, "lrllrrrllrrrrrl", is_markdown) + '\n';
  const std::string rest = rest_text(comparison);
  if (!rest.empty()) text += lp::concat({"Not listed: ", rest, ".\n"});
  return text + method_of(comparison) + '\n';
}

}  // namespace cli
