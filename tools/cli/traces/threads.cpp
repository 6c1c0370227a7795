// Nests each thread's calls by their times.
#include <unordered_map>

#include "traces/assembly.hpp"

namespace cli::threads {
namespace {

// A call that workers on other threads may have been working for.
struct Employer {
  std::uint64_t begin_ticks;
  std::uint64_t end_ticks;
  std::uint32_t site;    // none in a step that is left out
  std::uint32_t around;  // the employer that it is in
};

// What the lanes of a trace need to know of one another.
struct Shared {
  struct Employers {
    std::uint32_t track;
    std::deque<Employer> calls{};
  };

  std::multimap<std::string, Employers> employers;  // by process
  // By process and name, in order.
  std::map<std::pair<std::string, std::string>, std::vector<std::int64_t>> step_begins_ns;
  bool has_workers = false;
  std::uint64_t cut_frames = 0;
  std::uint64_t crossing_calls = 0;
};

lp::PathKind path_kind(Role role) {
  switch (role) {
    case Role::step: return lp::PathKind::step;
    case Role::frame: return lp::PathKind::function;
    case Role::async: return lp::PathKind::async;
    case Role::sample: return lp::PathKind::counter;
    default: return lp::PathKind::scope;
  }
}

class LaneBuilder {
 public:
  LaneBuilder(Assembly& assembly, Shared& shared, const TraceLane& lane, bool employs)
      : assembly_(assembly),
        shared_(shared),
        lane_(lane),
        position_(assembly.add_track()),
        builder_(assembly.tracks.back()) {
    builder_.track.name = lane.name;
    builder_.track.is_aside = lane.is_aside;
    if (lane.is_stream) builder_.track.kind = lp::TrackKind::stream;
    if (employs) employers_ = &shared.employers.insert({lane.process, {position_}})->second.calls;
  }

  void add(const TraceEvent& event) {
    const Meaning& meaning = assembly_.meanings[event.kind];
    const lp::Event call{assembly_.ticks_at(event.begin_ns),
                         static_cast<std::uint64_t>(event.duration_ns)};
    switch (meaning.role) {
      case Role::async: return add_async(call, event);
      case Role::sample: return add_sample(call, meaning.name, call.payload);
      case Role::allocation: return add_allocation(event, meaning);
      default: return add_call(call, event);
    }
  }

  void finish() {
    while (!open_.empty()) close();
  }

 private:
  struct Open {
    lp::Event call;
    Role role;
    std::uint32_t site;  // none in a step that is left out
    const lp::VariantData* details;
    bool is_in_step = false;
    std::uint32_t employer = lp::none;  // itself, or the nearest around it
    std::uint64_t child_ticks = 0;
    std::size_t event = SIZE_MAX;  // its position in the timeline
  };

  struct OpenSpan {
    std::uint64_t end_ticks;
    std::uint32_t site;
  };

  bool is_in_adoption_only() const { return open_.size() == 1 && is_adopting_; }

  void add_call(lp::Event call, const TraceEvent& event) {
    const Meaning& meaning = assembly_.meanings[event.kind];
    close_those_not_around(call, meaning.role);
    if (open_.empty() && lane_.is_worker && employers_ == nullptr) adopt(call);
    if (open_.empty() && lane_.is_stream) count_pair(call);

    const Open outside{{}, Role::scope, lp::none, nullptr};
    const Open& outer = open_.empty() ? outside : open_.back();
    const Role role = meaning.role == Role::step && outer.is_in_step ? Role::scope : meaning.role;
    const bool is_left_out = (!open_.empty() && outer.site == lp::none) ||
                             (role == Role::step && is_warm_up(meaning.name, event.begin_ns));
    Open opened{call,
                role,
                is_left_out ? lp::none : site_for(outer.site, event.kind, role),
                &meaning.details,
                outer.is_in_step || role == Role::step,
                outer.employer};
    builder_.track.is_main |= role == Role::step;
    if (role == Role::step && !is_left_out)
      assembly_.first_step_ticks = std::min(assembly_.first_step_ticks, call.begin_ticks);
    if (employers_ != nullptr && (meaning.takes_workers || role == Role::step)) {
      opened.employer = static_cast<std::uint32_t>(employers_->size());
      employers_->push_back({call.begin_ticks, call.end_ticks(), opened.site, outer.employer});
    }
    if (const std::uint64_t link = assembly_.link_of(event)) {
      const Open owner = owner_of_work(opened);
      assembly_.launches.push_back({link, call.begin_ticks, owner.site, position_,
                                    owner.role == Role::graph_launch, meaning.launches_kernels});
    }
    open(opened);
  }

