#include "traces/trace.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

namespace cli {
namespace {

constexpr double most_us = 4e15;  // the year 2096, so that two can be added in nanoseconds

// From plain digits: a double cannot hold a wall time in nanoseconds.
std::optional<std::int64_t> exact_ns_in(std::string_view microseconds) {
  const std::string_view whole = microseconds.substr(0, microseconds.find('.'));
  const std::string_view fraction =
      microseconds.substr(lp::smaller(whole.size() + 1, microseconds.size()));
  const auto is_digits = [](std::string_view text) {
    return std::all_of(text.begin(), text.end(), [](char c) { return c >= '0' && c <= '9'; });
  };
  if (whole.empty() || whole.size() > 16 || !is_digits(whole) || !is_digits(fraction)) return {};
  std::int64_t ns = 0;
  for (const char digit : whole) ns = ns * 10 + (digit - '0');
  if (static_cast<double>(ns) >= most_us) return {};
  const auto decimal = [fraction](std::size_t place) {
    return place < fraction.size() ? fraction[place] - '0' : 0;
  };
  for (std::size_t place = 0; place < 3; ++place) ns = ns * 10 + decimal(place);
  return ns + (decimal(3) >= 5 ? 1 : 0);
}

std::optional<double> real_in(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  const double value = std::strtod(terminated.c_str(), &end);
  return end != terminated.c_str() && *end == '\0' ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> ns_in(std::string_view microseconds) {
  if (const std::optional<std::int64_t> ns = exact_ns_in(microseconds)) return ns;
  const std::optional<double> value = real_in(microseconds);
  if (!value || !(std::abs(*value) < most_us)) return {};
  return std::llround(*value * 1000);
}

// 0 if it is no whole number.
std::uint64_t number_in(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_one_of(char phase, std::string_view phases) {
  return phases.find(phase) != std::string_view::npos;
}

std::string_view trimmed(std::string_view text) {
  const lp::Text inner = lp::trimmed({text.data(), text.size()});
  return {inner.data, inner.size};
}

}  // namespace

bool Trace::has_duration(const TraceEvent& event) const {
  return !is_one_of(kinds[event.kind].phase, "CiI");
}

bool Trace::has_category(std::initializer_list<std::string_view> categories) const {
  return std::any_of(kinds.begin(), kinds.end(), [categories](const EventKind& kind) {
    return std::find(categories.begin(), categories.end(), kind.category) != categories.end();
  });
}

const std::string& Trace::process_name(const EventKind& kind) const {
  const std::string& process = lanes[kind.lane].process;
  const auto named = process_names.find(process);
  return named == process_names.end() ? process : named->second;
}

void TraceGatherer::add(std::string_view json) {
  const std::uint32_t number = skeleton_.read(json) ? find_kind() : lp::none;
  if (number == lp::none) return static_cast<void>(++trace_.unreadable);
  EventKind& kind = trace_.kinds[number];
  ++kind.count;
  const bool has_value = is_one_of(kind.phase, "CiI") && !skeleton_[Use::value].empty();
  if (!has_value && !is_one_of(kind.phase, "XBEbeSF")) return;

  const std::optional<std::int64_t> begin_ns = ns_in(skeleton_[Use::begin]);
  const std::optional<std::int64_t> duration_ns =
      kind.phase == 'X' ? ns_in(skeleton_[Use::duration]) : 0;
  if (!begin_ns || !duration_ns || *duration_ns < 0) return static_cast<void>(++trace_.unreadable);

  TraceEvent event{*begin_ns, *duration_ns, 0, 0, number};
  read_links(event);
  if (kind.is_async() && kind.variant_id == lp::none) event.link = pairing_of(kind);
  if (has_value)
    event.duration_ns = lp::bit_cast<std::int64_t>(real_in(skeleton_[Use::value]).value_or(0));
  if (has_value || kind.phase == 'X') {
    trace_.events.push_back(event);
  } else {
    ends_.push_back({event, pairing_of(kind), is_one_of(kind.phase, "EeF")});
  }
  if (!trace_.is_own) return;
  // layerprof writes the two ends of a span together.
  if (kind.phase == 'e' && ends_.size() > max_own_events_) pair_ends();
  if (trace_.events.size() - trace_.events.size() / 4 > max_own_events_) drop_early_events();
}

Trace TraceGatherer::finish() {
  pair_ends();
  if (trace_.is_own) drop_early_events();
  return std::move(trace_);
}

// None if the skeleton is not valid JSON.
std::uint32_t TraceGatherer::find_kind() {
  const auto [known, is_new] = trace_.kinds_by_skeleton.try_emplace(skeleton_.text());
  if (is_new) known->second = add_kind(known->first);
  return known->second;
}

std::uint32_t TraceGatherer::add_kind(std::string_view skeleton) {
  const Json event = parsed(skeleton);
  if (event.is_discarded()) return lp::none;
  EventKind& kind = trace_.kinds.emplace_back();
  kind.skeleton = skeleton;
  const std::string phase = text_in(member_of(event, "ph"));
  kind.phase = phase.size() > 1 ? '?' : phase[0];
  kind.name = text_in(member_of(event, "name"));
  kind.category = text_in(member_of(event, "cat"));
  kind.lane = lane_of(event);
  const layerprof::Count variant_id = count_in(member_of(event, "v"));
  if (variant_id.has_value()) kind.variant_id = static_cast<std::uint32_t>(variant_id.value());
  // A span can begin inside one that another thread began.
  if (kind.is_async() && !variant_id.has_value())
    kind.lane =
        async_lanes_.try_emplace({trace_.lanes[kind.lane].process, kind.category}, kind.lane)
            .first->second;
  kind.is_open = member_of(member_of(event, "args"), "open") == true;
  kind.is_kept = member_of(event, "kept") == true;
  trace_.is_own |= variant_id.has_value();
  if (kind.phase == 'M') note_name(event, kind);
  return static_cast<std::uint32_t>(trace_.kinds.size() - 1);
}

std::uint32_t TraceGatherer::lane_of(const Json& event) {
  const TraceLane lane{text_in(member_of(event, "pid")), text_in(member_of(event, "tid"))};
  const auto [known, is_new] = lane_numbers_.try_emplace(
      {lane.process, lane.thread}, static_cast<std::uint32_t>(trace_.lanes.size()));
  if (is_new) trace_.lanes.push_back(lane);
  return known->second;
}

void TraceGatherer::note_name(const Json& event, const EventKind& kind) {
  const std::string name = text_in(member_of(member_of(event, "args"), "name"));
  TraceLane& lane = trace_.lanes[kind.lane];
  if (kind.name == "thread_name") lane.name = name;
  if (kind.name != "process_name") return;
  trace_.process_names[lane.process] = name;
  if (trace_.program.empty()) trace_.program = name;
}

void TraceGatherer::read_links(TraceEvent& event) const {
  event.link = number_in(skeleton_[Use::link]);
  event.second_link = static_cast<std::uint32_t>(number_in(skeleton_[Use::second_link]));
  const std::string_view origin = skeleton_[Use::origin];  // "[track, time]"
  const std::size_t comma = origin.find(',');
  if (!trace_.is_own || comma == std::string_view::npos || comma == 0) return;
  event.second_link = static_cast<std::uint32_t>(number_in(trimmed(origin.substr(1, comma - 1))));
  const std::string_view time = trimmed(origin.substr(comma + 1, origin.size() - comma - 2));
  event.link = static_cast<std::uint64_t>(ns_in(time).value_or(0));
}

// An async span goes by its category and id, and any other by its lane.
std::uint64_t TraceGatherer::pairing_of(const EventKind& kind) const {
  if (is_one_of(kind.phase, "BE")) return kind.lane;
  const std::string_view id = skeleton_[Use::id];
  return lp::mix(lp::hash_of(lp::text_of(kind.category))) + lp::hash_of({id.data(), id.size()});
}

void TraceGatherer::pair_ends() {
  std::stable_sort(ends_.begin(), ends_.end(),
                   [](const End& a, const End& b) { return a.event.begin_ns < b.event.begin_ns; });
  // Several open spans can share an id, in one process or in several.
  const auto are_alike = [this](const TraceEvent& first, const TraceEvent& last) {
    const EventKind& a = trace_.kinds[first.kind];
    const EventKind& b = trace_.kinds[last.kind];
    return !a.is_async() ||
           (a.name == b.name && trace_.lanes[a.lane].process == trace_.lanes[b.lane].process);
  };
  constexpr std::ptrdiff_t most_searched = 64;
  std::unordered_map<std::uint64_t, std::vector<TraceEvent*>> begun;
  for (End& end : ends_) {
    std::vector<TraceEvent*>& open = begun[end.pairing];
    if (!end.is_last) {
      end.event.duration_ns = -1;
      open.push_back(&end.event);
    } else if (open.empty()) {
      ++trace_.unreadable;
    } else {
      const auto limit = open.rbegin() + std::min(most_searched, open.rend() - open.rbegin());
      auto first = std::find_if(open.rbegin(), limit,
                                [&](const TraceEvent* one) { return are_alike(*one, end.event); });
      if (first == limit) first = open.rbegin();
      (*first)->duration_ns = end.event.begin_ns - (*first)->begin_ns;
      open.erase(std::next(first).base());
    }
    if (open.empty()) begun.erase(end.pairing);
  }
  // In the order that they began, which tells the outer of two that take as long.
  for (const End& end : std::exchange(ends_, {})) {
    if (end.is_last) continue;
    if (end.event.duration_ns < 0) {
      ++trace_.unreadable;
    } else {
      trace_.events.push_back(end.event);
    }
  }
}

// By when they ended, as a ring would, whatever their order in the file.
void TraceGatherer::drop_early_events() {
  std::deque<TraceEvent>& events = trace_.events;
  if (events.size() <= max_own_events_) return;
  const auto end_ns = [this](const TraceEvent& event) {
    return trace_.has_duration(event) ? event.end_ns() : event.begin_ns;
  };
  std::vector<std::int64_t> ends_ns(events.size());
  std::transform(events.begin(), events.end(), ends_ns.begin(), end_ns);
  const std::size_t excess = events.size() - max_own_events_;
  const auto last = ends_ns.begin() + static_cast<std::ptrdiff_t>(excess - 1);
  std::nth_element(ends_ns.begin(), last, ends_ns.end());
  const std::int64_t last_ns = *last;
  auto ties = std::count(ends_ns.begin(), last + 1, last_ns);
  events.erase(std::remove_if(events.begin(), events.end(),
                              [&](const TraceEvent& event) {
                                return end_ns(event) < last_ns ||
                                       (end_ns(event) == last_ns && ties-- > 0);
                              }),
               events.end());
  trace_.dropped += excess;
  trace_.dropped_until_ns = std::max(trace_.dropped_until_ns, last_ns);
}

}  // namespace cli
