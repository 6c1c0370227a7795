// Profiles each node of a ggml graph through the scheduler's eval callback.
#pragma once

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "node_details.hpp"

namespace example {

class GraphProfiler {
 public:
  // The scheduler asks about each node, runs all up to one that is wanted, and calls back again. So
  // a node that is not wanted lands in the next one's time, which is right only for a view.
  static bool callback(ggml_tensor* tensor, bool is_asking, void* profiler) {
    auto& self = *static_cast<GraphProfiler*>(profiler);
    if (is_asking && is_view(*tensor)) return false;
    if (is_asking) {
      self.begin(*tensor);
    } else {
      PROFILE_END_SPAN(self.node_span_);
    }
    return true;
  }

  // After each llama_decode, or whatever else runs the graph.
  void end_graph() {
    enter_block(no_block);
    position_ = 0;
  }

 private:
  static constexpr int no_block = -1;

  // Naming and counting a node takes a microsecond, and one decode is nearly always like the last.
  struct KnownNode {
    std::uint64_t fingerprint = 0;
    int block = no_block;
    std::string stem;
    layerprof::Label name;
    layerprof::Label with_details;  // quicker, but kept for good, so only for shapes that repeat
    bool has_repeated = false;
  };

  void begin(const ggml_tensor& tensor) {
    // One llama_decode runs the graph again for each micro-batch.
    if (position_ == 0) first_source_ = tensor.src[0];
    if (position_ != 0 && tensor.op == GGML_OP_GET_ROWS && tensor.src[0] == first_source_)
      end_graph();

    if (position_ == nodes_.size()) nodes_.emplace_back();
    KnownNode& node = nodes_[position_];
    const std::uint64_t fingerprint = fingerprint_of(tensor);
    if (node.fingerprint != fingerprint) {
      node = learn(tensor);
      node.fingerprint = fingerprint;
    } else if (!node.has_repeated) {
      node.with_details = PROFILE_LABEL(node.name, details_of(tensor));
      node.has_repeated = true;
    }
    ++position_;
    enter_block(node.block);
    node_span_ = node.has_repeated ? PROFILE_BEGIN_SPAN(node.with_details)
                                   : PROFILE_BEGIN_SPAN(node.name, details_of(tensor));
  }

  void enter_block(int block) {
    if (block == block_) return;
    PROFILE_END_SPAN(block_span_);
    block_span_ = block == no_block ? 0 : PROFILE_BEGIN_SPAN(layerprof::indexed("block", block));
    block_ = block;
  }

  static std::uint64_t fingerprint_of(const ggml_tensor& node) {
    auto sum = static_cast<std::uint64_t>(node.op) + reinterpret_cast<std::uintptr_t>(node.src[0]);
    for (const ggml_tensor* tensor : {&node, static_cast<const ggml_tensor*>(node.src[1])}) {
      if (tensor == nullptr) continue;
      for (const std::int64_t size : tensor->ne)
        sum = sum * 1'000'003 + static_cast<std::uint64_t>(size);
    }
    return sum;
  }

  // llama.cpp names a node "Qcur-3" in block 3, "result_norm" outside any, or just "node_17".
  KnownNode learn(const ggml_tensor& tensor) const {
    std::string_view name = tensor.name;
    name = name.substr(0, name.find(" ("));
    const std::size_t digits_at = name.find_last_not_of("0123456789") + 1;
    const bool has_number = digits_at != 0 && digits_at != name.size();

    KnownNode node;
    const bool prepares_input = tensor.src[0] == nullptr || tensor.src[0]->op == GGML_OP_NONE;
    node.block = has_number || name.empty() || prepares_input ? block_ : no_block;
    if (has_number && name[digits_at - 1] == '-')
      std::from_chars(name.data() + digits_at, name.data() + name.size(), node.block);
    if (has_number) name = name.substr(0, name.find_last_of("-_"));
    node.stem = name.empty() || name == "node" ? ggml_op_desc(&tensor) : std::string(name);

    // Names repeat even within a block: Qcur is both a product and its rotation.
    const auto earlier =
        std::count_if(nodes_.begin(), nodes_.begin() + static_cast<std::ptrdiff_t>(position_),
                      [&node](const KnownNode& other) {
                        return other.block == node.block && other.stem == node.stem;
                      });
    const std::string unique =
        earlier == 0 ? node.stem : node.stem + " #" + std::to_string(earlier + 1);
    node.name = PROFILE_LABEL(unique);
    return node;
  }

  std::vector<KnownNode> nodes_;  // in the order that they run
  std::size_t position_ = 0;
  const ggml_tensor* first_source_ = nullptr;
  int block_ = no_block;
  std::uint32_t block_span_ = 0;
  std::uint32_t node_span_ = 0;
};

}  // namespace example