  // One call of a device's API can make another, as CUDA's runtime calls its driver. Their work
  // goes to the nearest call that is neither, if there is one.
  Open owner_of_work(const Open& call) const {
    if (call.role != Role::launch) return call;
    const auto caller = std::find_if(open_.rbegin(), open_.rend(),
                                     [](const Open& one) { return one.role != Role::launch; });
    if (caller != open_.rend()) return *caller;
    return open_.empty() ? call : open_.front();
  }

  void open(Open opened) {
    if (opened.site != lp::none) {
      opened.call.path = assembly_.sites[opened.site].place.path;
      opened.call.variant = assembly_.sites[opened.site].place.variant;
      opened.event = builder_.add_event(opened.call);
    }
    open_.push_back(opened);
    refuse_deep_calls(open_.size());
  }

  void close() {
    const Open closed = open_.back();
    open_.pop_back();
    if (open_.empty()) is_adopting_ = false;
    if (closed.site == lp::none) return;
    const std::uint64_t ticks = closed.call.ticks();
    builder_.count(closed.call, ticks - lp::smaller(ticks, closed.child_ticks), *closed.details);
    if (!open_.empty()) open_.back().child_ticks += ticks;
  }

  static bool gives_way(Role role, Role other) {
    return role == Role::frame || (other == Role::step && role != Role::step);
  }

  // Leaves open only the calls that `call` is inside. Where two cross, one of them may be cut.
  void close_those_not_around(lp::Event& call, Role role) {
    // Tools that round each time to a microsecond let a call outlast its parent by as much.
    constexpr std::uint64_t rounding_ns = 1000;
    for (; !open_.empty(); close()) {
      Open& outer = open_.back();
      const std::uint64_t end_ticks = outer.call.end_ticks();
      const bool is_last_instant =
          role == Role::launch && outer.role != Role::launch && call.end_ticks() == end_ticks;
      if (call.begin_ticks >= end_ticks && !is_last_instant) continue;
      const bool is_inside = call.end_ticks() <= end_ticks + rounding_ns;
      if (is_inside || gives_way(role, outer.role)) {
        if (!is_inside) note_cut(role);
        call.payload = lp::smaller(call.end_ticks(), end_ticks) - call.begin_ticks;
        return;
      }
      if (is_in_adoption_only()) continue;
      note_cut(outer.role);
      if (gives_way(outer.role, role)) cut_short(outer, call.begin_ticks);
    }
  }

  void note_cut(Role role) {
    ++(role == Role::frame ? shared_.cut_frames : shared_.crossing_calls);
  }

  void cut_short(Open& opened, std::uint64_t end_ticks) {
    opened.call.payload = end_ticks - opened.call.begin_ticks;
    if (opened.event != SIZE_MAX) builder_.track.events[opened.event].payload = opened.call.payload;
    if (opened.employer != lp::none && (*employers_)[opened.employer].site == opened.site)
      (*employers_)[opened.employer].end_ticks = end_ticks;
  }

  bool is_warm_up(const std::string& step, std::int64_t begin_ns) const {
    const std::size_t warmup_steps = assembly_.options.steps.warmup_steps;
    if (warmup_steps == 0) return false;
    const std::vector<std::int64_t>& begins_ns = shared_.step_begins_ns.at({lane_.process, step});
    return warmup_steps >= begins_ns.size() || begin_ns < begins_ns[warmup_steps];
  }

  // Opens an adoption around a worker's outermost call, if it began while an employer was open.
  void adopt(const lp::Event& call) {
    const auto [first, last] = shared_.employers.equal_range(lane_.process);
    for (auto thread = first; thread != last; ++thread) {
      const Employer* employer = employer_of(call, thread->second.calls);
      if (employer == nullptr) continue;
      static const lp::VariantData nothing;
      Open adoption{call, Role::scope, adoption_of(employer->site), &nothing};
      adoption.call.origin = {call.begin_ticks, assembly_.tracks[thread->second.track].track.id, 0,
                              0, true};
      open(adoption);
      is_adopting_ = true;
      return;
    }
  }

