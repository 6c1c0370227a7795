// A task's call stack on bare metal: how it finds its nodes, and what it keeps in them.
//
// Figures change with interrupts masked and are read the same way, so they need no second copy.
#pragma once

#include "layerprof/bare/store.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class AnyNode>
LAYERPROF_NOINLINE LAYERPROF_FLATTEN void end_scope(AnyNode& node) noexcept;  // in entry_points.hpp

class Cursor : public CallStack<Cursor, Node> {
 public:
  static constexpr bool can_step_back = counter_bits<Clock::Counter> == 64;  // the clock
  LAYERPROF_INLINE static void look_ahead(const Node& /*node*/) noexcept {
  }  // there is no cache to fill

  LAYERPROF_INLINE Cursor(char* begin, char* end) noexcept : store_(begin, end) {
    stand_at(store_.root());
  }

  template <PathKind /*Kind*/, class /*Declared*/>
  LAYERPROF_INLINE static bool fits(const Node& node, const Key& key,
                                    const Node& /*parent*/) noexcept {
    return node.key.name == key.name && node.key.index == key.index &&
           node.key.traits == key.traits;
  }

  // The node for a scope that begins now. Null if it cannot have one.
  template <PathKind Kind>
  LAYERPROF_INLINE Node* find(const Key& key, SourceLine /*source*/,
                              NoDeclaration /*declared*/) noexcept {
    Node* node =
        fits<Kind, NoDeclaration>(predicted(), key, *current_) ? &predicted() : find_child(key);
    if (node != nullptr) *prediction_ = node;
    return node;
  }

  // Under the current scope, or else its (other). Null inside one, whose call has the time already.
  LAYERPROF_NOINLINE Node* find_child(const Key& key) noexcept {
    static constexpr Key other{"(other)", no_narrow_index, traits_of(EntryKind::other)};
    Node* node = key.name == nullptr ? nullptr : store_.find_or_add<Node>(*current_, key);
    return node != nullptr ? node : store_.find_or_add<Node>(*current_, other);
  }

  // With interrupts masked.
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

  // What a name comes to here. Its text is null if it had to be copied and there was no room.
  template <class Form>
  LAYERPROF_INLINE Key key_of(Form name, std::uint32_t traits) noexcept {
    if constexpr (std::is_same_v<Form, LiteralName>) {
      return {name.c_string, no_narrow_index, traits};
    } else if constexpr (is_indexed<Form>) {
      return {key_of(name.base, traits).name, narrow_index(name.index), traits};
    } else if constexpr (is_numbered<Form>) {
      const std::int32_t index = narrow_index(next_position());
      ++current_->call().numbered_children;
      return {key_of(name.base, traits).name, index, traits};
    } else {
      if constexpr (std::is_same_v<Form, KeptName>) {
        if (name.is_kept) return {name.text.data, no_narrow_index, traits};
      }
      return {store_.keep(text_in(name)), no_narrow_index, traits};
    }
  }

  // `node` is open.
  void describe(Node& node, const CallDetails& more) noexcept {
    if (node.parent == nullptr) return shared().count(Incident::described_nothing);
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

  template <PathKind Kind, class Form, class Declared>
  void record_elsewhere(Text /*track*/, Form name, SourceLine /*source*/, const Declared& given,
                        std::uint64_t begin_ticks, std::uint64_t ticks) noexcept {
    const DeclaredDetails* declared = details_of(name, given);
    Node* node = find_child(key_of(name, traits_of(Kind, declared != nullptr)));
    if (node == nullptr) return;
    if (declared == nullptr || is_steady(*node, *declared))
      return record_off_stack(*node, nullptr, {}, begin_ticks, ticks);
    record_off_stack(*node, sums_of(store_, *node), *declared, begin_ticks, ticks);
  }

  template <class Form>
  void sample(Form name, SourceLine /*source*/, Real value) noexcept {
    const Key key = key_of(name, traits_of(EntryKind::counter));
    auto* counter = key.name == nullptr ? nullptr : store_.find_or_add<Counter>(store_.root(), key);
    if (counter == nullptr) return;
    const InterruptsMasked masked;
    counter->values = with_sample(counter->values, shared().clock().now(), value);
    store_.trace(*counter, counter->values.last_ticks, static_cast<std::uint64_t>(value));
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): as on a hosted system
  LAYERPROF_INLINE SharedState& shared() const noexcept { return shared_state; }
  LAYERPROF_INLINE Store& store() noexcept { return store_; }

 private:
  friend CallStack;

  // It goes on to the quick end, as a second copy of that would take a tenth of the flash.
  LAYERPROF_INLINE void close_slowly(Node& node, std::uint64_t /*now_ticks*/) noexcept {
    Frame& frame = node.call();
    const InterruptsMasked masked;
    const bool is_forgotten = frame.is_forgotten;
    if (frame.sums != nullptr && !is_forgotten) shared().add_pending_cost(*frame.sums);
    frame.sums = nullptr;
    frame.span = 0;
    frame.ends_slowly = frame.is_forgotten = false;
    is_forgotten ? step_out_of(node) : end_scope(node);
  }

  Store store_;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
