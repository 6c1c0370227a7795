// Why a run gave no profile, and what to do.
#pragma once

#include <filesystem>
#include <fstream>

#include "library.hpp"
#include "run/launch.hpp"

namespace cli {

inline bool file_has(const std::string& path, const std::string& text) {
  std::ifstream file(path, std::ios::binary);
  for (std::string piece; std::getline(file, piece, '\0');) {
    if (piece.find(text) != std::string::npos) return true;
  }
  return false;
}

// For a program in which a session saved this, which has no rows.
inline std::string why_empty(const lp::ProfileData& profile, bool ran_graphs) {
  if (profile.ending.is_interim)
    return " was ended by " + profile.ending.cause + " before it had saved any call";
  if (profile.schedule.warmup_steps != 0)
    return " recorded nothing after the " + lp::counted(profile.schedule.warmup_steps, "step") +
           " of warm-up";
  if (!profile.ending.cause.empty())
    return " was ended by " + profile.ending.cause + " before it had recorded anything";
  if (!profile.remarks.empty())
    return " recorded nothing. " + profile.remarks[0].substr(0, profile.remarks[0].find(". "));
  if (lp::is_of_engine(profile) && profile.wall.warm_up_ticks != 0)
    return " ended after its warm-up, with no step of its own";
  if (ran_graphs)
    return " has a session of its own, which recorded nothing. For ggml's nodes, call "
           "attach_to_ggml() from <layerprof/ggml.hpp>, or remove the session";
  return " has a session, but recorded nothing in it";
}

// The preloaded library leaves marks in the folder. `empty` is a profile that was saved, or null.
inline std::string why_no_profile(const std::string& program, const std::filesystem::path& folder,
                                  const lp::ProfileData* empty, bool times_kernels) {
  const auto has_mark = [&folder](const char* mark) {
    return std::filesystem::exists(folder / mark);
  };
  const std::string name = lp::in_quotes(program);
  if (empty != nullptr) return name + why_empty(*empty, has_mark("ran_graphs"));
  if (has_mark("began_session")) return name + " was killed before its first save";
  if (has_mark("other_release"))
    return name +
           " has another release of layerprof, or other settings. With those it needs a "
           "PROFILE_SESSION(), and a release after 1.1.0";
  if (has_mark("loaded_ggml")) return name + " loaded ggml, but ran no graph with it";

  const std::string path = path_of_program(program);
  if (file_has(path, "GGML_ASSERT"))
    return name +
           " has ggml linked into it, where nothing can be preloaded. Build it with "
           "-DBUILD_SHARED_LIBS=ON, or call attach_to_ggml() from <layerprof/ggml.hpp>";
  if (!has_mark("preloaded"))
    return name +
           " takes no preloaded library, as when it is linked statically, so it needs a "
           "PROFILE_SESSION() of its own";
  if (file_has(path, LAYERPROF_SLOT_NAME)) return name + " has layerprof's scopes, but none ran";
  if (times_kernels)
    return name + " did not start CUDA, and ran neither a shared ggml nor layerprof's scopes";
  return name +
         " ran neither a shared ggml nor layerprof's scopes. --functions samples any program, and "
         "--cuda-timing kernels times a CUDA program's kernels";
}

}  // namespace cli
