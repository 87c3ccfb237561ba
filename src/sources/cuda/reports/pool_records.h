// The pools of the stream-ordered allocator, and their MEMORY_POOL records.
#pragma once

#include "records/layouts.h"

namespace tracecup::cuda {

struct Pool {
  CUdevice device = 0;
  bool isImported = false;
  bool isManaged = false;
};

// False if it was known already.
bool rememberPool(CUmemoryPool handle, const Pool& pool);
Pool poolOf(CUmemoryPool handle);
void forgetPool(CUmemoryPool handle);
// Remembers it, and reports its creation if it is new.
void adoptPool(CUmemoryPool handle, const Pool& pool, uint32_t correlationId);

// For a pool that names no device.
CUdevice currentDevice();

void sendPoolRecord(records::PoolRecord record, CUpti_ActivityMemoryPoolOperationType operation,
                    uint32_t correlationId);

// Its present state. The driver does not tell a pool's address, so the record has its handle.
records::PoolRecord describePool(CUmemoryPool pool);

// No call creates a device's default pool, so it is reported when the program first uses it.
void noteAllocationFromPool(CUdeviceptr address, uint32_t correlationId);

}  // namespace tracecup::cuda
