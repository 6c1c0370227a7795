// An adapter for each shape of hook that engines have. docs/engines.md lists them. To use one,
// derive it from the engine's own interface.
#pragma once

#include <layerprof/scope.hpp>

#include <cmath>
#include <initializer_list>

namespace example {

// The names and the signatures are the engines'.
// NOLINTBEGIN(readability-identifier-naming, readability-*-member-function*)

// TensorRT's IProfiler
struct TimeAfterwards {
  void reportLayerTime(const char* name, float ms) noexcept {
    PROFILE_RECORD_DURATION(name, layerprof::Duration::milliseconds(ms));
  }
};

// ExecuTorch's EventTracer, for the layers inside a delegate
struct StartAndEnd {
  void log_profiling_delegate(const char* name, std::int32_t index, std::uint64_t start,
                              std::uint64_t end, const void* /*metadata*/, std::size_t /*size*/) {
    const auto duration = layerprof::Duration::ticks(end - start, ticks_per_second);
    if (name != nullptr) {
      PROFILE_RECORD_DURATION(name, duration);
    } else {
      PROFILE_RECORD_DURATION(layerprof::indexed("layer", index), duration);
    }
  }

  std::uint64_t ticks_per_second;  // each back end has a unit of its own
};

// MNN's two callbacks. Its flops() is millions of MACs for these types, and for others a guess.
struct BeforeAndAfter {
  template <class Tensors, class Info>
  bool before(const Tensors& /*inputs*/, const Info* info) {
    layerprof::Details details;
    details.op(info->type());
    for (const char* type : {"Convolution", "ConvolutionDepthwise", "Deconvolution", "MatMul"}) {
      if (info->type() == type)
        details.cost({std::llround(static_cast<double>(info->flops()) * 1e6)});
    }
    span = PROFILE_BEGIN_SPAN(info->name(), details);
    return true;
  }

  template <class Tensors, class Info>
  bool after(const Tensors& outputs, const Info* /*info*/) const {
    // A GPU has only been given the work.
    for (auto* output : outputs)
      output->wait(std::decay_t<decltype(*output)>::MAP_TENSOR_READ, true);
    PROFILE_END_SPAN(span);
    return true;
  }

  std::uint32_t span = 0;
};

// NOLINTEND(readability-identifier-naming, readability-*-member-function*)

}  // namespace example
