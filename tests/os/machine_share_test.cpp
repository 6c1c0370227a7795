#include "support/fixture.hpp"

#include <layerprof/profile/measure_peaks.hpp>

#include <filesystem>
#include <fstream>

namespace test {
namespace {

using lp::detail::MachineShare;
constexpr std::uint64_t mib = 1 << 20;

// The files of a 96-core EPYC, which has twelve L3 caches.
struct Epyc {
  Epyc() {
    for (std::uint32_t cpu = 0; cpu < 96; ++cpu) {
      cpus.push_back(cpu);
      const std::string cache = "sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/cache/index";
      write(cache + "2/size", "1024K");
      write(cache + "2/shared_cpu_list", std::to_string(cpu));
      write(cache + "3/size", "32768K");
      write(cache + "3/shared_cpu_list",
            std::to_string(cpu / 8 * 8) + '-' + std::to_string(cpu / 8 * 8 + 7));
    }
    write("proc/meminfo", "MemTotal: 99000000 kB\nMemAvailable: 90000000 kB");
  }

  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  MachineShare share() const { return MachineShare(cpus, (folder / "").c_str()); }

  Scratch folder;
  lp::detail::List<std::uint32_t> cpus;
};

TEST_CASE_FIXTURE(Epyc,
                  "memory's peak is measured past every cache" * doctest::skip(!LAYERPROF_LINUX)) {
  CHECK(share().largest_cache_bytes == 32 * mib);
  CHECK(share().all_cache_bytes == 480 * mib);
  CHECK(bytes_past_caches(share()) == 1920 * mib);

  write("sys/devices/system/cpu/cpu5/cpu_capacity", "1024");
  CHECK(share().cpus[0] == 5);
  CHECK(share().has_slower_cpus);
}

TEST_CASE_FIXTURE(Epyc, "it keeps within the tightest cgroup" * doctest::skip(!LAYERPROF_LINUX)) {
  write("proc/self/cgroup", "0::/pod/app");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000");
  write("sys/fs/cgroup/pod/app/memory.max", "max");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  CHECK(share().cpus.size() == 96);
  write("sys/fs/cgroup/pod/cpu.max", "450000 100000");
  CHECK(share().cpus.size() == 4);
  CHECK(bytes_past_caches(share()) == 144 * mib);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000");
  CHECK(share().cpus.size() == 1);

  write("sys/fs/cgroup/pod/memory.max", std::to_string(1000 * mib));
  write("sys/fs/cgroup/pod/memory.stat", "anon " + std::to_string(800 * mib) + "\nfile 9999");
  CHECK(bytes_past_caches(share()) == 100 * mib);
  write("sys/fs/cgroup/pod/memory.max", std::to_string(900 * mib));
  CHECK(bytes_past_caches(share()) == 0);
}

}  // namespace
}  // namespace test
