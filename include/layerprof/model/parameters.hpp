// Counts what a model stores, from its layers' traits or else by going through their fields.
#pragma once

#include <memory>

#include "layerprof/base/list.hpp"
#include "layerprof/model/parts.hpp"

LAYERPROF_INTERNAL_BEGIN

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

// A layer with a built-in op, or with a member parameters(), is asked. In any other, each tensor
// counts. Pointers are followed, and what is reached twice counts once. Unknown if a layer can
// neither be asked nor gone through.
template <class Model>
LAYERPROF_PER_BUILD Parameters parameters_of(const Model& model) {
  detail::ParameterCounter counter;
  counter.add(model);
  return counter.sum();
}

LAYERPROF_NAMESPACE_END
