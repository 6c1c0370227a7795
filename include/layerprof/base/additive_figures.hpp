// The figures that a path only ever adds to. A name in this list is all that one needs to be
// cleared at a reset, copied, saved, read, subtracted, merged, and summed into rows.
#pragma once

#include "layerprof/base/text.hpp"

// A name is also the figure's key in a saved profile, and ends in its unit.
#define LAYERPROF_EACH_FIGURE(FIGURE)                                                            \
  FIGURE(late_ticks)       /* of a step: past its deadline, over all misses */                   \
  FIGURE(gap_ticks)        /* of a kernel: the device's idle time just before */                 \
  FIGURE(launches)         /* of GPU work, while kernels were timed */                           \
  FIGURE(timed_launches)   /* those of them whose work has its time */                           \
  FIGURE(watched_ticks)    /* of the calls whose thread's CPU time was measured */               \
  FIGURE(running_ns)       /* that CPU time */                                                   \
  FIGURE(preempted_ticks)  /* of their other time: what they waited for a CPU */                 \
  FIGURE(preempted_misses) /* of a step: the missed deadlines that such a wait explains */       \
  FIGURE(between_ticks)    /* of a step: the work since the step before, which is in its rate */ \
  FIGURE(barrier_ticks)    /* the mean wait of an engine's threads for one another */            \
  FIGURE(context_tokens)   /* that the calls attended to */                                      \
  FIGURE(prompts)          /* that began with these steps */                                     \
  FIGURE(prompt_ticks)     /* that prompts spent in these steps, summed over them */             \
  FIGURE(audio_ms)         /* that these steps took in */

LAYERPROF_INTERNAL_BEGIN

#define LAYERPROF_ENUMERATOR(name) name,
enum class Figure : std::uint8_t { LAYERPROF_EACH_FIGURE(LAYERPROF_ENUMERATOR) end };
#undef LAYERPROF_ENUMERATOR

constexpr std::size_t figure_count = static_cast<std::size_t>(Figure::end);

constexpr const char* key_of(Figure figure) noexcept {
#define LAYERPROF_KEY(name) #name,
  constexpr const char* keys[] = {LAYERPROF_EACH_FIGURE(LAYERPROF_KEY)};
#undef LAYERPROF_KEY
  return keys[static_cast<std::size_t>(figure)];
}

// Such a figure is converted when profiles with different clocks are merged.
constexpr bool is_in_ticks(Figure figure) noexcept {
  const Text key = text_of(key_of(figure));
  const Text unit = text_of("_ticks");
  return key.size > unit.size && Text{key.data + key.size - unit.size, unit.size} == unit;
}

// A value for each figure. Value is an integer, or in a live path an atomic one.
template <class Value>
struct PerFigure {
  LAYERPROF_INLINE Value& operator[](Figure figure) noexcept {
    return values[static_cast<std::size_t>(figure)];
  }
  LAYERPROF_INLINE const Value& operator[](Figure figure) const noexcept {
    return values[static_cast<std::size_t>(figure)];
  }
  PerFigure& operator+=(const PerFigure& more) noexcept {
    for (std::size_t i = 0; i < figure_count; ++i) values[i] += more.values[i];
    return *this;
  }

  Value values[figure_count] = {};
};

using AdditiveFigures = PerFigure<std::uint64_t>;

LAYERPROF_INTERNAL_END
