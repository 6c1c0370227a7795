// A layerprof_cost as the op that it names.
#pragma once

#include <layerprof/layerprof.hpp>

#include "layerprof/c/functions.h"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

#if !LAYERPROF_BARE_METAL
// Its fields are no attributes, and Boost.PFR cannot go through its array.
template <>
struct Attributes<layerprof_cost> {
  static constexpr bool exist = false;
};
#endif

// Gives use(request).
template <class Name, class Use>
auto with_c_cost(Site<0> site, const Name& name, const layerprof_cost* cost, Use use) noexcept {
  if (cost == nullptr) return use(request(site, name));
  const std::int64_t* given = cost->arguments;
  switch (cost->kind) {
    case layerprof_detail_cost_raw:
      return use(request(site, name, Cost{given[0], given[1], given[2], given[3]}));
    case layerprof_detail_cost_gemm:
      return use(request(site, name, op::Gemm{given[0], given[1], given[2]}));
    case layerprof_detail_cost_conv2d: {
      const op::Conv2d conv{given[0], given[1], given[2], given[3],
                            given[4], given[5], given[6], given[7] != 0};
      return use(request(site, name, conv, Shape{1, given[0], given[8], given[9]}));
    }
    case layerprof_detail_cost_attention: {
      const Shape keys{given[1], given[3], given[4]};
      return use(
          request(site, name, op::Attention{}, Shape{given[0], given[2], given[4]}, keys, keys));
    }
    default: return use(request(site, name));
  }
}

}  // namespace detail

// For a header that C and C++ share.
template <>
struct op_traits<layerprof_cost> {
  static constexpr const char* name = "";

  static Cost cost(const layerprof_cost& given) noexcept {
    return detail::with_c_cost({}, "", &given, [](const auto& request) {
      if constexpr (detail::declares<decltype(request.declared())>) {
        return request.declared().cost();
      } else {
        return Cost{};
      }
    });
  }
};

LAYERPROF_NAMESPACE_END
