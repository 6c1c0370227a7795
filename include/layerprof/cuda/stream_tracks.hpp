// Records a device's finished launches, on a track for each stream.
#pragma once

#include "layerprof/base/list.hpp"
#include "layerprof/base/sink.hpp"
#include "layerprof/cuda/launch.hpp"
#include "layerprof/hosted/timeline.hpp"

LAYERPROF_INTERNAL_BEGIN

// It is exact unless an interval reaches back past Capacity / 2 gaps. Of older gaps it knows only
// the sum, and takes them to be spread evenly.
template <std::size_t Capacity>
class BusyTime {
 public:
  std::uint64_t ticks() const noexcept { return ticks_; }

  void clear() noexcept {
    count_ = 0;
    ticks_ = past_idle_ticks_ = 0;
    past_ = {};
  }

  void add(Interval added) noexcept {
    if (count_ == Capacity) retire_older_half();
    if (added.begin_ticks < past_.end_ticks) {
      fill_past(added);
      added.begin_ticks = past_.end_ticks;
    }
    if (added.end_ticks <= added.begin_ticks) return;

    // It swallows those in [first, last).
    std::size_t last = count_;
    while (last > 0 && recent_[last - 1].begin_ticks > added.end_ticks) --last;
    std::size_t first = last;
    for (; first > 0 && recent_[first - 1].end_ticks >= added.begin_ticks; --first) {
      const Interval& touched = recent_[first - 1];
      added = {smaller(added.begin_ticks, touched.begin_ticks),
               larger(added.end_ticks, touched.end_ticks)};
      ticks_ -= length_of(touched);
    }
    std::memmove(recent_ + first + 1, recent_ + last, (count_ - last) * sizeof(Interval));
    count_ = first + 1 + count_ - last;
    recent_[first] = added;
    ticks_ += length_of(added);
  }

 private:
  static std::uint64_t length_of(const Interval& interval) noexcept {
    return interval.end_ticks - interval.begin_ticks;
  }

  void retire_older_half() noexcept {
    constexpr std::size_t half = Capacity / 2;
    if (past_.end_ticks == 0) past_ = {recent_[0].begin_ticks, recent_[0].begin_ticks};
    for (std::size_t i = 0; i < half; ++i) {
      past_idle_ticks_ += recent_[i].begin_ticks - past_.end_ticks;
      past_.end_ticks = recent_[i].end_ticks;
    }
    std::memmove(recent_, recent_ + half, (count_ - half) * sizeof(Interval));
    count_ -= half;
  }

  void fill_past(const Interval& added) noexcept {
    if (added.begin_ticks < past_.begin_ticks) {
      const std::uint64_t before = smaller(added.end_ticks, past_.begin_ticks) - added.begin_ticks;
      ticks_ += before;
      past_idle_ticks_ += past_.begin_ticks - added.begin_ticks - before;
    }
    const Interval covered{larger(added.begin_ticks, past_.begin_ticks),
                           smaller(added.end_ticks, past_.end_ticks)};
    if (covered.end_ticks > covered.begin_ticks) {
      const double share =
          static_cast<double>(length_of(covered)) / static_cast<double>(length_of(past_));
      const auto filled =
          smaller(past_idle_ticks_,
                  static_cast<std::uint64_t>(share * static_cast<double>(past_idle_ticks_)));
      ticks_ += filled;
      past_idle_ticks_ -= filled;
    }
    past_.begin_ticks = smaller(past_.begin_ticks, added.begin_ticks);
  }

  Interval recent_[Capacity];  // in order, with gaps between them
  std::size_t count_ = 0;
  Interval past_;
  std::uint64_t past_idle_ticks_ = 0;
  std::uint64_t ticks_ = 0;
};

// "GPU 0" and whatever put_rest(sink) adds.
template <class PutRest>
const Name* device_track_name(SharedState& shared, CUdevice device, PutRest put_rest) noexcept {
  const auto name = fixed_text<96>([&](auto& sink) {
    sink.put("GPU ");
    sink.put_signed(device);
    put_rest(sink);
  });
  return shared.intern(hashed({name.bytes, name.size}));
}

// A track, and what it takes to keep its slices nested.
struct Lane {
  StreamKey key;
  Track* track = nullptr;
  std::uint64_t end_ticks = 0;     // of its latest slice
  std::uint32_t open_parents = 0;  // launches still to come whose children are here
};

// For one thread at a time. A launch must come after those inside it.
class StreamTracks {
 public:
  StreamTracks(Registry& registry, CUdevice device) noexcept
      : registry_(registry), timeline_(registry), device_(device) {}

  BusyTime<4096>& busy() noexcept { return busy_; }

