#include "traces/gpus.hpp"

#include <layerprof/profile/peaks.hpp>

#include <algorithm>

#include "patterns.hpp"

namespace cli {
namespace {

constexpr lp::Element published_types[] = {lp::Element::f32, lp::Element::f64,  lp::Element::tf32,
                                           lp::Element::f16, lp::Element::bf16, lp::Element::f8,
                                           lp::Element::i8,  lp::Element::nvfp4};

struct PublishedGpu {
  const char* names;
  std::uint32_t multiprocessors;  // a partition can have the name of the whole GPU, but not these
  double gb_per_s;
  double tflop_per_s[std::size(published_types)];  // 0 if none is published
};

// The makers' figures for dense products, on the quickest units that take the type. A name that
// stands for several rates is left out: a Jetson's module and power mode are not in a trace, nor is
// a laptop's power limit.
// clang-format off
constexpr PublishedGpu published_gpus[] = {
    //                               SMs  GB/s    f32    f64   tf32     f16    bf16      f8      i8  fp4
    {"Tesla V100-SXM2-*GB",           80,  900, { 15.7,   7.8,     0,    125,      0,      0,      0,    0}},
    {"Tesla V100-PCIE-*GB",           80,  900, {   14,     7,     0,    112,      0,      0,      0,    0}},
    {"Tesla T4",                      40,  320, {  8.1,     0,     0,     65,      0,      0,    130,    0}},
    {"*A100-SXM4-40GB|*A100-PCIE-40GB",
                                     108, 1555, { 19.5,  19.5,   156,    312,    312,      0,    624,    0}},
    {"*A100 80GB PCIe",              108, 1935, { 19.5,  19.5,   156,    312,    312,      0,    624,    0}},
    {"*A100-SXM4-80GB",              108, 2039, { 19.5,  19.5,   156,    312,    312,      0,    624,    0}},
    {"NVIDIA A10",                    72,  600, { 31.2,     0,  62.5,    125,    125,      0,    250,    0}},
    {"NVIDIA A40",                    84,  696, { 37.4,     0,  74.8,  149.7,  149.7,      0,  299.3,    0}},
    {"NVIDIA RTX A6000",              84,  768, { 38.7,     0,  77.4,  154.8,  154.8,      0,  309.7,    0}},
    {"NVIDIA L4",                     58,  300, { 30.3,     0,    60,    121,    121,  242.5,  242.5,    0}},
    {"NVIDIA L40S",                  142,  864, { 91.6,     0,   183,    362,    362,    733,    733,    0}},
    {"NVIDIA H100 PCIe",             114, 2000, { 51.2,  51.2,   378,    756,    756,   1513,   1513,    0}},
    {"NVIDIA H100 NVL",              132, 3900, {   60,    60, 417.5,  835.5,  835.5, 1670.5, 1670.5,    0}},
    {"NVIDIA H100 80GB HBM3",        132, 3350, {   67,    67, 494.7,  989.4,  989.4, 1978.9, 1978.9,    0}},
    {"NVIDIA H200 NVL",              132, 4800, {   60,    60, 417.5,  835.5,  835.5, 1670.5, 1670.5,    0}},
    {"NVIDIA H200",                  132, 4800, {   67,    67, 494.7,  989.4,  989.4, 1978.9, 1978.9,    0}},
    {"NVIDIA B200",                  148, 7700, {   75,    37,  1100,   2250,   2250,   4500,   4500, 9000}},
    {"*GeForce RTX 3090",             82,  936, { 35.6,     0,  35.6,    142,     71,      0,    284,    0}},
    {"NVIDIA GeForce RTX 4090",      128, 1008, { 82.6,     0,  82.6,  330.3,  165.2,  660.6,  660.6,    0}},
    {"NVIDIA GeForce RTX 5090",      170, 1792, {104.8,     0, 104.8,    419,  209.5,    838,    838, 1676}},
    {"AMD Instinct MI210",           104, 1638, { 45.3,  45.3,     0,    181,    181,      0,    181,    0}},
    {"AMD Instinct MI300X|AMD Instinct MI300X VF",
                                     304, 5300, {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9,    0}},
    {"AMD Instinct MI325X",          304, 6000, {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9,    0}}};
// clang-format on

layerprof::Peaks published_peaks(const lp::List<lp::DeviceData>& devices) {
  for (const PublishedGpu& gpu : published_gpus) {
    const auto is_this = [&gpu](const lp::DeviceData& device) {
      return is_any_of(device.name, gpu.names) &&
             (device.multiprocessors == 0 || device.multiprocessors == gpu.multiprocessors);
    };
    if (devices.empty() || !std::all_of(devices.begin(), devices.end(), is_this)) continue;
    layerprof::Peaks peaks;
    peaks.bytes_per_s = gpu.gb_per_s * 1e9;
    for (std::size_t i = 0; i < std::size(published_types); ++i)
      lp::set_peak(peaks, published_types[i], gpu.tflop_per_s[i] * 1e12);
    peaks.origin = "published for the " + lp::printable(devices[0].name);
    return peaks;
  }
  return {};
}

// A saved profile has a device's properties only as these.
void add_gpu_facts(lp::List<lp::Fact>& facts, const lp::DeviceData& device) {
  const std::string prefix = "gpu" + std::to_string(device.index) + '_';
  const auto add_number = [&](const char* key, std::uint64_t value) {
    if (value != 0) lp::add_fact(facts, prefix + key, std::to_string(value));
  };
  lp::add_fact(facts, prefix + "name", device.name);
  if (device.capability_major != 0)
    lp::add_fact(
        facts, prefix + "capability",
        std::to_string(device.capability_major) + '.' + std::to_string(device.capability_minor));
  add_number("multiprocessors", device.multiprocessors);
  add_number("memory_bytes", device.memory_bytes);
  add_number("peak_bytes_per_s", device.peak_bytes_per_s);
  add_number("peak_fp32_flop_per_s", device.peak_fp32_flop_per_s);
}

}  // namespace

void describe_gpus(lp::ProfileData& profile) {
  for (const lp::DeviceData& device : profile.devices) add_gpu_facts(profile.environment, device);
  profile.gpu_peaks = published_peaks(profile.devices);
}

}  // namespace cli
