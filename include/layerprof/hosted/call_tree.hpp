// Finds and creates the nodes of one writer, within the limits.
#pragma once

#include "layerprof/hosted/node.hpp"
#include "layerprof/hosted/overhead.hpp"
#include "layerprof/hosted/shared_state.hpp"
#include "layerprof/os/thread.hpp"

LAYERPROF_INTERNAL_BEGIN

// All that it takes to find a node, or to create it.
struct NodeSpec {
  NodeKey key;
  Text name;
  PathKind kind = PathKind::scope;
  SourceLine source;
  Text op_name;
  std::size_t input_count = 0;
  bool declares = false;  // an op or a cost
  const Node* stands_for = nullptr;
  const Name* track_name = nullptr;
};

// The tree of one thread or stream, which it outlives.
struct Track : TrackSpec {
  Node root;  // heads the list of the track's nodes, parents before children
  std::uint32_t number = 0;
  Atomic<const Name*> name{nullptr};
  Atomic<std::int64_t> name_index{no_index};
  Atomic<Track*> next{nullptr};

  Node* last_node = &root;
  std::uint32_t path_count = 0;
};

class CallTree {
 public:
  // Recorders are reused after a thread exits. The first 16 threads of one get their own track;
  // later threads share one, unless they have a name.
  static constexpr std::uint32_t max_own_tracks = 16;
  static constexpr std::uint32_t max_tracks = 64;

  explicit CallTree(SharedState& shared) noexcept : shared_(shared), arena_(shared.memory()) {}

  // Gives a new thread its track. False if memory has run out.
  LAYERPROF_NOINLINE bool start_track(const ThreadIdentity& thread) noexcept {
    out_of_memory_ = false;
    if (track_count_ < max_own_tracks) {
      track_ = add_track({TrackKind::thread, thread.thread_id, thread.is_main()});
    } else {
      if (shared_track_ == nullptr) shared_track_ = add_track({TrackKind::thread, 0, false, true});
      track_ = shared_track_;
    }
    return track_ != nullptr;
  }

  // A thread on the shared track moves to the one for its name, if it can.
  LAYERPROF_NOINLINE void name_track(const Name* name, std::int64_t index, bool can_move) noexcept {
    if (track_->is_shared) {
      if (!can_move) return;
      Track* named = track_->next.load_own();
      while (named != nullptr &&
             (named->name.load_own() != name || named->name_index.load_own() != index)) {
        named = named->next.load_own();
      }
      if (named == nullptr && track_count_ < max_tracks) named = add_track({});
      if (named == nullptr) return;
      track_ = named;
    }
    track_->name_index.store_relaxed(index);
    track_->name.store_release(name);  // pairs with the snapshot's load
  }

  LAYERPROF_INLINE SharedState& shared() const noexcept { return shared_; }
  Arena& arena() noexcept { return arena_; }
  Track& track() const noexcept { return *track_; }
  void select_track(Track& track) noexcept { track_ = &track; }
  const Track* first_track() const noexcept { return first_track_.load_acquire(); }

  // The child of `parent` that fits, ready for this epoch. Past a limit it is the (other) child,
  // and null where not even that can be had. Counters have no (other).
  LAYERPROF_NOINLINE Node* find(Node& parent, const NodeSpec& spec) noexcept {
    if (LAYERPROF_UNLIKELY(parent.kind == PathKind::other)) {
      // The outer call has the time already.
      parent.nested_calls.store_release(parent.nested_calls.load_relaxed() + 1);
      shared_.count(overflow_);
      return nullptr;
    }
    Node* node = bucket_of(parent, spec.key);
    while (node != nullptr && !(node->parent == &parent && node->key == spec.key)) {
      node = node->next_in_bucket;
    }
    if (LAYERPROF_UNLIKELY(node == nullptr)) node = add_child(parent, spec);

    const std::uint32_t epoch = shared_.epoch();
    if (node != nullptr && node->epoch.load_own() != epoch) node->renew(epoch);
    return node;
  }

  // Null, and counted, if memory has run out.
  LateDetails* late_details_of(Node& node) noexcept {
    if (node.late.load_own() != nullptr) return node.late.load_own();
    const bool has_room =
        !is_still_out_of_memory() && arena_.reserve(LateDetails::reserved_bytes());
    if (!was_allocated(has_room)) return nullptr;

    auto* late = arena_.take<LateDetails>();
    late->variants.start(*arena_.take<Variant>(), next_id_, max_shown_inputs);
    next_id_ += Variants::count;
    late->variants.renew(node.epoch.load_own());
    node.late.store_release(late);  // pairs with the snapshot's load
    return late;
  }

  // For what few paths need. Null, and counted, if memory has run out.
  template <class Part>
  LAYERPROF_NOINLINE Part* create_part(std::size_t count) noexcept {
    Part* part = is_still_out_of_memory() ? nullptr : shared_.memory().create_array<Part>(count);
    return was_allocated(part != nullptr) ? part : nullptr;
  }

  // Null if memory has run out.
  Track* add_track(const TrackSpec& spec) noexcept {
    auto* track = shared_.memory().create<Track>();
    if (track == nullptr) return nullptr;
    static_cast<TrackSpec&>(*track) = spec;
    track->number = shared_.next_track_number();
    ++track_count_;
    // Pairs with the snapshot's loads, as does each store that lengthens a list.
    (last_track_ == nullptr ? first_track_ : last_track_->next).store_release(track);
    return last_track_ = track;
  }

  OverheadMeter overhead;

 private:
  // After a failure nothing is tried until the next reset, as each try is a system call.
  bool is_still_out_of_memory() noexcept {
    const std::uint32_t epoch = shared_.epoch();
    if (tried_epoch_ != epoch) out_of_memory_ = false;
    tried_epoch_ = epoch;
    return out_of_memory_;
  }

