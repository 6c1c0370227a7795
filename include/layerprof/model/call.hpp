// Calls a functor inside a scope, with the cost that its traits give for its arguments' shapes.
#pragma once

#include "layerprof/api/label.hpp"
#include "layerprof/api/scopes.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Op, std::size_t... Positions>
constexpr bool takes_shapes(Indices<Positions...> /*positions*/) noexcept {
  return has_cost_for<void, Op, decltype(InputShape<Positions>::shape)...>;
}

// The most shapes, up to `Count`, that the op has a cost for. The rest are outputs or scratch
// space. -1 if there is no such number.
template <class Op, int Count>
constexpr int shapes_taken() noexcept {
  if constexpr (Count < 0) {
    return -1;
  } else if constexpr (takes_shapes<Op>(IndicesBelow<static_cast<std::size_t>(Count)>{})) {
    return Count;
  } else {
    return shapes_taken<Op, Count - 1>();
  }
}

// Stands for an op whose inputs' shapes could not be read, so that the report can say so.
template <class Op>
struct Shapeless {
  LAYERPROF_PER_MODULE static constexpr Text name = op_name<Op>(Preferred{});
  template <class... Shapes>
  static constexpr Cost cost(const Shapes&... /*inputs*/) noexcept {
    return {};
  }
  template <class... Shapes>
  static constexpr const char* problem(const Shapes&... /*inputs*/) noexcept {
    return "too few of its arguments have a shape; see shape_traits and with_inputs";
  }
};

template <class Op>
constexpr bool is_counted = shapes_taken<Op, max_shown_inputs>() >= 0;

template <class AnySite, class Name, class Op, std::size_t... Positions>
LAYERPROF_INLINE auto request_with(AnySite site, const Name& name, const Op& op,
                                   [[maybe_unused]] const Shape* shapes,
                                   Indices<Positions...> /*positions*/) {
  return detail::request_op(site, name, op, shapes[Positions]...);
}

// A layer and the shapes of its arguments.
template <class Layer, int Count>
struct WithInputs {
  template <class AnySite, class Name>
  LAYERPROF_INLINE auto request_as(AnySite site, const Name& name) const {
    using Op = OpOf<Layer>;
    constexpr int taken = shapes_taken<Op, Count>();
    constexpr IndicesBelow<static_cast<std::size_t>(taken >= 0 ? taken : Count)> positions;
    if constexpr (taken >= 0) {
      return detail::request_with(site, name, layer, shapes, positions);
    } else if constexpr (is_counted<Op>) {
      return detail::request_with(site, name, Shapeless<Op>{}, shapes, positions);
    } else if constexpr (Count > 0) {
      return detail::request_with(site, name, Cost{}, shapes, positions);
    } else {
      return request(site, name);
    }
  }

  const Layer& layer;
  Shape shapes[static_cast<std::size_t>(Count) + 1];
};

// Those before the first bare pointer to numbers, which is an input whose shape cannot be known.
template <class... Arguments>
constexpr int count_shapes() noexcept {
  int count = 0;
  static_cast<void>(((count += has_shape<Arguments> ? 1 : 0, !points_to_numbers<Arguments>)&&...));
  return count;
}

template <class Argument>
LAYERPROF_INLINE void add_shape([[maybe_unused]] Shape*& next, [[maybe_unused]] const Shape* end,
                                [[maybe_unused]] const Argument& argument) {
  if constexpr (has_shape<Argument>) {
    if (next != end) *next++ = detail::shape_of(argument);
  }
}

template <class Layer>
constexpr bool has_inputs = false;
template <class Layer, int Count>
inline constexpr bool has_inputs<WithInputs<Layer, Count>> = true;

}  // namespace detail

// For CALL_AS, which cannot see its expression's arguments. Those without a shape are passed over.
template <class Layer, class... Arguments>
LAYERPROF_INLINE auto with_inputs(const Layer& layer, const Arguments&... arguments) {
  constexpr int count = detail::count_shapes<Arguments...>();
  detail::WithInputs<Layer, count> inputs{layer, {}};
  [[maybe_unused]] Shape* next = inputs.shapes;
  (detail::add_shape(next, inputs.shapes + count, arguments), ...);
  return inputs;
}

