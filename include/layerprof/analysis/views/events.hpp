// The events view: a row for each call in the trace. A trace has millions, so the calls are visited
// one at a time, and only the rows that will be shown are kept.
#pragma once

#include "layerprof/analysis/rows/roofline.hpp"
#include "layerprof/analysis/steps/calls.hpp"
#include "layerprof/analysis/steps/charged_events.hpp"
#include "layerprof/analysis/views/selection.hpp"

LAYERPROF_COLD_BEGIN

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

// The innermost call that was open at a kernel's launch and has its launcher's name. For a layer of
// a graph there is none, and it is the innermost of all. None if the trace lacks the call.
inline std::uint32_t launcher_of(const Event& kernel, const TrackData& track,
                                 const TrackData& thread, const List<Nesting>& nesting) {
  const std::uint32_t innermost = call_at(thread, nesting, kernel.origin.ticks);
  const std::uint32_t launcher = track.paths[kernel.path].parent;
  for (std::uint32_t call = innermost; call != none && launcher != none;
       call = nesting[call].parent) {
    if (thread.paths[thread.events[call].path].name == track.paths[launcher].name) return call;
  }
  return innermost;
}

// What a device took for one of a thread's calls.
struct DeviceCall {
  const Event* event = nullptr;
  std::uint64_t self_ticks = 0;
  std::uint64_t kernels = 0;  // that it launched itself
  std::uint64_t kernel_ticks = 0;
};

inline void add_kernels(List<DeviceCall>& calls, const TrackData& thread, const TrackData& track,
                        const List<Event>& events) {
  calls.resize(thread.events.size());
  const List<Nesting> nesting = nesting_of(thread, thread.events);
  for (const Event& event : events) {
    if (event.origin.track != thread.id || !is_kernel(track.paths[event.path].kind)) continue;
    const std::uint32_t launcher = launcher_of(event, track, thread, nesting);
    if (launcher == none) continue;
    ++calls[launcher].kernels;
    calls[launcher].kernel_ticks += event.ticks();
  }
}

// By the position of the thread's call. Empty if it launched nothing.
inline List<DeviceCall> device_calls_of(const TrackData& thread, const ProfileData& profile,
                                        const ChargedEvents& charged) {
  List<DeviceCall> calls;
  for (const TrackData& track : profile.tracks) {
    if (track.kind == TrackKind::kernels && (track.launcher == thread.id || track.launcher == 0))
      add_kernels(calls, thread, track, charged.of(track));
    if (track.kind != TrackKind::stream) continue;
    calls.resize(thread.events.size());
    const List<Nesting> nesting = nesting_of(track, track.events);
    List<std::uint64_t> replayed_ticks(track.events.size());
    for (std::uint32_t i = count_of(track.events); i-- > 0;) {
      const Event& event = track.events[i];
      const std::uint64_t self_ticks = nesting[i].self_ticks + replayed_ticks[i];
      const bool is_ours = event.origin.track == thread.id && event.origin.has_arrow;
      const std::uint32_t launch =
          is_ours ? launch_of(event, track.paths[event.path], thread) : none;
      if (launch != none) {
        calls[launch].event = &event;
        calls[launch].self_ticks = self_ticks;
      } else if (nesting[i].parent != none) {
        replayed_ticks[nesting[i].parent] += self_ticks;
      }
    }
  }
  return calls;
}

class CallLister {
 public:
  CallLister(const ProfileData& profile, const TableOptions& options)
      : profile_(profile), options_(options) {}

  List<TableRow> list() {
    walk();  // a row's shares need the sum of all calls
    whole_ = whole_of(outermost_, false);
    has_whole_ = true;
    walk();
    keep_top();
    List<TableRow> rows;
    rows.reserve(shown_.size() + 1);
    for (ShownCall& call : shown_) rows.push_back(std::move(call.row));
    if (hidden_.count != 0) rows.push_back(std::move(hidden_.finish("row"))).whole = whole_;
    add_up_self_times(rows);
    return rows;
  }

 private:
  struct OpenCall {
    const Event* event;
    DeviceCall device;
    std::uint64_t position;  // in the order that calls began, track by track
    InclusiveFigures children{};
  };

  struct ShownCall {
    TableRow row;
    Cell sort_key;
    std::uint64_t position;
  };

  // Ends each call that a thread made in the trace, after the calls inside it.
  void walk() {
    std::uint64_t calls = 0;
    for (const TrackData& track : profile_.tracks) {
      if (track.kind != TrackKind::thread) continue;
      const List<DeviceCall> device_calls = device_calls_of(track, profile_, charged_);
      for (std::size_t i = 0; i < track.events.size(); ++i) {
        const Event& event = track.events[i];
        if (!is_call(track, event)) continue;
        while (!open_.empty() && !encloses(track, *open_.back().event, event)) end_call(track);
        open_.push_back(
            {&event, i < device_calls.size() ? device_calls[i] : DeviceCall{}, calls++});
      }
      while (!open_.empty()) end_call(track);
      for (const Event& event : track.off_stack_events) {
        open_.push_back({&event, {}, calls++});
        end_call(track);
      }
    }
  }

