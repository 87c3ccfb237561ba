#include "sources/cuda/reports/pool_records.h"

#include <mutex>
#include <unordered_map>

#include "base/per_process.h"
#include "base/thread_identity.h"
#include "dispatch/recipients.h"
#include "driver/scopes.h"
#include "model/memory.h"
#include "sources/cuda/handlers.h"

namespace tracecup::intercept {
namespace {

struct Pool {
  CUdevice device = 0;
  bool isImported = false;
  bool isManaged = false;
};

struct Pools {
  std::mutex mutex;
  std::unordered_map<CUmemoryPool, Pool> byHandle;
};

// False if it was known already.
bool remember(CUmemoryPool handle, const Pool& pool) {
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

void forget(CUmemoryPool handle) {
  auto& [mutex, byHandle] = perProcess<Pools>();
  const std::lock_guard lock(mutex);
  byHandle.erase(handle);
}

CUdevice currentDevice() {
  const model::Context* context = model::currentContext();
  return context != nullptr ? context->device : 0;
}

void send(activity::PoolRecord record, CUpti_ActivityMemoryPoolOperationType operation,
          uint32_t correlationId) {
  record.memoryPoolOperationType = operation;
  record.correlationId = correlationId;
  Audience(CUPTI_ACTIVITY_KIND_MEMORY_POOL)
      .sendStamped(model::currentContext(), correlationId, record);
}

void adopt(CUmemoryPool handle, const Pool& pool, uint32_t correlationId) {
  if (!remember(handle, pool) || !isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL)) return;
  activity::PoolRecord record = describePool(handle);
  record.utilizedSize = 0;  // As it was before the allocation that revealed it.
  send(record, CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_CREATED, correlationId);
}

void create(ApiCall& call, const cuMemPoolCreate_params& params) {
  if (!call.proceed()) return;
  const CUmemLocation& location = params.poolProps->location;
  adopt(*params.pool,
        {.device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : currentDevice(),
         .isManaged = params.poolProps->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED},
        call.correlationId());
}

void destroy(ApiCall& call, CUmemoryPool handle) {
  if (handle == nullptr) return;
  const Pool pool = poolOf(handle);
  const bool isReported = isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL);
  const activity::PoolRecord record = isReported ? describePool(handle) : activity::PoolRecord{};
  forget(handle);
  if (!call.proceed()) {
    remember(handle, pool);
  } else if (isReported) {
    send(record, CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_DESTROYED, call.correlationId());
  }
}

void trim(ApiCall& call, const cuMemPoolTrimTo_params& params) {
  if (!isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL) || !call.proceed()) return;
  activity::PoolRecord record = describePool(params.pool);
  record.minBytesToKeep = params.minBytesToKeep;
  send(record, CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_TRIMMED, call.correlationId());
}

}  // namespace

activity::PoolRecord describePool(CUmemoryPool pool) {
  const driver::RelaxedCapture relaxed;
  const auto get = [&](CUmemPool_attribute attribute) {
    cuuint64_t value = 0;
    driver::cuMemPoolGetAttribute(pool, attribute, &value);
    return value;
  };
  const Pool known = poolOf(pool);
  activity::PoolRecord record{};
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
  if (!isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL)) return;
  CUmemoryPool pool = model::poolAt(address);
  if (pool == nullptr) return;
  const model::Memory memory = model::memoryAt(address);
  adopt(pool,
        {.device = memory.device != CU_DEVICE_INVALID ? memory.device : currentDevice(),
         .isManaged = memory.kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED},
        correlationId);
}

void addPoolHandlers(Handlers& handlers) {
  using enum Handler::When;
  handlers.add<cuMemPoolCreate_params>(kAlways,
                                       [](ApiCall& call, const auto& p) { create(call, p); });
  handlers.add<cuMemPoolImportFromShareableHandle_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (call.proceed()) adopt(*p.pool_out, {currentDevice(), true}, call.correlationId());
      });
  handlers.add<cuDeviceGetDefaultMemPool_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adopt(*p.pool_out, {p.dev}, call.correlationId());
  });
  handlers.add<cuDeviceGetMemPool_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adopt(*p.pool, {p.dev}, call.correlationId());
  });
  handlers.add<cuMemPoolDestroy_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroy(call, p.pool); });
  handlers.add<cuMemPoolTrimTo_params>(kAnythingIsTraced,
                                       [](ApiCall& call, const auto& p) { trim(call, p); });
}

}  // namespace tracecup::intercept
