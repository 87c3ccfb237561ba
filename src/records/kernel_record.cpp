#include "records/kernel_record.h"

#include <algorithm>

namespace tracecup::records {
namespace {

// A kernel gets more shared memory than this only by opting in.
constexpr int kDefaultSharedLimit = 48 * 1024;

void setCluster(KernelRecord& record, const model::Extent& cluster) {
  record.clusterX = cluster[0];
  record.clusterY = cluster[1];
  record.clusterZ = cluster[2];
}

void setCarveout(KernelRecord& record, int percent) {
  record.isSharedMemoryCarveoutRequested = percent >= 0 ? 1 : 0;
  record.sharedMemoryCarveoutRequested = static_cast<uint8_t>(std::max(percent, 0));
}

void apply(const CUlaunchAttribute& attribute, KernelRecord& record) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      if (value.cooperative != 0) {
        record.launchType = CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE;
      }
      break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      TRACECUP_SET_FIELD(record, priority, value.priority);
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      setCluster(record, {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z});
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      record.clusterSchedulingPolicy = value.clusterSchedulingPolicyPreference;
      break;
#if TRACECUP_HAS(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      setCarveout(record, static_cast<int>(value.sharedMemCarveout));
      break;
#endif
    default:
      break;
  }
}

}  // namespace

GpuRecord kernelRecord(const Launch& launch, const model::Context& context) {
  const model::Function& function = model::functionOf(launch.function, context);

  GpuRecord result{.kernel{}};
  KernelRecord& record = result.kernel;
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = function.name;
  record.gridX = static_cast<int32_t>(launch.grid[0]);
  record.gridY = static_cast<int32_t>(launch.grid[1]);
  record.gridZ = static_cast<int32_t>(launch.grid[2]);
  record.blockX = static_cast<int32_t>(launch.block[0]);
  record.blockY = static_cast<int32_t>(launch.block[1]);
  record.blockZ = static_cast<int32_t>(launch.block[2]);
  record.registersPerThread = static_cast<uint16_t>(function.registers);
  record.staticSharedMemory = function.staticSharedBytes;
  record.dynamicSharedMemory = static_cast<int32_t>(launch.sharedBytes);
  record.localMemoryPerThread = static_cast<uint32_t>(function.localBytes);
  record.launchType = launch.type;
  record.channelType = CUPTI_CHANNEL_TYPE_COMPUTE;
  // Only Maxwell and Pascal have this cache, and CUDA 13 supports neither.
  record.partitionedGlobalCacheRequested =
      CUPTI_ACTIVITY_PARTITIONED_GLOBAL_CACHE_CONFIG_NOT_SUPPORTED;
  record.partitionedGlobalCacheExecuted =
      CUPTI_ACTIVITY_PARTITIONED_GLOBAL_CACHE_CONFIG_NOT_SUPPORTED;
  if (function.maxDynamicSharedBytes + function.staticSharedBytes > kDefaultSharedLimit) {
    record.shmemLimitConfig = CUPTI_FUNC_SHMEM_LIMIT_OPTIN;
  }
  setCluster(record, function.cluster);
  setCarveout(record, function.carveoutPercent);
  record.cacheConfig.config.requested = function.cacheConfig;
  TRACECUP_SET_FIELD(record, priority, launch.priority);
  for (const CUlaunchAttribute& attribute : launch.attributes) apply(attribute, record);
  if (record.clusterX != 0) {
    const model::ClusterLimits limits = model::clusterLimitsOf(
        function,
        {launch.block, {record.clusterX, record.clusterY, record.clusterZ}, launch.sharedBytes});
    record.maxPotentialClusterSize = limits.largest;
    record.maxActiveClusters = limits.mostActive;
  }
  return result;
}

}  // namespace tracecup::records
