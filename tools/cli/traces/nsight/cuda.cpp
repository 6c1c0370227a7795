// The tables that Nsight Systems fills from CUPTI.
#include <array>

#include "traces/nsight/export.hpp"

namespace cli::nsight {
namespace {

// The columns that every table of device work begins with.
enum WorkColumn { work_correlation = 2, work_process, work_device, work_stream, work_details };

// Each process counts its correlation ids from 1, in 32 bits.
std::uint64_t link_for(std::int64_t global_id, std::int64_t correlation) {
  if (correlation == 0) return 0;
  return static_cast<std::uint64_t>(process_of(global_id)) << 32 |
         static_cast<std::uint32_t>(correlation);
}

// CUPTI's kinds of copy, by their numbers, as PyTorch spells them.
constexpr std::array copy_directions{"(unknown)", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD",
                                     "DtoA",      "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"};
constexpr std::int64_t first_migration = 11;  // of unified memory, which no call launches

class WorkReader {
 public:
  WorkReader(Export& file, const Gpus& gpus) : file_(file), gpus_(gpus) {}

  // Returns the links of all the work, sorted.
  std::vector<std::uint64_t> read() {
    read_table("KERNEL", {"demangledName", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"},
               &WorkReader::kernel_in);
    read_table("MEMCPY", {"bytes", "copyKind", "srcKind", "dstKind"}, &WorkReader::copy_in);
    read_table("MEMSET", {"bytes"}, &WorkReader::set_in);
    const std::size_t before_graphs = file_.trace.events.size();
    read_table("GRAPH_TRACE", {}, &WorkReader::graph_in);
    if (file_.trace.events.size() != before_graphs)
      file_.remarks.emplace_back(
          "Graphs were timed whole, with the gaps between their kernels. `nsys profile "
          "--cuda-graph-trace=node` times each kernel.");
    std::sort(links_.begin(), links_.end());
    return std::move(links_);
  }

 private:
  static constexpr std::size_t most_details = 7;
  using Details = std::array<std::int64_t, most_details>;

  struct Work {
    std::uint64_t gpu;
    std::int64_t stream;
    Details details;

    Meaning named(const std::string& name) const {
      return work_named(name, gpu, std::to_string(stream));
    }
  };

  void read_table(const std::string& activity, const std::vector<std::string>& details,
                  Meaning (*meaning_of)(const Work&, const Export&)) {
    std::vector<std::string> columns{"start",     "end",      "correlationId",
                                     "globalPid", "deviceId", "streamId"};
    columns.insert(columns.end(), details.begin(), details.end());
    const auto add = [&](const Row& row) {
      std::optional<TraceEvent> event = file_.event_in(row);
      if (!event) return;
      Work work{gpus_.number_of(row.integer(work_process), row.integer(work_device)),
                row.integer(work_stream),
                {}};
      for (std::size_t i = 0; i < details.size(); ++i)
        work.details[i] = row.integer(work_details + static_cast<int>(i));
      event->link = link_for(row.integer(work_process), row.integer(work_correlation));
      event->kind = file_.kind_for({}, {reinterpret_cast<const char*>(&work), sizeof work},
                                   file_.lane_of(0), [&] { return meaning_of(work, file_); });
      file_.trace.events.push_back(*event);
      if (links_.empty() || links_.back() != event->link) links_.push_back(event->link);
    };
    file_.database.for_each_row("CUPTI_ACTIVITY_KIND_" + activity, columns, add);
    file_.end_table();
  }

  static Meaning kernel_in(const Work& work, const Export& file) {
    Meaning meaning = work.named(file.string_numbered(work.details[0]));
    for (const layerprof::Shape& sizes : {layerprof::Shape::from(&work.details[1], 3),
                                          layerprof::Shape::from(&work.details[4], 3)}) {
      if (sizes.elements().value() != 0) add_input(meaning.details, sizes);
    }
    return meaning;
  }

  static Meaning copy_in(const Work& work, const Export& /*file*/) {
    const std::int64_t kind = work.details[1];
    const auto position = static_cast<std::size_t>(kind);
    std::string name = "Memcpy ";
    name += copy_directions[position < copy_directions.size() ? position : 0];
    constexpr std::int64_t pageable = 0;
    if (work.details[2] == pageable || work.details[3] == pageable) name += " (pageable)";
    Meaning meaning = work.named(name);
    meaning.details.call_cost.bytes = work.details[0];
    if (kind >= first_migration) meaning.owner.name = "(unified memory)";
    return meaning;
  }

  static Meaning set_in(const Work& work, const Export& /*file*/) {
    Meaning meaning = work.named("Memset");
    meaning.details.call_cost.bytes = work.details[0];
    return meaning;
  }

  static Meaning graph_in(const Work& work, const Export& /*file*/) {
    return work.named("(whole graph)");
  }

  Export& file_;
  const Gpus& gpus_;
  std::vector<std::uint64_t> links_;
};

// "cudaLaunchKernel_v7000" is cudaLaunchKernel.
Meaning call_named(std::string name) {
  const std::size_t version = name.rfind("_v");
  if (version != std::string::npos && lp::whole_number(lp::text_of(name.substr(version + 2))) > 0)
    name.resize(version);
  return launch_named(name);
}

// The driver's calls are in the runtime's table too.
void read_calls(Export& file, const std::vector<std::uint64_t>& links) {
  enum { correlation = 2, thread, name, result };
  std::map<std::uint32_t, std::uint64_t> without_work;  // by kind
  const auto add = [&](const Row& row) {
    std::optional<TraceEvent> event = file.event_in(row);
    if (!event) return;
    event->kind = file.kind_for({row.integer(name)}, {}, file.lane_of(row.integer(thread)), [&] {
      return call_named(file.string_numbered(row.integer(name)));
    });
    // Most calls launch nothing, and each link takes memory.
    const std::uint64_t link = link_for(row.integer(thread), row.integer(correlation));
    if (std::binary_search(links.begin(), links.end(), link)) {
      event->link = link;
    } else if (row.integer(result) == 0) {
      ++without_work[event->kind];
    }
    file.trace.events.push_back(*event);
  };
  file.database.for_each_row(
      "CUPTI_ACTIVITY_KIND_RUNTIME",
      {"start", "end", "correlationId", "globalTid", "nameId", "returnValue"}, add);
  file.end_table();

  for (const auto& [kind, calls] : without_work)
    file.launches_without_work += file.meanings[kind].launches_kernels ? calls : 0;
}

}  // namespace

void read_cuda(Export& file, const Gpus& gpus) { read_calls(file, WorkReader(file, gpus).read()); }

}  // namespace cli::nsight
