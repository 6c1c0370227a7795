// The fields of a user's op, as text for reports.
#pragma once

#include "layerprof/base/sink.hpp"
#include "layerprof/model/parts.hpp"
#include "layerprof/site/declaration.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Numbers, flags, enums, shapes and short arrays of integers. Not a char pointer, which may be
// weights.
template <class Op>
struct Attributes<Op, std::enable_if_t<has_fields<Op>>> {
  static constexpr bool exist = true;

  LAYERPROF_PER_BUILD static std::uint64_t digest(const Op& op) noexcept {
    std::uint64_t hash = 0;
    for_each(op, [&hash](PartName /*name*/, const auto& value) {
      hash = mix(hash + hash_of({reinterpret_cast<const char*>(&value), sizeof value}));
    });
    return hash;
  }

  // "taps=5, causal=true", or without field names "5, true".
  LAYERPROF_PER_BUILD static const Name* intern(const Op& op) noexcept {
    const auto text = fixed_text<max_name_bytes>([&op](auto& sink) { put_fields(sink, op); });
    return intern_detail({{text.bytes, text.size}, 0});
  }

 private:
  template <class AnySink>
  LAYERPROF_PER_BUILD static void put_fields(AnySink& sink, const Op& op) noexcept {
    const char* separator = "";
    for_each(op, [&](PartName name, const auto& value) {
      sink.put(std::exchange(separator, ", "));
      if (name.index < 0) {
        sink.put(name.text);
        sink.put("=");
      }
      put(sink, value);
    });
  }

  template <class T>
  static constexpr bool is_short_list() noexcept {
    if constexpr (is_container<T> && detected<TupleSize, T>) {
      return std::is_integral_v<Plain<FrontOf<T>>> && std::tuple_size_v<T> <= 4;
    } else {
      return false;
    }
  }

  template <class Visit>
  LAYERPROF_PER_BUILD static void for_each(const Op& op, Visit visit) noexcept {
    for_each_part_of(op, {}, [&visit](PartName name, const auto& value) {
      using T = Plain<decltype(value)>;
      if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, Shape>) {
        visit(name, value);
      } else if constexpr (std::is_floating_point_v<T>) {
        visit(name, static_cast<Real>(value));
      } else if constexpr (is_short_list<T>()) {
        visit(name, Shape::from(value.data(), value.size()));
      }
    });
  }

  template <class AnySink, class T>
  LAYERPROF_PER_BUILD static void put(AnySink& sink, const T& value) noexcept {
    if constexpr (std::is_same_v<T, bool>) {
      sink.put(value ? "true" : "false");
    } else if constexpr (std::is_floating_point_v<T>) {
      char digits[max_number_bytes];
      const char* end = is_finite(value) ? write_real<6>(digits, value)
                                         : write_text(digits, text_of("not finite"));
      sink.put(Text{digits, static_cast<std::size_t>(end - digits)});
    } else if constexpr (std::is_unsigned_v<T>) {
      sink.put_unsigned(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      sink.put_signed(static_cast<std::int64_t>(value));
    } else {
      put_shape(sink, value);
    }
  }
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
