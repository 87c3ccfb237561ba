#include "intercept/kernel_name.h"

#include "base/scoped_value.h"
#include "driver/driver.h"
#include "intercept/api_call.h"
#include "model/function.h"

namespace tracecup::intercept {
namespace {

template <typename Params>
const char* fromDriverHandle(const Site& /*site*/, const void* params) {
  return model::functionName(static_cast<const Params*>(params)->f);
}

const char* fromFirstDevice(const Site& /*site*/, const void* params) {
  const auto& launch = *static_cast<const cuLaunchCooperativeKernelMultiDevice_params*>(params);
  if (launch.launchParamsList == nullptr || launch.numDevices == 0) return nullptr;
  return model::functionName(launch.launchParamsList->function);
}

// The runtime takes a kernel's host stub or a driver handle, and only it can tell which. If it
// refuses the pointer, so will the launch, and the thread's last error comes out the same.
template <typename Params>
const char* fromRuntimeSymbol(const Site& site, const void* params) {
  const void* symbol = static_cast<const Params*>(params)->func;
  if (symbol == nullptr || site.getFuncBySymbol == nullptr) return nullptr;
  const ScopedValue hidden(callsAreHidden, true);
  CUfunction function = nullptr;
  if (site.getFuncBySymbol(&function, symbol) != cudaSuccess) return nullptr;
  return model::functionName(function);
}

}  // namespace

decltype(Site::kernelName) kernelNameFinder(const ApiFunction& function) {
  if (function.domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    switch (function.plainId) {
      case CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000:
        return fromRuntimeSymbol<cudaLaunchKernel_v7000_params>;
      case CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_v11060:
        return fromRuntimeSymbol<cudaLaunchKernelExC_v11060_params>;
      case CUPTI_RUNTIME_TRACE_CBID_cudaLaunchCooperativeKernel_v9000:
        return fromRuntimeSymbol<cudaLaunchCooperativeKernel_v9000_params>;
      default:
        return nullptr;
    }
  }
  switch (function.plainId) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunch:
      return fromDriverHandle<cuLaunch_params>;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchGrid:
      return fromDriverHandle<cuLaunchGrid_params>;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchGridAsync:
      return fromDriverHandle<cuLaunchGridAsync_params>;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
      return fromDriverHandle<cuLaunchKernel_params>;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
      return fromDriverHandle<cuLaunchKernelEx_params>;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
      return fromDriverHandle<cuLaunchCooperativeKernel_params>;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernelMultiDevice:
      return fromFirstDevice;
    default:
      return nullptr;
  }
}

}  // namespace tracecup::intercept
