#include "model/summary.hpp"

#include <layerprof/output/report/report.hpp>
#include <layerprof/output/session/session_run.hpp>

#include <algorithm>
#include <set>

namespace cli {
namespace {

using layerprof::Row;
using Rows = std::vector<lp::TableRow>;

class SummaryRows {
 public:
  SummaryRows(const CountedModel& counted, bool is_nested)
      : counted_(counted), is_nested_(is_nested) {
    add_graph(0, {}, 0);
  }

  Rows take() { return std::move(rows_); }

 private:
  // Only an ONNX file names its modules. TFLite's layers go by position, as in a profile.
  std::string module_of(const Node& node) const {
    return counted_.model.format == Model::Format::onnx ? node.module : "";
  }

  // The module's path up to the end of the part that begins there. A number stays with its list.
  static std::string prefix_of(const std::string& module, std::size_t start) {
    if (start >= module.size()) return {};
    std::size_t end = module.find('.', start);
    if (end < module.size() - 1 && std::isdigit(static_cast<unsigned char>(module[end + 1])) != 0)
      end = module.find('.', end + 1);
    return module.substr(0, end);
  }

  lp::TableRow& add_row(const std::string& name, const std::string& parent, std::size_t depth,
                        const ModelCounts& counts) {
    lp::TableRow& row = rows_.emplace_back();
    row.path = parent.empty() ? name : parent + '/' + name;
    row.name = is_nested_ ? name : row.path;
    row.depth = static_cast<decltype(row.depth)>(is_nested_ ? depth : 0);
    row.cost = counts.cost;
    row.lacks_params = counts.lacks_params;
    row.lacks_arithmetic = counts.lacks_arithmetic;
    if (counts.cost.macs <= counted_.total.cost.macs)
      row.whole.cost = counted_.total.cost;  // not in a dearer branch
    row.has_total = row.has_self = false;
    return row;
  }

  void add_graph(std::uint32_t graph, const std::string& parent, std::size_t depth) {
    add_nodes(graph, 0, counted_.model.graphs[graph].nodes.size(), 0, parent, depth);
  }

  // Neighbours in one module get a row together. `start` is how much of their paths is shown above.
  void add_nodes(std::uint32_t graph, std::size_t first, std::size_t end, std::size_t start,
                 const std::string& parent, std::size_t depth) {
    constexpr std::size_t most_depth = 64;
    const std::vector<Node>& nodes = counted_.model.graphs[graph].nodes;
    for (std::size_t next = first; first < end; first = next) {
      const std::string prefix = prefix_of(module_of(nodes[first]), start);
      ModelCounts sum = counted_.of_nodes[graph][next++];
      for (; is_nested_ && depth < most_depth && !prefix.empty() && next < end &&
             prefix_of(module_of(nodes[next]), start) == prefix;
           ++next)
        sum.add(counted_.of_nodes[graph][next]);
      if (next == first + 1) {
        add_node(nodes[first], sum, start, parent, depth);
        continue;
      }
      lp::TableRow& row = add_row(prefix.substr(start), parent, depth, sum);
      row.kind = Row::Kind::group;
      row.output = shape_at(nodes[next - 1].outputs, 0, counted_.model);
      add_nodes(graph, first, next, prefix.size() + 1, std::string(row.path), depth + 1);
    }
  }

  void add_node(const Node& node, const ModelCounts& counts, std::size_t start,
                const std::string& parent, std::size_t depth) {
    const std::string module = module_of(node);
    const std::string name = start < module.size() ? module.substr(start)
                             : module.empty()      ? node.name
                                                   : node.op;
    lp::TableRow& row = add_row(name, parent, depth, counts);
    const std::string path = row.path;
    row.op = node.op;
    row.type = lp::spelling_of(counts.arithmetic);
    row.attributes = module.empty() ? node.module : node.name;
    row.output = shape_at(node.outputs, 0, counted_.model);
    row.notes = counts.problem;
    for (const std::uint32_t input : node.inputs) {
      if (input == lp::none || counted_.model.tensors[input].is_constant) continue;
      row.inputs_text +=
          (row.inputs_text.empty() ? "" : ", ") + shape_text(counted_.model.tensors[input].shape);
    }
    if (!node.subgraphs.empty() && !is_nested_) rows_.pop_back();
    for (const std::uint32_t graph : node.subgraphs) {
      ModelCounts sum;
      for (const ModelCounts& part : counted_.of_nodes[graph]) sum.add(part);
      const std::string& title = counted_.model.graphs[graph].name;
      if (is_nested_) add_row(title, path, depth + 1, sum).kind = Row::Kind::group;
      add_graph(graph, lp::concat({path, '/', title}), depth + 2);
    }
  }

