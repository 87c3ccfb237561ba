#include "model/primary_context.h"

#include <map>

#include "base/per_process.h"
#include "driver/driver.h"

namespace tracecup::model {
namespace {

struct PrimaryContexts {
  std::mutex mutex;
  std::map<CUdevice, PrimaryContext> byDevice;
};

}  // namespace

PrimaryContext& primaryContextOf(CUdevice device) {
  auto& [mutex, byDevice] = perProcess<PrimaryContexts>();
  const std::lock_guard lock(mutex);
  return byDevice[device];
}

bool isPrimaryContextActive(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  return driver::cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

const Context* activePrimaryContext(CUdevice device) {
  // Retaining is the only way to get the handle. It would create an inactive context.
  CUcontext handle = nullptr;
  if (!isPrimaryContextActive(device) ||
      driver::cuDevicePrimaryCtxRetain(&handle, device) != CUDA_SUCCESS) {
    // The driver may only have failed to say. To miss a context's end is to read its freed stamps.
    const Context* latest = primaryContextOf(device).latest;
    return latest != nullptr && isAlive(*latest) ? latest : nullptr;
  }
  const Context* context = contextOf(handle);
  driver::cuDevicePrimaryCtxRelease(device);
  return context;
}

}  // namespace tracecup::model
