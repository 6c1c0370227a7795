// shape_traits: how a layer's argument says what shape it has.
#pragma once

#include "layerprof/cost/op_traits.hpp"

LAYERPROF_NAMESPACE_BEGIN

// No traits are needed for a type whose shape() returns a Shape, one with rank() and extent(i) like
// std::mdspan, or arrays, vectors and spans nested to any depth. For any other type, write
//
//   template <> struct layerprof::shape_traits<Image> {
//     static Shape shape(const Image& image) { return {image.height, image.width}; }
//   };
template <class T, class = void>
struct shape_traits {};

namespace detail {

template <class T>
using ShapeByTraits = decltype(shape_traits<T>::shape(std::declval<const T&>()));
template <class T>
using ShapeByMember = std::enable_if_t<
    std::is_same_v<std::decay_t<decltype(std::declval<const T&>().shape())>, Shape>>;
template <class T>
using ShapeByExtents =
    decltype(std::declval<const T&>().extent(std::declval<const T&>().rank() - 1));
template <class T>
using FrontOf = decltype(std::declval<const T&>().size(), std::declval<const T&>().front());
template <class T>
using CharacterTraits = typename T::traits_type;

template <class T>
constexpr bool is_container = (detected<FrontOf, T> && !detected<CharacterTraits, T>) ||
                              (std::is_array_v<T> &&
                               !std::is_same_v<std::decay_t<const T>, const char*>);

template <class T>
constexpr bool has_shape =
    std::is_same_v<T, Shape> || detected<ShapeByTraits, T> || detected<ShapeByMember, T> ||
    detected<ShapeByExtents, T> || is_container<T>;

template <class T>
constexpr bool points_to_numbers =
    std::is_pointer_v<T>&& std::is_arithmetic_v<std::remove_pointer_t<T>> &&
    !std::is_convertible_v<T, const char*>;

template <class T>
LAYERPROF_CONSTEXPR Shape shape_of(const T& tensor);

// The shape of `count` rows, which are assumed to be shaped like the first.
template <class Element>
LAYERPROF_CONSTEXPR Shape shape_of_rows(std::size_t count, [[maybe_unused]] const Element* first) {
  Shape shape{count};
  if constexpr (has_shape<Element>) {
    const Shape inner = first == nullptr ? Shape{0} : shape_of(*first);
    if (inner == Shape::unknown()) return inner;
    for (int axis = 0; axis < inner.rank(); ++axis) shape = shape.appended(inner[axis]);
  }
  return shape;
}

template <class T>
LAYERPROF_CONSTEXPR Shape shape_of(const T& tensor) {
  if constexpr (detected<ShapeByTraits, T>) {
    return shape_traits<T>::shape(tensor);
  } else if constexpr (detected<ShapeByMember, T>) {
    return tensor.shape();
  } else if constexpr (detected<ShapeByExtents, T>) {
    Shape shape;
    for (decltype(tensor.rank()) axis = 0; axis != tensor.rank(); ++axis)
      shape = shape.appended(tensor.extent(axis));
    return shape;
  } else if constexpr (std::is_array_v<T>) {
    return shape_of_rows(std::extent_v<T>, &tensor[0]);
  } else if constexpr (is_container<T>) {
    if constexpr (has_shape<std::decay_t<FrontOf<T>>>) {
      return shape_of_rows(tensor.size(), tensor.size() == 0 ? nullptr : &tensor.front());
    } else {
      return {tensor.size()};
    }
  } else {
    static_assert(std::is_convertible_v<const T&, Shape>,
                  "This type has no shape. Specialise layerprof::shape_traits for it.");
    return tensor;
  }
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
