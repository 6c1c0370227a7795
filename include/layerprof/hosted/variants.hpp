// The shape variants of one path: a few sets of arguments kept apart, and the rest merged.
#pragma once

#include "layerprof/base/event_ring.hpp"
#include "layerprof/base/statistics.hpp"
#include "layerprof/hosted/call_details.hpp"
#include "layerprof/hosted/shared_state.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// The calls of a path that had the same op arguments and input shapes.
struct Variant {
  EventTag tag{};  // first, so that a call touches only two cache lines
  CallStatistics statistics;
};

inline void renew_variants(Variant* variants, std::uint32_t count, EventTag first) noexcept {
  for (std::uint32_t i = 0; i < count; ++i) {
    variants[i].statistics.clear();
    variants[i].tag = {first.source_id + i, first.epoch};
  }
}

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
  AtomicWords<Count> items = {};
  AtomicWords<Shape> output = {};
  Atomic<std::uint64_t> input_count{0};
  Atomic<std::uint64_t> weights_identity{0};
  Atomic<const Name*> op{nullptr};
  Atomic<const Name*> kernel{nullptr};
  Atomic<const Name*> problem{nullptr};
  Atomic<const Name*> attributes{nullptr};
};

// Belongs to a path that declares an op or a cost. All its memory is taken at the path's first use.
class Declarations {
 public:
  static constexpr std::uint32_t max_kept = 4;
  static constexpr std::uint32_t merged = max_kept;  // the variant after the kept ones
  static constexpr std::uint32_t variant_count = merged + 1;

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
  LAYERPROF_NOINLINE void keep(const Declared& declared, SharedState& shared) noexcept {
    const std::uint32_t variant = kept_count_.load_own();
    std::memcpy(arguments<Declared>(variant), &declared,
                word_count<Declared> * sizeof(std::uint64_t));
    digests_[variant] = digest_of(declared);
    store(variant, details_of(declared, shared));
    kept_count_.store_release(variant + 1);  // pairs with kept_count()
  }

  // The variant for a call whose details were put together at run time, kept or merged.
  LAYERPROF_LAZY
  std::uint32_t select(const DeclaredDetails& declared, const Variant* variants,
                       SharedState& shared) noexcept {
    const std::uint32_t variant = find(declared);
    if (variant != merged && !is_kept(variant)) keep(declared, shared);
    if (variant != merged) return variant;

    const CallDetails& details = declared.details;
    const std::uint64_t calls = variants[merged].statistics.calls();
    merged_fields_.store_release(merged_fields_.load_own() | known_fields(details.cost));
    add_merged(details.cost, calls);
    merged_items_[Latch::copy_after(calls + 1)].store_release(
        merged_items(Latch::copy_after(calls)) + details.items);
    return merged;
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
    merged_fields_.store_release(0);
    for (AtomicWords<Count>& items : merged_items_) items.store_release({});
  }

  // For any thread.
  const Name* op_name() const noexcept { return op_name_; }
  std::uint32_t kept_count() const noexcept { return kept_count_.load_acquire(); }
  std::size_t input_count() const noexcept { return input_count_; }
  Cost merged_cost(std::size_t copy) const noexcept { return merged_cost_[copy].load(); }
  Count merged_items(std::size_t copy) const noexcept { return merged_items_[copy].load_acquire(); }
  // Besides those of its path's key.
  std::uint8_t merged_fields() const noexcept { return merged_fields_.load_acquire(); }

  LAYERPROF_LAZY
  CallDetails details(std::uint32_t variant) const noexcept {
    const Description& kept = kept_[variant];
    CallDetails details;
    details.cost = kept.cost.load_acquire();
    details.items = kept.items.load_acquire();
    details.output = kept.output.load_acquire();
    details.input_count = kept.input_count.load_acquire();
    for (std::size_t i = 0; i < details.input_count; ++i)
      details.inputs[i] = inputs_[variant * input_count_ + i].load_acquire();
    details.weights_identity = kept.weights_identity.load_acquire();
    details.op = kept.op.load_acquire();
    details.kernel = kept.kernel.load_acquire();
    details.problem = kept.problem.load_acquire();
    details.attributes = kept.attributes.load_acquire();
    return details;
  }

  // For the writer: the cost of the merged call that has begun.
  LAYERPROF_LAZY
  CallDetails open_merged_details(std::uint64_t calls_before, std::uint8_t fields) const noexcept {
    const Cost before = merged_cost(Latch::copy_after(calls_before));
    const Cost after = merged_cost(Latch::copy_after(calls_before + 1));
    const auto added = [](Count from, Count to) { return Count(to.value() - from.value()); };
    CallDetails details;
    details.cost =
        only_known({added(before.macs, after.macs), added(before.other_ops, after.other_ops),
                    added(before.bytes, after.bytes), after.params},
                   fields);
    const Count items = merged_items(Latch::copy_after(calls_before + 1));
    if (items.has_value())
      details.items = added(merged_items(Latch::copy_after(calls_before)), items);
    return details;
  }

 private:
  LAYERPROF_LAZY
  void store(std::uint32_t variant, const CallDetails& details) noexcept {
    Description& kept = kept_[variant];
    kept.cost.store_release(details.cost);
    kept.items.store_release(details.items);
    kept.output.store_release(details.output);
    kept.input_count.store_release(details.input_count < input_count_ ? details.input_count
                                                                      : input_count_);
    for (std::size_t i = 0; i < input_count_; ++i)
      inputs_[variant * input_count_ + i].store_release(details.inputs[i]);
    kept.weights_identity.store_release(details.weights_identity);
    kept.op.store_release(details.op);
    kept.kernel.store_release(details.kernel);
    kept.problem.store_release(details.problem);
    kept.attributes.store_release(details.attributes);
  }

  Atomic<std::uint32_t> kept_count_{0};
  std::uint64_t* arguments_ = nullptr;
  std::uint64_t digests_[max_kept] = {};
  CostSum merged_cost_[2];                   // latched by the merged variant's statistics
  AtomicWords<Count> merged_items_[2] = {};  // likewise
  Atomic<std::uint8_t> merged_fields_{0};
  const Name* op_name_ = nullptr;
  std::size_t input_count_ = 0;
  AtomicWords<Shape>* inputs_ = nullptr;
  Description kept_[max_kept];
};

}  // namespace detail
LAYERPROF_NAMESPACE_END
