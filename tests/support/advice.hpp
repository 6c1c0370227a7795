// Looks at what advise() finds.
#pragma once

#include "support/fixture.hpp"

#include <algorithm>

namespace test {

// As if every scope had been compiled so, whatever this build is.
inline lp::Profile built_as(
    lp::Profile profile, bool is_optimised = true,
    lp::detail::Build::Sanitizer sanitizer = lp::detail::Build::no_sanitizer) {
  for (auto& track : lp::detail::ProfileAccess::data(profile).tracks) {
    for (auto& path : track.paths)
      path.build = {lp::detail::Build::gcc, 12, is_optimised, sanitizer};
  }
  return profile;
}

// Their rules, with a space between them.
inline std::string warnings(const lp::Profile& profile = built_as(lp::snapshot())) {
  std::string rules;
  for (const lp::Finding& finding : lp::advise(profile)) {
    if (finding.warning) rules += (rules.empty() ? "" : " ") + finding.rule;
  }
  return rules;
}

// Fails the test if there is none.
inline lp::Finding finding_of(const std::string& rule,
                              const lp::Profile& profile = built_as(lp::snapshot())) {
  for (const lp::Finding& finding : lp::advise(profile)) {
    if (finding.rule == rule) return finding;
  }
  FAIL("no finding of ", rule, " among: ", warnings(profile));
  return {};
}

// Runs a case just past a rule's threshold, and then one just short of it.
template <class Run>
lp::Finding fires_and_not(const std::string& rule, Run run) {
  run(true);
  lp::Finding finding = finding_of(rule);
  lp::reset();
  run(false);
  CHECK_SILENT_ON(warnings(), rule);
  return finding;
}

// What has been recorded, as if optimised, on a CPU of 1 GFLOP/s and 1 GB/s.
inline lp::Profile profile_with_peaks() {
  lp::Profile profile = built_as(lp::snapshot());
  profile.set_peaks({1e9, 1e9});
  return profile;
}

inline bool fires(const std::string& rule, const lp::Profile& profile = profile_with_peaks()) {
  const std::vector<lp::Finding> findings = lp::advise(profile);
  return std::any_of(findings.begin(), findings.end(),
                     [&rule](const lp::Finding& finding) { return finding.rule == rule; });
}

// Gives a function that resets, passes its arguments to `record`, and says whether the rule fires.
template <class Record>
auto trial_of(const std::string& rule, Record record) {
  return [rule, record](const auto&... arguments) {
    lp::reset();
    record(arguments...);
    return fires(rule);
  };
}

// For a rule that fires on what has been recorded. Adds unrelated time until the rule's time at
// stake is just over this share of all, and then just under it.
inline void check_least_share(const std::string& rule, double share,
                              lp::Profile (*read)() = profile_with_peaks) {
  INFO(rule, " at a share of ", share);
  const auto at_stake_ns = static_cast<double>(finding_of(rule, read()).at_stake_ns);
  for (const double margin : {1.002, 0.998}) {
    const auto whole_ns = static_cast<std::uint64_t>(at_stake_ns / (share * margin));
    const std::uint64_t recorded_ns = sum_of_self_ns(rows_now());
    REQUIRE(recorded_ns < whole_ns);
    call("unrelated", (whole_ns - recorded_ns) / (1'000'000'000 / ManualClock::rate));
    CHECK(fires(rule, read()) == (margin > 1));
  }
}

using Paths = std::vector<std::string>;

}  // namespace test
