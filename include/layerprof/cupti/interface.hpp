// The part of CUPTI's interface that layerprof uses, declared here so that it needs no header of
// NVIDIA's. It has been the same from 11.8 to 13.2, and tests/cupti/layouts.cpp checks it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "layerprof/hosted/device/function_finder.hpp"

LAYERPROF_COLD_BEGIN
namespace cupti {

// As cuptiGetVersion gives them.
constexpr std::uint32_t version_12_9 = 27;
constexpr std::uint32_t version_13_0 = 130'000;
constexpr std::uint32_t version_13_3 = 130'300;  // the first whose layouts were not checked

enum class Result : std::uint32_t { success = 0, no_permission = 35, other_subscriber = 39 };
enum class Domain : std::uint32_t { driver = 1, resource = 3, state = 6 };
enum class Site : std::uint32_t { enter = 0, exit = 1 };
enum class Flush : std::uint32_t { finished = 0, forced = 1 };
enum class Kind : std::uint32_t { copy = 1, set = 2, kernel = 10, peer_copy = 22 };

// Always all together: with kernels alone, each replay of a graph leaks device memory.
constexpr Kind traced_kinds[] = {Kind::kernel, Kind::copy, Kind::set, Kind::peer_copy};

// Each record goes on past these fields, by a length that depends on the version.
struct KernelRecord {
  Kind kind;
  char unused_4[12];
  std::uint64_t start_ns, end_ns;
  char unused_32[8];
  std::uint32_t device, context, stream;
  std::int32_t grid[3], block[3];
  char unused_76[16];
  std::uint32_t correlation;
  char unused_96[8];
  const char* name;
  char unused_112[32];
  std::uint64_t graph_node;
};

// A set's record is laid out alike, but has no kinds of copy or memory.
struct CopyRecord {
  Kind kind;
  std::uint8_t copy_kind, source_memory, destination_memory, unused_7;
  std::uint64_t bytes, start_ns, end_ns;
  std::uint32_t device, context, stream, correlation;
  char unused_48[16];
  std::uint64_t graph_node;
};

// By a CopyRecord's kinds.
constexpr char copy_names[][8] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                  "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
constexpr char memory_names[][9] = {"Unknown", "Pageable", "Pinned", "Device",
                                    "Array",   "Managed",  "Device", "Managed"};

struct PeerCopyRecord {
  Kind kind;
  char unused_4[4];
  std::uint64_t bytes, start_ns, end_ns;
  std::uint32_t device, context, stream;
  char unused_44[16];
  std::uint32_t correlation;
  char unused_64[8];
  std::uint64_t graph_node;
};

struct CallbackData {
  Site site;
  const char* function_name;
  const void* const* parameters;  // those that layerprof reads are pointers, and come first
  const std::uint32_t* result;    // at the exit
  const void* unused_32[4];
  std::uint32_t correlation;
};

struct GraphData {
  const void *graph, *original_graph, *node, *original_node;
};

struct ResourceData {
  const void *context, *handle;
  const GraphData* graph_data;
};

enum class NodeEvent : std::uint32_t { created = 13, destroyed = 14, cloned = 20 };

// In the domain of states. CUPTI then ends itself.
constexpr std::uint32_t fatal_error_id = 1;

enum class DriverCall {
  other,
  launch,  // of a kernel, a copy or a set
  graph_launch,
  begin_capture,
  end_capture,
  update_graph,
  destroy_graph,  // an executable one
};

struct DriverCalls {
  DriverCall call;
  std::uint16_t first_id, last_id;
};

// With the forms for per-thread default streams. The most frequent come first.
// clang-format off
constexpr DriverCalls driver_calls[] = {
    {DriverCall::launch, 307, 307}, {DriverCall::launch, 652, 653}, {DriverCall::launch, 442, 442},
    {DriverCall::graph_launch, 514, 515},
    {DriverCall::launch, 477, 478}, {DriverCall::launch, 480, 480},  // cooperative kernels
    {DriverCall::launch, 276, 293}, {DriverCall::launch, 305, 306},  // copies
    {DriverCall::launch, 318, 321}, {DriverCall::launch, 776, 779}, {DriverCall::launch, 796, 799},
    {DriverCall::launch, 837, 840},
    {DriverCall::launch, 216, 216}, {DriverCall::launch, 218, 218}, {DriverCall::launch, 220, 220},  // sets
    {DriverCall::launch, 222, 222}, {DriverCall::launch, 224, 224}, {DriverCall::launch, 226, 226},
    {DriverCall::launch, 249, 254},
    {DriverCall::launch, 397, 416}, {DriverCall::launch, 418, 433},  // copies and sets, per thread
    {DriverCall::begin_capture, 495, 496}, {DriverCall::begin_capture, 539, 540},
    {DriverCall::begin_capture, 720, 721}, {DriverCall::end_capture, 497, 498},
    {DriverCall::update_graph, 561, 561}, {DriverCall::update_graph, 696, 696},
    {DriverCall::destroy_graph, 516, 516}};
// clang-format on

constexpr DriverCall driver_call(std::uint32_t id) noexcept {
  for (const DriverCalls& calls : driver_calls) {
    if (id >= calls.first_id && id <= calls.last_id) return calls.call;
  }
  return DriverCall::other;
}

struct Functions {
  using Callback = void (*)(void* user, Domain domain, std::uint32_t id, const void* data);
  using RequestBuffer = void (*)(std::uint8_t** buffer, std::size_t* size, std::size_t* records);
  using CompleteBuffer = void (*)(void* context, std::uint32_t stream, std::uint8_t* buffer,
                                  std::size_t size, std::size_t valid_size);

  FunctionFinder find;
  Result (*get_version)(std::uint32_t* version) = find("cuptiGetVersion");
  Result (*get_timestamp)(std::uint64_t* ns) = find("cuptiGetTimestamp");
  Result (*subscribe)(void** subscriber, Callback callback, void* user) = find("cuptiSubscribe");
  Result (*unsubscribe)(void* subscriber) = find("cuptiUnsubscribe");
  Result (*enable_callback)(std::uint32_t on, void* subscriber, Domain domain,
                            std::uint32_t id) = find("cuptiEnableCallback");
  Result (*register_buffers)(RequestBuffer request,
                             CompleteBuffer complete) = find("cuptiActivityRegisterCallbacks");
  Result (*enable)(Kind kind) = find("cuptiActivityEnable");
  Result (*disable)(Kind kind) = find("cuptiActivityDisable");
  Result (*flush)(Flush how) = find("cuptiActivityFlushAll");
  Result (*next_record)(std::uint8_t* buffer, std::size_t valid_size,
                        const Kind** record) = find("cuptiActivityGetNextRecord");
  Result (*take_dropped_count)(void* context, std::uint32_t stream,
                               std::size_t* count) = find("cuptiActivityGetNumDroppedRecords");
  Result (*get_node_id)(const void* node, std::uint64_t* id) = find("cuptiGetGraphNodeId");
};

// The driver's functions that start it, and that describe a GPU. Each gives 0 on success.
struct DriverFunctions {
  FunctionFinder find;
  int (*init)(unsigned flags) = find("cuInit");
  int (*driver_version)(int* version) = find("cuDriverGetVersion");
  int (*device_count)(int* count) = find("cuDeviceGetCount");
  int (*device_attribute)(int* value, int attribute, int device) = find("cuDeviceGetAttribute");
  int (*device_name)(char* name, int size, int device) = find("cuDeviceGetName");
  int (*device_memory)(std::size_t* bytes, int device) = find("cuDeviceTotalMem_v2");
};

}  // namespace cupti
LAYERPROF_COLD_END
