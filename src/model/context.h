#pragma once

#include <cuda.h>

#include <cstdint>
#include <set>
#include <vector>

namespace tracecup::model {

// Never freed, so that records in flight can point at it after the context has gone.
struct Context {
  CUcontext handle = nullptr;
  uint32_t id = 0;
  CUdevice device = 0;
  // For a green context: the primary context that it is a part of, and the size of that part.
  const Context* parent = nullptr;
  uint32_t multiprocessors = 0;
  // False for one that is older than the library.
  bool wasSeenCreated = false;

  // The context that holds the memory and modules which are created in this one.
  const Context& owner() const { return parent != nullptr ? *parent : *this; }
};

// Learns a context on first sight. Null for a handle that the driver rejects.
const Context* contextOf(CUcontext handle);

// For a context that has just been created: a primary context keeps its handle from life to life.
const Context* learnNewContext(CUcontext handle, const Context* parent = nullptr,
                               uint32_t multiprocessors = 0);

// The living contexts that have been seen, oldest first.
std::vector<const Context*> knownContexts();
// Their devices.
std::set<CUdevice> devicesInUse();
bool isAlive(const Context& context);

// Null if the calling thread has none.
const Context* currentContext();
// For the arguments in which null stands for the current context.
const Context* contextOrCurrent(CUcontext handle);

// Call when a context has been destroyed: the driver may reuse its handle.
void forgetContext(CUcontext handle);

}  // namespace tracecup::model
