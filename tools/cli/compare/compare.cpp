#include "compare/compare.hpp"

#include <layerprof/base/display.hpp>

#include <set>

#include "compare/timing.hpp"

namespace cli {
namespace {

// A figure that varies from run to run has changed only if the two sides' ranges do not meet.
template <class Figure>
double change_in(const Layer& layer, Figure figure_of) {
  Sample values[2];
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Measures* run : layer.runs[side]) {
      if (const std::optional<double> value = figure_of(*run)) values[side].push_back(*value);
    }
  }
  if (values[0].empty() || values[1].empty()) return 0;
  constexpr double rounding = 1 + 1e-12;  // of a sum of means
  const bool has_changed = quantile(values[1], 0) > quantile(values[0], 1) * rounding ||
                           quantile(values[1], 1) * rounding < quantile(values[0], 0);
  return has_changed ? median(values[1]) - median(values[0]) : 0;
}

double change_in_count(const Layer& layer, std::size_t kind) {
  return change_in(layer, [kind](const Measures& run) { return run.counts[kind]; });
}

class Judge {
 public:
  Judge(const std::vector<Run>& base, const std::vector<Run>& changed,
        const CompareOptions& options)
      : sides_{&base, &changed}, options_(options) {
    gather();
    find_rerouted();
    for (auto& [key, layer] : layers_) judge_size(layer);
  }

  Comparison result() {
    Comparison comparison{
        exit_pass, {}, {sides_[0]->size(), sides_[1]->size()}, options_.threshold_percent};
    judge_times(layers_, sides_, comparison);
    for (auto& [key, layer] : layers_) {
      if (is_noise_within_family(layer)) layer.verdict = Verdict::too_small;
      judge_counts(layer);
    }
    comparison.unmatched_share = unmatched_share();
    if (comparison.is_mostly_unmatched()) comparison.status = exit_inconclusive;

    std::vector<const Layer*> in_order;
    in_order.reserve(layers_.size());
    for (const auto& [key, layer] : layers_) in_order.push_back(&layer);
    std::sort(in_order.begin(), in_order.end(), [](const Layer* a, const Layer* b) {
      return std::tuple(a->any().position, b->kind, a->verdict) <
             std::tuple(b->any().position, a->kind, b->verdict);
    });
    std::set<std::pair<Sample, Sample>> sums;
    for (const Layer* layer : in_order) {
      if (layer->kind == Measures::Kind::family) sums.emplace(layer->ns[0], layer->ns[1]);
    }
    for (const Layer* layer : in_order) {
      const bool is_repeat =
          layer->kind == Measures::Kind::op && sums.count({layer->ns[0], layer->ns[1]}) != 0;
      if (layer->kind != Measures::Kind::row && (layer->rows == 1 || is_repeat)) continue;
      comparison.changes.push_back(*static_cast<const Change*>(layer));
      if (!is_news(*layer)) continue;
      comparison.changes.back().is_news = true;
      if (layer->is_regression()) comparison.status = exit_regression;
      if (layer->verdict == Verdict::slower && comparison.status == exit_pass)
        comparison.status = exit_inconclusive;
    }
    return comparison;
  }

 private:
  void gather() {
    for (std::size_t side = 0; side < 2; ++side) {
      for (const Run& run : *sides_[side]) {
        for (const auto& [key, measures] : run.layers) {
          Layer& layer = layers_[key];
          layer.kind = measures.kind;
          layer.label = lp::short_path(measures.label);
          layer.kernels[side] = measures.kernel;
          layer.rows = std::max(layer.rows, measures.rows);
          layer.is_on_device = measures.is_on_device;
          layer.is_outermost = measures.is_outermost && measures.kind == Measures::Kind::row;
          layer.has_experts |= measures.has_experts;
          layer.runs[side].push_back(&measures);
          layer.ns[side].push_back(std::max(measures.ns[by_quartile], 1.0));
        }
      }
    }
    if (std::none_of(layers_.begin(), layers_.end(),
                     [](const auto& one) { return one.second.is_in_both(); }))
      throw Failure("the two sides have no row in common");
  }

  Layer& family_of(const Layer& row) { return layers_.at(row.any().family); }

  // A row whose share of its family's work has changed, while the family's has not, is an expert
  // that was given other tokens. Only its family is judged.
  void find_rerouted() {
    const auto calls = [](const Measures& run) { return std::optional(run.calls); };
    for (auto& [key, layer] : layers_) {
      if (layer.kind != Measures::Kind::row) continue;
      const Layer& family = family_of(layer);
      if (family.rows == 1 || !family.is_in_both()) continue;
      const bool has_macs = family.any().counts[count_macs].value_or(0) > 0;
      const auto work_change = [&](const Layer& one) {
        return has_macs ? change_in_count(one, count_macs) : change_in(one, calls);
      };
      const bool has_moved = !layer.is_in_both() || work_change(layer) != 0 || varies(layer);
      if (!has_moved || work_change(family) != 0) continue;
      layer.verdict = Verdict::rerouted;
      for (auto around = layers_.find(key); around != layers_.end();
           around = layers_.find(around->second.any().parent)) {
        around->second.has_experts = true;
        family_of(around->second).has_experts = true;
      }
    }
  }

