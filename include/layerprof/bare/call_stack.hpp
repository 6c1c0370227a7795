// Where a thread or a task stands in its call tree, and the arithmetic of each step in and out.
#pragma once

#include "layerprof/base/atomic.hpp"
#include "layerprof/base/incident.hpp"
#include "layerprof/site/kinds.hpp"
#include "layerprof/site/names.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

struct OpenCall {
  Atomic<std::uint64_t> begin_ticks{0};
  std::uint64_t child_ticks = 0;
  std::uint32_t numbered_children = 0;
  std::uint32_t span = 0;    // its handle, if it is one
  bool ends_slowly = false;  // there is more to its end than its times
};

// A server and a microcontroller differ in how they lay out and keep their nodes. Cursor, which
// derives from this, does that: it has find(), look_ahead(), add_call(), and close_slowly(), which
// also steps out.
template <class Cursor, class AnyNode>
class CallStack {
 public:
  using Node = AnyNode;

  LAYERPROF_INLINE Node& current() const noexcept { return *current_; }
  LAYERPROF_INLINE Node& predicted() const noexcept { return **prediction_; }

  template <class Form>
  LAYERPROF_INLINE void open(Node& node, std::uint64_t now_ticks) noexcept {
    if constexpr (is_numbered<Form>) ++node.parent->call().numbered_children;
    OpenCall& call = node.call();
    current_ = &node;
    call.child_ticks = 0;
    call.numbered_children = 0;
    call.begin_ticks.store_release(now_ticks);  // pairs with the walk's load
    prediction_ = &node.predicted_child;
    Cursor::look_ahead(node);
  }

  LAYERPROF_INLINE void close(Node& node, std::uint64_t now_ticks) noexcept {
    OpenCall& call = node.call();
    const std::uint64_t begin_ticks = call.begin_ticks.load_own();
    std::uint64_t ticks = now_ticks - begin_ticks;
    std::uint64_t self_ticks = ticks - call.child_ticks;
    if (Cursor::can_step_back && LAYERPROF_UNLIKELY(static_cast<std::int64_t>(self_ticks) < 0)) {
      cursor().shared().count(Incident::clock_stepped_back);
      ticks = call.child_ticks;
      self_ticks = 0;
    }
    node.parent->call().child_ticks += ticks;
    cursor().add_call(node, ticks, self_ticks, begin_ticks);
  }

  LAYERPROF_INLINE void step_out_of(Node& node) noexcept {
    current_ = node.parent;
    compiler_fence();  // g++ 12 would join the two stores through a slower vector register
    prediction_ = &node.predicted_sibling;
  }

  // Closes `node` and steps out of it, after any scopes that are still open inside it.
  LAYERPROF_NOINLINE void close_through(const Node& node, std::uint64_t now_ticks) noexcept {
    if (!is_open(node)) return cursor().shared().count(Incident::stray_end);
    while (current_ != node.parent) {
      if (current_ != &node && !current_->may_miss_its_end())
        cursor().shared().count(Incident::ended_early);
      cursor().close_slowly(*current_, now_ticks);
    }
  }

  bool is_open(const Node& node) const noexcept {
    const Node* enclosing = current_;
    while (enclosing != nullptr && enclosing != &node) enclosing = enclosing->parent;
    return enclosing != nullptr;
  }

  // A duration has no begin, so they are laid end to end, afresh in each outermost scope.
  std::uint64_t place_duration(std::uint64_t ticks) noexcept {
    Node* outermost = current_;
    while (outermost->parent != nullptr && outermost->parent->parent != nullptr)
      outermost = outermost->parent;
    const std::uint64_t since_ticks = outermost->call().begin_ticks.load_own();
    if (since_ticks != durations_since_ticks_) durations_end_ticks_ = 0;
    durations_since_ticks_ = since_ticks;
    const std::uint64_t now_ticks = cursor().shared().clock().now();
    std::uint64_t begin_ticks = current_->call().begin_ticks.load_own();
    if (is_at_root()) begin_ticks = now_ticks > ticks ? now_ticks - ticks : 0;
    if (begin_ticks < durations_end_ticks_) begin_ticks = durations_end_ticks_;
    durations_end_ticks_ = begin_ticks + ticks;
    return begin_ticks;
  }

 protected:
  bool is_at_root() const noexcept { return current_->parent == nullptr; }

  void stand_at(Node& root) noexcept {
    current_ = &root;
    prediction_ = &root.predicted_child;
  }

  // The root has no calls, so positions under it would grow without end.
  std::int64_t next_position() noexcept {
    if (!is_at_root()) return current_->call().numbered_children;
    cursor().shared().count(Incident::numbered_at_root);
    return no_index;
  }

  Node* current_ = nullptr;
  Node** prediction_ = nullptr;  // where the guess at the next scope is kept

 private:
  LAYERPROF_INLINE Cursor& cursor() noexcept { return static_cast<Cursor&>(*this); }

  std::uint64_t durations_since_ticks_ = 0;
  std::uint64_t durations_end_ticks_ = 0;
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
