// Counts what a model stores, from its layers' traits or else by going through their fields.
#pragma once

#include <memory>

#include "layerprof/layers/parts.hpp"
#include "layerprof/platform/list.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class T>
constexpr bool is_buffer = false;
template <class Tensor>
inline constexpr bool is_buffer<Buffer<Tensor>> = true;

template <class Lazy = void>
class ParameterCounter {
 public:
  template <class T>
  void add([[maybe_unused]] const T& part) {
    if constexpr (is_tensor<T>()) {
      add_tensor(part, is_buffer<T>);
    } else if constexpr (detected<ParametersMember, OpOf<T>>) {
      const auto& op = op_of(Preferred{}, part);
      const void* identity = weights_identity_of(Preferred{}, op);
      if (identity == nullptr || is_new(identity, 0)) sum_ = sum_ + op.parameters();
    } else if constexpr (detected<Pointee, T> && !is_data<T>) {
      add_pointee(part);
    } else {
      for_each_part_of(part, {},
                       [this](PartName /*name*/, const auto& inner) { this->add(inner); });
    }
  }

  const Parameters& sum() const noexcept { return sum_; }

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

  // Views of the same weights have the same data().
  template <class Tensor>
  void add_tensor(const Tensor& tensor, bool is_untrainable) {
    using Element = Plain<DataOf<Tensor>>;
    if constexpr (is_tensor<Element>()) {
      for (const Element& row : tensor) add_tensor(row, is_untrainable);
    } else if (const Count count = shape_of(tensor).elements();
               count != 0 && is_new(tensor.data(), 0)) {
      const Count bytes = count * sizeof(Element);
      sum_ =
          sum_ + (is_untrainable ? Parameters{0, 0, count, bytes} : Parameters{count, bytes, 0, 0});
    }
  }

  Parameters sum_;
  List<Seen> seen_;
};

}  // namespace detail

// A layer with a built-in op, or with a member parameters(), is asked. In any other, each tensor
// counts. Pointers are followed, and what is reached twice counts once.
template <class Model>
Parameters parameters_of(const Model& model) {
  detail::ParameterCounter<> counter;
  counter.add(model);
  return counter.sum();
}

LAYERPROF_NAMESPACE_END
