// Brings a profile that an earlier release saved to today's form.
#pragma once

#include <layerprof/base/settings.hpp>
#include <layerprof/profile/settings.hpp>

#include <string_view>

#include "library.hpp"

namespace cli {

// 1.1.0 kept what it knew of an engine as text, among the facts of the environment.
inline void move_engine_facts(lp::ProfileData& profile) {
  if (lp::fact_of(profile, "engine").empty()) return;
  const auto take = [&profile](const char* key) {
    lp::String value;
    profile.environment.remove_if([&](const lp::Fact& fact) {
      if (fact.key == key) value = fact.value;
      return fact.key == key;
    });
    return value;
  };
  const auto take_number = [&take](const char* key) {
    return lp::whole_number(lp::text_of(take(key))).value();
  };
  lp::EngineRecord<lp::String>& engine = profile.engine;
  engine.name = take("engine");
  engine.version = take("engine_version");
  engine.features = take("engine_features");
  engine.offloaded_to = take("offloaded_to");
  engine.has_unknown_layout = !take("engine_layout").empty();
  engine.splits_steps = !engine.has_unknown_layout;
  take("engine_attached");
  if (const std::uint64_t models = take_number("engine_models"); models != 0)
    profile.remarks.push_back(
        lp::sentence("It ran {} models, numbered by their first steps.", {models}));
  if (!take("engine_warm_up").empty())
    profile.remarks.push_back("The program's warm-up is left out.");

  // All its steps had one setting.
  profile.traits.push_back({1, lp::Trait::threads, {}, take_number("threads")});
  for (lp::TrackData& track : profile.tracks) {
    for (lp::PathData& path : track.paths) path.setting = path.kind == lp::PathKind::step ? 1 : 0;
  }
}

// 1.1.0 marked an unsplit step by its name. So does a trace that has lost its statistics.
template <class PathOrPlace>
bool take_unsplit_label(PathOrPlace& row) {
  const std::string_view label = lp::StepTag::unsplit_label;
  if (row.kind != lp::PathKind::step || row.name.size() <= label.size()) return false;
  const std::size_t size = row.name.size() - label.size();
  if (std::string_view(row.name).substr(size) != label) return false;
  row.name.resize(size);
  return true;
}

inline void upgrade(lp::ProfileData& profile) {
  // 1.1.0 did not know which rows its missing kernels were of.
  for (const lp::Incident loss : {lp::Incident::kernel_late, lp::Incident::kernel_after_stop})
    profile.lacks_kernels |= profile.count_of(loss) != 0;
  for (lp::DeviceData& device : profile.devices) lp::correct_shared_memory(device);
  move_engine_facts(profile);
  for (lp::TrackData& track : profile.tracks) {
    for (lp::PathData& path : track.paths) {
      path.is_unsplit |= take_unsplit_label(path);
      for (lp::PlaceRecord<lp::String>& row : path.place) take_unsplit_label(row);
    }
  }
  lp::label_settings(profile);
}

}  // namespace cli
