// The traces of torch.profiler: Kineto's, old and new, for CUDA and ROCm, and those from before it.
#include <layerprof/base/sentence.hpp>

#include <set>

#include "traces/assemble.hpp"
#include "traces/gpus.hpp"
#include "traces/pytorch_costs.hpp"

namespace cli::pytorch {
namespace {

enum class Category { other, op, annotation, frame, api, kernel, copy, redundant, foreign };

Category category_of(const EventKind& kind, const Trace& trace) {
  // Kineto renamed its categories in 2022.
  static const std::map<std::string, Category> categories = {
      {"cpu_op", Category::op},
      {"Operator", Category::op},
      {"user_annotation", Category::annotation},
      {"python_function", Category::frame},
      {"cuda_runtime", Category::api},
      {"cuda_driver", Category::api},
      {"xpu_runtime", Category::api},
      {"xpu_driver", Category::api},
      {"Runtime", Category::api},
      {"kernel", Category::kernel},
      {"Kernel", Category::kernel},
      {"gpu_memcpy", Category::copy},
      {"Memcpy", Category::copy},
      {"gpu_memset", Category::copy},
      {"Memset", Category::copy},
      // Annotations and waits that are drawn again on the streams, and the profiler's own spans.
      {"gpu_user_annotation", Category::redundant},
      {"cuda_sync", Category::redundant},
      {"Trace", Category::redundant},
      {"overhead", Category::redundant}};
  const auto known = categories.find(kind.category);
  if (known != categories.end()) return known->second;
  const std::string& process = trace.lanes[kind.lane].process;
  if (kind.phase == 'X' && (process == "CPU functions" || process == "CUDA functions"))
    return Category::op;
  const bool is_arrow = kind.phase == 's' || kind.phase == 'f';
  const bool is_mark =
      kind.phase == 'i' && lp::mentions(kind.name, "Iteration Start*|Record Window End");
  return is_arrow || is_mark ? Category::redundant : Category::other;
}

// Kineto draws each device as a process, and other accelerators have categories of their own there.
// Such work is neither the host's, nor known to be kernels: some of it only waits.
std::vector<Category> categories_of(const Trace& trace) {
  std::vector<Category> categories;
  std::set<std::string> hosts;
  for (const EventKind& kind : trace.kinds) {
    const Category category = categories.emplace_back(category_of(kind, trace));
    if (category >= Category::op && category <= Category::api)
      hosts.insert(trace.lanes[kind.lane].process);
  }
  for (std::size_t i = 0; i < categories.size(); ++i) {
    const EventKind& kind = trace.kinds[i];
    const bool is_off_host = !hosts.empty() && hosts.count(trace.lanes[kind.lane].process) == 0;
    if (categories[i] == Category::other && kind.phase == 'X' && is_off_host)
      categories[i] = Category::foreign;
  }
  return categories;
}

void warn_of_foreign_work(const Trace& trace, const std::vector<Category>& categories,
                          std::vector<std::string>& warnings) {
  std::map<std::string, std::uint64_t> counts;
  for (std::size_t i = 0; i < categories.size(); ++i) {
    if (categories[i] == Category::foreign) counts[trace.kinds[i].category] += trace.kinds[i].count;
  }
  std::string list;
  for (const auto& [category, count] : counts)
    list += lp::sentence("{}{# event} of {name}", {list.empty() ? "" : ", ", count,
                                                   category.empty() ? "no category" : category});
  if (!list.empty()) warnings.push_back("left out a device's work, as not understood: " + list);
}

// "nn.Module: Linear_22" has an index, so that a model's blocks fold. Addresses differ from run to
// run, so "<built-in method view of Tensor object at 0x7f00>" loses its own.
Meaning frame_named(const std::string& name) {
  Meaning meaning{Role::frame, name};
  const std::size_t address = name.rfind(" at 0x");
  if (address != std::string::npos && name.back() == '>')
    meaning.name = name.substr(0, address) + '>';
  if (name.rfind("nn.Module: ", 0) != 0) return meaning;
  meaning.role = Role::scope;
  const std::size_t mark = name.rfind('_');
  const layerprof::Count index = lp::whole_number(lp::text_of(name.substr(mark + 1)));
  if (!index.has_value() || index.value() > INT32_MAX) return meaning;
  meaning.name = name.substr(0, mark);
  meaning.index = static_cast<std::int64_t>(index.value());
  return meaning;
}

Meaning work_in(const EventKind& kind, const TraceLane& lane) {
  const Json arguments = kind.arguments();
  const layerprof::Count device = count_in(member_of(arguments, "device"));
  const std::string stream = text_in(member_of(arguments, "stream"));
  Meaning meaning = work_named(
      kind.name,
      (device.has_value() ? device : lp::whole_number(lp::text_of(lane.process))).value(),
      stream.empty() ? lane.thread : stream);
  meaning.details.call_cost.bytes = count_in(member_of(arguments, "bytes"));
  for (const char* key : {"grid", "block"}) {
    if (arguments.contains(key)) add_input(meaning.details, shape_in(arguments[key]));
  }
  return meaning;
}

bool is_allocation(const EventKind& kind) { return kind.phase == 'i' && kind.name == "[memory]"; }

std::string pool_of(const EventKind& kind) {
  const Json arguments = kind.arguments();
  const bool is_host = count_in(member_of(arguments, "Device Type")).value() == 0;
  return is_host ? "host" : "GPU " + text_in(member_of(arguments, "Device Id"));
}

Meaning meaning_of(const EventKind& kind, Category category, const Trace& trace) {
  if (is_allocation(kind)) return {Role::allocation, pool_of(kind)};
  Meaning meaning{kind.is_async() ? Role::async : Role::scope, kind.name};
  switch (category) {
    case Category::foreign:
    case Category::redundant: return {Role::redundant};
    case Category::kernel:
    case Category::copy: return work_in(kind, trace.lanes[kind.lane]);
    case Category::api: return launch_named(kind.name);
    case Category::frame: meaning = frame_named(kind.name); break;
    case Category::op:
      meaning.role = Role::op;
      meaning.details.op = kind.name;
      describe_operator(kind.name, kind.arguments(), meaning.details);
      break;
    default: break;
  }
  if (kind.name.rfind("ProfilerStep#", 0) == 0) meaning = {Role::step, "ProfilerStep"};
  meaning.takes_workers = meaning.role != Role::op;
  return meaning;
}

// A thread that ran nothing but Python, beside one that ran operators, is a watchdog or the like.
void classify_lanes(Trace& trace, const std::vector<Category>& categories) {
  std::vector<bool> has_frames(trace.lanes.size());
  std::vector<bool> has_more(trace.lanes.size());
  for (std::size_t i = 0; i < trace.kinds.size(); ++i) {
    const EventKind& kind = trace.kinds[i];
    if (kind.phase != 'X' || categories[i] == Category::redundant) continue;
    (categories[i] == Category::frame ? has_frames : has_more)[kind.lane] = true;
    TraceLane& lane = trace.lanes[kind.lane];
    lane.is_stream = lane.process == "CUDA functions";
    lane.is_worker |= categories[i] == Category::op && is_backward_operator(kind.name);
  }
  const bool has_any_more = std::count(has_more.begin(), has_more.end(), true) != 0;
  for (std::size_t i = 0; i < trace.lanes.size(); ++i)
    trace.lanes[i].is_aside = has_any_more && has_frames[i] && !has_more[i];
}

// Work whose launch is missing, or is on a thread with no operators, as when Kineto gave one thread
// two ids, is linked by its operator's external id in place of its correlation id.
void link_by_external_ids(Trace& trace, const std::vector<Category>& categories) {
  const auto is_host_call = [&](std::uint32_t kind) {
    return categories[kind] == Category::op || categories[kind] == Category::annotation;
  };
  std::vector<bool> has_calls(trace.lanes.size());
  for (std::uint32_t kind = 0; kind < trace.kinds.size(); ++kind) {
    if (is_host_call(kind) || categories[kind] == Category::frame)
      has_calls[trace.kinds[kind].lane] = true;
  }
  std::vector<std::uint64_t> launched;
  for (const TraceEvent& event : trace.events) {
    if (categories[event.kind] == Category::api && has_calls[trace.kinds[event.kind].lane])
      launched.push_back(event.link);
  }
  std::sort(launched.begin(), launched.end());
  // In some versions, the external id of device work only repeats its correlation id.
  const auto needs_link = [&](const TraceEvent& event) {
    const bool is_work =
        categories[event.kind] == Category::kernel || categories[event.kind] == Category::copy;
    return is_work && event.second_link != 0 && event.second_link != event.link &&
           !std::binary_search(launched.begin(), launched.end(), event.link);
  };
  std::unordered_map<std::uint32_t, bool> is_found;
  for (const TraceEvent& event : trace.events) {
    if (needs_link(event)) is_found[event.second_link] = false;
  }
  if (is_found.empty()) return;

  constexpr std::uint64_t external_bit = std::uint64_t{1} << 63;
  for (TraceEvent& event : trace.events) {
    if (!is_host_call(event.kind) || is_found.count(event.second_link) == 0) continue;
    is_found[event.second_link] = true;
    event.link = external_bit | event.second_link;
  }
  for (TraceEvent& event : trace.events) {
    if (needs_link(event) && is_found[event.second_link])
      event.link = external_bit | event.second_link;
  }
}

// Kineto drops work when its buffers are full, and has none for launches that a graph captures.
std::uint64_t launches_without_work(const Trace& trace, const std::vector<Meaning>& meanings) {
  std::vector<std::uint64_t> links;
  for (const TraceEvent& event : trace.events) {
    if (meanings[event.kind].role == Role::work) links.push_back(event.link);
  }
  std::sort(links.begin(), links.end());
  const auto lacks_work = [&](const TraceEvent& event) {
    return meanings[event.kind].launches_kernels &&
           !std::binary_search(links.begin(), links.end(), event.link);
  };
  return static_cast<std::uint64_t>(
      std::count_if(trace.events.begin(), trace.events.end(), lacks_work));
}

// Before version 1.10, a memory event lacks its pool's total. Returns whether it added them up.
bool add_up_allocations(Trace& trace) {
  std::vector<TraceEvent*> allocations;
  for (TraceEvent& event : trace.events) {
    if (trace.has_duration(event) || !is_allocation(trace.kinds[event.kind])) continue;
    if (event.link != 0) return false;
    allocations.push_back(&event);
  }
  std::stable_sort(
      allocations.begin(), allocations.end(),
      [](const TraceEvent* a, const TraceEvent* b) { return a->begin_ns < b->begin_ns; });
  std::map<std::string, double> totals;
  std::map<std::uint32_t, double*> totals_by_kind;
  for (TraceEvent* event : allocations) {
    double*& total = totals_by_kind[event->kind];
    if (total == nullptr) total = &totals[pool_of(trace.kinds[event->kind])];
    *total = std::min(1e18, std::max(0.0, *total + lp::bit_cast<double>(event->duration_ns)));
    event->link = lp::rounded(*total);
  }
  return !allocations.empty();
}

void describe_machine(const Trace& trace, lp::ProfileData& profile) {
  const auto member = [&trace](const char* key) {
    return trace.members.count(key) == 0 ? Json() : parsed(trace.members.at(key));
  };
  lp::add_fact(profile.environment, "rank", text_in(member_of(member("distributedInfo"), "rank")));
  const Json devices = member("deviceProperties");
  for (lp::DeviceData& device : profile.devices) {
    // ROCm numbers its events' devices otherwise than this list, whose GPUs are all of one kind.
    const Json& properties = item_of(devices, device.index < devices.size() ? device.index : 0);
    device.name = text_in(member_of(properties, "name"));
    device.memory_bytes = count_in(member_of(properties, "totalGlobalMem")).value();
    device.multiprocessors =
        static_cast<std::uint32_t>(count_in(member_of(properties, "numSms")).value());
  }
  describe_gpus(profile);
}

bool recognizes(const Trace& trace) {
  const auto is_from_before_kineto = [](const TraceLane& lane) {
    return lane.process == "CPU functions";
  };
  // Other tools have categories with these names too, but no correlation ids.
  const auto is_correlated = [&trace](const TraceEvent& event) {
    const std::string& category = trace.kinds[event.kind].category;
    return event.link != 0 &&
           (category == "kernel" || category == "Kernel" || category == "Runtime");
  };
  return trace.has_category({"cpu_op", "Operator", "user_annotation", "python_function",
                             "cuda_runtime", "gpu_memcpy", "gpu_memset"}) ||
         std::any_of(trace.events.begin(), trace.events.end(), is_correlated) ||
         std::any_of(trace.lanes.begin(), trace.lanes.end(), is_from_before_kineto);
}

Loaded read(Trace& trace, const ReadOptions& options) {
  const std::vector<Category> categories = categories_of(trace);
  std::vector<Meaning> meanings;
  meanings.reserve(categories.size());
  for (std::size_t i = 0; i < categories.size(); ++i)
    meanings.push_back(meaning_of(trace.kinds[i], categories[i], trace));
  const std::uint64_t lost_launches = launches_without_work(trace, meanings);
  classify_lanes(trace, categories);
  link_by_external_ids(trace, categories);
  const bool lacks_totals = add_up_allocations(trace);

  Loaded loaded = assemble(trace, std::move(meanings), options);
  warn_of_foreign_work(trace, categories, loaded.warnings);
  lp::ProfileData& profile = data_of(loaded.profile);
  describe_machine(trace, profile);
  if (lacks_totals)
    profile.remarks.push_back("Memory counts only what was allocated during the trace.");
  if (!profile.devices.empty()) count_missing_work(profile, lost_launches);
  if (lost_launches != 0 && profile.devices.empty())
    loaded.warnings.emplace_back(
        "it launches kernels but has none of their times, so the GPU's work is missing");
  return loaded;
}

}  // namespace
}  // namespace cli::pytorch

cli::Reader cli::pytorch_reader() {
  return {"PyTorch",
          {{"Input Dims"},
           {"Input dims"},
           {"Input type"},
           {"Concrete Inputs"},
           {"kernel_kwargs"},
           {"device"},
           {"stream"},
           {"grid"},
           {"block"},
           {"bytes"},
           {"Device Type"},
           {"Device Id"},
           {"correlation", Use::link},
           {"External id", Use::second_link},
           {"external id", Use::second_link},
           {"Bytes", Use::value},
           {"Total Allocated", Use::link}},
          pytorch::recognizes,
          pytorch::read};
}
