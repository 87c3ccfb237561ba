#include "dispatch/shutdown.h"

#include <atomic>
#include <string_view>

#include "driver/driver.h"

namespace tracecup::dispatch {
namespace {

constinit std::atomic<bool> runtimeHasShutDown = false;

}  // namespace

bool comesAfterShutdown(const ApiFunction& function) {
  if (function.domain == CUPTI_CB_DOMAIN_RUNTIME_API) return runtimeHasShutDown;
  int devices = 0;
  if (driver::cuDeviceGetCount(&devices) != CUDA_ERROR_DEINITIALIZED) return false;
  // The only sign of a runtime's end. If the release is someone else's, the calls that it hides
  // would have failed anyway.
  if (std::string_view(function.family) == "cuDevicePrimaryCtxRelease") runtimeHasShutDown = true;
  return true;
}

}  // namespace tracecup::dispatch