  // The innermost that lasts as long as the call; or else the outermost, unless that is no step.
  const Employer* employer_of(const lp::Event& call, const std::deque<Employer>& employers) const {
    const auto later = std::partition_point(
        employers.begin(), employers.end(),
        [&call](const Employer& one) { return one.begin_ticks <= call.begin_ticks; });
    for (auto at = static_cast<std::uint32_t>(later - employers.begin() - 1); at != lp::none;
         at = employers[at].around) {
      const Employer& one = employers[at];
      const bool is_step =
          one.site == lp::none || assembly_.path_at(one.site).kind == lp::PathKind::step;
      if (call.end_ticks() <= one.end_ticks || (is_step && call.begin_ticks < one.end_ticks))
        return &one;
    }
    return nullptr;
  }

  std::uint32_t adoption_of(std::uint32_t employer) {
    if (employer == lp::none) return lp::none;
    const Site& adopted = assembly_.sites[employer];
    const lp::PathData& row = assembly_.path_at(employer);
    const std::uint32_t path =
        builder_.path_for(lp::none, {row.name, row.index, lp::PathKind::adopted},
                          std::uint64_t{adopted.track} << 32 | adopted.place.path);
    lp::List<lp::PlaceRecord<lp::String>>& place = builder_.track.paths[path].place;
    if (place.empty()) {
      for (std::uint32_t site = employer; site != lp::none; site = assembly_.sites[site].parent) {
        const lp::PathData& above = assembly_.path_at(site);
        place.push_back({above.name, above.index, above.kind});
      }
      std::reverse(place.begin(), place.end());
    }
    return site_at(employer, builder_.place_for(path, {}));
  }

  std::uint32_t site_at(std::uint32_t parent, Place place) {
    const auto [known, is_new] = sites_.try_emplace(
        {parent, place.path, place.variant}, static_cast<std::uint32_t>(assembly_.sites.size()));
    if (is_new) assembly_.sites.push_back({parent, position_, place});
    return known->second;
  }

  std::uint32_t site_for(std::uint32_t parent, std::uint32_t kind, Role role) {
    const auto [known, is_new] = sites_by_kind_.try_emplace(std::uint64_t{parent} << 32 | kind);
    if (!is_new) return known->second;
    const Meaning& meaning = assembly_.meanings[kind];
    const std::uint32_t outer = parent == lp::none ? lp::none : assembly_.sites[parent].place.path;
    // Calls that leave their cost to their children get a path of their own, as in the recorder.
    const std::uint32_t path =
        builder_.path_for(outer, {meaning.name, meaning.index, path_kind(role)},
                          lp::known_fields(meaning.details.call_cost));
    return known->second = site_at(parent, builder_.place_for(path, meaning.details));
  }

  void count_pair(const lp::Event& call) {
    assembly_.add_to_device(0, lp::traced_work({call.begin_ticks, call.end_ticks()}, call.origin,
                                               /*is_kernel=*/false));
  }

  // Spans with one id nest. One inside another of its name is recursion, and counts once.
  void add_async(lp::Event call, const TraceEvent& event) {
    const Meaning& meaning = assembly_.meanings[event.kind];
    std::vector<OpenSpan>& around = open_spans_[event.link];
    while (!around.empty() && (event.link == 0 || around.back().end_ticks < call.end_ticks() ||
                               around.back().end_ticks == call.begin_ticks))
      around.pop_back();
    for (const OpenSpan& outer : around) {
      lp::PathData& path = builder_.track.paths[assembly_.sites[outer.site].place.path];
      if (path.name == meaning.name) return static_cast<void>(++path.nested_calls);
    }
    const std::uint32_t site =
        site_for(around.empty() ? lp::none : around.back().site, event.kind, Role::async);
    around.push_back({call.end_ticks(), site});
    refuse_deep_calls(around.size());
    call.path = assembly_.sites[site].place.path;
    call.variant = assembly_.sites[site].place.variant;
    builder_.add_event(call);
    builder_.count(call, call.ticks(), meaning.details);
  }

  void add_sample(const lp::Event& at, const std::string& name, std::uint64_t value_bits) {
    const std::uint32_t path =
        builder_.path_for(lp::none, {name, lp::no_index, lp::PathKind::counter});
    builder_.place_for(path, {});
    builder_.add_event({at.begin_ticks, value_bits, path});
    lp::CounterValues& counter = builder_.track.paths[path].counter;
    counter = lp::with_sample(counter, at.begin_ticks, lp::bit_cast<double>(value_bits));
  }

