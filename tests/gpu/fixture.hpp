// What the suite's two programs of tests share. Each test case gives a verdict.
#pragma once

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <layerprof/layerprof.hpp>

#include "kernels.hpp"
#include "verdict.hpp"

namespace gpu {

namespace lp = layerprof;
constexpr std::uint64_t us = 1000;
constexpr std::uint64_t ms = 1000 * us;

inline lp::Row row(const std::string& path, const lp::Profile& profile = lp::snapshot()) {
  for (const lp::Row& found : lp::rows(profile)) {
    if (found.path == path) return found;
  }
  FAIL("no row ", path, " in\n", lp::table(profile));
  return {};
}

inline doctest::Approx about(std::uint64_t ns, double error = 0.25) {
  return doctest::Approx(static_cast<double>(ns)).epsilon(error);
}

inline bool report_says(const char* words) {
  return lp::table(lp::snapshot()).find(words) != std::string::npos;
}

class VerdictListener : public doctest::IReporter {
 public:
  explicit VerdictListener(const doctest::ContextOptions& /*options*/) {}

  void test_case_start(const doctest::TestCaseData& test) override {
    question_ = std::string(test.m_test_suite) + ": " + test.m_name;
  }
  void test_case_end(const doctest::CurrentTestCaseStats& result) override {
    give_verdict(result.testCaseSuccess ? "right" : "WRONG", question_);
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*run*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*check*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}

 private:
  std::string question_;
};

inline int run_tests(int argc, char** argv) {
  doctest::registerReporter<VerdictListener>("verdicts", 1, false);
  return doctest::Context(argc, argv).run();
}

}  // namespace gpu
