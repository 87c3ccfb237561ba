#include "sources/cuda/kernel_name.h"

#include <unordered_map>

#include "base/per_thread.h"
#include "dispatch/api_call.h"
#include "model/epochs.h"
#include "model/function.h"

namespace tracecup::cuda {
namespace {

template <typename Params>
const char* fromDriverHandle(const dispatch::Site& /*site*/, const void* params) {
  return model::functionName(static_cast<const Params*>(params)->f);
}

struct SymbolNames {
  uint64_t epoch = 0;
  std::unordered_map<const void*, const char*> bySymbol;
};

// The runtime takes a driver handle, which is on the heap, or a kernel's host stub, which is in a
// module. If the runtime refuses a stub it will refuse the launch too, so the thread's last error
// comes out the same.
const char* lookUpSymbol(const dispatch::Site& site, const void* symbol) {
  auto* handle = static_cast<CUfunction>(const_cast<void*>(symbol));
  if (!patch::isInAnyModule(symbol)) return model::functionName(handle);
  const dispatch::HiddenCalls hidden;
  const bool found =
      site.resolveStub != nullptr && site.resolveStub(&handle, symbol) == cudaSuccess;
  return found ? model::functionName(handle) : nullptr;
}

template <typename Params>
const char* fromRuntimeSymbol(const dispatch::Site& site, const void* params) {
  const void* symbol = static_cast<const Params*>(params)->func;
  SymbolNames& names = PerThread<SymbolNames>::get();
  if (const uint64_t epoch = model::handleEpoch(); epoch != names.epoch) names = {epoch, {}};
  if (const auto known = names.bySymbol.find(symbol); known != names.bySymbol.end())
    return known->second;
  const char* name = lookUpSymbol(site, symbol);
  if (name != nullptr) names.bySymbol[symbol] = name;
  return name;
}

}  // namespace

decltype(dispatch::Site::kernelName) kernelNameFinder(const dispatch::ApiFunction& function) {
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
    default:
      return nullptr;
  }
}

}  // namespace tracecup::cuda
