// ONNX Runtime fuses nodes and names the result after one of them, or after a tensor, with a
// suffix. Each of its products is traced back to one of the file's, so that MACs count once, and
// unpadded.
#include <layerprof/base/sentence.hpp>

#include <algorithm>
#include <deque>

#include "model/join.hpp"

namespace cli {
namespace {

// Empty for an op that has no products.
std::string family_of(const std::string& op) {
  for (const char* family :
       {"*ConvTranspose*", "*Conv*", "*Gemm*|*MatMul*|Einsum", "*LSTM|GRU|RNN", "*Attention"}) {
    if (is_any_of(op, family)) return family;
  }
  return {};
}

bool are_channels_alike(std::int64_t ran, std::int64_t written, bool may_be_padded) {
  constexpr std::int64_t largest_block = 16;
  return ran == written || (may_be_padded && ran > written && ran - written < largest_block);
}

// ONNX Runtime moves and joins axes, and can pad an image's channels to a whole block.
bool fits(const Shape& ran, const Shape& written, bool may_be_padded) {
  if (!ran.has_value() || !written.has_value() || ran.elements() == written.elements()) return true;
  return ran.with(1, written[1]) == written &&
         are_channels_alike(ran[1], written[1], may_be_padded);
}

// Padding can be fused into a convolution, so its image may differ. Packed weights are not listed.
bool has_operands_of(const lp::VariantData& ran, const Node& node, const Model& model,
                     bool may_be_padded) {
  const Shape input = shape_at(node.inputs, 0, model);
  if (!node.has_products() || ran.input_count == 0 || !input.has_value()) return true;
  if (!is_any_of(node.op, "*Conv*")) return fits(ran.inputs[0], input, false);
  const Shape weights = shape_at(node.parameters, 0, model);
  const bool lists_weights =
      ran.input_count > 1 && ran.inputs[1].rank() == input.rank() && weights.has_value();
  if (lists_weights && ran.inputs[1].without(0).without(0) != weights.without(0).without(0))
    return false;
  return ran.inputs[0][-1] == input[1] ||
         are_channels_alike(ran.inputs[0][1], input[1], may_be_padded);
}

class NameJoiner {
 public:
  NameJoiner(lp::ProfileData& profile, const CountedModel& counted)
      : profile_(profile), model_(counted.model) {
    for (std::size_t graph = 0; graph < model_.graphs.size(); ++graph) {
      for (std::size_t i = 0; i < model_.graphs[graph].nodes.size(); ++i)
        add_layer({&model_.graphs[graph].nodes[i], counted.of_nodes[graph][i], graph == 0});
    }
    std::map<std::string, Row*> by_name;
    for (lp::TrackData& track : profile.tracks) {
      for (lp::PathData& path : track.paths) {
        if (track.kind != lp::TrackKind::thread || path.variants.empty() || op_of(path).empty())
          continue;
        Row*& row = by_name[path.name];
        if (row == nullptr) row = &rows_.emplace_back(Row{path.name, op_of(path), {}});
        row->paths.push_back(&path);
      }
    }
  }

  void join() {
    for (const Way way : {Way::own_name, Way::name_downstream, Way::order}) {
      for (Row& row : rows_) match(row, way);
    }
    require_all_products();
    fold_fused_layers();
    std::map<std::string, int> uses;
    for (const Row& row : rows_) apply(row, uses);
  }

 private:
  struct Layer {
    const Node* node;
    ModelCounts counts;
    bool is_in_main_graph;
    bool is_taken = false;
  };

  // One of ONNX Runtime's nodes, on any thread.
  struct Row {
    std::string name;
    std::string op;
    std::vector<lp::PathData*> paths;
    Layer* layer = nullptr;
  };

  enum class Way : std::uint8_t { own_name, name_downstream, order };

  static std::string op_of(const lp::PathData& path) {
    return path.op.empty() ? path.variants[0].op : path.op;
  }

