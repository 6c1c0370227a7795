// The part of the machine that the process can use: its CPUs within any cgroup's quota, their
// caches, and the memory that is free. Only Linux tells of more than the CPUs.
#pragma once

#include "layerprof/base/display.hpp"
#include "layerprof/os/machine.hpp"

LAYERPROF_COLD_BEGIN

class MachineShare {
 public:
  // `root` is the folder that /proc and /sys are in.
  explicit MachineShare(List<std::uint32_t> allowed_cpus, const char* root = "")
      : cpus(std::move(allowed_cpus)), root_(root) {
    put_fastest_first();
    const std::uint64_t free_kib = number_at(concat({root_, "/proc/meminfo"}), "MemAvailable:");
    if (free_kib != 0) free_bytes = free_kib << 10;
    apply_cgroups();
    add_up_caches();
  }

  List<std::uint32_t> cpus;  // the fastest first
  bool has_slower_cpus = false;
  std::uint64_t largest_cache_bytes = 0;  // of the first CPU; 0 if it is not known
  std::uint64_t all_cache_bytes = 0;      // of all of them together
  std::uint64_t free_bytes = UINT64_MAX;

 private:
  // The number after `key`, at the start of a line. 0 if there is none, as for "max".
  static std::uint64_t number_at(const String& path, const char* key = "") noexcept {
    LineBuffer buffer;
    const char* line = line_in(path.c_str(), key, buffer).data;
    if (line == nullptr) return 0;
    if (std::strncmp(line, key, std::strlen(key)) == 0) line += std::strlen(key);
    return *line == '-' ? 0 : std::strtoull(line, nullptr, 10);
  }

  String folder_of(std::uint32_t cpu) const {
    return concat({root_, "/sys/devices/system/cpu/cpu", integer_text(cpu)});
  }

  void put_fastest_first() {
    std::uint64_t most = 0;
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      const std::uint64_t capacity = number_at(concat({folder_of(cpus[i]), "/cpu_capacity"}));
      has_slower_cpus |= i != 0 && capacity != most;
      if (capacity > most) std::swap(cpus[0], cpus[i]);
      most = larger(most, capacity);
    }
  }

  // Every cgroup from the process's own up to the root can have limits.
  void apply_cgroups() {
    const String top = concat({root_, "/sys/fs/cgroup"});
    LineBuffer buffer;
    const Text own = line_in(concat({root_, "/proc/self/cgroup"}).c_str(), "0:", buffer);
    String folder = own.size > 1 ? concat({top, Text{own.data + 1, own.size - 1}}) : top;
    for (; folder.size() >= top.size(); folder.resize(folder.rfind('/'))) {
      const Text limit = line_in(concat({folder, "/cpu.max"}).c_str(), "", buffer);
      char* period = nullptr;  // as in "150000 100000"
      const std::uint64_t quota_us = limit.size == 0 ? 0 : std::strtoull(limit.data, &period, 10);
      if (quota_us != 0) limit_cpus(quota_us, std::strtoull(period, nullptr, 10));
      limit_memory(number_at(concat({folder, "/memory.max"})),
                   number_at(concat({folder, "/memory.stat"}), "anon "));
    }
    // In version 1, a container has its own cgroup at the top.
    limit_cpus(number_at(concat({top, "/cpu/cpu.cfs_quota_us"})),
               number_at(concat({top, "/cpu/cpu.cfs_period_us"})));
    limit_memory(number_at(concat({top, "/memory/memory.limit_in_bytes"})),
                 number_at(concat({top, "/memory/memory.stat"}), "rss "));
  }

  // More threads would be quicker for a moment, and then be stopped.
  void limit_cpus(std::uint64_t quota_us, std::uint64_t period_us) noexcept {
    if (quota_us == 0 || period_us == 0) return;
    const auto most = larger<std::uint64_t>(quota_us / period_us, 1);
    if (most < cpus.size()) cpus.truncate(static_cast<std::size_t>(most));
  }

  // Cached files give way, and so do not count as used.
  void limit_memory(std::uint64_t limit_bytes, std::uint64_t used_bytes) noexcept {
    if (limit_bytes != 0)
      free_bytes = smaller(free_bytes, limit_bytes - smaller(limit_bytes, used_bytes));
  }

  void add_up_caches() {
    for (char level = '0'; level <= '4'; ++level) {
      List<std::uint64_t> counted;  // each instance, by the first CPU that shares it
      for (const std::uint32_t cpu : cpus) {
        const String cache = concat({folder_of(cpu), "/cache/index", level});
        const std::uint64_t size_bytes = number_at(concat({cache, "/size"})) << 10;
        const std::uint64_t instance = number_at(concat({cache, "/shared_cpu_list"}));
        if (cpu == cpus[0]) largest_cache_bytes = larger(largest_cache_bytes, size_bytes);
        bool is_new = true;
        for (const std::uint64_t earlier : counted) is_new &= earlier != instance;
        if (!is_new) continue;
        counted.push_back(instance);
        all_cache_bytes += size_bytes;
      }
    }
  }

  const char* root_;
};

LAYERPROF_COLD_END
