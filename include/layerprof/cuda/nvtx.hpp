// Shows each recorded scope to NVIDIA's tools, as a range in the "layerprof" domain.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include "layerprof/base/sink.hpp"
#include "layerprof/hosted/tree/node.hpp"
#include "layerprof/site/hosted.hpp"

LAYERPROF_INTERNAL_BEGIN

struct LAYERPROF_PER_MODULE NvtxRanges {
  static void push(NodeHead& node) noexcept {
    const nvtxEventAttributes_t range = range_of(static_cast<Node&>(node));
    nvtxDomainRangePushEx(domain(), &range);
  }
  static void pop() noexcept { nvtxDomainRangePop(domain()); }

  // These two are for async spans.
  static std::uint64_t start(NodeHead& node) noexcept {
    const nvtxEventAttributes_t range = range_of(static_cast<Node&>(node));
    return nvtxDomainRangeStartEx(domain(), &range);
  }
  static void end(std::uint64_t range) noexcept { nvtxDomainRangeEnd(domain(), range); }

 private:
  // With no tool the handles are null, so null cannot mean that there is none yet.
  static constexpr std::uintptr_t no_handle = UINTPTR_MAX;

  static constexpr std::uint32_t step_category = 1;  // by which the command finds the steps

  // Threads that race here each get the same domain.
  static nvtxDomainHandle_t domain() noexcept {
    if (domain_handle.load_acquire() == no_handle) {
      const ErrnoGuard errno_guard;
      nvtxDomainHandle_t created = nvtxDomainCreateA("layerprof");
      nvtxDomainNameCategoryA(created, step_category, "step");
      domain_handle.store_release(bit_cast<std::uintptr_t>(created));
    }
    return bit_cast<nvtxDomainHandle_t>(domain_handle.load_acquire());
  }

  LAYERPROF_NOINLINE static void register_name(Node& node) noexcept {
    const ErrnoGuard errno_guard;
    const auto name = fixed_text<max_name_bytes + max_number_bytes>([&](auto& sink) {
      sink.put(node.hashed_name().text);
      node.tag().put_after_name(sink);
      if (node.tag().index() != node.key.index) put_index(sink, node.key.index);
      sink.put(Text{"", 1});
    });
    node.nvtx_name = bit_cast<std::uintptr_t>(nvtxDomainRegisterStringA(domain(), name.bytes));
  }

  static nvtxEventAttributes_t range_of(Node& node) noexcept {
    if (LAYERPROF_UNLIKELY(node.nvtx_name == no_handle)) register_name(node);
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = sizeof range;
    range.category = node.kind == PathKind::step ? step_category : 0;
    range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    range.message.registered = bit_cast<nvtxStringHandle_t>(node.nvtx_name);
    return range;
  }

  static inline Atomic<std::uintptr_t> domain_handle{no_handle};
};

#if LAYERPROF_NVTX
LAYERPROF_PER_MODULE inline constexpr RangeHooks nvtx_hooks{NvtxRanges::push, NvtxRanges::pop,
                                                            NvtxRanges::start, NvtxRanges::end};
inline const RangeHooks* range_hooks() noexcept { return &nvtx_hooks; }
#endif

LAYERPROF_INTERNAL_END
