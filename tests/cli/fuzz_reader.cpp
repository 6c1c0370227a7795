// For libFuzzer: whatever the reader accepts, every report must take too.
#include <layerprof/layerprof.hpp>

#include "compare/compare.hpp"
#include "html/html.hpp"
#include "merge/straggler.hpp"
#include "read/load.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  // In small pieces, so that tokens are cut everywhere.
  const auto open = [&]() -> cli::Source {
    return [rest = std::string_view(bytes, size)]() mutable {
      const std::string_view piece = rest.substr(0, 61);
      rest.remove_prefix(piece.size());
      return piece;
    };
  };
  try {
    cli::ReadOptions reading{true, false, 50};
    if (size % 11 == 0) reading.steps.warmup_steps = 1;
    if (size % 13 == 0) reading.steps.name = "e";
    const layerprof::Profile profile = cli::read_profile(open, false, reading).profile;
    layerprof::TableOptions options{static_cast<layerprof::View>(size / 8 % 6), size % 2 == 0,
                                    size % 3 == 0};
    options.step = size % 7 == 0 ? "slowest" : "";
    options.advice = true;
    table(profile, options);
    if (size % 4 == 1) cli::html_page(profile, nullptr, "");
    if (size % 4 == 2) cli::compare({cli::run_of(profile)}, {cli::run_of(profile)}, {});
    if (size % 4 == 3) {
      const std::vector<cli::Process> processes{{"a", profile}, {"b", profile}};
      cli::straggler_report(processes, "wait", false);
      save(cli::merged(processes), "/dev/null");
    }
  } catch (const cli::Failure&) {
    return 0;
  }
  return 0;
}
