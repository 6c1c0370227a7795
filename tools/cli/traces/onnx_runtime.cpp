// The file that ONNX Runtime writes with enable_profiling.
#include <layerprof/base/sentence.hpp>

#include "patterns.hpp"
#include "traces/assemble.hpp"
#include "traces/onnx_runtime_costs.hpp"

namespace cli::onnx_runtime {
namespace {

std::uint64_t link_to(const std::string& node) {
  return lp::hash_of(lp::text_of(node)) | std::uint64_t{1} << 63;
}

Meaning node_in(const EventKind& kind) {
  if (lp::mentions(kind.name, "*_fence_before|*_fence_after")) return {Role::redundant};
  const Json arguments = kind.arguments();
  Meaning meaning{Role::op, kind.name.substr(0, kind.name.rfind("_kernel_time"))};
  meaning.link = link_to(kind.name);
  lp::VariantData& details = meaning.details;
  details.op = text_in(member_of(arguments, "op_name"));
  const std::string provider = text_in(member_of(arguments, "provider"));
  details.kernel = provider.substr(0, provider.rfind("ExecutionProvider"));
  describe_node(arguments, details);
  return meaning;
}

Meaning kernel_in(const EventKind& kind) {
  const Json arguments = kind.arguments();
  Meaning meaning = work_named(kind.name, 0, text_in(member_of(arguments, "stream")));
  for (const std::string what : {"grid_", "block_"}) {
    const auto size = [&](char axis) { return member_of(arguments, (what + axis).c_str()); };
    const layerprof::Shape shape = shape_in({size('x'), size('y'), size('z')});
    if (shape.elements().value() != 0) add_input(meaning.details, shape);
  }
  return meaning;
}

Meaning meaning_of(const EventKind& kind) {
  if (kind.category == "Node") return node_in(kind);
  if (kind.category == "Kernel") return kernel_in(kind);
  Meaning meaning{kind.name == "model_run" ? Role::step : Role::scope, kind.name};
  meaning.takes_workers = true;
  meaning.link = link_to(kind.name);
  return meaning;
}

bool is_start_up(const EventKind& kind) {
  return kind.category == "Session" &&
         lp::mentions(kind.name, "model_loading*|session_initialization*");
}

// Work names the call that launched it, or in older versions follows its node in the file. The
// copies of a run's inputs and outputs do neither, and belong to the run that they are in.
void link_work(Trace& trace) {
  std::vector<std::uint64_t> parents;  // by kind
  std::vector<bool> is_outermost;
  for (const EventKind& kind : trace.kinds) {
    const std::string parent =
        kind.category == "Kernel" ? text_in(member_of(kind.arguments(), "parent_name")) : "";
    parents.push_back(parent.empty() ? 0 : link_to(parent));
    is_outermost.push_back(kind.name == "model_run" || is_start_up(kind));
  }
  const bool names_parents =
      std::any_of(parents.begin(), parents.end(), [](std::uint64_t link) { return link != 0; });
  std::map<std::int64_t, const TraceEvent*, std::greater<>> outermost;  // by when they began
  for (const TraceEvent& event : trace.events) {
    if (is_outermost[event.kind]) outermost[event.begin_ns] = &event;
  }

  const EventKind* node = nullptr;
  for (TraceEvent& event : trace.events) {
    const EventKind& kind = trace.kinds[event.kind];
    if (kind.category != "Kernel") node = kind.category == "Node" ? &kind : nullptr;
    event.link = parents[event.kind];
    if (kind.category != "Kernel" || event.link != 0) continue;
    const auto around = outermost.lower_bound(event.begin_ns);
    if (node != nullptr && !names_parents) {
      event.link = link_to(node->name);
    } else if (around != outermost.end() && event.begin_ns <= around->second->end_ns()) {
      event.link = link_to(trace.kinds[around->second->kind].name);
    }
  }
}

// A run is written after its nodes, so a profile that stops early has nodes with no run. Returns
// whether it left any out, with their kernels.
bool drop_unfinished_runs(Trace& trace) {
  std::map<std::uint32_t, std::int64_t> ends_ns;  // of each thread's last run
  std::int64_t last_ns = INT64_MIN;
  for (const TraceEvent& event : trace.events) {
    const EventKind& kind = trace.kinds[event.kind];
    if (kind.name != "model_run") continue;
    std::int64_t& end_ns = ends_ns.try_emplace(kind.lane, INT64_MIN).first->second;
    end_ns = std::max(end_ns, event.end_ns());
    last_ns = std::max(last_ns, end_ns);
  }
  const auto is_late = [&](const TraceEvent& event) {
    const auto own = ends_ns.find(trace.kinds[event.kind].lane);
    return event.begin_ns > (own == ends_ns.end() ? last_ns : own->second);
  };
  const auto is_late_node = [&](const TraceEvent& event) {
    return trace.kinds[event.kind].category == "Node" && is_late(event);
  };
  std::deque<TraceEvent>& events = trace.events;
  if (ends_ns.empty() || std::none_of(events.begin(), events.end(), is_late_node)) return false;
  events.erase(std::remove_if(events.begin(), events.end(), is_late), events.end());
  return true;
}

// For the CPU's vectors it pads a convolution's channels to whole blocks, and shows only those.
bool has_padded_channels(const Trace& trace) {
  return std::any_of(trace.kinds.begin(), trace.kinds.end(), [](const EventKind& kind) {
    return is_any_of(kind.name, "*_nchwc*_kernel_time") &&
           member_of(kind.arguments(), "op_name") == "Conv";
  });
}

bool recognizes(const Trace& trace) {
  return std::any_of(trace.kinds.begin(), trace.kinds.end(), [](const EventKind& kind) {
    if (kind.category == "Node") return kind.arguments().contains("op_name");
    return kind.category == "Session" && lp::mentions(kind.name, "model_*|session_initialization*");
  });
}

// What its profiler does for a node is timed with the run, and outside the node.
std::string remark_on_own_cost(const Trace& trace) {
  constexpr double most_cost_ns = 50'000;  // for a node; a longer gap is a wait
  double runs_ns = 0;
  double nodes_ns = 0;
  double nodes = 0;
  for (const TraceEvent& event : trace.events) {
    const EventKind& kind = trace.kinds[event.kind];
    if (kind.category == "Kernel") return {};
    if (kind.name == "model_run") runs_ns += static_cast<double>(event.duration_ns);
    if (kind.category != "Node") continue;
    nodes_ns += static_cast<double>(event.duration_ns);
    ++nodes;
  }
  const double gaps_ns = runs_ns - nodes_ns;
  if (gaps_ns <= runs_ns / 4 || gaps_ns >= most_cost_ns * nodes) return {};
  return lp::sentence(
      "ONNX Runtime's profiler swamps these nodes: {percent} of a run is between them, {time} for "
      "each. Take the run's time with profiling off.",
      {gaps_ns / runs_ns, gaps_ns / nodes});
}

Loaded read(Trace& trace, const ReadOptions& options) {
  const auto start_up = static_cast<std::uint32_t>(trace.lanes.size());
  trace.lanes.push_back({"", "", "start-up", true});
  for (EventKind& kind : trace.kinds) {
    if (kind.category == "Node") trace.lanes[kind.lane].is_worker = true;
    if (is_start_up(kind)) kind.lane = start_up;
  }
  const bool has_unfinished_run = drop_unfinished_runs(trace);
  link_work(trace);
  constexpr std::uint64_t most_events = 1'000'000;
  std::uint64_t events = 0;
  for (const EventKind& kind : trace.kinds) events += kind.category == "Kernel" ? 0 : kind.count;
  const std::string remark = remark_on_own_cost(trace);

  Loaded loaded = assemble(trace, meaning_of, options);
  if (events == most_events)
    loaded.warnings.emplace_back(
        "ONNX Runtime stopped recording at its limit of a million events, so later runs are "
        "missing");
  if (has_unfinished_run) loaded.warnings.emplace_back("left out a run that it has only part of");
  data_of(loaded.profile).counts_padding = has_padded_channels(trace);
  if (!remark.empty()) data_of(loaded.profile).remarks.push_back(remark);
  return loaded;
}

}  // namespace
}  // namespace cli::onnx_runtime

cli::Reader cli::onnx_runtime_reader() {
  return {"ONNX Runtime",
          {{"op_name"},
           {"provider"},
           {"input_type_shape"},
           {"output_type_shape"},
           {"parent_name"},
           {"stream"},
           {"grid_x"},
           {"grid_y"},
           {"grid_z"},
           {"block_x"},
           {"block_y"},
           {"block_z"}},
          onnx_runtime::recognizes,
          onnx_runtime::read};
}
