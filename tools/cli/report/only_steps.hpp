// A profile narrowed to one kind of step, or one setting of it.
#pragma once

#include <layerprof/analysis/steps/step_profile.hpp>

#include <algorithm>
#include <vector>

#include "library.hpp"

namespace cli {

inline bool is_step_labelled(const lp::PathData& path, const std::string& label) {
  // A worker's path tells where it stands, and a GPU's repeats the step as a plain scope.
  const auto is_that_step = [&label](const auto& row) { return row.name == label; };
  return lp::label_of(path) == label ||
         std::any_of(path.place.begin(), path.place.end(), is_that_step);
}

// Has those steps at the top, with all that ran for them, and no events.
inline lp::ProfileData only_steps(const lp::ProfileData& whole, const std::string& label) {
  lp::ProfileData part = lp::setting_of(whole);
  part.lacks_kernels = lp::lacks_unknown_kernels(whole);  // its paths keep their counts of launches
  part.pools = whole.pools;
  part.functions = whole.functions;
  for (const lp::TrackData& track : whole.tracks) {
    lp::TrackData& kept = part.tracks.push_back({track, track.paths, {}});
    std::vector<bool> is_inside;
    for (lp::PathData& path : kept.paths) {
      const bool is_under_step = path.parent != lp::none && is_inside[path.parent];
      is_inside.push_back(is_under_step || is_step_labelled(path, label));
      if (is_inside.back()) {
        if (!is_under_step) path.parent = lp::none;
        lp::start_place_at_step(path, label);
        continue;
      }
      path.variants.clear();
      path.pools.clear();
      path.samples.clear();
      path.sums = {};
      path.is_open = false;
      path.open_since_ticks = lp::not_open;
    }
    lp::drop_unused_paths(kept);
  }
  return part;
}

}  // namespace cli
