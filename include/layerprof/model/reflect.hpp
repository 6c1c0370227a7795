// What LAYERPROF_REFLECT=1 adds: models that are plain structs, and the fields of a user's op.
#pragma once

#include "layerprof/model/parts.hpp"

#if !LAYERPROF_BARE_METAL
#include "layerprof/model/attributes.hpp"
#include "layerprof/model/run.hpp"
#endif

LAYERPROF_DETAIL_BEGIN

// A layer with a call operator and no traits is unknown: its fields do not say what it does.
template <class Model>
struct LayersInOrder<
    Model, std::enable_if_t<(has_fields<Model> && !has_own_call<Model>()) || is_sequence<Model>>> {
  template <class AnySummary>
  static LAYERPROF_CONSTEXPR Traced add_to(AnySummary& summary, const Model& model, Traced x,
                                           Text field = {}) {
    for_each_part_of(model, field, [&](PartName name, const auto& part) {
      using Part = Plain<decltype(part)>;
      if constexpr (is_sequence<Part>) {
        x = lends_name<Part>(name) ? LayersInOrder<Part>::add_to(summary, part, x, name.text)
                                   : summary.add(name, part, x);
      } else if constexpr (is_tensor<Part>()) {
        summary.add_stored(name, detail::shape_of(part), stored_in(part));
      } else if constexpr (!is_data<Part>) {
        x = summary.add(name, part, x);
      }
    });
    return x;
  }
};

LAYERPROF_DETAIL_END
