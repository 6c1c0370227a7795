// The events of a Chrome trace, kept compactly, before anything is known of what they mean.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "library.hpp"
#include "traces/json.hpp"
#include "traces/skeleton.hpp"

namespace cli {

// All that the events of one kind have in common.
struct EventKind {
  // The arguments that some reader has asked for.
  Json arguments() const { return member_of(parsed(skeleton), "args"); }
  bool is_async() const { return phase == 'b' || phase == 'S'; }

  std::string_view skeleton;
  char phase = 0;  // 0 if it has none
  std::string name;
  std::string category;
  std::uint32_t lane = 0;
  std::uint32_t variant_id = lp::none;  // only layerprof's own events have one
  bool is_open = false;
  bool is_kept = false;     // of a missed step, which the statistics have too
  std::uint64_t count = 0;  // of its events, whether or not they are held
};

// A call, a counter's sample, or an instant that has a value.
struct TraceEvent {
  std::int64_t end_ns() const { return begin_ns + duration_ns; }

  std::int64_t begin_ns = 0;
  std::int64_t duration_ns = 0;  // for a sample or an instant, the bits of its value as a double
  // Device work has the link of the call that launched it; 0 is none. An event of layerprof's own
  // has the time of its origin here, and that origin's track as its second link. Another tool's
  // async spans can nest if they have one link.
  std::uint64_t link = 0;
  std::uint32_t second_link = 0;
  std::uint32_t kind = 0;
};

// A thread, or whatever else a viewer draws as one line.
struct TraceLane {
  std::string process;
  std::string thread;
  std::string name{};

  // A reader sets these.
  bool is_aside = false;   // start-up, or a thread that only waited
  bool is_worker = false;  // its calls are made for whatever another thread is in at the time
  bool is_stream = false;  // its calls were timed on a device, by pairs of events
};

struct Trace {
  bool has_duration(const TraceEvent& event) const;
  bool has_category(std::initializer_list<std::string_view> categories) const;
  const std::string& process_name(const EventKind& kind) const;

  // Whether layerprof wrote its events.
  bool is_own = false;
  std::deque<TraceEvent> events;
  std::vector<EventKind> kinds;
  std::vector<TraceLane> lanes;
  std::map<std::string, std::string> process_names;
  std::string program;                         // the first of those
  std::map<std::string, std::string> members;  // of the file's outermost object, as JSON

  std::uint64_t unreadable = 0;
  std::uint64_t dropped = 0;
  std::int64_t dropped_until_ns = 0;  // when the last of those ended

  std::unordered_map<std::string, std::uint32_t> kinds_by_skeleton;
};

// Takes a trace's events, in any order.
class TraceGatherer {
 public:
  // Of layerprof's own events it keeps only so many, those that ended last, as the statistics have
  // them all.
  TraceGatherer(const std::vector<Key>& arguments, std::size_t max_own_events)
      : skeleton_(arguments), max_own_events_(max_own_events) {}

  // One that cannot be read is counted.
  void add(std::string_view json);
  void add_member(const std::string& key, const std::string& json) { trace_.members[key] = json; }
  bool is_own() const { return trace_.is_own; }

  Trace finish();

 private:
  // Of a call that comes as two events.
  struct End {
    TraceEvent event;
    std::uint64_t pairing;
    bool is_last;
  };

  std::uint32_t find_kind();
  std::uint32_t add_kind(std::string_view skeleton);
  std::uint32_t lane_of(const Json& event);
  void note_name(const Json& event, const EventKind& kind);
  void read_links(TraceEvent& event) const;
  std::uint64_t pairing_of(const EventKind& kind) const;
  void pair_ends();
  void drop_early_events();

  Trace trace_;
  Skeleton skeleton_;  // of the event that is being added
  std::size_t max_own_events_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> lane_numbers_;
  // By process and category.
  std::map<std::pair<std::string, std::string>, std::uint32_t> async_lanes_;
  std::vector<End> ends_;
};

}  // namespace cli
