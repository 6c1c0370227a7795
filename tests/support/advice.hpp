// Looks at what advise() finds.
#pragma once

#include "support/fixture.hpp"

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

using Paths = std::vector<std::string>;

}  // namespace test
