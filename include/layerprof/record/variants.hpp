// The shape variants of one path: a few sets of arguments kept apart, and the rest merged.
#pragma once

#include "layerprof/record/declaration.hpp"
#include "layerprof/record/event_ring.hpp"
#include "layerprof/record/shared_state.hpp"
#include "layerprof/record/statistics.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The calls of a path that had the same op arguments and input shapes.
struct Variant {
  CallStatistics statistics;
  EventTag tag{};
};

// The cost of the calls that are merged, with 0 for the fields that their path leaves unknown.
class CostSum {
 public:
  LAYERPROF_INLINE void set_to_sum(const CostSum& before, const Cost& call) noexcept {
    macs_.store_release(saturating_add(before.macs_.load_own(), call.macs.value()));
    other_ops_.store_release(saturating_add(before.other_ops_.load_own(), call.other_ops.value()));
    bytes_.store_release(saturating_add(before.bytes_.load_own(), call.bytes.value()));
    const std::uint64_t params = before.params_.load_own();  // they count once, not for each call
    params_.store_release(params > call.params.value() ? params : call.params.value());
  }

  Cost load() const noexcept {
    return {macs_.load_acquire(), other_ops_.load_acquire(), bytes_.load_acquire(),
            params_.load_acquire()};
  }

 private:
  Atomic<std::uint64_t> macs_{0}, other_ops_{0}, bytes_{0}, params_{0};
};

// What the calls of a kept variant declared. Atomic because a reset frees it for other arguments.
struct Description {
  AtomicWords<Cost> cost = {};
  AtomicWords<Shape> output = {};
  Atomic<const Name*> problem{nullptr};
  Atomic<const Name*> attributes{nullptr};
  Atomic<std::uintptr_t> weights_identity{0};
};

// Belongs to a path that declares an op or a cost. All its memory is taken at the path's first use.
class Declarations {
 public:
  static constexpr std::uint32_t max_kept = 4;
  static constexpr std::uint32_t merged = max_kept;  // the variant after the kept ones

  // Null if memory has run out.
  LAYERPROF_LAZY
  static Declarations* create(SharedState& shared, Text op_name, std::size_t input_count,
                              std::size_t argument_words) noexcept {
    auto* created = shared.memory().create<Declarations>();
    if (created == nullptr) return nullptr;
    created->op_name_ = shared.intern(hashed(op_name));
    created->input_count_ = input_count;
    created->inputs_ = shared.memory().create_array<AtomicWords<Shape>>(max_kept * input_count);
    created->arguments_ = shared.memory().create_array<std::uint64_t>(max_kept * argument_words);
    return created->inputs_ != nullptr && created->arguments_ != nullptr ? created : nullptr;
  }

  // The number of the variant for these arguments. If it is kept_count(), and not `merged`, they
  // are new and there is room to keep them.
  template <class Declared>
  LAYERPROF_INLINE std::uint32_t find(const Declared& declared) const noexcept {
    const std::uint64_t digest = digest_of(declared);
    const std::uint32_t kept = kept_count_.load_own();
    static_assert(max_kept == 4);
    if (digest != digests_[0] && digest != digests_[1] && digest != digests_[2] &&
        digest != digests_[3]) {
      return kept;
    }
    for (std::uint32_t variant = 0; variant < kept; ++variant) {
      if (digest == digests_[variant] && equals_words(declared, arguments<Declared>(variant)))
        return variant;
    }
    return kept;
  }

  bool is_kept(std::uint32_t variant) const noexcept { return variant < kept_count_.load_own(); }

  template <class Declared>
  LAYERPROF_COLD void keep(const Declared& declared, SharedState& shared) noexcept {
    const std::uint32_t variant = kept_count_.load_own();
    std::memcpy(arguments<Declared>(variant), &declared,
                word_count<Declared> * sizeof(std::uint64_t));
    digests_[variant] = digest_of(declared);
    kept_[variant].cost.store_release(declared.cost());
    kept_[variant].output.store_release(declared.output());
    kept_[variant].problem.store_release(shared.intern(declared.problem()));
    kept_[variant].attributes.store_release(declared.attributes(shared));
    kept_[variant].weights_identity.store_release(
        reinterpret_cast<std::uintptr_t>(declared.weights_identity()));
    for (std::size_t position = 0; position < input_count_; ++position) {
      inputs_[variant * input_count_ + position].store_release(declared.shown_input(position));
    }
    kept_count_.store_release(variant + 1);  // pairs with kept_count()
  }

  template <class Declared>
  std::uint64_t* arguments(std::uint32_t variant) const noexcept {
    return arguments_ + variant * word_count<Declared>;
  }

  // At the begin of a merged call. It fills the copy that the call's end will publish.
  LAYERPROF_INLINE void add_merged(const Cost& cost, std::uint64_t calls_before) noexcept {
    merged_cost_[Latch::copy_after(calls_before + 1)].set_to_sum(
        merged_cost_[Latch::copy_after(calls_before)], cost);
  }

  LAYERPROF_LAZY
  void clear() noexcept {
    kept_count_.store_release(0);
    merged_cost_[0].set_to_sum(CostSum{}, Cost{});
  }

  // For any thread.
  const Name* op_name() const noexcept { return op_name_; }
  std::uint32_t kept_count() const noexcept { return kept_count_.load_acquire(); }
  const Description& description(std::uint32_t variant) const noexcept { return kept_[variant]; }
  std::size_t input_count() const noexcept { return input_count_; }
  LAYERPROF_LAZY
  Shape input(std::uint32_t variant, std::size_t position) const noexcept {
    return inputs_[variant * input_count_ + position].load_acquire();
  }
  Cost merged_cost(std::size_t copy) const noexcept { return merged_cost_[copy].load(); }

 private:
  Atomic<std::uint32_t> kept_count_{0};
  std::uint64_t* arguments_ = nullptr;
  std::uint64_t digests_[max_kept] = {};
  CostSum merged_cost_[2];  // latched by the merged variant's statistics
  const Name* op_name_ = nullptr;
  std::size_t input_count_ = 0;
  AtomicWords<Shape>* inputs_ = nullptr;
  Description kept_[max_kept];
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
