// What a report says of the model as a whole: its counts, and how its layers' times go with them.
#pragma once

#include "layerprof/analysis/rows/folding.hpp"
#include "layerprof/analysis/rows/growth.hpp"
#include "layerprof/output/report/note.hpp"
#include "layerprof/profile/settings.hpp"

LAYERPROF_COLD_BEGIN

inline void append_coverage(String& text, const InclusiveFigures& all) {
  const bool is_on_device = all.device.cost.flops().has_value();
  const std::uint64_t counted_ns = is_on_device ? all.device.counted_ns : all.counted_ns;
  const std::uint64_t total_ns = is_on_device ? all.device.summed_ns : all.total_ns;
  if (!all.cost.flops().has_value() || total_ns == 0) return;
  // A partial cover is never rounded up to 100 %.
  const double share = counted_ns < total_ns ? smaller(share_of(counted_ns, total_ns), 0.999) : 1;
  fill_in(text, "{}The operation counts cover {percent} of the {}.",
          {text.empty() ? "" : " ", share, is_on_device ? "GPU time" : "time"});
}

// ggml's node has all the experts as its first input, and each token's choice as its third.
inline bool has_all_experts(const Group& group) {
  return group.own.op != nullptr && *group.own.op == "MUL_MAT_ID" && group.own.variant != nullptr;
}

// The parameters under a step that one of its calls leaves unused, on average. They are those of
// experts: rows that have many weights, or that are numbered and run in only some of the steps.
inline double idle_params(const Forest& tree, std::uint32_t step) {
  const auto steps = static_cast<double>(tree[step].own.times.calls);
  double idle = 0;
  List<std::uint32_t> ids = tree[step].children;
  for (std::size_t i = 0; i < ids.size() && steps > 0; ++i) {
    const Group& group = tree[ids[i]];
    if (group.own.used_params <= 0) {
      ids.append(group.children);
    } else if (has_all_experts(group)) {
      const Shape* inputs = group.own.variant->inputs;
      const auto used = static_cast<double>(inputs[2][-1]) /
                        static_cast<double>(larger<std::int64_t>(inputs[0][-3], 1));
      idle += static_cast<double>(group.inclusive.cost.params.value()) * larger(1 - used, 0.0);
    } else if (group.inclusive.weights.size() > 1 || group.first_index != no_index ||
               tree[group.parent].first_index != no_index) {
      const auto params = static_cast<double>(group.inclusive.cost.params.value());
      idle += larger(params - group.own.used_params / steps, 0.0);
    }
  }
  return idle;
}

// Of the step that ran most often, if it leaves a hundredth of its parameters unused.
inline void append_active_params(String& text, const Forest& tree) {
  std::uint32_t step = top_group;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    if (tree[id].kind == Row::Kind::step && tree[id].inclusive.cost.params.value() != 0 &&
        tree[id].own.times.calls > tree[step].own.times.calls)
      step = id;
  }
  const auto params = static_cast<double>(tree[step].inclusive.cost.params.value());
  const double idle = smaller(idle_params(tree, step), params);
  if (step == top_group || 100 * idle < params) return;
  bool is_by_token = false;
  for (std::uint32_t id = 1; id < tree.size(); ++id) is_by_token |= has_all_experts(tree[id]);
  fill_in(
      text,
      is_by_token ? " ({count} active for each token)" : " ({count} active in a step of {name})",
      {params - idle, name_of(tree[step])});
}

// The step that has all the MACs, or null.
inline const Group* only_counted_step(const Forest& tree, const Cost& all) noexcept {
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    if (tree[id].steps != 0 && tree[id].inclusive.cost.macs == all.macs) return &tree[id];
  }
  return nullptr;
}

// The only step with counts, if all that is counted outside it is a layer that it has too, as after
// a warm-up. Otherwise null.
inline const Group* warmed_up_step(const Forest& tree) noexcept {
  const Group* step = nullptr;
  for (const std::uint32_t id : tree[top_group].children) {
    if (tree[id].kind == Row::Kind::step) step = &tree[id];
  }
  if (step == nullptr || step->steps == 0) return nullptr;
  for (const std::uint32_t id : tree[top_group].children) {
    const Group& root = tree[id];
    const Cost& cost = root.inclusive.cost;
    bool is_in_step = &root == step || (cost.macs.value() == 0 && cost.params.value() == 0);
    for (const std::uint32_t layer : step->children)
      is_in_step |=
          tree[layer].name == root.name && tree[layer].inclusive.cost.params == cost.params;
    if (!is_in_step) return nullptr;
  }
  return step;
}

inline void append_count(String& text, bool lacks_part, const char* pattern, std::uint64_t count) {
  if (!text.empty()) text += ", ";
  if (lacks_part) text += text.empty() ? "At least " : "at least ";
  fill_in(text, pattern, {count});
}

