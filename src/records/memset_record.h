#pragma once

#include "records/layouts.h"

namespace tracecup::records {

// Everything but the ids and times.
inline GpuRecord memsetRecord(uint32_t value, uint64_t bytes, CUpti_ActivityMemoryKind memory,
                              bool isAsync) {
  GpuRecord record{.fill{}};
  record.fill.kind = CUPTI_ACTIVITY_KIND_MEMSET;
  record.fill.value = value;
  record.fill.bytes = bytes;
  record.fill.flags = isAsync ? CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC : CUPTI_ACTIVITY_FLAG_NONE;
  record.fill.memoryKind = memory;
  return record;
}

}  // namespace tracecup::records
