// Where each field of a user-defined record comes from, in the order of the fields' ids.
#include "records/field_layout.h"
#include "records/layouts.h"

namespace tracecup::records {

#if TRACECUP_HAS_NEWEST_CUPTI
namespace {

template <typename Stored, typename Given = Stored>
constexpr Field fieldAt(size_t offset, std::optional<uint8_t> firstBit = std::nullopt) {
  return {static_cast<uint16_t>(offset), sizeof(Stored), sizeof(Given), alignof(Given), firstBit};
}

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): the arguments are members.
#define F(member) fieldAt<decltype(Record::member)>(offsetof(Record, member))
#define U32(member) fieldAt<decltype(Record::member), uint32_t>(offsetof(Record, member))
#define U64(member) fieldAt<decltype(Record::member), uint64_t>(offsetof(Record, member))
#define BITS(member, first) fieldAt<uint8_t>(offsetof(Record, member), first)
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

template <typename Record>
constexpr bool kFields = false;

// clang-format off
template <std::same_as<MemcpyRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(copyKind), F(srcKind), F(dstKind), F(flags), F(bytes), F(start), F(end),
    F(deviceId), F(contextId), F(streamId), U64(correlationId), F(graphNodeId), F(graphId),
    F(channelID), F(channelType), F(isDeviceLaunched), F(copyCount), F(sourceGraphId),
    F(sourceGraphNodeId)};

template <std::same_as<PeerCopyRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(copyKind), F(srcKind), F(dstKind), F(flags), F(bytes), F(start), F(end),
    F(deviceId), F(contextId), F(streamId), F(srcDeviceId), F(srcContextId), F(dstDeviceId),
    F(dstContextId), U64(correlationId), F(graphNodeId), F(graphId), F(channelID), F(channelType),
    F(sourceGraphId), F(sourceGraphNodeId)};

template <std::same_as<MemsetRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(value), F(bytes), F(start), F(end), F(deviceId), F(contextId), F(streamId),
    U64(correlationId), F(flags), F(memoryKind), F(graphNodeId), F(graphId), F(channelID),
    F(channelType), F(isDeviceLaunched), F(sourceGraphId), F(sourceGraphNodeId)};

template <std::same_as<MemoryRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(memoryOperationType), F(memoryKind), U64(correlationId), F(address), F(bytes),
    F(timestamp), F(processId), F(deviceId), F(contextId), F(streamId), F(isAsync),
    F(memoryPoolConfig.memoryPoolType), F(memoryPoolConfig.address),
    F(memoryPoolConfig.releaseThreshold), F(memoryPoolConfig.pool.size),
    F(memoryPoolConfig.pool.processId), F(memoryPoolConfig.utilizedSize), F(source)};

template <std::same_as<PoolRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(memoryPoolOperationType), F(memoryPoolType), U64(correlationId), F(processId),
    F(deviceId), F(minBytesToKeep), F(address), F(size), F(releaseThreshold), F(timestamp),
    F(utilizedSize), F(isManagedPool)};

template <std::same_as<KernelRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), BITS(cacheConfig, 0), BITS(cacheConfig, 4), F(sharedMemoryConfig),
    F(registersPerThread), F(partitionedGlobalCacheRequested), F(partitionedGlobalCacheExecuted),
    F(start), F(end), F(completed), F(deviceId), U64(contextId), U64(streamId), F(gridX),
    F(gridY), F(gridZ), F(blockX), F(blockY), F(blockZ), F(staticSharedMemory),
    F(dynamicSharedMemory), F(localMemoryPerThread), U64(correlationId), F(gridId), F(name),
    F(queued), F(submitted), F(launchType), F(isSharedMemoryCarveoutRequested),
    F(sharedMemoryCarveoutRequested), F(sharedMemoryExecuted), F(graphNodeId),
    F(shmemLimitConfig), F(graphId), F(pAccessPolicyWindow), F(channelID), F(channelType),
    F(clusterX), F(clusterY), F(clusterZ), F(clusterSchedulingPolicy), F(localMemoryTotal_v2),
    F(maxPotentialClusterSize), F(maxActiveClusters), F(isDeviceLaunched), F(priority),
    F(executionModel), F(sourceGraphId), F(sourceGraphNodeId)};

template <std::same_as<ApiRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(cbid), F(start), F(end), F(processId), U64(threadId), U64(correlationId),
    F(returnValue)};

template <std::same_as<DeviceRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(flags), F(globalMemoryBandwidth), F(globalMemorySize), F(constantMemorySize),
    F(l2CacheSize), F(numThreadsPerWarp), F(coreClockRate), F(numMemcpyEngines),
    F(numMultiprocessors), F(maxIPC), F(maxWarpsPerMultiprocessor), F(maxBlocksPerMultiprocessor),
    F(maxSharedMemoryPerMultiprocessor), F(maxRegistersPerMultiprocessor),
    F(maxRegistersPerBlock), F(maxSharedMemoryPerBlock), F(maxThreadsPerBlock), F(maxBlockDimX),
    F(maxBlockDimY), F(maxBlockDimZ), F(maxGridDimX), F(maxGridDimY), F(maxGridDimZ),
    F(computeCapabilityMajor), F(computeCapabilityMinor), F(id), F(eccEnabled), F(uuid), F(name),
    F(isCudaVisible), F(isMigEnabled), F(gpuInstanceId), F(computeInstanceId), F(migUuid),
    F(isNumaNode), F(numaId), F(numTpcs)};

