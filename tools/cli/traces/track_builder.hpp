// Adds paths, variants and calls to one track of a profile.
#pragma once

#include <layerprof/analysis/tree/forest.hpp>

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "traces/reader.hpp"

namespace cli {

// A variant of a path, by their positions.
struct Place {
  std::uint32_t path = lp::none;
  std::uint16_t variant = 0;
};

class TrackBuilder {
 public:
  TrackBuilder(std::uint32_t id, const ReadOptions& options)
      : keeps_events_(options.needs_events),
        max_variants_(options.needs_events || options.needs_all_shapes ? 1000 : 16) {
    track.id = id;
  }

  // Finds or adds a path. Siblings of one name are kept apart if `split` differs.
  std::uint32_t path_for(std::uint32_t parent, const lp::PlaceRecord<lp::String>& row,
                         std::uint64_t split = 0) {
    const auto [known, is_new] = paths_.try_emplace({parent, split, row.index, row.kind, row.name},
                                                    lp::count_of(track.paths));
    if (!is_new) return known->second;
    lp::PathData& path = track.paths.emplace_back();
    path.id = next_id_++;
    path.parent = parent;
    path.parent_id = parent == lp::none ? 0 : track.paths[parent].id;
    path.kind = row.kind;
    path.name = row.name;
    path.index = row.index;
    return known->second;
  }

  // Past the limit, calls share one merged variant, which still has their exact totals.
  Place place_for(std::uint32_t position, const lp::VariantData& details) {
    lp::PathData& path = track.paths[position];
    const auto is_same = [&details](const lp::VariantData& known) {
      return known.call_cost == details.call_cost && lp::have_same_shapes(known, details) &&
             known.op == details.op && known.arithmetic == details.arithmetic &&
             known.call_items == details.call_items;
    };
    const auto* found = std::find_if(path.variants.begin(), path.variants.end(), is_same);
    if (found != path.variants.end())
      return {position, static_cast<std::uint16_t>(found - path.variants.begin())};
    if (path.variants.empty()) path.op = details.op;
    if (path.variants.size() <= max_variants_) {
      const bool is_last = path.variants.size() == max_variants_;
      lp::VariantData& variant = path.variants.push_back(is_last ? lp::VariantData{} : details);
      variant.id = path.kind == lp::PathKind::counter ? path.id : next_id_++;
      variant.is_merged |= is_last;
      variant.times = {};
      variant.total_cost = {};
      variant.total_items = {};
    }
    return {position, static_cast<std::uint16_t>(path.variants.size() - 1)};
  }

  // Puts a call in the timeline, if that is wanted. Calls come in the order that they began.
  std::size_t add_event(const lp::Event& event) {
    if (!keeps_events_) return SIZE_MAX;
    lp::List<lp::Event>& events =
        lp::is_off_stack(track.paths[event.path].kind) ? track.off_stack_events : track.events;
    events.push_back(event);
    return events.size() - 1;
  }

  // Adds a call to the statistics.
  void count(const lp::Event& call, std::uint64_t self_ticks, const lp::VariantData& details) {
    lp::PathData& path = track.paths[call.path];
    lp::VariantData& variant = path.variants[call.variant];
    lp::add_times(variant.times, lp::times_of(call, self_ticks));
    variant.total_cost += details.call_cost;
    variant.total_cost.params = details.call_cost.params;
    variant.total_items += details.call_items;

    const auto bucket = static_cast<std::uint32_t>(lp::Buckets::of(call.ticks()));
    const std::size_t at = lp::count_leading(
        path.histogram, [bucket](const lp::BucketRecord& one) { return one.bucket < bucket; });
    if (at < path.histogram.size() && path.histogram[at].bucket == bucket) {
      ++path.histogram[at].calls;
    } else {
      lp::add_histogram(path.histogram, {{bucket, 1}});
    }
  }

  lp::TrackData track;

 private:
  using PathKey = std::tuple<std::uint32_t, std::uint64_t, std::int64_t, lp::PathKind, std::string>;

  bool keeps_events_;
  std::size_t max_variants_;
  std::map<PathKey, std::uint32_t> paths_;
  std::uint32_t next_id_ = 1;
};

}  // namespace cli
