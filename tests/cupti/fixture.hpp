// What tests of kernel timing start from: a process that has never used CUPTI, on the stand-in.
#pragma once

#include "support/fixture.hpp"

#include <optional>

#include "cupti/program.hpp"

namespace test {

struct FreshCupti : Fresh {
  FreshCupti() { forget_cupti(); }
  ~FreshCupti() {
    session.reset();
    for (const std::string& violation : stand_in::state().violations) FAIL_CHECK(violation);
    forget_cupti();
  }
  FreshCupti(const FreshCupti&) = delete;
  FreshCupti& operator=(const FreshCupti&) = delete;

  static void forget_cupti() {
    static auto* const tracers = new std::vector<void*>;  // which a leak checker can then reach
    tracers->push_back(registry().devices().tracer.load_relaxed());
    stand_in::state() = {};
    new (&registry().devices()) lp::detail::DeviceSlot;
  }

  void begin_session(lp::SessionOptions options = {}) {
    options.cuda_timing = lp::CudaTiming::kernels;
    options.report_file = folder / "report";
    session.emplace(options);
  }

  // A scope that launches one kernel.
  template <class Name, class... Declared>
  void layer(const Name& name, std::uint64_t device_ns, const Declared&... declared) {
    PROFILE_SCOPE(name, declared...);
    gpu.launch(device_ns);
  }

  Scratch folder;
  stand_in::Program gpu;
  std::optional<lp::detail::Session> session;
};

// In any view of a profile that has a step.
inline void check_has_no_rates(const lp::Profile& profile) {
  std::vector<TableOptions> views = {{View::tree}, {View::flat},   {View::flat, true},
                                     {View::op},   {View::events}, {View::tree}};
  views.back().step = "last";
  for (TableOptions& options : views) {
    options.format = lp::Format::csv;
    options.columns = "gflop_per_s,gb_per_s";
    const std::string table = lp::table(profile, options);
    CHECK_MESSAGE(table.find('.') == std::string::npos, table);
  }
}

}  // namespace test

#define CUPTI_TEST(name) TEST_CASE_FIXTURE(test::FreshCupti, name)
