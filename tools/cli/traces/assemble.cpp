#include "traces/assemble.hpp"

#include <layerprof/os/symbols.hpp>

#include <memory>
#include <numeric>
#include <set>

#include "traces/assembly.hpp"

namespace cli {
namespace {

std::string form_of_step_name(const std::string& name) {
  std::string form;
  for (const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    if (!is_digit || form.empty() || form.back() != '#') form += is_digit ? '#' : c;
  }
  return form;
}

// The calls that fit the pattern become the only steps. Names that differ only in their numbers,
// such as "iteration 1" and "iteration 2", are one name.
void choose_steps(std::vector<Meaning>& meanings, const std::string& pattern) {
  std::set<std::string> names;
  for (const Meaning& meaning : meanings) {
    if (is_call(meaning.role)) names.insert(meaning.name);
  }
  names = step_names_among(names, pattern);
  std::map<std::string, std::size_t> names_of_form;
  for (const std::string& name : names) ++names_of_form[form_of_step_name(name)];

  for (Meaning& meaning : meanings) {
    if (!is_call(meaning.role)) continue;
    const bool is_step = names.count(meaning.name) != 0;
    if (is_step || meaning.role == Role::step) meaning.role = is_step ? Role::step : Role::scope;
    if (is_step && names_of_form[form_of_step_name(meaning.name)] > 1)
      meaning.name = form_of_step_name(meaning.name);
  }
}

const char* noun_for(char phase) {
  switch (phase) {
    case 'C': return "counter sample";
    case 'i':
    case 'I':
    case 'R':
    case 'n':
    case 'T':
    case 'p': return "instant";
    case 's':
    case 't':
    case 'f': return "flow event";
    case 'N':
    case 'O':
    case 'D': return "object event";
    case 'P': return "stack sample";
    default: return "other event";
  }
}

// "left out 12 instants (gc, resize, ...), which it does not understand"
void warn_of_unknown_events(const Assembly& assembly, std::vector<std::string>& warnings) {
  std::map<std::string, std::pair<std::uint64_t, std::set<std::string>>> unknown;
  for (std::size_t i = 0; i < assembly.meanings.size(); ++i) {
    if (assembly.meanings[i].role != Role::unknown) continue;
    const EventKind& kind = assembly.trace.kinds[i];
    auto& [count, names] = unknown[noun_for(kind.phase)];
    count += kind.count;
    names.insert(kind.name.empty() ? "no name" : lp::elided(lp::printable(kind.name), 32, "..."));
  }
  std::string list;
  for (const auto& [noun, found] : unknown) {
    constexpr std::size_t most_names = 3;
    list += (list.empty() ? "" : ", ") + lp::counted(found.first, noun.c_str());
    std::size_t named = 0;
    for (const std::string& name : found.second) {
      if (named <= most_names)
        list += (named == 0 ? " (" : ", ") + (named < most_names ? name : "...");
      ++named;
    }
    list += ')';
  }
  if (!list.empty()) warnings.push_back("left out, as not understood: " + list);
}

// Workers work for the lanes that have steps. In a process with none, that is its first thread.
std::vector<bool> leading_lanes(const Assembly& assembly) {
  const Trace& trace = assembly.trace;
  std::vector<bool> leads(trace.lanes.size());
  std::set<std::string> led_processes;
  for (std::size_t i = 0; i < trace.kinds.size(); ++i) {
    if (assembly.meanings[i].role != Role::step) continue;
    leads[trace.kinds[i].lane] = true;
    led_processes.insert(trace.lanes[trace.kinds[i].lane].process);
  }
  for (std::size_t i = 0; i < trace.lanes.size(); ++i) {
    const TraceLane& lane = trace.lanes[i];
    if (lane.thread == lane.process && led_processes.count(lane.process) == 0) leads[i] = true;
  }
  return leads;
}

// Leading lanes first, and then by what they are called, so the order of the file does not matter.
std::vector<std::uint32_t> lane_ranks(const Assembly& assembly) {
  const std::vector<TraceLane>& lanes = assembly.trace.lanes;
  const auto key = [&](std::uint32_t lane) {
    return std::tuple<bool, const std::string&, std::size_t, const std::string&, bool>(
        !assembly.leads[lane], lanes[lane].process, lanes[lane].thread.size(), lanes[lane].thread,
        lanes[lane].is_aside);
  };
  std::vector<std::uint32_t> order(lanes.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](std::uint32_t a, std::uint32_t b) { return key(a) < key(b); });
  std::vector<std::uint32_t> ranks(lanes.size());
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

// Each lane's events together, outer calls first, and then the devices' work.
void put_in_order(std::deque<TraceEvent>& events, const Assembly& assembly) {
  struct Order {
    std::uint32_t lane_rank;
    Role role;
  };
  const std::vector<std::uint32_t> ranks = lane_ranks(assembly);
  std::vector<Order> orders;  // by kind
  for (const Meaning& meaning : assembly.meanings) {
    const std::uint32_t lane = assembly.trace.kinds[orders.size()].lane;
    orders.push_back({meaning.role == Role::work ? lp::none : ranks[lane], meaning.role});
  }
  std::stable_sort(events.begin(), events.end(),
                   [&orders](const TraceEvent& a, const TraceEvent& b) {
                     const Order first = orders[a.kind];
                     const Order second = orders[b.kind];
                     if (first.lane_rank != second.lane_rank)
                       return first.lane_rank < second.lane_rank;
                     if (a.begin_ns != b.begin_ns) return a.begin_ns < b.begin_ns;
                     const std::int64_t first_ns = is_call(first.role) ? a.duration_ns : 0;
                     const std::int64_t second_ns = is_call(second.role) ? b.duration_ns : 0;
                     return first_ns != second_ns ? first_ns > second_ns : first.role < second.role;
                   });
}

// Sets the trace's first and last time. Ticks start at 1, as some fields take 0 to mean none.
void measure_span(Assembly& assembly) {
  const Trace& trace = assembly.trace;
  std::int64_t first_ns = INT64_MAX;
  std::int64_t last_ns = INT64_MIN;
  for (const TraceEvent& event : trace.events) {
    first_ns = std::min(first_ns, event.begin_ns);
    last_ns = std::max(last_ns, trace.has_duration(event) ? event.end_ns() : event.begin_ns);
  }
  assembly.origin_ns = first_ns - 1;
  lp::ClockData& clock = assembly.profile.clock;
  clock.name = "the trace's";
  clock.has_spread = true;
  clock.taken_ticks = assembly.ticks_at(last_ns);

  constexpr std::int64_t year_2001_ns = 1'000'000'000'000'000'000;
  const auto base = trace.members.find("baseTimeNanoseconds");
  const std::uint64_t base_ns =
      base == trace.members.end() ? 0 : count_in(parsed(base->second)).value();
  if (base_ns != 0 || first_ns > year_2001_ns)
    clock.taken_unix_ns = base_ns + static_cast<std::uint64_t>(last_ns);
}

void add_pools(Assembly& assembly) {
  std::map<std::string_view, std::pair<lp::PoolData, std::int64_t>> pools;  // with its latest time
  for (const TraceEvent& event : assembly.trace.events) {
    const Meaning& meaning = assembly.meanings[event.kind];
    if (meaning.role != Role::allocation) continue;
    auto& [pool, latest_ns] =
        pools.try_emplace(meaning.name, lp::PoolData{}, INT64_MIN).first->second;
    pool.peak_bytes = std::max(pool.peak_bytes, event.link);
    if (event.begin_ns >= latest_ns) pool.used_bytes = event.link;
    latest_ns = std::max(latest_ns, event.begin_ns);
  }
  for (auto& [name, found] : pools) {
    found.first.name = std::string(name);
    found.first.counter_name = std::string(name) + " bytes";
    assembly.profile.pools.push_back(found.first);
  }
}

std::string_view phases_of(Role role) {
  switch (role) {
    case Role::async: return "bS";
    case Role::sample: return "C";
    case Role::allocation: return "iI";
    default: return "XB";
  }
}

// An event whose phase does not fit its role is not understood.
Role checked_role(const EventKind& kind, Role role) {
  // Metadata and the ends of calls have no rows of their own.
  const bool has_no_row = std::string_view("MEeF").find(kind.phase) != std::string_view::npos;
  if (has_no_row || kind.skeleton == "{}") return Role::redundant;
  const bool fits = phases_of(role).find(kind.phase) != std::string_view::npos;
  return fits || role == Role::redundant ? role : Role::unknown;
}

}  // namespace

Meaning work_named(const std::string& name, std::uint64_t device, std::string stream) {
  constexpr std::uint64_t most_devices = 127;  // that the lanes of a saved profile have room for
  const std::unique_ptr<char, void (*)(void*)> demangled(lp::demangled(name.c_str()), std::free);
  Meaning meaning{Role::work, demangled ? demangled.get() : name};
  meaning.device = static_cast<std::uint32_t>(std::min(device, most_devices));
  meaning.stream = std::move(stream);
  return meaning;
}

Meaning launch_named(const std::string& name) {
  Meaning call{lp::mentions(name, "GraphLaunch") ? Role::graph_launch : Role::launch, name};
  call.launches_kernels = call.role == Role::graph_launch || lp::mentions(name, "*Launch*Kernel*");
  return call;
}

void count_missing_work(lp::ProfileData& profile, std::uint64_t launches) {
  profile.incidents[static_cast<std::size_t>(lp::Incident::kernel_unrecorded)] += launches;
}

void split_off_index(Meaning& meaning) {
  const std::string& name = meaning.name;
  const std::size_t bracket = name.rfind('[');
  if (bracket == std::string::npos || name.back() != ']') return;
  const layerprof::Count index = lp::whole_number({&name[bracket + 1], name.size() - bracket - 2});
  if (!index.has_value() || index.value() > INT64_MAX) return;
  meaning.name.resize(bracket);
  meaning.index = static_cast<std::int64_t>(index.value());
}

Loaded assemble(Trace& trace, const std::function<Meaning(const EventKind&)>& meaning_of,
                const ReadOptions& options) {
  std::vector<Meaning> meanings;
  meanings.reserve(trace.kinds.size());
  for (const EventKind& kind : trace.kinds) meanings.push_back(meaning_of(kind));
  return assemble(trace, std::move(meanings), options);
}

Loaded assemble(Trace& trace, std::vector<Meaning> meanings, const ReadOptions& options) {
  for (std::size_t i = 0; i < meanings.size(); ++i)
    meanings[i].role = checked_role(trace.kinds[i], meanings[i].role);
  Loaded loaded;
  Assembly assembly{trace, options, data_of(loaded.profile), std::move(meanings)};
  if (!options.steps.name.empty()) choose_steps(assembly.meanings, options.steps.name);
  warn_of_unknown_events(assembly, loaded.warnings);

  std::deque<TraceEvent>& events = trace.events;
  const auto role_of = [&assembly](const TraceEvent& event) {
    return assembly.meanings[event.kind].role;
  };
  events.erase(
      std::remove_if(events.begin(), events.end(),
                     [&](const TraceEvent& event) { return role_of(event) >= Role::redundant; }),
      events.end());
  if (events.empty()) return loaded;
  measure_span(assembly);
  add_pools(assembly);
  assembly.leads = leading_lanes(assembly);
  put_in_order(events, assembly);
  const auto work =
      std::partition_point(events.begin(), events.end(),
                           [&](const TraceEvent& event) { return role_of(event) != Role::work; });
  add_threads(assembly, events.begin(), work);
  add_device_work(assembly, work, events.end());
  events = {};

  lp::ProfileData& profile = assembly.profile;
  profile.program = trace.program;
  profile.schedule.warmup_steps = options.steps.warmup_steps;
  for (TrackBuilder& builder : assembly.tracks) {
    if (!builder.track.paths.empty()) profile.tracks.push_back(std::move(builder.track));
  }
  lp::stable_sort(profile.tracks,
                  [](const lp::TrackData& a, const lp::TrackData& b) { return a.kind < b.kind; });
  lp::stable_sort(profile.devices, [](const lp::DeviceData& a, const lp::DeviceData& b) {
    return a.index < b.index;
  });
  return loaded;
}

}  // namespace cli
