// Recording without a macro at each site: an allocator for containers, the global new and delete,
// and every function of the files that are built with -finstrument-functions.
#pragma once

#include <new>
#include <vector>  // for std::allocator_traits, at a fraction of the compile time of <memory>

#include "layerprof/api/label.hpp"
#include "layerprof/site/hosted.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Keeps the global new from counting again what an Allocator records.
struct CountedOnce {
  LAYERPROF_INLINE CountedOnce() noexcept { begin_own_work(); }
  LAYERPROF_INLINE ~CountedOnce() { end_own_work(); }
  CountedOnce(const CountedOnce&) = delete;
  CountedOnce& operator=(const CountedOnce&) = delete;
};

}  // namespace detail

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
  LAYERPROF_PER_BUILD Allocator() : pool_(detail::label_of<Enabled>("host")) {}

  template <class Name, bool Enabled = LAYERPROF_ENABLED,
            class = std::enable_if_t<!std::is_base_of_v<Allocator, Name>>>
  LAYERPROF_PER_BUILD explicit Allocator(const Name& pool, const Base& base = Base())
      : base_(base), pool_(detail::label_of<Enabled>(pool)) {}

  template <class Other, class OtherBase>
  LAYERPROF_PER_BUILD Allocator(const Allocator<Other, OtherBase>& other) noexcept
      : base_(other.base_), pool_(other.pool_) {}

  LAYERPROF_PER_BUILD pointer allocate(std::size_t count) {
    if (!is_recorded()) return Traits::allocate(base_, count);
    const detail::CountedOnce counted_once;
    pointer memory = Traits::allocate(base_, count);
    detail::add_allocated_bytes({name()->text(), name()->hash}, count * sizeof(T));
    return memory;
  }

  LAYERPROF_PER_BUILD void deallocate(pointer memory, std::size_t count) noexcept {
    if (is_recorded()) detail::add_freed_bytes({name()->text(), name()->hash}, count * sizeof(T));
    Traits::deallocate(base_, memory, count);
  }

  template <class Object, class... Arguments>
  LAYERPROF_PER_BUILD void construct(Object* object, Arguments&&... arguments) {
    Traits::construct(base_, object, static_cast<Arguments&&>(arguments)...);
  }
  template <class Object>
  LAYERPROF_PER_BUILD void destroy(Object* object) {
    Traits::destroy(base_, object);
  }
  LAYERPROF_PER_BUILD std::size_t max_size() const noexcept { return Traits::max_size(base_); }
  LAYERPROF_PER_BUILD Allocator select_on_container_copy_construction() const {
    return Allocator(pool_, Traits::select_on_container_copy_construction(base_));
  }

  // Memory has to go back to the pool that it came from.
  template <class Other, class OtherBase>
  LAYERPROF_PER_BUILD bool operator==(const Allocator<Other, OtherBase>& other) const noexcept {
    return base_ == other.base_ && name() == other.name();
  }
  template <class Other, class OtherBase>
  LAYERPROF_PER_BUILD bool operator!=(const Allocator<Other, OtherBase>& other) const noexcept {
    return !(*this == other);
  }

 private:
  template <class Other, class OtherBase>
  friend class Allocator;

  LAYERPROF_PER_BUILD const detail::Name* name() const noexcept {
    return name_form(detail::Preferred{}, pool_).name;
  }
  // False for an allocator that was made in a file with profiling off.
  LAYERPROF_PER_BUILD bool is_recorded() const noexcept { return name() != nullptr; }

  Base base_;
  Label pool_;
};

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

LAYERPROF_INTERNAL_BEGIN

// The runtime calls functions that may have hooks of their own, which `is_in_hook` turns away.
template <bool IsEntry>
LAYERPROF_INLINE void on_function(bool& is_in_hook, void* function, void* return_address,
                                  void* frame) noexcept {
  if (is_in_hook) return;
  is_in_hook = true;
  compiler_fence();
  const FunctionCall call{bit_cast<std::uintptr_t>(function),
                          bit_cast<std::uintptr_t>(return_address), bit_cast<std::uintptr_t>(frame),
                          LAYERPROF_WITH_BUILD(0), instruments_inlined_functions};
  IsEntry ? enter_function(call) : exit_function(call);
  compiler_fence();
  is_in_hook = false;
}

LAYERPROF_INTERNAL_END

// clang-format off

#define LAYERPROF_DEFINE_HOOK(name, ...)                                                   \
  extern "C" __attribute__((no_instrument_function, noinline, used, visibility("default"))) \
  void name([[maybe_unused]] void* function, [[maybe_unused]] void* return_address) { __VA_ARGS__; }

// In one source file of the program, at global scope.
#if LAYERPROF_ENABLED
#define LAYERPROF_ALL_FUNCTIONS()                                                         \
  static thread_local bool layerprof_is_in_hook;                                          \
  LAYERPROF_DEFINE_HOOK(__cyg_profile_func_enter, ::layerprof::detail::on_function<true>( \
      layerprof_is_in_hook, function, return_address, __builtin_frame_address(0)))        \
  LAYERPROF_DEFINE_HOOK(__cyg_profile_func_exit, ::layerprof::detail::on_function<false>( \
      layerprof_is_in_hook, function, return_address, __builtin_frame_address(0)))        \
  static_assert(true, "This takes the semicolon.")
#else
#define LAYERPROF_ALL_FUNCTIONS() static_assert(true, "This takes the semicolon.")
#endif

// clang-format on
