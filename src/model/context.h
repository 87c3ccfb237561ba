#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <optional>

namespace tracecup::model {

// Never freed, so that records in flight can point at it after the context has gone.
struct Context {
  CUcontext handle = nullptr;
  uint32_t id = 0;
  CUdevice device = 0;
};

// Learns a context on first sight. Null for a handle that the driver rejects.
const Context* contextOf(CUcontext handle);

// For a context that has just been created: a primary context keeps its handle from life to life.
const Context* learnNewContext(CUcontext handle);

// Null if the calling thread has none.
const Context* currentContext();

// Call when a context has been destroyed: the driver may reuse its handle.
void forgetContext(CUcontext handle);

// Changes whenever a handle that threads may have cached stops being valid.
inline constinit std::atomic<uint64_t> handleEpoch = 1;

}  // namespace tracecup::model
