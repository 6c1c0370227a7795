// Groups of calls, nested: the form in which every view is worked out.
#pragma once

#include "layerprof/analysis/tree/figures.hpp"
#include "layerprof/base/id_map.hpp"

LAYERPROF_COLD_BEGIN

struct Group : Figures {
  String name;
  std::int64_t first_index = no_index;
  std::int64_t last_index = no_index;
  std::uint64_t folded_indices = 0;  // how many of those from the first to the last it has
  Row::Kind kind = Row::Kind::scope;
  bool is_apart = false;  // under a root that only other threads ran, outside any step
  bool is_async = false;
  bool is_waiting = false;  // under a request that has no cost, while other steps do the work
  bool is_aside = false;    // on a start-up or idle track
  std::uint64_t steps = 0;  // the calls of the outermost step that it is in
  List<Figures> parts;      // its calls by shape or by op, where the table splits them
  std::uint32_t parent = none;
  List<std::uint32_t> children;
};

// What makes two groups under one parent the same.
struct GroupKey {
  Text name;
  std::int64_t index = no_index;
  std::uint64_t split = 0;  // tells threads or shapes apart, where the table does
};

// The group that stands above the roots.
constexpr std::uint32_t top_group = 0;

// The groups of one view, by id. A parent's id is always lower than its children's.
class Forest {
 public:
  Forest() : groups_(1) {}

  Group& operator[](std::uint32_t id) noexcept { return groups_[id]; }
  const Group& operator[](std::uint32_t id) const noexcept { return groups_[id]; }
  std::uint32_t size() const noexcept { return count_of(groups_); }
  std::uint32_t id_of(const Group& group) const noexcept {
    return static_cast<std::uint32_t>(&group - groups_.begin());
  }

  std::uint32_t find_or_add(std::uint32_t parent, const GroupKey& key, Row::Kind kind) {
    const std::uint64_t hash = mix(
        mix(mix(hash_of(key.name) + parent) + static_cast<std::uint64_t>(key.index)) + key.split);
    std::uint32_t& id = ids_[hash];
    if (id == top_group) id = add(parent, key, kind);
    if (groups_[id].kind == Row::Kind::group || kind == Row::Kind::step) groups_[id].kind = kind;
    return id;
  }

  // Adds a group, even if the parent has one with this key.
  std::uint32_t add(std::uint32_t parent, const GroupKey& key, Row::Kind kind) {
    groups_[parent].children.push_back(size());
    Group& group = groups_.emplace_back();
    group.name = string_of(key.name);
    group.first_index = group.last_index = key.index;
    group.kind = kind;
    group.parent = parent;
    return size() - 1;
  }

  void reserve(std::size_t groups) { groups_.reserve(groups + 1); }

  List<TrackData> scaled_tracks;  // which its groups point into, if there are any
  bool is_of_engine = false;

 private:
  List<Group> groups_;
  IdMap<std::uint32_t> ids_;  // by the hash of a parent and a key
};

// All groups but the top one, each before its children. Not recursive: depth has no fixed limit.
inline List<std::uint32_t> depth_first(const Forest& forest) {
  List<std::uint32_t> order;
  for (List<std::uint32_t> pending{top_group}; !pending.empty();) {
    const std::uint32_t id = pending.back();
    pending.pop_back();
    if (id != top_group) order.push_back(id);
    const List<std::uint32_t>& children = forest[id].children;
    for (std::size_t i = children.size(); i-- > 0;) pending.push_back(children[i]);
  }
  return order;
}

LAYERPROF_COLD_END
