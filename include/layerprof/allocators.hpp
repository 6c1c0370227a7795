// Ready sources for the memory columns: an allocator for containers, and the global new and delete.
#pragma once

#include <cstdlib>
#include <new>
#include <vector>  // for std::allocator_traits, at a fraction of the compile time of <memory>

#include "layerprof/base/completes.hpp"
#include "layerprof/hosted/own_work.hpp"
#include "layerprof/os/memory.hpp"
#include "layerprof/scope.hpp"

LAYERPROF_NAMESPACE_BEGIN

// Records what another allocator hands out: std::vector<float, Allocator<float>>
// x(Allocator<float>("kv")). By default the pool is "host".
template <class T, class Base = std::allocator<T>>
class Allocator {
  using Traits = std::allocator_traits<Base>;
  // The pool goes with the memory wherever the base allows that.
  template <class BaseTravels>
  using Travels = std::bool_constant<BaseTravels::value || Traits::is_always_equal::value>;

 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  using value_type = T;
  using pointer = typename Traits::pointer;
  using propagate_on_container_copy_assignment =
      typename Traits::propagate_on_container_copy_assignment;
  using propagate_on_container_move_assignment =
      Travels<typename Traits::propagate_on_container_move_assignment>;
  using propagate_on_container_swap = Travels<typename Traits::propagate_on_container_swap>;
  template <class Other>
  struct rebind {
    using other = Allocator<Other, typename Traits::template rebind_alloc<Other>>;
  };
  // NOLINTEND(readability-identifier-naming)

  template <bool Enabled = LAYERPROF_ENABLED>
  Allocator() : pool_(detail::label_of<Enabled>("host")) {}

  template <class Name, bool Enabled = LAYERPROF_ENABLED,
            class = std::enable_if_t<!std::is_base_of_v<Allocator, Name>>>
  explicit Allocator(const Name& pool, const Base& base = Base())
      : base_(base), pool_(detail::label_of<Enabled>(pool)) {}

  template <class Other, class OtherBase>
  Allocator(const Allocator<Other, OtherBase>& other) noexcept
      : base_(other.base_), pool_(other.pool_) {}

  pointer allocate(std::size_t count) {
    if (!is_recorded()) return Traits::allocate(base_, count);
    const detail::OwnWork counted_once(detail::attach_this_thread());
    pointer memory = Traits::allocate(base_, count);
    if (const auto pool = detail::pool_named(pool_)) pool.allocate(count * sizeof(T));
    return memory;
  }

  void deallocate(pointer memory, std::size_t count) noexcept {
    if (is_recorded()) {
      if (const auto pool = detail::pool_named(pool_)) pool.free(count * sizeof(T));
    }
    Traits::deallocate(base_, memory, count);
  }

  template <class Object, class... Arguments>
  void construct(Object* object, Arguments&&... arguments) {
    Traits::construct(base_, object, static_cast<Arguments&&>(arguments)...);
  }
  template <class Object>
  void destroy(Object* object) {
    Traits::destroy(base_, object);
  }
  std::size_t max_size() const noexcept { return Traits::max_size(base_); }
  Allocator select_on_container_copy_construction() const {
    return Allocator(pool_, Traits::select_on_container_copy_construction(base_));
  }

  // Memory has to go back to the pool that it came from.
  template <class Other, class OtherBase>
  bool operator==(const Allocator<Other, OtherBase>& other) const noexcept {
    return base_ == other.base_ && name() == other.name();
  }
  template <class Other, class OtherBase>
  bool operator!=(const Allocator<Other, OtherBase>& other) const noexcept {
    return !(*this == other);
  }

 private:
  template <class Other, class OtherBase>
  friend class Allocator;

  const detail::Name* name() const noexcept { return name_form(detail::Preferred{}, pool_).name; }
  // Not if it was made in a file with profiling off.
  bool is_recorded() const noexcept { return name() != nullptr; }

  Base base_;
  Label pool_;
};

