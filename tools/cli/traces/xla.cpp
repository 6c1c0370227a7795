// The Chrome trace of XLA's profiler, which JAX and TensorFlow 2 write. A device is a process. Its
// work is on lines named "Stream #N", which its other lines repeat by op, by module and by step. A
// TPU has no streams, and its line of ops is the work.
#include <set>

#include "patterns.hpp"
#include "traces/assemble.hpp"

namespace cli::xla {
namespace {

// "train 3" is a step of train.
std::string without_number(const std::string& name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  const bool has_number =
      last != std::string::npos && last != 0 && last + 1 < name.size() && name[last] == ' ';
  return has_number ? name.substr(0, last) : name;
}

// An instruction's name is unique only in its module.
std::string in_module(const std::string& name, const std::string& module) {
  return module.empty() ? name : name + " (" + module + ')';
}

// XLA names an instruction. TensorFlow names a node and its type, as "dense/MatMul:MatMul#id=3#".
Meaning::Owner operator_in(const Json& arguments) {
  const std::string instruction = text_in(member_of(arguments, "hlo_op"));
  if (!instruction.empty())
    return {in_module(instruction, text_in(member_of(arguments, "hlo_module"))),
            instruction.substr(0, instruction.find('.'))};
  for (const char* key : {"annotation", "tf_op", "long_name"}) {
    std::string label = text_in(member_of(arguments, key));
    label.resize(std::min(label.find('#'), label.size()));
    const std::size_t colon = label.find(':');
    const bool is_node =
        colon != std::string::npos && colon + 1 < label.size() && label[colon + 1] != ':';
    if (is_node)
      return {label.substr(0, colon),
              label.substr(colon + 1, label.find(':', colon + 1) - colon - 1)};
  }
  return {};
}

// The value in "regs:38 grid:160,1,1 block:1024,1,1".
std::string detail_in(const std::string& details, const std::string& key) {
  const std::size_t found = (' ' + details).find(' ' + key + ':');
  if (found == std::string::npos) return {};
  const std::size_t start = found + key.size() + 1;
  return details.substr(start, details.find_first_of(" \n", start) - start);
}

Meaning work_in(const EventKind& kind, const std::string& device, const std::string& line) {
  const Json arguments = kind.arguments();
  const std::size_t number = device.find(':', device.find(':') + 1) + 1;  // in "/device:GPU:0"
  const std::size_t stream = line.find('#') + 1;
  Meaning meaning = work_named(kind.name, std::strtoull(&device[number], nullptr, 10),
                               line.substr(stream, line.find('(') - stream));
  meaning.owner = operator_in(arguments);
  // A kernel that XLA generates has its instruction's name, with _ for a dot.
  std::string generated = text_in(member_of(arguments, "hlo_op"));
  std::replace(generated.begin(), generated.end(), '.', '_');
  if (kind.name == generated)
    meaning.name = in_module(kind.name, text_in(member_of(arguments, "hlo_module")));
  const std::string category = text_in(member_of(arguments, "hlo_category"));
  if (!category.empty()) meaning.owner = {category, category};

  for (const char* key : {"grid", "block"}) {
    const std::string sizes = detail_in(text_in(member_of(arguments, "kernel_details")), key);
    if (!sizes.empty()) add_input(meaning.details, shape_spelled(lp::text_of(sizes), ','));
  }
  const std::string copied = detail_in(text_in(member_of(arguments, "memcpy_details")), "size");
  meaning.details.call_cost.bytes =
      lp::whole_number(lp::text_of(copied)) + count_in(member_of(arguments, "bytes_accessed"));
  meaning.details.call_cost.other_ops = count_in(member_of(arguments, "model_flops"));
  return meaning;
}

Meaning host_call_in(const EventKind& kind, bool has_link) {
  // The thread pool's marks, and those for the end of an op, take no time.
  if (lp::mentions(kind.name, "ThreadpoolListener::*|end: *")) return {Role::redundant};
  const Json arguments = kind.arguments();
  if (arguments.contains("step_num") || arguments.contains("step_name"))
    return {Role::step, without_number(kind.name)};
  if (kind.name[0] == '$') return {Role::frame, kind.name.substr(1)};
  // CUDA's launches have the names of their kernels.
  if (has_link && lp::mentions(kind.name, "GraphLaunch")) return {Role::graph_launch, kind.name};
  const bool is_api_call =
      lp::mentions(kind.name, "cu?*|hip?*") && kind.name.find_first_of("_:(") == std::string::npos;
  if (has_link) return {Role::launch, is_api_call ? kind.name : "(launch)"};

  const Meaning::Owner named = operator_in(arguments);
  Meaning meaning{named.op.empty() ? Role::scope : Role::op,
                  named.op.empty() ? kind.name : named.name};
  meaning.details.op = named.op;
  return meaning;
}

// On a line of ops, a loop or a call lies around the ops that it runs, and would count them twice.
void drop_enclosing_ops(Trace& trace, const std::vector<bool>& is_line_of_ops) {
  std::vector<TraceEvent*> ops;
  for (TraceEvent& event : trace.events) {
    if (is_line_of_ops[trace.kinds[event.kind].lane] && trace.has_duration(event))
      ops.push_back(&event);
  }
  const auto order = [&trace](const TraceEvent* op) {
    return std::tuple(trace.kinds[op->kind].lane, op->begin_ns, -op->duration_ns);
  };
  std::sort(ops.begin(), ops.end(),
            [&](const TraceEvent* a, const TraceEvent* b) { return order(a) < order(b); });
  for (std::size_t i = 0; i + 1 < ops.size(); ++i) {
    const bool is_same_line = trace.kinds[ops[i]->kind].lane == trace.kinds[ops[i + 1]->kind].lane;
    if (is_same_line && ops[i + 1]->duration_ns > 0 && ops[i + 1]->end_ns() <= ops[i]->end_ns())
      ops[i]->kind = lp::none;
  }
  trace.events.erase(std::remove_if(trace.events.begin(), trace.events.end(),
                                    [](const TraceEvent& event) { return event.kind == lp::none; }),
                     trace.events.end());
}

// On a line of ops, only the device's line of modules tells which module an op is in.
void name_ops_by_module(Trace& trace, const std::vector<bool>& is_line_of_ops) {
  // By device, and then by when they began, latest first.
  std::map<std::string, std::map<std::int64_t, const TraceEvent*, std::greater<>>> modules;
  for (const TraceEvent& event : trace.events) {
    const TraceLane& lane = trace.lanes[trace.kinds[event.kind].lane];
    if (lane.name == "XLA Modules") modules[lane.process][event.begin_ns] = &event;
  }
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> kinds;  // by op and module
  for (TraceEvent& event : trace.events) {
    const std::uint32_t lane = trace.kinds[event.kind].lane;
    if (!is_line_of_ops[lane]) continue;
    const auto& runs = modules[trace.lanes[lane].process];
    const auto run = runs.lower_bound(event.begin_ns);
    if (run == runs.end() || run->second->end_ns() < event.begin_ns) continue;
    const auto [known, is_new] = kinds.try_emplace({event.kind, run->second->kind},
                                                   static_cast<std::uint32_t>(trace.kinds.size()));
    if (is_new) {
      const std::string module = trace.kinds[run->second->kind].name;  // "jit_step(1234)"
      EventKind op = trace.kinds[event.kind];
      op.name = in_module(op.name, module.substr(0, module.rfind('(')));
      op.count = 0;
      trace.kinds.push_back(std::move(op));
    }
    event.kind = known->second;
  }
}

// The profiler's own start and stop are in its trace, with the frames in them, the thin ones around
// them, and those of a `with` block.
void drop_profilers_frames(Trace& trace) {
  std::vector<bool> is_profilers;
  std::vector<bool> is_with;
  for (const EventKind& kind : trace.kinds) {
    is_profilers.push_back(is_any_of(
        kind.name, "$profiler.py:* start_trace|$profiler.py:* stop_trace|$profiler.py:* trace"));
    is_with.push_back(is_any_of(kind.name, "$contextlib.py:* __enter__|$contextlib.py:* __exit__"));
  }
  std::vector<TraceEvent> own;
  std::copy_if(trace.events.begin(), trace.events.end(), std::back_inserter(own),
               [&](const TraceEvent& event) { return is_profilers[event.kind]; });
  const auto is_part_of = [&](const TraceEvent& event, const TraceEvent& call) {
    if (trace.kinds[event.kind].lane != trace.kinds[call.kind].lane || !trace.has_duration(event))
      return false;
    const std::int64_t shared_ns =
        std::min(event.end_ns(), call.end_ns()) - std::max(event.begin_ns, call.begin_ns);
    return shared_ns >= event.duration_ns - event.duration_ns / 1000 ||
           (is_with[event.kind] && shared_ns > 0);
  };
  const auto is_dropped = [&](const TraceEvent& event) {
    return std::any_of(own.begin(), own.end(),
                       [&](const TraceEvent& call) { return is_part_of(event, call); });
  };
  trace.events.erase(std::remove_if(trace.events.begin(), trace.events.end(), is_dropped),
                     trace.events.end());
}

bool is_device(const std::string& process) {
  return lp::mentions(process, "*/device:?PU:*") && !lp::mentions(process, ":CPU:");
}
bool is_stream(const TraceLane& lane) { return lane.name.rfind("Stream #", 0) == 0; }

Loaded read(Trace& trace, const ReadOptions& options) {
  std::set<std::string> have_streams;
  for (const TraceLane& lane : trace.lanes) {
    if (is_stream(lane)) have_streams.insert(lane.process);
  }
  std::vector<bool> is_line_of_ops;
  is_line_of_ops.reserve(trace.lanes.size());
  for (const TraceLane& lane : trace.lanes)
    is_line_of_ops.push_back(lane.name == "XLA Ops" && have_streams.count(lane.process) == 0);
  drop_enclosing_ops(trace, is_line_of_ops);
  name_ops_by_module(trace, is_line_of_ops);
  drop_profilers_frames(trace);
  std::vector<bool> has_link(trace.kinds.size());
  for (const TraceEvent& event : trace.events) has_link[event.kind] = event.link != 0;

  const auto meaning_of = [&](const EventKind& kind) -> Meaning {
    TraceLane& lane = trace.lanes[kind.lane];
    const std::string& process = trace.process_name(kind);
    if (is_device(process))
      return is_stream(lane) || is_line_of_ops[kind.lane] ? work_in(kind, process, lane.name)
                                                          : Meaning{Role::redundant};
    if (lp::mentions(process, "/device:") && !lp::mentions(process, ":CPU:"))
      return {Role::unknown};
    Meaning meaning =
        host_call_in(kind, has_link[static_cast<std::size_t>(&kind - trace.kinds.data())]);
    lane.is_worker |= meaning.role == Role::op || meaning.role == Role::launch ||
                      meaning.role == Role::graph_launch;
    return meaning;
  };
  trace.program.clear();
  Loaded loaded = assemble(trace, meaning_of, options);
  const bool has_tpus =
      std::any_of(trace.process_names.begin(), trace.process_names.end(),
                  [](const auto& process) { return lp::mentions(process.second, "/device:TPU:"); });
  if (has_tpus)
    data_of(loaded.profile)
        .remarks.push_back("What is called a GPU here is a TPU, and its kernels are XLA's ops.");
  return loaded;
}

bool recognizes(const Trace& trace) {
  return std::any_of(
      trace.process_names.begin(), trace.process_names.end(), [](const auto& process) {
        return lp::mentions(process.second, "/host:CPU") || is_device(process.second);
      });
}

}  // namespace
}  // namespace cli::xla

cli::Reader cli::xla_reader() {
  return {"XLA",
          {{"hlo_op"},
           {"hlo_module"},
           {"hlo_category"},
           {"annotation"},
           {"tf_op"},
           {"long_name"},
           {"kernel_details"},
           {"memcpy_details"},
           {"bytes_accessed"},
           {"model_flops"},
           {"step_num"},
           {"step_name"},
           {"correlation_id", Use::link}},
          xla::recognizes,
          xla::read};
}
