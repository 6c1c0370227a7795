// Models that are plain structs of layers: runs them under their fields' names, and counts their
// parameters.
#pragma once

#include <functional>
#include <memory>

#include "layerprof/base/display.hpp"
#include "layerprof/base/list.hpp"
#include "layerprof/model/call.hpp"
#include "layerprof/model/parts.hpp"

LAYERPROF_INTERNAL_BEGIN

// Whether the layer takes the value as it is, or as an lvalue to work on in place.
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
      // The number of parts is known only at run time, so each must return the type that it takes.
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

  // Returns the result by value, because it may refer to `local`, which is about to be destroyed.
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

template <class T>
using SizeOfPointee = decltype(sizeof(Pointee<T>));

class ParameterCounter {
 public:
  template <class T>
  void add([[maybe_unused]] const T& part) {
    if constexpr (is_tensor<T>()) {
      if constexpr (detected<DataOf, T>) {
        // Views of the same weights have the same data().
        if (is_new(part.data(), 0)) sum_ = sum_ + stored_in(part);
      }
    } else if constexpr (detected<ParametersMember, OpOf<T>>) {
      const auto& op = detail::op_of(Preferred{}, part);
      const void* identity = detail::weights_identity_of(Preferred{}, op);
      if (identity == nullptr || is_new(identity, 0)) sum_ = sum_ + op.parameters();
    } else if constexpr (points_to_numbers<T> ||
                         (has_own_call<T>() && !has_fields<T> && !std::is_empty_v<T>)) {
      has_hidden_weights_ = true;
    } else if constexpr (detected<SizeOfPointee, T> && !is_data<T>) {
      add_pointee(part);
    } else {
      for_each_part_of(part, {},
                       [this](PartName /*name*/, const auto& inner) { this->add(inner); });
    }
  }

  Parameters sum() const noexcept { return has_hidden_weights_ ? Parameters{} : sum_; }

 private:
  struct Seen {
    const void* address;
    std::uint64_t type;  // 0 for weights; a layer can have the address of its first ones
  };

  bool is_new(const void* address, std::uint64_t type) {
    for (const Seen& seen : seen_) {
      if (seen.address == address && seen.type == type) return false;
    }
    seen_.push_back({address, type});
    return true;
  }

  template <class Pointer>
  void add_pointee(const Pointer& pointer) {
    if (pointer && is_new(std::addressof(*pointer), type_hash<Plain<Pointee<Pointer>>>()))
      add(*pointer);
  }

  Parameters sum_;
  bool has_hidden_weights_ = false;
  List<Seen> seen_;
};

LAYERPROF_INTERNAL_END

LAYERPROF_NAMESPACE_BEGIN

// Counts a model's parameters and buffers. A layer with a built-in op or a member parameters()
// gives its own count; in any other, each tensor counts. Pointers are followed, and what is reached
// twice counts once. The result is unknown if a layer gives no count and its fields cannot be read.
template <class Model>
LAYERPROF_PER_BUILD Parameters parameters_of(const Model& model) {
  detail::ParameterCounter counter;
  counter.add(model);
  return counter.sum();
}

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

  // The layer's name, or a default Label if it is no part of the model.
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