template <std::same_as<ContextRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(contextId), F(deviceId), F(computeApiKind), U32(nullStreamId), F(parentContextId),
    F(isGreenContext), F(numMultiprocessors), F(cigMode), U32(processId)};

template <std::same_as<NameRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(objectKind), F(objectId), F(name)};

template <std::same_as<MarkerRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(flags), F(timestamp), F(id), F(objectId.pt.processId), U64(objectId.pt.threadId),
    F(name), F(domain)};

template <std::same_as<MarkerDataRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(flags), F(id), F(payloadKind), F(payload), F(color), F(category), F(cuptiDomainId)};

template <std::same_as<OverheadRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(overheadKind), F(objectId.pt.processId), U64(objectId.pt.threadId), F(start),
    F(end), U64(correlationId), F(overheadData)};

template <std::same_as<EnvironmentRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(deviceId), F(timestamp), F(environmentKind), F(data)};

template <std::same_as<EventRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), U64(correlationId), F(contextId), F(streamId), U64(eventId), F(deviceId),
    F(deviceTimestamp), F(cudaEventSyncId), F(graphNodeId), F(graphId), F(sourceGraphId),
    F(sourceGraphNodeId)};

template <std::same_as<StreamRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(contextId), F(streamId), F(priority), F(flag), U64(correlationId)};

template <std::same_as<SynchronizationRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(type), F(start), F(end), U64(correlationId), F(contextId), F(streamId),
    U64(cudaEventId), F(cudaEventSyncId), F(returnValue)};

template <std::same_as<ExternalIdRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(externalKind), F(externalId), U64(correlationId)};

template <std::same_as<JitRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(jitEntryType), F(jitOperationType), F(deviceId), F(start), F(end),
    U64(correlationId), F(jitOperationCorrelationId), F(cacheSize), F(cachePath), F(processId),
    U64(threadId)};

template <std::same_as<GraphRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), U64(correlationId), F(start), F(end), F(deviceId), F(graphId), F(contextId),
    F(streamId), F(endDeviceId), F(endContextId)};

template <std::same_as<HostNodeRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(streamId), F(contextId), F(deviceId), U64(correlationId), F(graphId),
    F(graphNodeId), F(processId), U64(threadId), F(start), F(end)};

template <std::same_as<HostLaunchRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(streamId), F(contextId), F(deviceId), U64(correlationId), F(processId),
    U64(threadId), F(start), F(end)};

template <std::same_as<GreenContextRecord> Record>
constexpr std::array kFields<Record>{
    F(kind), F(contextId), F(parentContextId), F(deviceId), F(numMultiprocessors), F(numTpcs),
    F(logicalTpcMaskSize), F(logicalTpcMask), F(workqueueResourceId),
    F(workqueueConcurrencyLimit), F(workqueueSharingScope), F(workqueueChannelCount),
    F(workqueueChannelIds)};

// clang-format on

#undef F
#undef U32
#undef U64
#undef BITS

template <typename Record, size_t Count>
std::span<const Field> all() {
  static_assert(kFields<Record>.size() == Count);
  // Each field may be widened or padded to 8 bytes.
  static_assert(std::max(sizeof(Record) + 64, 8 * Count + 32) <= sizeof(FieldLayouts::Scratch));
  return kFields<Record>;
}

}  // namespace

std::span<const Field> fieldsOf(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return all<MemcpyRecord, MEMCPY_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return all<PeerCopyRecord, MEMCPY2_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return all<MemsetRecord, MEMSET_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return all<MemoryRecord, MEMORY_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return all<PoolRecord, MEMORY_POOL_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return all<KernelRecord, KERNEL_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return all<ApiRecord, API_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return all<DeviceRecord, DEVICE_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      return all<ContextRecord, CONTEXT_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_NAME:
      return all<NameRecord, NAME_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_MARKER:
      return all<MarkerRecord, MARKER_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_MARKER_DATA:
      return all<MarkerDataRecord, MARKER_DATA_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return all<OverheadRecord, OVERHEAD_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_ENVIRONMENT:
      return all<EnvironmentRecord, ENVIRONMENT_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      return all<EventRecord, CUDA_EVENT_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_STREAM:
      return all<StreamRecord, STREAM_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return all<SynchronizationRecord, SYNCHRONIZATION_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
      return all<ExternalIdRecord, EXTERNAL_CORRELATION_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_JIT:
      return all<JitRecord, JIT_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return all<GraphRecord, GRAPH_TRACE_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE:
      return all<HostNodeRecord, GRAPH_HOST_NODE_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_HOST_LAUNCH:
      return all<HostLaunchRecord, HOST_LAUNCH_FIELD_MAX>();
    case CUPTI_ACTIVITY_KIND_GREEN_CONTEXT:
      return all<GreenContextRecord, GREEN_CONTEXT_FIELD_MAX>();
    default:
      return {};
  }
}
#else
std::span<const Field> fieldsOf(CUpti_ActivityKind /*kind*/) { return {}; }
#endif

}  // namespace tracecup::records
