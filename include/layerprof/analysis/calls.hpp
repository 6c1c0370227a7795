// Works on the single calls in the trace: their nesting, and the statistics of a stretch of them.
#pragma once

#include "layerprof/analysis/tree.hpp"
#include "layerprof/profile/tidy.hpp"

LAYERPROF_COLD_BEGIN

struct Nesting {
  std::uint32_t parent = none;  // the event around it
  std::uint64_t self_ticks = 0;
};

// Returns the enclosing call and the self time of each event.
inline List<Nesting> nesting_of(const TrackData& track, const List<Event>& events) {
  List<Nesting> nesting(events.size());
  std::uint32_t around = none;
  for (std::uint32_t i = 0; i < count_of(events); ++i) {
    const Event& event = events[i];
    if (!is_call(track, event)) continue;
    while (around != none && !encloses(track, events[around], event))
      around = nesting[around].parent;
    nesting[i] = {around, event.ticks()};
    if (around != none) {
      std::uint64_t& outer_self = nesting[around].self_ticks;
      outer_self -= smaller(outer_self, event.ticks());
    }
    around = i;
  }
  return nesting;
}

// The call on a thread that launched `event`. None if the trace lacks it, or a graph replayed it.
inline std::uint32_t launch_of(const Event& event, const PathData& path, const TrackData& thread) {
  auto low = static_cast<std::uint32_t>(count_leading(thread.events, [&event](const Event& call) {
    return call.begin_ticks < event.origin.ticks;
  }));
  for (; low < count_of(thread.events) && thread.events[low].begin_ticks == event.origin.ticks;
       ++low) {
    const PathData& host = thread.paths[thread.events[low].path];
    if (host.kind == PathKind::launch && host.name == path.name && host.index == path.index)
      return low;
  }
  return none;
}

// Gives the groups of one thread's calls their device times.
inline void add_device_calls(Forest& forest, const List<std::uint32_t>& group_of,
                             const TrackData& thread, const ProfileData& profile) {
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::stream) continue;
    const List<Nesting> nesting = nesting_of(track, track.events);
    List<std::uint64_t> replayed_ticks(track.events.size());
    for (std::uint32_t i = count_of(track.events); i-- > 0;) {
      const Event& event = track.events[i];
      const std::uint64_t self_ticks = nesting[i].self_ticks + replayed_ticks[i];
      const bool is_ours = event.origin.track == thread.id && event.origin.has_arrow;
      const std::uint32_t launch =
          is_ours ? launch_of(event, track.paths[event.path], thread) : none;
      if (launch != none) {
        forest[group_of[launch]].own.device.times = times_of(event, self_ticks);
      } else if (nesting[i].parent != none) {
        replayed_ticks[nesting[i].parent] += self_ticks;
      }
    }
  }
}

inline void sum_calls(Forest& forest, const ProfileData& profile) {
  for (std::uint32_t id = forest.size(); id-- > 1;) {
    Group& group = forest[id];
    InclusiveFigures children;
    for (const std::uint32_t child : group.children) add(children, forest[child].inclusive);
    const Cost declared = group.own.variant == nullptr ? Cost{} : group.own.variant->call_cost;
    const std::uint64_t total_ns = larger(group.inclusive.total_ns, children.total_ns);
    group.inclusive = {total_ns, declared.flops().has_value() ? total_ns : children.counted_ns,
                       children.scopes + 1, declared_or(declared, children.cost)};
    group.inclusive.cost.params = declared.params;  // a child called twice would count twice
    group.own.self_ns = total_ns - children.total_ns;
    const bool is_launch = group.own.path->kind == PathKind::launch;
    finish_device_time(group, {{}, declared, is_launch ? 1U : 0U}, children.device, profile.clock);
  }
}

// Adds a group for one call. sum_calls() works out its self time later, from its children.
inline std::uint32_t add_call(Forest& forest, std::uint32_t parent, const TrackData& track,
                              const Event& event, const ClockData& clock) {
  const PathData& path = track.paths[event.path];
  const std::uint32_t id =
      forest.add(parent, {text_of(path.name), path.index}, row_kind(path.kind));
  OwnFigures& own = forest[id].own;
  own = figures_of(track, path, event.is_open ? nullptr : &path.variants[event.variant]);
  own.times = event.is_open ? Times{} : times_of(event, 0);
  own.items = event.is_open ? Count{} : own.variant->call_items;
  own.has_histogram = false;
  own.is_open = event.is_open;
  own.order_ticks = event.begin_ticks;
  forest[id].inclusive.total_ns = clock.to_ns(event.ticks());
  return id;
}

// A group for each call that a thread made in the trace, nested as the calls were.
inline Forest forest_of_calls(const ProfileData& profile) {
  Forest forest;
  for (const TrackData& track : profile.tracks) {
    if (track.kind != TrackKind::thread) continue;
    const List<Nesting> nesting = nesting_of(track, track.events);
    List<std::uint32_t> group_of(track.events.size());
    for (std::uint32_t i = 0; i < count_of(track.events); ++i) {
      if (!is_call(track, track.events[i])) continue;
      const std::uint32_t parent =
          nesting[i].parent == none ? top_group : group_of[nesting[i].parent];
      group_of[i] = add_call(forest, parent, track, track.events[i], profile.clock);
    }
    for (const Event& event : track.off_stack_events)
      add_call(forest, top_group, track, event, profile.clock);
    add_device_calls(forest, group_of, track, profile);
  }

  sum_calls(forest, profile);
  return forest;
}

// Gives every figure the value that it has in a blank record, and keeps the labels.
struct FieldClearer {
  template <class Value>
  LAYERPROF_INLINE void operator()(Field field, Value& value, const Value& blank) const {
    if (field.role != Role::label) value = blank;
  }
};

// Replaces the track's statistics with those of its events. The trace does not hold the cost of a
// merged variant's single calls, so that becomes unknown.
inline void recount_from_events(TrackData& track) {
  const PathRecord<String> blank;
  for (PathData& path : track.paths) {
    for_each_field(FieldClearer{}, path, blank);
    for (VariantData& variant : path.variants) variant.times = {};
    path.histogram.clear();
    path.pools.clear();
  }
  const auto count = [&track](const Event& event, std::uint64_t self_ticks) {
    PathData& path = track.paths[event.path];
    if (is_call(track, event)) {
      add_times(path.variants[event.variant].times, times_of(event, self_ticks));
      add_histogram(path.histogram, {{static_cast<std::uint32_t>(Buckets::of(event.ticks())), 1}});
    } else {
      path.counter = with_sample(path.counter, event.begin_ticks, bit_cast<Real>(event.payload));
    }
  };
  const List<Nesting> nesting = nesting_of(track, track.events);
  for (std::uint32_t i = 0; i < count_of(track.events); ++i)
    count(track.events[i], nesting[i].self_ticks);
  for (const Event& event : track.off_stack_events) count(event, event.ticks());
  for (PathData& path : track.paths) {
    for (VariantData& variant : path.variants) {
      const Count params = variant.total_cost.params;
      variant.total_cost = cost_of_calls(variant.call_cost, variant.times.calls);
      variant.total_cost.params = params;
      variant.total_items = variant.call_items * variant.times.calls;
    }
  }
}

LAYERPROF_COLD_END
