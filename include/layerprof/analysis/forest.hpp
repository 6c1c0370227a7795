// Groups of calls, nested: the form in which every view is worked out.
#pragma once

#include "layerprof/analysis/figures.hpp"

LAYERPROF_COLD_BEGIN

struct Group : Figures {
  String name;
  std::int64_t first_index = no_index;
  std::int64_t last_index = no_index;
  bool has_indices = false;          // whether an added group has set the two indices
  std::uint64_t folded_indices = 0;  // how many of those from the first to the last it has
  Row::Kind kind = Row::Kind::scope;
  bool is_apart = false;  // under a root that only other threads ran, outside any step
  bool is_async = false;
  bool is_waiting = false;  // under a request that has no cost, while other steps do the work
  bool is_aside = false;    // on a track that is, and so also apart and waiting
  std::uint64_t steps = 0;  // the calls of the outermost step that it is in
  List<Figures> shapes;     // only if the table is split by shape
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
  Forest() : groups_(1), slots_(64) {}

  Group& operator[](std::uint32_t id) noexcept { return groups_[id]; }
  const Group& operator[](std::uint32_t id) const noexcept { return groups_[id]; }
  std::uint32_t size() const noexcept { return count_of(groups_); }
  std::uint32_t id_of(const Group& group) const noexcept {
    return static_cast<std::uint32_t>(&group - groups_.begin());
  }

  std::uint32_t find_or_add(std::uint32_t parent, const GroupKey& key, Row::Kind kind) {
    const std::uint64_t hash = mix(
        mix(mix(hash_of(key.name) + parent) + static_cast<std::uint64_t>(key.index)) + key.split);
    HashSlot& slot = slot_for(hash);
    if (slot.id == top_group) slot = {hash, add(parent, key, kind)};
    const std::uint32_t id = slot.id;
    if (groups_[id].kind == Row::Kind::group || kind == Row::Kind::step) groups_[id].kind = kind;
    if (groups_.size() * 2 > slots_.size()) grow();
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

 private:
  struct HashSlot {
    std::uint64_t hash = 0;
    std::uint32_t id = top_group;
  };

  HashSlot& slot_for(std::uint64_t hash) noexcept {
    const std::size_t mask = slots_.size() - 1;
    auto position = static_cast<std::size_t>(hash & mask);
    while (slots_[position].id != top_group && slots_[position].hash != hash) {
      position = (position + 1) & mask;
    }
    return slots_[position];
  }

  void grow() {
    List<HashSlot> old(slots_.size() * 4);
    old.swap(slots_);
    for (const HashSlot& slot : old) {
      if (slot.id != top_group) slot_for(slot.hash) = slot;
    }
  }

  List<Group> groups_;
  List<HashSlot> slots_;  // open addressing
};

// Calls enter(id) and leave(id) for each group, depth first. Not recursive: depth has no fixed
// limit.
template <class Enter, class Leave>
void traverse(const Forest& forest, Enter enter, Leave leave) {
  struct Visit {
    std::uint32_t id;
    std::size_t children_visited;
  };
  List<Visit> stack;
  stack.push_back({top_group, 0});
  while (!stack.empty()) {
    const auto [id, visited] = stack.back();
    if (visited < forest[id].children.size()) {
      const std::uint32_t child = forest[id].children[visited];
      ++stack.back().children_visited;
      stack.push_back({child, 0});
      enter(child);
    } else {
      stack.pop_back();
      if (id != top_group) leave(id);
    }
  }
}

LAYERPROF_COLD_END
