// The recorders on bare metal, one at the start of each buffer, and which of them is the caller's.
#pragma once

#include "layerprof/bare/cursor.hpp"
#include "layerprof/base/statistics.hpp"

LAYERPROF_DETAIL_BEGIN

// An engine repeats itself, so a scope is nearly always the one that came at this point the last
// time. The try_ functions handle that case, with interrupts masked. When they decline, begin() and
// end() do the work with interrupts allowed, and a handler's scopes are skipped meanwhile.
class Recorder {
 public:
  LAYERPROF_INLINE Recorder(char* begin, char* end) noexcept
      : gate_(&is_recording),
        last_span_handle_(static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(this)) << 10 |
                          1),
        cursor_(begin, end) {}

  LAYERPROF_INLINE Node* try_begin(const Key& key) noexcept {
    if (LAYERPROF_UNLIKELY(is_busy())) return nullptr;
    compiler_fence();
    Node& node = cursor_.predicted();
    if (LAYERPROF_UNLIKELY(!Cursor::fits(node, key))) return nullptr;
    cursor_.open(node, shared_state.clock().now_while_masked());
    return &node;
  }

  // A handler that finds the recorder busy has begun no scope to end.
  LAYERPROF_INLINE bool try_end(Node& node) noexcept {
    if (LAYERPROF_UNLIKELY(&current() != &node || node.call().ends_slowly)) return false;
    cursor_.close(node, shared_state.clock().now_while_masked());
    cursor_.step_out_of(node);
    return true;
  }

  LAYERPROF_INLINE Node* try_next(Node* last, const Key& key) noexcept {
    if (LAYERPROF_UNLIKELY(&current() != last || last->call().ends_slowly || is_busy() ||
                           !Cursor::fits(*last->predicted_sibling, key)))
      return nullptr;
    Node& node = *last->predicted_sibling;
    const std::uint64_t now_ticks = shared_state.clock().now_while_masked();
    cursor_.close(*last, now_ticks);
    cursor_.open(node, now_ticks);
    return &node;
  }

  // Begins a scope under the current one. Null if it is not recorded.
  LAYERPROF_INLINE Node* begin(const Key& key) noexcept {
    if (!try_enter()) return nullptr;
    Node* node = cursor_.find(key);
    if (node != nullptr) cursor_.open(*node, shared_state.clock().now());
    is_busy_.store_release(false);
    return node;
  }

  LAYERPROF_INLINE void end(Node& node) noexcept {
    if (!try_enter()) return;
    cursor_.close_through(node);
    if (skipped_span.parent != nullptr && !cursor_.is_open(*skipped_span.parent)) {
      shared_state.count(Incident::ended_early);
      end_skipped_span();
    }
    is_busy_.store_release(false);
  }

  // Skips the work if it has interrupted the recorder.
  template <class Work>
  LAYERPROF_INLINE void work_on_cursor(Work work) noexcept {
    if (!try_enter()) return;
    work(cursor_);
    is_busy_.store_release(false);
  }

  LAYERPROF_INLINE bool is_busy() const noexcept { return is_busy_.load_own(); }
  LAYERPROF_INLINE Node& current() const noexcept { return cursor_.current(); }
  LAYERPROF_INLINE Store& store() noexcept { return cursor_.store(); }

  // False while recording is paused, and inside a step that is skipped.
  LAYERPROF_INLINE bool is_listening() const noexcept {
    return gate_.load_relaxed()->load_relaxed();
  }
  void mute() noexcept { gate_.store_relaxed(&shared_state.never_recording); }
  void unmute() noexcept { gate_.store_relaxed(&is_recording); }
  void end_skipped_span() noexcept {
    skipped_span = {};
    unmute();
  }

  // Never 0, and never an async span's. Tasks start far apart, so that none knows another's.
  std::uint32_t next_span_handle() noexcept {
    return last_span_handle_ = (last_span_handle_ + 2) & ~async_handle_bit;
  }

  // Counts a step that is about to begin, and says whether it is recorded.
  template <class Form>
  LAYERPROF_INLINE bool admits_step(Form step) noexcept {
    if constexpr (is_indexed<Form> || is_numbered<Form>) {
      return admits_step(without_index(step));
    } else {
      if (is_scheduled_ == nullptr) return true;
      if constexpr (std::is_same_v<Form, LiteralName>) {
        return is_scheduled_(*this, step.c_string);
      } else {
        return is_scheduled_(*this, keep(text_in(step)));
      }
    }
  }

  // Only an image that calls this links the code for a schedule.
  void set_schedule(const Schedule& steps) noexcept {
    schedule = steps;
    is_scheduled_ = [](Recorder& self, const char* name) noexcept {
      bool is_recorded = true;
      self.work_on_cursor([&](Cursor& cursor) {
        Store& store = cursor.store();
        const Key key{name, no_narrow_index, traits_of(EntryKind::step_count)};
        auto* count =
            key.name == nullptr ? nullptr : store.find_or_add<StepCount>(store.root(), key);
        if (count != nullptr) is_recorded = self.schedule.records(count->steps_begun++);
        for (const Node* node = &cursor.current(); node != nullptr; node = node->parent)
          is_recorded |= is_step(static_cast<PathKind>(node->key.kind()));  // the outermost decides
      });
      return is_recorded;
    };
  }

  // Null if there is no room.
  const char* keep(Text bytes) noexcept {
    const char* kept = nullptr;
    work_on_cursor([&](Cursor& cursor) { kept = cursor.store().keep(bytes); });
    return kept;
  }

  // For any task.
  Cursor& cursor() noexcept { return cursor_; }

  // The span of a skipped step that has muted this task, if one has.
  struct SkippedSpan {
    std::uint32_t handle = 0;
    std::uint64_t name_hash = 0;
    const Node* parent = nullptr;
  } skipped_span;

 private:
  LAYERPROF_INLINE bool try_enter() noexcept {
    if (is_busy()) {
      shared_state.count(Incident::interrupted);
      return false;
    }
    is_busy_.store_relaxed(true);
    compiler_fence();
    return true;
  }

  // Thumb's short loads reach only the first bytes of an object, so the hot members come early.
  Atomic<const Atomic<bool>*> gate_;  // a pointer, so that one test covers a pause and a skip
  Atomic<bool> is_busy_{false};
  std::uint32_t last_span_handle_;
  Cursor cursor_;

 public:
  Recorder* next_recorder = nullptr;
  std::size_t size_bytes = 0;  // as given
  Schedule schedule;
  std::uint64_t trace_start = 0;  // the position in the ring at the last reset

 private:
  bool (*is_scheduled_)(Recorder& self, const char* name) = nullptr;
};

