// Details that a call is given after it has begun.
#pragma once

#include "layerprof/hosted/variants.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// A path is fixed when its call begins, so such calls get a second set of variants on the same
// path.
struct LateVariants {
  Variant variants[Declarations::variant_count];
  Declarations* declarations = nullptr;
  std::uint32_t id = 0;  // of the first; the others follow

  // Of the open call.
  bool is_pending = false;
  CallDetails pending;

  LAYERPROF_LAZY
  void renew(std::uint32_t epoch) noexcept {
    renew_variants(variants, Declarations::variant_count, {id, epoch});
    declarations->clear();
  }

  LAYERPROF_LAZY
  Variant& select(const CallDetails& details, SharedState& shared) noexcept {
    return variants[declarations->select({details}, variants, shared)];
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
