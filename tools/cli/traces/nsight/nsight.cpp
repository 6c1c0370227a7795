#include "traces/nsight/nsight.hpp"

#include <set>

#include "traces/nsight/export.hpp"

namespace cli::nsight {
namespace {

void require_export(const Database& database) {
  if (database.has_table("StringIds")) return;
  if (database.has_table("StringTable"))
    throw Failure(
        "it is a database of nvprof; record with `nsys profile --export sqlite` in its place");
  if (database.has_table("rocpd_*"))
    throw Failure(std::string("it is a database of rocprof; ") + how_to_trace_rocm);
  throw Failure("it is a SQLite database, but no export of Nsight Systems");
}

// Threads of several processes often have one name, so each keeps its id too.
void name_threads(Export& file) {
  const auto name_thread = [&file](const Row& row) {
    const auto lane = file.lanes.find(row.integer(0));
    if (lane == file.lanes.end()) return;
    std::string& name = file.trace.lanes[lane->second].name;
    if (name.empty()) name = file.string_numbered(row.integer(1));
  };
  file.database.for_each_row("ThreadNames", {"globalTid", "nameId"}, name_thread);
  for (TraceLane& lane : file.trace.lanes)
    lane.name = (lane.name.empty() ? "thread " : lane.name + ' ') + lane.thread;

  const auto name_program = [&file](const Row& row) {
    const auto lane = file.lanes.lower_bound(row.integer(0));
    const bool has_calls =
        lane != file.lanes.end() && process_of(lane->first) == process_of(row.integer(0));
    if (has_calls && file.trace.program.empty()) file.trace.program = row.text(1);
  };
  file.database.for_each_row("PROCESSES", {"globalPid", "name"}, name_program);
}

// Times count from the session's start, unless they were exported as wall times.
void note_start_time(Export& file) {
  const auto note = [&trace = file.trace](const Row& row) {
    if (!trace.events.empty() && trace.events.front().begin_ns < row.integer(0) / 2)
      trace.members["baseTimeNanoseconds"] = std::to_string(row.integer(0));
  };
  file.database.for_each_row("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}, note);
}

// Most of Nsight's own warnings are about sampling, or about APIs that the program does not use.
std::set<std::string> losses_in(const Database& database) {
  constexpr std::size_t most_losses = 3;
  constexpr std::int64_t warning = 2;
  constexpr std::int64_t error = 3;
  std::set<std::string> losses;
  database.for_each_row("DIAGNOSTIC_EVENT", {"severity", "text"}, [&losses](const Row& row) {
    std::string text(row.text(1).substr(0, row.text(1).find('\n')));
    const bool is_loss =
        (row.integer(0) == warning || row.integer(0) == error) &&
        lp::mentions(text, "CUDA|CUPTI|NVTX") &&
        lp::mentions(text, "not all|dropped|lost|incomplete|CUPTI_ERROR|no CUDA events");
    if (!is_loss || losses.size() == most_losses) return;
    text.erase(text.find_last_not_of(". ") + 1);
    losses.insert("Nsight Systems warned \"" + lp::elided(lp::printable(text), 160, "...") + '"');
  });
  return losses;
}

}  // namespace
}  // namespace cli::nsight

cli::Loaded cli::read_nsight_export(const std::string& path, const ReadOptions& options) {
  nsight::Export file(path);
  nsight::require_export(file.database);
  const nsight::Gpus gpus(file.database);
  nsight::read_cuda(file, gpus);
  nsight::read_nvtx(file);
  nsight::name_threads(file);
  nsight::note_start_time(file);
  if (file.trace.events.empty())
    throw Failure(
        "this export of Nsight Systems has no CUDA work and no NVTX ranges; record with `nsys "
        "profile --trace cuda,nvtx`");

  Loaded loaded = assemble(file.trace, std::move(file.meanings), options);
  lp::ProfileData& profile = data_of(loaded.profile);
  profile.producer = "Nsight Systems";
  gpus.describe(profile);
  count_missing_work(profile, file.launches_without_work);
  for (const std::string& remark : file.remarks) profile.remarks.push_back(remark);
  for (const std::string& loss : nsight::losses_in(file.database)) loaded.warnings.push_back(loss);
  if (file.trace.unreadable != 0)
    loaded.warnings.push_back("left out " + lp::counted(file.trace.unreadable, "event") +
                              " with a bad time or no end");
  return loaded;
}
