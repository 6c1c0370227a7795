// What is known of a call besides its time, worked out and copied. Unlike a Declaration, it has one
// type whatever the op, so it can be put together at run time, kept, and sent to another thread.
#pragma once

#include "layerprof/cost/cost.hpp"
#include "layerprof/hosted/declaration.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// It has no padding, so that it can be compared as words.
struct CallDetails {
  Cost cost;
  Count items;
  Shape output = Shape::unknown();
  Shape inputs[max_shown_inputs];
  std::uint64_t input_count = 0;
  std::uint64_t weights_identity = 0;
  const Name* op = nullptr;
  const Name* kernel = nullptr;
  const Name* problem = nullptr;
  const Name* attributes = nullptr;
};

// For a scope whose op is known only at run time.
struct DeclaredDetails {
  static constexpr std::size_t input_count = max_shown_inputs;
  static constexpr std::size_t uncompared_words = 0;
  static constexpr Text op_name() noexcept { return {}; }
  Cost cost() const noexcept { return details.cost; }

  CallDetails details;
};

LAYERPROF_INLINE DeclaredDetails declared_by(const CallDetails& details) noexcept {
  return {details};
}

template <class Declared>
CallDetails details_of([[maybe_unused]] const Declared& declared,
                       [[maybe_unused]] SharedState& shared) noexcept {
  CallDetails details;
  if constexpr (std::is_same_v<Declared, DeclaredDetails>) {
    details = declared.details;
  } else if constexpr (declares<Declared>) {
    details.cost = declared.cost();
    details.output = declared.output();
    for (; details.input_count != Declared::input_count; ++details.input_count) {
      details.inputs[details.input_count] =
          declared.shown_input(static_cast<std::size_t>(details.input_count));
    }
    details.weights_identity = reinterpret_cast<std::uintptr_t>(declared.weights_identity());
    if (Declared::op_name().size != 0) details.op = shared.intern(hashed(Declared::op_name()));
    details.problem = shared.intern(declared.problem());
    details.attributes = declared.attributes(shared);
  }
  return details;
}

inline bool is_empty(const CallDetails& details) noexcept {
  const CallDetails nothing;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding
  return std::memcmp(&details, &nothing, sizeof details) == 0;
}

// What `more` knows replaces what `details` did, apart from items, which add up.
LAYERPROF_LAZY
void add_details(CallDetails& details, const CallDetails& more) noexcept {
  details.cost = declared_or(more.cost, details.cost);
  details.items += more.items;
  if (more.output.has_value()) details.output = more.output;
  if (more.input_count != 0) {
    std::memcpy(details.inputs, more.inputs, sizeof details.inputs);
    details.input_count = more.input_count;
  }
  if (more.weights_identity != 0) details.weights_identity = more.weights_identity;
  if (more.op != nullptr) details.op = more.op;
  if (more.kernel != nullptr) details.kernel = more.kernel;
  if (more.problem != nullptr) details.problem = more.problem;
  if (more.attributes != nullptr) details.attributes = more.attributes;
}

// A Label keeps its details among the names, where equal ones are stored once.
LAYERPROF_LAZY
const Name* intern_details(const CallDetails& details, SharedState& shared) noexcept {
  static_assert(sizeof details <= max_name_bytes);
  return shared.intern_detail(hashed({reinterpret_cast<const char*>(&details), sizeof details}));
}

LAYERPROF_LAZY
CallDetails details_in(const Name* interned) noexcept {
  CallDetails details;
  if (interned != nullptr)
    std::memcpy(static_cast<void*>(&details), interned->c_str(), sizeof details);
  return details;
}

}  // namespace detail
LAYERPROF_NAMESPACE_END
