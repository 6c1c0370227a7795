// A task's call stack on bare metal: how it finds its nodes, and what it keeps in them.
//
// Figures change with interrupts masked and are read the same way, so they need no second copy.
#pragma once

#include "layerprof/bare/store.hpp"

LAYERPROF_DETAIL_BEGIN

LAYERPROF_PER_MODULE void end_scope(Node& node) noexcept;  // in scopes.hpp

class Cursor {
 public:
  LAYERPROF_INLINE Cursor(char* begin, char* end) noexcept : store_(begin, end) {
    current_ = &store_.root();
    prediction_ = &current_->predicted_child;
  }

  LAYERPROF_INLINE Node& current() const noexcept { return *current_; }
  LAYERPROF_INLINE Node& predicted() const noexcept { return **prediction_; }
  LAYERPROF_INLINE Store& store() noexcept { return store_; }

  LAYERPROF_INLINE static bool fits(const Node& node, const Key& key) noexcept {
    return node.key.name == key.name && node.key.index == key.index &&
           node.key.traits == key.traits;
  }

  LAYERPROF_INLINE void open(Node& node, std::uint64_t now_ticks) noexcept {
    Frame& call = node.call();
    current_ = &node;
    call.child_ticks = 0;
    call.numbered_children = 0;
    call.begin_ticks.store_release(now_ticks);
    prediction_ = &node.predicted_child;
  }

  // Counts the open call of `node`. Interrupts are masked.
  LAYERPROF_INLINE void close(Node& node, std::uint64_t now_ticks) noexcept {
    constexpr bool clock_can_step_back = counter_bits<Clock::Counter> == 64;
    Frame& call = node.call();
    const std::uint64_t begin_ticks = call.begin_ticks.load_own();
    std::uint64_t ticks = now_ticks - begin_ticks;
    std::uint64_t self_ticks = ticks - call.child_ticks;
    if (clock_can_step_back && LAYERPROF_UNLIKELY(static_cast<std::int64_t>(self_ticks) < 0)) {
      shared_state.count(Incident::clock_stepped_back);
      ticks = call.child_ticks;
      self_ticks = 0;
    }
    node.parent->call().child_ticks += ticks;
    add_call(node, ticks, self_ticks, begin_ticks);
  }

  LAYERPROF_INLINE void step_out_of(Node& node) noexcept {
    current_ = node.parent;
    compiler_fence();
    prediction_ = &node.predicted_sibling;
  }

  // Ends `node`, after any scopes that are still open inside it.
  LAYERPROF_NOINLINE void close_through(const Node& node) noexcept {
    if (!is_open(node)) return shared_state.count(Incident::stray_end);
    while (current_ != node.parent) {
      if (current_ != &node) shared_state.count(Incident::ended_early);
      close_slowly(*current_);
    }
  }

  bool is_open(const Node& node) const noexcept {
    const Node* enclosing = current_;
    while (enclosing != nullptr && enclosing != &node) enclosing = enclosing->parent;
    return enclosing != nullptr;
  }

  // The node for a scope that begins now. Null if it cannot have one.
  LAYERPROF_INLINE Node* find(const Key& key) noexcept {
    Node* node = fits(predicted(), key) ? &predicted() : find_child(key);
    if (node != nullptr) *prediction_ = node;
    return node;
  }

  // Under the current scope, or else its (other). Null inside one, whose call has the time already.
  LAYERPROF_NOINLINE Node* find_child(const Key& key) noexcept {
    static constexpr Key other{"(other)", no_narrow_index, traits_of(EntryKind::other)};
    Node* node = key.name == nullptr ? nullptr : store_.find_or_add<Node>(*current_, key);
    return node != nullptr ? node : store_.find_or_add<Node>(*current_, other);
  }

  // Interrupts are masked.
  LAYERPROF_INLINE void add_call(Node& node, std::uint64_t ticks, std::uint64_t self_ticks,
                                 std::uint64_t begin_ticks) noexcept {
    const std::uint32_t calls = node.calls + 1;
    if (LAYERPROF_UNLIKELY(calls == 0)) return;  // the figures stay those of 2^32 - 1 calls
    node.calls = calls;
    node.self_ticks += self_ticks;
    node.total_ticks += ticks;
    // So written, the usual case is one instruction shorter.
    if (LAYERPROF_LIKELY(ticks < least_rounded)) {
      node.widen_range_to(static_cast<Narrow>(ticks));
    } else {
      node.widen_range_to(narrowed(ticks));
    }
    store_.trace(node, begin_ticks, ticks);
  }

