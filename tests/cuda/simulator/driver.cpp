// The simulated driver. Each function is checked against the type that CUDA's headers give it.
#include <cudaTypedefs.h>

#include <cstring>

#include "cuda/simulator/machine.hpp"
#include "support/manual_clock.hpp"

namespace sim {
namespace {

void* host_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

CUresult context_error(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return context->is_active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

// Resolves it.
CUresult stream_error(const Call& call, CUstream& stream) {
  if (!call.require(stream != nullptr, "stream 0 has two meanings"))
    return CUDA_ERROR_INVALID_HANDLE;
  const bool is_legacy = stream == CU_STREAM_LEGACY;
  stream = resolve(stream);
  if (stream == nullptr) return context_error(this_thread().context);
  if (!call.require_alive(stream->context, stream->context_id)) return CUDA_ERROR_INVALID_HANDLE;
  return is_legacy && machine().capture != nullptr ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
                                                   : call.error();
}

CUresult ordinary_stream_error(const Call& call, CUstream& stream) {
  const CUresult error = stream_error(call, stream);
  call.require(error != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream spoils a capture");
  call.require(error != CUDA_SUCCESS || !stream->is_capturing, "the stream is capturing");
  return error;
}

CUresult creation_error(const Call& call) {
  call.require_safe_beside_capture();
  const CUresult error = context_error(this_thread().context);
  return call.require(error == CUDA_SUCCESS, "no context is current") ? call.error() : error;
}

CUresult init(unsigned /*flags*/) { return Call("cuInit").error(); }

CUresult driver_version(int* version) {
  *version = 12080;
  return CUDA_SUCCESS;
}

CUresult error_name(CUresult error, const char** name) {
  switch (error) {
    case CUDA_ERROR_NO_DEVICE: *name = "CUDA_ERROR_NO_DEVICE"; return CUDA_SUCCESS;
    case CUDA_ERROR_ILLEGAL_ADDRESS: *name = "CUDA_ERROR_ILLEGAL_ADDRESS"; return CUDA_SUCCESS;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

// The figures that NVIDIA publishes for an H100 SXM.
CUresult device_attribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  static const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2'619'000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120}};
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult device_name(char* name, int size, CUdevice /*device*/) {
  std::strncpy(name, "Simulated", static_cast<std::size_t>(size));
  return CUDA_SUCCESS;
}

CUresult device_memory(std::size_t* size_bytes, CUdevice /*device*/) {
  *size_bytes = std::size_t{80} << 30;
  return CUDA_SUCCESS;
}

CUresult get_context(CUcontext* context) {
  *context = this_thread().context;
  return CUDA_SUCCESS;
}

CUresult set_context(CUcontext context) {
  this_thread().context = context;
  return CUDA_SUCCESS;
}

CUresult context_device(CUdevice* device) {
  const Call call("cuCtxGetDevice");
  const CUresult error = context_error(this_thread().context);
  if (error == CUDA_SUCCESS) *device = this_thread().context->device;
  return error;
}

CUresult context_id(CUcontext context, unsigned long long* id) {
  const Call call("cuCtxGetId");
  if (context == nullptr) context = this_thread().context;
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  *id = context->id;  // even after a reset, which no document rules out
  return call.error();
}

CUresult primary_state(CUdevice device, unsigned* /*flags*/, int* is_active) {
  const Call call("cuDevicePrimaryCtxGetState");
  *is_active = machine().primaries[device].is_active ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult retain_primary(CUcontext* context, CUdevice device) {
  const Call call("cuDevicePrimaryCtxRetain");
  call.require(machine().primaries[device].is_active, "this creates a context");
  *context = activate(device);
  return CUDA_SUCCESS;
}

CUresult release_primary(CUdevice /*device*/) { return CUDA_SUCCESS; }

CUresult new_stream(CUstream* stream, unsigned flags) {
  const Call call("cuStreamCreate");
  call.require(flags == CU_STREAM_NON_BLOCKING, "a blocking stream waits for the legacy stream");
  if (const CUresult error = creation_error(call)) return error;
  *stream = add_stream(this_thread().context);
  (*stream)->is_users = false;
  return CUDA_SUCCESS;
}

CUresult synchronize_stream(CUstream stream) {
  const Call call("cuStreamSynchronize");
  call.require_safe_beside_capture();
  if (const CUresult error = ordinary_stream_error(call, stream)) return error;
  call.require(!stream->is_users, "this waits for the user's work");
  ++log().waits;
  return CUDA_SUCCESS;
}

CUresult stream_context(CUstream stream, CUcontext* context) {
  const Call call("cuStreamGetCtx");
  if (const CUresult error = ordinary_stream_error(call, stream)) return error;
  *context = stream->context;
  return CUDA_SUCCESS;
}

CUresult stream_id(CUstream stream, unsigned long long* id) {
  const Call call("cuStreamGetId");
  if (const CUresult error = ordinary_stream_error(call, stream)) return error;
  *id = stream->id;
  return CUDA_SUCCESS;
}

CUresult create_event(CUevent* event, unsigned flags) {
  const Call call("cuEventCreate");
  call.require((flags & CU_EVENT_DISABLE_TIMING) == 0, "the event cannot be timed");
  if (const CUresult error = creation_error(call)) return error;
  ++log().events_created;
  *event =
      &machine().events.emplace_back(CUevent_st{this_thread().context, this_thread().context->id});
  return CUDA_SUCCESS;
}

CUresult record_event(CUevent event, CUstream stream, unsigned flags) {
  const Call call("cuEventRecordWithFlags");
  const bool is_external = flags == CU_EVENT_RECORD_EXTERNAL;
  if (const CUresult error =
          is_external ? stream_error(call, stream) : ordinary_stream_error(call, stream))
    return error;
  if (!call.require_alive(event->context, event->context_id) ||
      !call.require(event->context == stream->context, "the event is another device's") ||
      !call.require(is_external == stream->is_capturing, "an event node needs a capture")) {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  if (is_external) {
    add_node(stream, 0, event);
  } else {
    *event = {event->context, event->context_id, true, enqueue(stream, settings().event_ns)};
  }
  return CUDA_SUCCESS;
}

CUresult state_of(const Call& call, CUevent event) {
  call.require(event->is_recorded, "an event that was never recorded reads as finished");
  call.require(now_ns() >= event->pending_from_ns,
               "a graph's event may still hold its last result");
  if (const CUresult error = call.error()) return error;
  return now_ns() >= event->at_ns ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult query_event(CUevent event) {
  const Call call("cuEventQuery");
  call.require_safe_beside_capture();
  if (!call.require_alive(event->context, event->context_id)) return CUDA_ERROR_INVALID_HANDLE;
  return state_of(call, event);
}

CUresult elapsed_ms(float* ms, CUevent begin, CUevent end) {
  const Call call("cuEventElapsedTime");
  call.require_safe_beside_capture();
  if (!call.require_alive(begin->context, begin->context_id) ||
      !call.require_alive(end->context, end->context_id) ||
      !call.require(begin->context == end->context, "the events are on two devices")) {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  ManualClock::ticks += settings().reading_ns;
  for (CUevent event : {begin, end}) {
    if (const CUresult error = state_of(call, event)) return error;
  }
  const auto device_ns = [](CUevent event) {
    const double rate = 1 + settings().drift_ppm[event->context->device] / 1e6;
    const auto ns = static_cast<std::uint64_t>(static_cast<double>(event->at_ns) * rate);
    return static_cast<double>(ns - ns % settings().resolution_ns);
  };
  *ms = static_cast<float>((device_ns(end) - device_ns(begin)) / 1e6);
  return CUDA_SUCCESS;
}

CUresult capture_status(CUstream stream, CUstreamCaptureStatus* status) {
  const Call call("cuStreamIsCapturing");
  if (const CUresult error = stream_error(call, stream)) return error;
  *status = stream->is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult capture_info(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/,
                      CUgraph* /*graph*/, const CUgraphNode** latest, std::size_t* count) {
  *latest = &stream->last_node;
  *count = 1;
  return capture_status(stream, status);
}

CUresult exchange_capture_mode(CUstreamCaptureMode* mode) {
  const Call call("cuThreadExchangeStreamCaptureMode");
  call.require(context_error(this_thread().context) == CUDA_SUCCESS, "this can create a context");
  std::swap(*mode, this_thread().capture_mode);
  return CUDA_SUCCESS;
}

CUresult set_node_event(CUgraphExec graph, CUgraphNode node, CUevent event) {
  const Call call("cuGraphExecEventRecordNodeSetEvent");
  call.require_alive(event->context, event->context_id);
  ManualClock::ticks += settings().node_update_ns;
  for (CUgraphNode_st& own : graph->nodes) {
    if (&own != node || own.event == nullptr) continue;
    own.event = event;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult allocate_on_device(CUdeviceptr* address, std::size_t size_bytes) {
  if (const CUresult error = creation_error(Call("cuMemAlloc"))) return error;
  *address = reinterpret_cast<CUdeviceptr>(allocate(CU_MEMORYTYPE_DEVICE, size_bytes));
  return CUDA_SUCCESS;
}

CUresult allocate_pinned(void** address, std::size_t size_bytes, unsigned /*flags*/) {
  if (const CUresult error = creation_error(Call("cuMemHostAlloc"))) return error;
  *address = allocate(CU_MEMORYTYPE_HOST, size_bytes);
  return CUDA_SUCCESS;
}

// Copies happen at once, as the kernels of tests do.
CUresult copy_to_device(CUdeviceptr to, const void* from, std::size_t size_bytes, CUstream stream) {
  const Call call("cuMemcpyHtoDAsync");
  if (const CUresult error = ordinary_stream_error(call, stream)) return error;
  std::memcpy(host_pointer(to), from, size_bytes);
  return CUDA_SUCCESS;
}

CUresult copy_to_host(void* to, CUdeviceptr from, std::size_t size_bytes, CUstream stream) {
  const Call call("cuMemcpyDtoHAsync");
  if (const CUresult error = ordinary_stream_error(call, stream)) return error;
  call.require(!stream->is_users || allocation_at(to) != nullptr,
               "a copy to pageable memory waits");
  if (allocation_at(host_pointer(from)) == nullptr) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(to, host_pointer(from), size_bytes);
  return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is CUDA's
CUresult pointer_attributes(unsigned count, CUpointer_attribute* attributes, void** values,
                            CUdeviceptr address) {
  const Call call("cuPointerGetAttributes");
  const Allocation* allocation = allocation_at(host_pointer(address));
  for (unsigned i = 0; i < count; ++i) {
    const bool has_type =
        attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE && allocation != nullptr;
    *static_cast<unsigned*>(values[i]) = has_type ? unsigned{allocation->type} : 0;
  }
  return CUDA_SUCCESS;
}

}  // namespace

CUresult find_driver_function(const char* symbol, void** function, int version,
                              cuuint64_t /*flags*/, CUdriverProcAddressQueryResult* /*result*/) {
  Call("cuGetProcAddress").require(version == 12000, "these are the functions of CUDA 12.0");
#define ENTRY(name, since, function) \
  { #name, reinterpret_cast < void*>(static_cast <PFN_##name##_v##since>(function)) }
  static const std::map<std::string, void*> functions{
      ENTRY(cuInit, 2000, init),
      ENTRY(cuDriverGetVersion, 2020, driver_version),
      ENTRY(cuGetErrorName, 6000, error_name),
      ENTRY(cuDeviceGetAttribute, 2000, device_attribute),
      ENTRY(cuDeviceGetName, 2000, device_name),
      ENTRY(cuDeviceTotalMem, 3020, device_memory),
      ENTRY(cuCtxGetCurrent, 4000, get_context),
      ENTRY(cuCtxSetCurrent, 4000, set_context),
      ENTRY(cuCtxGetDevice, 2000, context_device),
      ENTRY(cuCtxGetId, 12000, context_id),
      ENTRY(cuDevicePrimaryCtxGetState, 7000, primary_state),
      ENTRY(cuDevicePrimaryCtxRetain, 7000, retain_primary),
      ENTRY(cuDevicePrimaryCtxRelease, 11000, release_primary),
      ENTRY(cuStreamCreate, 2000, new_stream),
      ENTRY(cuStreamSynchronize, 2000, synchronize_stream),
      ENTRY(cuStreamGetCtx, 9020, stream_context),
      ENTRY(cuStreamGetId, 12000, stream_id),
      ENTRY(cuEventCreate, 2000, create_event),
      ENTRY(cuEventRecordWithFlags, 11010, record_event),
      ENTRY(cuEventQuery, 2000, query_event),
      ENTRY(cuEventElapsedTime, 2000, elapsed_ms),
      ENTRY(cuStreamIsCapturing, 10000, capture_status),
      ENTRY(cuStreamGetCaptureInfo, 11030, capture_info),
      ENTRY(cuThreadExchangeStreamCaptureMode, 10010, exchange_capture_mode),
      ENTRY(cuGraphExecEventRecordNodeSetEvent, 11010, set_node_event),
      ENTRY(cuMemAlloc, 3020, allocate_on_device),
      ENTRY(cuMemHostAlloc, 2020, allocate_pinned),
      ENTRY(cuMemcpyHtoDAsync, 3020, copy_to_device),
      ENTRY(cuMemcpyDtoHAsync, 3020, copy_to_host),
      ENTRY(cuPointerGetAttributes, 7000, pointer_attributes)};
#undef ENTRY
  const auto found = functions.find(symbol);
  *function = found == functions.end() ? nullptr : found->second;
  return CUDA_SUCCESS;
}

}  // namespace sim
