// Records what warps wrote, under the scopes that launched their kernels.
#pragma once

#include "layerprof/cuda/device_clock.hpp"
#include "layerprof/cuda/stream_tracks.hpp"
#include "layerprof/cuda/warp_memory.hpp"

LAYERPROF_INTERNAL_BEGIN

// A finished launch during which warps took slots.
struct WarpLaunch {
  SlotRange slots;
  const Node* path = nullptr;
  std::uint64_t stream_id = 0;
  std::uint32_t epoch = 0;
  Origin origin;
  Interval slice;
  std::uint32_t grids = 0;
};

// For one thread at a time.
class WarpTrack {
 public:
  WarpTrack(Registry& registry, CUdevice device) noexcept
      : registry_(registry), timeline_(registry), device_(device) {}

  void add_launch(const LaunchCall& call, SlotRange slots, Interval slice) noexcept {
    if (slots.end <= slots.first) return;
    if (launch_count_ == max_launches) {
      has_overflowed_ = true;
      return;
    }
    launches_[launch_count_++] = {slots,      call.path,   call.stream.stream_id,
                                  call.epoch, call.origin, slice};
  }

  void forget() noexcept {
    launch_count_ = 0;
    unmatched_.clear();
  }

  // It allocates, so it is only for a flush. Records wait for their launch if any is still to come.
  void drain(WarpMemory& memory, const DeviceClock& clock, bool are_launches_to_come) {
    List<WarpRecord> records = std::exchange(unmatched_, {});
    records.append(memory.drain(are_launches_to_come));
    List<Call> calls = match_grids(records, clock);
    if (has_overflowed_ || unmatched_.size() > max_unmatched || !are_launches_to_come) {
      const bool is_overfull = std::exchange(has_overflowed_, false) || are_launches_to_come;
      registry_.count(is_overfull ? Incident::warp_buffer_full : Incident::warp_outside_scope,
                      unmatched_.size());
      unmatched_ = {};
    }

    List<KnownName> names;
    stable_sort(calls, [](const Call& a, const Call& b) {
      return seat_of(*a.record) != seat_of(*b.record) ? seat_of(*a.record) < seat_of(*b.record)
                                                      : a.record->slot < b.record->slot;
    });
    for (Call& call : calls) call.name = name_of(call.record->name, memory, names);
    if (!calls.empty() && has_track(calls[0].launch->origin.track)) record(calls);

    const std::size_t count = std::exchange(launch_count_, 0);
    for (std::size_t i = 0; i < count; ++i) {
      if (launches_[i].slots.end > memory.first_slot()) launches_[launch_count_++] = launches_[i];
    }
  }

 private:
  static constexpr std::size_t max_launches = 16'384;
  static constexpr std::size_t max_unmatched = 1 << 20;
  static constexpr std::size_t seats = std::size_t{256} * 64;

  struct Call {
    const WarpRecord* record = nullptr;
    const WarpLaunch* launch = nullptr;
    Interval slice;
    std::uint64_t ticks = 0;
    const Name* name = nullptr;
    Node* node = nullptr;
    std::uint64_t child_ticks = 0;
  };

  struct KnownName {
    std::uint64_t in_record;
    const Name* name;
  };

  static std::size_t seat_of(const WarpRecord& record) noexcept {
    return (std::size_t{record.place.multiprocessor} * 64 + record.place.warp) % seats;
  }

  // Known for one drain only: another module may be at the same address by the next.
  static const Name* name_of(std::uint64_t in_record, const WarpMemory& memory,
                             List<KnownName>& known) {
    for (const KnownName& entry : known) {
      if (entry.in_record == in_record) return entry.name;
    }
    return known.push_back({in_record, memory.read_name(in_record)}).name;
  }

  // The launch that brackets a grid's slots most tightly. Of equal ones on one stream the first is
  // the innermost. Kernels that ran side by side on several streams go to one each, in order.
  WarpLaunch* launch_around(SlotRange slots) noexcept {
    const auto width = [](const WarpLaunch& launch) {
      return launch.slots.end - launch.slots.first;
    };
    WarpLaunch* best = nullptr;
    for (WarpLaunch* launch = launches_; launch != launches_ + launch_count_; ++launch) {
      if (launch->slots.first > slots.first || launch->slots.end < slots.end) continue;
      const bool is_rival =
          best != nullptr && width(*launch) == width(*best) && launch->stream_id != best->stream_id;
      const bool is_next_in_turn =
          is_rival && (launch->grids != best->grids ? launch->grids < best->grids
                                                    : launch->origin.ticks < best->origin.ticks);
      if (best == nullptr || width(*launch) < width(*best) || is_next_in_turn) best = launch;
    }
    return best;
  }

  // The replays of a graph's kernel share one grid id. They lie apart in time, with the begin or
  // end of a launch between them.
  List<Call> match_grids(List<WarpRecord>& records, const DeviceClock& clock) {
    stable_sort(records, [](const WarpRecord& a, const WarpRecord& b) {
      return a.place.grid < b.place.grid;
    });
    List<std::uint64_t> boundaries;
    for (std::size_t i = 0; i < launch_count_; ++i) {
      boundaries.push_back(launches_[i].slots.first);
      boundaries.push_back(launches_[i].slots.end);
    }
    stable_sort(boundaries, [](std::uint64_t a, std::uint64_t b) { return a < b; });
    const auto boundaries_through = [&boundaries](const WarpRecord& record) {
      return count_leading(boundaries,
                           [&record](std::uint64_t slot) { return slot <= record.slot; });
    };

    List<Call> calls;
    calls.reserve(records.size());
    for (const WarpRecord *first = records.begin(), *end = first; first != records.end();
         first = end) {
      std::uint64_t end_ns = first->end_ns;
      for (++end; end != records.end() && end->place.grid == first->place.grid; ++end) {
        if (end->begin_ns >= end_ns && boundaries_through(*end) != boundaries_through(*(end - 1)))
          break;
        end_ns = larger(end_ns, end->end_ns);
      }
      add_grid(first, end, clock, calls);
    }
    return calls;
  }