// Of an engine's language models, each counted once. A step that is timed whole cannot say which of
// its weights other steps have too. Unknown if some step is of another model.
inline Count params_of_models(const Forest& tree, const ProfileData& profile) {
  List<std::uint64_t> most;  // by the model's number
  for (const std::uint32_t id : tree[top_group].children) {
    const PathData* path = tree[id].own.path;
    const std::uint64_t model =
        path == nullptr ? 0 : trait_of(profile, path->setting, Trait::model_number).number;
    if (model == 0 || model > profile.traits.size()) return {};
    most.resize(profile.traits.size() + 1);
    most[model] = larger(most[model], tree[id].inclusive.cost.params.value());
  }
  Count sum;
  for (const std::uint64_t params : most) sum += params;
  return sum;
}

inline void note_costs(Notes& notes, const Forest& tree, const ProfileData& profile, View view) {
  InclusiveFigures all = sum_of_roots(tree, Roots::all);
  if (const Count params = params_of_models(tree, profile); params.value() != 0)
    all.cost.params = params;
  const InclusiveFigures working = sum_of_roots(tree, Roots::working);
  const Group* warmed_up = warmed_up_step(tree);
  if (warmed_up != nullptr && warmed_up->inclusive.cost.macs != all.cost.macs)
    all.cost = warmed_up->inclusive.cost;
  const Cost& cost = all.cost;
  const Group* step = only_counted_step(tree, cost);
  std::size_t roots_with_params = 0;
  for (const std::uint32_t id : tree[top_group].children)
    roots_with_params += tree[id].inclusive.cost.params.value() != 0 ? 1U : 0U;

  String text;
  // Steps such as prefill and decode run the same weights, so their sum would mislead.
  const bool may_repeat_params = roots_with_params > 1 && tree[top_group].steps != 0 &&
                                 all.weights.empty() && warmed_up == nullptr;
  const bool lacks_params = (step != nullptr ? step->inclusive : working).lacks_params;
  if (cost.params.has_value() && !may_repeat_params && (cost.params != 0 || !lacks_params)) {
    append_count(text, lacks_params, "{# parameter}", cost.params.value());
    append_active_params(text, tree);
  }
  const std::uint64_t macs = cost.macs.value();
  // With padding in it, a count is no lower bound.
  const bool is_padded = profile.counts_padding && macs != 0;
  if (cost.macs.has_value() && step != nullptr && macs % step->steps == 0) {
    append_count(text, step->inclusive.lacks_arithmetic && !is_padded, "{# MAC} a step",
                 macs / step->steps);
  } else if (cost.macs.has_value()) {
    append_count(text, working.lacks_arithmetic && !is_padded, "{# MAC} in all", macs);
  }
  if (is_padded) text += " as run, with any channels that were padded; --model counts without them";
  if (!text.empty()) text += '.';
  append_coverage(text, working);
  if (!text.empty()) add_note(notes, "counts", "{}", {text});
  if (may_repeat_params && is_flat(view))
    add_note(notes, "repeated_weights",
             "Weights that several steps use count once for each. with_weights() on their ops "
             "counts them once.");
}

inline void note_slow_layers(Notes& notes, const Forest& tree, const ClockData& clock) {
  const std::size_t first = notes.size();
  for (const SlowLayer& layer : slow_layers(tree, clock))
    add_note(notes, "slow_in_fold", "{path} takes {}.", {path_of(tree, layer.id), layer.text()});
  keep_few(notes, first, "more slow layer");
}

// Names the three rows that grow the most.
inline void note_growth(Notes& notes, const Forest& unfolded, const ClockData& clock) {
  const InclusiveFigures all = sum_of_roots(unfolded, Roots::working);
  if (!all.sizes_vary) return;
  const Forest tree = folded(unfolded, {});
  List<std::uint32_t> ids;
  for (std::uint32_t id = 1; id < tree.size(); ++id) {
    const Growth growth = growth_of(tree[id], clock);
    if (growth.unit != nullptr && 100 * growth.growing_ns >= static_cast<double>(all.total_ns))
      ids.push_back(id);
  }
  stable_sort(ids, [&](std::uint32_t a, std::uint32_t b) {
    return growth_of(tree[a], clock).growing_ns > growth_of(tree[b], clock).growing_ns;
  });
  ids.truncate(3);
  for (const std::uint32_t id : ids) {
    const Growth growth = growth_of(tree[id], clock);
    add_note(notes, "growth",
             "{path} grows with its size: a call takes {time}, and {time} more for each {}.",
             {path_of(tree, id), growth.fixed_ns, growth.ns_per_unit, growth.unit});
  }
}

LAYERPROF_COLD_END
