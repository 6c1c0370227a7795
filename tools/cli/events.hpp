// The events of a Chrome trace, kept compactly.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "library.hpp"
#include "skeleton.hpp"

namespace cli {

// All that calls of one kind have in common.
struct EventKind {
  std::string name;
  std::string category;
  std::uint32_t variant_id = lp::none;  // only layerprof's own have one
  bool is_sample = false;
  bool is_open = false;
  bool is_async = false;
  bool is_kept = false;  // of a missed step, which the statistics have too
  lp::VariantData details;
};

struct TraceEvent {
  std::int64_t begin_ns = 0;
  std::int64_t payload = 0;  // its duration, or the bits of a sample's value
  std::int64_t from_ns = 0;
  std::uint32_t from_track = 0;
  std::uint32_t lane = 0;  // positions in the lists below
  std::uint32_t kind = 0;
};

struct TraceLane {
  std::string process;
  std::string thread;
  std::string name{};
};

class EventList {
 public:
  // Of layerprof's own events it keeps only so many of the latest, as the statistics have them all.
  explicit EventList(std::size_t max_own_events) : max_own_events_(max_own_events) {}

  // One that is not understood is counted.
  void add(const std::string& json);
  // After the last.
  void pair_ends();
  // Whether layerprof wrote the latest kind of event.
  bool is_own() const { return !kinds.empty() && kinds.back().variant_id != lp::none; }

  std::deque<TraceEvent> events;
  std::vector<EventKind> kinds;
  std::vector<TraceLane> lanes;
  std::string program;
  std::uint64_t dropped = 0;
  std::uint64_t unreadable = 0;

  struct Fields;

 private:
  // Of a call that comes as two events, which can be in any order.
  struct End {
    std::uint64_t pairing;
    TraceEvent event;
    bool is_last;
  };

  bool try_add_known_call();
  void parse_and_add(const std::string& json);
  void remember_skeleton(const Fields& fields, const TraceEvent& event);
  std::uint32_t lane_of(const Fields& fields);
  std::uint32_t kind_of(const Fields& fields);
  static std::uint64_t pairing_of(const Fields& fields, const TraceEvent& event);
  void keep(const TraceEvent& event);

  std::size_t max_own_events_;
  std::unordered_map<std::string, std::uint32_t> lane_numbers_;
  std::unordered_map<std::string, std::uint32_t> kind_numbers_;
  std::vector<End> ends_;
  std::string key_;
  Skeleton skeleton_;                                        // of the event being added
  std::unordered_map<std::string, TraceEvent> known_calls_;  // by skeleton
};

}  // namespace cli