  // Whether a row is called more in some runs than in others.
  static bool varies(const Layer& layer) {
    bool does_vary = false;
    for (const auto& runs : layer.runs) {
      for (const Measures* run : runs) does_vary |= std::abs(run->calls - layer.any().calls) > 1e-9;
    }
    return does_vary;
  }

  void judge_size(Layer& layer) const {
    if (layer.verdict != Verdict::same) return;
    if (!layer.is_in_both()) {
      layer.verdict = layer.runs[0].empty() ? Verdict::added : Verdict::gone;
    } else if (100 * std::max(layer.runs[0][0]->share, layer.runs[1][0]->share) <
               options_.min_percent) {
      layer.verdict = Verdict::too_small;
    }
  }

  // Scopes that are added inside a layer are unmatched on one side only, and hide no time.
  double unmatched_share() const {
    return std::max({std::min(unmatched_share(0, true), unmatched_share(1, true)),
                     unmatched_share(0, false), unmatched_share(1, false)});
  }

  // Of that side's time, the share of the rows that the other side lacks.
  double unmatched_share(std::size_t side, bool with_inner_rows) const {
    double all_ns = 1;
    double unmatched_ns = 0;
    for (const auto& [key, measures] : sides_[side]->front().layers) {
      if (measures.kind != Measures::Kind::row) continue;
      const double ns = measures.ns[by_mean] * static_cast<double>(measures.steps);
      const auto parent = layers_.find(measures.parent);
      const Verdict verdict = layers_.at(key).verdict;
      if (parent == layers_.end()) all_ns += ns;
      if ((verdict == Verdict::added || verdict == Verdict::gone) &&
          (parent == layers_.end() || (with_inner_rows && parent->second.is_in_both())))
        unmatched_ns += ns;
    }
    return std::min(unmatched_ns / all_ns, 1.0);
  }

  // Among dozens of blocks, a few always move a little. Their sum speaks for them, short of a
  // regression.
  bool is_noise_within_family(const Layer& layer) const {
    const bool has_moved = layer.verdict == Verdict::slower || layer.verdict == Verdict::faster;
    if (!has_moved || layer.kind != Measures::Kind::row || layer.is_surely(Verdict::slower) ||
        layer.evidence == Evidence::exact)
      return false;
    return layers_.at(layer.any().family).rows > 1 &&
           std::max(layer.ratio(), 1 / layer.ratio()) < 1.5;
  }

  static void judge_counts(Layer& layer) {
    // An op's counts only repeat those of its rows.
    if (!layer.is_in_both() || layer.verdict == Verdict::rerouted ||
        layer.kind == Measures::Kind::op)
      return;
    // Two windows hold the same mix of a row's sizes only if they hold as many calls.
    const bool has_as_many = layer.runs[0][0]->steps == layer.runs[1][0]->steps;
    if (layer.any().is_in_window && !has_as_many) return;
    for (std::size_t kind = 0; kind < count_kinds; ++kind)
      layer.counts[kind] = change_in_count(layer, kind);
    // What a run allocates once would pass for a change, if one side has more steps to spread it
    // over.
    if (!has_as_many) layer.counts[count_allocated] = 0;
    // The same work can reach more experts, and so more weights.
    if (layer.has_experts && layer.counts[count_macs] <= 0) layer.counts[count_params] = 0;
  }

  static bool has_changed(const Change& change) {
    const bool is_quiet = change.verdict == Verdict::same || change.verdict == Verdict::too_small ||
                          change.verdict == Verdict::rerouted;
    return !is_quiet || (change.has_other_kernel() && change.kind != Measures::Kind::op) ||
           change.counts != decltype(change.counts){};
  }

  // A family speaks for its rows if most of them have moved with it. Otherwise they speak for it.
  bool is_news(const Layer& layer) const {
    if (layer.any().is_engine_step) return true;
    if (!has_changed(layer)) return false;
    if (layer.kind != Measures::Kind::row) return true;
    const Layer& family = layers_.at(layer.any().family);
    if (layer.is_regression() && !family.is_regression()) return true;
    const bool is_like_family =
        family.verdict == layer.verdict || layer.verdict == Verdict::too_small ||
        (layer.verdict == Verdict::same && layer.kernels[1] == family.kernels[1]) ||
        ((layer.verdict == Verdict::slower || layer.verdict == Verdict::faster) &&
         layer.evidence == Evidence::unsure);
    const bool is_only_cause =
        layer.is_in_both() && family.is_in_both() &&
        ((layer.evidence != Evidence::unsure && layer.verdict == family.verdict &&
          layer.added_ns() / family.added_ns() > 0.5) ||
         (layer.has_grown() && layer.counts == family.counts));
    return family.rows == 1 || !is_like_family || !has_changed(family) || is_only_cause;
  }

  const Sides sides_;
  const CompareOptions& options_;
  Layers layers_;
};

}  // namespace

Comparison compare(const std::vector<Run>& base, const std::vector<Run>& changed,
                   const CompareOptions& options) {
  const auto describe = [](const std::vector<Run>& runs) {
    lp::String text = lp::printable(runs[0].file);
    if (runs.size() > 1) lp::fill_in(text, " and {} more", {runs.size() - 1});
    if (!runs[0].build.empty()) lp::fill_in(text, " ({})", {runs[0].build});
    return text;
  };
  Comparison comparison = Judge(base, changed, options).result();
  comparison.descriptions = {describe(base), describe(changed)};
  return comparison;
}

}  // namespace cli