  void add_allocation(const TraceEvent& event, const Meaning& meaning) {
    const lp::Event at{assembly_.ticks_at(event.begin_ns)};
    const lp::List<lp::PoolData>& pools = assembly_.profile.pools;
    const auto* pool =
        std::find_if(pools.begin(), pools.end(),
                     [&meaning](const lp::PoolData& one) { return one.name == meaning.name; });
    add_sample(at, pool->counter_name,
               lp::bit_cast<std::uint64_t>(static_cast<double>(event.link)));

    const auto owner = std::find_if(open_.rbegin(), open_.rend(), [&at](const Open& one) {
      return at.begin_ticks <= one.call.end_ticks();
    });
    const auto change = lp::bit_cast<double>(event.duration_ns);
    if (owner == open_.rend() || owner->site == lp::none || !(std::abs(change) < 1e18)) return;
    lp::PoolRecord added{static_cast<std::uint32_t>(pool - pools.begin())};
    (change > 0 ? added.allocated_bytes : added.freed_bytes) = lp::rounded(std::abs(change));
    added.allocations = change > 0 ? 1 : 0;
    added.peak_bytes = change > 0 ? event.link : 0;

    lp::List<lp::PoolRecord>& uses = builder_.track.paths[owner->call.path].pools;
    auto* use = std::find_if(uses.begin(), uses.end(), [&added](const lp::PoolRecord& one) {
      return one.pool == added.pool;
    });
    if (use == uses.end()) {
      uses.push_back(added);
    } else {
      lp::for_each_field(lp::FieldAdder{}, *use, added);
    }
  }

  Assembly& assembly_;
  Shared& shared_;
  const TraceLane& lane_;
  const std::uint32_t position_;  // of its track
  TrackBuilder& builder_;
  std::deque<Employer>* employers_ = nullptr;  // null unless workers can work for this lane
  std::vector<Open> open_;
  bool is_adopting_ = false;  // whether the outermost of those is an adoption
  std::unordered_map<std::uint64_t, std::vector<OpenSpan>> open_spans_;  // by link
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint16_t>, std::uint32_t> sites_;
  std::unordered_map<std::uint64_t, std::uint32_t> sites_by_kind_;
};

// The events are by lane, so a step inside another comes while that is the latest.
void find_steps(const Assembly& assembly, Events first, const Events& last, Shared& shared) {
  const TraceEvent* latest = nullptr;
  const auto lane_of = [&assembly](const TraceEvent& event) {
    return assembly.trace.kinds[event.kind].lane;
  };
  for (; first != last; ++first) {
    const Meaning& meaning = assembly.meanings[first->kind];
    if (meaning.role != Role::step) continue;
    std::vector<std::int64_t>& begins_ns =
        shared.step_begins_ns[{assembly.trace.lanes[lane_of(*first)].process, meaning.name}];
    if (latest != nullptr && lane_of(*latest) == lane_of(*first) &&
        first->end_ns() <= latest->end_ns())
      continue;
    begins_ns.push_back(first->begin_ns);
    latest = &*first;
  }
  std::size_t most_steps = 0;
  for (auto& [name, begins_ns] : shared.step_begins_ns) {
    std::sort(begins_ns.begin(), begins_ns.end());
    most_steps = std::max(most_steps, begins_ns.size());
  }
  require_steps_after_warm_up(most_steps, assembly.options.steps);
}

}  // namespace
}  // namespace cli::threads

void cli::add_threads(Assembly& assembly, Events first, const Events& last) {
  threads::Shared shared;
  threads::find_steps(assembly, first, last, shared);
  const Trace& trace = assembly.trace;
  shared.has_workers =
      std::any_of(trace.lanes.begin(), trace.lanes.end(), std::mem_fn(&TraceLane::is_worker));
  while (first != last) {
    const std::uint32_t lane = trace.kinds[first->kind].lane;
    threads::LaneBuilder builder(assembly, shared, trace.lanes[lane],
                                 shared.has_workers && assembly.leads[lane]);
    for (; first != last && trace.kinds[first->kind].lane == lane; ++first) builder.add(*first);
    builder.finish();
  }

  lp::List<lp::String>& remarks = assembly.profile.remarks;
  if (shared.cut_frames != 0)
    remarks.push_back("Cut at the edge of a step or another call: " +
                      lp::counted(shared.cut_frames, "Python frame") + '.');
  if (shared.crossing_calls != 0)
    remarks.push_back("Overlapping another call of its thread without nesting: " +
                      lp::counted(shared.crossing_calls, "call") +
                      ". One is cut at a step's edge; otherwise both count in full, so totals "
                      "above them can be too high.");
}
