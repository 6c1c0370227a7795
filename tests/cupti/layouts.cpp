// Checks cupti/interface.hpp against NVIDIA's own headers. It only has to compile.
#include <cupti.h>
#include <layerprof/cupti/interface.hpp>
#include <layerprof/hosted/device/gpu_facts.hpp>

#include <cstddef>

using namespace layerprof::detail::cupti;
using layerprof::detail::GpuAttribute;

#if CUPTI_API_VERSION >= 130100
using Kernel = CUpti_ActivityKernel11;
#elif CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
#else
using Kernel = CUpti_ActivityKernel9;
#endif
#if CUPTI_API_VERSION >= 26
using Copy = CUpti_ActivityMemcpy6;
#else
using Copy = CUpti_ActivityMemcpy5;
#endif

#define FIELD(Ours, ours, Theirs, theirs)                           \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))
#define VALUE(ours, theirs) static_assert(static_cast<int>(ours) == static_cast<int>(theirs))
#define CALL(kind, function) \
  static_assert(driver_call(CUPTI_DRIVER_TRACE_CBID_##function) == DriverCall::kind)

template <class Ours, class Theirs>
constexpr bool has_common_fields() {
  FIELD(Ours, kind, Theirs, kind);
  FIELD(Ours, start_ns, Theirs, start);
  FIELD(Ours, end_ns, Theirs, end);
  FIELD(Ours, device, Theirs, deviceId);
  FIELD(Ours, stream, Theirs, streamId);
  FIELD(Ours, correlation, Theirs, correlationId);
  FIELD(Ours, graph_node, Theirs, graphNodeId);
  return sizeof(Ours) <= sizeof(Theirs);
}
static_assert(has_common_fields<KernelRecord, Kernel>());
static_assert(has_common_fields<CopyRecord, Copy>());
static_assert(has_common_fields<CopyRecord, CUpti_ActivityMemset4>());
static_assert(has_common_fields<PeerCopyRecord, CUpti_ActivityMemcpyPtoP4>());

FIELD(KernelRecord, name, Kernel, name);
static_assert(offsetof(KernelRecord, grid) == offsetof(Kernel, gridX));
static_assert(offsetof(KernelRecord, block) == offsetof(Kernel, blockX));
static_assert(offsetof(Kernel, blockZ) - offsetof(Kernel, gridX) == 5 * sizeof(std::int32_t));
FIELD(CopyRecord, bytes, Copy, bytes);
FIELD(CopyRecord, bytes, CUpti_ActivityMemset4, bytes);
FIELD(CopyRecord, bytes, CUpti_ActivityMemcpyPtoP4, bytes);
FIELD(CopyRecord, copy_kind, Copy, copyKind);
FIELD(CopyRecord, source_memory, Copy, srcKind);
FIELD(CopyRecord, destination_memory, Copy, dstKind);

FIELD(CallbackData, site, CUpti_CallbackData, callbackSite);
FIELD(CallbackData, parameters, CUpti_CallbackData, functionParams);
FIELD(CallbackData, result, CUpti_CallbackData, functionReturnValue);
FIELD(CallbackData, correlation, CUpti_CallbackData, correlationId);
FIELD(ResourceData, graph_data, CUpti_ResourceData, resourceDescriptor);
FIELD(GraphData, node, CUpti_GraphData, node);
FIELD(GraphData, original_node, CUpti_GraphData, originalNode);

// The tracer reads these by their position.
static_assert(offsetof(cuGraphLaunch_params, hGraph) == 0);
static_assert(offsetof(cuGraphExecDestroy_params, hGraphExec) == 0);
static_assert(offsetof(cuGraphExecUpdate_v2_params, hGraphExec) == 0);
static_assert(offsetof(cuGraphExecUpdate_v2_params, hGraph) == sizeof(void*));
static_assert(offsetof(cuStreamEndCapture_params, phGraph) == sizeof(void*));

VALUE(Result::success, CUPTI_SUCCESS);
VALUE(Result::other_subscriber, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
VALUE(Result::no_permission, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
#if CUPTI_API_VERSION >= 130000
VALUE(Domain::state, CUPTI_CB_DOMAIN_STATE);
VALUE(fatal_error_id, CUPTI_CBID_STATE_FATAL_ERROR);
#endif
VALUE(Domain::driver, CUPTI_CB_DOMAIN_DRIVER_API);
VALUE(Domain::resource, CUPTI_CB_DOMAIN_RESOURCE);
VALUE(Site::enter, CUPTI_API_ENTER);
VALUE(Site::exit, CUPTI_API_EXIT);
VALUE(Flush::forced, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
VALUE(Kind::copy, CUPTI_ACTIVITY_KIND_MEMCPY);
VALUE(Kind::set, CUPTI_ACTIVITY_KIND_MEMSET);
VALUE(Kind::kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
VALUE(Kind::peer_copy, CUPTI_ACTIVITY_KIND_MEMCPY2);
VALUE(NodeEvent::created, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
VALUE(NodeEvent::destroyed, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING);
VALUE(NodeEvent::cloned, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);

VALUE(GpuAttribute::clock_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
VALUE(GpuAttribute::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
VALUE(GpuAttribute::is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
VALUE(GpuAttribute::memory_clock_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
VALUE(GpuAttribute::memory_bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
VALUE(GpuAttribute::capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
VALUE(GpuAttribute::capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);

CALL(launch, cuLaunchKernel);
CALL(launch, cuLaunchKernel_ptsz);
CALL(launch, cuLaunchKernelEx);
CALL(launch, cuLaunchKernelEx_ptsz);
CALL(launch, cuLaunchCooperativeKernel);
CALL(launch, cuLaunchCooperativeKernel_ptsz);
CALL(launch, cuMemcpyAsync);
CALL(launch, cuMemcpyAsync_ptsz);
CALL(launch, cuMemcpyHtoD_v2);
CALL(launch, cuMemcpyDtoH_v2_ptds);
CALL(launch, cuMemcpyHtoDAsync_v2);
CALL(launch, cuMemcpyDtoDAsync_v2_ptsz);
CALL(launch, cuMemcpy2DAsync_v2);
CALL(launch, cuMemcpyPeerAsync);
CALL(launch, cuMemsetD8Async);
CALL(launch, cuMemsetD32Async_ptsz);
CALL(launch, cuMemsetD8_v2);
CALL(launch, cuMemsetD2D32_v2_ptds);
CALL(graph_launch, cuGraphLaunch);
CALL(graph_launch, cuGraphLaunch_ptsz);
CALL(begin_capture, cuStreamBeginCapture_v2);
CALL(begin_capture, cuStreamBeginCapture_v2_ptsz);
CALL(end_capture, cuStreamEndCapture);
CALL(end_capture, cuStreamEndCapture_ptsz);
CALL(update_graph, cuGraphExecUpdate);
CALL(update_graph, cuGraphExecUpdate_v2);
CALL(destroy_graph, cuGraphExecDestroy);
CALL(other, cuStreamSynchronize);
CALL(other, cuEventRecord);
CALL(other, cuMemAlloc_v2);
#if CUPTI_API_VERSION >= 130100
CALL(launch, cuMemcpyBatchAsync);
CALL(launch, cuMemcpyBatchAsync_v2);
CALL(launch, cuMemcpy3DBatchAsync_v2_ptsz);
CALL(begin_capture, cuStreamBeginCaptureToGraph);
#endif