  void add_layer(Layer layer) {
    Layer& added = layers_.emplace_back(std::move(layer));
    names_[added.node->name] = &added;
    for (const std::uint32_t output : added.node->outputs) {
      if (output == lp::none) continue;
      producers_[output] = &added;
      names_.emplace(model_.tensors[output].name, &added);
    }
  }

  // By the longest name that the row's begins with.
  Layer* named_in(const std::string& name) const {
    for (std::size_t end = name.size(); end != 0 && end != std::string::npos;
         end = name.find_last_of("_/", end - 1)) {
      if (const auto found = names_.find(name.substr(0, end)); found != names_.end())
        return found->second;
    }
    return nullptr;
  }

  // The layer and then those that feed it, nearest first. The search stops at products.
  std::vector<Layer*> upstream_of(Layer* layer) const {
    constexpr std::size_t most_fused = 16;
    std::vector<Layer*> found;
    if (layer != nullptr) found.push_back(layer);
    for (std::size_t i = 0; i < found.size() && i < most_fused; ++i) {
      if (found[i]->node->has_products()) continue;
      for (const std::uint32_t input : found[i]->node->inputs) {
        if (const auto producer = producers_.find(input); producer != producers_.end())
          found.push_back(producer->second);
      }
    }
    return found;
  }

  bool has_shapes_of(const lp::VariantData& variant, const Row& row, const Layer& layer) const {
    const bool may_be_padded = lp::mentions(row.name, "_nchwc");
    return !variant.is_merged &&
           fits(variant.output, shape_at(layer.node->outputs, 0, model_), may_be_padded) &&
           has_operands_of(variant, *layer.node, model_, may_be_padded);
  }

  bool can_be(const Row& row, const Layer& layer) const {
    const std::string family = family_of(row.op);
    const bool is_alike = family.empty() ? row.op.find(layer.node->op) != std::string::npos
                                         : family == family_of(layer.node->op);
    const auto has_shape = [&](const lp::VariantData& variant) {
      return has_shapes_of(variant, row, layer);
    };
    return is_alike && !layer.is_taken && layer.node->subgraphs.empty() &&
           std::any_of(row.paths[0]->variants.begin(), row.paths[0]->variants.end(), has_shape);
  }

  void match(Row& row, Way way) {
    if (row.layer != nullptr || (way != Way::own_name && family_of(row.op).empty())) return;
    std::vector<Layer*> candidates = upstream_of(named_in(row.name));
    if (way == Way::own_name && !candidates.empty())
      candidates.erase(candidates.begin() + 1, candidates.end());
    if (way == Way::order) {
      if (!candidates.empty()) return;  // its name is the model's, so its shape must differ
      for (Layer& layer : layers_) candidates.push_back(&layer);
    }
    const auto found = std::find_if(candidates.begin(), candidates.end(),
                                    [&](const Layer* layer) { return can_be(row, *layer); });
    if (found == candidates.end()) return;
    row.layer = *found;
    row.layer->is_taken = true;
  }

  [[noreturn]] void refuse(const Row& row) const {
    const lp::VariantData& variant = row.paths[0]->variants[0];
    const std::string ran = shapes_text(variant);
    for (const Layer* layer : upstream_of(named_in(row.name))) {
      if (family_of(layer->node->op) != family_of(row.op) || layer->is_taken) continue;
      lp::VariantData written;
      describe(written, *layer->node, layer->counts, model_);
      throw Failure(
          lp::sentence("{name} is {} in the profile, and {} in the model. --input sets a size that "
                       "the file leaves open",
                       {layer->node->name, ran, shapes_text(written)}));
    }
    throw Failure(
        lp::sentence("the model has no {name} of {}, as {name} is", {row.op, ran, row.name}));
  }