namespace detail {

LAYERPROF_LAZY
void* try_allocate(std::size_t size_bytes, std::size_t alignment) noexcept {
  if (size_bytes == 0) size_bytes = 1;
  if (alignment == 0) return std::malloc(size_bytes);
  const std::size_t padded_bytes = (size_bytes + alignment - 1) / alignment * alignment;
  return padded_bytes < size_bytes ? nullptr : allocate_aligned(padded_bytes, alignment);
}

constexpr HashedText host_pool() noexcept { return hashed(text_of("host")); }

LAYERPROF_LAZY
void* recorded(void* memory, std::size_t size_bytes) noexcept {
  constexpr HashedText host = host_pool();
  const PoolAccess<Lazy> pool(host);
  if (pool && pool.wants_global_new()) pool.allocate(memory, size_bytes);
  return memory;
}

// Tells reports to hide their own memory.
LAYERPROF_LAZY
bool follow_global_new() noexcept {
  Registry* registry = process_registry();
  if (registry != nullptr) registry->hides_reports().store_relaxed(true);
  return registry != nullptr;
}

// As the standard library's does. An alignment of 0 is the default one.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void* global_new(std::size_t size_bytes, std::size_t alignment) {
  void* memory = try_allocate(size_bytes, alignment);
  for (; memory == nullptr; memory = try_allocate(size_bytes, alignment)) {
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw_bad_alloc();
    handler();
  }
  return recorded(memory, size_bytes);
}

LAYERPROF_LAZY
void* global_new_or_null(std::size_t size_bytes, std::size_t alignment) noexcept {
#if LAYERPROF_HAS_EXCEPTIONS
  void* memory = nullptr;
  completes([&] { memory = global_new(size_bytes, alignment); });
  return memory;
#else
  return recorded(try_allocate(size_bytes, alignment), size_bytes);
#endif
}

// What it does not know is the profiler's own, or an Allocator's.
LAYERPROF_LAZY
LAYERPROF_NOINLINE void global_delete(void* memory, bool is_aligned) noexcept {
  constexpr HashedText host = host_pool();
  if (const PoolAccess<Lazy> pool(host); pool) pool.free_at(memory);
  is_aligned ? free_aligned(memory) : std::free(memory);
}

}  // namespace detail
LAYERPROF_NAMESPACE_END

// clang-format off

// In one source file of the program, at global scope: records new and delete in the pool "host".
// It has every form, since those of a sanitizer or another malloc do not call one another.
#if LAYERPROF_ENABLED
#define LAYERPROF_GLOBAL_NEW()                \
  LAYERPROF_DEFINE_OPERATORS(new, delete)     \
  LAYERPROF_DEFINE_OPERATORS(new[], delete[]) \
  static const bool layerprof_follows_new = ::layerprof::detail::follow_global_new()

#define LAYERPROF_DEFINE_OPERATORS(allocate, free)                                                \
  void* operator allocate(std::size_t size) { return ::layerprof::detail::global_new(size, 0); }  \
  void* operator allocate(std::size_t size, std::align_val_t alignment) {                         \
    return ::layerprof::detail::global_new(size, static_cast<std::size_t>(alignment));            \
  }                                                                                               \
  void* operator allocate(std::size_t size, const std::nothrow_t&) noexcept {                     \
    return ::layerprof::detail::global_new_or_null(size, 0);                                      \
  }                                                                                               \
  void* operator allocate(std::size_t size, std::align_val_t alignment,                           \
                          const std::nothrow_t&) noexcept {                                       \
    return ::layerprof::detail::global_new_or_null(size, static_cast<std::size_t>(alignment));    \
  }                                                                                               \
  LAYERPROF_DEFINE_DELETE(free, false, void* memory)                                              \
  LAYERPROF_DEFINE_DELETE(free, false, void* memory, std::size_t)                                 \
  LAYERPROF_DEFINE_DELETE(free, false, void* memory, const std::nothrow_t&)                       \
  LAYERPROF_DEFINE_DELETE(free, true, void* memory, std::align_val_t)                             \
  LAYERPROF_DEFINE_DELETE(free, true, void* memory, std::size_t, std::align_val_t)                \
  LAYERPROF_DEFINE_DELETE(free, true, void* memory, std::align_val_t, const std::nothrow_t&)
#define LAYERPROF_DEFINE_DELETE(free, is_aligned, ...) \
  void operator free(__VA_ARGS__) noexcept { ::layerprof::detail::global_delete(memory, is_aligned); }
#else
#define LAYERPROF_GLOBAL_NEW() static_assert(true, "This takes the semicolon.")
#endif

// clang-format on
