// Finds and creates the nodes of one writer, within the limits.
#pragma once

#include "layerprof/hosted/node.hpp"
#include "layerprof/os/thread.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// All that it takes to find a node, or to create it.
struct NodeSpec {
  NodeKey key;
  Text name;
  PathKind kind = PathKind::scope;
  SourceLine source;
  Text op_name;
  std::size_t input_count = 0;
  std::size_t argument_words = 0;  // 0 if nothing is declared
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
  // A recorder passes from thread to thread. So many get a track each, and the rest share one
  // unless they have a name.
  static constexpr std::uint32_t max_own_tracks = 16;
  static constexpr std::uint32_t max_tracks = 64;

  explicit CallTree(SharedState& shared) noexcept : shared_(shared) {}

  // Gives a new thread its track. False if memory has run out.
  LAYERPROF_LAZY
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
  LAYERPROF_LAZY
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
    track_->name.store_release(name);  // pairs with the walk's load
  }

  LAYERPROF_INLINE SharedState& shared() const noexcept { return shared_; }
  Track& track() const noexcept { return *track_; }
  void select_track(Track& track) noexcept { track_ = &track; }
  const Track* first_track() const noexcept { return first_track_.load_acquire(); }

  // The child of `parent` that fits, ready for this epoch. Past a limit it is the (other) child,
  // and null where not even that can be had. Counters have no (other).
  LAYERPROF_LAZY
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
    if (node != nullptr && node->epoch.load_relaxed() != epoch) node->renew(epoch);
    return node;
  }

  // Null, and counted, if memory has run out.
  LAYERPROF_LAZY
  LateVariants* late_variants_of(Node& node) noexcept {
    if (node.late.load_own() != nullptr) return node.late.load_own();
    auto* late = create_part<LateVariants>(1);
    if (late == nullptr) return nullptr;
    late->declarations = Declarations::create(shared_, {}, DeclaredDetails::input_count,
                                              word_count<DeclaredDetails>);
    if (!was_allocated(late->declarations)) return nullptr;
    late->id = next_id_;
    next_id_ += Declarations::variant_count;
    late->renew(node.epoch.load_own());
    node.late.store_release(late);
    return late;
  }

  // Likewise.
  template <class Part>
  LAYERPROF_NOINLINE Part* create_part(std::size_t count) noexcept {
    Part* part = is_still_out_of_memory() ? nullptr : shared_.memory().create_array<Part>(count);
    return was_allocated(part) ? part : nullptr;
  }

  // Null if memory has run out.
  LAYERPROF_LAZY
  Track* add_track(const TrackSpec& spec) noexcept {
    auto* track = shared_.memory().create<Track>();
    if (track == nullptr) return nullptr;
    static_cast<TrackSpec&>(*track) = spec;
    track->number = shared_.next_track_number();
    ++track_count_;
    // Pairs with the walk's loads, as does each store that lengthens a list.
    (last_track_ == nullptr ? first_track_ : last_track_->next).store_release(track);
    return last_track_ = track;
  }

 private:
  // Until the next reset. Each failed try is a system call, and leaks the parts that it did get.
  bool is_still_out_of_memory() noexcept {
    const std::uint32_t epoch = shared_.epoch();
    if (tried_epoch_ != epoch) out_of_memory_ = false;
    tried_epoch_ = epoch;
    return out_of_memory_;
  }

  bool was_allocated(const void* part) noexcept {
    out_of_memory_ = part == nullptr;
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
  LAYERPROF_LAZY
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

  LAYERPROF_LAZY
  LAYERPROF_NOINLINE Node* add_child(Node& parent, const NodeSpec& spec) noexcept {
    const Limits limits = shared_.limits();
    if (parent.depth >= limits.max_depth) return overflow(parent, spec, Incident::depth_limit);
    if (track_->path_count >= limits.max_paths) return overflow(parent, spec, Incident::path_limit);
    Node* node = create(parent, spec);
    if (node == nullptr)
      return overflow(parent, spec,
                      out_of_memory_ ? Incident::out_of_memory : Incident::path_limit);
    ++track_->path_count;
    add_to_bucket(*node);
    if (++node_count_ > bucket_count_) grow_buckets();
    return node;
  }

  LAYERPROF_LAZY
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

  LAYERPROF_LAZY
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
    node->variant = node->variants;
    node->predicted_child = node->predicted_sibling = &track_->root;  // which matches nothing
    node->key = spec.key;
    node->name = name;
    node->file = shared_.intern(spec.source.file);
    node->line = static_cast<std::uint32_t>(spec.source.line);
    node->id = next_id_;
    next_id_ += node->variant_count();
    node->depth = parent.depth + 1;
    node->kind = spec.kind;
    node->stands_for = spec.stands_for;
    node->track_name = spec.track_name;
    node->step =
        is_step(spec.kind) ? node : (spec.stands_for != nullptr ? *spec.stands_for : parent).step;

    track_->last_node->next_in_track.store_release(node);
    return track_->last_node = node;
  }

  // In this order, what each call touches lies together, and mostly in one page.
  LAYERPROF_LAZY
  Node* allocate_node(const NodeSpec& spec) noexcept {
    MemorySource& memory = shared_.memory();
    Declarations* declarations = nullptr;
    if (spec.argument_words != 0) {
      declarations =
          Declarations::create(shared_, spec.op_name, spec.input_count, spec.argument_words);
      if (declarations == nullptr) return nullptr;
    }
    Node* node = memory.create<Node>();
    if (node == nullptr) return nullptr;
    node->declarations = declarations;
    node->variants = memory.create_array<Variant>(node->variant_count());
    if (node->variants == nullptr) return nullptr;
    if (spec.kind == PathKind::counter) {
      node->counter = memory.create<CounterStatistics>();
      if (node->counter == nullptr) return nullptr;
    } else if constexpr (LAYERPROF_PERCENTILES) {
      if (!node->histogram.allocate(memory)) return nullptr;
      // Paths of one size would otherwise crowd into a few of the cache's sets.
      if (node_count_ % 2 == 1 && memory.allocate(allocation_alignment) == nullptr) return nullptr;
    }
    return node;
  }

  SharedState& shared_;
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

}  // namespace detail
LAYERPROF_NAMESPACE_END
