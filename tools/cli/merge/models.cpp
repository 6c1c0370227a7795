#include "merge/models.hpp"

#include <layerprof/analysis/tree/engine.hpp>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace cli::models {
namespace {

using Names = std::set<std::string>;

// Kernels, and operators that go by their op's name, are the same thing in any model.
Names names_of_layers(const lp::ProfileData& profile) {
  Names names;
  for (const lp::TrackData& track : profile.tracks) {
    for (const lp::PathData& path : track.paths) {
      const bool is_layer = !lp::is_kernel(path.kind) && path.kind != lp::PathKind::other &&
                            path.kind != lp::PathKind::counter && path.name != path.op;
      if (is_layer && track.kind == lp::TrackKind::thread) names.insert(path.name);
    }
  }
  return names;
}

struct Model {
  const Process* first;
  Names names;
};

bool is_same_model(const Model& a, const Model& b) {
  const lp::ProfileData& first = data_of(a.first->profile);
  const lp::ProfileData& second = data_of(b.first->profile);
  // Ranks wait for one another whatever their parts, and an engine labels its own models.
  if (!lp::fact_of(first, "rank").empty() && !lp::fact_of(second, "rank").empty()) return true;
  if (lp::is_of_engine(first) || lp::is_of_engine(second)) return true;
  // Its profile lists every node, and an encoder's names can be most of a decoder's.
  if (first.producer == "ONNX Runtime" || a.names == b.names) return a.names == b.names;
  const auto shared = std::count_if(a.names.begin(), a.names.end(), [&b](const std::string& name) {
    return b.names.count(name) != 0;
  });
  return 2 * static_cast<std::size_t>(shared) >= std::max(a.names.size(), b.names.size());
}

// A file's stem, unless another has that too.
std::string label_of(const Process& process, const std::vector<Process>& processes) {
  const auto stem_of = [](const Process& one) {
    return std::filesystem::path(one.name).stem().string();
  };
  const auto has_stem = [&](const Process& other) { return stem_of(other) == stem_of(process); };
  const bool is_unique = std::count_if(processes.begin(), processes.end(), has_stem) == 1;
  return is_unique ? stem_of(process) : process.name;
}

void label_rows(lp::ProfileData& profile, const Names& names, const std::string& label) {
  const auto add_label = [&](auto& row) {
    if (!lp::is_kernel(row.kind) && names.count(row.name) != 0) row.name += " (" + label + ')';
  };
  for (lp::TrackData& track : profile.tracks) {
    for (lp::PathData& path : track.paths) {
      add_label(path);
      std::for_each(path.place.begin(), path.place.end(), add_label);
    }
  }
}

}  // namespace
}  // namespace cli::models

void cli::keep_models_apart(std::vector<Process>& processes) {
  std::vector<models::Model> known;
  std::map<std::string, std::set<std::size_t>> users;  // of each name
  for (Process& process : processes) {
    const models::Model model{&process, models::names_of_layers(data_of(process.profile))};
    const auto same = std::find_if(known.begin(), known.end(), [&](const models::Model& other) {
      return models::is_same_model(other, model);
    });
    process.model = static_cast<std::size_t>(same - known.begin());
    if (same == known.end()) known.push_back(model);
    for (const std::string& name : model.names) users[name].insert(process.model);
  }
  models::Names shared;
  for (const auto& [name, its_users] : users) {
    if (its_users.size() > 1) shared.insert(name);
  }
  for (Process& process : processes)
    models::label_rows(data_of(process.profile), shared,
                       models::label_of(*known[process.model].first, processes));
}