  // The key for a name of any form. Its text is null if it had to be copied and there was no room.
  template <class Form>
  LAYERPROF_INLINE Key key_of(Form name, std::uint32_t traits) noexcept {
    if constexpr (std::is_same_v<Form, LiteralName>) {
      return {name.c_string, no_narrow_index, traits};
    } else if constexpr (is_indexed<Form>) {
      return {key_of(without_index(name), traits).name, narrow_index(name.index), traits};
    } else if constexpr (is_numbered<Form>) {
      const std::int32_t index = narrow_index(next_position());
      ++current_->call().numbered_children;
      return {key_of(without_index(name), traits).name, index, traits};
    } else {
      if constexpr (std::is_same_v<Form, LabelName>) {
        if (name.is_kept) return {name.text.data, no_narrow_index, traits};
      }
      return {store_.keep(text_in(name)), no_narrow_index, traits};
    }
  }

  // Adds to what is known of an open call.
  void describe(Node& node, const CallDetails& more) noexcept {
    if (node.parent == nullptr) return shared_state.count(Incident::described_nothing);
    Frame& frame = node.call();
    if (frame.sums == nullptr)
      end_with(frame, sums_of(store_, node),
               node.declared() == nullptr ? DeclaredDetails{} : *node.declared());
    if (frame.sums != nullptr) add_details(*frame.sums, frame.sums->pending, more);
  }

  // Any task or handler may call it.
  void record_off_stack(Node& node, Sums* sums, const DeclaredDetails& declared,
                        std::uint64_t begin_ticks, std::uint64_t ticks) noexcept {
    // An (other) call is part of its parent's time, which this one may well outlast.
    if (node.key.kind() == EntryKind::other) return;
    const InterruptsMasked masked;
    if (sums != nullptr) add_cost(*sums, declared);
    add_call(node, ticks, ticks, begin_ticks);
  }

  template <PathKind Kind, class Form>
  void record_measured(Form name, const DeclaredDetails* declared, std::uint64_t begin_ticks,
                       std::uint64_t ticks) noexcept {
    if constexpr (Kind == PathKind::duration)
      begin_ticks = durations_.place(ticks, outermost_begin_ticks(), current_begin_ticks(),
                                     shared_state.clock().now());
    Node* node = find_child(key_of(name, traits_of(Kind, declared != nullptr)));
    if (node == nullptr) return;
    if (declared == nullptr || is_steady(*node, *declared))
      return record_off_stack(*node, nullptr, {}, begin_ticks, ticks);
    record_off_stack(*node, sums_of(store_, *node), *declared, begin_ticks, ticks);
  }

  template <class Form>
  void sample(Form name, Real value) noexcept {
    const Key key = key_of(name, traits_of(EntryKind::counter));
    auto* counter = key.name == nullptr ? nullptr : store_.find_or_add<Counter>(store_.root(), key);
    if (counter == nullptr) return;
    const InterruptsMasked masked;
    counter->values = with_sample(counter->values, shared_state.clock().now(), value);
    store_.trace(*counter, counter->values.last_ticks, static_cast<std::uint64_t>(value));
  }

 private:
  // The root has no calls, so positions under it would grow without end.
  std::int64_t next_position() noexcept {
    if (current_->parent != nullptr) return current_->call().numbered_children;
    shared_state.count(Incident::numbered_at_root);
    return no_index;
  }

  std::uint64_t outermost_begin_ticks() const noexcept {
    const Node* outermost = current_;
    while (outermost->parent != nullptr && outermost->parent->parent != nullptr)
      outermost = outermost->parent;
    return outermost->call().begin_ticks.load_own();
  }

  std::uint64_t current_begin_ticks() const noexcept {
    return current_->parent == nullptr ? not_open : current_->call().begin_ticks.load_own();
  }

  // It goes on to the quick end, as a second copy of that would take a tenth of the flash.
  LAYERPROF_INLINE void close_slowly(Node& node) noexcept {
    Frame& frame = node.call();
    const InterruptsMasked masked;
    const bool is_forgotten = frame.is_forgotten;
    if (frame.sums != nullptr && !is_forgotten) shared_state.add_pending_cost(*frame.sums);
    frame.sums = nullptr;
    frame.span = 0;
    frame.ends_slowly = frame.is_forgotten = false;
    is_forgotten ? step_out_of(node) : end_scope(node);
  }

  Node* current_ = nullptr;
  Node** prediction_ = nullptr;  // where the guess at the next scope is kept
  DurationPlacer durations_;
  Store store_;
};

LAYERPROF_DETAIL_END
