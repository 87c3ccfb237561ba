#include "sources/cuda/reports/resource_records.h"

#include <algorithm>
#include <cstring>

#include "base/thread_identity.h"
#include "dispatch/api_call.h"
#include "driver/scopes.h"
#include "model/device.h"
#include "model/primary_context.h"

namespace tracecup::cuda {
namespace {

// On each GPU that CUDA 13 supports.
constexpr uint32_t kMultiprocessorsInTpc = 2;

void describeLimits(CUdevice device, records::DeviceRecord& record) {
  const auto get = [&](CUdevice_attribute attribute) {
    return static_cast<uint32_t>(model::attributeOf(device, attribute));
  };
  record.constantMemorySize = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  record.l2CacheSize = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  record.numThreadsPerWarp = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  record.coreClockRate = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  record.numMemcpyEngines = get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  record.numMultiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  record.maxBlocksPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  record.maxSharedMemoryPerMultiprocessor =
      get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  record.maxRegistersPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  record.maxRegistersPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  record.maxSharedMemoryPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  record.maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  record.maxBlockDimX = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  record.maxBlockDimY = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
  record.maxBlockDimZ = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  record.maxGridDimX = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  record.maxGridDimY = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  record.maxGridDimZ = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  record.computeCapabilityMajor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  record.computeCapabilityMinor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  record.eccEnabled = get(CU_DEVICE_ATTRIBUTE_ECC_ENABLED);
  record.maxWarpsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) /
                                     std::max(get(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 1U);
  // In kB/s, at two transfers for each tick of the memory's clock.
  record.globalMemoryBandwidth = uint64_t{get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)} * 2 *
                                 get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  if (get(CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS) != 0) {
    record.flags = CUPTI_ACTIVITY_FLAG_DEVICE_CONCURRENT_KERNELS;
  }
  TRACECUP_SET_FIELD(record, numTpcs, record.numMultiprocessors / kMultiprocessorsInTpc);
  const uint32_t isNumaNode = get(CU_DEVICE_ATTRIBUTE_NUMA_CONFIG);
  TRACECUP_SET_FIELD(record, isNumaNode, isNumaNode);
  TRACECUP_SET_FIELD(record, numaId,
                     isNumaNode != 0 ? get(CU_DEVICE_ATTRIBUTE_NUMA_ID) : UINT32_MAX);
}

records::DeviceRecord deviceRecord(CUdevice device) {
  records::DeviceRecord record{};
  describeLimits(device, record);
  size_t bytes = 0;
  CUuuid instance{};
  driver::cuDeviceTotalMem(&bytes, device);
  driver::cuDeviceGetUuid(&instance, device);
  CUuuid whole = instance;
  driver::cuDeviceGetWholeUuid(&whole, device);
  record.id = static_cast<uint32_t>(device);
  record.globalMemorySize = bytes;
  record.uuid = whole;
  record.isCudaVisible = 1;
  record.isMigEnabled = std::memcmp(&whole, &instance, sizeof whole) != 0 ? 1 : 0;
  if (record.isMigEnabled != 0) record.migUuid = instance;
  record.maxIPC = UINT32_MAX;
  record.gpuInstanceId = UINT32_MAX;
  record.computeInstanceId = UINT32_MAX;
  return record;
}

CUpti_ActivityStreamFlag flagOf(model::StreamOrder order) {
  if (order == model::StreamOrder::kLegacy) return CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL;
  return order == model::StreamOrder::kBlocking ? CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT
                                                : CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING;
}

// The driver cannot list contexts. Of those older than the library, these can be found.
std::vector<const model::Context*> findContexts() {
  model::currentContext();
  for (CUdevice device = 0; device < model::deviceCount().value_or(0); ++device) {
    model::activePrimaryContext(device);
  }
  return model::knownContexts();
}

}  // namespace

void reportDevices(const dispatch::Recipients& recipients) {
  if (!recipients) return;
  for (CUdevice device = 0; device < model::deviceCount().value_or(0); ++device) {
    records::DeviceRecord record = deviceRecord(device);
    recipients.send(nullptr, 0, [&](const client::ActivityState&, uint64_t) {
      record.name = strdup(model::nameOf(device).c_str());  // The header lets the client free it.
      return record;
    });
  }
}

