// The pools of the stream-ordered allocator, and their MEMORY_POOL records.
#pragma once

#include "records/layouts.h"

namespace tracecup::intercept {

// Its present state. The driver does not tell a pool's address, so its handle stands in.
activity::PoolRecord describePool(CUmemoryPool pool);

// No call creates a device's default pool, so it is reported when the program first uses it.
void noteAllocationFromPool(CUdeviceptr address, uint32_t correlationId);

}  // namespace tracecup::intercept
