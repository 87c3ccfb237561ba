// The driver does not tell how often a primary context is retained, and only the last release
// destroys it. So the retains are counted here.
#pragma once

#include <cuda.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "model/context.h"

namespace tracecup::model {

struct PrimaryContext {
  // Serialises retains and releases, as the driver does. Not held during a client's callback.
  std::mutex mutex;
  // Unknown if the context is older than the library.
  std::optional<int> retains;
  // The last one that the library saw created.
  std::atomic<const Context*> latest = nullptr;
};

PrimaryContext& primaryContextOf(CUdevice device);

bool isPrimaryContextActive(CUdevice device);

// Null if it is not active.
const Context* activePrimaryContext(CUdevice device);

}  // namespace tracecup::model
