// What a Summary holds: its inputs, layers and groups in order, and the sums over them.
#pragma once

#include "layerprof/cost/op_traits.hpp"

LAYERPROF_DETAIL_BEGIN

struct PartName {
  Text text;
  int index = -1;
};

// An input, a layer, or a group of the layers after it.
struct SummaryEntry {
  enum class Kind { input, layer, group };

  Kind kind = Kind::layer;
  PartName name;
  int parent = -1;
  Text op;
  Shape output;
  Cost cost;
  Parameters parameters;
  const void* weights_identity = nullptr;
  const char* problem = nullptr;
  Count output_bytes = 0;  // 0 for a view
  int last_use = 0;
};

template <int Capacity>
class SummaryEntries {
 public:
  static constexpr int whole_model = -1;  // in place of a group

  LAYERPROF_CONSTEXPR int size() const noexcept { return size_; }
  LAYERPROF_CONSTEXPR SummaryEntry& operator[](int i) noexcept { return entries_[i]; }
  LAYERPROF_CONSTEXPR const SummaryEntry& operator[](int i) const noexcept { return entries_[i]; }
  LAYERPROF_CONSTEXPR bool is_overfull() const noexcept { return is_overfull_; }

  // Gives its position, or -1 if there is no room.
  LAYERPROF_CONSTEXPR int append(SummaryEntry entry) {
    if (size_ == Capacity) {
      is_overfull_ =
          static_cast<bool>(Problem("the model has more layers than the Summary's capacity"));
      return -1;
    }
    entry.last_use = Capacity;  // an output, unless a later layer takes it
    entries_[size_] = entry;
    return size_++;
  }

  // Of a layer or a group.
  LAYERPROF_CONSTEXPR Cost cost_under(int group) const noexcept {
    Cost sum;
    for (int i = group < 0 ? 0 : group; i < size_ && is_within(i, group); ++i)
      sum += entries_[i].cost;
    sum.params = parameters_under(group).params;
    return sum;
  }

  LAYERPROF_CONSTEXPR Parameters parameters_under(int group) const noexcept {
    Parameters sum;
    const int first = group < 0 ? 0 : group;
    for (int i = first; i < size_ && is_within(i, group); ++i) {
      const void* identity = entries_[i].weights_identity;
      bool is_repeat = false;
      for (int j = first; identity != nullptr && j < i; ++j)
        is_repeat |= entries_[j].weights_identity == identity;
      if (!is_repeat) sum = sum + entries_[i].parameters;
    }
    return sum;
  }

  LAYERPROF_CONSTEXPR std::uint64_t peak_activation_bytes() const noexcept {
    std::uint64_t peak = 0;
    for (int now = 0; now < size_; ++now) {
      Count alive = 0;
      for (int i = 0; i < size_; ++i) {
        const bool exists = i <= now || entries_[i].kind == SummaryEntry::Kind::input;
        if (exists && entries_[i].last_use >= now) alive += entries_[i].output_bytes;
      }
      if (alive.value() > peak) peak = alive.value();
    }
    return peak;
  }

 private:
  LAYERPROF_CONSTEXPR bool is_within(int i, int group) const noexcept {
    while (i > group) i = entries_[i].parent;
    return i == group;
  }

  SummaryEntry entries_[static_cast<std::size_t>(Capacity)] = {};
  int size_ = 0;
  bool is_overfull_ = false;
};

LAYERPROF_DETAIL_END
