// Peak rates by element type: those that were stated or measured, and those of NVIDIA's GPUs.
#pragma once

#include "layerprof/base/settings.hpp"
#include "layerprof/profile/profile.hpp"

LAYERPROF_COLD_BEGIN

// Element::unstated if no type has this name.
inline Element element_named(Text name) noexcept {
  for (auto number = static_cast<std::uint32_t>(Element::end); --number != 0;) {
    if (is_word(name, spelling_of(Element{number}))) return Element{number};
  }
  return Element::unstated;
}

// 0 if there is none for exactly this type.
inline double peak_of(const Peaks& peaks, Element element) noexcept {
  if (element == Element::f32) return peaks.flop_per_s;
  for (const auto& [type, flop_per_s] : peaks.flop_per_s_by_type) {
    if (type.detail_element == element) return flop_per_s;
  }
  return 0;
}

inline void set_peak(Peaks& peaks, Element element, double flop_per_s) {
#define LAYERPROF_CONSTANT(name, bytes, elements) dtype::name,
  constexpr DType types[] = {{}, LAYERPROF_EACH_DTYPE(LAYERPROF_CONSTANT)};
#undef LAYERPROF_CONSTANT
  if (element == Element::unstated || !(flop_per_s > 0)) return;
  if (element == Element::f32) return static_cast<void>(peaks.flop_per_s = flop_per_s);
  for (auto& [type, rate] : peaks.flop_per_s_by_type) {
    if (type.detail_element == element) return static_cast<void>(rate = flop_per_s);
  }
  peaks.flop_per_s_by_type.emplace_back(types[static_cast<std::size_t>(element)], flop_per_s);
}

// The type whose peak applies to these products: their own, or else that of the instructions that
// they would run on.
inline Element roof_type_for(Element element, const Peaks& peaks) noexcept {
  const bool is_four_bit_float = element == Element::mxfp4 || element == Element::nvfp4;
  const bool is_integer = element == Element::i4 || element >= Element::mxfp4;
  for (const Element type : {element, is_four_bit_float ? Element::nvfp4 : element,
                             is_integer ? Element::i8 : element}) {
    if (peak_of(peaks, type) > 0) return type;
  }
  return Element::f32;
}

// Each rate that the user gives takes the place of a known one. A pair of them for float32 stands
// alone, apart from the rates of other types.
inline void override_peaks(Peaks& known, const Peaks& given) {
  if (given) {
    known.flop_per_s_by_type.clear();
    for_each_field(FieldCopier{}, known, given);
  }
  if (given.flop_per_s > 0) known.flop_per_s = given.flop_per_s;
  if (given.bytes_per_s > 0) known.bytes_per_s = given.bytes_per_s;
  for (const auto& [type, rate] : given.flop_per_s_by_type)
    set_peak(known, type.detail_element, rate);
  if (known.origin.empty() && known && has_any(given)) {
    known.origin += "given";
  } else if (!given && known && has_any(given)) {
    known.origin += ", and in part given";
  }
}

inline Peaks overridden(Peaks known, const Peaks& given) {
  override_peaks(known, given);
  return known;
}

// From the dense throughput that NVIDIA states for each compute capability, and the GPU's clock.
inline Peaks specified_peaks(const DeviceData& device) {
  constexpr Element types[] = {Element::f32,  Element::f64, Element::tf32, Element::f16,
                               Element::bf16, Element::f8,  Element::i8,   Element::nvfp4};
  struct Architecture {
    std::uint32_t capability;
    std::uint16_t flops_per_clock[8];  // of one multiprocessor, in the order of `types`
  };
  // clang-format off
  constexpr Architecture architectures[] = {
      { 70, {128,  64,    0, 1024,    0,     0,     0,     0}},
      { 75, {128,   4,    0, 1024,    0,     0,  2048,     0}},
      { 80, {128, 128, 1024, 2048, 2048,     0,  4096,     0}},
      { 86, {256,   4,  512, 1024, 1024,     0,  2048,     0}},
      { 87, {256,   0, 1024, 2048, 2048,     0,  4096,     0}},
      { 89, {256,   4,  512, 1024, 1024,  2048,  2048,     0}},
      { 90, {256, 256, 2048, 4096, 4096,  8192,  8192,     0}},
      {100, {256, 128, 4096, 8192, 8192, 16384, 16384, 32768}},
      {120, {256,   4,  512, 1024, 1024,  2048,  2048,  4096}},
      {121, {256,   4,  512, 1024, 1024,  2048,  2048,  4096}}};
  // clang-format on
  Peaks peaks{static_cast<double>(device.peak_fp32_flop_per_s),
              static_cast<double>(device.peak_bytes_per_s)};
  if (has_any(peaks)) peaks.origin = "from its specifications";
  // These have the capability of their larger relatives, but no tensor cores, or cut-down ones.
  if (mentions(device.name, "*GTX*|*H20|*H20-*")) return peaks;
  for (const Architecture& architecture : architectures) {
    if (architecture.capability != 10 * device.capability_major + device.capability_minor) continue;
    for (std::size_t i = 1; i < 8; ++i) {
      // A GeForce card runs at half its rate when it sums in float32, as these two always do.
      const bool is_halved = (types[i] == Element::tf32 || types[i] == Element::bf16) &&
                             mentions(device.name, "GeForce");
      set_peak(peaks, types[i],
               peaks.flop_per_s * architecture.flops_per_clock[i] /
                   architecture.flops_per_clock[0] / (is_halved ? 2 : 1));
    }
  }
  return peaks;
}

inline Peaks gpu_peaks_of(const DeviceData& device, const ProfileData& profile) {
  Peaks peaks = overridden(specified_peaks(device), profile.gpu_peaks);
  // Stating float32's rate says nothing against the tensor cores'.
  for (const auto& [type, rate] : specified_peaks(device).flop_per_s_by_type) {
    if (!(peak_of(peaks, type.detail_element) > 0)) set_peak(peaks, type.detail_element, rate);
  }
  return peaks;
}

// Those of the first GPU that was timed.
inline Peaks gpu_peaks_of(const ProfileData& profile) {
  for (const DeviceData& device : profile.devices) {
    if (device.was_timed()) return gpu_peaks_of(device, profile);
  }
  return {};
}

LAYERPROF_COLD_END
