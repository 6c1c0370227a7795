// The recorders on bare metal, one at the start of each buffer, and which of them is the caller's.
#pragma once

#include "layerprof/bare/cursor.hpp"
#include "layerprof/bare/recorder.hpp"
#include "layerprof/base/schedule.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

class Recorder : public BasicRecorder<Cursor> {
 public:
  LAYERPROF_INLINE Recorder(char* begin, char* end) noexcept : BasicRecorder(begin, end) {
    unmute();
    last_span_handle_ =
        static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(this)) << 10 | 1;
  }

  // Whether it has been interrupted in the middle of its work.
  bool is_busy() const noexcept { return state_.load_own() == State::busy; }

  // Counts a step that is about to begin, and says whether it is recorded.
  template <class Form>
  LAYERPROF_INLINE bool admits_step(Form step) noexcept {
    if constexpr (is_indexed<Form> || is_numbered<Form>) {
      return admits_step(step.base);
    } else {
      if (is_scheduled_ == nullptr) return true;
      if constexpr (std::is_same_v<Form, LiteralName>) {
        return is_scheduled_(*this, step.c_string);
      } else {
        return is_scheduled_(*this, keep(text_in(step)));
      }
    }
  }

  // Only an image that calls this has the code for it.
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

  // The root's key holds it.
  void set_thread_name(const HashedText& name, std::int64_t index) noexcept {
    store().root().key.name = keep(utf8_prefix(name.text, max_name_bytes));
    store().root().key.index = narrow_index(index);
  }

  void prepare() noexcept {}  // there are no pages to touch

  // For any task.
  Cursor& cursor() noexcept { return cursor_; }

  Recorder* next_recorder = nullptr;
  std::size_t size_bytes = 0;  // as given
  Schedule schedule;
  std::uint64_t trace_start = 0;  // the position in the ring at the last reset

 private:
  bool (*is_scheduled_)(Recorder& self, const char* name) = nullptr;
};

// Nothing is kept for a task, so each of its calls asks anew, as a thread's first one does.
constexpr Recorder* this_thread_recorder = nullptr;

LAYERPROF_INLINE Recorder* attach_this_thread() noexcept {
  Recorder* recorder = shared_state.only_recorder;
  if (LAYERPROF_LIKELY(recorder != nullptr) || shared_state.buffer_hook == nullptr) return recorder;
  return static_cast<Recorder*>(static_cast<void*>(shared_state.buffer_hook()));
}

// Shared by all tasks, and kept in the buffer of the first that used it.
struct MemoryPool {
  MemoryPool* next = nullptr;
  const char* name = nullptr;
  std::size_t used_bytes = 0;
  std::size_t peak_bytes = 0;
};

// Likewise. It holds one live allocation or one open async span, and then another.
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

}  // namespace detail
LAYERPROF_NAMESPACE_END
