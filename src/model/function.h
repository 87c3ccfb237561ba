// Kernels, by either kind of handle that a launch takes: CUfunction or CUkernel.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <vector>

#include "model/context.h"
#include "model/module.h"

namespace tracecup::model {

using Extent = std::array<uint32_t, 3>;

struct ClusterShape {
  Extent block{};
  Extent cluster{};
  uint32_t sharedBytes = 0;

  bool operator==(const ClusterShape&) const = default;
};

// 0 if the driver does not tell.
struct ClusterLimits {
  uint32_t largest = 0;
  uint32_t mostActive = 0;
};

struct Function {
  CUfunction handle = nullptr;
  CUdevice device = CU_DEVICE_INVALID;
  bool isLibraryKernel = false;
  CUlibrary library = nullptr;
  const char* name = nullptr;  // Interned.
  int registers = 0;           // See registersAtLaunch().
  int staticSharedBytes = 0;
  int localBytes = 0;

  // What the program can change, as of `attributeEpoch`.
  uint64_t epoch = 0;
  Extent cluster{};
  int carveoutPercent = -1;
  int maxDynamicSharedBytes = 0;
  CUfunc_cache cacheConfig = CU_FUNC_CACHE_PREFER_NONE;
  mutable std::vector<std::pair<ClusterShape, ClusterLimits>> clusterLimits;
};

// Valid until this thread's next call. Only for a handle that a launch has accepted.
const Function& functionOf(CUfunction handle, const Context& context);

// The same, or null, for a handle that may be none.
const Function* findFunction(CUfunction handle, const Context& context);

ClusterLimits clusterLimitsOf(const Function& function, const ClusterShape& shape);

// The driver has no call that tells a function's preference.
void noteCacheConfig(CUfunction handle, CUfunc_cache config);
// For a module that is unloaded, whose handles may be given to other functions.
void forgetCacheConfigsIn(ModuleHandle module);

// Whether this thread knows that setting the attribute would change nothing that a Function holds.
bool isSetAlready(CUfunction handle, CUdevice device, CUfunction_attribute attribute, int value);

// False if this thread has asked before, and the handle cannot have been given to another since.
bool isFirstSight(CUfunction handle);

// Null if the driver rejects the handle.
const char* functionName(CUfunction handle);
// Null unless the handle is a CUkernel.
CUlibrary libraryOf(CUfunction handle);
// Its library, if it has one.
ModuleHandle moduleHandleOf(CUfunction handle);
bool isInModule(CUfunction handle, ModuleHandle module);

inline CUfunction functionOf(const CUDA_KERNEL_NODE_PARAMS& node) {
  return node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern);
}

// What cuFuncSetBlockShape and cuFuncSetSharedSize gave a function, for cuLaunchGrid.
struct LegacyLaunchShape {
  Extent block{1, 1, 1};
  uint32_t sharedBytes = 0;
};

LegacyLaunchShape legacyShapeOf(CUfunction handle);
void setLegacyShape(CUfunction handle, const LegacyLaunchShape& shape);

}  // namespace tracecup::model
