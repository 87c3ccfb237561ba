#include "sources/cuda/reports/memory_records.h"

#include "base/thread_identity.h"
#include "model/known_streams.h"
#include "model/memory.h"
#include "sources/cuda/reports/pool_records.h"

namespace tracecup::cuda {
namespace {

using Type = model::Allocation::Type;

CUpti_ActivityMemoryKind kindOf(const model::Allocation& allocation) {
  switch (allocation.type) {
    case Type::kDevice:
      return CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    case Type::kManaged:
      return CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
    case Type::kPinned:
      return CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    case Type::kArray:
      return CUPTI_ACTIVITY_MEMORY_KIND_ARRAY;
    default:
      return model::memoryAt(allocation.address).kind;
  }
}

records::MemoryRecord recordOf(uint64_t address, uint64_t bytes, CUpti_ActivityMemoryKind kind) {
  return {.memoryKind = kind,
          .address = address,
          .bytes = bytes,
          .processId = ThreadIdentity::current().processId};
}

void addPool(records::MemoryRecord& record) {
  CUmemoryPool handle = model::poolAt(record.address);
  if (handle == nullptr) return;
  const records::PoolRecord pool = describePool(handle);
  record.memoryPoolConfig.memoryPoolType = pool.memoryPoolType;
  record.memoryPoolConfig.address = pool.address;
  record.memoryPoolConfig.releaseThreshold = pool.releaseThreshold;
  record.memoryPoolConfig.pool.size = pool.size;
  record.memoryPoolConfig.utilizedSize = pool.utilizedSize;
  // A pool may be on another device than the stream.
  const CUdevice device = model::memoryAt(record.address).device;
  if (device != CU_DEVICE_INVALID) record.deviceId = static_cast<uint32_t>(device);
}

}  // namespace

MemoryReport::MemoryReport(const model::Allocation& allocation, CUstream stream) {
  if (!dispatch::isWanted(CUPTI_ACTIVITY_KIND_MEMORY2)) return;
  isMapped_ = allocation.type == Type::kMapped;
  const auto known = stream != nullptr ? model::knownStream(stream) : std::nullopt;
  context_ = known ? known->context : allocation.owner;
  records::MemoryRecord record = recordOf(allocation.address, allocation.bytes, kindOf(allocation));
  record.deviceId = context_ != nullptr ? static_cast<uint32_t>(context_->device) : 0;
  record.contextId = context_ != nullptr ? context_->id : CUPTI_INVALID_CONTEXT_ID;
  record.streamId = known ? static_cast<uint32_t>(known->id) : CUPTI_INVALID_STREAM_ID;
  record.isAsync = stream != nullptr ? 1 : 0;
  if (allocation.type == Type::kPooled) addPool(record);
  if (const CUdevice device =
          isMapped_ ? model::memoryAt(record.address).device : CU_DEVICE_INVALID;
      device != CU_DEVICE_INVALID)
    record.deviceId = static_cast<uint32_t>(device);
  record_ = record;
}

void MemoryReport::send(CUpti_ActivityMemoryOperationType operation, uint32_t correlationId) {
  if (!record_) return;
  record_->memoryOperationType = operation;
  record_->correlationId = correlationId;
  dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_MEMORY2);
  // NVIDIA's library has no records of mapped memory.
  recipients.keepIf([&](const auto& activity) { return !isMapped_ || activity.wantsAllocations; });
  recipients.sendStamped(context_, correlationId, *record_);
}

bool variablesAreWanted() {
  return std::ranges::any_of(client::Client::all(), [](const client::Client& each) {
    return each.activity.wantsAnywhere(CUPTI_ACTIVITY_KIND_MEMORY2) &&
           !each.activity.wantsAllocations;
  });
}

void reportVariable(const model::Variable& variable, const model::Context& context) {
  const bool isManaged =
      model::memoryAt(variable.address).kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
  records::MemoryRecord record = recordOf(variable.address, variable.bytes,
                                          isManaged ? CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC
                                                    : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC);
  record.memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
  record.deviceId = static_cast<uint32_t>(context.device);
  record.name = variable.name;
  dispatch::Recipients recipients(CUPTI_ACTIVITY_KIND_MEMORY2);
  recipients.keepIf([](const auto& activity) { return !activity.wantsAllocations; });
  recipients.sendStamped(&context, 0, record);
}

}  // namespace tracecup::cuda
