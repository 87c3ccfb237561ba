// Calls that create, trim and destroy the pools of the stream-ordered allocator.
#include "sources/cuda/handlers.h"
#include "sources/cuda/reports/pool_records.h"

namespace tracecup::cuda {
namespace {

void create(ApiCall& call, const cuMemPoolCreate_params& params) {
  if (!call.proceed()) return;
  const CUmemLocation& location = params.poolProps->location;
  adoptPool(*params.pool,
            {.device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : currentDevice(),
             .isManaged = params.poolProps->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED},
            call.correlationId());
}

void destroy(ApiCall& call, CUmemoryPool handle) {
  if (handle == nullptr) return;
  const Pool pool = poolOf(handle);
  const bool isReported = dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL);
  const records::PoolRecord record = isReported ? describePool(handle) : records::PoolRecord{};
  forgetPool(handle);
  if (!call.proceed()) {
    rememberPool(handle, pool);
  } else if (isReported) {
    sendPoolRecord(record, CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_DESTROYED,
                   call.correlationId());
  }
}

void trim(ApiCall& call, const cuMemPoolTrimTo_params& params) {
  if (!dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMORY_POOL) || !call.proceed()) return;
  records::PoolRecord record = describePool(params.pool);
  record.minBytesToKeep = params.minBytesToKeep;
  sendPoolRecord(record, CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_TRIMMED, call.correlationId());
}

}  // namespace

void addPoolHandlers(Handlers& handlers) {
  using enum When;
  handlers.add<cuMemPoolCreate_params>(kAlways,
                                       [](ApiCall& call, const auto& p) { create(call, p); });
  handlers.add<cuMemPoolImportFromShareableHandle_params>(
      kAlways, [](ApiCall& call, const auto& p) {
        if (call.proceed()) adoptPool(*p.pool_out, {currentDevice(), true}, call.correlationId());
      });
  handlers.add<cuDeviceGetDefaultMemPool_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adoptPool(*p.pool_out, {p.dev}, call.correlationId());
  });
  handlers.add<cuDeviceGetMemPool_params>(kAlways, [](ApiCall& call, const auto& p) {
    if (call.proceed()) adoptPool(*p.pool, {p.dev}, call.correlationId());
  });
  handlers.add<cuMemPoolDestroy_params>(
      kAlways, [](ApiCall& call, const auto& p) { destroy(call, p.pool); });
  handlers.add<cuMemPoolTrimTo_params>(kAnythingIsTraced,
                                       [](ApiCall& call, const auto& p) { trim(call, p); });
}

}  // namespace tracecup::cuda
