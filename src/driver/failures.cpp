// What is lost when a question to the driver fails, and its caller makes do with a default. Calls
// whose failure ends a whole step are explained where that step is given up.
#include <algorithm>
#include <initializer_list>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/driver.h"

namespace tracecup::driver {
namespace {

// A refusal is an answer: the library asks about handles that may be none, and at any time.
bool isRefusal(CUresult result) {
  switch (result) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_INVALID_DEVICE:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_NO_DEVICE:
#if TRACECUP_HAS(CUgreenCtx)
    case CUDA_ERROR_INVALID_RESOURCE_TYPE:
#endif
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
      return true;
    default:
      return false;
  }
}

const char* lossWithout(const void* entry) {
  const auto isOneOf = [&](std::initializer_list<const void*> entries) {
    return std::find(entries.begin(), entries.end(), entry) != entries.end();
  };
  if (isOneOf({&cuCtxFromGreenCtx, &cuCtxGetCurrent, &cuCtxGetDevice, &cuCtxGetId,
               &cuCtxPushCurrent, &cuDevicePrimaryCtxGetState, &cuDevicePrimaryCtxRetain}))
    return "some records and callbacks are missing, or lack their context";
  if (isOneOf({&cuStreamGetCaptureInfo, &cuStreamGetCtx, &cuStreamGetFlags, &cuStreamGetId,
               &cuStreamGetPriority, &cuStreamIsCapturing}))
    return "some records and callbacks of a stream are missing or incomplete";
  if (isOneOf({&cuDeviceGetAttribute, &cuDeviceGetCount, &cuDeviceGetName, &cuDeviceGetUuid,
               &cuDeviceGetWholeUuid, &cuDeviceTotalMem, &cuGreenCtxGetDevResource}))
    return "the record of a device or a context is missing or incomplete";
  if (isOneOf({&cuFuncGetAttribute, &cuFuncGetModule, &cuFuncGetName, &cuKernelGetAttribute,
               &cuKernelGetLibrary, &cuKernelGetName, &cuGraphKernelNodeGetAttribute,
               &cuModuleGetLoadingMode, &cuOccupancyMaxActiveClusters,
               &cuOccupancyMaxPotentialClusterSize}))
    return "some kernels lack their name, their attributes or their module's callbacks";
  if (isOneOf({&cuArray3DGetDescriptor, &cuMemPoolGetAttribute, &cuMipmappedArrayGetLevel,
               &cuPointerGetAttributes}))
    return "some records lack the kind or the size of their memory";
  if (isOneOf({&cuGraphChildGraphNodeGetGraph, &cuGraphGetNodes, &cuGraphNodeGetType, &cuGraphGetId,
               &cuGraphExecGetId, &cuGraphNodeGetToolsId}))
    return "some nodes of a graph lack their type, their id or their callbacks";
  if (entry == &cuGetProcAddress) return "calls to the driver's private addresses may be missed";
  if (entry == &cuDevicePrimaryCtxRelease) return "a primary context may outlive its last user";
  if (entry == &cuThreadExchangeStreamCaptureMode) return "a stream capture may be invalidated";
  return nullptr;
}

const char* nameOfEntry(const void* entry) {
#define TRACECUP_NAME_ENTRY(name) std::pair<const void*, const char*>(&(name), #name),
  for (const auto& [address, name] : {TRACECUP_DRIVER_FUNCTIONS(TRACECUP_NAME_ENTRY)}) {
    if (address == entry) return name;
  }
#undef TRACECUP_NAME_ENTRY
  return "cuDeviceGetUuid";
}

}  // namespace

void explainFailure(const void* entry, CUresult result) noexcept try {
  const char* loss = isRefusal(result) ? nullptr : lossWithout(entry);
  if (loss == nullptr) return;
  warn(diagnostic::kDriverCallFailed, formatted("tracecup's own call of {} failed ({}), so {}",
                                                nameOfEntry(entry), errorName(result), loss));
} catch (const std::exception&) {
  warn(diagnostic::kDriverCallFailed,
       "one of tracecup's own driver calls failed, and memory has run out");
}

}  // namespace tracecup::driver
