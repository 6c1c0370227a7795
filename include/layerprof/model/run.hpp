// Profiles a model that is a plain struct of layers, under its fields' names.
#pragma once

#include <functional>

#include "layerprof/base/display.hpp"
#include "layerprof/model/call.hpp"
#include "layerprof/model/parts.hpp"

LAYERPROF_INTERNAL_BEGIN

// Passes a value on as it came, or as an lvalue to a layer that works in place.
template <class Layer, class Value>
constexpr bool accepts = std::is_invocable_v<Layer&, Value> || std::is_invocable_v<Layer&, Value&>;

template <bool Enabled>
struct Runner {
  template <class Layer, class... Arguments>
  static auto scope_named([[maybe_unused]] PartName name, [[maybe_unused]] const Layer& layer,
                          [[maybe_unused]] const Arguments&... arguments) noexcept {
    if constexpr (Enabled) {
      const SizedName plain{name.text};
      if (name.index < 0) return detail::scope_for(Site<0>{}, plain, layer, arguments...);
      return detail::scope_for(Site<0>{}, IndexedName<SizedName>{plain, name.index}, layer,
                               arguments...);
    } else {
      return NoScope();
    }
  }

  template <class Part, class Value>
  static decltype(auto) run_part(PartName name, Part& part, Value&& x) {
    using P = Plain<Part>;
    if constexpr (accepts<Part, Value>) {
      [[maybe_unused]] auto scope = scope_named(name, part, x);
      if constexpr (std::is_invocable_v<Part&, Value>) {
        return part(std::forward<Value>(x));
      } else {
        return part(x);
      }
    } else if constexpr (is_data<P>) {
      return std::forward<Value>(x);
    } else {
      static_assert(
          !has_own_call<P>() && (has_fields<P> || is_sequence<P>),
          "A field of this model is no struct, array or tuple of layers, and has no operator() "
          "for what the layer before it returns.");
      if (lends_name<P>(name)) return run_parts(part, name.text, std::forward<Value>(x));
      [[maybe_unused]] auto scope = scope_named(name, nullptr);
      return run_parts(part, {}, std::forward<Value>(x));
    }
  }

  template <class Whole, class Value>
  static decltype(auto) run_parts(Whole& whole, Text field, Value&& x) {
    if constexpr (has_fixed_parts<Plain<Whole>>) {
      return run_from<0>(whole, field, std::forward<Value>(x));
    } else {
      // Their number is known only now, so each has to return the type that it takes.
      Plain<Value> y = std::forward<Value>(x);
      for_each_part_of(whole, field, [&y](PartName name, auto& part) {
        decltype(auto) next = run_part(name, part, std::move(y));
        if (std::addressof(next) != std::addressof(y)) y = std::forward<decltype(next)>(next);
      });
      return y;
    }
  }

  template <std::size_t Position, class Whole, class Value>
  static decltype(auto) run_from([[maybe_unused]] Whole& whole, [[maybe_unused]] Text field,
                                 Value&& x) {
    if constexpr (Position == part_count<Plain<Whole>>()) {
      return std::forward<Value>(x);
    } else {
      decltype(auto) y = run_part(name_at<Position, Plain<Whole>>(field), part_at<Position>(whole),
                                  std::forward<Value>(x));
      if constexpr (std::is_reference_v<decltype(y)>) {
        return run_from<Position + 1>(whole, field, std::forward<decltype(y)>(y));
      } else {
        return owned(run_from<Position + 1>(whole, field, std::move(y)), y);
      }
    }
  }

  // The result may refer to `local`, which is about to go.
  template <class Result, class Local>
  static Plain<Result> owned(Result&& result, Local& local) {
    if constexpr (std::is_same_v<Result, Local&>) {
      if constexpr (std::is_copy_constructible_v<Local>) {
        if (std::addressof(result) != std::addressof(local)) return result;
      }
      return std::move(result);  // NOLINT(bugprone-move-forwarding-reference): it is `local`
    } else {
      return std::forward<Result>(result);
    }
  }
};

LAYERPROF_INTERNAL_END

LAYERPROF_NAMESPACE_BEGIN
inline namespace LAYERPROF_MODE {

// Passes the input through the model's fields in order, each in a scope of its name. A field that
// can be called is a layer, one that holds layers is gone through, and numbers and tensors are
// passed over.
template <class Model, class Input>
LAYERPROF_PER_BUILD decltype(auto) run(Model& model, Input&& input) {
  return detail::Runner<LAYERPROF_ENABLED>::run_parts(model, {}, std::forward<Input>(input));
}

// Names the layers of a model that is not a sequence: names.call(model.blocks[1].fc, x) is recorded
// as "blocks[1].fc". The model must stay where it is.
class LayerNames {
 public:
  template <class Model>
  LAYERPROF_PER_BUILD explicit LayerNames([[maybe_unused]] const Model& model) {
    if constexpr (LAYERPROF_ENABLED) {
      add_parts(model, {}, "");
      detail::stable_sort(entries_, comes_before);
    }
  }

  // A default Label if the layer is no part of the model.
  template <class Layer>
  LAYERPROF_PER_BUILD Label of(const Layer& layer) const noexcept {
    const Entry wanted = entry_for(layer, {});
    const std::size_t low = detail::count_leading(
        entries_, [&](const Entry& entry) { return comes_before(entry, wanted); });
    return low < entries_.size() && !comes_before(wanted, entries_[low]) ? entries_[low].label
                                                                         : Label();
  }

  template <class Layer, class... Arguments>
  LAYERPROF_PER_BUILD decltype(auto) call(Layer& layer, Arguments&&... arguments) const {
    return wrap(of(layer), layer, {})(std::forward<Arguments>(arguments)...);
  }

 private:
  // A struct and its first field have one address, so the type tells them apart.
  struct Entry {
    const void* address;
    std::uint64_t type;
    Label label;
  };

  template <class Layer>
  LAYERPROF_PER_BUILD static Entry entry_for(const Layer& layer, Label label) noexcept {
    constexpr std::uint64_t type = detail::type_hash<Layer>();
    return {std::addressof(layer), type, label};
  }

  LAYERPROF_PER_BUILD static bool comes_before(const Entry& a, const Entry& b) noexcept {
    return a.address == b.address ? a.type < b.type : std::less<>()(a.address, b.address);
  }

  template <class Whole>
  LAYERPROF_PER_BUILD void add_parts(const Whole& whole, detail::Text field,
                                     const std::string& prefix) {
    detail::for_each_part_of(whole, field, [&](detail::PartName name, const auto& part) {
      using Part = detail::Plain<decltype(part)>;
      if constexpr (!detail::is_data<Part>) {
        if (detail::lends_name<Part>(name)) return add_parts(part, name.text, prefix);
        const std::string path =
            prefix +
            detail::indexed_text(name.text, name.index >= 0 ? name.index : detail::no_index);
        entries_.push_back(entry_for(part, Label(path)));
        add_parts(part, {}, path + '.');
      }
    });
  }

  detail::List<Entry> entries_;
};

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END
