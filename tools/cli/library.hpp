// The part of layerprof that the command shares with it, under short names.
#pragma once

#include <layerprof/layerprof.hpp>
#include <layerprof/os/clock.hpp>
#include <layerprof/profile/profile.hpp>

#include <stdexcept>
#include <string>

namespace cli {

namespace lp = layerprof::detail;
using layerprof::Profile;

// Ends the command with one line, and exit_error.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The reports recurse.
inline void refuse_deep_calls(std::size_t depth) {
  constexpr std::size_t max_depth = 2000;
  if (depth > max_depth)
    throw Failure("its calls are nested more than " + std::to_string(max_depth) + " deep");
}

enum ExitStatus { exit_pass = 0, exit_regression = 1, exit_error = 2, exit_inconclusive = 3 };

inline lp::ProfileData& data_of(Profile& profile) { return lp::ProfileAccess::data(profile); }
inline const lp::ProfileData& data_of(const Profile& profile) {
  return lp::ProfileAccess::data(profile);
}

}  // namespace cli
