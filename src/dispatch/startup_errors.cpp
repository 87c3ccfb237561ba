#include "dispatch/startup_errors.h"

#include "base/diagnostics.h"
#include "dispatch/gates.h"
#include "driver/driver.h"

namespace tracecup::dispatch {

// The driver and the runtime number these errors alike.
void explainStartupError(const ApiFunction& function, uint32_t status) {
  if (!gateOfAnyCall()) return;
  const bool isRuntime = function.domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if (status == cudaErrorInsufficientDriver && isRuntime) {
    warn(diagnostic::kNoGpu,
         driver::cuCtxGetCurrent.address == nullptr
             ? "no CUDA driver was found (libcuda.so.1), so there is no GPU work to trace; install "
               "the NVIDIA driver or add its folder to LD_LIBRARY_PATH"
             : "the CUDA driver is too old for the program's runtime, so there is no GPU work to "
               "trace; update the driver");
  } else if (status == CUDA_ERROR_STUB_LIBRARY) {
    warn(
        diagnostic::kNoGpu,
        "the program loaded the toolkit's stub libcuda, so there is no GPU work to trace; take the "
        "stubs folder out of the library path");
  } else if (status == CUDA_ERROR_NO_DEVICE) {
    warn(diagnostic::kNoGpu,
         "the CUDA driver found no device, so there is no GPU work to trace; check nvidia-smi and "
         "CUDA_VISIBLE_DEVICES");
  }
}

}  // namespace tracecup::dispatch