void reportDeviceAttributes(const dispatch::Recipients& recipients) {
  for (CUdevice device = 0; recipients && device < model::deviceCount().value_or(0); ++device) {
    for (int number = 1; number < CU_DEVICE_ATTRIBUTE_MAX; ++number) {
      const auto attribute = static_cast<CUdevice_attribute>(number);
      int value = 0;
      if (driver::cuDeviceGetAttribute(&value, attribute, device) != CUDA_SUCCESS) continue;
      records::AttributeRecord record{.flags = CUPTI_ACTIVITY_FLAG_DEVICE_ATTRIBUTE_CUDEVICE,
                                      .deviceId = static_cast<uint32_t>(device),
                                      .attribute{.cu = attribute}};
      record.value.vInt32 = value;
      recipients.sendStamped(nullptr, 0, record);
    }
  }
}

#if TRACECUP_HAS_NEWEST_CUPTI
void reportGreenContext(const model::Context& context, CUgreenCtx green) {
  const dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_GREEN_CONTEXT);
  if (!recipients) return;
  CUdevResource queues{};
  driver::cuGreenCtxGetDevResource(green, &queues, CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG);
  recipients.sendStamped(&context, 0,
                         records::GreenContextRecord{
                             .contextId = context.id,
                             .parentContextId = context.owner().id,
                             .deviceId = static_cast<uint32_t>(context.device),
                             .numTpcs = context.multiprocessors / kMultiprocessorsInTpc,
                             .numMultiprocessors = static_cast<uint16_t>(context.multiprocessors),
                             .workqueueConcurrencyLimit = queues.wqConfig.wqConcurrencyLimit,
                             .workqueueSharingScope = queues.wqConfig.sharingScope});
}
#endif

std::optional<model::KnownStream> legacyStreamOf(const model::Context& context) {
  const driver::InContext inContext(context.handle);
  if (inContext.status() != CUDA_SUCCESS) return std::nullopt;
  return model::knownStream(CU_STREAM_LEGACY);
}

void reportContext(const dispatch::Recipients& recipients, const model::Context& context) {
  if (!recipients) return;
  const bool isShared = model::attributeOf(context.device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0;
  records::ContextRecord record{};
  record.contextId = context.id;
  record.deviceId = static_cast<uint32_t>(context.device);
  record.computeApiKind =
      isShared ? CUPTI_ACTIVITY_COMPUTE_API_CUDA_MPS : CUPTI_ACTIVITY_COMPUTE_API_CUDA;
  if (const auto stream = legacyStreamOf(context))
    record.nullStreamId = static_cast<uint16_t>(stream->id);
  TRACECUP_SET_FIELD(record, processId, ThreadIdentity::current().processId);
  if (context.parent != nullptr) {
    TRACECUP_SET_FIELD(record, isGreenContext, 1);
    TRACECUP_SET_FIELD(record, parentContextId, context.parent->id);
    TRACECUP_SET_FIELD(record, numMultiprocessors, static_cast<uint16_t>(context.multiprocessors));
  }
  recipients.sendStamped(&context, 0, record);
}

void reportStream(const dispatch::Recipients& recipients, const model::KnownStream& stream,
                  uint32_t correlationId) {
  recipients.sendStamped(stream.context, correlationId,
                         records::StreamRecord{.contextId = stream.context->id,
                                               .streamId = static_cast<uint32_t>(stream.id),
                                               .priority = static_cast<uint32_t>(stream.priority),
                                               .flag = flagOf(stream.order),
                                               .correlationId = correlationId});
}

void reportExisting(CUpti_ActivityKind kind, ClientSlot client) {
  const dispatch::Recipients recipients(kind, ClientSet(client));
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE) {
    reportDevices(recipients);
  } else if (kind == CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE) {
    reportDeviceAttributes(recipients);
  } else if (kind == CUPTI_ACTIVITY_KIND_CONTEXT) {
    for (const model::Context* context : findContexts()) reportContext(recipients, *context);
  } else if (kind == CUPTI_ACTIVITY_KIND_STREAM) {
    for (const model::Context* context : findContexts()) legacyStreamOf(*context);
    std::vector<model::KnownStream> streams = model::knownStreamsOf(nullptr);
    std::reverse(streams.begin(), streams.end());  // Newest first, as NVIDIA's come.
    for (const model::KnownStream& stream : streams) reportStream(recipients, stream, 0);
  }
  dispatch::ApiCall::publishUnlessInside();
}

}  // namespace tracecup::cuda
