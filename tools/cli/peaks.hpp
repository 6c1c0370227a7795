// The peaks that a profile is held against: its own, those of flags, or this machine's.
#pragma once

#include <layerprof/profile/peaks.hpp>

#include "arguments.hpp"

namespace cli {

// The first fact of the machine in which the profile differs from this one, if it has that fact.
inline std::string other_machine_fact(const lp::ProfileData& profile,
                                      std::initializer_list<const char*> keys) {
  const Profile here = layerprof::snapshot();
  for (const char* key : keys) {
    std::string fact = lp::fact_of(profile, key);
    if (!fact.empty() && fact != lp::fact_of(data_of(here), key)) return fact;
  }
  return {};
}

// Two machines of one model can differ in their memory and their limits, so this goes by the boot.
inline bool ran_on_this_machine(const lp::ProfileData& profile) {
  return !lp::fact_of(profile, "boot").empty() &&
         other_machine_fact(profile, {"boot", "architecture", "cpu", "cpus"}).empty();
}

inline void apply_peaks(Profile& profile, const Arguments& arguments) {
  lp::ProfileData& data = data_of(profile);
  const layerprof::Peaks& given = arguments.shown.peaks;
  const std::string other =
      arguments.measures_peaks ? other_machine_fact(data, {"cpu", "architecture", "system"}) : "";
  if (!other.empty())
    throw Failure("the profile ran on " + lp::printable(other) +
                  ", which this machine is not, so give --peak-gflops and --peak-gbps");
  profile.set_peaks(lp::overridden(
      arguments.measures_peaks ? layerprof::measure_peaks<true>() : profile.peaks(), given));
  if (!profile.peaks() && lp::has_any(given))
    throw Failure(
        "the profile has no peaks, so give both --peak-gflops, with a bare number for float32, and "
        "--peak-gbps");
  data.gpu_peaks = lp::overridden(data.gpu_peaks, arguments.shown.gpu_peaks);
  if (lp::has_any(arguments.shown.gpu_peaks) && !data.devices.empty() && !lp::gpu_peaks_of(data))
    throw Failure(
        "the profile has no peaks for its GPU, so give both --gpu-peak-gflops, with a bare number "
        "for float32, and --gpu-peak-gbps");
}

}  // namespace cli
