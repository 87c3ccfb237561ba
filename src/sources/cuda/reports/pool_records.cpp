#include "sources/cuda/reports/pool_records.h"

#include <mutex>
#include <unordered_map>

#include "base/per_process.h"
#include "base/thread_identity.h"
#include "dispatch/recipients.h"
#include "driver/scopes.h"
#include "model/memory.h"

namespace tracecup::cuda {
namespace {

struct Pools {
  std::mutex mutex;
  std::unordered_map<CUmemoryPool, Pool> byHandle;
};

}  // namespace

bool rememberPool(CUmemoryPool handle, const Pool& pool) {
  auto& [mutex, byHandle] = perProcess<Pools>();
  const std::lock_guard lock(mutex);
  return byHandle.try_emplace(handle, pool).second;
}

Pool poolOf(CUmemoryPool handle) {
  auto& [mutex, byHandle] = perProcess<Pools>();
  const std::lock_guard lock(mutex);
  const auto known = byHandle.find(handle);
  return known != byHandle.end() ? known->second : Pool{};
}

void forgetPool(CUmemoryPool handle) {
  auto& [mutex, byHandle] = perProcess<Pools>();
  const std::lock_guard lock(mutex);
  byHandle.erase(handle);
}

CUdevice currentDevice() {
  const model::Context* context = model::currentContext();
  return context != nullptr ? context->device : 0;
}

void sendPoolRecord(records::PoolRecord record, CUpti_ActivityMemoryPoolOperationType operation,
                    uint32_t correlationId) {
  record.memoryPoolOperationType = operation;
  record.correlationId = correlationId;
  dispatch::Recipients(CUPTI_ACTIVITY_KIND_MEMORY_POOL)
      .sendStamped(model::currentContext(), correlationId, record);
}

void adoptPool(CUmemoryPool handle, const Pool& pool, uint32_t correlationId) {
  if (!rememberPool(handle, pool) || !dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL)) return;
  records::PoolRecord record = describePool(handle);
  record.utilizedSize = 0;  // As it was before the allocation that revealed it.
  sendPoolRecord(record, CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_CREATED, correlationId);
}

records::PoolRecord describePool(CUmemoryPool pool) {
  const driver::RelaxedCapture relaxed;
  const auto get = [&](CUmemPool_attribute attribute) {
    cuuint64_t value = 0;
    driver::cuMemPoolGetAttribute(pool, attribute, &value);
    return value;
  };
  const Pool known = poolOf(pool);
  records::PoolRecord record{};
  record.memoryPoolType = known.isImported ? CUPTI_ACTIVITY_MEMORY_POOL_TYPE_IMPORTED
                                           : CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
  record.processId = ThreadIdentity::current().processId;
  record.deviceId = static_cast<uint32_t>(known.device);
  record.address = reinterpret_cast<uint64_t>(pool);
  TRACECUP_SET_FIELD(record, isManagedPool, known.isManaged ? 1 : 0);
  if (known.isImported) return record;
  record.size = get(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
  record.utilizedSize = get(CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
  record.releaseThreshold = get(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  return record;
}

void noteAllocationFromPool(CUdeviceptr address, uint32_t correlationId) {
  if (!dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL)) return;
  CUmemoryPool pool = model::poolAt(address);
  if (pool == nullptr) return;
  const model::Memory memory = model::memoryAt(address);
  adoptPool(pool,
            {.device = memory.device != CU_DEVICE_INVALID ? memory.device : currentDevice(),
             .isManaged = memory.kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED},
            correlationId);
}

}  // namespace tracecup::cuda