  static std::string shapes_text(const lp::VariantData& variant) {
    return lp::written([&variant](auto& sink) { lp::put_inputs(sink, variant); }) + " -> " +
           shape_text(variant.output);
  }

  // ONNX Runtime runs only one of two nodes that are the same. Null if it ran neither.
  Layer* twin_that_ran(const Layer& layer) {
    for (Layer& other : layers_) {
      if (other.is_taken && other.node->op == layer.node->op &&
          other.node->inputs == layer.node->inputs)
        return &other;
    }
    return nullptr;
  }

  // A fused attention stands for several products, which cannot be told from its name.
  void require_all_products() {
    bool has_fused_attention = false;
    for (const Row& row : rows_) {
      if (row.layer != nullptr || family_of(row.op).empty()) continue;
      if (!is_any_of(row.op, "*Attention")) refuse(row);
      has_fused_attention = true;
    }
    for (const Layer& layer : layers_) {
      if (!layer.node->has_products() || !layer.is_in_main_graph || layer.is_taken) continue;
      if (Layer* twin = twin_that_ran(layer)) {
        twin->counts.cost.params += layer.counts.cost.params;
      } else if (!has_fused_attention) {
        throw Failure(lp::sentence("the profile lacks the model's {name}", {layer.node->name}));
      }
    }
  }

  // A bias or a norm that has no row was fused into the layer before it.
  void fold_fused_layers() {
    for (Layer& layer : layers_) {
      if (layer.is_taken || layer.node->has_products() || layer.counts.cost.params == 0 ||
          !layer.node->subgraphs.empty())
        continue;
      const std::vector<Layer*> upstream = upstream_of(&layer);
      const auto host = std::find_if(upstream.begin(), upstream.end(),
                                     [](const Layer* one) { return one->is_taken; });
      if (host != upstream.end()) (*host)->counts.cost.params += layer.counts.cost.params;
    }
  }

  void apply(const Row& row, std::map<std::string, int>& uses) const {
    std::string name = row.name;
    if (row.layer != nullptr && !row.layer->node->module.empty()) {
      name = row.layer->node->module + '/' + row.layer->node->op;
      if (const int use = ++uses[name]; use > 1) name += " (" + std::to_string(use) + ')';
    }
    for (lp::TrackData& track : profile_.tracks) {
      for (lp::PathData& path : track.paths) {
        if (track.kind != lp::TrackKind::thread && path.name == row.name) path.name = name;
      }
    }
    // The rest only move data or are pointwise, as every product has been found.
    const bool has_no_products =
        family_of(row.op).empty() && !is_any_of(row.op, "If|Loop|Scan") && !is_of_unknown_op(row);
    for (lp::PathData* path : row.paths) {
      path->name = name;
      for (lp::VariantData& variant : path->variants) {
        if (row.layer != nullptr && has_shapes_of(variant, row, *row.layer)) {
          describe(variant, *row.layer->node, row.layer->counts, model_);
        } else if (has_no_products) {
          variant.total_cost.macs = 0;
          variant.total_cost.params = row.layer == nullptr ? 0 : row.layer->counts.cost.params;
        }
      }
    }
  }

  bool is_of_unknown_op(const Row& row) const {
    const Layer* layer = named_in(row.name);
    return layer != nullptr && layer->node->operation == Operation::unknown;
  }

  lp::ProfileData& profile_;
  const Model& model_;
  std::deque<Layer> layers_;
  std::deque<Row> rows_;                       // in the order that they first ran
  std::map<std::string, Layer*> names_;        // of nodes, and of their outputs
  std::map<std::uint32_t, Layer*> producers_;  // by tensor
};

}  // namespace

void join_by_name(lp::ProfileData& profile, const CountedModel& counted) {
  if (profile.producer != "ONNX Runtime")
    throw Failure("an ONNX file goes with a profile that ONNX Runtime wrote");
  NameJoiner(profile, counted).join();
  profile.counts_padding = false;
}

}  // namespace cli
