// The driver's functions, for the library's own calls. These are never reported to a client.
#pragma once

#include <cuda.h>

#include <atomic>
#include <functional>
#include <string_view>

#include "base/scoped_value.h"

namespace tracecup::driver {

// Lives while one of our own calls runs, in case the driver calls back through a patched function.
class OwnCall {
 public:
  static bool isOnThisThread() { return isInside; }

 private:
  static inline constinit thread_local bool isInside = false;

  ScopedValue<bool> inside_{isInside, true};
};

// Gives a diagnostic if the failure is a surprise, and the entry's callers go on without a word.
[[gnu::cold]] void explainFailure(const void* entry, CUresult result) noexcept;

template <typename Signature>
struct Entry;

template <typename... Arguments>
struct Entry<CUresult(Arguments...)> {
  CUresult operator()(Arguments... arguments) const {
    auto* function = reinterpret_cast<CUresult (*)(Arguments...)>(address.load());
    if (function == nullptr) return CUDA_ERROR_NOT_SUPPORTED;
    const OwnCall own;
    const CUresult result = function(arguments...);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) explainFailure(this, result);
    return result;
  }

  // Null when there is no driver, or it is too old to have the function.
  std::atomic<void*> address = nullptr;
};

// cuda.h's macros turn each of these names into that of its current version.
#define TRACECUP_DRIVER_FUNCTIONS(X)    \
  X(cuArray3DGetDescriptor)             \
  X(cuCtxFromGreenCtx)                  \
  X(cuCtxGetCurrent)                    \
  X(cuCtxGetDevice)                     \
  X(cuCtxGetId)                         \
  X(cuCtxPopCurrent)                    \
  X(cuCtxPushCurrent)                   \
  X(cuCtxRecordEvent)                   \
  X(cuCtxSetCurrent)                    \
  X(cuCtxSynchronize)                   \
  X(cuDeviceGetAttribute)               \
  X(cuDeviceGetCount)                   \
  X(cuDeviceGetGraphMemAttribute)       \
  X(cuDeviceGetName)                    \
  X(cuDeviceGetPCIBusId)                \
  X(cuDeviceGetUuid)                    \
  X(cuDevicePrimaryCtxGetState)         \
  X(cuDevicePrimaryCtxRelease)          \
  X(cuDevicePrimaryCtxRetain)           \
  X(cuDeviceTotalMem)                   \
  X(cuEventCreate)                      \
  X(cuEventDestroy)                     \
  X(cuEventElapsedTime)                 \
  X(cuEventQuery)                       \
  X(cuEventRecord)                      \
  X(cuFuncGetAttribute)                 \
  X(cuFuncGetModule)                    \
  X(cuFuncGetName)                      \
  X(cuFuncGetParamInfo)                 \
  X(cuFuncSetAttribute)                 \
  X(cuGetErrorName)                     \
  X(cuGetProcAddress)                   \
  X(cuGraphAddDependencies)             \
  X(cuGraphAddEmptyNode)                \
  X(cuGraphAddEventRecordNode)          \
  X(cuGraphAddKernelNode)               \
  X(cuGraphChildGraphNodeGetGraph)      \
  X(cuGraphClone)                       \
  X(cuGraphCreate)                      \
  X(cuGraphDebugDotPrint)               \
  X(cuGraphDestroyNode)                 \
  X(cuGraphDestroy)                     \
  X(cuGraphExecDestroy)                 \
  X(cuGraphExecEventRecordNodeSetEvent) \
  X(cuGraphExecKernelNodeSetParams)     \
  X(cuGraphExecNodeSetParams)           \
  X(cuGraphExecUpdate)                  \
  X(cuGraphGetEdges)                    \
  X(cuGraphExecGetId)                   \
  X(cuGraphGetId)                       \
  X(cuGraphNodeGetParams)               \
  X(cuGraphNodeGetToolsId)              \
  X(cuGraphGetNodes)                    \
  X(cuGraphInstantiateWithFlags)        \
  X(cuGraphKernelNodeGetAttribute)      \
  X(cuGraphKernelNodeGetParams)         \
  X(cuGraphKernelNodeSetAttribute)      \
  X(cuGraphKernelNodeSetParams)         \
  X(cuGraphLaunch)                      \
  X(cuGraphMemcpyNodeGetParams)         \
  X(cuGraphMemsetNodeGetParams)         \
  X(cuGraphNodeGetDependencies)         \
  X(cuGraphNodeGetDependentNodes)       \
  X(cuGraphNodeGetType)                 \
  X(cuGraphNodeSetEnabled)              \
  X(cuGraphNodeSetParams)               \
  X(cuGraphRemoveDependencies)          \
  X(cuGraphUpload)                      \
  X(cuGreenCtxGetDevResource)           \
  X(cuKernelGetAttribute)               \
  X(cuKernelGetLibrary)                 \
  X(cuKernelGetName)                    \
  X(cuKernelGetParamInfo)               \
  X(cuLaunchKernel)                     \
  X(cuLaunchKernelEx)                   \
  X(cuLibraryGetGlobal)                 \
  X(cuLibraryGetManaged)                \
  X(cuMemAlloc)                         \
  X(cuMemFree)                          \
  X(cuMemGetAccess)                     \
  X(cuMemGetInfo)                       \
  X(cuMemHostAlloc)                     \
  X(cuMemPoolGetAttribute)              \
  X(cuMemcpy3DAsync)                    \
  X(cuMemcpyAsync)                      \
  X(cuMemcpyDtoHAsync)                  \
  X(cuMemsetD8Async)                    \
  X(cuMipmappedArrayGetLevel)           \
  X(cuModuleGetFunction)                \
  X(cuModuleGetGlobal)                  \
  X(cuModuleGetLoadingMode)             \
  X(cuModuleLoadData)                   \
  X(cuModuleUnload)                     \
  X(cuOccupancyMaxActiveClusters)       \
  X(cuOccupancyMaxPotentialClusterSize) \
  X(cuPointerGetAttributes)             \
  X(cuStreamCreateWithPriority)         \
  X(cuStreamDestroy)                    \
  X(cuStreamGetCaptureInfo)             \
  X(cuStreamGetCtx)                     \
  X(cuStreamGetCtx_v2)                  \
  X(cuStreamGetFlags)                   \
  X(cuStreamGetId)                      \
  X(cuStreamGetPriority)                \
  X(cuStreamIsCapturing)                \
  X(cuStreamSynchronize)                \
  X(cuStreamWaitEvent)                  \
  X(cuThreadExchangeStreamCaptureMode)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that is declared.
#define TRACECUP_DECLARE_ENTRY(name) inline constinit Entry<decltype(::name)> name;
TRACECUP_DRIVER_FUNCTIONS(TRACECUP_DECLARE_ENTRY)
#undef TRACECUP_DECLARE_ENTRY

// The first version of cuDeviceGetUuid, which names the whole GPU where the second names a MIG
// instance.
inline constinit Entry<decltype(::cuDeviceGetUuid)> cuDeviceGetWholeUuid;

// Points every entry at what `find` gives for its exported name.
void bind(const std::function<void*(std::string_view)>& find);

// Keeps the driver mapped from now on, since our threads may call it at any time.
void keepLoaded();

const char* errorName(CUresult result);

}  // namespace tracecup::driver
