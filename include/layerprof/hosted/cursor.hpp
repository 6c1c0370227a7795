// A thread's call stack on a hosted system: how it finds its nodes, and what it keeps in them.
#pragma once

#include "layerprof/hosted/interned_name.hpp"
#include "layerprof/hosted/store.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class Cursor : public CallStack<Cursor, Node> {
 public:
  static constexpr bool can_step_back = true;  // the clock

  explicit Cursor(SharedState& shared) noexcept : store_(shared) {}

  // Whether a child of `parent` is the scope that begins now, and has been cleared for this epoch.
  template <PathKind Kind, class Declared, class Form>
  LAYERPROF_INLINE bool fits(const Node& node, Form name, const Node& parent) const noexcept {
    const Name* details = details_carried_by<Declared>(name);
    return LAYERPROF_LIKELY(details == nullptr || node.steady_details == details) &&
           LAYERPROF_LIKELY(node.stamp == signature_of<Kind, Declared>(name) + shared().epoch()) &&
           LAYERPROF_LIKELY(name.matches(node)) &&
           (!is_numbered<Form> || node.key.index == parent.numbered_children);
  }

  // Between two calls of a path, a model's weights push its figures out of the caches. They come
  // back while the layer runs, and so does the node that is likely to follow.
  LAYERPROF_INLINE static void look_ahead(const Node& node) noexcept {
    prefetch(node.variant);
    if constexpr (LAYERPROF_PERCENTILES) prefetch(node.histogram.next_to_change());
    prefetch(node.predicted_sibling);
  }

  // If a reset came since the begin, this adds to figures of the old epoch, which nobody reads.
  LAYERPROF_INLINE void add_call(Node& node, std::uint64_t ticks, std::uint64_t self_ticks,
                                 std::uint64_t begin_ticks) noexcept {
    Variant& variant = *node.variant;
    node.begin_ticks.store_relaxed(not_open);
    if constexpr (LAYERPROF_PERCENTILES) node.histogram.add(ticks);
    variant.statistics.add(begin_ticks, ticks, self_ticks);
    store_.own_ring().push(begin_ticks, ticks, variant.tag);
  }

  // The node for a scope that begins now, with its variant chosen. Null if it cannot have one.
  template <PathKind Kind, class Form, class Declared>
  Node* find(Form name, SourceLine source, const Declared& declared) noexcept {
    Node* node = *prediction_;
    if (fits<Kind, Declared>(*node, name, *current_) && node->try_select_variant(declared)) {
      return node;
    }
    NodeSpec spec = spec_of<Kind>(name, source, declared);
    if constexpr (is_numbered<Form>) spec.key.index = next_position();
    const Name* details = details_carried_by<Declared>(name);
    return details == nullptr ? find_and_predict(spec, declared) : find_with_details(spec, details);
  }

  // Under the current scope, for a call that is not on the stack.
  template <PathKind Kind, class Form>
  Node* find_off_stack(Form name, SourceLine source, const Name* track_name = nullptr) noexcept {
    NodeSpec spec = spec_of<Kind>(name, source, NoDeclaration{});
    if constexpr (is_numbered<Form>) {
      spec.key.index = next_position();
      ++current_->numbered_children;
    }
    spec.key.signature += reinterpret_cast<std::uintptr_t>(track_name);
    spec.track_name = track_name;
    return store_.tree().find(*current_, spec);
  }

  LAYERPROF_LAZY
  Node* find_stand_in(Node& parent, const Node& path, PathKind kind) noexcept {
    NodeSpec spec;
    spec.key = {path.hashed_name().hash, path.key.index,
                mix(reinterpret_cast<std::uintptr_t>(&path)) + static_cast<std::uint64_t>(kind)};
    spec.name = path.hashed_name().text;
    spec.kind = kind;
    spec.stands_for = &path;
    return store_.tree().find(parent, spec);
  }

  LAYERPROF_LAZY
  void record_off_stack(Node* node, std::uint64_t begin_ticks, std::uint64_t ticks,
                        const CallDetails& details) noexcept {
    if (node == nullptr) return;
    // An (other) call is part of its parent's time, which this one may well outlast.
    if (node->kind == PathKind::other)
      return node->nested_calls.store_release(node->nested_calls.load_own() + 1);
    LateVariants* late = is_empty(details) ? nullptr : store_.tree().late_variants_of(*node);
    Variant& variant = late == nullptr ? *node->variant : late->select(details, shared());
    if constexpr (LAYERPROF_PERCENTILES) node->histogram.add(ticks);
    variant.statistics.add(begin_ticks, ticks, ticks);
    store_.own_ring().push(begin_ticks, ticks, variant.tag);
  }

  template <PathKind Kind, class Form, class Declared>
  void record_elsewhere(Text track, Form name, SourceLine source, const Declared& declared,
                        std::uint64_t begin_ticks, std::uint64_t ticks) noexcept {
    Node* node = find_off_stack<Kind>(name, source, shared().intern(hashed(track)));
    record_off_stack(node, begin_ticks, ticks, details_of(name, declared, shared()));
  }

  // `node` is open.
  LAYERPROF_LAZY
  void describe(Node& node, const CallDetails& more) noexcept {
    if (node.kind == PathKind::root || is_empty(more))
      return shared().count(Incident::described_nothing);
    LateVariants* late =
        node.kind == PathKind::other ? nullptr : store_.tree().late_variants_of(node);
    if (late == nullptr) return;
    if (!late->is_pending) late->pending = node.declared_details();
    add_details(late->pending, more);
    node.ends_slowly = late->is_pending = true;
  }

  // `node` is open, or about to be. Null if memory has run out.
  LAYERPROF_LAZY
  Team* team_of(Node& node) noexcept {
    if (node.team.load_own() == nullptr)
      node.team.store_release(store_.tree().create_part<Team>(1));
    node.ends_slowly = true;
    return node.team.load_own();
  }

  // The current scope's, for each pool. Null if memory has run out.
  LAYERPROF_LAZY
  LAYERPROF_INLINE PoolFigures* pool_figures() noexcept {
    if (LAYERPROF_UNLIKELY(current_->pools.load_own() == nullptr)) {
      current_->pools.store_release(store_.tree().create_part<PoolFigures>(max_pools));
    }
    return current_->pools.load_own();
  }

  template <class Form>
  void sample(Form name, SourceLine source, Real value) noexcept {
    const NodeSpec spec = spec_of<PathKind::counter>(name, source, NoDeclaration{});
    Node* node = store_.tree().find(store_.tree().track().root, spec);
    if (node == nullptr) return;
    const std::uint64_t now_ticks = shared().clock().now();
    node->counter->add(now_ticks, value);
    store_.own_ring().push(now_ticks, bit_cast<std::uint64_t>(value), node->variant->tag);
  }

  // False if memory has run out.
  LAYERPROF_LAZY
  bool start_track(const ThreadIdentity& thread) noexcept {
    // pthread_exit and longjmp can leave the last thread's scopes open for good.
    for (; current_ != nullptr; current_ = current_->parent) {
      current_->begin_ticks.store_relaxed(not_open);
      forget_call(*current_);
    }
    if (!store_.resize_ring() || !store_.tree().start_track(thread)) return false;
    stand_at(store_.tree().track().root);
    ++threads_started_;
    return true;
  }

  LAYERPROF_LAZY
  void name_track(const Name* name, std::int64_t index) noexcept {
    store_.tree().name_track(name, index, is_at_root());
    if (is_at_root()) stand_at(store_.tree().track().root);
  }

  LAYERPROF_LAZY
  void prepare_ring(std::uint32_t max_touched_events) noexcept {
    if (!store_.resize_ring() || store_.own_ring().capacity() > max_touched_events) return;
    store_.own_ring().touch();
  }

  LAYERPROF_INLINE SharedState& shared() const noexcept { return store_.shared(); }
  std::uint32_t threads_started() const noexcept { return threads_started_; }
  Store& store() noexcept { return store_; }

 private:
  friend CallStack;

  // With the size, as two modules can each have an op of their own under one name.
  template <PathKind Kind, class Form, class Declared>
  static constexpr std::uint64_t signature =
      // NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes the argument for a cast
      type_hash<std::integral_constant<PathKind, Kind>,
                std::bool_constant<is_indexed<Form> || is_numbered<Form>>, Declared,
                char[sizeof(Declared)]>();

  template <class Declared, class Form>
  LAYERPROF_INLINE static const Name* details_carried_by(Form name) noexcept {
    return declares<Declared> ? nullptr : fixed_details_of(name);
  }

  template <PathKind Kind, class Declared, class Form>
  LAYERPROF_INLINE static std::uint64_t signature_of(Form name) noexcept {
    return details_carried_by<Declared>(name) == nullptr ? signature<Kind, Form, Declared>
                                                         : signature<Kind, Form, InternedName>;
  }

  template <PathKind Kind, class Form, class Declared>
  NodeSpec spec_of(Form name, SourceLine source,
                   [[maybe_unused]] const Declared& declared) noexcept {
    const HashedText spelled = name.spell();
    constexpr std::uint64_t unnamed_hash = unnamed().hash;
    if (spelled.hash == unnamed_hash) shared().count(Incident::null_name);
    NodeSpec spec;
    spec.key = {spelled.hash, index_of(name), signature_of<Kind, Declared>(name)};
    spec.name = spelled.text;
    spec.kind = Kind;
    spec.source = source;
    if constexpr (declares<Declared>) add_declaration(spec, declared);
    return spec;
  }

  template <class Declared>
  static void add_declaration(NodeSpec& spec, const Declared& declared) noexcept {
    spec.key.known_fields = known_fields(declared.cost());
    spec.op_name = Declared::op_name();
    spec.input_count = Declared::input_count;
    spec.argument_words = word_count<Declared>;
  }

  template <class Declared>
  Node* find_and_predict(const NodeSpec& spec, const Declared& declared) noexcept {
    Node* node = store_.tree().find(*current_, spec);
    if (node == nullptr || node->kind == PathKind::other) return node;
    node->select_variant(declared, shared());
    return *prediction_ = node;
  }

  LAYERPROF_LAZY
  Node* find_with_details(NodeSpec spec, const Name* details) noexcept {
    const DeclaredDetails declared{details_in(details)};
    add_declaration(spec, declared);
    Node* node = find_and_predict(spec, declared);
    if (node != nullptr)
      node->steady_details = node->steady_arguments == nullptr ? nullptr : details;
    return node;
  }

  LAYERPROF_LAZY
  void close_slowly(Node& node, std::uint64_t now_ticks) noexcept {
    const std::uint64_t begin_ticks = node.begin_ticks.load_own();
    Variant* const declared = node.variant;
    LateVariants* late = node.late.load_own();
    if (late != nullptr && late->is_pending) node.variant = &late->select(late->pending, shared());
    if (Team* team = node.kind == PathKind::adopted ? node.team.load_own() : nullptr) {
      team->leave(now_ticks > begin_ticks ? now_ticks - begin_ticks : 0);
      if (team->origin.track != 0)
        push_origin(store_.own_ring(), team->origin, node.epoch.load_own());
    }
    const bool is_missed = now_ticks > begin_ticks && node.is_overdue(now_ticks);
    close(node, now_ticks);
    if (is_missed) {
      const MissedCall call{node.calls() - 1,
                            begin_ticks,
                            now_ticks - begin_ticks,
                            node.deadline_ticks.load_own(),
                            0,
                            0};
      node.missed.load_own()->add(call, store_.own_ring());
    }
    node.variant = declared;
    forget_call(node);
    step_out_of(node);
  }

  static void forget_call(Node& node) noexcept {
    node.span = 0;
    node.ends_slowly = false;
    if (node.late.load_own() != nullptr) node.late.load_own()->is_pending = false;
    if (node.team.load_own() != nullptr) node.team.load_own()->end_round();
  }

  Store store_;
  std::uint32_t threads_started_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