// The calling task's recorder, or null. Nothing is kept for a task, so each of its calls asks anew.
LAYERPROF_INLINE Recorder* attach_this_thread() noexcept {
  Recorder* recorder = shared_state.only_recorder;
  if (LAYERPROF_LIKELY(recorder != nullptr) || shared_state.buffer_hook == nullptr) return recorder;
  return static_cast<Recorder*>(static_cast<void*>(shared_state.buffer_hook()));
}

// Null also while recording is paused, or a step is being skipped.
LAYERPROF_INLINE Recorder* listening_recorder() noexcept {
  Recorder* recorder = attach_this_thread();
  return recorder != nullptr && recorder->is_listening() ? recorder : nullptr;
}

// A pool is shared by all tasks, and kept in the buffer of the first that used it.
struct MemoryPool {
  MemoryPool* next = nullptr;
  const char* name = nullptr;
  std::size_t used_bytes = 0;
  std::size_t peak_bytes = 0;
};

// A slot is shared in the same way. It holds one live allocation or one open async span, and then
// another.
struct Slot {
  Slot* next = nullptr;
  std::uintptr_t id = 0;       // an address or a handle; 0 while it is free
  MemoryPool* pool = nullptr;  // null for a span
  std::size_t size_bytes = 0;

  Recorder* recorder = nullptr;
  Node* node = nullptr;  // null once a reset has forgotten the span
  Sums* sums = nullptr;
  DeclaredDetails declared;
  std::uint64_t begin_ticks = 0;
};

inline Slot* find_slot(const MemoryPool* pool, std::uintptr_t id) noexcept {
  Slot* slot = shared_state.first_slot;
  while (slot != nullptr && (slot->id != id || slot->pool != pool)) slot = slot->next;
  return slot;
}

// Null if there is no room, which is counted once for each `identity`.
inline Slot* take_slot(Store& store, MemoryPool* pool, std::uintptr_t id,
                       std::uint32_t identity) noexcept {
  const auto try_take = [&](Slot& slot) {
    const InterruptsMasked masked;
    if (slot.id != 0) return false;
    slot.id = id;
    slot.pool = pool;
    slot.node = nullptr;
    return true;
  };
  for (Slot* slot = shared_state.first_slot; slot != nullptr; slot = slot->next) {
    if (try_take(*slot)) return slot;
  }
  void* memory = store.allocate(sizeof(Slot), identity);
  if (memory == nullptr) return nullptr;
  auto* slot = new (memory) Slot;
  try_take(*slot);
  const InterruptsMasked masked;
  slot->next = shared_state.first_slot;
  return shared_state.first_slot = slot;
}

LAYERPROF_DETAIL_END
