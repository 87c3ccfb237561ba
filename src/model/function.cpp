#include "model/function.h"

#include <mutex>
#include <unordered_map>

#include "base/diagnostics.h"
#include "base/interned.h"
#include "base/per_thread.h"
#include "driver/scopes.h"

namespace tracecup::model {
namespace {

// Each thread keeps its own, so that a launch takes no lock to find its kernel.
struct FunctionCache {
  uint64_t epoch = 0;
  std::unordered_map<CUfunction, Function> functions;

  static std::unordered_map<CUfunction, Function>& current() {
    FunctionCache& cache = PerThread<FunctionCache>::get();
    if (const uint64_t epoch = handleEpoch; epoch != cache.epoch) cache = {epoch, {}};
    return cache.functions;
  }
};

struct LegacyShapes {
  std::mutex mutex;
  std::unordered_map<CUfunction, LegacyLaunchShape> byFunction;
};

// The driver offers no test for the kind of a handle, other than to refuse the wrong kind.
Function identify(CUfunction handle) {
  Function function{.handle = handle};
  const char* name = nullptr;
  function.isLibraryKernel =
      driver::cuKernelGetName(&name, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS;
  if (function.isLibraryKernel || driver::cuFuncGetName(&name, handle) == CUDA_SUCCESS) {
    function.name = intern(name);
  }
  return function;
}

Function describe(CUfunction handle, CUdevice device) {
  const driver::RelaxedCapture relaxed;
  Function function = identify(handle);
  function.device = device;
  if (function.name == nullptr) {
    warn("the driver gave no name for a kernel; names need a driver for CUDA 12.3 or later");
    function.name = "<unknown>";
  }
  function.registers = function.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS, 0);
  function.staticSharedBytes = function.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 0);
  function.localBytes = function.attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 0);
  const auto clusterSide = [&](CUfunction_attribute which) {
    return static_cast<uint32_t>(function.attribute(which, 0));
  };
  function.cluster = {clusterSide(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                      clusterSide(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                      clusterSide(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  return function;
}

}  // namespace

int Function::attribute(CUfunction_attribute which, int fallback) const {
  int value = 0;
  const CUresult result =
      isLibraryKernel
          ? driver::cuKernelGetAttribute(&value, which, reinterpret_cast<CUkernel>(handle), device)
          : driver::cuFuncGetAttribute(&value, which, handle);
  return result == CUDA_SUCCESS ? value : fallback;
}

const Function& functionOf(CUfunction handle, const Context& context) {
  Function& function = FunctionCache::current()[handle];
  if (function.name == nullptr || function.device != context.device) {
    function = describe(handle, context.device);
  }
  return function;
}

const char* functionName(CUfunction handle) {
  if (handle == nullptr) return nullptr;
  auto& functions = FunctionCache::current();
  if (const auto known = functions.find(handle); known != functions.end()) return known->second.name;
  const driver::RelaxedCapture relaxed;
  Function function = identify(handle);
  function.device = CU_DEVICE_INVALID;  // So that functionOf still reads the attributes.
  if (function.name != nullptr) functions[handle] = function;
  return function.name;
}

LegacyLaunchShape legacyShapeOf(CUfunction handle) {
  auto& [mutex, byFunction] = perProcess<LegacyShapes>();
  const std::lock_guard lock(mutex);
  const auto known = byFunction.find(handle);
  return known != byFunction.end() ? known->second : LegacyLaunchShape{};
}

void setLegacyShape(CUfunction handle, const LegacyLaunchShape& shape) {
  auto& [mutex, byFunction] = perProcess<LegacyShapes>();
  const std::lock_guard lock(mutex);
  byFunction[handle] = shape;
}

}  // namespace tracecup::model
