#include "traces/nsight/export.hpp"

#include <layerprof/hosted/device/gpu_facts.hpp>

#include "traces/gpus.hpp"

namespace cli::nsight {

std::string Export::string_numbered(std::int64_t id) const {
  std::string text = "(no name)";
  database.for_each_row(
      "StringIds", {"value"}, [&text](const Row& row) { text = row.text(0); },
      "id = " + std::to_string(id));
  return text;
}

std::uint32_t Export::lane_of(std::int64_t global_tid) {
  const auto [known, is_new] =
      lanes.try_emplace(global_tid, static_cast<std::uint32_t>(trace.lanes.size()));
  if (is_new)
    trace.lanes.push_back(
        {std::to_string(pid_of(global_tid)), std::to_string(global_tid & id_mask)});
  return known->second;
}

std::optional<TraceEvent> Export::event_in(const Row& row) {
  constexpr std::int64_t most_ns = 4'000'000'000'000'000'000;  // so that two can be added
  const std::int64_t begin_ns = row.integer(0);
  const std::int64_t end_ns = row.integer(1);
  // CUPTI gives both times as 0 for work that it could not time.
  const bool has_times = !row.is_null(0) && !row.is_null(1) && (begin_ns != 0 || end_ns != 0);
  if (has_times && -most_ns < begin_ns && begin_ns <= end_ns && end_ns < most_ns)
    return TraceEvent{begin_ns, end_ns - begin_ns};
  ++trace.unreadable;
  return {};
}

std::uint32_t Export::add_kind(Meaning meaning, std::uint32_t lane) {
  EventKind& kind = trace.kinds.emplace_back();
  kind.phase = meaning.role == Role::async ? 'b' : 'X';
  kind.lane = lane;
  meanings.push_back(std::move(meaning));
  return static_cast<std::uint32_t>(trace.kinds.size() - 1);
}

Gpus::Gpus(const Database& database) {
  database.for_each_row("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"},
                        [this](const Row& row) {
                          if (!row.is_null(2))
                            numbers_[{row.integer(0), row.integer(1)}] = row.integer(2);
                        });

  enum { id, name, sms, major, minor, memory_bytes, is_discrete, clock_hz, bytes_per_s };
  const auto add = [this](const Row& row) {
    // Windows also lists adapters that CUDA cannot use.
    if (!row.is_null(sms) && row.integer(sms) == 0) return;
    const auto count = [&row](int column) { return layerprof::Count(row.integer(column)); };
    lp::DeviceData& gpu = known_[row.integer(id)];
    gpu.name = std::string(row.text(name));
    gpu.multiprocessors = static_cast<std::uint32_t>(row.integer(sms));
    gpu.capability_major = static_cast<std::uint32_t>(row.integer(major));
    gpu.capability_minor = static_cast<std::uint32_t>(row.integer(minor));
    gpu.memory_bytes = count(memory_bytes).value();
    // An integrated GPU's clocks say little of its rates, and a slice has only part of them.
    if (row.integer(is_discrete) == 0 || lp::mentions(gpu.name, " MIG ")) return;
    const std::uint64_t lanes = lp::fp32_lanes(gpu.capability_major, gpu.capability_minor);
    gpu.peak_fp32_flop_per_s = (count(clock_hz) * count(sms) * lanes * 2).value();
    gpu.peak_bytes_per_s = count(bytes_per_s).value();
  };
  database.for_each_row("TARGET_INFO_GPU",
                        {"id", "name", "smCount", "computeMajor", "computeMinor", "totalMemory",
                         "isDiscrete", "clockRate", "memoryBandwidth"},
                        add);
}

std::uint64_t Gpus::number_of(std::int64_t global_pid, std::int64_t device) const {
  const auto known = numbers_.find({pid_of(global_pid), device});
  return static_cast<std::uint64_t>(known == numbers_.end() ? device : known->second);
}

void Gpus::describe(lp::ProfileData& profile) const {
  const bool are_alike = std::all_of(known_.begin(), known_.end(), [this](const auto& gpu) {
    return gpu.second.name == known_.begin()->second.name;
  });
  for (lp::DeviceData& device : profile.devices) {
    // An older export does not say which GPU a process used, so it is known only if all are alike.
    const auto any = are_alike ? known_.begin() : known_.end();
    const auto gpu = numbers_.empty() ? any : known_.find(device.index);
    if (gpu == known_.end()) continue;
    const std::uint32_t index = device.index;
    static_cast<lp::DeviceProperties&>(device) = gpu->second;
    device.index = index;
    device.name = gpu->second.name;
  }
  describe_gpus(profile);
}

}  // namespace cli::nsight
