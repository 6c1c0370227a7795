#include "model/join.hpp"

#include <layerprof/base/sentence.hpp>

namespace cli {
namespace {

// Empty if these numbered rows are the graph's nodes.
std::string first_difference(const std::vector<lp::PathData*>& rows, const Graph& graph,
                             bool may_lack_rows) {
  std::vector<bool> has_row(graph.nodes.size());
  for (const lp::PathData* row : rows) {
    const auto position = static_cast<std::size_t>(row->index);
    if (position >= graph.nodes.size())
      return lp::sentence("the profile has {name}[{}], and the model only {# operator}",
                          {row->name, position, graph.nodes.size()});
    if (row->name != graph.nodes[position].op)
      return lp::sentence("operator {} is {name} in the profile and {name} in the model",
                          {position, row->name, graph.nodes[position].op});
    has_row[position] = true;
  }
  for (std::size_t i = 0; i < has_row.size() && !may_lack_rows; ++i) {
    if (!has_row[i])
      return lp::sentence("the profile lacks the model's {name}", {graph.nodes[i].name});
  }
  return {};
}

void describe_operator(lp::PathData& row, const CountedModel& counted) {
  const auto position = static_cast<std::size_t>(row.index);
  const Node& node = counted.model.graphs[0].nodes[position];
  const ModelCounts& counts = counted.of_nodes[0][position];
  row.op = node.op;
  for (lp::VariantData& variant : row.variants) {
    variant.op = node.op;
    variant.attributes = node.module;
    // The file cannot tell which branch ran, or how many turns.
    if (counts.problem.empty() || node.subgraphs.empty())
      describe(variant, node, counts, counted.model);
  }
}

}  // namespace

void describe(lp::VariantData& variant, const Node& node, const ModelCounts& counts,
              const Model& model) {
  // What the profile has counted stands where the file cannot tell.
  variant.total_cost = lp::declared_or(counts.cost * variant.times.calls, variant.total_cost);
  variant.total_cost.params = counts.cost.params;
  if (!variant.is_merged) variant.call_cost = lp::declared_or(counts.cost, variant.call_cost);
  if (variant.total_cost.macs.has_value()) {
    variant.problem.clear();
  } else {
    variant.problem = counts.problem;
  }
  variant.arithmetic = counts.arithmetic;
  variant.output = shape_at(node.outputs, 0, model);
  variant.input_count = 0;
  for (const std::uint32_t input : node.inputs) {
    if (input != lp::none && variant.input_count < lp::max_shown_inputs &&
        model.tensors[input].shape.has_value())
      variant.inputs[variant.input_count++] = model.tensors[input].shape;
  }
}

// Firmware can run several models, so any row whose numbered children fit is a run of this one.
void join_by_position(lp::ProfileData& profile, const CountedModel& counted) {
  const Graph& graph = counted.model.graphs[0];
  std::string difference;
  bool has_fit = false;
  for (lp::TrackData& track : profile.tracks) {
    std::map<std::uint32_t, std::vector<lp::PathData*>> children;
    bool may_lack_rows = false;
    for (lp::PathData& path : track.paths) {
      if (path.index != lp::no_index) children[path.parent].push_back(&path);
      may_lack_rows |= path.kind == lp::PathKind::other || path.is_open;
    }
    for (const auto& [parent, rows] : children) {
      const std::string found = first_difference(rows, graph, may_lack_rows);
      if (difference.empty()) difference = found;
      if (!found.empty()) continue;
      has_fit = true;
      for (lp::PathData* row : rows) describe_operator(*row, counted);
    }
  }
  if (!has_fit)
    throw Failure(difference.empty()
                      ? "the profile has no numbered operators, as TFLite Micro's adapter records"
                      : difference);
}

void join(lp::ProfileData& profile, const CountedModel& counted) {
  try {
    counted.model.format == Model::Format::onnx ? join_by_name(profile, counted)
                                                : join_by_position(profile, counted);
  } catch (const Failure& failure) {
    throw Failure(std::string("the model does not fit the profile: ") + failure.what());
  }
  for (const std::string& remark : counted.model.remarks)
    profile.remarks.push_back(lp::printable(remark));
}

}  // namespace cli