  const CountedModel& counted_;
  const bool is_nested_;
  Rows rows_;
};

Rows summed_by_op(const Rows& layers) {
  std::map<std::string, lp::TableRow> ops;
  for (const lp::TableRow& layer : layers) {
    lp::TableRow& row = ops[layer.op];
    row.name = row.path = layer.op;
    row.whole = layer.whole;
    row.has_total = row.has_self = false;
    row.cost += layer.cost;
    row.lacks_params |= layer.lacks_params;
    ++row.calls;
  }
  Rows rows;
  for (auto& [op, row] : ops) rows.push_back(std::move(row));
  return rows;
}

void sort_rows(Rows& rows, const lp::SortOrder& order) {
  const auto key_of = [&order](const lp::TableRow& row) {
    const lp::Cell cell = order.cell(row);
    return std::tuple(std::string(cell.text), cell.count.value(), cell.ratio);
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const lp::TableRow& a, const lp::TableRow& b) {
    return order.is_ascending ? key_of(a) < key_of(b) : key_of(b) < key_of(a);
  });
}

Rows shown_rows(const CountedModel& counted, const layerprof::TableOptions& options,
                lp::Notes& notes) {
  const bool is_by_op = options.view == layerprof::View::op;
  const bool is_ranked =
      !options.sort.empty() || options.top != 0 || options.view != layerprof::View::tree;
  Rows rows = SummaryRows(counted, !is_ranked && options.match.empty()).take();
  if (is_by_op) rows = summed_by_op(rows);
  if (is_ranked)
    sort_rows(rows,
              lp::parse_sort(lp::text_of(options.sort.empty() ? "macs" : options.sort.c_str())));

  const std::string pattern = options.match.empty() ? "*" : options.match;
  const auto is_hidden = [&](const lp::TableRow& row) {
    return (options.depth != 0 && row.depth >= options.depth) ||
           100 * lp::share_of(row.cost.macs.value(), row.whole.cost.macs.value()) <
               options.min_percent ||
           !(lp::mentions(row.name, pattern.c_str()) || lp::mentions(row.op, pattern.c_str()));
  };
  const std::size_t all_rows = rows.size();
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_hidden), rows.end());
  if (options.top != 0 && rows.size() > options.top) rows.resize(options.top);
  if (rows.size() < all_rows && options.depth == 0)
    lp::add_note(notes, "hidden_layers", "Not listed: {# row}.", {all_rows - rows.size()});
  return rows;
}

void note_totals(lp::Notes& notes, const CountedModel& counted) {
  const ModelCounts& total = counted.total;
  const auto at_least = [](bool lacks_part) { return lacks_part ? "at least " : ""; };
  lp::add_note(notes, "counts", "{}{# parameter}, {}{# MAC}.",
               {total.lacks_params ? "At least " : "", total.cost.params.value(),
                at_least(total.lacks_arithmetic), total.cost.macs.value()});
  lp::add_note(notes, "weight_bytes", "Weights: {}{# byte}.",
               {at_least(total.lacks_params), total.weight_bytes.value()});
  lp::add_note(notes, "peak_activations", "Peak activations: {}{# byte}.",
               {at_least(counted.lacks_shapes), counted.peak_bytes});
}

// Names the ops that lack a count, in a sentence for each reason.
std::vector<std::string> problems_in(const CountedModel& counted) {
  std::map<std::string, std::set<std::string>> ops;
  for (std::size_t graph = 0; graph < counted.of_nodes.size(); ++graph) {
    for (std::size_t i = 0; i < counted.of_nodes[graph].size(); ++i) {
      const std::string& problem = counted.of_nodes[graph][i].problem;
      if (!problem.empty()) ops[problem].insert(counted.model.graphs[graph].nodes[i].op);
    }
  }
  std::vector<std::string> sentences;
  sentences.reserve(counted.model.remarks.size() + ops.size());
  for (const std::string& remark : counted.model.remarks)
    sentences.push_back(lp::printable(remark));
  for (const auto& [problem, names] : ops) {
    std::string list;
    for (const std::string& name : names) list += (list.empty() ? "" : ", ") + lp::printable(name);
    sentences.push_back(lp::sentence("The count lacks {}: {}.", {list, problem}));
  }
  return sentences;
}

}  // namespace

lp::Report summary_of(const CountedModel& counted, layerprof::TableOptions& options) {
  using layerprof::View;
  if (options.view != View::tree && options.view != View::flat && options.view != View::op)
    throw Failure("a summary's views are tree, flat and op");
  lp::Report report;
  for (lp::TableRow& row : shown_rows(counted, options, report.notes))
    report.rows.push_back(std::move(row));
  if (!lp::replaces_defaults(options.columns)) {
    const char* first = options.view == View::op ? "calls,"
                        : options.format == layerprof::Format::csv
                            ? "path,depth,op,type,inputs,output,"
                            : "op,type,inputs,output,";
    options.columns = first + ("params,macs,macs_percent,bytes," + options.columns);
  }
  note_totals(report.headlines, counted);
  for (const std::string& problem : problems_in(counted))
    lp::add_note(report.notes, "remark", "{}", {problem});
  return report;
}

std::string summary_text(const CountedModel& counted, layerprof::TableOptions options) {
  lp::Report report = summary_of(counted, options);
  if (options.format == layerprof::Format::csv) {
    for (const std::string& problem : problems_in(counted)) lp::tell(problem);
    return lp::csv_table(report.rows, options);
  }
  if (report.rows.empty())
    report.notes.append(report.headlines);  // which only a table has above it
  return lp::laid_out(report, options);
}

}  // namespace cli
