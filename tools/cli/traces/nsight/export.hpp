// What the readers of an export's tables share. Each turns its rows into the events of one trace.
#pragma once

#include <optional>

#include "traces/assemble.hpp"
#include "traces/nsight/database.hpp"

namespace cli::nsight {

using Row = Database::Row;

// A globalTid or globalPid has a thread in its lowest 24 bits, a process in the next 24, and a
// machine in the rest.
constexpr std::int64_t id_mask = 0xFFFFFF;
constexpr std::int64_t process_of(std::int64_t global_id) { return global_id >> 24; }
constexpr std::int64_t pid_of(std::int64_t global_id) { return process_of(global_id) & id_mask; }

class Export {
 public:
  explicit Export(const std::string& path) : database(path) {}

  std::string string_numbered(std::int64_t id) const;
  std::uint32_t lane_of(std::int64_t global_tid);

  // From a row that begins with `start` and `end`. One with no such times is counted.
  std::optional<TraceEvent> event_in(const Row& row);

  // Rows with equal keys are of one kind, and describe() gives the meaning of the first.
  template <class Describe>
  std::uint32_t kind_for(std::initializer_list<std::int64_t> numbers, std::string_view text,
                         std::uint32_t lane, Describe describe) {
    key_.assign(reinterpret_cast<const char*>(numbers.begin()),
                numbers.size() * sizeof(std::int64_t));
    key_.append(reinterpret_cast<const char*>(&lane), sizeof lane).append(text);
    const auto [known, is_new] = kinds_.try_emplace(key_);
    if (is_new) known->second = add_kind(describe(), lane);
    ++trace.kinds[known->second].count;
    return known->second;
  }

  // Keys are unique only within a table.
  void end_table() { kinds_ = {}; }

  Database database;
  Trace trace;
  std::vector<Meaning> meanings;                // by kind
  std::map<std::int64_t, std::uint32_t> lanes;  // by globalTid
  std::vector<std::string> remarks;
  std::uint64_t launches_without_work = 0;

 private:
  std::uint32_t add_kind(Meaning meaning, std::uint32_t lane);

  std::string key_;
  std::unordered_map<std::string, std::uint32_t> kinds_;
};

// The GPUs that a process calls 0, 1 and so on, which depends on its CUDA_VISIBLE_DEVICES.
class Gpus {
 public:
  explicit Gpus(const Database& database);

  // A number that is the same in all processes, if the export tells.
  std::uint64_t number_of(std::int64_t global_pid, std::int64_t device) const;
  void describe(lp::ProfileData& profile) const;

 private:
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> numbers_;  // by pid and device
  std::map<std::int64_t, lp::DeviceData> known_;                           // by number
};

// Kernels, copies, sets and whole graphs, and the calls of CUDA that launched them.
void read_cuda(Export& file, const Gpus& gpus);
void read_nvtx(Export& file);

}  // namespace cli::nsight
