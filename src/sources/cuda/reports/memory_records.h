// MEMORY2 records.
#pragma once

#include "dispatch/recipients.h"
#include "model/allocation.h"
#include "model/module.h"

namespace tracecup::cuda {

// Construct it while the memory exists. It costs nothing unless a client wants it.
class MemoryReport {
 public:
  // `stream` is that of a stream-ordered call.
  explicit MemoryReport(const model::Allocation& allocation, CUstream stream = nullptr);

  void sendAllocation(uint32_t correlationId) {
    send(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, correlationId);
  }
  void sendRelease(uint32_t correlationId) {
    send(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, correlationId);
  }

 private:
  void send(CUpti_ActivityMemoryOperationType operation, uint32_t correlationId);

  const model::Context* context_ = nullptr;
  std::optional<records::MemoryRecord> record_;
  bool isMapped_ = false;
};

// A variable has a record of its allocation only.
bool variablesAreWanted();
void reportVariable(const model::Variable& variable, const model::Context& context);

}  // namespace tracecup::cuda
