#include "intercept/memory_records.h"

#include "base/thread_identity.h"
#include "intercept/memory_pool.h"
#include "model/known_streams.h"
#include "model/memory.h"

namespace tracecup::intercept {
namespace {

using Type = model::Allocation::Type;

CUpti_ActivityMemoryKind kindOf(const model::Allocation& allocation) {
  switch (allocation.type) {
    case Type::kDevice:
      return CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    case Type::kManaged:
      return CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
    case Type::kPinned:
    case Type::kRegistered:
      return CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    case Type::kArray:
    case Type::kMipmappedArray:
      return CUPTI_ACTIVITY_MEMORY_KIND_ARRAY;
    default:
      return model::memoryAt(allocation.address).kind;
  }
}

activity::MemoryRecord recordOf(uint64_t address, uint64_t bytes, const model::Context* context) {
  activity::MemoryRecord record{};
  record.address = address;
  record.bytes = bytes;
  record.processId = ThreadIdentity::current().processId;
  record.deviceId = context != nullptr ? static_cast<uint32_t>(context->device) : 0;
  record.contextId = context != nullptr ? context->id : CUPTI_INVALID_CONTEXT_ID;
  record.streamId = CUPTI_INVALID_STREAM_ID;
  return record;
}

}  // namespace

MemoryReport::MemoryReport(const model::Allocation& allocation, CUstream stream) {
  if (!isWanted(CUPTI_ACTIVITY_KIND_MEMORY2)) return;
  const auto known = stream != nullptr ? model::knownStream(stream) : std::nullopt;
  context_ = known ? known->context : allocation.owner;
  if (context_ == nullptr) context_ = model::currentContext();
  activity::MemoryRecord record = recordOf(allocation.address, allocation.bytes, context_);
  record.memoryKind = kindOf(allocation);
  if (known) {
    record.isAsync = 1;
    record.streamId = static_cast<uint32_t>(known->id);
  }
  if (allocation.owner == nullptr) {
    const CUdevice device = model::memoryAt(allocation.address).device;
    if (device != CU_DEVICE_INVALID) record.deviceId = static_cast<uint32_t>(device);
  }
  if (allocation.type == Type::kPooled) pool_ = model::poolAt(allocation.address);
  record_ = record;
}

MemoryReport::MemoryReport(const model::Variable& variable, const model::Context& context)
    : context_(&context), record_(recordOf(variable.address, variable.bytes, &context)) {
  const bool isManaged =
      model::memoryAt(variable.address).kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
  record_->memoryKind = isManaged ? CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC
                                  : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC;
  record_->name = variable.name;
}

void MemoryReport::send(CUpti_ActivityMemoryOperationType operation, uint32_t correlationId) {
  if (!record_) return;
  record_->memoryOperationType = operation;
  record_->correlationId = correlationId;
  if (pool_ != nullptr) {
    const activity::PoolRecord pool = describePool(pool_);
    record_->memoryPoolConfig.memoryPoolType = pool.memoryPoolType;
    record_->memoryPoolConfig.address = pool.address;
    record_->memoryPoolConfig.releaseThreshold = pool.releaseThreshold;
    record_->memoryPoolConfig.pool.size = pool.size;
    record_->memoryPoolConfig.utilizedSize = pool.utilizedSize;
  }
  Audience(CUPTI_ACTIVITY_KIND_MEMORY2).sendStamped(context_, correlationId, *record_);
}

}  // namespace tracecup::intercept