namespace detail {

// A site can open its own kind of scope, as one on a CUDA stream does.
template <class AnySite, class AnyRequest>
LAYERPROF_INLINE auto open_at(Preferred /*rank*/, const AnySite& site,
                              const AnyRequest& request) noexcept -> decltype(site.open(request)) {
  return site.open(request);
}
template <class AnySite, class AnyRequest>
LAYERPROF_INLINE Scope open_at(Fallback /*rank*/, const AnySite& /*site*/,
                               const AnyRequest& request) noexcept {
  return Scope(request);
}

template <class AnySite>
using ScopeAt =
    decltype(detail::open_at(Preferred{}, std::declval<AnySite>(), request(Site<0>{}, "")));

// Reads no shape unless it will record.
template <class AnySite, class Name, class Layer, class... Arguments>
LAYERPROF_INLINE ScopeAt<AnySite> scope_for(AnySite site, const Name& name, const Layer& layer,
                                            const Arguments&... arguments) noexcept {
  if (!may_record()) return {};
  if constexpr (has_inputs<Layer>) {
    return detail::open_at(Preferred{}, site, layer.request_as(site, name));
  } else if constexpr (std::is_function_v<Layer>) {
    return detail::scope_for(site, name, &layer, arguments...);
  } else {
    return detail::open_at(Preferred{}, site,
                           layerprof::with_inputs(layer, arguments...).request_as(site, name));
  }
}

// What CALL and wrap make. Layer is a reference unless it is owned. Enabled is part of the type, so
// files built with profiling on and off each get their own code for the same layout.
template <class AnySite, class Name, class Layer, bool Enabled>
struct Profiled {
  // One operator for each way to call the layer. A reference keeps its own constness.
  // NOLINTBEGIN(bugprone-macro-parentheses): qualifiers cannot have any
#define LAYERPROF_FORWARD_CALL(qualifiers)                                                \
  template <class... Arguments, class Callee = Layer qualifiers>                          \
  LAYERPROF_INLINE auto operator()(Arguments&&... arguments)                              \
      qualifiers noexcept(noexcept(std::declval<Callee>()(std::declval<Arguments>()...))) \
          ->decltype(std::declval<Callee>()(std::declval<Arguments>()...)) {              \
    [[maybe_unused]] auto scope = begin(arguments...);                                    \
    return static_cast<Callee>(layer)(static_cast<Arguments&&>(arguments)...);            \
  }
  LAYERPROF_FORWARD_CALL(&)
  LAYERPROF_FORWARD_CALL(const&)
  LAYERPROF_FORWARD_CALL(&&)
  // NOLINTEND(bugprone-macro-parentheses)
#undef LAYERPROF_FORWARD_CALL

  template <class... Arguments>
  LAYERPROF_INLINE auto begin([[maybe_unused]] const Arguments&... arguments) const noexcept {
    if constexpr (Enabled) {
      return detail::scope_for(site, name, layer, arguments...);
    } else {
      return NoScope();
    }
  }

  AnySite site;
  Name name;
  Layer layer;
};

// For CALL: the layer outlives the full expression, so even a temporary is only referred to.
template <class AnySite, class Layer>
LAYERPROF_INLINE Profiled<AnySite, const char*, Layer&&, true> profiled(AnySite site,
                                                                        const char* spelling,
                                                                        Layer&& layer) noexcept {
  return {site, spelling, static_cast<Layer&&>(layer)};
}

// For CALL_AS. The scope ends here, not with the caller's full expression.
template <bool IsNoexcept, class AnySite, class Name, class Layer, class Expression>
LAYERPROF_INLINE decltype(auto) call_as(AnySite site, const Name& name, const Layer& layer,
                                        Expression expression) noexcept(IsNoexcept) {
  [[maybe_unused]] Scope scope = detail::scope_for(site, name, layer);
  return expression();
}

// Any kept name, empty, for a macro that must not evaluate the real one.
struct Blank {
  template <class Name>
  constexpr operator Name() const noexcept {
    return {};
  }
};

// A name that refers to nothing of the caller's.
template <bool Enabled, class Name>
LAYERPROF_INLINE auto kept_name(const Name& name) noexcept {
  if constexpr (is_indexed<Name>) {
    return indexed(kept_name<Enabled>(without_index(name)), name.index);
  } else if constexpr (is_numbered<Name>) {
    return numbered(kept_name<Enabled>(without_index(name)));
  } else {
    return label_of<Enabled>(name);
  }
}

template <bool Enabled, class AnySite, class Name, class Layer>
LAYERPROF_INLINE auto wrap_at(AnySite site, const Name& name, Layer&& layer) {
  const auto kept = kept_name<Enabled>(name);
  return Profiled<AnySite, std::decay_t<decltype(kept)>, Layer, Enabled>{
      site, kept, static_cast<Layer&&>(layer)};
}

// A function, because g++ 12 gives __builtin_LINE() another value in a condition.
template <class Line>
LAYERPROF_INLINE constexpr std::size_t stored_line(Line line) noexcept {
  return static_cast<std::size_t>(LAYERPROF_STORED_LINE(line));
}

}  // namespace detail

inline namespace LAYERPROF_MODE {

// A callable that is `layer`, profiled. It refers to an lvalue and owns an rvalue.
template <class Name, class Layer>
LAYERPROF_INLINE auto wrap(const Name& name, Layer&& layer,
                           detail::SourceLine caller = {
                               __builtin_FILE(),
                               detail::stored_line(__builtin_LINE()) | LAYERPROF_WITH_BUILD(0)}) {
  return detail::wrap_at<LAYERPROF_ENABLED>(detail::Site<0>{caller}, name,
                                            static_cast<Layer&&>(layer));
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