  // `end_ticks` is an estimate. Gives the launch's slice, or sets its loss.
  Interval record(Launch& launch, std::uint64_t ticks, std::uint64_t end_ticks) noexcept {
    LaunchCall& call = launch.call;
    const PlacedChildren& children = launch.children;
    const std::uint64_t begin_ticks =
        larger(end_ticks - smaller(end_ticks, ticks), call.origin.ticks);
    Lane* lane = children.lane != nullptr ? children.lane : lane_for(call.stream, begin_ticks);
    if (lane == nullptr) {
      call.loss = Incident::device_stream_limit;
      return {};
    }

    // Statistics get the pair's own reading. The slice gives way where estimates disagree.
    const bool is_parent = children.lane != nullptr;
    const std::uint64_t earliest_ticks = is_parent ? children.earliest_ticks : lane->end_ticks;
    Interval slice;
    slice.begin_ticks = larger(
        is_parent ? smaller(begin_ticks, children.first_begin_ticks) : begin_ticks, earliest_ticks);
    slice.end_ticks = lane->end_ticks = larger(begin_ticks + ticks, lane->end_ticks);

    Node* node = timeline_.repeat_path(&timeline_.select(*lane->track), *call.path);
    if (call.layer_path != nullptr)
      node = timeline_.repeat_path(node, *call.layer_path, call.capture_path);
    if (node != nullptr && node->epoch.load_own() == call.epoch) {
      timeline_.record(*node, call.details,
                       {ticks, ticks - smaller(ticks, children.ticks), slice, call.origin});
    }

    // The parent will cover the gap after an earlier child. Closing it now keeps the gaps few.
    const Launch* parent = parent_of(launch);
    const bool follows_sibling = parent != nullptr && parent->children.lane == lane;
    busy_.add({follows_sibling ? earliest_ticks : slice.begin_ticks, slice.end_ticks});
    hand_up(launch, {lane, earliest_ticks, slice.begin_ticks, ticks});
    return slice;
  }

  // For a launch with no time of its own. Its children become its parent's.
  static void skip(Launch& launch) noexcept {
    if (launch.children.lane != nullptr) hand_up(launch, launch.children);
  }

 private:
  // Streams can come and go without end, so past the first lanes they share.
  static constexpr std::size_t max_own_lanes = 32;
  static constexpr std::size_t max_lanes = 256;

  static Launch* parent_of(const Launch& launch) noexcept {
    Launch* parent = launch.call.parent;
    return parent != nullptr && parent->use.load_relaxed() == launch.call.parent_use ? parent
                                                                                     : nullptr;
  }

  static void hand_up(const Launch& launch, const PlacedChildren& placed) noexcept {
    if (launch.children.lane != nullptr) --launch.children.lane->open_parents;
    Launch* parent = parent_of(launch);
    if (parent == nullptr) return;
    if (parent->children.lane != nullptr) {
      parent->children.ticks += placed.ticks;
    } else {
      parent->children = placed;
      ++placed.lane->open_parents;
    }
  }

  Lane* lane_for(const StreamKey& key, std::uint64_t begin_ticks) noexcept {
    Lane* spare = nullptr;
    std::uint32_t threads_before = 0;
    for (std::size_t i = 0; i < lane_count_; ++i) {
      Lane& lane = lanes_[i];
      if (lane.key == key) return &lane;
      if (lane.key.stream_id == key.stream_id && lane.key.branch == key.branch) ++threads_before;
      const bool is_idle = lane.open_parents == 0 && lane.end_ticks <= begin_ticks;
      if (spare == nullptr && i >= max_own_lanes && is_idle) spare = &lane;
    }
    if (spare == nullptr) spare = add_lane(key, threads_before);
    if (spare != nullptr) spare->key = key;
    return spare;
  }

  Lane* add_lane(const StreamKey& key, std::uint32_t threads_before) noexcept {
    if (lane_count_ == max_lanes) return nullptr;
    TrackSpec spec{TrackKind::stream};
    spec.device = static_cast<std::uint32_t>(device_);
    spec.launcher = key.thread;
    Track* track = timeline_.add_track(spec);
    if (track == nullptr) return nullptr;
    track->name.store_release(device_track_name(registry_, device_, [&](auto& sink) {
      const auto put = [&sink](const char* word, std::uint64_t number) {
        sink.put(word);
        sink.put_unsigned(number);
      };
      if (lane_count_ >= max_own_lanes)
        return put(" other streams ", lane_count_ - max_own_lanes + 1);
      put(" stream ", key.stream_id);
      if (key.branch != 0) put(" branch ", key.branch);
      if (threads_before != 0) put(" from thread ", key.thread);
    }));
    lanes_[lane_count_].track = track;
    return &lanes_[lane_count_++];
  }

  Registry& registry_;
  Timeline timeline_;
  const CUdevice device_;
  Lane lanes_[max_lanes];
  std::size_t lane_count_ = 0;
  BusyTime<4096> busy_;
};

LAYERPROF_INTERNAL_END
