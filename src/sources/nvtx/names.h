// NVTX's names for threads, devices, contexts and streams, as NAME records.
#pragma once

#include "sources/nvtx/types.h"

namespace tracecup::nvtx {

// The names must be interned.
void nameThread(uint32_t threadId, const char* name);
void nameDevice(CUdevice device, const char* name);
void nameContext(CUcontext handle, const char* name);
void nameStream(CUstream handle, const char* name);

// It does nothing for another kind of resource than those.
void nameResource(const nvtxResourceAttributes_t& attributes);

}  // namespace tracecup::nvtx
