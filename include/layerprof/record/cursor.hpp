// Where a thread stands in its call tree, and the bookkeeping of each step in and out.
#pragma once

#include "layerprof/record/names.hpp"
#include "layerprof/record/store.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class Cursor {
 public:
  explicit Cursor(SharedState& shared) noexcept : store_(shared) {}

  LAYERPROF_INLINE Node& current() const noexcept { return *current_; }
  LAYERPROF_INLINE Node& predicted() const noexcept { return **prediction_; }

  // Whether a child of `parent` is the scope that begins now, and has been cleared for this epoch.
  template <PathKind Kind, class Declared, class Form>
  LAYERPROF_INLINE bool fits(const Node& node, Form name, const Node& parent) const noexcept {
    return LAYERPROF_LIKELY(node.stamp == signature<Kind, Form, Declared> + shared().epoch()) &&
           LAYERPROF_LIKELY(name.matches(node)) &&
           (!is_numbered<Form> || node.key.index == parent.numbered_children);
  }

  template <class Form>
  LAYERPROF_INLINE void open(Node& node, std::uint64_t now_ticks) noexcept {
    if constexpr (is_numbered<Form>) ++node.parent->numbered_children;
    current_ = &node;
    node.child_ticks = 0;
    node.numbered_children = 0;
    node.begin_ticks.store_release(now_ticks);  // pairs with the walk's load
    prediction_ = &node.predicted_child;
  }

  // If a reset came since the begin, this adds to figures of the old epoch, which nobody reads.
  LAYERPROF_INLINE void close(Node& node, std::uint64_t now_ticks) noexcept {
    const std::uint64_t begin_ticks = node.begin_ticks.load_own();
    std::uint64_t ticks = now_ticks - begin_ticks;
    std::uint64_t self_ticks = ticks - node.child_ticks;
    if (LAYERPROF_UNLIKELY(static_cast<std::int64_t>(self_ticks) < 0)) {
      shared().count(Incident::clock_stepped_back);
      ticks = node.child_ticks;
      self_ticks = 0;
    }
    Variant& variant = *node.variant;
    node.parent->child_ticks += ticks;
    node.begin_ticks.store_relaxed(not_open);
    if constexpr (LAYERPROF_PERCENTILES) node.histogram->add(ticks);
    variant.statistics.add(begin_ticks, ticks, self_ticks);
    store_.own_ring().push(begin_ticks, ticks, variant.tag);
  }

  LAYERPROF_INLINE void step_out_of(Node& node) noexcept {
    current_ = node.parent;
    compiler_fence();  // g++ 12 would join the two stores through a slower vector register
    prediction_ = &node.predicted_sibling;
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
    node = store_.tree().find(*current_, spec);
    if (node == nullptr || node->kind == PathKind::other) return node;
    node->select_variant(declared, shared());
    return *prediction_ = node;
  }

  // Closes `node` and steps out of it, after any scopes that are still open inside it.
  LAYERPROF_LAZY
  LAYERPROF_NOINLINE void close_through(const Node& node, std::uint64_t now_ticks) noexcept {
    const Node* enclosing = current_;
    while (enclosing != nullptr && enclosing != &node) enclosing = enclosing->parent;
    if (enclosing == nullptr) return shared().count(Incident::stray_end);
    while (current_ != node.parent) {
      if (current_ != &node) shared().count(Incident::ended_early);
      close(*current_, now_ticks);
      step_out_of(*current_);
    }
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
    }
    if (!store_.resize_ring() || !store_.tree().start_track(thread)) return false;
    stand_at_root();
    return true;
  }

  LAYERPROF_LAZY
  void name_track(const Name* name, std::int64_t index) noexcept {
    const bool is_at_root = current_->kind == PathKind::root;
    store_.tree().name_track(name, index, is_at_root);
    if (is_at_root) stand_at_root();
  }

  LAYERPROF_LAZY
  void prepare_ring() noexcept {
    if (store_.resize_ring()) store_.own_ring().touch();
  }

  LAYERPROF_INLINE SharedState& shared() const noexcept { return store_.shared(); }
  Store& store() noexcept { return store_; }

 private:
  template <PathKind Kind, class Form, class Declared>
  static constexpr std::uint64_t signature =
      type_hash<std::integral_constant<PathKind, Kind>,
                std::bool_constant<is_indexed<Form> || is_numbered<Form>>, Declared>();

  template <PathKind Kind, class Form, class Declared>
  static NodeSpec spec_of(Form name, SourceLine source,
                          [[maybe_unused]] const Declared& declared) noexcept {
    const HashedText spelled = name.spell();
    NodeSpec spec;
    spec.key = {spelled.hash, index_of(name), signature<Kind, Form, Declared>};
    spec.name = spelled.text;
    spec.kind = Kind;
    spec.source = source;
    if constexpr (declares<Declared>) {
      spec.key.known_fields = known_fields(declared.cost());
      spec.op_name = Declared::op_name();
      spec.input_count = Declared::input_count;
      spec.argument_words = word_count<Declared>;
    }
    return spec;
  }

  void stand_at_root() noexcept {
    current_ = &store_.tree().track().root;
    prediction_ = &current_->predicted_child;
  }

  // The root has no calls, so positions under it would grow without end.
  std::int64_t next_position() noexcept {
    if (current_->kind != PathKind::root) return current_->numbered_children;
    shared().count(Incident::numbered_at_root);
    return no_index;
  }

  Node* current_ = nullptr;
  Node** prediction_ = nullptr;  // where the guess at the next scope is kept
  Store store_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
