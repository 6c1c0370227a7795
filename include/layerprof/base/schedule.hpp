// Warm-up and sampling.
#pragma once

#include "layerprof/base/compiler.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Which steps are recorded: after the warm-up, the first of every `sample_every`.
struct Schedule {
  std::uint32_t warmup_steps = 0;
  std::uint32_t sample_every = 1;

  constexpr bool records_all() const noexcept { return warmup_steps == 0 && sample_every <= 1; }
  template <class Unsigned>
  constexpr bool records(Unsigned step) const noexcept {
    return step >= warmup_steps && (sample_every <= 1 || (step - warmup_steps) % sample_every == 0);
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