  void end_call(const TrackData& track) {
    const OpenCall& open = open_.back();
    const Event& event = *open.event;
    const PathData& path = track.paths[event.path];
    Figures call{figures_of(track, path, event.is_open ? nullptr : &path.variants[event.variant]),
                 {}};
    OwnFigures& own = call.own;
    own.times = event.is_open ? Times{} : times_of(event, 0);
    own.items = event.is_open ? Count{} : own.variant->call_items;
    own.has_histogram = false;
    own.is_open = event.is_open;
    own.order_ticks = event.begin_ticks;
    if (open.device.event != nullptr)
      own.device.times = times_of(*open.device.event, open.device.self_ticks);

    const InclusiveFigures& children = open.children;
    const Cost declared = own.variant == nullptr ? Cost{} : own.variant->call_cost;
    const std::uint64_t total_ns = larger(profile_.clock.to_ns(event.ticks()), children.total_ns);
    InclusiveFigures& inclusive = call.inclusive;
    inclusive.total_ns = total_ns;
    inclusive.counted_ns = declared.flops().has_value() ? total_ns : children.counted_ns;
    inclusive.scopes = children.scopes + 1;
    inclusive.cost = declared_or(declared, children.cost);
    inclusive.cost.params = declared.params;  // a child called twice would count twice
    inclusive.products = children.products;
    if (own.variant != nullptr && own.variant->arithmetic != Element::unstated)
      inclusive.products = {{own.variant->arithmetic, static_cast<double>(declared.macs.value())}};
    own.self_ns = total_ns - children.total_ns;
    if (!declared.flops().has_value() && !declared.bytes.has_value()) {
      const std::uint32_t earlier = earlier_children_of(track, event);
      const std::uint64_t ticks =
          earlier == none ? 0 : call_sums_of(track.paths[earlier]).self_ticks;
      inclusive.unfinished_ns =
          children.unfinished_ns + smaller(profile_.clock.to_ns(ticks), own.self_ns);
    }
    const std::uint64_t kernel_ns = profile_.clock.to_ns(open.device.kernel_ticks);
    inclusive.device = children.device;
    inclusive.device.add_kernels(open.device.kernels, kernel_ns);
    finish_device_time(call, {{}, declared, path.kind == PathKind::launch ? 1U : 0U},
                       profile_.clock);
    own.device.self_ns += kernel_ns;
    if (lacks_kernels_) withhold_rate(inclusive.device, Row::Kind::scope);

    if (has_whole_) visit(call);
    open_.pop_back();
    add(open_.empty() ? outermost_ : open_.back().children, call.inclusive);
  }

  // The call is the last of `open_`.
  void visit(const Figures& call) {
    const std::uint64_t position = open_.back().position;
    const bool is_too_late = order_.cell == nullptr && position > last_top_position_;
    if (is_too_late || (options_.depth != 0 && open_.size() > options_.depth))
      return hidden_.add_self(call);

    TableRow row = row_of_call(call);
    if (!(globs_.empty() || matches_any(globs_, row.name)) || !is_large_enough(row, options_))
      return hidden_.add_self(row);
    Cell sort_key = order_.cell == nullptr ? Cell{} : order_.cell(row);
    shown_.push_back({std::move(row), std::move(sort_key), position});
    if (options_.top != 0 && shown_.size() / 2 >= options_.top) keep_top();
  }

  TableRow row_of_call(const Figures& call) const {
    const PathData& path = *call.own.path;
    Group group;
    group.name = label_of(path);
    group.first_index = group.last_index = path.index;
    group.kind = row_kind(path.kind);
    TableRow row = row_of(group, call, profile_.clock);
    row.depth = count_of(open_) - 1;
    for (const OpenCall& open : open_) {
      const PathData& around = call.own.track->paths[open.event->path];
      if (&open != open_.begin()) row.path += '/';
      row.path += indexed_text(text_of(around.name), around.index);
    }
    row.whole = whole_;
    roofs_.fill(row);
    row.has_start = true;
    row.start_ns = profile_.clock.to_ns(call.own.order_ticks - origin_ticks_);
    return row;
  }

  void keep_top() {
    stable_sort(shown_, [this](const ShownCall& a, const ShownCall& b) {
      if (sorts_before(a.sort_key, b.sort_key, order_.is_ascending)) return true;
      return !sorts_before(b.sort_key, a.sort_key, order_.is_ascending) && a.position < b.position;
    });
    if (options_.top == 0 || shown_.size() < options_.top) return;
    for (; shown_.size() > options_.top; shown_.pop_back()) hidden_.add_self(shown_.back().row);
    last_top_position_ = shown_.back().position;
  }

  const ProfileData& profile_;
  const TableOptions& options_;
  const Roofs roofs_{profile_};
  const ChargedEvents charged_{profile_.tracks};
  const bool lacks_kernels_ = lacks_any_kernel(profile_);
  const SortOrder order_ = choose_sort(options_, false);
  const List<String> globs_ = globs_of(options_.match);
  const std::uint64_t origin_ticks_ = earliest_ticks(profile_);
  List<OpenCall> open_;
  InclusiveFigures outermost_;
  Whole whole_;
  bool has_whole_ = false;
  List<ShownCall> shown_;
  std::uint64_t last_top_position_ = UINT64_MAX;
  HiddenRows hidden_;
};

LAYERPROF_COLD_END