  void add_grid(const WarpRecord* first, const WarpRecord* end, const DeviceClock& clock,
                List<Call>& calls) {
    WarpLaunch* launch = launch_around({first->slot, (end - 1)->slot + 1});
    if (launch == nullptr) {
      for (; first != end; ++first) unmatched_.push_back(*first);
      return;
    }
    ++launch->grids;
    if (launch->epoch != registry_.epoch()) return;

    std::uint64_t begin_ns = UINT64_MAX;
    std::uint64_t end_ns = 0;
    for (const WarpRecord* record = first; record != end; ++record) {
      begin_ns = smaller(begin_ns, record->begin_ns);
      end_ns = larger(end_ns, record->end_ns);
    }
    const auto ticks_between = [&clock](std::uint64_t from_ns, std::uint64_t to_ns) {
      return to_ns > from_ns ? clock.ticks_of(static_cast<double>(to_ns - from_ns) / 1e6) : 0;
    };

    // The warps' timer is not the events'. It goes on from the last grid, and is pulled in wherever
    // that would put this one outside its launch.
    const std::uint64_t guess_ticks =
        last_grid_ns_ == 0 ? 0 : last_grid_ticks_ + ticks_between(last_grid_ns_, begin_ns);
    const Interval& bounds = launch->slice;
    const std::uint64_t latest_ticks =
        bounds.end_ticks - smaller(bounds.end_ticks, ticks_between(begin_ns, end_ns));
    last_grid_ticks_ = larger(smaller(guess_ticks, latest_ticks), bounds.begin_ticks);
    last_grid_ns_ = begin_ns;

    for (const WarpRecord* record = first; record != end; ++record) {
      const std::uint64_t begin_ticks =
          last_grid_ticks_ + ticks_between(begin_ns, record->begin_ns);
      const std::uint64_t ticks = ticks_between(record->begin_ns, record->end_ns);
      calls.push_back({record, launch, {begin_ticks, begin_ticks + ticks}, ticks});
    }
  }

  bool has_track(std::uint32_t launcher) noexcept {
    if (track_ != nullptr) return true;
    TrackSpec spec{TrackKind::warps};
    spec.device = static_cast<std::uint32_t>(device_);
    spec.launcher = launcher;
    track_ = timeline_.add_track(spec);
    if (track_ != nullptr)
      track_->name.store_release(device_track_name(registry_, device_, [](auto& /*sink*/) {}));
    return track_ != nullptr;
  }

  // They are in the order in which each seat began them.
  void record(List<Call>& calls) {
    Node& root = timeline_.select(*track_);
    List<Call*> open;
    for (Call& call : calls) {
      while (!open.empty() && !lies_inside(call, *open.back())) close_innermost(open);
      std::uint64_t& seat_end_ticks = seat_end_ticks_[seat_of(*call.record)];
      const std::uint64_t limit_ticks = open.empty() ? UINT64_MAX : open.back()->slice.end_ticks;
      seat_end_ticks = call.slice.begin_ticks =
          smaller(larger(call.slice.begin_ticks, seat_end_ticks), limit_ticks);
      call.slice.end_ticks = smaller(larger(call.slice.end_ticks, seat_end_ticks), limit_ticks);

      Node* parent =
          open.empty() ? timeline_.repeat_path(&root, *call.launch->path) : open.back()->node;
      if (parent != nullptr && call.name != nullptr)
        call.node = timeline_.child(*parent, {call.name->text(), call.name->hash});
      open.push_back(&call);
    }
    while (!open.empty()) close_innermost(open);
  }

  static bool lies_inside(const Call& inner, const Call& outer) noexcept {
    return seat_of(*inner.record) == seat_of(*outer.record) && inner.launch == outer.launch &&
           inner.record->slot < outer.record->end_slot;
  }

  void close_innermost(List<Call*>& open) noexcept {
    const Call& call = *open.back();
    open.pop_back();
    if (!open.empty()) open.back()->child_ticks += call.ticks;
    seat_end_ticks_[seat_of(*call.record)] = call.slice.end_ticks;
    if (call.node == nullptr) return;
    const WarpPlace& place = call.record->place;
    const Origin origin{call.launch->origin.ticks, call.launch->origin.track, place.multiprocessor,
                        static_cast<std::uint8_t>(place.warp), false};
    timeline_.record(
        *call.node, {},
        {call.ticks, call.ticks - smaller(call.ticks, call.child_ticks), call.slice, origin});
  }

  Registry& registry_;
  Timeline timeline_;
  const CUdevice device_;
  Track* track_ = nullptr;
  WarpLaunch
      launches_[max_launches];  // since the last drain, in the order that they were collected
  std::size_t launch_count_ = 0;
  bool has_overflowed_ = false;
  List<WarpRecord> unmatched_;
  std::uint64_t seat_end_ticks_[seats] = {};
  std::uint64_t last_grid_ns_ = 0;
  std::uint64_t last_grid_ticks_ = 0;
};

LAYERPROF_INTERNAL_END
