// Turns a macro's arguments into one value. It holds only constants and the arguments, and no
// static data: a call site has nothing to register, and nothing that a plugin can take away.
#pragma once

#include "layerprof/site/kinds.hpp"
#include "layerprof/site/names.hpp"

#if LAYERPROF_BARE_METAL
#include "layerprof/bare/declaration.hpp"
#else
#include "layerprof/hosted/call_details.hpp"
#endif

LAYERPROF_NAMESPACE_BEGIN

class Details;

namespace detail {

// LiteralHash is 0 unless the name is a true literal.
template <std::uint64_t LiteralHash>
struct Site {
  SourceLine source;

  template <class T>
  LAYERPROF_INLINE static auto form_of(const T& name) noexcept {
    if constexpr (LiteralHash != 0) {
      return LiteralName{LiteralHash, name};
    } else {
      return name_form(Preferred{}, name);
    }
  }
};

// Lives only until the end of the macro's statement, as the name that it refers to may.
template <class AnySite, class Name, class Declared>
struct Request {
  // Built anew on the branch that records. g++ would store ready-made ones before the test.
  LAYERPROF_INLINE auto name() const noexcept { return AnySite::form_of(given_name); }
  LAYERPROF_INLINE SourceLine source() const noexcept {
    return {site.source.file, site.source.line};
  }
  LAYERPROF_INLINE Declared declared() const noexcept { return declaration; }

  AnySite site;
  const Name& given_name;
  Declared declaration;
};

template <class AnySite, class Name, class Op, class... Inputs>
LAYERPROF_INLINE constexpr auto request_op(AnySite site, const Name& name, const Op& op,
                                           const Inputs&... inputs) {
  if constexpr (std::is_same_v<Op, Details>) {
    static_assert(sizeof...(Inputs) == 0, "Details has its shapes in it: Details().input(shape).");
    return Request<AnySite, Name, DeclaredDetails>{site, name, declared_by(call_details(op))};
  } else {
    auto declared =
        detail::declare(IndicesBelow<sizeof...(Inputs)>{}, op, detail::shape_of(inputs)...);
    return Request<AnySite, Name, decltype(declared)>{site, name, declared};
  }
}

// Being constexpr lets g++ work out a constant cost even at -Os.
// The defaults let a cost or a shape be written as a braced list, which a pack cannot deduce.
template <class AnySite, class Name>
LAYERPROF_INLINE constexpr auto request(AnySite site, const Name& name) noexcept {
  return Request<AnySite, Name, NoDeclaration>{site, name, {}};
}
template <class AnySite, class Name, class Op = Cost>
LAYERPROF_INLINE constexpr auto request(AnySite site, const Name& name, const Op& op) {
  return detail::request_op(site, name, op);
}
template <class AnySite, class Name, class Op = Cost, class A = Shape>
LAYERPROF_INLINE constexpr auto request(AnySite site, const Name& name, const Op& op, const A& a) {
  return detail::request_op(site, name, op, a);
}
template <class AnySite, class Name, class Op = Cost, class A = Shape, class B = Shape>
LAYERPROF_INLINE constexpr auto request(AnySite site, const Name& name, const Op& op, const A& a,
                                        const B& b) {
  return detail::request_op(site, name, op, a, b);
}
template <class AnySite, class Name, class Op = Cost, class A = Shape, class B = Shape,
          class C = Shape, class... Rest>
LAYERPROF_INLINE constexpr auto request(AnySite site, const Name& name, const Op& op, const A& a,
                                        const B& b, const C& c, const Rest&... rest) {
  return detail::request_op(site, name, op, a, b, c, rest...);
}

// Takes the arguments of a macro that is switched off, in a branch that never runs.
template <class... Arguments>
constexpr bool discard(const Arguments&... /*arguments*/) noexcept {
  return false;
}

// The value of such a macro, which may go unused.
template <class T>
LAYERPROF_INLINE constexpr T nothing() noexcept {
  return {};
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