  bool was_allocated(bool has_succeeded) noexcept {
    out_of_memory_ = !has_succeeded;
    if (out_of_memory_) shared_.count(Incident::out_of_memory);
    return !out_of_memory_;
  }

  Node*& bucket_of(const Node& parent, const NodeKey& key) noexcept {
    const std::uint64_t hash =
        mix(key.name_hash + parent.id) + static_cast<std::uint64_t>(key.index);
    return buckets_[hash & (bucket_count_ - 1)];
  }

  void add_to_bucket(Node& node) noexcept {
    Node*& bucket = bucket_of(*node.parent, node.key);
    node.next_in_bucket = bucket;
    bucket = &node;
  }

  // Keeps the chains short. With no memory for that, they only get longer.
  void grow_buckets() noexcept {
    constexpr std::size_t growth = 8;
    Node** grown = shared_.memory().create_array<Node*>(bucket_count_ * growth);
    if (grown == nullptr) return;
    buckets_ = grown;
    bucket_count_ *= growth;
    for (Track* track = first_track_.load_own(); track != nullptr; track = track->next.load_own()) {
      for (Node* node = track->root.next_in_track.load_own(); node != nullptr;
           node = node->next_in_track.load_own()) {
        if (node->kind != PathKind::other) add_to_bucket(*node);
      }
    }
  }

  LAYERPROF_NOINLINE Node* add_child(Node& parent, const NodeSpec& spec) noexcept {
    const Limits limits = shared_.limits();
    if (parent.depth >= limits.max_depth) return overflow(parent, spec, Incident::depth_limit);
    if (track_->path_count >= limits.max_paths) return overflow(parent, spec, Incident::path_limit);
    const std::uint64_t start_ticks = Clock::is_real_time ? shared_.clock().now() : 0;
    Node* node = create(parent, spec);
    if (node == nullptr)
      return overflow(parent, spec,
                      out_of_memory_ ? Incident::out_of_memory : Incident::path_limit);
    ++track_->path_count;
    add_to_bucket(*node);
    if (++node_count_ > bucket_count_) grow_buckets();
    if (Clock::is_real_time)
      shared_.first_use_ticks().fetch_add(shared_.clock().now() - start_ticks);
    overhead.note_first_use();
    return node;
  }

  Node* overflow(Node& parent, const NodeSpec& spec, Incident cause) noexcept {
    shared_.count(cause);
    if (spec.kind == PathKind::counter) return nullptr;
    overflow_ = cause;
    if (parent.other_child == nullptr) {
      NodeSpec other;
      other.kind = PathKind::other;
      parent.other_child = create(parent, other);
    }
    return parent.other_child;
  }

  Node* create(Node& parent, const NodeSpec& spec) noexcept {
    if (is_still_out_of_memory() && spec.kind != PathKind::other) return nullptr;
    const Name* name = nullptr;
    if (spec.kind != PathKind::other) {
      name = shared_.intern({spec.name, spec.key.name_hash});
      out_of_memory_ = name == nullptr && !shared_.is_at_name_limit();
      if (name == nullptr) return nullptr;
    }
    Node* node = allocate_node(spec);
    if (node == nullptr) {
      out_of_memory_ = true;
      return nullptr;
    }
    node->parent = &parent;
    node->predicted_child = node->predicted_sibling = &track_->root;  // which matches nothing
    node->key = spec.key;
    node->name = name;
    node->file = shared_.intern(spec.source.file);
    node->line = static_cast<std::uint32_t>(spec.source.line);
    node->id = next_id_;
    next_id_ += spec.declares ? Variants::count : 1;
    node->depth = parent.depth + 1;
    node->kind = spec.kind;
    node->stands_for = spec.stands_for;
    node->track_name = spec.track_name;
    node->step =
        is_step(spec.kind) ? node : (spec.stands_for != nullptr ? *spec.stands_for : parent).step;

    track_->last_node->next_in_track.store_release(node);
    return track_->last_node = node;
  }

  Node* allocate_node(const NodeSpec& spec) noexcept {
    const bool is_counter = spec.kind == PathKind::counter;
    std::size_t size_bytes = Arena::bytes_for<Node>();
    size_bytes +=
        is_counter ? Arena::bytes_for<Latched<CounterValues>>() : Histogram::reserved_bytes();
    if (spec.declares)
      size_bytes += Arena::bytes_for<Variants>() + Variants::reserved_bytes(spec.input_count);
    if (!arena_.reserve(size_bytes)) return nullptr;

    Node* node = arena_.take<Node>();
    if (is_counter) node->counter = arena_.take<Latched<CounterValues>>();
    if (spec.declares) {
      node->variants = arena_.take<Variants>();
      node->variants->start(node->first_variant, next_id_, spec.input_count);
      node->op_name = spec.op_name.size == 0 ? nullptr : shared_.intern({spec.op_name, 0});
    }
    return node;
  }

  SharedState& shared_;
  Arena arena_;
  Node* first_bucket_ = nullptr;
  Node** buckets_ = &first_bucket_;
  std::size_t bucket_count_ = 1;
  std::size_t node_count_ = 0;
  Atomic<Track*> first_track_{nullptr};
  Track* last_track_ = nullptr;
  Track* shared_track_ = nullptr;
  Track* track_ = nullptr;  // the one being written
  std::uint32_t track_count_ = 0;
  std::uint32_t next_id_ = 1;                 // roots are 0
  Incident overflow_ = Incident::path_limit;  // why the latest (other) call began
  std::uint32_t tried_epoch_ = 0;             // of the latest try for memory
  bool out_of_memory_ = false;
};

LAYERPROF_INTERNAL_END
