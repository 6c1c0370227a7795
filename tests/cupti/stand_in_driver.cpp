// libcuda.so.1, which also holds the state of both stand-ins.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cupti/stand_in.hpp"

namespace stand_in {
namespace {

template <class Value>
void put(std::uint8_t* bytes, std::size_t offset, const Value& value) {
  std::memcpy(bytes + offset, static_cast<const void*>(&value), sizeof(Value));
}

struct Offsets {
  std::size_t size, device, stream, correlation, graph_node;
};

Offsets offsets_of(std::uint32_t kind) {
  if (kind == kernel) return {216, 40, 48, 92, 144};
  if (kind == peer_copy) return {96, 32, 40, 60, 72};
  return {kind == copy ? 96U : 88U, 32, 40, 44, 64};
}

}  // namespace

State& state() {
  static auto* const lasting = new State;  // layerprof calls in at exit
  return *lasting;
}

std::uint32_t called(const char* function) {
  State& now = state();
  ++now.calls;
  const auto require = [&](bool holds, const char* rule) {
    if (!holds) now.violations.push_back(std::string(function) + ": " + rule);
  };
  if (now.process_id == 0) now.process_id = ::getpid();
  require(now.process_id == ::getpid(), "a forked child must call nothing");
  const bool is_cupti = std::strncmp(function, "cupti", 5) == 0;
  require(!is_cupti || now.has_driver_started, "the driver has not started");
  require(is_cupti || !now.is_in_buffer_callback, "a callback must not call CUDA");
  const auto error = now.errors.find(function);
  return error == now.errors.end() ? 0 : error->second;
}

void call_back(std::uint32_t id, Site site, std::uint32_t correlation,
               const void* const* parameters) {
  if (state().callbacks.count({1, id}) == 0) return;
  alignas(8) std::uint8_t data[72] = {};
  put(data, 0, site);
  put(data, 16, parameters);
  put(data, 24, &state().call_result);
  put(data, 64, correlation);
  state().callback(state().user, 1, id, data);
}

// A node's handle points at its id.
void call_back_for_node(std::uint32_t event, std::uint64_t node, std::uint64_t original) {
  if (state().callbacks.count({3, event}) == 0) return;
  alignas(8) std::uint8_t graph_data[56] = {};
  put(graph_data, 16, &node);
  put(graph_data, 24, original == 0 ? nullptr : &original);
  alignas(8) std::uint8_t resource_data[24] = {};
  put(resource_data, 16, &graph_data);
  state().callback(state().user, 3, event, resource_data);
}

std::size_t size_of_record(const std::uint8_t* record) { return offsets_of(record[0]).size; }

void add_record(const Record& record) {
  State& now = state();
  if (now.kinds.count(record.kind) == 0) return;
  const Offsets offsets = offsets_of(record.kind);
  const auto has_room = [&offsets](const Buffer& buffer) {
    return buffer.records_left != 0 && buffer.valid_bytes + offsets.size <= buffer.size_bytes;
  };
  if (now.buffers.empty() || !has_room(now.buffers.back())) {
    complete_buffers();
    Buffer lent;
    now.request(&lent.bytes, &lent.size_bytes, &lent.records_left);
    if (lent.records_left == 0) lent.records_left = SIZE_MAX;
    if (lent.bytes == nullptr || !has_room(lent)) return static_cast<void>(++now.dropped_records);
    now.buffers.push_back(lent);
  }
  Buffer& buffer = now.buffers.back();
  std::uint8_t* bytes = buffer.bytes + buffer.valid_bytes;
  buffer.valid_bytes += offsets.size;
  --buffer.records_left;
  buffer.last_end_ns = std::max(buffer.last_end_ns, record.end_ns);
  std::memset(bytes, 0xEE, offsets.size);
  put(bytes, 0, record.kind);
  put(bytes, 16, record.start_ns);
  put(bytes, 24, record.end_ns);
  put(bytes, offsets.device, record.device);
  put(bytes, offsets.stream, record.stream);
  put(bytes, offsets.correlation, record.correlation);
  put(bytes, offsets.graph_node, record.graph_node);
  if (record.kind == kernel) {
    put(bytes, 52, record.grid_and_block);
    put(bytes, 104, record.name);
  } else {
    put(bytes, 4, record.copy_kinds);
    put(bytes, 8, record.bytes);
  }
}

void complete_buffers(bool is_forced) {
  State& now = state();
  for (const Buffer& buffer : std::exchange(now.buffers, {})) {
    if (!is_forced && buffer.last_end_ns > now.finished_ns) {
      now.buffers.push_back(buffer);
      continue;
    }
    for (std::size_t at = 0; at < buffer.valid_bytes; at += size_of_record(buffer.bytes + at)) {
      std::uint64_t end_ns = 0;
      std::memcpy(&end_ns, buffer.bytes + at + 24, sizeof end_ns);
      if (end_ns > now.finished_ns) put(buffer.bytes + at, 24, std::uint64_t{0});
    }
    now.is_in_buffer_callback = true;
    now.complete(nullptr, 0, buffer.bytes, buffer.size_bytes, buffer.valid_bytes);
    now.is_in_buffer_callback = false;
  }
}

void end_with_fatal_error() {
  State& now = state();
  const std::uint8_t data[16] = {};
  if (now.callbacks.count({6, 1}) != 0) now.callback(now.user, 6, 1, data);
  now.callbacks.clear();
  now.kinds.clear();
  now.buffers.clear();
}

}  // namespace stand_in

using stand_in::called;
using stand_in::state;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::uint32_t cuInit(unsigned /*flags*/) {
  const std::uint32_t error = called("cuInit");
  const bool had_started = std::exchange(state().has_driver_started, error == 0);
  const char* injection = std::getenv("CUDA_INJECTION64_PATH");
  if (error == 0 && !had_started && injection != nullptr)
    reinterpret_cast<int (*)()>(::dlsym(::dlopen(injection, RTLD_NOW), "InitializeInjection"))();
  return error;
}

std::uint32_t cuDriverGetVersion(int* version) {
  *version = state().driver_version;
  return called("cuDriverGetVersion");
}

std::uint32_t cuDeviceGetCount(int* count) {
  *count = 8;
  return called("cuDeviceGetCount");
}

std::uint32_t cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  *value = state().attributes[attribute];
  return called("cuDeviceGetAttribute");
}

std::uint32_t cuDeviceGetName(char* name, int size, int /*device*/) {
  std::strncpy(name, "Stand-in", static_cast<std::size_t>(size));
  return called("cuDeviceGetName");
}

std::uint32_t cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  *bytes = 0;
  return called("cuDeviceTotalMem");
}
}
// NOLINTEND(readability-identifier-naming)
