// What a call declared, worked out and copied, so that it can be recorded later or by another
// thread.
#pragma once

#include "layerprof/record/declaration.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// It stands in for the Declaration that it was made from. Its path has the op's name.
class CallDetails {
 public:
  static constexpr std::size_t uncompared_words = 0;

  CallDetails() = default;

  template <class Declared>
  CallDetails([[maybe_unused]] const Declared& declared,
              [[maybe_unused]] SharedState& shared) noexcept {
    if constexpr (declares<Declared>) {
      cost_ = declared.cost();
      output_ = declared.output();
      for (std::size_t i = 0; i != Declared::input_count; ++i) inputs_[i] = declared.shown_input(i);
      problem_[0] = shared.intern(declared.problem());
      attributes_[0] = declared.attributes(shared);
      weights_identity_[0] = declared.weights_identity();
    }
  }

  Cost cost() const noexcept { return cost_; }
  Shape output() const noexcept { return output_; }
  Shape shown_input(std::size_t position) const noexcept { return inputs_[position]; }
  const char* problem() const noexcept {
    return problem_[0] == nullptr ? nullptr : problem_[0]->c_str();
  }
  const Name* attributes(SharedState& /*shared*/) const noexcept { return attributes_[0]; }
  const void* weights_identity() const noexcept { return weights_identity_[0]; }

 private:
  Cost cost_;
  Shape output_ = Shape::unknown();
  Shape inputs_[max_shown_inputs];
  const Name* problem_[pointers_in_a_word] = {};
  const Name* attributes_[pointers_in_a_word] = {};
  const void* weights_identity_[pointers_in_a_word] = {};
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
